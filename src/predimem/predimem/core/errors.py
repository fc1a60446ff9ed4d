"""The kinds of failure that reach a user as one line."""

import difflib
import errno
import os
from collections.abc import Iterable


class PrediMemError(Exception):
    """A fault. The message names the cause and the remedy; commands exit with status 1."""


class InputError(PrediMemError):
    """Something the user gave or the machine lacks; commands exit with status 2."""


class ModelError(PrediMemError):
    """A model's own mistake, which counts against its score. Any other failure of a call is the set-up's."""


class AnswerError(ModelError):
    """The model's output is not an answer. None of it may reach the policy."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output  # the model's own text, for a report


class RefusedError(PrediMemError):
    """The operator's request cannot be granted now; the message says why."""


DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_BAD_PATH = (
    errno.EACCES,
    errno.EEXIST,
    errno.EISDIR,
    errno.ELOOP,
    errno.ENAMETOOLONG,
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EPERM,
    errno.EROFS,
)


def explain(error: PrediMemError | OSError) -> PrediMemError:
    """The system's error as one of ours. A path that cannot be used is bad input, and a full disk is a fault."""
    if isinstance(error, PrediMemError):
        # Whatever its writer advises, the remedy for a full disk is room.
        full = error.__cause__
        return explain(full) if isinstance(full, OSError) and full.errno in DISK_FULL and full.filename else error
    cause, path = os.strerror(error.errno) if error.errno else str(error), error.filename2 or error.filename
    if error.errno in DISK_FULL:
        return PrediMemError(
            f"the disk is full, so {path or 'the output'} cannot be written ({cause}); "
            "make room, and run the same command again"
        )
    if path and error.errno in _BAD_PATH:
        return InputError(f"cannot use {path}: {cause}; check the path and its permissions, or choose another")
    return PrediMemError(f"{path}: {cause}" if path else str(error.strerror or error))


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name outside a fixed set, with the nearest choice if one is close."""
    listed = list(choices)
    close = difflib.get_close_matches(name, listed, n=1, cutoff=0.75)
    hint = f"did you mean {close[0]!r}? Choices" if close else "choose from"
    return InputError(f"unknown {kind} {name!r}; {hint}: {', '.join(listed)}")
