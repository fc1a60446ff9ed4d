"""The keyboard leader, in the process that has the terminal: its keys, and the scene for the operator to see."""

import queue

import numpy as np
from rclpy.node import Node

from predimem.core.images import ImageError, resize
from predimem.core.messages import CameraImage, JointReading, LeaderReading, Message
from predimem.core.units import Image
from predimem.motion import jog
from predimem.runtime.registry import find_robot_model
from predimem_ros.options import GraphOptions
from predimem_ros.ports import Ports
from predimem_ros.process import Member

HELP = jog.HELP
_COARSE = 0xF8  # fewer colours, so that more cells repeat their neighbour's


class KeyboardLeader:
    """Whoever owns `node` spins it."""

    def __init__(self, node: Node, options: GraphOptions) -> None:
        profile = options.load_profile()
        self._leader = jog.JogLeader(profile, find_robot_model(profile.robot_model), always=options.teleoperate)
        self._typed: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._cameras = profile.camera_names
        self._images: dict[str, CameraImage] = {}
        member = Member(node, options, options.settings, profile)
        self._ports = Ports(member, [*self._leader.inputs, CameraImage], [LeaderReading])
        self._ports.deliver = self._hear

    @property
    def arm(self) -> str:
        """The one that the keys move."""
        return self._leader.arm_name

    @property
    def leading(self) -> bool:
        return self._leader.leading

    def press(self, typed: bytes) -> bool:
        """Returns whether it took what was typed, which a held key repeats. May be called from any thread."""
        keys = typed.decode("latin-1")
        if not (keys and self.leading and set(keys) <= jog.KEYS):
            return False
        for key in keys:
            self._typed.put(key)
        return True

    def picture(self, columns: int, rows: int) -> str:
        """The first camera and the moving arm's own, side by side, as lines for a terminal with 24-bit colour."""
        first, *others = self._cameras
        wanted = [first, *(name for name in others if self.arm in name or len(others) == 1)][:2]
        try:
            images = [self._images[name].load() for name in wanted if name in self._images]
        except ImageError:
            return ""
        if not images:
            return ""
        across = sum(image.shape[1] / image.shape[0] for image in images)
        height = 2 * max(1, min(rows, int(columns / across / 2)))
        return draw(np.hstack([resize(each, each.shape[1] * height // each.shape[0], height) for each in images]))

    def _hear(self, topic: str, message: Message) -> None:
        if isinstance(message, CameraImage):
            self._images[message.camera] = message
            return
        self._leader.receive(message, 0)
        if isinstance(message, JointReading):
            while not self._typed.empty():
                self._leader.press(self._typed.get())
            self._ports.publish(self._leader.step(message.stamp))


def draw(image: Image) -> str:
    """Two pixels to a character: the upper half block in the colour of one, on that of the other."""
    lines, rows = [], (image & _COARSE).tolist()
    for upper, lower in zip(rows[::2], rows[1::2], strict=False):
        codes = ["\x1b[38;2;{};{};{};48;2;{};{};{}m".format(*a, *b) for a, b in zip(upper, lower, strict=True)]
        cells = [f"{code if code != last else ''}▀" for last, code in zip(["", *codes], codes, strict=False)]
        lines.append("".join(cells) + "\x1b[0m")
    return "\n".join(lines)
