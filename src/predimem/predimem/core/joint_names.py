"""Pairs columns by their names, which every recorder spells in its own way."""

import re
from collections.abc import Sequence
from functools import lru_cache

from predimem.core.hardware import PER_ARM

Names = tuple[str, ...]

_SIDES = {"left": "left", "l": "left", "fl": "left", "right": "right", "r": "right", "fr": "right"}
# These say whose value it is, or that it is a position, and not of which joint.
_FILLERS = frozenset(
    "action actions arm cmd command follower goal j joint joints leader m main master observation pos position "  # noqa: SIM905
    "puppet q qpos rad slave state target".split()
)
_RATES = frozenset(("vel", "velocity", "qvel", "effort", "eff", "torque", "current"))


def words(name: str) -> Names:
    """`puppetLeft.joint_01` has puppet, left, joint and 1."""
    found = re.findall(r"[0-9]{1,9}|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name)
    return tuple(str(int(word)) if word.isdecimal() else word.lower() for word in found)


def is_rate(name: str) -> bool:
    """A joint's speed or effort, and not its position."""
    return not _RATES.isdisjoint(words(name))


def base_columns(names: Names) -> list[int]:
    """Those of a base's forward and turning speed, in that order; or none."""
    forward, turn = [], []
    for column, name in enumerate(names):
        own = set(words(name))
        if own & {"base", "chassis", "linear", "angular", "vel", "velocity"} and not own & set(_SIDES):
            if own & {"y", "vy"}:  # it can go sideways too, which no profile's can
                return []
            if own & {"turn", "angular", "theta", "yaw", "omega", "w", "wz"}:
                turn.append(column)
            elif own & {"forward", "linear", "x", "v", "vx"}:
                forward.append(column)
    return forward + turn if len(forward) == len(turn) == 1 else []


def named_columns(wanted: Names, names: Names) -> tuple[int, ...] | None:
    """Where each wanted joint is among `names`, if they differ only in spelling, as `joint1` and `joint_1.pos` do."""
    for key in (str, _key):
        places = {key(name): column for column, name in enumerate(names)}
        keys = [key(name) for name in wanted]
        if len(places) == len(names) and len(set(keys)) == len(keys) and places.keys() >= set(keys):
            return tuple(places[each] for each in keys)
    return None


def columns_of(wanted: Names, names: Names) -> tuple[int, ...] | None:
    """Where each wanted joint is among `names`, or None if the names do not say."""
    if (found := named_columns(wanted, names)) is not None:
        return found
    if len(wanted) != len(names):
        return None
    # One may count from 0 and the other from 1, or name the joints that the other numbers.
    ours, theirs = ([_side(name) for name in each] for each in (wanted, names))
    if sorted(ours) != sorted(theirs):
        return None
    pairs: dict[int, int] = {}
    for side in set(ours):
        own = [column for column, each in enumerate(ours) if each == side]
        other = [column for column, each in enumerate(theirs) if each == side]
        pairs |= _paired(wanted, own, names, other)
    return tuple(pairs[column] for column in range(len(wanted)))


@lru_cache(maxsize=64)  # a bag asks for every message
def arm_columns(names: Names) -> tuple[int, ...]:
    """Those of one arm's joints and its gripper, among which a driver may list fingers and more."""
    if found := columns_of((*(f"joint{number}" for number in range(1, PER_ARM)), "gripper"), names):
        return found
    columns = range(len(names))
    has_more = len(names) > PER_ARM and any("grip" in name.lower() for name in names)
    return tuple(columns if has_more else outwards(names, columns))[:PER_ARM]


def _key(name: str) -> str:
    return " ".join(sorted(_SIDES.get(word, word) for word in words(name) if word not in _FILLERS))


def _side(name: str) -> str:
    return next((_SIDES[word] for word in words(name) if word in _SIDES), "")


def _paired(wanted: Names, own: Sequence[int], names: Names, other: Sequence[int]) -> dict[int, int]:
    """Within one arm: by a name that both use, and else in order from the foot to the gripper."""
    keys = [_key(names[column]) for column in other]
    pairs: dict[int, int] = {}
    for column in own:
        key = _key(wanted[column])
        if keys.count(key) == 1 and not re.search("[0-9]", key) and other[keys.index(key)] not in pairs.values():
            pairs[column] = other[keys.index(key)]
    own, other = [each for each in own if each not in pairs], [each for each in other if each not in pairs.values()]
    return pairs | dict(zip(outwards(wanted, own), outwards(names, other), strict=True))


def outwards(names: Names, columns: Sequence[int]) -> list[int]:
    """The columns from the foot to the gripper, as far as their names say."""
    grippers = [column for column in columns if "grip" in names[column].lower()]
    if len(grippers) > 1:  # several arms that no name tells apart
        return list(columns)
    joints = [column for column in columns if column not in grippers]
    numbers = {column: tuple(int(word) for word in words(names[column]) if word.isdecimal()) for column in joints}
    numbered = all(numbers.values()) and len(set(numbers.values())) == len(joints)
    return (sorted(joints, key=numbers.__getitem__) if numbered else joints) + grippers
