"""Trajectories for the real benchmark, scripted from its state."""

import numpy as np

SHIFT = 0.05  # metres that an action of 1 asks for


class Script:
    """Steps an environment, and keeps the actions. Once the episode is over it does nothing."""

    def __init__(self, environment, task, seed):
        self.actions = []
        self.standing = environment.reset(task, seed, 2000)
        self._environment = environment
        self._grip = -1.0

    def act(self, shift=(0, 0, 0), turn=(0, 0, 0), steps=1):
        for _ in range(steps):
            if not self.standing.over:
                self.actions.append(np.array([*shift, *turn, self._grip], np.float32).tolist())
                self.standing = self._environment.step(np.array(self.actions[-1]))

    def move(self, target, within=0.03):
        for _ in range(50):
            gap = target - self.standing.state[:3]
            if np.linalg.norm(gap) < within:
                return
            self.act(2 * gap / max(SHIFT, 2 * np.abs(gap).max()))

    def grip(self, sign):
        self._grip = sign
        self.act(steps=8)

    def where(self, name, up=0.0):
        return self._environment.locate(f"{name}_main") + np.array([0, 0, up])

    def pick(self, name, up=0.0):
        self.move(self.where(name, up + 0.1), 0.015)
        self.move(self.where(name, up), 0.008)
        self.grip(1.0)
        self.move(self.where(name, up + 0.25), 0.05)

    def pour(self):
        for target, steps in ((0, 5), (-0.35, 7), (0, 8)):
            for _ in range(steps):
                vector = self.standing.state[3:6]  # nearly half a turn about x, since the hand points down
                lean = 2 * vector[0] * vector[2] / (vector @ vector)
                self.act(turn=(0, np.clip(6 * (lean - target), -1, 1), 0))


def fill_the_basket(script):
    """Task 1."""
    for name, up in (("cookies_1", 0.0), ("tomato_sauce_1", 0.015)):
        script.pick(name, up)
        script.move(script.where("basket_1", 0.25))
        script.grip(-1.0)
    script.act(steps=10)


def pour_milk(script, times):
    """Task 16."""
    script.pick("milk_1", 0.04)
    script.move(script.where("red_coffee_mug_1", 0.3), 0.1)
    for _ in range(times):
        script.pour()
    script.act(steps=30)
