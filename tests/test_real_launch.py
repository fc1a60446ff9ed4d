"""predimem_real.launch.py under launch_testing, against emulated CAN arms."""

import contextlib
import tempfile
import time
import unittest
from pathlib import Path

import pytest

# Not `launch`: without ROS, the repository's folder of that name imports as an empty package.
pytest.importorskip("launch_ros", reason="launch_ros comes with a ROS 2 installation, and is not on PyPI")
pytest.importorskip("launch_testing", reason="launch_testing comes with a ROS 2 installation, and is not on PyPI")

import rclpy
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_testing import asserts, post_shutdown_test
from launch_testing.actions import ReadyToTest

from predimem.core.messages import Safety
from predimem_ros.domain import join_graph, private_domain
from support.live_graph import PATIENCE, SEED, TASK
from task_monitor.client import TaskClient
from task_monitor.operator import Operator

LAUNCH_FILE = Path(__file__).parents[1] / "launch" / "predimem_real.launch.py"


@pytest.mark.launch_test
def generate_test_description():
    held = contextlib.ExitStack()
    domain, folder = held.enter_context(private_domain()), held.enter_context(tempfile.TemporaryDirectory())
    arguments = {"emulate": "true", "planner": "oracle", "domain": str(domain), "out": folder}
    include = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(LAUNCH_FILE)), launch_arguments=arguments.items()
    )
    return LaunchDescription([ReadyToTest(), include]), {"domain": domain, "held": held}


class TestTheRunningRobot(unittest.TestCase):
    def test_it_waits_disarmed_and_then_serves_a_goal(self, domain):
        with join_graph(domain) as node:
            operator, executor = Operator(node), rclpy.executors.SingleThreadedExecutor(context=node.context)
            executor.add_node(node)
            deadline = time.monotonic() + PATIENCE
            while not operator.can_arm:
                assert time.monotonic() < deadline, operator.word
                executor.spin_once(0.1)
            assert operator.state == Safety.DISARMED
            operator.ask("arm")
            executor.remove_node(node)
            with contextlib.closing(TaskClient(node)) as client:
                result = client.run(TASK, SEED, 8.0)
        assert result.outcome == "timeout", result.reason
        assert result.finished >= 1


@post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_every_node_ended_cleanly(self, proc_info, held):
        with held:
            assert {"driver", "piper_emulator"} < {name.rpartition("-")[0] for name in proc_info.process_names()}
            asserts.assertExitCodes(proc_info)
