"""What can be had again of an episode that left no trace or no states: from its journal, or by playing it again."""

from collections.abc import Iterable, Iterator, Sequence

from predimem.core.errors import AnswerError, InputError
from predimem.core.messages import WATCH, Frame
from predimem.core.profile import Profile
from predimem.core.protocols import Answer, Nomination, Query
from predimem.core.settings import MemorySpec, Settings
from predimem.evaluation.diagnosis.run_folder import RunFolder
from predimem.evaluation.diagnosis.tracing import run_traced
from predimem.memory.bank import RECALL, MemoryBank
from predimem.memory.journal import Commit, Record, replay
from predimem.monitor.result import PROBLEMS, EpisodeResult
from predimem.runtime.registry import find_policy, suite_of
from predimem.runtime.suite import Suite
from predimem.runtime.trace import Call, States, Trace

NOT_KEPT = "no answer to this call was kept"
_UNSAID = (*PROBLEMS, "note", "failed", "question")  # a result has too little of the answers to give these again


def calls_in_journal(records: Iterable[Record], result: EpisodeResult, settings: Settings) -> list[Call]:
    """A journal has what each call was shown and nominated, and the result has the answers that arrived."""
    spec, bank, calls = settings.spec, MemoryBank(settings.spec, settings.memory, RECALL), []
    answers = {decision.frame: decision.subtask for decision in result.decisions}
    for record in records:
        keyframes, backlog = bank.keyframes, bank.backlog
        replay(bank, record)
        if isinstance(record, Commit) and bank.backlog < backlog:
            recent = [*(frame.number for frame in bank.recent[:-1]), record.seen]
            nominations = [(n.frame, round(n.confidence, 3)) for n in record.nominations]
            calls.append(_call(recent, keyframes, answers.get(record.seen, ""), nominations, spec))
    return calls


def calls_in_result(result: EpisodeResult, spec: MemorySpec) -> list[Call]:
    """A result alone has each answer's newest frame, and when each keyframe came. Lost keyframes do not show."""
    kept = [event for event in result.events if event.kind == "keyframe"]
    return [
        _call(
            range(max(0, decision.frame - spec.window + 1), decision.frame + 1),
            [event.frame for event in kept if event.seconds < decision.frame * spec.period],
            decision.subtask,
            (),
            spec,
        )
        for decision in result.decisions
        if decision.frame >= 0
    ]


def _call(
    recent: Sequence[int], bank: Sequence[int], subtask: str, kept: Sequence[tuple[int, float]], spec: MemorySpec
) -> Call:
    seconds = round(recent[-1] * spec.period, 6)
    return Call(
        seconds=seconds,
        seen=seconds,
        keyframes=tuple(bank),
        recent=tuple(recent),
        subtask=subtask,
        nominations=tuple(kept),
        problem="" if subtask else NOT_KEPT,
    )


class ReplayPlanner:
    """A planner that repeats an episode's answers, and nominates the frames that became its keyframes."""

    def __init__(self, result: EpisodeResult) -> None:
        self._answers = {decision.frame: decision.subtask for decision in result.decisions}
        self._kept = {event.frame for event in result.events if event.kind == "keyframe"}

    def reset(self) -> None:
        pass

    def plan(self, query: Query) -> Answer:
        newest = query.recent[-1].number
        if newest not in self._answers and newest < max(self._answers, default=0):
            raise AnswerError(NOT_KEPT)
        # The last call's answer never arrives, but its nominations do.
        nominations = tuple(Nomination(frame.number) for frame in query.recent if frame.number in self._kept)
        return Answer(self._answers.get(newest, WATCH), nominations)

    def own_calls(self, calls: Iterable[Call]) -> list[Call]:
        """Its calls, less the answers that it had to make up."""
        unknown = {"subtask": "", "problem": NOT_KEPT, "malformed": False}
        return [call if call.recent[-1] in self._answers else call.model_copy(update=unknown) for call in calls]


def same_events(first: EpisodeResult, second: EpisodeResult, *, bank: bool) -> bool:
    """Whether the same things happened at the same times; with `bank`, to the keyframes too."""

    def course(result: EpisodeResult) -> tuple[object, ...]:
        events = [event for event in result.events if event.kind not in _UNSAID and (bank or event.kind != "keyframe")]
        return result.instruction, result.outcome, result.seconds, result.decisions, events, bank and result.keyframes

    return course(first) == course(second)


class DivergedError(InputError):
    """Played again, the episode was not the same."""


def play_again(run: RunFolder, result: EpisodeResult, *, bank: bool) -> Trace:
    """From its seed and its answers, with no model and no picture. With `bank`, the keyframes must come out alike."""
    method, planner, (suite, profile) = run.report.method, ReplayPlanner(result), _setting(run, result)
    again, trace = run_traced(
        suite.simulator(profile, method.settings, planned=True),
        planner,
        find_policy(method.policy.name, profile, suite).load(),
        suite.referee(),
        shadow_oracle=suite.shadow_oracle(),
        profile=profile,
        task=result.task,
        seed=result.seed,
        settings=method.settings,
        actions=suite.actions,
        planner_cameras=(),
        policy_cameras=(),
        time_limit=result.seconds + (result.outcome != "timeout"),
    )
    if not same_events(result, again, bank=bank):
        raise DivergedError("played again from its seed it went otherwise, as on another release or CPU")
    trace.calls = planner.own_calls(trace.calls)
    return trace


def redraw(run: RunFolder, result: EpisodeResult, states: States, cameras: tuple[str, ...]) -> Iterator[Frame]:
    suite, profile = _setting(run, result)
    for number, images in suite.redraw((result.task, result.seed), states.unpack(), cameras, profile):
        yield Frame(result.episode, 0, number, images)


def _setting(run: RunFolder, result: EpisodeResult) -> tuple[Suite, Profile]:
    if run.profile is None:
        raise InputError(f"the run does not hold its profile, {run.report.method.profile}")
    try:
        suite = suite_of(result.task).with_options(
            **run.report.method.model_dump(include={"perturb", "slip", "reword"})
        )
        now = suite.describe(result.task)
    except InputError:
        raise InputError(f"the task {result.task} is not known here; name its file in PREDIMEM_TASKS") from None
    if run.report.task_info.get(result.task, now).sha256 != now.sha256:
        raise InputError(f"the file of the task {result.task} has changed")
    return suite, run.profile
