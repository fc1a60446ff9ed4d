"""The real-robot tasks, their order, their log and their scores."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import predimem
from predimem.core.errors import InputError
from predimem.core.messages import DONE, SimState, Subtask
from predimem.core.protocols import Progress
from predimem.core.units import SECOND
from predimem.data.robot_task import find_task, shipped
from predimem.evaluation.trials.log import OperatorMarks, TrialLog
from predimem.evaluation.trials.plan import Trial, interleave
from predimem.evaluation.trials.scoring import judge, reports, save_reports
from predimem.monitor.monitor import Goal, Monitor
from support import SAMPLES

OWN_TASK = (SAMPLES / "task-v1.yaml").read_text()
SEEDED = settings(derandomize=True, deadline=None, max_examples=60)


def test_five_tasks_ship_under_their_own_names():
    assert [find_task(name).name for name in shipped()] == list(shipped())
    assert len(shipped()) == 5
    assert find_task(" Shell-Game").name == "real/shell-game"
    with pytest.raises(InputError, match="did you mean 'real/shell-game'"):
        find_task("real/shel-game")


@pytest.mark.parametrize("name", shipped())
def test_set_ups_are_whole_and_deal_every_hidden_case_equally_often(name):
    task = find_task(name)
    setups = [task.draw(seed) for seed in range(4 * len(task.hidden))]
    assert list(Counter(str(setup.hidden) for setup in setups).values()) == [4] * len(task.hidden)
    assert len({str(setup.places) for setup in setups}) > 2
    for setup in setups:
        assert len(set(setup.places.values())) == len(task.places)
        assert all(re.fullmatch("[A-G][1-4]", cell) for cell in setup.places.values())
        assert "{" not in " ".join((*setup.before, *setup.during, *setup.stages, *setup.forbidden, setup.goal))


def test_the_shell_games_answers_follow_from_its_swaps_and_not_from_its_start():
    cases = find_task("shell-game").hidden
    for case in cases:
        ball = case["start"]
        for one, other in (case["first"].split(" and "), case["second"].split(" and ")):
            ball = {one: other, other: one}.get(ball, ball)
        assert ball == case["end"]
    assert len({(case["start"], case["end"]) for case in cases}) == len(cases) == 9


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_task_opens_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "own.yaml").write_bytes(OWN_TASK.replace("\n", "\r\n").encode(encoding))
    setup = find_task(str(tmp_path / "own.yaml")).draw(7)
    assert setup.stages == (f"the {setup.hidden['box']} box is opened", "the key is lifted out")
    assert setup.before[0] == f"Put the red box on {setup.places['red']} and the blue box on {setup.places['blue']}."


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fetch it.", "fetch it from the {box} box.", "instruction may have no"),
        ("the {box} box is opened", "the {bx} box is opened", "{bx} is a key of neither"),
        ("the {box} box is opened", "the {box.__class__} box is opened", "is a key of neither"),
        ("{box: blue,", "{crate: blue,", "same keys"),
        ("blue: [C2, E2]", "blue: [C2]", "needs more cells"),
        ("blue: [C2, E2]", "blue: [C2, left]", "places.blue"),
        (" and the blue box on {blue}", "", "never told the place blue"),
        ("name: lab/key", "name: ../key", "name"),
        ("forbidden:", "forbiden:", "did you mean 'forbidden'"),
        ("time_limit: 60", "time_limit: 0", "time_limit"),
        ("version: 1", "version: 2", "upgrade"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(tmp_path, old, new, message):
    assert old in OWN_TASK
    (tmp_path / "own.yaml").write_text(OWN_TASK.replace(old, new))
    with pytest.raises(InputError, match=re.escape(message)):
        find_task(str(tmp_path / "own.yaml"))


@SEEDED
@given(count=st.integers(1, 5), trials=st.integers(1, 12), seed=st.integers(0, 2**30))
def test_methods_share_each_set_up_and_take_each_turn_equally_often(count, trials, seed):
    methods, tasks = list("abcde"[:count]), ["one", "two"]
    order = interleave(methods, tasks, trials, seed)
    assert order == interleave(methods[::-1], tasks, trials, seed)
    assert sorted(order) == [Trial(t, s, m) for t in tasks for s in range(seed, seed + trials) for m in methods]
    rounds = [order[start : start + count] for start in range(0, len(order), count)]
    assert all(len({(trial.task, trial.seed) for trial in turns}) == 1 for turns in rounds)
    places = Counter((trial.task, trial.method, place) for turns in rounds for place, trial in enumerate(turns))
    assert set(places.values()) <= {trials // count, -(-trials // count)}


def test_the_order_follows_the_seed():
    assert len({interleave("abc", ["task"], 1, seed)[0].method for seed in range(20)}) == 3


class Told:
    def __init__(self, progress):
        self.update = lambda state: progress


def monitored(referee, says_done):
    monitor = Monitor()
    monitor.start(Goal("e", "task", 0, "do it", time_limit=5), referee, 0)
    monitor.receive(SimState("e", SECOND, "task", np.zeros(1)), SECOND)
    if says_done:
        monitor.receive(Subtask(episode="e", stamp=2 * SECOND, frame=10, text=DONE), 2 * SECOND)
    monitor.step(5 * SECOND)
    return monitor.result


@pytest.mark.parametrize("says_done", [True, False])
def test_marks_are_judged_exactly_as_a_simulation_is(says_done):
    stages = ("first", "second")
    keys = {"success", "outcome", "reason", "goal_reached", "stages", "finished"}
    for finished, violation, holds in np.ndindex(3, 2, 2):
        marks = OperatorMarks(finished=finished, violation="a spill" * violation, goal_holds=bool(holds))
        simulated = monitored(Told(Progress(stages, finished, marks.violation, marks.goal_holds)), says_done)
        marked = judge(monitored(None, says_done), stages, marks)
        assert marked.model_dump(include=keys) == simulated.model_dump(include=keys)


@pytest.fixture
def sample(tmp_path):
    return Path(shutil.copytree(SAMPLES / "trials-v1", tmp_path / "trials"))


def test_a_version_1_log_gives_the_same_scores_order_and_set_ups(sample):
    log = TrialLog(sample)
    assert not log.left()
    assert list(dict.fromkeys(attempt.trial for attempt in log.attempts)) == log.order
    assert all(attempt.setup == log.study.task(attempt.task).draw(attempt.seed) for attempt in log.attempts)
    scores = {name: (r.trials, r.errors, r.tsr, r.csr, r.goal_rate) for name, r in reports(log).items()}
    assert scores == {"ours": (2, 1, 50, 75, 50), "reactive": (2, 0, 0, 100, 100)}
    assert predimem.load_report(save_reports(log)["ours"]) == reports(log)["ours"]


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda first, last: first.unlink(), "000001.json is missing"),
        (lambda first, last: first.write_text(first.read_text()[:99]), "000001.json, line"),
        (lambda first, last: edit(first, version=2), "upgrade"),
        (lambda first, last: edit(first, method="other"), "another study"),
        (lambda first, last: edit(last, rollout=None), "no rollout"),
        (lambda first, last: edit(shutil.copy(last, last.with_stem("000006")), number=6), "repeats a trial"),
    ],
)
def test_a_damaged_log_is_refused_and_not_scored_in_part(sample, damage, message):
    damage(sample / "attempts/000001.json", sample / "attempts/000005.json")
    with pytest.raises(InputError, match=message):
        TrialLog(sample)
