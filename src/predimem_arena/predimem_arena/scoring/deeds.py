"""What the robot has done that leaves no trace, and so can only be known by following an episode."""

from predimem_arena.scoring.pours import Pours
from predimem_arena.scoring.strokes import Strokes
from predimem_arena.sim.snapshot import Snapshot


class Deeds:
    def __init__(self) -> None:
        self.pours, self.strokes = Pours(), Strokes()

    def update(self, now: Snapshot) -> None:
        self.pours.update(now)
        self.strokes.update(now)
