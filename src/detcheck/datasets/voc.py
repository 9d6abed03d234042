"""Pascal VOC: a list of image and XML paths, a list of labels, and one XML file for each image."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np

from detcheck.datasets import geometry
from detcheck.datasets.facts import Column, Dataset, no_defects
from detcheck.datasets.parallel import Workers
from detcheck.defects import Defect, Table
from detcheck.findings import Place, Progress, Related, Unparsable
from detcheck.plan import Category, Format
from detcheck.words import near_miss, shown

T = TypeVar("T")

PASCAL_CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FILES_PER_JOB = 500
_WORTH_WORKERS = 8_000  # files
_NAN = float("nan")


class Entry(NamedTuple):
    """One line of a list file."""

    image: str
    xml_name: str
    xml: str  # where it is on this machine; empty if the line does not name one
    line: str


class _Object(NamedTuple):
    defects: int
    name: str | None
    corners: tuple[float, ...]


class _Xml(NamedTuple):
    defects: int
    size: tuple[float, float] = (_NAN, _NAN)
    objects: Sequence[_Object] = ()


def read_lines(path: str) -> list[str]:
    """Stripped lines, as a loader reads them: a byte order mark stays part of the first."""
    try:
        with open(path, encoding="utf-8") as file:
            text = file.read()
    except OSError as error:
        raise Unparsable.from_os(path, error) from None
    except UnicodeDecodeError as error:
        raise Unparsable.from_encoding(Place(path, error.object.count(b"\n", 0, error.start) + 1), error) from None
    return [line.strip() for line in text.removesuffix("\n").split("\n")] if text else []


def read_list(path: str, locate: Callable[[str], str]) -> list[Entry]:
    lines = [(line, line.split()) for line in read_lines(path)]
    return [
        Entry(paths[0], paths[1], locate(paths[1]), line) if paths[1:] else Entry("", "", "", line)
        for line, paths in lines
    ]


def read_image_set(path: str, locate: Callable[[str], str]) -> list[Entry]:
    """A list of bare names, for the layout of VOCdevkit."""
    files = ((f"JPEGImages/{name}.jpg", f"Annotations/{name}.xml", name) for name in read_lines(path) if name)
    return [Entry(image, xml, locate(xml), name) for image, xml, name in files]


def read_voc(
    path: str, entries: Sequence[Entry], labels: str | Sequence[str] | None, workers: Workers, progress: Progress
) -> Dataset:
    """`labels` is the path of the label list, the names themselves, or None to take the names that occur."""
    names = read_lines(labels) if isinstance(labels, str) else labels
    files: list[_Xml] = []
    paths = [entry.xml for entry in entries]
    jobs = ((paths[start : start + _FILES_PER_JOB],) for start in range(0, len(paths), _FILES_PER_JOB))
    for batch in workers.map(_read_xml_files, jobs, large=len(paths) > _WORTH_WORKERS):
        files += batch
        progress(f"reading the XML files of {os.path.basename(path)}", len(files), len(paths))
    objects = [found for file in files for found in file.objects]

    names = sorted({found.name for found in objects if found.name}) if names is None else list(names)
    while names and not names[-1]:
        names.pop()
    row_of: dict[str | None, int] = {name: row for row, name in enumerate(names)}
    corners = np.array([found.corners for found in objects], float).reshape(-1, 4)
    image = np.repeat(np.arange(len(files), dtype=np.int32), [len(file.objects) for file in files])
    with np.errstate(all="ignore"):
        sizes = np.array([file.size for file in files], np.float32).reshape(-1, 2)
        boxes = np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], axis=1).astype(np.float32)
    dataset = Dataset(
        format=Format.VOC,
        path=path,
        rows=_VocRows(path, labels if isinstance(labels, str) else None, entries, names, image),
        defects={
            Table.FILE: no_defects(1),
            Table.CATEGORY: no_defects(len(names)),
            Table.IMAGE: np.array([file.defects for file in files], np.uint64),
            Table.ANNOTATION: np.array([found.defects for found in objects], np.uint64),
        },
        categories=list(map(Category, range(len(names)), names)),
        file_names=[entry.image for entry in entries],
        sizes=sizes,
        image_ids=np.arange(len(files)),
        image=image,
        category=np.array([row_of.get(found.name, -1) for found in objects], np.int32),
        boxes=boxes,
        keypoint_counts=np.zeros(len(objects), np.int32),
        xml_names=[entry.xml_name for entry in entries],
    )
    dataset.mark(Defect.SWAPPED_LIST_LINE, [row for row, entry in enumerate(entries) if entry.image.endswith(".xml")])
    dataset.mark(Defect.UNKNOWN_CATEGORY, (dataset.category < 0) & ~dataset.has(Defect.NO_CATEGORY))
    dataset.mark(Defect.REPEATED_CATEGORY, [row for row, name in enumerate(names) if name and row_of[name] != row])
    dataset.mark(Defect.CATEGORY_WITHOUT_NAME, [row for row, name in enumerate(names) if not name])
    empty = (boxes[:, 2:] <= 0).any(axis=1)
    dataset.mark(Defect.EMPTY_BOX, empty)
    # VOC counts pixels inclusively, so the last one is at size - 1.
    stated = dataset.of_image(sizes, np.nan)
    clipped_away = (np.minimum(corners[:, 2:], stated - 1) <= np.maximum(corners[:, :2], 0)).any(axis=1)
    dataset.mark(Defect.BOX_OUTSIDE, clipped_away & ~empty)
    geometry.judge(dataset, may_be_corners=False)
    return dataset


def _read_xml_files(paths: Sequence[str]) -> list[_Xml]:
    return [_read_xml(path) for path in paths]


def _parse(path: str) -> ElementTree.Element:
    with open(path, "rb", buffering=0) as file:
        return ElementTree.fromstring(file.read())


def _read_xml(path: str) -> _Xml:
    if not path:
        return _Xml(Defect.SHORT_LIST_LINE.bit)
    if not os.path.isfile(path):
        return _Xml(Defect.XML_MISSING.bit)
    try:
        root = _parse(path)
    except (ElementTree.ParseError, OSError, ValueError, LookupError):
        return _Xml(Defect.XML_BROKEN.bit)
    defects = 0
    if root.find("id") is not None and _number(root, "id", int) is None:
        defects |= Defect.XML_ID_NOT_INTEGER.bit
    size = root.find("size")
    width, height = _number(size, "width", float), _number(size, "height", float)
    objects = [_read_object(element) for element in root.findall("object")]
    if width is None or height is None:
        return _Xml(defects | Defect.NO_SIZE.bit, objects=objects)
    return _Xml(defects, (width, height), objects)


def _read_object(element: ElementTree.Element) -> _Object:
    name = element.findtext("name")
    defects = Defect.NO_CATEGORY.bit if name is None else 0
    if element.find("difficult") is None:
        defects |= Defect.NO_DIFFICULT.bit
    elif _number(element, "difficult", int) is None:
        defects |= Defect.DIFFICULT_NOT_INTEGER.bit
    box = element.find("bndbox")
    corners = tuple(number for tag in _CORNERS if (number := _number(box, tag, float)) is not None)
    if len(corners) < 4:
        return _Object(defects | (Defect.NO_BOX if box is None else Defect.MALFORMED_BOX).bit, name, (_NAN,) * 4)
    return _Object(defects, name or None, corners)


def _number(parent: ElementTree.Element | None, tag: str, kind: Callable[[str], T]) -> T | None:
    try:
        return None if parent is None else kind(parent.findtext(tag, ""))
    except ValueError:
        return None


@dataclass
class _VocRows:
    path: str
    labels: str | None
    entries: Sequence[Entry]
    names: Sequence[str]
    image: Column

    def show(self, table: Table, row: int, field: str) -> Related:
        if table is Table.CATEGORY:
            place = Place(self.labels, row + 1) if self.labels else Place(self.path)
            return Related(place, f"label {row} is {shown(self.names[row])}")
        if table is Table.ANNOTATION:
            image = int(self.image[row])
            return self._show_object(self.entries[image].xml, row - int(np.searchsorted(self.image, image)), field)
        entry = self.entries[row]
        if field == "file_name" or not os.path.isfile(entry.xml):
            remark = "" if len(entry.line.split()) <= 2 else "; a path cannot hold a space"
            return Related(Place(self.path, row + 1), f"the line is {shown(entry.line)}{remark}")
        try:
            root = _parse(entry.xml)
        except (ElementTree.ParseError, OSError, ValueError, LookupError) as error:
            return Related(Place(entry.xml, getattr(error, "position", [1])[0]), f"{type(error).__name__}: {error}")
        tag = "id" if field == "id" else "size"
        held = _describe(root, ["id"]) if tag == "id" else _describe(root.find("size"), ["width", "height"])
        held += ", since xmlns on the root renames every element" if root.tag.startswith("{") else ""
        return Related(_place_of(entry.xml, tag, 0), f"{entry.image or 'the image'} has {held}")

    def _show_object(self, path: str, index: int, field: str) -> Related:
        element = _parse(path).findall("object")[index]
        name = element.findtext("name")
        if field == "bbox":
            message = f"{shown(name)} has {_describe(element.find('bndbox'), _CORNERS)}"
        elif field == "difficult":
            message = f"{shown(name)} has {_describe(element, ['difficult'])}"
        else:
            message = f"the object has {_describe(element, ['name'])}{self._why_unlisted(name or '')}"
        return Related(_place_of(path, "object", index), message)

    def _why_unlisted(self, name: str) -> str:
        if self.labels is None:
            return "; without a label list, only the 20 Pascal VOC classes are known"
        if f"\ufeff{name}" in self.names:
            return f"; a byte order mark (BOM) at the start of {self.labels} spoils its first name"
        meant = near_miss(name, self.names)
        return f"; {self.labels} has {shown(meant)}" if meant else f", which {self.labels} lacks"


def _describe(parent: ElementTree.Element | None, tags: Sequence[str]) -> str:
    texts = {tag: None if parent is None else parent.findtext(tag) for tag in tags}
    return ", ".join(f"no <{tag}>" if text is None else f"{tag} {shown(text)}" for tag, text in texts.items())


def _place_of(path: str, tag: str, index: int) -> Place:
    """Where the root's child of this tag and index starts. ElementTree keeps no lines."""
    places: list[Place] = []
    open_tags: list[str] = []
    parser = expat.ParserCreate()

    def start(name: str, _: object) -> None:
        if name == tag and len(open_tags) == 1:
            places.append(Place(path, parser.CurrentLineNumber, parser.CurrentColumnNumber + 1))
        open_tags.append(name)

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_tags.pop()
    with open(path, "rb") as file, suppress(expat.ExpatError):
        parser.ParseFile(file)
    return places[index] if index < len(places) else Place(path, 1)
