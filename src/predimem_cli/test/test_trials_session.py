"""The operator's dialogue, on a real folder. A script stands in for the robot."""

import io
import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console
from typer.testing import CliRunner

from predimem.core.errors import InputError, PrediMemError
from predimem.core.files import resumable
from predimem.data.robot_task import find_task
from predimem.evaluation.trials.log import TrialLog
from predimem.evaluation.trials.plan import STUDY_FILE
from predimem.monitor.result import Event
from predimem_cli.main import app
from predimem_cli.trials.dialogue import Dialogue
from predimem_cli.trials.methods import MethodOptions, parse_methods
from predimem_cli.trials.session import TrialSession
from support import SUPPORT
from support.trial_study import result, rollout, study

# For the shell game: start, two stages, nothing forbidden, the goal, save.
SUCCESS = "\ny\ny\nn\ny\ny\n"
NOTHING = "\nn\nn\ny\n"
SHARED = {"planner": None, "policy": "idle", "memory": None}


def scripted(*ends):
    left = list(ends)

    def robot(trial, folder):
        end = left.pop(0) if left else "unjudged"
        if isinstance(end, BaseException):
            raise end
        return end if isinstance(end, tuple) else (rollout(end), 0)

    return robot


def sit(folder, keys, robot=None, job=None):
    screen = Console(file=io.StringIO(), markup=False, width=200)
    keys = io.StringIO(keys) if isinstance(keys, str) else keys
    with resumable(folder, STUDY_FILE, job or study()):
        ended_by = TrialSession(TrialLog(folder), robot or scripted(), Dialogue(screen, keys)).run()
    return screen.file.getvalue(), ended_by


def test_the_operator_is_told_the_set_up_and_typos_are_asked_again(tmp_path):
    told, _ = sit(tmp_path, "go on\n\nyy\n\n Y \nyes\nn\n1\ny\ny\n")
    assert all(line in told for line in find_task("shell-game").draw(5).during)
    assert told.count("Please answer") == 4
    (episode,) = result(tmp_path).episodes
    assert (episode.task, episode.seed, episode.outcome, episode.finished) == ("real/shell-game", 5, "success", 2)


@pytest.mark.parametrize(("refereed", "answers", "csr"), [(0, "y\nn", 50), (2, "n", 0), (0, "y\ny", 100)])
def test_help_is_said_to_be_a_failure_and_the_operator_marks_the_stages_before_it(tmp_path, refereed, answers, csr):
    events = (*[Event(seconds=1, kind="stage")] * refereed, Event(seconds=4, kind="correction", text="watch"))
    helped = rollout("unjudged").model_copy(update={"assisted": True, "events": events})
    told, _ = sit(tmp_path, f"\ny\ny\nn\ny\n{answers}\ny\n", scripted((helped, 0)))
    verdict = f"scored as a failure, with {csr // 50} of 2 stages"
    assert told.index("You stepped in at 4.0 s") < told.index(verdict) < told.index("Save?")
    assert "success" not in told
    assert (result(tmp_path).tsr, result(tmp_path).csr) == (0, csr)
    assert verdict in CliRunner().invoke(app, ["trials", "--scores", "--out", str(tmp_path)]).stdout


def test_without_done_a_reached_goal_counts_only_in_the_goal_rate(tmp_path):
    sit(tmp_path, SUCCESS, scripted("timeout"))
    assert (result(tmp_path).tsr, result(tmp_path).csr, result(tmp_path).goal_rate) == (0, 100, 100)


def test_marks_can_be_given_again_and_corrected_later_and_the_old_ones_stay_in_the_log(tmp_path):
    sit(tmp_path, "\nn\nn\nn" + SUCCESS)
    assert result(tmp_path).tsr == 100
    sit(tmp_path, "c\ny\nn\ny\n9\n1\ny\n")
    (episode,) = result(tmp_path).episodes
    assert (episode.outcome, episode.finished) == ("violation", 1)
    assert episode.reason == "another cup is lifted or knocked over"
    assert [verdict.marks.finished for verdict in TrialLog(tmp_path).attempts[0].verdicts] == [2, 1]


