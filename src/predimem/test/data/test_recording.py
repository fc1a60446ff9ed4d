"""The recorder, fed with the bytes that DDS would give it. Its bags are read back by rosbags."""

import codecs
import contextlib
import os
import shutil
from collections import defaultdict

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.highlevel import AnyReader

from predimem.core import marks
from predimem.core.config import read_config
from predimem.core.errors import InputError, RefusedError
from predimem.core.images import decode_compressed, encode_jpeg
from predimem.core.messages import Episode, Phase
from predimem.core.profile import load_profile
from predimem.core.units import SECOND
from predimem.data.importers.discovery import discover
from predimem.data.recording import cdr, controls, topics
from predimem.data.recording.bag_folder import BagFolder
from predimem.data.recording.controls import with_pedal
from predimem.data.recording.gaps import FrameTimes
from predimem.data.recording.intake import Intake, Received
from predimem.data.recording.job import RecorderJob
from predimem.data.recording.mcap_reader import is_finished, read_mcap
from predimem.data.recording.recorder import LINGER, RESEND, BuiltinWriter, Recorder
from predimem.data.robot_task import TeachingTask, TrialTask, shipped
from support import SAMPLES

PROFILE = load_profile(SAMPLES / "profile-robot-v1.yaml")
PERIOD, START = PROFILE.camera_period, 1000 * SECOND
CAMERA = PROFILE.cameras[0]
TASK = TeachingTask(name="lab/tea", instruction="Pour twice.", subtasks=("pour", "pour"))
ODOMETRY = b"\0\1\0\0" + bytes(8) + b"\1\0\0\0\0\0\0\0" * 2 + bytes(680)  # at rest, with empty frame names
RED = np.full((16, 16, 3), (250, 10, 20), np.uint8)


def message(kind, **fields):
    return bytes(cdr.TYPES.serialize_cdr(cdr.TYPES.types[kind](**fields), kind))


def header(stamp):
    return cdr.read(cdr.joints(stamp, {}), cdr.JOINTS).header


def raw(stamp, pixels=RED, encoding="rgb8"):
    height, width, depth = pixels.shape
    shape = {"height": height, "width": width, "step": width * depth, "is_bigendian": 0}
    return message(cdr.IMAGE, header=header(stamp), encoding=encoding, data=pixels.flatten(), **shape)


def stored(folder):
    """By topic; marks as themselves. The types come from the bag alone."""
    found = defaultdict(list)
    with AnyReader([folder]) as reader:
        for connection, _, data in reader.messages():
            found[connection.topic].append(reader.deserialize(data, connection.msgtype))
    found[marks.TOPIC] = [marks.AnyMark.model_validate_json(each.data).root for each in found[marks.TOPIC]]
    return found


def stamps(messages):
    return [each.header.stamp.sec * SECOND + each.header.stamp.nanosec for each in messages]


class Rig:
    def __init__(self, out, *, offered=None, simulated=False, **job):
        self.out, self.now, self.bags = out, START, BagFolder(out)
        job = RecorderJob(**{"out": str(out), "name": TASK.name, "task": TASK, "follow": "high"} | job)
        self.intake = intake = Intake(PROFILE, "/leaders", simulated=simulated, lossless=job.lossless)
        plan = job.task.subtasks if job.task else ()
        self.recorder = Recorder(
            job, PROFILE, intake=intake, bags=self.bags, writer=BuiltinWriter(), subtasks=lambda seed: plan
        )
        self.recorder.sources, self.recorder.unheard = intake.sources(offered or {}), ""
        self.recorder.step(self.now)

    def hear(self, name, data, sent=None):
        (source,) = [source for source in self.recorder.sources if source.name == name]
        self.recorder.hear(source, Received(data, sent or self.now, self.now))

    def run(self, frames=1, *, picture=raw, off=(), offset=0):
        """`picture` is the first camera's."""
        for _ in range(frames):
            self.now += PERIOD
            self.hear("joints", cdr.joints(self.now, dict.fromkeys(PROFILE.joint_names, 0.0)))
            for camera in set(PROFILE.camera_names) - set(off):
                self.hear(camera, (picture if camera == CAMERA.name else raw)(self.now + offset))
            if PROFILE.base:
                self.hear("odometry", ODOMETRY)
            self.recorder.step(self.now)

    def ask(self, request):
        return self.recorder.ask(request, self.now)

    def episode(self, frames=2, **how):
        self.run(**how)
        self.ask("start")
        self.run(frames, **how)
        self.ask("stop")
        return stored(self.out / self.recorder.last.name)


