"""Scores an episode from its states."""

from predimem.core.messages import SimState
from predimem.core.protocols import Progress
from predimem_arena.scoring.events import EventTracker
from predimem_arena.snapshot import FACT, Snapshot
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.tasks.steps import Close, Open, Pour, Put
from predimem_arena.tasks.task import Story

AJAR = 0.03  # a drawer further out than this has been opened


def _meddling(story: Story, now: Snapshot) -> str:
    if not (story.show and now.person_at_work):
        return ""
    touched = (now.scene.items[item] for item in story.show.leaves if not now.released(item))
    return next((f"touched the {item.alike or item.name} while the person was at work" for item in touched), "")


class ArenaReferee:
    """Use one for each episode. What is forbidden follows from the story's steps, so a task lists no rules."""

    def __init__(self) -> None:
        self._events = EventTracker()
        self._finished = 0
        self._violation = ""

    def update(self, state: SimState) -> Progress:
        task = get_task(state.task)
        now = Snapshot(task.scene, state.values)
        story = task.stories[int(state.values[FACT])]
        self._events.update(now)
        stages = story.stages
        # Stages stop counting at a violation: a search by trial and error earns nothing.
        while not self._violation and self._finished < len(stages):
            if not stages[self._finished].achieved(now, self._events):
                break
            self._finished += 1
        self._violation = (
            self._violation
            or self._wrong_drawer(story, now)
            or self._wrong_place(story, now)
            or self._wrong_pour(story)
            or _meddling(story, now)
            or next(filter(None, (step.violation(now, self._events) for step in stages)), "")
        )
        goal_holds = (
            self._finished == len(stages)
            and all(step.achieved(now, self._events) for step in story.goal)
            and all(now.released(item) for item in task.scene.items)
        )
        return Progress(tuple(step.text for step in stages), self._finished, self._violation, goal_holds)

    def _wrong_drawer(self, story: Story, now: Snapshot) -> str:
        """Only the drawer that the story comes to next may be open, or at the end the one that it used last."""
        opened = [drawer for drawer in now.scene.drawers if now.opening(drawer) > AJAR]
        if not opened:
            return ""
        uses = [(index, step.drawer) for index, step in enumerate(story.stages) if isinstance(step, Open | Close)]
        allowed = [drawer for index, drawer in uses if index >= self._finished][:1] or [d for _, d in uses[-1:]]
        return next((f"opened the {drawer} out of turn" for drawer in opened if drawer not in allowed), "")

    def _wrong_place(self, story: Story, now: Snapshot) -> str:
        """An item may rest on the table, where it started, or where a stage that has come due puts it."""
        moved = story.show.leaves if story.show else {}
        for item in now.scene.items:
            if item in moved and (now.person_at_work or now.inside(item, moved[item])):
                continue
            place = now.place_of(item) if now.settled(item) else None
            if place is None or (item in story.starts and story.starts[item][0] == place):
                continue
            put = Put(item, now.scene.places[place].preposition, place)
            if put not in story.stages:
                return f"{put.text}, which is the wrong place"
            if put not in story.stages[: self._finished + 1]:
                return f"{put.text} too early"
        return ""

    def _wrong_pour(self, story: Story) -> str:
        for vessel, begun in self._events.pours.begun.items():
            pours = [step for step in story.stages if isinstance(step, Pour) and step.item == vessel]
            if begun > len(pours):
                return f"poured from the {vessel} once too often"
            for pour, under in zip(pours, self._events.pours.ended.get(vessel, ()), strict=False):
                if pour.target not in under:
                    return f"poured from the {vessel} and missed the {pour.target}"
            if pours[begun - 1] not in story.stages[: self._finished + 1]:
                return f"poured from the {vessel} too early"
        return ""
