"""Small copies of dataset images, as data URLs."""

from __future__ import annotations

import base64
import io
import warnings

from msgspec import Struct

_MAX_SIDE = 360  # pixels


class Thumbnail(Struct, frozen=True):
    size: tuple[float, float]  # the width and height of the full image
    url: str = ""  # empty if the image cannot be shown
    remark: str = ""  # why it cannot be shown


def make_thumbnail(file: str | io.BytesIO) -> Thumbnail | None:
    """Return the image, rotated by its EXIF orientation as the loaders do. Return None if it cannot be decoded."""
    from PIL import Image, ImageOps

    buffer = io.BytesIO()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(file) as image:
                size = image.size
                image.thumbnail((_MAX_SIDE, _MAX_SIDE))
                rotated = ImageOps.exif_transpose(image) or image
                if rotated.size != image.size:
                    size = size[::-1]
                rotated.convert("RGB").save(buffer, "JPEG", quality=80)
    except Exception:  # Pillow's decoders raise many kinds of exceptions
        return None
    return Thumbnail(size, f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}")
