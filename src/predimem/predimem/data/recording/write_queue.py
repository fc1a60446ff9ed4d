"""Compresses and writes behind the recorder's back, so that neither a picture nor the disk delays the next message."""

import contextlib
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from predimem.core.errors import PrediMemError
from predimem.data.recording.bag import Bag

FLUSH = 0.25  # seconds
MAX_WAITING = 256 << 20  # bytes: three seconds of three raw 640x480 cameras
MAX_THREADS = 4


class WriteQueue:
    """Messages reach the bag in the order in which they were put."""

    def __init__(self, bag: Bag) -> None:
        self.failure = ""
        self.written = 0  # bytes
        self._bag = bag
        self._queue: queue.SimpleQueue[tuple[str, int, bytes | Future[bytes], int] | None] = queue.SimpleQueue()
        self._waiting: deque[tuple[float, int]] = deque()  # when each was put, and the bytes put before it
        self._bytes = 0
        self._pool = ThreadPoolExecutor(min(MAX_THREADS, len(os.sched_getaffinity(0))))
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _oldest(self) -> tuple[float, int]:
        try:
            return self._waiting[0]
        except IndexError:
            return time.monotonic(), self._bytes

    @property
    def behind(self) -> float:
        """Seconds for which the oldest unwritten message has waited."""
        return max(0.0, time.monotonic() - self._oldest()[0])

    @property
    def full(self) -> bool:
        return self._bytes - self._oldest()[1] > MAX_WAITING

    def put(self, topic: str, stamp: int, data: bytes, original: int, work: Callable[[bytes], bytes] | None) -> None:
        self._waiting.append((time.monotonic(), self._bytes))
        self._bytes += len(data)
        self._queue.put((topic, stamp, self._pool.submit(work, data) if work else data, original))

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()
        self._pool.shutdown(cancel_futures=True)

    def _run(self) -> None:
        try:
            self._write_all()
            self._bag.close()
        except (OSError, PrediMemError) as error:
            self.failure = getattr(error, "strerror", None) or str(error)
            self._bag.abandon()
        except BaseException as error:
            self.failure = repr(error)
            raise

    def _write_all(self) -> None:
        due = time.monotonic()
        while True:
            with contextlib.suppress(queue.Empty):
                if (item := self._queue.get(timeout=FLUSH / 4)) is None:
                    return
                topic, stamp, data, original = item
                data = data.result() if isinstance(data, Future) else data
                self._bag.write(topic, stamp, data, original)
                self.written += len(data)
                self._waiting.popleft()
            if time.monotonic() >= due:
                due = time.monotonic() + FLUSH
                self._bag.flush()
