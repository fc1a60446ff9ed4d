"""`--shard i/N`: one of N runs that share no state, and the record by which a merge knows that it has them all."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from predimem.core.config import Config, read_json
from predimem.core.errors import InputError
from predimem.core.files import write_atomically

SHARD_FILE = "shard.json"
MAX_SHARDS = 100_000

Trial = tuple[str, int]  # task, seed


@dataclass(frozen=True)
class Shard:
    number: int  # from 1
    count: int

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    def take(self, trials: Sequence[Trial]) -> list[Trial]:
        """Deals each task's seeds round the shards, so that long tasks are shared. The order is kept."""
        own = set(sorted(trials)[self.number - 1 :: self.count])
        return [trial for trial in trials if trial in own]


WHOLE = Shard(1, 1)


def parse_shard(text: str) -> Shard:
    """Shard 0 is shard N, so that an array may count from 0 or from 1."""
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    number, count = map(int, match.groups()) if match else (0, 0)
    if not 1 <= count <= MAX_SHARDS or number > count:
        raise InputError(f"--shard must be i/N, such as 2/8, with i at most N and N from 1 to {MAX_SHARDS:,}: {text!r}")
    return Shard(number or count, count)


class Plan(Config):
    """What all the shards of a run were asked for."""

    tasks: Annotated[Sequence[str], AfterValidator(lambda names: tuple(sorted(names)))]
    seed: int
    trials: int

    def jobs(self) -> list[Trial]:
        """Seed by seed, so that a run that is cut short has some of every task."""
        return [(task, seed) for seed in range(self.seed, self.seed + self.trials) for task in self.tasks]


class ShardRecord(Config):
    version: Literal[1] = 1
    number: int = Field(ge=1, le=MAX_SHARDS)
    count: int = Field(ge=1, le=MAX_SHARDS)
    plan: Plan
    finished: bool = False  # every job has run
    errors: int = 0


@dataclass
class ShardState:
    errors: int = 0


def read_shard(folder: Path) -> ShardRecord | None:
    path = folder / SHARD_FILE
    return read_json(ShardRecord, path, "the shard's record") if path.exists() else None


@contextlib.contextmanager
def sharded(folder: Path, shard: Shard, plan: Plan) -> Iterator[ShardState]:
    """Records that `folder`, which the caller holds, has this shard; and then that it is finished."""
    state, path = ShardState(), folder / SHARD_FILE
    if shard == WHOLE:
        yield state
        path.unlink(missing_ok=True)
        return
    if (before := read_shard(folder)) and (held := Shard(before.number, before.count)) != shard:
        raise InputError(f"{folder} holds shard {held}; give each shard an --out of its own")

    def record(*, finished: bool) -> None:
        content = ShardRecord(number=shard.number, count=shard.count, plan=plan, finished=finished, errors=state.errors)
        write_atomically(path, content.model_dump_json(indent=2).encode())

    record(finished=False)
    yield state
    record(finished=True)


def missing_shards(folders: Sequence[Path], *, errors: bool) -> list[str]:
    """What keeps these folders from being whole runs, in words. `errors` says whether a job that was an error does."""
    runs: dict[tuple[Plan, int], dict[int, str]] = {}
    for record in filter(None, map(read_shard, folders)):
        seen = runs.setdefault((record.plan, record.count), {})
        if seen.get(record.number) != "":
            flaw = "has errors" if errors and record.errors else ""
            seen[record.number] = flaw if record.finished else "is unfinished"
    gaps = []
    for (plan, count), seen in runs.items():
        run = f" of the run with --seed {plan.seed} --trials {plan.trials} and {len(plan.tasks)} tasks"
        gaps += [
            f"shard {number}/{count}{run * (len(runs) > 1)} {flaw}"
            for number in range(1, count + 1)
            if (flaw := seen.get(number, "is missing"))
        ]
    return gaps
