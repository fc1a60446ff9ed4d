"""What the robot's end keeps until the GPU has confirmed it, and when more may be sent."""

import asyncio
from collections import deque
from dataclasses import dataclass

from predimem.core.messages import SimState
from predimem_robot.link.wire import KeepAlive

MAX_BYTES = 256 << 20
# Each may go while fewer packets of images than this are under way. So frames come first, and little waits in the
# socket, where it would grow old and hold up the rest.
FRAME_WINDOW = 4
OBSERVATION_WINDOW = 2
MAX_STATES = 128  # of an outage: the earliest are kept, and the newest takes the last place


@dataclass(frozen=True)
class PackedFrame:
    episode: str
    data: bytes


class Backlog:
    def __init__(self, frames: int, size: int = MAX_BYTES) -> None:
        self._most_frames = frames
        self._most_bytes = size
        self._waiting: deque[PackedFrame] = deque()
        self._under_way: deque[tuple[int, PackedFrame | None]] = deque()  # by place; None is an observation

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def frame_may_go(self) -> bool:
        return bool(self._waiting) and len(self._under_way) < FRAME_WINDOW

    @property
    def observation_may_go(self) -> bool:
        return len(self._under_way) < OBSERVATION_WINDOW

    def add(self, frame: PackedFrame) -> list[PackedFrame]:
        """Returns the oldest frames, if they had to make room."""
        self._waiting.append(frame)
        size, lost = sum(len(waiting.data) for waiting in self._waiting), []
        while len(self._waiting) > self._most_frames or size > self._most_bytes:
            lost.append(self._waiting.popleft())
            size -= len(lost[-1].data)
        return lost

    def send_frame(self, place: int) -> bytes:
        frame = self._waiting.popleft()
        self._under_way.append((place, frame))
        return frame.data

    def send_observation(self, place: int) -> None:
        self._under_way.append((place, None))

    def acknowledge(self, taken: int) -> None:
        while self._under_way and self._under_way[0][0] <= taken:
            self._under_way.popleft()

    def rewind(self) -> None:
        """The connection is gone: what it did not confirm is sent again."""
        self._waiting.extendleft(frame for _, frame in reversed(self._under_way) if frame)
        self._under_way.clear()

    def abandon(self, episode: str) -> None:
        self._waiting = deque(frame for frame in self._waiting if frame.episode != episode)


class StateQueue:
    """The emulator's states, whose history `oracle` and `skills` follow.

    Of a long cut it keeps the start, in which the arms still moved, and the newest state.
    """

    def __init__(self) -> None:
        self._states: deque[SimState] = deque()
        self._sent = 0  # the stamp of the last one
        self._wanted = False
        self._changed = asyncio.Event()

    def add(self, state: SimState) -> None:
        if len(self._states) >= MAX_STATES:
            self._states.pop()
        self._states.append(state)
        self._changed.set()

    def hear(self, tick: KeepAlive) -> None:
        self._wanted = tick.wants_state
        while self._states and self._states[0].stamp <= tick.has_state:
            self._states.popleft()
        self._changed.set()

    def rewind(self) -> None:
        """For a new connection, whose first tick says where to go on."""
        self._sent, self._wanted = 0, False

    async def next(self) -> SimState:
        while True:
            self._changed.clear()
            if self._wanted and (state := next((state for state in self._states if state.stamp > self._sent), None)):
                self._sent = state.stamp
                return state
            await self._changed.wait()
