"""A planner and its memory, for a control loop of your own: no ROS, no server and no clock."""

import math
import os
from collections.abc import Mapping

from numpy.typing import ArrayLike

from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.protocols import Planner
from predimem.core.settings import MemoryKind, Settings, memory_kind
from predimem.core.units import Image
from predimem.memory.named import StoredNote
from predimem.memory.service import MemoryService
from predimem.runtime.inputs import check_picture, read_joints, read_picture, read_prompt, read_stopped, read_time
from predimem.runtime.planner_session import LocalSession
from predimem.runtime.registry import find_learned_planner


class Director:
    """Give it camera images, and it says which subtask is due.

    Args:
        planner: What `--planner` takes for a learned model, or a `Planner` of your own.
        memory: As `--memory`.
        name: As `--memory-name`. The notes then outlast each episode, and this program.
    """

    def __init__(
        self,
        planner: str | os.PathLike[str] | Planner = "builtin",
        memory: MemoryKind | None = None,
        name: str | os.PathLike[str] = "",
    ) -> None:
        self._name = os.fspath(name)
        info, kind = ModelInfo(name=""), memory_kind(memory, self._name)
        if isinstance(planner, str | os.PathLike):
            source = find_learned_planner(os.fspath(planner))
            info, kind, planner = source.info, source.memory(kind), source.load()
        self._settings = Settings(memory=kind or "keyframes", spec=info.spec)
        self._cameras, self._planner = info.cameras, planner
        self._memory = MemoryService(self._settings, name=self._name)  # until the first episode has its own
        self._session: LocalSession | None = None
        self._time = -math.inf

    @property
    def keyframes(self) -> tuple[int, ...]:
        """The bank, as numbers on the memory's grid of frames."""
        return self._session.view.keyframes if self._session else ()

    @property
    def notes(self) -> dict[str, StoredNote]:
        """By key, oldest first. Each has its `value`, `by`, `written`, `frame` and `jpeg`."""
        return {note.key: note for note in self._memory.notes}

    @property
    def status(self) -> str:
        """With notes, what the planner last said of the subtask before: `under way`, `done` or `failed`."""
        return self._session.status if self._session else ""

    @property
    def question(self) -> str:
        """Why the subtask stays `watch` until you call `go_on`, if it does."""
        return self._memory.question

    @property
    def warning(self) -> str:
        """What is wrong now with the planner's answers or with the memory, if anything."""
        return self._session.warning if self._session else ""

    def go_on(self) -> None:
        self._memory.go_on()

    def note(self, change: str) -> None:
        """`butter: top drawer` adds or corrects a note, and `butter:` removes it."""
        if not isinstance(change, str):
            raise InputError(f"a note must be some text, and is {change!r:.40}")
        self._memory.edit_note(change)

    def start(self, instruction: str) -> None:
        """Begins an episode, with an empty bank, and with no notes but a named memory's."""
        if not isinstance(instruction, str) or not instruction.strip():
            raise InputError(f"the instruction must be some text, and is {instruction!r:.40}")
        self._session = LocalSession(self._planner, self._settings, read_prompt(instruction, ""), name=self._name)
        self._memory, self._time = self._session.memory, -math.inf
        self._planner.reset()

    def step(
        self, images: Mapping[str, Image], time: float, stopped: bool = False, joints: ArrayLike | None = None
    ) -> str:
        """Takes RGB images by camera name, at any rate. `time` is in seconds, on any clock that never goes back.

        It waits for the planner at the first frame and at each full window. `watch` and `done` mean: keep still.
        `stopped` says that your program holds the robot, which is then never taken for the end of a movement.
        `joints`, in radians, tell a frozen camera from a still scene where the pictures have no noise.
        """
        if (session := self._session) is None:
            raise InputError("no episode has begun; call `start` with its instruction")
        if missing := [name for name in self._cameras if name not in images]:
            raise InputError(f"the planner reads the camera {missing[0]}, and was given {list(images)!r:.200}")
        now = read_time(time)
        if now is None:
            raise InputError("`time` must be in seconds, and is None")
        if now < self._time:
            raise InputError(f"the time must not go back from {self._time} to {time}; call `start` for a new episode")
        given = {name: check_picture(images[name], name) for name in self._cameras or images}
        positions = read_joints(joints)
        session.set_stopped(read_stopped(stopped))
        is_frame = session.number_at(now) > session.newest
        if is_frame:
            # A camera's driver may write its next picture into the same array.
            session.observe({name: read_picture(image, name).copy() for name, image in given.items()}, now, positions)
        self._time = now
        if is_frame and session.window_is_full:
            session.catch_up()
        return session.subtask
