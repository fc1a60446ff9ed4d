"""The arena as a `predimem.core.protocols.World`."""

from collections.abc import Sequence

import numpy as np

from piper_driver.geometry import OPEN, zero_offsets
from predimem.core.errors import InputError, PrediMemError
from predimem.core.hardware import ArmSpec
from predimem.core.protocols import Briefing
from predimem.core.units import Array, Image, to_ns, to_seconds
from predimem_arena.experts.one_arm import require_one_arm
from predimem_arena.scoring.parts import Sequencer
from predimem_arena.sim import kinematics
from predimem_arena.sim.mujoco_model import TIMESTEP
from predimem_arena.sim.person.performance import Performance
from predimem_arena.sim.person.show import Show
from predimem_arena.sim.physics import Physics
from predimem_arena.sim.placement import first_state
from predimem_arena.sim.randomization import Randomization, draw_randomization
from predimem_arena.sim.rendering import SceneRenderer
from predimem_arena.sim.scene import Scene
from predimem_arena.sim.slips import Slips
from predimem_arena.snapshot import FACT, QPOS, TIME, Snapshot, layout_of
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.tasks.rewordings import reworded
from predimem_arena.tasks.task import Task

JOINTS = 14
_TICK = to_ns(TIMESTEP)
_SETTLING_STEPS = 30
_STOWED = np.append(kinematics.STOWED, OPEN)


class ArenaWorld:
    """Two Piper arms at a table. Joints are six angles and the gripper's total opening, left arm first.

    Args:
        arms: Their firmware decides the zeros of `joints` and `step`. Without them those are a state's: the old ones.
            With one, the joints are the right arm's, and the left arm is stowed out of sight.
    """

    def __init__(  # noqa: PLR0913
        self,
        width: int,
        height: int,
        *,
        perturb: bool = False,
        slip: bool = False,
        reword: bool = False,
        arms: Sequence[ArmSpec] = (),
    ) -> None:
        if width < 1 or height < 1:
            raise InputError(f"cannot render {width} by {height} pixels; give a positive width and height")
        self._size = (width, height)
        self._perturb, self._slip, self._reword = perturb, slip, reword
        self._offsets = zero_offsets(arms) if arms else np.zeros(JOINTS)
        self._single = len(arms) == 1
        self._unused = _STOWED if self._single else np.empty(0)  # the targets that come before the caller's
        self.randomization: Randomization | None = None  # None draws the plain scene
        self._physics: dict[Scene, Physics] = {}
        self._cameras: dict[Scene, SceneRenderer] = {}
        self._loaded: Task | None = None
        self._values: Array = np.empty(0)
        self._elapsed = 0  # nanoseconds
        self._stale = False  # physics has moved on since `_values` was written
        self._performance: Performance | None = None
        self._sequencer: Sequencer | None = None
        self._slips: Slips | None = None

    def reset(self, task: str, seed: int, fact: int | None = None) -> Briefing:
        """`fact` replaces the hidden fact that the seed draws, and changes nothing else."""
        found = get_task(task)
        if self._single:
            require_one_arm(found)
        self.randomization = draw_randomization(found, seed) if self._perturb else None
        self.lay(task, seed, fact)
        self._physics[found.scene].advance(_SETTLING_STEPS)
        self._slips = Slips(found.name, seed) if self._slip or found.slip else None
        self._stale = True
        fact = int(self._values[FACT])
        return Briefing(reworded(found, fact, seed) if self._reword else found.instruction(fact), found.time_limit)

    def lay(self, task: str, seed: int, fact: int | None = None) -> None:
        """Only builds the scene and lays its table, whichever arms its task needs."""
        state = first_state(get_task(task), seed, fact)
        if self._single:
            state[QPOS : QPOS + len(kinematics.STOWED)] = kinematics.STOWED
        self.restore(task, state)

    def restore(self, task: str, values: Array) -> None:
        """Go to a stored state, which then renders as it did. A state has no velocities: stepping starts from rest."""
        found = get_task(task)
        self._elapsed = to_ns(Snapshot(found.scene, values).time)
        if found.scene not in self._physics:
            self._physics[found.scene] = Physics(found.scene)
        self._physics[found.scene].load(values)
        self._loaded, self._values, self._stale = found, np.array(values, np.float64), False
        self._performance = self._sequencer = self._slips = None
        if found.scene.person or found.scene.in_parts:
            story = found.stories[int(values[FACT])]
            self._sequencer = Sequencer(story, found.scene, self._values) if found.scene.in_parts else None
            self._perform(self._sequencer.part.show if self._sequencer else story.show)

    def step(self, targets: Array, seconds: float) -> None:
        if targets.shape != self._offsets.shape or not np.isfinite(targets).all():
            raise PrediMemError(f"the arena needs {len(self._offsets)} finite joint targets; got {targets.tolist()}")
        if not 0 <= seconds < np.inf:
            raise PrediMemError(f"cannot step by {seconds} seconds; give a finite time from 0 up")
        physics = self._physics[self._task.scene]
        if self._performance and self._performance.waiting:
            self._performance.heed(Snapshot(self._task.scene, self.state()))
        if self._slips:
            self._slips.update(Snapshot(self._task.scene, self.state()), physics)
        if self._sequencer and to_seconds(self._elapsed) >= self._sequencer.next_look:
            self.state()
            if self._sequencer.update(self._values):
                self._perform(self._sequencer.part.show)
        physics.command(np.concatenate([self._unused, targets + self._offsets]))
        before, self._elapsed = self._elapsed, self._elapsed + to_ns(seconds)
        # Counting ticks on the total keeps physics on time when `seconds` is no multiple of the timestep.
        ticks = range(before // _TICK, self._elapsed // _TICK)
        moves = self._performance.targets(ticks, TIMESTEP) if self._performance else None
        if moves is None:
            physics.advance(len(ticks))
        else:
            physics.perform(moves)
        self._stale = True

    def joints(self) -> Array:
        return self._physics[self._task.scene].joints()[len(self._unused) :] - self._offsets

    def efforts(self) -> Array:
        return self._physics[self._task.scene].efforts()[len(self._unused) :]

    def state(self) -> Array:
        """See `predimem_arena.snapshot` for the layout."""
        task = self._task
        if self._stale:
            self._physics[task.scene].store(self._values)
            self._values[TIME] = to_seconds(self._elapsed)
            story = task.stories[int(self._values[FACT])]
            for lamp, index in layout_of(task.scene).lamps.items():
                self._values[index] = story.lit(lamp, self._values[TIME])
            self._stale = False
        return self._values.copy()

    def render(self, camera: str) -> Image:
        scene = self._task.scene
        camera = "cam_right_wrist" if camera == "cam_wrist" else camera  # a single Piper's
        if scene not in self._cameras:
            self._cameras[scene] = SceneRenderer(scene, *self._size)
        return self._cameras[scene].render(self.state(), camera, self.randomization)

    def _perform(self, show: Show | None) -> None:
        self._performance = Performance(show, self._task.scene, self._values) if show else None

    @property
    def _task(self) -> Task:
        if self._loaded is None:
            raise PrediMemError("the arena has no task yet; call reset first")
        return self._loaded
