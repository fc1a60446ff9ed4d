"""Labels of what one frame shows, for pretraining a vision tower. Each is about 0 to 1, or -1 to 1."""

import numpy as np

from predimem.core.units import Array
from predimem_official.expert import motion, places
from predimem_official.snapshot import ITEMS, Snapshot

_CENTRE, _EXTENT = np.array([0.0, 0.1, 0.6]), np.array([0.25, 0.45, 0.2])  # of the workspace
_STROKE = 0.08
_TRAVEL = dict.fromkeys(places.DRAWER_HEIGHTS, 0.16) | {"door": 1.9}
_COVERS = {"door": places.MICROWAVE} | {name: places.drawer(name) for name in places.DRAWER_HEIGHTS}


def facts_of(now: Snapshot) -> dict[str, float]:
    """The same keys for every state of a task. Those of an item that is shut away are all zero."""
    opened = {name: -now[name].joint / travel for name, travel in _TRAVEL.items() if name in now.bodies}
    facts = _position("hand", now.hand) | {"hand grip": 1 - now.opening / _STROKE}
    facts |= {"hand lean": motion.lean_of(now.rotation) / (np.pi / 2)}
    facts |= {f"{name} open": share for name, share in opened.items()}
    for item in (name for name in ITEMS if name in now.bodies):
        hidden = any(share < 0.5 and _COVERS[name].holds(now, item) for name, share in opened.items())
        about = {f"{item} visible": 1.0, f"{item} held": float(now.held == item), **_position(item, now[item].centre)}
        facts |= dict.fromkeys(about, 0.0) if hidden else about
    return facts


def _position(name: str, point: Array) -> dict[str, float]:
    scaled = ((point - _CENTRE) / _EXTENT).clip(-2, 2)
    return {f"{name} {axis}": value for axis, value in zip("xyz", scaled.tolist(), strict=True)}
