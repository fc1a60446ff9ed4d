"""`predimem generate`."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from predimem.core.config import Config, read_text
from predimem.core.errors import InputError, PrediMemError, unknown
from predimem.core.files import resumable, write_atomically
from predimem.core.identity import ModelInfo
from predimem.core.jobs.cluster import Cluster
from predimem.core.jobs.runner import Lost, Runner
from predimem.core.jobs.shards import Plan, Trial, sharded
from predimem.core.messages import DONE, WATCH
from predimem.core.profile import Profile, load_profile
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.core.settings import MemorySpec
from predimem.data.episode import SUFFIX
from predimem.data.episode_info import FailedRollout
from predimem.data.generated import GeneratedEpisode
from predimem.planner.chat.address import parse_address
from predimem.policy.loading import LearnedSource
from predimem.runtime import registry
from predimem.runtime.suite import Suite
from predimem_arena.tasks.catalogue import FILES_VARIABLE
from predimem_cli import options
from predimem_cli.tables import Meter, console, plain_table
from predimem_official.protocols import EVALUATION_SEEDS
from predimem_official.tasks import SUITE, is_official

if TYPE_CHECKING:
    from predimem_arena.generation.policy_executor import DrivingPolicy

SAMPLERS = ("antipodal", "skills")
_COLUMNS = ("episodes", "rollouts", "yield", "failed", "retries", "clips", "keyframes")


class GenerationJob(Config):
    """`dataset.json`. Tasks and seeds are not part of it, so that a dataset can be extended."""

    version: Literal[1] = 1
    cameras: tuple[str, ...]
    spec: MemorySpec
    profile: Profile
    # The defaults describe a folder whose file lacks these keys.
    grasps: str = "skills"  # or `antipodal`, or the digest of a user's sampler
    images: bool = True
    policy: str = "skills"  # or a learned one's name and digest
    slip: bool = False


def generate(  # noqa: PLR0913
    *,
    task: options.Tasks = None,
    suite: options.Suite = None,
    instruction: Annotated[
        str | None, typer.Option(help="A new instruction in the scene of one --task, for --planner to split up.")
    ] = None,
    planner: Annotated[str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server with a VLM.")] = None,
    plan_only: Annotated[
        bool, typer.Option("--plan-only", help="Stop once that plan is written, to review it.")
    ] = False,
    grasps: Annotated[str, typer.Option(help="antipodal, skills, or a Python file with propose(cloud).")] = "antipodal",
    policy: Annotated[str, typer.Option(help="What drives: skills, builtin, or a learned policy's folder.")] = "skills",
    slip: options.Slip = False,
    seed: Annotated[
        int | None, typer.Option(min=0, help=f"The first seed: 0 by default, and {EVALUATION_SEEDS.stop} for official.")
    ] = None,
    trials: Annotated[int, typer.Option(min=1, max=options.MAX_TRIALS, help="Successes for each task.")] = 100,
    camera: Annotated[list[str] | None, typer.Option(help="A camera to keep; all by default. May be repeated.")] = None,
    images: Annotated[
        bool, typer.Option("--images", help="Store pictures. By default they are drawn when read.")
    ] = False,
    videos: Annotated[int, typer.Option(min=0, help="Episodes of each task whose subtask clips become videos.")] = 0,
    workers: options.Workers = None,
    ray: options.Ray = None,
    shard: options.Shard = None,
    profile: options.SuiteProfile = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Make demonstrations with subtask labels, clips and keyframes. Run again with the same --out, it resumes."""
    arena_only = {"instruction": instruction, "planner": planner, "plan_only": plan_only, "slip": slip}
    found, names = _tasks(task, suite, arena_only | {"grasps": grasps != "antipodal"})
    robot, part = load_profile(options.profile_of(found, profile)), options.parse_shard(shard, ray)
    official = found.name == SUITE
    seed = EVALUATION_SEEDS.stop * official if seed is None else seed
    if seed + trials > FIRST_EVALUATION_SEED:
        raise InputError(f"seeds from {FIRST_EVALUATION_SEED:,} up are for evaluation; lower --seed or --trials")
    if instruction is not None or planner is not None or plan_only:
        _check_planning(names, instruction, planner, shard)
    robot.require_cameras(camera or (), "--camera")
    cameras = tuple(name for name in robot.camera_names if not camera or name in camera)
    job = GenerationJob(cameras=cameras, spec=MemorySpec(), profile=robot, images=images, slip=slip)

    from predimem_arena.generation import planning, summary, task_copies
    from predimem_arena.generation.job import GenerateJob
    from predimem_arena.sim import rendering

    work: Callable[[Trial], GeneratedEpisode]
    if official:
        work, job = _panda_job(found, job, range(seed, seed + trials), policy)
    else:
        (sampler, identity), (driving_policy, driver) = _sampler(grasps), _driving_policy(policy, robot, names)
        job = job.model_copy(update={"grasps": identity, "policy": driver})
        work = arena = GenerateJob(robot, cameras, job.spec, sampler, images, driving_policy, slip)
        if ray is None or planner or videos:
            rendering.check_opengl()
    folder, notes = out or options.new_run_folder("data"), {}
    with resumable(folder, "dataset.json", job):
        if instruction and planner:
            say = console(stderr=True).print
            asked = planning.PlanRequest(names[0], seed, instruction, parse_address(planner))
            path = planning.plan(asked, folder, arena, lambda line: say(line, soft_wrap=True))
            names, notes = options.chosen_tasks([str(path)], None), {"plan": str(path)}
            if plan_only:
                typer.echo(json.dumps({"out": str(folder), **notes}) if as_json else f"plan: {path}")
                return
        plan = Plan(tasks=names, seed=seed, trials=trials)
        paths = {trial: folder / f"{options.trial_name(*trial)}{SUFFIX}" for trial in part.take(plan.jobs())}
        task_copies.keep(() if official else names, folder)
        with (
            sharded(folder, part, plan) as state,
            Meter() as meter,
            Runner(
                work, workers, None if ray is None else Cluster(ray, FILES_VARIABLE, meter.say), meter.say
            ) as runner,
        ):
            barren = _fill(paths, runner, meter)
            state.errors = sum(not path.exists() for path in paths.values())
        for (_, number), path in paths.items():
            if number < seed + videos and path.exists():
                summary.film_clips(path)
        _report({"out": str(folder), **notes, **summary.summarise(folder, barren), "missing": state.errors}, as_json)
    if state.errors:
        raise PrediMemError(f"{state.errors} of the {len(paths)} episodes could not be made, for the reasons above")


