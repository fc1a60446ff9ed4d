import av
import numpy as np

from predimem.core.identity import ModelInfo
from predimem.core.messages import Frame
from predimem.core.settings import Settings
from predimem.evaluation.results import Method
from predimem.memory.journal import JournalWriter
from predimem.monitor.result import EpisodeResult, Event
from predimem.viz import run_video, storyboard

METHOD = Method(planner=ModelInfo(name="p"), policy=ModelInfo(name="q"), settings=Settings(), profile="r")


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
