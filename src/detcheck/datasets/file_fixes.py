"""Finds a more exact fix for an image or XML file of a dataset, if the file or its name shows the cause."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from detcheck.core.defects import Defect
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Format, Source
from detcheck.datasets.path_hints.missing import what_was_meant
from detcheck.datasets.voc.foreign import foreign_kind
from detcheck.utils import paths
from detcheck.utils.sniff import APPLE_DOUBLE, sniff_file

if TYPE_CHECKING:
    from detcheck.datasets.dataset import Dataset

MISSING_FILES = (Defect.FILE_MISSING, Defect.LABEL_MAP_MISSING, Defect.XML_MISSING)
_IMAGE_DEFECTS = (Defect.FILE_MISSING, Defect.FILE_UNREADABLE)
_LABEL_DEFECTS = (Defect.LABEL_MAP_MISSING, Defect.LABEL_MAP_UNREADABLE)
_XML_DEFECTS = (Defect.XML_MISSING, Defect.XML_BROKEN, Defect.NO_SIZE)
_SPACES = "the loader splits each line at its spaces: rename the files and folders that have a space in their names"


def file_of(dataset: Dataset, defect: Defect, row: int, source: Source) -> str | None:
    """Return the path of the file that has this defect, as the run would open it."""
    if defect in _IMAGE_DEFECTS:
        return paths.join(source.images, dataset.file_names[row])
    if defect in _LABEL_DEFECTS and source.label_maps and dataset.label_files:
        return paths.join(source.label_maps.folder, dataset.label_files.names[row])
    if defect in _XML_DEFECTS and dataset.format is Format.VOC:
        return paths.join(source.images, dataset.xml_names[row])
    return None


def file_fix(dataset: Dataset, defect: Defect, row: int, source: Source, plan: Plan) -> str | None:
    """Return a more exact fix than the general fix of the defect, if there is one."""
    if defect in (Defect.NO_LABELS_FOUND, Defect.LABELS_ELSEWHERE):
        from detcheck.datasets.yolo.locate import YoloRows

        return dataset.rows.fix_for_folder_names(row) if isinstance(dataset.rows, YoloRows) else None
    path = file_of(dataset, defect, row, source)
    if path is None:
        return None
    name = os.path.basename(path)
    if name.startswith("._"):
        return f"{name} is {APPLE_DOUBLE.name}; {APPLE_DOUBLE.fix}"
    if defect not in MISSING_FILES:
        located = plan.launch.locate(path)
        kind = foreign_kind(located) if defect in _XML_DEFECTS else sniff_file(located)
        return f"{name} is {kind.name}; {kind.fix}" if kind else None
    if source.format is Format.VOC:
        from detcheck.datasets.voc.locate import VocRows

        if isinstance(dataset.rows, VocRows) and dataset.rows.has_space_in_path(row):
            return _SPACES
    if source.yolo:
        from detcheck.datasets.yolo.locate import YoloRows

        if isinstance(dataset.rows, YoloRows) and dataset.rows.is_beside_list(row):
            return "start each line with ./ to make it relative to the list; other lines start at the working directory"
    return what_was_meant(path, plan.launch, plan.config)
