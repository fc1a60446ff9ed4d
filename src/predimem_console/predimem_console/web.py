"""The console's web server. Each connection has a thread of its own, so a stop never waits behind anything."""

import contextlib
import json
import select
import socket
import socketserver
import ssl
import threading
import traceback
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from websockets.datastructures import Headers
from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

from predimem.core.errors import InputError, PrediMemError
from predimem_console.access import Access, ForbiddenError, TokenError, cannot_listen

MAX_BODY = 1 << 20  # bytes
MAX_MESSAGE = 16_384  # bytes, on a WebSocket
PATIENCE = 10.0  # seconds that a browser may keep a read or a write waiting
STATIC = Path(__file__).with_name("static")

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Connection": "close",
    # No script but the page's own files runs, and no other site can show the page under a decoy.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class WebSocket:
    """A page's connection, worked by one thread. The websockets package speaks the protocol.

    Raises `OSError` once the page has gone, or does not take what is sent within the socket's timeout.
    """

    def __init__(self, connection: socket.socket, path: str, headers: Iterable[tuple[str, str]]) -> None:
        answer = ServerProtocol().accept(Request(path, Headers(headers)))
        connection.sendall(answer.serialize())
        if answer.status_code != 101:
            raise ConnectionError("not a WebSocket")
        self._socket = connection
        self._protocol = ServerProtocol(state=State.OPEN, max_size=MAX_MESSAGE)
        self._ready = select.poll()
        self._ready.register(connection, select.POLLIN)

    def receive(self, seconds: float) -> list[bytes]:
        """The messages that have come, or that come first within this time."""
        if not self._ready.poll(1000 * max(0.0, seconds)):
            return []
        data = self._socket.recv(MAX_MESSAGE)
        self._protocol.receive_data(data)
        self._flush()
        frames = [event for event in self._protocol.events_received() if isinstance(event, Frame)]
        messages = [bytes(frame.data) for frame in frames if frame.opcode == Opcode.TEXT]
        if not messages and not (data and self._protocol.state == State.OPEN):
            raise ConnectionError("the page has gone")
        return messages

    def send(self, message: bytes) -> None:
        if self._protocol.state != State.OPEN:
            raise ConnectionError("the page has gone")
        self._protocol.send_binary(message)
        self._flush()

    def close(self, code: int, reason: str) -> None:
        if self._protocol.state == State.OPEN:
            self._protocol.send_close(code, reason)
            self._flush()
            while self.receive(1.0):  # to close with its words unread would reset the connection, and lose the reason
                pass

    def _flush(self) -> None:
        for data in self._protocol.data_to_send():
            self._socket.sendall(data)


@dataclass(frozen=True)
class WebPage:
    """A page, and what stands behind it under /api. A route answers with a picture's bytes, or with what JSON holds."""

    page: str
    reads: Mapping[str, Callable[[Mapping[str, str]], object]] = field(default_factory=dict)  # given the query
    acts: Mapping[str, Callable[[object], object]] = field(default_factory=dict)  # given the body
    stream: Callable[[WebSocket], None] | None = None


@contextlib.contextmanager
def serving(site: WebPage, access: Access, port: int) -> Iterator[int]:
    """Gives the port, which for 0 is any that is free. On leaving, every connection's thread has ended."""
    try:
        server = _Server(site, access, port)
    except OSError as error:
        raise cannot_listen(access, port, error.strerror) from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield server.socket.getsockname()[1]
        finally:
            server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, site: WebPage, access: Access, port: int) -> None:
        self.site, self.access, self.address_family = site, access, access.family
        self._connections: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self.files = {f"/{path.name}": path for path in STATIC.iterdir() if path.suffix in (".css", ".js", ".svg")}
        self.files["/"] = STATIC / site.page
        super().__init__((access.host, port), _Handler)

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if tls := self.access.tls:
            # The handshake comes with the first read, in the connection's own thread, where a silent one delays nobody.
            connection = tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        return connection, address

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)  # here, since its own thread may not run before the server ends
        super().process_request(request, client_address)

    def server_close(self) -> None:
        """Waits for the threads. One that is inside rclpy or OpenCV when Python ends crashes the process."""
        for connection in self._connections:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)  # TLS's own would pull its state from a read
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = PATIENCE
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # the browser has gone
            self.handle_one_request()

    def log_message(self, *_: object) -> None:
        """A socket's address has the token in it."""

    def do_GET(self) -> None:
        self._answer(self._get)

    def do_POST(self) -> None:
        self._answer(self._post)

    def _answer(self, serve: Callable[[str, dict[str, str]], None]) -> None:
        path, _, query = self.path.partition("?")
        try:
            serve(path, dict(parse_qsl(query)))
        except PrediMemError as error:
            kinds = {TokenError: 401, ForbiddenError: 403, InputError: 400}
            self._send_json({"error": str(error)}, next((n for k, n in kinds.items() if isinstance(error, k)), 409))
        except (ConnectionError, TimeoutError, ssl.SSLError):
            raise  # the browser has gone
        except Exception as error:  # noqa: BLE001 - or the page would blame the connection
            traceback.print_exc()
            cause = f"{type(error).__name__}: {error}"
            self._send_json({"error": f"the console failed ({cause:.300}); its terminal has more"}, 500)

    def _get(self, path: str, query: dict[str, str]) -> None:
        site = self.server.site
        if file := self.server.files.get(path):
            self.server.access.check_host(self.headers.get("Host", ""))
            self._send(file.read_bytes(), f"{_TYPES[file.suffix]}; charset=utf-8")
        elif path == "/api/stream" and site.stream:
            self._admit(query.get("token"), acts=True)  # a browser lets no header be set on a socket
            site.stream(WebSocket(self.connection, path, self.headers.items()))
        elif read := site.reads.get(path.removeprefix("/api/")):
            self._admit(acts=False)
            if isinstance(found := read(query), bytes):
                self._send(found, "image/png" if found.startswith(b"\x89PNG") else "image/jpeg")
            else:
                self._send_json(found)
        else:
            self._send_json({"error": "there is no such page"}, HTTPStatus.NOT_FOUND)

    def _post(self, path: str, query: dict[str, str]) -> None:
        length = self.headers.get("Content-Length", "0")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MAX_BODY):
            raise InputError(f"a request may have at most {MAX_BODY:,} bytes")
        data = self.rfile.read(int(length))
        self._admit(acts=True)
        if (act := self.server.site.acts.get(path.removeprefix("/api/"))) is None:
            self._send_json({"error": "there is no such request"}, HTTPStatus.NOT_FOUND)
            return
        try:
            body = json.loads(data or b"{}")
        except (ValueError, RecursionError):
            body = None  # which a route refuses, unless it is the stop
        self._send_json(act(body))

    def _admit(self, token: str | None = None, *, acts: bool) -> None:
        token = token or self.headers.get("Authorization", "").removeprefix("Bearer ")
        self.server.access.check(self.headers.get("Host", ""), self.headers.get("Origin"), token, acts=acts)

    def _send_json(self, content: object, status: int = HTTPStatus.OK) -> None:
        self._send(json.dumps(content).encode(), "application/json", status)

    def _send(self, data: bytes, kind: str, status: int = HTTPStatus.OK) -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": kind, "Content-Length": str(len(data))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
