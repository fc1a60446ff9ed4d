"""What `dataset import` checks of HDF5 files and LeRobot datasets: names, commands, videos and whole seeds."""

import json
import shutil

import h5py
import numpy as np
import pytest
from pyarrow import parquet, table

from predimem.core.errors import InputError
from predimem.core.joint_names import columns_of
from predimem.data.episode import open_dataset
from predimem.training.policy.demonstrations import Demonstrations
from predimem.training.policy.recipe import PolicyRecipe
from support.import_sources import (
    CAMERAS,
    NAMES,
    PERIOD,
    START,
    Tape,
    errors_of,
    imported,
    opencv,
    picture,
    shown,
    write_hdf5,
    write_lerobot,
    write_subtask,
    write_video,
)
from support.recorded_episodes import command

KEY = "observation.images.cam_high"
SWAPPED = [*range(7, 14), *range(7)]
VIPERX = ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate", "gripper")
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1\n"


def swinging(frames, rate=10):
    """No two columns are alike."""
    left = np.array([0.5, 1.0, -0.9, 0.1, 0.4, -0.2, 0.035])
    wave = np.sin(2 * np.arange(frames)[:, None] / rate) * np.array([0.3] * 6 + [0.03])
    return np.hstack([left + wave, left * [-1, 1.5, 1.5, -5, -1, -3, 1] - wave / 2])


def change(path, **columns):
    parquet.write_table(table(parquet.read_table(path).to_pydict() | columns), path)


def lerobot(root, states, actions, state_names=NAMES, action_names=NAMES):
    write_lerobot(root, "v2.1", "image", [["stack"] * len(states)])
    change(next(root.rglob("*.parquet")), **{"observation.state": states.tolist(), "action": actions.tolist()})
    info = json.loads((root / "meta/info.json").read_text())
    for key, values, names in (("observation.state", states, state_names), ("action", actions, action_names)):
        info["features"][key] = {"dtype": "float32", "shape": [values.shape[1]], "names": names}
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def refusal(source, out, *options):
    with pytest.raises(InputError) as caught:
        imported(source, out, *options)
    return str(caught.value)


@pytest.mark.parametrize(
    "spelt",
    [
        NAMES,
        [f"{name}.pos" for name in NAMES],
        [f"arm.jointStatePosition.master{side}.joint{n}" for side in ("Left", "Right") for n in range(7)],
        [f"{side}_joint{n}" for side in ("fl", "fr") for n in range(1, 8)],
        [f"Joint {n:02d} ({side})" for side in "LR" for n in range(1, 8)],
    ],
)
def test_a_joint_is_found_by_any_spelling_in_any_order(spelt):
    for seed in range(20):
        names = tuple(np.random.default_rng(seed).permutation(spelt).tolist())
        assert [names[column] for column in columns_of(tuple(NAMES), names)] == spelt


def test_names_that_say_nothing_of_each_other_pair_nothing():
    assert columns_of(tuple(NAMES), tuple(f"motor_{n}" for n in range(14))) is None
    assert columns_of(("elbow", "waist", "gripper"), ("gripper.pos", "waist.pos", "elbow.pos")) == (2, 1, 0)


def test_lerobots_columns_go_by_their_names(tmp_path):
    joints, speeds = swinging(6), np.tile([0.2, -0.1], (6, 1))
    right_first = [f"{side}_{joint}" for side in ("right", "left") for joint in VIPERX]
    sources = {
        "action": (joints, joints[:, SWAPPED] + 0.001, NAMES, [NAMES[column] for column in SWAPPED]),
        "both": (joints[:, SWAPPED], joints[:, SWAPPED] + 0.001, right_first, right_first),
        "groups": (joints, joints[:, SWAPPED] + 0.001, NAMES, {"right": VIPERX, "left": VIPERX}),
        "more": (
            np.hstack([-joints, joints]),
            np.hstack([speeds[:, ::-1], joints + 0.001]),
            [*(f"{name}.vel" for name in NAMES), *(f"{name}.pos" for name in NAMES)],
            ["angular_vel", "linear_vel", *NAMES],
        ),
    }
    for name, given in sources.items():
        lerobot(tmp_path / "in" / name, *given)
    report, episodes = imported(tmp_path / "in", tmp_path / "out", "--profile", "cobot_magic", "--base")
    assert (report["warnings"], len(episodes)) == ([], 4)
    for episode in episodes:
        assert episode.signals().joints[:, :14] == pytest.approx(joints)
        assert episode.signals().commands[:, :14] == pytest.approx(joints + 0.001)
    assert episodes[-1].signals().commands[:, 14:] == pytest.approx(speeds)


