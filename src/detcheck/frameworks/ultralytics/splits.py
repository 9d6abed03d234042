"""A split of a data YAML, and what the loader does about each defect."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from detcheck.core.defects import Defect
from detcheck.core.errors import Unknown
from detcheck.core.outcome import Outcome, harmless
from detcheck.core.plan.loading import Resize
from detcheck.core.plan.sources import Category, DatasetFiles, Format, Input, ListedClass, RowForm, Source, YoloFiles
from detcheck.core.plan.splits import Reaction, Role, Split
from detcheck.core.setting import Setting
from detcheck.datasets.path_hints.path_maps import PathMap
from detcheck.frameworks.common.reactions import Reactions, skips
from detcheck.frameworks.ultralytics.data_file import DataFile, invalid
from detcheck.frameworks.ultralytics.installation import Change
from detcheck.frameworks.ultralytics.job import Job
from detcheck.frameworks.ultralytics.model import Model
from detcheck.frameworks.ultralytics.outcomes import OUTCOMES, crashes, degraded, wrong_result
from detcheck.utils import paths
from detcheck.utils.records import replace

_drops = Reactions(OUTCOMES).drops

_STRIDE = 32
_SUFFIXES = frozenset({"bmp", "dng", "heic", "jpeg", "jpg", "mpo", "png", "tif", "tiff", "webp"})
_UNREADABLE_IMAGES = (
    *(Defect.FILE_MISSING, Defect.FILE_UNREADABLE, Defect.FILE_CUT, Defect.CUT_PROGRESSIVE_JPEG, Defect.GIF),
    *(Defect.DAMAGED_PNG, Defect.PIXELS_MISSING, Defect.TINY_IMAGE),
)
_INVALID_ROWS = (
    *(Defect.ROW_NOT_NUMBERS, Defect.WRONG_ROW_LENGTH, Defect.OTHER_KEYPOINT_COUNT, Defect.NOT_NORMALIZED),
    *(Defect.NEGATIVE_COORDINATE, Defect.CLASS_BELOW_ZERO, Defect.CLASS_TOO_HIGH),
)
_DROPS_IMAGE = "skips each of these images, with all its objects"


class YoloSplit(Split):
    """`key` is its key in the data YAML."""

    def __init__(self, key: str, role: Role, data: DataFile, model: Model, job: Job) -> None:
        self._key = key
        self._data = data
        self._model = model
        self._job = job
        self._environment = job.launch.environment
        self.role = role
        self.place = data.setting(key).place
        self.opened = True
        self.name = key if self._fraction == 1 else f"{key} (its first images, by fraction={self._fraction})"

    @cached_property
    def _fraction(self) -> float:
        value = self._job.arguments.assumed("fraction").value
        if isinstance(value, list):
            value = dict(zip(("train", "val", "test"), value, strict=False)).get(self._key)
        elif self.role is not Role.TRAIN:
            return 1.0
        is_valid = (isinstance(value, float) and 0 < value < 1) or (isinstance(value, int) and value > 1)
        return value if is_valid else 1.0

    @cached_property
    def source(self) -> Source:
        is_one_class = self._job.arguments.assumed("single_cls", bool).value
        classes = self._data.classes
        newer_suffixes = {"avif", "heif", "jp2"} if Change.AVIF.is_in(self._environment) else {"pfm"}
        files = YoloFiles(
            paths=tuple(path for _, path in self._data.split_paths(self._key)),
            suffixes=_SUFFIXES | newer_suffixes,
            classes=(ListedClass(0, "item", (), classes[0].place),) if is_one_class else classes,
            form=self._row_form(),
            is_one_class=is_one_class,
            fraction=self._fraction,
            working_folder=self._job.folder,
        )
        return Source(Format.YOLO, files.paths[0], yolo=files)

    def _row_form(self) -> RowForm:
        task = self._model.assumed_task(self._data)
        if task not in ("detect", "segment", "pose", "obb"):
            raise Unknown(f"detcheck does not read the labels of the task {task}")
        shape = self._data.keypoint_shape
        if task == "pose" and shape is None:
            raise invalid("kpt_shape")
        if task != "pose" and not Change.KEYPOINTS_ARE_CUT_OFF.is_in(self._environment):
            shape = None
        tolerance = 0.01 if Change.COORDINATE_TOLERANCE.is_in(self._environment) else 0
        return RowForm(shape or (0, 0), is_pose=task == "pose", tolerance=tolerance)

    # Its files.

    @property
    def files(self) -> DatasetFiles:
        """The paths as they are written, because the folder that they start at depends on the machine."""
        yolo = self.source.yolo
        assert yolo is not None
        root = self._data.setting("path").value
        folder = self._job.from_root(root) if root else self._data.folder
        written = tuple(paths.join(folder, setting.value) for setting, _ in self._data.split_paths(self._key))
        options = {
            "kpt_shape": list(yolo.form.keypoints) if yolo.form.is_pose else None,
            "single_cls": yolo.is_one_class,
            "fraction": yolo.fraction if yolo.fraction != 1 else None,
        }
        return DatasetFiles(written, classes=" ".join(f"{name}={value}" for name, value in options.items() if value))

    @cached_property
    def inputs(self) -> Sequence[Input]:
        found = self._data.split_paths(self._key)
        root = self._data.setting("path")
        if root.value and any(self._needs_root(setting.value, path) for setting, path in found):
            found.insert(0, (root, self._data.root))
        return [self._input(setting, path) for setting, path in found]

    def _needs_root(self, written: str, path: str) -> bool:
        """A path that starts with `..` may be found although the root does not exist."""
        return not (paths.is_absolute(written) or (written.startswith("..") and self._job.exists(path)))

    def _input(self, setting: Setting[str], path: str) -> Input:
        job = self._job
        is_list = os.path.isfile(job.launch.locate(path)) or path.endswith(".txt")
        is_tested_first = self.role is Role.EVAL or setting.name == "path"
        error = "images not found, missing path" if is_tested_first else "Error loading data"
        may_arrive = job.why_may_exist(path)
        if self._data.setting("download").value:
            may_arrive = "the data YAML has a download key, which detcheck never runs"
        outcome = crashes(f"FileNotFoundError: {error}")
        needed = Input(setting, path, not is_list, outcome, may_arrive, fix=self._fix_for(setting))
        if setting.name != "path" or not Change.ROOT_FROM_WORKING_FOLDER.is_in(self._environment):
            return needed
        beside_yaml = paths.normalized(paths.join(self._data.folder, setting.value))
        return replace(needed, start=job.folder, alternatives=(paths.with_slashes(beside_yaml),))

    def _fix_for(self, setting: Setting[str]) -> str:
        """Return the fix for a path that exists relative to another folder than the one at which it starts."""
        job = self._job
        data = self._data
        beside_yaml = paths.normalized(paths.join(data.folder, setting.value))
        from_working_folder = job.from_root(setting.value)
        if paths.is_absolute(setting.value) or not (job.exists(beside_yaml) or job.exists(from_working_folder)):
            return self._fix_for_root(setting.value) if setting.name == "path" else ""
        if not Change.ROOT_FROM_WORKING_FOLDER.is_in(self._environment):
            return "set path to an absolute folder: this release puts datasets_dir before a relative one"
        if setting.name == "path":
            return f"write path: {beside_yaml}, because it is relative to the working directory and not to this file"
        if job.exists(beside_yaml):
            return f"{beside_yaml} exists: remove the key path, so that the splits are relative to this file"
        meant = os.path.relpath(job.launch.locate(from_working_folder), job.launch.locate(data.root) or os.curdir)
        return f"write {paths.with_slashes(meant)}, because it is relative to {data.root}"

    def _fix_for_root(self, written: str) -> str:
        """Return the fix for a `path` whose split is beside the data YAML, or is under it from a folder further up."""
        own_folder = Path(os.path.abspath(self._data.path)).parent
        split = self._data.split_paths(self._key)[0][0].value
        folders = (own_folder, *(parent / written for parent in own_folder.parents))
        found = next((folder for folder in folders if os.path.exists(folder / split)), None)
        if found is None or paths.is_absolute(split):
            return ""
        meant = paths.with_slashes(os.path.normpath(found))
        if not paths.is_absolute(written):
            return f"write path: {meant}; a relative path starts at the working directory or at datasets_dir"
        return f"write path: {meant}, or if the run is for another machine, pass {PathMap(written, meant).option}"

    # How it loads them.

    @cached_property
    def loader(self) -> Sequence[Reaction]:
        return [*self._image_reactions(), *self._box_reactions()]

    def _image_reactions(self) -> Iterator[Reaction]:
        yield _drops(Defect.UNKNOWN_SUFFIX, "leaves these images out without a message")
        for defect in _UNREADABLE_IMAGES:
            yield _drops(
                defect, _DROPS_IMAGE, "restore the file, or remove it" if defect is Defect.FILE_MISSING else ""
            )
        yield Reaction(Defect.NO_LABELS_FOUND, self._unless_created(self._if_no_label_file()))
        yield Reaction(Defect.LABELS_ELSEWHERE, degraded("takes these images as background, without a message"))
        if not Change.BOM_IS_SKIPPED.is_in(self._environment):
            yield _drops(Defect.LABELS_WITH_BOM, _DROPS_IMAGE, Defect.BYTE_ORDER_MARK.fix)
        for defect in _INVALID_ROWS:
            yield _drops(defect, _DROPS_IMAGE)
        if Change.CLASSES_ARE_WHOLE.is_in(self._environment):
            yield _drops(Defect.CLASS_NOT_WHOLE, _DROPS_IMAGE)
        else:
            yield Reaction(Defect.CLASS_NOT_WHOLE, degraded("rounds the class down, without a message"))
        if Change.MIXED_ROWS_ARE_REJECTED.is_in(self._environment):
            yield _drops(Defect.BOX_AMONG_POLYGONS, _DROPS_IMAGE)
        else:
            yield Reaction(Defect.BOX_AMONG_POLYGONS, wrong_result("reads the box as a polygon of two points"))
        shifted = f"{_DROPS_IMAGE}, and gives all other objects the name of the next class"
        # A small evaluation set may lack the class 0 by chance.
        outcome = wrong_result(shifted) if self.role is Role.TRAIN else degraded(shifted)
        yield Reaction(Defect.CLASSES_FROM_ONE, outcome, drops=True)
        yield Reaction(Defect.SHARED_CATEGORY_NAME, degraded("treats them as different classes"))

    def _box_reactions(self) -> Iterator[Reaction]:
        if self._model.assumed_task(self._data) in ("segment", "obb"):
            error = "ValueError: ... dataset requires equal numbers of boxes and segments"
            if not Change.POLYGONS_ARE_COUNTED.is_in(self._environment):
                error = "TypeError: ... dataset incorrectly formatted"
            fix = "write each object as a polygon (for OBB, its four corners), or use a detection model"
            yield Reaction(Defect.NO_SEGMENTATION, crashes(error), fix=fix)
        misread = "reads the numbers as center and size, so the boxes are in the wrong places"
        fix = "write (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1 and y2 - y1"
        yield Reaction(Defect.CORNER_BOX, wrong_result(misread), fix=fix)
        yield Reaction(Defect.TOP_LEFT_BOX, degraded(misread))
        yield Reaction(Defect.POSE_BOX_IN_PIXELS, wrong_result("takes them for boxes far outside the image"))
        yield Reaction(Defect.KEYPOINTS_AS_POLYGON, degraded("takes the box around all these numbers, which is wrong"))
        if self.role is Role.TRAIN:
            yield Reaction(Defect.EMPTY_BOX, harmless("they are kept, but have no pixels to learn from"))
        else:
            yield Reaction(Defect.EMPTY_BOX, degraded("counts them as missed, because no detection can match them"))
        yield Reaction(Defect.BOX_MOSTLY_OUTSIDE, degraded("clips these boxes to the image"), fix="correct the box")
        yield Reaction(Defect.BOX_PAST_EDGE, harmless("they are clipped to the image"))
        yield skips(Defect.DUPLICATE_BOX)

    def _if_no_label_file(self) -> Outcome:
        if self.role is Role.TRAIN and Change.LABELS_ARE_REQUIRED.is_in(self._environment):
            return crashes("ValueError: No labels found")
        return self._if_no_object()

    def _if_no_object(self) -> Outcome:
        return wrong_result("has no object to learn from" if self.role is Role.TRAIN else "every metric is 0")

    def _unless_created(self, outcome: Outcome) -> Outcome:
        """A script may fill the folders of its dataset before it trains."""
        reason = self._job.why_may_exist(self._data.root or os.curdir)
        return degraded(f"only if the data is there by then ({reason})") if reason else outcome

    def if_empty(self, *, has_images: bool) -> Outcome:
        no_image = crashes("RuntimeError: No valid images found, or FileNotFoundError: Error loading data")
        return self._unless_created(self._if_no_object() if has_images else no_image)

    def labels(self, categories: Sequence[Category]) -> Sequence[int]:
        return range(len(categories))

    @property
    def resize(self) -> Resize:
        setting = self._job.arguments.setting("imgsz", int | list[int])
        longest = max(setting.value, default=0) if isinstance(setting.value, list) else setting.value
        side = max(_STRIDE, longest + -longest % _STRIDE)
        return Resize(replace(setting, value=longest), [(side, side)], keeps_ratio=True)
