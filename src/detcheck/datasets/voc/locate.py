"""Finds a row of a VOC dataset again, to show it in a report."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from xml.etree.ElementTree import Element, ParseError
from xml.parsers import expat

import numpy as np
from msgspec import Struct

from detcheck.config.lookalikes import look_alike
from detcheck.core.defects import Table
from detcheck.core.place import Place, Related
from detcheck.datasets.dataset import Column
from detcheck.datasets.voc.fields import CORNERS, PARSE_ERRORS, parse
from detcheck.datasets.voc.foreign import foreign_kind
from detcheck.datasets.voc.lists import PASCAL_CLASSES, Entries
from detcheck.utils.suffixes import has_suffix
from detcheck.utils.suggest import closest_name
from detcheck.utils.text import join_names, quote


class VocRows(Struct):
    """Where the rows of a VOC dataset are: in its list, its label list, or its XML files."""

    path: str
    labels: str | None  # the path of the label list
    entries: Entries
    names: Sequence[str]  # of the classes
    image: Column  # for each annotation, the row of its image

    def show(self, table: Table, row: int, field: str) -> Related:
        if table is Table.FILE:
            image_set = self.entries.image_set
            return Related(Place(self.path, image_set.first_odd_line if image_set else None), "")
        if table is Table.CATEGORY:
            place = Place(self.labels, row + 1) if self.labels else Place(self.path)
            return Related(place, f"label {row} is {quote(self.names[row])}")
        if table is Table.ANNOTATION:
            image = int(self.image[row])
            first_object = int(np.searchsorted(self.image, image))
            return self._show_object(self.entries.xml_paths[image], row - first_object, field)
        return self._show_image(row, field)

    def _show_image(self, row: int, field: str) -> Related:
        xml = self.entries.xml_paths[row]
        line = self.entries.lines[row]
        image_set = self.entries.image_set
        number = image_set.line_numbers[row] if image_set else row + 1
        if field == "file_name" and os.path.isdir(self.path):
            return Related(Place(xml), "this is its XML file")
        if field == "file_name" or not os.path.isfile(xml):
            remark = "; a path cannot contain a space" if self.has_space_in_path(row) else ""
            return Related(Place(self.path, number), f"the line is {quote(line)}{remark}")
        if kind := foreign_kind(xml):
            return Related(Place(xml), f"it is {kind.name}")
        try:
            root = self._parse(xml)
        except UnicodeDecodeError as error:
            place = Place(xml, error.object.count(b"\n", 0, error.start) + 1)
            return Related(place, f"its byte {error.object[error.start]:#x} is not valid in {error.encoding}")
        except PARSE_ERRORS as error:
            line_number = error.position[0] if isinstance(error, ParseError) else 1
            return Related(Place(xml, line_number), f"{type(error).__name__}: {error}")
        if field == "id":
            place = _place_of(xml, "id", 0)
            values = _describe(root, ["id"])
        else:
            place = _place_of(xml, "size", 0)
            values = _describe(root.find("size"), ["width", "height"])
        if root.tag.startswith("{"):
            values += ", because xmlns on the root renames every element"
        return Related(place, f"{self.entries.images[row] or 'the image'} has {values}")

    def _parse(self, path: str) -> Element:
        return parse(path, self.entries.image_set.encoding if self.entries.image_set else None)

    def has_space_in_path(self, row: int) -> bool:
        """Return whether a line ends in an XML path, but has more than the two words that the loader reads."""
        words = self.entries.lines[row].split()
        return len(words) > 2 and has_suffix(words[-1], ".xml")

    def _show_object(self, path: str, index: int, field: str) -> Related:
        element = self._parse(path).findall("object")[index]
        name = element.findtext("name")
        if field == "bbox":
            message = f"{quote(name)} has {_describe(element.find('bndbox'), CORNERS)}"
        elif field in ("difficult", "pose", "truncated"):
            message = f"{quote(name)} has {_describe(element, [field])}"
        elif field in ("segmentation", "keypoints"):
            message = f"{quote(name)} has only a box, as every object of a VOC dataset does"
        else:
            message = f"the object has {_describe(element, ['name'])}{self._why_unlisted(name or '')}"
        return Related(_place_of(path, "object", index), message)

    def _why_unlisted(self, name: str) -> str:
        """Return the end of a sentence that says why a name is not one of the classes."""
        if self.labels is None and tuple(self.names) != PASCAL_CLASSES:
            return f", which is not among the classes {join_names(map(quote, self.names))}"
        if self.labels is None:
            return "; without a label list, only the 20 Pascal VOC classes are known"
        if f"\ufeff{name}" in self.names:
            return f"; a byte order mark (BOM) at the start of {self.labels} becomes part of its first label"
        if twin := look_alike(name, self.names):
            return f"; {self.labels} has {twin}"
        if similar := closest_name(name, self.names):
            return f"; {self.labels} has {quote(similar)}"
        return f", which is not in {self.labels}"


def _describe(parent: Element | None, tags: Sequence[str]) -> str:
    texts = {tag: None if parent is None else parent.findtext(tag) for tag in tags}
    return ", ".join(f"no <{tag}>" if text is None else f"{tag} {quote(text)}" for tag, text in texts.items())


def _place_of(path: str, tag: str, index: int) -> Place:
    """Return the place of a child of the root, by its tag and index. ElementTree has no line numbers."""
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
