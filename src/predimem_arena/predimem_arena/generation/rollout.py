"""One rollout of the noisy oracle and the skills.

It keeps `eval`'s timing, limits and referee, and leaves out the messages, the memory and the joining of chunks, which
a scripted pair does not need and which would take half of the time.
"""

from dataclasses import dataclass, field
from itertools import count

import numpy as np

from predimem.core.messages import DONE, WATCH, Observation, SimState
from predimem.core.profile import Profile
from predimem.core.protocols import PolicyRequest, Progress
from predimem.core.settings import Settings
from predimem.core.units import Array, to_ns, to_seconds
from predimem.motion.limiter import Limiter
from predimem.runtime.registry import workspace_model
from predimem_arena.experts.oracle import Effect, NoisyOracle
from predimem_arena.generation.execution import GivenUpError, SkillExecutor
from predimem_arena.generation.timing import LOCKSTEP, Timing
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.world import ArenaWorld

SPARE_TIME = 1.5  # times the task's limit, since the noisy oracle is late
MOVING = 0.2  # rad/s


@dataclass
class DemoRollout:
    executor: SkillExecutor
    latency: float  # the planner's, in seconds
    failure: str = ""
    # For each command period:
    joints: list[Array] = field(default_factory=list)
    commands: list[Array] = field(default_factory=list)
    # For each frame. The label is what a prompt oracle would say, not what the noisy one said.
    frame_states: list[SimState] = field(default_factory=list)
    subtasks: list[str] = field(default_factory=list)
    executed: list[str] = field(default_factory=list)
    instructions: list[str] = field(default_factory=list)  # empty texts where the task has only one
    effects: list[tuple[int, Effect]] = field(default_factory=list)  # each with the first frame that shows it

    def frame_at(self, stamp: int) -> int:
        return sum(state.stamp < stamp for state in self.frame_states[:-1])


class _Commander:
    """Turns targets into commands as `motion` does. Those that keep the limits skip the limiter, which is slow."""

    def __init__(self, profile: Profile, start: Array) -> None:
        self._profile, self._limiter = profile, Limiter(profile, start, workspace_model(profile))
        self._seconds = to_seconds(profile.command_period)
        self._low, self._high = profile.limit("min"), profile.limit("max")
        self._speed, self._acceleration = profile.limit("speed"), profile.limit("acceleration")

    @property
    def moving(self) -> bool:
        return bool(np.abs(self._limiter.velocity).max() > MOVING)

    def hold(self, ticks: int) -> list[Array]:
        limiter = self._limiter
        return [limiter.position if limiter.at_rest else limiter.brake() for _ in range(ticks)]

    def follow(self, targets: Array) -> list[Array]:
        limiter, targets = self._limiter, targets.clip(self._low, self._high)
        velocities = np.vstack([limiter.velocity, np.diff(targets, axis=0, prepend=[limiter.position]) / self._seconds])
        changes = np.abs(np.diff(velocities, axis=0)) / self._seconds
        if self._profile.workspace or (np.abs(velocities) > self._speed).any() or (changes > self._acceleration).any():
            return [limiter.follow(target) for target in targets]
        self._limiter = Limiter(self._profile, targets[-1])
        self._limiter.velocity = velocities[-1]
        return list(targets)


def roll_out(  # noqa: PLR0913
    world: ArenaWorld,
    oracle: NoisyOracle,
    executor: SkillExecutor,
    *,
    profile: Profile,
    settings: Settings,
    task: str,
    seed: int,
    timing: Timing = LOCKSTEP,
) -> DemoRollout:
    """The models are called at the pace of `settings`."""
    period, camera_period, frame_period = profile.command_period, profile.camera_period, to_ns(settings.spec.period)
    planning, acting = (-(-to_ns(seconds) // period) for seconds in (settings.planner_latency, settings.policy_latency))
    answering, computing = round(timing.latency_share * planning), round(timing.latency_share * acting)
    # The limit of a task in parts has time to spare, and is a promise of how long its demonstrations are at most.
    in_parts = get_task(task).scene.in_parts
    limit = (1 if in_parts else SPARE_TIME) * world.reset(task, seed).time_limit
    rollout = DemoRollout(executor, to_seconds(answering * period))
    referee, drive = ArenaReferee(), _Commander(profile, world.joints())
    rollout.commands += drive.hold(computing)
    told = [WATCH] * computing  # the subtask behind each command
    said, answers = WATCH, dict[int, str]()
    pauses, moved, paused_until = list(timing.pauses), 0.0, 0
    try:
        for tick in count():
            now = tick * period
            rollout.joints.append(world.joints())
            if now // camera_period > (now - period) // camera_period:
                state = SimState("", now, task, world.state())
                progress = referee.update(state)
                executor.observe(state)
                rollout.effects += [(len(rollout.frame_states), executor.effect)] * (executor.effect != Effect())
                if (now + camera_period // 2) // frame_period >= len(rollout.frame_states):
                    rollout.frame_states.append(state)
                    rollout.subtasks.append(executor.due)
                    rollout.instructions.append(progress.instruction)
                    rollout.executed.append(told[tick - 1] if tick else WATCH)
            if tick % planning == 0:
                answers[tick + answering] = oracle.say(executor.due, rollout.frame_states[-1].stamp)
            said = answers.pop(tick, said)
            if tick % acting == 0:
                # An arm that stood while a person is at work would be in the way.
                moved += to_seconds(acting * period) * (drive.moving and executor.due not in (WATCH, DONE))
                if pauses and moved >= pauses[0].after:
                    seconds, moved = pauses.pop(0).seconds, 0.0
                    paused_until, limit = now + to_ns(seconds), limit + (0 if in_parts else seconds)
                    executor.allow(seconds)
                told += [WATCH if now < paused_until else said] * acting
                if told[-1] in (WATCH, DONE):
                    rollout.commands += drive.hold(acting)
                else:
                    first = tick + computing - state.stamp // period
                    seen = Observation("", state.stamp, rollout.joints[-1], {})
                    rows = executor.act(PolicyRequest(seen, said, period, (first + 1) * period))
                    # A short chunk holds its last row until the next one comes.
                    rollout.commands += drive.follow(rows.take(range(first, first + acting), axis=0, mode="clip"))
            # Among several instructions, a late `done` may be that of the one before.
            done = said == DONE and not progress.more and (not in_parts or executor.due == rollout.subtasks[-1] == DONE)
            if progress.violation or done or now >= to_ns(limit):
                rollout.failure = _failure(progress, limit, done=done)
                break
            world.step(rollout.commands[tick], to_seconds(period))
    except GivenUpError as error:
        rollout.failure = str(error)
    del rollout.commands[len(rollout.joints) :]
    return rollout


def _failure(progress: Progress, limit: float, *, done: bool) -> str:
    if progress.violation or not done:
        return progress.violation or f"the time limit of {limit:g} s ran out"
    return "" if progress.goal_holds else "the goal did not hold at the end"
