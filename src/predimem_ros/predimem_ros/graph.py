"""Which nodes make up a graph, as its members need to know in order to watch each other; and a goal's limits.

It follows from the options alone, so a node that is started by hand knows it too. It does not say how a node starts.
"""

from dataclasses import dataclass
from typing import Literal

from predimem.core.profile import Profile, load_profile
from predimem.runtime import schedule
from predimem_ros.options import GraphOptions

MONITOR = "task_monitor"
RECORDER = "recorder"
DRIVER = "driver"
BASE = "base_watchdog"
EMULATOR = "piper_emulator"
EMULATED_CAMERAS = "emulated_cameras"
SCRIPTED_LEADER = "scripted_leader"
BAD_INPUT = 2  # the exit status of a node that a restart would not help
MAX_EXITS = 8  # of one node, before its launcher gives up
STARTUP = 300.0  # seconds that a goal waits for the graph: a model may be loading
MAX_TIME_LIMIT = 86_400.0  # seconds
MAX_INSTRUCTION = 2000  # characters
ROBOT_TIME_LIMIT = 300.0  # seconds, for an instruction that comes with none
TELEOPERATION_TIME_LIMIT = 3600.0  # seconds, for a person
SCRIPTED_TIME = 2.0  # times a task's limit, since the scripted leader dawdles


@dataclass(frozen=True)
class GraphNode:
    name: str
    resumable: bool = False  # whether it can take up a running episode after a restart
    machine: Literal["robot", "gpu"] = "robot"  # where it runs when there are two


def members(options: GraphOptions, profile: Profile) -> tuple[GraphNode, ...]:
    """Every node of the graph, on whichever machine; slowest to start first."""
    first, *rest = _shared(options)
    if not options.hardware:
        return (first, GraphNode(schedule.SIMULATOR), *rest)
    found = [first, *rest, GraphNode(DRIVER, resumable=True)]
    if profile.base:
        found.append(GraphNode(BASE, resumable=True))
    if options.world == "emulated":
        # A new process would not know for how long the playback had been paused.
        found += [GraphNode(EMULATOR), GraphNode(EMULATED_CAMERAS, resumable=not options.playback)]
    if options.role != "both":
        # First, since a link that is down is the cause when the other machine's nodes are silent.
        found[:0] = [GraphNode("robot_link", resumable=True), GraphNode("gpu_link", resumable=True, machine="gpu")]
    return tuple(found)


def nodes(options: GraphOptions) -> tuple[GraphNode, ...]:
    """Those that run on this machine."""
    everything = members(options, load_profile(options.profile))
    return tuple(member for member in everything if options.role in ("both", member.machine))


def turns(options: GraphOptions) -> tuple[str, ...]:
    """The nodes that follow the simulator in each tick of lockstep, in order."""
    *before, motion = (MONITOR, "motion") if options.teleoperate else schedule.ORDER
    return (*before, *[SCRIPTED_LEADER] * (options.leader == "scripted"), motion)


def _shared(options: GraphOptions) -> tuple[GraphNode, ...]:
    monitor = GraphNode(MONITOR)
    # On a robot it comes back disarmed, and the episode waits for the operator.
    motion = GraphNode("motion", resumable=options.hardware)
    script = [GraphNode(SCRIPTED_LEADER)] * (options.leader == "scripted")
    if options.teleoperate:
        return (*script, monitor, motion)
    return (
        # The oracle follows the simulator's history, and a new process has missed it.
        GraphNode("predimem_s2", resumable=not options.planner_reads_state, machine="gpu"),
        # Where the world waits for the policy, a lost chunk would cost the episode steps, and change its score.
        GraphNode("predimem_s1", resumable=not options.find_suite().actions.synchronous, machine="gpu"),
        *script,
        monitor,
        GraphNode("memory_bank", resumable=bool(options.journals), machine="gpu"),
        GraphNode("observation", resumable=True),
        motion,
    )
