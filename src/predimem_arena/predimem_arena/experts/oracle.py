"""The planner that reads the simulator: the reference for scores, and the teacher of learned planners."""

import numpy as np

from predimem.core.messages import DONE, WATCH, SimState
from predimem.core.protocols import Answer, Nomination, Query
from predimem.core.units import to_ns
from predimem_arena.scoring.events import EventTracker
from predimem_arena.snapshot import FACT, Snapshot
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.tasks.steps import Pick, Pour, Put, Step
from predimem_arena.tasks.task import Story, Task
from predimem_arena.tasks.twins.steps import Brush

LATE_SHARE = 1 / 3  # of the changes of subtask
LATE_SECONDS = (1.0, 3.0)


class OraclePlanner:
    """Names the next subtask that is not achieved, and moves on when its effect is plain to see."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._events = EventTracker()
        self._index = 0
        self._in_place: bool | None = None  # the item to pick up was already where it goes, and has not been lifted yet
        self._repair: Step | None = None  # a step that came undone; it stays the subtask until it shows again
        self._subtask = WATCH
        self._switches: list[int] = []  # the stamps of the first state, each change of subtask, flash and sight
        self._sights = 0  # how many things the person has shown
        self._lit: set[str] = set()

    @property
    def subtask(self) -> str:
        """The right answer after the states so far; `watch` before the first."""
        return self._subtask

    @property
    def index(self) -> int:
        """How many of the task's subtasks are behind."""
        return self._index

    def observe(self, state: SimState) -> None:
        task = get_task(state.task)
        now = Snapshot(task.scene, state.values)
        self._events.update(now)
        story = task.stories[int(state.values[FACT])]
        step = self._due(story, now)
        subtask = step.text if step else DONE
        before, self._lit = self._lit, set(filter(now.lit, task.scene.lamps))
        sights = story.show.sights_before(now.show_time) if story.show else 0
        if subtask != self._subtask or self._lit - before or sights > self._sights or not self._switches:
            self._subtask, self._sights = subtask, sights
            self._switches.append(state.stamp)

    def plan(self, query: Query) -> Answer:
        """Nominates frame 0, and the first frame at or after each switch, lamp's lighting up or person's showing."""
        frames = query.recent
        numbers = [frame.number for frame in frames if frame.number == 0]
        for index, frame in enumerate(frames):
            if len(frames) > 1:
                before = frames[index - 1].stamp if index else 2 * frame.stamp - frames[1].stamp
            else:
                before = query.keyframes[-1].stamp if query.keyframes else frame.stamp - 1
            if frame.number and any(before < stamp <= frame.stamp for stamp in self._switches[1:]):
                numbers.append(frame.number)
        return Answer(self._subtask, tuple(Nomination(number) for number in numbers))

    def _due(self, story: Story, now: Snapshot) -> Step | None:
        while self._index < len(story.steps) and self._passed(story.steps, now):
            self._index += 1
            self._repair = self._in_place = None
        if self._repair and not self._repair.shown(now, self._events):
            return self._repair
        if self._index < len(story.steps):
            step: Step | None = story.steps[self._index]
        else:
            step = next((goal for goal in story.goal if not goal.achieved(now, self._events)), None)
        self._repair = step.missing(now) if step else None
        return self._repair or step

    def _passed(self, steps: tuple[Step, ...], now: Snapshot) -> bool:
        step = steps[self._index]
        if step.shown(now, self._events):
            return True
        # A policy may carry an item straight on, without showing it at the neutral pose.
        following = steps[self._index + 1] if isinstance(step, Pick) else None
        if not isinstance(following, Put | Pour | Brush):
            return False
        if self._in_place is None:
            self._in_place = isinstance(following, Put) and now.inside(following.item, following.place)
        self._in_place = self._in_place and not step.achieved(now, self._events)
        return not self._in_place and following.achieved(now, self._events)


class NoisyOracle:
    """The oracle of one demonstration: late, and with probability `slips` naming any subtask of the task.

    A learner that saw only prompt, right commands would never see an arm that waits, or one that sets off the wrong
    way, and could read the answer from the arm's motion.
    """

    def __init__(self, task: Task, slips: float, rng: np.random.Generator) -> None:
        self._wrong = sorted({text for fact in range(len(task.facts)) for text in task.subtasks(fact)} - {DONE})
        self._person = bool(task.scene.person)
        self._slips = slips
        self._rng = rng
        self._said = self._due = ""
        self._switch_at = 0

    def say(self, right: str, now: int) -> str:
        if right != self._due:
            late = self._said and self._rng.random() < LATE_SHARE
            self._due, self._switch_at = right, now + (to_ns(self._rng.uniform(*LATE_SECONDS)) if late else 0)
        if now >= self._switch_at:
            self._said = right
        # A slip and then `watch` would leave an arm standing in a person's way.
        if self._rng.random() < self._slips and not (self._person and WATCH in (right, self._said)):
            return self._wrong[self._rng.integers(len(self._wrong))]
        return self._said
