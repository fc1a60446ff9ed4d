from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from predimem.core.images import ImageError, decode_compressed, decode_raw, encode_jpeg, shrink
from predimem.core.messages import CameraImage, Frame, JointReading, Observation
from predimem.core.settings import MemorySpec
from predimem.core.units import to_ns
from predimem.observation.aligner import StampAligner
from predimem.observation.compressed import decode_message, is_ordinary
from predimem.observation.observer import Observer
from support.toy_robot import PROFILE, heartbeat, picture


@pytest.mark.parametrize(
    ("encoding", "red"),
    [("rgb8", b"\xff\0\0"), ("bgr8", b"\0\0\xff"), ("rgba8", b"\xff\0\0\1"), ("bgra8", b"\0\0\xff\1")],
)
def test_red_is_channel_0_with_padded_rows(encoding, red):
    row = red * 2 + b"pad"
    assert decode_raw(row * 3, encoding, 2, 3, len(row)).tolist() == [[[255, 0, 0]] * 2] * 3


SCENE = np.full((16, 16, 3), (200, 90, 30), np.uint8)


def file_of(pixels, suffix=".png"):
    """As image_transport makes it."""
    return cv2.imencode(suffix, np.ascontiguousarray(pixels))[1].tobytes()


def mosaic(pattern):
    return np.tile(np.uint8([SCENE[0, 0, "rgb".index(letter)] for letter in pattern]).reshape(2, 2), (8, 8))


@pytest.mark.parametrize(
    ("format_", "pixels"),
    [
        *((text, SCENE[..., ::-1]) for text in ("", "png", "image/png; level=3", "8UC3; png compressed ")),
        *((f"{own}; png compressed bgr8", SCENE[..., ::-1]) for own in ("rgb8", "bgra8", "yuyv", "bayer_rggb8")),
        *((f"{own}; png compressed rgb8", SCENE) for own in ("rgb8", "bgr8")),
        *((f"bayer_{each}8; png compressed ", mosaic(each)) for each in ("rggb", "bggr", "gbrg", "grbg")),
        ("bayer_rggb8; png compressed ", SCENE[..., ::-1]),
        ("rgb16; png compressed bgr16", SCENE[..., ::-1] * np.uint16(257)),
    ],
)
def test_a_compressed_images_format_says_what_its_file_holds(format_, pixels):
    data = file_of(pixels)
    assert np.array_equal(decode_message(data, format_), SCENE)
    assert not is_ordinary(data, format_) or np.array_equal(decode_compressed(data), SCENE)


def test_a_file_of_ordinary_colours_is_known_as_one():
    assert is_ordinary(file_of(SCENE[..., ::-1]), "rgb8; png compressed bgr8")


@pytest.mark.parametrize(
    ("format_", "data"),
    [
        ("16UC1; compressedDepth png", bytes(12) + file_of(np.uint16(mosaic("rggb")))),
        ("16UC1; jpeg compressed mono8", file_of(mosaic("rggb"), ".jpg")),
        ("png", file_of(np.uint16(mosaic("rggb")))),
        ("bayer_rggb16; jpeg compressed ", file_of(mosaic("rggb"), ".jpg")),
        ("rgb8; tiff compressed ", file_of(SCENE, ".tiff")),
        ("h264", b"\0\0\0\1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_compressed_image_that_is_no_colour_picture_is_refused_by_its_format(format_, data):
    assert not is_ordinary(data, format_)
    with pytest.raises(ImageError, match=format_):
        decode_message(data, format_)


def test_a_uvc_cameras_jpeg_has_no_huffman_tables_and_usb_cam_sends_its_whole_buffer_as_yuv422():
    jpeg = file_of(np.tile(SCENE[..., ::-1], (4, 4, 1)), ".jpg")
    buffer = (jpeg[: jpeg.index(b"\xff\xc4")] + jpeg[jpeg.index(b"\xff\xda") :]).ljust(64 * 128, b"\x55")
    for pixels in (decode_message(buffer, "jpeg"), decode_raw(buffer, "yuv422", 64, 64, 128)):
        assert np.abs(pixels.astype(int) - SCENE[0, 0]).max() <= 2


def test_red_is_channel_0_through_jpeg():
    assert decode_compressed(encode_jpeg(picture((255, 0, 0))))[5, 5].tolist() == pytest.approx((255, 0, 0), abs=3)


def test_what_is_not_a_picture_is_refused():
    with pytest.raises(ImageError, match="'16UC1' is not supported"):
        decode_raw(b"\0" * 8, "16UC1", 2, 2, 4)
    with pytest.raises(ImageError, match="came with 11 bytes"):
        decode_raw(b"\0" * 11, "rgb8", 2, 2, 6)
    with pytest.raises(ImageError, match="cannot be 3 wide"):
        decode_raw(b"\0" * 12, "yuv422_yuy2", 3, 2, 6)
    with pytest.raises(ImageError, match="not a whole JPEG"):
        decode_compressed(encode_jpeg(picture(9))[:200])


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 300)), unique=True, max_size=60))
def test_a_set_has_each_camera_once_within_the_slop_and_no_image_twice(arrivals):
    aligner, used = StampAligner("abc", 30), []
    for camera, stamp in arrivals:
        if images := aligner.add(CameraImage(camera, stamp, None)):
            assert [image.camera for image in images] == list("abc")
            assert np.ptp([image.stamp for image in images]) < 30
            used += images
    assert len(set(map(id, used))) == len(used)


PERIOD = to_ns(1 / 30)


