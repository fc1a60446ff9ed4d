"""`predimem dataset import` of bags."""

import mcap.writer
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rclpy.serialization import serialize_message

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.core.messages import Episode, Phase
from predimem.data.episode_info import Intervention, Span
from predimem.data.importers.bags.tracks import nearest
from predimem_ros.convert import episode_to_ros
from support.import_sources import CAMERAS, NAMES, PERIOD, ROBOT, START, Tape, errors_of, imported, picture, pose, shown

ALL = list(range(12))


def split(tape, folder):
    """In eleven parts, so that the last sorts before the second unless numbers count."""
    for number, part in enumerate(tape.parts(11)):
        tape.mcap(folder / f"{folder.name}_{number}.mcap", part)


def renamed(tape, folder):
    split(tape, folder.with_name("before"))
    folder.with_name("before").rename(folder)


def bare(tape, folder):
    (tape.rosbags(folder, "SQLITE3") / "metadata.yaml").unlink()


WRITERS = {
    "mcap": lambda tape, path: tape.rosbags(path),
    "sqlite": lambda tape, path: tape.rosbags(path, "SQLITE3"),
    "packed mcap": lambda tape, path: tape.rosbags(path, "MCAP", "FILE"),
    "packed sqlite": lambda tape, path: tape.rosbags(path, "SQLITE3", "FILE"),
    "packed messages": lambda tape, path: tape.rosbags(path, "SQLITE3", "MESSAGE"),
    "lz4 chunks": lambda tape, path: tape.mcap(path / "a.mcap", compression=mcap.writer.CompressionType.LZ4),
    "no chunks": lambda tape, path: tape.mcap(path / "a.mcap", use_chunking=False),
    "topic by topic": lambda tape, path: tape.mcap(path / "a.mcap", sorted(tape.messages, key=lambda each: each[1])),
    "no metadata": bare,
    "split": split,
    "split and renamed": renamed,
    "write-ahead log": lambda tape, path: tape.killed_sqlite(path / "a_0.db3"),
}


@pytest.fixture(scope="module")
def tape():
    return Tape().film().move()


def contents(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in [folder, *folder.rglob("*")]
    }


@pytest.mark.parametrize("kind", WRITERS)
def test_each_kind_of_bag_gives_the_same_episode_and_is_left_as_it_was(kind, tape, tmp_path):
    source = tmp_path / "50% of the #1 bag?"
    WRITERS[kind](tape, tmp_path / "bag")
    (tmp_path / "bag").rename(source) if kind != "split" else (source := tmp_path / "bag")
    before = contents(source)
    report, [episode] = imported(source, tmp_path / "out")
    assert contents(source) == before
    assert report["warnings"] == []
    info, signals = episode.info, episode.signals()
    assert (info.cameras, info.joints, info.image) == (ROBOT.camera_names, ROBOT.joint_names, ROBOT.image)
    assert (info.origin.format, info.origin.robot, info.keyframes[0]) == ("rosbag2", "cobot_magic", 0)
    assert [shown(episode, camera) for camera in CAMERAS] == [ALL] * 3
    assert signals.frame_times == pytest.approx(np.arange(12) / 30, abs=1e-6)
    assert np.array_equal(signals.joints, [pose(step) for step in range(24)])
    assert np.array_equal(signals.commands, [pose(step + 100) for step in range(24)])
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted([episode.path.name, "import.json"])


def puppets(tape, frames=12):
    for step in range(2 * frames):
        for arm, side in enumerate(("left", "right")):
            time, names = START + step * PERIOD // 2 + 300 * arm, [f"joint{number}" for number in range(7)]
            tape.joints(time, f"/puppet/joint_{side}", names, pose(step)[7 * arm :][:7])
            tape.joints(time + 5000, f"/master/joint_{side}", names, pose(step + 100)[7 * arm :][:7])
    return tape


