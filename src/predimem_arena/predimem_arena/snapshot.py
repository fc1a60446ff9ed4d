"""The layout of a state vector, and a reader for it that needs no simulator."""

import functools
import math

import numpy as np

from piper_driver.kinematics import turn_z
from predimem.core.errors import InputError
from predimem.core.units import Array
from predimem_arena.sim import kinematics
from predimem_arena.sim.scene import Scene

TIME, FACT, GRIPS, QPOS = 0, 1, 2, 4  # GRIPS: the two commanded openings
ARM_QPOS = 8  # six hinges and two fingers
HAND_QPOS = 6  # of the person: x, y, z, the roll and two fingers
NOT_CUED = 1e6  # the time at which a show begins until its cue has come

AT_REST = 0.02  # m/s, of an item's fastest part
SHUT = 0.005  # a drawer further out than this is not shut
WIDE_OPEN = 0.85  # of a drawer's travel


class StateLayout:
    """Where things are in a state. After the head come MuJoCo's qpos, fixtures, lamps, and what the hands touch."""

    def __init__(self, scene: Scene) -> None:
        self.size = QPOS + 2 * ARM_QPOS
        self.drawers = self._take(list(scene.drawers), 1)
        self.items = self._take(list(scene.items), 7)  # position, quaternion
        self.person = slice(self.size, self.size + HAND_QPOS * len(scene.person))
        self.size = self.person.stop
        self.qpos = slice(QPOS, self.size)
        self.fixtures = self._take([fixture.name for fixture in scene.fixtures], 3)  # x, y, yaw
        self.lamps = self._take(list(scene.lamps), 1)
        self.touches = self._take([*scene.drawers, *scene.items], 2)  # how many fingers of each hand
        self.speeds = self._take(list(scene.items), 1)
        self.show = slice(self.size, self.size + 2 * bool(scene.person))  # when it begins and when it ends
        self.part = slice(self.show.stop, self.show.stop + 2 * scene.in_parts)  # its index, and its steps behind
        self.size = self.part.stop

    def _take(self, names: list[str], width: int) -> dict[str, int]:
        starts = {name: self.size + index * width for index, name in enumerate(names)}
        self.size += len(names) * width
        return starts


@functools.cache
def layout_of(scene: Scene) -> StateLayout:
    return StateLayout(scene)


