"""A bag's topics. What could move the robot is stored under a name and a type that nothing obeys."""

COMMANDS = "/predimem/recorded/commands"  # sensor_msgs/JointState, with the profile's joint names
LEADERS = "/predimem/recorded/leader_joint_states"  # sensor_msgs/JointState; it may name only some joints
BASE_COMMANDS = "/predimem/recorded/base_commands"  # geometry_msgs/TwistStamped


def compressed(camera_topic: str) -> str:
    """sensor_msgs/CompressedImage: JPEG or PNG."""
    return camera_topic if camera_topic.endswith("/compressed") else f"{camera_topic}/compressed"
