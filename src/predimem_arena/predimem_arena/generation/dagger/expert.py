"""Says what the skills would do next from any state.

`SkillsPolicy` plans once, from rest, and then follows the clock. Asked again in mid-motion it would brake and start
over, so its answers for two neighbouring states would disagree. This expert joins the same motion wherever the arm is.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from predimem.core.messages import DONE, WATCH
from predimem.core.units import Array
from predimem_arena.experts.skills import motions
from predimem_arena.experts.skills.parsing import Skill, parse
from predimem_arena.experts.skills.trajectory import Move
from predimem_arena.generation.dagger.route import Route
from predimem_arena.sim import kinematics
from predimem_arena.snapshot import Snapshot

_ASTRAY = 0.07  # metres from a route, beyond which a new one starts where the hand is
_MOVED = 0.001  # metres that a goal may shift before its route is traced again
_PRESS = 0.006  # metres past shut: no picture shows whether a drawer is 4 or 6 mm out
_RAISED = np.array([0, 0, 0.04, 0, 0])
_LANE = np.array([0.012, 0, 0, 0, 0])
_ROLLED = 0.3  # rad


class DaggerExpert:
    """For one rollout. It does what the subtask names, and drops a skill as soon as another is named."""

    def __init__(self) -> None:
        self.routes: dict[int, Route] = {}
        self._skill: Skill | None = None

    def label(self, now: Snapshot, subtask: str, times: Array) -> Array:
        """Joint targets (times, 14), for seconds from now."""
        last, skill = self._skill, None if subtask in (WATCH, DONE) else parse(now.scene, subtask)
        # One numbered pour runs on into the next.
        same = bool(last and skill and (last.text == skill.text or (last.once and skill.once))) or last is skill
        self._skill = skill
        chunks = []
        for arm in range(len(kinematics.ARMS)):
            joints = np.append(now.joints(arm)[:6], now.grip(arm))
            self.routes[arm] = self._route(now, arm, joints, self.routes.get(arm) if same else None)
            chunks.append(self.routes[arm].chunk(joints, times))
        return np.hstack(chunks)

    def _route(self, now: Snapshot, arm: int, joints: Array, route: Route | None) -> Route:
        if route:
            route.locate(joints)
            if route.committed and not self._is_over(now, arm, route):
                return route
        home = motions.rest(now, arm)
        moves = self._moves(now, arm) or [home]
        if route and not route.committed and route.distance < _ASTRAY and _alike(route.moves[-len(moves) :], moves):
            return route
        route = Route(arm, np.append(kinematics.inverse(arm, home.pose), home.grip), moves)
        route.locate(joints)
        if route.distance > _ASTRAY:
            pose = kinematics.pose_of(arm, joints)
            level = [Move(np.append(pose[:4], 0.0), float(joints[6]))] if abs(pose[4]) > _ROLLED else []
            route = Route(arm, joints, [*level, *motions.withdraw(now, arm, joints), *moves])
            route.locate(joints)
        return route

    def _is_over(self, now: Snapshot, arm: int, route: Route) -> bool:
        empty = not any(now.fingers_on(name)[arm] for name in (*now.scene.items, *now.scene.drawers))
        failed = (route.squeezing and empty) or (route.released and bool(self._moves(now, arm)))
        return failed or route.finished or route.distance > _ASTRAY

    def _moves(self, now: Snapshot, arm: int) -> list[Move]:
        skill = self._skill
        moves = skill.moves(now, arm) if skill and arm in skill.arms else []
        if not (skill and moves):
            return []
        if skill.text.startswith("pour"):
            # The way back lies above the way out. On one path, a single picture could not say which way the hand goes.
            *out, back, home = moves
            return [*out, _raised(back), _raised(home), replace(home, seconds=0.4, flows=True)]
        if skill.text.startswith("brush"):
            # For the same reason the strokes make a U. The slow end gives the planner time to name the next plate.
            above, down, across, back, _, _, home = moves
            strokes = [replace(move, pose=move.pose + _LANE) for move in (down, across)]
            strokes += [replace(move, pose=move.pose - _LANE, flows=True) for move in (across, back)]
            away = [_raised(replace(above, pose=above.pose - _LANE, seconds=0.6)), _raised(home)]
            return [replace(above, pose=above.pose + _LANE), *strokes, *away, replace(home, seconds=1.0)]
        drawer = skill.text.removeprefix("close the ")
        if drawer in now.scene.drawers and drawer not in now.scene.doors:
            press = np.append(_PRESS * now.frame(drawer)[1][:, 0], (0, 0))
            pushing = next(index for index, move in enumerate(moves) if move.commits) + 1
            return [*moves[:pushing], *(replace(m, pose=m.pose + press) for m in moves[pushing:-1]), moves[-1]]
        return moves


def _raised(move: Move) -> Move:
    return replace(move, pose=move.pose + _RAISED)


def _alike(first: Sequence[Move], second: Sequence[Move]) -> bool:
    return len(first) == len(second) and all(
        a.grip == b.grip and math.dist(a.pose[:3], b.pose[:3]) < _MOVED for a, b in zip(first, second, strict=True)
    )
