"""The console's decisions, on a clock that the test turns."""

import json
import struct
from concurrent.futures import Future

import pytest

from predimem.core.errors import InputError, RefusedError
from predimem.core.images import decode_compressed, encode_preview
from predimem.data.recording.job import Status
from predimem.memory.status import MemoryStatus, Still
from predimem_console import operator_requests
from predimem_console.health import Health, NodeReport
from predimem_console.image_feeds import draw_stills
from predimem_console.pictures import Album, Key, Shot
from predimem_console.viewer import Viewer, Wish
from support.scripted_console import Stage, graph_status, safety

NOW = 100.0


@pytest.fixture
def stage():
    stage = Stage(lambda: stage.now)
    stage.now = NOW
    stage.say(NOW, graph=graph_status(), safety=safety())
    return stage


def simulation(**status):
    stage = Stage(lambda: NOW)
    stage.say(NOW, graph=graph_status("simulation", **status))
    return stage


def recorder(**changes):
    blank = dict.fromkeys(("blocker", "warning", "subtask", "upcoming", "writer"), "")
    blank |= dict.fromkeys(("seed", "minutes_left", "last")) | {"briefing": (), "streams": (), "seconds": 0, "free": 1}
    return Status(**blank | {"recording": False, "wanted": False, "episode": "episode-000001"} | changes)


def test_the_headline_gives_the_reason_for_a_hold_and_never_an_old_state(stage):
    stage.say(NOW, graph=graph_status(running={"hold": "the policy is silent"}), safety=safety("armed"))
    assert stage.board.headline(NOW).detail == "holding: the policy is silent"
    stage.say(NOW + 5, graph=graph_status())
    assert stage.board.headline(NOW + 5).title == "State unknown"
    assert stage.board.headline(NOW + 10).title == "Graph lost"
    assert all(stage.board.controls(NOW + 10).values())


def test_a_malformed_status_counts_as_silence(stage):
    stage.board.graph.hear('{"version": 2}', NOW + 10)
    assert stage.board.state(NOW + 10)["silent"]["episode"]


def test_each_graph_has_its_own_controls(stage):
    def opened(stage):
        return {name for name, reason in stage.board.controls(NOW).items() if not reason}

    assert opened(stage) == {"start", "arm", "home"}
    stage.say(NOW, safety=safety(blocker="predimem_s2 is not ready"))
    assert opened(stage) == {"start", "home"}
    stage.say(NOW, graph=graph_status(running={}), safety=safety("fault", blocker="clear it first"))
    assert opened(stage) == {"cancel", "correct", "clear"}
    stage.say(NOW, graph=graph_status(teleoperate=True, direct=True), recorder=recorder())
    assert opened(stage) == {"record_start"}
    stage.say(NOW, recorder=recorder(recording=True, upcoming="pour"))
    assert opened(stage) == {"record_next", "record_stop", "record_discard"}
    assert simulation(waiting="laying the table").board.controls(NOW).keys() == {"start", "cancel", "correct"}


def test_a_dead_recorder_is_shown_and_shuts_start(stage):
    stage.say(NOW, graph=graph_status(recorded=True))
    state = stage.board.state(NOW)
    assert state["controls"]["start"] == "the recorder is silent"
    assert state["recorder"]["lines"][0] == "NOT RECORDING: the recorder is silent"
    stage.say(NOW, recorder=recorder(blocker="starting"))
    assert stage.board.controls(NOW)["start"] == "the recorder is not ready: starting"
    stage.say(NOW, recorder=recorder(recording=True, discarding=True))
    controls = stage.board.controls(NOW)
    assert (bool(controls["record_discard"]), controls["record_restore"]) == (True, "")


