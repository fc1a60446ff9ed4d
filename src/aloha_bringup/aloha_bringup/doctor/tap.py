"""A bus as the doctor may use it: it notes what it hears, and sends nothing but two queries."""

import time

import can

from piper_driver import codec

_COMMAND_IDS = {
    codec.MODE_ID,
    codec.GRIPPER_TARGET_ID,
    *range(codec.JOINT_TARGET_ID, codec.JOINT_TARGET_ID + codec.PAIRS),
}


class Tap(can.BusABC):
    def __init__(self, bus: can.BusABC) -> None:
        self.feedback: list[float] = []  # when each reading of the first two joints came
        self.commands = self.errors = 0  # frames
        self._bus = bus
        super().__init__(bus.channel_info)

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        # Not even those while someone else drives the arm.
        if isinstance(codec.decode(msg), codec.FirmwareQuery | codec.StrokeQuery) and not self.commands:
            self._bus.send(msg, timeout)

    def _recv_internal(self, timeout: float | None) -> tuple[can.Message | None, bool]:
        if (message := self._bus.recv(timeout)) is None:
            return None, True
        if message.is_error_frame:
            self.errors += 1
        elif message.arbitration_id in _COMMAND_IDS:
            self.commands += 1
        elif message.arbitration_id == codec.JOINT_ID:
            self.feedback.append(time.monotonic())
        return message, True
