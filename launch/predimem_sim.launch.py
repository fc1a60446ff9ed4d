"""PrediMem with MuJoCo as the robot. Given `task:=`, it runs that task and ends; otherwise it waits for goals."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from aloha_bringup import launching, profiles
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.core.settings import MAX_KEYFRAMES
from predimem_ros.domain import MAX_DOMAIN

ARGUMENTS = {
    "task": ("", "A task to run, such as arena/04. With none, send goals to /predimem/run_task."),
    "seed": (str(FIRST_EVALUATION_SEED), "The task's seed."),
    "time_limit": ("", "Simulated seconds, in place of the task's own limit."),
    "planner": ("builtin", "builtin, oracle, none, a model's folder, a hub name, or a server's URL."),
    "policy": ("skills", "skills, idle, or an openpi server as ws://HOST:PORT."),
    "memory": ("", "keyframes, notes, or a baseline. The default is keyframes, or notes if the planner learned them."),
    "memory_name": ("", "A name or a .json file under which the notes outlast each episode."),
    "memory_capacity": (str(MAX_KEYFRAMES), "The most keyframes to keep, if the planner can read so many."),
    "clock": ("lockstep", "lockstep repeats exactly; realtime follows the wall."),
    "perturb": ("false", "true varies light, textures, camera poses and distractors with the seed."),
    "slip": ("false", "true lets one grasp in five slip."),
    "profile": (profiles.DEFAULT, "A robot profile: the name of a shipped one, or a YAML file."),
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
