"""The console's decisions, on a clock that the test turns."""

import json
import struct
from concurrent.futures import Future

import pytest

from predimem.core.errors import InputError, RefusedError
from predimem.core.images import decode_compressed, encode_preview
from predimem.data.recording.job import RecorderStatus
from predimem.memory.status import MemoryStatus, Still
from predimem_console import operator_requests
from predimem_console.image_feeds import draw_stills
from predimem_console.live_page import PageConnection, PageMessage
from predimem_console.pictures import CameraPicture, FrameCache, FrameKey
from predimem_console.state import NodeHealth, NodeReport
from support.scripted_console import ScriptedConsole, graph_status, safety

NOW = 100.0


@pytest.fixture
def console():
    console = ScriptedConsole(lambda: console.now)
    console.now = NOW
    console.say(NOW, graph=graph_status(), safety=safety())
    return console


def simulation(**status):
    console = ScriptedConsole(lambda: NOW)
    console.say(NOW, graph=graph_status("simulation", **status))
    return console


def recorder(**changes):
    blank = dict.fromkeys(("blocker", "warning", "subtask", "upcoming", "writer"), "")
    blank |= dict.fromkeys(("seed", "minutes_left", "last")) | {"briefing": (), "streams": (), "seconds": 0, "free": 1}
    return RecorderStatus(**blank | {"recording": False, "wanted": False, "episode": "episode-000001"} | changes)


def test_the_headline_gives_the_reason_for_a_hold_and_never_an_old_state(console):
    console.say(NOW, graph=graph_status(running={"hold": "the policy is silent"}), safety=safety("armed"))
    assert console.state.headline(NOW).detail == "holding: the policy is silent"
    console.say(NOW + 5, graph=graph_status())
    assert console.state.headline(NOW + 5).title == "State unknown"
    assert console.state.headline(NOW + 10).title == "Graph lost"
    assert all(console.state.controls(NOW + 10).values())


def test_a_malformed_status_counts_as_silence(console):
    console.state.graph.hear('{"version": 2}', NOW + 10)
    assert console.state.parts(NOW + 10)["silent"]["episode"]


def test_each_graph_has_its_own_controls(console):
    def opened(console):
        return {name for name, reason in console.state.controls(NOW).items() if not reason}

    assert opened(console) == {"start", "arm", "home"}
    console.say(NOW, safety=safety(blocker="predimem_s2 is not ready"))
    assert opened(console) == {"start", "home"}
    console.say(NOW, graph=graph_status(running={}), safety=safety("fault", blocker="clear it first"))
    assert opened(console) == {"cancel", "correct", "clear"}
    console.say(NOW, graph=graph_status(teleoperate=True, direct=True), recorder=recorder())
    assert opened(console) == {"record_start"}
    console.say(NOW, recorder=recorder(recording=True, upcoming="pour"))
    assert opened(console) == {"record_next", "record_failed", "record_stop", "record_discard"}
    assert simulation(waiting="laying the table").state.controls(NOW).keys() == {"start", "cancel", "correct"}


def test_a_dead_recorder_is_shown_and_shuts_start(console):
    console.say(NOW, graph=graph_status(recorded=True))
    state = console.state.parts(NOW)
    assert state["controls"]["start"] == "the recorder is silent"
    assert state["recorder"]["lines"][0] == "NOT RECORDING: the recorder is silent"
    console.say(NOW, recorder=recorder(blocker="starting"))
    assert console.state.controls(NOW)["start"] == "the recorder is not ready: starting"
    console.say(NOW, recorder=recorder(recording=True, discarding=True))
    controls = console.state.controls(NOW)
    assert (bool(controls["record_discard"]), controls["record_restore"]) == (True, "")


