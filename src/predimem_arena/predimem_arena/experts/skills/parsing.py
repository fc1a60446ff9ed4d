"""Reads a subtask's text as a skill."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from predimem.core.errors import ModelError
from predimem_arena.experts.skills import motions
from predimem_arena.experts.skills.trajectory import Move
from predimem_arena.sim.kinematics import LEFT, RIGHT
from predimem_arena.sim.scene import Scene
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.steps import ORDINALS

_FORMS = (
    "open the DRAWER|DOOR",
    "close the DRAWER|DOOR",
    "pick up the ITEM",
    "put the ITEM in|on the PLACE",
    f"pour into|onto the TARGET for the {'|'.join(ORDINALS)} time",
    "lift the left|middle|right cup",
    f"brush the left|middle|right plate {'|'.join(ORDINALS)}",
)


@dataclass(frozen=True)
class Skill:
    text: str
    moves: Callable[[Snapshot, int], list[Move]]  # for a state and an arm
    arms: tuple[int, ...]  # those that may do it
    once: bool = False  # it leaves no trace, so no state can say that it is done


def parse(scene: Scene, subtask: str) -> Skill:
    text = " ".join(subtask.lower().split()).rstrip(".")

    def known(name: str, names: Collection[str]) -> str:
        if name not in names:
            choices = ", ".join(names) or "nothing of that kind"
            raise ModelError(f"skills cannot {subtask!r}: there is no {name} for that; this scene has {choices}")
        return name

    if match := re.fullmatch(r"(open|close) the (.+)", text):
        drawer, out = known(match[2], scene.drawers), match[1] == "open"
        return Skill(text, lambda now, arm: motions.slide(now, arm, drawer, out=out), (scene.arms[drawer],))
    if match := re.fullmatch(r"pick up the (.+)", text):
        item = known(match[1], scene.items)
        return Skill(text, lambda now, arm: motions.pick(now, arm, item), (scene.arms[item],))
    if match := re.fullmatch(r"put the (.+?) (?:in|on) the (.+)", text):
        item, place = known(match[1], scene.items), known(match[2], scene.places)
        return Skill(text, lambda now, arm: motions.put(now, arm, item, place), (scene.arms[item],))
    if match := re.fullmatch(rf"pour (?:in|on)to the (.+) for the (?:{'|'.join(ORDINALS)}) time", text):
        target = known(match[1], [*(fixture.name for fixture in scene.fixtures), *scene.items])
        return Skill(text, lambda now, arm: motions.pour(now, arm, target), (0, 1), once=True)
    if match := re.fullmatch(r"lift the (\w+) cup", text):
        mat = known(f"{match[1]} mat", scene.places)
        return Skill(text, lambda now, arm: motions.lift(now, arm, mat), (RIGHT if match[1] == "right" else LEFT,))
    if match := re.fullmatch(rf"brush the (\w+) plate (?:{'|'.join(ORDINALS)})", text):
        mat = known(f"{match[1]} mat", scene.places)
        return Skill(text, lambda now, arm: motions.brush(now, arm, mat), (LEFT, RIGHT), once=True)
    raise ModelError(f"skills cannot read the subtask {subtask!r}; use one of: {', '.join(_FORMS)}")
