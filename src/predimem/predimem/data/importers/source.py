"""What every format gives the importer, and the limits that they share."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field, model_validator

from predimem.core.config import Config
from predimem.core.errors import InputError, PrediMemError
from predimem.core.profile import Profile
from predimem.core.units import Array

if TYPE_CHECKING:
    from predimem.data.importers.frame_writer import FrameWriter

MAX_SECONDS = 3600
MAX_FRAMES = 200_000
MAX_SAMPLES = 2_000_000  # of one signal
MAX_CAMERAS = 8
MAX_COLUMNS = 128
MAX_SIDE = 4096  # of a picture
MAX_BLOCK_BYTES = 1 << 28  # of what must be read at once: a message, or a chunk

LFS_POINTER = b"version https://git-lfs"
BASE_JOINTS, BASE_UNITS = ("base_forward", "base_turn"), ("m/s", "rad/s")


class ImportOptions(Config):
    """What a person may say about a source, where the source does not say it."""

    profile: Profile | None = None
    task: str = Field(default="", max_length=200)
    instruction: str = Field(default="", max_length=2000)
    instructions: dict[str, str] = Field(default_factory=dict)  # of RoboMemArena's tasks, from its checkout
    cameras: tuple[str, ...] = ()  # those to keep; all if empty
    fps: float | None = Field(default=None, ge=1, le=240)  # of HDF5, which stores no times
    colours: Literal["auto", "keep", "swap"] = "auto"
    # The source's values for a closed and for an open gripper.
    gripper: tuple[float, float] | None = None
    gripper_command: tuple[float, float] | None = None
    degrees: bool = False
    normalised: bool = False  # joints go from -100 to 100 over their range, and grippers from 0 to 100
    next_state: bool = False  # stands in for the commands
    base: Literal["auto", "keep", "drop"] = "auto"
    lossless: bool = False
    namespace: str | None = None  # of a bag's robot; None to find it

    @model_validator(mode="after")
    def _grippers_move(self) -> "ImportOptions":
        if any(ends and ends[0] == ends[1] for ends in (self.gripper, self.gripper_command)):
            raise ValueError("a gripper's closed and open values must differ")
        return self

    @model_validator(mode="after")
    def _one_unit(self) -> "ImportOptions":
        if self.normalised and self.degrees:
            raise ValueError("give --degrees or --normalised, not both")
        if self.normalised and not self.profile:
            raise ValueError("--normalised needs each joint's range; give --profile")
        return self


class SourceError(InputError):
    """One episode cannot be imported. The message need not name it."""


@dataclass(frozen=True, eq=False)
class JointSeries:
    names: tuple[str, ...]
    units: tuple[str, ...]  # empty if they are unknown
    times: Array  # (samples,)
    joints: Array  # (samples, names)
    commands: Array  # (samples, names)


@dataclass(frozen=True, eq=False)
class SourceEpisode:
    """An episode but for its pictures, which went to the frame writer. Times are seconds from its start."""

    period: float
    frame_times: Array  # of each frame that the frame writer was given
    motion: JointSeries
    profile: Profile | None = None
    task: str = ""
    instruction: str = ""
    seed: int | None = None
    subtasks: Sequence[tuple[float, str]] = ()
    labelled_by: str = ""
    keyframes: Sequence[float] = ()
    failures: Sequence[float] = ()
    notes: Sequence[tuple[float | None, str]] = ()  # changes, in order; with no time, an earlier episode's
    interventions: Sequence[tuple[Literal["correction", "takeover"], float, float]] = ()
    camera_times: Array | None = None  # (frames, cameras)
    states: Array | None = None  # (frames, values)
    follow: str = ""
    firmware: tuple[str, ...] = ()
    rollout: bool = False


@dataclass(frozen=True, eq=False)
class ReadContext:
    """What a format's reader works with."""

    options: ImportOptions
    shipped: Sequence[Profile]  # to choose from, when neither the source nor the options name one
    frame_writer: "FrameWriter"
    scratch: Path
    warnings: list[str] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)

    @property
    def recognisable(self) -> list[Profile]:
        """Those that their joints give away. Countless arms have a single Piper's seven, under the same names."""
        return [profile for profile in self.shipped if len(profile.arms) != 1]

    def warn(self, text: str) -> None:
        if (line := printable(text)) not in self.warnings:
            self.warnings.append(line)

    def assume(self, text: str) -> None:
        """For what the source leaves open, and that nothing shows to be wrong."""
        self.assumed.append(text)

    def cameras(self, present: Iterable[str]) -> list[str]:
        listed = list(present)
        if missing := [name for name in self.options.cameras if name not in listed]:
            raise SourceError(f"it has no camera {missing[0]}; choose --camera from {listing(listed)}")
        kept = [name for name in listed if name in (self.options.cameras or listed)]
        if not 1 <= len(kept) <= MAX_CAMERAS:
            raise SourceError(f"it has {len(kept)} cameras, and an episode needs 1 to {MAX_CAMERAS}; see --camera")
        if odd := [name for name in kept if not re.fullmatch(r"\w[\w .-]{0,99}", name)]:
            raise SourceError(f"the camera's name {odd[0]!r:.60} must be letters, digits, dots and dashes")
        return kept


