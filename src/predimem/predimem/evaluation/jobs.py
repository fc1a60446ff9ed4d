"""The jobs that `eval` and `swap` hand to worker processes. Each process keeps its world and its last models."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo, versions
from predimem.core.jobs.shards import Trial
from predimem.core.messages import DONE, WATCH, SimState
from predimem.core.profile import Profile
from predimem.core.protocols import Answer, Planner, Policy, Query, Referee, StateReader
from predimem.core.settings import MemoryKind, Settings
from predimem.evaluation.diagnosis.tracing import run_traced
from predimem.evaluation.folder import Conditions, EvaluationJob, Played
from predimem.evaluation.results import Method
from predimem.evaluation.swap import SwapTrial, try_swap
from predimem.evaluation.worker_count import Footprint
from predimem.planner.chat.briefing import OfferedPlanner
from predimem.planner.loading import PlannerSource
from predimem.policy.loading import PolicySource
from predimem.runtime.registry import PATIENT, find_planner, find_policy, workspace_model
from predimem.runtime.suite import Suite

_loaded: dict[str, tuple[object, Any]] = {}  # by role: what names the model, and the model


@dataclass(frozen=True)
class Evaluate:
    """A method on a suite. It plays one trial at each call."""

    suite: Suite
    profile: Profile
    planner: PlannerSource
    policy: PolicySource
    method: Method

    @staticmethod
    def prepare(  # noqa: PLR0913
        suite: Suite,
        profile: Profile,
        planner: str | None = None,
        policy: str | None = None,
        *,
        settings: Settings | None = None,
        memory: MemoryKind | None = None,
        capacity: int | None = None,
        early_done: bool = True,
    ) -> "Evaluate":
        """Raises `InputError` for all that can be found wrong without loading a model. None is the suite's default.

        Args:
            settings: But for `spec`, which the planner brings, and for latencies that the action space fixes.
            memory: In place of that of `settings`. If neither gives one, it is the planner's own.
            capacity: The user's cap on the bank.
        """
        suite.refuse_unsupported(no_early_done=not early_done)
        suite.check_profile(profile)
        workspace_model(profile)
        s2 = find_planner(planner, suite, PATIENT)
        suite.planner_cameras(s2.info, profile)
        s1 = find_policy(policy, profile, suite, PATIENT)
        suite.facts()  # a broken suite is told before the wait for a server
        profile.require_cameras(s1.info.cameras, f"the policy {s1.info.name}")
        memory = s2.memory(memory or (settings.memory if settings else None))
        spec = s2.info.spec.capped(capacity).under(memory)
        settings = (settings or Settings()).model_copy(update={"memory": memory, "spec": spec})
        method = Method(
            planner=s2.info,
            policy=s1.info,
            settings=suite.actions.pace(settings),
            profile=profile.name,
            early_done=early_done,
            perturb=suite.options().get("perturb", False),
            slip=suite.options().get("slip", False),
            reword=suite.options().get("reword", False),
        )
        return Evaluate(suite, profile, s2.portable(), s1.portable(), method)

    @property
    def footprint(self) -> Footprint | None:
        return Footprint.of(self.planner.checkpoint, self.method.settings.spec.capacity)

    def conditions(self, tasks: Sequence[str], seeds: range) -> tuple[EvaluationJob, Conditions]:
        """What a folder's episodes must have in common."""
        models = {"planner": self.method.planner, "policy": self.method.policy}
        facts, described = self.suite.conditions(tasks, models, seeds)
        job = EvaluationJob(method=self.method, profile=self.profile, suite=facts)
        return job, Conditions(versions=versions(), tasks=described)

    def warnings(self, tasks: Sequence[str]) -> Iterator[str]:
        """A learned policy holds on a word that it does not know, which is worth knowing before a long run."""
        strange = {}
        for task in tasks:
            solutions = self.suite.solutions(task)
            subtasks = sorted({text for solution in solutions for text in solution.subtasks} - {DONE, WATCH})
            texts = subtasks if self._planned else [solution.instruction for solution in solutions]
            if found := self.policy.strange_words(" ".join(texts)):
                strange[task] = found[0]
        if strange:
            (task, word), more = next(iter(strange.items())), len(strange) - 1
            others = f", nor on words of {more} more of these tasks" if more else ""
            yield (
                f"the policy was never trained on the word {word!r} of {task}{others}, and will hold there; "
                "train one with `predimem train policy`"
            )

    def check_rendering(self) -> None:
        if self.method.planner.cameras or self.method.policy.cameras:
            self.suite.check_rendering()

    def load(self) -> tuple[Planner, Policy]:
        return _load("planner", self.planner, self.method.planner), _load("policy", self.policy, self.method.policy)

    def __call__(self, trial: Trial) -> Played:
        """A `CrashError` is tried again, and then counts as an error."""
        suite, method = self.suite, self.method
        planner, policy = self.load()
        self.check_rendering()
        planner = suite.fit_planner(_offered(planner, self.planner, suite, trial[0]), method.planner)
        result, trace = run_traced(
            suite.simulator(self.profile, method.settings, planned=self._planned),
            planner if method.early_done else DoneGuard(planner, suite.referee),
            policy,
            suite.referee(),
            shadow_oracle=suite.shadow_oracle(),
            replayable=method.policy.reads_state,
            profile=self.profile,
            task=trial[0],
            seed=trial[1],
            settings=method.settings,
            actions=suite.actions,
            planner_cameras=suite.planner_cameras(method.planner, self.profile),
            policy_cameras=method.policy.cameras,
        )
        return Played(result, trace.pack())

    @property
    def _planned(self) -> bool:
        return self.method.planner.name != "none"


