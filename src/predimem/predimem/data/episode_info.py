"""What an episode holds beside its pictures: its labels, where it came from, and its signals."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from predimem.core.config import Config
from predimem.core.firmware import Firmware
from predimem.core.messages import DONE
from predimem.core.notes import Change
from predimem.core.profile import ImageSize
from predimem.core.units import Array


class Span(Config):
    """The subtask that is due from frame `start` until the next span."""

    start: int = Field(ge=0)
    subtask: str = Field(min_length=1)


class NoteLabel(Config):
    """A change to the notes, at the first frame that shows its cause. With no frame, an earlier episode made it."""

    frame: int | None = Field(default=None, ge=0)
    text: Change


class LaterInstruction(Config):
    """It stands from frame `start` until the next."""

    start: PositiveInt
    instruction: str = Field(min_length=1)


class Intervention(Config):
    """The frames from `start` up to `end` of a rollout, in which the operator stepped in."""

    kind: Literal["correction", "takeover"]
    start: int = Field(ge=0)
    end: PositiveInt


class Origin(Config):
    """Where an imported episode came from."""

    format: str
    name: str  # its path below the folder that was imported
    digest: str = ""  # changes when the source does
    # Hashes by which a rerun knows the source without reading it: of its path, its files' dates, and the options.
    place: str = ""
    dates: str = ""
    options: str = ""
    robot: str = ""  # the profile's name
    follow: str = ""  # the arms' follow mode, if the source says
    rollout: bool = False  # a policy drove, so only `stretches` show what is right
    warnings: tuple[str, ...] = ()  # what the import found wrong
    assumed: tuple[str, ...] = ()  # what it had to take for granted


class Grasp(Config):
    """One that a generated episode's arm closed on, in the world's frame."""

    frame: int = Field(ge=0)
    item: str
    arm: str
    position: tuple[float, float, float]  # between the fingers
    approach: tuple[float, float, float]
    closing: tuple[float, float, float]  # the line along which the fingers move
    width: float
    proposed: int  # how many there were to choose from


class FailedRollout(Config):
    """A rollout that was thrown away on the way to a generated episode."""

    seed: int
    reason: str


class EpisodeInfo(Config):
    version: Literal[1, 2, 3] = 3
    task: str
    seed: int | None = None
    instruction: str
    labelled_by: str  # who named the subtasks; empty if there are none
    period: PositiveFloat  # seconds between frames, where none is missing
    frames: PositiveInt
    cameras: tuple[str, ...]
    image: ImageSize | None = None  # the profile's, to which pictures are shrunk before a model reads them, as live
    joints: tuple[str, ...]
    units: tuple[str, ...] = ()  # of each joint, if known
    firmware: tuple[Firmware, ...] = ()  # each arm's, whose zeros its joints have, if the source says
    facts: tuple[str, ...] = ()  # the columns of `Signals.facts`
    subtasks: tuple[Span, ...] = ()
    executed: tuple[Span, ...] = ()  # what a generated episode's policy was told, which lags and sometimes errs
    latency: float = Field(default=0, ge=0, le=1)  # seconds: that of the planner which told it
    keyframes: tuple[int, ...] = ()
    attempts: PositiveInt = 1  # rollouts that it took to get this one
    lost: tuple[FailedRollout, ...] = ()  # the others of those
    retries: tuple[Span, ...] = ()  # where a subtask whose effect was lacking ran again
    grasps: tuple[Grasp, ...] = ()
    scene: str = ""  # a digest of what gives `Signals.states` their meaning
    drawn: ImageSize | None = None  # the size of its pictures, if it holds none
    stretches: tuple[Intervention, ...] = ()  # the file's word for interventions
    origin: Origin | None = None
    notes: tuple[NoteLabel, ...] = ()  # in order
    failures: tuple[int, ...] = ()  # the frames that first show that an attempt has failed, or a step has been undone
    instructions: tuple[LaterInstruction, ...] = ()  # those that follow `instruction`
    slip: bool = False  # it was generated under `--slip`

    @model_validator(mode="after")
    def _labels_fit(self) -> "EpisodeInfo":
        starts = [span.start for span in self.subtasks]
        for kind, numbers in (
            ("subtask starts", starts),
            ("keyframes", list(self.keyframes)),
            ("failures", list(self.failures)),
            ("later instructions' starts", [later.start for later in self.instructions]),
        ):
            if numbers != sorted(set(numbers)) or not all(0 <= number < self.frames for number in numbers):
                raise ValueError(f"the {kind} must rise, and lie in 0 to {self.frames - 1}")
        noted = [-1 if note.frame is None else note.frame for note in self.notes]
        if noted != sorted(noted) or max(noted, default=0) >= self.frames:
            raise ValueError(f"the notes must be in order, and lie in 0 to {self.frames - 1}")
        if starts and starts[0]:
            raise ValueError("the first subtask must start at frame 0")
        return self

    @property
    def simulated(self) -> bool:
        """Whether a simulator's own arms made it. Our recorder gives those on CAN, real or emulated, a follow mode."""
        return self.origin is None or (self.seed is not None and not self.origin.follow)

    def subtask_of_each_frame(self) -> list[str]:
        if not self.subtasks:
            return []
        ends = [*(span.start for span in self.subtasks[1:]), self.frames]
        return [span.subtask for span, end in zip(self.subtasks, ends, strict=True) for _ in range(span.start, end)]


@dataclass(frozen=True, eq=False)
class Signals:
    """Times are seconds from the episode's start."""

    times: Array  # (samples,)
    joints: Array  # (samples, joints), measured
    commands: Array  # (samples, joints), sent in answer to that measurement
    frame_times: Array  # (frames,)
    facts: Array  # (frames, facts): labels of what each frame shows; may have no columns
    states: Array  # (frames, values): the simulator's; may have no columns
    camera_times: Array = field(default_factory=lambda: np.zeros((0, 0)))  # (frames, cameras), if the source has them


def spans_of(subtasks: Sequence[str]) -> tuple[Span, ...]:
    return tuple(Span(start=i, subtask=text) for i, text in enumerate(subtasks) if not i or text != subtasks[i - 1])


@dataclass(frozen=True)
class SubtaskClip:
    subtask: str
    frames: range  # from when it is due until its effect shows
    keyframes: tuple[int, ...]
    retries: int


def clips_of(info: EpisodeInfo) -> list[SubtaskClip]:
    clips = []
    for span, end in zip(info.subtasks, [*(span.start for span in info.subtasks[1:]), info.frames], strict=False):
        frames = range(span.start, end)
        keyframes = tuple(frame for frame in info.keyframes if frame in frames)
        clips.append(SubtaskClip(span.subtask, frames, keyframes, sum(retry.start in frames for retry in info.retries)))
    return [clip for clip in clips if clip.subtask != DONE]
