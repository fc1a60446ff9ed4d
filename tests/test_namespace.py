"""Two robots in one ROS domain."""

import contextlib
import re
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import DescribeParameters, ListParameters
from sensor_msgs.msg import JointState

from aloha_bringup import profiles, robot
from aloha_bringup.graph_plan import LOGS, claim_folder
from aloha_bringup.nodes import bring_up
from predimem.core.errors import InputError
from predimem.core.hardware import BaseSpec
from predimem.core.messages import Safety
from predimem.core.namespace import clean_namespace
from predimem.core.profile import ImageSize, Timeouts
from predimem_robot.link.handshake import handshake_of, mismatch
from predimem_ros import channels
from predimem_ros.domain import private_domain
from predimem_ros.options import GraphOptions
from predimem_ros.spin import spin_until
from support.live_graph import PATIENCE
from task_monitor.operator import Operator

TIMEOUTS = Timeouts(joints=3, observation=5, chunk=5, subtask=20, heartbeat=8, recovery=300, driver=3, feedback=3)


@pytest.mark.parametrize(("text", "clean"), [("", ""), ("/", ""), ("a", "/a"), (" /lab/robot_2/ ", "/lab/robot_2")])
def test_a_namespace_may_be_written_with_or_without_its_slashes(text, clean):
    assert clean_namespace(text) == clean


@pytest.mark.parametrize("text", ["robot-1", "1st", "a//b", "a b", "é", "_a", "a" * 40])
def test_a_command_refuses_a_namespace_that_ros_cannot_have(text):
    with pytest.raises(InputError, match="such as robot_a"):
        clean_namespace(text)


@pytest.mark.parametrize("name", profiles.shipped())
def test_no_topic_of_a_profile_or_of_the_graph_stays_outside_the_namespace(name):
    profile = profiles.find_profile(name).model_copy(update={"base": BaseSpec()})
    topics = re.findall(r'"(/[^"]*)"', profile.model_dump_json())
    assert re.findall(r'"(/[^"]*)"', profile.under("/a").model_dump_json()) == [f"/a{topic}" for topic in topics]
    assert all(re.match("/a/|[a-z]", channel.topic) for channel in channels.all_channels(profile.under("/a")))


def test_one_robots_gpu_half_does_not_serve_another():
    profile = profiles.find_profile("piper")
    a, b = (handshake_of(GraphOptions(profile="", namespace=name), profile) for name in ("/a", "/b"))
    assert not mismatch(a, a)
    assert "namespace is /a on the robot and /b on the GPU" in mismatch(a, b)


def test_every_parameter_has_a_description():
    assert [key for key, option in GraphOptions.model_fields.items() if not option.description] == ["namespace"]


class Robot:
    def __init__(self, session):
        self.session, self.node = session, session.join("probe", controls=True)
        self.operator, self.states, self.reports = Operator(self.node), [], {}
        self.node.create_subscription(JointState, "predimem/joint_states", self.states.append, channels.SENSOR)
        self.node.create_subscription(DiagnosticArray, "diagnostics", self._diagnose, 4)

    def _diagnose(self, report):
        self.reports |= {status.name: status for status in report.status}

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, service)
        assert client.wait_for_service(PATIENCE)
        answer = client.call_async(kind.Request(**request))
        assert spin_until(self.node, answer.done, PATIENCE)
        return answer.result()


@pytest.mark.slow
def test_two_robots_with_one_profile_share_a_domain_and_obey_only_their_own_operators(tmp_path):
    shipped = profiles.find_profile("piper_emulated")
    light = {
        "timeouts": TIMEOUTS,
        "image": ImageSize(width=64, height=48),
        "rates": shipped.rates.model_copy(update={"command": 20, "camera": 2}),
        "base": BaseSpec(),
    }
    (profile := tmp_path / "profile.json").write_text(shipped.model_copy(update=light).model_dump_json())
    plan = robot.prepare(planner="none", policy="idle", memory=None, profile=str(profile), emulate=True)

    def until(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, (a.operator.word, b.operator.word)
            for each in (a, b):
                each.session.tend(restart=False)
                each.node.executor.spin_once(0.02)

    with private_domain() as domain, contextlib.ExitStack() as stack:

        def start(name):
            claim_folder(folder := tmp_path / name)
            options = plan.under(f"/{name}").recorded_in(folder)
            return Robot(stack.enter_context(bring_up(options, folder / LOGS, domain)))

        a, b = start("a"), start("b")
        until(lambda: a.operator.can_arm and b.operator.can_arm and "arm: piper" in a.reports)
        names = {name for name, _ in (*a.node.get_topic_names_and_types(), *a.node.get_service_names_and_types())}
        assert {name for name in names if not name.startswith(("/a/", "/b/"))} == {"/rosout", "/parameter_events"}

        a.operator.ask("home")
        until(lambda: a.operator.state == Safety.HOMING)
        b.operator.stop()
        until(lambda: abs(a.states[-1].position[1] - a.states[0].position[1]) > 0.2)
        assert (a.operator.state, b.operator.state) == (Safety.HOMING, Safety.DISARMED)
        assert np.ptp([state.position for state in b.states], axis=0).max() < 1e-3
        a.operator.stop()
        until(lambda: a.operator.state == Safety.DISARMED)

        assert np.nanmin([state.velocity[1] for state in a.states]) < -0.05
        assert abs(a.states[-1].effort[2]) > 1  # the elbow holds the hand up
        assert a.reports["arm: piper"].values[0].value == "24"
        listed = a.call(ListParameters, "driver/list_parameters").result.names
        described = a.call(DescribeParameters, "driver/describe_parameters", names=listed).descriptors
        assert "profile" in listed
        assert [each.name for each in described if not each.description] == []
