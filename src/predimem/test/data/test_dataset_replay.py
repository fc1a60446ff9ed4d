"""Replaying a planner, and taking its proposals, with a chat server that reads the time from the pictures."""

import base64
import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise

import numpy as np
import pytest

from predimem.core.errors import InputError, PrediMemError
from predimem.core.images import decode_compressed, encode_png
from predimem.data.episode import open_dataset
from predimem.data.episode_info import Intervention, LaterInstruction, Origin, Span
from predimem.data.labels.scores import pooled
from predimem.planner.answer import format_reply
from support.recorded_episodes import RATE, command, printed, write


@cache
def clock(frame):
    return encode_png(np.full((16, 16, 3), frame, np.uint8))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        bank = shown = []
        recent = []
        for part in request["messages"][-1]["content"]:
            if part["type"] == "image_url":
                picture = decode_compressed(base64.b64decode(part["image_url"]["url"].partition(",")[2]))
                shown.append(int(picture[0, 0, 0]))
            elif part["text"].endswith("Newest frames:") or part["text"].startswith("\nFrame 1,"):
                shown = recent
        self.server.calls.append((bank, recent, request))
        text = self.server.answer(recent)
        body = json.dumps({"choices": [{"message": {"content": text}}]}).encode()
        self.send_response(200 if text else 403)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def late(recent):
    """Sees the pour a second late, and keeps the frames 0, 66 and 108."""
    kept = [at for at, frame in enumerate(recent, 1) if frame in (0, 66, 108)]
    return format_reply("pour" if recent[-1] >= 3 * RATE else "pick up the cup", kept)


@pytest.fixture
def server(tmp_path):
    (tmp_path / "predimem.json").write_text('{"image": {"width": 16, "height": 16}, "trained_with": "keyframes"}')
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.calls = late, []
        server.url = f"http://127.0.0.1:{server.server_port}/v1?model=m&manifest={tmp_path}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def counts(report):
    return [
        (report[key]["right"], report[key]["of"])
        for key in ("subtask_accuracy", "keyframe_precision", "keyframe_recall")
    ]


def test_a_planner_builds_its_own_bank_and_is_scored(tmp_path, server):
    write(tmp_path / "a.episode", picture=clock)
    write(tmp_path / "b.episode", picture=clock, cameras=("eye",))
    (tmp_path / "c.episode").write_bytes(b"")
    report = command("replay", tmp_path, "--planner", server.url)
    seen = [(bank, recent[-1]) for bank, recent, _ in server.calls]
    assert seen == [([], 0), ([0], 24), ([0], 54), ([0], 84), ([0, 66], 108), ([0, 66, 108], 114)]
    assert counts(report) == counts(report["episodes"][0]) == [(5, 6), (2, 3), (2, 2)]
    assert report["confusions"] == [{"label": "pour", "answer": "pick up the cup", "calls": 1}]
    assert report["episodes"][0]["keyframes"] == [0, 66, 108]
    assert "needs the camera cam_high" in report["warnings"][0]
    assert "c.episode is damaged" in report["warnings"][1]
    assert counts(command("replay", tmp_path, "--planner", server.url, "--tolerance", 0.1))[2] == (1, 2)
    assert "5/6 83.3" in printed("replay", tmp_path, "--planner", server.url, "--memory", "recent")


def test_a_rollout_is_scored_only_where_the_operator_stepped_in(tmp_path, server):
    stretches = (Intervention(kind="correction", start=60, end=100),)
    write(tmp_path / "a.episode", picture=clock, origin=Origin(format="", name="", rollout=True), stretches=stretches)
    assert counts(command("replay", tmp_path, "--planner", server.url))[0] == (0, 1)


