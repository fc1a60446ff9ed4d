"""A check, and what it is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from predimem.core.findings import Finding
from predimem.core.profile import Profile
from predimem.core.settings import MAX_KEYFRAMES
from predimem.runtime.suite import Suite

Role = Literal["both", "robot", "gpu"]


@dataclass(frozen=True)
class RunSetup:
    """The machine's part in a run, as the options describe it."""

    profile: Profile
    path: Path  # the profile's
    planner: str | None = None
    policy: str | None = None
    role: Role = "both"
    domain: int = 0
    namespace: str = ""
    emulated: bool = False
    seconds: float = 2.0  # for how long rates are measured
    capacity: int = MAX_KEYFRAMES  # the user's cap on the bank
    suite: Suite | None = None  # the one that the models are to play, if it is not the default
    others: tuple[Suite, ...] = ()  # to examine besides
    identify: str = ""  # the arm that a person is about to move; then nothing else is checked

    @property
    def wired(self) -> Profile:
        """With the topics that the graph would use."""
        return (self.profile.emulated() if self.emulated else self.profile).under(self.namespace)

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


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[RunSetup], Iterable[Finding]]
    applies: Callable[[RunSetup], bool] = lambda setup: True
    deadline: float = 30.0  # seconds, besides `RunSetup.seconds`
