"""Options that several commands share."""

import enum
import time
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.core.jobs import cluster, shards
from predimem.core.namespace import clean_namespace
from predimem.core.seeds import FIRST_EVALUATION_SEED, MAX_SEED
from predimem.core.settings import MAX_KEYFRAMES
from predimem.runtime import registry
from predimem.runtime import suite as suites
from predimem_official.checkout import PYTHON_VARIABLE, ROOT_VARIABLE

MAX_TRIALS = 100_000


class MemoryKind(str, enum.Enum):
    keyframes = "keyframes"
    notes = "notes"
    recent = "recent"
    votes = "votes"
    memer = "memer"
    fifo = "fifo"
    even = "even"


Tasks = Annotated[
    list[str] | None, typer.Option("--task", help="A task, such as arena/04, or a task's file. May be repeated.")
]
Suite = Annotated[str | None, typer.Option(help="A suite of tasks. The default is core, unless --task is given.")]
Planner = Annotated[str, typer.Option(help="builtin, oracle, none, a model's folder, a hub name, or a server's URL.")]
Policy = Annotated[
    str, typer.Option(help="skills, builtin, idle, a model's folder, lerobot:CHECKPOINT, or a server's ws://HOST:PORT.")
]
Memory = Annotated[
    MemoryKind | None,
    typer.Option(
        case_sensitive=False,
        help="All but keyframes and notes are baselines [default: the planner's own].",
    ),
]
MemoryName = Annotated[str, typer.Option(help="A name or a .json file under which the notes outlast each episode.")]
Capacity = Annotated[
    int, typer.Option(min=1, max=MAX_KEYFRAMES, help="The most keyframes to keep, if the planner can read so many.")
]
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED - MAX_TRIALS, help="The first seed.")]
Trials = Annotated[int, typer.Option(min=1, max=MAX_TRIALS, help="Episodes for each task.")]
Workers = Annotated[
    int | None, typer.Option(min=1, max=256, help="Processes. The default is one for each core, if memory allows.")
]
Out = Annotated[Path | None, typer.Option(help="The output folder. The default is a new one under ./runs.")]
Profile = Annotated[str, typer.Option(help="A robot profile: the name of a shipped one, or a YAML file.")]
Record = Annotated[Path | None, typer.Option(help="A folder to add the rollout to, as a bag.")]
Lossless = Annotated[bool, typer.Option("--lossless", help="Record pictures as PNG, and not as JPEG.")]
Namespace = Annotated[
    str, typer.Option(callback=clean_namespace, help="The ROS namespace of every node, topic and service of the robot.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
Slip = Annotated[bool, typer.Option("--slip", help="Let one grasp in five slip.")]
Perturb = Annotated[bool, typer.Option("--perturb", help="Vary light, textures, camera poses and distractors.")]
Protocol = Annotated[
    str | None, typer.Option(help="For the official suite: paper or leaderboard. The default is the checkout's.")
]
OfficialRoot = Annotated[
    Path | None, typer.Option("--official-root", help=f"A checkout of RoboMemArena. The default is ${ROOT_VARIABLE}.")
]
OfficialPython = Annotated[
    Path | None, typer.Option("--official-python", help=f"The Python that runs it. The default is ${PYTHON_VARIABLE}.")
]
# Those whose default is the suite's.
SuitePlanner = Annotated[
    str | None,
    typer.Option(
        help="builtin, builtin-panda, oracle, none, a model's folder, a hub name, or a server's URL. "
        "The default is builtin; on other suites, none."
    ),
]
SuitePolicy = Annotated[
    str | None,
    typer.Option(
        help="skills (the arena's default), builtin, builtin-panda, idle, a folder, lerobot:CHECKPOINT or "
        "ws://HOST:PORT."
    ),
]
SuiteSeed = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=MAX_SEED - MAX_TRIALS,
        help=f"The first seed. The default is {FIRST_EVALUATION_SEED}, or the protocol's.",
    ),
]
SuiteTrials = Annotated[
    int | None,
    typer.Option(min=1, max=MAX_TRIALS, help="Episodes for each task. The default is 25, or the protocol's."),
]
SuiteProfile = Annotated[
    str | None,
    typer.Option(
        help=f"A shipped robot profile's name, or a YAML file. The default is {profiles.DEFAULT}, or the suite's own."
    ),
]
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT, which must be trusted.")
]
Shard = Annotated[
    str | None, typer.Option(metavar="i/N", help="Run one of N parts, each with its own --out, for `predimem merge`.")
]


def parse_shard(shard: str | None, ray: str | None) -> shards.Shard:
    """Checks both options, before anything is written."""
    part = shards.WHOLE if shard is None else shards.parse_shard(shard)
    if ray is not None:
        cluster.check_address(ray)
    return part


def profile_of(suite: suites.Suite, given: str | None) -> Path:
    return profiles.profile_path(suite.profile if given is None else given)


def chosen_tasks(tasks: list[str] | None, suite: str | None) -> list[str]:
    """For the commands that need the default suite's demonstrator."""
    return registry.find_suite().select(tasks or (), suite)


def trial_name(task: str, seed: int) -> str:
    """For files. The seed is padded, so that names sort as seeds do."""
    return f"{task.replace('/', '-')}-{seed:07d}"


def new_run_folder(kind: str) -> Path:
    """Makes a folder under ./runs that no other run has."""
    stem = f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}"
    attempts = count(2)
    folder = Path("runs") / stem
    while True:
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            folder = folder.with_name(f"{stem}-{next(attempts)}")
        except OSError as error:
            raise InputError(f"cannot make {folder}: {error.strerror}; give another place with --out") from error
        else:
            return folder
