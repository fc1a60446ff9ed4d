"""JSON over HTTP, with one deadline for a request and all its retries. It follows no redirect and uses no proxy."""

import contextlib
import http.client
import json
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from typing import Any

from predimem.core.errors import PrediMemError
from predimem.core.urls import read_key
from predimem.planner.chat.address import KEY_VARIABLE, ChatAddress

MAX_REPLY_BYTES = 1 << 20
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0  # seconds between tries
_PASSING = (408, 429, 500, 502, 503, 504)


class ChatServerError(PrediMemError):
    """The server is away, or refuses, or is set up so that it gives no answer."""

    complaint = parameter = ""  # of a refusal: its whole message, and the request's field that it names

    def blames(self, parameter: str) -> bool:
        """OpenAI names the field; others only mention it."""
        return parameter == self.parameter or parameter in self.complaint


class _PassingError(ChatServerError):
    pause = 0.0  # that the server asks for


class _LateError(ChatServerError):
    """The deadline passed during a try."""


class ChatClient:
    def __init__(self, address: ChatAddress) -> None:
        self._address = address
        self._key = read_key(KEY_VARIABLE)
        self._connection: http.client.HTTPConnection | None = None

    def request(self, route: str, body: object, deadline: float) -> Any:
        """GET where there is no body. `deadline` is on `time.monotonic`."""
        data, pause = None if body is None else json.dumps(body).encode(), FIRST_PAUSE
        earlier = ""
        while True:
            try:
                return self._try(route, data, deadline)
            except _LateError as error:  # a last try has little time, so the one before may know better
                raise ChatServerError(f"{error}{earlier}") from None
            except _PassingError as error:
                wait, earlier = max(pause, error.pause), f". Before that, {error}"
                if time.monotonic() + wait >= deadline:
                    raise ChatServerError(str(error)) from None
                time.sleep(wait)
                pause = min(2 * pause, LONGEST_PAUSE)

    def hide_key(self, text: object) -> str:
        """Some servers repeat the key that they refuse."""
        return str(text).replace(self._key, "[key]") if self._key else str(text)

    def quote(self, text: object) -> str:
        """A server's words as one short line."""
        return repr(self.hide_key(" ".join(str(text).split()))[:300])

    def _try(self, route: str, data: bytes | None, deadline: float) -> Any:
        name = f"the planner's server at {self._address.url}"
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self._key}"} if self._key else {})
        try:
            with self._connected(deadline) as connection:
                connection.request("POST" if data else "GET", self._address.path + route, data, headers)
                reply = connection.getresponse()
                content = reply.read(MAX_REPLY_BYTES + 1)
                if len(content) > MAX_REPLY_BYTES:
                    raise ChatServerError(f"{name} sent more than the limit of {MAX_REPLY_BYTES:,} bytes")
        except ssl.SSLCertVerificationError as error:
            raise ChatServerError(f"{name} is not trusted ({error.verify_message}); set SSL_CERT_FILE") from None
        except (OSError, http.client.HTTPException) as error:
            if time.monotonic() >= deadline:
                raise _LateError(f"{name} did not answer in time; check it, or raise timeout= in its URL") from None
            raise _PassingError(f"cannot reach {name} ({self.quote(error)}); check that it runs") from None
        try:
            fields = json.loads(content)
        except (ValueError, RecursionError):
            fields = None
        if reply.status != http.client.OK:
            raise self._refusal(name, reply, fields, content)
        if not isinstance(fields, dict):
            raise ChatServerError(f"{name} sent {self.quote(content.decode(errors='replace'))}, which is not JSON")
        return fields

    def _refusal(self, name: str, reply: http.client.HTTPResponse, fields: Any, content: bytes) -> ChatServerError:
        detail = fields.get("error", fields) if isinstance(fields, dict) else content.decode(errors="replace")
        message = str(detail.get("message", detail) if isinstance(detail, dict) else detail)
        cause = self.quote(message)
        if reply.status in (401, 403):
            return ChatServerError(f"{name} answered {reply.status}; put its key in {KEY_VARIABLE}")
        if reply.status in _PASSING:
            passing = _PassingError(f"{name} answered {reply.status}: {cause}")
            with contextlib.suppress(ValueError):
                passing.pause = float(reply.headers.get("Retry-After", 0))
            return passing
        error = ChatServerError(f"{name} answered {reply.status}: {cause}; check the URL's path and options")
        error.complaint, error.parameter = message, str(detail.get("param")) if isinstance(detail, dict) else ""
        return error

    @contextlib.contextmanager
    def _connected(self, deadline: float) -> Iterator[http.client.HTTPConnection]:
        """A socket's timeout counts anew for each byte, so a timer cuts the connection at the deadline."""
        address, left = self._address, max(deadline - time.monotonic(), 0.001)
        kind = http.client.HTTPSConnection if address.secure else http.client.HTTPConnection
        connection, self._connection = self._connection or kind(address.host, address.port), None
        timer = None
        try:
            if connection.sock is None:
                connection.timeout = left
                connection.connect()
            connection.sock.settimeout(left)
            timer = threading.Timer(deadline - time.monotonic(), _cut, [connection.sock])
            timer.daemon = True
            timer.start()
            yield connection
            if time.monotonic() >= deadline:
                raise TimeoutError
            self._connection = connection
        finally:
            if timer:
                timer.cancel()
            if self._connection is None:  # so that a late reply is never read
                connection.close()


def _cut(link: socket.socket) -> None:
    with contextlib.suppress(OSError):
        socket.socket.shutdown(link, socket.SHUT_RDWR)
