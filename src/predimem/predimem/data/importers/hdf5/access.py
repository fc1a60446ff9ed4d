"""Reads an HDF5 file's own content, within limits. Links, virtual and external datasets could name any other file."""

import math
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from predimem.core.units import Array
from predimem.data.importers.frame_writer import Picture
from predimem.data.importers.rows import JointTable
from predimem.data.importers.source import (
    MAX_COLUMNS,
    SourceError,
    check_block,
    check_downloaded,
    check_length,
    check_size,
)


def open_file(path: Path) -> h5py.File:
    check_downloaded(path)
    try:
        # The cache holds the chunks of a few dozen frames, since some writers let a chunk span that many.
        return h5py.File(path, "r", locking=False, rdcc_nbytes=48 << 20, rdcc_nslots=10007)
    except OSError as error:
        if error.errno:
            raise OSError(error.errno, os.strerror(error.errno), path) from error
        cause = "was cut short" if "truncated" in str(error) else "is not a whole HDF5 file"
        raise SourceError(f"{path.name} {cause}") from error


def find(group: h5py.Group, path: str) -> Any:
    """The group or the dataset, or None."""
    node = group
    for name in path.split("/"):
        link = node.get(name, getlink=True) if isinstance(node, h5py.Group) else None
        if link is None:
            return None
        if not isinstance(link, h5py.HardLink):
            raise SourceError(f"{path} is a link, and links are not followed; store the data in the file itself")
        node = node[name]
    if isinstance(node, h5py.Dataset):
        if node.is_virtual or node.external:
            raise SourceError(f"{path} is stored in other files, which are not read; store it in the file itself")
        check_block(math.prod(node.chunks or ()) * node.dtype.itemsize)
    return node


def dataset(group: h5py.Group, path: str, rows: int | None = None) -> h5py.Dataset:
    node = find(group, path)
    if not isinstance(node, h5py.Dataset) or not node.shape:
        raise SourceError(f"it lacks the dataset {path}")
    check_length(len(node), 0)
    if rows is not None and len(node) != rows:
        raise SourceError(f"{path} has {len(node)} rows, and the joints have {rows}")
    if not len(node):
        raise SourceError("it has no frames")
    if not node.id.get_storage_size():
        raise SourceError(f"{path} was never written; the recording was cut short")
    return node


def table(group: h5py.Group, path: str, rows: int | None = None, columns: int | None = None) -> Array:
    node = dataset(group, path, rows)
    if node.dtype.kind not in "fiu" or node.ndim != 2 or not 1 <= node.shape[1] <= MAX_COLUMNS:
        raise SourceError(f"{path} must be rows of 1 to {MAX_COLUMNS} numbers, and is {node.shape} of {node.dtype}")
    if columns is not None and node.shape[1] != columns:
        raise SourceError(f"{path} has {node.shape[1]} columns, and should have {columns}")
    return np.asarray(node[()], np.float64)


def named_table(group: h5py.Group, path: str, rows: int | None = None) -> JointTable:
    """With the names of its columns, if an attribute of the dataset has them."""
    values, attributes = table(group, path, rows), find(group, path).attrs
    given = next((attributes[key] for key in ("names", "joint_names", "columns") if key in attributes), ())
    return JointTable(
        values, tuple(each.decode() if isinstance(each, bytes) else str(each) for each in np.ravel(given))
    )


def is_packed(node: h5py.Dataset) -> bool:
    """A JPEG or a PNG in each row: as a string, as bytes of any length, or padded with zeros."""
    return bool((node.ndim == 1 and node.dtype.kind in "SOV") or (node.ndim == 2 and node.dtype == np.uint8))


def pictures(node: h5py.Dataset) -> Iterator[Picture]:
    if is_packed(node):
        check_block(math.prod(node.shape[1:]) * node.dtype.itemsize)
        return (bytes(node[row]).rstrip(b"\0") for row in range(len(node)))
    if node.ndim != 4 or node.shape[3] != 3 or node.dtype != np.uint8:
        raise SourceError(
            f"{node.name} must be JPEGs or (frames, height, width, 3) of uint8, and is {node.shape} of {node.dtype}"
        )
    check_size(node.shape[2], node.shape[1])
    if node.chunks and node.id.get_num_chunks() < math.prod(
        -(-a // b) for a, b in zip(node.shape, node.chunks, strict=True)
    ):
        raise SourceError(f"{node.name} was only partly written; the recording was cut short")
    return (partial(np.asarray, node[row]) for row in range(len(node)))


def text(group: h5py.Group, *names: str) -> str:
    """The first of these attributes that holds some."""
    for name in names:
        value = group.attrs.get(name)
        if isinstance(value, bytes | str) and value.strip():
            return value.decode(errors="replace") if isinstance(value, bytes) else value
    return ""