@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize(("encoding", "order"), [("rgb8", [0, 1, 2]), ("bgr8", [2, 1, 0]), ("bgra8", [2, 1, 0, 0])])
def test_red_is_channel_0(tmp_path, encoding, order, lossless):
    bag = Rig(tmp_path, lossless=lossless).episode(picture=lambda stamp: raw(stamp, RED[..., order], encoding))
    picture = decode_compressed(bag[topics.compressed(CAMERA.topic)][0].data.tobytes())
    assert np.abs(picture.astype(int) - RED).max() <= (0 if lossless else 2)


def test_a_compressed_camera_is_stored_untouched_unless_lossless_can_have_it_raw(tmp_path):
    jpeg, topic = encode_jpeg(RED), topics.compressed(CAMERA.topic)
    offered = {CAMERA.topic: [cdr.IMAGE], topic: [cdr.COMPRESSED]}

    def picture(stamp):
        return message(cdr.COMPRESSED, header=header(stamp), format="jpeg", data=np.frombuffer(jpeg, np.uint8))

    bag = Rig(tmp_path / "a", offered=offered).episode(picture=picture)
    assert [(each.format, each.data.tobytes()) for each in bag[topic]] == [("jpeg", jpeg)] * 2
    assert Rig(tmp_path / "b", offered=offered, lossless=True).recorder.sources[0].topic == CAMERA.topic


@pytest.mark.parametrize("format_", ["yuv422_yuy2; jpeg compressed mono8", "16UC1; compressedDepth png"])
def test_the_raw_topic_is_taken_if_the_compressed_one_lacks_the_colours(tmp_path, format_):
    offered = {CAMERA.topic: [cdr.IMAGE], topics.compressed(CAMERA.topic): [cdr.COMPRESSED]}
    rig, data = Rig(tmp_path, offered=offered), np.frombuffer(encode_jpeg(RED[..., 0]), np.uint8)
    rig.run(picture=lambda stamp: message(cdr.COMPRESSED, header=header(stamp), format=format_, data=data))
    with pytest.raises(RefusedError, match=format_):
        rig.ask("start")
    rig.recorder.sources = rig.intake.sources(offered)
    yuyv = np.tile(np.uint8([[81, 90], [81, 240]]), (16, 8, 1))
    bag = rig.episode(picture=lambda stamp: raw(stamp, yuyv, "yuv422_yuy2"))
    picture = decode_compressed(bag[topics.compressed(CAMERA.topic)][0].data.tobytes())
    assert np.abs(picture.astype(int) - (255, 0, 0)).max() <= 2


