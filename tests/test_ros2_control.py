"""The real controller manager, controllers, topic plugin and robot_state_publisher, as the launch file starts them."""

import contextlib
import math
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import rclpy
import yaml
from rclpy.action import ActionClient
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from aloha_bringup.control.controllers import BROADCASTER
from aloha_bringup.control.packages import control_available
from aloha_bringup.profiles import find_profile, profile_path
from predimem.core.profile import ROBOT_STATES
from predimem_interfaces.action import RunTask
from predimem_interfaces.msg import SafetyState
from predimem_ros import names, network
from predimem_ros.domain import private_domain

pytestmark = pytest.mark.skipif(
    not (shutil.which("ros2") and control_available()), reason="ros2_control comes with a ROS 2 installation"
)

PATIENCE = 120.0  # seconds; only a failing test waits this long
JOINTS = list(find_profile("cobot_magic").joint_names)
REAL_LAUNCH = Path(__file__).parents[1] / "launch/predimem_real.launch.py"
HARDWARE_ALONE = """
from pathlib import Path
from launch import LaunchDescription
from aloha_bringup.control.actions import hardware_actions
from predimem_ros.options import GraphOptions

def generate_launch_description():
    here = Path(__file__).parent
    options = GraphOptions(profile=str(here / "p.yaml"), world="robot", ros2_control=True)
    return LaunchDescription(hardware_actions(options, here, {}))
"""


class Launched:
    """A running launch file, and a node beside it."""

    def __init__(self, process, node, log):
        self.process, self.node, self.log = process, node, log
        self.newest = {}
        self.executor = SingleThreadedExecutor(context=node.context)
        self.executor.add_node(node)

    def listen(self, kind, topic):
        self.node.create_subscription(kind, topic, lambda m: self.newest.update({topic: m}), qos_profile_sensor_data)

    def positions(self, topic):
        """The newest on a topic of joint states, in the profile's order."""
        if topic not in self.newest:
            return np.full(len(JOINTS), math.inf)
        by_name = dict(zip(self.newest[topic].name, self.newest[topic].position, strict=True))
        return np.array([by_name[name] for name in JOINTS])

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            self.executor.spin_once(timeout_sec=0.05)

    def children(self):
        return psutil.Process(self.process.pid).children()

    def kill_manager(self):
        (manager,) = [child for child in self.children() if child.cmdline()[0].endswith("ros2_control_node")]
        manager.kill()


@contextlib.contextmanager
def launch(folder, domain, *arguments):
    log, context = folder / "launch.log", Context()
    with pytest.MonkeyPatch.context() as patch, log.open("w") as file:
        for name, value in (network.environment(domain) | {"ROS_HOME": str(folder / "ros")}).items():
            patch.setenv(name, value)
        rclpy.init(context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
        node = rclpy.create_node("test", context=context)
        command = ["ros2", "launch", *map(str, arguments)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.STDOUT)
        try:
            yield Launched(process, node, log)
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE)
            node.destroy_node()
            rclpy.shutdown(context=context, uninstall_handlers=False)


def changed_profile(folder, name, **changes):
    (folder / "p.yaml").write_text(yaml.safe_dump(yaml.safe_load(profile_path(name).read_text()) | changes))
    return folder / "p.yaml"


