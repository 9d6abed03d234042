"""The label images of a dataset, and what the loader, the mapper and the evaluators do about their defects."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from detcheck.core.defects import Defect as D
from detcheck.core.errors import Unknown
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.plan.sources import Category, DatasetFiles, Format, Input, Source
from detcheck.core.plan.splits import Reaction, Role, Split
from detcheck.frameworks.common.reactions import Reactions, skips
from detcheck.frameworks.detectron2.data import loaders
from detcheck.frameworks.detectron2.data.catalog import Loader, Scorer
from detcheck.frameworks.detectron2.data.splits import NamedSplit
from detcheck.frameworks.detectron2.outcomes import OUTCOMES, crashes, degraded, wrong_result
from detcheck.utils.records import replace

_REACT = Reactions(OUTCOMES)
_crashes = _REACT.crashes
_NOT_FOUND = "FileNotFoundError: [Errno 2] No such file or directory"
_UNDECODABLE = "PIL.UnidentifiedImageError or OSError, on that file"
_OTHER_SHAPE = "ValueError: operands could not be broadcast together, in SemSegEvaluator"
_NOT_THERE_YET = (D.FILE_MISSING, D.LABEL_MAP_MISSING, D.NO_LABEL_MAP, D.LABEL_MAP_OF_OTHER_IMAGE)
_PREPARE_CITYSCAPES = "create the labelTrainIds files with createTrainIdLabelImgs.py of cityscapesScripts"
_ADD_KEY = 'give each dict a "sem_seg_file_name"'
_BY_ORDER = "pairs two folders with equally many files in sorted order"
_LABEL_IMAGE_SUFFIXES = ("png", "tif", "tiff", "bmp")
_LOSSY = "JPEG compression has changed the values, above all at the borders between classes"


def label_splits(splits: Iterable[NamedSplit]) -> list[LabelSplit]:
    """Return the sets of label images that are read for these datasets."""
    found = []
    for split in splits:
        if not split.opened:
            continue
        try:
            source = split.registration.label_maps if split.label_source else None
            if source:
                found.append(LabelSplit(split, source))
            panoptic = split.registration.panoptic
            if panoptic and panoptic != source and Scorer.PANOPTIC in split.scorers:
                found.append(LabelSplit(split, panoptic))
        except Unknown:
            continue  # the checks of the dataset report the reason
    return found


class LabelSplit(Split):
    """The label images of one dataset."""

    opened = True

    def __init__(self, dataset: NamedSplit, source: Source) -> None:
        self.name = dataset.name
        self.role = dataset.role
        self.place = dataset.place
        self.dataset = dataset
        self._source = source  # as it is registered

    @property
    def source(self) -> Source:
        return self.dataset.with_json_encoding(self._source)

    @property
    def files(self) -> DatasetFiles | None:
        files = super().files
        if files and self.dataset.registration.built_in:
            return DatasetFiles((f"<{self.name}>",), classes=self._source.format.value)
        return files

    @property
    def has_objects(self) -> bool:
        return False

    @property
    def is_loaded(self) -> bool:
        """Whether the dicts of the dataset name these files. If not, only an evaluator reads them."""
        return self._source == self.dataset.registration.label_maps

    @property
    def inputs(self) -> Sequence[Input]:
        source = self._source
        layout = source.label_maps
        if source.records or layout is None:
            return []
        inputs = list(self.dataset.inputs) if layout.objects else []
        if source.format is Format.PANOPTIC:
            inputs.append(self.dataset.input("panoptic file", source.annotations, is_folder=False))
            inputs.append(self.dataset.input("panoptic folder", layout.folder, is_folder=True))
        else:
            inputs.append(self.dataset.input("label folder", layout.folder, is_folder=True))
        if self.is_loaded:
            inputs.append(self.dataset.input("image folder", source.images, is_folder=True))
        return inputs

    def if_empty(self, *, has_images: bool) -> Outcome:
        return crashes(loaders.EMPTY)

    def labels(self, categories: Sequence[Category]) -> Sequence[int]:
        return []

    @property
    def loader(self) -> Sequence[Reaction]:
        if not self.is_loaded:
            return []
        reactions = list(self._listing())
        if self.dataset.handling.maps:
            reactions += self._mapping()
        if self.dataset.registration.may_get_images:
            return [reaction for reaction in reactions if reaction.defect not in _NOT_THERE_YET]
        return reactions

    def _listing(self) -> Iterator[Reaction]:
        """`load_sem_seg`, `merge_to_panoptic` and `load_coco_panoptic_json`."""
        registration = self.dataset.registration
        yield _crashes(D.PANOPTIC_ID_NOT_INTEGER, "ValueError: invalid literal for int() with base 10")
        if registration.loader is Loader.COCO:
            for defect in (D.IMAGE_NOT_PAIRED, D.NO_LABEL_MAP):
                yield _crashes(defect, "KeyError or AssertionError, in merge_to_panoptic")
        elif registration.loader is Loader.CITYSCAPES:
            yield _crashes(
                D.IMAGE_NOT_PAIRED, "AssertionError, on that name", "keep only the dataset's own files there"
            )
        elif registration.loader is Loader.SEM_SEG:
            # The subsets of the built-in datasets are made by leaving out label images.
            left_out = None if self.name.startswith("coco_2017_val_100") else degraded("leaves those images out")
            for defect in (D.IMAGE_NOT_PAIRED, D.NO_LABEL_MAP):
                yield Reaction(defect, left_out, drops=True)
        if self.dataset.drops_empty_images:
            yield skips(D.NO_OBJECTS)

    def _mapping(self) -> Iterator[Reaction]:
        dataset = self.dataset
        if not dataset.has_objects:
            yield _crashes(D.FILE_MISSING, _NOT_FOUND)
            if dataset.has_default_mapper:
                yield from dataset.image_reactions
        is_cityscapes = dataset.registration.loader is Loader.CITYSCAPES
        yield _crashes(D.LABEL_MAP_MISSING, _NOT_FOUND, _PREPARE_CITYSCAPES if is_cityscapes else "")
        yield from self._opening() if dataset.has_default_mapper else self._with_doubt(self._opening())
        if self.role is Role.TRAIN and dataset.is_for_semantic_head:
            yield Reaction(D.LABEL_MAP_OF_OTHER_IMAGE, wrong_result(f"{_BY_ORDER}, and trains on the wrong labels"))
            yield Reaction(D.LABEL_MAP_JPEG, degraded(_LOSSY))
            yield from _read_as_gray() if dataset.has_default_mapper else _segments()

    def _opening(self) -> Iterator[Reaction]:
        if not self.dataset.handling.accepts_truncated_images:
            yield _crashes(D.LABEL_MAP_UNREADABLE, _UNDECODABLE)
        if self._source.format is Format.LABEL_MAPS:
            yield _crashes(D.LABEL_MAP_SIZE_DIFFERS, "AssertionError, when the label image is resized")

    def _with_doubt(self, reactions: Iterable[Reaction]) -> Iterator[Reaction]:
        """Yield the reactions as warnings, because the user's code may take the place of Detectron2's."""
        layout = self._source.label_maps
        if layout is None or self._source.records or not layout.suffix.lower().endswith(_LABEL_IMAGE_SUFFIXES):
            return  # files such as .npy are certainly read in another way
        for reaction in reactions:
            if reaction.outcome and reaction.outcome.severity is Severity.ERROR:
                yield replace(reaction, outcome=unless_converted(reaction.outcome))

    @property
    def evaluator(self) -> Sequence[Reaction]:
        if self.dataset.scorers:
            return self._scoring(self.dataset.scorers)
        return list(self._with_doubt(self._scoring(self.dataset.likely_scorers)))

    def _scoring(self, scorers: frozenset[Scorer]) -> list[Reaction]:
        if self._source == self.dataset.registration.panoptic:
            return list(_panoptic_evaluator()) if Scorer.PANOPTIC in scorers else []
        if Scorer.SEMANTIC not in scorers:
            return []
        if self._source.records:
            return [_crashes(D.NO_LABEL_MAP, "KeyError: 'sem_seg_file_name'", _ADD_KEY), *_semantic_evaluator()]
        return list(_semantic_evaluator())


def unless_converted(outcome: Outcome) -> Outcome:
    """Return a warning in place of an outcome that the user's own code may prevent."""
    return Outcome(Severity.WARNING, f"unless your own code changes the labels, {outcome.consequence}")


