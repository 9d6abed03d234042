"""One name of `DATASETS.TRAIN` or `DATASETS.TEST`."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from detcheck.findings import Outcome, Place, Unknown
from detcheck.frameworks.detectron2 import loaders
from detcheck.frameworks.detectron2.catalog import Catalog, Loader, Registration
from detcheck.frameworks.detectron2.outcomes import crash, loss, wrong
from detcheck.frameworks.detectron2.settings import Settings
from detcheck.plan import Category, Input, Reaction, Role, Setting, Source, Split


class NamedSplit(Split):
    def __init__(self, name: str, role: Role, place: Place, opened: bool, settings: Settings, catalog: Catalog) -> None:
        self.name, self.role, self.place, self.opened = name, role, place, opened
        self._settings, self._catalog = settings, catalog

    @cached_property
    def registration(self) -> Registration:
        return self._catalog.lookup(self.name)

    @property
    def source(self) -> Source:
        source = self.registration.source
        if source is None:
            raise Unknown(f"the labels of {self.name} are of a kind that is not read")
        if "://" in source.annotations:
            raise Unknown(f"{source.annotations} is a URL, which is never fetched")
        return source

    @property
    def inputs(self) -> Sequence[Input]:
        source = self.source
        missing = crash("FileNotFoundError: [Errno 2] No such file or directory")
        paths = {} if source.records else {"annotation file": source.annotations, "image folder": source.images}
        return [
            Input(Setting(f"the {kind} of {self.name}", path, self.place), path, kind == "image folder", missing)
            for kind, path in paths.items()
            if path
        ]

    @cached_property
    def _usage(self) -> loaders.Usage:
        settings = self._settings
        stock = settings.has_stock_mapper
        filters_keypoints = stock and bool(settings["MODEL.KEYPOINT_ON"])
        maps_masks = stock and bool(settings["MODEL.MASK_ON"])
        return loaders.Usage(
            loader=self.registration.loader,
            trains=self.role is Role.TRAIN,
            built_in=self.registration.built_in,
            allows_repeated_ids="minival" in self.source.annotations,
            stock_mapper=stock,
            keeps_empty=not settings["DATALOADER.FILTER_EMPTY_ANNOTATIONS"],
            maps_masks=maps_masks,
            masks=maps_masks and settings.has_roi_heads,
            bitmasks=settings["INPUT.MASK_FORMAT"] != "polygon",
            keypoints=filters_keypoints and settings.has_roi_heads,
            needs_keypoints=filters_keypoints and bool(settings["MODEL.ROI_KEYPOINT_HEAD.MIN_KEYPOINTS_PER_IMAGE"]),
        )

    @property
    def loader(self) -> Sequence[Reaction]:
        return list(loaders.loader(self._usage))

    @property
    def evaluator(self) -> Sequence[Reaction]:
        scores_boxes = self.role is Role.EVAL and self._usage.stock_mapper and self._settings.classes
        return list(loaders.evaluator(self._usage)) if scores_boxes else []

    @property
    def limit(self) -> None:
        return None

    @property
    def is_scored_as_coco(self) -> bool:
        return self.role is Role.EVAL and self.registration.loader in (Loader.COCO, Loader.FUNCTION)

    def if_empty(self, has_images: bool) -> Outcome:
        if not has_images:
            return crash(f"{loaders.EMPTY} or: No valid data found")
        return (wrong if self.role is Role.TRAIN else loss)("has no object to learn from or to score against")

    def if_unparsable(self, error: str) -> Outcome:
        return crash(error)

    def labels(self, categories: Sequence[Category]) -> Sequence[int]:
        """The rank of each id among all that are listed, used or not."""
        ids: list[Any] = [category.id for category in categories]
        try:
            ranked = sorted(ids)
        except TypeError:
            raise Unknown(f"the category ids of {self.name} cannot be sorted") from None
        return [bisect_right(ranked, one) - 1 for one in ids]
