"""Judges the decisions that need an old fact. Each becomes an event, so that it reaches a result over ROS too."""

from collections.abc import Iterator

from predimem.core.messages import DONE, WATCH
from predimem.core.protocols import Progress
from predimem.monitor.result import EventKind


class RecallJudge:
    """What the robot did decides. Where that is cut short, the planner's answers tell its fault from the policy's."""

    def __init__(self) -> None:
        self._question: range | None = None
        self._judged = 0
        self._acting = False  # the last answer was one that moves the arms
        self._erred = False

    def hear(self, subtask: str, progress: Progress) -> None:
        if self._question is None:
            return
        self._acting = subtask not in (WATCH, DONE)
        due = progress.stages[self._question.start : min(progress.finished + 1, self._question.stop)]
        self._erred |= self._acting and subtask not in due

    def update(self, progress: Progress) -> Iterator[tuple[EventKind, str]]:
        """The next instruction comes only once the last has been carried out."""
        if progress.question == self._question:
            return
        if self._question is not None:
            yield "recalled", self._text(progress)
        self._question, self._acting, self._erred = progress.question, False, False

    def end(self, progress: Progress) -> Iterator[tuple[EventKind, str]]:
        if (question := self._question) is not None:
            if progress.finished >= question.stop and not (progress.violation and self._erred):
                yield "recalled", self._text(progress)
            elif self._erred or not self._acting:
                yield "forgotten", self._text(progress)
        self._question = None
        while self._judged < len(progress.questions):
            yield "unasked", self._text(progress)

    def _text(self, progress: Progress) -> str:
        """The right answer to the next question that has no verdict."""
        question, self._judged = progress.questions[self._judged], self._judged + 1
        return ", ".join(progress.stages[question.start : question.stop])
