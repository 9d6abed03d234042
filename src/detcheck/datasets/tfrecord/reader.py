"""Reads record files into the columns of a dataset. Only one record is in memory at a time."""

from __future__ import annotations

import os
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from detcheck.core.defects import Defect as D
from detcheck.core.defects import Table
from detcheck.core.place import Place, Related
from detcheck.core.plan.sources import Format, Shards
from detcheck.core.progress import Progress
from detcheck.datasets import cache
from detcheck.datasets.dataset import Column, Dataset, no_defects
from detcheck.datasets.duplicates import mark_duplicate_boxes
from detcheck.datasets.geometry import past_edge
from detcheck.datasets.images.content import content_key
from detcheck.datasets.images.headers import TAIL_BYTES
from detcheck.datasets.tfrecord.classes import ClassKey, ClassTable
from detcheck.datasets.tfrecord.examples import CORNERS, CROWD, LABEL, TEXT, Example
from detcheck.datasets.tfrecord.framing import can_verify, record_place, records
from detcheck.utils.text import plural, quote

MAX_COORDINATE = 1.1  # the highest that the assertion in the Object Detection API accepts
_MIN_PIXEL_COORDINATE = 2.0  # a higher coordinate is certainly in pixels
_NUMBERS_PER_RECORD = 8


def read_shards(
    name: str, shards: Shards, progress: Progress, *, reads_images: bool, decodes: bool, use_cache: bool
) -> Dataset:
    """Return the dataset in some record files. Raises `Unparsable`."""
    rows = RecordRows(shards.files, partial(Example, by_text=shards.by_text, reads_image=reads_images, decodes=decodes))
    key = ("records", list(map(os.path.abspath, shards.files)), shards.by_text, reads_images, rows.verifies)
    slot = cache.CacheSlot(key, shards.files, use_cache=use_cache and not decodes)
    if entry := slot.load():
        rows.restore(entry)
    else:
        rows.read(f"the records of {os.path.basename(name)}", progress)
        if slot.is_worth_saving():
            slot.save(rows.entry())
    return rows.dataset(name, shards)


