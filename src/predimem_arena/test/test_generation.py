import json
import math
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from aloha_bringup import profiles
from piper_driver import geometry
from predimem.core.errors import InputError
from predimem.core.images import changed_share
from predimem.core.profile import ImageSize
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.core.settings import MemorySpec, Settings
from predimem.core.units import SECOND
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import clips_of, spans_of
from predimem.data.generated import seeds_from
from predimem_arena.experts.grasping import antipodal
from predimem_arena.experts.grasping.choice import GraspChooser
from predimem_arena.experts.grasping.proposals import COLUMNS
from predimem_arena.generation import task_copies
from predimem_arena.generation.demonstrations import Demonstrator
from predimem_arena.generation.execution import SkillExecutor
from predimem_arena.generation.renderer import scene_digest
from predimem_arena.generation.rollout import roll_out
from predimem_arena.generation.summary import summarise
from predimem_arena.generation.timing import Pause, Timing, draw_timing
from predimem_arena.sim import kinematics
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import FILES_VARIABLE, get_task
from predimem_arena.world import ArenaWorld

SAMPLE = Path(__file__).parent / "samples" / "generated-v2"
NAME = "lab/tidy"
PROFILE = profiles.find_profile(profiles.DEFAULT).model_copy(update={"image": ImageSize(width=96, height=72)})
CAMERAS = ("cam_high", "cam_right_wrist")


@pytest.fixture(autouse=True)
def _no_tasks_of_our_own(monkeypatch):
    monkeypatch.setenv(FILES_VARIABLE, "")


def make(path, chooser, seeds=(0,), images=False):
    assert task_copies.find(NAME, SAMPLE)
    file, lost = Demonstrator(PROFILE, CAMERAS, MemorySpec(), chooser, images).make(NAME, seeds)
    if file is None:
        return lost
    path.write_bytes(file)
    return StoredEpisode(path)


class Butterfingers:
    """Its first so many grasps never close."""

    def __init__(self, misses):
        self.misses = misses

    def choose(self, *arguments, **options):
        choice, moves = GraspChooser(antipodal.propose).choose(*arguments, **options)
        misses = len(options["failed"]) < self.misses
        return choice, [replace(move, grip=geometry.OPEN) for move in moves] if misses else moves


def test_drawn_pictures_are_those_that_would_have_been_stored(tmp_path):
    drawn, stored = (
        make(tmp_path / f"{how}.episode", GraspChooser(antipodal.propose), images=how) for how in (False, True)
    )
    assert drawn.info == stored.info.model_copy(update={"drawn": PROFILE.image})
    assert drawn.path.stat().st_size < stored.path.stat().st_size / 3
    frames = drawn.info.keyframes
    for camera in CAMERAS:
        assert list(drawn.pictures(camera, frames)) == list(stored.pictures(camera, frames))
    assert changed_share(*drawn.images("cam_high", frames[:2])) > 0.01
    looks = zip(*(drawn.images("cam_high", frames, perturb=perturb) for perturb in (True, False)), strict=True)
    for (perturbed, plain), kept in zip(looks, stored.images("cam_high", frames, perturb=True), strict=True):
        assert changed_share(plain, kept) == 0 < changed_share(plain, perturbed)
    with pytest.raises(InputError, match="cam_left_wrist"):
        next(drawn.images("cam_left_wrist"))


def test_a_missed_grasp_is_retried_with_another_and_the_arm_grips_there(tmp_path):
    episode = make(tmp_path / "a.episode", Butterfingers(1))
    info, states = episode.info, episode.signals().states
    assert (info.attempts, [retry.subtask for retry in info.retries]) == (1, ["pick up the sauce"])
    assert [(clip.subtask, clip.retries) for clip in clips_of(info)] == [
        ("pick up the sauce", 1),
        ("put the sauce on the tray", 0),
    ]
    assert 0 <= info.latency <= 1
    first, second = info.grasps
    assert math.dist(first.position, second.position) > 0.004 or np.dot(first.approach, second.approach) < 0.995
    for grasp in info.grasps:
        position, rotation = Snapshot(get_task(NAME).scene, states[grasp.frame + 1]).hand(kinematics.RIGHT)
        np.testing.assert_allclose(position, grasp.position, atol=0.002)
        np.testing.assert_allclose(rotation.T[1:], [grasp.closing, grasp.approach], atol=0.02)


def test_a_rollout_is_given_up_after_three_tries():
    task_copies.find(NAME, SAMPLE)
    rollout = Demonstrator(PROFILE, CAMERAS, MemorySpec(), Butterfingers(9)).roll(NAME, 0, 2, [])
    assert rollout.failure == "3 tries to pick up the sauce failed"
    assert (len(rollout.executor.grasps), len(rollout.executor.retries)) == (3, 2)


