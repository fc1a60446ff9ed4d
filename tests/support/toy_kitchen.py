"""A world without physics for the Panda's expert: two boxes and a basket."""

import numpy as np

from predimem_official.environment import Standing
from predimem_official.expert.motion import SHIFT, TABLE, TURN, hand_rotation
from predimem_official.snapshot import BODIES, STATE_VALUES, Snapshot, rotation_of, turn_between

BOX = np.array([0.04, 0.02, 0.01])


class Kitchen:
    """For task 3. The hand lags behind its actions, and an item that is let go lands at once."""

    walls = True

    def __init__(self, rng):
        self.hand = rng.uniform((-0.2, -0.3, 0.45), (0.2, 0.0, 0.8))
        self.rotation, self.opening = hand_rotation(*rng.uniform(-0.5, 0.5, 3)), rng.choice([0.0, 0.08])
        self.basket = np.array([0.0, 0.25, TABLE - 0.005])
        spots = {"cream cheese": (0, 0), "chocolate pudding": (0, -0.24)}
        self.items = {name: np.append(rng.uniform(-0.03, 0.03, 2) + at, TABLE + 0.01) for name, at in spots.items()}
        self.held = self.touched = None  # by both fingers, and by one

    def look(self):
        return Snapshot(self.values())

    def values(self):
        def row(name, origin, centre, half):
            fingers = 2 if name == self.held else int(name == self.touched)
            return [list(BODIES).index(name), *origin, *np.eye(3).ravel(), *centre, *half, 0, fingers]

        rows = [row(name, at, (0, 0, 0), BOX) for name, at in self.items.items()]
        rows.append(row("basket", self.basket, (0, 0, 0.075), (0.08, 0.085, 0.07)))
        state = [*self.hand, *turn_between(np.eye(3), self.rotation), self.opening / 2, -self.opening / 2]
        return np.concatenate([state, *rows])

    def step(self, action):
        assert np.abs(action).max() <= 1 + 1e-9
        shift = 0.22 * SHIFT * action[:3]
        self.hand, self.rotation = self.hand + shift, rotation_of(0.22 * TURN * action[3:6]) @ self.rotation
        self.opening = np.clip(self.opening - 0.01 * action[6], 0.04 * bool(self.held), 0.08)
        if self.held and self.opening > 0.045:
            self.drop()
        elif self.held:
            self.items[self.held] = at = self.items[self.held] + shift
            at_wall = at[2] <= self.basket[2] + 0.145 and 0.03 < np.abs(at - self.basket)[:2].max() < 0.12
            assert not (self.walls and at_wall), "the wall"
        elif action[6] > 0 and 0.03 < self.opening < 0.045:
            self.held = next((name for name, at in self.items.items() if np.linalg.norm(at - self.hand) < 0.02), None)

    def drop(self):
        at, self.held = self.items[self.held], None
        at[2] = TABLE + 0.01 + 0.017 * (np.abs(at - self.basket)[:2].max() < 0.07)


class KitchenEnvironment:
    """In the place of an `Environment`. A picture's red is the hand's height in centimetres."""

    stages, closed = ("first", "second"), False

    def __init__(self):
        self.versions = {"mujoco": "2.3.7"}
        self.seeds, self.faults = [], {}  # those that were played; "fallen" or "unscored", by seed

    def close(self):
        self.closed = True

    def reset(self, task, seed, steps, *, fast):
        self.seeds.append(seed)
        self._world, self._fault = Kitchen(np.random.default_rng(seed)), self.faults.get(seed)
        if self._fault == "fallen":
            self._world.items["cream cheese"][2] = 0.01
        return self._standing()

    def step(self, action):
        self._world.step(action)
        return self._standing()

    def draw(self, task, configuration, camera, size):
        return np.full((size.height, size.width, 3), (round(100 * configuration[2]), 60, 60), np.uint8)

    def _standing(self):
        world = self._world
        state, bodies = np.split(world.values(), [STATE_VALUES])
        inside = sum(np.abs(at - world.basket).max() < 0.07 for at in world.items.values())
        return Standing(state, inside - (self._fault == "unscored"), bodies=bodies, configuration=world.hand.copy())
