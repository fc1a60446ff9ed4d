"""`predimem record` and `--record`, as a user runs them."""

import array
import contextlib
import json
import os
import pty
import resource
import select
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image

from aloha_bringup import profiles
from aloha_bringup.control import packages
from aloha_bringup.recording import ROSBAG2
from predimem import load_report, read_journal
from predimem.core import marks
from predimem.core.errors import InputError
from predimem.core.images import decode_compressed, encode_jpeg
from predimem.core.messages import Frame, JointReading
from predimem.data.episode import open_dataset
from predimem.data.frame_grid import grid_images, grid_of
from predimem.data.recording import cdr, controls, topics
from predimem.data.recording.mcap_reader import is_finished, read_mcap
from predimem_arena.tasks.catalogue import FILES_VARIABLE
from predimem_cli.main import main
from predimem_robot.recorder.rosbag2 import Rosbag2Writer
from predimem_robot.recorder.subscriptions import RecorderSubscriptions
from predimem_ros import convert
from predimem_ros.domain import join_graph, private_domain
from support import SUPPORT
from support.live_graph import PATIENCE
from support.short_task import write_short_task

RED = np.full((24, 32, 3), (250, 10, 20), np.uint8)
POSE = np.array([0.1, 0.15, -0.1, 0.0, 0.1, 0.0, 0.03])
TASK = "\ufeffname: lab/tea\r\ninstruction: Make tea.\r\nbefore: [Fill the pot.]\r\nsubtasks: [lift the pot, pour]\r\n"


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["predimem", *map(str, arguments)])
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code or 0


def stored(folder):
    found = defaultdict(list)
    for file in folder.glob("*.mcap"):
        for message in read_mcap(file):
            found[message.topic].append(cdr.read(message.data, message.kind))
    found[marks.TOPIC] = [marks.AnyMark.model_validate_json(each.data).root for each in found[marks.TOPIC]]
    return found


class Lab:
    """AgileX's own drivers with their leaders, a base with a joystick, and three kinds of camera."""

    def __init__(self, node, profile):
        self._profile, self._make = profile, node.create_publisher
        self._publishers = {}

    def publish(self):
        profile, now = self._profile, time.time_ns()
        first, second, third = (camera.topic for camera in profile.cameras)
        self._send(first, convert.image_to_ros("camera", now, RED), 4)
        turned = {"width": 32, "height": 24, "step": 96, "data": array.array("B", RED[..., ::-1].tobytes())}
        self._send(second, Image(encoding="bgr8", **turned), qos_profile_sensor_data)  # and with no stamp
        self._send(topics.compressed(third), CompressedImage(format="jpeg", data=encode_jpeg(RED)), 4)
        for arm in profile.arms:
            for topic, pose in ((arm.states, POSE), (arm.leader_states, POSE + 0.01)):
                self._send(topic, convert.joints_to_ros(profile.driver.joint_names, JointReading(now, pose)), 4)
        self._send(profile.base.odometry, Odometry(), 4)
        self._send(profile.base.commands, Twist(linear=Vector3(x=0.1)), 4)

    def _send(self, topic, message, qos):
        if topic not in self._publishers:
            self._publishers[topic] = self._make(type(message), topic, qos)
        self._publishers[topic].publish(message)


class Desk:
    """The command on a terminal, while the lab publishes."""

    def __init__(self, process, terminal, node, lab):
        self.process, self.node, self.shown = process, node, b""
        self._terminal, self._lab = terminal, lab

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.shown[-3000:].decode(errors="replace")
            self._lab.publish()
            time.sleep(0.1)
            while select.select([self._terminal], [], [], 0)[0]:
                self.shown += os.read(self._terminal, 1 << 16)

    def press(self, key, *answers):
        before = len(self.shown)
        os.write(self._terminal, key)
        self.until(lambda: any(answer.encode() in self.shown[before:] for answer in answers))

    def begin(self, number, folder):
        """Returns the bag's file, once some of each camera's pictures and of the joints are on the disk."""
        name = f"episode-{number:06d}"
        while not (folder / name).exists():  # a stall of the machine may have the key refused
            self.press(b"", f"ready to record {name}")
            self.press(b"B", f"recording {name}", "cannot start")
        self.until(lambda: sum(len(each) > 2 for each in stored(folder / name).values()) >= 7)
        return next((folder / name).glob("*.mcap"))

    def recorder(self):
        children = psutil.Process(self.process.pid).children()
        return next(child for child in children if "predimem_robot.recorder.node" in child.cmdline())


