"""Draws the planner calls that a demonstration could have led to, with their right answers."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from predimem.core.notes import Note, Status
from predimem.core.settings import MemorySpec, Settings
from predimem.memory.even import evenly_spaced
from predimem.memory.events import is_new_event, most_crowded
from predimem.memory.votes import cluster
from predimem.training.corpus import UNTAUGHT, CorpusEpisode
from predimem.training.recipe import BankNoise, Recipe

# A keyframe's moment is often uncertain by a frame. Were only the window that holds it to list it, two windows
# could each leave it to the other; so a window that opens just after it lists its own first frame, where
# the merge rule will make one keyframe of the two.
GRACE = 1
NEAR_SWITCH = 0.4  # the share of calls drawn from around a change of subtask, where answers matter most
SECOND_VOTE = 0.25  # the share of nominations that an overlapping window repeats


@dataclass(frozen=True)
class TrainingCall:
    known: int  # how many of the bank's keyframes it sees
    recent: range
    subtask: int
    positions: tuple[int, ...]
    others: tuple[int, ...] = ()  # the keyframes that it sees after those, where the bank has since changed
    instruction: str = ""  # unless it is the episode's first
    # Only with notes:
    notes: tuple[Note, ...] = ()
    ages: tuple[float, ...] = ()
    status: Status | None = None
    changes: tuple[str, ...] = ()
    labels: CorpusEpisode | None = field(default=None, compare=False)  # its frames', which may be counterfactual


Drawn = tuple[list[int], Iterator[TrainingCall]]  # a bank, and calls under one instruction that share it


def draw_episode(clip: CorpusEpisode, recipe: Recipe, rng: np.random.Generator) -> Drawn:
    """A bank as it might be at an instruction's end, and calls without end."""
    kept: list[int] = []
    if recipe.memory in ("keyframes", "fifo"):
        kept = draw_bank(clip, recipe.spec, recipe.noise, rng)
    elif recipe.memory in ("votes", "memer"):
        votes = _nominate(clip, recipe.noise, rng)
        kept = sorted(votes + [vote for vote in votes if rng.random() < SECOND_VOTE])
    span = clip.span_at(int(rng.choice(clip.taught)) if clip.instructions else 0)
    return _calls(clip, kept, recipe, span, draw_moments(clip, recipe.spec, rng, span))


def replay_episode(clip: CorpusEpisode, recipe: Recipe) -> Iterator[Drawn]:
    """The labelled bank, and back-to-back calls."""
    window, kept = recipe.spec.window, [] if recipe.memory == "recent" else list(clip.keyframes)
    for span in clip.spans:
        ends = [end for end in clip.taught[::window].tolist() if end in span]
        yield _calls(clip, kept, recipe, span, [(end, end - window) for end in ends])


def _calls(
    clip: CorpusEpisode, kept: list[int], recipe: Recipe, span: range, moments: Iterable[tuple[int, int]]
) -> Drawn:
    bank = recall(kept, recipe, span.stop + (-1 if recipe.memory == "even" else recipe.spec.window))
    calls = (call_at(clip, bank, recipe.spec, end, seen, recall(kept, recipe, seen)) for end, seen in moments)
    return bank, (replace(call, instruction=clip.instruction_at(span.start)) for call in calls) if span.start else calls


def recall(kept: Sequence[int], recipe: Recipe, seen: int) -> list[int]:
    """The bank after the call whose newest frame was `seen`, from an episode's votes or merged nominations."""
    spec, so_far = recipe.spec, [frame for frame in kept if frame <= seen]
    if recipe.memory in ("votes", "memer"):
        medians = cluster(so_far, spec.vote_gap, upper=recipe.memory == "votes")
        return [frame for frame in medians if frame <= seen - spec.window][-spec.capacity :]
    if recipe.memory == "even":
        return evenly_spaced(seen, spec)
    if recipe.memory == "fifo":
        return so_far[-spec.capacity :]
    bank = so_far[: spec.capacity]
    for frame in so_far[spec.capacity :]:
        bank.append(frame)
        bank.remove(most_crowded(bank))
    return bank


def draw_bank(clip: CorpusEpisode, spec: MemorySpec, noise: BankNoise, rng: np.random.Generator) -> list[int]:
    """The labels as a running planner might nominate them, through the merge rule that the memory applies."""
    bank: list[int] = []
    for frame in sorted(_nominate(clip, noise, rng)):
        if is_new_event(frame, bank, spec):
            bank.append(frame)
    return bank


def _nominate(clip: CorpusEpisode, noise: BankNoise, rng: np.random.Generator) -> list[int]:
    nominated = [int(frame) for frame in np.flatnonzero(rng.random(len(clip)) < noise.add)]
    for frame in clip.keyframes:
        if frame == 0:
            nominated.append(0)  # the first call has no other frame to choose
        elif rng.random() >= noise.drop:
            jitter = int(rng.choice((-1, 1))) if rng.random() < noise.jitter else 0
            nominated.append(min(frame + jitter, len(clip) - 1))
    return nominated


def call_at(  # noqa: PLR0913, PLR0917
    clip: CorpusEpisode,
    bank: list[int],
    spec: MemorySpec,
    end: int,
    seen: int,
    held: list[int] | None = None,
    *,
    first: int = 0,
) -> TrainingCall:
    """The call whose newest frame is `end`, after one whose newest frame was `seen`.

    Args:
        held: Its keyframes, unless they are simply those of `bank` up to `seen`.
        first: The earliest frame that its window may show.
    """
    held = [frame for frame in bank if frame <= seen] if held is None else held
    known = next((at for at, frame in enumerate(held) if bank[at : at + 1] != [frame]), len(held))
    recent = range(max(first, end - spec.window + 1), end + 1)
    earliest = recent.start - min(GRACE, spec.merge_frames)
    listed = {max(frame - recent.start, 0) + 1 for frame in clip.keyframes if earliest <= frame <= end}
    return TrainingCall(known, recent, int(clip.subtasks[end]), tuple(sorted(listed)), tuple(held[known:]))


def draw_moments(
    clip: CorpusEpisode, spec: MemorySpec, rng: np.random.Generator, frames: Sequence[int], events: Iterable[int] = ()
) -> Iterator[tuple[int, int]]:
    """The newest frames of a call that ends in `frames`, and of the one before it. `events` matter as switches do."""
    taught = np.intersect1d(clip.taught, frames)
    switches = np.intersect1d([0, *(np.flatnonzero(np.diff(clip.subtasks)) + 1), *events], taught)
    usual = min(spec.window, math.ceil(Settings().planner_latency / spec.period))
    while True:
        if rng.random() < NEAR_SWITCH and len(switches):
            end = int(np.clip(rng.choice(switches) + rng.integers(-2, 3 * spec.window), frames[0], frames[-1]))
        else:
            end = int(taught[rng.integers(len(taught))])
        if clip.subtasks[end] == UNTAUGHT:
            continue
        # At the paper's rate a call brings the usual number of new frames or one less; at another, any number.
        fewest, most = (max(1, usual - 1), usual) if rng.random() < 0.85 else (1, spec.window)
        seen = end - int(rng.integers(fewest, most + 1))
        yield end, max(seen, 0) if end else -1
