"""Finds a row of a YOLO dataset again, to show it in a report."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Defect, Table
from detcheck.core.launch import Launch
from detcheck.core.place import Place, Related
from detcheck.core.plan.sources import YoloFiles
from detcheck.datasets.dataset import Column, marked
from detcheck.datasets.files import ListedImage
from detcheck.datasets.path_hints.search_area import entries
from detcheck.datasets.yolo.labels import BOX_COLUMNS, are_numbers, lines_of, read_label_file, read_labels
from detcheck.utils.paths import near
from detcheck.utils.sniff import SNIFFED_BYTES, sniff, start_of
from detcheck.utils.text import plural, quote

# The defects that a row gives to its image, by the field that shows them.
_ROW_DEFECTS = {
    "numbers": (Defect.ROW_NOT_NUMBERS,),
    "columns": (Defect.WRONG_ROW_LENGTH, Defect.OTHER_KEYPOINT_COUNT),
    "mixed": (Defect.BOX_AMONG_POLYGONS,),
    "range": (Defect.NOT_NORMALIZED, Defect.NEGATIVE_COORDINATE),
    "class": (Defect.CLASS_BELOW_ZERO, Defect.CLASS_NOT_WHOLE),
}


class YoloRows(Struct):
    """Where the rows of a YOLO dataset are: in its config, its lists, or its label files."""

    path: str
    files: YoloFiles
    launch: Launch
    images: Sequence[ListedImage]
    image: Column  # for each annotation, the row of its image
    stray_labels: Mapping[int, str]  # for an image without labels, a file that seems to have them

    def show(self, table: Table, row: int, field: str) -> Related:
        if table is Table.FILE:
            return Related(Place(self.path), "the images")
        if table is Table.CATEGORY:
            return Related(self.files.classes[row].place, f"class {row} is {quote(self.files.classes[row].name)}")
        if table is Table.ANNOTATION:
            image_row = int(self.image[row])
            return _show_row(self.images[image_row].labels, row - int(np.searchsorted(self.image, image_row)))
        image = self.images[row]
        if field in (*_ROW_DEFECTS, "class count"):
            return self._show_label_file(image.labels, field)
        if field == "encoding":
            return Related(Place(near(image.labels), 1), "it starts with a byte order mark")
        place = Place(image.list_path, image.line) if image.list_path else Place(near(self.launch.locate(image.name)))
        if field != "missing labels":
            return Related(place, f"the image is {quote(image.name, 200)}")
        message = f"the loader looks for {near(image.labels)}"
        return Related(
            place, f"{message}, but there is {self.stray_labels[row]}" if row in self.stray_labels else message
        )

    def is_beside_list(self, row: int) -> bool:
        """Return whether a line of a list names a file that exists relative to the list."""
        image = self.images[row]
        line = os.path.relpath(image.name, self.files.working_folder or None) if not os.path.isabs(image.name) else ""
        return bool(image.list_path and line) and os.path.isfile(os.path.join(os.path.dirname(image.list_path), line))

    def fix_for_folder_names(self, row: int) -> str | None:
        """Return the fix for an image whose labels are in the right place, but under a folder with another name."""
        if row not in self.stray_labels:
            return None
        image = Path(os.path.abspath(self.launch.locate(self.images[row].name))).parent.parts
        labels = Path(os.path.abspath(self.stray_labels[row])).parent.parts
        differing = [index for index, pair in enumerate(zip(image, labels, strict=False)) if pair[0] != pair[1]]
        if len(image) != len(labels) or len(differing) != 1 or "images" in image[differing[0] + 1 :]:
            return None
        parent = Path(*image[: differing[0]])
        names = {"images": image[differing[0]], "labels": labels[differing[0]]}
        wrong = {right: name for right, name in names.items() if name != right}
        has_one_right = any(name.lower() == right for right, name in names.items())
        if not (wrong and has_one_right) or wrong.keys() & entries(parent):
            return None
        renames = " and ".join(f"{near(parent / name)} to {right}" for right, name in wrong.items())
        also = ", and change the paths that lead there" if "images" in wrong else ""
        return f"rename the folder {renames}{also}: the loader needs the names images and labels, in lower case"

    def _show_label_file(self, path: str, field: str) -> Related:
        """Show the first row that has a defect in this field."""
        form = self.files.form
        labels = read_labels([path], form)
        if field == "class count":
            count = len(self.files.classes)
            index = int((labels.classes >= count).argmax()) if len(labels.classes) else 0
            place, message = _show_row(path, index)
            return Related(place, f"{message}, but the highest class is {count - 1}, of {plural(count, 'class')}")
        rows = np.flatnonzero(marked(labels.row_defects, *_ROW_DEFECTS[field]))
        if not len(rows):
            return _show_text(path)
        place, message = _show_row(path, int(rows[0]))
        if field == "columns" and place.line:
            message += f", with {plural(len(_numbered_rows(path)[rows[0]][1].split()), 'number')}"
            if form.pose_columns > BOX_COLUMNS:
                message += f"; kpt_shape {list(form.keypoints)} needs {form.pose_columns}"
        return Related(place, message)


def _numbered_rows(path: str) -> list[tuple[int, str]]:
    try:
        lines = lines_of(read_label_file(path))
    except OSError:
        return []
    return [(number, " ".join(line.split())) for number, line in enumerate(lines, 1) if line.strip()]


def _show_row(path: str, index: int) -> Related:
    rows = _numbered_rows(path)
    if index >= len(rows):
        return Related(Place(near(path)), "the file has changed, or cannot be read")
    number, text = rows[index]
    return Related(Place(near(path), number), f"the row is {quote(text)}")


def _show_text(path: str) -> Related:
    """Show why a file is not made of numbers."""
    start = start_of(path, SNIFFED_BYTES)
    if kind := sniff(start):
        return Related(Place(near(path)), f"it is {kind.name}")
    if b"\0" in start[:4]:
        return Related(Place(near(path)), "it is saved as UTF-16; save it as UTF-8")
    rows = _numbered_rows(path)
    return _show_row(path, next((at for at, (_, text) in enumerate(rows) if not are_numbers(text.encode())), len(rows)))
