"""A planner and its memory, for a control loop of your own: no ROS, no server and no clock."""

import os
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from predimem.core.config import validate
from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.profile import Timeouts
from predimem.core.protocols import Planner
from predimem.core.settings import MemoryKind, Settings
from predimem.core.units import Image
from predimem.planner.loading import describe_learned, load_learned
from predimem.runtime.serve.episode import ServedEpisode, SharedPlanner
from predimem.runtime.serve.requests import Request, check_picture, read_picture, read_prompt, read_time


class Director:
    """Give it camera images, and it says which subtask is due.

    Args:
        planner: What `--planner` takes for a learned model, or a `Planner` of your own.
        memory: As `--memory`.
    """

    def __init__(self, planner: str | os.PathLike[str] | Planner = "builtin", memory: MemoryKind = "keyframes") -> None:
        info = ModelInfo(name="")
        if isinstance(planner, str | os.PathLike):
            info, planner = describe_learned(os.fspath(planner)), load_learned(os.fspath(planner))
        self._settings = validate(Settings, {"memory": memory, "spec": info.spec}, "the memory")
        self._cameras, self._planner = info.cameras, SharedPlanner(planner)
        self._first = Request("", None, None, np.zeros(0), {}, libero=False)
        self._episode: ServedEpisode | None = None
        self._time = 0.0

    @property
    def keyframes(self) -> tuple[int, ...]:
        """The bank, as numbers on the memory's grid of frames."""
        return self._episode.keyframes if self._episode else ()

    def start(self, instruction: str) -> None:
        """Begins an episode, with an empty memory."""
        if not isinstance(instruction, str) or not instruction.strip():
            raise InputError(f"the instruction must be some text, and is {instruction!r:.40}")
        self._first, self._episode = replace(self._first, prompt=read_prompt(instruction, "")), None

    def step(self, images: Mapping[str, Image], time: float) -> str:
        """Takes RGB images by camera name, at any rate. `time` is in seconds, on any clock that never goes back.

        It waits for the planner at the first frame and at each full window. `watch` and `done` mean: keep still.
        """
        if not self._first.prompt:
            raise InputError("no episode has begun; call `start` with its instruction")
        if missing := [name for name in self._cameras if name not in images]:
            raise InputError(f"the planner reads the camera {missing[0]}, and was given {list(images)!r:.200}")
        now = read_time(time)
        if now is None or (self._episode and now < self._time):
            raise InputError(f"the time must not go back from {self._time} to {time}; call `start` for a new episode")
        given = {name: check_picture(images[name], name) for name in self._cameras or images}
        if self._episode and self._episode.number_at(now) <= self._episode.frame:
            self._time = now
            return self._episode.subtask
        # A camera's driver may write its next picture into the same array.
        pictures = {name: read_picture(image, name).copy() for name, image in given.items()}
        moment, self._time = replace(self._first, time=now, images=pictures), now
        if self._episode is None:
            self._episode = ServedEpisode(self._planner, self._settings, moment, 0, Timeouts().subtask)
        self._episode.remember(moment)
        if self._episode.window_is_full:
            self._episode.advance(moment)
        return self._episode.subtask
