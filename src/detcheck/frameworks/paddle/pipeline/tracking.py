"""The split of a `MOTDataSet` or an `MCMOTDataSet`, which has lists of images in place of an annotation file."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from detcheck.core.errors import Unknown
from detcheck.core.outcome import Outcome
from detcheck.core.plan.loading import Cap
from detcheck.core.plan.sources import DatasetFiles, Format, Input, Source, Tracks
from detcheck.core.plan.splits import Reaction
from detcheck.core.setting import Setting
from detcheck.environment.locales import reader_encoding
from detcheck.frameworks.paddle.data.tracking import TrackingUsage, tracking
from detcheck.frameworks.paddle.outcomes import crashes
from detcheck.frameworks.paddle.pipeline.splits import DynamicSplit
from detcheck.utils import paths
from detcheck.utils.records import replace

MAX_CLASSES = 10_000
_VISDRONE_CLASSES = 10  # an MCMOTDataSet without a label list has these
_JDE_TARGETS = ("Gt2JDETargetThres", "Gt2JDETargetMax")
_ERRORS_WITHOUT_OBJECTS = {
    "MOTRandomAffine": "TypeError: argument of type 'NoneType' is not iterable, after MOTRandomAffine",
    "Gt2JDETargetThres": "ValueError: zero-size array to reduction operation maximum which has no identity",
}


class TrackingSplit(DynamicSplit):
    @property
    def _is_multi_class(self) -> bool:
        return self.component.kind == "MCMOTDataSet"

    @cached_property
    def _lists(self) -> list[Setting[str]]:
        """The names in `image_lists`, each at its own place."""
        listed = self.component.setting("image_lists", list[str] | str)
        if isinstance(listed.value, str):
            return [listed]
        if not listed.value:
            return [replace(listed, value="")]
        return [item.setting(f"an item of {listed.name}") for item in self.component.arguments["image_lists"].items]

    def _list_path(self, name: str) -> str:
        return paths.join(paths.join(self.folder, "image_lists"), name) if name else ""

    @cached_property
    def source(self) -> Source:
        lists = tuple(self._list_path(listed.value) for listed in self._lists)
        if not all(lists):
            raise Unknown(f"{self.name}.image_lists names no list", step="set it to the files in image_lists/")
        has_label_list = self._label_list and self.cfg.has_file(self._label_list)  # if not, the run only logs that
        labels = self._label_list if has_label_list else None
        tracks = Tracks(lists, self._max_classes)
        encoding = reader_encoding(self.cfg.launch.environment, "ppdet/data/source/mot.py")
        return Source(Format.MOT, lists[0], self.folder, labels, tracks=tracks, encoding=encoding)

    @property
    def files(self) -> DatasetFiles:
        return DatasetFiles.of(replace(self.source, labels=self._label_list))

    @property
    def _label_list(self) -> str | None:
        """It is in the folder that has the name of the first list."""
        name = self.path("label_list").value if self._is_multi_class else ""
        path = paths.join(paths.join(self.folder, self._lists[0].value.partition(".")[0]), name)
        return path if name else None

    @property
    def _max_classes(self) -> int:
        if self._is_multi_class:
            return _VISDRONE_CLASSES
        return 1 if self._has_one_class else MAX_CLASSES

    @property
    def _has_one_class(self) -> bool:
        if self.reader.steps_of_kind(*_JDE_TARGETS):
            return True
        head = self.get_head() if self.reader.steps_of_kind("Gt2FairMOTTarget") else None
        return head is not None and head.classes.value == 1

    @cached_property
    def inputs(self) -> Sequence[Input]:
        inputs = [Input(self.path("dataset_dir"), self.folder, is_folder=True, if_missing=self._if_files_are_missing())]
        for listed in self._lists:
            path = self._list_path(listed.value)
            error = f"The list path {path} does not exist." if path else "not found any mot record in []"
            inputs.append(Input(listed, path, is_folder=False, if_missing=crashes(f"AssertionError: {error}")))
        return inputs

    @cached_property
    def loader(self) -> Sequence[Reaction]:
        failing = self.reader.steps_of_kind(*_ERRORS_WITHOUT_OBJECTS)
        usage = TrackingUsage(
            environment=self.cfg.launch.environment,
            is_multi_class=self._is_multi_class,
            has_one_class=self._has_one_class,
            ignores_classes=bool(self.reader.steps_of_kind(*_JDE_TARGETS)),
            learns_identities=bool(self.reader.steps_of_kind("Gt2FairMOTTarget")),
            if_no_objects=_ERRORS_WITHOUT_OBJECTS[failing[0].kind] if failing else "",
        )
        return list(tracking(usage))

    @property
    def limit(self) -> int | None:
        sample_num = super().limit
        return None if sample_num is None else sample_num + 1  # it stops after the image with that index

    @property
    def caps(self) -> Sequence[Cap]:
        outcome = crashes("IndexError: index is out of bounds for axis 0, in Gt2FairMOTTarget")
        targets = self.reader.steps_of_kind("Gt2FairMOTTarget")
        return [*super().caps, *(Cap(step.setting("max_objs", int), outcome) for step in targets)]

    def if_empty(self, *, has_images: bool) -> Outcome:
        if has_images:
            return super().if_empty(has_images=True)
        return crashes(f"AssertionError: not found any mot record in {[listed.value for listed in self._lists]}")
