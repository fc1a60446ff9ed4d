"""Which images the robot's end may send now, and the frames that it keeps until the GPU has them."""

from collections import deque
from dataclasses import dataclass

MAX_BYTES = 256 << 20
# Each may go while fewer packets of images than this are under way. So frames come first, and little waits in the
# socket, where it would grow old and hold up the rest.
FRAME_WINDOW = 4
OBSERVATION_WINDOW = 2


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
