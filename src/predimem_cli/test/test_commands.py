"""The commands that need no ROS, run as a user runs them."""

import json
import os
import shutil
import subprocess
import sys
import time

import psutil
import pytest

import predimem
from aloha_bringup import profiles
from predimem import Director
from predimem.data.episode import open_dataset
from predimem.planner.checkpoint import BUILTIN
from support.short_task import write_short_task

COMMAND = [sys.executable, "-m", "predimem_cli"]
TINY_RECIPE = """
image: {width: 32, height: 32}
vision: {merge: 2, width: 8, depth: 1, steps: 5, batch: 8}
language: {width: 16, depth: 1, heads: 2, steps: 5, batch: 1}
"""


def run(arguments, folder, **environment):
    return subprocess.run(
        COMMAND + arguments.split(),
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )


def parsed(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def without_ids(report):
    return [episode | {"episode": ""} for episode in report["episodes"]]


def test_tasks_lists_the_core_suite(cli):
    assert list(parsed(cli("tasks --suite core --json"))["tasks"]) == ["arena/01", "arena/04", "arena/10", "arena/25"]


def test_builtin_solves_the_core_suite_from_pixels(tmp_path):
    report = parsed(run("eval --suite core --seed 900000 --trials 1 --workers 1 --out out --json", tmp_path))
    assert (report["tsr"], report["csr"], report["trials"]) == (100, 100, 4)
    assert not report["method"]["planner"]["reads_state"]
    assert all(episode["keyframes"] and episode["subtasks"][-1] == "done" for episode in report["episodes"])
    assert predimem.load_report(tmp_path / "out").seeds == (900000,)


def test_swapping_banks_swaps_builtins_answers(cli, inline_workers):
    report = parsed(cli("swap --task arena/01 --seed 900000 --trials 1 --json"))
    assert (report["swapped"], report["pairs"]) == (100, 2)


def test_a_killed_evaluation_resumes_to_the_same_episodes(tmp_path, cli):
    options = f"eval {' '.join(write_short_task(tmp_path, 20))} --planner oracle --seed 5 --trials 6"
    cut = subprocess.Popen(
        [*COMMAND, *f"{options} --workers 2 --out cut".split()], cwd=tmp_path, stderr=subprocess.DEVNULL
    )
    while cut.poll() is None and not list(tmp_path.glob("cut/episodes/*.json")):
        time.sleep(0.02)
    workers = psutil.Process(cut.pid).children(recursive=True)
    cut.kill()
    cut.wait()
    kept = {path: path.read_bytes() for path in tmp_path.glob("cut/episodes/*.json")}

    resumed, whole = (parsed(cli(f"{options} --workers 1 --out {out} --json")) for out in ("cut", "whole"))
    assert 0 < len(kept) < 6
    assert all(path.read_bytes() == content for path, content in kept.items())
    assert without_ids(resumed) == without_ids(whole)
    assert (whole["seeds"], whole["tsr_interval"]) == (list(range(5, 11)), [61.0, 100.0])
    assert whole["method"]["planner"]["reads_state"]
    assert "mujoco" in whole["versions"]
    assert workers
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in workers if worker.is_running())


def test_generate_then_train_then_eval(tmp_path, cli, inline_workers):
    made = parsed(cli("generate --task arena/10 --trials 2 --camera cam_high --workers 1 --out data --json"))
    assert made["tasks"]["arena/10"]["episodes"] == 2
    for episode in open_dataset(tmp_path / "data"):
        info = episode.info
        tilt = episode.signals().facts[:, info.facts.index("bottle tilt")]
        pours = [span for span in info.subtasks if span.subtask.startswith("pour")]
        assert (tilt[list(info.keyframes)] > 0.7).sum() == len(pours)
        assert (info.subtasks[0].subtask, info.subtasks[-1].subtask) == ("pick up the bottle", "done")

    (tmp_path / "tiny.yaml").write_text(TINY_RECIPE)
    trained = cli("train planner data --recipe tiny.yaml --memory recent --threads 1 --out tiny")
    assert "language model 5/5" in trained.stderr
    assert "held-out" in trained.stdout
    short = " ".join(write_short_task(tmp_path, 4))
    report = parsed(cli(f"eval {short} --planner tiny --memory recent --no-early-done --seed 7 --trials 1 --json"))
    assert (report["tsr"], report["episodes"][0]["keyframes"]) == (0, [])
    assert "done" not in report["episodes"][0]["subtasks"]
    (director := Director("tiny")).start("Stop. Do not move.")
    assert director.step({"cam_high": next(episode.images("cam_high"))}, 0) == "watch"
    assert "not taught" in director.question


@pytest.mark.parametrize(
    ("arguments", "environment", "words"),
    [
        ("eval --task arena/99", {}, "unknown task 'arena/99'"),
        ("eval --suite cor", {}, "did you mean 'core'"),
        ("eval --planner orcale", {}, "did you mean 'oracle'"),
        ("eval --planner ./absent", {}, "no planner checkpoint"),
        ("eval --planner cut", {}, "00002.safetensors is truncated"),
        ("eval --profile misspelt.yaml", {}, "did you mean 'speed'"),
        ("eval --profile blind.yaml", {}, "needs the camera cam_high"),
        ("eval", {"__EGL_VENDOR_LIBRARY_FILENAMES": "/absent"}, "libegl1"),
        ("eval --planner oracle --out cut", {}, "holds other files"),
        ("eval --trials 0", {}, "--trials"),
        ("eval --trails 3", {}, "--trials"),
        ("generate --seed 999990", {}, "are for evaluation"),
        ("generate --camera cam_low", {}, "cam_low"),
        ("swap --planner oracle", {}, "reads no frames"),
        ("train planner absent", {}, "no .episode files"),
        ("train planner absent --recipe misspelt.yaml", {}, "unknown key"),
    ],
)
def test_bad_input_is_one_line_and_status_2(tmp_path, cli, arguments, environment, words):
    profile = profiles.profile_path(profiles.DEFAULT).read_text()
    (tmp_path / "misspelt.yaml").write_text(profile.replace("speed:", "sped:", 1))
    (tmp_path / "blind.yaml").write_text(profile.replace("cam_high", "cam_low"))
    os.truncate(shutil.copytree(BUILTIN, tmp_path / "cut") / "model-00002-of-00002.safetensors", 100_000)
    done = run(arguments, tmp_path, **environment) if environment else cli(arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr
    assert not (tmp_path / "runs").exists()
