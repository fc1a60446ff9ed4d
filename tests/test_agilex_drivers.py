"""Our gate in front of AgileX's own drivers, which this test plays on their topics."""

import contextlib
import shutil
import subprocess
import sys
import time

import can
import numpy as np
import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image, JointState

from aloha_bringup import profiles, robot
from aloha_bringup.control import controllers
from aloha_bringup.nodes import bring_up, node_spec
from piper_driver.socket_bus import SocketHub
from predimem.core.errors import InputError
from predimem.core.hardware import BaseSpec
from predimem.core.messages import JointReading, Safety
from predimem.planner.checkpoint import BUILTIN
from predimem_arena.tasks.catalogue import get_task
from predimem_interfaces.srv import ResetWorld
from predimem_ros import convert, graph, names
from predimem_ros.domain import choose_domain
from predimem_ros.options import GraphOptions
from predimem_ros.session import GraphSession
from support.live_graph import PATIENCE
from support.openpi_server import ALOHA, Peer
from task_monitor.client import TaskClient, Watcher
from task_monitor.operator import Operator

START = np.array([0.1, 0.15, -0.1, 0.0, 0.1, 0.0, 0.03])


class TheirDriver:
    def __init__(self, node, arm, names):
        self.positions, self.names, self.commands, self.bus_alive = START, names, [], True
        self._stamp = 0
        self._states = node.create_publisher(JointState, arm.states, 1)
        node.create_subscription(JointState, arm.commands, self._obey, 100)
        node.create_timer(0.02, self._report)

    def _obey(self, command):
        self.commands.append(command)
        self.positions = np.array(command.position)

    def _report(self):
        self._stamp = time.time_ns() if self.bus_alive else self._stamp
        self._states.publish(convert.joints_to_ros(self.names, JointReading(self._stamp, self.positions)))


class TheirBase:
    """tracer_ros2 publishes at 50 Hz, whether or not the base does."""

    def __init__(self, node, bus):
        self.alive, self._bus = True, bus
        self._odometry = node.create_publisher(Odometry, "/odom", 50)
        node.create_timer(0.02, self._report)

    def _report(self):
        if self.alive:
            self._bus.send(can.Message(arbitration_id=0x221, data=bytes(8), is_extended_id=False))
        assert self._bus.recv(0) is None
        self._odometry.publish(Odometry())


def start_piper_ros(node):
    """The topics of its start_single_piper.launch.py, in its node's order. Returns what the arm is commanded."""
    commands = []
    node.create_publisher(JointState, "/joint_states_single", 1)
    node.create_subscription(JointState, "/joint_states", commands.append, 1)
    return commands


def test_it_homes_through_their_topics_and_will_not_arm_once_their_bus_is_dead(tmp_path):
    shipped = profiles.find_profile("cobot_magic_agilex")
    patient = shipped.timeouts.model_copy(update={"joints": 1.0, "driver": 1.0, "feedback": 1.0})
    path = tmp_path / "profile.json"
    as_once_shipped = shipped.topics.model_copy(update={"joint_states": "/joint_states"})
    base = {"base": BaseSpec(), "driver": shipped.driver.model_copy(update={"interface": "emulated"})}
    path.write_text(
        shipped.model_copy(update={"timeouts": patient, "topics": as_once_shipped} | base).model_dump_json()
    )
    options = robot.prepare(planner="none", policy="idle", memory="recent", profile=str(path), emulate=False).options
    nodes = [node_spec(name, options) for name in ("motion", graph.DRIVER, graph.BASE)]
    with contextlib.ExitStack() as stack:
        session = stack.enter_context(GraphSession(nodes, tmp_path))
        domain, node = session.domain, session.join()
        arms = [TheirDriver(node, arm, shipped.driver.joint_names) for arm in shipped.arms]
        tracer = TheirBase(node, stack.enter_context(SocketHub("can0", domain)))
        around_the_gate = start_piper_ros(node)
        operator, executor = Operator(node), node.executor

        def until(condition, request=""):
            deadline, asked = time.monotonic() + PATIENCE, 0
            while not (operator.word and condition(operator.word)):
                assert time.monotonic() < deadline, operator.word
                if request and time.monotonic() - asked > 0.5:
                    asked = time.monotonic()
                    operator.ask(request)
                executor.spin_once(0.05)

        until(lambda word: word.blocker == "predimem_s2 is silent")
        assert not arms[0].commands
        until(lambda word: word.state == Safety.HOMING, "home")
        until(lambda word: (word.state, word.reason) == (Safety.DISARMED, "it is home"))
        until(lambda _: all(np.abs(arm.positions[:6]).max() < 1e-3 for arm in arms))  # the last may still be queued
        for arm in arms:
            path = np.array([command.position for command in arm.commands])
            assert arm.commands[0].name == list(shipped.driver.joint_names)
            assert np.allclose(path[[0, -1]], [START, [0, 0, 0, 0, 0, 0, 0.03]], atol=1e-3)

        tracer.alive = False
        until(lambda word: "the base is silent on can0" in word.blocker)
        tracer.alive, arms[1].bus_alive = True, False
        until(lambda word: word.blocker == f"the right arm: no joint state comes on {shipped.arms[1].states}")
        assert not around_the_gate
        assert not node.count_publishers("/joint_states")


