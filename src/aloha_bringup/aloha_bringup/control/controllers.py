"""The controller manager's configuration and the commands that start it, from the profile."""

import math
from pathlib import Path

import yaml

from aloha_bringup.control import description, packages
from aloha_bringup.control.packages import Program
from predimem.core.profile import Profile

BROADCASTER = "joint_state_broadcaster"
FORWARD = "forward_position_controller"
PATIENCE = 60  # seconds for each of the spawner's waits: models load on the same cores


def configuration(profile: Profile) -> str:
    rate = math.ceil(profile.rates.command)
    nodes = {
        "controller_manager": {
            # Its loop is not in step with `motion`'s. At the same rate it would now and then skip a command.
            "update_rate": 2 * rate,
            # `motion` and the driver enforce limits. This default differs between ROS releases.
            "enforce_command_limits": False,
            BROADCASTER: {"type": "joint_state_broadcaster/JointStateBroadcaster"},
            FORWARD: {"type": "forward_command_controller/ForwardCommandController"},
        },
        BROADCASTER: {"update_rate": rate, "frame_id": description.ROOT, "publish_dynamic_joint_states": False},
        FORWARD: {"joints": list(profile.joint_names), "interface_name": "position"},
    }
    return yaml.safe_dump({name: {"ros__parameters": values} for name, values in nodes.items()}, sort_keys=False)


def state_publisher(profile: Profile) -> Program:
    return Program(
        package=packages.STATE_PUBLISHER,
        executable="robot_state_publisher",
        name="robot_state_publisher",
        parameters={"robot_description": description.urdf(profile)},
        remappings={"joint_states": profile.topics.joint_states},
    )


def manager_command(config: Path) -> list[str]:
    # It is given no node name, which would rename every node in its process.
    return [packages.executable("controller_manager", "ros2_control_node"), "--ros-args", "--params-file", str(config)]


def spawner_command(profile: Profile, config: Path) -> list[str]:
    """Loads and activates both controllers, on the profile's topics."""
    remaps = f"-r /joint_states:={profile.topics.joint_states} -r /{FORWARD}/commands:={profile.topics.commands}"
    waits = [f"--{wait}-timeout={PATIENCE}" for wait in ("controller-manager", "service-call", "switch")]
    spawner = packages.executable("controller_manager", "spawner")
    return [spawner, BROADCASTER, FORWARD, f"--param-file={config}", f"--controller-ros-args={remaps}", *waits]
