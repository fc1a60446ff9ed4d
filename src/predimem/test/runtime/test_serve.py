"""`predimem serve`, between openpi's real client and its real server."""

import contextlib
import http.client
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from aloha_bringup.profiles import find_profile
from predimem.core.errors import AnswerError, InputError
from predimem.core.messages import Observation
from predimem.core.protocols import Answer, Nomination, PolicyRequest
from predimem.runtime.registry import find_policy, find_suite
from predimem.runtime.serve import server as serving
from predimem_cli.commands.serve import serve
from support.openpi_server import Peer, wait_until

Client = pytest.importorskip("openpi_client.websocket_client_policy").WebsocketClientPolicy
image_tools = pytest.importorskip("openpi_client.image_tools")

# openpi's client opens its connection outside a `with`.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

PROFILE = find_profile("cobot_magic_sim")
POSE = np.array([0.1, 1.0, -1.0, 0.2, 0.3, 0.4, 0.5] * 2)
COLOURS = {"grey": (99, 99, 99), "red": (220, 30, 30), "blue": (30, 30, 220)}
NAMES = {colour: name for name, colour in COLOURS.items()}


class Recall:
    """Names each colour that it is shown, or was since its last reset, so that any leak appears in its answer."""

    def __init__(self):
        self.queries = []
        self.before = lambda query: None

    def reset(self):
        self._cache = set()

    def plan(self, query):
        self.queries.append(query)
        self.before(query)
        seen = {f.number: NAMES[tuple(f.images["cam_high"][0, 0])] for f in (*query.keyframes, *query.recent)}
        self._cache |= set(seen.values()) - {"grey"}
        keep = tuple(Nomination(f.number) for f in query.recent if seen[f.number] != "grey")
        return Answer(" ".join(sorted(self._cache)) or "watch", keep)


def aloha(colour="grey", **changes):
    image = image_tools.resize_with_pad(np.full((480, 640, 3), COLOURS[colour], np.uint8), 224, 224)
    return {"state": POSE, "images": {"cam_high": image.transpose(2, 0, 1)}, "prompt": "recall"} | changes


def libero(colour="grey"):
    image = np.full((256, 256, 3), COLOURS[colour], np.uint8)
    return {"observation/image": image, "observation/state": np.ones(8), "prompt": "recall"}


@pytest.fixture
def planner():
    return Recall()


def health(port):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", "/healthz")
        return connection.getresponse().read()


def test_a_named_memory_reaches_the_next_client_and_a_question_waits_for_go_on(start, planner, tmp_path):
    planner.plan = lambda query: Answer(
        "pour", (), ("failed", "under way")[query.recent[-1].number % 4 // 2], ("a: b",)
    )
    port = start(memory="notes", memory_name=str(tmp_path / "memory.json"))
    client, colours = Client("127.0.0.1", port), ["red", "blue"] * 12
    reply = [client.infer(aloha(colour, episode_id=1)) for colour in colours][-1]
    assert (reply["subtask"], "failed 5 times" in reply["question"]) == ("watch", True)
    reply = client.infer(aloha(episode_id=1, go_on=True))
    assert (reply["subtask"], reply["question"]) == ("pour", "")
    planner.plan = lambda query: Answer("watch")
    assert Client("127.0.0.1", port).infer(aloha())["notes"] == {"a": "b"}


@pytest.mark.parametrize(("memory", "keyframes"), [("keyframes", [1]), ("recent", [])])
def test_the_planner_sees_a_keyframe_long_after_it_has_left_the_window(start, planner, memory, keyframes):
    client = Client("127.0.0.1", start(memory=memory))
    replies = [client.infer(aloha(colour)) for colour in ["grey", "red", *["grey"] * 8]]
    assert [reply["frame"] for reply in replies] == list(range(10))
    assert replies[-1]["keyframes"] == [frame.number for frame in planner.queries[-1].keyframes] == keyframes
    assert [frame.number for frame in planner.queries[-1].recent] == [5, 6, 7, 8, 9]
    assert planner.queries[-1].recent[0].images["cam_high"].shape == (168, 224, 3)  # without the client's padding


@pytest.mark.parametrize("change", [{"prompt": "again"}, {"episode_id": np.int64(8)}, {"time": 0.0}, {}])
def test_a_new_prompt_id_clock_or_connection_starts_an_empty_memory(start, planner, change):
    port, same = start(), {"episode_id": 7, "time": 1.0}
    client = Client("127.0.0.1", port)
    assert client.infer(aloha("red", **same))["subtask"] == "red"
    assert client.infer(aloha(**same | {"time": 1.2}))["keyframes"] == [0]
    reply = (client if change else Client("127.0.0.1", port)).infer(aloha(**same | {"time": 1.4} | change))
    assert (reply["subtask"], reply["keyframes"], reply["frame"]) == ("watch", [], 0)
    assert (len(planner.queries[-1].keyframes), len(planner.queries[-1].recent)) == (0, 1)


def test_clients_with_one_prompt_and_id_share_nothing(start):
    port, turn = start(), threading.Barrier(3, timeout=60)

    def play(colour):
        client, subtasks = Client("127.0.0.1", port), set()
        for shown in (colour, *["grey"] * 7):
            turn.wait()
            subtasks.add(client.infer(aloha(shown, episode_id="1"))["subtask"])
        return subtasks

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(play, COLOURS)) == [{"watch"}, {"red"}, {"blue"}]


