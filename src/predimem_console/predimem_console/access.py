"""Who may use the console. Any page that the operator has open can send requests to this machine's ports."""

import hmac
import ipaddress
import re
import socket
import ssl
from dataclasses import dataclass, field

from predimem.core import credentials
from predimem.core.errors import InputError, PrediMemError

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8470
TOKEN_VARIABLE = "PREDIMEM_CONSOLE_TOKEN"  # noqa: S105 - only its name
_TOKEN = re.compile(r"[A-Za-z0-9._~-]{16,128}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")


class ForbiddenError(PrediMemError):
    """The request did not come from the console's own page."""


class TokenError(ForbiddenError):
    """The token is missing or wrong."""


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(LOOPBACK if text == "localhost" else text)
    except ValueError:
        return None


@dataclass(frozen=True)
class Access:
    host: str = LOOPBACK  # the address to listen on
    token: str = ""  # beyond loopback, the one from `predimem keygen` unless another is given
    tls: ssl.SSLContext | None = field(default=None, init=False, compare=False)  # always, beyond loopback

    def __post_init__(self) -> None:
        if (address := _address(self.host)) is None:
            raise InputError(f"the host {self.host!r:.80} is not an IP address; give one of this machine's, or 0.0.0.0")
        if not address.is_loopback:
            object.__setattr__(self, "tls", credentials.server_context())
            object.__setattr__(self, "token", self.token or credentials.secret(credentials.CONSOLE_TOKEN))
        if self.token and not _TOKEN.fullmatch(self.token):
            raise InputError("a token has 16 to 128 letters, digits or any of ._~-; `predimem keygen` makes one")

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    def url(self, port: int) -> str:
        """A browser keeps what follows # to itself."""
        everywhere = self.host in ("0.0.0.0", "::")  # noqa: S104 - it only names it
        name = socket.gethostname() if everywhere else f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.tls else 'http'}://{name}:{port}/" + (f"#token={self.token}" if self.token else "")

    def check_host(self, host: str) -> None:
        """Another site's name can be made to resolve to this machine. Any port will do, as through an SSH tunnel."""
        match = _HOST.fullmatch(host.lower())
        name = (match[1] or match[2]) if match else ""
        address, own = _address(name), socket.gethostname().lower()
        if not ((address and address.is_loopback) or (self.token and (address or name in (own, f"{own}.local")))):
            raise ForbiddenError("this is not a name of the console's machine; open the address that it printed")

    def check(self, host: str, origin: str | None, token: str, *, acts: bool) -> None:
        """`acts`: it changes something, or opens a socket. A browser names the page behind every such request."""
        self.check_host(host)
        if (acts or origin is not None) and (origin or "").lower() not in _origins(host.lower()):
            raise ForbiddenError("the request did not come from the console's own page")
        if self.token and not hmac.compare_digest(token.encode(errors="replace"), self.token.encode()):
            raise TokenError("the token is missing or wrong")


def _origins(host: str) -> tuple[str, ...]:
    return f"http://{host}", f"https://{host}"


def choose_port(access: Access, port: int | None) -> int:
    """The one asked for; or the usual one, if it is free; or any."""
    for candidate in (DEFAULT_PORT, 0) if port is None else (port,):
        with socket.socket(access.family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((access.host, candidate))
            except OSError as error:
                reason = error.strerror
            else:
                return int(probe.getsockname()[1])
    raise cannot_listen(access, port or DEFAULT_PORT, reason)


def cannot_listen(access: Access, port: int, reason: str | None) -> InputError:
    return InputError(f"cannot listen on {access.host}, port {port}: {reason}; choose another --host or --port")