def summarise(folder: Path, *, as_json: bool) -> None:
    """Writes and prints the yield of a folder that was merged."""
    from predimem_arena.generation import summary

    _report({"out": str(folder), **summary.summarise(folder)}, as_json)


def _tasks(tasks: list[str] | None, suite: str | None, arena_only: Mapping[str, object]) -> tuple[Suite, list[str]]:
    if not any(map(is_official, [*(tasks or ()), suite or ""])):
        return registry.find_suite(), options.chosen_tasks(tasks, suite)
    return registry.find_tasks(tasks, suite, **arena_only)  # which refuses each of those options that is given


def _panda_job(
    suite: Suite, job: GenerationJob, seeds: range, policy: str
) -> tuple[Callable[[Trial], GeneratedEpisode], GenerationJob]:
    from predimem_official.generation.demonstrations import PandaJob, check_seeds
    from predimem_official.generation.source import find_benchmark

    suite.check_profile(job.profile)
    check_seeds(seeds)
    driver = None
    if policy.strip().lower() not in ("skills", "skills-panda"):
        source = registry.find_policy(policy, job.profile, suite)
        if not isinstance(source, LearnedSource):
            raise unknown(
                "--policy", policy.partition("?")[0], ("skills", "builtin-panda", "a learned policy's folder")
            )
        driver, job = source.portable(), job.model_copy(update={"policy": _identity(source.info)})
    return PandaJob(find_benchmark(), job.cameras, job.spec, job.images, driver), job


