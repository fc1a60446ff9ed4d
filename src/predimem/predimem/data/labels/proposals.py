"""Subtasks as a vision-language model proposes them."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path

from predimem.core.config import read_text
from predimem.core.errors import AnswerError, InputError
from predimem.core.messages import DONE, WATCH, clean_subtask
from predimem.core.protocols import Planner
from predimem.core.settings import Settings
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import Span
from predimem.data.labels.replay import Replay, UnfitEpisodeError, replay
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
    """The model is loaded when the first episode needs it."""

    def __init__(self, reader: PlannerSource, allowed: tuple[str, ...], every: float) -> None:
        own = reader.manifest.subtasks
        spelt = {text.casefold(): text for text in own}
        self._allowed = tuple(spelt.get(text.casefold(), text) for text in allowed)
        reader.manifest.limited_to(self._allowed)
        self._reader = reader
        self._planner: Planner | None = None
        self._settings = Settings(memory=reader.manifest.trained_with, spec=reader.info.spec, planner_latency=every)
        # A schema holds a model to the list without showing it. One that was trained on its list needs no telling.
        self._hint = f" The subtasks are: {'; '.join(allowed)}." if allowed and not own else ""
        self.author = f"model-labelled by {reader.info}"

    def propose(self, episode: StoredEpisode) -> tuple[Span, ...]:
        self._planner = self._planner or replace(self._reader, subtasks=self._allowed).load()
        hinted = episode.info.instruction + self._hint
        instruction = hinted if len(hinted) <= MAX_INSTRUCTION_LENGTH else ""
        run = replay(episode, self._planner, self._reader.info.cameras, self._settings, instruction)
        if not (spans := spans_from(run)):
            raise UnfitEpisodeError(f"the planner gave no answer in {episode.path}: {run.failure}")
        return spans


def spans_from(run: Replay) -> tuple[Span, ...]:
    """A span starts where the model first saw it due. One odd answer between two that agree is a slip."""
    answers = [(place, said) for place, said in run.answers if said]
    for at in range(1, len(answers) - 1):
        if answers[at - 1][1] == answers[at + 1][1]:
            answers[at] = (answers[at][0], answers[at - 1][1])
    starts = [next(same) for _, same in groupby(answers, key=lambda answer: answer[1])]
    return tuple(
        Span(start=int(run.grid.frames[place]) if index else 0, subtask=said)
        for index, (place, said) in enumerate(starts)
    )
