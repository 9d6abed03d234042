"""The files with which a framework reads Pascal VOC annotations that are not in the layout that it expects."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence

import numpy as np

from detcheck.core.defects import Defect, Table
from detcheck.core.errors import UsageError
from detcheck.core.plan.splits import Role
from detcheck.datasets.layouts.choice import ChosenSplit
from detcheck.datasets.layouts.subsets import VocSubset
from detcheck.utils.paths import path_from, with_slashes
from detcheck.utils.text import quote

# With one of these, a copy would lack an image or an object.
_NOT_COPIED = (
    *(Defect.SHORT_LIST_LINE, Defect.XML_MISSING, Defect.XML_BROKEN, Defect.NO_SIZE),
    *(Defect.NO_CATEGORY, Defect.UNKNOWN_CATEGORY, Defect.NO_BOX, Defect.MALFORMED_BOX, Defect.NAN_BOX),
)


def label_list(class_names: Sequence[str]) -> str:
    """Return the text of a file with one class on each line."""
    for name in class_names:
        if name != name.strip() or "\n" in name:
            problem = f"the class {quote(name)} cannot be in a label list"
            raise UsageError(f"{problem}; in the XML files, remove the spaces around it and its line breaks")
    return "".join(f"{name}\n" for name in class_names)


def pair_list(split: ChosenSplit, root: str) -> str:
    """Return the text of a file with an image and its XML file on each line, both relative to `root`."""
    assert isinstance(split.subset, VocSubset)
    image_folder = path_from(root, split.images.folder)
    xml_paths = split.subset.entries.xml_paths
    xml_folders = {folder: path_from(root, folder or os.curdir) for folder in set(map(os.path.dirname, xml_paths))}
    lines = []
    for image, xml in zip(split.images.names, xml_paths, strict=True):
        xml_folder, xml_name = os.path.split(xml)
        pair = [_joined(image_folder, image), _joined(xml_folders[xml_folder], xml_name)]
        for path in pair:
            if re.search(r"\s", path):
                raise UsageError(f"a VOC list cannot have the path {quote(path, 200)}; rename it without spaces")
        lines.append(" ".join(pair) + "\n")
    return "".join(lines)


def _joined(folder: str, name: str) -> str:
    return with_slashes(name if folder == os.curdir else os.path.join(folder, name))


def coco_file(split: ChosenSplit, class_names: Sequence[str]) -> str:
    """Return the text of a COCO file with the same boxes."""
    dataset = split.subset.dataset
    for defect in _NOT_COPIED:
        rows = np.flatnonzero(dataset.has(defect))
        if len(rows):
            place, example = dataset.rows.show(defect.table, int(rows[0]), defect.field)
            subject = "an image" if defect.table is Table.IMAGE else "an object"
            raise UsageError(f"{place}: {subject} has {defect.text} ({example}); {defect.fix}")
    id_of = {name: number for number, name in enumerate(class_names, 1)}
    unlisted = [category.name for category in dataset.categories if category.name not in id_of]
    if unlisted:
        raise UsageError(f"{dataset.path} has the class {quote(unlisted[0])}, which the training set does not list")
    sizes = np.nan_to_num(dataset.sizes).round().astype(int).tolist()
    images = [
        {"id": number, "file_name": with_slashes(name), "width": width, "height": height}
        for number, (name, (width, height)) in enumerate(zip(split.images.names, sizes, strict=True), 1)
    ]
    boxes = dataset.boxes.astype(float).round(2).tolist()
    # A difficult object is trained on, but is neither a hit nor a miss in the score. COCO scores a crowd in that way.
    is_crowd = dataset.has(Defect.DIFFICULT) & (split.role is Role.EVAL)
    objects = zip(dataset.image.tolist(), dataset.category.tolist(), boxes, is_crowd.tolist(), strict=True)
    annotations = [
        {
            "id": number,
            "image_id": image + 1,
            "category_id": id_of[dataset.categories[category].name],
            "bbox": box,
            "area": round(box[2] * box[3], 2),
            "iscrowd": int(crowd),
        }
        for number, (image, category, box, crowd) in enumerate(objects, 1)
    ]
    categories = [{"id": number, "name": name} for name, number in id_of.items()]
    return json.dumps({"info": {}, "categories": categories, "images": images, "annotations": annotations}) + "\n"
