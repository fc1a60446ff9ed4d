"""Against a real checkout, which PREDIMEM_OFFICIAL_ROOT and PREDIMEM_OFFICIAL_PYTHON name. Many minutes on a CPU."""

import contextlib
import json
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from predimem.core.messages import DONE, Observation
from predimem.core.profile import ImageSize
from predimem.data.episode import open_dataset
from predimem_bench.official import fingerprint
from predimem_official import adapter
from predimem_official.checkout import PYTHON_VARIABLE, ROOT_VARIABLE
from predimem_official.environment import SIDE, Benchmark
from predimem_official.expert.solutions import SOLUTIONS
from predimem_official.generation.rollout import expert, roll_out
from predimem_official.inside.host import PAINTERS
from predimem_official.policies import still
from predimem_official.protocols import RATE
from predimem_official.shipped import NAME, PandaPlannerSource, PandaPolicySource
from predimem_official.tasks import NAMES, read_tasks
from support import SUPPORT
from support.export_episodes import read_export
from support.openpi_server import Peer
from support.scripted_panda import Script, fill_the_basket, pour_milk

pytestmark = pytest.mark.skipif(
    not (os.environ.get(ROOT_VARIABLE) and os.environ.get(PYTHON_VARIABLE)),
    reason=f"name a checkout of RoboMemArena in {ROOT_VARIABLE}, and its Python in {PYTHON_VARIABLE}",
)


@pytest.fixture
def paper():
    if (benchmark := Benchmark.find()).protocol_name != "paper":
        pytest.skip("the expert knows the scenes of the protocol paper")
    return benchmark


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


def test_the_expert_does_every_task(tmp_path, paper):
    made = predimem(tmp_path, "generate --suite official --trials 1 --workers 1 --out data")
    assert (list(made["tasks"]), made["missing"]) == (list(NAMES), 0)
    assert made["all"]["yield"] >= 85
    for number, episode in enumerate(open_dataset(tmp_path / "data"), 1):
        if not episode.info.retries:
            assert [span.subtask for span in episode.info.subtasks] == [*(s.text for s in SOLUTIONS[number]), DONE]


def test_a_generated_episode_exports_with_actions_that_do_the_task_upstream(tmp_path, paper):
    predimem(tmp_path, "generate --task official/3 --trials 1 --workers 1 --out data")
    made = predimem(tmp_path, "dataset export data --format lerobot-v2.1 --workers 1 --out export")
    (episode,) = open_dataset(tmp_path / "data")
    assert (episode.info.seed, made["fps"], made["frames"]) == (200, RATE, episode.info.frames)
    (rows,) = read_export(tmp_path / "export")
    states, actions = rows["observation.state"], rows["action"]
    assert (rows["prompt"][0], len(rows["eye_in_hand"])) == ("pick up the cream cheese", len(actions))
    assert predimem(tmp_path, "dataset export data --format qwen-vl --workers 1 --out chat")["samples"] > 10
    with contextlib.closing(paper.start()) as environment:
        assert environment.reset(3, 200, paper.steps).state == pytest.approx(states[0], abs=1e-4)
        assert any(environment.step(action).finished == 2 for action in actions)


def test_the_expert_is_scored_as_a_reference(tmp_path, paper):
    models = "--planner oracle-panda --policy skills-panda"
    report = predimem(tmp_path, f"eval --task official/25 {models} --seed 200 --workers 1")
    assert report["episodes"][0]["seconds"] < 20  # of 100: its score was final
    assert (report["tsr"], report["csr"]) == (100, 100)
    assert report["method"]["planner"]["reads_state"]
    assert report["method"]["policy"]["reads_state"]


def test_the_shipped_pair_does_a_task_as_it_does_under_upstreams_evaluator(tmp_path, paper):
    ours = predimem(tmp_path, f"eval --task official/10 --planner {NAME} --policy {NAME} --seed 900000 --workers 1")
    assert (ours["tsr"], ours["csr"]) == (100, 100)
    benchmark = paper.checkout.root / "evaluation_benchmark"
    package = benchmark / "libero_fork/libero"
    paths = dict.fromkeys(("benchmark_root", "bddl_files", "init_states", "datasets"), str(package))
    (tmp_path / "config.yaml").write_text(json.dumps(paths | {"assets": str(package / "assets")}))
    options = {"planner": NAME, "policy": NAME, "predimem": str(Path(sys.executable).with_name("predimem"))}
    command = [paper.python, "-B", benchmark / "scripts/eval_tasks2_26.py", "--task-id", "10", "--seed", "900000"]
    command += ["--adapter-spec", adapter.__file__, "--adapter-kwargs", json.dumps(options)]
    variables = {"MUJOCO_GL": "egl", **os.environ, "LIBERO_CONFIG_PATH": str(tmp_path)}
    log = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=7200, check=True)
    # Upstream counts from 0, and counts the ten steps that settle the scene.
    theirs = [int(step) - 9 for step in re.findall(r"t=(\d+)\] Stage completed", log.stderr)]
    events = ours["episodes"][0]["events"]
    assert theirs == [round(event["seconds"] * RATE) for event in events if event["kind"] == "stage"]


def test_the_shipped_pair_holds_none_of_upstreams_instructions(paper):
    folders = [source.shipped[0] for source in (PandaPlannerSource, PandaPolicySource)]
    shipped = b" ".join(file.read_bytes() for folder in folders for file in folder.iterdir()).lower()
    assert b"pick up the butter" in shipped
    for task in read_tasks(paper.checkout.root).values():
        assert task.instruction.lower().encode() not in shipped


def test_cheap_physics_and_pictures_stay_near_upstreams(tmp_path, paper):
    figures = predimem(tmp_path, "bench official-data --task official/01")
    assert (figures["failure"], figures["same_stages"]) == ("", True)
    assert figures["drift_mm"] < 15
    assert max(picture["difference"] for picture in figures["pictures"]) < 3


def test_an_item_that_slips_is_picked_up_again(paper):
    slips = iter([[still()] * 15])

    def clumsy(standing, subtask, step):
        return (subtask.startswith("put") and next(slips, None)) or expert(standing, subtask, step)

    with contextlib.closing(paper.start()) as environment:
        rollout = roll_out(environment, 3, 200, clumsy)
    assert (rollout.failure, [rollout.subtasks[step] for step in rollout.retries]) == ("", ["pick up the cream cheese"])


def test_a_picture_does_not_depend_on_the_scenes_that_were_drawn_before(paper):
    size, tasks = ImageSize(width=SIDE, height=SIDE), (1, 3, 7, 10, 25)
    assert len(tasks) > PAINTERS
    with contextlib.closing(paper.start()) as environment:
        states = {task: environment.reset(task, 200, 1, fast=True).configuration for task in tasks}
        first = {task: environment.draw(task, state, "agentview", size) for task, state in states.items()}
        for task in reversed(tasks):
            assert (environment.draw(task, states[task], "agentview", size) == first[task]).all()


def test_an_item_is_taken_from_right_beside_another(paper):
    with contextlib.closing(paper.start()) as environment:
        assert roll_out(environment, 25, 204).failure == ""
