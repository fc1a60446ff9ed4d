"""Who gets in, through real sockets."""

import contextlib
import json
import socket
import threading
from http.client import HTTPConnection

import pytest
from typer.testing import CliRunner
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from predimem.core.errors import InputError
from predimem_cli.main import app
from predimem_console import live_page, web
from predimem_console.access import Access, ForbiddenError
from support.scripted_console import ScriptedConsole, graph_status, safety

TOKEN = "0123456789abcdef"  # noqa: S105


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(live_page, "SILENCE", 600)
    monkeypatch.setattr(web._Handler, "timeout", 600)


@pytest.fixture(scope="module")
def console():
    with ScriptedConsole().served(TOKEN) as console:
        console.say(graph=graph_status(), safety=safety())
        yield console


def ask(console, path, method="POST", body=b"", **changes):
    headers = {"Origin": console.url, "Authorization": f"Bearer {TOKEN}"} | changes
    with contextlib.closing(HTTPConnection("127.0.0.1", console.port, timeout=120)) as connection:
        connection.request(method, path, body, {key: value for key, value in headers.items() if value is not None})
        answer = connection.getresponse()
        answer.text = answer.read().decode()
        return answer


def stream(console, token=TOKEN, **options):
    options = {"origin": console.url, "proxy": None, "open_timeout": 120, "ping_interval": None} | options
    return connect(f"ws://127.0.0.1:{console.port}/api/stream?token={token}", **options)


@pytest.mark.parametrize("path", ["/api/request", "/api/stop"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": None}, 403),
        ({"Origin": "http://other.invalid", "Host": "other.invalid"}, 403),
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer é"}, 401),
    ],
)
def test_a_request_from_elsewhere_reaches_no_node(console, path, headers, status):
    console.asked.clear()
    assert ask(console, path, body=b'{"do": "clear"}', **headers).status == status
    assert not console.asked


@pytest.mark.parametrize("options", [{"origin": "http://other.invalid"}, {"origin": None}, {"token": "wrong"}])
def test_nor_does_it_get_a_socket(console, options):
    with pytest.raises(InvalidStatus), stream(console, **options):
        pass


@pytest.mark.parametrize("host", ["localhost.other.invalid", "127.0.0.1.other.invalid", "192.0.2.1", "", "a b"])
def test_without_a_token_only_loopback_names_pass(host):
    for own in ("localhost:9", "127.0.0.1:8470", "[::1]:8470"):
        Access().check(own, f"http://{own}", "", acts=True)
    with pytest.raises(ForbiddenError):
        Access().check(host, f"http://{host}", "", acts=True)


def test_only_the_pages_own_files_are_served_and_none_can_be_framed(console):
    assert "frame-ancestors 'none'" in ask(console, "/", "GET").getheader("Content-Security-Policy")
    for path in ("/../access.py", "/%2e%2e/access.py", "/api/stop", "/dataset.html"):
        assert ask(console, path, "GET").status == 404
    assert ask(console, "/api/delays", "GET", Authorization=None).status == 401


def test_bad_bodies_are_refused_but_for_a_stop(console):
    assert ask(console, "/api/request", body=b"[" * 100_000).status == 400
    assert "at most" in ask(console, "/api/request", **{"Content-Length": str(web.MAX_BODY + 1)}).text
    stops = console.stops
    ask(console, "/api/stop", body=b"\xff")
    assert console.stops == stops + 1


def test_pages_that_never_read_keep_out_a_ninth_and_not_the_stop(console):
    with contextlib.ExitStack() as stack:
        for _ in range(live_page.MAX_PAGES):
            page = stack.enter_context(stream(console))
            page.send("{}")
            page.recv(120)
            stack.enter_context(socket.create_connection(("127.0.0.1", console.port))).sendall(b"POST /api/req")
        with pytest.raises(ConnectionClosed, match="the limit"):
            stack.enter_context(stream(console)).recv(120)
        assert json.loads(ask(console, "/api/stop").text) == {"message": "Stop confirmed: stopping."}


def test_no_thread_outlives_the_server_to_meet_a_node_that_is_being_destroyed():
    before = set(threading.enumerate())
    with contextlib.ExitStack() as browser:
        with ScriptedConsole().served() as console:
            late = browser.enter_context(socket.create_connection(("127.0.0.1", console.port)))
            late.sendall(b"GET /api/stream HTTP/1.1\r\n")  # a page that is connecting again just then
            ask(console, "/", "GET")  # so the one before it has been accepted
        left = [thread.name for thread in set(threading.enumerate()) - before if "process_request" in thread.name]
        assert not left
        with contextlib.suppress(ConnectionResetError):
            assert b"101" not in late.recv(12)


@pytest.mark.parametrize("message", ["{", '{"cameras": {"eye": 0}}', " " * 20_000], ids=["cut", "width", "long"])
def test_a_malformed_wish_ends_its_socket(message):
    with ScriptedConsole().served(TOKEN) as console, stream(console) as page:
        page.send(message)
        with pytest.raises(ConnectionClosed):
            page.recv(120)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--host robot", "not an IP address"),
        ("--token short", "16 to 128"),
        ("--attach --emulate", "choose one"),
        ("--attach --planner oracle", "takes no --planner"),
        ("--emulate --clock lockstep", "wall's clock"),
        ("--dataset {folder}/absent", "not a folder"),
        ("--dataset {folder}", "dataset import"),
        ("--dataset {folder} --port {port}", "cannot listen"),
    ],
)
def test_the_command_refuses_bad_input_before_it_starts_anything(console, tmp_path, arguments, cause):
    given = arguments.format(folder=tmp_path, port=console.port).split()
    with pytest.raises(InputError, match=cause):
        CliRunner().invoke(app, ["console", *given], catch_exceptions=False)
