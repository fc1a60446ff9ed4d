"""A real-robot task as its YAML file gives it, and the set-up that a seed draws from it."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, Field, model_validator

from predimem.core.config import Config, read_config
from predimem.core.errors import unknown
from predimem.core.notes import clean_change

SUITE = "real"  # the shipped tasks are real/NAME
MAX_LINE = 500
MAX_LAYOUTS = 16  # for which a subtask that names cells is listed
_BLANK = re.compile(r"\{([^{}]*)\}")

T = TypeVar("T")


def one_line(text: str) -> str:
    """Without breaks, and without what a terminal would obey."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


Line = Annotated[str, Field(min_length=1, max_length=MAX_LINE, coerce_numbers_to_str=True), AfterValidator(one_line)]
Paraphrased = Annotated[tuple[Line, ...], Field(max_length=1000)]  # other ways to say an instruction
Key = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=32)]
Cell = Annotated[str, Field(pattern=r"^[A-Z][1-9][0-9]?$")]


def shuffled(items: Iterable[T], *key: object) -> list[T]:
    """An order that depends on `key` alone. `random` does not promise the same one in every release of Python."""
    listed = list(items)
    order = sorted(range(len(listed)), key=lambda index: hashlib.sha256(repr((*key, index)).encode()).digest())
    return [listed[index] for index in order]


class SetUp(Config):
    """A task with its blanks filled in: what the operator is told, and what they mark."""

    hidden: dict[str, str]
    places: dict[str, str]
    before: tuple[str, ...]
    during: tuple[str, ...]
    stages: tuple[str, ...]
    forbidden: tuple[str, ...]
    goal: str


class TaskNote(Config):
    """A change to the planner's notes: made after a subtask or at the start, or known from an earlier episode."""

    after: Line = ""
    write: Line = ""
    known: Line = ""

    @model_validator(mode="after")
    def _is_one_change(self) -> "TaskNote":
        if bool(self.write) == bool(self.known) or (self.known and self.after):
            raise ValueError("give write, with or without after; or give known alone")
        clean_change(self.write or self.known)
        return self