class RecordRows:
    """Collects the columns of the records, and finds a row in its file again."""

    def __init__(self, files: Sequence[str], parse: Callable[[bytes], Example]) -> None:
        self._files = files
        self._parse = parse
        self.verifies = can_verify(files)
        self._names: list[str] = []
        self._source_ids: list[bytes] = []
        self._defects = array("Q")
        self._numbers = array("q")  # for each record: shard, number, offset, width, height, boxes, masks, keypoints
        self._content_keys = array("q")
        self._corners = [array("f") for _ in CORNERS]
        self._keys: dict[ClassKey, int] = {}  # the index of each class text or label that occurs
        self._key_rows = array("i")  # for each box, the index of its key
        self._crowds: list[int] = []  # the rows of the boxes that are crowds
        self._texts_of_labels: dict[int, bytes] = {}

    def read(self, label: str, progress: Progress) -> None:
        sizes = [os.path.getsize(path) if os.path.isfile(path) else 0 for path in self._files]
        done = 0
        total = sum(sizes)
        for shard, path in enumerate(self._files):
            for number, (offset, payload) in enumerate(records(path, verify=self.verifies), 1):
                self._add(self._parse(payload), (shard, number, offset))
                if number % 100 == 1:
                    progress(label, done + offset, total)
            done += sizes[shard]

    def entry(self) -> cache.Entry:
        """Return all that `read` has collected, for the cache. It does not depend on a label map."""
        return {
            "names": self._names,
            "source_ids": self._source_ids,
            "crowds": self._crowds,
            "keys": list(self._keys),
            "texts_of_labels": list(self._texts_of_labels.items()),
            **{f"array {index}": np.asarray(column) for index, column in enumerate(self._arrays())},
        }

    def restore(self, entry: cache.Entry) -> None:
        """Load the result of `entry`, instead of calling `read`."""
        self._names = entry["names"]
        self._source_ids = entry["source_ids"]
        self._crowds = entry["crowds"]
        self._keys = {key: index for index, key in enumerate(entry["keys"])}
        self._texts_of_labels = dict(entry["texts_of_labels"])
        for index, column in enumerate(self._arrays()):
            column.frombytes(entry[f"array {index}"].tobytes())

    def _arrays(self) -> list[array[Any]]:
        return [self._defects, self._numbers, self._content_keys, self._key_rows, *self._corners]

    def _add(self, example: Example, position: tuple[int, int, int]) -> None:
        boxes = example.boxes
        known_keys = len(self._keys)
        self._names.append(example.first("image/filename", b"").decode(errors="replace"))
        self._source_ids.append(example.first("image/source_id", b""))
        self._defects.append(sum(defect.bit for defect in example.defects))
        self._numbers.extend((*position, *example.size, boxes, example.masks, example.keypoints))
        encoded = example.encoded_image
        self._content_keys.append(content_key(len(encoded), encoded[-TAIL_BYTES:]))
        if not boxes:
            return
        for column, name in zip(self._corners, CORNERS, strict=True):
            column.extend(example.get(name)[:])
        for box, is_crowd in enumerate(example.get(CROWD)[:boxes]):
            if is_crowd:
                self._crowds.append(len(self._key_rows) + box)
        keys: list[ClassKey] = [*example.get(example.class_feature)[:boxes]]
        keys += [None] * (boxes - len(keys))
        self._key_rows.extend([self._keys.setdefault(key, len(self._keys)) for key in keys])
        if len(self._keys) > known_keys:  # a new class; the record may have both its label and its text
            self._texts_of_labels.update(zip(example.get(LABEL), example.get(TEXT), strict=False))

    def dataset(self, name: str, shards: Shards) -> Dataset:
        """Return the dataset, with the classes of `shards`. `show` works only after this."""
        numbers = np.frombuffer(self._numbers, np.int64).reshape(-1, _NUMBERS_PER_RECORD)
        sizes = np.where(numbers[:, 3:5] > 0, numbers[:, 3:5], np.nan).astype(np.float32)
        boxes, masks, keypoints = numbers[:, 5:].T
        image = np.repeat(np.arange(len(numbers), dtype=np.int32), boxes)
        classes = ClassTable(list(self._keys), shards.classes, self._texts_of_labels)
        key_rows = np.frombuffer(self._key_rows, np.int32)
        corners = np.stack([np.frombuffer(column, np.float32) for column in self._corners], axis=1)

        self._positions = numbers[:, :3]
        self._image = image
        self._starts = np.cumsum(boxes) - boxes  # the row of each record's first box
        self._classes = classes
        self._category = np.array(classes.rows, np.int32)[key_rows]

        dataset = Dataset(
            format=Format.TFRECORD,
            path=name,
            rows=self,
            defects={
                Table.FILE: no_defects(1),
                Table.CATEGORY: no_defects(len(classes.categories)),
                Table.IMAGE: np.array(self._defects, np.uint64),
                Table.ANNOTATION: np.array(classes.defects, np.uint64)[key_rows],
            },
            categories=classes.categories,
            file_names=self._names,
            sizes=sizes,
            image_ids=np.arange(len(numbers)),
            image=image,
            category=self._category,
            boxes=corners,  # converted below
            written_boxes=corners,
            keypoint_counts=keypoints[image],
            content_keys=np.frombuffer(self._content_keys, np.int64),
        )
        uses = Counter(self._source_ids)
        dataset.mark(D.SHARED_IMAGE_ID, [row for row, key in enumerate(self._source_ids) if key and uses[key] > 1])
        dataset.mark(D.NO_OBJECTS, boxes == 0)
        dataset.mark(D.CROWD, self._crowds)
        dataset.mark(D.NO_SEGMENTATION, np.arange(len(image)) - self._starts[image] >= masks[image])
        dataset.mark(D.NO_KEYPOINTS, dataset.keypoint_counts == 0)
        mark_duplicate_boxes(dataset, corners)
        with np.errstate(all="ignore"):
            _mark_boxes(dataset, corners, sizes[image])
        return dataset

    def show(self, table: Table, row: int, field: str) -> Related:
        if table is Table.FILE:
            return Related(Place(self._files[0]), "")
        if table is Table.CATEGORY:
            place = self._classes.places.get(row)
            if place is None:
                first_box = int((self._category == row).argmax())
                place = self.show(Table.ANNOTATION, first_box, field).place
            return Related(place, f"class {self._classes.categories[row].id}")
        record = row if table is Table.IMAGE else int(self._image[row])
        place, example = self._example(record)
        subject = quote(self._names[record]) if self._names[record] else "the record"
        if table is Table.IMAGE:
            return Related(place, f"{subject} has {self._describe_record(example, record, field)}")
        box = row - int(self._starts[record])
        return Related(place, f"box {box + 1} of {subject} has {self._describe_box(example, box, field)}")

    def image_bytes(self, row: int) -> bytes | None:
        """Return the encoded image of a record, if it has one."""
        _, example = self._example(row)
        return example.encoded_image or None

    def _example(self, row: int) -> tuple[Place, Example]:
        shard, number, offset = self._positions[row].tolist()
        place = record_place(self._files[shard], number, offset)
        _, payload = next(records(place.path, offset, verify=False))
        return place, self._parse(payload)

    def _describe_record(self, example: Example, record: int, field: str) -> str:
        descriptions = [text for defect, text in example.defects.items() if defect.field == field]
        if descriptions:
            return descriptions[-1]
        if field == "id":
            return f"image/source_id {self._source_ids[record]!r:.80}"
        return plural(example.boxes, "box")

    def _describe_box(self, example: Example, box: int, field: str) -> str:
        if field == "bbox":
            return ", ".join(f"{name[-4:]} {example.get(name)[box]:.4g}" for name in CORNERS)
        if field == "category_id":
            keys = example.get(example.class_feature)
            return f"{example.class_feature} {self._classes.describe(keys[box])}" if box < len(keys) else "no class"
        if field == "segmentation":
            return f"no mask: image/object/mask has {plural(example.masks, 'mask')}"
        return plural(example.keypoints, "keypoint")


def _mark_boxes(dataset: Dataset, corners: Column, sizes: Column) -> None:
    """Convert the normalized corners into the boxes of the dataset, in pixels, and mark their defects."""
    extents = corners[:, 2:] - corners[:, :2]
    largest = corners.max(axis=1)
    in_pixels = largest > _MIN_PIXEL_COORDINATE
    scale = np.where(in_pixels[:, None], np.float32(1), sizes)
    dataset.boxes = np.hstack([corners[:, :2] * scale, extents * scale])
    dataset.mark(D.NAN_BOX, np.isnan(largest))
    dataset.mark(D.INVERTED_BOX, (extents < 0).any(axis=1))
    dataset.mark(D.EMPTY_BOX, (extents == 0).any(axis=1))
    dataset.mark(D.BOX_IN_PIXELS, in_pixels)
    dataset.mark(D.BOX_FAR_PAST_EDGE, (largest > np.float32(MAX_COORDINATE)) & ~in_pixels)
    dataset.mark(D.BOX_PAST_EDGE, past_edge(dataset.boxes, sizes) & (largest <= np.float32(MAX_COORDINATE)))
