"""The driver's gate against two emulated arms, over real CAN frames on virtual buses."""

import contextlib
import errno
import uuid

import can
import numpy as np
import pytest

from aloha_bringup import profiles
from piper_driver import codec
from piper_driver.arm import PiperArm
from piper_driver.emulator import EmulatedArm
from piper_driver.model import PiperModel
from predimem.core.messages import Command, DriverState, DriverStatus, Lease
from predimem.core.units import to_ns
from predimem_robot.gate import Gate

PROFILE = profiles.find_profile("cobot_magic")
RAISED = np.array([0.1, 1.0, -0.8, 0.0, 0.3, 0.0, 0.03] * 2)
DT = 0.02


class Adapter:
    """A gs_usb adapter's queue of ten frames, which SocketCAN does not wait for. It empties in each period."""

    def __init__(self, bus):
        self.bus, self.room, self.recv, self.shutdown = bus, 10, bus.recv, bus.shutdown

    def send(self, message, timeout=None):
        if not self.room:
            raise can.CanOperationError("Failed to transmit: No buffer space available", errno.ENOBUFS)
        self.room -= 1
        self.bus.send(message)


class Bench(contextlib.ExitStack):
    """Plays `motion`: it sends a lease for as long as it has a `token`."""

    def __init__(self, firmware="S-V1.9-1", pose=RAISED, driver=None):
        super().__init__()
        self.channels = [uuid.uuid4().hex for _ in range(3)]  # the third is the left leader's own
        self.buses = [Adapter(self.plug(side)) for side in (0, 1)]
        self.arms = [EmulatedArm(self.plug(side), pose[7 * side : 7 * side + 7], firmware) for side in (0, 1)]
        self.left = self.arms[0]
        self.links = [
            PiperArm("left", self.buses[0], driver, leader_bus=self.plug(2)),
            PiperArm("right", self.buses[1], driver),
        ]
        self.gate = Gate(self.links, PROFILE, PiperModel())
        self.now, self.path, self.sent = 0, [self.pose], []
        self.token, self.start, self.room = "", self.pose, 10

    def plug(self, side):
        return self.enter_context(can.Bus(self.channels[side], interface="virtual"))

    @property
    def pose(self):
        return np.concatenate([arm.positions for arm in self.arms[:2]])

    @property
    def status(self):
        return next(message for message in reversed(self.sent) if isinstance(message, DriverStatus))

    def lease(self, token, *, drive=True, clear=False, age=0.0):
        self.gate.receive(Lease(self.now - to_ns(age), token, drive, clear, self.start, np.zeros(2)), self.now)

    def run(self, seconds, command=None, token=None):
        for _ in range(round(seconds / DT)):
            self.now += to_ns(DT)
            for adapter in self.buses:
                adapter.room = self.room
            self.lease(self.token if token is None else token)
            if command is not None:
                self.gate.receive(Command(command(self.pose)), self.now)
            self.sent += self.gate.step(self.now)
            for arm in self.arms:
                arm.listen()
                if arm.enabled:
                    arm.positions = arm.targets.copy()
                arm.report(self.now)
            self.path.append(self.pose)

    def enable(self):
        self.run(1.5)  # the first two answers to the firmware query are partial
        self.token, self.start = self.status.token, self.pose
        self.run(0.3)

    def arm(self):
        self.enable()
        self.run(DT, lambda pose: self.start)
        assert (self.status.state, self.status.following) == (DriverState.ARMED, True)

    def clear(self):
        self.lease(self.token, drive=False, clear=True)

    def assert_holds(self):
        before = self.pose
        self.run(0.3, swing)
        assert self.pose == pytest.approx(before, abs=1e-9)
        assert not any(arm.dropped for arm in self.arms)


def swing(pose):
    """Both arms' first joints, at 0.5 rad/s."""
    return pose + np.array([0.01, 0, 0, 0, 0, 0, 0] * 2)


def leader_frames(pose):
    pairs = [codec.JointTargets(pair, tuple(pose[2 * pair : 2 * pair + 2])) for pair in range(3)]
    return map(codec.encode, [codec.Mode(high_follow=True), *pairs, codec.GripperTarget(pose[6])])


def heard(bus):
    return [codec.decode(frame) for frame in iter(lambda: bus.recv(0), None)]