def test_void_trials_are_logged_with_their_reasons_and_repeated(tmp_path):
    robot = scripted("fault", PrediMemError("no bus"), (rollout("cancelled", seconds=0), 0))
    sit(tmp_path, "\nn\n" + "\n" + "\n" + "\nn\nn\nv\n\n[red]the \x1b[2Jcup slid\n" + SUCCESS, robot)
    reasons = ["fault: because", "fault: no bus", "cancelled: because", "[red]the [2Jcup slid", ""]
    assert [attempt.void for attempt in TrialLog(tmp_path).attempts] == reasons
    assert (result(tmp_path).trials, result(tmp_path).errors, result(tmp_path).tsr) == (1, 4, 100)


def test_stopping_a_robot_that_has_done_something_forbidden_does_not_erase_the_failure(tmp_path):
    sit(tmp_path, "\ny\nn\ny\n2\ny\n", scripted("cancelled"))
    assert [episode.outcome for episode in result(tmp_path).episodes] == ["violation"]


def test_a_trial_that_was_cut_short_cannot_be_marked_a_success(tmp_path):
    sit(tmp_path, "\ny" + SUCCESS.removesuffix("y\n"), scripted("cancelled"))
    assert (result(tmp_path).trials, result(tmp_path).errors) == (0, 1)


def test_a_signal_or_bad_input_voids_the_trial_and_ends_the_sitting(tmp_path):
    assert sit(tmp_path, SUCCESS, scripted((rollout("cancelled"), signal.SIGTERM)))[1] == signal.SIGTERM
    for error in (KeyboardInterrupt(), InputError("no such bus")):
        with pytest.raises(type(error)):
            sit(tmp_path, SUCCESS, scripted(error))
    assert (result(tmp_path).trials, result(tmp_path).errors) == (0, 3)


class Unreliable:
    """An operator for whom `a` always succeeds and `b` never starts, and a robot; either may be cut off at any time."""

    def __init__(self, seed):
        self.chance, self.rollouts, self.finished = random.Random(seed), 0, 0
        self.screen = Console(file=io.StringIO(), markup=False)

    def isatty(self):
        return False

    def readline(self):
        question = self.screen.file.getvalue().splitlines()[-1]
        if self.chance.random() < 0.2:
            raise SystemExit
        if "Enter" in question:
            return "\n"
        return "n\n" if "forbidden" in question or (self.method == "b" and "Stage" in question) else "y\n"

    def __call__(self, trial, folder):
        self.rollouts, self.method = self.rollouts + 1, trial.method
        if self.chance.random() < 0.3:
            raise SystemExit
        self.finished += 1
        return rollout("unjudged"), 0


@pytest.mark.parametrize("seed", range(2))
def test_however_often_it_is_cut_off_no_rollout_is_lost_or_counted_twice(tmp_path, seed):
    lab, job = Unreliable(seed), study("ab", trials=2)
    while True:
        with resumable(tmp_path, STUDY_FILE, job):
            try:
                TrialSession(TrialLog(tmp_path), lab, Dialogue(lab.screen, lab)).run()
                break
            except SystemExit:
                pass
    first, second = result(tmp_path, "a"), result(tmp_path, "b")
    assert (first.trials, first.tsr, second.trials, second.csr, lab.finished) == (2, 100, 2, 0, 4)
    assert first.errors + second.errors == lab.rollouts - 4


def test_it_survives_sigkill_during_a_rollout(tmp_path):
    env = os.environ | {"PYTHONPATH": str(SUPPORT.parent)}
    killed = subprocess.run([sys.executable, __file__, tmp_path], env=env, timeout=120, check=False)
    assert killed.returncode == -signal.SIGKILL
    told, _ = sit(tmp_path, NOTHING)
    assert "Attempt 1 is void (interrupted" in told
    assert (result(tmp_path).trials, result(tmp_path).errors) == (1, 1)


