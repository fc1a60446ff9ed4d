"""One episode of the benchmark without ROS: the graph's components, under the graph's schedule."""

from collections.abc import Callable
from itertools import count

from predimem.core.component import Component
from predimem.core.jobs.shards import Trial
from predimem.core.profile import Profile
from predimem.core.protocols import Planner, Policy
from predimem.evaluation.results import Method
from predimem.memory.service import MemoryService
from predimem.monitor.monitor import Goal, Monitor, new_episode_id
from predimem.monitor.result import EpisodeResult
from predimem.observation.observer import Observer
from predimem.runtime import schedule
from predimem.runtime.callers import ChargedCaller
from predimem.runtime.message_bus import Circuit
from predimem.runtime.trace import Call
from predimem_official.benchmark import Benchmark
from predimem_official.environment import Environment
from predimem_official.loops import WaitedPlannerLoop, WaitedPolicyLoop
from predimem_official.models import cameras_for, fit_planner
from predimem_official.motion import DeltaMotion
from predimem_official.protocols import STEP
from predimem_official.world import OfficialReferee, Stepper


def play(  # noqa: PLR0913
    benchmark: Benchmark,
    environment: Environment,
    trial: Trial,
    planner: Planner,
    policy: Policy,
    *,
    method: Method,
    profile: Profile,
    log: Callable[[str, Call], None] | None = None,
    ready: Callable[[], object] = lambda: None,
) -> EpisodeResult:
    """Raises if the environment fails. `ready` is called once the scene has settled."""
    settings, cameras = method.settings, cameras_for(method.planner)
    stepper = Stepper(benchmark, lambda: environment, settings.spec.period if cameras else None)
    monitor, memory = Monitor(), MemoryService(settings, pauses=False)
    s2 = WaitedPlannerLoop(fit_planner(planner, method.planner), memory, ChargedCaller(settings.planner_latency), log)
    s1 = WaitedPolicyLoop(policy, profile, ChargedCaller(settings.policy_latency))
    nodes: dict[str, Component] = {
        schedule.SIMULATOR: stepper,
        "task_monitor": monitor,
        "observation": Observer(profile, settings.spec, cameras, method.policy.cameras),
        "memory_bank": memory,
        "predimem_s2": s2,
        "predimem_s1": s1,
        "motion": DeltaMotion(benchmark.protocol.chunk),
    }
    circuit = Circuit(nodes)
    episode = new_episode_id()
    briefing = stepper.reset(episode, *trial)
    monitor.start(Goal(episode, *trial, briefing.instruction, briefing.time_limit), OfficialReferee(), 0)
    ready()
    ticks = count(0, STEP)
    while monitor.result is None:
        now = next(ticks)
        for name in (schedule.SIMULATOR, *schedule.ORDER):
            circuit.turn(name, now)
    s2.raise_bad_input()
    s1.raise_bad_input()
    return monitor.result
