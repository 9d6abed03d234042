"""The files that a run reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

from msgspec import Struct

from detcheck.core.encoding import DEFAULT_ENCODING, TextEncoding
from detcheck.core.outcome import Outcome
from detcheck.core.place import Place
from detcheck.core.setting import Setting
from detcheck.utils.text import quote


class Format(str, Enum):
    COCO = "coco"
    VOC = "voc"
    VOC_SET = "voc-set"  # a file of ImageSets/Main, with one image name on each line
    LABELS = "labels"  # only class names, one on each line
    TFRECORD = "tfrecord"
    MOT = "mot"  # lists of images, and for each image a text file with its boxes and their identities
    YOLO = "yolo"  # folders or lists of images, and for each image a text file with its objects
    LABEL_MAPS = "label-maps"  # a folder of label images, in which each pixel is a class
    PANOPTIC = "panoptic"  # a COCO panoptic file, and label images in which each pixel is a segment id


class Records(Struct, frozen=True):
    """A dataset that exists only in the caller's memory, as one dict for each image."""

    load: Callable[[], object]
    class_names: Callable[[], Sequence[str] | None]  # called after `load`, which may set them


class ListedClass(Struct, frozen=True):
    """An entry of a label map, or of the class names in a config."""

    id: int
    name: str
    texts: tuple[str, ...]  # the class texts in a record that mean this class
    place: Place


class Shards(Struct, frozen=True):
    """Record files, with their paths on this machine, and how their boxes get a class."""

    files: tuple[str, ...]
    classes: tuple[ListedClass, ...] | None = None  # without a label map, the classes are those in the records
    by_text: bool = True  # a class text has priority over a class label


class LabelMaps(Struct, frozen=True):
    """Where the label images of a dataset are, and how they are matched with its images.

    Two folders with equally many files are matched in sorted order, and others by the names without the suffixes.
    """

    folder: str = ""
    suffix: str = "png"
    image_suffix: str = "jpg"
    has_subfolders: bool = False  # the files are one level down, and are always matched by name
    objects: str = ""  # a COCO file, if only its images are used


class Tracks(Struct, frozen=True):
    """The image lists of a tracking dataset."""

    lists: tuple[str, ...]
    max_classes: int  # without a file of labels, the classes are the indices in use that are below this


class RowForm(Struct, frozen=True):
    """How the rows of a YOLO label file are read."""

    keypoints: tuple[int, int] = (0, 0)  # their number, and the number of values for each
    is_pose: bool = False  # every row needs its keypoints; otherwise they are ignored
    tolerance: float = 0.01  # by how much a coordinate may be outside 0..1

    @property
    def pose_columns(self) -> int:
        """The length of a row that has a class, a box and all keypoints."""
        return 5 + self.keypoints[0] * self.keypoints[1]


class YoloFiles(Struct, frozen=True):
    """The images of a YOLO dataset, and how their labels are read."""

    paths: tuple[str, ...]  # folders and list files
    suffixes: frozenset[str]  # of the images that are loaded, in lower case and without the dot
    classes: tuple[ListedClass, ...]
    form: RowForm
    is_one_class: bool = False  # the class in a row is ignored
    fraction: float = 1.0  # only this share of the images is loaded; an integer is their number
    working_folder: str = ""  # the relative paths in a list start there


class Source(Struct, frozen=True):
    """The files of a dataset, with their paths as the run would open them."""

    format: Format
    annotations: str
    images: str = ""
    labels: str | None = None
    records: Records | None = None  # with these, `annotations` is only a name
    shards: Shards | None = None  # with these too
    class_names: tuple[str, ...] | None = None  # used in place of a file of labels
    label_maps: LabelMaps | None = None  # given for the two formats that have label images
    tracks: Tracks | None = None  # given for `Format.MOT`; `annotations` is then its first list
    yolo: YoloFiles | None = None  # given for `Format.YOLO`; `annotations` is then its first path
    encoding: TextEncoding = DEFAULT_ENCODING  # in which the run opens its annotation file and its lists


class DatasetFiles(Struct, frozen=True):
    """What tells one dataset from another in a snapshot. It follows from the config alone, whichever files exist."""

    annotations: tuple[str, ...]  # paths or patterns as they are written, or a name in angle brackets
    folder: str = ""  # given if the annotations name further label files, which are relative to it
    labels: str = ""  # the file that lists the classes
    classes: str = ""  # whatever else decides its list of classes

    @classmethod
    def of(cls, source: Source) -> DatasetFiles:
        if source.format is Format.COCO:
            return cls((source.annotations,))
        if layout := source.label_maps:
            parts = dict.fromkeys(filter(None, [source.annotations, layout.folder, layout.objects]))
            return cls(tuple(parts), source.images, classes=f"label images that end in {layout.suffix}")
        labels = source.labels or ""
        if source.tracks:
            return cls(source.tracks.lists, source.images, labels, f"at most {source.tracks.max_classes}")
        return cls((source.annotations,), source.images, labels, ", ".join(map(str, source.class_names or ())))


class Category(NamedTuple):
    id: object
    name: str

    def __str__(self) -> str:
        return quote(self.name) if self.name else f"id {quote(self.id)}"


class Input(Struct, frozen=True):
    """A file or folder that the run needs."""

    setting: Setting[str]
    path: str  # as the run would open it, with any folder that the framework puts in front
    is_folder: bool
    if_missing: Outcome
    may_arrive: str = ""  # why it may exist by the time that the run opens it
    fix: str = ""  # given if the framework's rules for paths show what was meant
    alternatives: Sequence[str] = ()  # the paths that may have been meant, according to those rules
    start: str | None = None  # the folder that a new value is relative to, if `path` does not start with it
    is_editable: bool = True  # if not, the name of its setting only describes it, and is no key of the config
