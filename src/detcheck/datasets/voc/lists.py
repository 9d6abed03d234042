"""Reads the text files that list the images and the labels of a VOC dataset."""

from __future__ import annotations

import os
from collections.abc import Sequence

from msgspec import Struct

from detcheck.core.encoding import DEFAULT_ENCODING, TextEncoding
from detcheck.core.errors import Unknown, Unparsable
from detcheck.core.place import Place
from detcheck.datasets.files import Locate
from detcheck.datasets.voc.foreign import foreign_kind
from detcheck.utils.suffixes import has_suffix
from detcheck.utils.walk import MAX_FOLDERS, Walk

MAX_LIST_BYTES = 200_000_000
MAX_SNIFFED_FILES = 50  # in a folder that has no VOC files

PASCAL_CLASSES = (
    "aeroplane",
    "bicycle",
    "bird",
    "boat",
    "bottle",
    "bus",
    "car",
    "cat",
    "chair",
    "cow",
    "diningtable",
    "dog",
    "horse",
    "motorbike",
    "person",
    "pottedplant",
    "sheep",
    "sofa",
    "train",
    "tvmonitor",
)


class ImageSet(Struct, frozen=True):
    """What only a list of names has. Its loader skips blank lines and comments, and opens the XML files as text."""

    line_numbers: Sequence[int]  # of each name
    first_odd_line: int | None  # the first that is blank, or has a comment
    encoding: str


class Entries(Struct, frozen=True):
    """The lines of a list file, as columns."""

    images: Sequence[str] = ()
    xml_names: Sequence[str] = ()
    xml_paths: Sequence[str] = ()  # on this machine; empty for a line without an XML file
    lines: Sequence[str] = ()
    image_set: ImageSet | None = None


def read_lines(path: str, encoding: TextEncoding = DEFAULT_ENCODING) -> list[str]:
    """Return the stripped lines, as a loader reads them: a byte order mark stays part of the first."""
    try:
        if os.path.getsize(path) > MAX_LIST_BYTES:
            raise Unknown(f"{path} is larger than {MAX_LIST_BYTES:,} bytes", step="check a part of the list")
        with open(path, encoding=encoding.for_file(path)) as file:
            text = file.read()
    except OSError as error:
        raise Unparsable.from_os(path, error) from None
    except UnicodeDecodeError as error:
        unparsable = Unparsable.from_encoding(Place(path, error.object.count(b"\n", 0, error.start) + 1), error)
        _require_list(path, unparsable.error)
        raise unparsable from None
    _require_list(path, "an error about unknown files or classes, because it treats each line as a name")
    return [line.strip() for line in text.removesuffix("\n").split("\n")] if text else []


def _require_list(path: str, error: str) -> None:
    """Raise `Unparsable` if the file is known to be something other than a list. `error` is the framework's."""
    if kind := foreign_kind(path):
        raise Unparsable(Place(path), f"is {kind.name}, not a list of names", error, kind.fix)


def read_folder(path: str) -> Entries:
    """Return the XML files in a folder and below it, or the one XML file, as if a list named them."""
    files = [path]
    if os.path.isdir(path):
        walk = Walk(path)
        files = list(walk.files())
        if walk.errors:
            raise Unparsable.from_os(walk.errors[0].filename, walk.errors[0])
        if not walk.is_whole:
            raise Unknown(f"{path} has more than {MAX_FOLDERS:,} folders", step="pass the folder of the XML files")
    xml_files = [file for file in files if has_suffix(file, ".xml")]
    if all(map(foreign_kind, xml_files)):
        others = [file for file in files if has_suffix(file, ".txt", ".json")]
        for file in [*xml_files, *others][:MAX_SNIFFED_FILES]:
            if kind := foreign_kind(file):
                raise Unparsable(Place(file), f"is {kind.name}, not Pascal VOC XML; {kind.fix}", "")
        raise Unparsable(Place(path), "is a folder without XML files", "")
    blank = [""] * len(xml_files)
    return Entries(blank, xml_files, xml_files, blank)


def read_list(path: str, locate: Locate, encoding: TextEncoding = DEFAULT_ENCODING) -> Entries:
    """Read a list that has the path of an image and of its XML file on each line."""
    lines = read_lines(path, encoding)
    images = []
    xml_names = []
    for paths in map(str.split, lines):
        has_both = len(paths) > 1
        images.append(paths[0] if has_both else "")
        xml_names.append(paths[1] if has_both else "")
    return Entries(images, xml_names, locate(xml_names), lines)


def read_image_set(path: str, locate: Locate, encoding: TextEncoding = DEFAULT_ENCODING) -> Entries:
    """Read a list of image names without extensions, as in the ImageSets folder of VOCdevkit."""
    lines = read_lines(path, encoding)
    without_comments = [line.partition("#")[0].strip() for line in lines]
    numbers = [number for number, name in enumerate(without_comments, 1) if name]
    odd = (number for number, line in enumerate(lines, 1) if not line or "#" in line)
    names = [without_comments[number - 1] for number in numbers]
    xml_names = [f"Annotations/{name}.xml" for name in names]
    xml_paths = locate(xml_names)
    # If the run may be on another machine, the first file shows which encoding the dataset is meant for.
    xml_encoding = encoding.name if encoding.is_certain or not names else encoding.for_file(xml_paths[0])
    return Entries(
        images=[f"JPEGImages/{name}.jpg" for name in names],
        xml_names=xml_names,
        xml_paths=xml_paths,
        lines=[lines[number - 1] for number in numbers],
        image_set=ImageSet(numbers, next(odd, None), xml_encoding),
    )
