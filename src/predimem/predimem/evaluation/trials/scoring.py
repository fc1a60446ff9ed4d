"""From the operator's marks to the same results that a simulation gives."""

from pathlib import Path

from predimem.evaluation.results import Report
from predimem.evaluation.trials.log import Attempt, OperatorMarks, TrialLog
from predimem.monitor.result import EpisodeResult, Outcome, with_problem

METHODS = "methods"
_SAID_DONE = ("unjudged", "success", "incomplete")  # the last two come from the arena's referee, in a rehearsal


def judge(rollout: EpisodeResult, stages: tuple[str, ...], marks: OperatorMarks) -> EpisodeResult:
    """`Monitor`'s rule, with the operator as the referee."""
    reached = marks.finished == len(stages) and marks.goal_holds and not marks.violation
    outcome: Outcome
    if marks.violation:
        outcome, reason = "violation", marks.violation
    elif rollout.outcome not in _SAID_DONE:
        outcome, reason = "timeout", rollout.reason
    elif marks.finished < len(stages):
        outcome, reason = "incomplete", f"the planner said done before the stage: {stages[marks.finished]}"
    elif not marks.goal_holds:
        outcome, reason = "incomplete", "the planner said done while the goal did not hold"
    else:
        outcome, reason = "success", ""
    reason = reason if outcome == "timeout" else with_problem(reason, rollout.events)
    verdict = {"success": outcome == "success", "outcome": outcome, "reason": reason, "goal_reached": reached}
    return rollout.model_copy(update=verdict | {"stages": stages, "finished": marks.finished, "unaided": marks.unaided})


def episode_of(log: TrialLog, attempt: Attempt) -> EpisodeResult:
    """A void attempt is a cancelled or faulted episode: it is among the errors, and in no score."""
    rollout, stages = attempt.rollout, attempt.setup.stages
    if rollout:  # in a rehearsal the arena's referee has timed the stages of another task
        rollout = rollout.model_copy(update={"events": tuple(e for e in rollout.events if e.kind != "stage")})
    if rollout and attempt.marks:
        return judge(rollout, stages, attempt.marks).model_copy(update=_names(log, attempt))
    empty = {"episode": "", "seconds": 0, "subtasks": (), "keyframes": (), "decisions": (), "events": ()}
    void = {
        "outcome": "fault" if rollout and rollout.outcome == "fault" else "cancelled",
        "reason": f"void: {attempt.void}",
        "success": False,
        "goal_reached": False,
        "stages": stages,
        "finished": 0,
    }
    return EpisodeResult.model_validate((dict(rollout) if rollout else empty) | void | _names(log, attempt))


def _names(log: TrialLog, attempt: Attempt) -> dict[str, object]:
    # The name travels with a result file, so that a rehearsal's cannot pass for a robot's.
    task = f"rehearsal/{attempt.task}" if log.study.emulate else attempt.task
    return {"task": task, "seed": attempt.seed, "instruction": log.study.task(attempt.task).instruction}


def reports(log: TrialLog) -> dict[str, Report]:
    """Each method's result so far."""
    found = {}
    for entry in log.study.methods:
        settled = [attempt for attempt in log.attempts if attempt.method == entry.name and attempt.verdicts]
        report = Report.build((episode_of(log, attempt) for attempt in settled), entry.method)
        # Those of the robot's machine, wherever the folder is read.
        found[entry.name] = report.model_copy(update={"versions": settled[-1].versions}) if settled else report
    return found


def save_reports(log: TrialLog) -> dict[str, Path]:
    paths = {}
    for name, report in reports(log).items():
        folder = log.folder / METHODS / name
        folder.mkdir(parents=True, exist_ok=True)
        paths[name] = report.save(folder)
    return paths