@dataclass(frozen=True, eq=False)
class Source:
    """One episode, found and not yet read."""

    format: str
    path: Path  # what people call it; no such file need exist
    files: Sequence[Path]
    read: Callable[[ReadContext], SourceEpisode]
    home: Path  # the folder that it lies in, which names its task if nothing else does
    identity: str  # the same for as long as it stays where it is
    extra: str = ""  # what else, outside `files`, the episode is made from


def broken(path: Path, cause: str) -> Source:
    def refuse(reading: ReadContext) -> SourceEpisode:
        raise SourceError(cause)

    return Source("unknown", path, (), refuse, path.parent, str(path))


def cause_of(error: Exception) -> str:
    if isinstance(error, PrediMemError):
        text = str(error)
    elif isinstance(error, OSError) and error.filename:
        text = f"cannot read {Path(error.filename).name}: {error.strerror}"
    else:
        text = f"it is damaged ({type(error).__name__}: {error!s:.300})"
    return printable(" ".join(text.split()))


def printable(text: str) -> str:
    """Names come from files, and go to a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def leads_inside(path: Path, root: Path) -> bool:
    """Hugging Face's cache keeps a dataset's files in `blobs`, and links to them from `snapshots/REVISION`."""
    homes = [root, *(above.parent / "blobs" for above in root.parents if above.name == "snapshots")]
    return any(Path(os.path.realpath(path)).is_relative_to(home) for home in homes)


def check_downloaded(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise SourceError(f"{path.name} is only a Git LFS pointer; run `git lfs pull` in its repository")


def check_length(frames: int, seconds: float) -> None:
    if frames > MAX_FRAMES or seconds > MAX_SECONDS:
        raise SourceError(f"it is longer than the limit of {MAX_SECONDS:,} s or {MAX_FRAMES:,} frames; split it")


def check_size(width: int, height: int) -> None:
    if not 1 <= min(width, height) <= max(width, height) <= MAX_SIDE:
        raise SourceError(f"its pictures are {width}x{height}, and the limit is {MAX_SIDE} a side")


def check_block(size: int) -> None:
    if size > MAX_BLOCK_BYTES:
        raise SourceError(f"it holds a block of {size:,} bytes, and the limit is {MAX_BLOCK_BYTES:,}")


def in_number_order(name: object) -> list[tuple[str, int]]:
    """A sort key that puts episode_2 before episode_10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"([^0-9]*)([0-9]*)", str(name))]


def listing(names: Iterable[str], most: int = 12) -> str:
    listed = list(names)
    return (", ".join(listed[:most]) or "none") + (f" and {len(listed) - most} more" if len(listed) > most else "")
