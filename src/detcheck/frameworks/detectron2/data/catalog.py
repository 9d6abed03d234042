"""Looks up a dataset by its name, among the built-in datasets and those of `--dataset`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.core.plan.sources import Format, LabelMaps, Source
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.data.edited_copy import EditedCopy, edited_copy
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

_COCO_SETS = {  # the image folder, and the end of the annotation file's name
    "2014_train": ("train2014", "train2014"),
    "2014_val": ("val2014", "val2014"),
    "2014_minival": ("val2014", "minival2014"),
    "2014_minival_100": ("val2014", "minival2014_100"),
    "2014_valminusminival": ("val2014", "valminusminival2014"),
    "2017_train": ("train2017", "train2017"),
    "2017_val": ("val2017", "val2017"),
    "2017_val_100": ("val2017", "val2017_100"),
}
_COCO = regex(rf"(keypoints_)?coco_({'|'.join(_COCO_SETS)})")
_PANOPTIC = regex(r"coco_(2017_(?:train|val|val_100))_panoptic(_separated|_stuffonly)?")
_LVIS = regex(r"lvis_v(1|0\.5)_(train|val)|lvis_v0\.5_(val_rand_100|(train|val)_cocofied)")
_VOC = regex(r"voc_(2007|2012(?!_test))_(trainval|train|val|test)")
_ADE20K = {"ade20k_sem_seg_train": "training", "ade20k_sem_seg_val": "validation"}
_ADE20K_FOLDERS = ("annotations_detectron2", "images")
_CITYSCAPES = regex(r"cityscapes_fine_sem_seg_(train|val|test)")
_UNREAD = regex(  # the datasets whose labels are not read
    r"coco_2017_test(-dev)?|lvis_v(1|0\.5)_test\w*|cityscapes_fine_(instance_seg_(train|val|test)|panoptic_(train|val))"
)


class Loader(Enum):
    """The function that reads the annotations."""

    COCO = "load_coco_json"
    LVIS = "load_lvis_json"
    VOC = "load_voc_instances"
    SEM_SEG = "load_sem_seg"
    PANOPTIC = "load_coco_panoptic_json"
    CITYSCAPES = "load_cityscapes_semantic"
    FUNCTION = "the user's own function"


class Scorer(str, Enum):
    """An evaluator whose behavior is known, apart from `COCOEvaluator`."""

    SEMANTIC = "SemSegEvaluator"
    PANOPTIC = "COCOPanopticEvaluator"
    VOC = "PascalVOCDetectionEvaluator"


UNMODELED_ARGUMENTS = {"ignore_label", "sem_seg_loading_fn"}  # a `Scorer` with one of these reads labels in its own way


@dataclass(frozen=True)
class Registration:
    """What is registered under the name of a dataset."""

    loader: Loader
    source: Source | None  # of its objects; None if it has none, or if they are not read
    built_in: bool = False
    thing_count: int | None = None  # the number of classes that the metadata of a built-in name requires
    stuff_count: int | None = None
    keypoint_count: int | None = None
    metadata: Mapping[str, Any] | None = field(default=None, compare=False)  # known for a live cfg and a script
    places: Mapping[str, Place] = field(default_factory=dict, compare=False)  # where a script gives its files and names
    why_unread: str = ""  # why there is no source
    step: str = steps.CHECK_LIVE  # what the user can do to get it read
    may_arrive: str = ""  # why its annotation file may be missing before the script starts
    images_may_arrive: str = ""  # the same for its image folder
    may_get_images: bool = False  # the script fetches files, and so perhaps the images that are missing
    label_maps: Source | None = None  # the label images that its dicts name
    panoptic: Source | None = None  # what `COCOPanopticEvaluator` reads
    evaluator_type: str = ""  # from which `train_net.py` chooses the evaluators

    def unread(self, why: str) -> Registration:
        """Return a copy whose files are not known."""
        return replace(self, source=None, label_maps=None, panoptic=None, why_unread=why)


class Unregistered(Unknown):
    """Raised for a name that is certainly not registered."""

    def __init__(self, reason: str, removed_at: Place | None = None) -> None:
        super().__init__(reason)
        self.removed_at = removed_at


class Catalog:
    """The datasets that are known without reading the user's code."""

    is_left_to_script = False  # it holds what a LazyConfig registers, and only the training script can add to it

    def __init__(self, launch: Launch) -> None:
        self.environment = launch.environment
        self._supplied = launch.datasets

    @property
    def names(self) -> list[str]:
        return list(self._supplied)

    def lookup(self, name: str) -> Registration:
        """Return what a name stands for. Raises `Unknown` if the user's code may register it."""
        if name in self._supplied:
            return Registration(Loader.COCO, Source(Format.COCO, *self._supplied[name]))
        if found := built_in(name, os.path.expanduser(self.environment.variable("DETECTRON2_DATASETS") or "")):
            return as_in_copy(found, name, edited_copy(self.environment))
        if not name:
            raise Unregistered("a dataset has no name")
        raise Unknown(f"your code may register {name}", step=steps.pass_dataset(name))


