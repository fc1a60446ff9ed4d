"""`predimem dataset import` of HDF5 files and LeRobot datasets, and running it again."""

import json
import os
import shutil
import sys

import cv2
import h5py
import numpy as np
import pytest
from pyarrow import parquet, table

from predimem.core.errors import InputError
from predimem.data.importers.frame_writer import FrameWriter
from support import SAMPLES
from support.import_sources import (
    CAMERAS,
    NAMES,
    Tape,
    errors_of,
    imported,
    pose,
    shown,
    write_hdf5,
    write_lerobot,
    write_subtask,
)

EIGHT = list(range(8))


def statuses(report):
    return {row["source"]: row["status"] for row in report["episodes"]}


@pytest.mark.parametrize("images", ["raw", "padded", "strings", "ragged"])
def test_cobot_magic_files_are_red_in_channel_0(images, tmp_path):
    write_hdf5(tmp_path / "fold_towel/episode_0.hdf5", images=images, base=(0, 0))
    report, [episode] = imported(tmp_path / "fold_towel", tmp_path / "out")
    info, signals = episode.info, episode.signals()
    assert (report["warnings"], [shown(episode, camera) for camera in CAMERAS]) == ([], [EIGHT] * 3)
    assert (info.task, info.instruction, info.period, info.joints) == ("fold_towel", "fold towel", 1 / 30, tuple(NAMES))
    assert signals.joints == pytest.approx(np.array([pose(step) for step in EIGHT]))
    assert signals.commands == pytest.approx(signals.joints + 0.002)


@pytest.mark.parametrize(("images", "colours"), [("raw", "swap"), ("padded", "keep")])
def test_the_other_channel_order_can_be_asked_for(images, colours, tmp_path):
    _, [episode] = imported(write_hdf5(tmp_path / "a.h5", images=images), tmp_path / "out", "--colours", colours)
    assert next(episode.images("cam_high"))[0, 0] == pytest.approx([0, 0, 230], abs=3)


def test_seven_joints_are_not_taken_for_a_single_piper_unless_its_profile_is_given(tmp_path):
    write_hdf5(tmp_path / "a.hdf5", joints=np.linspace(0, 0.05, 56).reshape(8, 7))
    _, [unknown] = imported(tmp_path / "a.hdf5", tmp_path / "unknown")
    _, [piper] = imported(tmp_path / "a.hdf5", tmp_path / "piper", "--profile", "piper")
    assert (unknown.info.origin.robot, piper.info.origin.robot) == ("", "piper")


def test_mobile_aloha_has_its_own_rate_grippers_and_base(tmp_path):
    joints = np.tile([0, -0.96, 1.16, 0, -0.3, 0, 1.0], (8, 2))
    _, [episode] = imported(write_hdf5(tmp_path / "a.hdf5", 8, "padded", joints, (0.3, -0.1)), tmp_path / "out")
    info = episode.info
    assert (info.period, info.joints[6], info.units[-3:]) == (0.02, "left_gripper", ("m", "m/s", "rad/s"))
    assert episode.signals().joints[0, -4:] == pytest.approx([0, 0.0791, 0.3, -0.1])
    assert len(imported(tmp_path / "a.hdf5", tmp_path / "out", "--no-base")[1][0].info.joints) == 14


def test_other_units_are_reported_and_kept_until_an_option_converts_them(tmp_path):
    file = write_hdf5(tmp_path / "a.hdf5", joints=np.tile([0, 90, -90, 0, 0, 0, 4.5], (8, 2)))
    report, [episode] = imported(file, tmp_path / "out")
    assert "give --degrees" in report["warnings"][0]
    assert "left_gripper goes from 4.5 to 4.5, which cannot be metres" in report["warnings"][1]
    assert episode.signals().joints[0, 6] == 4.5
    options = "--degrees", "--gripper", "0", "4.5", "--gripper-command", "9", "0", "--fps", "25"
    report, [episode] = imported(file, tmp_path / "out", *options)
    assert (report["redone"], report["warnings"], episode.info.period) == (1, [], 0.04)
    assert episode.signals().joints[0, [1, 6]] == pytest.approx([np.pi / 2, 0.07])
    assert episode.signals().commands[0, 6] == pytest.approx(0.035, abs=1e-4)


