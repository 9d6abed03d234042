"""The checkpoints of `load_from` and of a backbone's `init_cfg`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from detcheck.core.errors import Unknown
from detcheck.core.outcome import harmless
from detcheck.core.plan.sources import Input
from detcheck.core.plan.weights import Container, HeadTensor, ShapeProbe, Weights
from detcheck.core.setting import Setting
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.data.splits import Context
from detcheck.frameworks.mmdetection.model import Model, class_count
from detcheck.frameworks.mmdetection.outcomes import crashes, degraded, wrong_result
from detcheck.utils.records import replace

_READ_THE_LOG = "look for mismatched or missing keys in the log of a short run"
_DETECTOR_PARTS = ("backbone.", "neck.", "head.", "bbox_head.", "rpn_head.", "roi_head.", "data_preprocessor.")

# The layer of each head that has one row for each class, and its number of other rows.
_CLASS_LAYERS = {
    **dict.fromkeys(("BBoxHead", "ConvFCBBoxHead", "Shared2FCBBoxHead", "Shared4Conv1FCBBoxHead"), ("fc_cls", 1)),
    **dict.fromkeys(("DeformableDETRHead", "DINOHead"), ("cls_branches.0", 0)),
    **dict.fromkeys(("RTMDetSepBNHead", "RTMDetInsSepBNHead"), ("rtm_cls.0", 0)),
    "ATSSHead": ("atss_cls", 0),
    "DETRHead": ("fc_cls", 1),
    "FCOSHead": ("conv_cls", 0),
    "GFLHead": ("gfl_cls", 0),
    "RetinaHead": ("retina_cls", 0),
    "TOODHead": ("tood_cls", 0),
    "VFNetHead": ("vfnet_cls", 0),
    "YOLOXHead": ("multi_level_conv_cls.0", 0),
}


class Checkpoint(Weights):
    """A file with a whole model."""

    container = Container.STATE_DICT

    def __init__(self, context: Context, model: Model, setting: Setting[str], *, fine_tunes: bool) -> None:
        self.setting = setting
        self.fine_tunes = fine_tunes
        self._context = context
        self._model = model
        self.if_nothing_fits = wrong_result("only logs the names, and loads nothing from the file")
        if fine_tunes:
            self.if_head_differs = harmless("the head is trained from scratch; the log lists the skipped tensors")
            self.if_size_differs = degraded("only logs the skipped and missing tensors, and initializes them randomly")
        else:
            self.if_head_differs = wrong_result("only logs that it skips the head, and continues with a random one")
            self.if_size_differs = wrong_result("only logs that, and continues with random layers")

    @property
    def input(self) -> Input:
        needed = self._context.input(self.setting, self.setting.value)
        return replace(needed, if_missing=crashes(f"FileNotFoundError: {needed.path} can not be found."))

    def fits_model(self, saved: Sequence[str]) -> bool:
        model = self._model.root.child("model")
        if any(name.removeprefix("module.").partition(".")[0] in model.node.entries for name in saved):
            return True
        if model is not self._model.detector or model.spec is None:
            raise Unknown(f"the names of the tensors of {model.kind} are not known", step=_READ_THE_LOG)
        return False

    def loads_into(self, saved: str, name: str) -> bool:
        return saved.removeprefix("module.") == name

    @property
    def _head(self) -> Part:
        heads = self._model.class_heads
        if not heads or heads[0].kind not in _CLASS_LAYERS or self._model.detector.label != "model":
            raise Unknown("the class layer of this head is not known", step=_READ_THE_LOG)
        return heads[0]

    @property
    def outputs(self) -> Setting[int]:
        return class_count(self._head)

    @property
    def head_tensors(self) -> Sequence[HeadTensor]:
        head = self._head
        layer, extra = _CLASS_LAYERS[head.kind]
        if head.get("loss_cls.type") == "SeesawLoss":
            extra = 2
        elif not head.is_a("BBoxHead") and head.is_set("loss_cls"):
            extra = int(not head.get("loss_cls.use_sigmoid", default=not extra))
        anchors = _anchors_per_cell(head)
        name = f"{head.label.removeprefix('model.')}.{layer}.weight"
        return [HeadTensor(name, 0, per_class=anchors, extra=extra * anchors)]

    @property
    def probes(self) -> Sequence[ShapeProbe]:
        return _resnet_probes(self._model.detector.parts("backbone"), "backbone.")


class Pretrained(Checkpoint):
    """The file in the `init_cfg` of the backbone. With a `prefix`, only the tensors below that name are loaded."""

    def __init__(self, context: Context, model: Model, setting: Setting[str], prefix: object = None) -> None:
        super().__init__(context, model, setting, fine_tunes=True)
        self._prefix = f"{prefix.rstrip('.')}." if isinstance(prefix, str) else ""
        self._backbone = model.detector.child("backbone")
        if self._prefix:
            self.if_nothing_fits = crashes(f"AssertionError: {self._prefix} is not in the pretrained model")

    def fits_model(self, saved: Sequence[str]) -> bool:
        if not self._backbone.is_a("ResNet", "CSPNeXt", "CSPDarknet", "Darknet", "MobileNetV2"):
            return True  # others, such as Swin, have their own code to find their tensors
        if self._prefix:
            return any(name.startswith(self._prefix) for name in saved)
        return any(not name.removeprefix("module.").startswith(_DETECTOR_PARTS) for name in saved)

    def fix_for_foreign(self, saved: Sequence[str]) -> str:
        if not self._prefix and any(name.startswith("backbone.") for name in saved):
            return "it is a whole model: add prefix='backbone.' to init_cfg, or name the file in load_from"
        return ""

    @property
    def outputs(self) -> Setting[int]:
        return Setting("the classes of a backbone", 0, self.setting.place)

    @property
    def head_tensors(self) -> Sequence[HeadTensor]:
        return []

    @property
    def probes(self) -> Sequence[ShapeProbe]:
        return _resnet_probes([self._backbone], self._prefix)


def initial_weights(context: Context, model: Model) -> Iterator[Checkpoint]:
    """Yield the files with which the detector and its backbone are initialized. `pretrained` is the older key."""
    detector = model.detector
    for owner in (detector, *detector.parts("backbone")):
        if isinstance(owner.get("pretrained"), str):
            yield Pretrained(context, model, owner.setting("pretrained", str))
        for init_cfg in owner.parts("init_cfg"):
            if init_cfg.kind != "Pretrained" or not isinstance(init_cfg.get("checkpoint"), str):
                continue
            setting = init_cfg.setting("checkpoint", str)
            if owner is not detector:
                yield Pretrained(context, model, setting, init_cfg.get("prefix"))
            elif not init_cfg.is_set("prefix"):
                yield Checkpoint(context, model, setting, fine_tunes=True)


def _anchors_per_cell(head: Part) -> int:
    if head.kind != "RetinaHead" and head.get("anchor_generator.type") != "AnchorGenerator":
        return 1
    generator = head.child("anchor_generator")
    scales = generator.value("scales", list) if generator.is_set("scales") else None
    return len(generator.value("ratios", list)) * (len(scales) if scales else generator.value("scales_per_octave", int))


def _resnet_probes(backbones: Sequence[Part], prefix: str) -> list[ShapeProbe]:
    """The first kernel tells the blocks of ResNet-18 and 34 from those of the deeper ones."""
    depths = [backbone.setting("depth", int) for backbone in backbones if backbone.kind == "ResNet"]
    name = f"{prefix}layer1.0.conv1.weight"
    return [ShapeProbe(name, 2, 3 if depth.value < 50 else 1, depth, is_pretrained=True) for depth in depths]
