"""The keyframe rules on signals as rough as a real robot's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from piper_driver.geometry import SHOULDER_HEIGHT
from piper_driver.model import PiperModel
from predimem.core.hardware import ArmSpec
from predimem.core.images import encode_jpeg
from predimem.data.labels.hand_motion import POSE, STEP, motion_of
from predimem.data.labels.keyframe_rules import KeyframeRules, reversals
from predimem.data.labels.keyframes import label_keyframes
from predimem.data.labels.scores import count_matches
from predimem_bench.labels import Roughness, rough_joints, rough_picture
from support.recorded_episodes import JOINTS, RATE, describe, ease, scripted, signals_of, table

# Drawn by seed and not by hypothesis, which would go looking for the rare noise that no threshold survives.
seeded = pytest.mark.parametrize("seed", range(8))


def found(times, joints, seed=0, *, names=JOINTS, cup=lambda _: 10, scale=1.0, convert=None):
    """The keyframes' times, without the first."""
    rng, how = np.random.default_rng(seed), Roughness((100, 30, 200, 50)[seed % 4], scale)
    frame_times = np.arange(0, times[-1], 1 / RATE)
    frame_times += rng.uniform(0, 0.008, len(frame_times))
    times, joints = rough_joints(times, joints, names, how, rng)
    signals = signals_of(times, convert(joints) if convert else joints, frame_times)

    def pictures(_, frames):
        return (rough_picture(table(cup(frame_times[frame])), how, rng) for frame in frames)

    first, *rest = label_keyframes(describe(len(frame_times), joints=names), signals, pictures)
    assert first == 0
    return frame_times[rest].tolist()


def near(*times):
    return pytest.approx(list(times), abs=0.35)


@seeded
def test_noise_tremor_and_flicker_alone_give_no_keyframe(seed):
    assert found(*scripted(10), seed) == []


@seeded
def test_a_slow_grasp_with_a_hesitation_in_it_is_one_flip(seed):
    rng = np.random.default_rng(seed)
    side, closing, pause = rng.choice(["left", "right"]), rng.uniform(0.3, 2), rng.uniform(0, 0.6)
    half, end = 1 + closing / 2, 1 + closing + pause
    grip = [(1, 0), (half, -0.02), (half + pause + 0.001, -0.02), (end, -0.045), (5, -0.045), (5.2, -0.042)]
    assert found(*scripted(6, **{f"{side}_gripper": grip}), seed) == near(end)


@seeded
def test_like_pours_keep_their_count(seed):
    rng = np.random.default_rng(seed)
    side, pours, in_steps = rng.choice(["left", "right"]), 1 + seed % 3, rng.random() < 0.5
    held, rest = rng.choice([0.01, 0.5, 2], 2)
    knots, peaks, now = [], [], 1.0
    for _ in range(pours):
        steps = [(now + 0.5, 0.7), (now + 1, 0.66)] if in_steps else []
        knots += [(now, 0), *steps, (now + 1.5, 1.4), (now + 1.501 + held, 1.4), (now + 2.5 + held, 0)]
        peaks.append(now + 1.5 + held / 2)
        now += 2.5 + held + rest
    assert found(*scripted(now + 1, **{f"{side}_joint6": knots}), seed) == near(*peaks)


@seeded
def test_each_arm_stops_once_however_long_the_pause(seed):
    pause = np.random.default_rng(seed).uniform(1.5, 15)
    moves = {"left_joint1": [(1, 0), (2, 0.6)], "right_joint1": [(2 + pause, 0), (3 + pause, -0.6)]}
    assert found(*scripted(4 + pause, **moves), seed) == near(2, 3 + pause)


def test_a_cue_is_a_keyframe_even_just_after_another_and_on_any_grid():
    times, joints = scripted(4, right_joint1=[(1, 0), (2, 0.6)])
    signals, still = signals_of(times, joints, np.arange(40) / 10), encode_jpeg(table())

    def label(**options):
        return label_keyframes(describe(40, period=0.1), signals, lambda _, frames: [still for _ in frames], **options)

    assert label() == (0, 20)
    assert label(cues=[3, 5, 17], period=0.1) == (0, 3, 5, 17)


def test_a_turn_without_a_stop_is_marked():
    times, joints = scripted(4)
    joints[:, 0] += 0.6 * np.abs(times - 2)
    joints[:, 2] += 0.2 * (times - 2)
    assert found(times, joints) == near(2)


@seeded
def test_a_shuffle_is_followed_while_it_lasts_even_if_it_is_slow(seed):
    def cup(time):
        return 5 + round((5, 20)[seed % 2] * np.clip(time - 2, 0, 2.4))

    times = found(*scripted(7), seed, cup=cup)
    assert np.diff([2, *times, 4.4]).max() < 1.1
    assert 2 < times[0] <= times[-1] < 5


