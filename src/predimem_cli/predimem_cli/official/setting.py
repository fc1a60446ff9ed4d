"""From a command's options to all that a run on the official suite needs. Nothing is started before all is checked."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from aloha_bringup import profiles, simulation
from predimem.core.profile import Profile, load_profile
from predimem.core.protocols import Planner, Policy
from predimem.core.settings import MAX_KEYFRAMES, MemoryKind
from predimem.evaluation.results import Method, Report
from predimem.monitor.result import EpisodeResult
from predimem_arena.models import describe_planner
from predimem_arena.workers import Evaluate, portable
from predimem_official import models
from predimem_official.benchmark import PROFILE, Benchmark, check_profile
from predimem_official.suite import OfficialSuite
from predimem_ros.options import GraphOptions

_policy = cache(models.load_policy)


@dataclass(frozen=True)
class OfficialEvaluate(Evaluate):
    chunk: int = 0

    def load(self) -> tuple[Planner, Policy]:
        return super().load()[0], _policy(self.policy, self.chunk)


@dataclass(frozen=True)
class Setting:
    suite: OfficialSuite
    planner: str
    profile: Profile
    profile_path: Path

    def work(self) -> Evaluate:
        method, chunk = self.suite.method, self.suite.benchmark.protocol.chunk
        return OfficialEvaluate(portable(self.planner), method.policy.name, method, self.profile, self.suite, chunk)

    def graph(self) -> simulation.Plan:
        method, benchmark = self.suite.method, self.suite.benchmark
        settings = method.settings
        options = GraphOptions(
            profile=str(self.profile_path),
            clock="lockstep",
            planner=self.planner,
            planner_latency=settings.planner_latency,
            policy=method.policy.name,
            policy_cameras=",".join(method.policy.cameras),
            policy_latency=settings.policy_latency,
            memory=settings.memory,
            **{f"memory_{key}": value for key, value in settings.spec.model_dump().items()},
            protocol=benchmark.protocol_name,
            official_root=str(benchmark.checkout.root),
            official_python=str(benchmark.python),
            official_steps=benchmark.steps,
        )
        return simulation.Plan(options, method)

    def report(self, result: EpisodeResult) -> Report:
        suite = self.suite
        return Report.build([result], suite.method, {result.task: suite.describe(result.task)}, suite.facts())


def prepare(  # noqa: PLR0913
    benchmark: Benchmark,
    *,
    planner: str | None,
    policy: str | None,
    seed: int | None = None,
    trials: int | None = None,
    memory: MemoryKind = "keyframes",
    capacity: int = MAX_KEYFRAMES,
    profile: str | None = None,
) -> Setting:
    path = profiles.profile_path(PROFILE if profile is None else profile)
    robot = load_profile(path)
    check_profile(robot)
    planner = "none" if planner is None else planner
    planner_info = describe_planner(planner)
    models.cameras_for(planner_info)
    models.check_policy(policy)
    origin = OfficialSuite.examine(benchmark)  # before the wait for a server
    method = Method(
        planner=planner_info,
        policy=models.describe_policy(policy),
        settings=benchmark.settings(memory, planner_info.spec.capped(capacity)),
        profile=robot.name,
    )
    first = benchmark.protocol.seed if seed is None else seed
    seeds = range(first, first + (trials or benchmark.protocol.trials))
    return Setting(OfficialSuite(benchmark, seeds, method, origin), planner, robot, path)
