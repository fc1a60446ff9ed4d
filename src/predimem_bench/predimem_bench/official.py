"""Steps a second on the official suite: our evaluation against upstream's own loop, with one policy."""

import contextlib
import hashlib
import time
from dataclasses import dataclass, field

import numpy as np

from predimem.core.jobs.shards import Trial
from predimem.core.messages import Observation
from predimem.core.profile import Profile
from predimem.core.protocols import Briefing, Policy, PolicyRequest
from predimem.core.settings import Settings
from predimem.core.units import Array, Image
from predimem.planner.loading import NoPlanner
from predimem.runtime.lockstep import run_episode
from predimem_official.environment import ACTION_VALUES, CAMERAS, Benchmark, Environment
from predimem_official.protocols import RATE, STEP
from predimem_official.suite import OfficialSuite
from predimem_official.tasks import number_of
from predimem_official.world import OfficialSimulator


def fingerprint(seen: Observation) -> bytes:
    return hashlib.sha256(
        b"".join([seen.joints.tobytes(), *(seen.images[name].tobytes() for name in CAMERAS)])
    ).digest()


class Jittery:
    """Draws small moves from all that it is shown, so one pixel of difference sends the hand another way."""

    def reset(self) -> None:
        pass

    def act(self, request: PolicyRequest) -> Array:
        generator = np.random.default_rng(list(fingerprint(request.observation)))
        return generator.uniform(-0.3, 0.3, (10, ACTION_VALUES)).astype(np.float32).astype(np.float64)


@dataclass
class RecordingPolicy:
    """A policy, and what it was shown."""

    policy: Policy
    shown: list[bytes] = field(default_factory=list)

    def reset(self) -> None:
        self.policy.reset()

    def act(self, request: PolicyRequest) -> Array:
        self.shown.append(fingerprint(request.observation))
        return self.policy.act(request)


@dataclass(frozen=True)
class LoopFigures:
    steps: int
    seconds: float
    cpu_seconds: float  # of both processes
    finished: int
    success: bool
    shown: list[bytes]


class _Stopwatch:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._began = (0.0, 0.0)

    def start(self) -> None:
        self._began = self._read()

    def stop(self) -> tuple[float, float]:
        wall, cpu = self._read()
        return wall - self._began[0], cpu - self._began[1]

    def _read(self) -> tuple[float, float]:
        return time.perf_counter(), time.process_time() + self._environment.cpu


class _TimedSimulator(OfficialSimulator):
    def __init__(self, benchmark: Benchmark, environment: Environment, watch: _Stopwatch) -> None:
        super().__init__(benchmark, lambda: environment, None)
        self._watch = watch

    def reset(self, episode: str, task: str, seed: int) -> Briefing:
        briefing = super().reset(episode, task, seed)
        for camera in CAMERAS:  # the first picture compiles shaders, which upstream does while the scene settles
            self._environment.render(camera)
        self._watch.start()
        return briefing


def compare(suite: OfficialSuite, profile: Profile, trial: Trial, policy: Policy) -> tuple[LoopFigures, LoopFigures]:
    """Ours, then upstream's. Each is timed from the settled scene to the verdict."""
    benchmark, (task, seed) = suite.benchmark, trial
    ours, theirs = RecordingPolicy(policy), RecordingPolicy(policy)
    with contextlib.closing(benchmark.start()) as environment:
        watch = _Stopwatch(environment)
        result = run_episode(
            _TimedSimulator(benchmark, environment, watch),
            NoPlanner(),
            ours,
            suite.referee(),
            profile=profile,
            task=task,
            seed=seed,
            settings=suite.actions.pace(Settings()),
            actions=suite.actions,
            planner_cameras=(),
        )
        first = LoopFigures(round(result.seconds * RATE), *watch.stop(), result.finished, result.success, ours.shown)

        def act(state: Array, images: dict[str, Image]) -> Array:
            if not theirs.shown:
                watch.start()
            stamp = len(theirs.shown) * benchmark.protocol.chunk * STEP
            return theirs.act(PolicyRequest(Observation("", stamp, state, images), result.subtasks[0], STEP, 0))

        theirs.reset()
        end, steps = environment.run_as_upstream(number_of(task), seed, benchmark.steps, benchmark.protocol.chunk, act)
        return first, LoopFigures(steps, *watch.stop(), end.finished, end.success, theirs.shown)
