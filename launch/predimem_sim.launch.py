"""PrediMem with MuJoCo as the robot. Given `task:=`, it runs that task and ends; otherwise it waits for goals."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from aloha_bringup import launching
from predimem.core.settings import MAX_KEYFRAMES
from predimem_ros.domain import MAX_DOMAIN

ARGUMENTS = {
    "task": ("", "A task to run, such as arena/04 or official/04. With none, send goals to /predimem/run_task."),
    "seed": ("", "The task's seed. The default is its suite's first."),
    "time_limit": ("", "Simulated seconds, in place of the task's own limit."),
    "planner": ("", "builtin (the arena's default), builtin-panda, oracle, none, a folder, a hub name or a URL."),
    "policy": ("", "skills (the arena's default), builtin, builtin-panda, idle, a folder, or an openpi server's URL."),
    "memory": ("", "keyframes, notes, or a baseline. The default is keyframes, or notes if the planner learned them."),
    "memory_name": ("", "A name or a .json file under which the notes outlast each episode."),
    "memory_capacity": (str(MAX_KEYFRAMES), "The most keyframes to keep, if the planner can read so many."),
    "clock": ("lockstep", "lockstep repeats exactly; realtime follows the wall."),
    "perturb": ("false", "true varies light, textures, camera poses and distractors with the seed."),
    "slip": ("false", "true lets one grasp in five slip."),
    "profile": ("", "A shipped robot profile's name, or a YAML file. The default is the suite's."),
    "domain": ("", f"The ROS domain, 0 to {MAX_DOMAIN}. The default is ROS_DOMAIN_ID."),
    "namespace": ("", "The ROS namespace of every node, topic and service of the robot."),
    "record": ("", "A folder to add each rollout to, as a bag."),
    "lossless": ("false", "true records pictures as PNG, and not as JPEG."),
    "out": ("", "The output folder. The default is a new one under ./runs."),
}


def generate_launch_description():
    def start(context):
        return launching.simulation_actions(launching.arguments_of(context, ARGUMENTS))

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
