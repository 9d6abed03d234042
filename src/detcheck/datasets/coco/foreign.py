"""Describes a file that is given as COCO JSON but has another format, and how to convert it."""

from __future__ import annotations

from detcheck.core.errors import Unparsable
from detcheck.core.place import Place
from detcheck.datasets.coco.text import JsonText
from detcheck.datasets.label_formats import LabelFormat, json_format, text_format
from detcheck.utils.sniff import sniff

_SEARCHED_BYTES = 1 << 16
_CONVERT = "convert it to COCO JSON, for example with {}"
_EXPORT = "export the annotations from {} again, in the COCO format"
_WRITE = 'write one JSON object with the lists "images", "annotations" and "categories"'
_USE_VOC = "convert the dataset, or read it as a VOC dataset in the config"
_DETECTIONS = "use the ground truth file, not the detections of a model"

_FIXES = {
    LabelFormat.BDD: _CONVERT.format("panlabel"),
    LabelFormat.CREATE_ML: _CONVERT.format("panlabel"),
    LabelFormat.CSV: _CONVERT.format("panlabel"),
    LabelFormat.CVAT: _EXPORT.format("CVAT"),
    LabelFormat.DARWIN: _EXPORT.format("V7"),
    LabelFormat.DATUMARO: _CONVERT.format("Datumaro"),
    LabelFormat.LABEL_STUDIO: _EXPORT.format("Label Studio"),
    LabelFormat.LABELME: _CONVERT.format("labelme2coco"),
    LabelFormat.LABELME_XML: _CONVERT.format("Datumaro"),
    LabelFormat.SUPERVISELY: _EXPORT.format("Supervisely"),
    LabelFormat.VIA_EXPORT: _EXPORT.format("VIA") + ", or convert the file, for example with panlabel",
    LabelFormat.VIA_PROJECT: _EXPORT.format("VIA"),
    LabelFormat.VOC: _USE_VOC,
    LabelFormat.VOC_LIST: _USE_VOC,
    LabelFormat.YOLO: _CONVERT.format("Datumaro"),
}


def conversion_advice(found: LabelFormat) -> str:
    """Return how to get a COCO file from a file in another format."""
    return _FIXES.get(found, _WRITE)


def other_json(text: JsonText, error: str) -> Unparsable | None:
    """Return the error for valid JSON without an "images" list, if it is in the format of a known tool."""
    found = json_format(text.read(0, _SEARCHED_BYTES))
    if found is None or found in (LabelFormat.COCO, LabelFormat.JSON):
        return None
    if found is LabelFormat.COCO_RESULTS:
        return Unparsable(Place(text.path), f"is {found.value}, not a COCO annotation file", error, _DETECTIONS)
    return _needs_conversion(text, found, error)


def other_file(text: JsonText, error: str) -> Unparsable | None:
    """Return the error for a file that is not valid JSON, if it is of a known kind."""
    start = text.read(0, _SEARCHED_BYTES)
    if kind := sniff(start):
        return Unparsable(Place(text.path), f"is {kind.name}, not JSON", error, kind.fix)
    found = text_format(start)
    return _needs_conversion(text, found, error) if found else None


def _needs_conversion(text: JsonText, found: LabelFormat, error: str) -> Unparsable:
    message = f"is {found.value}, and must be converted to COCO JSON"
    return Unparsable(Place(text.path), message, error, conversion_advice(found))
