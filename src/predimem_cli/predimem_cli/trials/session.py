"""One sitting at the robot: set up, run, mark, and on to the next trial."""

from collections.abc import Callable
from pathlib import Path

from predimem.core.errors import InputError, PrediMemError
from predimem.data.robot_task import one_line
from predimem.evaluation.trials.log import Attempt, OperatorMarks, TrialLog, TrialVerdict, ran_its_course
from predimem.evaluation.trials.plan import Trial
from predimem.evaluation.trials.scoring import judge, save_reports
from predimem.monitor.result import EpisodeResult
from predimem_cli.trials.dialogue import Dialogue
from predimem_cli.trials.views import describe_help

ROLLOUTS = "rollouts"

# Runs a trial in a new folder, and gives its result with the signal that ended it, or 0.
Robot = Callable[[Trial, Path], tuple[EpisodeResult, int]]


class TrialSession:
    """All that it knows is in the log, so a session that is killed anywhere is taken up by the next."""

    def __init__(self, log: TrialLog, robot: Robot, dialogue: Dialogue) -> None:
        self._log = log
        self._robot = robot
        self._dialogue = dialogue

    def run(self) -> int:
        """Until the trials are done or the operator leaves. Returns the signal that ended a rollout, or 0."""
        try:
            self._settle_interrupted()
            while True:
                save_reports(self._log)
                trial = next(iter(self._log.left()), None)
                choice = self._offer(trial)
                if choice == "correct":
                    self._correct(self._log.attempts[-1])
                elif choice == "quit" or trial is None:
                    return 0
                elif signal := self._attempt(trial):
                    return signal
        except EOFError:
            return 0
        finally:
            save_reports(self._log)

    def _settle_interrupted(self) -> None:
        if not self._log.attempts or (last := self._log.attempts[-1]).verdicts:
            return
        if last.rollout is None:
            self._void("interrupted: the runner ended during the rollout")
        else:
            self._dialogue.say(f"{self._title(last.trial)} ran at {last.started}, and has no marks yet.", "bold")
            self._mark(last, last.rollout)

    def _offer(self, trial: Trial | None) -> str:
        answers = {"": "go", "q": "quit", "quit": "quit"}
        keys = ["Enter starts it", "q quits"] if trial else ["Enter ends"]
        if self._log.attempts and self._can_correct(self._log.attempts[-1]):
            answers |= {"c": "correct", "correct": "correct"}
            keys.insert(1, "c corrects the last marks")
        self._dialogue.say()
        if trial:
            task = self._log.study.task(trial.task)
            self._dialogue.say(self._title(trial), "bold")
            self._dialogue.tell(task, task.draw(trial.seed))
        else:
            self._dialogue.say("Every trial has its marks.", "bold")
        return self._dialogue.choose(f"{', '.join(keys)}:", answers, "with one of those keys")

    def _attempt(self, trial: Trial) -> int:
        attempt = self._log.begin(trial)
        try:
            rollout, signal = self._robot(trial, self._log.folder / ROLLOUTS / f"{attempt.number:06d}")
        except KeyboardInterrupt:
            self._void("interrupted: Ctrl-C")
            raise
        except PrediMemError as error:
            self._void(f"fault: {one_line(str(error))}")
            if isinstance(error, InputError):  # it would only fail again
                raise
            self._dialogue.forget_keys()
            return 0
        attempt = self._log.end(rollout)
        if attempt.void:
            self._say_void(attempt)
        if not signal:
            self._dialogue.forget_keys()
            if self._can_correct(attempt):
                self._correct(attempt)
        return signal

    @staticmethod
    def _can_correct(attempt: Attempt) -> bool:
        rollout = attempt.rollout
        return rollout is not None and (ran_its_course(rollout) or bool(rollout.seconds and attempt.setup.forbidden))

    def _correct(self, attempt: Attempt) -> None:
        if (rollout := attempt.rollout) is None:
            return
        self._dialogue.say(f"\nMarks for {self._title(attempt.trial).lower()}", "bold")
        # Stopping a robot that has gone wrong must not erase its failure: in simulation the referee ends it there.
        failed = "It was cut short. Had anything forbidden happened by then?"
        if ran_its_course(rollout) or self._dialogue.confirm(failed):
            self._mark(attempt, rollout)
        elif attempt.marks:
            self._void(self._dialogue.reason())

    def _mark(self, attempt: Attempt, rollout: EpisodeResult) -> None:
        answers = {"y": "save", "yes": "save", "n": "again", "no": "again", "v": "void", "void": "void"}
        while True:
            marks = self._dialogue.marks(attempt.setup, rollout)
            if not ran_its_course(rollout) and not marks.violation:
                self._void(attempt.verdicts[0].void)
                return
            self._describe(attempt, rollout, marks)
            choice = self._dialogue.choose("Save? [y, n to mark again, v to void the trial]", answers, "y, n or v")
            if choice == "void":
                self._void(self._dialogue.reason())
            elif choice == "save":
                self._log.decide(TrialVerdict(marks=marks))
            if choice != "again":
                return

    def _describe(self, attempt: Attempt, rollout: EpisodeResult, marks: OperatorMarks) -> None:
        result = judge(rollout, attempt.setup.stages, marks)
        line = f"{result.outcome}: {result.finished} of {len(result.stages)} stages; {result.reason}".removesuffix("; ")
        if result.assisted:
            line = f"assisted: {describe_help(result)}" + ("" if result.success else f" ({line})")
        self._dialogue.say(line, "bold green" if result.success and not result.assisted else "bold red")

    def _void(self, reason: str) -> None:
        self._say_void(self._log.decide(TrialVerdict(void=reason)))

    def _say_void(self, attempt: Attempt) -> None:
        self._dialogue.say(f"Attempt {attempt.number} is void ({attempt.void}). Its trial will be repeated.", "yellow")

    def _title(self, trial: Trial) -> str:
        place = f"{self._log.order.index(trial) + 1} of {len(self._log.order)}"
        return f"Trial {place}: {trial.task}, seed {trial.seed}, method {trial.method}"