def test_time_puts_frames_on_the_planners_grid(start, planner):
    client = Client("127.0.0.1", start())
    frames = [client.infer(aloha(time=100 + 0.1 * step))["frame"] for step in (0, 1, 2, 3, 8)]
    assert (frames, len(planner.queries)) == ([0, 0, 1, 1, 4], 3)


def test_the_policy_gets_the_clients_request_with_the_subtask_as_its_prompt(start, stack):
    actions = np.arange(140, dtype=np.float32).reshape(10, 14)
    peer = stack.enter_context(Peer(lambda _: {"actions": actions, "policy_timing": {"infer_ms": 3}}))
    sent = aloha("red", episode_id=1, extra=np.arange(3))
    del sent["prompt"]
    reply = Client("127.0.0.1", start(peer, prompt="recall")).infer(sent)
    np.testing.assert_array_equal(reply["actions"], actions, strict=True)
    assert reply["policy_timing"] == {"infer_ms": 3}
    assert [key for key, value in reply.items() if isinstance(value, np.ndarray)] == ["actions"]
    (seen,) = peer.requests
    assert (set(seen), seen["prompt"]) == ({"state", "images", "prompt", "extra"}, "red")
    np.testing.assert_array_equal(seen["images"]["cam_high"], sent["images"]["cam_high"])


def test_a_client_that_has_stopped_its_robot_is_held_and_the_stop_is_not_shown_as_rest(start, stack, planner):
    peer = stack.enter_context(Peer(lambda _: {"actions": np.ones((10, 14))}))
    client = Client("127.0.0.1", start(peer))
    client.infer(aloha("red", stopped=False))
    for _ in range(6):
        np.testing.assert_array_equal(client.infer(aloha("red", stopped=np.True_))["actions"][:, :6], [POSE[:6]] * 10)
    assert client.infer(aloha("blue"))["actions"].all()
    assert [set(request) for request in peer.requests] == [{"state", "images", "prompt"}] * 2
    assert [len(query.recent) for query in planner.queries] == [1] * 7 + [2]
    with pytest.raises(RuntimeError, match="`stopped` must be true or false"):
        client.infer(aloha(stopped="no"))


def test_to_hold_keeps_one_pose_and_the_grip_and_parks_the_base(start, stack, planner):
    rows = np.tile([*POSE, 0.2, 0.2], (20, 1))
    rows[:, 0] += 0.05 * np.arange(20)
    rows[5:15, 6] = 0.0  # closed, on something that keeps the fingers at 0.5
    client = Client("127.0.0.1", start(stack.enter_context(Peer(lambda _: {"actions": rows}))))
    np.testing.assert_array_equal(client.infer(aloha())["actions"], np.tile([*POSE, 0, 0], (20, 1)))
    client.infer(aloha("red"))
    planner.plan = lambda query: Answer("done")
    state = np.array([rows[10, 0], *POSE[1:]])
    for sag in (0, 0.01):
        reply = client.infer(aloha(state=state - sag))
        assert reply["done"]
        np.testing.assert_array_equal(reply["actions"], np.tile([*rows[10, :14], 0, 0], (20, 1)))


def test_to_hold_a_libero_arm_is_to_send_no_delta(start, stack, planner):
    client = Client("127.0.0.1", start(stack.enter_context(Peer(lambda _: {"actions": np.ones((10, 7))}))))
    assert client.infer(libero())["actions"].tolist() == [[0] * 6 + [-1]] * 10
    assert client.infer(libero("red"))["actions"].all()
    planner.plan = lambda query: Answer("watch")
    assert client.infer(libero())["actions"].tolist() == [[0] * 6 + [1]] * 10


def test_a_subtask_expires_while_the_planner_talks_nonsense(start, planner):
    def nonsense(query):
        raise AnswerError("the planner's output is not a JSON object")

    client = Client("127.0.0.1", start())
    client.infer(aloha("red", time=0))
    planner.before = nonsense
    early, late = (client.infer(aloha(time=seconds)) for seconds in (1, 1 + PROFILE.timeouts.subtask))
    assert (early["subtask"], late["subtask"]) == ("red", "watch")
    assert "JSON" in early["warning"]


