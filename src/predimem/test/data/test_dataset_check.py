"""`predimem dataset check`: each fault is named, and nothing else is."""

import zipfile
from functools import cache

import numpy as np
import PIL.Image
import pytest

from predimem.core.images import encode_jpeg
from predimem.data.checks.across_episodes import differ_by_typo
from predimem.data.episode_info import Origin, Span
from support.recorded_episodes import RATE, REST, command, moving_cup, printed, table, write

FRAMES = np.arange(4 * RATE) / RATE
UNEVEN = FRAMES + np.random.default_rng(0).uniform(0, 0.025, len(FRAMES))
TWO = ("cam_high", "cam_left_wrist")


def scaled(columns, factor):
    def alter(times, joints):
        joints[:, columns] *= factor
        return times, joints

    return alter


def resting(columns):
    def alter(times, joints):
        joints[:, columns] = REST[columns] + np.random.default_rng(0).normal(0, 0.0003, joints[:, columns].shape)
        joints[7, columns] = 0
        return times, joints

    return alter


@cache
def noisy(frame):
    return encode_jpeg(table() + np.random.default_rng(frame).integers(0, 9, (48, 64, 3), np.uint8))


def said(*texts):
    return tuple(Span(start=20 * index, subtask=text) for index, text in enumerate(texts))


def test_a_clean_read_only_dataset_is_quiet_and_gets_its_sheets(tmp_path):
    data = tmp_path / "data"
    write(data / "a.episode", subtasks=said("open drawer 1", "open drawer 2", "lift the cup", "lift the cap"))
    write(data / "more" / "a.episode", frame_times=UNEVEN, instruction="倒水 [red] " * 150)
    before = {path: path.stat().st_mtime_ns for path in (data, *data.rglob("*"))}
    data.chmod(0o555)
    report = command("check", data, "--out", tmp_path / "sheets")
    data.chmod(0o755)
    assert report["warnings"] == []
    assert [(episode["frames"], episode["keyframes"]) for episode in report["episodes"]] == [(120, [0, 60])] * 2
    assert {path: path.stat().st_mtime_ns for path in (data, *data.rglob("*"))} == before
    assert len({episode["sheet"] for episode in report["episodes"]}) == 2
    with PIL.Image.open(report["episodes"][0]["sheet"]) as sheet:
        cups = np.abs(np.asarray(sheet).astype(int) - (200, 30, 30)).max(axis=2) < 20
    assert cups.sum() > 12 * 300  # in each of twelve pictures or more
    assert printed("check", data, "--no-sheets").endswith("no warnings\n")


@pytest.mark.parametrize(
    ("changes", "kind", "message"),
    [
        ({"frame_times": np.delete(FRAMES, range(30, 40))}, "gap", "lacks 10 frames (0.33 s) at 1.00 s"),
        ({"frame_times": np.minimum(FRAMES, 3.9)}, "gap", "stand still or go back at 3.90 s"),
        ({"alter": lambda t, q: (t[(t < 1) | (t > 1.5)], q[(t < 1) | (t > 1.5)])}, "gap", "joint states have a gap"),
        ({"alter": lambda t, q: (t[:100], q[:100])}, "gap", "gap of 1.99 s at 1.98 s"),
        ({"cameras": TWO, "camera_times": FRAMES[:, None] + [0, 0.06]}, "skew", "cam_left_wrist have a skew of +0.060"),
        ({"cameras": TWO, "camera_times": FRAMES[:, None] + [-3600, 0]}, "skew", "cam_high have a skew of -3600"),
        ({"cameras": TWO, "camera_times": FRAMES[:, None] * [1, 0]}, "skew", "cam_left_wrist never change"),
        ({"origin": Origin(format="bag", name="a", warnings=("the stamps of x are zero",))}, "skew", "x are zero"),
        ({"picture": lambda frame: moving_cup(min(frame, 60))}, "frozen", "cam_high is frozen from 2.0 s"),
        ({"alter": scaled(slice(0, 6), 180 / np.pi)}, "units", "looks like degrees"),
        (
            {"alter": scaled([6, 13], 1000)},
            "units",
            "left_gripper, right_gripper is not metres: 69.98 looks like milli",
        ),
        ({"alter": scaled([13], 65)}, "units", "an ARX gripper"),
        ({"alter": scaled([2], np.nan)}, "nan", "NaN or infinity for left_joint3"),
        ({"subtasks": ()}, "labels", "has no subtasks"),
        ({"keyframes": ()}, "labels", "has no keyframes"),
        ({"subtasks": (*said("a"), Span(start=2, subtask="b"))}, "labels", "'a' at 0.00 s lasts under 0.2 s"),
        ({"origin": Origin(format="bag", name="a", rollout=True)}, "labels", "training leaves it out"),
    ],
)
def test_an_episodes_fault_is_named(tmp_path, changes, kind, message):
    write(tmp_path / "a.episode", **changes)
    report = command("check", tmp_path, "--no-sheets")
    assert report["episodes"][0]["problems"] == [kind]
    assert report["warnings"][0].startswith("a.episode: ")
    assert message in report["warnings"][0]


