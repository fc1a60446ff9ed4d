"""What one page is sent. It gets nothing until it has drawn the last, so a slow one only sees fewer pictures.

A message is a little-endian uint32, a JSON header of that many bytes, and the JPEGs that the header lists.
"""

import json
import math
import os
import struct
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated

import pydantic
from pydantic import Field

from predimem.core.config import Config
from predimem_console.operator_requests import OperatorRequests
from predimem_console.pictures import MAX_CAMERAS, CameraCache, CameraPicture, FrameCache, FrameKey, shown
from predimem_console.state import ConsoleState
from predimem_console.web import WebPage, WebSocket

MAX_PAGES = 8
PERIOD = 0.1  # seconds between messages, at least
REST = 4  # times as long as the last took to be drawn, so that a busy machine is asked for less
POLL = 0.03  # between looks for something to send
HEARTBEAT = 0.4  # between messages, at most
SILENCE = 15.0  # after which a page is given up
NICENESS = 5
MAX_DELAY_MS = 10_000
TRY_LATER, MALFORMED = 1013, 1008  # WebSocket's codes

_Name = Annotated[str, Field(max_length=128, pattern=r"^[^\x00]*$")]


class PageMessage(Config):
    """From the page, when it has drawn a message; or at any time, with `stop` alone."""

    stop: bool = False
    cameras: dict[_Name, Annotated[int, Field(ge=16, le=8192)]] = Field(default={}, max_length=MAX_CAMERAS)  # widths
    stills: tuple[tuple[_Name, _Name, Annotated[int, Field(ge=0, lt=2**32)]], ...] = Field(default=(), max_length=32)


@dataclass
class LivePage:
    """The live page's side of the console."""

    state: ConsoleState
    requests: OperatorRequests
    cameras: CameraCache
    frames: FrameCache = field(default_factory=FrameCache)
    # By whole milliseconds: from a camera's publishing a picture until the console hears that a page has drawn it.
    delays: Counter[int] = field(default_factory=Counter)
    slots: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(MAX_PAGES))

    @property
    def site(self) -> WebPage:
        acts = {"stop": self.requests.stop, "request": self.requests.serve}
        return WebPage("live.html", {"delays": lambda _: dict(self.delays)}, acts, self._stream)

    def _stream(self, socket: WebSocket) -> None:
        if not self.slots.acquire(blocking=False):
            socket.close(TRY_LATER, f"{MAX_PAGES} pages are open, which is the limit")
            return
        try:
            os.nice(NICENESS)  # on Linux, for this thread alone
            self._serve(socket, PageConnection(self))
        except pydantic.ValidationError:
            socket.close(MALFORMED, "the page is not this console's; load it again")
        finally:
            self.slots.release()

    def _serve(self, socket: WebSocket, connection: "PageConnection") -> None:
        heard = time.monotonic()
        while time.monotonic() - heard < SILENCE:
            for text in socket.receive(connection.wake(heard + SILENCE) - time.monotonic()):
                asked, heard = PageMessage.model_validate_json(text), time.monotonic()
                if asked.stop:
                    self.requests.halt()
                else:
                    connection.hear(asked, heard)
            if message := connection.message(time.monotonic()):
                socket.send(message)


class PageConnection:
    def __init__(self, live: LivePage) -> None:
        self._live = live
        self._asked: PageMessage | None = None
        self._state: dict[str, object] = {}
        self._pictures: dict[str, CameraPicture] = {}
        self._drawing: list[float] = []  # when the pictures on their way were published
        self._sent = self._due = -math.inf
        self._delay: int | None = None

    def hear(self, asked: PageMessage, now: float) -> None:
        for published in self._drawing:
            self._delay = min(MAX_DELAY_MS, math.ceil(1000 * (now - published)))
            self._live.delays[self._delay] += 1
        if self._drawing:
            self._due = max(self._due, self._sent + min(HEARTBEAT, REST * (now - self._sent)))
        self._asked, self._drawing = asked, []
        self._live.frames.find(map(FrameKey._make, asked.stills))  # so that they are here when the next message is due

    def wake(self, latest: float) -> float:
        return self._due if self._asked else latest

    def message(self, now: float) -> bytes | None:
        asked, setup = self._asked, self._live.state.setup
        if asked is None or now < self._due:
            return None
        known = asked.cameras.keys() & setup.cameras.keys() if setup else ()
        newest = {name: picture for name in known if (picture := self._live.cameras.newest(name, now))}
        new = {name: picture for name, picture in newest.items() if picture is not self._pictures.get(name)}
        stills = self._live.frames.find(map(FrameKey._make, asked.stills))
        state = self._live.state.parts(now)
        changed = {part: value for part, value in state.items() if value != self._state.get(part, ...)}
        if not (new or stills or changed) and now - self._sent < HEARTBEAT:
            self._due = now + POLL
            return None

        pictures: list[tuple[dict[str, object], bytes]] = [({"still": key}, jpeg) for key, jpeg in stills.items()]
        for name, picture in new.items():
            jpeg, problem = shown(picture, asked.cameras[name])
            pictures.append(({"camera": name, "problem": problem, "age": now - picture.published}, jpeg))
        # A camera's first picture may be from before this page was opened.
        self._drawing = [picture.published for name, picture in new.items() if name in self._pictures]
        self._asked, self._state, self._pictures, self._sent, self._due = None, state, newest, now, now + PERIOD
        listed = [about | {"size": len(jpeg)} for about, jpeg in pictures]
        header = json.dumps({"ticket": now, "delay": self._delay, "state": changed, "pictures": listed}).encode()
        return b"".join([struct.pack("<I", len(header)), header, *(jpeg for _, jpeg in pictures)])