@pytest.mark.parametrize("jump", [-SECOND // 2, SECOND // 20, SECOND // 2])
def test_a_cameras_clock_that_jumps_loses_no_frame_and_is_not_said_to(tmp_path, jump):
    rig = Rig(tmp_path)
    rig.run()
    rig.ask("start")
    rig.run(20)
    rig.run(20, offset=jump)
    rig.ask("stop")
    assert set(rig.recorder.last.missing.values()) == {0}
    assert (
        np.diff(stamps(stored(tmp_path / "episode-000001")[topics.compressed(CAMERA.topic)])).tolist() == [PERIOD] * 39
    )


def test_an_unknown_encoding_or_a_silent_camera_keeps_an_episode_from_starting(tmp_path):
    rig = Rig(tmp_path)
    rig.run(off=[CAMERA.name])
    with pytest.raises(RefusedError, match=f"nothing comes on {CAMERA.topic}"):
        rig.ask("start")
    rig.run(picture=lambda stamp: raw(stamp, encoding="16UC1"))
    with pytest.raises(RefusedError, match="'16UC1' is not supported"):
        rig.ask("start")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("offset", [0, -START // 2, 3600 * SECOND])
def test_ten_missing_frames_are_reported_whatever_the_cameras_clock_says(tmp_path, offset):
    rig = Rig(tmp_path)
    rig.run(offset=offset)
    rig.ask("start")
    for frames, off in ((29, ()), (10, [CAMERA.name]), (21, ())):
        rig.run(frames, off=off, offset=offset)
    assert rig.recorder.status(rig.now).streams[0].missing == 10
    rig.ask("stop")
    summary = rig.recorder.last
    assert (summary.frames[CAMERA.name], sum(summary.missing.values())) == (50, 10)
    assert summary.warnings[0] == f"{CAMERA.name}: 10 frames are missing (10 at 1.00 s)"
    assert stamps(stored(tmp_path / summary.name)[topics.compressed(CAMERA.topic)])[-1] == rig.now


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sets(st.integers(1, 180), max_size=30), st.integers(0, 2**31), st.floats(0.99, 1.01))
def test_lost_frames_are_counted_and_late_ones_are_not(lost, seed, pace):
    random, times = np.random.default_rng(seed), FrameTimes(PERIOD, 0)
    arrivals = (np.arange(200) * pace + random.uniform(0, 0.2, 200)) * PERIOD
    if not lost:  # a stall, after which the queue comes at once
        arrivals[50:54] = arrivals[54]
    for number in sorted(set(range(200)) - lost):
        times.add(int(arrivals[number]), 0)
    assert sum(gap.frames for gap in times.gaps(int(arrivals[-1]))) == len(lost)


def test_one_pedal_starts_marks_two_like_subtasks_and_done_and_stops(tmp_path):
    rig = Rig(tmp_path)
    rig.hear("leaders", cdr.joints(1, {PROFILE.joint_names[0]: 0.5}))
    for _ in range(4):
        rig.run(3)
        rig.ask("advance")
        rig.recorder.hear_mark(marks.SubtaskMark(stamp=rig.now, subtask="pour").model_dump_json())  # the monitor's echo
    bag = stored(tmp_path / "episode-000001")
    begin, *subtasks, end = bag[marks.TOPIC]
    assert (begin.instruction, begin.follow, begin.profile["name"]) == (TASK.instruction, "high", PROFILE.name)
    assert [(mark.subtask, (mark.stamp - begin.stamp) / PERIOD) for mark in subtasks] == [
        *(("pour", 0), ("pour", 3), ("done", 6))
    ]
    assert (end.kind, rig.recorder.last.warnings) == ("end", ())
    (leader,) = bag[topics.LEADERS]  # it has been still since before the start
    assert (stamps([leader]), list(leader.position)) == ([begin.stamp], [0.5])


def test_a_failed_attempt_is_marked_when_the_operator_says_so(tmp_path):
    rig = Rig(tmp_path)
    for request in ("start", "failed", "stop"):
        rig.run(3)
        rig.ask(request)
    begin, _, failure, _ = stored(tmp_path / "episode-000001")[marks.TOPIC]
    assert failure == marks.Failure(stamp=begin.stamp + 3 * PERIOD)


def test_a_discard_can_be_undone_and_no_number_is_used_twice(tmp_path):
    rig = Rig(tmp_path)
    rig.episode()
    rig.run()
    rig.ask("start")
    rig.run()
    assert rig.ask("discard") == "discarded episode-000002"
    with pytest.raises(RefusedError, match="only once"):
        rig.ask("discard")
    rig.ask("restore")
    assert stored(tmp_path / "episode-000002")[marks.TOPIC][-1].kind == "end"
    rig.ask("discard")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".discarded", "episode-000001"]
    with pytest.raises(InputError, match="another recorder"):
        BagFolder(tmp_path)
    rig.bags.close()
    assert BagFolder(tmp_path).next.name == "episode-000003"


def rollout(folder):
    rig = Rig(folder, task=None, follows=True, rollout=True)
    rig.recorder.hear_monitor("first", rig.now)
    rig.recorder.hear_episode(Episode("e", START, START, "Go.", Phase.RUNNING), rig.now)
    rig.run(2)
    return rig


@pytest.mark.parametrize(("requests", "place"), [(["discard", "restore"], "."), (["discard"], ".discarded")])
def test_a_rollout_that_is_discarded_under_way_is_recorded_to_its_end(tmp_path, requests, place):
    rig = rollout(tmp_path)
    for request in requests:
        rig.ask(request)
        rig.run(2)
    rig.recorder.hear_episode(Episode("e", rig.now, START, "Go.", Phase.ENDED), rig.now)
    rig.run(LINGER // PERIOD + 1)
    bag = stored(tmp_path / place / "episode-000001")
    assert (len(bag[topics.compressed(CAMERA.topic)]), bag[marks.TOPIC][-1].kind) == (2 + 2 * len(requests), "end")


@pytest.mark.parametrize(("requests", "kept"), [(["discard"], False), (["discard", "restore"], True)])
def test_a_discard_that_is_pending_outlives_the_recorder(tmp_path, requests, kept):
    rig, killed = rollout(tmp_path / "live"), tmp_path / "killed"
    for request in requests:
        rig.ask(request)
    shutil.copytree(rig.out, killed)  # as a kill would leave it
    rig.recorder.close(rig.now)
    shutil.copytree(SAMPLES / "bag-v1", killed / "other")
    assert ("episode-000001" in [source.path.name for source in discover(killed, tmp_path / "out")]) == kept
    assert BagFolder(killed).next.name == "episode-000002"
    assert (killed / ".discarded/episode-000001").exists() != kept


@pytest.mark.parametrize(
    ("cut", "reason"),
    [
        (lambda rig: rig.recorder.hear_monitor("second", rig.now), "task_monitor was restarted"),
        (
            lambda rig: rig.recorder.step(rig.now + int(PROFILE.timeouts.recovery + 1) * SECOND),
            "task_monitor is silent",
        ),
        (lambda rig: rig.ask("stop"), "the rollout went on"),
    ],
)
def test_part_of_a_rollout_is_never_stored_as_a_whole_one(tmp_path, cut, reason):
    rig = rollout(tmp_path)
    cut(rig)
    assert (rig.recorder.recording, rig.recorder.last.cut_short) == (False, reason)
    assert stored(tmp_path / "episode-000001")[marks.TOPIC][-1].kind != "end"


def test_a_simulated_episode_is_whole_however_its_topics_overtake_each_other(tmp_path):
    rig = Rig(tmp_path, simulated=True, task=None, follows=True, rollout=True)
    rig.run(2)
    started, joints = rig.now + PERIOD, len(PROFILE.joints)
    rig.run(3)
    for stamp in (started - 1, started):  # an earlier episode's, and this one's
        rig.recorder.hear_mark(marks.Takeover(stamp=stamp, active=True).model_dump_json())
    rig.recorder.hear_episode(Episode("e", started, started, "Go.", Phase.RUNNING), rig.now)
    layout = cdr.TYPES.types["std_msgs/msg/MultiArrayLayout"]([], 0)
    rig.hear("commands", message(cdr.NUMBERS, layout=layout, data=np.ones(joints)), sent=started + PERIOD + 5)
    rig.recorder.hear_episode(Episode("e", rig.now + PERIOD, started, "Go.", Phase.ENDED), rig.now)
    rig.run(LINGER // PERIOD + 1)
    bag = stored(tmp_path / "episode-000001")
    assert stamps(bag[topics.compressed(CAMERA.topic)]) == [started + step * PERIOD for step in range(4)]
    assert stamps(bag[topics.COMMANDS]) == [started + PERIOD]
    assert [mark.kind for mark in bag[marks.TOPIC]] == ["begin", "takeover", "end"]


@pytest.mark.parametrize("resent", [True, False])
def test_a_simulated_episode_waits_a_while_for_the_frames_that_dds_has_yet_to_send_again(tmp_path, resent):
    rig = Rig(tmp_path, simulated=True, task=None, follows=True, rollout=True)
    rig.recorder.hear_episode(Episode("e", START, START, "Go.", Phase.RUNNING), rig.now)
    rig.run(2)
    rig.run(8, off=[CAMERA.name])
    rig.recorder.hear_episode(Episode("e", rig.now, START, "Go.", Phase.ENDED), rig.now)
    rig.recorder.step(rig.now + 3 * SECOND)
    assert rig.recorder.recording
    for frame in range(3, 11) if resent else ():
        rig.hear(CAMERA.name, raw(START + frame * PERIOD))
    rig.recorder.step(rig.now + (3 * SECOND if resent else LINGER + RESEND))
    assert (rig.recorder.last.frames[CAMERA.name], rig.recorder.last.missing[CAMERA.name]) == (
        (10, 0) if resent else (2, 8)
    )


def test_an_episode_ends_whole_while_the_disk_still_has_room_for_its_index(tmp_path, monkeypatch):
    rig = Rig(tmp_path)
    rig.run()
    rig.ask("start")
    monkeypatch.setattr(BagFolder, "free", 1 << 20)
    rig.run()
    assert rig.recorder.last.cut_short == "the disk is full"
    assert "end" not in [mark.kind for mark in stored(tmp_path / "episode-000001")[marks.TOPIC]]
    with pytest.raises(RefusedError, match="only 1 MiB of disk"):
        rig.ask("start")


def test_a_bag_of_version_1_can_be_read_wherever_it_is_cut(tmp_path):
    (sample,) = (SAMPLES / "bag-v1").glob("*.mcap")
    data, whole, cut = sample.read_bytes(), list(read_mcap(sample)), tmp_path / "cut.mcap"
    assert [mark.kind for mark in stored(sample.parent)[marks.TOPIC]] == ["begin", "subtask", "subtask", "end"]
    counts = set()
    for size in [*range(12), *range(12, len(data), 211), len(data) - 1]:
        cut.write_bytes(data[:size])
        kept = list(read_mcap(cut))
        assert kept == whole[: len(kept)]
        assert not is_finished(cut)
        counts.add(len(kept))
    assert {0, len(whole)} < counts
    cut.write_bytes(data.replace(b"Pour twice", b"Pour tw1ce"))
    with pytest.raises(InputError, match="crc"):
        list(read_mcap(cut))


def test_a_pedal_gives_a_request_for_each_press_and_none_for_a_bounce_or_a_held_key(tmp_path):
    os.mkfifo(tmp_path / "pedal")
    with contextlib.closing(controls.Pedal(tmp_path / "pedal")) as switch, (tmp_path / "pedal").open("wb", 0) as device:
        presses = [(10, 0, 48, 1), (10, 9000, 48, 1), (11, 0, 48, 2), (12, 0, 48, 0), (13, 0, 46, 1), (14, 0, 30, 1)]
        device.write(
            b"".join(controls.EVENT.pack(s, micro, controls.EV_KEY, key, value) for s, micro, key, value in presses)
        )
        assert (switch.poll(), switch.poll()) == (["advance", "stop", "discard"], [])
    with pytest.raises(InputError, match="cannot read the pedal"):
        controls.Pedal(tmp_path / "absent")
    for key in (" ", "A", "D"):
        with pytest.raises(InputError, match="has another job"):
            with_pedal(key, [b"A"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_task_needs_only_a_name_and_an_instruction_and_works_as_people_save_it(tmp_path, encoding):
    lines = [
        "name: lab/key",
        "instruction: Fetch it.",
        "",
        "hidden: [{box: red}]",
        "subtasks:",
        "\t- open  the {box} box",
    ]
    (tmp_path / "task.yaml").write_bytes(codecs.encode("\r\n".join(lines), encoding))
    assert read_config(TeachingTask, tmp_path / "task.yaml", "the task").subtasks_of(3) == ("open the red box",)
    with pytest.raises(InputError, match="time_limit"):
        read_config(TrialTask, tmp_path / "task.yaml", "the task")


def test_each_shipped_task_can_be_recorded():
    for path in shipped().values():
        task = TeachingTask.model_validate(yaml.safe_load(path.read_text()))
        assert all(len(task.subtasks_of(seed)) > 1 for seed in range(4))
