"""The text files that list a VOC dataset's images and labels."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from detcheck.datasets.files import Locate
from detcheck.findings import Place, Unknown, Unparsable

MAX_LIST_BYTES = 200_000_000

PASCAL_CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)


class Entries(NamedTuple):
    """The lines of a list file, as columns."""

    images: Sequence[str] = ()
    xml_names: Sequence[str] = ()
    xml_paths: Sequence[str] = ()  # on this machine; empty where the line names none
    lines: Sequence[str] = ()


def read_lines(path: str) -> list[str]:
    """Stripped lines, as a loader reads them: a byte order mark stays part of the first."""
    try:
        if os.path.getsize(path) > MAX_LIST_BYTES:
            raise Unknown(f"{path} is past the limit of {MAX_LIST_BYTES:,} bytes")
        with open(path, encoding="utf-8") as file:
            text = file.read()
    except OSError as error:
        raise Unparsable.from_os(path, error) from None
    except UnicodeDecodeError as error:
        raise Unparsable.from_encoding(Place(path, error.object.count(b"\n", 0, error.start) + 1), error) from None
    return [line.strip() for line in text.removesuffix("\n").split("\n")] if text else []


def read_list(path: str, locate: Locate) -> Entries:
    lines = read_lines(path)
    pairs = [paths if len(paths) > 1 else ("", "") for paths in map(str.split, lines)]
    xml_names = [pair[1] for pair in pairs]
    return Entries([pair[0] for pair in pairs], xml_names, locate(xml_names), lines)


def read_image_set(path: str, locate: Locate) -> Entries:
    """A list of bare names, for the layout of VOCdevkit."""
    names = list(filter(None, read_lines(path)))
    xml_names = [f"Annotations/{name}.xml" for name in names]
    return Entries([f"JPEGImages/{name}.jpg" for name in names], xml_names, locate(xml_names), names)
