"""The scene at one moment, as the expert reads it. World axes: x leads away from the robot, and y to its left."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from predimem.core.errors import ModelError
from predimem.core.units import Array
from predimem_official.inside import bodies

# Our word for each thing, and its body in the checkout's scenes.
BODIES = {
    "barbecue sauce": "bbq_sauce_1_main",
    "butter": "butter_1_main",
    "chocolate pudding": "chocolate_pudding_1_main",
    "cookies": "cookies_1_main",
    "cream cheese": "cream_cheese_1_main",
    "ketchup": "ketchup_1_main",
    "milk": "milk_1_main",
    "orange juice": "orange_juice_1_main",
    "popcorn": "popcorn_1_main",
    "tomato sauce": "tomato_sauce_1_main",
    "wine": "wine_bottle_1_main",
    "basket": "basket_1_main",
    "drainer": "bowl_drainer_1_main",
    "pan": "frypan_1_main",
    "red mug": "red_coffee_mug_1_main",
    "white mug": "white_yellow_mug_1_main",
    "right plate": "plate_1_main",
    "left plate": "plate_2_main",
    "cabinet": "wooden_cabinet_1_main",
    "left cabinet": "wooden_cabinet_2_main",
    "top drawer": "wooden_cabinet_1_cabinet_top",
    "middle drawer": "wooden_cabinet_1_cabinet_middle",
    "bottom drawer": "wooden_cabinet_1_cabinet_bottom",
    "microwave": "microwave_1_main",
    "door": "microwave_1_microdoorroot",
}
_NAMES = tuple(BODIES)
ITEMS = _NAMES[: _NAMES.index("basket")]
STATE_VALUES = 8


@dataclass(frozen=True, eq=False)
class Body:
    origin: Array
    rotation: Array
    centre: Array  # of the box around it
    half: Array  # of that box, along the body's own axes
    joint: float  # a drawer's or the door's: 0 when shut, and negative when open
    fingers: int  # how many touch it

    @cached_property
    def extent(self) -> Array:
        """Half its size along the world's axes."""
        return np.asarray(np.abs(self.rotation) @ self.half)

    @property
    def axis(self) -> Array:
        """Its longest, with the end that is higher. That of a bottle, a carton or a can is vertical when it stands."""
        axis = self.rotation[:, self.half.argmax()]
        return axis if axis[2] >= 0 else -axis

    @property
    def standing(self) -> bool:
        return bool(self.axis[2] > 0.85)

    @property
    def top(self) -> float:
        return float(self.centre[2] + self.extent[2])

    @property
    def bottom(self) -> float:
        return float(self.centre[2] - self.extent[2])


class Snapshot:
    """`values` are the state that a policy gets, and then a row for each body."""

    def __init__(self, values: Array) -> None:
        self.hand = values[:3]  # between the fingertips
        self.rotation = rotation_of(values[3:6])  # the fingers slide along its y, and point along its z
        self.opening = float(values[6] - values[7])
        self.bodies = dict(map(_body, values[STATE_VALUES:].reshape(-1, bodies.COLUMNS)))

    def __getitem__(self, name: str) -> Body:
        if name not in self.bodies:
            raise ModelError(f"this scene has no {name}")
        return self.bodies[name]

    @cached_property
    def held(self) -> str | None:
        """The item between the fingers."""
        return next((name for name in ITEMS if name in self.bodies and self.grips(name)), None)

    def grips(self, name: str) -> bool:
        """Closed fingers that press on a thing from outside touch it too."""
        return self[name].fingers == 2 and self.opening > 0.005


def rotation_of(vector: Array) -> Array:
    return np.asarray(cv2.Rodrigues(np.asarray(vector, np.float64))[0], np.float64)


def turn_between(start: Array, end: Array) -> Array:
    """The rotation vector, in the world's axes."""
    return np.asarray(cv2.Rodrigues(end @ start.T)[0], np.float64).ravel()


def _body(row: Array) -> tuple[str, Body]:
    origin, rotation = row[bodies.ORIGIN], row[bodies.ROTATION].reshape(3, 3)
    centre = origin + rotation @ row[bodies.CENTRE]
    body = Body(origin, rotation, centre, row[bodies.HALF], float(row[bodies.JOINT]), int(row[bodies.FINGERS]))
    return _NAMES[int(row[bodies.INDEX])], body
