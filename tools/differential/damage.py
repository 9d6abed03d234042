"""Ordinary accidents to files, images and tensors. Each returns the new content, or None for a lost file."""

from __future__ import annotations

import codecs
import io
import pickle
from random import Random
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from .slips import misspelt

Damaged = tuple[bytes | None, str]


def any_file(content: bytes, random: Random) -> Damaged:
    return random.choice([(None, "lost"), (b"", "emptied"), (content[: len(content) * 2 // 3], "cut short")])


def text_file(content: bytes, random: Random) -> Damaged:
    return random.choice(
        [
            (content.replace(b"\n", b"\r\n"), "saved with CRLF"),
            (codecs.BOM_UTF8 + content, "saved with a BOM"),
            (content + b"\n\n", "blank lines added"),
            any_file(content, random),
        ]
    )


def image(content: bytes, random: Random) -> Damaged:
    if random.random() < 0.35:
        return any_file(content, random)
    picture, kind, exif = Image.open(io.BytesIO(content)), "PNG", Image.Exif()
    match way := random.choice(["L", "RGBA", "P", "JPEG", "BMP", "WEBP", "halved", "turned", "turned by EXIF"]):
        case "L" | "RGBA" | "P":
            picture = picture.convert(way)
        case "JPEG" | "BMP" | "WEBP":
            kind = way
        case "halved":
            picture = picture.reduce(2)
        case "turned":
            picture = picture.rotate(90, expand=True)
        case _:
            kind, exif[ExifTags.Base.Orientation] = "JPEG", 6
    picture.save(saved := io.BytesIO(), kind, exif=exif)
    return saved.getvalue(), f"saved as {way}"


def weights(content: bytes, random: Random) -> Damaged:
    """Of a pickle of arrays that this tool has made itself."""
    if random.random() < 0.25:
        return any_file(content, random)
    whole = pickle.loads(content)
    tensors = whole.get("model", whole)
    name = random.choice(list(tensors))
    way = random.choice(["dropped", "misspelt", "resized", "flattened", "halved in precision", "prefixed", "nested"])
    match way:
        case "dropped":
            del tensors[name]
        case "misspelt":
            tensors[misspelt(name, random)] = tensors.pop(name)
        case "resized":
            tensors[name] = np.concatenate([tensors[name]] * 2)
        case "flattened":
            tensors[name] = tensors[name].ravel()
        case "halved in precision":
            tensors[name] = tensors[name].astype(np.float16)
        case "prefixed":
            name = "every tensor"
            tensors.update({f"module.{key}": tensors.pop(key) for key in list(tensors)})
        case "nested":
            name, whole = "every tensor", {"state_dict": tensors}
    return pickled(whole), f"{name}: {way}"


def pickled(value: Any) -> bytes:
    # The frameworks' NumPy 1 has no numpy._core; in protocol 3 the name is a plain line of text.
    return pickle.dumps(value, 3).replace(b"numpy._core.", b"numpy.core.")