def test_each_broken_file_is_named_and_nothing_outside_is_read(tmp_path):
    source, outside, key = tmp_path / "in", write_hdf5(tmp_path / "outside.hdf5"), "observations/images/cam_high"
    virtual = h5py.VirtualLayout((8, 14), "f4")
    virtual[:] = h5py.VirtualSource(outside, "action", (8, 14))
    damage = {
        "is a link": ("observations", lambda file: h5py.ExternalLink(outside, "observations")),
        "links are not followed": ("action", lambda file: h5py.SoftLink("/elsewhere")),
        "in other files": ("action", lambda file: file.create_virtual_dataset("other", virtual)),
        "are not read": ("action", lambda file: file.create_dataset("other", (8, 14), "f4", external=str(outside))),
        "200,000 frames": (
            "observations/qpos",
            lambda file: file.create_dataset("other", (10**10, 14), "f4", chunks=True),
        ),
        "never written": (key, lambda file: file.create_dataset("other", (8, 16, 32, 3), "u1")),
        "has 5 rows": (key, lambda file: np.zeros((5, 16, 32, 3), "u1")),
        "4096 a side": (key, lambda file: np.zeros((8, 1, 5000, 3), "u1")),
        "neither a JPEG": (key, lambda file: np.ones((8, 100), "u1")),
        "NaN or infinity": ("action", lambda file: np.full((8, 14), np.nan)),
    }
    for cause, (name, make) in damage.items():
        with h5py.File(write_hdf5(source / f"{cause}.hdf5"), "a") as file:
            del file[name]
            file[name] = make(file)
    (source / "cut short.hdf5").write_bytes(write_hdf5(source / "whole.hdf5").read_bytes()[:20_000])
    (source / "leads out.hdf5").symlink_to(outside)
    report, [episode] = imported(source, tmp_path / "out")
    errors = errors_of(report)
    assert len(errors) == len(damage) + 2
    assert {name: error for name, error in errors.items() if name[:-5] not in error.replace(name, "")} == {}
    assert episode.info.origin.name == "whole.hdf5"


def test_robomemarena_is_joined_by_task_and_seed_in_numeric_order(tmp_path):
    folder = tmp_path / "in/Counting/6_pour_sauce_dataset/subtask_data"
    for seed in (100, 101, 102):
        for order in range(11):
            if (seed, order) not in ((101, 4), (102, 10)):
                name = f"{'pour_it' if order else 'pick_sauce'}_{order}_seed{seed}_task6.hdf5"
                write_subtask(folder / name, 3 * order, keyframes={1: [2], 10: [0, 1]}.get(order))
    write_subtask(folder / "open_drawer_0_seed100_task16.hdf5", 0)
    write_subtask(folder.with_name("full_trajectory") / "seed100.hdf5", 0)
    report, [other, episode] = imported(tmp_path / "in", tmp_path / "out")
    info, signals = episode.info, episode.signals()
    assert [error.split(",")[0] for error in errors_of(report).values()] == [
        f"it has no file for subtask {n}" for n in (4, 10)
    ]
    assert (info.task, info.seed, info.instruction, info.period) == ("official/06", 100, "pour sauce", 0.05)
    assert (shown(episode, "agentview"), info.keyframes, other.info.keyframes) == (list(range(33)), (5, 30, 31), (0,))
    assert [(span.start, span.subtask) for span in info.subtasks] == [
        (3 * n, "pour it" if n else "pick sauce") for n in range(11)
    ]
    assert signals.joints[4] == pytest.approx([0.04, 0, 1, np.pi, 0, 0, 0.06])
    assert signals.commands[4, [0, 1, 2, 6]] == pytest.approx([0.09, 0, 1, 0])
    turn, hand, target = (cv2.Rodrigues(np.array(v))[0] for v in ([0, 0, 0.1], [np.pi, 0, 0], signals.commands[4, 3:6]))
    assert target == pytest.approx(turn @ hand, abs=1e-9)
    assert imported(folder / "pour_it_3_seed100_task6.hdf5", tmp_path / "out")[0]["unchanged"] == 1