def _read_as_gray() -> Iterator[Reaction]:
    """`DatasetMapper`, which converts every label image to 8-bit gray."""
    yield _crashes(D.NO_LABEL_MAP, "KeyError: 'sem_seg', or an AssertionError or TypeError in the model", _ADD_KEY)
    brightness = "IndexError: Target is out of bounds, or a wrong class, because the brightness of a color is its label"
    yield _crashes(D.LABEL_MAP_IN_COLOR, brightness)
    yield _crashes(D.LABEL_MAP_PALETTE, brightness)
    yield Reaction(D.LABEL_MAP_OVER_8_BITS, wrong_result("reads every value above 255 as 255"))


def _segments() -> Iterator[Reaction]:
    """A mapper for panoptic datasets, which takes the pixels with the id of each segment as its mask."""
    yield Reaction(
        D.NO_SEGMENT_DRAWN, degraded("all their masks are empty, unless your mapper reads ids in another way")
    )
    yield Reaction(D.SEGMENT_NOT_DRAWN, degraded("the mask of that segment is empty"))
    yield Reaction(D.SEGMENT_NOT_LISTED, degraded("those pixels belong to no class"))


def _semantic_evaluator() -> Iterator[Reaction]:
    """`SemSegEvaluator`, which reads the values as they are stored."""
    yield _crashes(D.LABEL_MAP_MISSING, _NOT_FOUND)
    yield _crashes(D.LABEL_MAP_UNREADABLE, _UNDECODABLE)
    yield Reaction(D.LABEL_MAP_OF_OTHER_IMAGE, wrong_result(f"{_BY_ORDER}, and scores against the wrong labels"))
    for defect in (D.LABEL_MAP_IN_COLOR, D.LABEL_MAP_CHANNELS):
        yield _crashes(defect, _OTHER_SHAPE)
    yield Reaction(
        D.LABEL_MAP_GRAY_PALETTE, degraded("scores against the palette indices, while training reads the grays")
    )
    yield Reaction(D.LABEL_MAP_JPEG, degraded(_LOSSY))


def _panoptic_evaluator() -> Iterator[Reaction]:
    """`COCOPanopticEvaluator`, which passes the files to panopticapi."""
    yield _crashes(D.LABEL_MAP_MISSING, _NOT_FOUND)
    yield _crashes(D.LABEL_MAP_UNREADABLE, _UNDECODABLE)
    yield _crashes(D.PANOPTIC_MAP_NOT_RGB, "TypeError, in rgb2id")
    yield _crashes(D.INCOMPLETE_SEGMENT, "KeyError: 'id', 'area' or 'iscrowd'")
    yield _crashes(D.LABEL_MAP_SIZE_DIFFERS, "ValueError: operands could not be broadcast together, in pq_compute")
    yield Reaction(D.NO_SEGMENT_DRAWN, wrong_result("counts all their segments as missed, so a good model gets PQ 0"))
    yield Reaction(D.SEGMENT_NOT_DRAWN, degraded("counts that segment as missed, which lowers PQ"))
    yield Reaction(D.SEGMENT_NOT_LISTED, degraded("counts a prediction on those pixels as false, which lowers PQ"))