def test_an_arm_without_an_action_is_named(tmp_path):
    joints = swinging(6)
    report, [episode] = imported(lerobot(tmp_path / "a", joints, joints[:, 7:], NAMES, NAMES[7:]), tmp_path / "out")
    assert "no action for left_joint1" in report["warnings"][0]
    assert episode.signals().commands[0] == pytest.approx([*joints[1, :7], *joints[0, 7:]])


def test_an_hdf5_datasets_columns_go_by_its_names(tmp_path):
    with h5py.File(write_hdf5(tmp_path / "a.hdf5", joints=swinging(8)), "a") as file:
        file["action"][...] = swinging(8)[:, SWAPPED]
        file["action"].attrs["names"] = [NAMES[column] for column in SWAPPED]
    assert imported(tmp_path / "a.hdf5", tmp_path / "out")[1][0].signals().commands == pytest.approx(swinging(8))


def test_a_bags_arms_go_by_their_names_and_a_leader_that_stopped_is_named(tmp_path):
    joints, tape = swinging(60, 30), Tape().film(60)
    spelt = {"puppet": [f"joint{n}" for n in range(7)], "master": [*(f"joint_{n}" for n in range(1, 7)), "gripper"]}
    for row, pose in enumerate(joints):
        for side, arm in (("left", pose[:7]), ("right", pose[7:])):
            tape.joints(START + row * PERIOD, f"/puppet/joint_{side}", spelt["puppet"][::-1], arm[::-1])
            if side == "right" or row < 24:
                names = np.roll(spelt["master"], 1).tolist()
                tape.joints(START + row * PERIOD + 5000, f"/master/joint_{side}", names, np.roll(arm, 1))
    report, [episode] = imported(tape.rosbags(tmp_path / "bag"), tmp_path / "out")
    assert episode.signals().joints == pytest.approx(joints)
    assert episode.signals().commands[:24] == pytest.approx(joints[:24])
    [said] = report["warnings"]
    assert ("targets of left_joint1" in said, "a leader had stopped" in said) == (True, True)
    assert imported(tmp_path / "bag", tmp_path / "out", "--next-state")[0]["warnings"] == []


def test_deltas_are_named_and_refused_until_the_next_state_stands_in(tmp_path):
    joints, out = swinging(30), tmp_path / "out"
    actions = np.diff(joints, axis=0, append=joints[-1:])
    actions[:, 6] = joints[:, 6] - 0.004  # this gripper's are targets, which squeeze
    source = lerobot(tmp_path / "cups", joints, actions)
    export = "export", out, "--format", "lerobot-v3", "--prompt", "instruction", "--workers", 1, "--out", tmp_path / "x"
    [said] = imported(source, out)[0]["episodes"][0]["warnings"]
    assert "as if they were deltas" in said
    checked = command("check", out, "--no-sheets")
    assert [text for text in checked["warnings"] if "targets" in text] == [f"episode_000000.episode: {said}"]
    with pytest.raises(InputError, match=r"no episode can be exported.*--next-state"):
        command(*export)
    with pytest.raises(InputError, match=r"episode_000000.*--next-state"):
        Demonstrations(open_dataset(out), PolicyRecipe(prompt="instruction", senses={"cameras": ()}))

    report, [episode] = imported(source, out, "--next-state")
    expected = np.vstack([joints[1:], joints[-1:]])
    expected[:, 6] = actions[:, 6]
    assert (report["redone"], report["warnings"]) == (1, [])
    assert episode.signals().commands == pytest.approx(expected)
    assert command(*export)["episodes"] == 1


def test_lerobots_100_is_the_end_of_a_range_and_no_degree(tmp_path):
    shares = np.tile([0, -100, 100, 50, 0, 0, 50.0], (4, 2))
    source, out = lerobot(tmp_path / "a", shares, shares), tmp_path / "out"
    said = imported(source, out)[0]["warnings"] + command("check", out, "--no-sheets")["warnings"]
    assert (sum("--normalised" in text for text in said), "--degrees" in str(said)) == (2, False)
    assert "not degrees" in imported(source, out, "--degrees")[0]["warnings"][0]
    report, [episode] = imported(source, out, "--normalised", "--profile", "cobot_magic")
    assert report["warnings"] == []
    assert episode.signals().commands[0, :7] == pytest.approx([0, 0, 0, 1.745 / 2, 0, 0, 0.035])


