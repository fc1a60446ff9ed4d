"""For `--reword`: the shipped instructions in words that no training has seen."""

import zlib
from functools import cache
from pathlib import Path
from typing import Literal

from predimem.core.config import Config, read_config
from predimem.core.errors import InputError
from predimem_arena.tasks.task import Task


class _File(Config):
    version: Literal[1] = 1
    rewordings: dict[str, tuple[str, ...]]


@cache
def rewordings() -> dict[str, tuple[str, ...]]:
    return read_config(_File, Path(__file__).with_suffix(".yaml"), "the file").rewordings


def require_rewordings(task: Task) -> None:
    if task.scene.in_parts or any(story.instruction not in rewordings() for story in task.listed):
        raise InputError(f"--reword has no wordings for {task.name}; it is for the suites arena and twins")


def reworded(task: Task, fact: int, seed: int) -> str:
    """Seeds take turns with an instruction's wordings."""
    require_rewordings(task)
    own = rewordings()[task.instruction(fact)]
    return own[(seed + zlib.crc32(task.name.encode())) % len(own)]
