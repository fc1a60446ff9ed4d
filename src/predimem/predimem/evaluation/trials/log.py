"""The log of a study: a file for each attempt at a trial, which is on the disk before the robot starts."""

import os
import time
from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from predimem.core.config import Config, read_json
from predimem.core.errors import InputError
from predimem.core.files import replacing
from predimem.core.identity import versions
from predimem.data.robot_task import SetUp
from predimem.evaluation.trials.plan import STUDY_FILE, Trial, TrialStudy
from predimem.monitor.result import MAX_REPORT_BYTES, EpisodeResult

ATTEMPTS = "attempts"
_REMEDY = "restore the folder from a copy"


def _now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def ran_its_course(rollout: EpisodeResult) -> bool:
    return rollout.outcome not in ("cancelled", "fault")


class OperatorMarks(Config):
    """What the operator saw."""

    finished: int = Field(ge=0)  # stages, in order and before anything forbidden
    violation: str = ""
    goal_holds: bool = False
    unaided: int | None = Field(default=None, ge=0)  # if the operator stepped in, the stages finished before that


class TrialVerdict(Config):
    time: str = Field(default_factory=_now)
    marks: OperatorMarks | None = None
    void: str = ""  # why the attempt does not count

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> "TrialVerdict":
        if bool(self.marks) == bool(self.void):
            raise ValueError("a verdict has either marks or, as void, a reason")
        return self


class Attempt(Config):
    version: Literal[1] = 1
    number: int
    task: str
    seed: int
    method: str
    started: str = Field(default_factory=_now)
    versions: dict[str, str]
    setup: SetUp
    rollout: EpisodeResult | None = None  # as the graph reported it
    verdicts: tuple[TrialVerdict, ...] = ()  # the last one stands

    @property
    def trial(self) -> Trial:
        return Trial(self.task, self.seed, self.method)

    @property
    def marks(self) -> OperatorMarks | None:
        return self.verdicts[-1].marks if self.verdicts else None

    @property
    def void(self) -> str:
        return self.verdicts[-1].void if self.verdicts else ""

    @model_validator(mode="after")
    def _marks_fit(self) -> "Attempt":
        if self.marks and self.marks.finished > len(self.setup.stages):
            raise ValueError(f"{self.marks.finished} stages are marked, and the task has {len(self.setup.stages)}")
        if self.marks and not (self.rollout and (ran_its_course(self.rollout) or self.marks.violation)):
            raise ValueError("it has marks, and no rollout that ran to its end")
        return self


class TrialLog:
    """Reads a study's folder. Only the holder of the folder's lock (`files.resumable`) may write."""

    def __init__(self, folder: Path) -> None:
        if not (folder / STUDY_FILE).is_file():
            raise InputError(f"{folder} has no {STUDY_FILE}; give the --out of an earlier `predimem trials`")
        self.folder = folder
        self.study = read_json(TrialStudy, folder / STUDY_FILE, "the study", MAX_REPORT_BYTES)
        self.order = self.study.order()
        self.attempts: list[Attempt] = []
        left = set(self.order)
        for number in range(1, len(list((folder / ATTEMPTS).glob("[0-9]" * 6 + ".json"))) + 1):
            path = self._path(number)
            if not path.exists():
                raise InputError(f"{path} is missing, and later attempts are not; {_REMEDY}")
            attempt = read_json(Attempt, path, "the attempt", MAX_REPORT_BYTES)
            if attempt.number != number or attempt.trial not in left:
                raise InputError(f"{path} is from another study, or repeats a trial that has its marks; {_REMEDY}")
            if attempt.marks:
                left.remove(attempt.trial)
            self.attempts.append(attempt)

    def left(self) -> list[Trial]:
        marked = {attempt.trial for attempt in self.attempts if attempt.marks}
        return [trial for trial in self.order if trial not in marked]

    def begin(self, trial: Trial) -> Attempt:
        setup, number = self.study.task(trial.task).draw(trial.seed), len(self.attempts) + 1
        return self._save(Attempt(number=number, versions=versions(), setup=setup, **trial._asdict()))

    def end(self, rollout: EpisodeResult) -> Attempt:
        """Keeps the last attempt's rollout. One that did not run to its end is void."""
        reason = f"{rollout.outcome}: {rollout.reason}".removesuffix(": ")
        return self._amend(rollout=rollout, verdicts=() if ran_its_course(rollout) else (TrialVerdict(void=reason),))

    def decide(self, verdict: TrialVerdict) -> Attempt:
        """Settles the last attempt, or corrects it. What was said before stays in its file."""
        return self._amend(verdicts=(*self.attempts[-1].verdicts, verdict))

    def _amend(self, **changes: object) -> Attempt:
        return self._save(Attempt.model_validate(dict(self.attempts[-1]) | changes))

    def _save(self, attempt: Attempt) -> Attempt:
        path = self._path(attempt.number)
        path.parent.mkdir(exist_ok=True)
        # Synced: a trial costs minutes of someone's day, and robots have their power cut.
        with replacing(path) as scratch:
            scratch.write_bytes(attempt.model_dump_json(indent=1).encode() + b"\n")
            _sync(scratch)
        for other in (path.parent, self.folder / STUDY_FILE, self.folder):
            _sync(other)
        self.attempts[attempt.number - 1 :] = [attempt]
        return attempt

    def _path(self, number: int) -> Path:
        return self.folder / ATTEMPTS / f"{number:06d}.json"


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
