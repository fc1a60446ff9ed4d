"""Leaders and the operator's controls through the real graph: on emulated CAN arms, and at a terminal in simulation."""

import contextlib
import json
import os
import pty
import select
import subprocess
import sys
import time
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from aloha_bringup import profiles, robot, teleoperation
from aloha_bringup.nodes import node_specs
from piper_driver import codec
from piper_driver.socket_bus import SocketBus, SocketHub
from predimem.core import marks
from predimem.core.messages import ActionChunk, Command, JointReading, LeaderReading, MotionState, Safety
from predimem.core.profile import ImageSize, Timeouts, load_profile
from predimem_arena.sim import kinematics
from predimem_ros import graph
from predimem_ros.channels import all_channels
from predimem_ros.domain import join_graph, private_domain
from predimem_ros.session import GraphSession
from support.live_graph import PATIENCE, Script
from task_monitor.client import TaskClient
from task_monitor.operator import Operator

# Other tests run beside these, and nothing here is about a timeout.
PATIENT = Timeouts(**dict.fromkeys(Timeouts.model_fields, 30) | {"recovery": PATIENCE})


def light_profile(folder, name, *, separate=False):
    shipped = profiles.find_profile(name)
    arms = tuple(
        arm.model_copy(update={"leader_can": f"lead_{arm.name}" if separate else None}) for arm in shipped.arms
    )
    changes = {
        "cameras": shipped.cameras[:1],
        "image": ImageSize(width=64, height=48),
        "timeouts": PATIENT,
        "arms": arms,
    }
    changes["rates"] = shipped.rates.model_copy(update={"command": 25, "camera": 4})
    (path := folder / "profile.json").write_text(shipped.model_copy(update=changes).model_dump_json())
    return str(path)


