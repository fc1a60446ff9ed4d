"""Emulated arms, which can hurt nobody, are armed without being asked."""

from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Empty

from predimem.core.messages import STOPPED, Safety
from predimem_ros import names
from predimem_ros.channels import BEST_EFFORT
from task_monitor.operator import Operator


class SelfArming:
    """Arms once each time that `wanted` is set, and never after a stop: not even one from before `motion` was up."""

    def __init__(self, node: Node, operator: Operator) -> None:
        self.wanted = True
        self.stopped = False  # since it was last armed
        self._operator = operator
        self._call: Future | None = None
        self._reason = ""
        for qos in (BEST_EFFORT, 4):  # as `motion` listens
            node.create_subscription(Empty, names.STOP, lambda _: self._give_up(), qos)

    def step(self) -> None:
        word = self._operator.word
        if word is None:
            return
        if word.reason == STOPPED != self._reason:  # a call of the service is not on the topic
            self._give_up()
        self._reason = word.reason
        if word.state == Safety.ARMED:
            self.stopped, self._call = False, None
        self.wanted = self.wanted and word.state == Safety.DISARMED
        if self.wanted:
            before = self._operator.call
            self._operator.arm_when_ready()
            self._call = self._call if self._operator.call is before else self._operator.call

    def _give_up(self) -> None:
        call, self._call, self.wanted, self.stopped = self._call, None, False, True
        if call:  # the stop may have overtaken it
            call.add_done_callback(lambda _: self._operator.stop())
