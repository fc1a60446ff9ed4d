"""Our client, against openpi's real server and against servers that misbehave."""

import contextlib
import logging
import shutil
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from websockets.sync.server import serve

from aloha_bringup.profiles import find_profile
from predimem.core.errors import InputError, PrediMemError
from predimem.core.hardware import BaseSpec
from predimem.core.messages import ActionChunk, Episode, JointReading, Observation, Phase, Subtask
from predimem.core.protocols import PolicyRequest
from predimem.core.units import to_ns
from predimem.motion.chunk_follower import ChunkFollower, Hold
from predimem.motion.chunks import find_fault
from predimem.policy import openpi_messages
from predimem.policy.address import KEY_VARIABLE, parse_address
from predimem.policy.layouts import letterbox
from predimem.policy.openpi_client import MAX_REPLY_BYTES, OpenpiClient
from predimem.policy.remote import RemotePolicy, describe_remote, resample
from predimem.runtime.callers import ThreadedCaller
from predimem.runtime.policy_loop import PolicyLoop
from predimem.runtime.warm_up import warm_up_policy
from support.openpi_server import ALOHA, Peer, free_port, stay, wait_until

msgpack_numpy = pytest.importorskip("openpi_client.msgpack_numpy")
image_tools = pytest.importorskip("openpi_client.image_tools")

PROFILE = find_profile("cobot_magic_sim")
POSE = np.array([0.1, 1.0, -1.0, 0.2, 0.3, 0.4, 0.014] * 2)
IMAGES = {
    name: np.random.default_rng(seed).integers(256, size=(192, 256, 3), dtype=np.uint8)
    for seed, name in enumerate(PROFILE.camera_names)
}
ADDON = {"version": 1, "layout": "piper", "rate": 50, "gripper": "metres", "cameras": ["cam_high"], "rtc": True}
KEY = "sesame-4711"


@pytest.fixture
def client():
    with contextlib.ExitStack() as stack:

        def make(url, profile=PROFILE):
            policy = RemotePolicy(parse_address(url), profile)
            stack.callback(policy.reset)
            return policy

        yield make


def request(seconds=0.0, joints=POSE, subtask="pour"):
    return PolicyRequest(Observation("e", to_ns(seconds), joints, IMAGES), subtask, PROFILE.action_period, to_ns(0.3))


def ramp(request):
    rows = np.tile(request["state"], (50, 1))
    rows[:, 0] += 0.01 * np.arange(50)
    return {"actions": rows}


@contextlib.contextmanager
def raw_server(reply, **options):
    """Answers every request with these very bytes or text."""

    def handle(connection):
        connection.send(msgpack.packb({}))
        for _ in connection:
            connection.send(reply(connection) if callable(reply) else reply)

    quiet = logging.Logger("quiet", logging.CRITICAL)  # noqa: LOG001 - outside the tree that caplog hears
    with serve(handle, "127.0.0.1", 0, logger=quiet, close_timeout=0.1, **options) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.socket.getsockname()[1]}"


def failure(policy, match):
    with pytest.raises(PrediMemError, match=match) as caught:
        policy.act(request())
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) < 600
    return caught.value


@given(arrays.arrays(st.sampled_from(["u1", "<f4", ">f8", "i8", "?"]), arrays.array_shapes(min_dims=0, min_side=0)))
def test_the_codec_is_openpis(array):
    fields = {"a": array.T, "nested": {"scalar": np.float32(1.5), "text": "é"}}
    assert openpi_messages.pack(fields) == msgpack_numpy.packb(fields)
    np.testing.assert_array_equal(openpi_messages.unpack(msgpack_numpy.packb(fields))["a"], array.T, strict=True)


@pytest.mark.parametrize(
    "value",
    [
        {b"__ndarray__": True, b"data": bytes(8), b"dtype": "|O", b"shape": [1]},
        {b"__ndarray__": True, b"data": bytes(8), b"dtype": "<f4", b"shape": [3]},
        {b"__ndarray__": True, b"dtype": "<f4"},
        {b"__npgeneric__": True, b"data": 10**12, b"dtype": "|S1"},
    ],
)
def test_a_damaged_array_is_refused(value):
    with pytest.raises(openpi_messages.OpenpiMessageError):
        openpi_messages.unpack(msgpack.packb({"actions": value}))