def _check_planning(names: Sequence[str], instruction: str | None, planner: str | None, shard: str | None) -> None:
    if not (instruction and instruction.strip() and planner) or len(names) != 1:
        raise InputError("a plan needs an --instruction, one --task whose scene it is for, and a --planner's URL")
    if shard:
        raise InputError("each shard would get another plan; make one with --plan-only, and give its file as --task")
    parse_address(planner)


def _sampler(grasps: str) -> tuple[str, str]:
    """Its name for a worker, and for `dataset.json`."""
    if (name := grasps.strip().lower()) in SAMPLERS:
        return name, name
    if not name.endswith(".py"):
        raise unknown("--grasps", grasps, (*SAMPLERS, "a Python file"))
    path = Path(grasps.strip()).expanduser().absolute()
    return str(path), hashlib.sha256(read_text(path, "the grasp sampler").encode()).hexdigest()[:16]


def _driving_policy(policy: str, robot: Profile, tasks: Sequence[str]) -> tuple["DrivingPolicy | None", str]:
    """And its identity, for `dataset.json`."""
    if policy.strip().lower() == "skills":
        return None, "skills"
    from predimem_arena.generation.policy_executor import DrivingPolicy

    source = registry.find_policy(policy, robot)
    if not source.info.sha256:
        raise unknown("--policy", policy.partition("?")[0], ("skills", "builtin", "a learned policy's folder"))
    for task in tasks:
        texts = {text for each in registry.suite_of(task).solutions(task) for text in each.subtasks} - {WATCH, DONE}
        if strange := source.strange_words(" ".join(sorted(texts))):
            raise InputError(f"the policy was never trained on the word {strange[0]!r} of {task}; leave that task out")
    return DrivingPolicy(source.portable().spec, source.info.cameras), _identity(source.info)


def _identity(policy: ModelInfo) -> str:
    return f"{policy.name} {policy.sha256[:16]}"


def _fill(
    paths: Mapping[Trial, Path], runner: "Runner[Trial, GeneratedEpisode]", meter: Meter
) -> dict[str, list[FailedRollout]]:
    """Makes the episodes that are missing. Returns, by task, the rollouts of the jobs that gave none."""
    left = [trial for trial, path in paths.items() if not path.exists()]
    done, proven = len(paths) - len(left), {task for (task, _), path in paths.items() if path.exists()}
    barren: dict[str, list[FailedRollout]] = {}

    def run(jobs: Sequence[Trial]) -> None:
        nonlocal done
        for trial, result in runner.run(jobs):
            if isinstance(result, Lost):
                meter.say(f"{trial[0]} seed {trial[1]} is left out: it {result.reason}")
            elif result.file is None:
                barren.setdefault(trial[0], []).extend(result.lost)
                cause = f"{len(result.lost)} rollouts failed, the last with: {result.lost[-1].reason}"
                meter.say(f"{trial[0]} seed {trial[1]} is left out: {cause}")
            else:
                write_atomically(paths[trial], result.file)
                proven.add(trial[0])
                done += 1
            meter.update("demonstrations", done, len(paths))

    # One of each task first, so that a task that never succeeds is found out once, and not for each episode.
    pilots = sorted({task: (task, seed) for task, seed in reversed(left) if task not in proven}.values())
    run(pilots)
    run([trial for trial in left if trial not in pilots and (trial[0] in proven or trial[0] not in barren)])
    return barren


def _report(made: dict[str, Any], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(made))
        return
    table = plain_table("task", *("yield %" if key == "yield" else key for key in _COLUMNS))
    table.columns[0].no_wrap = True
    for column in table.columns[1:]:
        column.justify = "right"
    for name, row in (made["tasks"] | ({"all": made["all"]} if len(made["tasks"]) > 1 else {})).items():
        table.add_row(name, *(str(row[key]) for key in _COLUMNS))
    console().print(table)
    if "plan" in made:
        console().print(f"plan: {made['plan']}", soft_wrap=True)
    console().print(f"dataset: {made['out']}", soft_wrap=True)
