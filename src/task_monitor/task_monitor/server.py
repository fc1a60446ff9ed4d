"""The RunTask action: from a goal, through the world's reset, to the episode's result."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.clock import Clock, ClockType
from rclpy.task import Future

from predimem.core.protocols import Referee
from predimem.core.seeds import MAX_SEED
from predimem.core.units import NEVER
from predimem.monitor import status
from predimem.monitor.monitor import Goal, Monitor, new_episode_id
from predimem.monitor.result_log import ResultLog
from predimem_interfaces.action import RunTask
from predimem_interfaces.srv import ResetWorld
from predimem_ros import convert, convert_results, names
from predimem_ros.graph import (
    MAX_INSTRUCTION,
    MAX_TIME_LIMIT,
    ROBOT_TIME_LIMIT,
    SCRIPTED_TIME,
    STARTUP,
    TELEOPERATION_TIME_LIMIT,
)
from predimem_ros.heartbeat import publish_status
from predimem_ros.host import ComponentHost
from predimem_ros.process import Member
from task_monitor.health import GraphHealth
from task_monitor.status import StatusBuilder

# In seconds.
WATCH_PERIOD = 0.1
ASK_AGAIN = 2.0
FEEDBACK_PERIOD = 0.5

BUSY = "an episode is running; wait for it or cancel it"


@dataclass
class _Job:
    handle: ServerGoalHandle
    deadline: float
    outcome: Future = field(default_factory=Future)
    episode: str = field(default_factory=new_episode_id)
    clear: int = NEVER  # since when it has waited for nothing but the recorder
    asked: float | None = None  # when the world was last asked to reset
    started: bool = False
    told: float = 0.0
    events_told: int = 0


class TaskServer:
    """With no referee it serves a real robot, where a goal's task is the instruction and there is nothing to reset."""

    def __init__(
        self, member: Member, monitor: Monitor, host: ComponentHost, new_referee: Callable[[], Referee] | None
    ) -> None:
        self._monitor = monitor
        self._host = host
        self._options = member.options
        self._new_referee = new_referee
        self._health = GraphHealth(member)
        self._recovery = member.profile.timeouts.recovery
        self._job: _Job | None = None
        self._results = ResultLog(Path(member.options.journals), monitor) if member.options.journals else None
        if self._results:
            member.graceful_exit.stack.callback(self._results.close)
        node = member.node
        self._log = node.get_logger()
        self._world = node.create_client(ResetWorld, names.RESET_WORLD)
        self._server = ActionServer(
            node, RunTask, names.RUN_TASK, self._execute, goal_callback=self._admit, cancel_callback=self._cancel
        )
        node.create_timer(WATCH_PERIOD, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME))
        host.after_step = self._report
        builder = StatusBuilder(monitor, member.options, member.profile)
        publish_status(node, status.TOPIC, lambda: builder.status(self._now(), self._waiting(), self._limits()))

    def _limits(self) -> list[status.Limit]:
        job, health = self._job, self._health
        limits = self._monitor.limits() + health.limits(busy=self._monitor.busy)
        if job and not job.started and not self._waits_for_operator:
            limits.append(status.Limit("the start is given up", job.deadline - time.monotonic()))
        return limits

    @property
    def _waits_for_operator(self) -> bool:
        return self._health.held_by_operator and not self._health.missing()

    def _waiting(self) -> str:
        if self._job is None or self._job.started:
            return ""
        if missing := self._health.missing():
            return f"waiting for {', '.join(missing)}"
        if self._health.disarmed:
            return "waiting for the robot to be armed"
        return "laying the table" if self._health.recorder_ready_since(self._job.clear) else "waiting for the recorder"

    def _admit(self, goal: RunTask.Goal) -> GoalResponse:
        if self._job:
            self._log.warning(f"rejected a goal: {BUSY}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if self._job and self._job.started:
            self._monitor.end("cancelled", "the goal was cancelled", self._now())
            self._keep()
            self._host.poke()
        return CancelResponse.ACCEPT

    async def _execute(self, handle: ServerGoalHandle) -> RunTask.Result:
        # A rejection cannot carry a reason, so a goal that makes no sense is accepted and then aborted.
        # So is the second of two that came together, before either had begun.
        if problem := BUSY if self._job else _find_problem(handle.request):
            result = RunTask.Result(outcome=convert_results.REFUSED, reason=problem)
        else:
            self._job = job = _Job(handle, time.monotonic() + STARTUP)
            result = await job.outcome
        self._log.info(f"{result.outcome} {result.reason}")
        if result.outcome == "cancelled":
            handle.canceled()
        elif result.outcome in ("fault", convert_results.REFUSED):
            handle.abort()
        else:
            handle.succeed()
        return result

    def _now(self) -> int:
        """The reset's answer may overtake the clock."""
        return max(self._host.now(), self._monitor.run.started if self._monitor.run else 0)

    def _watch(self) -> None:
        self._health.enforce(self._monitor, self._now())
        job = self._job
        if job and not job.started:
            self._set_up(job)
        elif job:
            self._host.poke()
            self._report()

    def _set_up(self, job: _Job) -> None:
        wall, missing, disarmed = time.monotonic(), self._health.missing(), self._health.disarmed
        # A heartbeat from before this may be the last one of a recorder that has died.
        job.clear = NEVER if missing or disarmed else min(job.clear, time.monotonic_ns())
        if not (missing or disarmed or self._health.recorder_ready_since(job.clear)):
            missing = ["the recorder"]
        if self._waits_for_operator:
            job.deadline = wall + STARTUP
        if job.handle.is_cancel_requested and job.asked is None:
            self._finish(job, RunTask.Result(outcome="cancelled", reason="the goal was cancelled"))
        elif wall > job.deadline:
            reason = f"{missing[0] if missing else 'the simulator'} did not become ready; see its log"
            if disarmed and not missing:
                reason = f"the robot was not armed within {STARTUP:g} s ({disarmed})"
            self._finish(job, RunTask.Result(outcome="fault", reason=reason))
        elif missing or disarmed:
            return
        elif self._new_referee is None:
            self._health.begin_episode()
            started, instruction = convert.time_to_ros(self._host.now()), " ".join(job.handle.request.task.split())
            self._begin(job, ResetWorld.Response(started=started, instruction=instruction, time_limit=ROBOT_TIME_LIMIT))
        elif self._world.service_is_ready() and (job.asked is None or wall - job.asked > ASK_AGAIN):
            if job.asked is None:
                job.deadline = wall + self._recovery
                self._health.begin_episode()
            job.asked, goal = wall, job.handle.request
            call = self._world.call_async(ResetWorld.Request(episode=job.episode, task=goal.task, seed=goal.seed))
            call.add_done_callback(lambda call: self._begin(job, call.result()))

    def _begin(self, job: _Job, world: ResetWorld.Response) -> None:
        if job is not self._job or job.started:
            return
        if world.error:
            self._finish(job, RunTask.Result(outcome=convert_results.REFUSED, reason=world.error))
            return
        request = job.handle.request
        usual = world.time_limit
        if self._options.leader == "scripted":
            usual *= SCRIPTED_TIME
        elif self._options.teleoperate:
            usual = TELEOPERATION_TIME_LIMIT
        limit = request.time_limit or usual
        goal = Goal(job.episode, request.task, request.seed, world.instruction, limit, bool(request.time_limit))
        self._monitor.start(
            goal, self._new_referee() if self._new_referee else None, convert.time_from_ros(world.started)
        )
        job.started = True
        self._keep()
        self._log.info(f"episode {job.episode}: {request.task}, seed {request.seed}")
        if job.handle.is_cancel_requested:
            self._cancel(job.handle)
        self._host.poke()

    def _report(self) -> None:
        job, run = self._job, self._monitor.run
        if job is None or run is None or not job.started:
            return
        self._keep()
        wall = time.monotonic()
        if len(run.events) > job.events_told or wall - job.told > FEEDBACK_PERIOD:
            job.handle.publish_feedback(convert_results.feedback_to_ros(run, self._now(), job.events_told))
            job.told, job.events_told = wall, len(run.events)
        if self._monitor.result:
            self._finish(job, convert_results.result_to_ros(self._monitor.result))

    def _keep(self) -> None:
        if self._results:
            self._results.keep(time.monotonic_ns(), self._now())

    def _finish(self, job: _Job, result: RunTask.Result) -> None:
        self._job = None
        job.outcome.set_result(result)


def _find_problem(goal: RunTask.Goal) -> str:
    if not 0 < len(goal.task.strip()) <= MAX_INSTRUCTION:
        return f"the task must have from 1 to {MAX_INSTRUCTION} characters, and has {len(goal.task.strip())}"
    if not 0 <= goal.seed <= MAX_SEED:
        return f"the seed must be from 0 to {MAX_SEED}, and is {goal.seed}"
    if not 0 <= goal.time_limit <= MAX_TIME_LIMIT:
        return f"the time limit must be from 0 to {MAX_TIME_LIMIT:g} s, and is {goal.time_limit}"
    return ""
