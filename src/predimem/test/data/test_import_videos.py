"""`predimem dataset import` of videos with no joints, and what the other commands make of such episodes."""

import json
import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from predimem.core.errors import InputError
from predimem.data.episode import open_dataset
from predimem_cli.main import app
from support.import_sources import CAMERAS, errors_of, imported, picture, shown, write_hdf5
from support.recorded_episodes import command

HIGH, LEFT, RIGHT = CAMERAS
ONE = 1 << 16


def film(path, frames=12, *, rate=30, codec="libx264", pictures=None, matrix=None, **settings):
    """`frames` is a count, or the numbers of those that the file has."""
    path.parent.mkdir(parents=True, exist_ok=True)
    numbers = range(frames) if isinstance(frames, int) else frames
    camera = list(CAMERAS).index(path.stem) if path.stem in CAMERAS else 0
    pictures = [picture(number, camera) for number in numbers] if pictures is None else pictures
    with av.open(str(path), "w") as file:
        stream = file.add_stream(
            codec, rate, options={"crf": "4", "x264-params": "qp=1:bframes=2:b-adapt=0:scenecut=0"}
        )
        stream.height, stream.width = pictures[0].shape[:2]
        for key, value in settings.items():
            setattr(stream.codec_context, key, value)
        stream.set_display_matrix(matrix)
        for number, pixels in zip(numbers, pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
                format=stream.pix_fmt,
                dst_colorspace=settings.get("colorspace"),
                dst_color_range=settings.get("color_range"),
            )
            frame.pts, frame.time_base = number, 1 / Fraction(rate)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def test_a_folder_of_videos_is_an_episode_without_joints(tmp_path):
    folder = tmp_path / "wipe_table"
    for camera, suffix in zip(CAMERAS, (".mp4", ".MOV", ".mkv"), strict=True):
        film(folder / f"{camera}{suffix}")
    for stray in ("._cam_high.mp4", ".DS_Store", "Thumbs.db", "notes.json", "cam_high.AAE"):
        (folder / stray).write_text("stray")
    report, [episode] = imported(folder, tmp_path / "out")
    info, signals = episode.info, episode.signals()
    assert (report["warnings"], [shown(episode, camera) for camera in CAMERAS]) == ([], [list(range(12))] * 3)
    assert (info.version, info.instruction, info.joints, signals.joints.shape) == (3, "wipe table", (), (12, 0))
    assert signals.frame_times == pytest.approx(np.arange(12) * info.period, abs=1e-3)
    assert info.period == pytest.approx(1 / 30, rel=0.005)
    assert imported(folder, tmp_path / "out")[0]["unchanged"] == 1
    (folder / f"{LEFT}.MOV").rename(folder / "cam_low.MOV")
    assert imported(folder, tmp_path / "out")[1][0].info.cameras == (HIGH, "cam_low", RIGHT)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.avi", {}),
        ("a.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("a.MTS", {}),
        ("a.webm", {"codec": "libvpx-vp9"}),
        ("a.mov", {"pix_fmt": "yuv420p10le"}),
        ("a.mp4", {"colorspace": 1, "color_range": 2}),
        ("a.mp4", {"frames": range(-4, 12)}),  # trimmed, as a phone does it: with an edit list
    ],
)
def test_each_kind_of_file_gives_its_frames_in_order_and_in_colour(name, settings, tmp_path):
    _, [episode] = imported(film(tmp_path / name, **settings), tmp_path / "out")
    assert shown(episode, "a") == list(range(12))
    assert episode.signals().frame_times == pytest.approx(np.arange(12) / 30, abs=1e-3)


@pytest.mark.parametrize(
    ("a", "b", "c", "d", "turn"),
    [
        (0, ONE, -ONE, 0, lambda image: np.rot90(image, -1)),  # an iPhone held upright
        (0, -ONE, ONE, 0, np.rot90),
        (-ONE, 0, 0, -ONE, lambda image: np.rot90(image, 2)),
        (-ONE, 0, 0, ONE, np.fliplr),
    ],
)
def test_a_phones_video_is_turned_as_a_player_turns_it(a, b, c, d, turn, tmp_path):
    stored = np.zeros((16, 32, 3), np.uint8)
    stored[:8, :8] = 255
    video = film(tmp_path / "a.MOV", 3, pictures=[stored] * 3, matrix=[a, b, 0, c, d, 0, 0, 0, 1 << 30])
    _, [episode] = imported(video, tmp_path / "out")
    assert all(np.array_equal(image > 128, turn(stored) > 128) for image in episode.images("a"))


def test_cameras_are_paired_by_time_whatever_their_rates_and_lengths(tmp_path):
    film(tmp_path / "a" / f"{HIGH}.mp4", [*range(6), *range(9, 20)], rate=15)
    film(tmp_path / "a" / f"{LEFT}.mp4", [*range(22), *range(27, 31)])
    report, [episode] = imported(tmp_path / "a", tmp_path / "out")
    slow = [*range(6), 9, 10, 11, 13, 14, 15]
    assert (episode.info.period, shown(episode, HIGH)) == (pytest.approx(1 / 15), slow)
    assert shown(episode, LEFT) == [0, 2, 4, 6, 8, 10, 18, 20, 21, 27, 28, 30]
    assert episode.signals().frame_times == pytest.approx(np.array(slow) / 15)
    assert f"{LEFT}.mp4 lasts 1.0 s, and {HIGH}.mp4 1.3 s, so it ends with the first" in report["warnings"][0]


