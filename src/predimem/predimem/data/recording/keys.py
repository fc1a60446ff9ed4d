"""The keys that work the recorder."""

from collections.abc import Collection, Mapping

from predimem.core.errors import InputError

# Capitals, as for the robot. A terminal gives Enter as a line feed.
KEYS = {b"\n": "advance", b"B": "start", b"N": "next", b"E": "stop", b"D": "discard", b"U": "restore"}
_WORDS = {
    "advance": "starts, marks each subtask and stops",
    "start": "begins",
    "next": "marks the next subtask",
    "stop": "ends",
    "discard": "discards",
    "restore": "undoes that",
}


def with_pedal(key: str, taken: Collection[bytes]) -> dict[bytes, str]:
    """`key` is what a pedal types, or empty."""
    typed = key.encode()
    if key.isspace() or typed in taken or typed in KEYS:
        raise InputError(f"the pedal's key {key!r} has another job; set the pedal to Enter or b, or give its device")
    return KEYS | {typed: "advance"} if key else KEYS


def describe_keys(keys: Mapping[bytes, str]) -> str:
    names = {key: "Enter" if key == b"\n" else key.decode() for key in keys}
    return ", ".join(
        f"{' or '.join(names[key] for key in keys if keys[key] == request)} {words}"
        for request, words in _WORDS.items()
    )
