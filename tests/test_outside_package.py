"""The package of docs/extending.md, installed by pip, adds a suite and a policy with no change to ours."""

import json
import os
import re
import subprocess
import sys

import pytest

from predimem import load_report
from support import REPOSITORY
from support.live_graph import PATIENCE, story

pytestmark = pytest.mark.lockstep

BLOCKS = re.findall(r"```\w+\n(.*?)```", (REPOSITORY / "docs/extending.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    source, folder = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("user")
    for text in BLOCKS:
        if named := re.match(r"# (\S+)\n", text):
            (source / named[1]).parent.mkdir(exist_ok=True)
            (source / named[1]).write_text(text)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", folder / "site", source], check=True
    )
    return folder


def predimem(folder, line):
    command = [sys.executable, "-m", "predimem_cli", *line.removeprefix("predimem ").split()]
    environment = os.environ | {"PYTHONPATH": str(folder / "site")}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_eval_and_the_graph_play_it_alike(folder):
    (commands,) = (text for text in BLOCKS if text.startswith("predimem eval"))
    for line in commands.splitlines():
        predimem(folder, line)
    evaluated, simulated = load_report(folder / "runs/eval"), load_report(folder / "runs/sim")
    assert (evaluated.tsr, evaluated.trials, evaluated.method.policy.name) == (100, 2, "seeker")
    assert story(simulated.episodes[0]) == story(evaluated.episodes[0])
    assert simulated.method == evaluated.method
    assert (folder / "runs/sim/video.mp4").stat().st_size


@pytest.mark.slow
def test_the_other_commands_take_it(folder):
    assert list(json.loads(predimem(folder, "tasks --suite toy --json"))["tasks"]) == ["toy/lamp"]
    checks = json.loads(predimem(folder, "doctor --suite toy --policy seeker --json"))["checks"]
    assert {check["check"] for check in checks if check["status"] == "ok"} >= {"toy", "policy"}

    study = {"suite": "toy", "trials": 2, "validation_trials": 1}
    study["arms"] = {policy: {"planner": "none", "policy": policy} for policy in ("seeker", "idle")}
    (folder / "study.json").write_text(json.dumps(study))
    predimem(folder, "experiment study.json --out study")
    scores = {path: load_report(path) for path in (folder / "study").rglob("result.json")}
    assert {(report.method.policy.name, report.tsr) for report in scores.values()} == {("seeker", 100), ("idle", 0)}

    failed = next(path.parent for path, report in scores.items() if not report.tsr)
    predimem(folder, f"report {failed}")
    assert "toy/lamp" in (failed / "report.html").read_text()
