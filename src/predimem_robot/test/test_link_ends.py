"""The link between two machines, over real sockets."""

import asyncio
import socket
import ssl

import msgpack
import numpy as np
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidMessage, InvalidStatus

from predimem.core import credentials, keygen
from predimem.core.errors import InputError
from predimem.core.messages import ActionChunk, Bank, Episode, Frame, Observation, Phase, SimState, Subtask
from predimem.core.units import SECOND
from predimem_robot.link import backlog, connection, gpu_end, transport, wire
from predimem_robot.link.backlog import Backlog
from predimem_robot.link.end import until_one_ends
from predimem_robot.link.wire import RelayedHeartbeat
from support.link_pair import LOOPBACK, NOISE, PATIENCE, PROFILE, Pair, until

BEAT = RelayedHeartbeat("predimem_s1", "i1", True, "", "", {})


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(transport, "RETRY", 0.02)


def test_each_message_goes_its_way_on_the_robots_clock_and_none_can_be_read():
    pair = Pair(gpu={"policy_cameras": "cam_high", "planner": "oracle"})

    async def script():
        pair.say()
        pair.film([0])
        pair.gpu.offer(Bank("e1", 1, (0,)))
        pair.chunk("from before the connection")
        await pair.joined()
        pair.observe(1)
        pair.chunk("fresh")
        pair.gpu.offer(Subtask("e1", 1, 0, "pour"))
        pair.gpu.offer(RelayedHeartbeat("some_other_node", "i2", True, "", "", {}))
        pair.gpu.offer(BEAT)
        await until(lambda: len(pair.at_gpu) == 3 and len(pair.at_robot) == 4 and len(pair.times) > 5)

    pair.run(script)
    assert [chunk.subtask for chunk in pair.got(ActionChunk)] == ["fresh"]
    assert pair.got(RelayedHeartbeat) == [BEAT]
    assert list(pair.got(Observation)[0].images) == ["cam_high"]
    assert tuple(pair.got(Frame)[0].images) == PROFILE.camera_names
    assert pair.times == sorted(pair.times)
    assert pair.robot.peer.planner == "oracle"
    assert not any(word in pair.relay.seen for word in (b"pour", b"fresh", b"cam_high", b"JFIF", b"oracle"))


def test_frames_arrive_once_and_in_order_through_cuts():
    pair = Pair()

    async def script():
        await pair.joined()
        pair.say()
        pair.relay.down.clear()  # these arrive, and their confirmations are lost
        pair.film(range(10))
        await until(lambda: len(pair.got(Frame)) == 4)
        pair.relay.cut()
        pair.relay.down.set()
        await until(lambda: len(pair.got(Frame)) == 10)
        pair.relay.up.clear()  # and these are lost themselves
        pair.film(range(10, 40))
        pair.say(Phase.ENDED)
        pair.gpu.offer(Bank("e1", 1, (3,)))
        await until(lambda: pair.robot.counters["frames"] > 14 and "frames wait to cross" in pair.robot.warning)
        pair.relay.cut()
        pair.relay.up.set()
        await until(lambda: pair.robot.counters["connections"] == 3 and pair.robot.ready)
        assert not pair.robot.backlog
        await until(lambda: len(pair.got(Frame)) >= 40 and pair.got(Bank))

    pair.run(script)
    assert [frame.number for frame in pair.got(Frame)] == list(range(40))
    assert pair.gpu.counters["repeated_frames"] >= 4
    assert pair.got(Episode)[-1].phase == Phase.ENDED
    assert pair.times == sorted(pair.times)


def test_a_slow_link_gives_the_newest_observation_and_starves_nothing():
    pair = Pair()

    async def script():
        await pair.joined()
        pair.relay.down.clear()
        for mark in range(2):
            pair.observe(mark)
            await until(lambda mark=mark: len(pair.got(Observation)) > mark)
        for mark in range(2, 50):
            pair.observe(mark)
            await asyncio.sleep(0)
        pair.film([0])
        pair.say()
        await until(lambda: pair.got(Frame) and pair.got(Episode))
        pair.relay.down.set()
        await until(lambda: len(pair.got(Observation)) > 2)

    pair.run(script)
    assert [seen.joints[0] for seen in pair.got(Observation)] == [0, 1, 49]
    assert pair.robot.counters["skipped_observations"] == 47


def test_what_sat_in_a_stalled_connection_is_dropped():
    pair = Pair()

    async def script():
        await pair.joined()
        pair.relay.down.clear()
        pair.gpu.offer(BEAT)
        pair.chunk("stale")
        old = Observation("e1", pair.now(), np.zeros(14), NOISE)
        pair.epoch += 2 * int(PATIENCE) * SECOND
        pair.say()
        pair.relay.down.set()
        await until(lambda: pair.robot.counters["late_packets"] == 2 and pair.got(Episode))
        assert "are dropped" in pair.robot.warning
        await pair.robot._line.send(wire.pack(old, old.stamp))
        await until(lambda: pair.gpu.counters["late_packets"])
        pair.robot.offer(old)
        pair.chunk("fresh")
        await until(lambda: pair.at_robot and pair.robot.counters["skipped_observations"])

    pair.run(script)
    assert [cargo.subtask for cargo in pair.at_robot] == ["fresh"]
    assert not pair.got(Observation)


