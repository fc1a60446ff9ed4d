"""A demonstration on disk: one zip file with `episode.json`, `arrays.safetensors` and a picture for each image.

A generated episode may hold no pictures. They are then drawn from its states whenever they are read.
"""

import contextlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from predimem.core.config import Config, validate
from predimem.core.errors import InputError, unknown
from predimem.core.files import replacing, write_atomically
from predimem.core.images import ImageError, decode_compressed, encode_jpeg
from predimem.core.profile import ImageSize
from predimem.core.units import Array, Image
from predimem.runtime.registry import find_renderer

SUFFIX = ".episode"
MAX_MEMBER_BYTES = 1 << 30


class Span(Config):
    """The subtask that is due from frame `start` until the next span."""

    start: int = Field(ge=0)
    subtask: str = Field(min_length=1)


class Stretch(Config):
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


class Loss(Config):
    """A rollout that was thrown away on the way to a generated episode."""

    seed: int
    reason: str


class EpisodeInfo(Config):
    version: Literal[1, 2] = 2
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
    facts: tuple[str, ...] = ()  # the columns of `Signals.facts`
    subtasks: tuple[Span, ...] = ()
    executed: tuple[Span, ...] = ()  # what a generated episode's policy was told, which lags and sometimes errs
    latency: float = Field(default=0, ge=0, le=1)  # seconds: that of the planner which told it
    keyframes: tuple[int, ...] = ()
    attempts: PositiveInt = 1  # rollouts that it took to get this one
    lost: tuple[Loss, ...] = ()  # the others of those
    retries: tuple[Span, ...] = ()  # where a subtask whose effect was lacking ran again
    grasps: tuple[Grasp, ...] = ()
    scene: str = ""  # a digest of what gives `Signals.states` their meaning
    drawn: ImageSize | None = None  # the size of its pictures, if it holds none
    stretches: tuple[Stretch, ...] = ()
    origin: Origin | None = None

    @model_validator(mode="after")
    def _labels_fit(self) -> "EpisodeInfo":
        starts = [span.start for span in self.subtasks]
        for kind, numbers in (("subtask starts", starts), ("keyframes", list(self.keyframes))):
            if numbers != sorted(set(numbers)) or not all(0 <= number < self.frames for number in numbers):
                raise ValueError(f"the {kind} must rise, and lie in 0 to {self.frames - 1}")
        if starts and starts[0]:
            raise ValueError("the first subtask must start at frame 0")
        return self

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


def _image_name(camera: str, frame: int, suffix: str) -> str:
    return f"frames/{camera}/{frame:06d}.{suffix}"