@pytest.fixture
def desk(tmp_path):
    shipped = profiles.find_profile("cobot_magic_agilex").model_dump()
    slow = {"rates": {"command": 10, "camera": 10, "action": 10}, "timeouts": dict.fromkeys(shipped["timeouts"], 60)}
    (tmp_path / "lab.json").write_text(json.dumps(shipped | slow | {"base": {}}))
    (tmp_path / "tea.yaml").write_text(TASK, newline="")
    os.mkfifo(tmp_path / "pedal")
    with contextlib.ExitStack() as stack:
        domain = stack.enter_context(private_domain())
        node = stack.enter_context(join_graph(domain, "lab"))
        ours, theirs = (stack.enter_context(os.fdopen(end, "wb", 0)).fileno() for end in pty.openpty())
        command = [sys.executable, "-m", "predimem_cli", "record", "--task=tea.yaml", "--profile=lab.json"]
        command += ["--pedal=./pedal", "--out=bags", f"--domain={domain}"]
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "250"}
        process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment, cwd=tmp_path)
        stack.callback(process.wait)
        stack.callback(process.kill)
        yield Desk(process, ours, node, Lab(node, profiles.find_profile(str(tmp_path / "lab.json"))))


def test_keys_and_a_pedal_record_a_lab_and_neither_a_full_disk_nor_a_kill_takes_what_was_written(desk, tmp_path):
    bags, profile = tmp_path / "bags", profiles.find_profile(str(tmp_path / "lab.json"))
    desk.begin(1, bags)
    desk.until(lambda: all(words in desk.shown for words in (b"Fill the pot.", b" Hz", b"iB free", b"(next: pour)")))
    desk.press(b"N", "episode-000001: pour")
    (tmp_path / "pedal").write_bytes(controls.EVENT.pack(1, 0, controls.EV_KEY, 48, controls.PRESSED))
    desk.until(lambda: b"episode-000001: done" in desk.shown)
    desk.press(b"\r", "saved episode-000001")
    desk.press(b"D", "discarded episode-000001")
    assert not (bags / "episode-000001").exists()
    desk.press(b"U", "restored episode-000001")

    bag = stored(bags / "episode-000001")
    begin, *subtasks, end = bag[marks.TOPIC]
    assert (begin.task, begin.follow, end.kind) == ("lab/tea", "high", "end")
    assert [mark.subtask for mark in subtasks] == ["lift the pot", "pour", "done"]
    for camera in profile.cameras:
        last = bag[topics.compressed(camera.topic)][-1]
        assert np.abs(decode_compressed(last.data.tobytes()).astype(int) - RED).max() <= 2
        assert begin.stamp <= convert.time_from_ros(last.header.stamp) <= end.stamp
    assert last.data.tobytes() == encode_jpeg(RED)
    assert np.allclose(bag[profile.topics.joint_states][-1].position, [*POSE, *POSE])
    assert {name for state in bag[topics.LEADERS] for name in state.name} == set(profile.joint_names)
    assert bag[topics.BASE_COMMANDS][-1].twist.linear.x == 0.1

    # Neither the recorder nor a replay of its bag publishes what anything obeys.
    obeyed = {profile.topics.commands, profile.base.commands, "/predimem/leader_joint_states"}
    assert not bag.keys() & (obeyed | {topic for arm in profile.arms for topic in (arm.commands, arm.leader_states)})
    published = {topic for topic, _ in desk.node.get_publisher_names_and_types_by_node("recorder", "/")}
    assert published <= {"/predimem/record/status", "/predimem/heartbeat", "/rosout", "/parameter_events"}

    file = desk.begin(2, bags)
    written = list(read_mcap(file))
    usual = desk.recorder().rlimit(resource.RLIMIT_FSIZE)
    desk.recorder().rlimit(resource.RLIMIT_FSIZE, (file.stat().st_size + 10_000, usual[1]))
    desk.until(lambda: b"cut short: writing failed: File too large" in desk.shown)
    assert list(read_mcap(file))[: len(written)] == written
    desk.recorder().rlimit(resource.RLIMIT_FSIZE, usual)

    file = desk.begin(3, bags)
    written = list(read_mcap(file))
    desk.recorder().kill()
    desk.until(lambda: b"recorder was killed by signal 9" in desk.shown)
    assert not is_finished(file)
    assert list(read_mcap(file))[: len(written)] == written
    desk.press(b"Q", "2 kept")
    assert desk.process.wait(PATIENCE) == 0


