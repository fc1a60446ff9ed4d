from types import SimpleNamespace

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock

from predimem.core.component import Component
from predimem.core.units import SECOND
from predimem_ros.host import RealtimeHost


class Stamps(Component):
    inputs = ()

    def __init__(self):
        super().__init__()
        self.stamps = []

    def receive(self, message, now):
        pass

    def step(self, now):
        self.stamps.append(now)
        return []


def test_a_restarted_node_stamps_nothing_before_it_has_heard_the_clock():
    context = rclpy.Context()
    rclpy.init(context=context)
    try:
        node = rclpy.create_node(
            "late",
            context=context,
            cli_args=["--ros-args", "-r", "/clock:=/late/clock"],
            parameter_overrides=[Parameter("use_sim_time", value=True)],
        )
        member = SimpleNamespace(node=node, steady=False, now=lambda: node.get_clock().now().nanoseconds)
        component, executor = Stamps(), SingleThreadedExecutor(context=context)
        host = RealtimeHost(member, component, SimpleNamespace(publish=lambda messages: {}))
        host.poke()
        assert component.stamps == []

        executor.add_node(node)
        clock, tick = node.create_publisher(Clock, "/clock", 1), Clock()
        tick.clock.sec = 7200
        for _ in range(200):
            if not member.now():
                clock.publish(tick)
                executor.spin_once(0.05)
        host.poke()
        assert set(component.stamps) == {7200 * SECOND}
        node.destroy_node()
    finally:
        context.shutdown()
