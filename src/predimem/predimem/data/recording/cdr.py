"""Messages as the bytes that DDS carries and a bag stores. Nearly all are only restamped, and never taken apart."""

import struct
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from predimem.core.errors import PrediMemError
from predimem.core.images import ImageError, check_raw, decode_raw
from predimem.core.units import SECOND
from predimem.observation.compressed import lost_colour, problem_with

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
JOINTS = "sensor_msgs/msg/JointState"
ODOMETRY = "nav_msgs/msg/Odometry"
NUMBERS = "std_msgs/msg/Float64MultiArray"
TEXT = "std_msgs/msg/String"
TWIST = "geometry_msgs/msg/Twist"
STAMPED_TWIST = "geometry_msgs/msg/TwistStamped"

TYPES = get_typestore(Stores.ROS2_JAZZY)  # these types are the same on Humble
_STAMP_AT = 4  # after the bytes that name the encoding
# Colour at half resolution would be a little less work, and put a model's input 24 levels off at coloured edges.
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)

cv2.setNumThreads(0)


def read(data: bytes, kind: str) -> Any:
    try:
        return TYPES.deserialize_cdr(data, kind)
    except SerdeError as error:
        raise PrediMemError(f"a message is not a whole {kind}") from error


def _write(kind: str, **fields: Any) -> bytes:
    return bytes(TYPES.serialize_cdr(TYPES.types[kind](**fields), kind))


def _header(time: int, frame: str = "") -> object:
    stamp = TYPES.types["builtin_interfaces/msg/Time"](*divmod(time, SECOND))
    return TYPES.types["std_msgs/msg/Header"](stamp, frame)


def _stamp_format(data: bytes) -> str:
    return "<iI" if data[1] & 1 else ">iI"


def stamp_of(data: bytes) -> int:
    """Of a message that begins with a header."""
    seconds, rest = struct.unpack_from(_stamp_format(data), data, _STAMP_AT)
    return int(seconds * SECOND + rest)


def restamped(data: bytes, time: int) -> bytes:
    stamp = struct.pack(_stamp_format(data), *divmod(time, SECOND))
    return data[:_STAMP_AT] + stamp + data[_STAMP_AT + len(stamp) :]


def text(content: str) -> bytes:
    return _write(TEXT, data=content)


def joints(time: int, positions: Mapping[str, float]) -> bytes:
    values, none = np.fromiter(positions.values(), np.float64), np.zeros(0)
    return _write(JOINTS, header=_header(time), name=list(positions), position=values, velocity=none, effort=none)


def stamped_twist(time: int, twist: bytes) -> bytes:
    return _write(STAMPED_TWIST, header=_header(time), twist=read(twist, TWIST))


def check_picture(data: bytes, kind: str, *, keep_colour: bool = False) -> None:
    """Raises `ImageError` for what `dataset import` could not read."""
    image = read(data, kind)
    if kind == IMAGE:
        check_raw(len(image.data), image.encoding, image.width, image.height, image.step)
    elif problem := problem_with(image.data.tobytes(), image.format):
        raise ImageError(problem)
    elif keep_colour and lost_colour(image.format):
        raise ImageError(f"the format {image.format!r:.80} has lost the camera's colours")


def compress(data: bytes, time: int, *, lossless: bool) -> bytes:
    """A `CompressedImage` from an `Image`, in the words of image_transport, which takes a picture's colours as BGR."""
    image = read(data, IMAGE)
    pixels = decode_raw(image.data.data, image.encoding, image.width, image.height, image.step)
    # OpenCV lets other threads run meanwhile, and its PNG takes a quarter of Pillow's time.
    suffix, settings = (".png", ()) if lossless else (".jpg", _JPEG)
    picture = cv2.imencode(suffix, cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), settings)[1]
    return _write(
        COMPRESSED,
        header=_header(time, image.header.frame_id),
        format=f"rgb8; {'png' if lossless else 'jpeg'} compressed bgr8",
        data=picture.ravel(),
    )
