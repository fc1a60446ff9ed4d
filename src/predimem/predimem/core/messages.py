"""What the components say to each other. Each class has one topic in the graph.

Stamps are nanoseconds on the graph's clock. Joint vectors are in the profile's order, in SI units.
"""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from predimem.core.errors import AnswerError
from predimem.core.units import Array, Image

WATCH = "watch"  # the subtask that keeps the arms still
DONE = "done"  # the subtask that ends the episode
MAX_SUBTASK_LENGTH = 200
# The one question that holds nothing up: it lapses when the planner names a subtask.
STILL_WATCHING = "the planner stays on watch, and may start at any moment: show it what it waits for, or correct it"
DISARMS_IN = "disarms_in_ms"  # among the counters of `motion`: 0 unless the robot is armed and idle


def clean_subtask(text: object) -> str:
    """One short, printable line."""
    line = " ".join(text.split()) if isinstance(text, str) else ""
    if not line or len(line) > MAX_SUBTASK_LENGTH or not line.isprintable():
        raise AnswerError(f"a subtask must be 1 to {MAX_SUBTASK_LENGTH} printable characters, and is {text!r:.80}")
    return line


def same_words(first: str, second: str) -> bool:
    return first.casefold().rstrip(".").split() == second.casefold().rstrip(".").split()


@dataclass(frozen=True, eq=False)
class JointReading:
    stamp: int
    positions: Array
    # For ROS's tools; nothing here acts on them. NaN for a joint that does not tell.
    velocities: Array | None = None
    efforts: Array | None = None


@dataclass(frozen=True, eq=False)
class LeaderReading:
    """The leader arms, under their followers' joints. NaN for those of a leader that has nothing new to say."""

    stamp: int
    positions: Array


@dataclass(frozen=True, eq=False)
class CameraImage:
    camera: str
    stamp: int
    load: Callable[[], Image]  # decoding and rendering wait until somebody wants the pixels


@dataclass(frozen=True, eq=False)
class SimState:
    """The simulator's whole state. Only scoring, `oracle` and `skills` may read it."""

    episode: str
    stamp: int
    task: str
    values: Array


class Phase(enum.IntEnum):
    RUNNING = 1
    PAUSED = 2  # a node is missing: the robot holds, and memory goes on recording
    ENDED = 3


@dataclass(frozen=True)
class Episode:
    """Repeated by the monitor as its heartbeat. It names no task and no seed: models read it."""

    episode: str
    stamp: int
    started: int
    instruction: str
    phase: Phase
    correction: str = ""  # the operator's subtask, which stands in for the planner's


@dataclass(frozen=True, eq=False)
class Observation:
    """Aligned cameras and joints, for the policy."""

    episode: str
    stamp: int
    joints: Array
    images: Mapping[str, Image]


@dataclass(frozen=True, eq=False)
class Frame:
    """The cameras at one point of the memory grid. `number` counts grid periods from the episode's start."""

    episode: str
    stamp: int
    number: int
    images: Mapping[str, Image]
    unchanged: tuple[str, ...] = ()  # the cameras that have repeated one picture exactly for a while
    frozen: tuple[str, ...] = ()  # those of them that did so while the arms moved


@dataclass(frozen=True)
class Bank:
    """The frame numbers in Mkey, and the notes, sent whenever they change. `stamp` is the newest keyframe's."""

    episode: str
    stamp: int
    keyframes: tuple[int, ...]
    pinned: tuple[int, ...] = ()  # those that the operator has put in
    dropped: tuple[int, ...] = ()  # those that the operator has taken out
    notes: tuple[str, ...] = ()  # oldest first
    note_edits: int = 0  # how often the operator has changed them in this episode
    question: str = ""  # why the robot holds until the operator answers, if it does


@dataclass(frozen=True)
class Subtask:
    """The planner's answer. `stamp` and `frame` are those of the newest frame that it saw."""

    episode: str
    stamp: int
    frame: int
    text: str
    status: str = ""  # with notes, what became of the subtask before


@dataclass(frozen=True, eq=False)
class ActionChunk:
    """Joint targets (steps, joints). Row i is due at `stamp + i * period`; `stamp` is the observation's."""

    episode: str
    stamp: int
    period: int
    actions: Array
    subtask: str


@dataclass(frozen=True)
class Problem:
    """Why a model's call, begun at `stamp`, gave nothing to act on. With no `text`, the model works again."""

    episode: str
    stamp: int
    text: str
    setup: bool = False  # the fault is a server's, a machine's or a setting's, and not the model's own


class PlannerProblem(Problem):
    pass


class PolicyProblem(Problem):
    pass


@dataclass(frozen=True, eq=False)
class Command:
    targets: Array


@dataclass(frozen=True)
class MotionState:
    """Sent when it changes. `hold` is why the robot holds, or empty while it follows chunks."""

    episode: str
    stamp: int
    hold: str
    led: bool = False  # the operator has taken the arms over from the policy


@dataclass(frozen=True, eq=False)
class Lease:
    """The heartbeat from `motion` to the drivers. They obey only while it comes and repeats their token."""

    stamp: int
    token: str
    drive: bool  # False gives the arms back
    clear: bool  # the operator has cleared the driver's fault
    targets: Array  # the present command
    base: Array  # forward and turning speed


class DriverState(enum.Enum):
    DISARMED = "disarmed"
    ENABLING = "enabling"
    ARMED = "armed"
    FAULT = "fault"


@dataclass(frozen=True)
class DriverStatus:
    stamp: int
    token: str  # changes whenever the driver disarms, so that a recorded lease is worthless
    state: DriverState
    problem: str  # the latched fault; or, while disarmed, why arming would be refused
    following: bool  # it has obeyed a command since it was armed
    emulated: bool
    grips: tuple[float, ...] = ()  # the opening that each gripper was last told to keep; NaN where that is not known
    firmware: tuple[str, ...] = ()  # each arm's, or empty where it has not told; a change takes a new token


@dataclass(frozen=True, eq=False)
class Odometry:
    stamp: int
    velocity: Array  # forward and turning speed


@dataclass(frozen=True, eq=False)
class BaseCommand:
    velocity: Array


@dataclass(frozen=True)
class BaseStatus:
    stamp: int
    problem: str  # why the base may not move, if it may not


class Safety(enum.Enum):
    DISARMED = "disarmed"
    ARMING = "arming"
    ARMED = "armed"
    HOMING = "homing"
    STOPPING = "stopping"
    FAULT = "fault"


# The values of `SafetyState.reason` that others act on.
ASKED_TO_ARM, ASKED_TO_HOME, HOME = "the operator asked to arm", "the operator asked to home", "it is home"
STOPPED, CLEARED = "the operator stopped it", "the operator cleared the fault"
BY_OPERATOR = (ASKED_TO_ARM, ASKED_TO_HOME, HOME, STOPPED, CLEARED)


@dataclass(frozen=True)
class SafetyState:
    stamp: int
    state: Safety
    reason: str  # why it is in that state
    blocker: str  # why arming would be refused now, if it would


Message = (
    JointReading
    | LeaderReading
    | CameraImage
    | SimState
    | Episode
    | Observation
    | Frame
    | Bank
    | Subtask
    | ActionChunk
    | PlannerProblem
    | PolicyProblem
    | Command
    | MotionState
    | Lease
    | DriverStatus
    | Odometry
    | BaseCommand
    | BaseStatus
    | SafetyState
)
