"""The link's parts that need no socket: its packets, terms, clock and backlog."""

import contextlib
import dataclasses
import io

import msgpack
import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.core.messages import ActionChunk, Bank, Episode, Frame, Observation, Phase, SimState, Subtask
from predimem.core.profile import ImageSize
from predimem.core.units import SECOND
from predimem_robot.link import wire
from predimem_robot.link.backlog import FRAME_WINDOW, Backlog, PackedFrame
from predimem_robot.link.clock import RobotClock
from predimem_robot.link.handshake import handshake_of, mismatch
from predimem_robot.link.transport import check_peer
from predimem_robot.link.wire import KeepAlive, PacketError, RelayedHeartbeat
from predimem_ros.channels import all_channels
from predimem_ros.options import GraphOptions

PROFILE = profiles.find_profile("cobot_magic_emulated").model_copy(update={"image": ImageSize(width=32, height=16)})
OPTIONS = GraphOptions(profile="unused", world="emulated")
RED = np.full((16, 32, 3), (250, 10, 10), np.uint8)
EXAMPLES = [
    KeepAlive(7, wants_state=True),
    Episode("e1", 5, 2, "pour twice, 请", Phase.PAUSED),
    Observation("e1", 5, np.linspace(-1, 1, 14), {"cam_high": RED}),
    Frame("e1", 5, 3, {"cam_high": RED, "cam_left_wrist": RED}, ("cam_high", "cam_left_wrist"), ("cam_high",)),
    SimState("e1", 5, "arena/04", np.array([0.1, 2.0])),
    Subtask("e1", 5, 3, "open the top drawer"),
    ActionChunk("e1", 5, 40, np.array([[0.1, np.nan], [0.3, 0.4]]), "open"),
    ActionChunk("e1", 5, 40, np.empty((0, 14)), "watch"),
    Bank("e1", 5, (0, 3)),
    RelayedHeartbeat("predimem_s1", "i1", True, "slow", "", {"calls": "3"}),
]
EVERY_KIND = [kind for kind, _ in wire.KINDS.values()]
SEEDED = settings(derandomize=True, deadline=None, max_examples=150)


@pytest.mark.parametrize("cargo", EXAMPLES, ids=lambda cargo: type(cargo).__name__)
def test_every_field_of_every_message_crosses(cargo):
    crossed, sent = wire.unpack(wire.pack(cargo, 99), [type(cargo)], PROFILE)
    assert sent == 99
    for field in dataclasses.fields(cargo):
        before, after = getattr(cargo, field.name), getattr(crossed, field.name)
        if field.name == "images":
            assert list(after) == list(before)
            assert all(np.abs(after[name].astype(int) - before[name]).max() <= 2 for name in before)
        else:
            np.testing.assert_equal(after, before)
            assert type(after) is type(before)


def test_a_packet_of_version_1_is_still_read():
    packet = (
        b"\x93\xa5chunk\x09\x85\xa7episode\xa2e1\xa5stamp\x05\xa6period\x28"
        b"\xa7actions\x92\x92\x01\x01\xc4\x08\0\0\0\0\0\0\xf8\x3f\xa7subtask\xa4open"
    )
    chunk, sent = wire.unpack(packet, [ActionChunk], PROFILE)
    assert (sent, chunk.episode, chunk.stamp, chunk.period, chunk.actions.tolist()) == (9, "e1", 5, 40, [[1.5]])
    assert wire.pack(chunk, 9) == packet


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary(max_size=16),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=2),
    max_leaves=4,
)


@SEEDED
@given(st.sampled_from(EXAMPLES), st.integers(0, 99), JUNK, st.integers(0, 9999), st.binary(max_size=3))
def test_a_damaged_packet_is_refused_or_makes_a_ros_message(cargo, pick, junk, place, noise):
    packet = wire.pack(cargo, 1)
    name, sent, fields = msgpack.unpackb(packet)
    place %= len(packet)
    for damaged in (
        msgpack.packb([name, sent, fields | {list(fields)[pick % len(fields)]: junk}]),
        msgpack.packb([name, junk, fields]),
        msgpack.packb(junk),
        packet[:place] + noise + packet[place + len(noise) :],
        packet[:place],
    ):
        with contextlib.suppress(PacketError):
            crossed, sent = wire.unpack(damaged, EVERY_KIND, PROFILE)
            assert 0 <= sent <= wire.MAX_TIME
            for channel in all_channels(PROFILE):
                if channel.kind is type(crossed):
                    channel.to_ros(crossed)


def picture(width, height, kind):
    file = io.BytesIO()
    PIL.Image.new("RGB", (width, height)).save(file, kind)
    return file.getvalue()


@pytest.mark.parametrize(
    "images",
    [
        {},
        {"cam_high": picture(640, 480, "JPEG")},
        {"cam_high": picture(32, 16, "PNG")},
        {"cam_high": picture(32, 16, "JPEG")[:-20]},
        {"cam_low": picture(32, 16, "JPEG")},
    ],
    ids=["none", "not resized", "not JPEG", "cut short", "unknown camera"],
)
def test_only_the_profiles_pictures_cross(images):
    fields = {"episode": "e1", "stamp": 1, "number": 0, "images": images, "unchanged": [], "frozen": []}
    packet = msgpack.packb(["frame", 1, fields])
    with pytest.raises(PacketError, match="images"):
        wire.unpack(packet, [Frame], PROFILE)


def test_the_size_limits_admit_noise_and_refuse_a_huge_chunk():
    large = PROFILE.model_copy(update={"image": ImageSize(width=640, height=480)})
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    assert wire.pack(Frame("e1", 1, 0, dict.fromkeys(large.camera_names, noise)), 1, wire.image_limit(large))
    with pytest.raises(PacketError, match="the limit is 1,048,576"):
        wire.pack(ActionChunk("e1", 1, 1, np.zeros((10_000, 14)), ""), 1)


