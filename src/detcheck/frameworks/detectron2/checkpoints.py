"""What `DetectionCheckpointer` loads into a model, and what a file of the model zoo is known to contain."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from detcheck.core.errors import Unknown
from detcheck.core.plan.pixels import Normalization
from detcheck.core.plan.sources import Input
from detcheck.core.plan.weights import Container, HeadTensor, ShapeProbe, Shapes, Weights
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2 import layers, steps
from detcheck.frameworks.detectron2.config.resolver import YacsConfig
from detcheck.frameworks.detectron2.knowledge.classes import RES4_BLOCKS
from detcheck.frameworks.detectron2.outcomes import crashes, degraded, harmless, wrong_result
from detcheck.frameworks.detectron2.settings.base import Settings
from detcheck.frameworks.detectron2.settings.keys import Branch, Key
from detcheck.frameworks.detectron2.settings.yacs import YacsSettings
from detcheck.utils.patterns import regex
from detcheck.weights.pickles import value_at

Zoo = Callable[[str], YacsConfig | None]  # returns a config of the model zoo, by its path under configs/
BRANCH_PREFIXES = {Branch.MASK: "roi_heads.mask_head.", Branch.KEYPOINT: "roi_heads.keypoint_head."}

_CONTAINERS = {"pkl": Container.MODEL_ARRAYS, "safetensors": Container.SAFETENSORS}
_PUBLISHER = r"(?:detectron2://|https://dl\.fbaipublicfiles\.com/detectron2/)"
_ZOO_MODEL = regex(_PUBLISHER + r"([\w.-]+/[\w.-]+)/\d+/model_final_\w+\.pkl")
_IMAGENET = regex(rf"(?:{_PUBLISHER}|catalog://)ImageNetPretrained/\w+/[RX]-(\d+)(?:-(\d+)x(\d+)d)?[\w.-]*")
_TENSOR_NAME = regex(
    r"(module\.)?(backbone\.(bottom_up\.|stem\.|res\d|fpn_|top_block)|(roi_heads|proposal_generator|sem_seg_head)\."
    r"|head\.(cls|bbox)_)|stem\.|res\d[._]|conv1_w$|(cls_score|bbox_pred)_w$"
)
HEURISTICS = "?matching_heuristics=True"  # the main branch accepts this after a path
_DENSE_BOXES = "head.bbox_pred.weight"
_CAFFE2_NAMES = {"cls_score_w": "cls_score.weight", "res2_0_branch2a_w": layers.BOTTLENECK}


class Checkpoint(Weights):
    """A file or URL that `DetectionCheckpointer` loads."""

    normalization: Normalization | None = None  # of the training that writes it, if that is in the same script

    def __init__(
        self, setting: Setting[str], settings: Settings, zoo: Zoo, *, fine_tunes: bool, may_arrive: str = ""
    ) -> None:
        self.setting = setting
        self.fine_tunes = fine_tunes
        self._settings = settings
        self._may_arrive = may_arrive
        self._path = setting.value.removesuffix(HEURISTICS)
        self._uses_heuristics = setting.value.endswith(HEURISTICS)
        self.container = _CONTAINERS.get(self._path.rpartition(".")[2], Container.TORCH)
        self.published = _published_shapes(self._path, zoo)
        if fine_tunes:
            self.if_head_differs = harmless("the head is trained from scratch; the log lists the skipped tensors")
            self.if_nothing_fits = wrong_result("only logs the names, and trains from random weights")
            self.if_size_differs = degraded("only logs the skipped and missing tensors, and initializes them randomly")
        else:
            self.if_head_differs = wrong_result("only logs that it skips the head, and continues with a random one")
            self.if_nothing_fits = wrong_result("only logs that, and continues with random layers")
            self.if_size_differs = self.if_nothing_fits

    @property
    def input(self) -> Input:
        path = self._path
        if "://" in path and self.published is None:
            reason = f"{path} is a URL outside the model zoo, and is never fetched"
            raise Unknown(reason, step=f"download it, and set {self.setting.name} to that file")
        if path:
            if_missing = crashes(f"AssertionError: Checkpoint {path} not found!")
        else:
            if_missing = wrong_result("uses random weights")
        return Input(self.setting, path, is_folder=False, if_missing=if_missing, may_arrive=self._may_arrive)

    @property
    def outputs(self) -> Setting[int]:
        return _class_count(self._settings)

    @property
    def head_tensors(self) -> Sequence[HeadTensor]:
        self._settings.require_whole_model()
        return [_head_tensor(self._settings)]

    @property
    def probes(self) -> Sequence[ShapeProbe]:
        self._settings.require_whole_model()
        return list(_probes(self._settings))

    def keeps_layout(self, shapes: Shapes) -> bool:
        boxes = shapes.get(_DENSE_BOXES)
        return not boxes or boxes[0] == 4 * self._settings.anchors_per_cell

    def loads_into(self, saved: str, name: str) -> bool:
        saved = _CAFFE2_NAMES.get(saved, saved.removeprefix("module."))
        return f".{name}".endswith(f".{saved}")

    def matches_by_suffix(self, content: object) -> bool:
        """Return whether a name in the file, whose pickle has this content, need only be the end of the model's."""
        if self.published is not None or self._uses_heuristics or self.container is Container.SAFETENSORS:
            return True
        is_from_caffe2 = self.container is Container.MODEL_ARRAYS and value_at(content, "__author__") is None
        return is_from_caffe2 or self._path.endswith(".pyth") or bool(value_at(content, "matching_heuristics"))

    def fits_model(self, saved: Sequence[str]) -> bool:
        if any(map(_TENSOR_NAME.match, saved)):
            return True
        if self._settings.additions or self._uses_heuristics or self._path.endswith(".pyth"):
            step = "look for skipped or missing tensors in the log of a short run"
            raise Unknown("the names of this model's tensors are not known", step=step)
        return False


