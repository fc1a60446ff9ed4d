"""openpi's messages: msgpack maps, in which an array is a map of its bytes, type and shape."""

from typing import Any

import msgpack
import numpy as np

from predimem.core.errors import PrediMemError

Fields = dict[str, Any]

_KINDS = "biufSU"  # never objects, whose bytes would be taken as addresses


class OpenpiMessageError(PrediMemError):
    """The bytes are not a message of openpi's protocol."""


def pack(fields: Fields) -> bytes:
    data: bytes = msgpack.packb(fields, default=_from_numpy)
    return data


def unpack(data: bytes) -> Fields:
    """Arrays in the result are read-only."""
    try:
        fields = msgpack.unpackb(data, object_hook=_to_numpy)
    except (ValueError, TypeError, KeyError, OverflowError, SyntaxError) as error:
        raise OpenpiMessageError(f"not openpi's msgpack ({str(error) or type(error).__name__:.100})") from None
    if not isinstance(fields, dict):
        raise OpenpiMessageError(f"{summary(fields)} in place of a map")
    return fields


def summary(value: object) -> str:
    """What a value is, for an error."""
    if isinstance(value, np.ndarray):
        return f"a {value.dtype} array of shape {value.shape}"
    return "nothing" if value is None else f"a value of type {type(value).__name__}"


def numbers(value: object) -> np.ndarray[Any, Any] | None:
    """The value as an array, if it is an array or an even nest of lists, and holds only numbers."""
    if isinstance(value, np.ndarray):
        return value if value.dtype.kind in "iuf" else None
    try:
        return np.array(value, np.float64) if isinstance(value, list) else None
    except (ValueError, TypeError):
        return None


def _from_numpy(value: object) -> dict[bytes, object]:
    if isinstance(value, np.ndarray) and value.dtype.kind in _KINDS:
        return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}
    if isinstance(value, np.generic) and value.dtype.kind in _KINDS:
        return {b"__npgeneric__": True, b"data": value.item(), b"dtype": value.dtype.str}
    raise TypeError(f"cannot send {summary(value)}")


def _to_numpy(fields: dict[Any, Any]) -> object:
    if b"__ndarray__" not in fields and b"__npgeneric__" not in fields:
        return fields
    name, data = fields[b"dtype"], fields[b"data"]
    if not isinstance(name, str) or (dtype := np.dtype(name)).kind not in _KINDS:
        raise ValueError(f"arrays of type {name!r:.20} are refused")
    if b"__ndarray__" in fields:
        return np.frombuffer(data, dtype).reshape(fields[b"shape"])
    # NumPy would take a number as the length of the bytes to make.
    if isinstance(data, str | bytes) != (dtype.kind in "SU"):
        raise ValueError(f"a scalar of type {name!r:.20} holds {summary(data)}")
    return dtype.type(data)
