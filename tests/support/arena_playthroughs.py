"""Every story of a task, played by the oracle and the skills' moves straight on the physics, and scored.

Leaving out the graph's components makes this cheap enough for all the arena's stories, which the tests share.
"""

import functools
from dataclasses import dataclass

import numpy as np

from predimem.core.messages import DONE, WATCH, SimState
from predimem.core.protocols import Progress
from predimem.core.units import to_ns
from predimem_arena.certificate import difference
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.experts.skills.parsing import parse
from predimem_arena.experts.skills.trajectory import SAMPLE, trace
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.tasks.task import Moment
from support.arena_rollouts import PROFILE, WORLD

SEED = 3
FRAME = 0.2
WINDOW = 5
_STRIDE = 2  # samples of a trajectory to one command


@dataclass
class Telling:
    subtasks: list[str]  # as the oracle said them, in any state
    states: list[np.ndarray]  # a frame apart
    rests: list[tuple[int, np.ndarray]]  # each state in which the arms waited for a subtask, after that one's index
    windows: dict[int, list[np.ndarray]]  # the arms at rest, by the index of the subtask that is due
    progress: Progress


class _Player:
    def __init__(self, name, seed, fact):
        self.task, self.oracle, self.referee = get_task(name), OraclePlanner(), ArenaReferee()
        self.said, self.states = [], []
        WORLD.reset(name, seed, fact)
        self.targets = WORLD.joints()
        self.look()

    def look(self):
        self.states.append(WORLD.state())
        self.now = Snapshot(self.task.scene, self.states[-1])
        state = SimState("episode", to_ns(self.now.time), self.task.name, self.states[-1])
        self.oracle.observe(state)
        self.progress = self.referee.update(state)
        assert self.progress.goal_holds or self.oracle.subtask != DONE
        if [self.oracle.subtask] != self.said[-1:]:
            self.said.append(self.oracle.subtask)

    def rest(self, frames):
        for _ in range(frames):
            WORLD.step(self.targets, FRAME)
            self.look()

    def act(self, subtask):
        skill = parse(self.task.scene, subtask)
        for arm in skill.arms:
            if moves := skill.moves(self.now, arm):
                joints = slice(7 * arm, 7 * arm + 7)
                samples = trace(arm, self.targets[joints], moves).joints
                for index, sample in enumerate([*samples[_STRIDE::_STRIDE], samples[-1]], 1):
                    self.targets[joints] = sample
                    WORLD.step(self.targets, _STRIDE * SAMPLE)
                    if index % round(FRAME / (_STRIDE * SAMPLE)) == 0:
                        self.look()
                return


def tell(name, fact, seed=SEED):
    return _tell(name, fact, seed)  # a cache would take a default and the same value given for two calls


@functools.cache
def _tell(name, fact, seed):
    player, rests, windows = _Player(name, seed, fact), [], {}
    certified = {due for pair in player.task.decisions for of, due in pair if of == fact}
    while player.now.time < player.task.time_limit:
        player.rest(1)
        due = player.oracle.index
        rests.append((due, player.states[-1]))
        if due in certified:
            player.rest(WINDOW)
            windows[due] = player.states[-WINDOW:]
        if player.oracle.subtask == DONE:
            break
        if player.oracle.subtask != WATCH:
            player.act(player.oracle.subtask)
    return Telling(player.said, player.states, rests, windows, player.progress)


def obey(name, fact, *subtasks):
    """The score after these subtasks, right or wrong."""
    player = _Player(name, SEED, fact)
    for subtask in subtasks:
        player.act(subtask)
        player.rest(1)
    return player.progress


def picture(name, values, camera="cam_high"):
    WORLD.restore(name, values)
    return WORLD.render(camera)


def gaps(name, seed=SEED):
    """For each certified pair and camera, how far apart the windows' oldest frames look, or their newest."""
    task = get_task(name)

    @functools.cache
    def seen(moment: Moment, index, camera):
        return picture(name, tell(name, moment.fact, seed).windows[moment.due][index], camera)

    views = [(0, "cam_high"), *((-1, camera) for camera in PROFILE.camera_names)]
    return {
        (pair, *view): difference(*(seen(moment, *view) for moment in pair))
        for pair in task.decisions
        for view in views
    }
