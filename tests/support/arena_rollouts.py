"""Real closed-loop episodes for the arena's tests, with planners that make chosen mistakes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from predimem.core.messages import DONE, Message, SimState
from predimem.core.profile import load_profile
from predimem.core.protocols import Answer
from predimem.core.units import to_seconds
from predimem.monitor.result import EpisodeResult
from predimem.runtime.lockstep import run_episode
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.experts.skills.policy import SkillsPolicy
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.sim.placement import draw_fact
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import get_suite, get_task
from predimem_arena.world import ArenaWorld
from support import REPOSITORY

PROFILE = load_profile(REPOSITORY / "src/aloha_bringup/aloha_bringup/profiles/cobot_magic_sim.yaml")
CORE, TASKS = ([task.name for task in get_suite(suite)] for suite in ("core", "arena"))
WORLD = ArenaWorld(PROFILE.image.width, PROFILE.image.height)


@dataclass
class Rollout:
    result: EpisodeResult
    messages: list[Message]

    def of(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    @property
    def snapshots(self):
        return [Snapshot(get_task(state.task).scene, state.values) for state in self.of(SimState)]


def play(task, seed, planner=None, policy=None, time_limit=None):
    messages = []
    result = run_episode(
        WORLD,
        planner or OraclePlanner(),
        policy or SkillsPolicy(),
        ArenaReferee(),
        profile=PROFILE,
        task=task,
        seed=seed,
        planner_cameras=(),
        policy_cameras=(),
        time_limit=time_limit,
        tap=messages.append,
    )
    return Rollout(result, messages)


def seed_with(task, fact):
    return next(seed for seed in count() if draw_fact(get_task(task), seed) == fact)


class Timetable:
    """Recites subtasks by the clock, giving each enough time, and then says `done`. It sees nothing."""

    def __init__(self, *subtasks, seconds=5.7):
        self._subtasks, self._seconds = [*subtasks, DONE], seconds

    def reset(self):
        pass

    def plan(self, query):
        index = int(to_seconds(query.recent[-1].stamp) / self._seconds)
        return Answer(self._subtasks[min(index, len(self._subtasks) - 1)])


class Lapse(OraclePlanner):
    """The oracle, but for `calls` answers of `text` from the first time that `when` holds."""

    def __init__(self, text: str, when: Callable[[Snapshot], bool], calls: int = 1):
        super().__init__()
        self._text, self._when, self._calls, self._begun = text, when, calls, False

    def observe(self, state):
        super().observe(state)
        self._begun = self._begun or self._when(Snapshot(get_task(state.task).scene, state.values))

    def plan(self, query):
        if self._begun and self._calls:
            self._calls -= 1
            return Answer(self._text)
        return super().plan(query)
