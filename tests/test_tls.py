"""The console and `serve`, from another machine, with what `predimem keygen` makes and nothing else."""

import contextlib
import socket
import ssl
import stat
from http.client import HTTPConnection, HTTPException, HTTPSConnection

import numpy as np
import pytest
from typer.testing import CliRunner
from websockets.exceptions import InvalidMessage, InvalidStatus
from websockets.sync.client import connect

from aloha_bringup import profiles, robot
from predimem.core import credentials, keygen
from predimem.core.errors import InputError
from predimem.core.settings import Settings
from predimem.runtime import registry
from predimem.runtime.serve import server as serving
from predimem.runtime.serve.client import Service
from predimem.runtime.serve.episode import SharedPlanner
from predimem_cli.main import app
from predimem_console import web
from predimem_console.access import Access
from support.two_machines import ROBOT, obstacle, two_machines

EVERYWHERE = "0.0.0.0"  # noqa: S104 - in a network namespace, or refused before it binds
PATIENCE = 120

# openpi's client opens its connection outside a `with`.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def run_keygen(*hosts):
    return CliRunner().invoke(app, ["keygen", *hosts], catch_exceptions=False).output


@pytest.fixture
def keys(tmp_path, monkeypatch):
    monkeypatch.setenv(credentials.FOLDER_VARIABLE, str(tmp_path / "my keys"))
    return tmp_path / "my keys"


@pytest.fixture
def lab(keys, monkeypatch):
    if reason := obstacle():
        pytest.skip(reason)
    monkeypatch.setenv("no_proxy", "*")
    with two_machines(delay=0, loss=0) as (near, far, cable):
        near.call(keygen.make_missing)
        yield near, far, cable


def test_the_console_is_driven_only_over_tls_and_with_its_token(lab, keys):
    near, far, cable = lab
    stops, token, trust = [], (keys / "console.token").read_text().strip(), ssl.create_default_context()
    trust.load_verify_locations(keys / "ca.crt")
    trust.verify_flags |= ssl.VERIFY_X509_STRICT  # as from Python 3.13

    def echo(line):
        while not (words := line.receive(PATIENCE)):
            pass
        line.send(words[0])

    def stop(connection, given):
        with contextlib.closing(connection):
            connection.request("POST", "/api/stop", b"{}", {"Origin": origin, "Authorization": f"Bearer {given}"})
            return connection.getresponse().status

    def stream(given):
        with connect(f"wss://{ROBOT}:{port}/api/stream?token={given}", ssl=trust, origin=origin) as page:
            page.send("a picture")
            return page.recv(PATIENCE)

    def visit():
        with socket.create_connection((ROBOT, port)):  # one that never begins its handshake delays nobody
            for wrong in ("", token[:-1]):
                assert stop(HTTPSConnection(ROBOT, port, context=trust), wrong) == 401
                with pytest.raises(InvalidStatus, match="401"):
                    stream(wrong)
            with pytest.raises((OSError, HTTPException)):
                stop(HTTPConnection(ROBOT, port), "in the clear")
            assert not stops
            assert stop(HTTPSConnection(ROBOT, port, context=trust), token) == 200
            assert stream(token) == b"a picture"

    with contextlib.ExitStack() as stack:
        access, site = Access(ROBOT), web.WebPage("live.html", acts={"stop": stops.append}, stream=echo)
        port = near.call(lambda: stack.enter_context(web.serving(site, access, 0)))
        origin, cable.copy = f"https://{ROBOT}:{port}", bytearray()
        assert access.url(port) == f"{origin}/#token={token}"
        far.call(visit)
    assert stops == [{}]
    assert b"in the clear" in cable.copy
    assert not any(secret in cable.copy for secret in (token.encode(), b"a picture"))


def test_openpis_own_client_reaches_serve_over_tls_and_only_with_its_key(lab, keys, monkeypatch):
    client = pytest.importorskip("openpi_client.websocket_client_policy").WebsocketClientPolicy
    (near, far, cable), key = lab, (keys / "serve.key").read_text().strip()
    planner = SharedPlanner(registry.find_planner("none").load())
    service = Service(planner, ("cam_high",), Settings(), profiles.find_profile(profiles.DEFAULT), None, "", 0)
    request = {"state": np.zeros(14), "images": {"cam_high": np.zeros((3, 224, 224), np.uint8)}, "prompt": "pour twice"}

    def visit():
        with pytest.raises(ssl.SSLCertVerificationError):
            client(f"wss://{ROBOT}", 8000, key)
        monkeypatch.setenv("SSL_CERT_FILE", str(keys / "ca.crt"))
        for wrong in (None, key[:-1]):
            with pytest.raises(InvalidStatus, match="401"):
                client(f"wss://{ROBOT}", 8000, wrong)
        with pytest.raises((OSError, InvalidMessage)):
            client(ROBOT, 8000, "in the clear")
        assert client(f"wss://{ROBOT}", 8000, key).infer(request)["subtask"] == "pour twice"

    cable.copy = bytearray()
    with contextlib.closing(near.call(lambda: serving.Server(service, serving.bind(EVERYWHERE, 8000, "")))) as server:
        assert server.url == f"wss://{socket.gethostname()}:8000"
        far.call(visit)
    assert b"in the clear" in cable.copy
    assert not any(secret in cable.copy for secret in (key.encode(), b"pour twice"))


@pytest.mark.parametrize(
    ("file", "start"),
    [
        ("server.pem", lambda: Access(EVERYWHERE, "0123456789abcdef")),
        ("console.token", lambda: Access(EVERYWHERE)),
        ("server.pem", lambda: serving.bind(EVERYWHERE, 0, "a key of one's own")),
        ("serve.key", lambda: serving.bind(EVERYWHERE, 0, "")),
        (
            "link.pem",
            lambda: robot.prepare(
                planner="none", policy="idle", memory="keyframes", profile="", emulate=True, role="gpu", peer="::1"
            ),
        ),
    ],
)
def test_nothing_leaves_loopback_without_its_keys(keys, file, start):
    keygen.make_missing()
    (keys / file).write_text("\n")
    with pytest.raises(InputError, match=f"{file} is damaged.*predimem keygen"):
        start()
    (keys / file).unlink()
    with pytest.raises(InputError, match=f"needs .*{file}: No such file.*predimem keygen"):
        start()


def test_keygen_keeps_its_secrets_and_replaces_none(keys):
    for host in ("wss://gpu", "10.0.0.2:8000", "10.0.0", ""):
        with pytest.raises(InputError, match="no host name"):
            run_keygen(host)
    said = run_keygen("GPU.lab.test", "198.51.100.7")
    assert "gpu.lab.test, 198.51.100.7" in said
    before = {path: path.read_text() for path in keys.glob("[a-z]*")}
    assert [path.name for path in before if stat.S_IMODE(path.stat().st_mode) & 0o077] in (["ca.crt"], [])
    assert "PRIVATE" not in before[keys / "ca.crt"]
    assert not any(text.strip() in said for text in before.values())

    assert "made" not in run_keygen("gpu.lab.test")
    with pytest.raises(InputError, match=r"does not name other\.test; delete it"):
        run_keygen("other.test")
    assert before == {path: path.read_text() for path in before}
    (keys / "server.pem").unlink()
    assert "other.test" in run_keygen("other.test")
    assert {path.name for path, text in before.items() if path.read_text() != text} == {"server.pem", "ca.crt"}
