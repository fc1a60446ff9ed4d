"""A model server's URL, with options in its query. No error repeats the URL, in case a key was put in it."""

import os
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, urlsplit

from predimem.core.errors import InputError


class Url(NamedTuple):
    parts: SplitResult
    host: str
    port: int | None
    query: dict[str, object]


def is_address(spec: str) -> bool:
    return "://" in spec


def split_url(spec: str, what: str, schemes: Collection[str], examples: str, key_variable: str) -> Url:
    try:
        parts = urlsplit(spec.strip())
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        raise InputError(f"{what} has a bad host or port; write it as {examples}") from None
    plain = parts.path.isascii() and " " not in parts.path
    if parts.scheme not in schemes or not host or port == 0 or parts.fragment or not plain:
        raise InputError(f"{what} must look like {examples}")
    pairs = parse_qsl(parts.query, keep_blank_values=True)
    query: dict[str, object] = dict(pairs)
    names = {*query} - {"tokens", "token_budget"}
    if "@" in parts.netloc or any(word in name.lower() for name in names for word in ("key", "token")):
        raise InputError(f"a key in {what} would reach logs and results; put it in {key_variable}")
    if len(query) < len(pairs):
        raise InputError(f"{what} gives an option twice; keep one")
    query |= {name: str(query[name]).split(",") for name in ("cameras", "joints") if name in query}
    return Url(parts, host, port, query)


def read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()) or len(key) > 4096:
        raise InputError(f"{variable} must be one line of at most 4,096 ASCII characters; copy the key again")
    return key