def test_what_a_moving_arm_or_base_changes_is_no_scene_change():
    def cup(time):
        return 10 if time < 2 else 30

    assert found(*scripted(5), cup=cup) == near(2)
    assert found(*scripted(5, right_joint1=[(1, 0), (4, 1)]), cup=cup) == near(4)
    times, joints = scripted(5)
    driving = np.column_stack([joints, 0.2 + 0 * times, 0 * times])
    assert found(times, driving, names=(*JOINTS, "base_forward", "base_turn"), cup=cup) == []


STORY = {
    "right_joint1": [(1, 0), (2, 0.6)],
    "right_gripper": [(3, 0), (3.5, -0.05)],
    "right_joint6": [(5, 0), (6, 1.4), (7, 0), (8, 1.4), (9, 0)],
}


@pytest.mark.parametrize(
    ("names", "factors"),
    [
        (JOINTS, [1] * 6 + [65]),  # an ARX gripper
        (JOINTS, [180 / np.pi] * 6 + [1000]),
        (JOINTS, [-1] * 6 + [1]),  # no Piper bends that way
        (tuple(f"motor{n}" for n in range(14)), [1] * 7),
    ],
)
def test_other_robots_and_units_go_by_their_joints(names, factors):
    times, joints = scripted(10, **STORY)
    how, frame_times = Roughness(50), np.arange(0, 10, 1 / RATE)
    times, joints = rough_joints(times, joints, JOINTS, how, np.random.default_rng(0))
    signals = signals_of(times, joints * np.tile(factors, 2), frame_times)
    still = rough_picture(table(), how, np.random.default_rng(0))
    frames = label_keyframes(describe(300, joints=names), signals, lambda _, frames: [still for _ in frames])
    assert frame_times[list(frames)].tolist() == near(0, 2, 3.5, 6, 8)


def test_a_given_pose_is_used_though_its_rotation_vector_changes_sign():
    times = np.arange(0, 10, 0.05)
    angle = np.pi - 0.5 + ease(times, (5, 0), (6, 1.4), (7, 0), (8, 1.4), (9, 0))
    wrapped = (angle + np.pi) % (2 * np.pi) - np.pi
    finger = ease(times, (3, 0.04), (3.5, 0.01))
    pose = np.column_stack([ease(times, (1, 0), (2, 0.3)), 0 * times, 1 + 0 * times, wrapped, 0 * times, 0 * times])
    joints, names = np.column_stack([pose, finger, -finger]), (*POSE, "finger_left", "finger_right")
    assert found(times, joints, 1, names=names, scale=0) == near(2, 3.5, 6, 8)


def test_broken_signals_cost_only_their_own_samples():
    times, joints = scripted(10, **STORY)

    def broken(joints):
        joints[::17, 3], joints[:, 1] = np.nan, np.inf
        return joints

    assert found(times, joints, convert=broken) == near(2, 3.5, 6, 8)
    single = signals_of(times[:1], joints[:1], np.zeros(1))
    assert label_keyframes(describe(1, subtasks=(), keyframes=()), single, None) == (0,)


def test_the_hand_is_where_the_collision_model_has_it():
    angles = np.random.default_rng(0).uniform(-1.5, 1.5, (20, 7))
    position, rotation = PiperModel().hand_poses(angles[:, :6])
    arm = ArmSpec(name="a", mount=(0, 0, -SHOULDER_HEIGHT), firmware="S-V1.6-2")
    middle_of_the_tips = PiperModel().sphere_centres([arm], angles)[:, 0, -3]
    assert np.allclose(middle_of_the_tips, position + 0.002 * rotation[..., 2])


@given(*[st.lists(st.integers(0, 12), max_size=5, unique=True).map(sorted)] * 2)
def test_matching_is_one_to_one_and_as_large_as_can_be(ours, theirs):
    def most(ours, theirs):
        if not ours:
            return 0
        paired = (1 + most(ours[1:], theirs - {other}) for other in theirs if abs(other - ours[0]) <= 2)
        return max([most(ours[1:], theirs), *paired])

    assert count_matches(ours, theirs, 2) == most(ours, set(theirs))


@seeded
def test_pours_count_when_a_person_blends_them_into_other_motion(seed):
    """The tilt starts on the way there, the wrist wanders throughout, and the bottle never comes fully upright."""
    rng = np.random.default_rng(seed)
    tilt = [(1.5, 0), (3.5, 1.7), (5, rng.uniform(0, 0.7)), (6.5, 1.7), (8, 0)]
    times, joints = scripted(9, right_joint1=[(1, 0), (2.5, 0.9)], right_joint6=tilt)
    joints[:, 11] += 0.12 * np.sin(rng.uniform(1.5, 2.5) * times + rng.uniform(0, 6))
    joints[:, 10] += 0.1 * np.sin(rng.uniform(1.5, 2.5) * times + rng.uniform(0, 6))
    rough = rough_joints(times, joints, JOINTS, Roughness(100), rng)
    hand = motion_of(describe(270), signals_of(*rough, np.arange(270) / RATE)).hands[1]
    assert [STEP * sample for sample in reversals(hand, KeyframeRules())] == near(3.5, 6.5)