@dataclass(frozen=True)
class Swap:
    suite: Suite
    profile: Profile
    planner: PlannerSource
    info: ModelInfo

    def __call__(self, trial: Trial) -> tuple[Trial, list[SwapTrial]]:
        pairs = self.suite.lookalikes(trial[0])(trial[1], self.profile, self.info.cameras)
        planner = _offered(_load("planner", self.planner, self.info), self.planner, self.suite, trial[0])
        return trial, try_swap(planner, self.info.spec, pairs, self.planner.memory(None))


class DoneGuard:
    """`--no-early-done`: keeps a planner from saying `done` until it is true, so that it gives its next best answer.

    A task's start and end can look alike, and a planner without memory would otherwise lose by that alone.
    """

    def __init__(self, planner: Planner, new_referee: Callable[[], Referee]) -> None:
        self._planner = planner
        self._new_referee = new_referee
        self.reset()

    def reset(self) -> None:
        self._planner.reset()
        self._referee = self._new_referee()
        self._finished = False

    def observe(self, state: SimState) -> None:
        progress = self._referee.update(state)
        self._finished = progress.fulfilled or (progress.goal_holds and progress.finished == len(progress.stages))
        if isinstance(self._planner, StateReader):
            self._planner.observe(state)

    def plan(self, query: Query) -> Answer:
        return self._planner.plan(query if self._finished else replace(query, excluded=query.excluded | {DONE}))


def _offered(planner: Planner, source: PlannerSource, suite: Suite, task: str) -> Planner:
    return OfferedPlanner(planner, suite.vocabulary(task, None).known) if source.briefed else planner


def _load(role: str, source: PlannerSource | PolicySource, expected: ModelInfo) -> Any:
    if role not in _loaded or _loaded[role][0] != (source, expected):
        _loaded.pop(role, None)  # first, since two large models may not fit
        if expected.sha256:
            _require_same(role, source, expected)
        _loaded[role] = (source, expected), source.load()
    return _loaded[role][1]


def _require_same(role: str, source: PlannerSource | PolicySource, expected: ModelInfo) -> None:
    """A node may lack the folder or have another under its name, and a training may have overwritten it."""
    remedy = "every worker needs the same folder at that path: copy it there, or serve it and give its URL"
    try:
        found = source.describe()
    except InputError as error:
        raise InputError(f"{str(error).partition(';')[0]}; {remedy}") from None
    if found.model_copy(update={"name": expected.name}) != expected:
        raise InputError(f"the {role} {source.spec} is not the one that this run began with; {remedy}")