def test_a_silent_connection_is_given_up_and_made_again():
    pair = Pair()
    pair.robot.patience = pair.gpu.patience = 0.6

    async def script():
        await pair.joined()
        pair.relay.down.clear()
        await until(lambda: "nothing came for 0.6 s" in pair.robot.warning)
        assert not pair.robot.connected
        pair.relay.cut()
        pair.relay.down.set()
        await pair.joined(2)
        assert not pair.robot.warning

    pair.run(script)


@pytest.mark.parametrize(("world", "crosses"), [("emulated", True), ("robot", False)])
def test_the_emulators_state_crosses_only_for_a_model_that_reads_it(world, crosses):
    pair = Pair(both={"world": world})

    async def script():
        await pair.joined()
        pair.robot.offer(SimState("e1", pair.now(), "arena/04", np.zeros(3)))
        pair.film([0])
        await until(lambda: pair.got(Frame))
        assert not pair.got(SimState)
        pair.gpu.wants_state = lambda: True
        pair.film(range(1, 8))  # the later ones wait for a tick, which has the wish
        await until(lambda: len(pair.got(Frame)) == 8 and len(pair.got(SimState)) >= crosses)

    pair.run(script)
    assert len(pair.got(SimState)) == crosses


def test_the_states_from_the_start_of_a_cut_and_the_newest_arrive(monkeypatch):
    monkeypatch.setattr(backlog, "MAX_STATES", 6)
    pair = Pair()
    pair.gpu.wants_state = lambda: True

    def emulate(marks):
        for mark in marks:
            pair.robot.offer(SimState("e1", pair.now(), "arena/04", np.array([mark])))

    async def script():
        await pair.joined()
        pair.relay.up.clear()
        sent = pair.robot.counters["bytes_sent"]
        emulate(range(3))
        await until(lambda: pair.robot.counters["bytes_sent"] > sent + 200)
        emulate(range(3, 20))
        pair.relay.cut()
        pair.relay.up.set()
        await until(lambda: len(pair.got(SimState)) >= 6)

    pair.run(script)
    assert [state.values[0] for state in pair.got(SimState)] == [0, 1, 2, 3, 4, 19]


def test_malformed_and_misdirected_packets_are_counted_and_dropped():
    pair = Pair(both={"world": "robot"})
    command = msgpack.packb(["command", 1, {"targets": [[1], bytes(8)]}])

    async def script():
        await pair.joined()
        word, state = Episode("e1", 1, 0, "go", Phase.RUNNING), SimState("e1", 1, "arena/04", np.zeros(3))
        impostor = RelayedHeartbeat("motion", "i1", True, "", "", {})
        for packet in (b"\xc1", command, wire.pack(word, 1), wire.pack(impostor, pair.now())):
            await pair.gpu._line.send(packet)
        for packet in (b"", command, wire.pack(Subtask("e1", 1, 0, "pour"), 1), wire.pack(state, 1)):
            await pair.robot._line.send(packet)
        pair.gpu.offer(ActionChunk("e1", 1, 1, np.zeros((10_000, 14)), "too large"))
        pair.gpu.offer(BEAT)
        pair.say()
        await until(lambda: pair.at_robot and pair.at_gpu)
        assert pair.robot.counters["connections"] == 1
        await pair.gpu._line.send(bytes(2 * wire.MAX_BYTES))
        await pair.joined(2)

    pair.run(script)
    assert pair.at_robot == [BEAT]
    assert pair.at_gpu == pair.got(Episode)
    assert pair.robot.counters["malformed_packets"] == pair.gpu.counters["malformed_packets"] == 4
    assert pair.gpu.counters["malformed_messages"] == 1


def test_an_altered_packet_ends_the_connection():
    pair = Pair()

    async def script():
        await pair.joined()
        pair.relay.alter = lambda data: data[:-1] + bytes([data[-1] ^ 1])
        pair.chunk("lift")
        await until(lambda: not pair.robot.connected)
        pair.relay.alter = lambda data: data
        await pair.joined(2)

    pair.run(script)
    assert not pair.at_robot


@pytest.fixture
def other_keys(tmp_path, monkeypatch):
    """Gives the contexts of another lab's link."""

    def context(*, listens):
        with monkeypatch.context() as patch:
            patch.setenv(credentials.FOLDER_VARIABLE, str(tmp_path))
            keygen.make_missing()
            return credentials.link_context(listens=listens)

    return context


