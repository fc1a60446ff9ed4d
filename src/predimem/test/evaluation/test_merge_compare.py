"""Evaluations of a suite whose episodes cost nothing: errors, resuming, shards, merging and comparing."""

import csv
import json
import math
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.testing import CliRunner

from aloha_bringup.profiles import find_profile
from predimem.core.errors import InputError, PrediMemError
from predimem.core.jobs.shards import WHOLE, Plan, Shard
from predimem.core.jobs.worker import CrashError
from predimem.evaluation import run
from predimem.evaluation.comparison import paired_interval, sign_test
from predimem.evaluation.folder import Played, crashed
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.results import load_report
from predimem.runtime.registry import find_suite
from predimem.runtime.suite import RealScene, TaskInfo
from predimem_arena.tasks.catalogue import FILES_VARIABLE
from predimem_cli.commands.evaluate import announce
from predimem_cli.main import app
from predimem_cli.tables import Meter, print_report
from support import SAMPLES
from support.short_task import write_short_task

SAMPLE = SAMPLES / "shard-v1"
PROFILE = find_profile("cobot_magic_sim")
PLAN = Plan(tasks=["toy/a", "toy/b", "toy/c"], seed=0, trials=4)


@dataclass(frozen=True)
class Toy(RealScene):
    """Seeds under `wins` succeed, and the others finish one stage of two."""

    wins: int = 2
    crashes: tuple = ()
    faults: tuple = ()  # seeds
    commit: str = "abc"
    sha256: str = ""
    says_done: bool = True

    def facts(self):
        return {"commit": self.commit}

    def describe(self, task):
        return TaskInfo(category="counting" if task == "toy/c" else "occlusion", sha256=self.sha256)

    def play(self, trial):
        if trial in self.crashes:
            raise CrashError("the world fell over")
        if trial[1] in self.faults:
            return Played(crashed(trial, "the server is away"))
        won = trial[1] < self.wins
        done = won and self.says_done
        fields = {"success": done, "outcome": "success" if done else "timeout", "goal_reached": won}
        fields |= {"stages": ("x", "y"), "finished": 1 + won}
        return Played(crashed(trial, "=1+1").model_copy(update=fields), repr(trial).encode())


class EvaluateToy(Evaluate):
    def __call__(self, trial):
        return self.suite.play(trial)


@pytest.fixture(autouse=True)
def _inline(tmp_path, monkeypatch, inline_workers):
    monkeypatch.chdir(tmp_path)


def evaluate(out, shard=WHOLE, plan=PLAN, planner="none", **suite):
    work = EvaluateToy(**vars(Evaluate.prepare(find_suite(), PROFILE, planner, "idle")) | {"suite": Toy(**suite)})
    with Meter() as meter:
        return run.evaluate(work, plan, shard, Path(out), meter, workers=2, ray=None)


def command(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_a_crash_is_an_error_and_only_errors_and_damage_are_played_again():
    report = evaluate("out", crashes=(("toy/c", 0),))
    assert (report.trials, report.errors, report.tsr) == (11, 1, 45.45)
    assert [(name, score.trials, score.tsr) for name, score in report.categories.items()] == [
        ("occlusion", 8, 50),
        ("counting", 3, 33.33),
    ]
    with pytest.raises(PrediMemError, match=r"1 of 12 .* toy/c seed 0 \(crashed 3 times: the world fell over"):
        announce(report, Path("out"), as_json=False)
    episodes = rows("out/episodes.csv")
    assert [episodes[at]["success"] for at in (0, 2, 8)] == ["1", "0", ""]
    assert episodes[0]["reason"] == "'=1+1"
    assert [(row["level"], row["tsr"]) for row in rows("out/scores.csv")[-2:]] == [
        ("category", "33.33"),
        ("all", "45.45"),
    ]

    Path("out/episodes/toy-a-0000003.json").write_text("")
    # Whatever is played now succeeds.
    again = evaluate("out", wins=9)
    assert (again.trials, again.errors, sum(episode.success for episode in again.episodes)) == (12, 0, 7)


def test_faults_in_a_row_stop_a_shard_with_their_cause_and_do_not_block_its_other_episodes():
    with pytest.raises(PrediMemError, match=r"3 errors in a row \(the server is away"):
        evaluate("out", Shard(1, 2), Plan(tasks=PLAN.tasks, seed=0, trials=6), faults=(0,))
    assert (load_report("out").trials, load_report("out").errors) == (0, 3)
    with pytest.raises(InputError, match="shard 1/2 is unfinished"):
        command("merge out --out all")
    evaluate("good")
    with pytest.raises(InputError, match=r"every pair has an error.*the server is away"):
        command("compare good out")
    again = evaluate("out", Shard(1, 2), Plan(tasks=PLAN.tasks, seed=0, trials=6), faults=(0,))
    assert (again.trials, again.errors) == (6, 3)
    assert "the first is toy/a seed 0: the server is away" in command("compare good out")


@pytest.mark.parametrize("count", [3, 13])
def test_merged_shards_are_the_whole_run_byte_for_byte(count):
    whole = evaluate("whole")
    evaluate("parts/1", Shard(1, count), Plan(tasks=PLAN.tasks, seed=50, trials=2))  # left over, and no part of it
    for number in range(1, count + 1):
        evaluate(f"parts/{number}", Shard(number, count))
    shutil.copytree("parts/2", "twice")
    for _ in range(2):
        assert json.loads(command("merge parts twice --out parts/all --json")) == whole.model_dump(mode="json")
        assert files("parts/all") == files("whole")


def test_a_missing_shard_is_named_and_a_partial_merge_can_be_completed():
    evaluate("1", Shard(1, 3), crashes=(("toy/a", 0),))
    evaluate("3", Shard(3, 3))
    with pytest.raises(InputError, match="shard 2/3 is missing"):
        command("merge 1 3 --out all")
    assert not Path("all").exists()
    with pytest.raises(PrediMemError, match="1 of 8 episodes are errors"):
        command("merge 1 3 --out all --partial")
    evaluate("1", Shard(1, 3))
    assert "seeds 0 to 3" in command("merge 1 3 --out all --partial")
    assert evaluate("all") == evaluate("whole")


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"planner": "oracle"}, "differ in method.planner.name"),
        ({"commit": "def"}, "differ in suite.commit"),
        ({"sha256": "edited"}, "another file for the task toy/a"),
        ({"wins": 3}, "tell of one seed differently"),
    ],
)
def test_runs_that_do_not_belong_together_are_not_merged(other, words):
    evaluate("a")
    evaluate("b", **other)
    with pytest.raises(InputError, match=words):
        command("merge a b --out all")
    assert not Path("all").exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("merge absent --out all", "not a folder"),
        ("merge a/episodes --out all", "holds no evaluation.json"),
        ("merge a --out a/all", "count twice"),
        ("merge a data --out all", "different commands"),
        ("merge a --out b", "holds a shard"),
        ("merge b --out all", "shard 1/2 is missing"),
        ("compare a b", "no task and seed is scored in both"),
        ("compare a absent", "cannot read"),
        ("eval --planner oracle --ray local", "must be the HOST:PORT"),
        ("eval --planner oracle --ray ray://127.0.0.1:1", "must be the HOST:PORT"),
    ],
)
def test_bad_input_is_refused(line, words):
    evaluate("a", plan=Plan(tasks=["toy/a"], seed=9, trials=1))
    evaluate("b", Shard(2, 2))
    Path("data").mkdir()
    Path("data/dataset.json").write_text("{}")
    with pytest.raises(InputError, match=words):
        command(line)
    assert not Path("runs").exists()