@pytest.mark.parametrize("packing", [None, "BZ2", "LZ4"])
def test_a_cobot_magic_bag_of_ros_1_needs_no_options(packing, tmp_path):
    tape = puppets(Tape(ros1=True).film(encoding="bgr8"))
    tape.add(START + 6 * PERIOD + 9, "/cmd_vel", "geometry_msgs/Twist", **tape.twist(0.1, -0.2))
    report, [episode] = imported(tape.rosbags(tmp_path / "episode_0.bag", packing=packing), tmp_path / "out")
    signals = episode.signals()
    assert (report["warnings"], episode.info.origin.format, shown(episode)) == ([], "rosbag1", ALL)
    assert episode.info.joints == (*NAMES, "base_forward", "base_turn")
    assert np.array_equal(signals.joints[:, :14], [pose(step) for step in range(24)])
    assert np.array_equal(signals.commands[:, :14], [pose(step + 100) for step in range(24)])
    assert signals.commands[:, 14:].tolist() == [[0, 0]] * 12 + [[0.1, -0.2]] * 12


@pytest.mark.parametrize("topic", ["/odom_raw", "/odom"])
def test_the_bases_odometry_is_found_on_either_drivers_topic(topic, tmp_path):
    tape = puppets(Tape().film())
    new, unsure = tape.new, np.zeros(36)
    place = new("geometry_msgs/Pose", new("geometry_msgs/Point", 0, 0, 0), new("geometry_msgs/Quaternion", 0, 0, 0, 1))
    speed = new("geometry_msgs/TwistWithCovariance", new("geometry_msgs/Twist", **tape.twist(0.1, -0.2)), unsure)
    where = new("geometry_msgs/PoseWithCovariance", place, unsure)
    tape.add(START, topic, "nav_msgs/Odometry", START, child_frame_id="", pose=where, twist=speed)
    _, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")
    assert episode.signals().joints[-1, 14:].tolist() == [0.1, -0.2]


@pytest.mark.parametrize("kind", ["mcap", "zeros", "sqlite", "ros1"])
def test_a_bag_that_was_cut_short_gives_its_start(kind, tmp_path):
    if kind == "ros1":
        file = puppets(Tape(ros1=True).film(30), 30).rosbags(tmp_path / "a.bag.active")
    elif kind == "sqlite":
        file = Tape().film(30).move(30).rosbags(tmp_path / "a", "SQLITE3") / "a.db3"
    else:
        file = Tape().film(30).move(30).mcap(tmp_path / "a.mcap")
    data = file.read_bytes()
    file.write_bytes(data[: len(data) * 6 // 10] + bytes(5000 * (kind == "zeros")))
    report, [episode] = imported(file, tmp_path / "out")
    assert 10 < episode.info.frames < 30
    assert shown(episode) == list(range(episode.info.frames))
    assert "was cut short" in report["warnings"][0]


def test_numbered_bags_that_do_not_follow_each_other_stay_apart(tape, tmp_path):
    for number in range(2):
        tape.mcap(tmp_path / f"episode/episode_{number}.mcap")
    assert [episode.info.frames for episode in imported(tmp_path / "episode", tmp_path / "out")[1]] == [12, 12]


def test_a_missing_part_is_reported(tape, tmp_path):
    split(tape, tmp_path / "bag")
    (tmp_path / "bag/bag_5.mcap").unlink()
    assert "parts 0 to 10 are not all there" in imported(tmp_path / "bag", tmp_path / "out")[0]["warnings"][0]


@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "jpg", "png"])
def test_red_is_channel_0_whatever_the_encoding(encoding, tmp_path):
    _, [episode] = imported(Tape().film(3, encoding).move(3).mcap(tmp_path / "a.mcap"), tmp_path / "out", "--lossless")
    for frame, image in enumerate(episode.images("cam_right_wrist")):
        assert np.abs(image.astype(int) - picture(frame, 2)).max() <= 2 * (encoding == "jpg")


def test_an_unknown_encoding_is_refused(tmp_path):
    with pytest.raises(InputError, match="cam_high: the image encoding '16UC1' is not supported"):
        imported(Tape().film(encoding="16UC1").move().mcap(tmp_path / "a.mcap"), tmp_path / "out")


