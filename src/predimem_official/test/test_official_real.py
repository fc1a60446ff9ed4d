"""Against a real checkout, which PREDIMEM_OFFICIAL_ROOT and PREDIMEM_OFFICIAL_PYTHON name. Many minutes on a CPU."""

import contextlib
import json
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from predimem.core.messages import Observation
from predimem_bench.official import fingerprint
from predimem_official.checkout import PYTHON_VARIABLE, ROOT_VARIABLE
from predimem_official.environment import Benchmark
from predimem_official.protocols import RATE
from predimem_official.tasks import NAMES
from support import SUPPORT
from support.openpi_server import Peer
from support.scripted_panda import Script, fill_the_basket, pour_milk

pytestmark = pytest.mark.skipif(
    not (os.environ.get(ROOT_VARIABLE) and os.environ.get(PYTHON_VARIABLE)),
    reason=f"name a checkout of RoboMemArena in {ROOT_VARIABLE}, and its Python in {PYTHON_VARIABLE}",
)


def predimem(folder, arguments):
    command = [sys.executable, "-m", "predimem_cli", *arguments.split(), "--json"]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, timeout=7200, check=True)
    (folder / "output.json").write_text(done.stdout)
    return json.loads(done.stdout)


def test_every_task_resets_steps_and_scores(tmp_path):
    report = predimem(tmp_path, "eval --suite official --policy idle --trials 1 --time-limit 0.5 --workers 1")
    assert (list(report["tasks"]), report["errors"], report["tsr"]) == (list(NAMES), 0, 0)
    assert all(len(episode["stages"]) >= 2 and episode["seconds"] == 0.5 for episode in report["episodes"])
    # Where doing nothing earns a stage, the scorer is wrong, and the result must say so.
    earned = [name for name, score in report["tasks"].items() if score["csr"]]
    assert all(report["task_info"][name]["flawed"] for name in earned)


@pytest.mark.parametrize(
    ("protocol", "task", "write", "outcome"),
    [
        pytest.param("paper", 1, fill_the_basket, "success", id="paper-basket"),
        pytest.param("paper", 16, partial(pour_milk, times=2), "timeout", id="paper-pours"),
        pytest.param("leaderboard", 16, partial(pour_milk, times=2), "success", id="leaderboard-pours"),
        pytest.param("leaderboard", 16, partial(pour_milk, times=3), "violation", id="leaderboard-three-pours"),
    ],
)
def test_the_same_actions_give_upstreams_pixels_and_scores(tmp_path, protocol, task, write, outcome):
    benchmark = Benchmark.find()
    if benchmark.protocol_name != protocol:
        pytest.skip(f"the checkout lacks the scorer of the protocol {protocol}")
    with contextlib.closing(benchmark.start()) as environment:
        write(script := Script(environment, task, benchmark.protocol.seed))
    steps, chunk, actions = len(script.actions), benchmark.protocol.chunk, script.actions + script.actions[-1:] * 20
    shown = []

    def replay(request):
        images = {"agentview": request["observation/image"], "eye_in_hand": request["observation/wrist_image"]}
        shown.append(fingerprint(Observation("", 0, request["observation/state"].astype(np.float64), images)).hex())
        return {"actions": np.array(actions[(len(shown) - 1) * chunk :][:10], np.float32)}

    with Peer(replay) as peer:
        ours = predimem(
            tmp_path, f"eval --task official/{task} --policy {peer.url} --trials 1 --time-limit {steps / RATE}"
        )
    job = {"root": str(benchmark.checkout.root), "protocol": protocol, "task": task, "steps": steps, "chunk": chunk}
    (file := tmp_path / "job.json").write_text(json.dumps(job | {"actions": actions}))
    command = [benchmark.python, "-B", SUPPORT / "upstream_evaluator.py", file]
    subprocess.run(command, cwd=tmp_path, env={"MUJOCO_GL": "egl", **os.environ}, timeout=7200, check=True)
    theirs = json.loads(file.read_text())

    (episode,) = ours["episodes"]
    last = max(round(event["seconds"] * RATE) for event in episode["events"] if event["kind"] == "stage")
    # Upstream's runner for task 1 stops at the goal, and the others go on to the last step.
    calls = -(-last // chunk) if task == 1 else len(shown)
    assert shown[:calls] == theirs["shown"]
    assert len(set(shown)) == -(-steps // chunk)
    assert (ours["csr"], ours["tsr"]) == pytest.approx((theirs["csr"], theirs["tsr"]), abs=0.005)  # ours are rounded
    assert (episode["outcome"], episode["finished"]) == (outcome, script.standing.finished)
    assert episode["finished"] >= 2


def test_an_episode_runs_through_the_graph(tmp_path):
    with Peer(lambda request: {"actions": np.tile([0.5, 0, 0, 0, 0, 0, -1], (10, 1))}) as peer:
        report = predimem(tmp_path, f"sim --task official/20 --policy {peer.url} --time-limit 1.5 --out run")
    (episode,) = report["episodes"]
    assert (episode["outcome"], episode["seconds"]) == ("timeout", 1.5)
    assert report["suite"]["commit"] == Benchmark.find().checkout.commit()
    first, *_, last = (request["observation/state"] for request in peer.requests[1:])  # after the warm-up
    assert last[0] > first[0] + 0.05
    assert (tmp_path / "run" / "video.mp4").stat().st_size


def test_the_bench_shows_both_loops_the_same_pixels(tmp_path):
    figures = predimem(tmp_path, "bench official --steps 60")
    assert (figures["same_pixels"], figures["steps"]) == (True, 60)
    assert figures["speed_ratio"] > 0  # how much is for a quiet machine to say
