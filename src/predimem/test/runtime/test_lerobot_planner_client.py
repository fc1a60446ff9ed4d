"""The client of the plug-in for `lerobot-rollout`, against `predimem serve`. It needs no LeRobot."""

import importlib
import threading

import numpy as np
import pytest

from aloha_bringup.profiles import find_profile
from predimem.core.protocols import Answer, Doubt, Nomination
from predimem.core.settings import Settings
from predimem.runtime.serve import server as serving
from predimem.runtime.serve.client import Service
from predimem.runtime.serve.episode import SharedPlanner
from support import REPOSITORY
from support.openpi_server import Peer, free_port, wait_until


class Lamp:
    """Says `go` once a keyframe has shown the lamp."""

    def __init__(self):
        self.seen, self.doubt, self.free = set(), None, threading.Event()
        self.free.set()

    def reset(self):
        pass

    def plan(self, query):
        assert self.free.wait(60)
        self.seen |= {frame.number for frame in query.recent}
        lit = [frame.number for frame in (*query.keyframes, *query.recent) if frame.images["front"].all()]
        nominations = tuple(Nomination(frame.number) for frame in query.recent if frame.number in lit)
        return Answer("go" if lit else "watch", nominations, doubt=self.doubt)


@pytest.fixture
def addon(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "lerobot_addon")
    return importlib.import_module("predimem_lerobot.planner_client")


class Robot:
    """Its camera reuses one array, and its clock runs only when it steps."""

    def __init__(self, client):
        self.client, self.frame, self._image = client, -1, np.zeros((48, 64, 3), np.uint8)

    def step(self, lit=False, frames=1):
        self.frame += frames
        self._image[:] = 255 * lit
        return self.client.step({"front": self._image, "wrist": None}, 1000 + 0.2 * self.frame)

    def run_until(self, subtask):
        for _ in range(100):
            wait_until(lambda: self.client._reply.get("frame", -1) >= self.frame)
            if self.step() == subtask:
                return
        pytest.fail(f"the subtask never became {subtask}")


@pytest.fixture
def served(stack, addon):
    planner = Lamp()
    service = Service(SharedPlanner(planner), ("front",), Settings(), find_profile("cobot_magic_sim"), None)
    server = serving.Server(service, serving.bind("127.0.0.1", 0, ""), "", service.declaration())
    stack.callback(server.close)
    client = addon.PlannerClient(server.url, "Wait for the lamp.")
    stack.callback(client.close)
    return planner, Robot(client), server


def test_a_flash_is_kept_although_the_planner_was_busy_and_the_robot_never_waited(served):
    planner, robot, _ = served
    planner.free.clear()
    assert {robot.step(lit=frame == 7) for frame in range(18)} == {"watch"}
    planner.free.set()
    robot.run_until("go")
    wait_until(lambda: planner.seen >= set(range(12)))


def test_the_robot_holds_while_its_subtask_is_stale_and_then_goes_on(served):
    planner, robot, _ = served
    robot.step(lit=True)
    robot.run_until("go")
    planner.free.clear()
    subtasks = [robot.step() for _ in range(23)]
    assert (subtasks[0], subtasks[-1]) == ("go", "watch")
    planner.free.set()
    robot.run_until("go")


def test_a_question_holds_until_it_is_answered_and_no_earlier_key_answers_it(served, caplog):
    planner, robot, _ = served
    robot.step(lit=True)
    robot.run_until("go")
    robot.client.go_on()
    planner.doubt = Doubt("scene", "the table has moved")
    robot.run_until("watch")
    with pytest.raises(pytest.fail.Exception):
        robot.run_until("go")
    assert "the table has moved. Press Enter" in caplog.text
    robot.client.go_on()
    robot.run_until("go")


def test_a_server_that_ends_is_an_error(served, addon):
    _, robot, server = served
    robot.step()
    server.close()
    with pytest.raises(addon.PlannerError, match="failed"):
        wait_until(lambda: robot.step() is None)


def test_only_a_planners_server_is_taken(addon):
    with Peer() as peer, pytest.raises(addon.PlannerError, match="with no --policy"):
        addon.PlannerClient(peer.url, "go")
    with pytest.raises(addon.PlannerError, match="cannot reach"):
        addon.PlannerClient(f"ws://127.0.0.1:{free_port()}", "go")
