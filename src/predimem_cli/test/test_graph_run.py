import socket
from dataclasses import dataclass

import av
import numpy as np
import pytest

from predimem.core.errors import InputError, PrediMemError
from predimem.core.identity import ModelInfo
from predimem.core.messages import Frame
from predimem.core.settings import Settings
from predimem.evaluation.results import Method
from predimem.memory.journal import JournalWriter
from predimem.monitor.result import EpisodeResult, Event
from predimem.viz import run_video, storyboard
from predimem_ros import graph
from predimem_ros.domain import private_domain
from predimem_ros.session import GraphSession, NodeSpec

METHOD = Method(planner=ModelInfo(name="p"), policy=ModelInfo(name="q"), settings=Settings(), profile="r")


def test_a_private_domain_avoids_other_runs_the_users_own_and_any_participant(monkeypatch):
    with private_domain() as first, private_domain() as second, private_domain() as third:
        assert len({first, second, third}) == 3
    monkeypatch.setenv("ROS_DOMAIN_ID", str(first))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as participant:
        participant.bind(("127.0.0.1", 7410 + 250 * second))
        with private_domain() as domain:
            assert domain not in (first, second)


@dataclass(frozen=True)
class Failing(NodeSpec):
    @property
    def command(self):
        return ["sh", "-c", f"echo 'error: no luck'; exit {self.module}"]


@pytest.mark.parametrize(("status", "kind", "starts"), [(2, InputError, 1), (1, PrediMemError, graph.MAX_EXITS)])
def test_a_node_that_cannot_run_is_given_up_with_its_last_words(tmp_path, status, kind, starts):
    def keep_tending(session):
        while True:
            session.processes["n"].wait()
            session.tend()

    with (
        GraphSession([Failing("n", str(status))], tmp_path) as session,
        pytest.raises(kind, match=r"^n.*no luck"),
    ):
        keep_tending(session)
    assert (tmp_path / "n.log").read_text().count("no luck") == starts


def result_with(keyframes):
    events = [Event(seconds=0.2 * number, kind="keyframe", frame=number) for number in keyframes]
    events.insert(0, Event(seconds=0, kind="subtask", text="[bold]倒水 " * 30))
    return EpisodeResult(
        episode="e",
        task="t",
        seed=0,
        instruction="Pour. " * 200,
        success=False,
        outcome="timeout",
        reason="",
        goal_reached=False,
        stages=(),
        finished=0,
        seconds=1,
        subtasks=(),
        keyframes=keyframes,
        decisions=(),
        events=events,
    )


def test_the_video_shows_each_camera_and_keeps_a_keyframe_in_the_strip(tmp_path):
    journal = JournalWriter(tmp_path / "e.journal")
    for number, colour in enumerate([(255, 0, 0), (0, 0, 255)]):
        images = {"a": np.full((48, 64, 3), colour, np.uint8), "b": np.full((64, 48, 3), (0, 255, 0), np.uint8)}
        journal.append(Frame("e", 0, number, images))
    journal.close()
    assert run_video.write_video(tmp_path / "v.mp4", tmp_path / "e.journal", result_with((0,)), METHOD)
    with av.open(tmp_path / "v.mp4") as file:
        second = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)][1]
    row, strip = storyboard.CAMERAS_TOP + 50, storyboard.STRIP_TOP + storyboard.STRIP_HEIGHT // 2
    seen = [second[row, 80], second[row, storyboard.WIDTH // 2 + 80], second[strip, 80]]
    np.testing.assert_allclose(seen, [(0, 0, 255), (0, 255, 0), (255, 0, 0)], atol=12)


def test_a_full_bank_stays_inside_the_strip():
    board = storyboard.Storyboard(result_with(tuple(range(512))), "")
    red = np.full((12, 16, 3), (255, 0, 0), np.uint8)
    for number in range(512):
        picture = board.draw(Frame("e", 0, number, {"a": red}), 0 if number < 511 else 999)
    rows, columns = np.nonzero((np.asarray(picture)[storyboard.SUBTASK_TOP :] == (255, 0, 0)).all(axis=-1))
    assert rows.min() + storyboard.SUBTASK_TOP >= storyboard.STRIP_TOP
    assert rows.max() + storyboard.SUBTASK_TOP < storyboard.STRIP_TOP + storyboard.STRIP_HEIGHT
    assert columns.max() < storyboard.WIDTH - storyboard.MARGIN


def test_there_is_no_video_without_frames(tmp_path):
    assert not run_video.write_video(tmp_path / "v.mp4", tmp_path / "e.journal", result_with(()), METHOD)
    assert not list(tmp_path.iterdir())