def test_takes_are_told_from_cameras_and_from_previews(tmp_path):
    names = """pour/take_2/0.mp4 pour/take_2/1.mp4 pour/take_10/front-left.mp4 phone/IMG_0412.MOV phone/IMG_0413.MOV
        phone/20260131_101500.mp4 lab/episode_0_top.mp4 lab/episode_0_side.mp4 lab/episode_1_top.mp4
        robot/episode_0_video.mp4 overview.mp4"""
    for name in names.split():
        film(tmp_path / "src" / name, 2)
    write_hdf5(tmp_path / "src/robot/episode_0.hdf5")
    _, episodes = imported(tmp_path / "src", tmp_path / "out")
    assert {each.info.origin.name: (each.info.task, *each.info.cameras) for each in episodes} == {
        "pour/take_2": ("pour", "cam_0", "cam_1"),
        "pour/take_10": ("pour", "front_left"),
        **{f"phone/{take}": ("phone", HIGH) for take in ("IMG_0412", "IMG_0413", "20260131_101500")},
        "lab/episode_0": ("lab", "side", "top"),
        "lab/episode_1": ("lab", "top"),
        "robot/episode_0.hdf5": ("robot", *CAMERAS),
    }


def test_a_bad_video_is_named_and_the_rest_go_on(tmp_path):
    source = tmp_path / "src"
    for name in ("good", "cut", "playlist", "uneven", "twice", "linked"):
        whole = film(source / name / "a.mp4").read_bytes()
    (source / "cut/b.mp4").write_bytes(whole[: len(whole) // 2])
    (source / "playlist/b.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    film(source / "uneven/b.mp4", 3)
    film(source / "twice/a.mov")
    (source / "linked/b.mp4").symlink_to(film(tmp_path / "elsewhere.mp4"))
    report, [episode] = imported(source, tmp_path / "out")
    assert episode.info.origin.name == "good"
    causes = {
        "cut": "b.mp4 is damaged",
        "playlist": "b.mp4 is damaged",
        "uneven": "not cameras of one take",
        "twice": "both the camera a",
        "linked": "b.mp4 is no file, or a link that leads out",
    }
    assert {name: causes[name] in error for name, error in errors_of(report).items()} == dict.fromkeys(causes, True)


def test_a_demonstration_on_video_is_labelled_and_checked_and_teaches_no_policy(tmp_path):
    places = np.interp(np.arange(50), [0, 5, 15, 25, 35], [0, 0, 40, 40, 10]).astype(int)
    pictures = np.full((50, 48, 64, 3), 90, np.uint8)
    for image, place in zip(pictures, places, strict=True):
        image[16:32, place : place + 16] = (220, 30, 30)
    data = tmp_path / "data"
    _, [episode] = imported(film(tmp_path / "IMG_0001.MOV", 50, rate=10, pictures=pictures), data)
    assert episode.info.keyframes == (0, 16, 36)  # the block's two rests, on the grid
    command("label", data, "--keyframes")
    with (data / "labels.csv").open("a") as file:
        file.write("IMG_0001.episode,subtask,0,push it\n,subtask,1.5,pull it\n,subtask,3.5,done\n")
    report = command("check", data, "--out", tmp_path / "sheets")
    assert (report["warnings"], report["episodes"][0]["subtasks"]) == ([], ["push it", "pull it", "done"])
    assert open_dataset(data)[0].info.keyframes == (0, 16, 36)
    command("export", data, "--format", "qwen-vl", "--out", tmp_path / "qwen")
    for arguments in (["dataset", "export", str(data), "--format", "lerobot-v3"], ["train", "policy", str(data)]):
        with pytest.raises(InputError, match="has no joints, so it can teach a planner but no policy"):
            app([*arguments, "--out", str(tmp_path / arguments[0])], standalone_mode=False)


@pytest.mark.skipif(not os.environ.get("PREDIMEM_TEST_FOOTAGE"), reason="set PREDIMEM_TEST_FOOTAGE (docs/results.md)")
def test_a_real_robots_footage_gets_a_keyframe_for_each_object_that_is_picked_up(tmp_path):
    footage = Path(os.environ["PREDIMEM_TEST_FOOTAGE"])
    _, [episode] = imported(footage, tmp_path)
    info = episode.info
    assert (info.cameras, info.frames, info.period) == (tuple(CAMERAS), 1277, pytest.approx(1 / 30))
    assert next(episode.images(LEFT)).shape == (480, 640, 3)
    spans = json.loads((footage / "annotated_keyframes.json").read_text())
    assert all(
        any(span["start_frame_id"] < key < span["end_frame_id"] for key in info.keyframes) for span in spans[::2]
    )
    assert len(info.keyframes) <= 2 * len(spans)
    assert command("check", tmp_path, "--no-sheets")["episodes"][0]["problems"] == ["labels"]
