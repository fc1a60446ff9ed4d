"""The benchmark's tasks by name. Their words come from the checkout."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from predimem.core.config import read_bytes
from predimem.core.errors import InputError

SUITE = "official"
NAMES = tuple(f"{SUITE}/{number:02d}" for number in range(1, 27))
FILE = "evaluation_benchmark/async_vlm26_reference/fullvlm_v2_26_memory_tasks.json"


@dataclass(frozen=True)
class OfficialTask:
    name: str
    category: str
    instruction: str


def is_official(name: str) -> bool:
    """For the name of a task or of a suite."""
    return re.fullmatch(rf"{SUITE}(/[^./]*)?", "".join(name.lower().split())) is not None


def number_of(name: str) -> int:
    """Forgives case, spaces and a missing leading zero."""
    match = re.fullmatch(rf"{SUITE}/([0-9]{{1,2}})", "".join(name.lower().split()))
    if not match or not 1 <= int(match[1]) <= len(NAMES):
        raise InputError(f"unknown task {name!r}; the official suite has {NAMES[0]} to {NAMES[-1]}")
    return int(match[1])


def name_of(name: str) -> str:
    return NAMES[number_of(name) - 1]


def read_tasks(root: Path) -> dict[str, OfficialTask]:
    try:
        entries = {
            int(entry["task_id"]): entry for entry in json.loads(read_bytes(root / FILE, "the tasks in"))["tasks"]
        }
        return {
            name: OfficialTask(
                name, entries[number]["suite"].lower(), " ".join(entries[number]["brief_description"].split())
            )
            for number, name in enumerate(NAMES, 1)
        }
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{root / FILE} does not describe the {len(NAMES)} tasks; restore it with git") from None
