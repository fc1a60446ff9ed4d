"""A stand-in for an OpenAI-compatible server, on loopback."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from predimem.core.messages import Frame
from predimem.core.protocols import Query
from predimem.planner.answer import format_reply


def completion(text, finish="stop", **more):
    return 200, {"choices": [{"message": {"content": text, **more}, "finish_reason": finish}]}


FRAMES = [Frame("e", 0, n, {"cam_high": np.full((48, 64, 3), (25 * n, 0, 9), np.uint8)}) for n in range(10)]
QUERY = Query("Pour twice.", FRAMES[:1], FRAMES[2:7])
GOOD = completion(format_reply("pour", [2]))


class Server(ThreadingHTTPServer):
    """Gives its replies in turn, and the last one for ever."""

    def __init__(self, *replies, port=0, models=("only",)):
        super().__init__(("127.0.0.1", port), Handler)
        self.replies, self.models, self.requests, self.keys = list(replies), models, [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.over = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.over.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.answer(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        assert self.path == "/v1/chat/completions"
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.keys.append(self.headers["Authorization"])
        reply = self.server.replies.pop(0) if len(self.server.replies) > 1 else self.server.replies[0]
        with contextlib.suppress(OSError):
            reply(self) if callable(reply) else self.answer(*reply)

    def answer(self, status, body, pause=0.0, retry_after=0):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        if retry_after:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        for piece in [data[at : at + 1] for at in range(len(data))] if pause else [data]:
            self.server.over.wait(pause)
            self.wfile.write(piece)

    def log_message(self, *_):
        pass
