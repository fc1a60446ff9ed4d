"""Runs the subtasks with sampled grasps, checks each one's effect, and counts the retries."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from predimem.core.hardware import ArmSpec
from predimem.core.messages import DONE, WATCH, SimState
from predimem.core.units import to_ns, to_seconds
from predimem_arena.experts.grasping.choice import GraspChoice, GraspChooser, NoGraspError
from predimem_arena.experts.oracle import Effect, OraclePlanner
from predimem_arena.experts.skills.parsing import Skill
from predimem_arena.experts.skills.policy import SkillsPolicy
from predimem_arena.experts.skills.trajectory import Move
from predimem_arena.snapshot import FACT, Snapshot
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.tasks.steps import Pick

TRIES = 3  # of one subtask in one rollout
IDLE = to_ns(12)  # with a subtask due and no skill under way; the noisy oracle's worst delay is far shorter


class GivenUpError(Exception):
    """Ends a rollout that cannot succeed."""


class SkillExecutor(SkillsPolicy):
    """`skills`, with the sampler's grasps. A subtask runs again while its effect is lacking, as there.

    Args:
        failed: Grasps to keep away from. Those that fail here are added.
    """

    def __init__(
        self,
        chooser: GraspChooser | None,
        failed: list[GraspChoice],
        rng: np.random.Generator,
        arms: Sequence[ArmSpec] = (),
    ) -> None:
        self._chooser, self._failed, self._rng = chooser, failed, rng
        super().__init__(arms=arms)

    def reset(self) -> None:
        super().reset()
        self._checker = OraclePlanner()
        self._state: SimState | None = None
        self._runs: Counter[tuple[int, str]] = Counter()  # by the story's step and the subtask
        self._begun: tuple[str, GraspChoice | None] | None = None  # a run that may still be called off
        self._noted: tuple[int, str, int] | None = None
        self._busy = 0
        self.grasps: list[tuple[int, GraspChoice]] = []  # each with its stamp
        self.retries: list[tuple[int, str]] = []

    @property
    def due(self) -> str:
        """The first subtask whose post-condition does not hold."""
        return self._checker.subtask

    @property
    def effect(self) -> Effect:
        return self._checker.effect

    def allow(self, seconds: float) -> None:
        """So much more time before it gives up, for a pause."""
        self._busy += to_ns(seconds)

    def observe(self, state: SimState) -> None:
        super().observe(state)
        self._checker.observe(state)
        self._state = state
        if self._begun and self._working and self._working.committed(to_seconds(state.stamp - self._origin)):
            (text, choice), self._begun = self._begun, None
            self._runs[self._checker.index, text] += 1
            self.grasps += [(state.stamp, choice)] if choice else []
        if self._working or self.due in (WATCH, DONE):
            self._busy = max(self._busy, state.stamp)
        elif state.stamp - self._busy > IDLE:
            raise GivenUpError(f"no skill can {self.due}")

    def _moves(self, skill: Skill, now: Snapshot, arm: int) -> list[Move]:
        moves, state = super()._moves(skill, now, arm), self._state
        if not moves or state is None:
            return moves
        item = next((name for name in now.scene.items if Pick(name).text == skill.text), None)
        due = skill.text == self.due
        if due:
            self._count(state, skill.text, item)
        choice = None
        if item and self._chooser:
            try:
                choice, moves = self._chooser.choose(
                    now.scene, state.values, arm=arm, item=item, moves=moves, failed=self._failed, rng=self._rng
                )
            except NoGraspError as error:
                if due:
                    raise GivenUpError(str(error)) from None
                return []  # the noisy oracle's slip, which is better ignored
        self._begun = skill.text, choice
        return moves

    def _count(self, state: SimState, text: str, item: str | None) -> None:
        """Notes a retry: of the subtask that has just run without effect, or of an earlier one that came undone."""
        index = self._checker.index
        runs = self._runs[index, text]
        undone = text != get_task(state.task).subtasks(int(state.values[FACT]))[index]
        if runs + undone >= TRIES:
            raise GivenUpError(f"{TRIES} tries to {text} failed")
        # A run that a slip calls off starts again, and is still one retry.
        if (runs or undone) and self._noted != (index, text, runs):
            self._noted = index, text, runs
            self.retries.append((state.stamp, text))
            self._failed += [choice for _, choice in self.grasps if choice.item == item][-1:]
