import numpy as np

from predimem.data.labels.generated_keyframes import HandTrack, find_keyframes
from support.toy_robot import GREY, RED, picture

TIMES = np.arange(101) / 10
FRAME_TIMES = TIMES[::2]


def ease(*knots):
    """Moves through (time, value) pairs, starting and ending each move at rest."""
    times, values = zip(*knots, strict=True)
    leg = np.interp(TIMES, times, range(len(times)))
    return np.interp(leg // 1 + (1 - np.cos(np.pi * (leg % 1))) / 2, range(len(values)), values)


def keyframes(x=0.0, roll=0.0, opening=0.07, lit=()):
    zero = np.zeros_like(TIMES)
    cos, sin = np.cos(zero + roll), np.sin(zero + roll)
    rotations = np.array([[zero + 1, zero, zero], [zero, cos, -sin], [zero, sin, cos]]).transpose(2, 0, 1)
    hand = HandTrack(TIMES, np.column_stack([zero + x, zero, zero]), rotations, zero + opening)
    images = [picture(RED if number in lit else GREY) for number in range(len(FRAME_TIMES))]
    return [round(FRAME_TIMES[number], 1) for number in find_keyframes([hand], FRAME_TIMES, images)]


def test_a_still_robot_gives_only_the_first_frame():
    assert keyframes() == [0]


def test_a_gripper_flip_is_marked_where_it_ends_and_a_twitch_is_not():
    assert keyframes(opening=ease((2, 0.07), (2.4, 0.03), (4, 0.03), (4.2, 0.034), (6, 0.034), (6.4, 0.07))) == [
        0,
        2.4,
        6.4,
    ]


def test_a_stop_is_marked_once():
    assert keyframes(x=ease((1, 0), (2, 0.3))) == [0, 2]


def test_a_turn_without_a_stop_is_marked():
    assert keyframes(x=0.2 * np.abs(TIMES - 4)) == [0, 4]


def test_two_pours_made_with_the_wrist_alone_stay_two():
    assert keyframes(roll=ease((1, 0), (2.2, 1.4), (3.4, 0), (4, 0), (5.2, 1.4), (6.4, 0))) == [0, 2.2, 5.2]


def test_a_change_in_the_scene_is_marked_only_while_the_arms_are_still():
    assert keyframes(lit=range(10, 20)) == [0, 2, 4]
    assert keyframes(x=0.1 * TIMES, lit=range(10, 20)) == [0]


def test_a_stop_just_before_a_grasp_is_one_event_at_the_grasp():
    assert keyframes(x=ease((1, 0), (2, 0.3)), opening=ease((2, 0.07), (2.4, 0.03))) == [0, 2.4]