def test_missing_and_broken_frames_are_reported_and_stay_gaps(tmp_path):
    tape = (
        Tape()
        .film(30, "jpg", [(1, frame) for frame in range(10, 20)], lambda camera, time: time - 1000 * camera)
        .move(30)
    )
    time, topic, kind, data = tape.messages[3 * 5]
    tape.messages[3 * 5] = time, topic, kind, data.replace(b"\xff\xd8", b"\0\0")
    tape.joints(START + 7, "/joint_states", NAMES, [np.nan] * 14)
    report, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")
    kept = [frame for frame in range(30) if frame != 5 and not 10 <= frame < 20]
    assert shown(episode) == kept
    assert episode.signals().frame_times == pytest.approx(np.array(kept) / 30, abs=1e-5)
    assert report["episodes"][0]["warnings"] == [
        "1 messages on /joint_states are left out: it holds NaN or infinity",
        "cam_left_wrist lacks 10 frames; the gaps are kept",
        (
            "1 unreadable frames are left out: frame 5 of cam_high: a compressed image of the format "
            "'rgb8; jpg compressed bgr8' is neither a JPEG nor a PNG"
        ),
    ]


@pytest.mark.parametrize(
    ("stamp", "said"),
    [
        (lambda time: time + 60_000_000, "+0.06 s off"),
        (lambda time: time - 3600 * 10**9, "-3600 s off"),
        (lambda time: 0, "zero"),
    ],
)
def test_a_camera_with_wrong_stamps_goes_by_arrival(stamp, said, tmp_path):
    tape = Tape().film(skew=lambda camera, time: stamp(time) if camera == 1 else time).move()
    report, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")
    assert [shown(episode, camera) for camera in CAMERAS] == [ALL] * 3
    assert report["warnings"] == [
        f"a.mcap: the stamps of {CAMERAS['cam_left_wrist']} are {said}; the time of arrival is used"
    ]


def test_a_slow_simulations_bag_goes_by_its_stamps(tmp_path):
    tape = Tape().film(period=10**8).move(period=10**8)
    tape.messages = [(2 * START + 7 * (time - START), *rest) for time, *rest in tape.messages]
    report, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")
    assert (report["warnings"], episode.info.origin.robot, episode.info.period) == ([], "cobot_magic_sim", 0.1)
    assert np.array_equal(episode.signals().commands, [pose(step + 100) for step in range(24)])


def test_a_bag_of_other_topics_names_them_and_is_read_with_a_profile(tape, tmp_path):
    tape.mcap(
        tmp_path / "a.mcap", [(time, topic.replace("/color", ""), *rest) for time, topic, *rest in tape.parts()[0]]
    )
    with pytest.raises(InputError, match=r"give --profile with its topics: /camera_f/image_raw, .*/joint_states"):
        imported(tmp_path / "a.mcap", tmp_path / "out")
    (tmp_path / "mine.json").write_text(ROBOT.model_dump_json().replace("/color", ""))
    options = "--profile", str(tmp_path / "mine.json"), "--camera", "cam_left_wrist"
    _, [episode] = imported(tmp_path / "a.mcap", tmp_path / "out", *options)
    assert (episode.info.cameras, shown(episode, "cam_left_wrist")) == (("cam_left_wrist",), ALL)


def recording(rollout=False):
    tape = Tape().film(20, "png").move(20, commands=False)
    profile = ROBOT.model_dump(mode="json") | {"name": "mine"}
    tape.mark(1.5, "begin", task="pour", instruction="Pour twice.", profile=profile, rollout=rollout, follow="high")
    tape.mark(17.5, "end")
    return tape


