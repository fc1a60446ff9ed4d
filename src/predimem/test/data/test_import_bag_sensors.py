"""Bags of sensors as labs have them: other encodings, a publisher for each arm, and clocks that go wrong."""

import numpy as np
import pytest

from predimem.core.errors import InputError
from predimem.core.units import SECOND
from support.import_sources import (
    CAMERAS,
    HEIGHT,
    NAMES,
    PERIOD,
    START,
    WIDTH,
    Tape,
    imported,
    opencv,
    picture,
    pose,
    shown,
)

FRAMES = 30
HIGH, LEFT, RIGHT = CAMERAS.values()
JOINTS = "/joint_states"


def yuyv(pixels):
    """BT.601, as a UVC camera sends it."""
    y, u, v = (
        np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]) @ pixels[0, 0] / 255
    )
    return np.tile(np.rint([y + 16, u + 128, y + 16, v + 128]).astype(np.uint8), HEIGHT * WIDTH // 2)


def mosaic(pixels):
    return np.tile(pixels[0, 0, [0, 1, 1, 2]].reshape(2, 2), (HEIGHT // 2, WIDTH // 2))


def filmed(*kinds):
    """Each kind is an encoding or a compressed format, with what makes its bytes of RGB."""
    tape = Tape().move(4)
    for frame in range(4):
        for camera, topic in enumerate(CAMERAS.values()):
            for name, make in kinds:
                time, data = START + frame * PERIOD, make(picture(frame, camera)).ravel()
                if ";" in name:
                    tape.add(time, f"{topic}/compressed", "sensor_msgs/CompressedImage", time, format=name, data=data)
                else:
                    layout = {"height": HEIGHT, "width": WIDTH, "step": len(data) // HEIGHT, "is_bigendian": 0}
                    tape.add(time, topic, "sensor_msgs/Image", time, encoding=name, data=data, **layout)
    return tape


YUYV, GREY = ("yuv422_yuy2", yuyv), ("yuv422_yuy2; jpeg compressed mono8", lambda pixels: opencv(pixels[..., 0]))


@pytest.mark.parametrize(
    "kinds",
    [
        [YUYV],
        [YUYV, GREY],
        [("bayer_rggb8", mosaic)],
        [("bayer_rggb8; jpeg compressed ", lambda pixels: opencv(mosaic(pixels)))],
        [("rgb8; jpeg compressed rgb8", opencv)],
    ],
    ids=lambda kinds: kinds[-1][0],
)
def test_the_pictures_are_in_true_colours(kinds, tmp_path):
    report, [episode] = imported(filmed(*kinds).mcap(tmp_path / "a.mcap"), tmp_path / "out")
    assert (report["warnings"], shown(episode, "cam_right_wrist")) == ([], [0, 1, 2, 3])


def test_pictures_that_lost_their_colours_are_named_and_depth_is_refused(tmp_path):
    assert "was made grey" in imported(filmed(GREY).mcap(tmp_path / "a.mcap"), tmp_path / "a")[0]["warnings"][0]
    depth = filmed(("16UC1; png compressed ", lambda pixels: opencv(np.uint16(pixels[..., 0]) * 9, ".png")))
    with pytest.raises(InputError, match="'16UC1; png compressed ' holds depth"):
        imported(depth.mcap(tmp_path / "b.mcap"), tmp_path / "b")


def taped(stamp=None, arrival=None, frames=FRAMES, ros1=False):
    """Each arm and the wheels publish on one topic. The functions give a publisher's error at a frame, or None."""
    tape = Tape(ros1)

    def times(name, frame, lag):
        time, late = START + round(frame * PERIOD) + lag, arrival(name, frame) if arrival else 0
        return late is not None and (time + late, time + (stamp(name, frame) if stamp else 0))

    for step in range(2 * frames):
        for lag, (arm, columns) in enumerate((("left", slice(7)), ("right", slice(7, 14)))):
            if when := times(arm, step / 2, 1000 * lag):
                tape.joints(when[0], JOINTS, NAMES[columns], pose(step)[columns], when[1])
        if when := times("wheels", step / 2, 1500):
            tape.joints(when[0], JOINTS, ["wheel"], [9], 0)
        for camera, topic in enumerate(CAMERAS.values() if step % 2 == 0 else ()):
            if when := times(topic, step // 2, 2000 + 1000 * camera):
                tape.image(when[0], topic, picture(step // 2, camera), stamp=when[1])
    return tape


def assert_whole(episode, frames=range(FRAMES)):
    assert [shown(episode, camera) for camera in CAMERAS] == [[frame % 40 for frame in frames]] * 3
    signals = episode.signals()
    at_frames = signals.joints[np.abs(signals.times - signals.frame_times[:, None]).argmin(axis=1)]
    assert np.array_equal(at_frames, [pose(2 * frame) for frame in frames])


def test_a_publisher_for_each_arm_gives_one_row_and_one_that_stops_is_named(tmp_path):
    report, [episode] = imported(taped().mcap(tmp_path / "a.mcap"), tmp_path / "a")
    assert report["warnings"] == [
        "a.mcap: it has no commands and no leader arms, so each command is the next measured pose"
    ]
    assert np.array_equal(episode.signals().joints, [pose(step) for step in range(2 * FRAMES)])
    stopping = taped(arrival=lambda name, frame: None if name == "right" and frame > 10.5 else 0)
    report, _ = imported(stopping.mcap(tmp_path / "b.mcap"), tmp_path / "b")
    assert "10 frames have no joint state on /joint_states with right_joint1 near them" in report["warnings"][0]


EVERY = ("left", "right", HIGH, LEFT, RIGHT)


@pytest.mark.parametrize(
    ("who", "first", "last", "jump"),
    [
        ([LEFT], 18, FRAMES, -4295 * SECOND),
        ([LEFT], 18, FRAMES, SECOND // 2),
        ([HIGH], 1, FRAMES, PERIOD),  # as a lost image would look
        ([RIGHT], FRAMES - 1, FRAMES, 3600 * SECOND),
        ([RIGHT], 10, 11, 3600 * SECOND),
        ([HIGH], 10, 20, -2 * PERIOD),
        (["left"], 12, FRAMES, -SECOND // 10),
        (["right"], 25, FRAMES, SECOND // 10),
        (EVERY, 15, FRAMES, -SECOND // 4),
        (EVERY, 15, FRAMES, 7200 * SECOND),
    ],
)
def test_a_clock_that_jumps_costs_no_frame_and_mispairs_none(who, first, last, jump, tmp_path):
    tape = taped(lambda name, frame: jump if name in who and first <= frame < last else 0)
    report, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")
    assert_whole(episode)
    assert "jump by" in report["warnings"][0]


@pytest.mark.parametrize(
    ("who", "error", "frames", "said"),
    [
        (LEFT, lambda frame: -max(0, frame - 15) * PERIOD, FRAMES, f"{LEFT} stop at 0.5 s"),
        ("right", lambda frame: min(0, 15 * PERIOD - round(frame * PERIOD)), FRAMES, f"{JOINTS} stop"),
        ("right", lambda frame: SECOND // 10, FRAMES, "off the other joints'"),
        (LEFT, lambda frame: frame * PERIOD // 60, 200, f"{LEFT} are +0.07 s off by the end"),
    ],
)
def test_a_clock_that_stops_or_drifts_does_not_either(who, error, frames, said, tmp_path):
    tape = taped(lambda name, frame: error(frame) if name == who else 0, frames=frames)
    report, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")
    assert_whole(episode, range(frames))
    assert said in report["warnings"][0]


@pytest.mark.parametrize(("stopped", "behind", "said"), [(4, SECOND // 10, "-0.1 s"), (10, PERIOD, "-0.03 s")])
def test_a_camera_that_restarts_with_its_clock_behind(stopped, behind, said, tmp_path):
    tape = taped(
        lambda name, frame: -behind * (name == LEFT and frame >= 12),
        lambda name, frame: None if name == LEFT and stopped <= frame < 12 else 0,
    )
    report, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")
    assert_whole(episode, [*range(stopped), *range(12, FRAMES)])
    assert f"jump by {said} at 0.4 s" in report["warnings"][0]


def test_a_camera_that_falls_a_frame_behind_with_even_stamps_keeps_them_and_is_named(tmp_path):
    tape = taped(arrival=lambda name, frame: PERIOD * (name == LEFT and frame >= 12))
    report, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")
    assert_whole(episode)
    assert f"{LEFT} arrives 0.03 s later for its stamps" in report["warnings"][0]


def test_a_camera_that_starts_late_is_named(tmp_path):
    tape = taped(arrival=lambda name, frame: None if name == LEFT and frame < 36 else 0, frames=40)
    report, [episode] = imported(tape.mcap(tmp_path / "a.mcap"), tmp_path / "out")
    assert_whole(episode, range(36, 40))
    assert "cam_left_wrist starts 1.2 s late" in report["warnings"][0]


def test_a_backlog_that_overflows_is_no_jump(tmp_path):
    def arrival(name, frame):
        """Images 10 to 12 wait for 15, and 13 and 14 find no room."""
        return 0 if name != LEFT or not 10 <= frame < 15 else (15 - frame) * PERIOD - 99 + frame if frame < 13 else None

    report, [episode] = imported(taped(arrival=arrival).mcap(tmp_path / "a.mcap"), tmp_path / "out")
    assert_whole(episode, [*range(13), *range(15, FRAMES)])
    assert not any("stamps" in warning for warning in report["warnings"])


@pytest.mark.parametrize(("kind", "step"), [("MCAP", SECOND // 4), ("SQLITE3", 7200 * SECOND), ("ros1", SECOND // 4)])
def test_a_machine_whose_clock_is_set_back_while_it_records(kind, step, tmp_path):
    def error(name, frame):
        return -step * (frame >= 14.5)

    tape = taped(error, error, ros1=kind == "ros1")
    source = tape.rosbags(tmp_path / ("a.bag" if tape.ros1 else "a"), kind, messages=tape.messages)
    report, [episode] = imported(source, tmp_path / "out")
    assert_whole(episode)
    assert "the recorder's clock" in report["warnings"][0]
    assert episode.signals().frame_times[-1] == pytest.approx((FRAMES - 1) / 30, abs=0.02)


def test_a_bag_that_was_rewritten_by_a_camera_that_jumped_is_refused(tmp_path):
    def error(name, frame):
        return -SECOND // 4 * (name == LEFT and frame >= 15)

    tape = taped(error, error)
    with pytest.raises(InputError, match=f"times go back by 0.22 s on {LEFT}"):
        imported(tape.mcap(tmp_path / "a.mcap", tape.messages), tmp_path / "out")