class Snapshot:
    """One state of a scene, read by name."""

    def __init__(self, scene: Scene, values: Array) -> None:
        self.scene = scene
        self._at = layout_of(scene)
        if values.shape != (self._at.size,):
            raise InputError(
                f"a state of this task has {self._at.size} values, not shape {values.shape}; "
                "pass the task that it was recorded in"
            )
        self._values = values
        self.time = float(values[TIME])

    def joints(self, arm: int) -> Array:
        """Six angles and the gripper's measured opening."""
        start = QPOS + arm * ARM_QPOS
        joints = self._values[start : start + 7].copy()
        joints[6] += self._values[start + 7]
        return joints

    def grip(self, arm: int) -> float:
        """The commanded opening, which is narrower than the measured one while the hand squeezes."""
        return float(self._values[GRIPS + arm])

    def hand(self, arm: int) -> tuple[Array, Array]:
        return kinematics.forward(arm, self.joints(arm))

    def person_hand(self, hand: int) -> Array:
        start = self._at.person.start + HAND_QPOS * hand
        return self._values[start : start + 3].copy()

    @property
    def part(self) -> int:
        """The index of the story's part that has begun last."""
        return int(self._values[self._at.part.start]) if self.scene.in_parts else 0

    @property
    def steps_behind(self) -> int:
        """Of that part, for a reader that has missed its beginning."""
        return int(self._values[self._at.part.stop - 1]) if self.scene.in_parts else 0

    @property
    def show_time(self) -> float:
        """Seconds since the person began; negative before that, and without a person."""
        return self.time - (float(self._values[self._at.show.start]) if self.scene.person else NOT_CUED)

    @property
    def person_done(self) -> bool:
        return bool(self.scene.person) and self.time >= float(self._values[self._at.show.stop - 1])

    @property
    def person_at_work(self) -> bool:
        return self.show_time >= 0 and not self.person_done

    def lit(self, lamp: str) -> bool:
        return bool(self._values[self._at.lamps[lamp]])

    def opening(self, drawer: str) -> float:
        """How far its handle has travelled."""
        return float(self._values[self._at.drawers[drawer]]) * self.scene.drawers[drawer].lever

    def is_shut(self, drawer: str) -> bool:
        return self.opening(drawer) <= SHUT

    def is_open(self, drawer: str) -> bool:
        return self.opening(drawer) >= WIDE_OPEN * self.scene.drawers[drawer].travel

    def frame(self, name: str) -> tuple[Array, Array]:
        """The origin and rotation of a fixture, or of the fixture behind a place. A drawer's moves with it."""
        x, y, yaw = self._spot(name)
        return np.array([x, y, 0.0]), turn_z(yaw)

    def _spot(self, name: str) -> tuple[float, float, float]:
        start = self._at.fixtures[self.scene.owners[name].name]
        x, y, yaw = self._values[start : start + 3].tolist()
        out = self.opening(name) if name in self.scene.drawers and name not in self.scene.doors else 0.0
        return x - out * math.cos(yaw), y - out * math.sin(yaw), yaw

    def handle(self, drawer: str) -> Array:
        origin, rotation = self.frame(drawer)
        if door := self.scene.doors.get(drawer):
            return origin + rotation @ door.handle_at(self.opening(drawer))
        return origin + rotation @ self.scene.drawers[drawer].handle

    def slot(self, place: str, index: int) -> Array:
        """A point on a place's floor."""
        origin, rotation = self.frame(place)
        found = self.scene.places[place]
        return np.asarray(origin + rotation @ (np.array(found.floor) + np.array([*found.slots[index], 0.0])))

    def position(self, name: str) -> Array:
        """Of an item or a fixture."""
        if name not in self.scene.items:
            return self.frame(name)[0]
        start = self._at.items[name]
        return self._values[start : start + 3].copy()

    def axis(self, item: str) -> Array:
        """The item's own up."""
        start = self._at.items[item] + 3
        w, x, y, z = self._values[start : start + 4].tolist()
        return np.array([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)])

    def tilt(self, item: str) -> float:
        return math.acos(max(-1.0, min(1.0, self.axis(item)[2])))

    def fingers_on(self, name: str) -> tuple[int, int]:
        """How many fingers of the left and of the right hand touch an item or a drawer."""
        start = self._at.touches[name]
        return int(self._values[start]), int(self._values[start + 1])

    def holder(self, item: str) -> int | None:
        """The arm that has the item between both fingers."""
        fingers = self.fingers_on(item)
        return fingers.index(2) if 2 in fingers else None

    def held_by(self, arm: int) -> str | None:
        return next((item for item in self.scene.items if self.holder(item) == arm), None)

    def released(self, name: str) -> bool:
        return not any(self.fingers_on(name))

    def settled(self, item: str) -> bool:
        """Released and at rest."""
        return self.released(item) and bool(self._values[self._at.speeds[item]] < AT_REST)

    def inside(self, item: str, place: str) -> bool:
        """Whether the item's centre is over the place's floor, and below its rim or else standing on it."""
        # In plain floats, because the referee asks this of every item and place in every state.
        found, start = self.scene.places[place], self._at.items[item]
        x, y, z = self._values[start : start + 3].tolist()
        if not 0 < z - found.floor[2] < max(found.walls, self.scene.items[item].half_height + 0.01):
            return False
        origin_x, origin_y, yaw = self._spot(place)
        x, y, cos, sin = x - origin_x, y - origin_y, math.cos(yaw), math.sin(yaw)
        along, across = x * cos + y * sin - found.floor[0], y * cos - x * sin - found.floor[1]
        return bool(abs(along) < found.size[0] and abs(across) < found.size[1])

    def like_on(self, alike: str, place: str) -> str | None:
        """Which of the items that look alike stands in a place."""
        doubles = (name for name, item in self.scene.items.items() if item.alike == alike)
        return next((name for name in doubles if self.inside(name, place)), None)

    def place_of(self, item: str) -> str | None:
        return next((place for place in self.scene.places if self.inside(item, place)), None)
