"""ROS's message_filters and cv_bridge, and the library's stand-ins for them, are held to the same output."""

import numpy as np
import pytest
from sensor_msgs.msg import Image

from aloha_bringup.vision import FilterAligner, bridge_decoder
from predimem.messages import CameraImage
from predimem.observation.aligner import StampAligner
from predimem.observation.images import ImageError
from predimem_ros.convert import image_from_ros

CAMERAS, MS = ("a", "b", "c"), 1_000_000


@pytest.fixture(params=["library", "message_filters"])
def aligner(request):
    if request.param == "library":
        return StampAligner(CAMERAS, 100 * MS)
    pytest.importorskip("message_filters", reason="message_filters comes with a ROS 2 installation")
    return FilterAligner(CAMERAS, 100 * MS)


@pytest.fixture(params=["library", "cv_bridge"])
def decode(request):
    if request.param == "library":
        return image_from_ros
    pytest.importorskip("cv_bridge", reason="cv_bridge comes with a ROS 2 installation")
    return bridge_decoder()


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
    ],
)
def test_red_is_channel_0(decode, encoding, pixel, rgb, padding):
    row = pixel * 4 + [0] * padding
    picture = decode(Image(encoding=encoding, width=4, height=2, step=len(row), data=row * 2))
    np.testing.assert_array_equal(picture, np.full((2, 4, 3), rgb, np.uint8), strict=True)


@pytest.mark.parametrize(("encoding", "size"), [("16UC1", 24), ("", 24), ("rgb8", 23)])
def test_an_unknown_encoding_or_a_short_image_is_refused(decode, encoding, size):
    with pytest.raises(ImageError):
        decode(Image(encoding=encoding, width=4, height=2, step=12, data=[0] * size))
