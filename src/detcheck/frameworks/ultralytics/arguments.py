"""The arguments of one call or command, with their defaults, and what Ultralytics requires of their values."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

from detcheck.config.literals import literal_value
from detcheck.config.nodes import Node
from detcheck.config.unknown import UNKNOWN
from detcheck.core.component import Advice, Component
from detcheck.core.constraints.table import Constraint, ConstraintTable
from detcheck.core.constraints.types import ValueType, either, integer, list_of, null, number, string
from detcheck.core.constraints.values import one_of, satisfies
from detcheck.core.environment import Environment
from detcheck.core.errors import NotApplicable, Unknown
from detcheck.core.launch import Mode, Phase
from detcheck.core.place import Place
from detcheck.core.setting import Setting
from detcheck.frameworks.ultralytics.installation import Change, installed_groups
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.text import join_names

SHARES = (
    *("lr0", "lrf", "momentum", "weight_decay", "warmup_momentum", "warmup_bias_lr", "dropout", "cls_pw", "dlam"),
    *("hsv_h", "hsv_s", "hsv_v", "translate", "perspective", "flipud", "fliplr", "bgr", "mosaic", "mixup", "cutmix"),
    *("copy_paste", "erasing", "iou", "multi_scale"),
)
NUMBERS = (
    *("batch", "warmup_epochs", "box", "cls", "dfl", "pose", "kobj", "rle", "angle", "dlog", "dgrad", "dis"),
    *("degrees", "shear"),
)
COUNTS = ("epochs", "max_det", "nbs", "mask_ratio", "vid_stride")
INTEGERS = ("patience", "workers", "seed", "close_mosaic", "save_period")
SWITCHES = (
    *("save", "exist_ok", "verbose", "deterministic", "single_cls", "rect", "cos_lr", "overlap_mask", "val", "plots"),
    *("save_json", "dnn", "show", "save_txt", "save_conf", "save_crop", "save_frames", "show_labels", "show_conf"),
    *("show_boxes", "visualize", "augment", "agnostic_nms", "retina_masks", "stream_buffer", "optimize", "dynamic"),
    *("simplify", "profile", "cls_remap"),
)
_OTHERS = (
    *("task", "mode", "model", "data", "cfg", "time", "imgsz", "cache", "device", "project", "name", "pretrained"),
    *("optimizer", "resume", "amp", "fraction", "freeze", "compile", "channels_last", "split", "conf", "quantize"),
    *("nms", "source", "classes", "embed", "line_width", "format", "opset", "workspace", "distill_model", "scale"),
    *("copy_paste_mode", "auto_augment", "tracker"),
)
NAMES = (*SHARES, *NUMBERS, *COUNTS, *INTEGERS, *SWITCHES, *_OTHERS)
# These are accepted without being in default.yaml. The removed ones have no effect.
EXTRA_NAMES = (
    *("augmentations", "save_dir", "half", "int8", "end2end"),
    *("boxes", "hide_labels", "hide_conf", "line_thickness"),
)
EARLY_NAMES = ("image_weights", "v5loader", "fl_gamma")  # of the first releases of 8.0
REMOVED_NAMES = ("label_smoothing", "save_hybrid", "crop_fraction", "keras")
# Only the defaults that a check reads.
DEFAULTS = {
    **dict.fromkeys(("model", "data", "task", "cfg", "classes", "freeze", "source")),
    **dict.fromkeys(("single_cls", "resume", "agnostic_nms"), False),
    "mode": "train",
    "imgsz": 640,
    "batch": 16,
    "fraction": 1.0,
    "split": "val",
    "max_det": 300,
    "iou": 0.7,
    "fliplr": 0.5,
    "flipud": 0.0,
    "optimizer": "auto",
    "lr0": 0.01,
    "momentum": 0.937,
    "warmup_bias_lr": 0.1,
    "pretrained": True,
}


class Arguments(Component):
    """`rest` says why there may be more arguments than the known ones."""

    kind = "arguments"
    label = "the arguments"

    def __init__(self, nodes: dict[str, Node], place: Place, phases: Phase, rest: Unknown | None = None) -> None:
        self.nodes = nodes
        self.place = place
        self.phases = phases
        self.rest = rest

    def argument(self, key: str) -> Setting[Any]:
        node = self.nodes.get(key)
        if node is not None and node.tag == UNKNOWN:
            raise self._why_unknown(node.value)
        if node is not None:
            return node.setting(key)
        if self.rest:
            raise self.rest
        if key not in DEFAULTS:
            raise NotApplicable(f"{key} is not set")
        return Setting(key, DEFAULTS[key], self.place, is_default=True)

    def _why_unknown(self, cause: str) -> Unknown:
        """Return one reason for all arguments that have this cause."""
        keys = [key for key, node in self.nodes.items() if node.tag == UNKNOWN and node.value == cause]
        keys.sort(key=lambda key: (key != "data", key != "model"))
        step = f"pass -o {keys[0]}=VALUE"
        if not self.place.cell:
            step = f"give the training command after --, or {step}"
        return Unknown(f"{join_names(keys, 3)} {'are' if keys[1:] else 'is'} not known: {cause}", step=step)

    def assumed(self, key: str, value_type: Any = Any) -> Setting[Any]:
        """Return an argument, or its default if it is not known or not valid. The constraints report both."""
        try:
            return self.setting(key, value_type)
        except Unknown:
            return Setting(key, DEFAULTS[key], self.place, is_default=True)

    def advice_for_type(self, setting: Setting[Any], expected: type) -> Advice:
        with suppress(Unknown):
            meant = literal_value(setting.value) if isinstance(setting.value, str) else None
            if isinstance(meant, (int, float)):
                written = f"{meant:.12f}".rstrip("0") if isinstance(meant, float) else meant
                is_in_call = setting.place.path == self.place.path  # and not in a cfg file
                return Advice(f"write {written}, without quotes", meant if is_in_call else None)
        return Advice()


# The names by the type that the newest release requires of them. An installed copy has its own lists.
_GROUPS = {
    "FRACTION": (*SHARES, "conf"),
    "FLOAT": (*NUMBERS, "time", "workspace"),
    "INT": (*COUNTS, *INTEGERS, "line_width", "opset"),
    "BOOL": (*SWITCHES, "nms", "channels_last"),
}
_SHARE = number(at_least=0, at_most=1)
_SWITCH = ValueType("True or False", bool, lambda value: isinstance(value, bool))
_SIZE_AS_TEXT = regex(r"[\[(]?\d[\d\s,]*[\])]?")
_WEIGHTS = regex(r"(?i)\.pt\s*$|://|^yolo[\w-]+$")  # a file, a URL, or the name of a released model
_OPTIMIZERS = ("auto", "SGD", "Adam", "Adamax", "AdamW", "NAdam", "RAdam", "RMSProp")


def _whole(environment: Environment, minimum: int | None = None) -> ValueType:
    kind = integer(at_least=minimum)
    if Change.WHOLE_FLOATS.is_in(environment):
        return replace(kind, has_type=lambda value: number().has_type(value) and value % 1 == 0)
    return kind


def _types(environment: Environment) -> dict[str, ValueType]:
    is_strict = Change.STRICT_ARGUMENTS.is_in(environment)
    kinds = {"FRACTION": _SHARE, "FLOAT": number(), "INT": _whole(environment), "BOOL": _SWITCH}
    groups = installed_groups(environment) or _GROUPS
    types = {key: kinds[group] for group, keys in groups.items() for key in keys}
    types.setdefault("scale", either(_SHARE, list_of(number(), min_length=2, max_length=2)))
    if Change.FRACTION_MAY_COUNT.is_in(environment):
        shares = list_of(number(), min_length=2, max_length=3)
        types["fraction"] = either(number(above=0, at_most=1), integer(above=1), shares)
    if is_strict:
        types |= dict.fromkeys(COUNTS, _whole(environment, 1)) | dict.fromkeys(("split", "copy_paste_mode"), string())
    if Change.NO_NEGATIVE_PATIENCE.is_in(environment):
        types |= dict.fromkeys(("patience", "seed"), _whole(environment, 0))
    required = {*SHARES, *NUMBERS, *COUNTS, *INTEGERS, *SWITCHES, "scale", "fraction", "split", "copy_paste_mode"}
    types = {key: kind if is_strict and key in required else either(kind, null()) for key, kind in types.items()}
    return types | {
        "model": either(string(), null()),
        "imgsz": either(integer(), list_of(number(), min_length=1), string()),
        **dict.fromkeys(("project", "name"), either(string(), number(), null())),
    }


def constraints_for(environment: Environment) -> ConstraintTable:
    """Return what the installed release, or else the newest, requires."""
    row = partial(Constraint, Arguments.kind)
    rows = [row(key, kind) for key, kind in _types(environment).items()]
    optimizers = (*_OPTIMIZERS, "MuSGD") if Change.MUSGD.is_in(environment) else _OPTIMIZERS
    is_optimizer = satisfies(
        f"be {join_names(optimizers, 10, last='or')}", lambda name: str(name).lower() in map(str.lower, optimizers)
    )
    rows += [
        row("imgsz", satisfies("be a size, such as 640", _SIZE_AS_TEXT.fullmatch, str)),
        row(
            "imgsz",
            satisfies("be one number, or a height and a width", lambda sizes: len(sizes) <= 2, list),
            when=lambda arguments: arguments.phases == Mode.INFER.phases,  # the other modes take the highest
        ),
        row("optimizer", is_optimizer, phases=Phase.TRAIN, error="NotImplementedError: Optimizer ... not found"),
        row("copy_paste_mode", one_of("flip", "mixup"), phases=Phase.TRAIN, error="AssertionError"),
        row(
            "batch",
            satisfies("be at least 1 in validation", lambda batch: batch >= 1, float),
            when=lambda arguments: arguments.phases == Mode.EVAL.phases,
            error="ValueError: batch_size should be a positive integer value",
        ),
    ]
    if Change.PRETRAINED_IS_LOADED.is_in(environment):
        is_checkpoint = satisfies("be True, False or a .pt file", _WEIGHTS.search, str)
        rows.append(row("pretrained", is_checkpoint, phases=Phase.TRAIN, error="AssertionError: ... acceptable suffix"))
    return ConstraintTable(
        rows, default_error="TypeError or ValueError, when it checks its arguments", has_typed_keys=False
    )
