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
from predimem_console.board import Board
from predimem_console.operator_requests import Desk
from predimem_console.pictures import MAX_CAMERAS, Album, Cameras, Key, Shot, shown
from predimem_console.web import Site
from predimem_console.websocket import Line

MAX_PAGES = 8
PERIOD = 0.1  # seconds between messages, at least
REST = 4  # times as long as the last took to be drawn, so that a busy machine is asked for less
GLANCE = 0.03  # between looks for something to send
HEARTBEAT = 0.4  # between messages, at most
SILENCE = 15.0  # after which a page is given up
NICENESS = 5
MAX_DELAY_MS = 10_000
TRY_LATER, MALFORMED = 1013, 1008  # WebSocket's codes

_Name = Annotated[str, Field(max_length=64, pattern=r"^[^\x00]*$")]


class Wish(Config):
    """From the page, when it has drawn a message; or at any time, with `stop` alone."""

    stop: bool = False
    cameras: dict[_Name, Annotated[int, Field(ge=16, le=8192)]] = Field(default={}, max_length=MAX_CAMERAS)  # widths
    stills: tuple[tuple[_Name, _Name, Annotated[int, Field(ge=0, lt=2**32)]], ...] = Field(default=(), max_length=32)


@dataclass
class Live:
    """The live page's side of the console."""

    board: Board
    desk: Desk
    cameras: Cameras
    album: Album = field(default_factory=Album)
    # By whole milliseconds: from a camera's publishing a picture until the console hears that a page has drawn it.
    delays: Counter[int] = field(default_factory=Counter)
    seats: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(MAX_PAGES))

    @property
    def site(self) -> Site:
        acts = {"stop": self.desk.stop, "request": self.desk.serve}
        return Site("live.html", {"delays": lambda _: dict(self.delays)}, acts, self._stream)

    def _stream(self, line: Line) -> None:
        if not self.seats.acquire(blocking=False):
            line.close(TRY_LATER, f"{MAX_PAGES} pages are open, which is the limit")
            return
        try:
            os.nice(NICENESS)  # on Linux, for this thread alone
            self._serve(line, Viewer(self))
        except pydantic.ValidationError:
            line.close(MALFORMED, "the page is not this console's; load it again")
        finally:
            self.seats.release()

    def _serve(self, line: Line, viewer: "Viewer") -> None:
        heard = time.monotonic()
        while time.monotonic() - heard < SILENCE:
            for text in line.receive(viewer.wake(heard + SILENCE) - time.monotonic()):
                wish, heard = Wish.model_validate_json(text), time.monotonic()
                if wish.stop:
                    self.desk.halt()
                else:
                    viewer.hear(wish, heard)
            if message := viewer.message(time.monotonic()):
                line.send(message)


class Viewer:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._wish: Wish | None = None
        self._state: dict[str, object] = {}
        self._shots: dict[str, Shot] = {}
        self._drawing: list[float] = []  # when the pictures on their way were published
        self._sent = self._due = -math.inf
        self._delay: int | None = None

    def hear(self, wish: Wish, now: float) -> None:
        for published in self._drawing:
            self._delay = min(MAX_DELAY_MS, math.ceil(1000 * (now - published)))
            self._live.delays[self._delay] += 1
        if self._drawing:
            self._due = max(self._due, self._sent + min(HEARTBEAT, REST * (now - self._sent)))
        self._wish, self._drawing = wish, []
        self._live.album.find(map(Key._make, wish.stills))  # so that they are here when the next message is due

    def wake(self, latest: float) -> float:
        return self._due if self._wish else latest

    def message(self, now: float) -> bytes | None:
        wish, setup = self._wish, self._live.board.setup
        if wish is None or now < self._due:
            return None
        known = wish.cameras.keys() & setup.cameras.keys() if setup else ()
        shots = {name: shot for name in known if (shot := self._live.cameras.newest(name, now))}
        new = {name: shot for name, shot in shots.items() if shot is not self._shots.get(name)}
        stills = self._live.album.find(map(Key._make, wish.stills))
        state = self._live.board.state(now)
        changed = {part: value for part, value in state.items() if value != self._state.get(part, ...)}
        if not (new or stills or changed) and now - self._sent < HEARTBEAT:
            self._due = now + GLANCE
            return None

        pictures: list[tuple[dict[str, object], bytes]] = [({"still": key}, jpeg) for key, jpeg in stills.items()]
        for name, shot in new.items():
            jpeg, problem = shown(shot, wish.cameras[name])
            pictures.append(({"camera": name, "problem": problem, "age": now - shot.published}, jpeg))
        # A camera's first picture may be from before this page was opened.
        self._drawing = [shot.published for name, shot in new.items() if name in self._shots]
        self._wish, self._state, self._shots, self._sent, self._due = None, state, shots, now, now + PERIOD
        listed = [about | {"size": len(jpeg)} for about, jpeg in pictures]
        header = json.dumps({"ticket": now, "delay": self._delay, "state": changed, "pictures": listed}).encode()
        return b"".join([struct.pack("<I", len(header)), header, *(jpeg for _, jpeg in pictures)])
