"""The operator's requests as calls of the graph's services. Any thread may ask; the node's own takes the answers."""

import contextlib
import uuid
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from typing import Any

from action_msgs.srv import CancelGoal
from rclpy.node import Node
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from predimem.core.errors import RefusedError
from predimem.data.recording import job
from predimem_console import trial_messages
from predimem_console.operator_requests import OperatorRequest
from predimem_interfaces.action import RunTask
from predimem_interfaces.srv import AnswerTrial, EditMemory, EditNote, SetSubtask
from predimem_ros import graph, names

# The action's own services: unlike an action client, they can also cancel a goal that another has sent.
_ACTION = f"{names.RUN_TASK}/_action"
_SERVICES = {
    "start": (RunTask.Impl.SendGoalService, f"{_ACTION}/send_goal", graph.MONITOR),
    "cancel": (CancelGoal, f"{_ACTION}/cancel_goal", graph.MONITOR),
    "correct": (SetSubtask, names.SET_SUBTASK, graph.MONITOR),
    "arm": (Trigger, names.ARM, "motion"),
    "home": (Trigger, names.HOME, "motion"),
    "clear": (Trigger, names.CLEAR, "motion"),
    "stop": (Trigger, names.STOP, "motion"),
    "pin": (EditMemory, names.PIN, "memory_bank"),
    "drop": (EditMemory, names.DROP, "memory_bank"),
    "note": (EditNote, names.EDIT_NOTE, "memory_bank"),
    "go_on": (Trigger, names.GO_ON, "memory_bank"),
    "answer": (AnswerTrial, trial_messages.SERVICE, "predimem trials"),
    **{f"record_{name}": (Trigger, job.service(name), "the recorder") for name in job.REQUESTS if name != "advance"},
}


class ServiceCalls:
    """Args:
    ended: Is given the result of each goal that was sent from here.
    """

    def __init__(self, node: Node, ended: Callable[[RunTask.Result], None]) -> None:
        self._ended = ended
        self._stop = node.create_publisher(Empty, names.STOP, 4)
        self._clients = {name: node.create_client(kind, service) for name, (kind, service, _) in _SERVICES.items()}
        self._results = node.create_client(RunTask.Impl.GetResultService, f"{_ACTION}/get_result")

    def stop(self) -> None:
        self._stop.publish(Empty())

    def ask(self, request: OperatorRequest) -> Future[str]:
        """Nothing is queued for a node that is away."""
        answer: Future[str] = Future()
        client = self._clients[request.do]
        if not client.service_is_ready():
            answer.set_exception(RefusedError(f"{_SERVICES[request.do][2]} is not running"))
            return answer
        message = _message(request, client.srv_type)
        call = client.call_async(message)
        call.add_done_callback(lambda call: self._answered(answer, message, call.result()))
        answer.add_done_callback(lambda _: client.remove_pending_request(call))
        return answer

    def _answered(self, answer: Future[str], message: Any, reply: Any) -> None:
        if isinstance(reply, CancelGoal.Response):
            granted, words = True, ""  # with no goal to cancel, it is as the operator wants it
        elif isinstance(reply, RunTask.Impl.SendGoalService.Response):
            granted, words = reply.accepted, "" if reply.accepted else "an episode is under way"
            if granted:
                result = self._results.call_async(self._results.srv_type.Request(goal_id=message.goal_id))
                result.add_done_callback(lambda call: self._ended(call.result().result))
        else:
            granted, words = reply.success, reply.message
        with contextlib.suppress(InvalidStateError):  # it has been given up
            answer.set_result(words) if granted else answer.set_exception(RefusedError(words))


def _message(request: OperatorRequest, kind: Any) -> Any:
    """An empty request to cancel means every goal."""
    message = kind.Request()
    if request.do == "start":
        message.goal_id.uuid = list(uuid.uuid4().bytes)
        message.goal = RunTask.Goal(task=request.text, seed=request.seed, time_limit=request.time_limit)
    elif kind is SetSubtask:
        message.text = request.text
    elif kind is EditNote:
        message.change = request.text
    elif kind is EditMemory:
        message.episode, message.frame = request.episode, request.frame
    elif kind is AnswerTrial and request.answer:
        message.answer = request.answer.model_dump_json()
    return message
