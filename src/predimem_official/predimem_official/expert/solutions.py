"""Each task's subtasks, in order. Where an instruction names other items than the scorer (2, 11), the scorer's move."""

from predimem_official.expert import places
from predimem_official.expert.places import BASKET, DRAINER, LEFT_CABINET, LEFT_PLATE, MICROWAVE, PAN, Place
from predimem_official.expert.skills import CloseDrawer, OpenDrawer, Pick, Pour, Put, Right, Skill, SwingDoor

TOP, MIDDLE, BOTTOM = places.DRAWER_HEIGHTS
SAUCE, CHEESE, PUDDING = "tomato sauce", "cream cheese", "chocolate pudding"


def _move(place: Place, *items: str) -> list[Skill]:
    return [skill for item in items for skill in (Pick(item), Put(item, place))]


def _pour_twice(item: str, target: str, then: Place) -> list[Skill]:
    return [Pick(item), Pour(item, target), Right(item), Pour(item, target, again=True), Right(item), Put(item, then)]


def _stow(drawer: str, *items: str) -> list[Skill]:
    return [OpenDrawer(drawer), *_move(places.drawer(drawer), *items), CloseDrawer(drawer)]


def _heat(*items: str) -> list[Skill]:
    return [SwingDoor(opens=True), *_move(MICROWAVE, *items), SwingDoor(opens=False)]


_SEARCH = [*_stow(TOP), *_stow(MIDDLE), *_stow(BOTTOM)]

SOLUTIONS: dict[int, list[Skill]] = {
    1: _move(BASKET, "cookies", SAUCE),
    2: _move(BASKET, CHEESE, PUDDING),
    3: _move(BASKET, CHEESE, PUDDING),
    4: _SEARCH + _stow(TOP, "butter"),
    5: _SEARCH + _stow(MIDDLE, "butter"),
    6: _pour_twice(SAUCE, "cookies", DRAINER),
    7: _pour_twice(SAUCE, "pan", DRAINER),
    8: _move(PAN, PUDDING) + _pour_twice(SAUCE, PUDDING, DRAINER),
    9: _move(PAN, "butter") + _pour_twice(SAUCE, "butter", DRAINER),
    10: _pour_twice("wine", "white mug", places.table(-0.165, 0.24)),
    11: _stow(TOP, "cookies") + _stow(MIDDLE, "butter"),
    12: _stow(MIDDLE, "cookies", PUDDING),
    13: _stow(MIDDLE, "cookies", "butter"),
    14: _stow(TOP, "cookies") + _stow(MIDDLE, PUDDING),
    15: _move(PAN, "butter") + _pour_twice("milk", "butter", places.table(-0.1, -0.18)),
    16: _pour_twice("milk", "red mug", DRAINER),
    17: _stow(MIDDLE, "butter", PUDDING),
    18: _move(LEFT_CABINET, PUDDING, "butter"),
    19: _move(LEFT_CABINET, SAUCE, "milk", "orange juice"),
    20: _heat("cookies", PUDDING),
    21: _heat("butter", PUDDING),
    22: _pour_twice(SAUCE, "cookies", places.table(-0.03, -0.2)) + _heat("cookies"),
    23: _heat(CHEESE, "popcorn"),
    24: _heat("cookies", "popcorn"),
    25: _move(LEFT_PLATE, "butter", CHEESE),
    26: _move(LEFT_PLATE, PUDDING, CHEESE),
}
SKILLS = {skill.text: skill for solution in SOLUTIONS.values() for skill in solution}
