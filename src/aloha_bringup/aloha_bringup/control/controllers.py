"""The controller manager's configuration and the commands that start it, from the profile."""

import math
from pathlib import Path

import yaml

from aloha_bringup.control import packages
from aloha_bringup.control.packages import Program
from predimem.core.hardware import WORKSPACE
from predimem.core.profile import Profile

BROADCASTER = "joint_state_broadcaster"
FORWARD = "forward_position_controller"
PATIENCE = 60  # seconds for each of the spawner's waits: models load on the same cores


def configuration(profile: Profile, namespace: str = "") -> str:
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
        BROADCASTER: {"update_rate": rate, "frame_id": WORKSPACE, "publish_dynamic_joint_states": False},
        FORWARD: {"joints": list(profile.joint_names), "interface_name": "position"},
    }
    prefix = namespace and f"{namespace}/"
    named = {prefix + name: {"ros__parameters": values} for name, values in nodes.items()}
    return yaml.safe_dump(named, sort_keys=False)


def state_publisher(profile: Profile, urdf: str, namespace: str = "") -> Program:
    return Program(
        package=packages.STATE_PUBLISHER,
        executable="robot_state_publisher",
        name="robot_state_publisher",
        namespace=namespace or "/",
        # Its highest rate passes every reading on. The default, 20 Hz, misplaces a moving wrist camera by millimetres.
        parameters={"robot_description": urdf, "publish_frequency": 1000.0},
        # Each robot has a tree of its own, with the same frames, as Nav2 has it.
        remappings={"joint_states": profile.topics.joint_states, "/tf": "tf", "/tf_static": "tf_static"},
    )


def manager_command(config: Path, namespace: str = "") -> list[str]:
    # It is given no node name, which would rename every node in its process.
    manager = packages.executable("controller_manager", "ros2_control_node")
    rules = ["-r", f"__ns:={namespace}"] if namespace else []
    return [manager, "--ros-args", "--params-file", str(config), *rules]


def spawner_command(profile: Profile, config: Path, namespace: str = "") -> list[str]:
    """Loads and activates both controllers, on the profile's topics."""
    states, commands = profile.topics.joint_states, profile.topics.commands
    remaps = f"-r {namespace}/joint_states:={states} -r {namespace}/{FORWARD}/commands:={commands}"
    waits = [f"--{wait}-timeout={PATIENCE}" for wait in ("controller-manager", "service-call", "switch")]
    spawner = packages.executable("controller_manager", "spawner")
    own = ["--ros-args", "-r", f"__ns:={namespace}"] if namespace else []
    return [spawner, BROADCASTER, FORWARD, f"--param-file={config}", f"--controller-ros-args={remaps}", *waits, *own]
