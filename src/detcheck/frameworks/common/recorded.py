"""The records of a dataset class that detcheck does not know, as a smoke test has handed them back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from detcheck.core.plan.model import Head
from detcheck.core.plan.sources import Format, Records, Source

_CORNERS = 0  # the bbox_mode of `datasets/in_memory.py`
_MAX_CLASSES = 100_000


class LoadedImage(Struct, frozen=True):
    file: str
    size: tuple[float, float] | None  # width and height
    objects: Sequence[tuple[int, Sequence[float]]]  # the label and the corners of each


def recorded_source(
    name: str, images: Sequence[LoadedImage], names: Mapping[int, str], get_head: Callable[[], Head | None]
) -> Source:
    """`names` has the name of each label, as far as the dataset has any."""
    dicts = [_as_dict(image) for image in images]
    return Source(Format.COCO, f"<{name}>", records=Records(lambda: dicts, lambda: _classes(images, names, get_head())))


def _classes(images: Sequence[LoadedImage], names: Mapping[int, str], head: Head | None) -> list[str]:
    """A subclass that merges or drops classes often keeps the names of its parent. Then none of them is used."""
    highest = max((label for image in images for label, _ in image.objects), default=0)
    count = head.classes.value if head else len(names)
    if len(names) != count and highest < count:
        names = {}
    return [names.get(label, "") for label in range(min(max(count, highest + 1), _MAX_CLASSES))]


def _as_dict(image: LoadedImage) -> dict[str, object]:
    objects = [{"bbox": list(box), "bbox_mode": _CORNERS, "category_id": label} for label, box in image.objects]
    size = dict(zip(("width", "height"), image.size or (), strict=False))
    return {"file_name": image.file, "annotations": objects, **size}
