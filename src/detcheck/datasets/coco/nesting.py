"""Finds the polygons in a segmentation whose lists are nested wrongly."""

from __future__ import annotations

from typing import Any


def polygons_in(segmentation: Any) -> list[list[Any]] | None:
    """Return a flat list of coordinates for each polygon, or None if there is any doubt. They may be strings."""
    try:
        return _polygons(segmentation)
    except (ValueError, RecursionError):
        return None


def _polygons(nested: Any) -> list[list[Any]]:
    if not isinstance(nested, list) or not nested:
        raise ValueError
    if _is_flat(nested):
        if len(nested) < 6 or len(nested) % 2:
            raise ValueError
        return [nested]
    points = [item[0] if isinstance(item, list) and len(item) == 1 else item for item in nested]  # as in OpenCV
    if all(_is_flat(point) and len(point) == 2 for point in points):
        return _polygons([number for point in points for number in point])
    return [polygon for item in nested for polygon in _polygons(item)]


def _is_flat(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {int, float, str}
