"""Each package.xml against the keys that rosdep resolves for ROS 2 Jazzy on Ubuntu 24.04."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
MANIFESTS = sorted(ROOT.glob("src/*/package.xml"))
# Add a key once `rosdep resolve --os ubuntu:noble --rosdistro jazzy KEY` knows it. What it lacks comes from pip.
RESOLVED = """
action_msgs ament_cmake ament_index_python builtin_interfaces controller_manager cv_bridge diagnostic_msgs
forward_command_controller geometry_msgs joint_state_broadcaster joint_state_topic_hardware_interface launch launch_ros
message_filters nav_msgs python3-bs4 python3-can python3-cryptography python3-msgpack python3-numpy python3-opencv
python3-pil python3-psutil python3-pydantic python3-rich python3-typer python3-websockets python3-yaml rcl_interfaces
rclpy robot_state_publisher ros2bag rosbag2_storage_mcap rosgraph_msgs rosidl_default_generators rosidl_default_runtime
sensor_msgs std_msgs std_srvs
"""


def test_every_dependency_is_a_package_of_ours_or_a_rosdep_key():
    named = {key for path in MANIFESTS for key in re.findall(r">([^<>]+)</\w*depend>", path.read_text())}
    assert "rclpy" in named
    assert named - {path.parent.name for path in MANIFESTS} - set(RESOLVED.split()) == set()


def test_the_manuals_pip_step_is_given_what_ubuntu_lacks():
    (command,) = re.findall(r"^python3 (.*) \| .*pip install", (ROOT / "docs/install.md").read_text(), re.MULTILINE)
    listed = subprocess.check_output([sys.executable, *command.split()], cwd=ROOT, text=True)
    assert set(re.findall(r"^[\w-]+", listed, re.MULTILINE)) >= {"av", "mujoco", "torch", "transformers"}
