"""The kinds of failure that reach a user as one line."""

import difflib
from collections.abc import Iterable


class PrediMemError(Exception):
    """A fault. The message names the cause and the remedy; commands exit with status 1."""


class InputError(PrediMemError):
    """Something the user gave or the machine lacks; commands exit with status 2."""


class ModelError(PrediMemError):
    """A model's own mistake, which counts against its score. Any other failure of a call is the set-up's."""


class RefusedError(PrediMemError):
    """The operator's request cannot be granted now; the message says why."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name outside a fixed set, with the nearest choice if one is close."""
    listed = list(choices)
    close = difflib.get_close_matches(name, listed, n=1, cutoff=0.75)
    hint = f"did you mean {close[0]!r}? Choices" if close else "choose from"
    return InputError(f"unknown {kind} {name!r}; {hint}: {', '.join(listed)}")
