"""The calls and tokens that a run has spent on chat servers. Its workers and nodes add to one file, under a lock."""

import contextlib
import fcntl
import json
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from predimem.core.errors import InputError, PrediMemError, explain

VARIABLE = "PREDIMEM_USAGE_FILE"  # empty in a worker that cannot reach the run's file


@dataclass
class Usage:
    calls: int = 0
    read: int = 0  # tokens, as the server reports them
    cached: int = 0  # of those
    written: int = 0  # reasoning included

    @property
    def tokens(self) -> int:
        return self.read + self.written

    def __str__(self) -> str:
        parts = f"{self.read:,} read, {self.cached:,} of them cached; {self.written:,} written"
        tokens = f"{self.tokens:,} tokens ({parts})" if self.tokens else "no tokens reported"
        return f"planner's server: {self.calls:,} call{'s' * (self.calls != 1)}, {tokens}"


@contextlib.contextmanager
def counting(say: Callable[[str], object]) -> Iterator[None]:
    """The block is a run, unless it is part of another. At its end it says what was spent, if anything."""
    if VARIABLE in os.environ:
        yield
        return
    folder = "."
    with contextlib.suppress(OSError):  # a full disk must not stop a command that asks no server
        folder = tempfile.gettempdir()
    path = Path(folder, f"predimem-usage-{secrets.token_hex(16)}").absolute()
    os.environ[VARIABLE] = str(path)
    try:
        yield
    finally:
        os.environ.pop(VARIABLE, None)
        with contextlib.suppress(OSError, ValueError):
            text = path.read_bytes()
            path.unlink()
            say(str(Usage(**json.loads(text))))


class Account:
    """One client's view of the run's usage. Outside a run it counts by itself."""

    def __init__(self, call_budget: int | None = None, token_budget: int | None = None) -> None:
        self._calls, self._tokens = call_budget, token_budget
        self._own = Usage()
        if (call_budget or token_budget) and os.environ.get(VARIABLE) == "":
            raise InputError("a cluster's workers cannot share a budget; take it out of the URL, or run without --ray")

    def begin_call(self) -> None:
        """Raises `PrediMemError` once a budget is spent. The call counts first, so workers cannot overspend."""
        with self._locked() as usage:
            for unit, spent, budget in (("call", usage.calls, self._calls), ("token", usage.tokens, self._tokens)):
                if budget and spent >= budget:
                    raise PrediMemError(
                        f"the run has spent its budget of {budget:,} {unit}s; raise {unit}_budget= in the planner's URL"
                    )
            usage.calls += 1

    def add_tokens(self, read: int, cached: int, written: int) -> None:
        if self._tokens and not read:
            raise InputError("the planner's server reports no tokens, so token_budget= cannot hold; use call_budget=")
        with self._locked() as usage:
            usage.read, usage.cached, usage.written = usage.read + read, usage.cached + cached, usage.written + written

    @contextlib.contextmanager
    def _locked(self) -> Iterator[Usage]:
        if not (path := os.environ.get(VARIABLE)):
            yield self._own
            return
        try:
            with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                usage = Usage(**json.loads(file.read() or "{}"))
                yield usage
                file.seek(0)
                file.write(json.dumps(asdict(usage)).encode())  # the counts only grow, and so does their text
        except OSError as error:
            raise PrediMemError(f"cannot count the planner's calls: {explain(error)}") from None
