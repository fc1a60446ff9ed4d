"""Scores an episode from its states."""

import math

from predimem.core.messages import SimState
from predimem.core.protocols import Progress
from predimem_arena.scoring.events import EventTracker
from predimem_arena.scoring.parts import goal_holds
from predimem_arena.snapshot import FACT, Snapshot
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.tasks.steps import Close, Open, Pick, Pour, Put
from predimem_arena.tasks.task import Part, Story, Task

AJAR = 0.03  # a drawer further out than this has been opened
PATIENCE = 60.0  # seconds for one stage of a story in parts, so that a robot that is stuck does not cost an hour


class ArenaReferee:
    """Use one for each episode. It judges one part at a time, so a state costs the same however long the story."""

    def __init__(self) -> None:
        self._episode: _Episode | None = None

    def update(self, state: SimState) -> Progress:
        if self._episode is None:
            task = get_task(state.task)
            self._episode = _Episode(task, task.stories[int(state.values[FACT])])
        return self._episode.update(Snapshot(self._episode.scene, state.values))


class _Episode:
    def __init__(self, task: Task, story: Story) -> None:
        self.scene, self._parts = task.scene, story.parts
        self._stages = tuple(step.text for step in story.stages)
        self._questions: dict[int, range] = {}  # their stages, by part
        first = 0
        for index, part in enumerate(story.parts):
            if part.question:
                self._questions[index] = range(first, first + len(part.stages))
            first += len(part.stages)
        self._index = self._before = 0  # the part, and the stages of those before it
        self._judge = _PartReferee(story.parts[0])

    def update(self, now: Snapshot) -> Progress:
        while self._index < now.part and not self._judge.violation:
            self._before += len(self._parts[self._index].stages)
            self._index += 1
            self._judge = _PartReferee(self._parts[self._index])
        judge, part = self._judge, self._parts[self._index]
        fulfilled, finished = judge.update(now), self._before + judge.finished
        if not self.scene.in_parts:
            return Progress(self._stages, finished, judge.violation, fulfilled)
        more = self._index + 1 < len(self._parts)
        return Progress(
            self._stages,
            finished,
            judge.violation,
            fulfilled and not more,
            instruction=part.instruction,
            more=more,
            fulfilled=fulfilled,
            patience=math.inf if now.person_at_work or (fulfilled and more) else PATIENCE,
            questions=tuple(self._questions.values()),
            question=self._questions.get(self._index),
        )


class _PartReferee:
    """What is forbidden follows from the steps, so a task lists no rules."""

    def __init__(self, part: Part) -> None:
        self._part = part
        self._events = EventTracker()
        self.finished = 0
        self.violation = ""

    def update(self, now: Snapshot) -> bool:
        """Returns whether the part is fulfilled."""
        self._events.update(now)
        stages = self._part.stages
        # Stages stop counting at a violation: a search by trial and error earns nothing.
        while not self.violation and self.finished < len(stages):
            if not stages[self.finished].achieved(now, self._events):
                break
            self.finished += 1
        self.violation = (
            self.violation
            or self._wrong_drawer(now)
            or self._wrong_place(now)
            or self._wrong_pour()
            or self._meddling(now)
            or next(filter(None, (step.violation(now, self._events) for step in stages)), "")
        )
        watching = now.scene.in_parts and now.person_at_work
        return self.finished == len(stages) and not watching and goal_holds(self._part, now, self._events)

    def _meddling(self, now: Snapshot) -> str:
        show, items = self._part.show, now.scene.items
        if not (show and now.person_at_work):
            return ""
        touched = (name for name in (*show.leaves, *show.opens) if not now.released(name))
        names = ((items[name].alike if name in items else "") or name for name in touched)
        return next((f"touched the {name} while the person was at work" for name in names), "")

    def _wrong_drawer(self, now: Snapshot) -> str:
        """Only the drawer that the story comes to next may be open, or at the end the one that it used last."""
        opened = [drawer for drawer in now.scene.drawers if now.opening(drawer) > AJAR]
        if not opened:
            return ""
        uses = [(index, step.drawer) for index, step in enumerate(self._part.stages) if isinstance(step, Open | Close)]
        allowed = [drawer for index, drawer in uses if index >= self.finished][:1] or [d for _, d in uses[-1:]]
        if self._part.show and now.person_at_work:
            allowed += self._part.show.opens
        return next((f"opened the {drawer} out of turn" for drawer in opened if drawer not in allowed), "")

    def _wrong_place(self, now: Snapshot) -> str:
        """An item may rest on the table, where it started, or where a stage that has come due puts it."""
        part = self._part
        moved = part.show.leaves if part.show else {}
        for item in now.scene.items:
            if item in moved and (now.person_at_work or now.inside(item, moved[item])):
                continue
            place = now.place_of(item) if now.settled(item) else None
            if place is None or (item in part.starts and part.starts[item][0] == place and not self._answering(item)):
                continue
            put = Put(item, now.scene.places[place].preposition, place)
            if put not in part.stages:
                return f"{put.text}, which is the wrong place"
            if put not in part.stages[: self.finished + 1]:
                return f"{put.text} too early"
        return ""

    def _answering(self, item: str) -> bool:
        """To put a bottle back answers a question. Otherwise a robot could pour once more until it is told to go on."""
        stages = self._part.stages
        return (
            self._part.question
            and Pick(item) in stages[: self.finished]
            and any(isinstance(step, Pour) and step.item == item for step in stages[self.finished :])
        )

    def _wrong_pour(self) -> str:
        stages = self._part.stages
        for vessel, begun in self._events.pours.begun.items():
            pours = [step for step in stages if isinstance(step, Pour) and step.item == vessel]
            if begun > len(pours):
                return f"poured from the {vessel} once too often"
            for pour, under in zip(pours, self._events.pours.ended.get(vessel, ()), strict=False):
                if pour.target not in under:
                    return f"poured from the {vessel} and missed the {pour.target}"
            if pours[begun - 1] not in stages[: self.finished + 1]:
                return f"poured from the {vessel} too early"
        return ""
