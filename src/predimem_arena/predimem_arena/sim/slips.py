"""Grasps that slip: as the item leaves its floor the fingers lose their friction, and it stays behind."""

import math
import zlib

import numpy as np

from predimem_arena.sim.physics import Physics
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.steps import HAND_CLEAR

SHARE = 0.2
_STREAM = 3  # beside those of the layout, the fact and the look
_RISE = 0.003  # from any higher a bottle may topple, and no skill stands one up


class Slips:
    """The seed decides which of an episode's grasps slip, whatever is grasped and by whom."""

    def __init__(self, task: str, seed: int) -> None:
        self._random = np.random.default_rng([zlib.crc32(task.encode()), _STREAM, seed])
        self._grasps: dict[int, tuple[str, float]] = {}  # by arm: the item, and the height at which it slips

    def update(self, now: Snapshot, physics: Physics) -> None:
        for arm in (0, 1):
            if arm not in self._grasps:
                if (item := now.held_by(arm)) is not None:
                    slips = self._random.random() < SHARE
                    self._grasps[arm] = item, now.position(item)[2] + _RISE if slips else math.inf
                continue
            item, height = self._grasps[arm]
            if not now.fingers_on(item)[arm] and self._has_left(now, arm, item):
                physics.set_slippery(arm, slippery=False)
                del self._grasps[arm]
            elif now.position(item)[2] > height:
                physics.set_slippery(arm, slippery=True)

    @staticmethod
    def _has_left(now: Snapshot, arm: int, item: str) -> bool:
        opened = now.grip(arm) > 2 * now.scene.items[item].half_width
        return opened or math.dist(now.hand(arm)[0], now.position(item)) > 2 * HAND_CLEAR
