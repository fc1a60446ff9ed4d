"""`predimem generate`."""

import json
from typing import Annotated, Literal

import typer

from aloha_bringup import profiles
from predimem.config import Config
from predimem.episodes.store import SUFFIX, StoredEpisode
from predimem.errors import InputError
from predimem.evaluation.report import FIRST_EVALUATION_SEED
from predimem.files import resumable
from predimem.pool import run_jobs
from predimem.profile import Profile
from predimem.settings import MemorySpec
from predimem_cli import options
from predimem_cli.tables import Meter, console, plain_table


class GenerationJob(Config):
    """`dataset.json`. Tasks and seeds are not part of it, so that a dataset can be extended."""

    version: Literal[1] = 1
    cameras: tuple[str, ...]
    spec: MemorySpec
    profile: Profile


def generate(  # noqa: PLR0913
    *,
    task: options.Tasks = None,
    suite: options.Suite = None,
    seed: options.Seed = 0,
    trials: options.Trials = 100,
    camera: Annotated[list[str] | None, typer.Option(help="A camera to keep; all by default. May be repeated.")] = None,
    workers: options.Workers = None,
    profile: options.Profile = profiles.DEFAULT,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Make demonstrations with subtask labels and keyframes. Run again with the same --out, it resumes."""
    names, robot = options.chosen_tasks(task, suite), profiles.find_profile(profile)
    if seed + trials > FIRST_EVALUATION_SEED:
        raise InputError(f"seeds from {FIRST_EVALUATION_SEED:,} up are for evaluation; lower --seed or --trials")
    robot.require_cameras(camera or (), "--camera")
    cameras = tuple(name for name in robot.camera_names if not camera or name in camera)
    job = GenerationJob(cameras=cameras, spec=MemorySpec(), profile=robot)

    from predimem_arena import graphics
    from predimem_arena.workers import Generate

    graphics.check_opengl()
    folder = out or options.new_run_folder("data")
    paths = {(n, s): folder / f"{options.trial_name(n, s)}{SUFFIX}" for s in range(seed, seed + trials) for n in names}
    with resumable(folder, "dataset.json", job), Meter() as meter:
        left = [(trial, path) for trial, path in paths.items() if not path.exists()]
        finished = run_jobs(Generate(robot, cameras, job.spec), left, workers)
        for done, ((name, number), failure) in enumerate(finished, len(paths) - len(left) + 1):
            if failure:
                meter.say(f"{name} seed {number} is left out: {failure}")
            meter.update("demonstrations", done, len(paths))

    made = [StoredEpisode(path).info for path in paths.values() if path.exists()]
    counts = {}
    for name in names:
        own = [info for info in made if info.task == name]
        counts[name] = {
            "episodes": len(own),
            "failed": trials - len(own),
            "frames": sum(info.frames for info in own),
            "keyframes": sum(len(info.keyframes) for info in own),
        }
    if as_json:
        typer.echo(json.dumps({"out": str(folder), "tasks": counts}))
        return
    table = plain_table("task", *counts[names[0]])
    for name, row in counts.items():
        table.add_row(name, *map(str, row.values()))
    console().print(table)
    console().print(f"dataset: {folder}", soft_wrap=True)
