"""`predimem dataset replay`."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from predimem.core.errors import InputError
from predimem.core.identity import versions
from predimem.core.settings import MAX_KEYFRAMES, Settings
from predimem.data.episode import StoredEpisode, episode_paths
from predimem.data.labels.scores import TOLERANCE
from predimem.runtime.registry import PATIENT, find_learned_planner
from predimem_cli import options
from predimem_cli.tables import Meter, console, plain_table

if TYPE_CHECKING:
    from predimem.data.labels.replay import Replay
    from predimem.data.labels.scores import Scores

LATENCY = Settings().planner_latency
CONFUSIONS = 10


def replay(  # noqa: PLR0913
    data: Annotated[Path, typer.Argument(help="A folder of labelled episodes.")],
    *,
    planner: Annotated[str, typer.Option(help="builtin, a model's folder, a hub name, or a server's URL.")] = "builtin",
    memory: options.Memory = options.MemoryKind.keyframes,
    memory_capacity: options.Capacity = MAX_KEYFRAMES,
    latency: Annotated[float, typer.Option(min=0.01, max=60, help="Seconds of an episode for each call.")] = LATENCY,
    tolerance: Annotated[float, typer.Option(min=0, max=60, help="Seconds that a keyframe may be off.")] = TOLERANCE,
    as_json: options.Json = False,
) -> None:
    """Run a planner over recorded episodes, with a bank of its own, and score it against their labels."""
    from predimem.data.labels import replay as runner
    from predimem.data.labels.scores import overall, score

    paths, reader = episode_paths(data), find_learned_planner(planner, PATIENT)
    settings = Settings(memory=memory.value, spec=reader.info.spec.capped(memory_capacity), planner_latency=latency)
    warnings: list[str] = []
    fit: list[StoredEpisode] = []
    for path in paths:
        try:
            runner.require_fit(episode := StoredEpisode(path), reader.info.cameras)
            fit.append(episode)
        except InputError as error:
            warnings.append(str(error))
    scores: dict[str, Scores] = {}
    episodes, confusions = [], Counter[tuple[str, str]]()
    if fit:
        model = reader.load()
    with Meter() as meter:
        for done, episode in enumerate(fit, 1):
            name = episode.path.relative_to(data).as_posix()
            try:
                run = runner.replay(episode, model, reader.info.cameras, settings)
            except runner.UnfitEpisodeError as error:
                warnings.append(str(error))
                continue
            scores[name], confused = score(episode.info, run, tolerance)
            confusions += confused
            episodes.append({"name": name} | scores[name].model_dump() | _account(episode, run))
            if run.failure:
                warnings.append(f"{name}: {episodes[-1]['failed_calls']} calls gave no answer: {run.failure}")
            meter.update("replaying", done, len(fit))
    if not scores:
        raise InputError(f"no episode can be replayed: {warnings[0]}")
    warnings += _doubts(fit, reader.manifest.subtasks)

    total, commonest = overall(list(scores.values())), confusions.most_common(CONFUSIONS)
    if as_json:
        listed = [{"label": label, "answer": answer, "calls": calls} for (label, answer), calls in commonest]
        method = {"planner": reader.info.model_dump(), "settings": settings.model_dump(), "tolerance": tolerance}
        rest = {"confusions": listed, "episodes": episodes, "warnings": warnings, "versions": versions()}
        typer.echo(json.dumps(total.model_dump() | method | rest))
        return
    _print(scores | {"all": total}, commonest)
    about = f"planner {reader.info}, memory {settings.memory}, a call every {latency:g} s"
    about += f"; counts, percent and its 95 % interval; keyframes match within {tolerance:g} s"
    for line in (*(f"warning: {text}" for text in warnings), about):
        console().print(line, soft_wrap=True)


def _account(episode: StoredEpisode, run: "Replay") -> dict[str, Any]:
    due, grid = run.grid.subtasks(episode.info), run.grid
    calls = [
        {"seconds": round(float(grid.times[at]), 2), "answer": said or None, "label": due[at] if due else None}
        for at, said in run.answers
    ]
    failed = sum(not said for _, said in run.answers)
    return {"keyframes": grid.frames[run.keyframes].tolist(), "failed_calls": failed, "calls": calls}


def _doubts(episodes: list[StoredEpisode], known: tuple[str, ...]) -> list[str]:
    """What makes the scores mean less than they seem to."""
    infos = [episode.info for episode in episodes]
    doubts = []
    for what, count in (
        ("have no subtasks to score against", sum(not info.subtasks for info in infos)),
        ("have no keyframes to score against", sum(not info.keyframes for info in infos)),
        ("are model-labelled", sum(info.labelled_by.startswith("model-labelled") for info in infos)),
    ):
        doubts += [f"{count} of {len(infos)} episodes {what}"] * bool(count)
    strange = sorted({span.subtask for info in infos for span in info.subtasks}.difference(known)) if known else []
    return doubts + [
        f"the planner cannot answer {len(strange)} of the labels, such as {text!r}" for text in strange[:1]
    ]


def _print(scores: "dict[str, Scores]", confusions: list[tuple[tuple[str, str], int]]) -> None:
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
