"""What a check is given, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from predimem.core.config import Config
from predimem.core.profile import Profile
from predimem.core.settings import MAX_KEYFRAMES

Role = Literal["both", "robot", "gpu"]
Status = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Official:
    """The options that name the official suite's checkout. What is missing has its default."""

    root: Path | None = None
    python: Path | None = None
    protocol: str | None = None


@dataclass(frozen=True)
class Rig:
    """The machine's part in a run, as the options describe it."""

    profile: Profile
    path: Path  # the profile's
    planner: str | None = None
    policy: str | None = None
    role: Role = "both"
    domain: int = 0
    emulated: bool = False
    seconds: float = 2.0  # for how long rates are measured
    capacity: int = MAX_KEYFRAMES  # the user's cap on the bank
    official: Official | None = None  # a checkout to check
    panda: bool = False  # the models are to play the official suite
    identify: str = ""  # the arm that a person is about to move; then nothing else is checked

    @property
    def simulated(self) -> bool:
        return self.profile.driver is None

    @property
    def real(self) -> bool:
        return not (self.simulated or self.emulated)

    @property
    def has_robot(self) -> bool:
        """Whether arms and cameras, real or emulated, are on this machine."""
        return not self.simulated and self.role != "gpu"

    @property
    def has_models(self) -> bool:
        return self.role != "robot"

    @property
    def has_buses(self) -> bool:
        return self.has_robot and self.profile.driver is not None and self.profile.driver.kind == "piper"


class Finding(Config):
    check: str
    subject: str
    status: Status
    detail: str
    remedy: str = ""


@dataclass(frozen=True)
class About:
    """What findings are about. A failure or a warning cannot be made without its remedy."""

    check: str
    subject: str = ""

    def ok(self, detail: str) -> Finding:
        return self._finding("ok", detail, "")

    def skipped(self, detail: str) -> Finding:
        return self._finding("skipped", detail, "")

    def warning(self, detail: str, remedy: str) -> Finding:
        return self._finding("warning", detail, remedy)

    def failed(self, detail: str, remedy: str) -> Finding:
        return self._finding("failed", detail, remedy)

    def error(self, message: object, remedy: str) -> Finding:
        """For a `PrediMemError`, whose own remedy follows its last semicolon. `remedy` serves if it has none."""
        cause, _, own = str(message).rpartition("; ")
        return self.failed(cause, own) if cause else self.failed(own, remedy)

    def _finding(self, status: Status, detail: str, remedy: str) -> Finding:
        # Drivers and servers choose some of these words.
        detail, remedy = ("".join(filter(str.isprintable, " ".join(text.split())))[:1000] for text in (detail, remedy))
        return Finding(check=self.check, subject=self.subject, status=status, detail=detail, remedy=remedy)


@dataclass(frozen=True)
class Check:
    name: str
    order: int  # lower runs first
    run: Callable[[Rig], Iterable[Finding]]
    applies: Callable[[Rig], bool] = lambda rig: True
    deadline: float = 30.0  # seconds, besides `Rig.seconds`
