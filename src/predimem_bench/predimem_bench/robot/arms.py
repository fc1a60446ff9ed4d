"""Emulated arms that lag behind their targets, can be broken on request, and note every target that they are sent."""

import math
from collections import deque
from collections.abc import Sequence

import can
import numpy as np

from piper_driver import codec
from piper_driver.emulator import EmulatedArm, Faults
from piper_driver.socket_bus import SocketHub
from predimem.core.hardware import PER_ARM
from predimem.core.units import Array, to_ns, to_seconds

LAG = 0.05  # seconds
OBJECT = 0.03  # metres: each gripper has something this wide between its fingers
LONE = to_ns(0.004)  # a target for one arm alone is noted when the other's is this late
BUS_FAULTS = (
    "muted frame",
    "silent arm",
    "unknown status",
    "motor fault",
    "gripper fault",
    "power loss",
    "error frames",
    "short frames",
)
LEADER = "leader arm"
ADAPTER = "unplugged adapter"  # only on a `SocketHub`


class _NotingArm(EmulatedArm):
    def __init__(self, bus: can.BusABC, positions: Array) -> None:
        super().__init__(bus, positions)
        self.bus = bus
        self.heard: deque[Array] = deque()

    def _obey(self, frame: codec.Request | codec.Feedback | None) -> None:
        super()._obey(frame)
        if isinstance(frame, codec.JointTargets) and frame.pair == codec.PAIRS - 1 and self._takes_targets:
            self.heard.append(np.append(self._angles, self.targets[codec.JOINTS]))


class BenchArms:
    """Each of `rows` is a time, the targets of both arms, and how many arms have been sent a frame that drops them."""

    def __init__(self, buses: Sequence[can.BusABC], pose: Array, now: int) -> None:
        self.arms = list(map(_NotingArm, buses, pose.reshape(-1, PER_ARM)))
        self.rows: list[Array] = []
        self._targets = pose.reshape(-1, PER_ARM).copy()
        self._moved = now
        self._waiting_since: int | None = None
        self._noise: list[tuple[can.BusABC, can.Message]] = []

    @property
    def pose(self) -> Array:
        return np.concatenate([arm.positions for arm in self.arms])

    def listen(self, now: int) -> None:
        for arm in self.arms:
            arm.listen()
        while any(pending := [bool(arm.heard) for arm in self.arms]):
            self._waiting_since = now if self._waiting_since is None else self._waiting_since
            if not all(pending) and now - self._waiting_since < LONE:
                return
            for arm, target in zip(self.arms, self._targets, strict=True):
                target[:] = arm.heard.popleft() if arm.heard else target
            self.rows.append(np.array([now, *self._targets.ravel(), sum(arm.dropped for arm in self.arms)]))
        self._waiting_since = None

    def move(self, now: int) -> None:
        """Advances to `now`, and sends a round of feedback."""
        share, self._moved = 1 - math.exp(-to_seconds(now - self._moved) / LAG), now
        for arm in self.arms:
            opening = min(arm.positions[codec.JOINTS], OBJECT)
            arm.positions += (arm.targets - arm.positions) * share * arm.enabled
            arm.positions[codec.JOINTS] = max(arm.positions[codec.JOINTS], opening)
            arm.report(now)
        for bus, message in self._noise:
            bus.send(message)

    def damage(self, fault: str, side: int) -> None:
        """One of `BUS_FAULTS`, `LEADER` or `ADAPTER`. It lasts until `repair`."""
        arm = self.arms[side]
        led = [codec.JointTargets(pair, (a, b)) for pair, (a, b) in enumerate(arm.positions[:-1].reshape(-1, 2))]
        noises = {
            "error frames": [can.Message(is_error_frame=True)],
            "short frames": [can.Message(arbitration_id=codec.JOINT_ID, data=b"abc", is_extended_id=False)],
            LEADER: [*map(codec.encode, led), codec.encode(codec.GripperTarget(arm.positions[codec.JOINTS]))],
        }
        if fault in noises:
            self._noise = [(arm.bus, message) for message in noises[fault]]
        elif fault == ADAPTER and isinstance(arm.bus, SocketHub):
            arm.bus.adapter_present = False
        elif fault == "power loss":
            arm.power_off()
        else:
            arm.faults = {
                "muted frame": Faults(muted={codec.JOINT_ID + 1}),
                "silent arm": Faults(muted=set(range(0x800))),
                "unknown status": Faults(status=99),
                "motor fault": Faults(motor_flags=0x10),
                "gripper fault": Faults(gripper_flags=0x04),
            }[fault]

    def repair(self) -> None:
        self._noise = []
        for arm in self.arms:
            arm.faults = Faults(gripper_flags=arm.faults.gripper_flags)  # those stay until the driver clears them
            if isinstance(arm.bus, SocketHub):
                arm.bus.adapter_present = True
