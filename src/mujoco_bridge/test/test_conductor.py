from types import SimpleNamespace

import pytest

from mujoco_bridge.conductor import Conductor
from predimem.core.units import NEVER
from predimem.runtime import schedule
from predimem_interfaces.msg import Ack

NODES = (schedule.SIMULATOR, *schedule.ORDER)
PERIOD = 20


class Rig:
    def __init__(self):
        self.simulator = SimpleNamespace(camera_tick=True, active=lambda now: now <= 3 * PERIOD)
        self.sent = []
        self.conductor = Conductor(self.simulator, PERIOD, lambda node, tick: self.sent.append((node, tick)), 1.0)
        self.conductor.start("e")

    @property
    def turn(self):
        node, tick = self.sent[-1]
        return node, tick.time, dict(zip(tick.topics, tick.stamps, strict=True))

    def answer(self, wake=NEVER, **marks):
        node, tick = self.sent[-1]
        ack = Ack(node=node, episode=tick.episode, time=tick.time, wake=wake, topics=list(marks), stamps=marks.values())
        self.conductor.acknowledge(ack)
        return ack


@pytest.fixture
def rig():
    return Rig()


def test_between_camera_ticks_only_the_nodes_that_asked_get_a_turn(rig):
    for node in NODES:
        rig.answer(wake={"motion": 0, "predimem_s1": 2 * PERIOD}.get(node, NEVER))
    rig.simulator.camera_tick = False
    for _ in range(4):
        rig.answer(wake=0)
    later = [("mujoco_bridge", 20), ("motion", 20), ("mujoco_bridge", 40), ("predimem_s1", 40), ("motion", 40)]
    assert [(node, tick.time) for node, tick in rig.sent] == [(node, 0) for node in NODES] + later


def test_a_tick_names_what_was_sent_since_the_nodes_last_turn(rig):
    rig.answer(joints=1)
    assert rig.turn == ("task_monitor", 0, {"joints": 1})
    for _ in NODES[2:]:
        rig.answer()
    rig.answer(commands=0)
    rig.answer(joints=21)
    assert rig.turn == ("task_monitor", 20, {"commands": 0, "joints": 21})


def test_a_repeated_ack_does_not_advance_the_schedule(rig):
    rig.conductor.acknowledge(rig.answer())
    assert len(rig.sent) == 2


def test_nobody_waits_for_the_messages_of_a_process_that_died(rig):
    rig.conductor.hear("task_monitor", "first")
    rig.answer(joints=1)
    rig.answer(episode=1)
    rig.conductor.hear("task_monitor", "second")
    rig.conductor.remind(0.25)
    rig.conductor.remind(0.25)
    assert rig.turn == ("observation", 0, {"joints": 1})


def test_a_tick_is_repeated_until_the_deadline_and_then_blamed_on_its_node(rig):
    rig.answer()
    for _ in range(10):
        rig.conductor.remind(0.25)
    assert [node for node, _ in rig.sent[1:]] == ["task_monitor"] * 4
    assert rig.conductor.fault.startswith("task_monitor did not finish its turn")
    assert rig.conductor.start("f") == PERIOD
    assert not rig.conductor.fault