def built_in(name: str, root: str = "") -> Registration | None:
    """Return the dataset that Detectron2 itself registers under this name, if there is one."""
    root = root or os.path.expanduser(os.environ.get("DETECTRON2_DATASETS", "datasets"))
    if panoptic := _PANOPTIC.fullmatch(name):
        return _coco_panoptic(root, panoptic[1], panoptic[2])
    if coco := _COCO.fullmatch(name):
        if coco[1]:
            source = _coco_source(root, "person_keypoints", coco[2])
            return Registration(Loader.COCO, source, built_in=True, thing_count=1, keypoint_count=17)
        return Registration(Loader.COCO, _coco_source(root, "instances", coco[2]), built_in=True, thing_count=80)
    if _LVIS.fullmatch(name):
        source = Source(Format.COCO, os.path.join(root, f"lvis/{name}.json"), os.path.join(root, "coco"))
        return Registration(Loader.LVIS, source, built_in=True)
    if voc := _VOC.fullmatch(name):
        source = voc_source(os.path.join(root, f"VOC{voc[1]}"), voc[2])
        return Registration(Loader.VOC, source, built_in=True, evaluator_type="pascal_voc")
    if name in _ADE20K:
        folders = (os.path.join(root, "ADEChallengeData2016", kind, _ADE20K[name]) for kind in _ADE20K_FOLDERS)
        return _semantic(Loader.SEM_SEG, semantic_source(*folders), classes=150)
    if cityscapes := _CITYSCAPES.fullmatch(name):
        folder, images = (os.path.join(root, "cityscapes", kind, cityscapes[1]) for kind in ("gtFine", "leftImg8bit"))
        layout = LabelMaps(folder, "gtFine_labelTrainIds.png", "leftImg8bit.png", has_subfolders=True)
        source = Source(Format.LABEL_MAPS, folder, images, label_maps=layout)
        return replace(_semantic(Loader.CITYSCAPES, source, classes=19), evaluator_type="cityscapes_sem_seg")
    if _UNREAD.fullmatch(name):
        return Registration(Loader.FUNCTION, None, built_in=True, step=steps.TRY_TRAINING)
    return None


def is_redefined(name: str, copy: EditedCopy) -> bool:
    """Return whether the user's copy has removed a built-in dataset of COCO or VOC, or has other files for it."""
    if coco := _COCO.fullmatch(name):
        images, ending = _COCO_SETS[coco[2]]
        task = "person_keypoints" if coco[1] else "instances"
        return copy.has_other_row(name, f"coco/{images}", f"coco/annotations/{task}_{ending}.json")
    if voc := _VOC.fullmatch(name):
        return copy.has_other_row(name, f"VOC{voc[1]}", voc[2])
    return False


def as_in_copy(found: Registration, name: str, copy: EditedCopy) -> Registration:
    """Return a built-in dataset with the changes that the user's copy has made to it."""
    if copy.has_other_root or is_redefined(name, copy):
        step = steps.pass_dataset(name) if found.loader is Loader.COCO else steps.CHECK_LIVE
        return replace(found.unread(f"your copy of Detectron2 has changed {name} in builtin.py"), step=step)
    if found.loader is Loader.VOC and copy.has_unknown_voc_classes:
        return replace(
            found.unread(f"your copy of Detectron2 may have other classes for {name}"), step=steps.CHECK_LIVE
        )
    if found.loader is Loader.VOC and found.source and copy.voc_classes:
        return replace(found, source=replace(found.source, class_names=copy.voc_classes))
    if found.thing_count and copy.has_other_coco_classes:
        return replace(found, thing_count=None)
    return found


def voc_source(folder: str, split: str) -> Source:
    """Return the files that `load_voc_instances` reads."""
    return Source(Format.VOC_SET, f"{folder}/ImageSets/Main/{split}.txt", folder)


def semantic_source(
    folder: str, images: str, suffix: str = "png", image_suffix: str = "jpg", *, objects: str = ""
) -> Source:
    """Return the files that `load_sem_seg` reads. `objects` is the COCO file that they are merged with, if any."""
    layout = LabelMaps(folder, suffix, image_suffix, objects=objects)
    return Source(Format.LABEL_MAPS, folder, images, label_maps=layout)


def panoptic_source(file: str, folder: str, images: str) -> Source:
    """Return the files of a dataset in COCO's panoptic format."""
    return Source(Format.PANOPTIC, file, images, label_maps=LabelMaps(folder))


def _semantic(loader: Loader, source: Source, *, classes: int) -> Registration:
    return Registration(loader, None, built_in=True, stuff_count=classes, label_maps=source, evaluator_type="sem_seg")


def _coco_panoptic(root: str, subset: str, variant: str | None) -> Registration:
    objects = _coco_source(root, "instances", subset)
    _, ending = _COCO_SETS[subset]
    stuff = os.path.join(root, f"coco/panoptic_stuff_{ending}")
    if variant == "_stuffonly":
        return _semantic(Loader.SEM_SEG, semantic_source(stuff, objects.images), classes=54)
    file = os.path.join(root, f"coco/annotations/panoptic_{ending}.json")
    panoptic = panoptic_source(file, os.path.join(root, f"coco/panoptic_{ending}"), objects.images)
    common = Registration(Loader.PANOPTIC, None, built_in=True, panoptic=panoptic, evaluator_type="coco_panoptic_seg")
    if variant is None:
        return replace(common, stuff_count=133, label_maps=panoptic)
    semantic = semantic_source(stuff, objects.images, objects=objects.annotations)
    return replace(common, loader=Loader.COCO, source=objects, thing_count=80, stuff_count=54, label_maps=semantic)


def _coco_source(root: str, task: str, subset: str) -> Source:
    images, ending = _COCO_SETS[subset]
    annotations = os.path.join(root, f"coco/annotations/{task}_{ending}.json")
    return Source(Format.COCO, annotations, os.path.join(root, "coco", images))
