from types import SimpleNamespace

import pytest

from predimem.messages import Episode, Phase
from predimem.runtime.component import Component
from predimem_interfaces.msg import Tick
from predimem_ros.host import LockstepHost


class Listener(Component):
    inputs = (Episode,)

    def __init__(self):
        super().__init__()
        self.heard = []

    def receive(self, message, now):
        self.heard.append(now)

    def step(self, now):
        return []


@pytest.mark.parametrize("restarted", [False, True])
def test_a_message_that_overtakes_the_last_episodes_tick_still_counts_for_its_own(restarted):
    ports = SimpleNamespace(gate=SimpleNamespace(), reads=lambda _: True, drain=lambda: None, publish=lambda _: {})
    listener, acks = Listener(), []
    host = LockstepHost("node", listener, ports, acks.append)
    if not restarted:
        host.offer(Tick(episode="old", time=10))
    ports.deliver("/episode", Episode("new", 30, 30, "go", Phase.RUNNING))
    host.offer(Tick(episode="old", time=20))
    host.offer(Tick(episode="new", time=30, topics=["/episode"], stamps=[30]))
    assert (acks[-1].episode, acks[-1].time) == ("new", 30)
    assert listener.heard == [20 if restarted else 30]
