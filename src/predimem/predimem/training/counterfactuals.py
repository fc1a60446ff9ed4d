"""An episode as it would be if a note from an earlier instruction had another value.

Just as a subtask falls due, its pictures would be the same. So only the note can tell the two apart, and a planner
cannot learn the answer by heart from the layout.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from predimem.core.notes import split_change
from predimem.planner.note_format import NoteFormat
from predimem.training.corpus import UNTAUGHT, CorpusEpisode


class Counterfactuals:
    def __init__(self, words: NoteFormat, subtasks: Sequence[str]) -> None:
        self._subtasks, self._changes = list(subtasks), list(words.changes or ())
        self._values = {key: values for key, values in words.values().items() if key not in words.counts}

    def at(self, clip: CorpusEpisode, frame: int) -> list[CorpusEpisode]:
        """Those in which another subtask falls due at `frame`."""
        start, due = clip.span_at(frame).start, clip.subtasks[frame]
        if due == UNTAUGHT or (frame > start and clip.subtasks[frame - 1] in (due, UNTAUGHT)):
            return []
        subtask = self._subtasks[due]
        told = clip.instruction_at(frame) + (self._subtasks[clip.subtasks[frame - 1]] if frame > start else "")
        standing: dict[str, str] = {}
        for at, change in clip.notes:
            key, value = split_change(change)
            if at < frame and key in self._values:
                standing[key] = value if at < start else ""  # a later one's cause may be among the keyframes
        swaps = {
            (value, other)
            for key, value in standing.items()
            for other in self._values[key]
            if value and value in subtask and value != other and value not in told and other not in told
        }
        swapped = (self._swapped(clip, *swap) for swap in sorted(swaps))
        return [each for each in swapped if each and each.subtasks[frame] != due]

    def _swapped(self, clip: CorpusEpisode, one: str, other: str) -> CorpusEpisode | None:
        """In all notes, since nothing says which of those with one value the subtask rests on."""

        def swap(text: str) -> str:
            return other.join(part.replace(other, one) for part in text.split(one))

        def note(change: str) -> str:
            key, value = split_change(change)
            return f"{key}: {swap(value)}" if value in (one, other) and key in self._values else change

        if any(note(change) not in (change, *self._changes) for _, change in clip.notes):
            return None
        subtasks, noted = clip.subtasks.copy(), None if clip.noted is None else clip.noted.copy()
        for index in set(clip.subtasks.tolist()) - {UNTAUGHT}:
            if (text := swap(self._subtasks[index])) in self._subtasks:
                subtasks[clip.subtasks == index] = self._subtasks.index(text)
        if noted is not None:
            for index in np.unique(noted[noted > 0]).tolist():
                noted[clip.noted == index] = 1 + self._changes.index(note(self._changes[index - 1]))
        notes = tuple((at, note(change)) for at, change in clip.notes)
        return replace(clip, subtasks=subtasks, notes=notes, noted=noted)