def paired(times, kept=None):
    """`times` has a row of stamps for each camera. Gives each set as its images' numbers."""
    kept = kept or (lambda camera, number: True)
    shots = sorted((int(t), c, n) for c, row in enumerate(times) for n, t in enumerate(row) if kept(c, n))
    aligner = StampAligner("abc", PERIOD)
    sets = [aligner.add(CameraImage("abc"[camera], stamp, number)) for stamp, camera, number in shots]
    return [[image.load for image in images] for images in sets if images]


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.sets(st.tuples(st.integers(0, 2), st.integers(0, 29)), max_size=20), st.integers(0, 2**31), st.floats(0, 0.35)
)
@example(lost={(0, 4), (0, 6), (0, 8), (0, 10), (1, 14)}, seed=0, apart=0.0)
def test_after_lost_images_no_camera_is_late_and_no_whole_set_is_lost(lost, seed, apart):
    lost = {shot for shot in lost if shot[1] != 1}  # a camera that loses every other image from the start is a slow one
    random = np.random.default_rng(seed)
    times = (np.arange(30) + random.uniform(0, apart, (3, 1)) + random.uniform(0, 0.05, (3, 30))) * PERIOD
    whole = sorted(set(range(30)) - {number for _, number in lost})
    assert paired(times, lambda *shot: shot not in lost) == [[number] * 3 for number in whole]


@pytest.mark.parametrize("rates", [(30, 30, 30), (28, 29, 30), (28, 28, 28), (15, 15, 30)])
@pytest.mark.parametrize("phases", [(0, 1 / 3, 2 / 3), (0, 0, 0.5), (0, 0.75, 0.75)])
def test_cameras_that_run_free_give_sets_at_the_slowest_ones_rate(rates, phases):
    random = np.random.default_rng(0)
    times = [
        np.arange(5 * rate) * 1e9 / rate + phase * PERIOD + random.exponential(to_ns(0.002), 5 * rate)
        for rate, phase in zip(rates, phases, strict=True)
    ]
    assert len(paired(times)) >= 5 * min(rates) - 4


def observe(stamps, *, joints=True):
    observer, sent = Observer(PROFILE, MemorySpec()), []
    observer.receive(heartbeat(), 0)
    for stamp in map(to_ns, stamps):
        if joints:
            observer.receive(JointReading(stamp, np.zeros(2)), stamp)
        observer.receive(CameraImage("eye", stamp, lambda: np.zeros((48, 64, 3), np.uint8)), stamp)
        sent += observer.step(stamp)
    return observer, sent


@given(st.lists(st.floats(0, 0.03), min_size=40, max_size=40))
def test_a_jittery_camera_fills_every_point_of_the_grid_once(jitter):
    _, sent = observe(0.1 * np.arange(40) + jitter)
    frames = [message for message in sent if isinstance(message, Frame)]
    assert [frame.number for frame in frames] == list(range(20))
    assert frames[0].images["eye"].shape == (32, 32, 3)


def test_without_joints_the_memory_is_fed_and_the_policy_is_not():
    observer, sent = observe([0, 0.1, 0.2], joints=False)
    assert [type(message) for message in sent] == [Frame, Frame]
    assert "/joint_states" in observer.warning


def test_the_last_episodes_pose_reaches_no_policy_and_makes_no_still_scene_look_frozen():
    observer, sent, start = Observer(PROFILE, MemorySpec()), [], to_ns(1)
    observer.receive(JointReading(start - to_ns(0.02), np.ones(2)), start)
    observer.receive(replace(heartbeat(), started=start), start)
    for stamp in range(start, start + to_ns(1), to_ns(0.1)):  # each image overtakes its joints
        observer.receive(CameraImage("eye", stamp, lambda: np.zeros((48, 64, 3), np.uint8)), stamp)
        sent += observer.step(stamp)
        observer.receive(JointReading(stamp + to_ns(0.08), np.zeros(2)), stamp)
    assert {message.frozen for message in sent if isinstance(message, Frame)} == {()}
    assert {message.joints.max() for message in sent if isinstance(message, Observation)} == {0}


@pytest.mark.parametrize(("shade", "fault"), [(3, "black"), (90, "frozen")])
def test_a_robots_policy_gets_nothing_while_a_camera_that_only_it_reads_is_blind(shade, fault):
    observer = Observer(PROFILE.model_copy(update={"driver": "any"}), MemorySpec(), planner_cameras=())
    observer.receive(heartbeat(), 0)

    def served(tick, colour):
        observer.receive(JointReading(stamp := to_ns(0.2 * tick), np.full(2, 0.15 * tick)), stamp)
        observer.receive(CameraImage("eye", stamp, lambda: picture(colour)), stamp)
        return any(isinstance(message, Observation) for message in observer.step(stamp))

    assert served(0, 50)
    assert not [served(tick, shade) for tick in (1, 2, 3)][-1]
    assert observer.warning == f"the camera eye is {fault}"
    assert served(4, 50)
    assert not observer.warning


def test_an_image_from_the_past_is_dropped():
    observer, sent = observe([0.5, 0.3])
    assert [message.stamp for message in sent if isinstance(message, Observation)] == [to_ns(0.5)]
    assert observer.counters["late_images"] == 1


@pytest.mark.parametrize("size", [(256, 192), (224, 224), (100, 37), (800, 600)])
def test_shrinking_keeps_colours_in_place_and_averages_fine_detail(size):
    picture = np.zeros((480, 640, 3), np.uint8)
    picture[:240, :320, 0], picture[240:, ::2, 2] = 255, 200
    small = shrink(picture, *size)
    assert small.shape == (size[1], size[0], 3)
    assert small[size[1] // 4, size[0] // 4].tolist() == [255, 0, 0]
    assert size[0] > 320 or np.abs(small[-5, :, 2] - 100.0).max() < 20