def test_a_bad_answer_is_wrong_and_a_servers_failure_is_no_score(tmp_path, server):
    write(tmp_path / "a.episode", picture=clock)
    server.answer = lambda recent: late(recent) if recent[-1] else "hello"
    report = command("replay", tmp_path, "--planner", server.url)
    assert (counts(report)[0], report["episodes"][0]["failed_calls"]) == ((4, 6), 1)
    server.answer = lambda _: ""
    with pytest.raises(PrediMemError, match="403"):
        command("replay", tmp_path, "--planner", server.url)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["replay"], "no episode can be replayed: the planner needs the camera cam_high, and .* has eye"),
        (["replay", "--planner", "oracle"], "reads no pictures"),
        (["label", "--replace"], "give --planner too"),
        (["label", "--planner", "builtin", "--subtasks", "list.txt"], "did you mean 'pick up the bottle'"),
    ],
)
def test_what_cannot_work_is_refused_before_a_model_loads(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.episode", cameras=("eye",))
    (tmp_path / "list.txt").write_text("Watch\npick up the botle")
    with pytest.raises(InputError, match=message):
        command(*arguments, ".")


def test_an_interval_widens_when_the_errors_lie_in_few_episodes():
    even, lumped = pooled([(45, 50)] * 10), pooled([(50, 50)] * 9 + [(0, 50)])
    assert even.percent == lumped.percent == 90
    assert even.interval == (87.1, 92.3)
    assert lumped.interval[0] < 65


def test_proposals_fill_in_what_is_missing_and_never_overwrite_an_edit(tmp_path, server):
    for name in "ab":
        write(tmp_path / f"{name}.episode", picture=clock, subtasks=(), labelled_by="")
    write(tmp_path / "c.episode", picture=clock)
    (tmp_path / "list.txt").write_bytes("pick up the cup\r\n\r\npour\r\nDone\r\n".encode("utf-16"))

    def slipping(recent):
        # A person saves the file while the model is at work.
        if len(server.calls) == 8:
            with (tmp_path / "labels.csv").open("a") as file:
                file.write("b,subtask,0,wipe\n")
        return format_reply("done", []) if recent[-1] == 24 else late(recent)

    server.answer = slipping
    command("label", tmp_path, "--planner", server.url, "--subtasks", tmp_path / "list.txt")
    request = server.calls[0][2]
    assert "pick up the cup; pour; done" in request["messages"][-1]["content"][0]["text"]
    assert '"enum": ["pick up the cup", "pour", "done"]' in json.dumps(request["response_format"])
    proposed = (Span(start=0, subtask="pick up the cup"), Span(start=108, subtask="pour"))
    command("label", tmp_path)
    first, second, third = (episode.info for episode in open_dataset(tmp_path))
    assert (first.subtasks, first.labelled_by[:19]) == (proposed, "model-labelled by m")
    assert (second.subtasks, third.labelled_by) == ((Span(start=0, subtask="wipe"),), "operator")

    assert command("label", tmp_path, "--planner", server.url, "--replace")["proposed"] == 2
    assert [episode.info.subtasks for episode in open_dataset(tmp_path)] == [proposed, second.subtasks, proposed]


@pytest.fixture
def hosted(server, tmp_path):
    """A model that was never trained as a planner. It sees the pour begin at frame 72, and again at each 256th."""

    def segment(frames):
        due = ["Pour." if frame >= 72 else "pick up the cup" for frame in frames]
        starts = [{"frame": at + 1, "subtask": text} for at, text in enumerate(due) if not at or text != due[at - 1]]
        return json.dumps({"subtasks": starts})

    (tmp_path / "predimem.json").write_text('{"image": {"width": 16, "height": 16}}')
    (tmp_path / "task.yaml").write_text("{name: pour, instruction: Pour., subtasks: [pour, pick up the cup]}")
    server.answer = segment
    return server


def unlabelled(path, seconds=4, **changes):
    write(path, seconds, picture=lambda n: clock(n % 256), subtasks=(), labelled_by="", keyframes=(0, 72), **changes)


def test_a_hosted_model_labels_half_a_minute_in_a_call_and_to_the_keyframe(tmp_path, hosted):
    unlabelled(tmp_path / "a.episode", 90)
    command("label", tmp_path, "--planner", hosted.url, "--task", tmp_path / "task.yaml")
    (spans,) = (episode.info.subtasks for episode in open_dataset(tmp_path))
    assert spans[:2] == (Span(start=0, subtask="pick up the cup"), Span(start=72, subtask="pour"))
    due = [256 * (n // 2) + 72 * (n % 2) for n in range(22)]
    assert all(0 <= span.start - start <= RATE for span, start in zip(spans, due, strict=True))
    assert len(hosted.calls) == 4
    assert all(last[1][-1] == call[1][0] for last, call in pairwise(hosted.calls))
    first, second = (json.dumps(request) for _, _, request in hosted.calls[:2])
    assert '"enum": ["pick up the cup", "pour", "watch", "done"]' in first
    assert "up to frame 1 were: pick up the cup; pour; pick" in second


def test_each_instruction_is_labelled_by_itself_and_wordings_carry_over(tmp_path, hosted):
    unlabelled(tmp_path / "a.episode", instructions=(LaterInstruction(start=72, instruction="Again."),))
    command("label", tmp_path, "--planner", hosted.url)
    assert [span.start for episode in open_dataset(tmp_path) for span in episode.info.subtasks] == [0, 72]
    (_, before, _), (_, after, request) = hosted.calls
    first, *_, last = request["messages"][-1]["content"]
    assert (before[-1] < after[0] == 72, first["text"][:12]) == (True, "Task: Again.")
    assert last["text"].endswith("other recordings: pick up the cup.")


@pytest.mark.parametrize(
    "answer",
    ["Sure!", '{"subtasks": []}', '{"subtasks": ["pour"]}', '{"subtasks": [{"frame": 1, "subtask": "dance"}]}']
    + [json.dumps({"subtasks": [{"frame": frame, "subtask": "pour"}]}) for frame in (0, 99, True)],
)
def test_a_malformed_list_of_subtasks_labels_nothing(tmp_path, hosted, answer):
    unlabelled(tmp_path / "a.episode")
    hosted.answer = lambda _: answer
    with pytest.raises(InputError, match="no subtasks could be proposed"):
        command("label", tmp_path, "--planner", hosted.url, "--task", tmp_path / "task.yaml")
    assert not any(episode.info.subtasks for episode in open_dataset(tmp_path))


def test_labelling_stops_at_its_budget_says_what_it_spent_and_goes_on_later(tmp_path, hosted, cli):
    for name in "abc":
        unlabelled(tmp_path / f"{name}.episode")
    stopped = cli("dataset label . --planner", f"{hosted.url}&call_budget=2")
    assert (stopped.returncode, len(hosted.calls)) == (1, 2)
    assert "server: 2 calls, no tokens reported\nerror: the run has spent its budget of 2 calls" in stopped.stderr
    assert "server: 1 call," in cli("dataset label . --planner", f"{hosted.url}&call_budget=2").stderr
    assert all(episode.info.subtasks for episode in open_dataset(tmp_path))


def test_a_hosted_model_is_replayed_with_the_datasets_subtasks_to_choose_from(tmp_path, hosted):
    write(tmp_path / "a.episode", picture=clock)
    hosted.answer = late
    assert counts(command("replay", tmp_path, "--planner", hosted.url))[0] == (5, 6)
    assert "- pick up the cup\n- pour\n- watch\n- done" in hosted.calls[0][2]["messages"][-1]["content"][0]["text"]
