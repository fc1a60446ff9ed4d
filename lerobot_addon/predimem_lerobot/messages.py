"""openpi's messages: msgpack maps, in which an array is a map of its bytes, type and shape."""

from typing import Any

import msgpack
import numpy as np

Fields = dict[str, Any]


def pack(fields: Fields) -> bytes:
    return msgpack.packb(fields, default=_from_array)


def unpack(data: bytes) -> Fields:
    return msgpack.unpackb(data, object_hook=_to_array)


def _from_array(value: np.ndarray) -> dict[bytes, object]:
    return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}


def _to_array(fields: dict[Any, Any]) -> object:
    if b"__ndarray__" not in fields:
        return fields
    if (dtype := np.dtype(fields[b"dtype"])).kind not in "biuf":
        raise ValueError(f"arrays of type {dtype} are refused")
    return np.frombuffer(fields[b"data"], dtype).reshape(fields[b"shape"]).copy()
