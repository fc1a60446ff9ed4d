"""A plain client of the RunTask action. It never waits for a monitor that has died."""

import time
from collections.abc import Callable

from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future

from predimem.core.errors import PrediMemError
from predimem.monitor.result import EpisodeResult, Event
from predimem.monitor.result_log import RESTARTED
from predimem_interfaces.action import RunTask
from predimem_interfaces.msg import Heartbeat
from predimem_ros import convert_results, graph, names
from predimem_ros.channels import BEST_EFFORT
from predimem_ros.graph import STARTUP

POLL = 0.05


class Watcher:
    """Follows an episode. Override what you need."""

    def waiting(self) -> None:
        """Called many times a second. What it raises ends the wait."""

    def wants_cancel(self) -> bool:
        return False

    def began(self, instruction: str, stages: list[str]) -> None:
        pass

    def happened(self, event: Event) -> None:
        pass


class TaskClient:
    """Spins `node` itself, on its executor if it has one.

    Args:
        silence: Seconds without a heartbeat after which the monitor counts as dead.
    """

    def __init__(self, node: Node, silence: float = 30.0) -> None:
        self._silence = silence
        self._executor = node.executor or SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._action = ActionClient(node, RunTask, names.RUN_TASK)
        self._monitor = Heartbeat()
        self._heard = 0.0
        node.create_subscription(Heartbeat, names.HEARTBEAT, self._hear, BEST_EFFORT)

    def run(
        self, task: str, seed: int, time_limit: float | None = None, watcher: Watcher | None = None
    ) -> EpisodeResult:
        """Runs one episode. Raises `InputError` if the goal is refused, and `PrediMemError` if it cannot be sent."""
        goal = RunTask.Goal(task=task, seed=seed, time_limit=float(time_limit or 0))
        feedback = _Feedback(watcher or Watcher())
        try:
            return convert_results.result_from_ros(goal, self._run(goal, feedback))
        except _LostError as error:
            return convert_results.result_from_ros(goal, feedback.cut_short(str(error)))

    def close(self) -> None:
        self._action.destroy()

    def _run(self, goal: RunTask.Goal, feedback: "_Feedback") -> RunTask.Result:
        watcher, deadline = feedback.watcher, time.monotonic() + STARTUP
        while not (self._monitor.ready and self._action.server_is_ready()):
            if watcher.wants_cancel():
                return RunTask.Result(outcome="cancelled", reason="the goal was cancelled")
            if time.monotonic() > deadline:
                raise PrediMemError(f"{graph.MONITOR} did not become ready within {STARTUP:g} s; see its log")
            self._executor.spin_once(POLL)
            watcher.waiting()

        instance, deadline = self._monitor.instance, time.monotonic() + self._silence
        self._heard = time.monotonic()
        sent = self._action.send_goal_async(goal, lambda message: feedback.update(message.feedback))
        self._wait(sent, instance, watcher, lambda: time.monotonic() > deadline)
        if not sent.done():
            raise _LostError(f"{graph.MONITOR} did not answer the goal within {self._silence:g} s; see its log")
        handle = sent.result()
        if not handle.accepted:
            raise PrediMemError("the goal was rejected: an episode is running; wait for it or cancel it")

        outcome = handle.get_result_async()
        self._wait(outcome, instance, watcher, watcher.wants_cancel)
        if not outcome.done():
            handle.cancel_goal_async()
            self._wait(outcome, instance, watcher, lambda: False)
        result = outcome.result().result
        feedback.tell(0, convert_results.events_from_ros(result.events))
        return result

    def _wait(self, future: Future, instance: str, watcher: Watcher, enough: Callable[[], bool]) -> None:
        while not (future.done() or enough()):
            self._executor.spin_once(POLL)
            watcher.waiting()
            if self._monitor.instance != instance:
                raise _LostError(RESTARTED)
            if time.monotonic() - self._heard > self._silence and not self._hears_monitor():
                raise _LostError(f"{graph.MONITOR} was silent for {self._silence:g} s; see its log")

    def _hears_monitor(self) -> bool:
        """A last chance, since this process may be the one that was stopped."""
        heard, end = self._heard, time.monotonic() + 1.0
        while self._heard == heard and time.monotonic() < end:
            self._executor.spin_once(POLL)
        return self._heard != heard

    def _hear(self, beat: Heartbeat) -> None:
        if beat.node == graph.MONITOR:
            self._monitor, self._heard = beat, time.monotonic()


class _LostError(PrediMemError):
    """The monitor has died, and the episode with it."""


class _Feedback:
    """The episode as its feedback tells it."""

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self._last = RunTask.Feedback()
        self._events: list[object] = []
        self._subtasks: list[str] = []
        self._told = 0

    def update(self, feedback: RunTask.Feedback) -> None:
        if not self._last.episode:
            self.watcher.began(feedback.instruction, feedback.stages)
        self._last = feedback
        self._events += feedback.events
        self._subtasks += [event.text for event in feedback.events if event.kind == "subtask"]
        self.tell(feedback.first_event, convert_results.events_from_ros(feedback.events))

    def tell(self, first: int, events: tuple[Event, ...]) -> None:
        for event in events[max(0, self._told - first) :]:
            self.watcher.happened(event)
        self._told = max(self._told, first + len(events))

    def cut_short(self, reason: str) -> RunTask.Result:
        known = ("episode", "instruction", "seconds", "stages", "finished", "keyframes")
        fields = {key: getattr(self._last, key) for key in known}
        return RunTask.Result(outcome="fault", reason=reason, subtasks=self._subtasks, events=self._events, **fields)
