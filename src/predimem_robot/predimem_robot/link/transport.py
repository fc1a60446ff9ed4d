"""Finding the peer: the robot dials for ever, and the GPU listens to the robot alone. TLS tells who is who."""

import asyncio
import contextlib
import errno
import ipaddress
import logging
import os
import re
import socket
import ssl
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from websockets.asyncio.client import connect
from websockets.asyncio.connection import Connection
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.http11 import Request, Response

from predimem.core import credentials
from predimem.core.errors import InputError, PrediMemError
from predimem_robot.link import wire
from predimem_robot.link.end import LinkEnd
from predimem_robot.link.gpu_end import BUSY

RETRY = 0.5  # seconds between attempts
DIAL = 3.0  # seconds for one; after more, TCP's own retries would be too far apart
FAILURES = (PrediMemError, OSError, WebSocketException, asyncio.TimeoutError)
_HOST_NAME = re.compile(r"(?=.*[A-Za-z])[\w-]{1,63}(\.[\w-]{1,63})*\.?", re.ASCII)
_CAUSES = {
    ConnectionRefusedError: "nothing listens there; start the GPU's half with this machine as its peer",
    ConnectionResetError: "it closed the connection",
    ssl.SSLError: "TLS failed; install the same release of PrediMem on both",
}

Address = tuple[socket.AddressFamily, Any]


def check_peer(peer: str) -> None:
    try:
        address = ipaddress.ip_address(peer)
        usable = not (address.is_unspecified or address.is_multicast)
    except ValueError:
        usable = len(peer) <= 253 and _HOST_NAME.fullmatch(peer) is not None
    if not usable:
        raise InputError(f"peer must be the other machine's address or host name, with no port, and is {peer!r:.80}")


async def dial(end: LinkEnd, tls: ssl.SSLContext) -> None:
    """Raises `InputError` if the first peer that answers does not match. Later that is only a warning."""
    peer, port = end.options.peer, end.options.link_port
    while True:
        connections = end.counters["connections"]
        try:
            family, address = (await _resolve(peer, port))[0]
            # Given a socket, the library follows no redirect and uses no proxy.
            with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as plain:
                plain.setblocking(False)
                await asyncio.wait_for(asyncio.get_running_loop().sock_connect(plain, address), DIAL)
                await _converse(end, await _open(plain, _settings(end, tls, wire.MAX_BYTES)))
        except InputError as error:
            if end.peer is None:
                raise
            end.absence = str(error)
        except FAILURES as error:
            what = "lost" if end.counters["connections"] > connections else "cannot reach"
            end.absence = f"{what} gpu_link on the GPU at {peer} port {port}: {_explain(error)}"
        await asyncio.sleep(RETRY)


async def listen(end: LinkEnd, tls: ssl.SSLContext, complain: Callable[[str], None]) -> None:
    """Outlives a robot that does not match, since models take long to load; `complain` is told of it."""
    peer, port = end.options.peer, end.options.link_port
    allowed: set[str] = set()

    def screen(connection: ServerConnection, request: Request) -> Response | None:
        host = connection.remote_address[0]
        if host in allowed and not end.connected:
            return None
        end.counters["refused_connections"] += 1
        if host in allowed:
            return connection.respond(HTTPStatus.CONFLICT, BUSY)
        end.absence = f"waiting for the robot at {peer}; refused {host}"
        return connection.respond(HTTPStatus.FORBIDDEN, "")

    async def answer(connection: ServerConnection) -> None:
        try:
            await _converse(end, connection)
        except InputError as error:
            if end.absence != str(error):
                complain(str(error))
            end.absence = str(error)
        except FAILURES as error:
            end.absence = f"lost robot_link on the robot at {peer}: {_explain(error)}"
        except Exception as error:  # noqa: BLE001 - the library would only log it
            crashes.append(error)

    async def find_own_address() -> str:
        addresses = await _resolve(peer, port)
        allowed.clear()
        allowed.update(address[0] for _, address in addresses)
        return _facing(addresses[0])

    crashes: list[Exception] = []
    settings = _settings(end, tls, wire.image_limit(end.profile))
    while True:
        try:
            own = await find_own_address()
            # A page in a browser on the robot's PC has the robot's address, and sends an origin.
            async with serve(answer, own, port, process_request=screen, origins=[None], server_header=None, **settings):
                end.absence = f"waiting for the robot at {peer}, on {own} port {port}"
                # The route changes when a cable is plugged in.
                while not crashes and (end.connected or await find_own_address() == own):
                    await asyncio.sleep(2 * RETRY)
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                raise InputError(f"cannot listen on port {port}: {_explain(error)}; choose another link_port") from None
            end.absence = f"cannot find the robot at {peer}: {_explain(error)}"
            await asyncio.sleep(2 * RETRY)
        if crashes:
            raise crashes[0]


async def _open(plain: socket.socket, settings: dict[str, Any]) -> Connection:
    try:
        return await connect(f"wss://{credentials.LINK_NAME}/", sock=plain, **settings)
    except ssl.SSLCertVerificationError:
        key = credentials.folder() / credentials.LINK
        raise InputError(f"the two machines have different keys; copy {key} to the GPU's, or its own to here") from None


async def _converse(end: LinkEnd, connection: Connection) -> None:
    raw = connection.transport.get_extra_info("socket")  # TLS forgets it once it has closed
    try:
        await end.converse(connection)
    except InputError:
        with contextlib.suppress(*FAILURES):
            await connection.close()  # in good order, so that the peer reads enough to find the same fault
        raise
    finally:
        # With no lingering: what is still in the socket would only arrive late.
        with contextlib.suppress(OSError):
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")
        connection.transport.abort()


def _settings(end: LinkEnd, tls: ssl.SSLContext, limit: int) -> dict[str, Any]:
    quiet = logging.Logger("link", logging.CRITICAL)  # noqa: LOG001 - a port scan is not worth a traceback
    return {
        "ssl": tls,
        "compression": None,
        "ping_interval": None,  # ticks do that
        "open_timeout": end.patience,
        "close_timeout": end.patience,
        "max_size": limit,
        "logger": quiet,
    }


async def _resolve(host: str, port: int) -> list[Address]:
    """IPv4 first, so that both machines choose alike."""
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return sorted(((family, address) for family, _, _, _, address in found), key=lambda a: a[0] != socket.AF_INET)


def _facing(peer: Address) -> str:
    """This machine's address on the route to the peer. Connecting a datagram socket sends nothing."""
    with socket.socket(peer[0], socket.SOCK_DGRAM) as probe:
        probe.connect(peer[1])
        return socket.getnameinfo(probe.getsockname(), socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)[0]


def _explain(error: BaseException) -> str:
    if isinstance(error, InvalidStatus):
        known = {403: "it expects a robot at another address; check its peer", 409: BUSY}
        return known.get(error.response.status_code, "something else answers there")
    if isinstance(error, ConnectionClosed):
        too_large = error.sent is not None and error.sent.code == 1009
        return "it sent a packet above the size limit" if too_large else "it closed the connection"
    if usual := [words for kind, words in _CAUSES.items() if isinstance(error, kind)]:
        return usual[0]
    if isinstance(error, OSError) and error.errno:
        return str(error.strerror) if isinstance(error, socket.gaierror) else os.strerror(error.errno)
    if isinstance(error, PrediMemError):
        return str(error)
    return "something else answers there" if isinstance(error, WebSocketException) else "no answer; check the cable"
