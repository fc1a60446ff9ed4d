"""All that an evaluation knows of a benchmark."""

from typing import NamedTuple, Protocol

from predimem.core.jobs.shards import Trial
from predimem.core.profile import Profile
from predimem.core.protocols import Planner, Policy
from predimem.evaluation.results import Method, TaskInfo
from predimem.monitor.result import EpisodeResult


class Played(NamedTuple):
    result: EpisodeResult
    trace: bytes = b""


class Suite(Protocol):
    """It is pickled for each worker, so it holds names and settings, and caches its world outside itself."""

    def facts(self) -> dict[str, str]:
        """For the result, such as a protocol and a commit. Runs resume and merge only where these are equal."""

    def describe(self, task: str) -> TaskInfo: ...

    def check(self, method: Method) -> None:
        """Raises `InputError` if this machine cannot play the method."""

    def play(self, trial: Trial, planner: Planner, policy: Policy, method: Method, profile: Profile) -> Played:
        """One episode in its world, under its referee. A `CrashError` is tried again, and then counts as an error."""
