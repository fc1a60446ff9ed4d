"""`predimem experiment`, from demonstrations to verdicts, on a task of two steps."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from predimem.core.config import read_config
from predimem.core.errors import InputError, PrediMemError
from predimem.core.jobs import runner
from predimem.evaluation.experiments.definition import Definition, define, read_study
from predimem.evaluation.experiments.findings import load_findings
from predimem.evaluation.experiments.folder import ConditionFolder, ExperimentJob
from predimem.evaluation.experiments.write_up import markdown
from predimem.evaluation.results import load_report
from predimem.planner.manifest import PlannerFile
from predimem.runtime.registry import find_suite
from predimem_arena.tasks.catalogue import FILES_VARIABLE
from predimem_cli.experiment import agenda, jobs, methods
from predimem_cli.main import app
from support import SAMPLES
from support.in_process import InlineWorker
from support.short_task import write_short_task

SAMPLE = SAMPLES / "study-v1"
STUDY = """
tasks: [short.yaml]
profile: light.json
demonstrations: 2
trials: 1
validation_trials: 1
recipe:
  image: {width: 32, height: 32}
  vision: {width: 8, depth: 1, merge: 2, steps: 2, batch: 4}
  language: {width: 16, depth: 1, heads: 1, steps: 2, batch: 1, tokens: 64, validations: 1}
arms:
  ours: {paper: {tsr: 40}}
  short: {recipe: {spec: {window: 3}, memory: fifo}, settings: {planner_latency: 0.6}}
  capped: {reuse: short, capacity: 2, early_done: false}
  oracle: {planner: oracle, paper: {tsr: 50}}
  idle: {planner: none, policy: idle}
claims:
  Knowing helps: {better: oracle, worse: ours}
  Acting helps: {better: oracle, worse: idle, score: goal_rate}
plots:
  window: {x: Window, ticks: [3, 5], lines: {ours: [short, ours]}}
states: [ours]
"""


@pytest.fixture
def done(tmp_path, monkeypatch):
    """The jobs that have been done, by workers in this process."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(FILES_VARIABLE, "")
    write_short_task(tmp_path, 12)
    Path("study.yaml").write_text(STUDY)
    for site in (runner.ThisMachine, agenda._Trainers):
        monkeypatch.setattr(site, "start", lambda _: InlineWorker())
    monkeypatch.setattr(runner.ThisMachine, "wait", lambda _, workers, __: workers)
    seen = []
    for kind in (jobs.Train, jobs.Probe, jobs.Play):
        monkeypatch.setattr(kind, "__call__", lambda job, own=kind.__call__: seen.append(type(job)) or own(job))
    return seen


def experiment(line="", **changes):
    Path("changes.json").write_text(json.dumps(changes))
    words = f"experiment study.yaml changes.json --out run --workers 2 --precision fp32 {line}".split()
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def test_a_study_grows_from_a_part_to_the_whole_and_does_nothing_twice(done):
    part = json.loads(experiment("--arm capped --no-evaluation --json"))
    assert done == [jobs.Train, jobs.Play]
    assert [name for name, arm in part["arms"].items() if arm["validation"] or arm["evaluation"]] == ["capped"]
    assert part["claims"]["Knowing helps"]["verdict"] == "not run"

    shown, findings = experiment(), load_findings(Path("run"))
    assert [done.count(kind) for kind in (jobs.Train, jobs.Probe, jobs.Play)] == [2, 1, 10]
    assert [len(list(Path("run/cache").glob(f"{kind}-*"))) for kind in ("pixels", "tower", "features")] == [1, 1, 1]
    short, capped = (load_report(f"run/arms/{name}/evaluation-0").method for name in ("short", "capped"))
    assert (capped.planner, capped.early_done, capped.settings.spec.capacity) == (short.planner, False, 2)
    assert (capped.settings.memory, capped.settings.planner_latency, capped.settings.spec.window) == ("fifo", 0.6, 3)
    oracle = findings.arms["oracle"]
    assert (oracle.validation.runs[0].seeds[0], oracle.evaluation.runs[0].seeds[0]) == (900_000, 1_000_000)
    assert [(own.paper, own.gain.episodes.difference) for own in findings.claims.values()] == [(10, 100), (None, 100)]
    states = findings.arms["ours"].states[0]
    assert len(states.points) == len(states.labels) > 2
    assert "read by oracle and skills" in shown
    assert all(f"({picture.name})" in Path("run/findings.md").read_text() for picture in Path("run").glob("*.png"))
    assert sorted(picture.name for picture in Path("run").glob("*.png")) == ["keyframe-states.png", "window.png"]

    done.clear()
    assert (
        json.loads(experiment("--json", plots={}, states=[]))["claims"]
        == json.loads(findings.model_dump_json())["claims"]
    )
    assert not done
    with pytest.raises(InputError, match=r"short was run with another recipe\.lead"):
        experiment("--arm oracle", arms={"short": {"recipe": {"lead": 1}}})
    shutil.copytree("run/data", "other")
    first, second = sorted(Path("other").glob("*.episode"))
    shutil.copy(first, second)
    with pytest.raises(InputError, match="was trained on other demonstrations"):
        experiment("--data other", arms={"new": {}})

    # A training that fails does not keep a later arm from its scores.
    wild = {"recipe": {"language": {"learning_rate": 1e30}}}
    with pytest.raises(PrediMemError, match="wild/planner-0 failed: the language model loss is not finite"):
        experiment(arms={"wild": wild, "later": {"planner": "oracle", "policy": "idle"}}, states=[])
    assert load_findings(Path("run")).arms["later"].evaluation.trials == 1


