"""A process that stands in for hardware. It takes orders as JSON lines, and appends what it sees to files of rows."""

import contextlib
import json
import os
import select
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from predimem.core.children import ChildProcess
from predimem.core.errors import PrediMemError
from predimem.core.units import Array


class SharedTable:
    """A table of float64 that one process appends to while another reads it."""

    def __init__(self, path: Path, width: int) -> None:
        self._path = path
        self._width = width
        self._file: int | None = None

    def append(self, rows: Any) -> None:
        if self._file is None:
            self._file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        os.write(self._file, np.asarray(rows, np.float64).tobytes())

    def __len__(self) -> int:
        return self._path.stat().st_size // (8 * self._width) if self._path.exists() else 0

    def read(self, first: int = 0) -> Array:
        """From a row on; a negative one counts from the end."""
        total = len(self)
        first = max(0, total + first) if first < 0 else min(first, total)
        if first == total:
            return np.empty((0, self._width))
        values = np.fromfile(self._path, np.float64, (total - first) * self._width, offset=8 * first * self._width)
        return values.reshape(-1, self._width)


class StandIn(contextlib.AbstractContextManager["StandIn"]):
    def __init__(self, module: str, folder: Path, environment: Mapping[str, str]) -> None:
        self._log = folder / "logs" / f"{module.rpartition('.')[2]}.log"
        with self._log.open("ab") as log:
            self.process = ChildProcess(
                [sys.executable, "-m", module, str(folder)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | dict(environment),
                start_new_session=True,
                bufsize=0,
            )

    def order(self, **order: object) -> None:
        if self.process.poll() is not None or self.process.stdin is None:
            raise PrediMemError(f"a stand-in for the hardware has ended; see {self._log}")
        self.process.stdin.write(json.dumps(order).encode() + b"\n")

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.end(5)


def orders() -> Iterator[dict[str, Any]]:
    """In the stand-in: those that are waiting. Each is written whole."""
    if select.select([sys.stdin], [], [], 0)[0]:
        yield from map(json.loads, os.read(sys.stdin.fileno(), 1 << 16).splitlines())


class StandInTables:
    """What the stand-ins write in a run's folder. Every time in them is `time.monotonic_ns`."""

    def __init__(self, folder: Path) -> None:
        self.profile = folder / "profile.json"
        self.arms = SharedTable(folder / "arms.rows", 16)  # as `BenchArms.rows`
        self.base = SharedTable(folder / "base.rows", 3)  # a time, and the two speeds
        self.shots = SharedTable(folder / "shots.rows", 3)  # a time, the camera's index, and the image's mark
        self.echoes = SharedTable(folder / "echoes.rows", 6)  # as `BenchPolicy` notes them
