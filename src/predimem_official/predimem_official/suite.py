"""The benchmark as a `Suite` of `predimem eval`, and what a result must say of it."""

import contextlib
from dataclasses import dataclass

from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.jobs.shards import Trial
from predimem.core.profile import Profile
from predimem.core.protocols import Planner, Policy
from predimem.core.seeds import trained_on
from predimem.evaluation.results import Method, TaskInfo
from predimem.evaluation.suite import Played
from predimem.runtime.trace import Trace
from predimem_official.benchmark import Benchmark
from predimem_official.environment import Environment
from predimem_official.episode import play
from predimem_official.protocols import FIRST_DEMONSTRATED_SEED
from predimem_official.tasks import number_of, read_tasks

_running: dict[Benchmark, Environment] = {}  # a worker's, which ends with it


@dataclass(frozen=True)
class OfficialSuite:
    benchmark: Benchmark
    seeds: range
    method: Method
    origin: dict[str, str]  # the commit, the files' digest and the versions

    @staticmethod
    def examine(benchmark: Benchmark) -> dict[str, str]:
        """Gives `origin`. It starts the checkout's Python once, and raises if that cannot load the scorer."""
        read_tasks(benchmark.checkout.root)
        with contextlib.closing(benchmark.start()) as environment:
            return origin_of(benchmark, environment)

    def facts(self) -> dict[str, str]:
        facts = {"protocol": self.benchmark.protocol_name, **self.origin}
        if departures := self._departures():
            facts["departures"] = f"from the protocol: {' and '.join(departures)}"
        silent = [name for name, model in self._models().items() if model.cameras and not model.seeds]
        if silent and self.seeds[-1] >= FIRST_DEMONSTRATED_SEED:
            facts["overlap"] = (
                f"of seeds is likely: the authors' demonstrations have seeds from {FIRST_DEMONSTRATED_SEED} up, and "
                f"no training seeds are known for the {' or the '.join(silent)}"
            )
        return facts

    def describe(self, task: str) -> TaskInfo:
        flaws = self.benchmark.protocol.flaws_of(number_of(task))
        notes = [f"known to be wrong upstream: {'; '.join(flaws)}"] if flaws else []
        trained: set[int] = set()
        for name, model in self._models().items():
            if seen := [seed for seed in self.seeds if trained_on(model.seeds, task, seed)]:
                notes.append(f"the {name} was trained on {len(seen)} of these {len(self.seeds)} seeds")
                trained.update(seen)
        category = read_tasks(self.benchmark.checkout.root)[task].category
        return TaskInfo(category=category, note=". ".join(notes), flawed=bool(flaws), trained_on=tuple(sorted(trained)))

    def check(self, method: Method) -> None:
        """`examine` has."""

    def play(self, trial: Trial, planner: Planner, policy: Policy, method: Method, profile: Profile) -> Played:
        trace = Trace()
        result = play(
            self.benchmark,
            self._environment(),
            trial,
            planner,
            policy,
            method=method,
            profile=profile,
            log=lambda _, call: trace.add(call),
        )
        return Played(result, trace.pack())

    def _environment(self) -> Environment:
        """Another machine may have another checkout at that path, and this one's may change during a run."""
        benchmark = self.benchmark
        if benchmark not in _running or _running[benchmark].closed:
            Benchmark.find(benchmark.checkout.root, benchmark.python, benchmark.protocol_name)
            environment = benchmark.start()
            for key, found in origin_of(benchmark, environment).items():
                if found != self.origin[key]:
                    environment.close()
                    raise InputError(
                        f"this run began with the {key} {self.origin[key]}, and a worker finds {found}; "
                        "every worker needs the same checkout and Python, at the same paths"
                    )
            _running[benchmark] = environment
        return _running[benchmark]

    def _models(self) -> dict[str, ModelInfo]:
        return {"planner": self.method.planner, "policy": self.method.policy}

    def _departures(self) -> list[str]:
        protocol, seeds, steps = self.benchmark.protocol, self.seeds, self.benchmark.steps
        found = {
            f"seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}": (
                seeds != range(protocol.seed, protocol.seed + protocol.trials)
            ),
            f"{steps} steps": steps != protocol.steps,
            f"other files than those of {protocol.commit}": protocol.digest not in ("", self.origin["files"]),
        }
        return [text for text, departs in found.items() if departs]


def origin_of(benchmark: Benchmark, environment: Environment) -> dict[str, str]:
    checkout = benchmark.checkout
    return {"commit": checkout.commit(), "files": checkout.digest(benchmark.protocol), **environment.versions}
