"""The planner's doubts that the operator has yet to answer, or has answered."""

from dataclasses import dataclass, field

from predimem.core.protocols import Doubt


@dataclass
class Questions:
    """A question stands until it is answered, so the robot never starts by itself while someone puts things right."""

    kind: str = ""
    text: str = ""  # of the one that stands
    waived: list[str] = field(default_factory=list)  # the texts of doubts that are not raised again in this episode
    answered: int = -1  # the newest frame at the last answer
    waited: int = -1  # the newest frame when the operator last let the planner go on watching

    def ask(self, doubt: Doubt) -> None:
        self.kind, self.text = doubt.kind, doubt.text

    def go_on(self, newest: int) -> None:
        """No answer makes a blind camera safe, so that doubt comes back while its cause lasts."""
        if self.text:
            self.waived = self.waived if self.kind == "camera" else [*self.waived, self.text]
            self.kind, self.text, self.answered = "", "", newest
