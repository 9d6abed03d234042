"""Translates between the defects of rows and their names in a snapshot, where they are called traits."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

from detcheck.core.defects import Defect, Table
from detcheck.core.plan.sources import Format

# If no annotation has one of these fields, the field is left out of `fields`, and the rows do not repeat its trait.
FIELDS = {
    "id": Defect.NO_ID,
    "bbox": Defect.NO_BOX,
    "area": Defect.NO_AREA,
    "iscrowd": Defect.NO_ISCROWD,
    "segmentation": Defect.NO_SEGMENTATION,
    "keypoints": Defect.NO_KEYPOINTS,
    "num_keypoints": Defect.NO_NUM_KEYPOINTS,
    "difficult": Defect.NO_DIFFICULT,
    "pose": Defect.NO_POSE,
    "truncated": Defect.NO_TRUNCATED,
}
# Whether a row has one of these depends on the image files, or on --images.
_NOT_RECORDED = (
    Defect.BOX_PAST_EDGE,
    Defect.BOX_MOSTLY_OUTSIDE,
    Defect.BROKEN_IMAGE,
    Defect.FOREIGN_IMAGE,
    Defect.BROKEN_MASKS,
    Defect.LABEL_MAP_SIZE_DIFFERS,
)


@cache
def _recorded(format_name: str, table: Table) -> dict[str, int]:
    defects = (defect for defect in Defect if defect.table is table and defect.occurs_in(format_name))
    if format_name == Format.LABEL_MAPS:  # it is summarized after its other images have been opened too
        defects = (defect for defect in defects if defect.scope.format or defect is Defect.NO_OBJECTS)
    return {defect.slug: defect.bit for defect in defects if defect not in _NOT_RECORDED}


def recorded_bits(format_name: str, table: Table) -> int:
    return sum(_recorded(format_name, table).values())


def traits_of(mask: int, format_name: str, table: Table) -> tuple[str, ...]:
    return tuple(sorted(slug for slug, bit in _recorded(format_name, table).items() if mask & bit)) if mask else ()


def mask_of(traits: Collection[str], format_name: str, table: Table) -> int:
    """Return the bits of those traits that belong to a table. A trait from a later release is ignored."""
    bits = _recorded(format_name, table)
    return sum(bits.get(trait, 0) for trait in set(traits))


def absent_fields(fields: Collection[str], format_name: str) -> int:
    """Return the bits that every annotation has, given the fields that some of them have."""
    return sum(defect.bit for name, defect in FIELDS.items() if name not in fields and defect.occurs_in(format_name))