def test_the_robot_tells_nothing_to_a_gpu_with_another_key(other_keys):
    pair = Pair()
    pair.gpu_tls = other_keys(listens=True)
    pair.gpu_tls.verify_mode = ssl.CERT_NONE
    pair.say()
    with pytest.raises(InputError, match=r"different keys; copy .*link\.pem"):
        pair.run(lambda: until(lambda: pair.gpu.peer))
    assert not pair.at_gpu


def test_the_gpu_lets_in_no_robot_without_its_key(other_keys, keys_folder):
    pair, keyless, server = Pair(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    server.load_cert_chain(keys_folder / credentials.SERVER)

    async def script():
        await until(lambda: "waiting for the robot" in pair.gpu.warning)
        for tls in (None, keyless, server, other_keys(listens=False)):
            if tls:
                tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
            with pytest.raises((OSError, InvalidMessage)):
                await connect(f"ws{'s' if tls else ''}://{LOOPBACK}:{pair.port}", ssl=tls, proxy=None)
        with socket.create_connection((LOOPBACK, pair.port)):  # and one that says nothing keeps nobody out
            await until_one_ends(pair.dial(), pair.joined())

    asyncio.run(until_one_ends(pair.serve(), script()))
    assert pair.gpu.counters["connections"] == 1


def test_a_mismatch_is_an_error_on_both_sides():
    pair, expected = Pair(gpu={"memory_period": 0.5}), "launch the robot's half with memory_period:=0.5"

    async def script():
        pair.say()
        with pytest.raises(InputError, match=expected):
            await asyncio.wait_for(pair.dial(), PATIENCE)
        await until(lambda: pair.complaints)

    asyncio.run(until_one_ends(pair.serve(), script()))
    assert expected in pair.complaints[0]
    assert expected in pair.gpu.warning
    assert not pair.at_gpu
    assert not pair.times


def test_the_gpu_listens_on_one_address_for_one_robot():
    pair = Pair()

    async def knock(source, target=LOOPBACK, **settings):
        settings |= {"ssl": pair.robot_tls, "server_hostname": credentials.LINK_NAME}
        return await connect(f"wss://{target}:{pair.port}", local_addr=(source, 0), proxy=None, **settings)

    async def script():
        await until(lambda: "waiting for the robot" in pair.gpu.warning)
        with pytest.raises(ConnectionRefusedError):
            await knock(LOOPBACK, "127.0.0.2")
        with pytest.raises(InvalidStatus, match="403"):
            await knock("127.0.0.2")
        assert "refused 127.0.0.2" in pair.gpu.warning
        with pytest.raises(InvalidStatus, match="403"):
            await knock(LOOPBACK, origin="http://page.test")
        async with await knock(LOOPBACK) as newer:
            await newer.send(msgpack.packb({"predimem-link": connection.PROTOCOL + 1}))
            await until(lambda: pair.complaints)
        assert f"version {connection.PROTOCOL} of the link and its peer {connection.PROTOCOL + 1}" in pair.complaints[0]
        await until_one_ends(pair.dial(), second_robot())

    async def second_robot():
        await pair.joined()
        with pytest.raises(InvalidStatus) as refusal:
            await knock(LOOPBACK)
        assert refusal.value.response.body.decode() == gpu_end.BUSY
        assert pair.robot.connected

    asyncio.run(until_one_ends(pair.serve(), script()))


def test_a_port_in_use_is_bad_input():
    pair = Pair()
    with socket.create_server((LOOPBACK, pair.port)), pytest.raises(InputError, match="choose another link_port"):
        asyncio.run(pair.serve())


def test_a_lost_frame_fails_its_episode_and_not_the_next():
    pair = Pair()
    pair.robot.backlog = Backlog(frames=3)

    async def script():
        pair.say()
        pair.film(range(4))
        await until(lambda: "memory has a gap" in pair.robot.fault)
        pair.say(episode="e2")
        pair.film([0], "e2")
        await until_one_ends(pair.serve(), until(lambda: pair.got(Frame)))

    asyncio.run(until_one_ends(pair.dial(), script()))
    assert not pair.robot.fault
    assert [frame.episode for frame in pair.got(Frame)] == ["e2"]


def test_a_gpu_half_that_has_lost_its_memory_fails_the_episode():
    pair = Pair()

    async def script():
        pair.say()
        for times, journals in enumerate(["first", "first", "second"], 1):
            assert not pair.robot.fault
            pair.gpu = pair.new_gpu(journals=journals)
            await until_one_ends(pair.serve(), pair.joined(times))
        assert "no longer has this episode's memory" in pair.robot.fault
        # A robot that has been at work outlives a peer that does not match.
        pair.gpu = pair.new_gpu(memory="recent")
        await until_one_ends(pair.serve(), until(lambda: "memory:=recent" in pair.robot.warning))

    asyncio.run(until_one_ends(pair.dial(), script()))
