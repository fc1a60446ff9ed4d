"""Several workers on one policy server and one planner server; and `predimem bench eval`."""

import json
import os
import threading
import zlib
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from typer.testing import CliRunner

from aloha_bringup.profiles import find_profile
from predimem.core.errors import InputError
from predimem.evaluation.jobs import Evaluate
from predimem.planner.answer import format_reply
from predimem.planner.checkpoint import BUILTIN
from predimem.runtime.registry import find_planner, find_suite, find_tasks
from predimem_arena.tasks.catalogue import FILES_VARIABLE, get_task
from predimem_cli.main import app
from support.chat_server import Server, completion
from support.openpi_server import ALOHA, Peer
from support.short_task import write_short_task

WORKERS = int(os.environ.get("PREDIMEM_TEST_WORKERS", "2"))


@pytest.fixture(autouse=True)
def _no_tasks(monkeypatch):
    monkeypatch.setenv(FILES_VARIABLE, "")


def command(*words):
    return json.loads(CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False).stdout)


class PlannerServer(ThreadingHTTPServer):
    """Its subtask is a digest of the whole request. It answers nobody until every worker has asked."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.everyone = [], threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.everyone.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(digest := zlib.crc32(self.rfile.read(int(self.headers["Content-Length"]))))
        if len(self.server.requests) >= WORKERS:
            self.server.everyone.set()
        assert self.server.everyone.wait(200)
        body = json.dumps({"choices": [{"message": {"content": format_reply(f"do {digest}", [1])}}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def digest_of(request):
    return zlib.crc32(request["prompt"].encode() + request["state"].tobytes() + request["images"]["cam_high"].tobytes())


def wander(request):
    """Anything of another episode's in a request moves the arm elsewhere, and so changes every later request."""
    actions = np.tile(request["state"], (50, 1))
    actions[:, 7] += np.linspace(0, np.random.default_rng(digest_of(request)).uniform(-0.3, 0.3), 50)
    return {"actions": actions}


def test_workers_that_share_servers_mix_nothing_between_episodes(tmp_path):
    options, seeds = write_short_task(tmp_path, 2.5), range(2 * WORKERS)
    with PlannerServer() as chat, Peer(wander) as peer:
        (tmp_path / "predimem.json").write_text('{"trained_with": "keyframes"}')  # so that it has words of its own
        planner, policy = f"http://127.0.0.1:{chat.server_port}/v1?model=m&manifest={tmp_path}", f"{peer.url}{ALOHA}"
        options += ["--planner", planner, "--policy", policy, "--seed", 0, "--trials", len(seeds)]
        words = ["eval", *options, "--workers", WORKERS, "--out", tmp_path / "out", "--json"]
        done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert f"planner's server: {len(chat.requests)} calls" in done.stderr
        together = json.loads(done.stdout)["episodes"]
        asked = sorted(chat.requests), sorted(map(digest_of, peer.requests))
        chat.requests.clear()
        peer.requests.clear()

        # One at a time and backwards, so that each episode follows another than it did.
        profile = find_profile(str(tmp_path / "light.json"))
        work = Evaluate.prepare(find_suite(), profile, planner, policy)
        alone = [work(("lab/short", seed)).result for seed in reversed(seeds)][::-1]
        work.load()[1].reset()
    assert [e | {"episode": ""} for e in together] == [e.model_dump(mode="json") | {"episode": ""} for e in alone]
    assert asked == (sorted(chat.requests), sorted(map(digest_of, peer.requests)))
    assert len({episode.subtasks for episode in alone}) == len(seeds)
    assert len(set(asked[1])) >= 4 * len(seeds)


def test_an_untrained_model_is_offered_the_tasks_subtasks_and_a_spent_budget_is_no_score(tmp_path):
    write_short_task(tmp_path, 4)
    suite, (task,) = find_tasks([str(tmp_path / "short.yaml")], None)
    with Server(completion(format_reply("pick up the butter", []))) as chat:
        work = Evaluate.prepare(suite, find_profile(str(tmp_path / "light.json")), f"{chat.url}?call_budget=2", "idle")
        result = work((task, 0)).result
    listed = "\n- pick up the butter\n- put the butter on the plate\n- watch\n- done"
    assert [r["messages"][-1]["content"][0]["text"].endswith(listed) for r in chat.requests] == [True, True]
    assert (result.scored, "budget of 2 calls" in result.reason) == (False, True)


@pytest.mark.parametrize("name", ["fetch", "count", "orders", "recover"])
def test_the_subtasks_that_are_offered_solve_any_story_of_a_long_marathon(name):
    task = get_task(f"marathon/{name}-5")
    needed = {text for story in range(200, 220) for text in task.subtasks(story)}
    assert needed <= set(find_suite().vocabulary(task.name, None).known)


def test_a_worker_refuses_a_planner_that_it_lacks_or_that_has_changed(tmp_path, monkeypatch):
    profile = find_profile("cobot_magic_sim")
    work = Evaluate.prepare(find_suite(), profile, "builtin", "idle")
    method = work.method
    with pytest.raises(InputError, match="needs the same folder"):
        replace(work, planner=find_planner(str(tmp_path / "absent"))).load()
    other = method.model_copy(update={"planner": method.planner.model_copy(update={"sha256": "0" * 64})})
    with pytest.raises(InputError, match="not the one that this run began with"):
        replace(work, method=other).load()
    monkeypatch.chdir(BUILTIN.parent)
    portable = [find_planner(spec).portable().spec for spec in (f"./{BUILTIN.name}", "owner/model", "builtin")]
    assert portable == [str(BUILTIN), "owner/model", "builtin"]


def test_the_benchmark_counts_simulated_seconds(tmp_path):
    options = [*write_short_task(tmp_path, 2), "--planner", "oracle", "--trials", 2, "--workers", 1]
    bench = command("bench", "eval", *options)
    assert (bench["episodes"], bench["simulated_seconds"], bench["workers"], bench["tsr"]) == (2, 4, 1, 0)
    assert bench["tasks"]["lab/short"]["realtime_factor"] == bench["realtime_factor"] >= bench["overall_factor"]
