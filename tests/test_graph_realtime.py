"""The graph in real time. Here the world does not wait, so the hold shows on the robot's own topics."""

import pytest
from sensor_msgs.msg import JointState

from predimem.core.messages import ActionChunk, Bank, Command, Frame, JointReading, MotionState, Subtask
from predimem.memory.journal import journal_path, read_journal
from predimem_interfaces import msg as ros
from predimem_ros.channels import all_channels
from support.live_graph import PROFILE, live_graph, spread

CHANNELS = {channel.kind: channel for channel in all_channels(PROFILE)}
HOLDS = {"task_monitor": "task_monitor is silent"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("realtime")


@pytest.fixture(scope="module")
def live(folder):
    with live_graph(folder, clock="realtime") as graph:
        yield graph


def kill_and_see_the_hold(live, name):
    yield live.moving
    live.kill(name)
    if name not in ("motion", "mujoco_bridge"):
        reason = HOLDS.get(name, "the episode is paused")
        yield lambda: [state.hold for state in live.heard[MotionState][-1:]] == [reason]
    yield live.quiet(Command)
    if name != "mujoco_bridge":
        commands, readings = len(live.heard[Command]), len(live.heard[JointReading])
        yield lambda: len(live.heard[JointReading]) > readings + 35
        assert spread(live.heard[JointReading][-10:]) < 0.005
        assert len(live.heard[Command]) == commands
    live.restarts = True


@pytest.mark.parametrize("name", [pytest.param("observation", marks=pytest.mark.slow), "predimem_s1"])
def test_the_robot_holds_while_a_node_is_away_and_then_goes_on(live, name):
    def steps(script):
        yield from kill_and_see_the_hold(live, name)
        stages = script.count("stage")
        yield lambda: script.count("resume") and script.count("stage") > stages
        script.cancel = True

    result = live.run(steps)
    assert result.outcome == "cancelled"
    assert f"{name} is silent" in [event.text for event in result.events if event.kind == "pause"]


def test_memory_bank_resumes_with_its_bank(live, folder):
    before, missed = [], []

    def steps(script):
        yield lambda: live.heard[Bank] and len(live.heard[Bank][-1].keyframes) >= 3
        before.extend(live.heard[Bank][-1].keyframes[:-1])  # a surer nomination may yet move the newest
        yield from kill_and_see_the_hold(live, "memory_bank")
        live.restarts = False
        live.heard[Bank].clear()
        listener = live.node.create_subscription(ros.Frame, CHANNELS[Frame].topic, lambda f: missed.append(f.number), 9)
        yield lambda: len(missed) >= 3
        live.restarts = True
        yield lambda: live.heard[Bank]
        live.node.destroy_subscription(listener)
        yield lambda: len(live.heard[Bank][-1].keyframes) > len(before) + 1
        script.cancel = True

    result = live.run(steps)
    assert list(result.keyframes[: len(before)]) == before
    # The frames that were sent while it was dead are in the journal.
    records = read_journal(journal_path(folder / "journal", result.episode))
    assert set(missed) <= {record.number for record in records if isinstance(record, Frame)}


@pytest.mark.parametrize(
    "name",
    [
        "motion",
        pytest.param("mujoco_bridge", marks=pytest.mark.slow),
        "task_monitor",
        pytest.param("predimem_s2", marks=pytest.mark.slow),
    ],
)
def test_the_robot_holds_and_the_episode_fails_by_name(live, name):
    result = live.run(lambda script: kill_and_see_the_hold(live, name))
    assert result.outcome == "fault"
    assert result.reason.startswith(name)


def test_malformed_messages_are_counted_and_the_episode_goes_on(live):
    def publisher(kind):
        channel = CHANNELS[kind]
        return live.node.create_publisher(channel.ros_type, channel.topic, channel.qos(lockstep=False, reading=False))

    bad = [
        ("observation", publisher(JointReading), JointState(name=["elbow"], position=[0.0])),
        ("motion", publisher(ActionChunk), ros.ActionChunk(shape=[50, 14], actions=[0.0])),
        ("memory_bank", publisher(Frame), ros.Frame(episode="none")),
    ]
    foreign, subtasks = Subtask("another", 0, 10_000, "done"), publisher(Subtask)

    def until_counted(name, key, sender, message):
        before = live.counter(name, key)
        return lambda: sender.publish(message) or live.counter(name, key) > before

    def steps(script):
        yield live.moving
        processes = dict(live.session.processes)
        for name, sender, message in bad:
            yield until_counted(name, "malformed_messages", sender, message)
            live.node.destroy_publisher(sender)
        message = CHANNELS[Subtask].to_ros(foreign)
        yield until_counted("predimem_s1", "foreign_subtasks", subtasks, message)
        live.node.destroy_publisher(subtasks)
        yield lambda: script.count("stage")
        assert live.session.processes == processes
        script.cancel = True

    assert live.run(steps).outcome == "cancelled"
