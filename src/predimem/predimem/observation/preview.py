"""Pictures for people, which must be cheap and small before they are exact."""

import io

import PIL.Image

from predimem.core.images import shrink
from predimem.core.units import Image


def encode_preview(image: Image, width: int | None = None) -> bytes:
    """A JPEG. Given a width, the picture is shrunk by the largest whole factor that leaves it so wide."""
    (rows, columns), file = image.shape[:2], io.BytesIO()
    factor = max(1, columns // width) if width else 1
    PIL.Image.fromarray(shrink(image, columns // factor, max(1, rows // factor))).save(file, "JPEG", quality=85)
    return file.getvalue()