def test_commands_and_states_cross_on_the_profiles_topics_and_again_after_a_crash(tmp_path):
    states, commands = "/arms/now", "/arms/next"
    changed_profile(tmp_path, "cobot_magic", topics={"joint_states": states, "commands": commands})
    (tmp_path / "alone.launch.py").write_text(HARDWARE_ALONE)
    pose = np.linspace(0.001, 0.014, 14)
    # Backwards, since joints go by name.
    state = JointState(name=JOINTS[::-1], position=pose[::-1].tolist(), velocity=[0.0] * 14, effort=[0.0] * 14)

    with private_domain() as domain, launch(tmp_path, domain, tmp_path / "alone.launch.py") as live:
        from tf2_msgs.msg import TFMessage

        for kind, topic in ((JointState, states), (JointState, names.HARDWARE_COMMANDS), (TFMessage, "/tf")):
            live.listen(kind, topic)
        driver = live.node.create_publisher(JointState, names.HARDWARE_STATES, qos_profile_sensor_data)
        motion = live.node.create_publisher(Float64MultiArray, commands, 1)
        live.node.create_timer(0.02, lambda: driver.publish(state))

        def crosses(target):
            timer = live.node.create_timer(0.02, lambda: motion.publish(Float64MultiArray(data=target.tolist())))
            live.until(lambda: np.array_equal(live.positions(names.HARDWARE_COMMANDS), target))
            live.node.destroy_timer(timer)

        def finger():
            frames = live.newest["/tf"].transforms if "/tf" in live.newest else []
            return {frame.child_frame_id: frame.transform.translation.y for frame in frames}.get("left_finger_b")

        live.until(lambda: np.array_equal(live.positions(states), pose) and names.HARDWARE_COMMANDS in live.newest)
        assert np.isnan(live.positions(names.HARDWARE_COMMANDS)).all(), "the plugin must make up no command"
        live.until(lambda: finger() == pytest.approx(-pose[6] / 2))
        crosses(pose)  # at its target, where by default the plugin is silent
        crosses(2 * pose)

        live.kill_manager()
        live.until(lambda: np.isnan(live.positions(names.HARDWARE_COMMANDS)).all())
        crosses(3 * pose)

        children = live.children()
        live.process.kill()
        deadline = time.monotonic() + PATIENCE
        while left := [child for child in children if _runs(child)]:
            assert time.monotonic() < deadline, left
            time.sleep(0.1)


def test_the_emulated_robot_arms_moves_stops_and_arms_again_through_the_manager(tmp_path):
    # A busy machine must not look like a fault.
    timeouts = dict.fromkeys(("joints", "observation", "chunk", "heartbeat", "driver", "feedback"), 5.0)
    profile = changed_profile(tmp_path, "cobot_magic_emulated", timeouts=timeouts | {"subtask": 20, "recovery": 120})
    arguments = (
        "emulate:=true",
        "ros2_control:=true",
        "planner:=oracle",
        f"profile:={profile}",
        f"out:={tmp_path}/run",
    )
    with private_domain() as domain, launch(tmp_path, domain, REAL_LAUNCH, *arguments) as live:
        live.listen(SafetyState, names.SAFETY_STATE)
        for topic in (names.HARDWARE_STATES, names.HARDWARE_COMMANDS):
            live.listen(JointState, topic)
        services = {name: live.node.create_client(Trigger, name) for name in (names.ARM, names.STOP, names.CLEAR)}

        def safety():
            return live.newest.get(names.SAFETY_STATE, SafetyState())

        def granted(name):
            live.until(services[name].service_is_ready)
            answer = services[name].call_async(Trigger.Request())
            live.until(answer.done)
            return answer.result().success

        def arm_and_move():
            live.until(lambda: safety().state == "disarmed" and not safety().blocker and granted(names.ARM))
            live.until(lambda: safety().state in ("armed", "fault"))
            start = live.positions(names.HARDWARE_STATES)
            live.until(
                lambda: safety().state != "armed" or np.abs(live.positions(names.HARDWARE_STATES) - start).max() > 0.1
            )
            assert safety().state == "armed", safety().reason

        tasks = ActionClient(live.node, RunTask, names.RUN_TASK)
        live.until(lambda: tasks.server_is_ready() and "Configured and activated forward" in live.log.read_text())
        assert [info.node_name for info in live.node.get_publishers_info_by_topic(ROBOT_STATES)] == [BROADCASTER]
        assert not live.node.count_publishers("/joint_states")
        tasks.send_goal_async(RunTask.Goal(task="arena/04", seed=7))
        arm_and_move()

        assert granted(names.STOP)
        live.until(lambda: safety().state in ("disarmed", "fault"))
        assert safety().state == "disarmed", safety().reason
        arm_and_move()

        live.kill_manager()
        live.until(lambda: safety().state == "fault")
        live.until(lambda: live.log.read_text().count("Configured and activated forward") == 2)
        assert safety().state == "fault", "a manager that is back must not clear the fault"
        assert granted(names.CLEAR)
        arm_and_move()

    # It was moving at Ctrl-C, and `motion` needed the manager to brake.
    ended = re.findall(r"\[(\w+)-\d+\]: process has finished cleanly", live.log.read_text())
    assert ended.index("motion") < ended.index("controller_manager")


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
