"""Runs an evaluation of any suite into a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from predimem.core.errors import InputError, PrediMemError
from predimem.core.files import resumable
from predimem.core.identity import versions
from predimem.core.jobs.runner import Lost
from predimem.core.jobs.shards import Plan, Shard, Trial, sharded
from predimem.core.messages import DONE, WATCH
from predimem.core.profile import Profile
from predimem.core.settings import MAX_KEYFRAMES, Settings
from predimem.evaluation.folder import JOB_FILE, Conditions, EvaluationFolder, EvaluationJob, crashed, read_episode
from predimem.evaluation.results import RESULT_FILE, Method, Report
from predimem.evaluation.suite import Played
from predimem.monitor.result import EpisodeResult
from predimem.policy.checkpoint import read_manifest
from predimem.policy.loading import choose
from predimem_arena import models
from predimem_arena.tasks.catalogue import get_task
from predimem_cli import options, running
from predimem_cli.tables import Meter, console, print_report
from predimem_cli.worker_count import default_workers

if TYPE_CHECKING:
    from predimem_arena.workers import Evaluate

MAX_FAULTS = 3  # in a row; a server that is down would cost every episode its timeout

Perturb = Annotated[bool, typer.Option("--perturb", help="Vary light, textures, camera poses and distractors.")]


def describe(
    planner: str,
    policy: str,
    robot: Profile,
    memory: options.MemoryKind = options.MemoryKind.keyframes,
    capacity: int = MAX_KEYFRAMES,
) -> Method:
    info = models.describe_planner(planner)
    robot.require_cameras(info.cameras, f"the planner {info.name}")
    return Method(
        planner=info,
        policy=models.describe_policy(policy, robot),
        settings=Settings(memory=memory.value, spec=info.spec.capped(capacity)),
        profile=robot.name,
    )


def warn_of_strange_words(policy: str, method: Method, tasks: Sequence[str]) -> None:
    """A learned policy holds on such a word, which is worth knowing before a long run."""
    if not models.is_learned_policy(policy):
        return
    manifest, strange = read_manifest(choose(policy).folder), {}
    for task in map(get_task, tasks):
        facts = range(len(task.stories))
        subtasks = {text for fact in facts for text in task.subtasks(fact)} - {DONE, WATCH}
        texts = map(task.instruction, facts) if method.planner.name == "none" else sorted(subtasks)
        if found := manifest.strange_words(" ".join(texts)):
            strange[task.name] = found[0]
    if strange:
        (name, word), more = next(iter(strange.items())), len(strange) - 1
        others = f", nor on words of {more} more of these tasks" if more else ""
        console(stderr=True).print(
            f"warning: the policy was never trained on the word {word!r} of {name}{others}, and will hold there; "
            "train one with `predimem train policy`",
            soft_wrap=True,
        )


def run(  # noqa: PLR0913
    work: "Evaluate", plan: Plan, shard: Shard, out: Path | None, *, workers: int | None, ray: str | None
) -> tuple[Report, Path]:
    """Plays what the folder lacks, and its errors again."""
    if ray is None:
        work.suite.check(work.method)
    wanted = shard.take(plan.jobs())
    job = EvaluationJob(method=work.method, profile=work.profile, suite=work.suite.facts())
    conditions = Conditions(versions=versions(), tasks={name: work.suite.describe(name) for name in plan.tasks})
    path = out or options.new_run_folder("eval")
    with resumable(path, JOB_FILE, job), Meter() as meter:
        folder = EvaluationFolder(path, job, conditions)
        with sharded(path, shard, plan) as state:
            results = {trial: result for trial in wanted if (result := scored_before(folder, trial, meter))}
            successes = sum(result.success for result in results.values())
            meter.update("episodes", len(results), len(wanted))
            # Errors come last, so that a few which always recur cannot keep the rest from being played.
            due = sorted((trial for trial in wanted if trial not in results), key=lambda t: folder.file(t).exists())
            faults = 0
            if workers is None and ray is None:
                info = work.method.planner.model_copy(update={"spec": work.method.settings.spec})
                workers = default_workers(work.planner, info, meter.say)
            with running.runner(work, workers, ray, meter) as runner:
                for trial, outcome in runner.run(due):
                    played = Played(crashed(trial, outcome.reason)) if isinstance(outcome, Lost) else outcome
                    folder.keep(played)
                    results[trial] = played.result
                    successes += played.result.success
                    state.errors += not played.result.scored
                    note = f"{successes} succeeded" + (f", {state.errors} errors" if state.errors else "")
                    meter.update("episodes", len(results), len(wanted), note)
                    faults = 0 if played.result.scored else faults + (not isinstance(outcome, Lost))
                    if faults and len(results) < len(wanted):
                        meter.say(f"{trial[0]} seed {trial[1]} is an error: {played.result.reason}")
                        if faults >= MAX_FAULTS:
                            folder.conclude(results.values())
                            raise PrediMemError(
                                f"stopped after {faults} errors in a row ({played.result.reason}); "
                                f"mend that, and run the same eval with --out {path}"
                            )
            return folder.conclude(results.values()), path


def announce(report: Report, folder: Path, *, as_json: bool) -> None:
    """Raises if there are errors, so that the exit status tells."""
    if as_json:
        typer.echo(report.model_dump_json())
    else:
        print_report(report)
        console().print(f"result: {folder / RESULT_FILE}", soft_wrap=True)
        if any(episode.scored and not episode.success for episode in report.episodes):
            console().print(f"see why with: predimem report {folder}", soft_wrap=True)
    if first := next((episode for episode in report.episodes if not episode.scored), None):
        raise PrediMemError(
            f"{report.errors} of {len(report.episodes)} episodes are errors, such as {first.task} seed {first.seed} "
            f"({first.reason}); to try them again, run the same eval with --out {folder}"
        )


def scored_before(folder: EvaluationFolder, trial: Trial, meter: Meter) -> EpisodeResult | None:
    path = folder.file(trial)
    if not path.exists():
        return None
    try:
        result = read_episode(path)
    except InputError as error:  # as after a power cut
        meter.say(f"{error}; that episode is played again")
        return None
    return result if result.scored and (result.task, result.seed) == trial else None