def test_a_still_picture_is_frozen_only_if_it_should_have_changed(tmp_path):
    idle = {"alter": resting(slice(0, 7)), "picture": lambda _: moving_cup(0)}
    write(tmp_path / "a.episode", cameras=("cam_left_wrist",), **idle)
    write(tmp_path / "b.episode", cameras=("cam_right_wrist",), **idle)
    write(tmp_path / "c.episode", alter=resting(slice(0, 14)), picture=noisy)
    write(tmp_path / "d.episode", alter=resting(slice(0, 14)), picture=lambda frame: noisy(min(frame, 90)))
    problems = [episode["problems"] for episode in command("check", tmp_path, "--no-sheets")["episodes"]]
    assert problems == [[], ["frozen"], [], ["frozen"]]


@pytest.mark.parametrize(
    ("both", "second", "message"),
    [
        ({"alter": resting([0, 6])}, {}, "near-constant throughout the dataset: left_joint1, left_gripper;"),
        ({}, {"origin": Origin(format="bag", name="b", follow="smoothed")}, "high in a.episode; smoothed in b.episode"),
        ({}, {"cameras": TWO}, "differ in their cameras"),
        ({}, {"subtasks": said("Pour")}, "'Pour' in b.episode differs from 'pour' in a.episode only by letter case"),
        ({}, {"subtasks": said("pick up teh cup")}, "may be a typo"),
        ({}, {"subtasks": said("Done.")}, "is not the built-in 'done'"),
    ],
)
def test_a_fault_across_episodes_is_named_once(tmp_path, both, second, message):
    write(tmp_path / "a.episode", 2, **both)
    write(tmp_path / "b.episode", 2, **both | second)
    (warning,) = command("check", tmp_path, "--no-sheets")["warnings"]
    assert message in warning


@pytest.mark.parametrize(
    ("other", "slip"),
    [
        ("open the top drawr", True),
        ("open the top drawar", True),
        ("openthe top drawer", True),
        ("open the toy drawer", False),
        ("open the low drawer", False),
        ("open the top drawer 2", False),
    ],
)
def test_a_slip_is_told_from_another_subtask(other, slip):
    assert differ_by_typo("open the top drawer", other) == slip


def test_damage_is_named_and_the_rest_go_on(tmp_path):
    whole = write(tmp_path / "e.episode", 2).read_bytes()
    (tmp_path / "a.episode").write_bytes(whole[: len(whole) // 2])
    with zipfile.ZipFile(tmp_path / "e.episode") as file:
        at = file.getinfo("frames/cam_high/000007.jpg").header_offset + 300
    (tmp_path / "b.episode").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    write(tmp_path / "c.episode", 2, picture=lambda _: b"no picture")
    write(tmp_path / "d.episode", 2, alter=lambda times, joints: (times, joints[:, :3]))
    (tmp_path / "labels.csv").write_text("episode,kind,time,text\ne,keyframe,soon")
    report = command("check", tmp_path, "--out", tmp_path / "sheets")
    assert report["damaged"] == [f"{name}.episode" for name in "abcd"]
    assert all(f"{name}.episode is damaged" in text for name, text in zip("abcd", report["warnings"], strict=False))
    assert [episode["name"] for episode in report["episodes"]] == ["e.episode"]
    assert "row 2: 'soon' is not a time" in report["warnings"][4]
