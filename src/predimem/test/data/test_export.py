"""`predimem dataset export` to LeRobot's formats. test_export_in_lerobot.py loads them with LeRobot itself."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from aloha_bringup.profiles import find_profile
from predimem.core.errors import InputError
from predimem.core.images import changed_share, decode_compressed, encode_jpeg, shrink
from predimem.core.messages import ActionChunk
from predimem.core.profile import ImageSize
from predimem.core.units import to_ns
from predimem.data.episode import StoredEpisode, write_episode
from predimem.data.episode_info import Intervention, Origin, Signals
from predimem.data.exporters import rows, statistics
from predimem.motion.chunks import ChunkJoiner, find_fault
from predimem_cli.main import app
from support.export_episodes import (
    COLOURS,
    FIRST,
    INSTRUCTION,
    LEAD,
    NOTES,
    ROBOT,
    SECOND,
    contents,
    export,
    joints_at,
    read_export,
    shown,
    write,
)
from support.import_sources import imported

KINDS = ("lerobot-v2.1", "lerobot-v3")
WITH_BASE = (*ROBOT.joint_names, "base_forward", "base_turn")
SHAPE = rows.ExportLayout("robot", 30, (), 32, 24, ROBOT.joint_names, (), resampled=True)


def reasons(report):
    return {each["episode"]: each["reason"] for each in report["skipped"]}


@pytest.mark.parametrize("kind", KINDS)
def test_rows_have_their_picture_joints_command_and_subtask(tmp_path, kind):
    write(tmp_path / "data/a.episode", cameras=ROBOT.camera_names)
    write(tmp_path / "data/b/b.episode", cameras=ROBOT.camera_names, frames=range(20))
    before = contents(tmp_path / "data")
    report = export(tmp_path, kind)
    assert (report["episodes"], report["frames"], report["fps"], report["skipped"]) == (2, 50, 30, [])
    assert report["constant"] == list(ROBOT.joint_names[7:])
    assert contents(tmp_path / "data") == before

    first, second = read_export(tmp_path / kind)
    times = np.arange(30) / 30
    assert shown(first) == list(range(30))
    assert first["prompt"] == [FIRST] * 15 + [SECOND] * 15
    np.testing.assert_allclose(first["timestamp"], times, atol=1e-6)
    np.testing.assert_allclose(first["observation.state"], joints_at(times), atol=1e-4)
    np.testing.assert_allclose(first["action"], joints_at(times + LEAD), atol=1e-4)
    assert second["index"].tolist() == list(range(30, 50))
    for camera, colour in COLOURS.items():
        np.testing.assert_allclose(second[camera][7][12, 4], colour, atol=4)


def test_motion_plays_the_rows_as_they_were_recorded_at_any_source_rate(tmp_path):
    write(tmp_path / "data/a.episode", frames=range(51), rate=50)
    assert export(tmp_path)["frames"] == 31
    (episode,) = read_export(tmp_path / "lerobot-v2.1")
    assert shown(episode) == [round(row * 5 / 3) % 30 for row in range(31)]
    chunk = ActionChunk("e", 6 * ROBOT.action_period, ROBOT.action_period, episode["action"][6:], FIRST)
    assert not find_fault(chunk, ROBOT)
    (joiner := ChunkJoiner(ROBOT)).add(chunk, chunk.stamp)
    times = np.arange(0.21, 1, 0.01)
    np.testing.assert_allclose([joiner.target(to_ns(time)) for time in times], joints_at(times + LEAD), atol=1e-3)


def test_pictures_are_shrunk_as_they_are_live(tmp_path):
    blocks = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8)
    jpeg = encode_jpeg(blocks.repeat(3, axis=0).repeat(3, axis=1))
    write(tmp_path / "data/a.episode", pictures={"cam_high": [jpeg] * 30})
    export(tmp_path)
    error = read_export(tmp_path / "lerobot-v2.1")[0]["cam_high"][3] - shrink(decode_compressed(jpeg), 32, 24) * 1.0
    assert np.abs(error).mean() < 4  # `resize` would be 27 away


def test_the_baseline_gets_the_instruction_and_needs_no_labels(tmp_path):
    write(tmp_path / "data/a.episode", subtasks=(), instruction=INSTRUCTION.replace(" ", "\n"))
    with pytest.raises(InputError, match=r"a\.episode: it has no subtasks.*--prompt instruction"):
        export(tmp_path)
    assert not (tmp_path / "lerobot-v2.1").exists()
    assert export(tmp_path, "lerobot-v2.1", "--prompt", "Instruction")["prompts"] == [INSTRUCTION]


def test_a_long_gap_splits_and_a_short_one_is_announced(tmp_path):
    write(tmp_path / "data/a.episode", frames=[n for n in range(30) if n != 3 and not 10 <= n < 20])
    times = np.arange(0, 1, 0.005)
    write(tmp_path / "data/b.episode", times=times[(times < 0.41) | (times > 0.69)])
    write(tmp_path / "data/c.episode", frames=range(10), rate=10)
    said = "\n".join(export(tmp_path)["warnings"])
    assert "a.episode: 1 gap in the images, the longest 0.37 s at 0.30 s: the episode is split" in said
    assert "a.episode: 1 gap in the images, the longest 0.07 s at 0.07 s: filled" in said
    assert "b.episode: 1 gap in the joints" in said
    assert "10 pictures a second for 30 rows, so pictures are repeated" in said
    episodes = read_export(tmp_path / "lerobot-v2.1")
    expected = [[0, 1, 2, 2, *range(4, 10)], range(20, 30), range(13), range(21, 30)]
    assert [shown(episode) for episode in episodes[:4]] == [list(frames) for frames in expected]
    np.testing.assert_allclose(episodes[1]["observation.state"][0], joints_at([20 / 30])[0], atol=1e-4)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([1, 1, 1, 1, 2, 3, 4, 11]), max_size=40), st.sampled_from([10, 29.97, 50]))
def test_no_row_is_far_from_its_picture_unannounced(stored, steps, rate):
    frame_times = np.cumsum([0, 1, *steps]) / rate
    times, info = np.arange(0, frame_times[-1] + 0.01, 0.01), stored.info.model_copy(update={"period": 1 / rate})
    signals = replace(stored.signals(), times=times, frame_times=frame_times)
    pieces, notes = rows.cut(info.model_copy(update={"frames": len(frame_times)}), signals, SHAPE)
    assert bool(notes) == any(step > 1 for step in steps)
    covered = [frame for piece in pieces for frame in piece.frames]
    assert covered == sorted(set(covered))
    for piece in pieces:
        off = np.abs(frame_times[piece.nearest_frames(signals, SHAPE)] - piece.times(signals, SHAPE))
        assert off.max() <= max(rows.BRIDGED, 2.5 / rate) / 2 + 1e-9


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return StoredEpisode(write(tmp_path_factory.mktemp("stored") / "a.episode"))


@pytest.mark.parametrize(("seconds", "parts"), [(1024, 1), (1025, 2), (3600, 4)])
def test_long_episodes_are_split_where_float32_would_fail_lerobot(stored, seconds, parts):
    times = np.arange(30 * seconds) / 30
    signals = replace(stored.signals(), times=times, frame_times=times)
    pieces, notes = rows.cut(stored.info.model_copy(update={"frames": len(times)}), signals, SHAPE)
    assert (len(pieces), bool(notes)) == (parts, parts > 1)
    np.testing.assert_array_equal(np.hstack([p.nearest_frames(signals, SHAPE) for p in pieces]), np.arange(len(times)))
    for piece in pieces:
        assert np.abs(np.diff((np.arange(piece.rows) / 30).astype(np.float32)) - 1 / 30).max() < 1e-4


def test_a_rollout_gives_only_its_takeovers(tmp_path):
    rollout = Origin(format="test", name="a", robot=ROBOT.name, rollout=True)
    marked = [("correction", 0, 5), ("takeover", 8, 14), ("takeover", 20, 30)]
    stretches = [Intervention(kind=kind, start=start, end=end) for kind, start, end in marked]
    write(tmp_path / "data/a.episode", origin=rollout, stretches=stretches)
    write(tmp_path / "data/b.episode", origin=rollout, stretches=stretches[:1])
    assert "no takeover" in reasons(export(tmp_path))["b.episode"]
    episodes = read_export(tmp_path / "lerobot-v2.1")
    assert [shown(episode) for episode in episodes] == [list(range(8, 14)), list(range(20, 30))]
    assert [set(episode["prompt"]) for episode in episodes] == [{FIRST}, {SECOND}]


def test_a_base_that_drives_gives_16_values_and_a_parked_one_14(tmp_path):
    times = np.arange(0, 1, 0.005)
    write(
        tmp_path / "data/a.episode", joints=WITH_BASE, times=times, commands=np.pad(joints_at(times), [(0, 0), (0, 2)])
    )
    assert "base never moves" in export(tmp_path)["warnings"][0]
    assert read_export(tmp_path / "lerobot-v2.1")[0]["action"].shape == (30, 14)

    write(tmp_path / "data/a.episode", joints=WITH_BASE)
    write(tmp_path / "data/b.episode")
    assert "add `base` to the profile" in export(tmp_path)["warnings"][0]
    driven, parked = read_export(tmp_path / "lerobot-v2.1")
    assert driven["observation.state"].shape == (30, 14)
    np.testing.assert_allclose(driven["action"], joints_at(np.arange(30) / 30 + LEAD, WITH_BASE), atol=1e-4)
    assert not parked["action"][:, 14:].any()


def test_a_robot_without_a_profile_keeps_its_rate_size_and_commands(tmp_path):
    steps = joints_at(np.arange(30) / 20, "abcdefg") + np.random.default_rng(0).uniform(-0.05, 0.05, (30, 7))
    panda = {"joints": tuple("abcdefg"), "origin": Origin(format="test", name="a"), "image": None}
    write(tmp_path / "data/a.episode", rate=20, times=np.arange(30) / 20, commands=steps, **panda)
    assert export(tmp_path, robot=None)["fps"] == 20
    (episode,) = read_export(tmp_path / "lerobot-v2.1")
    np.testing.assert_array_equal(episode["action"], steps.astype(np.float32))
    assert (shown(episode), episode["cam_high"][0].shape) == (list(range(30)), (48, 64, 3))


def test_each_unusable_episode_is_named_and_the_rest_go_on(tmp_path):
    data, times = tmp_path / "data", np.arange(0, 1, 0.005)
    write(data / "good.episode", times=times, commands=joints_at(times) - np.outer(times > 0.6, np.eye(14)[6]) * 0.07)
    (data / "cut.episode").write_bytes((data / "good.episode").read_bytes()[:5000])
    jpeg = encode_jpeg(np.zeros((48, 64, 3), np.uint8))
    expected = {
        "bad picture": ({"pictures": {"cam_high": [jpeg] * 20 + [b"junk"] * 10}}, "damaged"),
        "another camera": ({"cameras": ("cam_left_wrist",)}, "--camera"),
        "another robot": ({"joints": ("a", "b")}, "one robot at a time"),
        "bare": ({"subtasks": ()}, "dataset label"),
        "exam": ({"seed": 1_000_000}, "evaluation"),
        "deltas": ({"times": times, "commands": joints_at(times + 0.03) - joints_at(times)}, "--next-state"),
        "nan": ({"times": times, "commands": joints_at(times) * np.nan}, "NaN"),
    }
    for name, (changes, _) in expected.items():
        write(data / f"{name}.episode", **changes)
    report = export(tmp_path)
    said = reasons(report)
    assert "damaged" in said.pop("cut.episode")
    assert {name: word in said[f"{name}.episode"] for name, (_, word) in expected.items()} == dict.fromkeys(
        expected, True
    )
    assert "left_gripper is commanded from" in report["warnings"][-1]
    assert len(read_export(tmp_path / "lerobot-v2.1")) == 1
    assert len(list((tmp_path / "lerobot-v2.1").rglob("*.mp4*"))) == 1


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--format", "lerobot-v21"], "did you mean 'lerobot-v2.1'"),
        (["--out", "data/inside"], "never changed"),
        (["--out", "."], "holds other files"),
        (["--camera", "top"], "choose --camera from cam_high"),
        (["--recipe", "r.yaml"], "means nothing"),
        (["--prompt", "instruction"], "'prompt' differs"),
    ],
)
def test_bad_arguments_are_refused_and_nothing_is_touched(tmp_path, monkeypatch, stored, more, message):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(stored.path.parent, "data")
    export(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        export(tmp_path, "lerobot-v2.1", *more)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["our_lab", ROBOT.name])
def test_a_profile_that_is_not_as_shipped_must_be_given(tmp_path, name):
    write(tmp_path / "data/a.episode", origin=Origin(format="test", name="a", robot=name))
    with pytest.raises(InputError, match=f"'{name}'.*--profile"):
        export(tmp_path, robot=None)


def test_v3_has_the_quantiles_of_all_rows_together(tmp_path):
    write(tmp_path / "data/a.episode", frames=range(16))
    write(tmp_path / "data/b.episode", frames=range(50))
    export(tmp_path, "lerobot-v3")
    stats = json.loads((tmp_path / "lerobot-v3/meta/stats.json").read_text())
    actions = np.vstack([episode["action"] for episode in read_export(tmp_path / "lerobot-v3")])
    expected = {"mean": actions.mean(0), "std": actions.std(0), "min": actions.min(0), "count": [66]}
    expected |= {name: np.quantile(actions, level, axis=0) for name, level in (("q01", 0.01), ("q99", 0.99))}
    for name, value in expected.items():
        np.testing.assert_allclose(stats["action"][name][:7], value[:7], atol=1e-6)
    # The right arm is idle, and LeRobot would divide its tremor by nothing.
    for key in ("action", "observation.state"):
        std, low, high = (np.array(stats[key][name][7:]) for name in ("std", "q01", "q99"))
        np.testing.assert_allclose([4 * std, high - low], [[0.05] * 6 + [0.01]] * 2, atol=1e-6)
        np.testing.assert_allclose((high + low) / 2, actions[0, 7:], atol=1e-6)
    red, green, blue = np.array(stats["observation.images.cam_high"]["mean"])
    assert red.shape == (1, 1)
    assert red > 0.3 + max(green, blue)


def test_subtasks_and_notes_come_back_from_the_language_rows(tmp_path):
    write(tmp_path / "data/a.episode", notes=NOTES)
    export(tmp_path, "lerobot-v3", "--language", "--prompt", "instruction")
    _, (episode,) = imported(tmp_path / "lerobot-v3", tmp_path / "back")
    assert (episode.info.instruction, episode.info.notes) == (INSTRUCTION, NOTES)
    assert episode.info.subtask_of_each_frame() == [FIRST] * 15 + [SECOND] * 15


def test_an_episode_that_is_split_begins_with_what_was_known(tmp_path):
    write(tmp_path / "data/a.episode", notes=NOTES, frames=[*range(22), *range(30, 40)])
    export(tmp_path, "lerobot-v3", "--language", "--prompt", "instruction")
    _, (_, later) = imported(tmp_path / "lerobot-v3", tmp_path / "back")
    assert later.info.subtask_of_each_frame() == [SECOND] * 10
    notes = [(note.frame, note.text) for note in later.info.notes]
    assert notes == [(None, "cup: left; blue"), (None, "pours: 2"), (3, "cup:")]


def test_statistics_keep_a_bounded_sample(monkeypatch):
    monkeypatch.setattr(statistics, "KEPT", 4000)
    spread = statistics.FeatureStatistics()
    for part in np.split(np.linspace(0, 1, 100_000), 100):
        spread.add(part)
    assert sum(map(len, spread._sample)) < 4400
    summary = spread.summary(quantiles=True)
    np.testing.assert_allclose([summary[name][0] for name in ("q01", "q50", "q99")], [0.01, 0.5, 0.99], atol=0.03)
    np.testing.assert_allclose([summary["mean"], summary["max"]], [[0.5], [1]])


def test_generated_episodes_are_filmed_again_at_the_action_rate(tmp_path):
    twin = find_profile("cobot_magic_sim").model_copy(update={"image": ImageSize(width=64, height=48)})
    (tmp_path / "twin.json").write_text(twin.model_dump_json(exclude_none=True))
    generate = (
        f"generate --task arena/01 --trials 1 --camera cam_high --profile {tmp_path}/twin.json --out {tmp_path}/data"
    )
    CliRunner().invoke(app, generate.split(), catch_exceptions=False)
    (path,) = (tmp_path / "data").glob("*.episode")
    source = StoredEpisode(path)
    info, signals = source.info, source.signals()
    astray = Signals(**vars(signals) | {"commands": signals.commands + 0.01})
    write_episode(path.with_name("astray.episode"), info, astray, {"cam_high": list(source.pictures("cam_high"))})

    shift = np.radians([0, 2, -2, 0, 0, 0, 0] * 2)  # as the last release stored it
    old = Signals(**vars(signals) | {"joints": signals.joints + shift, "commands": signals.commands + shift})
    write_episode(path.with_name("old.episode"), info.model_copy(update={"firmware": ()}), old, {})

    cameras = ("--camera", "cam_high", "--camera", "cam_right_wrist")
    report = export(tmp_path, "lerobot-v2.1", "--prompt", "executed", *cameras, robot=None)
    assert "generate it again" in reasons(report)["astray.episode"]
    episode, converted = read_export(tmp_path / "lerobot-v2.1")
    for column in ("action", "observation.state"):
        np.testing.assert_allclose(converted[column], episode[column], atol=1e-6)
    assert (report["fps"], len(episode["action"])) == (25, 5 * info.frames - 4)
    np.testing.assert_allclose(episode["action"], signals.commands[::2][: len(episode["action"])], atol=1e-6)
    assert not any(map(changed_share, episode["cam_high"][::5], source.images("cam_high")))
    wrist = episode["cam_right_wrist"]
    assert sum(changed_share(before, after) > 0 for before, after in zip(wrist[1::5], wrist[3::5], strict=False)) > 20
    assert episode["prompt"][::5] == info.model_copy(update={"subtasks": info.executed}).subtask_of_each_frame()
    assert info.executed != info.subtasks