@pytest.mark.parametrize(
    ("pictures", "starts", "ends", "expected"),
    [
        (15, [0, 0.5, 1], [0.5, 1, 1.5], [range(5), range(5, 10), range(10, 15)]),
        (13, [0, 0.3, 0.8], [0.3, 0.8, 1.3], ["it has 3 for 5 rows", range(3, 8), range(8, 13)]),
        (15, [0, 0, 1], [0.5, 0.5, 1.5], ["overlaps that of episode 1", "overlaps that of episode 0", range(10, 15)]),
        (15, [0.5, 1, 1.5], [1, 1.5, 2], ["ends 0.50 s before"] * 3),
    ],
)
def test_an_episode_never_gets_anothers_pictures(pictures, starts, ends, expected, tmp_path):
    root = write_lerobot(tmp_path / "in/cups", "v3.0", "video", [["a"] * 5] * 3)
    write_hdf5(tmp_path / "in/other.hdf5", 1)
    write_video(next(root.rglob("*.mp4")), [picture(frame) for frame in range(pictures)])
    listed = {f"videos/{KEY}/from_timestamp": starts, f"videos/{KEY}/to_timestamp": ends, "data/file_index": [0, 0, 7]}
    change(next(root.glob("meta/episodes/*/*")), **listed)
    report, episodes = imported(tmp_path / "in", tmp_path / "out")
    errors = [text for text in expected if isinstance(text, str)]
    assert all(text in error for text, error in zip(errors, errors_of(report).values(), strict=True))
    assert [shown(each) for each in episodes[:-1]] == [list(each) for each in expected if isinstance(each, range)]
    assert report["warnings"] == []


def test_a_video_is_matched_to_rows_that_count_from_elsewhere_and_spare_pictures_are_named(tmp_path):
    root = write_lerobot(tmp_path / "cups", "v2.1", "video", [["a"] * 5] * 2)
    change(root / "data/chunk-000/episode_000000.parquet", timestamp=np.arange(1, 6) / 10)
    write_video(next(root.rglob("episode_000001.mp4")), [picture(frame) for frame in range(9)])
    info = json.loads((root / "meta/info.json").read_text())
    info["features"]["observation.images.absent"] = info["features"][KEY]
    (root / "meta/info.json").write_text(json.dumps(info | {"total_episodes": 3}))
    assert "name the other cameras with --camera" in refusal(root, tmp_path / "out")
    report, episodes = imported(root, tmp_path / "out", "--camera", "cam_high")
    assert [shown(each) for each in episodes] == [list(range(5))] * 2
    assert ["episode_000001" in text and "9 pictures" in text for text in report["warnings"]] == [True]
    assert "lists only 2 of its 3 episodes" in errors_of(report)["cups"]


def test_a_file_that_is_not_all_there_is_named_with_the_cause(tmp_path):
    source, whole = tmp_path / "in", write_lerobot(tmp_path / "in/whole", "v3.0", "video", [["a"] * 2])
    files = [file.relative_to(whole) for file in whole.rglob("*.*") if file.is_file()]
    for number, file in enumerate(files):
        (shutil.copytree(whole, source / f"lfs{number}") / file).write_text(POINTER)
        if file.suffix == ".parquet":
            (shutil.copytree(whole, source / f"open{number}") / file).write_bytes((whole / file).read_bytes()[:-9])
    for name in ("lfs.hdf5", "lfs.mcap", "lfs.bag", "lfs.db3"):
        (source / name).write_text(POINTER)
    errors = errors_of(imported(source, tmp_path / "out")[0])
    assert len(errors) == len(files) + 3 + 4
    assert {name: text for name, text in errors.items() if ("LFS" if "lfs" in name else "finalised") not in text} == {}


