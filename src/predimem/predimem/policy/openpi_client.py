"""The client of an openpi server: one connection, with a deadline on every wait."""

import contextlib
import logging
import math
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.frames import CloseCode
from websockets.sync.client import ClientConnection, connect

from predimem.core.errors import PrediMemError
from predimem.core.units import Array
from predimem.core.urls import read_key
from predimem.policy.address import KEY_VARIABLE, OpenpiAddress
from predimem.policy.openpi_messages import Fields, OpenpiMessageError, numbers, pack, summary, unpack

TIMEOUT = 2.0  # seconds for a call, unless the URL says
MAX_REPLY_BYTES = 4 << 20
RETRY = 0.25  # seconds between attempts to reach a server that is starting

# At debug level websockets logs each header, the key among them.
SILENT = logging.getLogger("predimem.websockets")
SILENT.disabled = True

_log = logging.getLogger(__name__)


class ServerError(PrediMemError):
    """The policy server is away or late, or sent something other than an answer."""


class _LostError(ServerError):
    """Another connection may do better."""


class OpenpiClient:
    """The protocol has no request ids, so any failure ends the connection: a late reply has nowhere to arrive.

    The first call is the warm-up, which waits for a server that is starting or compiling. One thread at a time.
    """

    def __init__(self, address: OpenpiAddress, timeout: float = TIMEOUT) -> None:
        self._address = address
        self._name = f"the policy server {address.url}"
        self._key = read_key(KEY_VARIABLE)
        self._timeout = address.options.timeout or timeout
        self._warming = True
        self._deadline = 0.0
        self._open = contextlib.ExitStack()
        self._socket: socket.socket | None = None
        self._connection: ClientConnection | None = None
        self._metadata: Fields = {}

    def metadata(self) -> Fields:
        """Waits for the server as the warm-up does."""
        with self._call():
            self._reach()
            return self._metadata

    def infer(self, request: Callable[[Fields], Fields]) -> tuple[Fields, Array]:
        """The reply, and its `actions` as finite (steps, values).

        `request` makes the message from the server's metadata, which a new connection may change.
        """
        reply = self._ask(request)
        if (rows := numbers(sent := reply.get("actions"))) is None:
            raise ServerError(f"{self._name} sent {summary(sent)} as `actions`; it must send numbers")
        if rows.ndim != 2 or not rows.size:
            raise self.wrong_shape(rows, "(steps, values)", "this robot")
        if not np.isfinite(rows).all():
            raise ServerError(f"{self._name} sent NaN or infinity; check its checkpoint and its norm stats")
        return reply, rows.astype(np.float64)

    def wrong_shape(self, rows: Array, needed: str, robot: str) -> ServerError:
        return ServerError(
            f"{self._name} sent actions of shape {rows.shape}, and the robot needs {needed}; "
            f"serve a model that was trained for {robot}"
        )

    def close(self) -> None:
        """The next call connects again."""
        self._open.close()
        self._socket = self._connection = None

    def _ask(self, request: Callable[[Fields], Fields]) -> Fields:
        with self._call():
            try:
                return self._exchange(request)
            except _LostError:
                # The server may have restarted since the last call, and asking again does no harm.
                self.close()
                return self._exchange(request)

    @contextlib.contextmanager
    def _call(self) -> Iterator[None]:
        seconds = self._address.options.warmup if self._warming else self._timeout
        self._deadline = time.monotonic() + seconds
        # A send to a server that has stopped reading has no timeout of its own.
        watchdog = threading.Timer(seconds, self._cut)
        watchdog.daemon = True
        watchdog.start()
        try:
            yield
        except BaseException:
            self._cut()
            self.close()
            raise
        finally:
            watchdog.cancel()
            self._warming = False

    def _cut(self) -> None:
        if held := self._socket:
            with contextlib.suppress(OSError):
                held.shutdown(socket.SHUT_RDWR)

    def _left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise self._late()
        return left

    def _late(self) -> ServerError:
        option, seconds = ("warmup", self._address.options.warmup) if self._warming else ("timeout", self._timeout)
        return ServerError(f"{self._name} did not answer in {seconds:g} s; check it, or raise {option}= in its URL")

    def _exchange(self, request: Callable[[Fields], Fields]) -> Fields:
        connection = self._reach()
        message = pack(request(self._metadata))
        with self._translated():
            connection.send(message)
        return self._receive(connection)

    def _reach(self) -> ClientConnection:
        told = False
        while self._connection is None:
            try:
                self._connect()
            except _LostError as error:
                self.close()
                if not self._warming:
                    raise ServerError(str(error)) from None
                if (left := self._deadline - time.monotonic()) < 2 * RETRY:
                    raise ServerError(f"after {self._address.options.warmup:g} s, {error}") from None
                if not told:
                    _log.warning("waiting up to %.0f s for %s", left, self._name)
                    told = True
                time.sleep(RETRY)
        return self._connection

    def _connect(self) -> None:
        with self._translated():
            # Our own socket: no proxy or redirect gets the key, and its copy can be cut under TLS too.
            raw = self._open.enter_context(
                socket.create_connection((self._address.host, self._address.port), self._left())
            )
            raw.settimeout(None)
            self._socket = self._open.enter_context(raw.dup())
            connection = self._open.enter_context(
                connect(
                    self._address.url,
                    sock=raw,
                    additional_headers={"Authorization": f"Api-Key {self._key}"} if self._key else None,
                    compression=None,
                    open_timeout=self._left(),
                    ping_interval=None,  # openpi infers on its event loop, and answers no ping meanwhile
                    close_timeout=0.1,
                    max_size=MAX_REPLY_BYTES,
                    logger=SILENT,
                )
            )
        self._metadata = self._receive(connection)
        self._connection = connection

    def _receive(self, connection: ClientConnection) -> Fields:
        with self._translated():
            data = connection.recv(self._left())
        self._left()
        if isinstance(data, str):
            # An error frame is a traceback, whose last line has the cause.
            line = self._quote(data.strip().rpartition("\n")[2])
            raise ServerError(f"{self._name} sent text in place of an answer: {line}; see its log")
        try:
            return unpack(data)
        except OpenpiMessageError as error:
            raise ServerError(f"{self._name} sent {self._quote(error)}; check that it is an openpi server") from None

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (OSError, WebSocketException, ValueError) as error:
            raise (self._late() if time.monotonic() >= self._deadline else self._explain(error)) from None

    def _explain(self, error: Exception) -> ServerError:
        name, cause = self._name, self._quote(getattr(error, "strerror", None) or error)
        if isinstance(error, InvalidStatus) and (status := error.response.status_code) < 500:
            remedy = f"put its key in {KEY_VARIABLE}" if status in (401, 403) else "check the URL"
            return ServerError(f"{name} refused us with HTTP {status}; {remedy}")
        if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
            return ServerError(f"TLS to {name} failed: {cause}; name a private CA in SSL_CERT_FILE, or use ws://")
        if isinstance(error, ConnectionClosed):
            if error.sent and error.sent.code == CloseCode.MESSAGE_TOO_BIG and not error.rcvd_then_sent:
                return ServerError(f"{name} sent more than the limit of {MAX_REPLY_BYTES:,} bytes; send fewer rows")
            return _LostError(f"{name} closed the connection ({cause}); see its log")
        return _LostError(f"{name} cannot be reached: {cause}; start it, or check the URL")

    def _quote(self, text: object) -> str:
        """The server's words as one short, printable line, without the key."""
        line = str(text).replace(self._key, "[key]") if self._key else str(text)
        return " ".join("".join(c if c.isprintable() else " " for c in line[:300]).split()) or "(empty)"


def read_metadata(address: OpenpiAddress, patience: float = math.inf) -> Fields:
    """On a connection of its own. It waits for a server that is starting: for the URL's `warmup`, or `patience` s."""
    options = address.options.model_copy(update={"warmup": min(patience, address.options.warmup)})
    with contextlib.closing(OpenpiClient(replace(address, options=options))) as client:
        return client.metadata()
