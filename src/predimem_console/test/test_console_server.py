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
from predimem_console import viewer, web
from predimem_console.access import Access, ForbiddenError
from support.scripted_console import Stage, graph_status, safety

TOKEN = "0123456789abcdef"  # noqa: S105


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(viewer, "SILENCE", 600)
    monkeypatch.setattr(web._Handler, "timeout", 600)


@pytest.fixture(scope="module")
def stage():
    with Stage().served(TOKEN) as stage:
        stage.say(graph=graph_status(), safety=safety())
        yield stage


def ask(stage, path, method="POST", body=b"", **changes):
    headers = {"Origin": stage.url, "Authorization": f"Bearer {TOKEN}"} | changes
    with contextlib.closing(HTTPConnection("127.0.0.1", stage.port, timeout=120)) as connection:
        connection.request(method, path, body, {key: value for key, value in headers.items() if value is not None})
        answer = connection.getresponse()
        answer.text = answer.read().decode()
        return answer


def stream(stage, token=TOKEN, **options):
    options = {"origin": stage.url, "proxy": None, "open_timeout": 120, "ping_interval": None} | options
    return connect(f"ws://127.0.0.1:{stage.port}/api/stream?token={token}", **options)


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
def test_a_request_from_elsewhere_reaches_no_node(stage, path, headers, status):
    stage.asked.clear()
    assert ask(stage, path, body=b'{"do": "clear"}', **headers).status == status
    assert not stage.asked


@pytest.mark.parametrize("options", [{"origin": "http://other.invalid"}, {"origin": None}, {"token": "wrong"}])
def test_nor_does_it_get_a_socket(stage, options):
    with pytest.raises(InvalidStatus), stream(stage, **options):
        pass


@pytest.mark.parametrize("host", ["localhost.other.invalid", "127.0.0.1.other.invalid", "192.0.2.1", "", "a b"])
def test_without_a_token_only_loopback_names_pass(host):
    for own in ("localhost:9", "127.0.0.1:8470", "[::1]:8470"):
        Access().check(own, f"http://{own}", "", acts=True)
    with pytest.raises(ForbiddenError):
        Access().check(host, f"http://{host}", "", acts=True)


def test_only_the_pages_own_files_are_served_and_none_can_be_framed(stage):
    assert "frame-ancestors 'none'" in ask(stage, "/", "GET").getheader("Content-Security-Policy")
    for path in ("/../access.py", "/%2e%2e/access.py", "/api/stop", "/dataset.html"):
        assert ask(stage, path, "GET").status == 404
    assert ask(stage, "/api/delays", "GET", Authorization=None).status == 401


def test_bad_bodies_are_refused_but_for_a_stop(stage):
    assert ask(stage, "/api/request", body=b"[" * 100_000).status == 400
    assert "at most" in ask(stage, "/api/request", **{"Content-Length": str(web.MAX_BODY + 1)}).text
    stops = stage.stops
    ask(stage, "/api/stop", body=b"\xff")
    assert stage.stops == stops + 1


def test_pages_that_never_read_keep_out_a_ninth_and_not_the_stop(stage):
    with contextlib.ExitStack() as stack:
        for _ in range(viewer.MAX_PAGES):
            page = stack.enter_context(stream(stage))
            page.send("{}")
            page.recv(120)
            stack.enter_context(socket.create_connection(("127.0.0.1", stage.port))).sendall(b"POST /api/req")
        with pytest.raises(ConnectionClosed, match="the limit"):
            stack.enter_context(stream(stage)).recv(120)
        assert json.loads(ask(stage, "/api/stop").text) == {"message": "Stop confirmed: stopping."}


def test_no_thread_outlives_the_server_to_meet_a_node_that_is_being_destroyed():
    before = set(threading.enumerate())
    with contextlib.ExitStack() as browser:
        with Stage().served() as stage:
            late = browser.enter_context(socket.create_connection(("127.0.0.1", stage.port)))
            late.sendall(b"GET /api/stream HTTP/1.1\r\n")  # a page that is connecting again just then
            ask(stage, "/", "GET")  # so the one before it has been accepted
        left = [thread.name for thread in set(threading.enumerate()) - before if "process_request" in thread.name]
        assert not left
        with contextlib.suppress(ConnectionResetError):
            assert b"101" not in late.recv(12)


@pytest.mark.parametrize("message", ["{", '{"cameras": {"eye": 0}}', " " * 20_000], ids=["cut", "width", "long"])
def test_a_malformed_wish_ends_its_socket(message):
    with Stage().served(TOKEN) as stage, stream(stage) as page:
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
def test_the_command_refuses_bad_input_before_it_starts_anything(stage, tmp_path, arguments, cause):
    given = arguments.format(folder=tmp_path, port=stage.port).split()
    with pytest.raises(InputError, match=cause):
        CliRunner().invoke(app, ["console", *given], catch_exceptions=False)
