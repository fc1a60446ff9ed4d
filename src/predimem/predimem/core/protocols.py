"""All that the library knows of a world, a planner and a policy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, get_args, runtime_checkable

from predimem.core.messages import Frame, Observation, SimState
from predimem.core.notes import UNDER_WAY, Note, Status
from predimem.core.settings import MemorySpec
from predimem.core.units import Array, Image


@dataclass(frozen=True)
class Briefing:
    """What a world says of the episode that it has just set up."""

    instruction: str
    time_limit: float  # seconds


class World(Protocol):
    def reset(self, task: str, seed: int) -> Briefing:
        """Set the task up, settled and at rest. The same arguments give the same episode, bit for bit."""

    def step(self, targets: Array, seconds: float) -> None:
        """Advance under joint position targets."""

    def joints(self) -> Array: ...

    def render(self, camera: str) -> Image: ...

    def state(self) -> Array:
        """The `values` of a `SimState`."""


@dataclass(frozen=True)
class Progress:
    stages: tuple[str, ...]
    finished: int  # stages finished in order; never falls
    violation: str = ""  # the first forbidden thing that happened; it stays
    goal_holds: bool = False  # the final goal is true now, with everything released
    own_rules: bool = False  # a benchmark's referee, which ends the episode itself: `done` is nothing to it
    over: bool = False  # it has ended the episode, and `goal_holds` is its verdict whatever the stages
    instruction: str = ""  # in a stream of instructions, the one that stands now; each differs from the one before
    more: bool = False  # another instruction is to come, so `done` ends only this one
    fulfilled: bool = False  # the one that stands has been carried out
    patience: float = math.inf  # seconds without a finished stage after which the episode times out
    questions: tuple[range, ...] = ()  # the stages of each decision that needs an old fact
    question: range | None = None  # the one of those that the standing instruction asks for


class Referee(Protocol):
    """Scores one episode from its states, which come in order at the camera rate."""

    def update(self, state: SimState) -> Progress: ...


@dataclass(frozen=True)
class Query:
    instruction: str
    keyframes: Sequence[Frame]  # Mkey, oldest first
    recent: Sequence[Frame]  # Mrec, oldest first
    excluded: frozenset[str] = frozenset()  # subtasks that the planner may not answer
    # Only `--memory notes` gives these.
    notes: Sequence[Note] | None = None  # oldest first
    ages: Sequence[float] = ()  # of each keyframe, as a note's
    subtask: str = ""  # the last that the planner named, which its status is about
    # Every memory gives these.
    question: str = ""  # while there is one, the robot holds whatever the answer
    waived: Sequence[str] = ()  # the texts or the kinds of doubts that are not to be raised
    answered: int = -1  # the operator has answered for what the cameras did up to this frame
    subtasks: Sequence[str] = ()  # the task's, in no order; only a served model that was never trained is given them

    def waives(self, doubt: "Doubt") -> bool:
        return doubt.kind in self.waived or doubt.text in self.waived


DoubtKind = Literal["instruction", "camera", "scene", "cue"]
DOUBT_KINDS: tuple[DoubtKind, ...] = get_args(DoubtKind)
MAX_DOUBT_LENGTH = 400


@dataclass(frozen=True)
class Doubt:
    """Why the planner's answer is not to be acted on. The robot holds until the operator answers."""

    kind: DoubtKind
    text: str  # for the operator, and the same for as long as its cause is


@dataclass(frozen=True)
class Nomination:
    frame: int  # a `Frame.number`
    confidence: float = 1.0


@dataclass(frozen=True)
class Answer:
    subtask: str
    nominations: tuple[Nomination, ...] = ()
    status: Status = UNDER_WAY  # only `--memory notes` reads this and the next
    notes: tuple[str, ...] = ()  # changes, such as `butter: middle drawer` or `pours: +1`
    doubt: Doubt | None = None


class Planner(Protocol):
    """S2."""

    def reset(self) -> None:
        """Forget the episode."""

    def plan(self, query: Query) -> Answer:
        """Raises `predimem.core.errors.AnswerError` when the model's output is not an answer."""


@runtime_checkable
class Preparer(Protocol):
    """A planner that can do most of a call's work before the window's last frame is there."""

    spec: MemorySpec

    def prepare(self, query: Query) -> None:
        """`query.recent` is the start of the next call's window, as far as is known. It changes no answer."""


@runtime_checkable
class HasLeastLatency(Protocol):
    """A planner that has never seen a robot be given a subtask sooner than this many seconds after its frame."""

    least_latency: float


@dataclass(frozen=True)
class PolicyRequest:
    observation: Observation
    subtask: str  # never `watch` or `done`: the robot holds on those
    period: int  # row i of the reply is due at `observation.stamp + i * period`
    delay: int  # how long after the observation the reply is expected to take over


class Policy(Protocol):
    """S1."""

    def reset(self) -> None:
        """Forget the episode."""

    def act(self, request: PolicyRequest) -> Array:
        """Joint targets, (steps, joints). Raises `ModelError` for a subtask that it cannot read."""


@runtime_checkable
class StateReader(Protocol):
    """A planner or policy that reads the simulator: a reference or a teacher, never a learned model."""

    def observe(self, state: SimState) -> None:
        """Called with every state, in order, before the next `plan` or `act`."""
