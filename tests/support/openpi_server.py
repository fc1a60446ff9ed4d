"""openpi's real server, in a thread, around a policy that the test writes."""

import asyncio
import contextlib
import socket
import threading
import time

import numpy as np
import pytest

WebsocketPolicyServer = pytest.importorskip(
    "openpi_server", reason="run `pip install --no-deps -r requirements-peers.txt`"
).WebsocketPolicyServer

ALOHA = "?layout=aloha&rate=25&gripper=metres"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def stay(request):
    return {"actions": np.tile(request["state"], (50, 1))}


class Peer:
    def __init__(self, infer=stay, metadata=None, port=None):
        self.requests = []
        self.port = port or free_port()
        self.url = f"ws://127.0.0.1:{self.port}"
        self._infer = infer
        self._server = WebsocketPolicyServer(self, "127.0.0.1", self.port, metadata)
        self._loop = asyncio.new_event_loop()

    def infer(self, request):
        self.requests.append(request)
        return self._infer(request)

    def __enter__(self):
        self._task = self._loop.create_task(self._server.run())
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        wait_until(self._listens)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join(60)

    def _run(self):
        with contextlib.suppress(asyncio.CancelledError), contextlib.closing(self._loop):
            self._loop.run_until_complete(self._task)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
