from types import SimpleNamespace

import pytest

from predimem.core.component import Component
from predimem.core.messages import Bank, MotionState, Subtask
from predimem_interfaces.msg import Tick
from predimem_ros.host import LockstepHost

BANK, SUBTASK = Bank("e", 10, (1,)), Subtask("e", 10, 1, "watch")


class Recorder(Component):
    inputs = (Bank, Subtask)

    def __init__(self):
        super().__init__()
        self.log = []

    def receive(self, message, now):
        self.log.append(message)

    def step(self, now):
        self.log.append(now)
        return [MotionState("e", now, "")]


@pytest.fixture
def rig():
    ports = SimpleNamespace(
        gate=SimpleNamespace(),
        drain=lambda: None,
        reads=lambda topic: topic in ("/bank", "/subtask"),
        publish=lambda messages: {"/motion": messages[-1].stamp},
    )
    component, acks = Recorder(), []
    return SimpleNamespace(
        host=LockstepHost("n", component, ports, acks.append), ports=ports, log=component.log, acks=acks
    )


def test_a_tick_waits_for_what_it_names_and_the_order_of_arrival_does_not_matter(rig):
    rig.host.offer(Tick(episode="e", time=20, topics=["/bank", "/subtask", "/unread"], stamps=[10, 10, 10]))
    rig.ports.deliver("/subtask", SUBTASK)
    assert (rig.log, rig.acks, rig.ports.gate.open) == ([], [], True)
    rig.ports.deliver("/bank", BANK)
    assert rig.log == [BANK, SUBTASK, 20]
    assert [(ack.node, ack.time, ack.topics, list(ack.stamps)) for ack in rig.acks] == [("n", 20, ["/motion"], [20])]


def test_an_older_message_on_the_topic_does_not_stand_in(rig):
    rig.ports.deliver("/bank", BANK)
    rig.host.offer(Tick(episode="e", time=20, topics=["/bank"], stamps=[15]))
    assert not rig.acks


def test_a_repeated_tick_is_acknowledged_again_and_a_late_one_is_ignored(rig):
    for time in (20, 20, 0):
        rig.host.offer(Tick(episode="e", time=time))
    assert rig.log == [20]
    assert [ack.time for ack in rig.acks] == [20, 20]


def test_a_new_episode_may_begin_at_an_earlier_time(rig):
    rig.host.offer(Tick(episode="e", time=20))
    rig.host.offer(Tick(episode="f", time=0))
    assert rig.log == [20, 0]


@pytest.mark.parametrize("restarted", [False, True])
def test_a_message_that_overtakes_the_last_episodes_tick_still_counts_for_its_own(rig, restarted):
    early = Bank("f", 30, ())
    if not restarted:
        rig.host.offer(Tick(episode="e", time=10))
    rig.ports.deliver("/bank", early)
    rig.host.offer(Tick(episode="e", time=20))
    rig.host.offer(Tick(episode="f", time=30, topics=["/bank"], stamps=[30]))
    assert rig.log == ([early, 20, 30] if restarted else [10, 20, early, 30])
