"""Example images of a dataset: for each defect, for boxes that are out of reach, and ordinary ones."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Table
from detcheck.core.outcome import Outcome, Severity
from detcheck.datasets.dataset import Column, Dataset
from detcheck.output.html import escaped
from detcheck.output.html.boxes import draw_boxes
from detcheck.output.html.thumbnails import Thumbnail, make_thumbnail
from detcheck.rules.assignment.reach import Reach
from detcheck.rules.assignment.verdicts import Verdict
from detcheck.utils.text import have, plural

_MAX_IMAGES_PER_DEFECT = 8
_MAX_EXAMPLES = 4
_MAX_BOXES = 300
_DEFAULT_SIZE = (640.0, 480.0)
_NO_ROWS = np.zeros(0, int)


class DefectGroup(Struct, frozen=True):
    """The rows of a dataset that have one defect."""

    outcome: Outcome | None  # None if there is no run that the defect could affect
    table: Table
    text: str
    rows: Column


class Gallery(Struct, frozen=True):
    """What is needed to show the images of one dataset."""

    name: str
    dataset: Dataset
    locate_image: Callable[[str], str]
    defects: Sequence[DefectGroup]
    reach: Reach | None
    opens_files: bool


def render_gallery(gallery: Gallery) -> Iterator[str]:
    """Yield the HTML for each defect, the most severe first. The other examples follow."""
    groups = [group for group in gallery.defects if group.table in (Table.IMAGE, Table.ANNOTATION)]
    for group in sorted(groups, key=_severity_rank):
        yield from _defect_section(gallery, group)
    if gallery.reach:
        yield from _reach_section(gallery, gallery.reach)
    images = np.flatnonzero(gallery.dataset.per_image())
    if not len(images):
        images = np.arange(len(gallery.dataset.file_names))
    if len(images):
        yield f"<h3>{escaped(gallery.name)}: examples</h3>"
        yield _figures(gallery, _spread(images), _NO_ROWS)


def _spread(images: Column) -> list[int]:
    """Return a few images from all parts of a list, since neighbors are often alike."""
    count = min(len(images), _MAX_EXAMPLES)
    return [int(images[len(images) * index // count]) for index in range(count)]


def _reach_section(gallery: Gallery, reach: Reach) -> Iterator[str]:
    """Show boxes that were out of reach with every draw of the augmentations."""
    rows = np.setdiff1d(reach.scene.rows, reach.scene.rows[reach.verdicts == Verdict.REACHED])
    if len(rows):
        yield f"<h3>{escaped(gallery.name)}: examples of boxes that are out of the model's reach</h3>"
        yield _figures(gallery, _spread(np.unique(gallery.dataset.image[rows])), rows)


def _severity_rank(group: DefectGroup) -> int:
    return group.outcome.severity.rank if group.outcome else len(Severity)


def _defect_section(gallery: Gallery, group: DefectGroup) -> Iterator[str]:
    if group.table is Table.ANNOTATION:
        marked_rows = group.rows
        images = np.unique(gallery.dataset.image[group.rows])
    else:
        marked_rows = _NO_ROWS
        images = group.rows
    images = images[images >= 0]

    kind = group.outcome.severity.value if group.outcome else "defect"
    title = f"{plural(len(group.rows), group.table.value)} {have(len(group.rows))} {group.text}"
    yield f'<h3><span class="{kind}">{kind}</span> {escaped(gallery.name)}: {escaped(title)}</h3>'
    notes = [group.outcome.consequence] if group.outcome else []
    if len(images) > _MAX_IMAGES_PER_DEFECT:
        notes.append(f"these are {_MAX_IMAGES_PER_DEFECT} of {len(images):,} images")
    if notes:
        yield f"<p>{escaped('; '.join(notes))}</p>"
    yield _figures(gallery, images[:_MAX_IMAGES_PER_DEFECT].tolist(), marked_rows)


def _figures(gallery: Gallery, images: Sequence[int], marked_rows: Column) -> str:
    return f'<div class="gallery">{"".join(_figure(gallery, image, marked_rows) for image in images)}</div>'


def _figure(gallery: Gallery, image: int, marked_rows: Column) -> str:
    dataset = gallery.dataset
    thumbnail = _thumbnail(gallery, image)
    rows = np.flatnonzero(dataset.image == image)
    is_marked = np.isin(rows, marked_rows)
    is_drawable = np.isfinite(dataset.boxes[rows]).all(axis=1)
    drawn = [*rows[is_drawable & ~is_marked], *rows[is_drawable & is_marked]][-_MAX_BOXES:]  # marked boxes on top

    remarks = [thumbnail.remark or dataset.image_remarks.get(image, "")]
    if len(drawn) < len(rows):
        remarks.append(f"{plural(len(rows) - len(drawn), 'box')} not drawn")
    drawing, legend = draw_boxes(dataset, thumbnail, drawn, set(rows[is_marked].tolist()))
    caption = f"{legend}<small>{escaped('; '.join(filter(None, [dataset.file_names[image], *remarks])))}</small>"
    return f"<figure>{drawing}<figcaption>{caption}</figcaption></figure>"


def _thumbnail(gallery: Gallery, image: int) -> Thumbnail:
    width, height = gallery.dataset.sizes[image].tolist()
    stated_size = (width, height) if 1 <= width < 1e6 and 1 <= height < 1e6 else _DEFAULT_SIZE
    if not gallery.opens_files:
        return Thumbnail(stated_size, remark="not opened because of --images off")
    try:
        file = _image_file(gallery, image)
    except Exception:  # a corrupted record; its finding is on the same page
        return Thumbnail(stated_size, remark="the file cannot be decoded")
    if file is None:
        return Thumbnail(stated_size, remark="the file was not found")
    return make_thumbnail(file) or Thumbnail(stated_size, remark="the file cannot be decoded")


def _image_file(gallery: Gallery, image: int) -> str | io.BytesIO | None:
    read_embedded = getattr(gallery.dataset.rows, "image_bytes", None)  # a record file contains its images
    if read_embedded:
        data = read_embedded(image)
        return io.BytesIO(data) if data else None
    path = gallery.locate_image(gallery.dataset.file_names[image])
    return path if os.path.isfile(path) else None
