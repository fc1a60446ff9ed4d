"""One connection, inside TLS: both ends send the link's version and their terms, and then packets."""

import asyncio
from collections.abc import Callable

import msgpack
from websockets.asyncio.connection import Connection

from predimem.core.config import validate
from predimem.core.errors import InputError, PrediMemError
from predimem_robot.link.handshake import Handshake, mismatch, printable
from predimem_robot.link.wire import PacketError, load

PROTOCOL = 4


class LinkError(PrediMemError):
    """This connection cannot go on. Another may."""


class LinkConnection:
    """`sent` and `taken` count the packets. `patience` is the seconds of silence that end the connection."""

    def __init__(self, socket: Connection, patience: float) -> None:
        self.sent = self.taken = 0
        self._socket = socket
        self._patience = patience

    async def compare_terms(self, role: str, describe: Callable[[], Handshake]) -> Handshake:
        """Returns the peer's terms. Raises `InputError`, at both ends, where trying again would not help."""
        # The versions go first, which also makes the robot read its clock after the GPU has begun to wait for it.
        await self.send(msgpack.packb({"predimem-link": PROTOCOL}))
        _check_version(await self.receive())
        own = describe()
        await self.send(msgpack.packb(own.model_dump()))
        try:
            peer = validate(Handshake, load(await self.receive()), "terms")
        except (InputError, PacketError):
            raise LinkError("the peer's terms are malformed") from None
        if problem := mismatch(own, peer) if role == "robot" else mismatch(peer, own):
            raise InputError(problem)
        return peer

    async def send(self, data: bytes) -> None:
        """The packet has its place, which is `sent`, before this first waits."""
        self.sent += 1
        await self._socket.send(data)

    async def receive(self) -> bytes:
        try:
            data = await asyncio.wait_for(self._socket.recv(decode=False), self._patience)
        except TimeoutError:
            raise LinkError(f"nothing came for {self._patience:g} s") from None
        self.taken += 1
        return data


def _check_version(data: bytes) -> None:
    match load(data):
        case {"predimem-link": version}:
            if version != PROTOCOL:
                raise InputError(
                    f"this machine speaks version {PROTOCOL} of the link and its peer {printable(str(version))}; "
                    "install the same release of PrediMem on both"
                )
        case _:
            raise LinkError("the peer is not a PrediMem link")