def test_the_bank_of_an_episode_that_has_ended_is_its_results(console):
    late = (Still(1, 0.2, 0.9), Still(3, 0.6, 0.8, "dropped"), Still(6, 1.2, None, "pinned"), Still(9, 1.8, 0.7))
    memory = MemoryStatus(episode="e", editable=False, cameras=(), capacity=8, backlog=0, recent=(), bank=late)
    console.say(NOW, memory=memory, graph=graph_status(running={}))
    assert len(console.state.parts(NOW)["memory"]["bank"]) == 4
    ended = {"phase": "ended", "keyframes": (1, 3, 8), "edits": {1: "pin"}}
    console.say(NOW, graph=graph_status(running=ended, memory_period=0.2))
    shown = [(still["number"], still["seconds"], still["edit"]) for still in console.state.parts(NOW)["memory"]["bank"]]
    assert shown == [(1, 0.2, "pinned"), (3, 0.6, ""), (8, 1.6, "")]


def test_a_stop_disarms_a_robot_and_cancels_a_simulation(console):
    assert "stopping" in console.requests.stop()["message"]
    assert (console.stops, [request.do for request in console.asked]) == (1, ["stop"])
    simulated = simulation(running={})
    simulated.requests.stop()
    assert (simulated.stops, [request.do for request in simulated.asked]) == (1, ["cancel"])


def test_a_stop_is_sent_with_no_graph_heard_and_is_not_called_confirmed():
    console = ScriptedConsole()
    console.answers["stop"] = RefusedError("motion is not running")
    with pytest.raises(RefusedError, match="hardware stop"):
        console.requests.stop()
    assert console.stops == 1


def test_a_stop_does_not_claim_to_hold_leaders_that_drive_directly(console):
    console.say(NOW, graph=graph_status(teleoperate=True, direct=True))
    with pytest.raises(RefusedError, match="hardware stop"):
        console.requests.stop()


@pytest.mark.parametrize("request_", [{"do": "arm"}, {"do": "home"}, {"do": "start", "text": "Go."}])
def test_nothing_starts_the_robot_from_an_old_page_or_from_before_a_stop(console, request_):
    for ticket in (NOW - 2.1, NOW + 1):
        with pytest.raises(RefusedError, match="behind"):
            console.requests.serve(request_ | {"ticket": ticket})
    console.requests.stop()
    with pytest.raises(RefusedError, match="stopped since"):
        console.requests.serve(request_ | {"ticket": NOW - 0.1})
    assert not console.did(request_["do"])
    console.now += 0.5
    console.requests.serve(request_ | {"ticket": NOW + 0.1})
    assert (len(console.did(request_["do"])), console.stops) == (1, 1)


def test_an_old_page_may_make_the_arms_wait_and_may_not_release_them(console):
    console.say(NOW, graph=graph_status(running={}))
    console.requests.serve({"do": "correct", "text": "watch"})
    with pytest.raises(RefusedError, match="behind"):
        console.requests.serve({"do": "correct", "text": ""})


def test_a_stop_that_overtakes_an_arm_is_sent_again(console):
    class Overtaken(Future):
        def result(self, timeout=None):
            console.requests.stop()
            return "arming"

    console.answers["arm"] = Overtaken()
    console.requests.serve({"do": "arm", "ticket": NOW})
    assert [request.do for request in console.asked] == ["arm", "stop", "stop"]


def test_an_arm_that_is_not_answered_is_followed_by_a_stop(console, monkeypatch):
    monkeypatch.setattr(operator_requests, "DEADLINE", 0.01)
    console.answers["arm"] = Future()
    with pytest.raises(RefusedError, match="a stop was sent"):
        console.requests.serve({"do": "arm", "ticket": NOW})
    assert console.stops == 1
    assert console.answers["arm"].cancelled()


def test_a_flood_is_refused_and_the_stop_is_not(console):
    for _ in range(operator_requests.MAX_RATE):
        console.requests.serve({"do": "home", "ticket": NOW})
    with pytest.raises(RefusedError, match="in a second"):
        console.requests.serve({"do": "home", "ticket": NOW})
    assert console.requests.stop()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (None, "keys and values"),
        ({"do": "fly"}, "unknown request"),
        ({"do": "start", "text": "/etc/task.yaml"}, "unknown task"),
        ({"do": "start", "text": "arena/04", "seed": -1}, "seed"),
        ({"do": "start", "text": "arena/04", "time_limit": float("nan")}, "time_limit"),
        ({"do": "start", "text": "a" * 2001}, "2000"),
        ({"do": "start", "text": "a\0"}, "NUL"),
        ({"do": "start", "text": "arena/04", "seed": 1_000_000}, "being recorded"),
    ],
)
def test_a_bad_request_names_its_cause_and_reaches_no_node(body, cause):
    console = simulation()
    console.say(NOW, recorder=recorder())
    with pytest.raises(InputError, match=cause):
        console.requests.serve(body and body | {"ticket": NOW})
    assert not console.asked


