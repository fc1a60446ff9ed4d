"""Tells a pause from the stillness that belongs to a task.

An arm that rests looks like the end of a movement, so a planner keeps such a frame, again at each call. It must still
be shown rest: that is how it learns that a subtask is over. So stillness is a pause only once it has led to nothing.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from predimem.core.messages import DONE, WATCH, Frame
from predimem.core.protocols import Nomination
from predimem.core.settings import MemorySpec
from predimem.memory.events import alike

PATIENCE = 1.0  # seconds of rest, and at least a window, in which a planner can tell that a subtask is over
NEW_SUBTASK = 3  # times as long while a new subtask is on its way to the arms
BRAKING = 0.6  # seconds, at most, from a stop to rest


@dataclass
class Stillness:
    """The newest run of frames that show one picture. All but its first are *repeats*."""

    picture: Frame | None = None
    length: int = 0  # in repeats
    start: int = -1  # the frame that a pause would go back to: the first, or the last that a new subtask rests on
    repeats: list[int] = field(default_factory=list)  # the first few after `start`, or after the subtask changed
    late: tuple[int, int, int] = (0, 0, -1)  # of the last long run: its first frame, and its repeats beyond a window
    nominated: int = -1  # the newest frame that was
    nominated_twice: bool = False
    subtask: str = ""  # empty where nobody says, and then nothing is a pause
    subtask_since: int = -1
    decided: int = -1  # the newest frame of the last call whose subtask is known
    stopped: bool = False  # the robot is known to be held
    braking: tuple[int, int] = (0, -1)  # the first and last frame that may show it braking
    starting: int = 0  # repeats for which it still counts as held, while the policy gets it going


class PauseDetector:
    def __init__(self, spec: MemorySpec) -> None:
        self._window = spec.window
        self._patience = max(spec.window, math.ceil(PATIENCE / spec.period))
        self._braking = round(BRAKING / spec.period)
        self.run = Stillness()

    @property
    def _should_move(self) -> bool:
        return self.run.subtask not in ("", WATCH, DONE)

    @property
    def _settled(self) -> bool:
        """The subtask is not so new that the arms may still be waiting for it to reach them."""
        return self.run.picture is not None and self.run.subtask_since < self.run.picture.number - self._patience

    @property
    def held(self) -> bool:
        """Whether the next repeat is known to be a pause's."""
        return self._should_move and (self.run.stopped or self.run.starting > 0)

    def was_brief_pause(self, seen: int) -> bool:
        """For a run that is ending: the arms have gone on with the same subtask, so they had not finished it."""
        answered = self.run.decided >= seen  # or a new subtask may be on its way
        return self._should_move and self._settled and answered and len(self.run.repeats) >= self._patience

    def is_repeat(self, frame: Frame) -> bool:
        return bool(frame.images) and self.run.picture is not None and alike(self.run.picture, frame)

    def stop(self, stopped: bool, newest: int) -> None:
        run = self.run
        if stopped and self._should_move:
            run.braking = (newest + 1, newest + self._braking)
        run.starting = 2 * self._patience if run.stopped and not stopped else 0
        run.stopped = stopped

    def rest(self, number: int) -> None:
        """This frame is a repeat, so the arms have braked."""
        self.run.braking = (self.run.braking[0], min(self.run.braking[1], number - 1))

    def begin(self, frame: Frame) -> None:
        run = self.run
        run.picture, run.length, run.starting = frame, 0, 0
        self.restart(frame.number, [])

    def restart(self, start: int, repeats: list[int]) -> None:
        run = self.run
        run.start, run.repeats, run.nominated_twice = start, repeats[: NEW_SUBTASK * self._patience], False

    def extend(self, number: int) -> None:
        """The planner is to be shown this repeat."""
        run = self.run
        run.length += 1
        if len(run.repeats) < NEW_SUBTASK * self._patience:
            run.repeats.append(number)
        if run.picture and run.length > self._window:
            run.late = (run.picture.number, number if run.length == self._window + 1 else run.late[1], number)

    def new_events(self, nominations: Iterable[Nomination]) -> list[Nomination]:
        """Not braking for a stop, nor a picture that was nominated a window before. They come oldest first."""
        run, events = self.run, []
        first, low, high = run.late
        for nomination in nominations:
            if run.subtask and low <= nomination.frame <= high and run.nominated >= first:
                run.nominated_twice |= nomination.frame > run.start
            elif not run.braking[0] <= nomination.frame <= run.braking[1]:
                events.append(nomination)
                run.nominated = max(run.nominated, nomination.frame)
        return events

    def led_to_nothing(self, seen: int) -> bool:
        """After a call that read up to `seen`, and left the subtask as it was."""
        shown = sum(number <= seen for number in self.run.repeats)
        outlasted = shown >= self._patience * (1 if self._settled else NEW_SUBTASK)
        return self.run.nominated_twice or (self._should_move and outlasted)
