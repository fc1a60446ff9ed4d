"""The graph in lockstep, with the oracle. One graph serves every test, so its goals are consecutive too."""

import signal

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.action import ActionClient

from predimem.core.errors import InputError
from predimem.core.messages import Bank, Command, JointReading
from predimem.memory.journal import journal_path
from predimem.memory.service import MemoryUnavailableError
from predimem.runtime import schedule
from predimem_interfaces.action import RunTask
from predimem_ros import names
from predimem_ros.memory_client import MemoryClient
from support.live_graph import TASK, live_graph, story

pytestmark = pytest.mark.lockstep

SECONDS = 7.0  # past the first stage, the second keyframe and the second subtask


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lockstep")


@pytest.fixture(scope="module")
def live(folder):
    with live_graph(folder, clock="lockstep") as graph:
        yield graph


@pytest.fixture(scope="module")
def reference(live):
    result = live.without_ros(time_limit=SECONDS)
    assert min(result.finished + 1, len(result.keyframes), len(result.subtasks)) >= 2
    return story(result)


def test_a_whole_episode_equals_the_one_without_ros(live):
    result = live.run(task="arena/01")
    assert result.success
    assert story(result) == story(live.without_ros(task="arena/01"))


def test_frozen_nodes_change_nothing(live, reference):
    def steps(script):
        yield live.moving
        for name in ("observation", "motion", "predimem_s2"):
            process = live.session.processes[name]
            process.send_signal(signal.SIGSTOP)
            yield live.quiet(JointReading)
            process.send_signal(signal.SIGCONT)
            live.heard.clear()
            yield lambda: len(live.heard[JointReading]) > 5

    assert story(live.run(steps, time_limit=SECONDS)) == reference


@pytest.mark.parametrize("name", ["memory_bank", "observation"])
def test_a_killed_node_resumes_and_changes_nothing(live, reference, name):
    def steps(script):
        yield lambda: script.count("keyframe") == 2
        live.kill(name)
        yield live.quiet(JointReading, Command)
        live.restarts = True

    assert story(live.run(steps, time_limit=SECONDS)) == reference


def test_a_bank_that_cannot_be_rebuilt_fails_the_episode(live, folder):
    def steps(script):
        yield lambda: any(event.frame > 30 for event in script.events)
        live.kill("memory_bank")
        journal = journal_path(folder / "journal", live.heard[Bank][-1].episode)
        with journal.open("r+b") as file:
            file.seek(100)  # in the first frame, which is a keyframe
            file.write(b"damage")
        live.restarts = True

    result = live.run(steps)
    assert result.outcome == "fault"
    assert result.reason.startswith("memory_bank cannot rebuild its bank")


def test_a_killed_policy_resumes_its_subtask(live):
    def steps(script):
        yield live.moving
        live.kill("predimem_s1")
        yield live.quiet(JointReading, Command)
        live.restarts = True
        yield lambda: script.count("stage")
        script.cancel = True

    assert live.run(steps).outcome == "cancelled"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("motion", marks=pytest.mark.slow),
        pytest.param("mujoco_bridge", marks=pytest.mark.slow),
        pytest.param("task_monitor", marks=pytest.mark.slow),
        "predimem_s2",
    ],
)
def test_a_killed_node_that_cannot_resume_fails_the_episode_by_name(live, name):
    def steps(script):
        yield lambda: script.count("subtask")  # the world's reset looks like movement too
        yield live.moving
        live.kill(name)
        yield live.quiet(JointReading, Command)
        live.restarts = True

    result = live.run(steps)
    assert (result.outcome, result.success) == ("fault", False)
    assert result.reason.startswith(name)
    assert result.subtasks


def test_a_second_goal_is_rejected_and_the_first_can_be_cancelled(live, reference):
    other = ActionClient(live.node, RunTask, names.RUN_TASK)

    def steps(script):
        yield lambda: script.count("subtask") and other.server_is_ready()
        answer = other.send_goal_async(RunTask.Goal(task=TASK))
        yield answer.done
        assert not answer.result().accepted
        yield live.moving
        script.cancel = True

    assert live.run(steps).outcome == "cancelled"
    other.destroy()
    # The arm was moving when it was cancelled, and none of that reaches the next episode.
    assert story(live.run(time_limit=SECONDS)) == reference


def test_a_planner_that_is_still_in_the_last_episode_does_not_wait_for_its_memory(live):
    last, _ = (live.run(time_limit=0.2) for _ in range(2))
    with pytest.raises(MemoryUnavailableError, match="a later episode has begun"):
        MemoryClient(live.node, 1e6).read(last.episode, [])


@pytest.mark.parametrize(
    ("goal", "reason"),
    [
        ({"task": "arena/99"}, "unknown task 'arena/99'"),
        ({"task": ""}, "the task must have from 1 to 2000 characters"),
        ({"seed": -1}, "the seed must be"),
        ({"time_limit": float("nan")}, "the time limit must be"),
    ],
)
def test_a_goal_that_cannot_run_is_refused_with_the_reason(live, goal, reason):
    with pytest.raises(InputError, match=reason):
        live.run(**goal)


def test_diagnostics_cover_every_node(live):
    def steps(script):
        live.diagnostics = {}
        yield lambda: live.counter("motion", "chunks") and live.counter("memory_bank", "frames")
        yield lambda: all(status.level == DiagnosticStatus.OK for status in live.diagnostics.values())
        script.cancel = True

    live.run(steps)
    assert set(live.diagnostics) == {schedule.SIMULATOR, *schedule.ORDER}
