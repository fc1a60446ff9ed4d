"""Both ends of the socket to the environment. A message is a line of JSON, and then the bytes that it announces."""

from __future__ import annotations

import json
import socket
from typing import Any

MAX_LINE = 1 << 20
MAX_BYTES = 16 << 20


class Line:
    def __init__(self, end: socket.socket) -> None:
        self._end = end
        self._reader = end.makefile("rb")

    def send(self, fields: dict[str, Any], data: bytes = b"") -> None:
        self._end.sendall(json.dumps({**fields, "bytes": len(data)}).encode() + b"\n" + data)

    def receive(self, timeout: float | None = None) -> tuple[dict[str, Any], bytes]:
        """Raises `EOFError` when the other end has gone, and `ValueError` for what is no message."""
        self._end.settimeout(timeout)
        head = self._reader.readline(MAX_LINE)
        if not head.endswith(b"\n"):
            raise EOFError
        fields = json.loads(head)
        size = fields.pop("bytes", None) if isinstance(fields, dict) else None
        if not isinstance(size, int) or not 0 <= size <= MAX_BYTES:
            raise ValueError(f"{head!r:.80} is no message")
        data = self._reader.read(size)
        if len(data) < size:
            raise EOFError
        return fields, data

    def close(self) -> None:
        self._reader.close()
        self._end.close()
