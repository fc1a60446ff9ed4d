"""The one description of the graph, from which the launch files and `predimem sim` start their processes."""

import os
import sys
from dataclasses import dataclass
from functools import partial
from typing import Literal

from predimem.core.profile import Profile, load_profile
from predimem.runtime import schedule
from predimem_ros import network, shared_memory
from predimem_ros.options import GraphOptions

MONITOR = "task_monitor"
RECORDER = "recorder"
DRIVER = "driver"
BASE = "base_watchdog"
EMULATOR = "piper_emulator"
EMULATED_CAMERAS = "emulated_cameras"
SCRIPTED_LEADER = "scripted_leader"
PARENT_VARIABLE = "PREDIMEM_PARENT"  # a node that is given its launcher's process id ends with it
BAD_INPUT = 2  # the exit status of a node that a restart would not help
MAX_EXITS = 8  # of one node, before its launcher gives up
STARTUP = 300.0  # seconds that a goal waits for the graph: a model may be loading
MAX_TIME_LIMIT = 86_400.0  # seconds
MAX_INSTRUCTION = 2000  # characters
ROBOT_TIME_LIMIT = 300.0  # seconds, for an instruction that comes with none
TELEOPERATION_TIME_LIMIT = 3600.0  # seconds, for a person
SCRIPTED_TIME = 2.0  # times a task's limit, since the scripted leader dawdles


@dataclass(frozen=True)
class NodeSpec:
    name: str
    module: str
    resumable: bool = False  # whether it can take up a running episode after a restart
    sends_images: bool = False
    controls: bool = False  # it moves the robot, or listens to a node that does
    machine: Literal["robot", "gpu"] = "robot"  # where it runs when there are two

    @property
    def command(self) -> list[str]:
        return [sys.executable, "-m", self.module]

    def parameters(self, options: GraphOptions) -> dict[str, str | int | float | bool]:
        # In lockstep a node's time is its tick's, and /clock would only wake it.
        follows_clock = not options.lockstep and self.name != schedule.SIMULATOR
        if options.hardware:  # the robot keeps its own time, and gpu_link brings it to the other machine
            follows_clock = options.role == "gpu" and self.name != "gpu_link"
        return options.model_dump() | {"use_sim_time": follows_clock}

    def environment(self) -> dict[str, str]:
        """What to add to the launcher's environment."""
        transport = (
            shared_memory.image_transport() if self.sends_images else control_transport() if self.controls else {}
        )
        return child_environment() | transport


def simulation(options: GraphOptions) -> tuple[NodeSpec, ...]:
    """The nodes, slowest to start first."""
    first, *rest = _shared(options)
    return (first, NodeSpec(schedule.SIMULATOR, "mujoco_bridge.node", sends_images=True), *rest)


def turns(options: GraphOptions) -> tuple[str, ...]:
    """The nodes that follow the simulator in each tick of lockstep, in order."""
    return (MONITOR, SCRIPTED_LEADER, "motion") if options.teleoperate else schedule.ORDER


def members(options: GraphOptions, profile: Profile) -> tuple[NodeSpec, ...]:
    """Every node of the graph, on whichever machine."""
    if not options.hardware:
        return simulation(options)
    specs = [*_shared(options), NodeSpec(DRIVER, "aloha_bringup.driver", resumable=True, controls=True)]
    if profile.base:
        specs.append(NodeSpec(BASE, "aloha_bringup.base", resumable=True, controls=True))
    if options.world == "emulated":
        specs.append(NodeSpec(EMULATOR, "mujoco_bridge.emulator"))
        # A new process would not know for how long the playback had been paused.
        cameras = "mujoco_bridge.playback" if options.playback else "mujoco_bridge.cameras"
        specs.append(NodeSpec(EMULATED_CAMERAS, cameras, resumable=not options.playback, sends_images=True))
    if options.role != "both":
        link = partial(NodeSpec, module="predimem_robot.link.node", resumable=True)
        # First, since a link that is down is the cause when the other machine's nodes are silent.
        specs = [link("robot_link"), link("gpu_link", sends_images=True, machine="gpu"), *specs]
    return tuple(specs)


def nodes(options: GraphOptions) -> tuple[NodeSpec, ...]:
    """The nodes to start on this machine."""
    everything = members(options, load_profile(options.profile))
    return tuple(spec for spec in everything if options.role in ("both", spec.machine))


def _shared(options: GraphOptions) -> tuple[NodeSpec, ...]:
    journalled = bool(options.journals)
    monitor = NodeSpec(MONITOR, "task_monitor.node", controls=options.hardware)
    # On a robot it comes back disarmed, and the episode waits for the operator.
    motion = NodeSpec("motion", "predimem_robot.motion", resumable=options.hardware, controls=options.hardware)
    if options.teleoperate:
        script = NodeSpec(SCRIPTED_LEADER, "mujoco_bridge.leader")
        return (script, monitor, motion) if options.leader == "scripted" else (monitor, motion)
    return (
        # The oracle follows the simulator's history, and a new process has missed it.
        NodeSpec("predimem_s2", "predimem_s2_node.node", resumable=not options.planner_reads_state, machine="gpu"),
        # On the official suite a lost chunk would cost the episode steps, and change its score.
        NodeSpec("predimem_s1", "predimem_s1_node.node", resumable=not options.protocol, machine="gpu"),
        monitor,
        NodeSpec("memory_bank", "memory_bank_node.node", resumable=journalled, sends_images=True, machine="gpu"),
        NodeSpec("observation", "predimem_robot.observation", resumable=True, sends_images=True),
        motion,
    )


def child_environment() -> dict[str, str]:
    return {
        PARENT_VARIABLE: str(os.getpid()),
        # Or glibc gives each image's memory back, and the next one pays for its pages again.
        "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
        "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin, and the arrays here are small
        "PYTHONSAFEPATH": "1",  # a file in the working folder must not stand in for a module
        "PYTHONUNBUFFERED": "1",
    }


def control_transport() -> dict[str, str]:
    """The environment in which a frozen or killed node hinders no other, unless the user has a profile of their own."""
    return network.profile(network.PROFILES / "fastdds_control.xml")


def local_network(domain: int | None) -> dict[str, str]:
    """The environment that keeps a ROS program on this machine. A transport's environment goes after it."""
    local = network.environment()
    return local if domain is None else local | {"ROS_DOMAIN_ID": str(domain)}
