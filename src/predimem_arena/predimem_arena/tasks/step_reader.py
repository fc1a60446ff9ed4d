"""Reads a task file's words as the robot's steps and the person's acts."""

import re
from collections.abc import Collection, Sequence

from predimem.core.errors import InputError, unknown
from predimem.core.messages import DONE, WATCH
from predimem_arena.sim.person.visits import WIDE, Act, Carry, Slide
from predimem_arena.sim.scene import Scene
from predimem_arena.tasks.builder import StoryBuilder
from predimem_arena.tasks.steps import ORDINALS, Close, Open, Pick, Pour, Put, Step, Watch

FORMS = (
    "watch, open the DRAWER|DOOR, close the DRAWER|DOOR, pick up the ITEM, put the ITEM in|on the PLACE, "
    "pour into the FURNITURE, pour onto the ITEM"
)
ACTS = "open the DRAWER, close the DRAWER, move the ITEM to the PLACE"


def known(kind: str, name: str, names: Collection[str]) -> str:
    if name not in names:
        raise unknown(kind, name, names) if names else InputError(f"{name!r} is no {kind}, and this scene has none")
    return name


def read_steps(texts: Sequence[str], scene: Scene, watched: float | None = None) -> list[Step]:
    """`watched` is how long `watch` lasts, where it may be used."""
    steps: list[Step] = []
    for text in texts[:-1] if texts and texts[-1] == DONE else texts:
        steps.append(_step(text, steps, scene, watched))
    if held := _held(steps):
        raise InputError(f"it ends with the {held[0]} in a hand; add a step that puts it somewhere")
    return steps


def read_acts(texts: Sequence[str], story: StoryBuilder) -> list[Act]:
    """They follow the story so far."""
    scene, acts, opened = story.scene, list[Act](), ""
    places = {item: story.place_of(item) for item in scene.items}
    for text in texts:
        if match := re.fullmatch(r"(open|close) the (.+)", text):
            drawer, out = (
                known("drawer", match[2], [name for name in scene.drawers if name not in scene.doors]),
                match[1] == "open",
            )
            if opened != ("" if out else drawer):
                raise InputError(f"the person cannot {text}: " + (f"the {opened} is open" if opened else "it is shut"))
            acts.append(Slide(drawer, out))
            opened = drawer if out else ""
        elif match := re.fullmatch(r"move the (.+?) to the (.+)", text):
            item, target = known("item", match[1], scene.items), known("place", match[2], scene.places)
            acts.append(carry := Carry(item, places[item], target))
            places[item] = target
            if obstacle := _obstacle(carry, scene, opened, list(places.values()).count(target)):
                raise InputError(f"the person cannot {text}: {obstacle}")
        else:
            raise InputError(f"cannot read the person's act {text!r}; use one of: {ACTS}")
    if opened:
        raise InputError(f"the person leaves the {opened} open; add an act that closes it")
    return acts


def _obstacle(act: Carry, scene: Scene, opened: str, filled: int) -> str:
    if 2 * scene.items[act.item].half_width >= WIDE:
        return "it is too wide for a hand"
    for name in filter(None, (act.source, act.target)):
        if scene.places[name].deep or scene.places[name].roofed:
            return f"they cannot reach into the {name}"
        if name in scene.drawers and name != opened:
            return f"the {name} is shut"
    return f"the {act.target} is full" if filled > len(scene.places[act.target].slots) else ""


def _held(steps: list[Step]) -> list[str]:
    last = {step.item: step for step in steps if isinstance(step, Pick | Put)}
    return [item for item, step in last.items() if isinstance(step, Pick)]


def _step(text: str, before: list[Step], scene: Scene, watched: float | None) -> Step:
    held = _held(before)
    if text == WATCH:
        if before or watched is None:
            raise InputError("watch can only be the first step of a story")
        return Watch(watched)
    if match := re.fullmatch(r"(open|close) the (.+)", text):
        return (Open if match[1] == "open" else Close)(known("drawer", match[2], scene.drawers))
    if match := re.fullmatch(r"pick up the (.+)", text):
        item = known("item", match[1], scene.items)
        if busy := [other for other in held if scene.arms[other] == scene.arms[item]]:
            raise InputError(f"{text!r} comes while that arm holds the {busy[0]}; put it somewhere first")
        return Pick(item)
    if match := re.fullmatch(r"put the (.+?) (?:in|on) the (.+)", text):
        item, place = known("item", match[1], scene.items), known("place", match[2], scene.places)
        if item not in held:
            raise InputError(f"{text!r} needs 'pick up the {item}' before it")
        return Put(item, scene.places[place].preposition, place)
    if match := re.fullmatch(r"pour (?:in|on)to the (.+?)(?: for the \w+ time)?", text):
        things = [*(fixture.name for fixture in scene.fixtures), *(item for item in scene.items if item not in held)]
        return _pour(known("thing", match[1], things), before, scene)
    raise InputError(f"cannot read the step {text!r}; use one of: {FORMS}")


def _pour(target: str, before: list[Step], scene: Scene) -> Pour:
    vessels = [item for item in _held(before) if scene.items[item].spout]
    if len(vessels) != 1:
        raise InputError(f"to pour into the {target}, exactly one bottle must have been picked up")
    number = 1 + sum(isinstance(step, Pour) and (step.item, step.target) == (vessels[0], target) for step in before)
    if number > len(ORDINALS):
        raise InputError(f"a story may pour into the {target} {len(ORDINALS)} times at most")
    return Pour(vessels[0], target, number, "onto" if target in scene.items else "into")