def test_a_slow_planner_stops_neither_health_checks_nor_replies_within_the_lag(start, planner):
    port, release = start(lag=2), threading.Event()
    client = Client("127.0.0.1", port)
    client.infer(aloha("red"))
    planner.before = lambda query: release.wait(60)
    assert [client.infer(aloha("blue"))["subtask"] for _ in range(2)] == ["red", "red"]
    with ThreadPoolExecutor(1) as pool:
        third = pool.submit(client.infer, aloha())
        wait_until(lambda: len(planner.queries) == 2)
        assert health(port) == b"OK\n"
        assert not third.done()
        release.set()
        assert third.result(60)["subtask"] == "blue red"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prompt": " "}, "no `prompt`.*--prompt"),
        ({"prompt": "x" * 2001}, "limit of 2,000"),
        ({"images": None}, "needs `images`"),
        ({"images": {"top": np.zeros((3, 32, 32), np.uint8)}}, "trained on the camera cam_high.*top"),
        ({"images": {"cam_high": np.zeros((32, 32), np.uint8)}}, r"shape \(32, 32\)"),
        ({"images": {"cam_high": np.full((32, 32, 3), 200.0)}}, "floats from 0 to 1"),
        ({"state": POSE * np.nan}, "finite"),
        ({"state": POSE[:5]}, "cannot hold a state of 5"),
        ({"episode_id": [1]}, "episode_id"),
        ({"time": float("nan")}, "`time`"),
    ],
)
def test_a_bad_request_gets_one_line_and_harms_no_other(start, changes, message):
    port = start()
    other = Client("127.0.0.1", port)
    other.infer(aloha("red"))
    with pytest.raises(RuntimeError, match=f"server:\nerror: .*{message}.*$"):
        Client("127.0.0.1", port).infer(aloha(**changes))
    assert other.infer(aloha())["keyframes"] == [0]


def test_a_failing_policy_is_named(start, stack):
    with pytest.raises(RuntimeError, match=r"policy server .* KeyError: 'observation/image'"):
        Client("127.0.0.1", start(stack.enter_context(Peer(lambda seen: seen["observation/image"])))).infer(
            aloha("red")
        )


def test_the_limits_of_size_and_clients(start, monkeypatch):
    monkeypatch.setattr(serving, "MAX_CLIENTS", 1)
    port = start()
    client = Client("127.0.0.1", port)
    with pytest.raises(ConnectionClosed, match="limit of 1 clients"):
        Client("127.0.0.1", port)
    with pytest.raises(ConnectionClosed):
        client.infer(aloha(padding=bytes(serving.MAX_REQUEST_BYTES)))
    assert health(port) == b"OK\n"


def test_a_key_is_checked(start):
    port = start(key="sesame")
    for key in (None, "sesam"):
        with pytest.raises(InvalidStatus, match="401"):
            Client("127.0.0.1", port, key)
    assert Client("127.0.0.1", port, "sesame").infer(aloha("red"))["subtask"] == "red"
    assert health(port) == b"OK\n"
    with pytest.raises(InvalidStatus, match="403"), connect(f"ws://127.0.0.1:{start()}", origin="http://localhost"):
        pass


def test_a_small_policy_gives_a_client_the_chunk_that_it_gives_the_graph(start, planner):
    source, world = find_policy("builtin", PROFILE), find_suite().world(PROFILE)
    world.reset("arena/25", 0)
    images = {camera: world.render(camera) for camera in PROFILE.camera_names}
    asked = PolicyRequest(Observation("e", 0, world.joints(), images), "pick up the butter", PROFILE.action_period, 0)
    expected, fields = source.load().act(asked), {"state": world.joints(), "images": images, "prompt": "go"}
    assert np.abs(expected - world.joints()).max() > 0.05
    answers = iter(["watch", asked.subtask, asked.subtask, "juggle", "watch"])
    planner.plan = lambda query: Answer(next(answers))
    client = Client("127.0.0.1", start(source))
    held, first, second, unread = (client.infer(fields) for _ in range(4))
    np.testing.assert_array_equal([first["actions"], second["actions"]], [expected] * 2)
    for reply in (held, unread):
        np.testing.assert_allclose(reply["actions"], np.broadcast_to(world.joints(), expected.shape), atol=0.005)
    assert "never trained on the word 'juggle'" in unread["warning"]

    planner.plan = lambda query: Answer(asked.subtask)
    for change, words in (
        ({"state": POSE}, "left_gripper at 0.5"),
        ({"images": {"cam_high": images["cam_high"]}}, "wrist"),
    ):
        with pytest.raises(RuntimeError, match=words):
            Client("127.0.0.1", start(source)).infer(fields | change)


def test_bad_options_are_refused_before_a_model_loads(start):
    for options, message in (
        ({"policy": "skills"}, "simulator's state"),
        ({"planner": "oracle"}, "simulator's state"),
        ({"policy": "ws://127.0.0.1:1?layout=aloha"}, "take layout= out"),
        ({"port": start()}, "another --port"),
    ):
        with pytest.raises(InputError, match=message):
            serve(**{"planner": "none", "port": 0} | options)


def test_the_command_serves_until_it_is_told_to_stop(stack):
    peer = stack.enter_context(Peer(metadata={"reset_pose": [0, -1.5]}))
    command = [sys.executable, "-m", "predimem_cli", "serve", "--port", "0", "--planner", "none", "--policy", peer.url]
    environment = os.environ | {serving.KEY_VARIABLE: "sesame"}
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment))
    stack.callback(process.kill)
    client = Client(process.stdout.readline().split()[2], api_key="sesame")
    assert client.get_server_metadata() == {"reset_pose": [0, -1.5]}
    assert client.infer(aloha())["subtask"] == peer.requests[0]["prompt"] == "recall"
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 0
