"""Keeps the simulator's joint states away from real arms, whose driver may take them as commands."""

from rclpy.node import Node

from predimem.core.errors import InputError
from predimem.core.profile import AGILEX_COMMANDS


def refuse_piper_ros(node: Node) -> None:
    """Raises `InputError` if it is in the node's ROS domain. It may start at any time, so ask before each message."""
    for topic, types in node.get_topic_names_and_types():
        # Its node makes both kinds of topic before it subscribes to commands.
        if topic.endswith("/joint_states_single") or any(name.startswith("piper_msgs/") for name in types):
            raise InputError(
                f"AgileX's piper_ros is in this ROS domain (it has {topic}), and may move a real arm to the "
                f"simulator's {AGILEX_COMMANDS}; end it, or give the simulation another domain"
            )
