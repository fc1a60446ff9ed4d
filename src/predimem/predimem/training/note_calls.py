"""The calls of the memory `notes`: what the notes might have been at each, and the changes that are then due.

A running planner writes a note early, late, wrongly or never. After an hour it also has old notes that do not matter,
and a bank that has lost its start. A demonstration of a minute is made to show all of that.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from predimem.core.errors import InputError
from predimem.core.messages import DONE, WATCH
from predimem.core.notes import (
    COUNTS,
    EARLIER,
    FAILED,
    MAX_CHANGES,
    MAX_NOTES,
    SUCCEEDED,
    UNDER_WAY,
    Note,
    Status,
    changed,
    count_in,
    split_change,
)
from predimem.memory.notebook import evicted
from predimem.planner.note_format import NUMBER, NoteFormat
from predimem.training.calls import GRACE, Drawn, TrainingCall, call_at, draw_bank, draw_episode, draw_moments
from predimem.training.corpus import UNTAUGHT, CorpusEpisode
from predimem.training.counterfactuals import Counterfactuals
from predimem.training.recipe import NO_NOISE, BankNoise, NoteRecipe, Recipe

CATCH_UP = 2.5  # windows for which a note that was missed, or set wrongly, is still due
# A note is written in one call of hundreds, and a fork taken in another. After that the arm gives the answer away.
AT_NOTE = 0.4  # the share of sequences that are drawn around such a frame, and of their calls that end just after it
OWN_EPISODE = 0.3  # the share of sequences that see no frame from before their instruction
MAX_OTHERS = 6  # notes of other episodes, in one sequence
SHOWN = 3  # frames that are asked for a change, from its own on
LARGEST_NUMBER = 1000


def note_format(clips: Sequence[CorpusEpisode], recipe: NoteRecipe, base: NoteFormat | None = None) -> NoteFormat:
    """All that the episodes write, and for each count the largest that the planner gets to tell apart.

    Args:
        base: That of a planner which trains on. It keeps what it could write, and how it read.
    """
    base = base or NoteFormat()
    changes = {split_change(change) for clip in clips for _, change in clip.notes}
    if not (changes or base.changes):
        raise InputError("no episode has notes; add them as docs/teaching.md shows, or train without --memory notes")
    counts = {key: 1 for key, value in sorted(changes) if value in COUNTS}
    for clip in clips:
        values: dict[str, str] = {}
        for _, change in clip.notes:
            key, value = split_change(change)
            values[key] = changed(values.get(key, ""), value)
            if key in counts:
                counts[key] = max(counts[key], count_in(values[key]) or 0)
    # Of a countdown only the end matters. Any other count may matter at each of its values.
    counts |= {key: min(most, recipe.max_count) for key, most in counts.items() if (key, "-1") in changes}
    words = base.model_copy(update={"subtask": "", "max_age": recipe.max_age, "counts": counts | base.counts})
    written = {words.spelt(text, clip.instruction_at(at)) for clip in clips for at, text in clip.notes if at >= 0}
    return words.model_copy(update={"changes": tuple(sorted({*written, *(base.changes or ())}))})


@dataclass(frozen=True)
class _Passage:
    """What the calls of one sequence share."""

    clip: CorpusEpisode
    start: int  # of its instruction
    instruction: str  # as the planner reads it
    bank: list[int]
    others: tuple[Note, ...] = ()  # that the episode has not written
    noise: BankNoise = NO_NOISE
    first: int = 0  # the earliest frame that a window may show


class NoteCalls:
    def __init__(
        self, recipe: Recipe, words: NoteFormat, subtasks: Sequence[str], clips: Iterable[CorpusEpisode] = ()
    ) -> None:
        """`clips` show which changes of subtask are forks, where only memory tells the way. Without them, all are."""
        self._recipe, self._spec, self._words = recipe, recipe.spec.under("notes"), words
        self._catch_up = round(CATCH_UP * recipe.spec.window)
        self._successors: dict[tuple[str, int], set[int]] = defaultdict(set)
        for clip in clips:
            for frame, before in _switches(clip):
                self._successors[before].add(int(clip.subtasks[frame]))
        self._still = [index for index, text in enumerate(subtasks) if text in (WATCH, DONE)]
        self._values = words.values()
        self._counterfactuals = Counterfactuals(words, subtasks)

    def prepared(self, clip: CorpusEpisode) -> CorpusEpisode:
        """With a keyframe for each note to rest on, and the frames at which an attempt succeeds."""
        keyframes = list(clip.keyframes)
        for frame in sorted({*(frame for frame, _ in clip.notes if frame >= 0), *clip.failures}):
            if all(abs(frame - kept) > self._spec.merge_frames for kept in keyframes):
                keyframes.append(frame)
        before, after = clip.subtasks[:-1], clip.subtasks[1:]
        ended = (before != after) & ~np.isin(before, [*self._still, UNTAUGHT]) & (after != UNTAUGHT)
        # The same subtask may be due again, and then only its count shows that it was done.
        counted = (
            at for at, text in clip.notes if at > 0 and text.endswith(COUNTS) and before[at - 1] not in self._still
        )
        successes = {*(np.flatnonzero(ended) + 1).tolist(), *counted}
        successes -= {frame + off for frame in clip.failures for off in range(-self._spec.window, self._spec.window)}
        noted, known = np.zeros(len(clip), np.int64), self._words.changes or ()
        for frame, change in clip.notes:
            if frame >= 0:
                noted[frame : frame + SHOWN] = 1 + known.index(self._words.spelt(change, clip.instruction_at(frame)))
        return replace(
            clip,
            keyframes=tuple(sorted(keyframes)),
            successes=tuple(sorted(successes)),
            noted=noted,
            crucial=self._crucial(clip),
        )

    def _crucial(self, clip: CorpusEpisode) -> tuple[tuple[int, ...], ...]:
        """Grouped, so that what is often repeated, as a count is, is drawn no more often than the rest."""
        groups: dict[object, list[int]] = defaultdict(list)
        values: dict[str, str] = {}
        for frame, change in clip.notes:
            key, value = split_change(change)
            values[key] = changed(values.get(key, ""), value)
            end = values[key] in ("0", "1") and values[key]  # of a countdown, which decides
            groups[change, end] += [frame] * (frame >= 0)
        written, forks = [tuple(frames) for frames in groups.values() if frames], defaultdict(list)
        for frame, before in _switches(clip):
            if len(self._successors[before]) != 1:
                forks[before, clip.subtasks[frame]].append(frame)
        # Memory is read less often than it is written, and that is the harder part to learn.
        return (*written, *[tuple(frames) for frames in forks.values()] * max(1, len(written) // max(1, len(forks))))

    def draw(self, clip: CorpusEpisode, rng: np.random.Generator) -> Drawn:
        """A bank, and calls without end that see a start of it."""
        if rng.random() < self._recipe.notes.without:
            return draw_episode(clip, self._recipe.model_copy(update={"memory": "keyframes"}), rng)
        noise, moment = self._recipe.noise, int(rng.choice(clip.taught))
        focus = self._focus(clip, rng) if rng.random() < AT_NOTE else []
        moment = focus[0] if focus else moment
        span = clip.span_at(moment)
        # With a named memory, a later instruction may as well begin an episode of its own.
        first = span.start if rng.random() < OWN_EPISODE else 0
        late = 0 if first else int(rng.integers(self._spec.window))
        kept = self._keyframes(draw_bank(clip, self._spec, noise, rng), span, late)
        bank, frames = next(part for part in self._banks(kept, span) if moment in part[1])
        noted = [frame for frame, _ in clip.notes if span.start <= frame < moment - self._catch_up]
        if noted and rng.random() < noise.forget:
            last = int(rng.choice(noted))
            bank, frames = self._aged(bank, last, rng), range(max(frames.start, last + self._catch_up), frames.stop)
        instruction = self._renumbered(clip, span.start, rng)
        passage = _Passage(clip, span.start, instruction, bank, self._others(clip, span, rng), noise, first)
        events = [*(frame for frame, _ in clip.notes), *clip.failures, span.start]
        anywhere = draw_moments(clip, self._spec, rng, frames, events)
        near = draw_moments(clip, self._spec, rng, [frame for frame in focus if frame in frames] or frames)
        others = self._counterfactuals.at(clip, focus[0]) if focus and focus[0] in frames else []

        def calls() -> Iterator[TrainingCall]:
            while True:
                when = next(near if rng.random() < AT_NOTE else anywhere)
                which = rng.integers(len(others) + 1) if others and when[0] in focus else 0
                yield self._call(replace(passage, clip=[clip, *others][which]), *when, rng)

        return bank, calls()

    def _focus(self, clip: CorpusEpisode, rng: np.random.Generator) -> list[int]:
        """The taught frames from a crucial one on."""
        if not clip.crucial:
            return []
        frame = int(rng.choice(clip.crucial[rng.integers(len(clip.crucial))]))
        return [int(at) for at in np.intersect1d(clip.taught, range(frame, frame + self._spec.window))]

    def replay(self, clip: CorpusEpisode) -> Iterator[Drawn]:
        """Back-to-back calls, with the labelled bank and notes."""
        window, rng = self._spec.window, np.random.default_rng(0)
        for span in clip.spans:
            for bank, frames in self._banks(self._keyframes(list(clip.keyframes), span, 0), span):
                passage = _Passage(clip, span.start, clip.instruction_at(span.start), bank)
                ends = [end for end in clip.taught[::window].tolist() if end in frames]
                yield bank, iter([self._call(passage, end, end - window, rng) for end in ends])

    def _keyframes(self, kept: list[int], span: range, late: int) -> list[int]:
        """An instruction's. The first call under it gives the first."""
        first = min(span.start + late, span.stop - 1) if span.start else 0
        return [first, *(frame for frame in kept if first + self._spec.merge_frames < frame < span.stop)]

    def _banks(self, kept: list[int], span: range) -> Iterator[tuple[list[int], range]]:
        """Between one loss of keyframes and the next: the bank, and the frames at which a call that sees it may end."""
        capacity, start, gone = self._spec.capacity, span.start, 0
        while gone + capacity < len(kept):
            stop = min(kept[gone + capacity] + self._spec.window, span.stop)
            yield kept[gone : gone + capacity], range(start, stop)
            start, gone = stop, evicted(gone + capacity + 1, capacity)
        yield kept[gone:], range(start, span.stop)

    def _aged(self, bank: list[int], noted: int, rng: np.random.Generator) -> list[int]:
        """As if the work up to a note had gone on for longer: its start has left, and its keyframes may repeat."""
        old, new = [frame for frame in bank if frame <= noted], [frame for frame in bank if frame > noted]
        room = self._spec.capacity - len(new) if len(old) > 1 and rng.random() < 0.5 else len(old)
        count = int(rng.integers(room + 1))
        return [*((old[1:] or old) * count)[::-1][:count][::-1], *new]

    def _renumbered(self, clip: CorpusEpisode, start: int, rng: np.random.Generator) -> str:
        """A count's large first value is copied and never read, so any other large number does as well."""
        instruction, counts = clip.instruction_at(start), self._words.counts
        changes = (split_change(change) for _, change in clip.notes)
        large = {
            value: counts[key] for key, value in changes if key in counts and (count_in(value) or 0) >= counts[key]
        }

        def other(number: str) -> str:
            swapped = number in large and rng.random() < 0.7
            return str(int(large[number] * (LARGEST_NUMBER / large[number]) ** rng.random())) if swapped else number

        return NUMBER.sub(lambda number: other(number[0]), instruction)

    def _others(self, clip: CorpusEpisode, span: range, rng: np.random.Generator) -> tuple[Note, ...]:
        """What a named memory might hold: other tasks' notes, and old values of those that this one will set."""
        if rng.random() >= self._recipe.noise.other_notes:
            return ()
        first: dict[str, bool] = {}  # by key, whether the episode has yet to use it, and will begin by setting it
        for frame, change in clip.notes:
            key, value = split_change(change)
            first.setdefault(key, frame >= span.start and bool(value) and value not in COUNTS)
        keys = [key for key in self._values if first.get(key, True)]
        chosen = rng.permutation(keys)[: rng.integers(1, MAX_OTHERS + 1)].tolist()
        return tuple(Note(key, str(rng.choice(self._values[key]))) for key in chosen)

    def _call(self, passage: _Passage, end: int, seen: int, rng: np.random.Generator) -> TrainingCall:
        clip, spec = passage.clip, self._spec
        seen = max(seen, passage.first) if end > passage.first else passage.first - 1
        call = call_at(clip, passage.bank, spec, end, seen, first=passage.first)
        notes, due = self._notes(passage, end, seen, rng)
        return replace(
            call,
            instruction=passage.instruction,
            notes=tuple(notes),
            ages=tuple(round((seen - frame) * spec.period, 3) for frame in passage.bank[: call.known]),
            status=_status(clip, range(call.recent.start - GRACE, end + 1)),
            changes=tuple(due),
            labels=clip,
        )

    def _notes(
        self, passage: _Passage, end: int, seen: int, rng: np.random.Generator
    ) -> tuple[Iterable[Note], list[str]]:
        """Those that the call is shown, and the changes that it must make."""
        clip, noise = passage.clip, passage.noise
        notes, due = {note.key: note for note in passage.others}, dict[str, str]()
        for frame, change in clip.notes:
            key, value = split_change(change)
            if frame > end or key in due:
                continue
            own, shown = frame >= passage.start, value
            # A count is due only while its cause is in view. A planner that may catch up on one counts twice.
            patience = self._spec.window - 1 + GRACE if value in COUNTS else self._catch_up
            if own and end - frame <= patience:
                # One frame often leaves it in doubt, so the call that ended there may or may not have written it.
                missed = 0.5 if frame == seen else 0.75 if frame == seen + 1 else noise.late_note
                written = frame <= seen + (noise.jitter > 0) and seen >= passage.start
                written = written and not (noise.jitter and rng.random() < missed)
                if written and value and key not in self._words.counts and rng.random() < noise.wrong_note:
                    shown = str(rng.choice(self._values.get(key, [value])))
                if not written or shown != value:
                    due[key] = self._words.spelt(change, clip.instruction_at(frame))
                if not written:
                    continue
            elif (
                own
                and key not in self._words.counts
                and rng.random() < noise.drop
                and frame > min(passage.bank, default=end)
            ):
                notes.pop(key, None)  # it was never written, and the keyframes must serve
                continue
            old = notes.pop(key, None)
            if shown := changed(old.value if old else "", shown):
                late = rng.integers(patience) if rng.random() < noise.late_note else 0
                rested = frame + late + (rng.integers(-1, 2) if rng.random() < noise.jitter else 0)
                age = round(max(0, seen - rested) * self._spec.period, 3) if own else EARLIER
                notes[key] = Note(key, shown, frame, age)
        listed = list(notes.values())[-MAX_NOTES:]
        if noise.other_notes:  # in a short episode, an old note's place in the list would give away which is asked for
            listed.sort(key=lambda note: rng.random() if note.age == EARLIER else 1)
        return listed, list(due.values())[:MAX_CHANGES]


def _switches(clip: CorpusEpisode) -> Iterator[tuple[int, tuple[str, int]]]:
    """The frame at which each subtask falls due, with its instruction and the subtask before it, or -1."""
    for span in clip.spans:
        before = np.append(-1, clip.subtasks[span][:-1])
        for at in np.flatnonzero((clip.subtasks[span] != before) & (clip.subtasks[span] != UNTAUGHT)).tolist():
            yield span[at], (clip.instruction_at(span.start), int(before[at]))


def _status(clip: CorpusEpisode, frames: range) -> Status:
    if any(frame in frames for frame in clip.failures):
        return FAILED
    return SUCCEEDED if any(frame in frames for frame in clip.successes) else UNDER_WAY
