"""The websocket server. Each connection has a thread, so a slow model never keeps `/healthz` waiting."""

import contextlib
import hmac
import ipaddress
import logging
import socket
import ssl
import threading
import time
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from predimem.core import credentials
from predimem.core.errors import InputError, PrediMemError
from predimem.policy.openpi_client import SILENT
from predimem.policy.openpi_messages import Fields, OpenpiMessageError, pack, unpack
from predimem.runtime.serve.client import ServedClient, Service

KEY_VARIABLE = "PREDIMEM_SERVE_KEY"
MAX_REQUEST_BYTES = 16 << 20
MAX_CLIENTS = 16

_log = logging.getLogger(__name__)


def bind(host: str, port: int, key: str) -> socket.socket:
    """Takes the port without listening, so that a mistake shows before the models load."""
    try:
        family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise InputError(f"cannot find the address {host!r:.80}; give --host one of this machine's") from None
    _protection(str(address[0]), key)
    bound = socket.socket(family, kind)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        bound.bind(address)
    except OSError as error:
        bound.close()
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}; choose another --port or --host") from None
    return bound


def _protection(address: str, key: str) -> tuple[str, ssl.SSLContext | None]:
    """Where other machines could reach it, there is always a key, and TLS."""
    if ipaddress.ip_address(address).is_loopback:
        return key, None
    return key or credentials.secret(credentials.SERVE_KEY), credentials.server_context()


class Server:
    """Serves from the moment that it is made."""

    def __init__(self, service: Service, bound: socket.socket, key: str = "", metadata: Fields | None = None) -> None:
        self._service = service
        host, port = bound.getsockname()[:2]
        self._key, tls = _protection(host, key)
        name = socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host
        self.url = f"{'wss' if tls else 'ws'}://{f'[{name}]' if ':' in name else name}:{port}"
        self._metadata = pack(metadata or {})
        self._lock = threading.Lock()
        self._clients: set[ServerConnection] = set()
        bound.listen()
        self._server = serve(
            self._handle,
            sock=bound,
            ssl=tls,
            process_request=self._admit,
            compression=None,
            max_size=MAX_REQUEST_BYTES,
            max_queue=1,
            # A client's pong waits behind its next request, which waits for the models.
            ping_timeout=120,
            close_timeout=1,
            logger=SILENT,
        )
        # A daemon, as its connections' threads then are, so that a stuck model cannot keep the process alive.
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        with self._lock:
            clients = list(self._clients)
        for client in clients:
            client.close(CloseCode.GOING_AWAY, "the server is stopping")
        stopping = threading.Thread(target=self._server.shutdown, daemon=True)
        stopping.start()
        stopping.join(timeout=2)
        self._service.planner.close()

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        if self._key:
            given = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
            if not hmac.compare_digest(given, f"Api-Key {self._key}".encode()):
                return connection.respond(HTTPStatus.UNAUTHORIZED, "send the server's key as api_key\n")
        elif "Origin" in request.headers:
            # Any page in this machine's browser can reach loopback.
            return connection.respond(HTTPStatus.FORBIDDEN, f"a web page needs a key; set {KEY_VARIABLE}\n")
        return None

    def _handle(self, connection: ServerConnection) -> None:
        with self._lock:
            if room := len(self._clients) < MAX_CLIENTS:
                self._clients.add(connection)
        if not room:
            connection.close(CloseCode.TRY_AGAIN_LATER, f"the limit of {MAX_CLIENTS} clients is reached")
            return
        try:
            with contextlib.suppress(ConnectionClosed), contextlib.closing(ServedClient(self._service)) as client:
                connection.send(self._metadata)
                problem = self._converse(connection, client)
                connection.send(f"error: {problem}")
                connection.close(CloseCode.INTERNAL_ERROR, "the cause is in the last frame")
        finally:
            with self._lock:
                self._clients.discard(connection)

    @staticmethod
    def _converse(connection: ServerConnection, client: ServedClient) -> str:
        """Answers until a request fails, and says why. As with openpi, that ends the connection."""
        while True:
            data = connection.recv()
            began = time.monotonic()
            try:
                if isinstance(data, str):
                    raise OpenpiMessageError("text, and must be binary msgpack")
                reply = client.answer(unpack(data))
                packed = pack(reply | {"server_timing": {"infer_ms": (time.monotonic() - began) * 1000}})
            except PrediMemError as error:
                problem = " ".join(
                    f"{'the request is ' if isinstance(error, OpenpiMessageError) else ''}{error}".split()
                )
                _log.warning("a client's request failed: %s", problem)
                return problem
            except Exception as error:  # noqa: BLE001 - a model may raise anything; other clients go on
                _log.exception("a client's request failed")
                return f"the server failed with {type(error).__name__}; see its log"
            connection.send(packed)