@pytest.mark.slow
@pytest.mark.usefixtures("done")
def test_an_arm_trains_on_as_many_demonstrations_as_it_asks_for_and_may_start_from_builtin():
    few = {"demonstrations": 1, "recipe": {"model": "builtin"}}
    recipe = {"language": {"steps": 1, "batch": 1}, "vision": {"steps": 1}}
    Path("study.yaml").write_text(STUDY.partition("recipe:")[0] + json.dumps(recipe).join(["recipe: ", "\n"]))
    experiment("--no-evaluation", arms={"few": few})
    validation = json.loads(Path("run/arms/few/planner-0/validation.json").read_text())
    assert (validation["training_episodes"], validation["held_out_episodes"]) == (1, 0)
    assert len(validation["kept_subtasks"]) > 100


@pytest.mark.usefixtures("done")
def test_recall_reaches_the_table_and_the_plot_also_when_resumed():
    Path("study.yaml").write_text("{tasks: [marathon/orders-1], trials: 1, validation_trials: 1}")
    plot = {"x": "Gap", "ticks": [1, 2], "score": "recall", "lines": {"oracle": ["oracle", "oracle"]}}
    for _ in range(2):
        experiment(arms={"oracle": {"planner": "oracle"}}, plots={"recall": plot})
        score = load_findings(Path("run")).arms["oracle"].evaluation
        assert (score.recall, score.asked, score.unasked) == (100, 3, 0)
        assert "100.0 (44-100) of 3" in Path("run/findings.md").read_text()
        Path("run/recall.png").unlink()


def test_the_teaching_study_gives_both_lines_the_same_demonstrations():
    study = read_study(["teaching"])
    for arms, model in zip(study.plots["demonstrations"].lines.values(), ("builtin", None), strict=True):
        found = [(own.demonstrations, own.recipe.model) for own in (define(study, name) for name in arms)]
        assert found == [(count, model) for count in (5, 10, 20, 40)]


@pytest.mark.parametrize(
    ("line", "arms", "words"),
    [
        ("--arm orakle", {}, "did you mean 'oracle'"),
        ("", {"ours": {"demonstrations": 3}}, "the arm ours: demonstrations .* at most the study's 2"),
        ("", {"idle": {"policy": "lazy"}}, "the arm idle: unknown policy"),
        ("", {"oracle": {"planner": "./gone"}}, "the arm oracle: no planner checkpoint"),
        ("", {"ours": {"recipe": {"cameras": ["cam_low"]}}}, "the arm ours: .*cam_low"),
    ],
)
def test_a_bad_arm_is_refused_before_any_work(done, line, arms, words):
    with pytest.raises(InputError, match=words):
        experiment(line, arms=arms)
    assert not done
    assert not Path("run").exists()


def test_an_untuned_model_is_told_the_subtasks_and_held_to_them(tmp_path):
    methods.write_untuned(PlannerFile(model="owner/name"), find_suite(), ["arena/25"], tmp_path / "untuned.json")
    written = read_config(PlannerFile, tmp_path / "untuned.json", "")
    assert {"done", "put the cheese on the left plate", "put the cheese on the right plate"} < set(written.subtasks)
    assert all(subtask in written.prompt.after_task for subtask in written.subtasks)


def test_version_1_opens():
    findings, arm = load_findings(SAMPLE), ConditionFolder(SAMPLE, "ours")
    assert "| Knowing helps | oracle over ours | 1 | +100.0 (" in markdown(findings, ())
    assert read_study([str(SAMPLE / "study.yaml")]) == findings.study
    assert read_config(ExperimentJob, SAMPLE / "experiment.json", "").tasks == findings.tasks
    assert read_config(Definition, arm.path / "arm.json", "").recipe.language.width == 16
    assert (arm.states(0), arm.cost()) == (findings.arms["ours"].states[0], findings.arms["ours"].cost)


@pytest.mark.slow
@pytest.mark.usefixtures("done")
def test_a_study_that_is_killed_ends_as_an_unbroken_one():
    Path("longer.yaml").write_text("recipe: {language: {steps: 60, validations: 6}}")
    command = [sys.executable, "-m", "predimem_cli", "experiment", "study.yaml", "longer.yaml", "--out"]
    for sign in ("arms/ours/planner-0/work/language.safetensors", "arms/short/validation-0/result.json"):
        with subprocess.Popen([*command, "killed", "--workers", "2"]) as process:
            while process.poll() is None and not Path("killed", sign).exists():
                time.sleep(0.01)
            os.kill(process.pid, signal.SIGKILL)
    ends = []
    for out, workers in (("killed", "2"), ("whole", "1")):
        subprocess.run([*command, out, "--workers", workers], check=True)
        ends.append(load_findings(Path(out)).model_dump(exclude={"arms": {"__all__": {"cost"}}}))
    assert ends[0] == ends[1]  # with the weights' digests