@pytest.mark.parametrize("size", [(192, 256), (480, 640), (300, 100), (224, 224), (360, 641)])
def test_padding_is_openpis(size):
    image = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
    np.testing.assert_array_equal(letterbox(image), image_tools.resize_with_pad(image, 224, 224))


@given(st.integers(2, 60), st.sampled_from([10, 25, 30, 50]), st.sampled_from([10, 25, 30, 50]))
def test_resampling_keeps_the_speed_and_invents_no_future(rows, theirs, ours):
    times = np.arange(rows)[:, None] / theirs
    resampled = resample(times, 0, theirs / ours)[:, 0]
    np.testing.assert_allclose(resampled, np.arange(len(resampled)) / ours, atol=1e-6)
    assert -1e-6 < times[-1, 0] - resampled[-1] < 1 / ours


@pytest.mark.parametrize(("gripper", "sent"), [("metres", 0.014), ("open1", 0.2), ("closed1", 0.8), ("signed", 0.6)])
def test_the_aloha_layout(client, gripper, sent):
    with Peer(ramp) as peer:
        actions = client(f"{peer.url}?layout=aloha&rate=50&gripper={gripper}").act(request())
    (seen,) = peer.requests
    assert set(seen) == {"state", "images", "prompt"}
    assert seen["prompt"] == "pour"
    np.testing.assert_allclose(seen["state"], np.where(PROFILE.is_gripper, sent, POSE), atol=1e-6)
    for name, image in IMAGES.items():
        np.testing.assert_array_equal(seen["images"][name], letterbox(image).transpose(2, 0, 1), strict=True)
    # 50 rows at 50 Hz are 25 at the profile's 25 Hz.
    np.testing.assert_allclose(actions[:, 0], POSE[0] + 0.02 * np.arange(25), atol=1e-6)
    np.testing.assert_allclose(actions[:, 1:], np.tile(POSE[1:], (25, 1)), atol=1e-6)


def test_the_libero_layout_is_for_joint_targets_only(client):
    with Peer(lambda seen: {"actions": np.tile(seen["observation/state"], (10, 1))}) as peer:
        url = f"{peer.url}?layout=libero&rate=25&gripper=metres&cameras=cam_high,cam_right_wrist"
        failure(client(url), "end-effector deltas")
        assert not peer.requests
        assert client(f"{url}&actions=joints").act(request()).shape == (10, 14)
    np.testing.assert_array_equal(peer.requests[0]["observation/wrist_image"], letterbox(IMAGES["cam_right_wrist"]))


@pytest.mark.parametrize(
    ("query", "said", "message"),
    [
        ("", None, "does not say its layout, rate, gripper"),
        ("?layout=aloha&rate=50", None, "does not say its gripper;"),
        ("?rate=30", ADDON, "has rate=50.0, and its URL says 30"),
        ("", ADDON | {"cameras": ["overhead"]}, "reads the cameras .*overhead.* has cam_high"),
        ("", ADDON | {"joints": ("waist", *PROFILE.joint_names[1:])}, "trained on the joints"),
        ("", ADDON | {"version": 2}, "upgrade PrediMem"),
    ],
)
def test_nothing_is_guessed(client, query, said, message):
    with Peer(metadata={"predimem": said} if said else {"reset_pose": [0, -1.5, 1.5, 0, 0, 0]}) as peer:
        assert isinstance(failure(client(peer.url + query), message), InputError)
    assert not peer.requests


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("http://localhost:8000", "must look like"),
        ("ws://localhost:eight", "bad host or port"),
        ("ws://localhost?grippers=open1", "did you mean 'gripper'"),
        ("ws://localhost?rate=nan", "rate"),
        ("ws://localhost?rate=50&rate=30", "twice"),
        ("ws://localhost?cameras=cam_low", "needs the camera cam_low"),
        (f"ws://me:{KEY}@localhost", KEY_VARIABLE),
        (f"ws://localhost?api_key={KEY}", KEY_VARIABLE),
    ],
)
def test_a_bad_url_is_refused_before_connecting(url, message):
    with pytest.raises(InputError, match=message) as caught:
        describe_remote(url, PROFILE)
    assert KEY not in str(caught.value)


def test_the_base_passes_through(client):
    rows = np.hstack([np.tile(POSE, (50, 1)), np.tile([0.1, -0.2], (50, 1))])
    with Peer(lambda _: {"actions": rows}) as peer:
        np.testing.assert_array_equal(client(peer.url + ALOHA).act(request()), rows)


