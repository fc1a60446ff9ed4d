"""Who is on a bus, by the answers to the firmware query."""

import re

from predimem.core.units import NEVER, to_ns

# From the first V2 protocol on. Through 1.9 nothing has changed but the MIT mode, which is not used.
OLDEST_FIRMWARE, NEWEST_FIRMWARE = "S-V1.5-2", "S-V1.9-9"
WAIT = to_ns(0.4)  # for the whole answer, and for a second arm's
AGAIN = to_ns(1.0)  # a leader may be plugged in at any time, and is silent while it is still
AGAIN_IF_SHARED = to_ns(5.0)  # two answers with one id collide on the wire, so they are not asked for often

_FRAMES, _START, _VERSION = 11, b"H-V", slice(60, 68)


class FirmwareProbe:
    """Two arms' answers interleave, so it is frames that are counted, and not versions."""

    def __init__(self) -> None:
        self.firmware = ""
        self.shared = False
        self.due = -NEVER  # when to ask next
        self._parts: list[bytes] = []
        self._queries = 0  # that the parts may answer
        self._asked = -NEVER

    def asked(self, now: int) -> None:
        """By anyone."""
        self._queries, self._asked, self.due = self._queries + 1, now, NEVER

    def hear(self, part: bytes) -> None:
        if self._queries and len(self._parts) <= _FRAMES:
            self._parts.append(part)

    def forget(self) -> None:
        self.firmware, self.shared, self.due = "", False, -NEVER
        self._parts, self._queries = [], 0

    def conclude(self, now: int) -> None:
        """Call it when the bus has been read. A partial answer, as the first ones often are, changes nothing."""
        if not self._queries or now - self._asked < WAIT:
            return
        parts, alone, self.due = self._parts, self._queries == 1, now
        self._parts, self._queries = [], 0
        text = b"".join(parts)
        if not alone:
            return
        if len(parts) > _FRAMES or sum(part.startswith(_START) for part in parts) > 1:
            self.shared, self.due = True, now + AGAIN_IF_SHARED * self.shared
        elif len(parts) == _FRAMES and text.startswith(_START) and re.fullmatch(rb"S-V\d\.\d-\d", text[_VERSION]):
            self.firmware, self.shared, self.due = text[_VERSION].decode(), False, self._asked + AGAIN

    def refusal(self) -> str:
        if self.shared:
            return "two arms answer on its bus; unplug the leader"
        if not self.firmware:
            return "it has not told its firmware version yet"
        if not OLDEST_FIRMWARE <= self.firmware <= NEWEST_FIRMWARE:
            return f"its firmware is {self.firmware}, and this driver knows {OLDEST_FIRMWARE} to {NEWEST_FIRMWARE}"
        return ""
