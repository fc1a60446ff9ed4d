"""The `variants` suite: arena tasks with another order or count, which only the instruction tells from the original."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from predimem_arena.tasks.arena import ARENA
from predimem_arena.tasks.arena.declaring import declare
from predimem_arena.tasks.arena.pouring import pours
from predimem_arena.tasks.shared_scenes import DRAWERS
from predimem_arena.tasks.steps import Pour, Step, look_into
from predimem_arena.tasks.task import Story, Task

Steps = tuple[Step, ...]


def _variant(name: str, summary: str, words: tuple[str, str], change: Callable[[Steps], Iterable[Step]]) -> Task:
    """Of the original's stories whose instruction has the first words, with the second in their place."""
    number, (old, new) = int(name[:2]), words
    original = ARENA[number - 1]

    def changed(story: Story) -> Story:
        fact, instruction = (text.replace(old, new) for text in (story.fact, story.instruction))
        return replace(story, fact=fact, instruction=instruction, steps=tuple(change(story.steps)))

    stories = [changed(story) for story in original.stories if old in story.instruction]
    return replace(declare(number, original.category, summary, original.scene, stories), name=f"arena/{name}")


def _second_first(steps: Steps) -> Steps:
    """After the watching."""
    half = len(steps) // 2 + 1
    return steps[0], *steps[half:], *steps[1:half]


def _upwards(steps: Steps) -> Steps:
    search = tuple(step for drawer in reversed(DRAWERS) for step in look_into(drawer))
    return *search, *steps[len(search) :]


def _poured(*counts: int) -> Callable[[Steps], Steps]:
    """For each target in turn."""

    def change(steps: Steps) -> Steps:
        at = [index for index, step in enumerate(steps) if isinstance(step, Pour)]
        firsts = [step for step in steps if isinstance(step, Pour) and step.number == 1]
        anew = (pours(first.item, first.target, count) for first, count in zip(firsts, counts, strict=True))
        return *steps[: at[0]], *(step for each in anew for step in each), *steps[at[-1] + 1 :]

    return change


VARIANTS = (
    _variant(
        "01-reversed",
        "Put the sauce before the cookies in the basket whose lamp was lit.",
        ("cookies, then the sauce", "sauce, then the cookies"),
        _second_first,
    ),
    _variant(
        "04-reversed",
        "Look into three drawers from the bottom up, then put the butter in the one that was occupied.",
        ("top to bottom", "bottom to top"),
        _upwards,
    ),
    _variant("08-once", "Put the pudding in the pan, and pour on it once.", ("twice", "once"), _poured(1)),
    _variant("10-four", "Pour into the mug four times, then put the bottle back.", ("twice", "four times"), _poured(4)),
    _variant(
        "12-reversed",
        "Put the pudding before the cookies in the drawer whose lamp was lit.",
        ("cookies, then the pudding", "pudding, then the cookies"),
        _second_first,
    ),
    _variant(
        "16-reversed",
        "Pour once into the mug whose colour was lit, and twice into the other.",
        ("twice into the mug whose colour was lit and once", "once into the mug whose colour was lit and twice"),
        _poured(1, 2),
    ),
)
