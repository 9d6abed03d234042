"""The files of a dataset section. This part of a split is the same for both generations of PaddleDetection."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import ClassVar, TypeVar

from msgspec import Struct

from detcheck.core.errors import Unknown
from detcheck.core.outcome import Outcome
from detcheck.core.place import Place
from detcheck.core.plan.model import Head
from detcheck.core.plan.sources import Category, DatasetFiles, Format, Input, Source
from detcheck.core.plan.splits import Reaction, Role, Split
from detcheck.core.setting import Setting
from detcheck.environment.locales import reader_encoding
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.data import downloads
from detcheck.frameworks.paddle.data.loaders import Usage
from detcheck.frameworks.paddle.knowledge.registry import table
from detcheck.frameworks.paddle.modeling.boxes import PIXEL_CORNERS, BoxFormat
from detcheck.frameworks.paddle.outcomes import crashes, degraded, harmless, wrong_result
from detcheck.frameworks.paddle.run_config import PREFIXES, RunConfig
from detcheck.utils import paths
from detcheck.utils.records import replace

_USE_A_KNOWN_CLASS = "if it reads COCO or VOC files, check a copy of the config that names COCODataSet or VOCDataSet"
# The code that opens the annotation file of each format.
_READERS = {
    Format.COCO: "pycocotools/coco.py",
    Format.VOC: "ppdet/data/source/voc.py",
    Format.LABELS: "ppdet/data/source/category.py",
}
_OPENS_ANY_FILE_AS_COCO = "records = []\n anno_file = self.get_anno()\n coco = COCO(anno_file)"
_COCO_CLASSES = 80
_VOC_CLASSES = 20


class DatasetTraits(Struct, frozen=True):
    """What detcheck knows about one dataset class."""

    format: Format | None = None  # None if detcheck does not read its files
    loader: Callable[[Usage], Iterable[Reaction]] | None = None
    optional_fields: frozenset[str] = frozenset()  # those that data_fields can list
    fixed_fields: frozenset[str] = frozenset()  # those that every sample has
    boxes: BoxFormat = PIXEL_CORNERS


@dataclass(eq=False)
class PaddleSplit(Split):
    """A dataset section. Each generation has a subclass that says how the section is loaded and evaluated."""

    known_classes: ClassVar[Mapping[str, DatasetTraits]]

    cfg: RunConfig
    name: str
    role: Role
    place: Place
    known_component: PaddleComponent | None  # None if the section names no class
    all_splits: Sequence[PaddleSplit] = field(repr=False)  # of the config, including this one
    get_head: Callable[[], Head | None]

    def __post_init__(self) -> None:
        self.opened = self.role in self.cfg.roles

    @property
    def component(self) -> PaddleComponent:
        """The dataset class with its arguments."""
        if self.known_component is None:
            step = "add its name, such as `name: COCODataSet`"
            raise Unknown(f"{self.name} does not name a dataset class", step=step)
        return self.known_component

    @property
    def has_known_class(self) -> bool:
        """Whether `traits` can be read."""
        return self.known_component is not None and self.known_component.kind in self.known_classes

    @property
    def traits(self) -> DatasetTraits:
        self._require_known_class()
        return self.known_classes[self.component.kind]

    def _require_known_class(self) -> None:
        kind = self.component.kind
        if kind not in self.known_classes:
            has_own_format = kind in table("classes")["classes"] and "COCO" not in kind
            step = "" if has_own_format else _USE_A_KNOWN_CLASS
            raise Unknown(f"detcheck does not know the dataset class {self.component.description}", step=step)

    def path(self, key: str) -> Setting[str]:
        """Return an argument that is a path. Its value is empty if it is null or not set."""
        dataset = self.component
        if key not in dataset.arguments and not (dataset.spec and key in dataset.spec.defaults):
            return Setting(f"{self.name}.{key}", "", self.place)
        setting = dataset.setting(key, str | None)
        return replace(setting, value=setting.value or "")

    @cached_property
    def folder(self) -> str:
        """`dataset_dir`, or the folder of PaddleDetection's own download if the run uses that in its place."""
        written = self.cfg.from_root(self.path("dataset_dir").value)
        anno_path = self.path("anno_path").value
        name = downloads.dataset_name(written)
        if name is None or self.role is Role.TEST or self.cfg.has_file(paths.join(written, anno_path)):
            return written
        cached = downloads.cached_dataset(name)
        return cached if os.path.isfile(os.path.join(cached, anno_path)) else written

    def _in_folder(self, key: str) -> str:
        return paths.join(self.folder, self.path(key).value)

    @cached_property
    def source(self) -> Source:
        source = self._files()
        return replace(source, encoding=reader_encoding(self.cfg.launch.environment, _READERS[source.format]))

    def _files(self) -> Source:
        if self.role is Role.TEST and self.traits.format is not Format.VOC:
            is_json = self.path("anno_path").value.endswith("json")
            return Source(Format.COCO if is_json else Format.LABELS, self._in_folder("anno_path"))
        if self.traits.format is None:
            raise Unknown(f"detcheck does not read the files of a {self.component.class_name}")
        if self.traits.format is Format.COCO and not self.path("anno_path").value.endswith(".json"):
            step = "set it to the COCO file, with .json in lower case"
            raise Unknown(f"{self.name}.anno_path does not name a .json file", step=step)
        labels = self._in_folder("label_list") if self.has_label_list else None
        return Source(self.traits.format, self._in_folder("anno_path"), self._in_folder("image_dir"), labels)

    @property
    def files(self) -> DatasetFiles | None:
        """Whether the run uses PaddleDetection's own download depends on the machine, so that folder is not named."""
        files = DatasetFiles.of(self.source)
        written = self.path("dataset_dir").value

        def as_written(path: str) -> str:
            return path.replace(self.folder, written, 1)

        annotations = tuple(map(as_written, files.annotations))
        return DatasetFiles(annotations, as_written(files.folder), as_written(files.labels), files.classes)

    @property
    def has_label_list(self) -> bool:
        """Whether it reads its class names from the file in `label_list`."""
        uses_default = self.component.takes("use_default_label") and self.component.value("use_default_label")
        return self.traits.format is Format.VOC and bool(self.path("label_list").value) and not uses_default

    @cached_property
    def inputs(self) -> Sequence[Input]:
        if self.role is Role.TEST:
            return [self._input("anno_path", self._if_no_class_names())]
        self._require_known_class()
        if_missing = self._if_files_are_missing()
        inputs = [self._input("dataset_dir", if_missing, is_folder=True)]
        inputs.append(self._input("anno_path", if_missing))
        if self.path("image_dir").value:
            inputs.append(self._input("image_dir", if_missing, is_folder=True))
        if self.has_label_list:
            error = f"ValueError: label_list {self._in_folder('label_list')} does not exists"
            inputs.append(self._input("label_list", crashes(error)))
        return inputs

    def _input(self, key: str, if_missing: Outcome, *, is_folder: bool = False) -> Input:
        setting = self.path(key)
        path = self._in_folder(key) if setting.value else ""
        if key == "dataset_dir":
            path = self.folder
        return Input(setting, path, is_folder, if_missing, self.cfg.edited.may_arrive(path))

    def _if_files_are_missing(self) -> Outcome:
        name = downloads.dataset_name(self.folder)
        if name is None:
            folder = self.folder or "."
            return crashes(f"ValueError: Dataset {folder} is not valid for reason above, please check again.")
        if all(split.is_meant_to_be_downloaded for split in self.all_splits if split.opened):
            return degraded(f"first downloads the {name} dataset to ~/.cache/paddle/dataset")
        return wrong_result(
            f"downloads the public {name} dataset in place of yours, because dataset_dir ends in {name}"
        )

    @cached_property
    def is_meant_to_be_downloaded(self) -> bool:
        """Whether it names a public dataset as the official configs do. If not, a missing file is a mistake."""
        folder = self.path("dataset_dir")
        file = self.path("anno_path")
        if not downloads.provides(self.folder, file.value, self.cfg.root.get("num_classes")):
            return False
        # A later base may have overridden the paths of the user's own data.
        folders: list[object] = [self.folder]
        if folder.place.path not in (self.cfg.path, self.cfg.file):
            folders += [earlier.value for earlier in folder.overridden]
        files = [file.value, *(earlier.value for earlier in file.overridden)]
        candidates = (os.path.join(str(parent), str(name)) for parent, name in product(folders, files))
        return not any(map(self.cfg.has_file, candidates))

    @property
    def must_be_coco(self) -> bool:
        """Whether prediction opens `anno_path` as a COCO file, whatever it is. It does so from release 2.7.1 on."""
        exports = os.path.basename(self.cfg.launch.entry_point or "").startswith("export")
        if self.role is not Role.TEST or exports or self.component.kind != "ImageFolder":
            return False
        return bool(self.cfg.registry.source_has(_OPENS_ANY_FILE_AS_COCO, "data/source/dataset.py"))

    def _if_no_class_names(self) -> Outcome:
        if self.must_be_coco and self.path("anno_path").value:
            return crashes(f"FileNotFoundError: [Errno 2] No such file or directory: '{self._in_folder('anno_path')}'")
        is_voc = self.cfg.metric == "VOC"
        dataset = "Pascal VOC" if is_voc else "COCO"
        built_in_count = _VOC_CLASSES if is_voc else _COCO_CLASSES
        head = self.get_head()
        if head is None or head.classes.value == built_in_count:
            return harmless(f"detections get the names of the {dataset} classes")
        return wrong_result(f"shows detections with the names of the {dataset} classes")

    @property
    def limit(self) -> int | None:
        limit = self.component.value("sample_num", int) if self.component.takes("sample_num") else 0
        return limit if limit > 0 else None

    def if_empty(self, *, has_images: bool) -> Outcome:
        if not has_images:
            source = self.source
            return crashes(f"AssertionError: not found any {source.format.value} record in {source.annotations}")
        if self.role is Role.TRAIN:
            return wrong_result("has no object to train on")
        return wrong_result("has no object to compare the detections with")

    @property
    def first_label(self) -> int:
        """The label of the first category."""
        return 0

    def labels(self, categories: Sequence[Category]) -> Sequence[int]:
        """Return the position of each category in the list. Its id does not matter."""
        first = self.first_label
        if self.source.format is Format.LABELS and categories and categories[0].name == "background":
            return [-1, *range(first, first + len(categories) - 1)]
        return range(first, first + len(categories))


S = TypeVar("S", bound=PaddleSplit)


def find_split(splits: Iterable[S], role: Role) -> S:
    """Return the split with this role. Raises `Unknown` if the config has none."""
    for split in splits:
        if split.role is role:
            return split
    step = f"add {PREFIXES[role]}Dataset, or a base that has it"
    raise Unknown(f"the config has no {role.value} dataset", step=step)
