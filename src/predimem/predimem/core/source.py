"""What `--planner` and `--policy` name."""

import abc
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

from predimem.core.identity import ModelInfo

JOINT_TARGETS = "joint targets"  # the usual action space
HAND_DELTAS = "hand deltas"  # a shift and a turn of the hand, and the gripper's sign


def name_in(spec: str) -> str:
    """The name that a source is registered under. The rest is the source's own, and could hold a key."""
    return re.split("[:?]", spec, maxsplit=1)[0].strip().lower()


@dataclass(frozen=True)
class ModelSource(abc.ABC):
    """A model that has been named, but not loaded. It is pickled for each worker, so it holds no model."""

    spec: str  # as the user gave it
    timeout: float | None = field(default=None, kw_only=True)  # seconds for a server's call, in place of its usual

    takes_argument: ClassVar[bool] = False  # whether `spec` may go on after its name, with `:` or `?`
    suite: ClassVar[str] = ""  # the only one that it can play, such as that whose state it reads

    @abc.abstractmethod
    def describe(self) -> ModelInfo:
        """Quickly, and without torch. Raises `InputError` for all that can be found wrong without loading it."""

    @cached_property
    def info(self) -> ModelInfo:
        return self.describe()

    def portable(self) -> Self:
        """For a worker, which may have another home and working directory."""
        return self
