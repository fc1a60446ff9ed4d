"""What is compared on what, and in which order."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from predimem.core.config import Config
from predimem.core.profile import Profile
from predimem.data.robot_task import TrialTask, shuffled
from predimem.evaluation.results import Method

STUDY_FILE = "trials.json"
METHOD_NAME = r"[a-z0-9][a-z0-9_.-]{0,31}"  # it names a folder


class Trial(NamedTuple):
    task: str
    seed: int
    method: str


class NamedMethod(Config):
    name: str = Field(pattern=f"^{METHOD_NAME}$")
    method: Method


class TrialStudy(Config):
    """`trials.json`. It holds the tasks whole, so that a folder can be scored without their files."""

    version: Literal[1] = 1
    emulate: bool
    methods: tuple[NamedMethod, ...] = Field(min_length=1)
    tasks: tuple[TrialTask, ...] = Field(min_length=1)
    trials: int = Field(ge=1)
    seed: int = Field(ge=0)
    profile: Profile

    def task(self, name: str) -> TrialTask:
        return next(task for task in self.tasks if task.name == name)

    def order(self) -> list[Trial]:
        return interleave([entry.name for entry in self.methods], [t.name for t in self.tasks], self.trials, self.seed)


def interleave(methods: Sequence[str], tasks: Sequence[str], trials: int, first_seed: int) -> list[Trial]:
    """Task by task, since props are slow to change. Every method has its turn at a set-up before the next is laid.

    The turns are rows of seeded Latin squares, so each method goes first, second and so on equally often, and a drift
    in the light or the operator favours none.
    """
    order = []
    for task in tasks:
        for index in range(trials):
            square, row = divmod(index, len(methods))
            turns = shuffled(sorted(methods), first_seed, task, square)
            order += [Trial(task, first_seed + index, method) for method in turns[row:] + turns[:row]]
    return order
