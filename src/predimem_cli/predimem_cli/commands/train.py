"""`predimem train`."""

import enum
import json
import os
from pathlib import Path
from typing import Annotated

import typer

from predimem.core.errors import InputError
from predimem.data.episode import open_dataset
from predimem.training import split
from predimem.training.recipe import choose_recipe
from predimem_cli import options
from predimem_cli.commands import train_policy
from predimem_cli.tables import Meter
from predimem_cli.task_paraphrases import paraphrases_of
from predimem_official import tasks

app = typer.Typer(help="Train a model.", no_args_is_help=True, rich_markup_mode=None)
app.command("policy")(train_policy.policy)


class Device(str, enum.Enum):
    cpu = "cpu"
    cuda = "cuda"


class Parallel(str, enum.Enum):
    ddp = "ddp"
    fsdp = "fsdp"


class Precision(str, enum.Enum):
    fp32 = "fp32"
    bf16 = "bf16"


@app.command()
def planner(  # noqa: PLR0913
    data: Annotated[Path, typer.Argument(help="A folder of demonstrations.")],
    *,
    out: options.Out = None,
    recipe: Annotated[
        list[str] | None, typer.Option(help="builtin, paper, memer, or a file. May be repeated; the later wins.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="What to train on from: builtin, your planner, a Qwen3-VL or a SmolVLM.")
    ] = None,
    task: Annotated[list[Path] | None, typer.Option(help="A task's file with paraphrases. May be repeated.")] = None,
    own_words: Annotated[bool, typer.Option("--own-words", help="Do not hold it to the subtasks of its data.")] = False,
    lora: Annotated[int | None, typer.Option(min=1, max=1024, help="Train only an adapter of this rank.")] = None,
    camera: Annotated[list[str] | None, typer.Option(help="A camera to read. May be repeated.")] = None,
    memory: Annotated[options.MemoryKind | None, typer.Option(help="The kind of memory that it learns to use.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds the weights and the batches.")] = None,
    cache: Annotated[Path | None, typer.Option(help="Where runs share resized images and a trained tower.")] = None,
    device: Annotated[Device | None, typer.Option(help="By default cuda for a pretrained model, if possible.")] = None,
    parallel: Annotated[
        Parallel | None, typer.Option(help="Under a launcher, ddp copies the model and fsdp cuts it up.")
    ] = None,
    precision: Annotated[Precision | None, typer.Option(help="Of the passes. What learns stays in fp32.")] = None,
    micro_batch: Annotated[int | None, typer.Option(min=1, help="Sequences in a pass. The batch stays.")] = None,
    recompute: Annotated[
        bool | None, typer.Option("--recompute/--no-recompute", help="Gradient checkpointing: less memory, more time.")
    ] = None,
    compiled: Annotated[bool, typer.Option("--compile", help="Compile the language model, for a long run.")] = False,
    threads: Annotated[int | None, typer.Option(min=1, max=1024, help="The default is one for each core.")] = None,
    as_json: options.Json = False,
) -> None:
    """Train S2 on demonstrations. Run again with the same --out, it resumes."""
    changes = {
        "model": model,
        "lora": lora and {"rank": lora},
        "cameras": camera or None,
        "memory": memory and memory.value,
        "seed": seed,
        "own_words": own_words or None,
    }
    given = {key: value for key, value in changes.items() if value is not None}
    choose_recipe(recipe or (), given)  # a slip is named before the hub is asked
    if not out and "LOCAL_RANK" in os.environ:
        raise InputError("under a launcher all processes need the same folder; give --out")
    episodes = open_dataset(data)
    chosen = choose_recipe(recipe or (), given, online=True)
    paraphrases = paraphrases_of(episodes, task or (), chosen.paraphrases)
    chosen = chosen.model_copy(update={"paraphrases": paraphrases})

    import torch

    from predimem.training.devices import DeviceSetup
    from predimem.training.language_model import MAX_VALIDATION_EPISODES
    from predimem.training.planner import train_planner

    if threads:
        torch.set_num_threads(threads)
    setup = DeviceSetup(
        parallel.value if parallel else None, precision.value if precision else None, micro_batch, recompute, compiled
    )
    folder = out or options.new_run_folder("planner")
    with Meter() as meter:
        validation = train_planner(
            episodes, folder, chosen, meter.update, cache=cache, device=device.value if device else None, setup=setup
        )
    if "LOCAL_RANK" in os.environ and os.environ.get("RANK") != "0":
        return
    if as_json:
        typer.echo(json.dumps({"out": str(folder), **validation.model_dump()}))
        return
    bank = "" if chosen.memory in ("keyframes", "notes") else f" --memory {chosen.memory}"
    official = all(tasks.is_official(episode.info.task) for episode in episodes)
    trials = f" --suite {tasks.SUITE} --policy builtin-panda" if official else ""
    typer.echo(split.describe(validation.held_out, validation.unused))
    if validation.rehearsed:
        typer.echo(f"So as not to forget, it also practised {validation.rehearsed} episodes of {chosen.model}.")
    elif kept := len(validation.kept_subtasks):
        typer.echo(
            f"It keeps {kept} subtasks of {chosen.model} that this data lacks. To keep them sharp, add their data."
        )
    advice = "Score it"
    if scores := validation.language:
        before = f"{validation.before['subtask_chosen']:.1%} before training, and " if validation.before else ""
        typer.echo(
            f"In {validation.calls} calls on {min(validation.held_out_episodes, MAX_VALIDATION_EPISODES)} held-out "
            f"episodes, {scores['subtask_chosen']:.1%} of subtasks were right ({before}{validation.baseline:.1%} by "
            f"always naming the commonest), as were {scores['positions_right']:.1%} of keyframe lists."
        )
        if "notes_right" in scores:
            typer.echo(
                f"So were {scores['status_right']:.1%} of statuses, and {scores['notes_right']:.1%} of lists of notes."
            )
        advice = "That can mislead, so score it"
    typer.echo(f"{advice} in closed loop: predimem eval --planner {folder.absolute()}{bank}{trials} --seed 900000")