def test_a_lossless_rollout_gives_the_planner_the_frames_that_it_had_live(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rollout = ["--task=arena/25", "--seed=3", "--planner=oracle", "--time-limit=1.5", "--no-video", "--out=run"]
    assert run(monkeypatch, "sim", *rollout, "--record=bags", "--lossless") == 0
    assert run(monkeypatch, "dataset", "import", "bags", "--out=data") == 0
    (episode,), (result,) = open_dataset(tmp_path / "data"), load_report(tmp_path / "run").episodes
    assert (episode.info.task, episode.info.seed, episode.info.origin.rollout) == ("arena/25", 3, True)
    assert [span.subtask for span in episode.info.subtasks] == list(result.subtasks) != []
    (journal,) = (tmp_path / "run" / "journal").glob("*.journal")
    live = [record for record in read_journal(journal) if isinstance(record, Frame)]
    assert len(live) == 8
    for camera in episode.info.cameras:
        recorded = list(grid_images(episode, camera, grid_of(episode, 0.2)))
        assert np.array_equal(recorded[: len(live)], [frame.images[camera] for frame in live])
    bag = stored(tmp_path / "bags" / "episode-000001")
    answered = [convert.time_from_ros(command.header.stamp) for command in bag[topics.COMMANDS]]
    assert len(answered) > 10
    assert set(np.diff(answered)) == {profiles.find_profile(profiles.DEFAULT).command_period}


@pytest.mark.slow
def test_the_script_takes_over_from_a_policy_that_stalls_and_only_that_is_learned(tmp_path, monkeypatch):
    from predimem.training.policy.demonstrations import Demonstrations
    from predimem.training.policy.recipe import choose_recipe

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(FILES_VARIABLE, "")
    models = ["--sim", "--leader=scripted", "--planner=oracle", "--policy=idle", "--seed=7"]
    assert run(monkeypatch, "record", *write_short_task(tmp_path, 20), *models, "--out=bags") == 0
    assert run(monkeypatch, "dataset", "import", "bags", "--out=data") == 0
    (episode,) = open_dataset(tmp_path / "data")
    info, steps = episode.info, ["pick up the butter", "put the butter on the plate"]
    assert (info.seed, info.origin.rollout, info.origin.warnings) == (7, True, ())
    takeovers = [each for each in info.stretches if each.kind == "takeover"]
    assert info.subtask_of_each_frame()[takeovers[0].start] == steps[0]
    corrections = [each for each in info.stretches if each.kind == "correction"]
    assert all(any(c.start <= each.start and each.end <= c.end for c in corrections) for each in takeovers)
    assert (takeovers[0].end < takeovers[1].start, info.subtasks[-1].subtask) == (True, "done")
    examples = Demonstrations([episode], choose_recipe(["blind"], {})).examples
    frames = examples.times[np.array(examples.texts)[examples.said] != ""] / info.period
    assert set(examples.texts) == {"", *steps}
    assert all(any(each.start <= frame + 0.5 < each.end for each in takeovers) for frame in frames)


@pytest.mark.parametrize("step", [-3600 * 10**9, 3600 * 10**9])
def test_a_message_keeps_its_time_when_the_machines_clock_is_set_while_it_waits(step, monkeypatch):
    with private_domain() as domain, join_graph(domain, "recorder") as node:
        ears, publisher = RecorderSubscriptions(SimpleNamespace(node=node)), node.create_publisher(Twist, "/twist", 1)
        ears.tune({"/twist": cdr.TWIST}, ears.offers(["/twist"]), busy=False)
        while not publisher.get_subscription_count():
            time.sleep(0.01)
        ears.take("/twist", 0)
        wall, before = time.time_ns, time.time_ns()
        publisher.publish(Twist())
        assert publisher.wait_for_all_acked(Duration(seconds=PATIENCE))
        monkeypatch.setattr(time, "time_ns", lambda: wall() + step)
        [heard] = ears.take("/twist", -step)
        assert before <= heard.arrived <= wall()


@pytest.mark.skipif(packages.missing(ROSBAG2), reason="rosbag2 comes with a ROS 2 installation, and is not on PyPI")
def test_ros2_bag_opens_the_sample_of_our_bags():
    sample = next((SUPPORT.parents[1] / "src/predimem/test/samples/bag-v1").rglob("metadata.yaml")).parent
    shown = subprocess.run(["ros2", "bag", "info", sample], capture_output=True, text=True, check=True).stdout
    assert "Topic: /predimem/marks | Type: std_msgs/msg/String" in shown


def with_ros2(tmp_path, monkeypatch, script):
    """A folder for bags."""
    (tmp_path / "ros2").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "ros2").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    (tmp_path / "bags").mkdir()
    return tmp_path / "bags"


