"""The launch file under launch_testing."""

import contextlib
import tempfile
import unittest
from pathlib import Path

import pytest

# Not `launch`: without ROS, the repository's folder of that name imports as an empty package.
pytest.importorskip("launch_ros", reason="launch_ros comes with a ROS 2 installation, and is not on PyPI")
pytest.importorskip("launch_testing", reason="launch_testing comes with a ROS 2 installation, and is not on PyPI")

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_testing import asserts, post_shutdown_test
from launch_testing.actions import ReadyToTest

from predimem_ros.domain import join_graph, private_domain
from support.live_graph import PATIENCE, SEED, TASK
from task_monitor.client import TaskClient

LAUNCH_FILE = Path(__file__).parents[1] / "launch" / "predimem_sim.launch.py"


@pytest.mark.launch_test
def generate_test_description():
    held = contextlib.ExitStack()
    domain, folder = held.enter_context(private_domain()), held.enter_context(tempfile.TemporaryDirectory())
    arguments = {"planner": "oracle", "domain": str(domain), "out": folder}
    include = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(LAUNCH_FILE)), launch_arguments=arguments.items()
    )
    return LaunchDescription([ReadyToTest(), include]), {"domain": domain, "folder": Path(folder), "held": held}


class TestTheRunningGraph(unittest.TestCase):
    def test_it_serves_a_goal(self, proc_output, domain, folder):
        proc_output.assertWaitFor("[mujoco_bridge]: ready", timeout=PATIENCE)
        with join_graph(domain) as node, contextlib.closing(TaskClient(node)) as client:
            result = client.run(TASK, SEED, 6.0)
        assert (result.outcome, result.finished) == ("timeout", 1)
        assert (folder / "journal" / f"{result.episode}.journal").is_file()


@post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_every_node_ended_cleanly(self, proc_info, held):
        with held:
            assert len(proc_info.process_names()) == 7
            asserts.assertExitCodes(proc_info)