@pytest.mark.parametrize("name", ["cobot_magic", "cobot_magic_agilex", "cobot_magic_emulated"])
def test_ros2_control_keeps_a_robots_states_off_the_topic_that_piper_ros_obeys(name, tmp_path, monkeypatch):
    monkeypatch.setattr(controllers.packages, "executable", lambda package, name: name)
    shipped = profiles.profile_path(name).read_text()
    assert "joint_states: /predimem/joint_states" in shipped
    (tmp_path / "lab.yaml").write_text(shipped.replace("/predimem/joint_states", "/joint_states"))
    profile = profiles.find_profile(tmp_path / "lab.yaml")
    assert profile == profiles.find_profile(name)
    assert "-r /joint_states:=/predimem/joint_states " in " ".join(controllers.spawner_command(profile, tmp_path))
    assert controllers.state_publisher(profile, "").remappings["joint_states"] == "/predimem/joint_states"


def test_a_simulation_ends_before_piper_ros_hears_it(tmp_path):
    options = GraphOptions(profile=str(profiles.profile_path(profiles.DEFAULT)))
    with GraphSession([node_spec("mujoco_bridge", options)], tmp_path) as session:
        node = session.join()
        executor, plotted, deadline = node.executor, [], time.monotonic() + PATIENCE

        def until(condition):
            while not condition():
                assert time.monotonic() < deadline
                executor.spin_once(0.05)

        node.create_subscription(JointState, "/joint_states", plotted.append, 1)
        reset = node.create_client(ResetWorld, names.RESET_WORLD)
        until(reset.service_is_ready)
        reset.call_async(ResetWorld.Request(episode="first", task="arena/04"))
        until(lambda: plotted)
        commands = start_piper_ros(node)
        until(lambda: session.processes["mujoco_bridge"].poll() is not None)
        with pytest.raises(InputError, match="piper_ros is in this ROS domain"):
            session.tend()
        assert not commands


@pytest.fixture
def trained_planner(tmp_path):
    """Other weights than the shipped ones, which a real robot refuses."""
    folder = shutil.copytree(BUILTIN, tmp_path / "planner")
    file = max(folder.glob("model*.safetensors"))
    weights = bytearray(file.read_bytes())
    weights[-2] ^= 1  # the last bit of the last number
    file.write_bytes(weights)
    return str(folder)


@pytest.fixture
def without_suites(tmp_path, monkeypatch):
    """Runs Python, which like every process from now on cannot import a suite or MuJoCo."""
    (site := tmp_path / "site").mkdir()
    for name in ("predimem_arena", "predimem_official", "mujoco"):
        (site / f"{name}.py").write_text(f"raise ImportError('{name} is not installed')")
    monkeypatch.setenv("PYTHONPATH", str(site))
    return lambda code: subprocess.check_output([sys.executable, "-c", code], text=True)


PREPARE = """
import importlib
from aloha_bringup import nodes, robot
options = robot.prepare(planner={!r}, policy={!r}, memory="keyframes", profile={!r}, emulate=False).options
for node in nodes.node_specs(options):
    importlib.import_module(node.module)
print(options.model_dump_json())
"""


def test_a_real_robots_nodes_import_no_suite(trained_planner, without_suites):
    options = without_suites(PREPARE.format(trained_planner, "ws://127.0.0.1:1", "cobot_magic"))
    assert GraphOptions.model_validate_json(options).world == "robot"


@pytest.mark.slow
def test_a_trained_planner_and_an_openpi_policy_move_it_with_no_suite_installed(
    tmp_path, trained_planner, without_suites
):
    shipped = profiles.find_profile("cobot_magic_agilex")
    patient = dict.fromkeys(("joints", "driver", "feedback", "observation", "chunk", "heartbeat"), 5.0) | {
        "subtask": 60
    }
    rates = shipped.rates.model_copy(update={"camera": 5, "command": 25})
    profile = shipped.model_copy(update={"timeouts": shipped.timeouts.model_copy(update=patient), "rates": rates})
    (path := tmp_path / "profile.json").write_text(profile.model_dump_json())
    goal = START + np.array([0.1, 0, 0, 0, 0, 0, 0])
    with contextlib.ExitStack() as stack:
        peer = stack.enter_context(Peer(lambda request: {"actions": np.tile(goal, (200, 2))}))
        told = without_suites(PREPARE.format(trained_planner, peer.url + ALOHA, str(path)))
        domain = stack.enter_context(choose_domain(None))
        session = stack.enter_context(bring_up(GraphOptions.model_validate_json(told), tmp_path, domain))
        node = session.join()
        arms = [TheirDriver(node, arm, shipped.driver.joint_names) for arm in shipped.arms]
        for camera in shipped.cameras:
            images, grey = node.create_publisher(Image, camera.topic, 1), np.full((192, 256, 3), 90, np.uint8)
            node.create_timer(0.2, lambda p=images, g=grey: p.publish(convert.image_to_ros("", time.time_ns(), g)))
        operator, deadline = Operator(node), time.monotonic() + PATIENCE

        class Attendant(Watcher):
            def waiting(self):
                assert time.monotonic() < deadline, operator.word
                session.tend(restart=False)
                operator.arm_when_ready()

            def wants_cancel(self):
                return all(np.allclose(arm.positions, goal, atol=0.01) for arm in arms)

        with contextlib.closing(TaskClient(node)) as client:
            result = client.run(get_task("arena/04").instruction(0), 0, None, Attendant())
    assert result.outcome == "cancelled", result.reason
    assert peer.requests[-1]["prompt"] in result.subtasks