def test_a_chunk_for_another_robot_fails_the_warm_up(client):
    with Peer(lambda _: {"actions": np.zeros((50, 7))}) as peer:
        policy = client(f"{peer.url}?layout=aloha&rate=50&gripper=open1")
        with pytest.raises(PrediMemError, match=r"\(50, 7\).*\(steps, 14\)"):
            warm_up_policy(policy, PROFILE, None)


@pytest.mark.parametrize("gripper", ["metres", "open1"])
@pytest.mark.parametrize("value", [-1.0, 4.5])
def test_a_gripper_in_other_units_is_reported_and_not_clamped(client, gripper, value):
    with Peer(lambda _: {"actions": np.tile(np.where(PROFILE.is_gripper, value, POSE), (50, 1))}) as peer:
        actions = client(f"{peer.url}?layout=aloha&rate=25&gripper={gripper}").act(request())
    fault = find_fault(ActionChunk("e", 0, PROFILE.action_period, actions, "pour"), PROFILE)
    assert "left_gripper" in fault
    assert "units" in fault


def test_an_error_frame_gives_its_cause_and_the_next_call_reconnects(client):
    def infer(seen):
        if len(peer.requests) == 1:
            raise MemoryError("RESOURCE_EXHAUSTED: out of memory")
        return stay(seen)

    with Peer(infer) as peer:
        policy = client(f"{peer.url}{ALOHA}&timeout=60")
        failure(policy, "MemoryError: RESOURCE_EXHAUSTED")
        assert policy.act(request()).shape == (50, 14)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("I am sorry,\nI cannot \x1b[2Jmove the arm. " * 100, "sent text"),
        ("", "sent text"),
        (b"", "not openpi's msgpack"),
        (b"<html>", "not openpi's msgpack"),
        (msgpack.packb([1]), "in place of a map"),
        (openpi_messages.pack({}), "sent nothing as `actions`"),
        (openpi_messages.pack({"actions": "go left"}), "must send numbers"),
        (openpi_messages.pack({"actions": [[0.0] * 14, [0.0]]}), "must send numbers"),
        (openpi_messages.pack({"actions": POSE}), r"shape \(14,\)"),
        (openpi_messages.pack({"actions": np.array([POSE, POSE * np.nan, POSE])}), "NaN"),
        (bytes(MAX_REPLY_BYTES + 1), "more than the limit"),
    ],
    ids=range(11),
)
def test_what_is_not_an_answer_is_one_line(client, reply, message):
    with raw_server(reply) as where:
        failure(client(f"ws://{where}{ALOHA}"), message)


def test_the_warm_up_waits_for_a_server_that_starts_late_and_blocks(client, caplog):
    port, compiled = free_port(), threading.Event()
    policy = client(f"ws://127.0.0.1:{port}{ALOHA}&timeout=0.01")
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(policy.act, request())
        wait_until(lambda: "waiting up to" in caplog.text)
        with Peer(lambda seen: compiled.wait(60) and stay(seen), port=port) as peer:
            wait_until(lambda: peer.requests)
            with pytest.raises(TimeoutError):
                call.result(0.1)  # ten times the deadline of later calls
            assert policy._client._connection.ping_interval is None
            compiled.set()
            assert call.result(60).shape == (50, 14)


def test_the_warm_up_has_a_deadline_too(client):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as mute:
        closed.bind(("127.0.0.1", 0))
        failure(client(f"ws://127.0.0.1:{closed.getsockname()[1]}?warmup=0.4"), "refused|did not answer")
        failure(client(f"ws://127.0.0.1:{mute.getsockname()[1]}?warmup=0.1"), "did not answer in 0.1 s.*warmup=")


def test_a_send_to_a_server_that_has_stopped_reading_ends():
    release = threading.Event()
    with Peer() as peer, contextlib.closing(OpenpiClient(parse_address(f"{peer.url}?timeout=0.2"))) as link:
        link.metadata()
        peer._loop.call_soon_threadsafe(release.wait, 60)
        with pytest.raises(PrediMemError, match="did not answer"):
            link.infer(lambda _: {"state": bytes(32 << 20)})
        release.set()


def test_a_restarted_server_costs_no_call(client):
    with Peer() as peer:
        policy = client(f"{peer.url}{ALOHA}&timeout=60")
        policy.act(request())
    with Peer(ramp, port=peer.port):
        assert policy.act(request())[-1, 0] > POSE[0] + 0.4


