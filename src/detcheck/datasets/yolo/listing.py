"""Lists the images of a YOLO dataset, and finds their label files."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator, Sequence

from detcheck.core.errors import Unknown, Unparsable
from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.core.plan.sources import YoloFiles
from detcheck.datasets.files import ListedImage
from detcheck.datasets.label_formats import LabelFormat, text_format
from detcheck.utils import paths
from detcheck.utils.sniff import SNIFFED_BYTES, sniff_file, start_of
from detcheck.utils.walk import MAX_FOLDERS, Walk

_PICTURE_SUFFIXES = frozenset(
    {"avif", "bmp", "dng", "gif", "heic", "heif", "jfif", "jp2", "jpe", "jpeg", "jpg", "jxl", "mpo", "pfm", "pgm"}
    | {"png", "ppm", "tga", "tif", "tiff", "webp"}
)
_SEARCH_DEPTH = 3


def suffix_of(name: str) -> str:
    return name.rpartition(".")[2].lower()


def label_path(image_path: str) -> str:
    """Return the label file of an image. Only the last folder that is called `images` is replaced."""
    before, found, after = image_path.rpartition("/images/")
    return (f"{before}/labels/{after}" if found else image_path).rpartition(".")[0] + ".txt"


def list_images(files: YoloFiles, launch: Launch) -> list[ListedImage]:
    """Return the images in the loader's order, with those that it skips for their suffix. Raises `Unparsable`."""
    images: list[ListedImage] = []
    for path in files.paths:
        read = _read_folder if os.path.isdir(launch.locate(path)) else _read_list
        images += read(path, files, launch)
    images.sort()
    accepted = [image for image in images if suffix_of(image.name) in files.suffixes]
    count = files.fraction if isinstance(files.fraction, int) else max(1, round(len(accepted) * files.fraction))
    if count < len(accepted):
        return accepted[:count]
    if len(accepted) == len(images):
        return images
    # In a folder, a skipped file is a loss only if it has labels, and they are not used for a converted copy of it.
    used = {image.labels for image in accepted}
    return [
        image
        for image in images
        if suffix_of(image.name) in files.suffixes
        or image.list_path
        or (image.labels not in used and os.path.isfile(image.labels))
    ]


def _read_folder(path: str, files: YoloFiles, launch: Launch) -> Iterator[ListedImage]:
    top = os.path.realpath(launch.locate(path))  # so a link that is called images does not lead to labels
    walk = Walk(top, wanted=lambda name: suffix_of(name) in _PICTURE_SUFFIXES)
    found = [os.path.join(folder, "") + name for folder, names in walk for name in names]
    if not walk.is_whole:
        raise Unknown(f"{path} has more than {MAX_FOLDERS:,} folders", step="list its images in a text file")
    found += [link for link in walk.broken_links if suffix_of(link) in files.suffixes]
    for file in found:
        yield ListedImage(path + file[len(top) :], label_path(paths.with_slashes(file)), "", 0)


def _read_list(path: str, files: YoloFiles, launch: Launch) -> Iterator[ListedImage]:
    list_path = paths.display_path(launch.locate(path))
    if kind := sniff_file(list_path):
        raise Unparsable(Place(list_path), f"is {kind.name}", "FileNotFoundError: Error loading data", kind.fix)
    try:
        with open(list_path, "rb") as file:
            text = file.read().decode("utf-8-sig")
    except OSError as error:
        raise Unparsable.from_os(list_path, error) from None
    except UnicodeDecodeError as error:
        raise Unparsable.from_encoding(Place(list_path), error) from None
    folder = paths.with_slashes(os.path.dirname(os.path.realpath(list_path)))
    indent = len(text) - len(text.lstrip())
    for number, line in enumerate(text.strip().splitlines(), text.count("\n", 0, indent) + 1):
        if not line.strip() or line.startswith("#"):
            continue
        name = folder + line[1:] if line.startswith("./") else line
        labels = paths.join(files.working_folder, label_path(paths.with_slashes(name)))
        yield ListedImage(paths.join(files.working_folder, name), launch.locate(labels), list_path, number)


def find_stray_labels(images: Sequence[ListedImage], rows: Sequence[int], launch: Launch) -> dict[int, str]:
    """Return, for some of these images without labels, a label file nearby that has its name and that no image uses."""
    row_of = {_plain_stem(os.path.basename(images[row].name)): row for row in rows}
    folders = {os.path.dirname(images[row].name) for row in rows}
    tops = {os.path.abspath(os.path.join(launch.locate(folder), os.pardir, os.pardir)) for folder in folders}
    nearby = [file for top in sorted(tops) for file in _files_named(row_of.keys(), os.path.realpath(top))]
    used = {label_path(file) for file in nearby if suffix_of(file) in _PICTURE_SUFFIXES}
    found = {}
    for file in nearby:
        if suffix_of(file) != "txt" or file in used:
            continue
        if text_format(start_of(file, SNIFFED_BYTES)) is LabelFormat.YOLO:
            found[row_of[_plain_stem(os.path.basename(file))]] = paths.near(file)
    return found


def _files_named(stems: Container[str], top: str) -> Iterator[str]:
    max_separators = top.count(os.sep) + _SEARCH_DEPTH

    def excludes(path: str) -> bool:
        """Predictions, which are saved under runs/, look like labels too."""
        return os.path.basename(path) == "runs" or (path.count(os.sep) > max_separators and os.path.isdir(path))

    if os.path.dirname(top) != top:  # the whole disk is not searched
        yield from map(paths.with_slashes, Walk(top, excludes, lambda name: _plain_stem(name) in stems).files())


def _plain_stem(name: str) -> str:
    """Return what `A.JPG`, `a.txt` and `a.jpg.txt` have in common."""
    stem = name.lower().rpartition(".")[0]
    shorter, _, suffix = stem.rpartition(".")
    return (shorter if shorter and (suffix in _PICTURE_SUFFIXES or suffix == "txt") else stem).strip()
