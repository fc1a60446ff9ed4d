"""The frames that the planner has yet to see and its recent window, with pauses cut out."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from predimem.core.messages import Frame
from predimem.core.protocols import Nomination
from predimem.core.settings import MemoryKind, MemorySpec
from predimem.memory.events import alike
from predimem.memory.pauses import PauseDetector, Stillness
from predimem.memory.selector import selector_of

MAX_BACKLOG = 600  # frames

State = dict[str, Any]


class _Slot(NamedTuple):
    frame: Frame
    cut: int  # how many frames before it were a pause's
    tick: int  # its key for the selector: `time`, with room for what a person did in a pause

    @property
    def time(self) -> int:
        return self.frame.number - self.cut


class FrameStream:
    """Hands the selector what the planner has read.

    A pause is cut out: what the planner made of its frames is undone, and it reads on from where the pause began.
    Meanwhile it is shown the window that ended there, with the newest frame's number and stamp on the last picture, so
    that its subtask stays fresh.
    """

    def __init__(self, spec: MemorySpec, kind: MemoryKind, recall: int) -> None:
        self._spec = spec.under(kind)
        self.keeps = kind != "recent"
        self._selector = selector_of(self._spec, kind)
        self._stream: list[_Slot] = []  # the last window that was seen, then every unseen frame
        self._still_since: Frame | None = None
        self._past: deque[Frame] = deque(maxlen=recall)
        self._pauses = PauseDetector(self._spec)
        self._undo: State | None = None  # from before the first call that read a repeat
        self._stand_in: Frame | None = None  # in a pause, the newest frame, until the planner has read it
        self._cut = 0
        self.paused = False
        self.seen = -1
        self.newest = -1

    @property
    def recent(self) -> list[Frame]:
        """The last window that the planner has read."""
        return [slot.frame for slot in self._stream if slot.frame.number <= self.seen]

    @property
    def confidence(self) -> dict[int, float]:
        return {frame.number: self._selector.confidence[tick] for tick, frame in self._selector.kept.items()}

    @property
    def forgotten(self) -> int:
        return self._selector.forgotten

    @property
    def backlog(self) -> int:
        unseen = sum(slot.frame.number > self.seen for slot in self._stream)
        return int(self._stand_in is not None) if self.paused and unseen < self._spec.window else unseen

    @property
    def behind(self) -> int:
        """Grid periods since the last frame that the planner has read, pauses aside."""
        read = [slot for slot in self._stream if slot.frame.number <= self.seen]
        return self.newest - self._cut - (read[-1].time if read else -1)

    @property
    def stopped(self) -> bool:
        return self._pauses.run.stopped

    @property
    def subtask(self) -> str:
        """The last that `decided` was given."""
        return self._pauses.run.subtask

    @property
    def tick(self) -> int:
        """That of the last frame that the planner has read."""
        return max((slot.tick for slot in self._stream if slot.frame.number <= self.seen), default=0)

    def add(self, frame: Frame) -> bool:
        """Returns False for a frame that is already known or that finds the backlog full."""
        if frame.number <= self.newest:
            return False
        backlog, pauses = self.backlog, self._pauses
        # A planner slower than the grid could never catch up, so the holding robot's unchanged frames count once.
        # The first unseen window may be in the planner's hands, and is left alone.
        merged = backlog > self._spec.window + 1 and self._still_since is not None and alike(self._still_since, frame)
        if backlog >= MAX_BACKLOG and not merged:
            return False
        repeat = pauses.is_repeat(frame)
        if repeat and self._leave_out(frame):
            return True
        resumed = self.paused or (not repeat and pauses.was_brief_pause(self.seen))
        if resumed:
            self._rewind()
            self.paused = merged = False
        self._append(frame, merged=merged, changed=not repeat, resumed=resumed)
        return True

    def stop(self, stopped: bool) -> None:
        """Says whether the robot is held, where that is known. A pause is then cut from its first frame."""
        self._pauses.stop(stopped, self.newest)

    def decided(self, seen: int, subtask: str) -> None:
        """The call that read up to frame `seen` named this subtask. Without this, nothing is taken for a pause."""
        pauses, run = self._pauses, self._pauses.run
        run.decided = seen
        if subtask == run.subtask:
            if not self.paused and pauses.led_to_nothing(seen):
                self._pause()
            return
        run.subtask, run.subtask_since = subtask, seen
        if not self.paused and self.seen > run.start:
            # A keyframe where the arms came to rest, and a new subtask, are how one ends. No pause undoes them.
            start = self.seen if max(self.confidence, default=-1) == run.start else run.start
            self._undo = self._undo if start == run.start else None
            pauses.restart(start, [slot.frame.number for slot in self._stream if slot.frame.number > self.seen])

    def save(self) -> State:
        """All that it holds, as lists, dicts, numbers, text and frames."""
        return {
            "reading": self._reading(self.newest),
            "undo": self._undo,
            "stillness": dict(vars(self._pauses.run)),
            "frames": [self._still_since, list(self._past)],
            "stand_in": self._stand_in and [self._stand_in.stamp, self._stand_in.number],
            "position": [self.newest, self._cut, self.paused],
        }

    def load(self, state: State) -> None:
        self._restore(state["reading"])
        self._undo, self._pauses.run = state["undo"], Stillness(**state["stillness"])
        self._still_since, past = state["frames"]
        stamp, number = state["stand_in"] or (0, -1)
        self._stand_in = replace(self._stream[-1].frame, stamp=stamp, number=number) if state["stand_in"] else None
        self._past = deque(past, self._past.maxlen)
        self.newest, self._cut, self.paused = state["position"]

    def _advance(self, seen: int, nominations: Sequence[Nomination]) -> None:
        seen, start = min(seen, self.newest), self._pauses.run.start
        provisional = seen > start
        if self.paused and provisional:
            if not self._stand_in or seen < self._pauses.run.repeats[0]:
                return
            nominations = [replace(n, frame=start) if n.frame == seen else n for n in nominations]
            self._stand_in = None if seen == self._stand_in.number else self._stand_in
            seen = start
        elif self._cut and all(slot.frame.number != seen for slot in self._stream):
            return  # the call was under way when its frames were cut
        if seen <= self.seen:
            return
        if provisional and self._undo is None:
            self._undo = self._reading(start)
        self._read(seen, nominations)

    def _read(self, seen: int, nominations: Iterable[Nomination]) -> None:
        shown = {slot.frame.number: slot for slot in self._stream if slot.frame.number <= seen}
        fitting = sorted((n for n in nominations if n.frame in shown), key=lambda nomination: nomination.frame)
        events = [replace(n, frame=shown[n.frame].tick) for n in self._pauses.new_events(fitting)]
        if self.keeps and shown:
            self._selector.update({slot.tick: slot.frame for slot in shown.values()}, events)
        self.seen = seen
        over = max(0, len(shown) - self._spec.window)
        self._past += [slot.frame for slot in self._stream[:over]]
        del self._stream[:over]

    def _leave_out(self, repeat: Frame) -> bool:
        """Whether it is a pause's."""
        pauses, run = self._pauses, self._pauses.run
        pauses.rest(repeat.number)
        if run.starting:
            run.starting -= 1
            if not run.starting:
                return False  # arms that do not start may have finished, and the planner must see them rest
        if pauses.held and not self.paused:
            self._pause()
        if self.paused:
            run.repeats = run.repeats or [repeat.number]
            self._cut += repeat.number - self.newest
            self._stand_in, self.newest = replace(repeat, images=self._stream[-1].frame.images), repeat.number
        return self.paused

    def _append(self, frame: Frame, *, merged: bool, changed: bool, resumed: bool) -> None:
        pauses, stream = self._pauses, self._stream
        tick = stream[-1].tick + frame.number - self.newest if stream else frame.number
        if changed and resumed:
            # A person's change is an event of its own, however soon after a keyframe the pause began.
            tick += self._spec.merge_frames
        elif changed and stream[1:] and stream[-1].cut > stream[-2].cut:
            before, last = stream[-2:]
            if last.frame.number > pauses.run.nominated and last.tick not in self._selector.kept:
                # It was no single change: the movement goes on, and the next frame may repeat a keyframe.
                stream[-1] = last._replace(tick=before.tick + last.time - before.time)
                tick += stream[-1].tick - last.tick
        if not merged:
            self._still_since = frame
        elif stream.pop().frame.number == pauses.run.start:
            pauses.restart(frame.number, [])
        if changed:
            self._undo = None
            pauses.begin(frame)
        elif not merged:
            pauses.extend(frame.number)
        stream.append(_Slot(frame, self._cut, tick))
        self.newest = frame.number

    def _pause(self) -> None:
        run = self._pauses.run
        if run.subtask_since > run.start:
            # Without the repeats the planner may go back on its new subtask, so they stay until the arms move.
            self._stream = [slot for slot in self._stream if slot.frame.number <= max(self.seen, run.start)]
            self._pauses.restart(run.start, [])
        else:
            self._rewind()
        self.paused = True

    def _rewind(self) -> None:
        """Goes back to where the stillness began."""
        run, start = self._pauses.run, self._pauses.run.start
        kept = self.confidence
        self._restore(self._undo or self._reading(start))
        if run.subtask_since > start and max(kept, default=-1) > start:
            # The new subtask may rest on such a keyframe. It moves to the start, and may merge with one just before.
            self._read(start, [Nomination(min(n, start), sure) for n, sure in kept.items() if n > self.seen])
        first, last = self._stream[0], self._stream[-1]
        self._past = deque((frame for frame in self._past if frame.number < first.frame.number), self._past.maxlen)
        self._cut = self.newest - last.time
        self._undo = self._stand_in = None
        self._pauses.restart(start, [])

    def _reading(self, last: int) -> State:
        """What the planner's calls change, with the frames up to `last`."""
        stream = [slot for slot in self._stream if slot.frame.number <= last]
        return {
            "keeper": self._selector.save(),
            "stream": stream,
            "seen": self.seen,
            "nominated": self._pauses.run.nominated,
        }

    def _restore(self, reading: State) -> None:
        self._selector.load(reading["keeper"])
        self._pauses.run.nominated = reading["nominated"]
        self._stream, self.seen = [_Slot(*slot) for slot in reading["stream"]], reading["seen"]