@pytest.mark.parametrize(
    "odd",
    ["put_seed100_task4.hdf5", "put_1_seed100.h5", "put_1_seed100_task4 (1).hdf5", "put_1_seed100_task4.hdf5.part"],
)
def test_a_seed_with_an_odd_file_is_refused_and_a_copy_is_no_such_file(odd, tmp_path):
    for name in ("open_0_seed100_task4.hdf5", odd, "open_0_seed101_task4.hdf5", "open_0_seed101_task4.hdf5.bak"):
        write_subtask(tmp_path / "in" / name, 0)
    report, [episode] = imported(tmp_path / "in", tmp_path / "out")
    assert (odd in errors_of(report)["task4_seed100"], episode.info.seed) == (True, 101)
    assert odd in refusal(tmp_path / "in/open_0_seed100_task4.hdf5", tmp_path / "out")


def write_data_tools(folder, joints, *, paths):
    """As its `data_to_hdf5.py` writes them, with and without `--useIndex`."""
    stamps = 1.7e9 + np.arange(len(joints)) / 30
    folder.mkdir(parents=True)
    with h5py.File(folder / "data.hdf5", "w") as file:
        for camera, name in enumerate(("front", "left", "right")):
            pixels = [picture(frame, camera)[..., ::-1] for frame in range(len(joints))]
            names = [f"camera/color/{name}/{stamp:f}.jpg" for stamp in stamps]
            (folder / "camera/color" / name).mkdir(parents=True)
            for path, each in zip(names, pixels, strict=True):
                (folder / path).write_bytes(opencv(each))
            file[f"camera/color/{name}"], file[f"camera/colorIntrinsic/{name}"] = names if paths else pixels, []
        for side, arm in (("Right", joints[:, 7:]), ("Left", joints[:, :7])):
            file[f"arm/jointStatePosition/puppet{side}"], file[f"arm/jointStatePosition/master{side}"] = (
                arm,
                arm + 0.002,
            )
        file["instruction"], file["timestamp"], file["size"] = "instructions.npy", stamps, len(joints)
    (folder / "instructions.json").write_text(json.dumps({"instructions": ["fold it", " then stop"]}))
    return folder


def test_agilexs_data_tools_files_are_read(tmp_path):
    source, joints = tmp_path / "towels", swinging(6, 30)
    for number in range(4):
        write_data_tools(source / f"episode{number}", joints, paths=number != 1)
    next(source.glob("episode2/camera/color/left/*")).unlink()
    with h5py.File(source / "episode3/data.hdf5", "a") as file:
        file["camera/color/left"][0] = "../episode0/data.hdf5"
    report, episodes = imported(source, tmp_path / "out")
    assert [error.split(" camera")[0].split(" '")[0] for error in errors_of(report).values()] == [
        "it lacks its picture",
        "its picture",
    ]
    assert (report["warnings"], len(episodes)) == ([], 2)
    for episode in episodes:
        info, signals = episode.info, episode.signals()
        assert (info.task, info.instruction, info.period) == ("towels", "fold it, then stop", 1 / 30)
        assert (info.joints, [shown(episode, camera) for camera in CAMERAS]) == (tuple(NAMES), [list(range(6))] * 3)
        assert np.hstack([signals.joints, signals.commands]) == pytest.approx(np.hstack([joints, joints + 0.002]))


def test_kai0s_files_take_their_pictures_from_the_videos_beside_them(tmp_path):
    source = tmp_path / "in"
    for number in range(3):
        with h5py.File(write_hdf5(source / f"episode_{number}.hdf5", 6, base=(0, 0)), "a") as file:
            del file["observations/images"]
            if number == 1:
                file["intervention"] = np.uint8([0, 0, 1, 1, 1, 0])
        for camera, name in enumerate(CAMERAS):
            (source / "video" / name).mkdir(parents=True, exist_ok=True)
            pictures = [picture(18 * number + 3 * frame, camera) for frame in range(5 if number == 2 else 6)]
            write_video(source / f"video/{name}/episode_{number}.mp4", pictures)
    report, [demonstration, rollout] = imported(source, tmp_path / "out")
    assert errors_of(report) == {
        "episode_2.hdf5": "the video cam_high/episode_2.mp4 has 5 pictures, and the joints have 6 rows"
    }
    for camera in CAMERAS:  # a video's colours are rounded
        assert shown(rollout, camera) == pytest.approx(list(range(18, 36, 3)), abs=1)
    assert (demonstration.info.period, demonstration.info.origin.rollout) == (0.1, False)
    assert [(each.kind, each.start, each.end) for each in rollout.info.stretches] == [("takeover", 2, 5)]
    assert rollout.info.origin.rollout
