"""Questions to the operator. A mark has no default, and an answer that is not understood is asked for again."""

import contextlib
import termios
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import TextIO, TypeVar

from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from predimem.data.robot_task import MAX_LINE, SetUp, TrialTask, one_line
from predimem.evaluation.trials.log import OperatorMarks
from predimem.monitor.result import EpisodeResult, is_help

T = TypeVar("T")

_YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}


def briefing(task: TrialTask, setup: SetUp) -> dict[str, tuple[str, ...]]:
    return {
        "Props": (task.props,) if task.props else (),
        "Set up": setup.before,
        "During": setup.during,
        "Robot hears": (task.instruction,),
        "Watch for": tuple(f"{number}. {stage}" for number, stage in enumerate(setup.stages, 1)),
        "Forbidden": setup.forbidden,
    }


class Dialogue:
    """Every question raises `EOFError` when the input has ended."""

    def __init__(self, screen: Console, keys: TextIO) -> None:
        self._screen = screen
        self._keys = keys

    def say(self, text: str = "", style: str | None = None) -> None:
        self._screen.print(text, style=style, soft_wrap=True)

    def forget_keys(self) -> None:
        """A key that was meant for the robot must not become a mark."""
        if self._keys.isatty():
            with contextlib.suppress(termios.error):
                termios.tcflush(self._keys, termios.TCIFLUSH)

    def choose(self, question: str, answers: Mapping[str, T], hint: str) -> T:
        while (answer := self._ask(question).lower()) not in answers:
            self.say(f"Please answer {hint}.", "yellow")
        return answers[answer]

    def confirm(self, question: str) -> bool:
        return self.choose(f"{question} [y/n]", _YES_OR_NO, "y or n")

    def reason(self) -> str:
        while not (text := self._ask("Why is it void?")):
            self.say("Please give a reason; it goes in the log.", "yellow")
        return text[:MAX_LINE]

    def tell(self, task: TrialTask, setup: SetUp) -> None:
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        table.add_column(overflow="fold")
        for heading, lines in briefing(task, setup).items():
            for index, line in enumerate(lines):
                table.add_row("" if index else heading, line)
        self._screen.print(Padding.indent(table, 2))

    def marks(self, setup: SetUp, rollout: EpisodeResult) -> OperatorMarks:
        self.say("A stage counts if it was finished in order, and before anything forbidden.")
        finished, count = self._marked(setup), len(setup.stages)
        while finished < count and self.confirm(f"Stage {finished + 1} of {count}: {setup.stages[finished]}?"):
            finished += 1
        violation = self._violation(setup)
        # Otherwise the goal cannot change the score.
        holds = finished == count and not violation and self.confirm(f"At the end: {setup.goal}?")
        unaided = self._unaided(setup.stages[:finished], rollout) if rollout.assisted else None
        return OperatorMarks(finished=finished, violation=violation, goal_holds=holds, unaided=unaided)

    def _unaided(self, stages: Sequence[str], rollout: EpisodeResult) -> int:
        first = next(filter(is_help, rollout.events))
        what = f"{first.kind} “{first.text}”" if first.text else first.kind
        self.say(f"You stepped in at {first.seconds:.1f} s ({what}). Only the stages before that count.", "yellow")
        asked = (self.confirm(f"Before you stepped in: {stage}?") for stage in stages)
        return sum(takewhile(bool, asked))

    def _marked(self, setup: SetUp) -> int:
        """The stages that were marked while the robot worked. On a terminal the keys are the robot's then."""
        return 0

    def _violation(self, setup: SetUp) -> str:
        if not setup.forbidden or not self.confirm("Did anything forbidden happen?"):
            return ""
        numbered = {str(number): event for number, event in enumerate(setup.forbidden, 1)}
        for number, event in numbered.items():
            self.say(f"  {number}. {event}")
        return self.choose("Which came first? [0 for none]", numbered | {"0": ""}, f"0 to {len(numbered)}")

    def _ask(self, question: str) -> str:
        self._screen.print(f"{question} ", end="", style="bold cyan", soft_wrap=True)
        line = self._keys.readline()
        if not line or not self._keys.isatty():
            self.say(one_line(line))  # what a terminal would have shown
        if not line:
            raise EOFError
        return one_line(line)
