"""Records demonstrations on the Cobot Magic. Work it with a pedal, or with `predimem record --attach`."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from aloha_bringup import launching, robot
from predimem_ros.domain import MAX_DOMAIN

ARGUMENTS = {
    "task": ("", "A task's file, a shipped one such as pour-twice, or an instruction."),
    "profile": ("", f"A name or a file. The default is {robot.DEFAULT_PROFILE}."),
    "pedal": ("", "A foot pedal's device under /dev/input."),
    "lossless": ("false", "true stores pictures as PNG, and not as JPEG."),
    "writer": ("builtin", "builtin, or ros2 to write through `ros2 bag record`."),
    "seed": ("", "Draws the first episode's set-up. The default is its number."),
    "ros2_control": ("false", "true puts a controller manager before the driver; auto does where one is installed."),
    "domain": ("", f"The ROS domain, 0 to {MAX_DOMAIN}. The default is ROS_DOMAIN_ID."),
    "namespace": ("", "The ROS namespace of every node, topic and service of the robot."),
    "out": ("", "A folder to add the episodes to. The default is a new one under ./runs."),
}


def generate_launch_description():
    def start(context):
        return launching.record_actions(launching.arguments_of(context, ARGUMENTS))

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
