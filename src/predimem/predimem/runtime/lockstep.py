"""One episode in one process, without ROS."""

from collections.abc import Callable, Collection
from itertools import count

from predimem.core.component import Component
from predimem.core.messages import Message
from predimem.core.profile import Profile
from predimem.core.protocols import Planner, Policy, Referee, World
from predimem.core.settings import Settings
from predimem.memory.service import MemoryService
from predimem.monitor.monitor import Goal, Monitor, new_episode_id
from predimem.monitor.result import EpisodeResult
from predimem.observation.observer import Observer
from predimem.runtime import schedule
from predimem.runtime.action_space import ActionSpace
from predimem.runtime.callers import ChargedCaller
from predimem.runtime.registry import workspace_model
from predimem.runtime.simulator import Simulator, WorldSimulator
from predimem.runtime.trace import Call


def run_episode(  # noqa: PLR0913
    world: World | Simulator,
    planner: Planner,
    policy: Policy,
    referee: Referee,
    *,
    profile: Profile,
    task: str,
    seed: int,
    settings: Settings | None = None,
    actions: ActionSpace | None = None,
    planner_cameras: Collection[str] | None = None,
    policy_cameras: Collection[str] | None = None,
    time_limit: float | None = None,
    tap: Callable[[Message], None] | None = None,
    log: Callable[[str, Call], None] | None = None,
) -> EpisodeResult:
    """Runs the graph's components under the graph's lockstep schedule, so it makes the graph's decisions.

    Args:
        actions: Joint targets by default.
        planner_cameras: The cameras to render for memory frames; all by default.
        policy_cameras: The cameras to render for observations; all by default.
        time_limit: Seconds, in place of the task's own limit.
        tap: Sees every message as it is sent.
        log: Is given each planner call, with the episode's id.
    """
    settings, actions = settings or Settings(), actions or ActionSpace()
    simulator = world if isinstance(world, Simulator) else WorldSimulator(world, profile)
    monitor = Monitor()
    memory = MemoryService(settings, pauses=not actions.synchronous)
    s2 = actions.planner_loop(planner, memory, ChargedCaller(settings.planner_latency), log)
    s1 = actions.policy_loop(policy, profile, ChargedCaller(settings.policy_latency))
    nodes: dict[str, Component] = {
        schedule.SIMULATOR: simulator,
        "task_monitor": monitor,
        "observation": Observer(profile, settings.spec, planner_cameras, policy_cameras),
        "memory_bank": memory,
        "predimem_s2": s2,
        "predimem_s1": s1,
        "motion": actions.motion(profile, workspace_model(profile)),
    }
    bus = schedule.MessageBus(nodes, tap)
    episode = new_episode_id()
    briefing = simulator.reset(episode, task, seed)
    monitor.start(Goal(episode, task, seed, briefing.instruction, time_limit or briefing.time_limit), referee, 0)
    ticks = count(0, profile.command_period)
    while monitor.result is None:
        now = next(ticks)
        bus.turn(schedule.SIMULATOR, now)
        for name in schedule.ORDER:
            if schedule.is_due(nodes[name].wake, now, simulator.camera_tick):
                bus.turn(name, now)
    s2.raise_bad_input()
    s1.raise_bad_input()
    return monitor.result
