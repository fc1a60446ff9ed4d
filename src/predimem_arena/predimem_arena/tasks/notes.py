"""The notes that a story's steps call for, where it declares none: what is hidden where, pours, and steady lamps."""

from collections.abc import Iterator

from predimem_arena.sim.scene import Scene
from predimem_arena.tasks.steps import Open, Pick, Pour, Put, Step
from predimem_arena.tasks.task import Notes, Story


def notes_of(scene: Scene, story: Story) -> list[Notes]:
    """For each part. The person's gestures carry their own."""
    if any(part.notes for part in story.parts):
        return [part.notes for part in story.parts]
    noted: dict[str, str] = {}
    found: list[dict[int, tuple[str, ...]]] = []
    for part in story.parts:
        places = {item: place for item, (place, _) in part.starts.items()}
        for item, place in part.show.leaves.items() if part.show else ():
            noted[item] = place if place in scene.drawers else ""
        changes = (tuple(_changes(scene, step, places, noted)) for step in part.steps)
        found.append({behind: own for behind, own in enumerate(changes, 1) if own})
    if story.lamps and not story.flashes:
        found[0][0] = (f"lamp: {' and '.join(story.lamps)}",)
    return list(found)


def _changes(scene: Scene, step: Step, places: dict[str, str], noted: dict[str, str]) -> Iterator[str]:
    now: dict[str, str] = {}
    if isinstance(step, Open):
        now = {item: place for item, place in places.items() if place == step.drawer}
    elif isinstance(step, Pick):
        places[step.item] = now[step.item] = ""
    elif isinstance(step, Put):
        places[step.item] = step.place
        now[step.item] = step.place if step.place in scene.drawers or scene.places[step.place].deep else ""
    elif isinstance(step, Pour):
        now[f"pours {step.preposition} the {step.target}"] = str(step.number)
    for key, value in now.items():
        if noted.get(key, "") != value:
            noted[key] = value
            yield f"{key}: {value}".rstrip()
