"""The film strips as plain pictures, for RViz and whatever else shows a sensor_msgs/Image."""

import io
from collections.abc import Sequence

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageOps

from predimem.core.units import Image
from predimem.memory.status import Still

COLUMNS, ROWS = 6, 2  # so a strip has the newest 12
WIDTH, HEIGHT, CAPTION = 128, 96, 16


def draw_strip(stills: Sequence[Still], jpegs: Sequence[bytes]) -> Image:
    rows = max(1, -(-len(stills) // COLUMNS))
    sheet = PIL.Image.new("RGB", (COLUMNS * WIDTH, rows * (HEIGHT + CAPTION)), "#11151c")
    pen = PIL.ImageDraw.Draw(sheet)
    for place, (still, jpeg) in enumerate(zip(stills, jpegs, strict=True)):
        left, top = place % COLUMNS * WIDTH, place // COLUMNS * (HEIGHT + CAPTION)
        if jpeg:
            with PIL.Image.open(io.BytesIO(jpeg), formats=("JPEG",)) as picture:
                sheet.paste(PIL.ImageOps.contain(picture, (WIDTH - 2, HEIGHT)), (left, top))
        confidence = "" if still.confidence is None else f"{100 * still.confidence:.0f} %"
        pen.text((left + 2, top + HEIGHT + 2), f"{still.seconds:.1f} s   {still.edit or confidence}", "white")
    return np.asarray(sheet)
