"""Plays an episode again in its suite's world, and draws its states."""

from collections.abc import Iterator

from predimem.core.errors import InputError
from predimem.core.messages import Frame
from predimem.core.profile import Profile
from predimem.evaluation.diagnosis.replay import Understudy, same_course
from predimem.evaluation.diagnosis.tracing import run_traced
from predimem.monitor.result import EpisodeResult
from predimem.runtime.registry import find_policy, suite_of
from predimem.runtime.suite import Suite
from predimem.runtime.trace import States, Trace
from predimem_cli.report.run import Run


class OtherCourseError(InputError):
    """Played again, the episode was not the same."""


def play_again(run: Run, result: EpisodeResult, *, bank: bool) -> Trace:
    """From its seed and its answers, with no model and no picture. With `bank`, the keyframes must come out alike."""
    method, planner, (suite, profile) = run.report.method, Understudy(result), _setting(run, result)
    again, trace = run_traced(
        suite.simulator(profile, method.settings, planned=True),
        planner,
        find_policy(method.policy.name, profile, suite).load(),
        suite.referee(),
        witness=suite.shadow_oracle(),
        profile=profile,
        task=result.task,
        seed=result.seed,
        settings=method.settings,
        actions=suite.actions,
        planner_cameras=(),
        policy_cameras=(),
        time_limit=result.seconds + (result.outcome != "timeout"),
    )
    if not same_course(result, again, bank=bank):
        raise OtherCourseError("played again from its seed it went otherwise, as on another release or processor")
    trace.calls = planner.own_calls(trace.calls)
    return trace


def draw(run: Run, result: EpisodeResult, states: States, cameras: tuple[str, ...]) -> Iterator[Frame]:
    suite, profile = _setting(run, result)
    for number, images in suite.redraw((result.task, result.seed), states.unpack(), cameras, profile):
        yield Frame(result.episode, 0, number, images)


def _setting(run: Run, result: EpisodeResult) -> tuple[Suite, Profile]:
    if run.profile is None:
        raise InputError(f"the run does not hold its profile, {run.report.method.profile}")
    try:
        suite = suite_of(result.task).with_options(perturb=run.report.method.perturb)
        now = suite.describe(result.task)
    except InputError:
        raise InputError(f"the task {result.task} is not known here; name its file in PREDIMEM_TASKS") from None
    if run.report.task_info.get(result.task, now).sha256 != now.sha256:
        raise InputError(f"the file of the task {result.task} has changed")
    return suite, run.profile