class TeachingTask(Config):
    """Recording needs only a name and an instruction."""

    version: Literal[1] = 1
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]*(/[a-z0-9][a-z0-9_-]*)?$", max_length=64)
    memory: Literal["sequence", "occlusion", "counting", "transferring"] = "sequence"
    props: Line | None = None
    instruction: Line
    paraphrases: Paraphrased = ()
    time_limit: float = Field(default=300, gt=0, le=3600)  # seconds
    hidden: tuple[dict[Key, Line], ...] = Field(default=(), max_length=1000)  # cases, of which a seed draws one
    places: dict[Key, tuple[Cell, ...]] = Field(default={}, max_length=32)  # a thing: the cells that it may start in
    before: tuple[Line, ...] = Field(default=(), max_length=32)
    during: tuple[Line, ...] = Field(default=(), max_length=32)
    subtasks: tuple[Line, ...] = Field(default=(), max_length=64)  # what the operator marks while recording
    notes: tuple[TaskNote, ...] = Field(default=(), max_length=64)
    stages: tuple[Line, ...] = Field(default=(), max_length=32)
    forbidden: tuple[Line, ...] = Field(default=(), max_length=32)
    goal: Line | None = None

    @model_validator(mode="after")
    def _blanks_can_be_filled(self) -> "TeachingTask":
        if any(map(_BLANK.search, (self.instruction, *self.paraphrases))):
            raise ValueError("the instruction may have no {blank}: it would tell the robot what it must remember")
        facts = set(self.hidden[0]) if self.hidden else set()
        for number, case in enumerate(self.hidden, 1):
            if odd := sorted(facts ^ set(case)):
                raise ValueError(f"hidden's cases must have the same keys, and 1 and {number} differ in {odd[0]}")
        if both := sorted(facts & set(self.places)):
            raise ValueError(f"{both[0]} is a key of both hidden and places")
        for note in self.notes:
            if note.after and note.after.casefold() not in map(str.casefold, self.subtasks):
                raise ValueError(f"a note comes after {note.after!r}, which is not one of the subtasks")
        noted = (note.write or note.known for note in self.notes)
        for line in (
            *self.before,
            *self.during,
            *self.subtasks,
            *noted,
            *self.stages,
            *self.forbidden,
            self.goal or "",
        ):
            if strange := [key for key in _BLANK.findall(line) if key not in facts and key not in self.places]:
                raise ValueError(f"{{{strange[0]}}} is a key of neither hidden nor places")
        if untold := [key for key in self.places if f"{{{key}}}" not in " ".join(self.before + self.during)]:
            raise ValueError(f"the operator is never told the place {untold[0]}; put {{{untold[0]}}} in before")
        return self

    @model_validator(mode="after")
    def _each_thing_finds_a_cell(self) -> "TeachingTask":
        earlier: list[set[str]] = []
        for thing, cells in self.places.items():
            if len(set(cells)) <= sum(not taken.isdisjoint(cells) for taken in earlier):
                raise ValueError(f"places.{thing} needs more cells: no two things start in the same one")
            earlier.append(set(cells))
        return self

    def draw(self, seed: int) -> SetUp:
        """Cases are dealt like cards, all of them before any comes again, so that a fixed guess scores at chance."""
        hidden: dict[str, str] = {}
        if self.hidden:
            deck, card = divmod(seed, len(self.hidden))
            hidden = shuffled(self.hidden, self.name, deck)[card]
        places: dict[str, str] = {}
        for thing, cells in self.places.items():
            places[thing] = shuffled((cell for cell in cells if cell not in places.values()), self.name, thing, seed)[0]

        fill = partial(fill_blanks, hidden | places)
        return SetUp(
            hidden=hidden,
            places=places,
            before=fill(*self.before),
            during=fill(*self.during),
            stages=fill(*self.stages),
            forbidden=fill(*self.forbidden),
            goal=fill(self.goal or "")[0],
        )

    def subtasks_of(self, seed: int) -> tuple[str, ...]:
        setup = self.draw(seed)
        return fill_blanks(setup.hidden | setup.places, *self.subtasks)

    def all_subtasks(self) -> Iterator[str]:
        """Those of every set-up, so that the list gives no hidden fact away."""
        for line in self.subtasks:
            things = sorted(self.places.keys() & _BLANK.findall(line))
            places = islice(product(*(self.places[thing] for thing in things)), MAX_LAYOUTS)
            for case, cells in product(self.hidden or [{}], places):
                yield from fill_blanks(case | dict(zip(things, cells, strict=True)), line)


class TrialTask(TeachingTask):
    time_limit: float = Field(gt=0, le=3600)
    before: tuple[Line, ...] = Field(min_length=1, max_length=32)
    stages: tuple[Line, ...] = Field(min_length=1, max_length=32)
    goal: Line


def fill_blanks(values: dict[str, str], *lines: str) -> tuple[str, ...]:
    return tuple(_BLANK.sub(lambda blank: values[blank[1]], line) for line in lines)


def shipped() -> dict[str, Path]:
    return {f"{SUITE}/{path.stem}": path for path in sorted((Path(__file__).parent / "tasks").glob("*.yaml"))}


def find_task(name_or_path: str) -> TrialTask:
    return read_config(TrialTask, task_path(name_or_path), "the task")


def task_path(name_or_path: str) -> Path:
    """A shipped task, with or without its `real/`, or a file."""
    known, name = shipped(), f"{SUITE}/{name_or_path.strip().lower().removeprefix(f'{SUITE}/')}"
    path = known.get(name, Path(os.path.expanduser(name_or_path)))  # noqa: PTH111 - pathlib raises for an unknown user
    if not (path.suffix or os.path.isfile(path)):  # noqa: PTH113 - pathlib raises for an overlong name
        raise unknown("task", name_or_path, [*known, "a YAML file"])
    return path