def test_a_silent_server_stops_the_base_and_its_late_reply_is_never_used(client):
    profile, release = PROFILE.model_copy(update={"base": BaseSpec()}), threading.Event()

    def infer(seen):
        if seen["prompt"] == "hang":
            release.wait(60)
        speed = {"drive": 0.1, "hang": -0.1, "park": 0.0}[seen["prompt"]]
        return {"actions": np.tile([*POSE, speed, 0], (50, 1))}

    ended = threading.Semaphore(0)

    def turn(seconds, subtask):
        """One call of the real loop, with whatever it sends handed to `motion`."""
        now = to_ns(seconds)
        episode = Episode("e", now, 0, "go", Phase.RUNNING)
        for message in (episode, request(seconds).observation, Subtask("e", now, 0, subtask)):
            loop.receive(message, now)
        loop.step(now)
        assert ended.acquire(timeout=60)
        for message in (episode, JointReading(now, POSE), *loop.step(now)):
            motion.receive(message, now, None)
        return motion.target(now)

    with Peer(infer) as peer:
        policy = client(f"{peer.url}{ALOHA}&timeout=0.2", profile)
        policy.reset = lambda: None
        loop = PolicyLoop(policy, profile, ThreadedCaller(0.29, ended.release))
        motion = ChunkFollower(profile, loop.counters)
        assert turn(0, "drive")[14] == 0.1
        assert turn(1.1, "hang") == Hold("the policy is silent")
        assert "did not answer in 0.2 s" in loop.warning
        release.set()
        policy._client._timeout = 60
        assert turn(11, "park")[14] == 0


def test_the_key_is_sent_and_never_shown(client, monkeypatch, caplog):
    def admit(connection, handshake):
        return None if handshake.headers.get("Authorization") == f"Api-Key {KEY}" else connection.respond(401, "no")

    caplog.set_level(logging.DEBUG)
    with raw_server(lambda c: f"bad {c.request.headers['Authorization']}", process_request=admit) as where:
        failure(client(f"ws://{where}{ALOHA}"), f"HTTP 401; put its key in {KEY_VARIABLE}")
        monkeypatch.setenv(KEY_VARIABLE, f"{KEY}\r\n")
        error = failure(client(f"ws://{where}{ALOHA}"), r"bad Api-Key \[key\]")
    assert KEY not in f"{error}{caplog.text}{describe_remote(f'ws://{where}', PROFILE).model_dump_json()}"


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_wss_checks_the_certificate(client, tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test"
    subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with raw_server(openpi_messages.pack(stay({"state": POSE})), ssl=context) as where:
        failure(client(f"wss://{where}{ALOHA}"), "certificate.*SSL_CERT_FILE")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert client(f"wss://{where}{ALOHA}").act(request()).shape == (50, 14)


def test_a_server_with_real_time_chunking_gets_what_is_being_executed(client):
    with Peer(ramp, {"predimem": ADDON}) as peer:
        policy = client(f"{peer.url}?timeout=60")
        for seconds in (0, 0.4, 0.7, 2.0):
            policy.act(request(seconds))
        policy.act(request(2.3, POSE + np.eye(14)[1]))
        policy.reset()
        policy.act(request(2.6))
    first, after_hold, moving, expired, elsewhere, after_reset = peer.requests
    np.testing.assert_array_equal(first["images"]["cam_high"], IMAGES["cam_high"])
    # The first chunk began when it arrived, at 0.3 s. The second began at its observation.
    for seen, executed in ((after_hold, 5), (moving, 15)):
        assert seen["rtc"]["delay"] == 15
        np.testing.assert_allclose(seen["rtc"]["previous"], ramp(first)["actions"][executed:], atol=1e-6)
    assert not any("rtc" in seen for seen in (first, expired, elsewhere, after_reset))


@pytest.mark.parametrize(("query", "rtc"), [("", False), ("&rtc=off", True)])
def test_another_server_gets_no_previous_chunk(client, query, rtc):
    with Peer(ramp, {"predimem": ADDON | {"rtc": rtc}}) as peer:
        policy = client(f"{peer.url}?timeout=60{query}")
        policy.act(request(0))
        policy.act(replace(request(0.4), subtask="stir"))
    assert [set(seen) for seen in peer.requests] == [{"state", "images", "prompt"}] * 2
