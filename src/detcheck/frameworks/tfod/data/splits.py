"""An input reader of a pipeline config, as a split."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from detcheck.core.errors import Unknown
from detcheck.core.outcome import Outcome
from detcheck.core.plan.geometry import Step, last_resize
from detcheck.core.plan.limits import TopK
from detcheck.core.plan.loading import Batching, Cap, DropLast, LoadedCounts, Resize
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Category, DatasetFiles, Format, Input, ListedClass, Shards, Source
from detcheck.core.plan.splits import Reaction, Role, Split
from detcheck.core.setting import Setting
from detcheck.datasets.path_hints.missing import step_to_find
from detcheck.frameworks.tfod.components import Pipeline
from detcheck.frameworks.tfod.config.blocks import Block
from detcheck.frameworks.tfod.data import loaders, locations
from detcheck.frameworks.tfod.data.geometry import resize_of, steps_of
from detcheck.frameworks.tfod.data.label_maps import LabelMapFiles
from detcheck.frameworks.tfod.data.record_file import TRAINING_HANGS, labels_of
from detcheck.frameworks.tfod.limits import metric_limit
from detcheck.frameworks.tfod.outcomes import NO_BATCH, NO_FILES, crashes, degraded, wrong_result
from detcheck.utils.records import replace
from detcheck.utils.text import join_names


class Reader(Split):
    """The `train_input_reader` or an `eval_input_reader`. The plan is needed only to search for missing files."""

    def __init__(self, block: Block, role: Role, pipeline: Pipeline, label_maps: LabelMapFiles, plan: Plan) -> None:
        mode = pipeline.launch.mode
        self.name = block.label
        self.role = role
        self.place = block.place
        self.opened = mode.trains if role is Role.TRAIN else mode.evaluates
        self.block = block
        self._pipeline = pipeline
        self._launch = pipeline.launch
        self._label_maps = label_maps
        self._plan = plan

    # Its files.

    @property
    def patterns(self) -> list[Setting[str]]:
        """The values of `input_path`, except those with a weight of 0, which are never read."""
        patterns = self.block.child("tf_record_input_reader").settings("input_path")
        weights = self.block.value("sample_from_datasets_weights")
        unused = {index for index, weight in enumerate(weights) if weight == 0}
        return [pattern for index, pattern in enumerate(patterns) if index not in unused]

    @property
    def files(self) -> DatasetFiles | None:
        if self.block.value("input_type") != "TF_EXAMPLE" or not self.patterns:
            return None
        return DatasetFiles(tuple(pattern.value for pattern in self.patterns), labels=self.label_map_path.value)

    @cached_property
    def files_by_pattern(self) -> list[tuple[Setting[str], list[str]]]:
        """Each pattern, with the files that it matches."""
        launch = self._launch
        return [
            (pattern, locations.matching_files(locations.local_path(pattern, launch), launch))
            for pattern in self.patterns
        ]

    @cached_property
    def record_files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(file for _, files in self.files_by_pattern for file in files))

    @property
    def label_map_path(self) -> Setting[str]:
        return self.block.setting("label_map_path")

    @cached_property
    def source(self) -> Source:
        if self.block.value("input_type") != "TF_EXAMPLE":
            raise Unknown("detcheck does not read sequence examples")
        if not self.record_files:
            step = step_to_find(self.patterns[0].value, self._plan) if self.patterns else "set input_path"
            raise Unknown(f"the input_path of {self.name} matches no file", step=step)
        shards = Shards(self.record_files, self._listed_classes(), by_text=bool(self.label_map_path.value))
        return Source(Format.TFRECORD, self._name_of_files(), shards=shards)

    def _listed_classes(self) -> tuple[ListedClass, ...] | None:
        try:
            return self._label_maps.read_valid(self.label_map_path).classes
        except Unknown:
            return None  # the records can still be checked, and `require_class_list` reports the reason

    def _name_of_files(self) -> str:
        if len(self.record_files) == 1:
            return self.record_files[0]
        patterns = [pattern.value for pattern, files in self.files_by_pattern if files]
        if len(patterns) == 1:
            return patterns[0]
        return join_names(map(os.path.basename, patterns), 2)

    @property
    def inputs(self) -> Sequence[Input]:
        # A path that cannot be looked up, such as a URL, is left out. The checks that read it report the reason.
        inputs = []
        with suppress(Unknown):
            if self.patterns and not self.record_files:  # TensorFlow fails only if no pattern matches
                pattern = self.patterns[0]
                outcome = crashes(f"{NO_FILES} {pattern.value}")
                fix = locations.fix_for_pattern(pattern.value, self._launch)
                others = locations.similar_patterns(pattern.value, self._launch)
                inputs.append(
                    Input(pattern, pattern.value, is_folder=False, if_missing=outcome, fix=fix, alternatives=others)
                )
        with suppress(Unknown):
            if self.label_map_path.value:
                path = locations.local_path(self.label_map_path, self._launch)
                outcome = crashes(f"NotFoundError: {path}; No such file or directory")
                inputs.append(Input(self.label_map_path, path, is_folder=False, if_missing=outcome))
        return inputs

    # How it loads them.

    @property
    def augmentations(self) -> list[Block]:
        if self.role is not Role.TRAIN:
            return []
        steps = [option.chosen() for option in self._pipeline.train_config.children("data_augmentation_options")]
        return [step for step in steps if step]

    @cached_property
    def loader(self) -> Sequence[Reaction]:
        usage = loaders.Usage(
            evaluates=self.role is Role.EVAL,
            architecture=self._pipeline.model.architecture,
            has_label_map=bool(self.label_map_path.value),
            mask_type=self.block.value("mask_type") if self.block.value("load_instance_masks") else "",
            loads_keypoints=self.block.value("num_keypoints") > 0,
            crops=any("crop" in step.label for step in self.augmentations),
        )
        return list(loaders.reactions(usage))

    def if_empty(self, *, has_images: bool) -> Outcome:
        if self.role is Role.TRAIN:
            return wrong_result("has no box to learn from") if has_images else TRAINING_HANGS
        return wrong_result("has no box to score, so mAP is -1") if has_images else crashes(NO_BATCH)

    def require_class_list(self) -> None:
        if self.label_map_path.value:
            self._label_maps.read_valid(self.label_map_path)

    def labels(self, categories: Sequence[Category]) -> Sequence[int]:
        return labels_of(categories)

    @property
    def _resizer(self) -> Block:
        resizer = self._pipeline.model.resizer
        if resizer is None:
            raise Unknown("the model has no image resizer", step="add one")
        return resizer

    @property
    def resize(self) -> Resize | None:
        return resize_of(self._resizer) or last_resize(self.geometry)

    @property
    def geometry(self) -> Sequence[Step]:
        return steps_of(self.augmentations, self._resizer)

    # How it batches them.

    @property
    def batching(self) -> Batching:
        section = self._pipeline.train_config if self.role is Role.TRAIN else self._pipeline.eval_config
        return Batching(section.setting("batch_size"), is_per_device=False)

    @property
    def drop_last(self) -> DropLast | None:
        drop_remainder = self.block.setting("drop_remainder")
        if not drop_remainder.value:
            return None
        if self.role is Role.EVAL:
            return DropLast(drop_remainder, crashes(NO_BATCH))
        if epochs := self.block.value("num_epochs"):
            outcome = crashes("OutOfRangeError: End of sequence")
            return DropLast(drop_remainder, outcome, passes=epochs, fix="remove num_epochs")
        return None  # the records are repeated without end

    def count_samples(self, loaded: LoadedCounts) -> int:
        interval: int = max(self.block.value("sample_1_of_n_examples"), 1)
        return math.ceil(loaded.images / interval)

    @property
    def caps(self) -> Sequence[Cap]:
        limit = self.block.setting("max_number_of_boxes")
        limit = replace(limit, name=f"{self.name}.{limit.name}")  # the field in train_config has no effect
        return [Cap(limit, degraded("ignores the other boxes"))]

    @property
    def metric_limit(self) -> TopK | None:
        return metric_limit(self._pipeline.eval_config, self._launch.environment) if self.role is Role.EVAL else None
