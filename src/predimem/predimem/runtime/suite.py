"""A benchmark: all that `eval`, the graph and the commands know of its tasks, its world and its scoring."""

import abc
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from predimem.core.config import Config
from predimem.core.errors import InputError, unknown
from predimem.core.findings import About, Finding
from predimem.core.identity import ModelInfo
from predimem.core.messages import Frame, SimState
from predimem.core.profile import Profile
from predimem.core.protocols import Answer, Planner, Query, Referee, World
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.core.settings import Settings
from predimem.core.units import Array, Image
from predimem.monitor.vocabulary import Vocabulary
from predimem.policy.loading import PolicySource
from predimem.runtime.action_space import ActionSpace
from predimem.runtime.simulator import Simulator, WorldSimulator
from predimem.runtime.trace import Record

TRIALS = 25  # for each task, unless the suite or the user says otherwise

# Takes each state of an episode and its time, and gives what the suite's oracle would have said and kept.
ShadowOracle = Callable[[SimState, float], list[Record]]


class TaskInfo(Config):
    category: str = ""
    sha256: str = ""  # of a user's task file
    note: str = ""  # what a reader of its score must know
    flawed: bool = False  # its scorer is known to be wrong
    trained_on: tuple[int, ...] = ()  # those of the evaluation's seeds that a model says it was trained on


class Solution(NamedTuple):
    instruction: str
    subtasks: tuple[str, ...]  # the right answers in order


class DecisionPoint(Protocol):
    """An episode up to a decision."""

    @property
    def instructions(self) -> Sequence[str]:
        """The one that stood at each frame."""

    @property
    def frames(self) -> Sequence[Frame]: ...

    @property
    def subtask(self) -> str:
        """The right answer."""


# Given a seed, a profile and cameras, it records pairs of moments that look alike and call for different subtasks.
LookalikeRecorder = Callable[[int, Profile, tuple[str, ...]], Sequence[tuple[DecisionPoint, DecisionPoint]]]


@dataclass(frozen=True)
class Listing:
    """What `predimem tasks` prints."""

    json: dict[str, Any]
    columns: tuple[str, ...]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = field(default_factory=list)


def set_options(options: Mapping[str, object]) -> dict[str, Any]:
    """An option that is empty, zero or false was not given."""
    return {key: value for key, value in options.items() if value}


