"""The commands on the official suite, against the stand-in checkout."""

import ast
import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from aloha_bringup.profiles import find_profile
from predimem.core.seeds import trained_on
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.results import load_report
from predimem_cli.main import main
from predimem_official import inside, tasks
from predimem_official.checkout import ASSETS, PYTHON_VARIABLE, ROOT_VARIABLE
from predimem_official.protocols import EVALUATION_SEEDS
from predimem_official.shipped import NAME, PandaPlannerSource, PandaPolicySource
from support.fake_checkout import StandIn, wander
from support.openpi_server import Peer


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    monkeypatch.chdir(tmp_path)
    for variable in (ROOT_VARIABLE, PYTHON_VARIABLE):
        monkeypatch.delenv(variable, raising=False)

    def call(arguments, *more):
        monkeypatch.setattr(sys, "argv", ["predimem", *arguments.split(), *map(str, more)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code or 0, *capfd.readouterr()

    return call


def test_a_crash_is_an_error_and_the_evaluation_resumes(run, tmp_path, monkeypatch):
    monkeypatch.setattr("predimem.core.jobs.runner.ATTEMPTS", 1)  # each costs a new worker
    stand_in = StandIn(tmp_path)
    commit = stand_in.commit()
    stand_in.break_at({105: "die"})
    with Peer(wander, {"predimem": {"seeds": {"official/16": [[100, 104]]}}}) as peer:
        command = f"eval --task Official/16 --policy {peer.url} --trials 2 --time-limit 1 --workers 1 --out run"
        status, out, err = run(f"{command} --json", *stand_in.options)
        report = json.loads(out)
        assert (status, report["errors"], report["trials"], report["tsr"]) == (1, 1, 1, 100)
        assert "killed by signal 9" in report["episodes"][1]["reason"]
        assert "predimem doctor --suite official" in err

        stand_in.break_at({})
        stand_in.forget()
        status, out, _ = run(command, *stand_in.options)
    report = load_report(tmp_path / "run")
    assert (status, report.errors, report.trials, report.seeds) == (0, 0, 2, (104, 105))
    assert [reset["seed"] for reset in stand_in.log("seed")] == [105]
    assert (report.suite["protocol"], report.suite["commit"], report.suite["mujoco"]) == ("paper", commit, "2.3.7")
    assert all(words in report.suite["departures"] for words in ("seeds 104 to 105", "20 steps", "other files"))
    assert "overlap" not in report.suite  # the policy has named its seeds
    info = report.task_info["official/16"]
    assert (info.flawed, info.trained_on) == (True, (104,))
    assert all(words in " ".join(out.split()) for words in ("official/16 *", "always 0", "1 of these 2 seeds", commit))
    assert "every stage was finished, in order, in 0.0 % (0-66)" in out  # although TSR is 100


def test_the_shipped_pair_saw_no_evaluation_seed_and_holds_in_a_strange_scene(run, tmp_path):
    stand_in, pair = StandIn(tmp_path), "--planner builtin-panda --policy builtin-panda"
    status, out, _ = run(f"eval --task official/4 {pair} --time-limit 1 --workers 1 --json", *stand_in.options)
    report = json.loads(out)
    assert (status, report["errors"]) == (0, 0)
    assert "question" in [event["kind"] for event in report["episodes"][0]["events"]]
    assert not any(any(action[:6]) for action in stand_in.actions())
    for seeds in (PandaPlannerSource(NAME).info.seeds, PandaPolicySource(NAME, find_profile("panda")).info.seeds):
        assert set(seeds) == set(tasks.NAMES)
        assert not any(trained_on(seeds, task, seed) for task in seeds for seed in EVALUATION_SEEDS)


@pytest.mark.parametrize(
    ("protocol", "seeds", "steps", "overlap"),
    [("paper", range(104, 105), 2000, True), ("leaderboard", range(50, 100), 2500, False)],
)
def test_a_protocol_fixes_seeds_and_steps(tmp_path, protocol, seeds, steps, overlap):
    suite = StandIn(tmp_path, protocol).suite()
    with Peer() as peer:
        work = Evaluate.prepare(suite, find_profile("panda"), policy=peer.url)
    facts = work.conditions([], suite.seeds(None, None))[0].suite
    assert (facts["protocol"], facts["commit"]) == (protocol, "unknown")
    assert (suite.seeds(None, None), suite.benchmark.steps) == (seeds, steps)
    assert ("overlap" in facts) == overlap
    assert not any(word in facts.get("departures", "") for word in ("seed", "steps"))
    assert [suite.describe(name).flawed for name in ("official/01", "official/20")] == [False, True]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("eval --suite official", "no default policy; give --policy as builtin-panda, skills-panda, idle, or"),
        ("eval --suite official --policy builtin-panda?chunking=rtc", "takes no options"),
        ("eval --suite official --policy skills", "skills reads the state of the arena suite"),
        ("sim --task official/4 --policy idle --planner oracle", "oracle reads the state"),
        ("eval --suite official --policy ws://127.0.0.1:1?layout=aloha", "take layout= out"),
        ("eval --suite official --policy builtin", "gives joint targets, and the robot panda takes hand deltas"),
        ("eval --suite official --policy idle --protocol leaderboard", "lacks the scorer of the protocol leaderboard"),
        ("eval --suite official --policy idle --protocol papr", "did you mean 'paper'"),
        ("eval --suite official --policy idle --profile cobot_magic_sim", "start from a copy of panda"),
        ("eval --suite official --policy idle --perturb", "--perturb is not for"),
        ("eval --suite official --policy idle --time-limit nan", "time limit must be"),
        ("eval --suite official --policy idle --no-early-done", "--no-early-done is not for"),
        ("eval --suite official --task arena/04", "separate runs"),
        ("eval --task official/27", "official/01 to official/26"),
        ("eval --task arena/04", "--official-root is not for the arena suite"),
        ("sim --task official/4 --policy idle --clock realtime", "--clock is not for"),
    ],
)
def test_what_cannot_be_played_is_refused(run, tmp_path, arguments, words):
    status, out, err = run(arguments, *StandIn(tmp_path).options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("protocol", "arguments", "words"),
    [
        ("paper", "--suite official --seed 0", "seeds 50 to 199 are for"),
        ("paper", "--task official/4 --seed 199 --trials 1", "seeds 50 to 199 are for"),
        ("paper", "--suite official --grasps skills", "--grasps is not for the official suite"),
        ("paper", "--suite official --policy builtin", "the robot panda takes hand deltas"),
        ("paper", "--suite official --camera cam_high", "agentview"),
        ("paper", "--suite official --profile cobot_magic_sim", "start from a copy of panda"),
        ("paper", "--suite official --task arena/04", "separate runs"),
        ("leaderboard", "--suite official", "run `git checkout 9833a7d`"),
    ],
)
def test_what_cannot_be_generated_is_refused(run, tmp_path, monkeypatch, protocol, arguments, words):
    stand_in = StandIn(tmp_path, protocol)
    monkeypatch.setenv(ROOT_VARIABLE, str(stand_in.root))
    monkeypatch.setenv(PYTHON_VARIABLE, str(stand_in.python))
    status, out, err = run(f"generate {arguments}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err
    assert not (tmp_path / "runs").exists()


def test_a_wrong_path_or_python_is_named_with_the_remedy(run, tmp_path):
    good, later = StandIn(tmp_path / "good"), StandIn(tmp_path / "later", "leaderboard", mujoco="4.2.0")
    (tmp_path / "text").write_text("no program")
    (tmp_path / "text").chmod(0o755)
    for options, words in [
        ([], f"git clone .* {ROOT_VARIABLE}"),
        (["--official-root", "nowhere"], "no folder nowhere; name"),
        (["--official-root", tmp_path], "no checkout of RoboMemArena"),
        (good.options[:2], f"Python of its own.*{PYTHON_VARIABLE}"),
        ([*good.options[:3], "nothing"], "no Python at nothing"),
        ([*good.options[:3], tmp_path / "text"], "cannot run .*text"),
        ([*good.options[:3], shutil.which("false")], "did not start: .* status 1; check"),
        (later.options, "mujoco 4.2.0, on which .*pip install .*mujoco==2.3.7"),
        ([*later.options, "--protocol", "paper"], "lacks the scorer of the protocol paper; run `git checkout 9833a7d`"),
    ]:
        status, _, err = run("eval --suite official --policy idle", *options)
        assert status == 2
        assert re.search(words, err), err
    (good.root / tasks.FILE).write_text('{"tasks": [')
    assert "does not describe the 26 tasks" in run("eval --suite official --policy idle", *good.options)[2]


def test_doctor_checks_the_checkout_and_finds_a_missing_asset(tmp_path):
    stand_in = StandIn(tmp_path, "leaderboard")
    commit = stand_in.commit()
    suite, profile = stand_in.suite(), find_profile("panda")
    findings = list(suite.examine(profile))
    assert [(found.subject, found.status) for found in findings] == [
        (subject, "ok") for subject in ("checkout", "assets", "python", "scene")
    ]
    assert commit in findings[0].detail
    (stand_in.root / ASSETS / "table.png").unlink()
    checkout, assets, _, scene = suite.examine(profile)
    assert f"{commit}-modified" in checkout.detail
    for found in (assets, scene):
        assert (found.status, "table.png" in found.detail, "git checkout" in found.remedy) == ("failed", True, True)


def test_tasks_come_from_the_checkout(run, tmp_path, monkeypatch):
    monkeypatch.setenv(ROOT_VARIABLE, str(StandIn(tmp_path).root))
    listed = json.loads(run("tasks --suite official --json")[1])["tasks"]
    assert (list(listed), listed["official/02"]["summary"]) == (list(tasks.NAMES), "Do [task] 2.")
    assert "Do [task] 26." in run("tasks --suite official")[1]


def test_the_bench_draws_a_fifth_of_upstreams_frames(run, tmp_path):
    stand_in = StandIn(tmp_path)
    status, out, _ = run("bench official --steps 20 --json", *stand_in.options)
    figures = json.loads(out)
    assert (status, figures["same_pixels"], figures["steps"], figures["policy_calls"]) == (0, True, 20, 4)
    assert figures["speed_ratio"] == figures["upstream"]["seconds"] / figures["predimem"]["seconds"]
    actions = stand_in.actions()
    assert actions[:30] == actions[30:]
    assert len(stand_in.log("camera")) == 2 * (1 + 4) + 2 * (1 + 30)


def test_what_runs_under_the_checkouts_python_stands_alone():
    installed = ("robosuite", "numpy", "mujoco", "cv2", "PIL")  # and what it requires
    for file in Path(inside.__file__).parent.glob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text(), feature_version=(3, 8))))
        names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
        assert {name.partition(".")[0] for name in names} <= {*sys.stdlib_module_names, *installed} - {"pickle"}
