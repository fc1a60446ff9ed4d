"""The library's aligner and decoder are held to the output of ROS's message_filters and cv_bridge."""

import sys

import numpy as np
import pytest
from sensor_msgs.msg import Image

from aloha_bringup.profiles import find_profile
from predimem.core.errors import InputError
from predimem.core.images import ENCODINGS, ImageError
from predimem.core.messages import CameraImage
from predimem.core.profile import VisionSpec
from predimem.observation.aligner import StampAligner
from predimem_robot.ros_vision import FilterAligner, bridge_decoder, choose_aligner, choose_decoder
from predimem_ros.convert import image_from_ros

CAMERAS, MS = ("a", "b", "c"), 1_000_000


@pytest.fixture(params=["library", "message_filters"])
def aligner(request):
    if request.param == "library":
        return StampAligner(CAMERAS, 100 * MS)
    pytest.importorskip("message_filters", reason="message_filters comes with a ROS 2 installation")
    return FilterAligner(CAMERAS, 100 * MS)


@pytest.fixture(scope="module")
def bridge():
    try:
        return bridge_decoder()
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(params=["library", "cv_bridge"])
def decode(request):
    return image_from_ros if request.param == "library" else request.getfixturevalue("bridge")


@pytest.mark.parametrize(
    ("arrivals", "sets"),
    [
        pytest.param("c0 a0 b0 a100 c100 b100", [(0, 0, 0), (100, 100, 100)], id="in step"),
        pytest.param("a0 b30 c60 a100 b130 c160", [(0, 30, 60), (100, 130, 160)], id="free-running"),
        pytest.param("a0 b0 a100 b100 c100 a200 b200 c200", [(100,) * 3, (200,) * 3], id="a lost image"),
        pytest.param("a0 a100 b0 b100 c0 c100", [(0, 0, 0), (100, 100, 100)], id="one camera late"),
        pytest.param("a0 b0 c3600000 a100 b100 c3600100", [], id="an hour off"),
        pytest.param(
            " ".join(f"a{9000 + 100 * i}" for i in range(10)) + " a0 b0 c0", [(0, 0, 0)], id="the clock jumps back"
        ),
    ],
)
def test_the_same_images_make_the_same_sets(aligner, arrivals, sets):
    found = [aligner.add(CameraImage(word[0], int(word[1:]) * MS, None)) for word in arrivals.split()]
    expected = [list(zip(CAMERAS, stamps, strict=True)) for stamps in sets]
    assert [[(image.camera, image.stamp // MS) for image in images] for images in found if images] == expected


@pytest.mark.parametrize("padding", [0, 12])
@pytest.mark.parametrize(
    ("encoding", "pixel", "rgb"),
    [
        ("rgb8", [200, 20, 10], [200, 20, 10]),
        ("bgr8", [10, 20, 200], [200, 20, 10]),
        ("rgba8", [200, 20, 10, 255], [200, 20, 10]),
        ("bgra8", [10, 20, 200, 255], [200, 20, 10]),
        ("mono8", [77], [77, 77, 77]),
        ("yuv422_yuy2", [81, 90, 81, 240], [254, 0, 0]),
        ("yuv422", [90, 81, 240, 81], [254, 0, 0]),
    ],
)
def test_red_is_channel_0(decode, encoding, pixel, rgb, padding):
    row = pixel * (2 if "yuv" in encoding else 4) + [0] * padding
    picture = decode(Image(encoding=encoding, width=4, height=2, step=len(row), data=row * 2))
    np.testing.assert_array_equal(picture, np.full((2, 4, 3), rgb, np.uint8), strict=True)


@pytest.mark.parametrize(("encoding", "size"), [("16UC1", 24), ("", 24), ("rgb8", 23)])
def test_an_unknown_encoding_or_a_short_image_is_refused(decode, encoding, size):
    with pytest.raises(ImageError):
        decode(Image(encoding=encoding, width=4, height=2, step=12, data=[0] * size))


@pytest.mark.parametrize("encoding", sorted(set(ENCODINGS) - {"yuyv", "uyvy"}))  # cv_bridge lacks these two names
def test_noise_decodes_to_cv_bridges_pixels(bridge, encoding):
    image = Image(encoding=encoding, width=6, height=8, step=24, data=np.random.default_rng(0).bytes(8 * 24))
    np.testing.assert_array_equal(image_from_ros(image), bridge(image), strict=True)


def test_what_is_installed_is_not_used_unless_asked_for_and_is_refused_if_it_crashes(tmp_path, monkeypatch):
    (tmp_path / "message_filters.py").write_text("raise ImportError('of another Python')")
    (tmp_path / "cv_bridge.py").write_text(
        "import signal\nclass CvBridge:\n    def imgmsg_to_cv2(self, *_): signal.raise_signal(signal.SIGSEGV)"
    )
    monkeypatch.chdir(tmp_path)  # for any core file
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "message_filters", raising=False)
    profile = find_profile("cobot_magic")
    assert (type(choose_aligner(profile)), choose_decoder(profile)) == (StampAligner, image_from_ros)
    asking = profile.model_copy(update={"vision": VisionSpec(aligner="message_filters", decoder="cv_bridge")})
    with pytest.raises(InputError, match=r"of another Python.*set vision\.aligner to builtin"):
        choose_aligner(asking)
    with pytest.raises(InputError, match=r"it crashes \(Segmentation fault\).*set vision\.decoder to builtin"):
        choose_decoder(asking)