EPISODES = [["stack the cups"] * 5, ["pick"] * 3 + ["pour"] * 2 + ["pick"] * 2]


@pytest.mark.parametrize(
    ("version", "kind"), [("v2.0", "image"), ("v2.1", "video"), ("v3.0", "video"), ("v3.0", "image")]
)
def test_lerobot_datasets_are_read_and_a_changing_task_becomes_subtasks(version, kind, tmp_path):
    report, [first, second] = imported(write_lerobot(tmp_path / "cups", version, kind, EPISODES), tmp_path / "out")
    assert (report["warnings"], shown(first), shown(second)) == ([], list(range(5)), list(range(5, 12)))
    assert (first.info.instruction, first.info.subtasks, first.info.period) == ("stack the cups", (), 0.1)
    assert second.info.subtask_of_each_frame() == EPISODES[1]
    assert (second.info.origin.format, second.info.units[-1]) == (f"lerobot-{version}", "m")
    assert second.signals().frame_times.tolist() == [frame / 10 for frame in range(7)]
    assert np.array_equal(second.signals().commands, [pose(frame + 100) for frame in range(7)])


def test_a_lerobot_dataset_is_read_only_where_it_lies(tmp_path):
    source = tmp_path / "in"
    for name, path in (("up", "../whole/data/chunk-000/episode_000000.parquet"), ("absolute", str(tmp_path / "other"))):
        meta = write_lerobot(source / name, "v2.1", "image", EPISODES[:1]) / "meta/info.json"
        meta.write_text(json.dumps(json.loads(meta.read_text()) | {"data_path": path}))
    videos = (
        write_lerobot(source / "whole", "v2.1", "video", EPISODES * 2) / "videos/chunk-000/observation.images.cam_high"
    )
    shutil.copy(videos / "episode_000000.mp4", videos / "episode_000001.mp4")
    (videos / "episode_000002.mp4").unlink()
    (videos / "episode_000003.mp4").write_text("ffconcat version 1.0\nfile episode_000000.mp4\n")
    report, episodes = imported(source, tmp_path / "out")
    causes = ["leads out", "leads out", "no picture for frame 5", "it lacks the video", "is damaged"]
    assert [cause in error for cause, error in zip(causes, errors_of(report).values(), strict=True)] == [True] * 5
    assert len(episodes) == 1


def test_a_dataset_in_hugging_faces_cache_is_read_through_its_links(tmp_path):
    root = write_lerobot(tmp_path / "datasets--lab--cups/snapshots/abc", "v2.1", "video", EPISODES[:1])
    (blobs := tmp_path / "datasets--lab--cups/blobs").mkdir()
    for number, file in enumerate([path for path in root.rglob("*") if path.is_file()]):
        file.symlink_to(os.path.relpath(file.rename(blobs / str(number)), file.parent))
    assert imported(root, tmp_path / "out")[0]["added"] == 1


def test_a_rerun_adds_what_is_new_and_redoes_only_what_has_changed(tmp_path):
    source, out = tmp_path / "in", tmp_path / "in/dataset"
    for name in ("a/episode_0.hdf5", "b/episode_0.hdf5", "b/episode_0.h5"):
        write_hdf5(source / name)
    Tape().film().move().rosbags(source / "bag")
    write_lerobot(source / "cups", "v2.1", "image", EPISODES[:1])
    (source / "a/._episode_0.hdf5").write_text("macOS")
    assert imported(source, out)[0]["added"] == 5
    written = {path: path.stat().st_ino for path in out.rglob("*.episode")}

    os.utime(source / "a/episode_0.hdf5", (0, 0))
    write_hdf5(source / "b/episode_0.hdf5", first=20)
    os.utime(source / "b/episode_0.hdf5", (1, 1))
    write_lerobot(source / "cups", "v2.1", "image", EPISODES)
    report, episodes = imported(source, out)
    changed = {name: status for name, status in statuses(report).items() if status != "unchanged"}
    assert changed == {"b/episode_0.hdf5": "redone", "cups/episode_000001": "added"}
    [redone] = [episode for episode in episodes if written.get(episode.path, 0) not in (0, episode.path.stat().st_ino)]
    assert (len(episodes), shown(redone)[0]) == (6, 20)
    assert imported(source / "b", out)[0]["unchanged"] == 2


