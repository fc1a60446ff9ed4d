"""`predimem train policy`."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.data.episode import open_dataset
from predimem.policy.checkpoint import read_manifest
from predimem.runtime import registry
from predimem.training import split
from predimem.training.policy.recipe import SHIPPED, PolicyRecipe, choose_recipe
from predimem_cli import options
from predimem_cli.tables import Meter
from predimem_official.tasks import SUITE, is_official

if TYPE_CHECKING:
    from predimem.training.policy.dagger import DaggerSimulator


def policy(  # noqa: PLR0913
    data: Annotated[Path | None, typer.Argument(help="A folder of demonstrations.")] = None,
    *,
    task: Annotated[
        list[str] | None, typer.Option(help="A simulated task to learn by DAgger. May be repeated.")
    ] = None,
    suite: Annotated[str | None, typer.Option(help="A simulated suite to learn by DAgger.")] = None,
    out: options.Out = None,
    recipe: Annotated[
        list[str] | None, typer.Option(help=f"{', '.join(SHIPPED)}, or a YAML file. May be repeated; the later wins.")
    ] = None,
    camera: Annotated[list[str] | None, typer.Option(help="A camera to read. May be repeated.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds the weights and the batches.")] = None,
    cache: Annotated[Path | None, typer.Option(help="Where runs share rollouts, pictures and rounds.")] = None,
    device: Literal["cpu", "cuda"] = "cpu",
    precision: Annotated[
        Literal["fp32", "bf16"], typer.Option(help="Of the passes. bf16 is faster where the hardware has it.")
    ] = "fp32",
    threads: Annotated[int | None, typer.Option(min=1, max=1024, help="The default is one for each core.")] = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Train the small S1 on demonstrations, by DAgger, or both. Run again with the same --out, it resumes."""
    changes: dict[str, Any] = {"seed": seed, "senses": {"cameras": camera} if camera else None}
    chosen = choose_recipe(recipe or (), {key: value for key, value in changes.items() if value is not None})
    if data is None and not task and suite is None:
        raise InputError("there is nothing to learn from; give a dataset, or a --task or --suite to simulate")
    if not out and "LOCAL_RANK" in os.environ:
        raise InputError("under a launcher all processes need the same folder; give --out")
    simulator, tasks = _simulator(task, suite, chosen) if task or suite is not None else (None, ())
    episodes = open_dataset(data) if data else ()
    if episodes and not tasks and "cameras" not in chosen.senses.model_fields_set:
        present = episodes[0].info.cameras
        if not set(chosen.senses.cameras) <= set(present):  # as on a single Piper
            chosen = chosen.model_copy(update={"senses": chosen.senses.model_copy(update={"cameras": present})})

    import torch

    from predimem.training.policy.run import Resources, TrainingSources, train_policy

    if threads:
        torch.set_num_threads(threads)
    folder = out or options.new_run_folder("policy")
    with Meter() as meter:
        resources = Resources(cache, device, precision, workers)
        validation = train_policy(TrainingSources(episodes, tasks, simulator), folder, chosen, meter.update, resources)
    if "LOCAL_RANK" in os.environ and os.environ.get("RANK") != "0":
        return
    if as_json:
        typer.echo(json.dumps({"out": str(folder), **validation.model_dump()}))
        return
    last, panda = validation.rounds[-1], bool(read_manifest(folder).deltas)
    planner = "none" if chosen.prompt == "instruction" else "oracle-panda" if panda else "oracle"
    models = f"--suite {SUITE} " * panda + f"--planner {planner} --policy {folder.absolute()}"
    typer.echo(split.describe(validation.held_out, validation.unused))
    advice = "Score it"
    if last.scores:
        unit = "thousandths of an action" if panda else "mrad"
        typer.echo(
            f"After {last.examples:,} examples, a chunk of a held-out episode is off by {last.scores['error']:.1f} "
            f"{unit} on average, and standing still by {last.scores['still_error']:.1f}."
        )
        advice = "That can mislead, so score it"
    typer.echo(f"{advice} in closed loop: predimem eval {models} --seed 900000")


def _simulator(
    tasks: list[str] | None, suite: str | None, recipe: PolicyRecipe
) -> tuple["DaggerSimulator", tuple[str, ...]]:
    if any(map(is_official, [*(tasks or ()), suite or ""])):
        found, names = registry.find_tasks(tasks, suite)
        from predimem_official.generation.dagger import PandaDagger, check_senses
        from predimem_official.generation.source import find_benchmark

        check_senses(recipe.senses)
        return PandaDagger(profiles.find_profile(str(found.profile)), find_benchmark()), tuple(names)
    names = options.chosen_tasks(tasks, suite)
    from predimem_arena.generation.dagger.rollouts import ArenaDagger
    from predimem_arena.sim import rendering

    if recipe.senses.cameras:
        rendering.check_opengl()
    return ArenaDagger(profiles.find_profile(profiles.DEFAULT)), tuple(names)
