"""`predimem dataset replay`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from predimem.core.identity import versions
from predimem.core.settings import MAX_KEYFRAMES, Settings, memory_kind
from predimem.data.episode import episode_paths
from predimem.data.labels.scores import TOLERANCE, Scores, overall, score_dataset
from predimem.runtime.registry import PATIENT, find_learned_planner
from predimem_cli import options
from predimem_cli.tables import Meter, console, plain_table

LATENCY = Settings().planner_latency
CONFUSIONS = 10


def replay(  # noqa: PLR0913
    data: Annotated[Path, typer.Argument(help="A folder of labelled episodes.")],
    *,
    planner: Annotated[str, typer.Option(help="builtin, a model's folder, a hub name, or a server's URL.")] = "builtin",
    memory: options.Memory = None,
    memory_capacity: options.Capacity = MAX_KEYFRAMES,
    latency: Annotated[float, typer.Option(min=0.01, max=60, help="Seconds of an episode for each call.")] = LATENCY,
    tolerance: Annotated[float, typer.Option(min=0, max=60, help="Seconds that a keyframe may be off.")] = TOLERANCE,
    as_json: options.Json = False,
) -> None:
    """Run a planner over recorded episodes, with a bank of its own, and score it against their labels."""
    paths, source = episode_paths(data), find_learned_planner(planner, PATIENT)
    kind = source.memory(memory_kind(memory and memory.value))
    settings = Settings(memory=kind, spec=source.info.spec.capped(memory_capacity), planner_latency=latency)
    with Meter() as meter:
        found = score_dataset(
            {path.relative_to(data).as_posix(): path for path in paths}, source, settings, tolerance, meter.update
        )
    total, commonest = overall(list(found.scores.values())), found.confusions.most_common(CONFUSIONS)
    if as_json:
        listed = [{"label": label, "answer": answer, "calls": calls} for (label, answer), calls in commonest]
        method = {"planner": source.info.model_dump(), "settings": settings.model_dump(), "tolerance": tolerance}
        rest = {"confusions": listed, "episodes": found.episodes, "warnings": found.warnings, "versions": versions()}
        typer.echo(json.dumps(total.model_dump() | method | rest))
        return
    _print(found.scores | {"all": total}, commonest)
    about = f"planner {source.info}, memory {settings.memory}, a call every {latency:g} s"
    about += f"; counts, percent and its 95 % interval; keyframes match within {tolerance:g} s"
    for line in (*(f"warning: {text}" for text in found.warnings), about):
        console().print(line, soft_wrap=True)


def _print(scores: dict[str, Scores], confusions: list[tuple[tuple[str, str], int]]) -> None:
    table = plain_table("episode", "subtask accuracy", "keyframe precision", "keyframe recall")
    table.columns[0].overflow = "fold"
    for name, each in scores.items():
        table.add_row(name.removesuffix(".episode"), *(str(share) for _, share in each))
    console().print(table)
    if confusions:
        table = plain_table("calls", "label", "answer")
        for (label, answer), calls in confusions:
            table.add_row(str(calls), label, answer)
        console().print("", table)
