"""Makes the keys and certificates that `credentials` reads."""

import ipaddress
import re
import secrets
import socket
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from predimem.core import credentials
from predimem.core.errors import InputError
from predimem.core.files import in_turn, replacing

SERVER_LIFE = timedelta(days=825)  # the longest that Apple's devices accept
# A robot's PC may have no idea of the date.
_ALWAYS = (datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC))
_SECRETS = (credentials.CONSOLE_TOKEN, credentials.SERVE_KEY)
_PEM = serialization.Encoding.PEM
_HOST_NAME = re.compile(r"(?=.*[a-z])(?=.{,253}$)[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)

Issuer = tuple[ec.EllipticCurvePrivateKey, x509.Certificate]


def make_missing(hosts: Sequence[str] = ()) -> list[str]:
    """Returns the names of the files that it made. No key is ever replaced.

    Args:
        hosts: Names and addresses by which clients know this machine, besides those that it knows itself.
    """
    folder, wanted = credentials.folder(), [_read_host(host) for host in hosts]
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with in_turn(folder / credentials.SERVER):
            files = {name: f"{secrets.token_hex(16)}\n".encode() for name in _SECRETS}
            files[credentials.LINK] = _link()
            files = {name: data for name, data in files.items() if not (folder / name).exists()}
            if not (folder / credentials.SERVER).exists():
                files |= _server([*wanted, *_own_hosts()])
            elif absent := [host.value for host in wanted if str(host.value) not in certified_hosts()]:
                raise InputError(f"{folder / credentials.SERVER} does not name {absent[0]}; delete it to get a new one")
            for name, data in files.items():
                _write(folder / name, data, 0o644 if name == credentials.AUTHORITY else 0o600)
    except OSError as error:
        remedy = f"name another folder in {credentials.FOLDER_VARIABLE}"
        raise InputError(f"cannot keep keys in {folder}: {error.strerror}; {remedy}") from None
    return list(files)


def certified_hosts() -> list[str]:
    """Those for which a client accepts this machine's certificate."""
    credentials.server_context()  # which says what is wrong with the file
    certificate = x509.load_pem_x509_certificate((credentials.folder() / credentials.SERVER).read_bytes())
    lists = [each.value for each in certificate.extensions if isinstance(each.value, x509.SubjectAlternativeName)]
    return [str(host.value) for hosts in lists for host in hosts]


def _read_host(text: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(text))
    except ValueError:
        if not _HOST_NAME.fullmatch(name := text.lower().removesuffix(".")):
            raise InputError(f"{text!r:.80} is no host name or IP address; give it with no scheme or port") from None
        return x509.DNSName(name)


def _own_hosts() -> list[x509.GeneralName]:
    own, families = socket.gethostname().lower(), (socket.AF_INET, socket.AF_INET6)
    names = [name for name in (own, f"{own}.local", "localhost") if _HOST_NAME.fullmatch(name)]
    addresses = [
        each.address for device in psutil.net_if_addrs().values() for each in device if each.family in families
    ]
    return [_read_host(host) for host in (*names, *addresses) if "%" not in host]  # a link-local one has no URL


def _link() -> bytes:
    key, certificate = _issue("link", _ALWAYS, hosts=[x509.DNSName(credentials.LINK_NAME)])
    return certificate.public_bytes(_PEM) + _private(key)


def _server(hosts: list[x509.GeneralName]) -> dict[str, bytes]:
    """Tablets trust only an authority. Its key is not kept, so it can never vouch for any other site."""
    start = datetime.now(UTC) - timedelta(days=2)
    authority = _issue("authority", life := (start, start + SERVER_LIFE))
    key, certificate = _issue("server", life, list(dict.fromkeys(hosts)), authority)
    return {
        credentials.AUTHORITY: authority[1].public_bytes(_PEM),
        credentials.SERVER: certificate.public_bytes(_PEM) + _private(key),
    }


def _issue(
    role: str, life: tuple[datetime, datetime], hosts: Sequence[x509.GeneralName] = (), issuer: Issuer | None = None
) -> Issuer:
    """With no hosts it is an authority, and with no issuer it signs itself."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"PrediMem {role} {secrets.token_hex(4)}")])
    signer, signed_by = (issuer[0], issuer[1].subject) if issuer else (key, name)
    unused = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement", "crl_sign")
    usage = dict.fromkeys((*unused, "encipher_only", "decipher_only"), False)
    builder = (
        x509.CertificateBuilder(signed_by, name, key.public_key(), x509.random_serial_number(), *life)
        .add_extension(x509.BasicConstraints(ca=not hosts, path_length=None), critical=True)
        .add_extension(x509.KeyUsage(digital_signature=True, key_cert_sign=not hosts, **usage), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    if hosts:
        purposes = [ExtendedKeyUsageOID.SERVER_AUTH, *([] if issuer else [ExtendedKeyUsageOID.CLIENT_AUTH])]
        builder = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        builder = builder.add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
    return key, builder.sign(signer, hashes.SHA256())


def _private(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def _write(path: Path, data: bytes, mode: int) -> None:
    with replacing(path) as scratch:
        scratch.touch(mode, exist_ok=False)
        scratch.write_bytes(data)
