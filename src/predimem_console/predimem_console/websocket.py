"""A page's WebSocket, worked by one thread. The websockets package speaks the protocol."""

import select
import socket
from collections.abc import Iterable

from websockets.datastructures import Headers
from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

MAX_MESSAGE = 16_384  # bytes, from a page


class Line:
    """Raises `OSError` once the page has gone, or does not take what is sent within the socket's timeout."""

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
