"""A compressed `.npz` file of arrays, with a description in JSON. Nothing in it is pickled."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from predimem.core.config import C, Config, validate
from predimem.core.errors import InputError
from predimem.core.files import write_atomically

_ABOUT = "about"


def write_arrays(path: Path, about: Config, arrays: Mapping[str, NDArray[Any]]) -> None:
    described: dict[str, Any] = {_ABOUT: np.frombuffer(about.model_dump_json().encode(), np.uint8), **arrays}
    np.savez_compressed(file := io.BytesIO(), **described)
    write_atomically(path, file.getvalue())


def read_arrays(model: type[C], path: Path) -> tuple[C, dict[str, NDArray[Any]]]:
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        about = json.loads(arrays.pop(_ABOUT).tobytes())
    except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is truncated or damaged; copy it again, or make it again") from None
    return validate(model, about, f"the file {path}"), arrays
