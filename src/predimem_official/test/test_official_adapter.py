"""The adapter under a stand-in for upstream's evaluator, and the agent behind it."""

import ast
import contextlib
import importlib
import logging
import random
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from aloha_bringup.profiles import find_profile
from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.protocols import Answer, Nomination
from predimem.core.settings import MemorySpec, Settings
from predimem_cli.commands import official
from predimem_official.adapter_agent import AdapterAgent, AdapterOptions, AdapterSetup, Beginning
from predimem_official.environment import CAMERAS
from predimem_official.policies import PandaSource
from predimem_official.protocols import LEADERBOARD
from predimem_official.tasks import OfficialTask
from support.openpi_server import Peer
from support.small_checkout import write_checkout

COMMAND = str(Path(sys.executable).with_name("predimem"))
TRAINED = {"predimem": {"layout": "libero", "seeds": {"official/04": [[100, 104]]}}}

PANDA = find_profile("panda")


def count_on(request):
    """Row i names the step at which it is due, in sixteenths, and the gripper closes from the fourth."""
    rows = np.zeros((10, 7))
    rows[:, 0], rows[:, 6] = (request["observation/state"][0] + np.arange(10)) / 16, np.sign(np.arange(10) - 2.5)
    return {"actions": rows}


@pytest.fixture
def evaluator(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write_checkout(tmp_path) / "evaluation_benchmark/scripts")
    importlib.import_module("policy_adapter")
    yield importlib.import_module("eval_common")
    del sys.modules["policy_adapter"], sys.modules["eval_common"]


def build(**options):
    file = CliRunner().invoke(official.app, ["adapter"]).stdout.strip()
    return runpy.run_path(file)["build_adapter"](**options)


def test_the_adapter_needs_only_numpy_and_the_syntax_of_python_3_8():
    file = Path(CliRunner().invoke(official.app, ["adapter"]).stdout.strip())
    nodes = list(ast.walk(ast.parse(file.read_text(), feature_version=(3, 8))))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert imported - sys.stdlib_module_names == {"numpy"}


def test_an_evaluator_that_asks_whether_a_picture_is_true_plays_until_the_policy_fails(evaluator, caplog, capsys):
    def four_good_chunks(request):
        return count_on(request) if len(peer.requests) <= 4 else {"actions": np.zeros((10, 14))}

    with Peer(four_good_chunks, TRAINED) as peer:
        adapter = build(predimem=COMMAND, planner="none", policy=peer.url)
        with contextlib.closing(adapter):
            assert isinstance(adapter, sys.modules["policy_adapter"].BasePolicyAdapter)
            for seed in (104, 105):
                assert [16 * row[0] for row in evaluator.play(adapter, 4, seed, 3, 5)] == [0, 1, 2, 3, 4]
            with pytest.raises(SystemExit, match="1"):
                evaluator.play(adapter, 4, 106, 3, 5)
    assert "(10, 14)" in capsys.readouterr().err
    assert [(each["noise_seed"], each["prompt"]) for each in peer.requests[:4]] == [
        (0, "Do job 4."),
        (3, "Do job 4."),
    ] * 2
    assert peer.requests[1]["observation/image"][:, 0, 0].tolist() == [0] * 15 + [3]
    assert {key.partition("/")[0] for key in peer.requests[0]} == {"observation", "prompt", "noise_seed"}
    warnings = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    assert "reports 0 %" in warnings[0]
    assert warnings[1:] == ["the policy was trained on the seed 104 of official/04"]


@pytest.fixture
def canned(tmp_path):
    """In place of the agent, which costs two seconds to start."""

    def write(reply):
        file = tmp_path / "canned"
        file.write_text(f"#!/bin/bash\nwhile read -r _ <&$3; do echo '{reply}' >&$3; done\n")
        file.chmod(0o755)
        return str(file)

    return write


@pytest.mark.parametrize("then", ["reset", "close"])
def test_a_crash_that_the_evaluator_swallows_stops_it(evaluator, canned, capsys, then):
    adapter = build(predimem=canned('{"log": [], "action": [0, 0, 0, 0, 0, 0, 1]}'))
    evaluator.World.crashes = True
    assert len(evaluator.play(adapter, 4, 0, 5, 3)) == 1
    with pytest.raises(SystemExit, match="1"):
        getattr(adapter, then)()
    assert "the physics is unstable" in capsys.readouterr().err


