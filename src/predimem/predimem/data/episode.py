"""A demonstration on disk: one zip file with `episode.json`, `arrays.safetensors` and a picture for each image.

A generated episode may hold no pictures. They are then drawn from its states whenever they are read.
"""

import contextlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors.numpy

from predimem.core.config import validate
from predimem.core.errors import InputError, unknown
from predimem.core.files import replacing, write_atomically
from predimem.core.images import ImageError, decode_compressed, encode_jpeg
from predimem.core.units import Image
from predimem.data.episode_info import EpisodeInfo, Signals
from predimem.data.labels.edits import edited_info
from predimem.runtime.registry import find_renderer

SUFFIX = ".episode"
MAX_MEMBER_BYTES = 1 << 30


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
        if edits and (edited := edited_info(self.info, path, lambda: self.signals().frame_times)) != self.info:
            self.info = edited
            # Without version 3's empty keys, so that a training that was begun on version 2 resumes.
            unused = {
                key for key in ("notes", "failures", "instructions", "slip", "firmware") if not getattr(edited, key)
            }
            self.fingerprint = zlib.crc32(edited.model_dump_json(exclude=unused).encode(), self.fingerprint)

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
