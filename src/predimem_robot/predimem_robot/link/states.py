"""The emulator's states that the GPU has yet to confirm. `oracle` and `skills` follow their history."""

import asyncio
from collections import deque

from predimem.core.messages import SimState
from predimem_robot.link.wire import Tick

KEPT = 128


class StateQueue:
    """Of a long cut it keeps the start, in which the arms still moved, and the newest state."""

    def __init__(self) -> None:
        self._states: deque[SimState] = deque()
        self._sent = 0  # the stamp of the last one
        self._wanted = False
        self._changed = asyncio.Event()

    def add(self, state: SimState) -> None:
        if len(self._states) >= KEPT:
            self._states.pop()
        self._states.append(state)
        self._changed.set()

    def hear(self, tick: Tick) -> None:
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
