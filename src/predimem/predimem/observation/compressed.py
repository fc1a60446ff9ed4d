"""What the file in a `sensor_msgs/CompressedImage` shows, by the message's `format`.

image_transport writes `CAMERA_ENCODING; CODEC compressed [FILE_ENCODING]`, where the last is what it gave OpenCV's
encoder, which takes colours for BGR. A format of any other shape, such as `jpeg`, means an ordinary picture.
"""

import re

from predimem.core.images import ENCODINGS, JPEG, PNG, ImageError, decode_compressed, to_rgb
from predimem.core.units import Image

_FORMAT = re.compile(r"\s*(\w+)\s*;\s*\w+\s+compressed\s*(\w*)\s*")
_DEPTH = re.compile(r"compresseddepth|^\s*(mono16|(16|32|64)[usf](c\d)?)\s*;")
_GREY_16 = b"\x10\0"  # a PNG's bit depth and colour type


def _encodings(format_: str) -> tuple[str, str]:
    """The camera's and the file's."""
    match = _FORMAT.fullmatch(format_.lower())
    return (match[1], match[2] or match[1] * match[1].startswith("bayer")) if match else ("", "")


def problem_with(data: bytes, format_: str) -> str:
    """Why it cannot be read, as far as its first bytes tell."""
    stored = _encodings(format_)[1]
    if _DEPTH.search(format_.lower()) or (data.startswith(PNG) and data[24:26] == _GREY_16):
        cause = "holds depth or 16-bit grey; use a topic of colour pictures"
    elif stored.startswith("bayer") and stored not in ENCODINGS:
        cause = "is not supported; use a mosaic of 8 bits"
    elif not data.startswith((JPEG, PNG)):
        cause = "is neither a JPEG nor a PNG"
    else:
        return ""
    return f"a compressed image of the format {format_!r:.80} {cause}"


def lost_colour(format_: str) -> bool:
    """image_transport makes a grey JPEG of every encoding that it does not count as colour."""
    camera, stored = _encodings(format_)
    return stored == "mono8" and camera.startswith(("bayer", "yuv", "yuyv", "uyvy", "nv"))


def is_ordinary(data: bytes, format_: str) -> bool:
    """Whether a viewer shows the file as the camera saw it."""
    return not (problem_with(data, format_) or _encodings(format_)[1].startswith(("rgb", "bayer")))


def decode_message(data: bytes, format_: str) -> Image:
    if problem := problem_with(data, format_):
        raise ImageError(problem)
    pixels, stored = decode_compressed(data), _encodings(format_)[1]
    if stored.startswith("bayer") and (pixels[..., 0] == pixels[..., 2]).all():  # else the driver made it colour
        return to_rgb(pixels[..., 0], stored)
    return to_rgb(pixels, "bgr8") if stored.startswith("rgb") else pixels
