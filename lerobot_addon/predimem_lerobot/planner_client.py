"""Asks `predimem serve` for the subtask, from a control loop that must never wait."""

import contextlib
import logging
import os
import queue
import socket
import threading
import uuid
from collections.abc import Mapping
from urllib.parse import urlsplit

import numpy as np
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from predimem_lerobot.messages import Fields, pack, unpack

WATCH, DONE = "watch", "done"
KEY_VARIABLE = "PREDIMEM_SERVE_KEY"
PATIENCE = 60.0  # seconds of frames that may wait for the planner; the robot holds long before

_log = logging.getLogger(__name__)


class PlannerError(RuntimeError):
    """The server is away, or has refused a request."""


class PlannerClient:
    """One episode. Every frame reaches the planner, in order, so that a slow call hides no event."""

    def __init__(self, url: str, instruction: str) -> None:
        self._name, self._open = f"predimem serve at {url}", contextlib.ExitStack()
        try:
            said = self._connect(url).get("predimem_planner", {})
        except (OSError, ValueError, WebSocketException) as error:
            self._open.close()
            raise PlannerError(f"cannot reach {self._name} ({error}); start it, or give --strategy.url") from None
        if said.get("version") != 1:
            self._open.close()
            raise PlannerError(f"{url} is no planner of this version; run `predimem serve` there, with no --policy")
        self.cameras: list[str] = said["cameras"]
        self._period, self._lifetime = said["period"], said["lifetime"]
        self._episode = {"prompt": instruction, "episode_id": uuid.uuid4().hex, "plan_only": True}
        self._frames: queue.Queue[Fields | None] = queue.Queue()
        self._start, self._number = 0.0, -1
        self._reply: Fields = {"subtask": WATCH, "seen": 0, "question": "", "warning": ""}
        self._go_on = threading.Event()
        self._failure = ""
        threading.Thread(target=self._converse, name="predimem", daemon=True).start()

    def step(self, images: Mapping[str, np.ndarray], now: float) -> str:
        """The subtask, for which `watch` and `done` mean: keep still. `now` is in seconds."""
        if self._failure:
            raise PlannerError(self._failure)
        if self._frames.qsize() * self._period > PATIENCE:
            raise PlannerError(f"{self._name} is {PATIENCE:g} s behind the cameras; give it a GPU or a smaller model")
        if self._number < 0:
            self._start = now
        reply, elapsed = self._reply, now - self._start
        stale = elapsed - reply["seen"] * self._period > self._lifetime
        if (number := int(elapsed / self._period + 1e-4)) > self._number:
            self._number = number
            # A camera's driver may write its next picture into the same array.
            own = {name: np.array(images[name]) for name in self.cameras}
            stopped = stale and reply["subtask"] not in (WATCH, DONE)
            self._frames.put({"images": own, "time": number * self._period, "stopped": stopped})
        return WATCH if stale else reply["subtask"]

    def go_on(self) -> None:
        """Answers the question that stands, and never a later one."""
        if self._reply["question"]:
            self._go_on.set()

    def close(self) -> None:
        self._frames.put(None)
        self._open.close()

    def _connect(self, url: str) -> Fields:
        parts, key = urlsplit(url), os.environ.get(KEY_VARIABLE, "").strip()
        if parts.scheme not in ("ws", "wss") or not (parts.hostname and parts.port) or not key.isprintable():
            raise ValueError(f"it must look like ws://HOST:PORT, and {KEY_VARIABLE} must be one line")
        # Our own socket, so that no proxy gets the key.
        raw = self._open.enter_context(socket.create_connection((parts.hostname, parts.port), 10))
        raw.settimeout(None)
        headers = {"Authorization": f"Api-Key {key}"} if key else None
        self._connection = self._open.enter_context(
            connect(url, sock=raw, additional_headers=headers, compression=None, ping_interval=None, close_timeout=1)
        )
        return self._receive()

    def _receive(self) -> Fields:
        if isinstance(data := self._connection.recv(PATIENCE), str):
            raise ValueError(data.removeprefix("error: "))
        return unpack(data)

    def _converse(self) -> None:
        try:
            while frame := self._frames.get():
                if go_on := self._go_on.is_set():
                    self._go_on.clear()
                self._connection.send(pack(self._episode | frame | {"go_on": go_on}))
                reply = self._receive()
                if go_on:
                    self._go_on.clear()  # a second press was meant for the same question
                before, self._reply = self._reply, reply
                if reply["warning"] not in ("", before["warning"]):
                    _log.warning("PrediMem: %s", reply["warning"])
                if reply["question"] and (go_on or reply["question"] != before["question"]):
                    _log.warning("PrediMem holds the robot: %s. Press Enter to go on.", reply["question"].rstrip("."))
        except Exception as error:  # noqa: BLE001 - whatever it is, the control loop must hear of it
            self._failure = f"{self._name} failed: {error}"
