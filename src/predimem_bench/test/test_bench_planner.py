import json

import pytest
import torch
from typer.testing import CliRunner

from predimem.core.errors import InputError
from predimem.planner.manifest import Manifest
from predimem_bench.planner import models, timing
from predimem_bench.planner.answers import load_recording
from predimem_cli.commands.bench import app
from support.chat_server import Server

ANSWERS = [said for episode in load_recording().episodes for said in episode.answers]


@pytest.mark.parametrize("model", ["tiny", "builtin"])
def test_both_sides_give_the_recorded_answers_and_the_ratios_follow_from_their_times(model, monkeypatch):
    monkeypatch.setattr(models, "TWO_CAMERAS", Manifest(cameras=("a", "b"), image={"width": 64, "height": 64}))
    done = CliRunner().invoke(app, f"planner --model {model} --seconds 0 --keyframes 2 --json", catch_exceptions=False)
    bench = json.loads(done.stdout)
    plain, (none, some, twice) = bench["plain"], bench["ours"]
    assert [(side["keyframes"], side["calls"]) for side in (plain, none, some, twice)] == [
        (2, 1),
        (0, 3),
        (2, 3),
        (4, 3),
    ]
    assert bench["work_ratio"] == plain["work_ms"] / some["work_ms"]
    assert bench["latency_ratio"] == plain["work_ms"] / some["latency_ms"]
    assert bench["growth"] == twice["work_ms"] / none["work_ms"]


def counting(per_image):
    def reply(handler):
        request = handler.server.requests[-1]
        usage = {"prompt_tokens": 50 + per_image * len(pictures(request)), "completion_tokens": request["max_tokens"]}
        handler.answer(200, {"model": "peer", "usage": usage})

    return reply


def pictures(request):
    return [part["image_url"]["url"] for part in request["messages"][-1]["content"] if "image_url" in part]


def test_a_server_gets_the_same_bank_new_frames_and_our_answers_lengths_unless_it_tiles_them(monkeypatch):
    monkeypatch.setattr(models, "TWO_CAMERAS", Manifest(image={"width": 64, "height": 64}))
    line = "planner --model tiny --seconds 0 --keyframes 2 --json --server "
    with Server(counting(6)) as server:
        bench = json.loads(CliRunner().invoke(app, line + server.url, catch_exceptions=False).stdout)
    (side,), usual = bench["servers"], server.requests[-3:]
    assert side["latency_ratio"] == side["usual"]["latency_ms"] / bench["ours"][1]["latency_ms"]
    assert (side["model"], side["read_tokens"], side["usual"]["calls"]) == ("peer", 50 + 6 * 7, 3)
    assert side["written_tokens"] == pytest.approx(sum(request["max_tokens"] for request in usual) / 3)
    assert all(request["ignore_eos"] and request["max_tokens"] > 10 for request in usual)
    assert len({pictures(request)[0] for request in usual}) == 1
    assert len({picture for request in usual for picture in pictures(request)[2:]}) == 15
    assert [len(pictures(request)) for request in server.requests[3:9]] == [2, 3, 4, 5, 6, 7]
    with Server(counting(12)) as server, pytest.raises(InputError, match="12 tokens for an image, and our planner 6"):
        CliRunner().invoke(app, line + server.url, catch_exceptions=False)


@pytest.mark.parametrize("calls", [3, 10, 120, 999])
def test_a_short_run_changes_and_nominates_as_often_as_the_episodes_did(calls):
    stretch = timing.typical_stretch(ANSWERS, calls)
    assert len(stretch) == min(calls + 1, len(ANSWERS))
    assert timing._habits(stretch) == pytest.approx(timing._habits(ANSWERS), abs=0.15)


def test_a_nomination_costs_a_new_keyframe_and_the_bank_keeps_its_size():
    story = timing._Story(Manifest(), "go", 4)
    before, _ = story.opening(4, ANSWERS[0])
    kept = before.recent
    for query, said in story.calls(4, ANSWERS):
        assert len(query.keyframes) == 4
        assert [frame for frame in query.keyframes if frame not in before.keyframes] == kept
        before, kept = query, [query.recent[position - 1] for position in said.positions]


@pytest.mark.parametrize(("shape", "billions"), [("2b", 2.13), ("4b", 4.44), ("8b", 8.77)])
def test_the_shapes_have_the_published_sizes(shape, billions, monkeypatch):
    monkeypatch.setattr(models, "place", lambda *_: (torch.device("meta"), torch.bfloat16))
    network = models.bench_network(shape, None, load_recording())
    assert round(network.model.num_parameters() / 1e9, 2) == billions
