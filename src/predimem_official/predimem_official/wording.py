"""The authors' prompt, from the user's checkout. It has no licence, so none of it is kept in this project.

Their script needs a GPU's libraries to load. So only its message builder is run, on marks, to see where things go.
"""

import ast
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from predimem.core.config import read_bytes, validate
from predimem.core.errors import InputError
from predimem.planner.prompt import PromptText
from predimem_official.environment import CAMERAS
from predimem_official.protocols import PAPER, RATE
from predimem_official.tasks import FILE, NAMES, read_tasks

SCRIPT = "evaluation_benchmark/async_vlm26_reference/eval_fullvlm26_async_vlm_vla.py"
BUILDER, SYSTEM = "_build_messages", "SYSTEM_PROMPT_MEMORY"
# What that script runs with: every step is a frame.
SETTINGS = {
    "cameras": list(CAMERAS),
    "image": {"width": 256, "height": 256},
    "spec": {"period": 1 / RATE, "window": 5, "vote_gap": 6},
}
_IMAGE, _TASK, _SCENE = "\0", "\1", "\2"
_KEYFRAMES, _RECENT = 37, 41  # counts that stand in no fixed text

Task = Mapping[str, Any]
Build = Callable[[Task, int, int], str]  # the user's turn for a task, a number of keyframes and one of recent frames


def read_wording(root: Path) -> PromptText:
    """Each task's instruction is given its brief. The result is checked against their builder, for every task."""
    script, known = root / SCRIPT, read_tasks(root)
    entries = {int(entry["task_id"]): entry for entry in json.loads(read_bytes(root / FILE, "the tasks in"))["tasks"]}
    tasks = {known[name].instruction: entries[number] for number, name in enumerate(NAMES, 1)}
    source = read_bytes(script, "the checkout's script")
    try:
        system, build = _load(source)
        words = validate(PromptText, {"system": system, **_derive(build, tasks)}, f"the prompt of {script}")
        same = all(
            _ours(words, instruction, *counts) == build(task, *counts)
            for instruction, task in tasks.items()
            for counts in ((0, 1), (0, 5), (1, 5), (12, 5))
        )
        cause = "it has another form than ours can take"
    except InputError:
        raise
    except Exception as error:  # noqa: BLE001 - their code may raise anything
        same, cause = False, f"{error!r:.200}"
    if not same:
        raise InputError(f"cannot take the prompt from {script} ({cause}); use the commit {PAPER.commit} for this")
    return words


def _load(source: bytes) -> tuple[str, Build]:
    tree = ast.parse(source)
    builder = next(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name == BUILDER)
    used = {node.id for node in ast.walk(builder) if isinstance(node, ast.Name)}
    kept = [
        node
        for node in tree.body
        if (isinstance(node, ast.FunctionDef) and node.name in used)
        or (isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).startswith(SYSTEM))
    ]
    names: dict[str, Any] = {"os": os}
    # The user's own checkout, whose environment and scorer we run too.
    exec("\n".join(["from __future__ import annotations", *map(ast.unparse, [*kept, builder])]), names)  # noqa: S102

    def build(task: Task, keyframes: int, recent: int) -> str:
        info = SimpleNamespace(**{"scene_description": "", **task})
        planner = SimpleNamespace(use_wrist=True, system_prompt=names[SYSTEM], task_info=info)
        first, user = names[BUILDER](planner, *([_IMAGE] * count for count in (keyframes, keyframes, recent, recent)))
        if [part["text"] for part in first["content"]] != [names[SYSTEM]]:
            raise ValueError("its first turn is not the system prompt")
        return "".join(part[part["type"]] for part in user["content"])

    return names[SYSTEM], build


def _derive(build: Build, tasks: Mapping[str, Task]) -> dict[str, Any]:
    marked = {**next(iter(tasks.values())), "task_block": _TASK, "scene_description": _SCENE}
    head, recent, closing = filter(None, build(marked, _KEYFRAMES, _RECENT).split(_IMAGE))
    bare = build(marked, 0, _RECENT).partition(_IMAGE)[0].removesuffix(recent)
    before, after = bare.partition(_TASK)[0], bare.rpartition(_SCENE)[2]

    def brief(task: Task) -> str:
        return build(task, 0, _RECENT).partition(_IMAGE)[0].removeprefix(before).removesuffix(after + recent)

    return {
        "task": before,
        "after_task": after,
        "keyframes": _uncounted(head.removeprefix(bare), _KEYFRAMES),
        "no_keyframes": "",
        "recent": _uncounted(recent, _RECENT),
        "closing": closing,
        "briefs": {instruction: brief(task) for instruction, task in tasks.items()},
    }


def _uncounted(heading: str, frames: int) -> str:
    return heading.replace(str(frames * len(CAMERAS)), "{images}").replace(str(frames), "{frames}")


def _ours(words: PromptText, instruction: str, keyframes: int, recent: int) -> str:
    frame = _IMAGE * len(CAMERAS)
    bank = words.before_bank(keyframes, len(CAMERAS)) + frame * keyframes
    window = words.before_window(recent, len(CAMERAS)) + frame * recent
    return words.task + words.brief(instruction) + bank + window + words.closing
