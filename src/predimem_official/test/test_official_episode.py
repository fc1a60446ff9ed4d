"""Episodes against the stand-in checkout, through a real process and openpi's real server."""

import contextlib
import os
import re
import subprocess
import sys
from unittest import mock

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aloha_bringup.profiles import find_profile
from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.jobs.worker import CrashError
from predimem.core.messages import ActionChunk, Command, Episode, Phase
from predimem.core.protocols import Answer, Nomination
from predimem.core.settings import MemorySpec, Settings
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.results import Method
from predimem.planner.loading import NoPlanner
from predimem.runtime.registry import find_planner, find_policy
from predimem.runtime.simulator import GuardedSimulator
from predimem_official import environment as boundary
from predimem_official.actions import DeltaMotion
from predimem_official.policies import PandaSource
from predimem_official.protocols import STEP
from predimem_official.world import OfficialSimulator
from support.fake_checkout import SETTLE, StandIn, wander
from support.openpi_server import Peer, wait_until

PANDA = find_profile("panda")
NONE = ModelInfo(name="none")


class Rig:
    def __init__(self, folder, protocol):
        self.stand_in = StandIn(folder, protocol)
        self.environment = self.stand_in.benchmark(1).start()

    def play(self, policy, *, steps=33, seed=7, planner=None, info=NONE):
        self.stand_in.forget()
        suite = self.stand_in.suite(steps)
        source = find_policy(policy, PANDA, suite)
        settings = suite.actions.pace(Settings(spec=info.spec))
        method = Method(planner=info, policy=source.info, settings=settings, profile="panda")
        work = Evaluate(suite, PANDA, find_planner("none"), source, method)
        pair = planner or NoPlanner(), source.load()
        with (
            mock.patch.object(Evaluate, "load", return_value=pair),
            mock.patch.object(type(suite), "_environment", return_value=self.environment),
            contextlib.ExitStack() as stack,
        ):
            stack.callback(pair[1].reset)
            return work(("official/03", seed)).result


@pytest.fixture(scope="module")
def rigs(tmp_path_factory):
    made = {name: Rig(tmp_path_factory.mktemp(name), name) for name in ("paper", "leaderboard")}
    yield made
    for rig in made.values():
        rig.environment.close()


@pytest.mark.parametrize(
    ("protocol", "chunk", "steps", "stages", "prompt"),
    [("paper", 5, 33, 3, "Do [task] 3."), ("leaderboard", 10, 14, 2, "the later words for task3")],
)
def test_each_delta_reaches_the_environment_once_and_unaltered(rigs, protocol, chunk, steps, stages, prompt):
    rig = rigs[protocol]
    with Peer(wander) as peer:
        result = rig.play(peer.url)
    sent = [row for request in peer.requests for row in wander(request)["actions"][:chunk].tolist()]
    assert rig.stand_in.actions() == [SETTLE] * 10 + sent[:steps]
    assert (result.outcome, result.goal_reached, result.seconds) == ("success", True, steps / 20)
    assert (result.finished, len(result.stages)) == (2, stages)
    # Each camera is drawn once for each call, and at no other time.
    assert [drawn["step"] - 10 for drawn in rig.stand_in.log("camera")] == sorted([*range(0, steps, chunk)] * 2)
    request = peer.requests[0]
    assert set(request) == {"observation/image", "observation/wrist_image", "observation/state", "prompt"}
    assert (request["prompt"], request["observation/state"].dtype) == (prompt, np.float32)


def test_a_seed_gives_one_episode_whatever_came_before(rigs):
    rig, seen = rigs["paper"], []
    with Peer(wander) as peer:
        for seed in (7, 8, 7):
            rig.environment.reset(5, 1, 100)  # left unfinished
            rig.play(peer.url, seed=seed, steps=12)
            seen.append(rig.stand_in.actions())
    assert seen[0] == seen[2] != seen[1]


def test_doing_nothing_scores_zero_and_draws_nothing(rigs):
    result = rigs["paper"].play("idle")
    assert (result.outcome, result.finished, result.scored) == ("timeout", 0, True)
    assert rigs["paper"].stand_in.actions() == [SETTLE] * 43
    assert not rigs["paper"].stand_in.log("camera")


def test_upstreams_violation_ends_the_episode(rigs):
    with Peer(lambda request: {"actions": np.tile([0, 0, -1, 0, 0, 0, 1], (10, 1))}) as peer:
        result = rigs["leaderboard"].play(peer.url)
    assert (result.outcome, result.reason, result.seconds) == ("violation", "a pour too many", 0.15)


class Scripted:
    def __init__(self, *subtasks):
        self.subtasks, self.queries = subtasks, []

    def reset(self):
        pass

    def plan(self, query):
        self.queries.append(query)
        return Answer(self.subtasks[len(self.queries) - 1], (Nomination(query.recent[-1].number),))