def test_namesakes_from_two_folders_are_two_episodes_and_a_moved_source_is_one(tmp_path):
    for first, day in enumerate(("monday", "tuesday")):
        imported(write_hdf5(tmp_path / day / "episode_0.hdf5", first=first).parent, tmp_path / "out")
    report, episodes = imported(shutil.move(tmp_path / "tuesday", tmp_path / "archive"), tmp_path / "out")
    assert (report["unchanged"], [shown(episode)[0] for episode in episodes]) == (1, [0, 1])


def test_an_interrupted_redo_keeps_the_episode_and_a_kills_leavings_are_cleared(tmp_path, monkeypatch):
    file, out = write_hdf5(tmp_path / "a.hdf5"), tmp_path / "out"
    before = imported(file, out)[1][0].path.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(FrameWriter, "close", lambda album: sys.exit())
        imported(write_hdf5(file, 9), out)
    assert (out / "a.episode").read_bytes() == before
    (out / ".unpacked").mkdir()
    for name in (".a.episode.1.partial", ".unpacked/bag", "a.episode"):
        (out / name).write_bytes(before[:100])
    assert imported(file, out)[1][0].info.frames == 9
    assert sorted(path.name for path in out.iterdir()) == ["a.episode", "import.json"]


def test_a_wrong_source_or_folder_is_refused(tmp_path):
    bag = Tape().film().move().rosbags(tmp_path / "bag")
    (tmp_path / "empty").mkdir()
    for source, out, cause in (
        (tmp_path / "absent", tmp_path / "out", "does not exist"),
        (tmp_path / "empty", tmp_path / "out", "found nothing to import"),
        (bag, bag / "out", "lies in the source"),
        (bag, tmp_path, "holds other files"),
    ):
        with pytest.raises(InputError, match=cause):
            imported(source, out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bag", "empty"]


def test_a_persons_labels_outlast_a_changed_source(tmp_path):
    file, out = write_hdf5(tmp_path / "a.hdf5"), tmp_path / "out"
    imported(file, out)
    (out / "labels.csv").write_text("episode,kind,time,text\na.episode,subtask,0,pick\na.episode,subtask,0.1,pour\n")
    report, [episode] = imported(write_hdf5(file, 9), out)
    assert (report["redone"], episode.info.subtask_of_each_frame()) == (1, ["pick"] * 3 + ["pour"] * 6)


def test_a_dataset_of_version_1_opens_and_takes_more(tmp_path):
    out = shutil.copytree(SAMPLES / "import-v1", tmp_path / "out")
    _, [old, new] = imported(write_hdf5(tmp_path / "new.hdf5"), out)
    assert (old.info.origin.format, old.info.origin.robot, shown(old), shown(new)) == (
        "hdf5",
        "cobot_magic",
        [0, 1],
        EIGHT,
    )


@pytest.mark.parametrize("column", ["subtask_index", "language_persistent"])
def test_lerobots_subtask_annotations_become_subtasks_under_one_instruction(column, tmp_path):
    root = write_lerobot(tmp_path / "cups", "v3.0", "image", EPISODES[:1])
    said = [{"style": "subtask", "content": text, "timestamp": np.float32(at)} for at, text in ((0, "a"), (0.3, "b"))]
    values = [0, 0, 0, 1, 1] if column == "subtask_index" else [[*said, said[0] | {"style": "plan"}]] * 5
    data, meta = root / "data/chunk-000/file-000.parquet", json.loads((root / "meta/info.json").read_text())
    parquet.write_table(parquet.read_table(data).append_column(column, [values]), data)
    parquet.write_table(table({"subtask_index": [0, 1], "subtask": ["a", "b"]}), root / "meta/subtasks.parquet")
    meta["features"][column] = {"dtype": "int64" if column == "subtask_index" else "language"}
    (root / "meta/info.json").write_text(json.dumps(meta), "utf-8-sig")
    info = imported(root, tmp_path / "out")[1][0].info
    assert (info.instruction, info.subtask_of_each_frame()) == ("stack the cups", list("aaabb"))
