"""Subtasks as a vision-language model proposes them."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from predimem.core.config import read_text
from predimem.core.errors import AnswerError, InputError
from predimem.core.messages import DONE, WATCH, clean_subtask
from predimem.core.protocols import Planner
from predimem.core.settings import Settings
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import Span
from predimem.data.frame_grid import Grid
from predimem.data.labels.replay import Replay, UnfitEpisodeError, fit_grid, frames_of, replay
from predimem.planner.chat.address import parse_address
from predimem.planner.chat.planner import TIMEOUT
from predimem.planner.chat.segmenter import Segmenter
from predimem.planner.loading import PlannerSource
from predimem.planner.prompt import MAX_INSTRUCTION_LENGTH

MAX_SUBTASKS = 500


def read_subtasks(path: Path) -> tuple[str, ...]:
    """One to a line."""
    subtasks: dict[str, str] = {}
    for number, line in enumerate(read_text(path, "the list of subtasks").splitlines(), 1):
        try:
            text = clean_subtask(line) if line.strip() else ""
        except AnswerError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        if text:
            subtasks.setdefault(text.casefold(), text.lower() if text.lower() in (WATCH, DONE) else text)
    if not 0 < len(subtasks) <= MAX_SUBTASKS:
        raise InputError(f"{path} must list 1 to {MAX_SUBTASKS} subtasks, one to a line, and has {len(subtasks)}")
    return tuple(subtasks.values())


class Proposer:
    """A served model that is no planner labels many frames in a call. Any other is replayed as a planner.

    The model is loaded when the first episode needs it.

    Args:
        every: Seconds between the moments that it judges.
    """

    def __init__(self, reader: PlannerSource, allowed: tuple[str, ...], every: float) -> None:
        own = reader.manifest.subtasks
        spelt = {text.casefold(): text for text in own}
        self._allowed = tuple(spelt.get(text.casefold(), text) for text in allowed)
        reader.manifest.limited_to(self._allowed)
        self._reader = reader
        self._planner: Planner | None = None
        self._segmenter: Segmenter | None = None
        if reader.briefed:
            self._segmenter = Segmenter(parse_address(reader.spec), reader.timeout or TIMEOUT, self._allowed or own)
        self._settings = Settings(memory=reader.manifest.trained_with, spec=reader.info.spec, planner_latency=every)
        # A schema holds a model to the list without showing it. One that was trained on its list needs no telling.
        self._hint = f" The subtasks are: {'; '.join(allowed)}." if allowed and not own else ""
        self.author = f"model-labelled by {reader.info}"

    def propose(self, episode: StoredEpisode) -> tuple[Span, ...]:
        if self._segmenter:
            return self._segment(episode, self._segmenter)
        self._planner = self._planner or replace(self._reader, subtasks=self._allowed).load()
        hinted = episode.info.instruction + self._hint
        instruction = hinted if len(hinted) <= MAX_INSTRUCTION_LENGTH else ""
        run = replay(episode, self._planner, self._reader.info.cameras, self._settings, instruction)
        if not (spans := spans_from(run)):
            raise UnfitEpisodeError(f"the planner gave no answer in {episode.path}: {run.failure}")
        return spans

    def _segment(self, episode: StoredEpisode, segmenter: Segmenter) -> tuple[Span, ...]:
        info, cameras = episode.info, self._reader.info.cameras
        grid = fit_grid(episode, cameras, self._settings.spec.period)
        told = {0: info.instruction} | {grid.place(each.start): each.instruction for each in info.instructions}
        places = moments(grid, {*grid.keyframes(info), *told}, self._settings.planner_latency)
        shown = Grid(grid.frames[places], np.array(places), grid.times[places], grid.period)  # numbered by place
        found: dict[int, str] = {}
        frames = frames_of("", episode, cameras, shown)
        for first, part in groupby(frames, lambda frame: max(at for at in told if at <= frame.number)):
            try:
                found |= segmenter.segment(told[first], part)
            except AnswerError as error:
                raise UnfitEpisodeError(f"the planner gave no answer in {episode.path}: {error}") from None
        return _spans(sorted(found.items()), grid)


def moments(grid: Grid, events: Iterable[int], every: float) -> list[int]:
    """Places: the events, since a subtask mostly ends at one; and between them, one about `every` so many seconds."""
    known, places = sorted({0, *events, len(grid) - 1}), {0}
    for start, end in pairwise(known):
        steps = max(1, round((end - start) * grid.period / every))
        places |= {start + round(step * (end - start) / steps) for step in range(1, steps + 1)}
    return sorted(places)


def spans_from(run: Replay) -> tuple[Span, ...]:
    """A span starts where the model first saw it due. One odd answer between two that agree is a slip."""
    answers = [(place, said) for place, said in run.answers if said]
    for at in range(1, len(answers) - 1):
        if answers[at - 1][1] == answers[at + 1][1]:
            answers[at] = (answers[at][0], answers[at - 1][1])
    return _spans(answers, run.grid)


def _spans(answers: Iterable[tuple[int, str]], grid: Grid) -> tuple[Span, ...]:
    starts = [next(same) for _, same in groupby(answers, key=lambda answer: answer[1])]
    return tuple(
        Span(start=int(grid.frames[place]) if index else 0, subtask=said) for index, (place, said) in enumerate(starts)
    )