def test_the_bank_of_an_episode_that_has_ended_is_its_results(stage):
    late = (Still(1, 0.2, 0.9), Still(3, 0.6, 0.8, "dropped"), Still(6, 1.2, None, "pinned"), Still(9, 1.8, 0.7))
    memory = MemoryStatus(episode="e", editable=False, cameras=(), capacity=8, backlog=0, recent=(), bank=late)
    stage.say(NOW, memory=memory, graph=graph_status(running={}))
    assert len(stage.board.state(NOW)["memory"]["bank"]) == 4
    ended = {"phase": "ended", "keyframes": (1, 3, 8), "edits": {1: "pin"}}
    stage.say(NOW, graph=graph_status(running=ended, memory_period=0.2))
    shown = [(still["number"], still["seconds"], still["edit"]) for still in stage.board.state(NOW)["memory"]["bank"]]
    assert shown == [(1, 0.2, "pinned"), (3, 0.6, ""), (8, 1.6, "")]


def test_a_stop_disarms_a_robot_and_cancels_a_simulation(stage):
    assert "stopping" in stage.desk.stop()["message"]
    assert (stage.stops, [request.do for request in stage.asked]) == (1, ["stop"])
    simulated = simulation(running={})
    simulated.desk.stop()
    assert (simulated.stops, [request.do for request in simulated.asked]) == (1, ["cancel"])


def test_a_stop_is_sent_with_no_graph_heard_and_is_not_called_confirmed():
    stage = Stage()
    stage.answers["stop"] = RefusedError("motion is not running")
    with pytest.raises(RefusedError, match="hardware stop"):
        stage.desk.stop()
    assert stage.stops == 1


def test_a_stop_does_not_claim_to_hold_leaders_that_drive_directly(stage):
    stage.say(NOW, graph=graph_status(teleoperate=True, direct=True))
    with pytest.raises(RefusedError, match="hardware stop"):
        stage.desk.stop()


@pytest.mark.parametrize("request_", [{"do": "arm"}, {"do": "home"}, {"do": "start", "text": "Go."}])
def test_nothing_starts_the_robot_from_an_old_page_or_from_before_a_stop(stage, request_):
    for ticket in (NOW - 2.1, NOW + 1):
        with pytest.raises(RefusedError, match="behind"):
            stage.desk.serve(request_ | {"ticket": ticket})
    stage.desk.stop()
    with pytest.raises(RefusedError, match="stopped since"):
        stage.desk.serve(request_ | {"ticket": NOW - 0.1})
    assert not stage.did(request_["do"])
    stage.now += 0.5
    stage.desk.serve(request_ | {"ticket": NOW + 0.1})
    assert (len(stage.did(request_["do"])), stage.stops) == (1, 1)


def test_an_old_page_may_make_the_arms_wait_and_may_not_release_them(stage):
    stage.say(NOW, graph=graph_status(running={}))
    stage.desk.serve({"do": "correct", "text": "watch"})
    with pytest.raises(RefusedError, match="behind"):
        stage.desk.serve({"do": "correct", "text": ""})


def test_a_stop_that_overtakes_an_arm_is_sent_again(stage):
    class Overtaken(Future):
        def result(self, timeout=None):
            stage.desk.stop()
            return "arming"

    stage.answers["arm"] = Overtaken()
    stage.desk.serve({"do": "arm", "ticket": NOW})
    assert [request.do for request in stage.asked] == ["arm", "stop", "stop"]


def test_an_arm_that_is_not_answered_is_followed_by_a_stop(stage, monkeypatch):
    monkeypatch.setattr(operator_requests, "DEADLINE", 0.01)
    stage.answers["arm"] = Future()
    with pytest.raises(RefusedError, match="a stop was sent"):
        stage.desk.serve({"do": "arm", "ticket": NOW})
    assert stage.stops == 1
    assert stage.answers["arm"].cancelled()


