"""The processes that train one model: this one alone, or all that a launcher started."""

import contextlib
import datetime as dt
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch
from torch import distributed

from predimem.core.errors import InputError, PrediMemError, explain

T = TypeVar("T")
# The first process may fill a cache for hours. One that dies closes its sockets, which ends the wait at once.
_PATIENCE = dt.timedelta(days=7)
_MESSAGE_BYTES = 2048


class Ranks:
    def __init__(self, device: torch.device, group: distributed.ProcessGroup | None = None) -> None:
        self.device = device
        self._group = group
        self.joined = group is not None  # a launcher may also start just one
        self.rank, self.size = (group.rank(), group.size()) if group else (0, 1)
        self.neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", "1")) if group else 1  # on this machine

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    def sum(self, values: Sequence[float]) -> list[float]:
        table = torch.tensor(values, dtype=torch.float64)
        if self._group:
            distributed.all_reduce(table, group=self._group)
        return table.tolist()

    def on_main(self, work: Callable[[], object]) -> None:
        """The first process does the work while the others wait. If it fails, all raise its error."""
        try:
            if self.is_main:
                work()
        except (PrediMemError, OSError) as error:
            explained = explain(error)
            self._announce(("2" if isinstance(explained, InputError) else "1") + str(explained))
            raise
        if outcome := self._announce(""):
            raise (InputError if outcome[0] == "2" else PrediMemError)(outcome[1:])

    def main_first(self, work: Callable[[], T]) -> T:
        """For work that fills a cache: the others do it second, and find it done."""
        results: list[T] = []
        self.on_main(lambda: results.append(work()))
        return results[0] if self.is_main else work()

    def _announce(self, text: str) -> str:
        # As bytes, since torch would pickle an object.
        message = torch.tensor(list(text.encode(errors="replace")[:_MESSAGE_BYTES].ljust(_MESSAGE_BYTES)))
        if self._group:
            distributed.broadcast(message, 0, group=self._group)
        return bytes(message.tolist()).decode(errors="replace").rstrip()


@contextlib.contextmanager
def join_ranks(device: str) -> Iterator[Ranks]:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device; use --device cpu")
    if "LOCAL_RANK" not in os.environ:
        yield Ranks(torch.device(device))
        return
    if device == "cuda" and int(os.environ["LOCAL_RANK"]) >= torch.cuda.device_count():
        raise InputError(f"this machine has {torch.cuda.device_count()} GPUs; start one process for each")
    import accelerate

    ours = not distributed.is_initialized()
    state = accelerate.PartialState(cpu=device == "cpu")
    where = torch.device("cpu") if device == "cpu" else state.device
    try:
        yield Ranks(where, distributed.new_group(backend="gloo", timeout=_PATIENCE))
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error):
            raise
        raise PrediMemError(
            f"another training process ended or cannot be reached ({error!s:.160}); "
            "see its log, and run the same command again to resume"
        ) from error
    if ours:
        distributed.destroy_process_group()
