"""The one path from a camera's bytes to the pixels that a model reads."""

import io

import numpy as np
import PIL.Image

from predimem.core.errors import PrediMemError
from predimem.core.units import Image

# Bytes per pixel, and OpenCV's conversion as cv_bridge chooses it. OpenCV names a mosaic by its second row.
_LAYOUTS = {
    "rgb8": (3, ""),
    "bgr8": (3, "COLOR_BGR2RGB"),
    "rgba8": (4, "COLOR_RGBA2RGB"),
    "bgra8": (4, "COLOR_BGRA2RGB"),
    "mono8": (1, "COLOR_GRAY2RGB"),
    "yuv422_yuy2": (2, "COLOR_YUV2RGB_YUY2"),
    "yuyv": (2, "COLOR_YUV2RGB_YUY2"),
    "yuv422": (2, "COLOR_YUV2RGB_UYVY"),
    "uyvy": (2, "COLOR_YUV2RGB_UYVY"),
    "bayer_rggb8": (1, "COLOR_BayerBG2RGB"),
    "bayer_bggr8": (1, "COLOR_BayerRG2RGB"),
    "bayer_gbrg8": (1, "COLOR_BayerGR2RGB"),
    "bayer_grbg8": (1, "COLOR_BayerGB2RGB"),
}
ENCODINGS = tuple(_LAYOUTS)
JPEG, PNG = b"\xff\xd8\xff", b"\x89PNG"  # their first bytes


class ImageError(PrediMemError):
    """The bytes are not a picture that we can read."""


def check_raw(size: int, encoding: str, width: int, height: int, step: int) -> None:
    """Raises `ImageError` unless `size` bytes can be such a picture."""
    if encoding not in _LAYOUTS:
        raise ImageError(f"the image encoding {encoding!r:.80} is not supported; use one of {', '.join(ENCODINGS)}")
    depth = _LAYOUTS[encoding][0]
    if min(width, height) < 1 or step < width * depth or size != step * height:
        raise ImageError(f"a {width}x{height} {encoding} image with rows of {step} bytes came with {size} bytes")
    if depth == 2 and width % 2:
        raise ImageError(f"a {encoding} image holds pairs of pixels, and cannot be {width} wide")


def holds_jpeg(data: bytes | memoryview, encoding: str) -> bool:
    """usb_cam's raw_mjpeg sends the camera's JPEG as a yuv422 image. No colour has these bytes in YUV."""
    return encoding == "yuv422" and bytes(data[: len(JPEG)]) == JPEG


def decode_raw(data: bytes | memoryview, encoding: str, width: int, height: int, step: int) -> Image:
    """RGB from the fields of a `sensor_msgs/Image`."""
    check_raw(len(data), encoding, width, height, step)
    if holds_jpeg(data, encoding):
        return decode_compressed(bytes(data))
    depth = _LAYOUTS[encoding][0]
    rows = np.frombuffer(data, np.uint8).reshape(height, step)
    return to_rgb(rows[:, : width * depth].reshape(height, width, depth), encoding)


def to_rgb(pixels: Image, encoding: str) -> Image:
    pixels = np.ascontiguousarray(pixels)
    if not (conversion := _LAYOUTS[encoding][1]):
        return pixels
    import cv2

    cv2.setNumThreads(0)
    return np.asarray(cv2.cvtColor(pixels, getattr(cv2, conversion)), np.uint8)


def decode_compressed(data: bytes) -> Image:
    try:
        with PIL.Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as picture:
            return np.asarray(picture.convert("RGB"))
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise ImageError(f"a compressed image is not a whole JPEG or PNG: {error}") from error


def encode_jpeg(image: Image) -> bytes:
    file = io.BytesIO()
    # Full colour resolution: what must be remembered is often a few coloured pixels.
    PIL.Image.fromarray(image).save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


def encode_png(image: Image) -> bytes:
    file = io.BytesIO()
    PIL.Image.fromarray(image).save(file, "PNG", compress_level=1)
    return file.getvalue()


def resize(image: Image, width: int, height: int) -> Image:
    """Squashes to the size, without padding, averaging when it shrinks."""
    if image.shape[:2] == (height, width):
        return image
    return np.asarray(PIL.Image.fromarray(image).resize((width, height), PIL.Image.Resampling.BILINEAR))


def shrink(image: Image, width: int, height: int) -> Image:
    """A camera's picture at the profile's size. It averages whole blocks first, in a tenth of `resize`'s time."""
    if image.shape[:2] == (height, width):
        return image
    import cv2

    cv2.setNumThreads(0)
    rows, columns = (size // max(1, size // wanted) for size, wanted in zip(image.shape, (height, width), strict=False))
    blocks = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(blocks, (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)


def changed_share(before: Image, after: Image, level: int = 24) -> float:
    """The share of 4x4 blocks whose colour moved by more than `level`; the blocks average out sensor noise."""
    first, second = (np.asarray(PIL.Image.fromarray(image).reduce(4), dtype=np.int16) for image in (before, after))
    return float((np.abs(first - second).max(axis=-1) > level).mean())


def encode_preview(image: Image, width: int | None = None, quality: int = 85) -> bytes:
    """A cheap JPEG for people. Given a width, it is shrunk by the largest whole factor that leaves it so wide."""
    (rows, columns), file = image.shape[:2], io.BytesIO()
    factor = max(1, columns // width) if width else 1
    PIL.Image.fromarray(shrink(image, columns // factor, max(1, rows // factor))).save(file, "JPEG", quality=quality)
    return file.getvalue()