def prepared(writer):
    while writer.prepare():  # it has a deadline of its own
        time.sleep(0.05)
    return writer


def test_a_ros2_bag_record_that_fails_ends_the_recorder_at_once(tmp_path, monkeypatch):
    out = with_ros2(tmp_path, monkeypatch, "exit 3")
    with Rosbag2Writer(out, {topics.COMMANDS: cdr.JOINTS}) as writer, pytest.raises(InputError, match="status 3"):
        prepared(writer)
    assert not list(out.iterdir())


def test_ros2_bag_record_writes_the_bag(tmp_path, monkeypatch):
    real = not packages.missing(ROSBAG2) and shutil.which("ros2")
    peer = f'exec "{real}" "$@"' if real else f'exec "{sys.executable}" "{SUPPORT / "fake_rosbag2.py"}" "$@"'
    kinds, out = {topics.COMMANDS: cdr.JOINTS}, with_ros2(tmp_path, monkeypatch, peer)
    sent = [cdr.joints(stamp, {"joint": 0.5}) for stamp in range(50)]
    with Rosbag2Writer(out, kinds) as writer:
        bag = prepared(writer).open(out / "episode-000001", kinds)
        for data in sent:
            bag.write(topics.COMMANDS, 0, data, 0)
        bag.close()
    assert [path.name for path in out.iterdir()] == ["episode-000001"]
    commands = stored(out / "episode-000001")[topics.COMMANDS]
    assert [command.header.stamp.nanosec for command in commands] == list(range(50))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "recording needs a task"),
        (["--task=pour-twise"], "unknown task 'pour-twise'"),
        (["--task=absent.yaml"], "cannot read the task absent.yaml"),
        (["--task=pour-twice", "--leader=scripted"], "the scripted leader is for simulation"),
        (["--task=pour-twice", "--pedal=A"], "has another job"),
        (["--task=pour-twice", "--pedal=absent"], "cannot read the pedal"),
        (["--sim"], "keys need a terminal"),
        (["--sim", "--leader=scripted", "--policy=builtin"], "scripted takeovers need --planner"),
        (["--sim", "--emulate"], "choose one of"),
    ],
)
def test_bad_input_starts_nothing(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert run(monkeypatch, "record", "--out=bags", *arguments) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
