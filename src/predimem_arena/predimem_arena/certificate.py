"""Evidence that a task needs memory: moments that look alike, yet call for different subtasks."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from predimem.core.errors import InputError, PrediMemError
from predimem.core.messages import DONE, WATCH, Frame, Message, SimState
from predimem.core.profile import Profile
from predimem.core.protocols import Answer, Briefing, Query
from predimem.core.settings import Settings
from predimem.core.units import Array, Image, to_ns
from predimem.runtime.lockstep import run_episode
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.experts.skills.policy import SkillsPolicy
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.sim import kinematics
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.arena.declaring import twin_questions
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.tasks.task import Moment, Task
from predimem_arena.world import ArenaWorld

# Two pictures look alike if no patch of them differs by more than this. A patch is wide enough to average out an
# edge that has moved by a pixel, and narrower than any item.
PATCH = 8  # pixels at a width of 256
TOLERANCE = 48.0  # of 255, in the patch's mean of any one colour

_SPEC = Settings().spec
_WINDOW = to_ns(_SPEC.window * _SPEC.period)
_STILL = 1e-4  # the most that a resting joint moves between two states
_AT_NEUTRAL = 0.005
_SECONDS_PER_PAUSE = 5.0
_DRAWN_PAIRS = 4  # each takes two episodes of its own


@dataclass(frozen=True)
class RecordedMoment:
    instructions: tuple[str, ...]  # the one that stood at each frame
    frames: tuple[Frame, ...]  # from the episode's start; each picture is rendered when it is first read
    keyframes: tuple[int, ...]  # the oracle's bank, as indices into `frames`
    subtask: str  # the right answer

    @property
    def instruction(self) -> str:
        return self.instructions[-1]

    @property
    def window(self) -> tuple[Frame, ...]:
        return self.frames[-_SPEC.window :]


def certified_pairs(task: str) -> tuple[tuple[Moment, Moment], ...]:
    found = get_task(task)
    return tuple(islice(twin_questions(found), _DRAWN_PAIRS)) if found.drawn else found.decisions


def difference(first: Image, second: Image) -> float:
    """The largest difference in the mean colour of any patch, to be compared with `TOLERANCE`."""
    side = max(1, round(PATCH * first.shape[1] / 256))
    sums = np.pad((first.astype(np.int64) - second).cumsum(0).cumsum(1), ((1, 0), (1, 0), (0, 0)))
    patches = sums[side:, side:] - sums[:-side, side:] - sums[side:, :-side] + sums[:-side, :-side]
    return float(np.abs(patches).max() / side**2)


def record_moment(
    profile: Profile, task: str, seed: int, moment: Moment, cameras: Collection[str] | None = None
) -> RecordedMoment:
    return record_moments(profile, task, seed, [moment], cameras)[moment]


def record_moments(
    profile: Profile, task: str, seed: int, moments: Collection[Moment], cameras: Collection[str] | None = None
) -> dict[Moment, RecordedMoment]:
    """Plays the oracle and skills once for each fact, with the arms resting for a full window at each moment."""
    found = get_task(task)
    names = profile.camera_names if cameras is None else tuple(cameras)
    profile.require_cameras(names, "the certificate")
    for fact, due in moments:
        if not (0 <= fact < len(found.stories) and 0 <= due < len(found.subtasks(fact))):
            raise InputError(f"{found.name} has no subtask {due} under fact {fact}; take moments from certified_pairs")
    world = _WorldOfFact(profile.image.width, profile.image.height, arms=profile.arms)
    recordings = {}
    for fact in sorted({fact for fact, _ in moments}):
        world.fact = fact
        stops = sorted({due for of, due in moments if of == fact})
        planner = _PausingOracle(found, fact, stops)
        result = run_episode(
            world,
            planner,
            SkillsPolicy(arms=profile.arms),
            ArenaReferee(),
            profile=profile,
            task=found.name,
            seed=seed,
            planner_cameras=(),
            policy_cameras=(),
            time_limit=found.time_limit + _SECONDS_PER_PAUSE * len(stops),
            tap=planner.tap,
        )
        frames = [
            Frame(frame.episode, frame.stamp, frame.number, _LazyImages(world, found.name, values, names))
            for frame, values in planner.frames
        ]
        parts = found.stories[fact].parts
        told = tuple(parts[Snapshot(found.scene, values).part].instruction for _, values in planner.frames)
        for due in stops:
            if due not in planner.rested:
                raise PrediMemError(
                    f"{found.name} seed {seed} ended before subtask {due} ({result.reason}); try another"
                )
            so_far = tuple(frame for frame in frames if frame.stamp <= planner.rested[due])
            bank = tuple(number for number in result.keyframes if number < len(so_far))
            recordings[Moment(fact, due)] = RecordedMoment(told[: len(so_far)], so_far, bank, found.subtasks(fact)[due])
    return recordings


class _WorldOfFact(ArenaWorld):
    fact = 0

    def reset(self, task: str, seed: int, fact: int | None = None) -> Briefing:
        return super().reset(task, seed, self.fact if fact is None else fact)


class _LazyImages(Mapping[str, Image]):
    def __init__(self, world: ArenaWorld, task: str, values: Array, cameras: Sequence[str]) -> None:
        self._world, self._task, self._values = world, task, values
        self._images: dict[str, Image | None] = dict.fromkeys(cameras)

    def __getitem__(self, camera: str) -> Image:
        image = self._images[camera]
        if image is None:
            self._world.restore(self._task, self._values)
            image = self._images[camera] = self._world.render(camera)
        return image

    def __iter__(self) -> Iterator[str]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)


class _PausingOracle:
    """At each stop it repeats the finished subtask, which keeps skills at neutral, until the arms have rested."""

    def __init__(self, task: Task, fact: int, stops: Sequence[int]) -> None:
        self._task, self._subtasks, self._stops = task, task.subtasks(fact), list(stops)
        self._oracle = OraclePlanner()
        self._joints: Array = np.zeros((2, 7))
        self._moved = 0
        self._values: Array = np.empty(0)
        self.frames: list[tuple[Frame, Array]] = []
        self.rested: dict[int, int] = {}  # the stamp at which each stop's window was full

    def reset(self) -> None:
        self._oracle.reset()

    def tap(self, message: Message) -> None:
        if isinstance(message, SimState):
            self._values = message.values
        elif isinstance(message, Frame):
            self.frames.append((message, self._values))

    def observe(self, state: SimState) -> None:
        self._oracle.observe(state)
        now = Snapshot(self._task.scene, state.values)
        before, self._joints = self._joints, np.array([now.joints(arm) for arm in (0, 1)])
        away = any(math.dist(now.hand(arm)[0], kinematics.neutral(arm)[:3]) > _AT_NEUTRAL for arm in (0, 1))
        if away or not self._pausing or np.abs(self._joints - before).max() > _STILL:
            self._moved = state.stamp
        elif state.stamp - self._moved >= _WINDOW:
            self.rested[self._stops.pop(0)] = state.stamp

    def plan(self, query: Query) -> Answer:
        answer = self._oracle.plan(query)
        if not self._stops:
            return Answer(DONE, answer.nominations)
        if self._pausing:
            finished = self._subtasks[self._stops[0] - 1]  # before the first step of any part, that is `done`
            return Answer(WATCH if finished == DONE else finished, answer.nominations)
        return answer

    @property
    def _pausing(self) -> bool:
        return bool(self._stops) and self._oracle.index >= self._stops[0]
