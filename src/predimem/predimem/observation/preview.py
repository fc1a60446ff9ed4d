"""Pictures for people, which must be cheap and small before they are exact."""

import io

import PIL.Image

from predimem.units import Image


def encode_preview(image: Image, width: int | None = None) -> bytes:
    """A JPEG. Given a width, the picture is shrunk by the largest whole factor that leaves it so wide."""
    picture, file = PIL.Image.fromarray(image), io.BytesIO()
    factor = picture.width // width if width else 1
    (picture.reduce(factor) if factor > 1 else picture).save(file, "JPEG", quality=85)
    return file.getvalue()