def test_a_recording_needs_no_other_file_and_two_like_subtasks_stay_two(tmp_path):
    tape = recording()
    for frame, subtask in ((3, "pick  up"), (6, "pour"), (9.2, "wrong key"), (9.5, "pour"), (19, "too late")):
        tape.mark(frame, "subtask", subtask=subtask)
    tape.joints(START + 10 * PERIOD, "/predimem/recorded/leader_joint_states", NAMES[7:], pose(500)[7:])
    # The recorder wrote one camera's images long after the others'.
    tape.messages = [(time + 15 * PERIOD * ("camera_l" in topic), topic, *rest) for time, topic, *rest in tape.messages]
    report, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out", "--profile", "cobot_magic_sim")
    info, signals = episode.info, episode.signals()
    assert (report["warnings"], shown(episode)) == ([], list(range(2, 18)))
    assert (info.task, info.instruction, info.labelled_by) == ("pour", "Pour twice.", "operator")
    assert (info.origin.robot, info.origin.follow, info.origin.rollout) == ("mine", "high", False)
    assert [(span.start, span.subtask) for span in info.subtasks] == [(0, "pick up"), (4, "pour"), (8, "pour")]
    assert signals.frame_times[0] == pytest.approx(0.5 / 30)
    led = signals.times > 8.4 / 30
    assert (signals.commands[led, 7:] == pose(500)[7:]).all()
    assert np.array_equal(signals.commands[~led], signals.joints[~led])
    assert np.array_equal(signals.commands[:, :7], signals.joints[:, :7])


def test_a_leader_that_lies_idle_beside_a_rollout_gives_no_commands(tmp_path):
    tape = recording(rollout=True)
    tape.joints(START + 2 * PERIOD, "/predimem/recorded/leader_joint_states", NAMES, pose(500))
    tape.joints(START + 6 * PERIOD, "/predimem/recorded/commands", NAMES, pose(100))
    signals = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")[1][0].signals()
    sent = signals.times > 4.4 / 30
    assert (signals.commands[sent] == pose(100)).all()
    assert np.array_equal(signals.commands[~sent], signals.joints[~sent])


def within(namespace, tape):
    return [(time, namespace + topic, *rest) for time, topic, *rest in tape.messages]


def test_a_bag_is_read_in_its_robots_namespace_and_two_robots_are_never_mixed(tmp_path):
    ours, theirs = recording(), Tape().film(6).move(6)
    theirs.mark(1, "subtask", subtask="wave")
    ours.messages = within("/lab/a", ours)
    _, [alone] = imported(ours.mcap(tmp_path / "a.mcap"), tmp_path / "alone")
    assert (alone.info.task, shown(alone)) == ("pour", list(range(2, 18)))

    ours.messages += theirs.messages
    both = ours.mcap(tmp_path / "both.mcap")
    with pytest.raises(InputError, match="several robots; choose --namespace from /, /lab/a"):
        imported(both, tmp_path / "out")
    with pytest.raises(InputError, match="no topic in the namespace /b"):
        imported(both, tmp_path / "out", "--namespace", "b")
    _, [first] = imported(both, tmp_path / "first", "--namespace", "lab/a")
    _, [second] = imported(both, tmp_path / "second", "--namespace", "/")
    assert (shown(first), first.info.subtasks) == (shown(alone), alone.info.subtasks)
    assert (shown(second), second.info.subtasks[0].subtask) == (list(range(6)), "wave")


@pytest.mark.parametrize("by", ["operator", "planner"])
def test_a_plain_bag_of_the_graph_is_cut_to_its_episode_without_the_latched_marks_of_the_last(by, tmp_path):
    tape = Tape().film(20).move(20)

    def say(frame, name, started, phase):
        stamp, started = (START + round(at * PERIOD) for at in (frame, started))
        data = serialize_message(episode_to_ros(Episode(name, stamp, started, f"Do {name}.", phase)))
        tape.messages.append((max(stamp, START), "/predimem/episode", "predimem_interfaces/msg/Episode", data))

    tape.mark(-90, "takeover", active=True)
    tape.mark(-80, "subtask", subtask="done", by=by)
    tape.messages = [(max(time, START), *rest) for time, *rest in tape.messages]
    say(-70, "old", -100, Phase.ENDED)
    for frame, phase in ((3.9, Phase.RUNNING), (9, Phase.PAUSED), (15.5, Phase.ENDED)):
        say(frame, "it", 3.5, phase)
    say(18, "more", 18, Phase.RUNNING)
    for frame, subtask in ((3.7, "pick"), (10, "pour"), (19, "wave")):
        tape.mark(frame, "subtask", subtask=subtask, by=by)
    report, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")
    info = episode.info
    assert (shown(episode), info.instruction, info.stretches) == (list(range(4, 16)), "Do it.", ())
    assert info.subtasks == (Span(start=0, subtask="pick"), Span(start=6, subtask="pour"))
    assert info.origin.rollout == (by == "planner")
    assert "several episodes" in report["warnings"][0]


