"""Reads each dataset once, however many configs and splits use it."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING

from detcheck.core.errors import Unparsable
from detcheck.core.launch import Launch
from detcheck.core.plan.sources import Format, Source
from detcheck.core.progress import Progress
from detcheck.datasets.files import Locate
from detcheck.utils.paths import display_path, join
from detcheck.utils.records import replace

if TYPE_CHECKING:
    from detcheck.datasets.dataset import Dataset
    from detcheck.datasets.images.check import ImageReader, KnownHeaders

# With --images auto, the time limits for reading image headers, and for checking cached ones for changes.
HEADER_SECONDS = 20.0
RECHECK_SECONDS = 5.0


class Images(str, Enum):
    """How thoroughly image files are checked."""

    OFF = "off"
    AUTO = "auto"
    ALL = "all"
    DECODE = "decode"


class Store:
    """The datasets that have been read for one launch.

    The readers are imported on first use, because importing NumPy is a third of the time of a check without data.
    """

    def __init__(self, launch: Launch, images: Images, *, use_cache: bool, progress: Progress | None) -> None:
        self.reads_images = images is not Images.OFF
        self._images = images
        self._launch = launch
        self._use_cache = use_cache
        self._progress: Progress = progress or (lambda *_: None)
        self._image_reader: ImageReader | None = None
        self._headers: KnownHeaders = {}
        self._read: dict[Source, Dataset | Unparsable] = {}
        self._with_images: dict[Source, Dataset] = {}

    def look_again(self) -> None:
        """Forget what was read from image and XML files, so that the next check notices if one has changed."""
        many_files = (Format.VOC, Format.VOC_SET, Format.MOT, Format.YOLO, Format.LABEL_MAPS, Format.PANOPTIC)
        self._read = {source: found for source, found in self._read.items() if source.format not in many_files}
        self._with_images.clear()
        self._image_reader = None

    def annotations(self, source: Source) -> Dataset:
        """Return the dataset without the defects of its image files. Raises `Unparsable`."""
        path = os.path.realpath(self._launch.locate(source.annotations))
        key = replace(source, annotations=path)
        if source.format is Format.COCO:
            key = Source(source.format, path, encoding=source.encoding)
        if key not in self._read:
            try:
                self._read[key] = self._read_annotations(source)
            except Unparsable as error:
                self._read[key] = error
        found = self._read[key]
        if isinstance(found, Unparsable):
            raise found
        return found

    def with_images(self, source: Source) -> Dataset:
        """Return the dataset with the defects of its image files. Raises `Unparsable`."""
        dataset = self.annotations(source)
        if not self.reads_images or not dataset.file_names or source.shards:  # record files contain their images
            return dataset
        if source not in self._with_images:
            self._with_images[source] = self._inspect(dataset, source, self.image_reader)
        return self._with_images[source]

    @property
    def image_reader(self) -> ImageReader:
        """The reader whose time limits all datasets of this check share."""
        if self._image_reader is None:
            self._image_reader = self._new_image_reader()
        return self._image_reader

    def _inspect(self, dataset: Dataset, source: Source, reader: ImageReader) -> Dataset:
        layout = source.label_maps
        if layout is None or not layout.objects:  # with a COCO file, the images are read as part of that dataset
            dataset = reader.inspect(dataset, self.in_folder(source.images))
        if source.tracks:
            from detcheck.datasets.geometry import in_pixels

            return in_pixels(dataset)
        if source.yolo:
            from detcheck.datasets.yolo.reader import with_image_sizes

            return with_image_sizes(dataset)
        if layout is None:
            return dataset
        from detcheck.datasets.label_maps.check import inspect_label_maps

        return inspect_label_maps(dataset, reader, self.in_folder(layout.folder))

    def bare(self, path: str) -> Dataset:
        """Read an annotation file or folder that is given without a config. Raises `Unparsable`."""
        from detcheck.datasets.coco.cached import read_coco
        from detcheck.datasets.voc import lists
        from detcheck.datasets.voc.cached import read_voc

        encoding = self._launch.environment.encoding
        labels = None
        if path.lower().endswith(".txt"):
            folder = os.path.dirname(path)
            entries = lists.read_list(path, partial(_locate_in, Launch(), self._launch.root or folder), encoding)
            label_list = os.path.join(folder, "label_list.txt")
            if os.path.isfile(label_list):
                labels = label_list
        elif os.path.isdir(path) or path.lower().endswith(".xml"):
            entries = lists.read_folder(path)
        else:
            return read_coco(path, self._progress, encoding, use_cache=self._use_cache)
        return read_voc(path, entries, labels, self._progress, encoding, use_cache=self._use_cache)

    def _new_image_reader(self) -> ImageReader:
        from detcheck.datasets.images.check import ImageReader

        has_time_limit = self._images in (Images.OFF, Images.AUTO)  # the images in records are compared even if off
        return ImageReader(
            progress=self._progress,
            decode=self._images is Images.DECODE,
            use_cache=self._use_cache,
            known_headers=self._headers,
            seconds_to_read=HEADER_SECONDS if has_time_limit else math.inf,
            seconds_to_recheck=RECHECK_SECONDS if has_time_limit else math.inf,
        )

    def in_folder(self, folder: str) -> Locate:
        """Return a function that gives the paths on this machine of files that are named relative to a folder."""
        return partial(_locate_in, self._launch, folder)

    def _read_annotations(self, source: Source) -> Dataset:
        if layout := source.label_maps:
            from detcheck.datasets.label_maps.reader import read_label_list

            coco = Source(Format.COCO, layout.objects, encoding=source.encoding)
            objects = self.annotations(coco) if layout.objects else None
            return read_label_list(source, self._launch, objects, use_cache=self._use_cache)
        if source.tracks:
            from detcheck.datasets.mot.reader import read_mot

            return read_mot(source, source.tracks, self._launch, self._progress, use_cache=self._use_cache)
        if source.yolo:
            from detcheck.datasets.yolo.reader import read_yolo

            return read_yolo(source.yolo, self._launch, self._progress, use_cache=self._use_cache)
        if source.records:
            from detcheck.datasets.in_memory import read_records

            return read_records(source.annotations, source.records)
        if source.shards:
            from detcheck.datasets.tfrecord.reader import read_shards

            return read_shards(
                source.annotations,
                source.shards,
                self._progress,
                reads_images=self.reads_images,
                decodes=self._images is Images.DECODE,
                use_cache=self._use_cache,
            )
        path = display_path(self._launch.locate(source.annotations))
        if source.format is Format.COCO:
            from detcheck.datasets.coco.cached import read_coco

            return read_coco(path, self._progress, source.encoding, use_cache=self._use_cache)
        from detcheck.datasets.voc import lists
        from detcheck.datasets.voc.cached import read_voc

        if source.format is Format.LABELS:
            return read_voc(path, lists.Entries(), path, self._progress, source.encoding, use_cache=False)
        names = source.class_names or lists.PASCAL_CLASSES
        labels = display_path(self._launch.locate(source.labels)) if source.labels else names
        read = lists.read_image_set if source.format is Format.VOC_SET else lists.read_list
        entries = read(path, self.in_folder(source.images), source.encoding)
        return read_voc(path, entries, labels, self._progress, source.encoding, use_cache=self._use_cache)


def _locate_in(launch: Launch, folder: str, names: Sequence[str]) -> list[str]:
    """Return the paths on this machine of files that are named relative to `folder`."""

    def located(name: str) -> str:
        return launch.locate(join(folder, name)) if name else ""

    if launch.path_map or launch.environment.encoding.changes_file_names:
        return list(map(located, names))
    # Most names only need a prefix, which is much faster. The others are empty, absolute, or on a drive.
    prefix = located("_").removesuffix("_")
    return [located(name) if name[:1] in "/\\" or ":" in name else prefix + name for name in names]