def test_rates_come_from_counters_and_a_restart_gives_none():
    health = NodeHealth()

    def row(now, **counters):
        return health.rows([NodeReport("n", "ok", "ok", counters)], now)[0]

    assert row(0, calls=10, latency_ms=5).rate is None
    later = row(2, calls=16, latency_ms=5, failed_calls=2, late_answers=0)
    assert (later.rate, later.unit, later.latency_ms, later.troubles) == (3, "calls", 5, "2 failed calls")
    assert row(3, calls=1, latency_ms=5).rate is None


def unpack(message):
    end = 4 + struct.unpack_from("<I", message)[0]
    return json.loads(message[4:end]), message[end:]


def test_a_slow_page_gets_only_the_newest_picture_and_the_rest_are_never_decoded(console):
    connection, asked = PageConnection(console.live), PageMessage(cameras={"eye": 32, "absent": 32})
    console.shoot(0, NOW)
    connection.hear(asked, NOW)
    assert "headline" in unpack(connection.message(NOW))[0]["state"]
    for colour in (50, 100, 200):
        console.shoot(colour, NOW + 0.5)
        assert connection.message(NOW + 0.5) is None
    connection.hear(asked, NOW + 0.5)
    header, jpeg = unpack(connection.message(NOW + 0.5))
    picture = decode_compressed(jpeg)
    assert (header["state"], picture.shape, picture[0, 0, 0]) == ({}, (24, 32, 3), 200)
    assert (console.taken, console.decoded) == (2, 2)
    connection.hear(asked, NOW + 0.625)
    assert console.live.delays == {125: 1}
    console.shoot(0, NOW + 0.7)
    assert connection.message(NOW + 0.8) is None  # it was slow to draw, so it is given a rest
    assert connection.message(NOW + 1)


def test_a_camera_that_is_off_the_screen_is_not_listened_to(console):
    connection = PageConnection(console.live)
    connection.hear(PageMessage(), NOW)
    assert connection.message(NOW)
    assert (console.taken, console.live.cameras.is_watched("eye", NOW)) == (0, False)


def test_a_picture_that_cannot_be_read_is_told_as_such(console):
    console.picture, connection = CameraPicture(NOW, 64, lambda: decode_compressed(b"?")), PageConnection(console.live)
    connection.hear(PageMessage(cameras={"eye": 64}), NOW)
    assert "not a whole JPEG" in unpack(connection.message(NOW))[0]["pictures"][0]["problem"]


def test_the_last_episodes_memory_is_not_shown_as_this_ones(console):
    memory = MemoryStatus(episode="old", editable=False, cameras=(), capacity=1, backlog=0, recent=(), bank=())
    console.say(NOW, graph=graph_status(running={}), memory=memory)
    assert console.state.parts(NOW)["memory"] is None


def test_the_memory_is_asked_for_a_few_stills_at_a_time_and_for_each_once():
    frames, keys, orders = FrameCache(), [FrameKey("e", "eye", number) for number in range(12)], []
    while len(frames.find(keys)) < len(keys):
        orders.append(frames.next_batch())
        frames.add(orders[-1], [b""] * len(orders[-1]))
    assert orders == [keys[:8], keys[8:]]


def test_a_strip_has_each_picture_in_its_place(console):
    console.shoot((250, 0, 0))
    strip = draw_stills(
        [Still(number, 0.2, 0.5) for number in range(7)], [b""] * 6 + [encode_preview(console.picture.load())]
    )
    assert (strip[150, 50, 0] > 240, strip[50, 50, 0] > 240) == (True, False)