def test_a_failure_of_the_adapter_or_the_pilot_is_no_exception_that_could_be_swallowed(evaluator, canned, capsys):
    for command, status, cause in (
        ("no-such-command", 2, "--adapter-kwargs"),
        ("true", 1, "process has ended"),
        (canned('{"error": "no such planner", "status": 2}'), 2, "no such planner"),
    ):
        with pytest.raises(SystemExit, match=str(status)):
            build(predimem=command)
        assert cause in capsys.readouterr().err
    with pytest.raises(SystemExit, match="1"):
        build(predimem=canned('{"log": []}')).infer_actions({}, "", 16)
    assert "agentview_image" in capsys.readouterr().err


@pytest.mark.parametrize(("planner", "cause"), [("oracle", "reads the state"), ("plannr", "unknown planner")])
def test_a_planner_that_cannot_play_is_refused(tmp_path, planner, cause):
    with pytest.raises(InputError, match=cause):
        AdapterSetup.load(write_checkout(tmp_path), AdapterOptions(planner=planner, policy="idle"), PANDA)


def test_with_no_planner_the_leaderboards_own_prompt_stands(tmp_path):
    (write_checkout(tmp_path) / LEADERBOARD.scorer[0]).touch()
    with contextlib.closing(
        AdapterAgent(AdapterSetup.load(tmp_path, AdapterOptions(planner="none", policy="idle"), PANDA))
    ) as agent:
        agent.begin(Beginning(prompt="Their words.", task_id=4))
        agent.act(dict.fromkeys(CAMERAS, np.zeros((16, 16, 3), np.uint8)), np.zeros(8))
    assert agent.log[-1] == (logging.INFO, "step 0: 'Their words.', keyframes []")


class Recall:
    """Names each bright picture that it has been shown since its reset, so that any leak appears in its answer."""

    def __init__(self):
        self.calls = []

    def reset(self):
        self._cache = set()

    def plan(self, query):
        shades = {frame.number: int(frame.images["agentview"][0, 0, 0]) for frame in (*query.keyframes, *query.recent)}
        self._cache |= {shade for shade in shades.values() if shade > 100}
        self.calls.append(([frame.number for frame in query.keyframes], [frame.number for frame in query.recent]))
        subtask = "done" if 255 in self._cache else f"recall {sorted(self._cache)}"
        return Answer(subtask, tuple(Nomination(frame.number) for frame in query.recent if shades[frame.number] > 100))


@contextlib.contextmanager
def adapting(peer, memory="keyframes", period=0.05):
    planner, tasks = Recall(), {"official/04": OfficialTask("official/04", "", "recall")}
    info, settings = ModelInfo(name="recall", cameras=CAMERAS), Settings(memory=memory, spec=MemorySpec(period=period))
    with contextlib.closing(
        AdapterAgent(AdapterSetup(planner, info, PandaSource(peer.url, PANDA, 5), settings, 15, tasks))
    ) as agent:

        def play(shades, chunk):
            planner.calls, peer.requests = [], []
            agent.begin(Beginning(prompt="", task_id=4, replan_steps=chunk))
            pictures = (dict.fromkeys(CAMERAS, np.full((16, 16, 3), shade, np.uint8)) for shade in shades)
            actions = [agent.act(images, np.full(8, step)).tolist() for step, images in enumerate(pictures)]
            return actions, planner.calls, [request["prompt"] for request in peer.requests]

        yield play


@pytest.mark.parametrize(("memory", "period"), [("keyframes", 0.05), ("votes", 0.05), ("keyframes", 0.2)])
def test_an_episode_is_the_same_whatever_came_before_it_and_no_frame_goes_unseen(memory, period):
    draw, stride = random.Random(0), round(period / 0.05)
    with Peer(count_on) as peer, adapting(peer, memory, period) as play:
        for chunk in (5, 10):
            # Neighbours differ, or a backlog would count them as one.
            plain = [40 * (step % 3) for step in range(31)]
            first = play(plain, chunk)
            marked = plain.copy()
            marked[4 * draw.randrange(1, 4)] = shade = draw.randrange(150, 250)
            _, calls, prompts = play(marked, chunk)
            assert (calls[-1][0], prompts[-1]) == ([marked.index(shade) // stride], f"recall [{shade}]")
            assert {frame for _, recent in calls for frame in recent} == set(range(30 // stride + 1))
            assert play(plain, chunk) == first
            assert [16 * row[0] for row in first[0]] == list(range(31))


@pytest.mark.parametrize(("chunk", "grip"), [(3, -1), (4, 1)])
def test_done_holds_with_the_grip_that_was_last_executed(chunk, grip):
    with Peer(count_on) as peer, adapting(peer) as play:
        actions, _, prompts = play([0] * chunk + [255] * 4, chunk)
    assert (actions[chunk:], len(prompts)) == ([[0] * 6 + [grip]] * 4, 1)
