"""`predimem train`."""

import enum
import json
from pathlib import Path
from typing import Annotated

import typer

from predimem.config import read_config
from predimem.episodes.store import open_dataset
from predimem.training.recipe import Recipe
from predimem_cli import options
from predimem_cli.tables import Meter, console

app = typer.Typer(help="Train a model.", no_args_is_help=True, rich_markup_mode=None)


class Device(str, enum.Enum):
    cpu = "cpu"
    cuda = "cuda"


@app.command()
def planner(  # noqa: PLR0913
    data: Annotated[Path, typer.Argument(help="A folder of demonstrations.")],
    *,
    out: options.Out = None,
    recipe: Annotated[Path | None, typer.Option(help="A YAML file with changes to the builtin recipe.")] = None,
    memory: Annotated[options.MemoryKind | None, typer.Option(help="recent trains without a bank.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds the weights and the batches.")] = None,
    cache: Annotated[Path | None, typer.Option(help="Where runs share resized images and a trained tower.")] = None,
    device: Annotated[Device, typer.Option(help="Where to train.")] = Device.cpu,
    threads: Annotated[int | None, typer.Option(min=1, max=1024, help="The default is one for each core.")] = None,
    as_json: options.Json = False,
) -> None:
    """Train S2 on demonstrations. Run again with the same --out, it resumes."""
    chosen = read_config(Recipe, recipe, "the recipe") if recipe else Recipe()
    changes = {"memory": memory and memory.value, "seed": seed}
    chosen = chosen.model_copy(update={key: value for key, value in changes.items() if value is not None})
    episodes = open_dataset(data)

    import torch

    from predimem.training.planner import train_planner

    if threads:
        torch.set_num_threads(threads)
    folder = out or options.new_run_folder("planner")
    with Meter() as meter:
        validation = train_planner(episodes, folder, chosen, meter.update, cache=cache, device=device.value)
    if as_json:
        typer.echo(json.dumps({"out": str(folder), **validation.model_dump()}))
        return
    scores = validation.language
    console().print(
        f"On {validation.held_out_episodes} held-out episodes, {scores['subtask_right']:.1%} of subtasks and "
        f"{scores['positions_right']:.1%} of keyframe lists were right.\n"
        f"That can mislead, so score it in closed loop: predimem eval --planner {folder.absolute()} --seed 900000",
        soft_wrap=True,
    )
