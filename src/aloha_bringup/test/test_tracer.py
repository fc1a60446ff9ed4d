"""A base whose driver, like tracer_ros2, renews its odometry whatever becomes of the bus."""

import errno

import can
import numpy as np
import pytest

from aloha_bringup.profiles import find_profile
from aloha_bringup.tracer import TracerBus, base_bus
from predimem.core.hardware import BaseSpec
from predimem.core.messages import DriverState, DriverStatus, Lease, Odometry
from predimem.core.profile import Timeouts
from predimem.core.units import SECOND, to_ns
from predimem_robot.base_watchdog import PERIOD, BaseWatchdog

SPEED = np.array([0.1, 0.0])
MAX_AGE = to_ns(Timeouts().joints)


def frame(identifier):
    return can.Message(arbitration_id=identifier, data=bytes(8), is_extended_id=False)


@pytest.fixture
def wire():
    with can.Bus("tracer", "virtual") as base, can.Bus("tracer", "virtual") as ours:
        yield base, ours, TracerBus("can0", lambda: ours, MAX_AGE)


def test_the_base_is_stopped_when_its_bus_dies_under_fresh_odometry(wire):
    base, _, bus = wire
    watchdog, sent = BaseWatchdog(BaseSpec(), Timeouts()), {}
    watchdog.bus_fault = bus.fault
    for now in range(PERIOD, 2 * SECOND, PERIOD):
        base.send(frame(0x221 if now <= SECOND else 0x111))  # the driver's own commands are no sign of life
        watchdog.receive(Odometry(now, SPEED), now)
        watchdog.receive(DriverStatus(now, "t", DriverState.ARMED, "", following=True, emulated=False), now)
        watchdog.receive(Lease(now, "t", drive=True, clear=False, targets=np.zeros(14), base=SPEED), now)
        command, status = watchdog.step(now)
        sent[now] = command.velocity[0]
    assert max(now for now, speed in sent.items() if speed) == SECOND + MAX_AGE
    assert status.problem.startswith("the base is silent on can0")


def test_a_bus_that_went_down_stays_a_fault_since_the_driver_does_not_return_to_it(wire, monkeypatch):
    base, ours, bus = wire

    def down(timeout):
        raise can.CanOperationError("Error receiving: Network is down", errno.ENETDOWN)

    for expected in ("", "went down"):  # at first it is merely not up yet
        with monkeypatch.context() as patch:
            patch.setattr(ours, "recv", down)
            assert bus.fault(0)
        base.send(frame(0x221))
        assert expected in bus.fault(0) if expected else not bus.fault(0)
    assert base.recv(0) is None


def test_by_default_the_base_is_tracer_ros2s_and_a_missing_bus_is_a_fault():
    assert (BaseSpec().odometry, BaseSpec().can) == ("/odom", "can0")
    robot = find_profile("cobot_magic")
    assert base_bus(robot.model_copy(update={"base": BaseSpec(can=None)})) is None
    assert "cannot be opened" in base_bus(robot.model_copy(update={"base": BaseSpec(can="can_absent")})).fault(0)
