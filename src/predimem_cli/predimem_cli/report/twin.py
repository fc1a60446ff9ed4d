"""The arena at a report's service: it plays an episode again, and draws its states."""

from collections.abc import Iterator
from functools import cache

from predimem.core.errors import InputError
from predimem.core.messages import Frame
from predimem.evaluation.diagnosis.replay import Understudy, same_course
from predimem.evaluation.diagnosis.tracing import run_traced
from predimem.monitor.result import EpisodeResult
from predimem.runtime.trace import States, Trace
from predimem_arena import models
from predimem_arena.experts.shadow_oracle import OracleWitness
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.workers import ArenaSuite
from predimem_arena.world import ArenaWorld
from predimem_cli.report.run import Run

_worlds = cache(ArenaWorld)


class OtherCourseError(InputError):
    """Played again, the episode was not the same."""


def play_again(run: Run, result: EpisodeResult, *, bank: bool) -> Trace:
    """From its seed and its answers, with no model and no picture. With `bank`, the keyframes must come out alike."""
    method, planner, world = run.report.method, Understudy(result), _world(run, result)
    assert run.profile  # noqa: S101 - `_world` has checked it
    again, trace = run_traced(
        world,
        planner,
        models.load_policy(method.policy.name, run.profile),
        ArenaReferee(),
        witness=OracleWitness(),
        profile=run.profile,
        task=result.task,
        seed=result.seed,
        settings=method.settings,
        planner_cameras=(),
        policy_cameras=(),
        time_limit=result.seconds + (result.outcome != "timeout"),
    )
    if not same_course(result, again, bank=bank):
        raise OtherCourseError("played again from its seed it went otherwise, as on another release or processor")
    trace.calls = planner.own_calls(trace.calls)
    return trace


def draw(run: Run, result: EpisodeResult, states: States, cameras: tuple[str, ...]) -> Iterator[Frame]:
    world = _world(run, result)
    world.reset(result.task, result.seed)  # a perturbed look comes from the seed
    for number, values in states.unpack().items():
        world.restore(result.task, values)
        yield Frame(result.episode, 0, number, {camera: world.render(camera) for camera in cameras})


def _world(run: Run, result: EpisodeResult) -> ArenaWorld:
    if run.profile is None:
        raise InputError(f"the run does not hold its profile, {run.report.method.profile}")
    try:
        now = ArenaSuite().describe(result.task)
    except InputError:
        raise InputError(f"the task {result.task} is not known here; name its file in PREDIMEM_TASKS") from None
    if run.report.task_info.get(result.task, now).sha256 != now.sha256:
        raise InputError(f"the file of the task {result.task} has changed")
    size = run.profile.image.width, run.profile.image.height
    return _worlds(*size, perturb=True) if run.report.method.perturb else _worlds(*size)