def test_a_flood_is_refused_and_the_stop_is_not(stage):
    for _ in range(operator_requests.MAX_RATE):
        stage.desk.serve({"do": "home", "ticket": NOW})
    with pytest.raises(RefusedError, match="in a second"):
        stage.desk.serve({"do": "home", "ticket": NOW})
    assert stage.desk.stop()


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
    stage = simulation()
    stage.say(NOW, recorder=recorder())
    with pytest.raises(InputError, match=cause):
        stage.desk.serve(body and body | {"ticket": NOW})
    assert not stage.asked


def test_rates_come_from_counters_and_a_restart_gives_none():
    health = Health()

    def row(now, **counters):
        return health.rows([NodeReport("n", "ok", "ok", counters)], now)[0]

    assert row(0, calls=10, latency_ms=5).rate is None
    later = row(2, calls=16, latency_ms=5, failed_calls=2, late_answers=0)
    assert (later.rate, later.unit, later.latency_ms, later.troubles) == (3, "calls", 5, "2 failed calls")
    assert row(3, calls=1, latency_ms=5).rate is None


def unpack(message):
    end = 4 + struct.unpack_from("<I", message)[0]
    return json.loads(message[4:end]), message[end:]


def test_a_slow_page_gets_only_the_newest_picture_and_the_rest_are_never_decoded(stage):
    viewer, wish = Viewer(stage.live), Wish(cameras={"eye": 32, "absent": 32})
    stage.shoot(0, NOW)
    viewer.hear(wish, NOW)
    assert "headline" in unpack(viewer.message(NOW))[0]["state"]
    for colour in (50, 100, 200):
        stage.shoot(colour, NOW + 0.5)
        assert viewer.message(NOW + 0.5) is None
    viewer.hear(wish, NOW + 0.5)
    header, jpeg = unpack(viewer.message(NOW + 0.5))
    picture = decode_compressed(jpeg)
    assert (header["state"], picture.shape, picture[0, 0, 0]) == ({}, (24, 32, 3), 200)
    assert (stage.taken, stage.decoded) == (2, 2)
    viewer.hear(wish, NOW + 0.625)
    assert stage.live.delays == {125: 1}
    stage.shoot(0, NOW + 0.7)
    assert viewer.message(NOW + 0.8) is None  # it was slow to draw, so it is given a rest
    assert viewer.message(NOW + 1)


def test_a_camera_that_is_off_the_screen_is_not_listened_to(stage):
    viewer = Viewer(stage.live)
    viewer.hear(Wish(), NOW)
    assert viewer.message(NOW)
    assert (stage.taken, stage.live.cameras.is_watched("eye", NOW)) == (0, False)


def test_a_picture_that_cannot_be_read_is_told_as_such(stage):
    stage.shot, viewer = Shot(NOW, 64, lambda: decode_compressed(b"?")), Viewer(stage.live)
    viewer.hear(Wish(cameras={"eye": 64}), NOW)
    assert "not a whole JPEG" in unpack(viewer.message(NOW))[0]["pictures"][0]["problem"]


def test_the_last_episodes_memory_is_not_shown_as_this_ones(stage):
    memory = MemoryStatus(episode="old", editable=False, cameras=(), capacity=1, backlog=0, recent=(), bank=())
    stage.say(NOW, graph=graph_status(running={}), memory=memory)
    assert stage.board.state(NOW)["memory"] is None


def test_the_memory_is_asked_for_a_few_stills_at_a_time_and_for_each_once():
    album, keys, orders = Album(), [Key("e", "eye", number) for number in range(12)], []
    while len(album.find(keys)) < len(keys):
        orders.append(album.next_order())
        album.add(orders[-1], [b""] * len(orders[-1]))
    assert orders == [keys[:8], keys[8:]]


def test_a_strip_has_each_picture_in_its_place(stage):
    stage.shoot((250, 0, 0))
    strip = draw_stills(
        [Still(number, 0.2, 0.5) for number in range(7)], [b""] * 6 + [encode_preview(stage.shot.load())]
    )
    assert (strip[150, 50, 0] > 240, strip[50, 50, 0] > 240) == (True, False)