def shapes_of(settings: Settings) -> Shapes:
    """Return the tensors that the checks look at, as a checkpoint of this model has them."""
    try:
        shapes = _last_block(settings.resnet_depth.value, layers.resnet_prefix(settings))
    except Unknown:
        shapes = {}  # the heads on the user's own backbone are still compared
    for branch, prefix in BRANCH_PREFIXES.items():
        if settings.branch(branch).value:
            shapes[f"{prefix}weight"] = ()
    for probe in _probes(settings):
        sizes = [*shapes.get(probe.name, ()), 0, 0][:2]
        sizes[probe.axis] = probe.size
        shapes[probe.name] = tuple(sizes if sizes[1] else sizes[:1])
    for layer in layers.optional_layers(settings):
        if layer.is_built:
            shapes.setdefault(layer.part + layer.name, ())
    try:
        classes = _class_count(settings).value
        head = _head_tensor(settings)
    except Unknown:
        return shapes  # its head is not compared
    return {**shapes, head.name: (head.per_class * classes + head.extra,)}


def _published_shapes(url: str, zoo: Zoo) -> Shapes | None:
    """Return the content of a file of the model zoo, which follows from the config that it was trained with."""
    if backbone := _IMAGENET.fullmatch(url):
        width = int(backbone[2] or 1) * int(backbone[3] or 64)  # a ResNeXt has its groups and their width in its name
        shapes = _last_block(int(backbone[1]), prefix="")
        return {**shapes, layers.BOTTLENECK: (width,)} if shapes else None
    model = _ZOO_MODEL.fullmatch(url)
    config = zoo(f"{model[1]}.yaml") if model else None
    return shapes_of(YacsSettings(config)) if config else None


def _last_block(depth: int, prefix: str) -> Shapes:
    return {f"{prefix}res4.{RES4_BLOCKS[depth] - 1}.conv1.weight": ()} if depth in RES4_BLOCKS else {}


def _class_count(settings: Settings) -> Setting[int]:
    if classes := settings.classes:
        return classes
    if settings.has_semantic_head:
        return settings.get(Key.SEMANTIC_CLASSES, int)
    raise Unknown("a proposal network has no classes", step=steps.TRY_TRAINING)


def _head_tensor(settings: Settings) -> HeadTensor:
    if settings.has_dense_head:
        return HeadTensor("head.cls_score.weight", 0, per_class=settings.anchors_per_cell or 1)
    if not settings.has_roi_heads:
        return HeadTensor("sem_seg_head.predictor.weight", 0)
    is_cascade = settings.builtin_class(Key.ROI_HEADS) == "CascadeROIHeads"
    predictor = "box_predictor.0" if is_cascade else "box_predictor"
    return HeadTensor(f"roi_heads.{predictor}.cls_score.weight", 0, extra=1)


def _probes(settings: Settings) -> Iterator[ShapeProbe]:
    if settings.has_roi_heads and settings.branch(Branch.KEYPOINT).value:
        keypoints = settings.get(Key.KEYPOINT_COUNT, int)
        yield ShapeProbe("roi_heads.keypoint_head.score_lowres.weight", 1, keypoints.value, keypoints)
    if settings.architecture == "FCOS":
        yield ShapeProbe(_DENSE_BOXES, 0, 4, settings.get(Key.ARCHITECTURE))
    elif settings.has_default_anchors:
        generator = settings.anchor_generator
        if settings.has_dense_head:
            yield ShapeProbe(_DENSE_BOXES, 0, 4 * generator.anchors_per_cell, generator.aspect_ratios)
        else:
            objectness = "proposal_generator.rpn_head.objectness_logits.weight"
            yield ShapeProbe(objectness, 0, generator.anchors_per_cell, generator.aspect_ratios)
    yield from layers.width_probes(settings)
