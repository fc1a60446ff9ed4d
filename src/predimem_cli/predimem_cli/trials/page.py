"""The trials' dialogue on the console's page. The session is the same, and so is what it logs."""

import queue
import sys
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from typing import TypeVar

from rich.console import Console

from predimem.core.errors import RefusedError
from predimem.data.robot_task import SetUp, TrialTask, one_line
from predimem.evaluation.trials.log import TrialLog
from predimem_cli.trials.dialogue import Dialogue, briefing
from predimem_cli.trials.views import score_notes, score_table
from predimem_console.trial_messages import TrialAnswer, TrialQuestion, TrialStatus

T = TypeVar("T")

POLL = 0.2  # seconds
LINGER = 2.5  # seconds in which every open page is sent the scores
MAX_LINES = 8
_BUTTONS: dict[object, str] = {
    True: "Yes",
    False: "No",
    "": "None of these",
    "go": "Start the trial",
    "correct": "Correct the last marks",
    "quit": "Leave",
    "save": "Save",
    "again": "Mark again",
    "void": "Void the trial",
}


class PageDialogue(Dialogue):
    """The session's thread asks, and another brings the answers. The terminal keeps a transcript."""

    def __init__(self, screen: Console, *, rehearsal: bool = False) -> None:
        super().__init__(screen, sys.stdin)
        self.waiting: Callable[[], object] = lambda: None
        self.status = TrialStatus(
            turn="", lines=(), briefing={}, stages=(), finished=0, question=None, rehearsal=rehearsal
        )
        self._lock = threading.Lock()
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._briefed = False  # since the last answer

    def answer(self, answer: TrialAnswer) -> None:
        """Raises `RefusedError`."""
        with self._lock:
            status, question, text = self.status, self.status.question, one_line(answer.text)
            if answer.turn != status.turn:
                raise RefusedError("that question has been answered; look again")
            if question is None:
                if answer.finished is None or answer.finished > len(status.stages):
                    raise RefusedError("no question is open")
                self.status = status.model_copy(update={"finished": answer.finished})
                return
            if not text or (question.choices and text not in question.choices):
                raise RefusedError("choose one of the answers" if question.choices else "give a reason")
            # The trial's title stays through its rollout.
            lines = status.lines if self._briefed else ()
            self.status = status.model_copy(update={"turn": uuid.uuid4().hex, "question": None, "lines": lines})
            self._answers.put(text)

    def say(self, text: str = "", style: str | None = None) -> None:
        super().say(text, style)
        if text:
            self._change(lines=(*self.status.lines, one_line(text))[-MAX_LINES:])

    def tell(self, task: TrialTask, setup: SetUp) -> None:
        super().tell(task, setup)
        parts = {heading: lines for heading, lines in briefing(task, setup).items() if heading != "Watch for" and lines}
        self._change(briefing=parts, stages=setup.stages, finished=0)
        self._briefed = True

    def choose(self, question: str, answers: Mapping[str, T], hint: str) -> T:
        buttons = {_BUTTONS.get(value, str(value)): value for value in answers.values()}
        if "go" in answers.values():  # its wording is all keys
            question = "Lay the table. The robot starts disarmed." if self._briefed else ""
            if not self._briefed:
                self._change(briefing={}, stages=(), finished=0)
                buttons = {"Finish" if v == "go" else label: v for label, v in buttons.items() if v != "quit"}
        choice = buttons[
            self._put(TrialQuestion(text=question.rpartition(" [")[0] or question, choices=tuple(buttons)))
        ]
        if choice == "correct":  # the briefing on show is the next trial's
            self._change(briefing={}, stages=(), finished=0, lines=())
        return choice

    def conclude(self, log: TrialLog) -> None:
        self._change(over=True, question=None, scores=score_table(log), lines=tuple(score_notes(log)))
        time.sleep(LINGER)

    def _marked(self, setup: SetUp) -> int:
        """Marks from the rollout are taken once, so that to mark again asks for each."""
        with self._lock:
            finished = self.status.finished if self.status.stages == setup.stages else 0
            self.status = self.status.model_copy(update={"turn": uuid.uuid4().hex, "stages": (), "briefing": {}})
        if finished:
            self.say(f"You marked {finished} of {len(setup.stages)} stages during the rollout.")
        return finished

    def _ask(self, question: str) -> str:
        return self._put(TrialQuestion(text=question))

    def _put(self, question: TrialQuestion) -> str:
        self._change(turn=uuid.uuid4().hex, question=question)
        while True:
            try:
                text = self._answers.get(timeout=POLL)
            except queue.Empty:
                self.waiting()
            else:
                self._briefed = False
                super().say(f"{question.text} {text}".strip(), "cyan")
                return text

    def _change(self, **changes: object) -> None:
        with self._lock:
            self.status = self.status.model_copy(update=changes)