def test_a_planner_steers_the_same_step_and_its_done_only_holds_the_robot(rigs):
    planner, rows = Scripted("rise", "watch", "done", "reach"), np.tile([0.1] * 6 + [1.0], (10, 1))
    info = ModelInfo(name="learned", cameras=("cam_high",), spec=MemorySpec(period=0.2, window=2, merge=0))
    with Peer(lambda request: {"actions": rows}, {"predimem": {"layout": "libero"}}) as peer:
        result = rigs["paper"].play(peer.url, steps=20, planner=planner, info=info)
    assert [(request["prompt"], request["noise_seed"]) for request in peer.requests] == [("rise", 0), ("reach", 15)]
    moved, held = rows[:5].tolist(), [[0.0] * 6 + [1.0]] * 10
    assert rigs["paper"].stand_in.actions()[10:] == moved + held + moved
    assert (result.outcome, result.subtasks, result.keyframes) == ("timeout", planner.subtasks, (0, 1, 2, 3))
    assert [frame.stamp // STEP for frame in planner.queries[-1].recent] == [8, 12]
    assert planner.queries[0].recent[0].images["cam_high"].shape == (256, 256, 3)


@pytest.mark.parametrize("protocol", ["paper", "leaderboard"])
def test_a_planner_of_every_step_misses_none(rigs, protocol):
    planner = Scripted(*["rise"] * 9)
    info = ModelInfo(name="released", cameras=("agentview", "eye_in_hand"), spec=MemorySpec(period=0.05))
    rigs[protocol].play("idle", steps=16, planner=planner, info=info)
    assert [frame.number for query in planner.queries for frame in query.recent] == list(range(16))
    assert planner.queries[0].instruction == "Do [task] 3."


@pytest.mark.parametrize(
    ("actions", "words"),
    [
        (np.zeros((50, 14)), r"\(50, 14\).*5 or more, 7"),
        (np.zeros((4, 7)), "5 or more"),
        (np.full((9, 7), np.nan), "NaN"),
        (np.full((9, 7), 45.0), "sent 45.*units"),
    ],
)
def test_a_wrong_reply_is_an_error_before_any_motion(rigs, actions, words):
    with Peer(lambda request: {"actions": actions}) as peer:
        result = rigs["paper"].play(peer.url)
    assert (result.outcome, result.scored) == ("fault", False)
    assert re.search(words, result.reason)
    assert rigs["paper"].stand_in.actions() == [SETTLE] * 11  # the last is the hold, which is the same


def test_a_server_for_another_robot_is_refused():
    with Peer(metadata={"predimem": {"layout": "piper"}}) as peer, pytest.raises(InputError, match="another robot"):
        PandaSource(peer.url, PANDA, 5).describe()


@pytest.mark.parametrize(("fault", "words"), [("raise", "the physics blew up"), ("hang", "did not answer in 0.2 s")])
def test_what_upstream_would_score_as_a_failure_is_a_crash(tmp_path, monkeypatch, fault, words):
    stand_in = StandIn(tmp_path)
    stand_in.break_at({7: fault})
    environment = stand_in.benchmark(1).start()
    environment.reset(1, 7, 100)
    environment.step(np.zeros(7))
    if fault == "hang":
        monkeypatch.setattr(boundary, "DEADLINE", 0.2)
    with pytest.raises(CrashError, match=f"{words}.*predimem doctor"):
        environment.step(np.zeros(7))
    assert environment.closed
    assert not psutil.pid_exists(stand_in.log("pid")[0]["pid"])


@pytest.mark.parametrize("commands", [[], [np.zeros(7)] * 2, [np.zeros(14)], [np.full(7, np.inf)]])
def test_anything_but_one_command_stops_the_clock(rigs, commands):
    rig = rigs["paper"]
    stepper = GuardedSimulator(OfficialSimulator(rig.stand_in.benchmark(10), lambda: rig.environment, None))
    stepper.reset("e", "official/01", 1)
    stepper.receive(Command(np.ones(7)), 0)  # the last episode's
    rig.stand_in.forget()
    assert stepper.step(0)
    for command in commands:
        stepper.receive(Command(command), STEP)
    assert (stepper.step(STEP), stepper.active(STEP), rig.stand_in.actions()) == ([], False, [])
    assert "only `motion`" in stepper.fault


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["none", "good", "repeated", "late", "foreign", "wide", "empty"]), max_size=8))
def test_motion_sends_a_row_at_most_once_and_otherwise_holds(kinds):
    motion, grip = DeltaMotion(2), -1.0
    motion.receive(Episode("e", 0, 0, "", Phase.RUNNING), 0)
    for beat, kind in enumerate(kinds):
        now, rows = 2 * beat * STEP, np.random.default_rng(beat).normal(size=({"empty": 0}.get(kind, 3), 7))
        episode, stamp = "f" if kind == "foreign" else "e", now - (kind == "late")
        chunk = ActionChunk(episode, stamp, STEP, np.hstack([rows] * (1 + (kind == "wide"))), "go")
        for row in range(2):
            if kind == "repeated" or (kind != "none" and not row):
                motion.receive(chunk, now + row * STEP)
            (command,) = (sent for sent in motion.step(now + row * STEP) if isinstance(sent, Command))
            expected = rows[row].tolist() if kind in ("good", "repeated") else [0.0] * 6 + [grip]
            assert command.targets.tolist() == expected
            grip = expected[-1]


def test_the_process_and_its_scratch_end_with_a_killed_parent(tmp_path):
    stand_in, scratch = StandIn(tmp_path), tmp_path / "scratch"
    stand_in.break_at({7: "hang"})
    scratch.mkdir()
    code = (
        "import sys, numpy; from predimem_official.environment import Environment; "
        "e = Environment(*sys.argv[1:], 'paper'); e.reset(1, 7, 9); e.step(numpy.zeros(7)); print(flush=True); "
        "e.step(numpy.zeros(7))"
    )
    command = [sys.executable, "-c", code, stand_in.root, stand_in.python]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": str(scratch)}) as parent:
        assert parent.stdout.readline()
        (child,) = psutil.Process(parent.pid).children()
        parent.kill()

    def ended():
        with contextlib.suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    wait_until(ended)
    assert not list(scratch.iterdir())