class EpisodeWriter:
    """Takes frames one at a time, so that an episode need not fit in memory. Entries carry no date, so that the same
    episode is the same bytes."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self.frames = 0
        self.finished = False

    def add_frame(self, pictures: Mapping[str, bytes]) -> None:
        """A JPEG or a PNG for each camera."""
        for camera, picture in pictures.items():
            suffix = "png" if picture.startswith(b"\x89PNG") else "jpg"
            self._file.writestr(zipfile.ZipInfo(_image_name(camera, self.frames, suffix)), picture)
        self.frames += 1

    def pictures(self, camera: str, frames: Iterable[int]) -> Iterator[bytes]:
        """Reads back frames that were added."""
        return (_picture(self._file, camera, frame) for frame in frames)

    def finish(self, info: EpisodeInfo, signals: Signals) -> None:
        arrays = {name: np.ascontiguousarray(array, np.float64) for name, array in asdict(signals).items()}
        self._file.writestr(zipfile.ZipInfo("episode.json"), info.model_dump_json(indent=1))
        self._file.writestr(zipfile.ZipInfo("arrays.safetensors"), safetensors.numpy.save(arrays), zipfile.ZIP_DEFLATED)
        self.finished = True


@contextlib.contextmanager
def writing_episode(path: Path) -> Iterator[EpisodeWriter]:
    """The file appears once the block has called `finish` and ended well."""
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as file:
        yield (writer := EpisodeWriter(file))
        if not writer.finished:
            raise RuntimeError(f"{path} was not finished")


def write_episode(path: Path, info: EpisodeInfo, signals: Signals, jpegs: Mapping[str, Iterable[bytes]]) -> None:
    write_atomically(path, episode_bytes(info, signals, jpegs))


def episode_bytes(info: EpisodeInfo, signals: Signals, jpegs: Mapping[str, Iterable[bytes]]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        writer = EpisodeWriter(file)
        for pictures in () if info.drawn else zip(*(jpegs[camera] for camera in info.cameras), strict=True):
            writer.add_frame(dict(zip(info.cameras, pictures, strict=True)))
        writer.finish(info, signals)
    return buffer.getvalue()


class StoredEpisode:
    def __init__(self, path: Path, *, edits: bool = True) -> None:
        """With `edits`, `info` has the labels that the folder's `labels.csv` gives."""
        self.path = path
        with self._open() as file:
            self.info = validate(EpisodeInfo, json.loads(_read(file, "episode.json")), f"the episode {path}")
            # Names the content without reading it.
            self.fingerprint = zlib.crc32(str([member.CRC for member in file.infolist()]).encode())
        self.unedited_fingerprint = self.fingerprint  # for work that no label changes
        if edits:
            from predimem.data.labels.edits import edited_info  # which imports this module

            if (edited := edited_info(self)) != self.info:
                self.info = edited
                self.fingerprint = zlib.crc32(edited.model_dump_json().encode(), self.fingerprint)

    def signals(self) -> Signals:
        with self._open() as file:
            signals = Signals(**safetensors.numpy.load(_read(file, "arrays.safetensors")))
            if signals.facts.shape != (self.info.frames, len(self.info.facts)):
                raise ValueError("its arrays do not match its frames")
            return signals

    def pictures(self, camera: str, frames: Iterable[int] | None = None) -> Iterator[bytes]:
        """As they are stored, or would have been: JPEG or PNG."""
        if self.info.drawn:
            yield from map(encode_jpeg, self.images(camera, frames))
            return
        with self._open() as file:
            yield from self._pictures(file, camera, frames)

    def images(self, camera: str, frames: Iterable[int] | None = None, *, perturb: bool = False) -> Iterator[Image]:
        """`perturb` varies the look of pictures that are drawn, and leaves stored ones as they are."""
        if size := self.info.drawn:
            if camera not in self.info.cameras:
                raise unknown(f"camera of {self.path}", camera, self.info.cameras)
            frames = range(self.info.frames) if frames is None else frames
            yield from find_renderer(self.info.task)(self, camera, frames, size, perturb=perturb)
            return
        with self._open() as file:
            yield from map(decode_compressed, self._pictures(file, camera, frames))

    def _pictures(self, file: zipfile.ZipFile, camera: str, frames: Iterable[int] | None) -> Iterator[bytes]:
        for frame in range(self.info.frames) if frames is None else frames:
            yield _picture(file, camera, frame)

    @contextlib.contextmanager
    def _open(self) -> Iterator[zipfile.ZipFile]:
        damage = (
            zipfile.BadZipFile,
            zlib.error,
            safetensors.SafetensorError,
            ImageError,
            KeyError,
            TypeError,
            ValueError,
        )
        try:
            with zipfile.ZipFile(self.path) as file:
                yield file
        except (*damage, OSError) as error:
            raise InputError(f"the episode {self.path} is damaged ({error}); remove it or make it again") from error


def _picture(file: zipfile.ZipFile, camera: str, frame: int) -> bytes:
    lossless = _image_name(camera, frame, "png")
    return _read(file, lossless if lossless in file.NameToInfo else _image_name(camera, frame, "jpg"))


def _read(file: zipfile.ZipFile, name: str) -> bytes:
    if file.getinfo(name).file_size > MAX_MEMBER_BYTES:
        raise ValueError(f"{name} is larger than the limit of {MAX_MEMBER_BYTES:,} bytes")
    return file.read(name)


def episode_paths(folder: Path) -> list[Path]:
    """Every episode in or below the folder, in order."""
    # macOS leaves "._name" files beside what it copies.
    paths = sorted(path for path in folder.rglob(f"*{SUFFIX}") if not path.name.startswith("."))
    if not paths:
        raise InputError(f"no {SUFFIX} files in {folder}; make some with `predimem dataset import` or `generate`")
    return paths


def open_dataset(folder: Path | str) -> list[StoredEpisode]:
    return [StoredEpisode(path) for path in episode_paths(Path(folder))]
