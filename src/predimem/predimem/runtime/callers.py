"""How a slow model call is paced under each clock. One call runs at a time."""

import abc
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from predimem.core.units import NEVER, to_ns

T = TypeVar("T")


class Caller(abc.ABC, Generic[T]):
    def __init__(self, seconds: float) -> None:
        self.period = to_ns(seconds)
        self._next = -NEVER
        self._call: Future[T] | None = None

    def idle(self, now: int) -> bool:
        return self._call is None and now >= self._next

    def reset(self) -> None:
        """Lets the next call start as soon as the present one is over."""
        self._next = -NEVER

    def start(self, work: Callable[[], T], now: int) -> None:
        self._next = now + self.period
        self._call = Future()
        self._launch(work, self._call)

    def finished(self, now: int) -> Future[T] | None:
        """The call's outcome, once."""
        call = self._call
        if call is None or not self._is_over(call, now):
            return None
        self._call = None
        return call

    def wake(self, now: int) -> int:
        return self._next if self._next > now else NEVER

    @property
    @abc.abstractmethod
    def latency(self) -> int:
        """A cautious guess at how long the next call takes."""

    @abc.abstractmethod
    def _launch(self, work: Callable[[], T], call: Future[T]) -> None: ...

    @abc.abstractmethod
    def _is_over(self, call: Future[T], now: int) -> bool: ...


def _run(work: Callable[[], T], call: Future[T]) -> None:
    try:
        call.set_result(work())
    except Exception as error:  # noqa: BLE001 - raised again by `result` in the component's own thread
        call.set_exception(error)


class ChargedCaller(Caller[T]):
    """Lockstep: the call runs at once, and its result is withheld for a fixed simulated time."""

    @property
    def latency(self) -> int:
        return self.period

    def _launch(self, work: Callable[[], T], call: Future[T]) -> None:
        _run(work, call)

    def _is_over(self, call: Future[T], now: int) -> bool:
        return now >= self._next


class ThreadedCaller(Caller[T]):
    """Real time: the call runs beside the node, and `notify` is called from its thread when it ends."""

    def __init__(self, seconds: float, notify: Callable[[], None]) -> None:
        super().__init__(seconds)
        self._notify = notify
        self._took: deque[int] = deque([0], maxlen=8)

    @property
    def latency(self) -> int:
        return max(tuple(self._took))

    def _launch(self, work: Callable[[], T], call: Future[T]) -> None:
        def timed() -> None:
            began = time.monotonic_ns()
            _run(work, call)
            self._took.append(time.monotonic_ns() - began)
            self._notify()

        # A daemon, so that a stuck model cannot keep the process alive.
        threading.Thread(target=timed, daemon=True).start()

    def _is_over(self, call: Future[T], now: int) -> bool:
        return call.done()