def test_a_rollouts_corrections_and_takeovers_become_stretches(tmp_path):
    tape = recording(rollout=True)
    for frame, subtask, by in ((3, "a", "planner"), (4, "a", "planner"), (6, "b", "correction"), (9, "b", "planner")):
        tape.mark(frame, "subtask", subtask=subtask, by=by)
    tape.mark(9, "failure")
    tape.mark(12, "takeover", active=True)
    info = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")[1][0].info
    assert info.subtasks == (Span(start=0, subtask="a"), Span(start=4, subtask="b"))
    assert info.stretches == (
        Intervention(kind="correction", start=4, end=7),
        Intervention(kind="takeover", start=10, end=16),
    )
    assert (info.origin.rollout, info.labelled_by) == (True, "planner and operator")
    assert info.failures == (7,)


def test_each_broken_bag_is_named_with_its_cause_and_the_rest_go_on(tape, tmp_path):
    source = tmp_path / "bags"
    whole = tape.mcap(source / "whole.mcap", compression=mcap.writer.CompressionType.NONE).read_bytes()
    (source / "flipped.mcap").write_bytes(whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:])
    (source / "empty.db3").touch()
    (source / "text.bag").write_text("not a bag at all, though it is called one")
    Tape().film().mcap(source / "no-joints.mcap")
    later = Tape().film().move()
    later.mark(0, "begin", version=2)
    later.mcap(source / "later.mcap")
    long = Tape().film(2, period=4000 * 10**9).move(2, period=4000 * 10**9)
    long.mcap(source / "long.mcap")
    report, [episode] = imported(source, tmp_path / "out")
    causes = {"flipped": "crc", "empty": "is empty", "text": "not an MCAP", "no-joints": "no joint states"}
    causes |= {"later": "upgrade PrediMem", "long": "limit of 3,600 s"}
    errors = {name.split(".")[0]: error for name, error in errors_of(report).items()}
    assert {name: causes[name] in error for name, error in errors.items()} == dict.fromkeys(causes, True), errors
    assert episode.info.origin.name == "whole.mcap"


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.sets(st.integers(0, 40), min_size=1), st.integers(-5, 45))
def test_the_nearest_joint_state_is_the_one_that_the_observer_takes(stamps, wanted):
    rising = sorted(stamps)
    assert rising[nearest(np.array(rising), np.array([wanted]))[0]] == min(rising, key=lambda at: abs(at - wanted))


def test_agilexs_ros_2_drivers_are_read_by_name_with_their_leaders(tmp_path):
    tape, profile = Tape().film(), profiles.find_profile("cobot_magic_agilex")
    for step in range(24):
        for number, arm in enumerate(profile.arms):
            for topic, values in ((arm.states, pose(step)), (arm.leader_states, pose(step + 100))):
                names = profile.driver.joint_names
                tape.joints(START + step * PERIOD // 2, topic, names[::-1], values[7 * number :][:7][::-1])
    report, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")
    assert (report["warnings"], episode.info.origin.robot) == ([], profile.name)
    assert np.array_equal(episode.signals().joints, [pose(step) for step in range(24)])
    assert np.array_equal(episode.signals().commands, [pose(step + 100) for step in range(24)])