@pytest.mark.parametrize(
    ("options", "profile", "expected"),
    [
        ({"planner": "/models/8b", "epoch": 5, "policy_cameras": "cam_high"}, {"name": "a copy"}, ""),
        ({"world": "robot"}, {}, "world is emulated on the robot and robot on the GPU; emulate on both"),
        ({"memory": "recent"}, {}, "launch the robot's half with memory:=recent"),
        ({"memory_period": 0.1, "memory_window": 3}, {}, "with memory_period:=0.1 memory_window:=3"),
        ({"policy_cameras": "cam_low"}, {}, "the GPU's policy needs the camera cam_low"),
        ({}, {"joints": PROFILE.joints[::-1]}, "joints.0 is left_joint1 in rad on the robot and right_gripper in m"),
        ({}, {"joints": PROFILE.joints[:7]}, "joints.7 is right_joint1 in rad on the robot and absent on the GPU"),
        ({}, {"cameras": PROFILE.cameras[:1]}, "and cam_high on the GPU; give both the same profile"),
        ({}, {"image": ImageSize(width=64, height=48)}, "image is 32x16 on the robot and 64x48 on the GPU"),
        ({}, {"rates": PROFILE.rates.model_copy(update={"action": 30.0})}, "rates.action is 25 on the robot and 30"),
        ({}, {"timeouts": PROFILE.timeouts.model_copy(update={"subtask": 99.0})}, "timeouts.subtask is"),
    ],
)
def test_a_mismatch_names_both_values_and_the_remedy(options, profile, expected):
    gpu = handshake_of(OPTIONS.model_copy(update=options), PROFILE.model_copy(update=profile))
    problem = mismatch(handshake_of(OPTIONS, PROFILE), gpu)
    assert expected in problem
    assert bool(problem) == bool(expected)


def test_a_servers_password_stays_on_its_machine():
    options = OPTIONS.model_copy(update={"planner": "https://me:secret@gpu.test/v1?key=secret"})
    assert "secret" not in handshake_of(options, PROFILE).model_dump_json()


def test_a_peer_is_one_address_or_name():
    for peer in ("10.0.0.2", "fd00::2", "gpu", "gpu-1.lab.test"):
        check_peer(peer)
    for peer in ("", "0.0.0.0", "::", "224.0.0.1", "10.0.0.2:7878", "ws://gpu", "10.0.0.0/24", "10.0.0", "a..b"):  # noqa: S104
        with pytest.raises(InputError, match="peer must be"):
            check_peer(peer)


@SEEDED
@given(
    st.integers(0, 10**18),
    st.integers(-1000, 1000),
    st.lists(st.tuples(st.integers(0, 100 * SECOND), st.integers(0, 3 * SECOND), st.booleans()), max_size=20),
)
def test_the_clock_is_never_ahead_and_never_goes_back(offset, ppm, events):
    def robot(local):
        return offset + local + local * ppm // 1_000_000

    clock, local, last = RobotClock(), 5 * SECOND, 0
    for gap, delay, handshake in [(0, SECOND, True), *events]:
        local += gap
        if clock.known:
            assert last <= clock.now(local) <= robot(local) + 2
            last = clock.now(local)
        if handshake:
            clock.meet("run", robot(local - delay), local - delay - 1000, local)
        else:
            clock.hear(robot(local - delay), local)
        assert max(last, robot(local - delay)) <= clock.now(local) <= robot(local) + 2  # rounding
        last = clock.now(local)


@pytest.mark.parametrize("run", ["first", "second"], ids=["a reboot with the same options", "another launch"])
def test_the_clock_follows_a_new_run_backwards(run):
    clock = RobotClock()
    clock.meet("first", 900 * SECOND, 0, 1000)
    clock.meet(run, 3 * SECOND, SECOND, SECOND + 1000)
    assert clock.now(SECOND + 1000) == 3 * SECOND


@SEEDED
@given(st.lists(st.sampled_from(["add", "add", "frame", "observation", "arrive", "confirm", "cut"]), max_size=80))
def test_no_frame_is_skipped_wherever_the_link_is_cut(actions):
    backlog, added, place, taken, flying, newest = Backlog(100), 0, 0, 0, [], -1
    for action in [*actions, "cut", *["frame", "arrive", "confirm"] * len(actions)]:
        if action == "add":
            assert not backlog.add(PackedFrame("e1", bytes([added])))
            added += 1
        elif action == "frame" and backlog.frame_may_go:
            place += 1
            flying.append(backlog.send_frame(place)[0])
        elif action == "observation" and backlog.observation_may_go:
            place += 1
            backlog.send_observation(place)
            flying.append(-1)
            assert backlog.frame_may_go or not len(backlog)
        elif action == "arrive" and flying:
            taken += 1
            assert flying[0] <= newest + 1
            newest = max(newest, flying.pop(0))
        elif action == "confirm":
            backlog.acknowledge(taken)
        elif action == "cut":
            backlog.rewind()
            place, taken, flying = 0, 0, []
        assert len(flying) <= FRAME_WINDOW
    assert newest == added - 1


@pytest.mark.parametrize("limit", [{"frames": 2}, {"frames": 9, "size": 25}])
def test_a_full_backlog_says_what_it_lost(limit):
    backlog, frames = Backlog(**limit), [PackedFrame("e1", bytes([number]) * 10) for number in range(3)]
    assert [backlog.add(frame) for frame in frames] == [[], [], frames[:1]]
