"""The policy that reads the simulator and does literally what the subtask names."""

import math
from collections.abc import Sequence

import numpy as np

from piper_driver.geometry import zero_offsets
from predimem.core.errors import PrediMemError
from predimem.core.hardware import ArmSpec
from predimem.core.messages import SimState
from predimem.core.protocols import PolicyRequest
from predimem.core.units import Array, to_seconds
from predimem.motion.workspace_guard import WorkspaceGuard
from predimem_arena.experts.skills import motions
from predimem_arena.experts.skills.parsing import Skill, parse
from predimem_arena.experts.skills.track import REST, ArmTrack
from predimem_arena.experts.skills.trajectory import Move
from predimem_arena.sim import kinematics
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import get_task

_HORIZON = 1.2  # seconds of a chunk that are left when it takes over
_PROBE = 0.05  # seconds
_ROOM = 0.005  # metres


class SkillsPolicy:
    """Knows the scene and its state, but neither the task's steps nor its hidden fact.

    Args:
        guard: What `motion` holds the arms to. With one, a resting arm makes way when the other comes too close.
        arms: As the world's.
    """

    def __init__(self, guard: WorkspaceGuard | None = None, arms: Sequence[ArmSpec] = ()) -> None:
        self._guard = guard
        self._offsets = zero_offsets(arms) if arms else 0.0
        self._arms = kinematics.driven(len(arms))
        self.reset()

    def reset(self) -> None:
        self._now: Snapshot | None = None
        self._origin = 0  # the first stamp; times are seconds since, which keeps them precise
        self._tracks: list[ArmTrack] = []
        self._text = ""  # the subtask that the tracks serve
        self._working: ArmTrack | None = None  # the arm that has a skill under way
        self._spent = False  # that subtask has run to its end

    def observe(self, state: SimState) -> None:
        self._now = Snapshot(get_task(state.task).scene, state.values)
        if not self._tracks:
            self._origin = state.stamp
        for track in self._tracks:
            track.check(_commanded(self._now, track.arm), to_seconds(state.stamp - self._origin))

    def act(self, request: PolicyRequest) -> Array:
        now = self._now
        if now is None:
            raise PrediMemError("skills has seen no simulator state; it only runs in the arena, so use another policy")
        skill = parse(now.scene, request.subtask)
        seen = to_seconds(request.observation.stamp - self._origin)
        takeover = seen + to_seconds(request.delay)
        if not self._tracks:
            self._tracks = [ArmTrack(arm, _commanded(now, arm), seen) for arm in self._arms]
        for track in self._tracks:
            if track.strayed and not track.recover(_commanded(now, track.arm), takeover):
                self._working = None if track is self._working else self._working
        self._advance(now, skill, seen, takeover)
        period = to_seconds(request.period)
        times = seen + period * np.arange(math.ceil((takeover - seen + _HORIZON) / period) + 1)
        return self._targets(times)

    def _targets(self, times: Array) -> Array:
        return np.hstack([track.at(times) for track in self._tracks]) - self._offsets

    def _advance(self, now: Snapshot, skill: Skill, seen: float, takeover: float) -> None:
        start = takeover
        if working := self._working:
            if seen >= working.end:
                start, self._spent = max(takeover, working.end + REST), True
            elif skill.text == self._text or working.committed(takeover):
                return
        changed = skill.text != self._text
        self._text, self._working, self._spent = skill.text, None, self._spent and not changed
        for track in self._tracks:
            able = track.arm in skill.arms and not self._working and not (skill.once and self._spent)
            moves = self._moves(skill, now, track.arm) if able else []
            if moves:
                self._working = track
            else:
                moves = [motions.rest(now, track.arm)]
                resting = np.array([*kinematics.inverse(track.arm, moves[0].pose), moves[0].grip])
                # A skill's plan also ends at rest, but one that was interrupted must not be followed there.
                if np.abs(track.last - resting).max() < 1e-3 and (track is not working or seen >= track.end):
                    continue
            track.stop(takeover)
            track.follow([*motions.withdraw(now, track.arm, track.last), *moves], start)
        if self._guard and self._working and len(self._tracks) > 1:
            self._make_way(now, self._guard, self._working, takeover)

    def _moves(self, skill: Skill, now: Snapshot, arm: int) -> list[Move]:
        """Generation overrides this, to grip where its sampler says."""
        return skill.moves(now, arm)

    def _make_way(self, now: Snapshot, guard: WorkspaceGuard, working: ArmTrack, takeover: float) -> None:
        times = np.arange(takeover, working.end, _PROBE)
        poses = self._targets(times)
        close = times[guard.margins(poses)[:, -1] < _ROOM] if len(times) else times
        if len(close):
            idle = self._tracks[1 - working.arm]
            idle.stop(takeover)
            idle.follow(motions.make_way(now, idle.arm, close[-1] - takeover), takeover)


def _commanded(now: Snapshot, arm: int) -> Array:
    """The measured angles, with the gripper's command in place of its opening."""
    joints = now.joints(arm)
    joints[6] = now.grip(arm)
    return joints
