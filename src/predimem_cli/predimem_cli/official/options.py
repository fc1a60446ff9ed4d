"""The official suite's options, and those whose defaults depend on the suite."""

from pathlib import Path
from typing import Annotated

import typer

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.core.seeds import FIRST_EVALUATION_SEED, MAX_SEED
from predimem_cli.options import MAX_TRIALS
from predimem_official import tasks
from predimem_official.checkout import PYTHON_VARIABLE, ROOT_VARIABLE

Protocol = Annotated[
    str | None, typer.Option(help="For the official suite: paper or leaderboard. The default is the checkout's.")
]
Root = Annotated[
    Path | None, typer.Option("--official-root", help=f"A checkout of RoboMemArena. The default is ${ROOT_VARIABLE}.")
]
Python = Annotated[
    Path | None, typer.Option("--official-python", help=f"The Python that runs it. The default is ${PYTHON_VARIABLE}.")
]
Planner = Annotated[
    str | None,
    typer.Option(
        help="builtin, oracle, none, a model's folder, a hub name, or a server's URL. "
        "The default is builtin; on the official suite, none."
    ),
]
Policy = Annotated[
    str | None,
    typer.Option(help="skills (the default), builtin, idle, a model's folder, or an openpi server as ws://HOST:PORT."),
]
Seed = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=MAX_SEED - MAX_TRIALS,
        help=f"The first seed. The default is {FIRST_EVALUATION_SEED}, or the protocol's.",
    ),
]
Trials = Annotated[
    int | None,
    typer.Option(min=1, max=MAX_TRIALS, help="Episodes for each task. The default is 25, or the protocol's."),
]
Profile = Annotated[
    str | None,
    typer.Option(help=f"A shipped robot profile's name, or a YAML file. The default is {profiles.DEFAULT}, or panda."),
]


def arena_defaults(
    planner: str | None, policy: str | None, profile: str | None, seed: int | None
) -> tuple[str, str, str, int]:
    return (
        "builtin" if planner is None else planner,
        "skills" if policy is None else policy,
        profiles.DEFAULT if profile is None else profile,
        FIRST_EVALUATION_SEED if seed is None else seed,
    )


def official_tasks(names: list[str] | None, suite: str | None) -> list[str]:
    """Empty if the command is about other tasks."""
    asked = [*(names or ()), *[suite] * (suite is not None)]
    official = [tasks.is_official(name or "") for name in asked]
    if not any(official):
        return []
    if not all(official):
        raise InputError("the official suite has another robot than other tasks; evaluate them in separate runs")
    if suite is not None and suite.strip().lower() != tasks.SUITE:
        raise InputError(f"{suite} is no suite; give it with --task, or give --suite {tasks.SUITE}")
    chosen = [tasks.name_of(name) for name in names or ()]
    return list(tasks.NAMES if suite else dict.fromkeys(chosen))


def refuse(why: str, **given: object) -> None:
    """Raises for the first of these options that was given."""
    for name, value in given.items():
        if value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} {why}; leave it out")


def refuse_official(**given: object) -> None:
    refuse("is only for the official suite", **given)
