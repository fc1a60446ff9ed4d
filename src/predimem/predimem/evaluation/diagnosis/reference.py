"""What the oracle would have said and kept, and how a planner's call compares with that."""

import math
from bisect import bisect_right
from collections.abc import Collection

from predimem.core.messages import DONE, same_words
from predimem.core.settings import MemorySpec
from predimem.memory.events import is_new_event
from predimem.monitor.result import EpisodeResult
from predimem.runtime.trace import Call, Due, Script, Trace

NEAR = 1.0  # seconds; a keyframe this close to one of the oracle's stands for it


class Reference:
    def __init__(self, script: Script, trace: Trace, result: EpisodeResult, spec: MemorySpec) -> None:
        self.script, self.due = script, trace.due
        self._times = [due.seconds for due in trace.due]
        self._stages = [event for event in result.events if event.kind == "stage"]
        self._near = max(1, round(NEAR / spec.period))
        self.keyframes: list[int] = []
        for keep in trace.keep:
            frame = max(0, math.ceil(keep.seconds / spec.period - 1e-6)) if self.keyframes else 0
            if is_new_event(frame, self.keyframes, spec):
                self.keyframes.append(frame)

    @staticmethod
    def of(trace: Trace, result: EpisodeResult, spec: MemorySpec) -> "Reference | None":
        return Reference(trace.script, trace, result, spec) if trace.script and trace.due else None

    def at(self, seconds: float) -> Due:
        return self.due[self._index(seconds)]

    def says(self, subtask: str, start: float, end: float) -> bool:
        """Whether that is the oracle's answer at any time between the two."""
        return any(same_words(subtask, due.subtask) for due in self.due[self._index(start) : self._index(end) + 1])

    def agrees(self, call: Call) -> bool:
        """A planner that sees only frames answers for its newest one, and one that reads the state for the present."""
        if self.says(call.subtask, call.seen, call.seconds):
            return True
        # The oracle waits until an effect is plain to see, and the referee may have counted the stage already.
        due = self.at(call.seconds)
        counted = any(e.text == due.subtask and due.seconds <= e.seconds <= call.seconds for e in self._stages)
        return counted and call.subtask != DONE and same_words(call.subtask, self.after(due))

    def after(self, due: Due) -> str:
        """The subtask that follows it."""
        return self.planned(due.step + (not self.is_repair(due)))

    def planned(self, step: int) -> str:
        return self.script.subtasks[step] if step < len(self.script.subtasks) else ""

    def is_repair(self, due: Due) -> bool:
        """The oracle asks for a step again, because it came undone."""
        return due.subtask != self.planned(due.step)

    def lacked_by(self, call: Call) -> list[int]:
        """With notes, those from before the bank's first keyframe are meant to be gone."""
        since = -1 if call.notes is None else min(call.keyframes, default=call.recent[0])
        return [frame for frame in self.missing(call.keyframes, call.recent[0]) if frame > since]

    def missing(self, bank: Collection[int], before: float) -> list[int]:
        """The oracle's keyframes older than the frame `before` that the bank lacks. A frame stands for one at most."""
        lacking, spare = {frame for frame in self.keyframes if frame < before}, set(bank)
        spare -= set(self.keyframes) - lacking
        for distance in range(self._near + 1):
            for frame in sorted(lacking):
                if found := spare & {frame - distance, frame + distance}:
                    spare.remove(min(found))
                    lacking.remove(frame)
        return sorted(lacking)

    def is_near(self, frame: int, others: Collection[int]) -> bool:
        return any(abs(frame - other) <= self._near for other in others)

    def _index(self, seconds: float) -> int:
        return max(0, bisect_right(self._times, seconds + 1e-6) - 1)
