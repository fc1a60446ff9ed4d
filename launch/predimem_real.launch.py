"""PrediMem on the Cobot Magic. The robot starts disarmed: arm it with `ros2 run task_monitor keys`."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from aloha_bringup import launching, robot
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.core.settings import MAX_KEYFRAMES, MemorySpec
from predimem_ros.domain import MAX_DOMAIN
from predimem_ros.options import DEFAULT_LINK_PORT

ARGUMENTS = {
    "task": (
        "",
        "An instruction, or with emulate a task such as arena/04. With none, it waits for goals.",
    ),
    "seed": (str(FIRST_EVALUATION_SEED), "With emulate, the task's seed."),
    "time_limit": ("", "Seconds. The default is 300, or an emulated task's own limit."),
    "planner": (
        "builtin",
        "A model's folder, a hub name, a server's URL, or none. With emulate also builtin or oracle.",
    ),
    "policy": ("skills", "An openpi server as ws://HOST:PORT, or idle. With emulate also skills."),
    "memory": ("", "keyframes, notes, or a baseline. The default is keyframes, or notes if the planner learned them."),
    "memory_name": ("", "A name or a .json file under which the notes outlast each episode."),
    "memory_capacity": (str(MAX_KEYFRAMES), "The most keyframes to keep, if the planner can read so many."),
    "profile": (
        "",
        f"A name or a file. The default is {robot.DEFAULT_PROFILE}, or {robot.EMULATED_PROFILE}.",
    ),
    "emulate": ("false", "true starts emulated CAN arms and cameras in place of the robot's."),
    "playback": ("", "With emulate, an episode to play as the cameras. Its instruction is the default task."),
    "ros2_control": ("false", "true puts a controller manager before the driver; auto does where one is installed."),
    "role": ("both", "This machine's half of the graph: robot, gpu, or both."),
    "peer": ("", "The address of the machine with the other half."),
    "link_port": (str(DEFAULT_LINK_PORT), "The GPU machine's port."),
    **{
        f"memory_{key}": (str(value), "With role:=robot: as the other machine's planner has it.")
        for key, value in MemorySpec().model_dump(exclude={"capacity"}).items()
    },
    "domain": ("", f"The ROS domain, 0 to {MAX_DOMAIN}. The default is ROS_DOMAIN_ID."),
    "namespace": ("", "The ROS namespace of every node, topic and service of the robot."),
    "record": ("", "A folder to add each rollout to, as a bag."),
    "lossless": ("false", "true records pictures as PNG, and not as JPEG."),
    "out": ("", "The output folder. The default is a new one under ./runs."),
}


def generate_launch_description():
    def start(context):
        return launching.robot_actions(launching.arguments_of(context, ARGUMENTS))

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