class Probe:
    def __init__(self, node, profile):
        self.heard, self.marks = defaultdict(list), []
        for channel in all_channels(load_profile(profile)):
            if channel.kind in (ActionChunk, Command, JointReading, LeaderReading, MotionState):

                def hear(message, channel=channel):
                    self.heard[channel.kind].append(channel.from_ros(message))

                node.create_subscription(
                    channel.ros_type, channel.topic, hear, channel.qos(lockstep=False, reading=True)
                )
        kept = QoSProfile(depth=64, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(String, marks.TOPIC, lambda text: self.marks.append(json.loads(text.data)), kept)

    @property
    def joints(self):
        return self.heard[JointReading][-1].positions if self.heard[JointReading] else np.full(14, np.nan)

    def at(self, pose):
        return np.abs(self.joints - pose).max() < 0.01

    def prompted(self, text):
        return self.heard[ActionChunk] and self.heard[ActionChunk][-1].subtask == text

    def marked(self):
        return [(mark.get("subtask", mark.get("active")), mark.get("by", mark["kind"])) for mark in self.marks]


@contextlib.contextmanager
def emulator(options, folder, without=()):
    nodes = [node for node in node_specs(options) if node.name not in without]
    with (
        GraphSession(nodes, folder) as session,
        contextlib.closing(TaskClient(node := session.join("probe", controls=True), PATIENCE)) as client,
    ):
        live = SimpleNamespace(session=session, restarts=True, domain=session.domain)
        live.probe, live.operator = Probe(node, options.profile), Operator(node)
        live.run = lambda steps: client.run("arena/25", 0, 3600, Script(live, steps))
        yield live
        for process in session.processes.values():  # a gentle end takes seconds, and has a test of its own
            process.kill()


def lead(buses, pose, *first):
    """Sends what Piper leaders in this pose would."""
    for bus, arm in zip(buses, pose.reshape(2, 7).tolist(), strict=True):
        while bus.recv(0):
            pass
        angles = [codec.JointTargets(pair, tuple(arm[2 * pair : 2 * pair + 2])) for pair in range(codec.PAIRS)]
        for frame in (*first, *angles, codec.GripperTarget(arm[6], 1000)):
            bus.send(codec.encode(frame))
            time.sleep(0.0002)  # as long as a frame takes on the wire
    return True


def asked(request, expected=""):
    """A condition that repeats a request until its answer has this text. Discovery and a leader's frames take time."""
    calls = [None]

    def answered():
        if calls[-1] and calls[-1].done() and expected in calls[-1].result().message:
            return True
        if calls[-1] is None or calls[-1].done():
            calls.append(request())
        return False

    return answered


def test_on_a_shared_bus_the_leaders_drive_the_followers_and_the_graph_only_listens(tmp_path):
    profile = light_profile(tmp_path, robot.EMULATED_PROFILE)
    options = teleoperation.prepare(world="emulated", leader="arms", profile=profile)
    with emulator(options, tmp_path, without=(graph.MONITOR, graph.EMULATED_CAMERAS)) as live:
        probe, operator = live.probe, live.operator

        def steps(script):
            yield lambda: probe.heard[JointReading]
            goal = probe.joints + 0.1 * np.isin(np.arange(14), (0, 11))
            with SocketBus("can_left", live.domain) as left, SocketBus("can_right", live.domain) as right:
                frames = (codec.Enable(), codec.Mode(high_follow=True))
                yield lambda: lead((left, right), goal, *frames) and probe.at(goal) and probe.heard[LeaderReading]
            assert np.nanmax(np.abs(probe.heard[LeaderReading][-1].positions - goal)) < 1e-3
            yield lambda: (word := operator.word) and "shares its follower's bus" in word.blocker
            yield asked(lambda: operator.take_over(True), "shares its follower's bus")
            script.cancel = True

        live.run(steps)  # its goal is never taken, but the client spins the node
    assert probe.heard[Command] == []


def test_on_separate_buses_the_operator_corrects_takes_over_and_hands_back(tmp_path):
    profile = light_profile(tmp_path, robot.EMULATED_PROFILE, separate=True)
    plan = robot.prepare(planner="none", policy="idle", memory="keyframes", profile=profile, emulate=True)
    with (
        emulator(plan.options, tmp_path) as live,
        SocketHub("lead_left", live.domain) as left,
        SocketHub("lead_right", live.domain) as right,
    ):
        probe, operator = live.probe, live.operator

        def steps(script):
            yield lambda: operator.arm_when_ready() or (operator.state == Safety.ARMED and probe.heard[ActionChunk])
            start = probe.joints
            away = start + 0.15 * (np.arange(14) == 0)
            yield asked(lambda: operator.set_subtask(" wipe  the table"), "wipe the table")
            yield lambda: probe.prompted("wipe the table")
            yield asked(lambda: operator.take_over(True), "no leader has told")
            yield asked(lambda: lead((left, right), away) and operator.take_over(True), "left_joint1 is +0.15 rad")
            assert probe.at(start)
            yield asked(lambda: lead((left, right), start) and operator.take_over(True), "the leaders have the arms")
            yield lambda: lead((left, right), away) and probe.at(away) and script.count("takeover")
            yield asked(lambda: operator.take_over(False), "the policy has the arms")
            yield lambda: lead((left, right), away) and probe.at(start) and script.count("handback")
            yield asked(lambda: operator.set_subtask(""))
            yield lambda: probe.prompted(probe.marked()[0][0]) and len(probe.marks) == 5
            script.cancel = True

        result = live.run(steps)
    planned = (result.subtasks[0], "planner")
    assert probe.marked() == [
        planned,
        ("wipe the table", "correction"),
        (True, "takeover"),
        (False, "takeover"),
        planned,
    ]
    assert (result.outcome, result.assisted) == ("cancelled", True)


@pytest.fixture
def terminal():
    ours, theirs = pty.openpty()
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


@pytest.mark.slow
def test_in_simulation_the_keys_correct_take_over_and_jog_under_a_picture(tmp_path, terminal):
    (ours, theirs), shown, profile = terminal, bytearray(), light_profile(tmp_path, profiles.DEFAULT)
    command = [sys.executable, "-m", "predimem_cli", "sim", "--task=arena/25", "--planner=none", "--policy=idle"]
    command += ["--clock=realtime", "--leader=keyboard", "--time-limit=3600", "--no-video", f"--profile={profile}"]
    environment = os.environ | {"TERM": "xterm", "COLORTERM": "truecolor", "COLUMNS": "60", "LINES": "20"}
    with private_domain() as domain, join_graph(domain, "probe") as node:
        probe, executor = Probe(node, profile), SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        command += [f"--domain={domain}", f"--out={tmp_path / 'run'}"]
        sim = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)

        def press(keys, condition, *, held=False):
            deadline = time.monotonic() + PATIENCE
            os.write(ours, keys)
            while not condition():
                assert time.monotonic() < deadline, shown[-2000:]
                os.write(ours, keys * held)
                executor.spin_once(0.05)
                shown.extend(os.read(ours, 1 << 16) if select.select([ours], [], [], 0)[0] else b"")

        def hand():
            return kinematics.forward(kinematics.RIGHT, probe.joints[7:])[0]

        try:
            press(b"", lambda: probe.heard[ActionChunk] and probe.heard[Command] and "▀".encode() in shown)
            press(b"S", lambda: probe.prompted("watch"))
            press("gieße die Tassz\x7fe\r".encode(), lambda: b"is not a known subtask" in shown)
            assert not probe.prompted("gieße die Tasse")
            press(b"", lambda: shown.partition(b"is not a known subtask")[2].count(b"The policy has") > 2)
            shown.clear()  # the old prompt is gone from the picture by now
            press(b"S", lambda: b"Esc stops" in shown)
            press("gieße die Tasse\r".encode(), lambda: probe.prompted("gieße die Tasse"))
            start = hand()
            press(b"T", lambda: b"move the right arm" in shown)
            press(b"u", lambda: hand()[2] > start[2] + 0.03, held=True)
            assert hand()[:2] == pytest.approx(start[:2], abs=0.02)
            press(b"g", lambda: probe.joints[13] < 0.06)
            press(b"R", lambda: np.abs(hand() - start).max() < 0.005 and len(probe.marks) == 5)
            press(b"Q", lambda: sim.poll() is not None)
        finally:
            sim.kill()
            sim.wait()
    (episode,) = json.loads((tmp_path / "run" / "result.json").read_text())["episodes"]
    assert (sim.returncode, episode["assisted"]) == (0, True)
    assert {"correction", "takeover", "release", "handback"} <= {event["kind"] for event in episode["events"]}
    assert b"with the operator's help" in shown