def test_merged_datasets_are_the_whole_one(monkeypatch):
    monkeypatch.setenv(FILES_VARIABLE, "")
    generate = f"generate {' '.join(write_short_task(Path(), 20))} --grasps skills --trials 2 --out"
    for words in ("whole", "parts/0 --shard 0/2", "parts/1 --shard 1/2"):
        command(f"{generate} {words}")
    assert json.loads(command("merge parts --out all --json"))["tasks"]["lab/short"]["episodes"] == 2
    assert files("all") == files("whole")
    next(Path("whole").glob("*.episode")).write_text("other")
    with pytest.raises(InputError, match=r"\.episode differ"):
        command("merge parts whole --out all")


def test_a_version_1_shard_merges_and_keeps_its_versions():
    command(f"merge {SAMPLE} --out all --partial")
    report = load_report("all")
    assert (report.trials, list(report.categories), report.versions["python"]) == (1, ["sequence"], "3.11.7")


def test_two_runs_are_compared_seed_by_seed():
    evaluate("a", wins=1, crashes=(("toy/a", 0),))
    evaluate("b", plan=Plan(tasks=PLAN.tasks, seed=0, trials=5), planner="oracle", wins=3)
    found = json.loads(command("compare a b/result.json --json"))
    assert [found[key] for key in ("pairs", "only_a", "only_b", "errors")] == [11, 0, 3, 1]
    assert [found["tsr"][key] for key in ("difference", "a_better", "b_better", "p")] == [54.55, 0, 6, 2 / 2**6]
    assert (found["csr"]["difference"], found["categories"]["counting"]["tsr"]["difference"]) == (27.27, 50)
    assert [(seed["task"], seed["seed"]) for seed in found["differing"]] == [(t, s) for t in PLAN.tasks for s in (1, 2)]
    text = command("compare a b")
    assert "toy/c seed 2: A timeout at 1/2 stages, B success" in text
    assert "the runs differ in: planner" in text


def test_a_run_without_a_planner_is_judged_by_the_goal(capsys):
    print_report(evaluate("a", wins=3, says_done=False))
    assert "the goal was reached in 75.0 % (47-91)" in capsys.readouterr().out
    print_report(evaluate("b", planner="oracle", wins=2))
    assert "goal" not in capsys.readouterr().out
    found = json.loads(command("compare a b --json"))
    assert (found["tsr"]["difference"], found["goal_rate"]["difference"]) == (50, -25)
    text = command("compare a b")
    assert "only A succeeds on 3 seeds, and only B on 0\n  toy/a seed 2: A timeout at the goal, B timeout" in text
    assert "-25.0" in text


def test_the_exact_test_is_the_binomial_one():
    assert (sign_test(0, 0), sign_test(4, 4), sign_test(1, 7), sign_test(7, 1)) == (1, 1, 18 / 256, 18 / 256)
    assert 0 < sign_test(1000, 1200) < 1e-4


@pytest.mark.parametrize(("loss", "win"), [(0.02, 0.02), (0, 0.1), (0.1, 0.3), (0.3, 0.3), (0.05, 0.8)])
def test_the_paired_interval_covers_the_truth_at_20_seeds(loss, win):
    covered = 0.0
    for losses in range(21):
        for wins in range(21 - losses):
            ties = 20 - losses - wins
            low, high = paired_interval([-1] * losses + [1] * wins + [0] * ties)
            ways = math.comb(20, losses) * math.comb(20 - losses, wins)
            covered += (low <= 100 * (win - loss) <= high) * ways * loss**losses * win**wins * (1 - loss - win) ** ties
    assert covered >= 0.94
