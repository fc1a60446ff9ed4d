"""The expert's two halves: which subtask is due, and which actions carry a subtask out."""

from predimem.core.errors import ModelError
from predimem.core.messages import DONE
from predimem.core.units import Array
from predimem_official.expert import motion
from predimem_official.expert.grasps import within_reach
from predimem_official.expert.skills import Pick, Put, Skill
from predimem_official.expert.solutions import SKILLS, SOLUTIONS
from predimem_official.snapshot import Snapshot


def label(now: Snapshot, subtask: str, steps: int) -> Array:
    """The next actions, (steps, 7), whoever has brought the arm here. Nothing is kept between calls."""
    if subtask not in SKILLS:
        raise ModelError(f"the Panda's skills do not know {subtask!r:.80}")
    skill = SKILLS[subtask]
    # Told to go on while it holds something else, it waits rather than drop that.
    move = skill.move(now) if now.held in (None, skill.carried) else motion.stay(motion.CLOSE)
    return motion.actions(now, move, steps)


class Oracle:
    """Follows one episode through its task's solution. A subtask is due until its post-condition holds."""

    def __init__(self, task: int) -> None:
        self._solution = SOLUTIONS[task]
        self.index = 0
        self.retries = 0  # how often an item was lost, and had to be picked up again
        self._recovery: Skill | None = None

    @property
    def subtask(self) -> str:
        if self._recovery:
            return self._recovery.text
        return self._solution[self.index].text if self.index < len(self._solution) else DONE

    @property
    def items(self) -> list[str]:
        """Those that are still to be handled."""
        return list(dict.fromkeys(skill.carried for skill in self._solution[self.index :] if skill.carried))

    def out_of_reach(self, now: Snapshot) -> str | None:
        """An item that is still needed. In task 19 they start inside each other, and often fly off the table."""
        return next((item for item in self.items if item != now.held and not within_reach(now[item])), None)

    def misplaced(self, now: Snapshot) -> str | None:
        """An item that has left the place where it was put, such as one that the next has pushed off."""
        put = (skill for skill in self._solution[: self.index] if isinstance(skill, Put))
        return next((skill.item for skill in put if not skill.place.holds(now, skill.item)), None)

    def update(self, now: Snapshot) -> None:
        if self.index == len(self._solution):
            return
        due = self._solution[self.index]
        if due.done(now):
            self.index, self._recovery = self.index + 1, None
        elif self._recovery:
            self._recovery = None if self._recovery.done(now) else self._recovery
        elif due.carried and due.lost(now):
            self._recovery, self.retries = Pick(due.carried), self.retries + 1
