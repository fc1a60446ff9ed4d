"""A user's task: a YAML file that names the arena's own furniture, items and steps. Nothing in it is run."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from predimem.core.config import Config, read_config
from predimem.core.errors import InputError, PrediMemError
from predimem.core.notes import MAX_CHANGES, Change
from predimem.data.robot_task import Line, Paraphrased
from predimem_arena.sim import furniture, items, kinematics
from predimem_arena.sim.person import acts
from predimem_arena.sim.person.visits import BESIDE, Carry
from predimem_arena.sim.placement import first_state
from predimem_arena.sim.scene import Area, Fixture, Item, Prop, Scene
from predimem_arena.tasks import marathon
from predimem_arena.tasks.arena.declaring import doubles
from predimem_arena.tasks.builder import WAIT, StoryBuilder
from predimem_arena.tasks.step_reader import known, read_acts, read_steps
from predimem_arena.tasks.steps import Close, Open, Pick, Pour, Step
from predimem_arena.tasks.task import Flash, Moment, Notes, Story, Task

RESERVED = ("arena", "official", "real", "twins")  # prefixes of the shipped suites' names
WATCHED = 2.0  # seconds that `watch` lasts in a story with no lamp
MAX_PARTS = 5000  # in all of a file's stories, with repeats
MAX_SECONDS = 6 * 3600

_FURNITURE: dict[str, Callable[[str, Area], Fixture]] = {
    "basket": furniture.basket,
    "cabinet": partial(furniture.cabinet, arm=kinematics.RIGHT),
    "drainer": furniture.drainer,
    "dresser": partial(furniture.dresser, arm=kinematics.RIGHT, lamps=True),
    "hamper": furniture.hamper,
    "microwave": partial(furniture.microwave, arm=kinematics.LEFT),
    "mug": furniture.mug,
    "pan": furniture.pan,
    "plate": furniture.plate,
    "signal": partial(furniture.signal, colours=("green",)),
    "stand": furniture.stand,
    "tray": furniture.tray,
}
_ITEMS = {item.name: item for item in vars(items).values() if isinstance(item, Item)}


def _plain(text: object) -> object:
    return " ".join(text.lower().split()).rstrip(".") if isinstance(text, str) else text


def _span(value: object) -> object:
    return (value, value) if isinstance(value, int | float) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Plain = BeforeValidator(_plain)
Words = Annotated[str, Field(pattern=r"^[a-z][a-z0-9 -]*$", max_length=60), Plain]
Metres = Annotated[float, Field(ge=-1, le=1)]
Seconds = Annotated[float, Field(ge=0, le=60)]
Span = Annotated[tuple[Metres, Metres], BeforeValidator(_span)]
Changes = Annotated[tuple[Change, ...], Field(max_length=MAX_CHANGES), BeforeValidator(_listed)]


class Thing(Config):
    kind: Words | None = None  # by default the last word of its name
    x: Span | None = None
    y: Span | None = None
    yaw: float = Field(default=0.2, ge=0, le=math.pi)
    arm: Annotated[Literal["left", "right"], Plain] | None = None  # that handles an item, or works drawers or a door
    colours: tuple[Words, ...] = Field(default=(), max_length=4)  # of a signal's lamps, or one for a mug
    slots: int | None = Field(default=None, ge=1, le=3)  # of a stand


class FlashEntry(Config):
    lamp: Words
    start: Seconds
    end: Seconds


class PartEntry(Config):
    """A later part of a story; or, with `then`, a run of them that is repeated."""

    instruction: Line | None = None  # by default the last one stands
    paraphrases: Paraphrased = ()
    wait: float = Field(default=0, ge=0, le=MAX_SECONDS)
    person: tuple[Annotated[Line, Plain], ...] = Field(default=(), max_length=16)
    steps: tuple[Annotated[Line, Plain], ...] = Field(default=(), max_length=64)
    notes: dict[NonNegativeInt, Changes] = {}  # noqa: RUF012
    recall: bool = False
    repeat: int = Field(default=1, ge=1, le=MAX_PARTS)
    then: tuple["PartEntry", ...] = ()

    @model_validator(mode="after")
    def _one_kind(self) -> "PartEntry":
        if self.then and (others := sorted(self.model_fields_set - {"then", "repeat"})):
            raise ValueError(f"an entry with `then` takes only `repeat`; move {others[0]} into one of its parts")
        if self.paraphrases and not self.instruction:
            raise ValueError("its paraphrases need an instruction beside them")
        if not (self.then or self.steps or self.person):
            raise ValueError("a part needs steps or a person; to wait, give the next part a `wait`")
        return self


def _in_order(entries: Iterable[PartEntry]) -> Iterator[PartEntry]:
    for entry in entries:
        for _ in range(entry.repeat):
            yield from _in_order(entry.then) if entry.then else [entry]


class StoryEntry(Config):
    fact: Line
    instruction: Line | None = None
    paraphrases: Paraphrased = ()
    starts: dict[Words, Words] = Field(default={}, max_length=8)
    lamps: dict[Words, Annotated[float, Field(gt=0, le=60)]] = Field(default={}, max_length=8)
    flashes: tuple[FlashEntry, ...] = Field(default=(), max_length=32)
    absent: tuple[Words, ...] = Field(default=(), max_length=8)
    steps: tuple[Annotated[Line, Plain], ...] = Field(min_length=1, max_length=64)
    notes: dict[NonNegativeInt, Changes] = {}  # noqa: RUF012
    then: tuple[PartEntry, ...] = ()


class Alike(Config):
    story: PositiveInt
    step: PositiveInt


class TaskFile(Config):
    version: Literal[1, 2] = 2
    name: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*/[a-z0-9][a-z0-9_-]*$", max_length=64), Plain]
    memory: Annotated[Literal["sequence", "occlusion", "counting", "transferring"], Plain] = "sequence"
    instruction: Line
    paraphrases: Paraphrased = ()
    time_limit: float = Field(gt=0, le=MAX_SECONDS)
    scene: Line | None = None  # a shipped task, whose furniture and items it borrows
    furniture: dict[Words, Thing] = Field(default={}, max_length=8)
    items: dict[Words, Thing] = Field(default={}, max_length=8)
    stories: tuple[StoryEntry, ...] = Field(min_length=1, max_length=256)
    alike: tuple[tuple[Alike, Alike], ...] = Field(default=(), max_length=256)

    def all_paraphrases(self) -> Iterator[tuple[str, Sequence[str]]]:
        """Each instruction, with those that stand beside it."""
        later = islice(_in_order(part for story in self.stories for part in story.then), MAX_PARTS)
        entries: list[TaskFile | StoryEntry | PartEntry] = [self, *self.stories, *later]
        return ((entry.instruction or self.instruction, entry.paraphrases) for entry in entries)

    @field_validator("furniture", "items", mode="before")
    @classmethod
    def _each_once(cls, things: object) -> object:
        """Letter case aside. A name with nothing after its colon takes the defaults."""
        if not isinstance(things, dict):
            return things
        names = list(map(_plain, things))
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{repeated[0]!r} is listed twice")
        return {name: {} if thing is None else thing for name, thing in things.items()}


def read_task(path: Path) -> Task:
    file = read_config(TaskFile, path, "the task")
    try:
        return build_task(file)
    except InputError as error:
        raise InputError(f"the task {path}: {error}") from None


def build_task(file: TaskFile) -> Task:
    if (prefix := file.name.partition("/")[0]) in RESERVED:
        raise InputError(f"names that start with {prefix}/ are PrediMem's; choose another, such as lab/")
    if any(task.name == file.name for task in marathon.TASKS):
        raise InputError(f"{file.name} is one of PrediMem's tasks; choose another name")
    scene = _scene(file) if file.scene is None else _borrowed(file, file.scene)
    later = list(islice(_in_order(part for story in file.stories for part in story.then), MAX_PARTS + 1))
    if len(later) > MAX_PARTS:
        raise InputError(f"its stories have more than {MAX_PARTS:,} later parts in all; repeat them less often")
    if any(part.person for part in later):
        scene = replace(scene, person=(acts.SKIN,), person_yaw=BESIDE if scene.drawers else 0.0)
    scene = replace(scene, in_parts=True) if later else scene
    stories = tuple(_story(file, scene, number) for number in range(1, len(file.stories) + 1))
    found = doubles(scene, stories)
    decisions = tuple((_moment(stories, first), _moment(stories, second)) for first, second in file.alike) or found
    ambiguous = frozenset(moment for pair in found for moment in pair)
    task = Task(
        file.name, file.memory, file.instruction, scene, stories, file.time_limit, decisions, ambiguous=ambiguous
    )
    try:
        first_state(task, 0)
    except PrediMemError as error:
        raise InputError(str(error)) from None
    return task


def _area(name: str, thing: Thing) -> Area:
    if thing.x is None or thing.y is None:
        raise InputError(f"the {name} needs both x and y, each a number or a range such as [0.3, 0.4]")
    return Area((min(thing.x), max(thing.x)), (min(thing.y), max(thing.y)), thing.yaw)


def _borrowed(file: TaskFile, name: str) -> Scene:
    from predimem_arena.tasks.catalogue import get_suite  # which imports this module

    if file.furniture or file.items:
        raise InputError("it has both a scene and furniture or items of its own; remove one or the other")
    scenes = {task.name: task.scene for task in get_suite("arena")}
    return scenes[known("scene", re.sub(r"/(\d)$", r"/0\1", "".join(name.lower().split())), scenes)]


def _scene(file: TaskFile) -> Scene:
    fixtures, props = [_fixture(name, thing) for name, thing in file.furniture.items()], []
    for name, thing in file.items.items():
        item = replace(_ITEMS[known("kind of item", thing.kind or name.split()[-1], _ITEMS)], name=name)
        if thing.colours or thing.slots:
            raise InputError(f"the {name} is an item, and takes neither colours nor slots; remove them")
        area = _area(name, thing) if thing.x or thing.y else None
        props.append(Prop(item, kinematics.ARMS.index(thing.arm or "right"), area))
    # They name MuJoCo's bodies, and its root is the world.
    names = ["world", *file.furniture, *file.items, *(drawer.body for each in fixtures for drawer in each.drawers)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the name {repeated[0]!r} is taken; give each thing its own, and have one cabinet at most")
    lamps = [lamp.name for each in fixtures for lamp in each.lamps]
    if repeated := [name for name in lamps if lamps.count(name) > 1]:
        raise InputError(f"two lamps are called {repeated[0]!r}; use each colour once")
    return Scene(tuple(fixtures), tuple(props))


def _fixture(name: str, thing: Thing) -> Fixture:
    kind, area = known("kind of furniture", thing.kind or name.rpartition(" ")[2], _FURNITURE), _area(name, thing)
    colours = [known("colour", colour, items.COLOURS) for colour in thing.colours]
    if thing.slots and kind != "stand":
        raise InputError(f"only a stand takes slots; remove them from the {name}")
    if kind == "signal" and colours:
        fixture = furniture.signal(name, area, colours)
    elif kind == "mug" and len(colours) == 1:
        fixture = furniture.mug(name, area, items.COLOURS[colours[0]])
    elif colours:
        raise InputError(f"only a signal takes colours, and a mug one; remove them from the {name}")
    else:
        fixture = furniture.stand(name, area, thing.slots) if thing.slots else _FURNITURE[kind](name, area)
    return replace(fixture, arm=kinematics.ARMS.index(thing.arm)) if thing.arm else fixture


def _flash(entry: FlashEntry, scene: Scene) -> Flash:
    if entry.end <= entry.start:
        raise InputError(f"a flash of the {entry.lamp} lamp ends at {entry.end:g} s; make that later than its start")
    return Flash(known("lamp", entry.lamp, scene.lamps), entry.start, entry.end)


def _story(file: TaskFile, scene: Scene, number: int) -> Story:
    entry = file.stories[number - 1]
    try:
        lamps = {known("lamp", lamp, scene.lamps): seconds for lamp, seconds in entry.lamps.items()}
        flashes = tuple(_flash(flash, scene) for flash in entry.flashes)
        watched = max([*lamps.values(), *(flash.end for flash in flashes)], default=WATCHED)
        absent = tuple(dict.fromkeys(known("item", item, scene.items) for item in entry.absent))
        steps = read_steps(entry.steps, scene, watched)
        _check_present(absent, entry.starts, steps)
        story = StoryBuilder(scene, _starts(entry.starts, scene, absent))
        story.add(entry.instruction or file.instruction, steps, notes=_notes(entry.notes, steps))
        for index, part in enumerate(_in_order(entry.then), 2):
            try:
                _add_part(story, part, absent)
            except InputError as error:
                raise InputError(f"part {index}: {error}") from None
        if not any(part.stages for part in story.parts):
            raise InputError("it has nothing to score; add a step that moves something")
    except InputError as error:
        raise InputError(f"story {number}: {error}") from None
    return replace(story.story(entry.fact), lamps=lamps, flashes=flashes, absent=absent)


def _add_part(story: StoryBuilder, entry: PartEntry, absent: Collection[str]) -> None:
    last = story.parts[-1]
    slid = {step.drawer: step for step in last.steps if isinstance(step, Open | Close)}
    if opened := [drawer for drawer, step in slid.items() if isinstance(step, Open)]:
        raise InputError(f"the part before it leaves the {opened[0]} open; add a step that closes it")
    instruction = entry.instruction or last.instruction
    if instruction == last.instruction and not entry.person:
        raise InputError("nothing would show the robot that it has begun; give it another instruction, or a person")
    person, steps = read_acts(entry.person, story), read_steps(entry.steps, story.scene)
    if entry.recall and not steps:
        raise InputError("it has no steps to judge recall by; move `recall` to the part that needs the fact")
    _check_present(absent, [act.item for act in person if isinstance(act, Carry)], steps)
    # Behind a person, the part's first step is to watch.
    notes = {behind + bool(person): changes for behind, changes in _notes(entry.notes, steps).items()}
    story.add(instruction, steps, person=person, notes=notes, question=entry.recall, wait=max(entry.wait, WAIT))


def _notes(notes: Notes, steps: Sequence[Step]) -> Notes:
    if max(notes, default=0) > len(steps):
        raise InputError(f"it has a note after step {max(notes)}, and only {len(steps)} steps; 0 is before the first")
    return notes


def _check_present(absent: Collection[str], items: Iterable[str], steps: Sequence[Step]) -> None:
    used = {*items, *(step.item for step in steps if isinstance(step, Pick))}
    used |= {step.target for step in steps if isinstance(step, Pour)}
    if missed := [item for item in absent if item in used]:
        raise InputError(f"the {missed[0]} is absent, yet it uses it; remove one or the other")


def _starts(places: Mapping[str, str], scene: Scene, absent: Collection[str]) -> dict[str, tuple[str, int]]:
    """Items fill a place's slots in the order in which they are listed."""
    starts: dict[str, tuple[str, int]] = {}
    for item, place in places.items():
        slot = sum(place == taken for taken, _ in starts.values())
        if slot >= len(scene.places[known("place", place, scene.places)].slots):
            raise InputError(f"the {place} has room for {slot}, and none for the {item}")
        starts[known("item", item, scene.items)] = (place, slot)
    for prop in scene.props:
        if prop.item.name not in absent and (prop.area is None) != (prop.item.name in starts):
            raise InputError(f"the {prop.item.name} needs either x and y, or a place in starts, and not both")
    return starts


def _moment(stories: tuple[Story, ...], entry: Alike) -> Moment:
    if entry.story > len(stories) or entry.step > len(stories[entry.story - 1].subtasks):
        raise InputError(f"alike names step {entry.step} of story {entry.story}, and there is none; both count from 1")
    return Moment(entry.story - 1, entry.step - 1)
