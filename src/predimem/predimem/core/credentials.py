"""Reads what `predimem keygen` made, for the link between two machines, the console and `serve`."""

import contextlib
import os
import ssl
from collections.abc import Iterator
from pathlib import Path

from predimem.core.errors import InputError

FOLDER_VARIABLE = "PREDIMEM_KEYS"
LINK = "link.pem"  # a key and its certificate, the same on both machines
SERVER = "server.pem"  # this machine's key and certificate
AUTHORITY = "ca.crt"  # what a client needs to trust that; the one file that is no secret
CONSOLE_TOKEN = "console.token"  # noqa: S105 - only its name
SERVE_KEY = "serve.key"
LINK_NAME = "predimem-link"  # in its certificate, since the machines' own addresses may change


def folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or "~/.config/predimem").expanduser().absolute()


def link_context(*, listens: bool) -> ssl.SSLContext:
    """Each end shows the link's certificate and trusts no other, so both prove that they have its key."""
    context = _context(listens=listens)
    context.verify_mode, context.minimum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_3
    with _reading(LINK, "run `predimem keygen` on one machine, and copy that file to the other") as path:
        context.load_cert_chain(path, password="")
        context.load_verify_locations(path)
    return context


def server_context() -> ssl.SSLContext:
    context = _context(listens=True)
    with _reading(SERVER) as path:
        context.load_cert_chain(path, password="")  # or OpenSSL would ask for one on the terminal
    return context


def secret(name: str) -> str:
    with _reading(name) as path:
        text = path.read_text("utf-8-sig").strip()
        if len(text) < 16 or not (text.isascii() and text.isprintable()):
            raise ValueError
    return text


def _context(*, listens: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if listens else ssl.PROTOCOL_TLS_CLIENT)
    if listens:
        context.num_tickets = 0  # no session is resumed: each connection proves itself in full
    return context


@contextlib.contextmanager
def _reading(name: str, remedy: str = "run `predimem keygen`") -> Iterator[Path]:
    path = folder() / name
    try:
        yield path
    except (ssl.SSLError, ValueError):
        raise InputError(f"{path} is damaged; delete it, {remedy}") from None
    except OSError as error:
        raise InputError(f"beyond this machine PrediMem needs {path}: {error.strerror}; {remedy}") from None
