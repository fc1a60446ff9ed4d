"""What `predimem trials --console` and the page say to each other."""

from typing import Literal

from pydantic import Field

from predimem.core.config import Config
from predimem.data.robot_task import MAX_LINE

TOPIC = "predimem/trial/status"  # `TrialStatus` as JSON in a std_msgs/String
SERVICE = "predimem/trial/answer"  # predimem_interfaces/AnswerTrial, with an `Answer` as JSON


class TrialQuestion(Config):
    text: str
    choices: tuple[str, ...] = ()  # with none, it is answered in words


class TrialStatus(Config):
    version: Literal[1] = 1
    turn: str  # changes with each question, so that an answer cannot fall to the next
    lines: tuple[str, ...]  # what the runner has said since the last answer
    briefing: dict[str, tuple[str, ...]]
    stages: tuple[str, ...]
    finished: int  # the stages that have been marked so far
    question: TrialQuestion | None  # None during a rollout
    rehearsal: bool = False
    over: bool = False  # the runner is leaving, and the console with it
    scores: tuple[tuple[str, ...], ...] = ()  # then; a table whose first row has the headings


class TrialAnswer(Config):
    turn: str
    text: str = Field(default="", max_length=MAX_LINE)  # a choice, or the words
    finished: int | None = Field(default=None, ge=0)  # during a rollout, in place of an answer