@dataclass(frozen=True)
class Suite(abc.ABC):
    """What an entry point of the group `predimem.suites` names. Its dataclass fields, if any, are its options.

    Every worker and every node makes its own, so it must be quick to import and to make, and it holds no world.
    docs/extending.md lists the members that are promised to other packages.
    """

    name: ClassVar[str] = ""  # that of its entry point. Its tasks are called NAME/TASK.
    profile: ClassVar[str | Path] = ""  # its robot: a file, or a shipped profile's name

    # The defaults of --planner and --policy.
    planner: ClassVar[str] = "none"
    policy: ClassVar[str | None] = None

    unsupported: ClassVar[tuple[str, ...]] = ("leader",)  # the options of `sim` and `eval` that it refuses
    camera_aliases: ClassVar[Mapping[str, str]] = {}  # the camera to show a planner that asks for another robot's
    files_variable: ClassVar[str] = ""  # an environment variable with the files that a cluster's nodes need

    # What every suite defines.

    @abc.abstractmethod
    def tasks(self) -> Mapping[str, str]:
        """Each task's name, and a line that says what to do."""

    def world(self, profile: Profile) -> World:
        """A new one. A suite whose world takes no joint targets defines `simulator` instead."""
        raise InputError(f"the {self.name} suite has no world to reset, step and render")

    @abc.abstractmethod
    def referee(self) -> Referee:
        """A new one, for one episode."""

    # Options.

    @classmethod
    def option_names(cls) -> set[str]:
        return {option.name for option in fields(cls)}

    def with_options(self, **options: object) -> Self:
        given = set_options(options)
        self._refuse([key for key in given if key not in self.option_names()])
        return replace(self, **given)

    def options(self) -> dict[str, Any]:
        """As the parameters of a graph, whose nodes may have another working directory."""
        return {key: getattr(self, key) for key in self.option_names()}

    def refuse_unsupported(self, **options: object) -> None:
        self._refuse([key for key in set_options(options) if key in self.unsupported])

    def limit(self, seconds: float | None) -> tuple[Self, float | None]:
        """For `--time-limit`: the suite to play, and the limit that is left for the monitor to enforce."""
        return self, seconds

    def _refuse(self, options: Sequence[str]) -> None:
        if options:
            raise InputError(f"--{options[0].replace('_', '-')} is not for the {self.name} suite; leave it out")

    # Tasks, and what a result says of them.

    def select(self, tasks: Sequence[str], subset: str | None) -> list[str]:
        """Spells the tasks as results do, and adds those of `--suite`, which is one of its entry points' names."""
        known = {name.lower(): name for name in self.tasks()}
        if strange := [task for task in tasks if task.strip().lower() not in known]:
            raise unknown("task", strange[0], known.values())
        named = [known[task.strip().lower()] for task in tasks]
        return list(dict.fromkeys([*named, *(known.values() if subset or not named else ())]))

    def listing(self, tasks: Sequence[str], subset: str | None) -> Listing:
        summaries = self.tasks()
        rows = [(task, self.describe(task).category, summaries[task]) for task in self.select(tasks, subset)]
        listed = {task: {"category": category, "summary": summary} for task, category, summary in rows}
        return Listing({"tasks": listed}, ("task", "memory", "what to do"), rows)

    def seeds(self, first: int | None, trials: int | None) -> range:
        """For `--seed` and `--trials`."""
        first = FIRST_EVALUATION_SEED if first is None else first
        return range(first, first + (trials or TRIALS))

    def describe(self, task: str) -> TaskInfo:
        return TaskInfo()

    def facts(self) -> dict[str, str]:
        """For the result, such as a version. Runs resume and merge only where these are equal."""
        return {}

    def conditions(
        self, tasks: Sequence[str], models: Mapping[str, ModelInfo], seeds: range
    ) -> tuple[dict[str, str], dict[str, TaskInfo]]:
        """`facts` and `describe`, with whatever else must be said of this planner and policy on these seeds."""
        return self.facts(), {task: self.describe(task) for task in tasks}

    # An episode.

    @property
    def actions(self) -> ActionSpace:
        return ActionSpace()

    def simulator(self, profile: Profile, settings: Settings, *, planned: bool) -> Simulator:
        """`planned` is false under `--planner none`."""
        return WorldSimulator(shared_world(self, profile), profile)

    def planner_cameras(self, planner: ModelInfo, profile: Profile) -> tuple[str, ...]:
        """The robot's cameras that it reads. Raises `InputError` if there is none for one."""
        cameras = tuple(dict.fromkeys(self.camera_aliases.get(name, name) for name in planner.cameras))
        profile.require_cameras(cameras, f"the planner {planner.name}")
        return cameras

    def fit_planner(self, planner: Planner, info: ModelInfo) -> Planner:
        aliases = {name: self.camera_aliases.get(name, name) for name in info.cameras}
        return _AliasedPlanner(planner, aliases) if self.camera_aliases.keys() & aliases else planner

    # Checks.

    def check_profile(self, profile: Profile) -> None:  # noqa: B027
        """Raises `InputError` for a robot that its world is not."""

    def check_rendering(self, *, isolated: bool = False) -> None:  # noqa: B027
        """Raises `InputError` if this machine cannot draw it. `isolated` is for a process that draws nothing itself."""

    @property
    def configured(self) -> bool:
        """Whether the user has set it up here, so that `doctor` examines it unasked."""
        return False

    def examine(self, profile: Profile) -> Iterator[Finding]:
        """For `doctor`, in a process of its own."""
        world, task = self.world(profile), self.select((), None)[0]
        world.reset(task, 0)
        for camera in profile.camera_names:
            height, width, _ = world.render(camera).shape
        cameras = ", ".join(profile.camera_names)
        yield About(self.name, "scene").ok(f"{task} resets, and renders {cameras} at {width}x{height}")

    # What a suite with an oracle can add.

    def solutions(self, task: str, seed: int | None = None) -> Sequence[Solution]:
        """One for each hidden fact that the task can draw, or the one of this seed."""
        return ()

    def vocabulary(self, task: str, policy: PolicySource | None) -> Vocabulary:
        """What an operator may give: the subtasks of every solution, so that the list gives no hidden fact away."""
        own = policy.vocabulary(task) if policy else Vocabulary()
        texts = {text for solution in self.solutions(task) for text in solution.subtasks}
        return Vocabulary(tuple(sorted(filter(own.readable, texts))), own.readable) if texts else own

    def shadow_oracle(self) -> ShadowOracle | None:
        """A new one, for a report to compare the planner with. A suite that has one must `redraw` too."""
        return None

    def redraw(
        self, trial: tuple[str, int], states: Mapping[int, Array], cameras: Sequence[str], profile: Profile
    ) -> Iterator[tuple[int, dict[str, Image]]]:
        """The pictures of an episode's states, by frame number."""
        raise InputError(f"the {self.name} suite cannot draw a stored state")

    def lookalikes(self, task: str) -> LookalikeRecorder:
        """For `swap`. Raises `InputError` if the task has none."""
        raise InputError(f"the {self.name} suite has no oracle to record moments that look alike")


class RealScene(Suite):
    """What a graph has in a suite's place when its cameras show the real world: a task is any instruction."""

    name = "real"

    def tasks(self) -> Mapping[str, str]:
        return {}

    def referee(self) -> Referee:
        raise InputError("nothing scores a real scene but the operator")


@cache
def shared_world(suite: Suite, profile: Profile) -> World:
    """Building a scene is slow, so the episodes of a process share one."""
    return suite.world(profile)


class _AliasedPlanner:
    def __init__(self, planner: Planner, aliases: Mapping[str, str]) -> None:
        self._planner, self._aliases = planner, aliases

    def reset(self) -> None:
        self._planner.reset()

    def plan(self, query: Query) -> Answer:
        keyframes, recent = (list(map(self._renamed, frames)) for frames in (query.keyframes, query.recent))
        return self._planner.plan(replace(query, keyframes=keyframes, recent=recent))

    def _renamed(self, frame: Frame) -> Frame:
        def named(cameras: Sequence[str]) -> tuple[str, ...]:
            return tuple(name for name, own in self._aliases.items() if own in cameras)

        images = {name: frame.images[own] for name, own in self._aliases.items()}
        return replace(frame, images=images, unchanged=named(frame.unchanged), frozen=named(frame.frozen))