def test_a_seed_that_fails_is_replaced_and_counts_against_the_yield(tmp_path):
    samplers = iter([lambda _: np.zeros((0, COLUMNS))] * 4)
    chooser = GraspChooser(lambda cloud: next(samplers, antipodal.propose)(cloud))  # noqa: PLW0108 - one a call
    info = make(tmp_path / "a.episode", chooser, seeds_from(7)).info
    assert (info.seed, [loss.seed for loss in info.lost]) == (100_007, [7, 7, 7, 100_007])
    counts = summarise(tmp_path)["tasks"][NAME]
    assert [counts[key] for key in ("episodes", "rollouts", "yield", "failed", "clips")] == [1, 5, 20, 1, 2]
    assert counts["reasons"] == {"no grasp for the sauce: 0 proposed": 4}


def test_commands_keep_the_limits_through_holds_and_play_again():
    task_copies.find(NAME, SAMPLE)
    oracle = SimpleNamespace(
        say=lambda right, now: "watch" if now / SECOND % 3.2 > 2.7 or now == SECOND / 5 * 3 else right
    )
    world, executor = ArenaWorld(16, 16), SkillExecutor(None, [], np.random.default_rng(0))
    settings = Settings(planner_latency=0.3)
    rollout = roll_out(world, oracle, executor, profile=PROFILE, settings=settings, task=NAME, seed=0)
    assert not rollout.failure
    assert [span.subtask for span in spans_of(rollout.executed)].count("watch") > 3
    velocities = np.diff(rollout.commands, axis=0) * PROFILE.rates.command
    assert (np.abs(velocities) <= PROFILE.limit("speed") + 1e-9).all()
    accelerations = np.abs(np.diff(velocities, axis=0)) * PROFILE.rates.command
    assert (accelerations <= PROFILE.limit("acceleration") + 1e-9)[:, ~PROFILE.is_gripper].all()
    world.reset(NAME, 0)
    for command in rollout.commands[:-1]:
        world.step(command, 1 / PROFILE.rates.command)
    np.testing.assert_array_equal(world.joints(), rollout.joints[-1])


def test_the_arm_hears_of_an_effect_at_once_or_late_and_goes_on_after_a_pause():
    task_copies.find(NAME, SAMPLE)

    def roll(timing):
        world, executor = ArenaWorld(16, 16), SkillExecutor(None, [], np.random.default_rng(0))
        oracle, settings = SimpleNamespace(say=lambda right, now: right), Settings(planner_latency=0.9)
        rollout = roll_out(
            world, oracle, executor, profile=PROFILE, settings=settings, task=NAME, seed=0, timing=timing
        )
        assert not rollout.failure
        return rollout, np.flatnonzero(np.abs(np.diff(rollout.commands, axis=0)).max(axis=1) > 1e-6) / 50

    (quick, early), (slow, late), (_, paused) = map(roll, (Timing(0), Timing(1), Timing(0, (Pause(1.5, 8),))))
    assert (quick.latency, slow.latency) == (0, 0.9)
    assert early[0] < 0.1
    assert late[0] >= 1.2
    assert np.diff(early).max() < 2
    assert 7.5 < np.diff(paused).max() < 9

    drawn = [draw_timing(np.random.default_rng(seed)).latency_share for seed in range(200)]
    assert min(drawn.count(0), drawn.count(1), *np.histogram(drawn, 5)[0]) > 12


def test_replacement_seeds_are_no_other_jobs_and_never_an_evaluations():
    for first in (0, 345_678, 900_000):
        seeds = [seed for job in range(first, first + 100_000, 997) for seed in seeds_from(job)]
        assert len(set(seeds)) == len(seeds)
        assert max(seeds) < FIRST_EVALUATION_SEED


def test_a_version_2_episode_opens_and_is_drawn():
    """It fails if the tray, the sauce or the layout of a state changes, as would users' datasets."""
    (episode,) = map(StoredEpisode, SAMPLE.glob("*.episode"))
    assert (episode.info.version, episode.info.subtasks[-1].subtask, len(episode.info.grasps)) == (2, "done", 1)
    (image,) = episode.images("cam_high", [0])
    assert image.shape == (192, 256, 3)
    assert ((image[..., 0] > 120) & (image[..., 1] < 40)).sum() > 100  # the red can


def test_shipped_scenes_stay_as_users_datasets_know_them():
    pinned = json.loads(SAMPLE.with_name("scene-digests.json").read_text())
    assert {name: scene_digest(get_task(name).scene) for name in pinned} == pinned


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda task: task["items"]["sauce"].update(kind="cheese"), "the scene of lab/tidy has changed"),
        (lambda task: task["furniture"].update(mug={"x": 0.5, "y": 0.3}), "the scene of lab/tidy has changed"),
        (lambda task: task.update(name="lab/other"), "without the file of its task"),
        (lambda task: task["items"]["sauce"].update(x=0.21), ""),
    ],
)
def test_an_episode_is_drawn_only_in_its_own_scene(tmp_path, change, words):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    (copy,) = tmp_path.glob("tasks/*")
    change(task := json.loads(copy.read_text()))
    copy.write_text(json.dumps(task))
    images = StoredEpisode(next(tmp_path.glob("*.episode"))).images("cam_high")
    if words:
        with pytest.raises(InputError, match=words):
            next(images)
    else:
        assert next(images).any()