def test_methods_take_what_they_leave_out_from_the_shared_options():
    url = "ws://127.0.0.1:8000?cameras=a,b&rate=30"
    assert parse_methods([f"Ours, policy={url},memory=Recent", "base,planner=none"], SHARED) == {
        "base": MethodOptions(planner="none", policy="idle"),
        "ours": MethodOptions(policy=url, memory="recent"),
    }


def test_a_method_with_a_peer_runs_only_the_robots_half():
    (method,) = parse_methods(["far,planner=big,peer=127.0.0.1,link-port=7900,memory_period=0.5"], SHARED).values()
    options = method.prepare("cobot_magic", emulate=False).options
    assert (options.role, options.link_port, options.memory_period) == ("robot", 7900, 0.5)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        (["planner=none"], "must start with a name"),
        (["../a"], "must start with a name"),
        (["a", "A"], "two methods are named a"),
        (["a,planer=none"], "did you mean 'planner'"),
        (["a,planner="], "the method a: planner"),
        (["a,planner=x,planner=y"], "planner twice"),
        (["a,link_port=7900"], "only a method with a peer"),
        (["a,peer=127.0.0.1"], "name the planner"),
        (["a,planner=x,peer=127.0.0.1", "b,planner=y,peer=127.0.0.1"], "same models"),
        (["a,memory=all"], "'keyframes', 'notes', 'recent', 'votes', 'memer'"),
    ],
)
def test_a_bad_method_is_refused(methods, message):
    with pytest.raises(InputError, match=message):
        parse_methods(methods, SHARED)


def command(line, keys=""):
    return CliRunner().invoke(app, ["trials", *line.split()], input=keys, catch_exceptions=False)


def test_the_command_gives_the_robot_only_the_instruction_and_resumes_only_the_same_study(tmp_path, monkeypatch):
    goals = []

    def run_rollout(plan, *, task, time_limit, **rest):
        goals.append((plan.options.world, plan.options.memory, task, time_limit))
        return rollout("unjudged"), 0

    monkeypatch.setattr("predimem_cli.trials.rollouts.run_rollout", run_rollout)
    line = f"--task shell-game --trials 1 --planner none --policy idle --out {tmp_path} --json"
    command(f"{line} --method a --method b,memory=recent", SUCCESS)
    for other in ("--method a", "--method a --method b", "--method a --method b,memory=recent --time-limit 9"):
        with pytest.raises(InputError, match="differs"):
            command(f"{line} {other}", SUCCESS)
    scores = json.loads(command(f"{line} --method b,memory=recent --method a", NOTHING).stdout)
    assert sorted(method["tsr"] for method in scores["methods"].values()) == [0, 100]
    instruction = find_task("shell-game").instruction
    assert sorted(goals) == [("robot", memory, instruction, 90) for memory in ("keyframes", "recent")]


def test_the_simulations_models_are_refused_before_a_folder_is_made(tmp_path):
    with pytest.raises(InputError, match="only the simulator"):
        command(f"--out {tmp_path / 'out'}")
    assert not (tmp_path / "out").exists()


def test_the_tasks_the_plan_and_the_scores_need_no_robot(tmp_path):
    assert len(json.loads(command("--list --json").stdout)["tasks"]) == 5
    assert len(json.loads(command("--plan --method a --method b --json").stdout)["plan"]) == 100
    sit(tmp_path, SUCCESS + "\nn\n", scripted("unjudged", "fault"), study("ab", trials=2))
    scores = json.loads(command(f"--scores --out {tmp_path} --json").stdout)
    assert (scores["planned"], scores["marked"], scores["voided"][0]["reason"]) == (4, 1, "fault: because")
    assert scores["methods"]["a"] == json.loads((tmp_path / "methods/a/result.json").read_text())
    assert "1 of 4 trials are marked" in command(f"--scores --out {tmp_path}").stdout
    assert "3 trials" in command(f"--plan --out {tmp_path}").stdout


if __name__ == "__main__":
    sit(Path(sys.argv[1]), SUCCESS, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
