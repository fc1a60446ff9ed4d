"""The real robot's graph as real processes, on emulated CAN arms that are a process of their own."""

import os
import pty
import select
import signal
import subprocess
import sys

import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from aloha_bringup.control.description import urdf
from predimem.core.messages import Safety
from predimem.core.profile import Timeouts
from predimem_bench.robot import live_faults
from predimem_bench.robot.bench_profile import bench_profile
from predimem_bench.robot.live import LiveRobot
from predimem_bench.robot.policies import CRUISE
from predimem_ros import names, network
from task_monitor.operator import SelfArming

# Patient, since other tests run beside these. `predimem bench safety` has the real timeouts.
TIMEOUTS = Timeouts(joints=1, observation=2, chunk=3, subtask=10, heartbeat=3, recovery=300, driver=1, feedback=1)
FAULTS = {fault.name: fault for fault in live_faults.catalogue()}


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    shipped = bench_profile().with_firmware(["S-V1.6-2"] * 2)  # which the arms will contradict
    rates = shipped.rates.model_copy(update={"command": 50, "camera": 10})
    profile = shipped.model_copy(update={"timeouts": TIMEOUTS, "rates": rates})
    with LiveRobot(tmp_path_factory.mktemp("robot"), profile) as started:
        yield started
        assert started.violations() == []


def assert_holds(live, state, reason):
    assert live.until(lambda: live.operator.state == state and live.still_for() > 0.5), live.operator.word
    assert reason in live.operator.word.reason


def call(live, name):
    client = live.node.create_client(Trigger, name)
    assert live.until(client.service_is_ready)
    answer = client.call_async(Trigger.Request())
    assert live.until(answer.done)
    return answer.result()


def test_it_starts_disarmed_and_names_a_silent_arm_when_asked_to_arm(live):
    assert live.until(lambda: live.operator.can_arm)
    assert (live.operator.state, len(live.tables.arms), len(live.tables.base)) == (Safety.DISARMED, 0, 0)
    with live_faults.damaged("silent arm", 1, live):
        assert live.until(lambda: not live.operator.can_arm and "right arm" in live.operator.word.blocker)
        answer = call(live, names.ARM)
    assert not answer.success
    assert "the right arm: it sends no feedback" in answer.message


def test_emulated_arms_do_not_arm_themselves_after_a_stop_that_came_first(live):
    arming, last_request = SelfArming(live.node, live.operator), live.operator.call
    assert live.until(lambda: live.operator.stop() or arming.stopped)
    assert live.until(lambda: live.operator.can_arm and live.operator.word.reason == "the operator stopped it")
    for each in (arming, SelfArming(live.node, live.operator)):  # the second has missed the topic
        each.step()
    assert live.operator.call is last_request


def test_the_published_urdf_gets_the_geometry_of_the_firmware_that_the_arms_tell(live):
    def described(profile):  # the rig writes its profile out, which leaves the frames behind
        return urdf(profile.model_copy(update={"frames": ()}))

    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    live.node.create_publisher(String, "/robot_description", latched).publish(String(data=described(live.profile)))
    asked = []
    service = live.node.create_service(
        SetParameters, "/robot_state_publisher/set_parameters", lambda call, answer: asked.append(call) or answer
    )
    assert live.until(lambda: asked)
    live.node.destroy_service(service)
    (parameter,) = asked[0].parameters
    assert (parameter.name, parameter.value.string_value) == ("robot_description", described(bench_profile()))
    assert described(bench_profile()) != described(live.profile)


@pytest.mark.parametrize("way", ["topic", "service"])
def test_stop(live, way):
    live.operate(CRUISE)
    live.operator.stop() if way == "topic" else call(live, names.STOP)
    assert_holds(live, Safety.DISARMED, "the operator stopped it")
    assert live.until(lambda: live.episode.phase == live.episode.PAUSED)


def test_the_keys_arm_and_any_other_stops(live):
    live.operate(CRUISE)
    ours, theirs = pty.openpty()
    environment = os.environ | network.environment(live.domain)
    keys = subprocess.Popen([sys.executable, "-m", "task_monitor.keys"], stdin=theirs, stdout=theirs, env=environment)
    shown = bytearray()

    def shows(text):
        shown.extend(os.read(ours, 4096) if select.select([ours], [], [], 0)[0] else b"")
        return text in shown

    script = [(b"ARMED", b" "), (b"ready to arm", b"A"), (b"ARMED", b"\x1b[A"), (b"ready to arm", b"P")]
    try:
        for text, key in [*script, (b"cannot power off: the left arm is not folded", b"Q")]:
            assert live.until(lambda text=text: shows(text)), shown
            live.pause(0.5)
            shown.clear()
            os.write(ours, key)
        assert keys.wait(30) == 0
    finally:
        keys.kill()
        os.close(ours)
        os.close(theirs)
    assert_holds(live, Safety.DISARMED, "the operator stopped it")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("killed driver", "the driver is silent|stale"),
        ("frozen motion", "heartbeat of motion|silent|stale"),
        ("killed base_watchdog", "watchdog is silent"),
        ("a /clock", "publishes /clock"),
        ("zeros from a second commander", "second publisher|faster than its limit"),
        ("CAN: leader arm", "a leader arm's commands"),
        ("CAN: unplugged adapter", "its bus failed"),
    ],
)
def test_a_fault_latches_until_it_is_cleared_and_the_episode_goes_on(live, fault, reason):
    live.operate(CRUISE)
    episode = live.episode.episode
    with FAULTS[fault].lasting(live):
        assert live.until(lambda: live.still_for() > 1.5 and live.operator.state in (None, Safety.FAULT))
    assert_holds(live, Safety.FAULT, "")
    assert any(part in live.operator.word.reason for part in reason.split("|")), live.operator.word
    live.operate(CRUISE)
    assert live.episode.episode == episode


def test_cameras_with_wrong_stamps_work_and_are_reported(live):
    live.operate(CRUISE)
    with live_faults.sensing({"offset": 3600 * 10**9}, live):
        assert live.until(lambda: "cam_high are +3600 s off" in live.beats["observation"].warning)
        chunks = live.counter("motion", "chunks")
        assert live.until(lambda: live.counter("motion", "chunks") > chunks + 3)


def test_a_leader_is_published_while_the_robot_is_disarmed(live):
    live.end_episode()
    assert live.until(lambda: live.still_for() > 0.5)  # the leader takes the pose that the arm has now
    heard = []
    live.node.create_subscription(JointState, names.LEADER_STATES, heard.append, 1)
    with live_faults.damaged("leader arm", 0, live):
        assert live.until(lambda: heard)
    assert heard[0].name == list(live.profile.joint_names[:7])
    assert heard[0].position[:6] == pytest.approx(live.tables.arms.read(-1)[0, 1:7], abs=0.02)


def test_ctrl_c_to_every_node_brakes_the_arms_stops_the_base_and_drops_nothing(live):
    live.operate(CRUISE)
    assert live.until(lambda: live.tables.base.read(-1)[0, 1] > 0 and np.ptp(live.tables.arms.read(-3)[:, 1]) > 0.02)
    first = len(live.tables.arms)
    for process in live.session.processes.values():
        process.send_signal(signal.SIGINT)
    assert [process.wait(30) for process in live.session.processes.values()] == [0] * 8
    steps = np.abs(np.diff(live.tables.arms.read(first)[:, 1]))
    assert steps[steps > 0][-1] <= 5 * 0.02**2 + 1e-4
    assert not live.tables.base.read(-1)[0, 1:].any()
