"""The planner that reads the simulator: the reference for scores, and the teacher of learned planners."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from predimem.core.messages import DONE, WATCH, SimState
from predimem.core.notes import FAILED, MAX_CHANGES, SUCCEEDED, UNDER_WAY, Status
from predimem.core.protocols import Answer, Nomination, Query
from predimem.core.units import to_ns
from predimem_arena.scoring.parts import events_after
from predimem_arena.sim.scene import Scene
from predimem_arena.snapshot import FACT, Snapshot
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.tasks.notes import notes_of
from predimem_arena.tasks.steps import HAND_CLEAR, Pick, Pour, Put, Step, arms_are_home
from predimem_arena.tasks.task import Story, Task
from predimem_arena.tasks.twins.steps import Brush

LATE_SHARE = 1 / 3  # of the changes of subtask
LATE_SECONDS = (1.0, 3.0)
_SWITCHES = 64  # that are kept: more than a planner's backlog of frames can span


class Effect(NamedTuple):
    """What a state is the first to show."""

    notes: tuple[str, ...] = ()  # changes
    status: Status = UNDER_WAY


class StoryFollower:
    """Follows one episode's states, from any of them on. It moves on when a step's effect is plain to see."""

    def __init__(self, scene: Scene, story: Story, first: Snapshot) -> None:
        self.scene, self._story, self._notes = scene, story, notes_of(scene, story)
        self._begin(first.part, first.steps_behind)
        if first.part or first.steps_behind:  # as after a restart: the memory has the notes so far
            self._noted = first.steps_behind
            self._sights = self._sights_before(first)
        self.subtask = WATCH
        self.sighted = False  # the person has shown something in the last state

    @property
    def index(self) -> int:
        return self._story.offsets[self._number] + self._behind

    def update(self, now: Snapshot) -> Effect:
        notes: list[str] = []
        if now.part != self._number:
            notes += self._notes_until(len(self._part.steps))
            self._begin(now.part, 0)
        self._events.update(now)
        before, repair = self._behind, self._repair
        step = self._due(now)
        self.subtask = step.text if step else DONE
        moved_on = self._behind > before or (repair is not None and self._repair is not repair)
        undone = self._repair is not None and self._repair is not repair and not moved_on
        status: Status = FAILED if self._lost_grasp(step, now) or undone else SUCCEEDED if moved_on else UNDER_WAY
        seen, self._sights = self._sights, self._sights_before(now)
        self.sighted = self._sights > seen
        notes += filter(None, self._part.show.notes[seen : self._sights]) if self._part.show else ()
        return Effect((*notes, *self._notes_until(self._behind)), status)

    def _begin(self, number: int, behind: int) -> None:
        self._number, self._part, self._behind = number, self._story.parts[number], behind
        self._events = events_after(self._part, behind)
        self._in_place: bool | None = None  # the item to pick up was already where it goes, and has not been lifted yet
        self._repair: Step | None = None  # a step that came undone; it stays the subtask until it shows again
        self._grasped = ""  # the item to pick up, once both fingers have touched it
        self._noted = -1  # steps
        self._sights = 0  # how many things the person has shown

    def _sights_before(self, now: Snapshot) -> int:
        return self._part.show.sights_before(now.show_time) if self._part.show else 0

    def _notes_until(self, behind: int) -> list[str]:
        first, self._noted = self._noted + 1, behind
        return [note for steps in range(first, behind + 1) for note in self._notes[self._number].get(steps, ())]

    def _lost_grasp(self, step: Step | None, now: Snapshot) -> bool:
        if not isinstance(step, Pick):
            self._grasped = ""
        elif now.holder(step.item) is not None:
            self._grasped = step.item
        elif self._grasped == step.item and now.settled(step.item):
            position = now.position(step.item)
            if all(math.dist(now.hand(arm)[0], position) > HAND_CLEAR for arm in (0, 1)):
                self._grasped = ""
                return True
        return False

    def _due(self, now: Snapshot) -> Step | None:
        steps = self._part.steps
        while self._behind < len(steps) and self._passed(now):
            self._behind += 1
            self._repair = self._in_place = None
        if self._repair and not self._repair.shown(now, self._events):
            return self._repair
        if self._behind < len(steps):
            step: Step | None = steps[self._behind]
        else:
            step = next((goal for goal in self._part.goal if not goal.achieved(now, self._events)), None)
        self._repair = step.missing(now) if step else None
        return self._repair or step

    def _passed(self, now: Snapshot) -> bool:
        step, *rest = self._part.steps[self._behind : self._behind + 2]
        if step.shown(now, self._events):
            # `done` stops an arm wherever it is, where it would stand in the way of what comes next.
            return bool(rest) or self._part is self._story.parts[-1] or not step.scored or arms_are_home(now)
        # A policy may carry an item straight on, without showing it at the neutral pose.
        following = rest[0] if rest and isinstance(step, Pick) else None
        if not isinstance(following, Put | Pour | Brush):
            return False
        if self._in_place is None:
            self._in_place = isinstance(following, Put) and now.inside(following.item, following.place)
        self._in_place = self._in_place and not step.achieved(now, self._events)
        return not self._in_place and following.achieved(now, self._events)


class OraclePlanner:
    """Names the next subtask that is not achieved. It tells each note, success and failure once, in its next answer."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._follower: StoryFollower | None = None
        self._switches: deque[int] = deque(maxlen=_SWITCHES)  # the stamps of each change of subtask, flash and sight
        self._lit: set[str] = set()
        self._untold: deque[tuple[int, str]] = deque(maxlen=_SWITCHES)  # changes to the notes, with their stamps
        self._status: Status = UNDER_WAY
        self.effect = Effect()  # of the last state

    @property
    def subtask(self) -> str:
        """The right answer after the states so far; `watch` before the first."""
        return self._follower.subtask if self._follower else WATCH

    @property
    def index(self) -> int:
        """How many of the task's subtasks are behind."""
        return self._follower.index if self._follower else 0

    def observe(self, state: SimState) -> None:
        first, subtask = self._follower is None, self.subtask
        if self._follower is None:
            task = get_task(state.task)
            story = task.stories[int(state.values[FACT])]
            self._follower = StoryFollower(task.scene, story, Snapshot(task.scene, state.values))
        now = Snapshot(self._follower.scene, state.values)
        self.effect = self._follower.update(now)
        self._untold += ((state.stamp, note) for note in self.effect.notes)
        if self.effect.status != UNDER_WAY:
            self._status = self.effect.status
        before, self._lit = self._lit, set(filter(now.lit, now.scene.lamps))
        if not first and (subtask != self.subtask or self._lit - before or self._follower.sighted):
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
            if frame.number and any(before < stamp <= frame.stamp for stamp in self._switches):
                numbers.append(frame.number)
        status, self._status = self._status, UNDER_WAY
        notes: list[str] = []
        # A note rests on a frame that shows its cause, and the memory drops a count that comes with a failure.
        while self._untold and len(notes) < MAX_CHANGES and status != FAILED and self._untold[0][0] <= frames[-1].stamp:
            notes.append(self._untold.popleft()[1])
        return Answer(self.subtask, tuple(Nomination(number) for number in numbers), status, tuple(notes))


class NoisyOracle:
    """The oracle of one demonstration: late, and with probability `slips` naming any subtask of the task.

    A learner that saw only prompt, right commands would never see an arm that waits, or one that sets off the wrong
    way, and could read the answer from the arm's motion.
    """

    def __init__(self, task: Task, slips: float, rng: np.random.Generator) -> None:
        self._wrong = sorted({text for fact in range(len(task.facts)) for text in task.subtasks(fact)} - {DONE})
        # A slip and then one of these would leave an arm standing in the way of a person, or of the next instruction.
        self._holds = {WATCH, DONE} if task.scene.in_parts else {WATCH} if task.scene.person else set()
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
        if self._rng.random() < self._slips and not self._holds & {right, self._said}:
            return self._wrong[self._rng.integers(len(self._wrong))]
        return self._said
