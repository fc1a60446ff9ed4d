"""The benchmark as a `Suite`, and what a result must say of it."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from predimem.core.errors import InputError
from predimem.core.findings import Finding
from predimem.core.identity import ModelInfo
from predimem.core.profile import Profile
from predimem.core.protocols import Referee
from predimem.core.seeds import trained_on
from predimem.core.settings import Settings
from predimem.core.units import to_ns
from predimem.runtime.simulator import Simulator
from predimem.runtime.suite import Listing, Suite, TaskInfo
from predimem_official import doctor
from predimem_official.actions import HandDeltas
from predimem_official.checkout import ROOT_VARIABLE, Checkout
from predimem_official.environment import CAMERAS, SIDE, Benchmark, Environment
from predimem_official.protocols import FIRST_DEMONSTRATED_SEED, RATE, STEP, ScoringProtocol, get_protocol
from predimem_official.snapshot import STATE_VALUES
from predimem_official.tasks import NAMES, SUITE, name_of, number_of, read_tasks
from predimem_official.world import OfficialReferee, OfficialSimulator

_running: dict[Benchmark, Environment] = {}  # a worker's or a node's, which ends with it


@dataclass(frozen=True)
class OfficialSuite(Suite):
    """What is not given comes from the environment's variables, the checkout and the protocol."""

    protocol: str = ""
    official_root: str = ""
    official_python: str = ""
    official_steps: int = 0

    name = SUITE
    profile = "panda"
    unsupported = ("clock", "leader", "record", "lossless", "no_early_done")
    # For a planner that names the Cobot Magic's cameras, as one that was never trained does.
    camera_aliases: ClassVar[Mapping[str, str]] = {
        "cam_high": "agentview",
        "cam_left_wrist": "eye_in_hand",
        "cam_right_wrist": "eye_in_hand",
    }

    def __post_init__(self) -> None:
        if self.protocol:
            get_protocol(self.protocol)

    @cached_property
    def benchmark(self) -> Benchmark:
        return Benchmark.find(self.official_root, self.official_python, self.protocol, self.official_steps)

    @cached_property
    def origin(self) -> dict[str, str]:
        """The commit, the files' digest and the versions. It starts the checkout's Python, and goes to each worker."""
        read_tasks(self.benchmark.checkout.root)
        with contextlib.closing(self.benchmark.start()) as environment:
            return _origin_of(self.benchmark, environment)

    def options(self) -> dict[str, Any]:
        benchmark = self.benchmark
        return {
            "protocol": benchmark.protocol_name,
            "official_root": str(benchmark.checkout.root),
            "official_python": str(benchmark.python),
            "official_steps": benchmark.steps,
        }

    def limit(self, seconds: float | None) -> tuple[Self, None]:
        """Upstream's own loop ends the episode."""
        return replace(self, official_steps=max(1, round(seconds * RATE))) if seconds else self, None

    def tasks(self) -> Mapping[str, str]:
        return {name: task.instruction for name, task in read_tasks(self._checkout.root).items()}

    def select(self, tasks: Sequence[str], subset: str | None) -> list[str]:
        named = dict.fromkeys(map(name_of, tasks))
        return list(NAMES if subset or not named else named)

    def listing(self, tasks: Sequence[str], subset: str | None) -> Listing:
        protocol, commit, known = self._protocol, self._checkout.commit(), read_tasks(self._checkout.root).values()
        flaws = {task.name: protocol.flaws_of(number_of(task.name)) for task in known}
        listed = {
            task.name: {"category": task.category, "summary": task.instruction, "time_limit": protocol.steps / RATE}
            | {"flaws": flaws[task.name]}
            for task in known
        }
        return Listing(
            {"protocol": protocol.name, "commit": commit, "tasks": listed},
            ("task", "memory", "what to do"),
            [(task.name + " *" * bool(flaws[task.name]), task.category, task.instruction) for task in known],
            [f"protocol {protocol.name}, commit {commit}", "* known to be wrong upstream (docs/official.md)"],
        )

    def seeds(self, first: int | None, trials: int | None) -> range:
        first = self._protocol.seed if first is None else first
        return range(first, first + (trials or self._protocol.trials))

    def describe(self, task: str) -> TaskInfo:
        flaws = self._protocol.flaws_of(number_of(task))
        note = f"known to be wrong upstream: {'; '.join(flaws)}" if flaws else ""
        return TaskInfo(category=read_tasks(self._checkout.root)[task].category, note=note, flawed=bool(flaws))

    def facts(self) -> dict[str, str]:
        return {"protocol": self.benchmark.protocol_name, **self.origin}

    def conditions(
        self, tasks: Sequence[str], models: Mapping[str, ModelInfo], seeds: range
    ) -> tuple[dict[str, str], dict[str, TaskInfo]]:
        facts = self.facts()
        if departures := self._departures(seeds):
            facts["departures"] = f"from the protocol: {' and '.join(departures)}"
        silent = [role for role, model in models.items() if model.cameras and not model.seeds]
        if silent and seeds[-1] >= FIRST_DEMONSTRATED_SEED:
            facts["overlap"] = (
                f"of seeds is likely: the authors' demonstrations have seeds from {FIRST_DEMONSTRATED_SEED} up, and "
                f"no training seeds are known for the {' or the '.join(silent)}"
            )
        return facts, {task: _with_training(self.describe(task), task, models, seeds) for task in tasks}

    @property
    def actions(self) -> HandDeltas:
        return HandDeltas(self._protocol.chunk)

    def simulator(self, profile: Profile, settings: Settings, *, planned: bool) -> Simulator:
        self.check_profile(profile)
        if to_ns(settings.policy_latency) != (chunk := self._protocol.chunk) * STEP:
            raise InputError(f"the protocol {self._protocol.name} has a pace; set policy_latency:={chunk / RATE}")
        return OfficialSimulator(self.benchmark, self._environment, settings.spec.period if planned else None)

    def referee(self) -> Referee:
        return OfficialReferee()

    def check_profile(self, profile: Profile) -> None:
        """A user's own may change only the topics, the names of the state's values, and the timeouts."""
        rates = profile.rates
        found = (profile.camera_names, profile.image.width, profile.image.height, len(profile.joints), profile.driver)
        if found != (CAMERAS, SIDE, SIDE, STATE_VALUES, None) or {rates.command, rates.camera, rates.action} != {RATE}:
            raise InputError(
                f"the profile {profile.name} has other cameras, joints or rates than the official suite's robot; "
                f"leave --profile out, or start from a copy of {self.profile}"
            )

    @property
    def configured(self) -> bool:
        return bool(os.environ.get(ROOT_VARIABLE))

    def examine(self, profile: Profile) -> Iterator[Finding]:
        return doctor.examine(self.official_root, self.official_python, self.protocol)

    @cached_property
    def _checkout(self) -> Checkout:
        return Checkout.find(self.official_root)

    @cached_property
    def _protocol(self) -> ScoringProtocol:
        """Only the simulator's node needs the checkout, if the others are told the protocol."""
        return get_protocol(self.protocol) if self.protocol else self._checkout.protocol()

    def _environment(self) -> Environment:
        """Another machine may have another checkout at that path, and this one's may change during a run."""
        benchmark = self.benchmark
        if benchmark not in _running or _running[benchmark].closed:
            Benchmark.find(benchmark.checkout.root, benchmark.python, benchmark.protocol_name)
            environment = benchmark.start()
            here = _origin_of(benchmark, environment)
            for key, first in vars(self).setdefault("origin", here).items():
                if here[key] != first:
                    environment.close()
                    raise InputError(
                        f"this run began with the {key} {first}, and a worker finds {here[key]}; "
                        "every worker needs the same checkout and Python, at the same paths"
                    )
            _running[benchmark] = environment
        return _running[benchmark]

    def _departures(self, seeds: range) -> list[str]:
        protocol, steps = self._protocol, self.benchmark.steps
        found = {
            f"seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}": (
                seeds != self.seeds(None, None)
            ),
            f"{steps} steps": steps != protocol.steps,
            f"other files than those of {protocol.commit}": protocol.digest not in ("", self.origin["files"]),
        }
        return [text for text, departs in found.items() if departs]


def _with_training(info: TaskInfo, task: str, models: Mapping[str, ModelInfo], seeds: range) -> TaskInfo:
    notes, trained = [info.note] * bool(info.note), set[int]()
    for role, model in models.items():
        if seen := [seed for seed in seeds if trained_on(model.seeds, task, seed)]:
            notes.append(f"the {role} was trained on {len(seen)} of these {len(seeds)} seeds")
            trained.update(seen)
    return info.model_copy(update={"note": ". ".join(notes), "trained_on": tuple(sorted(trained))})


def _origin_of(benchmark: Benchmark, environment: Environment) -> dict[str, str]:
    checkout = benchmark.checkout
    return {"commit": checkout.commit(), "files": checkout.digest(benchmark.protocol), **environment.versions}
