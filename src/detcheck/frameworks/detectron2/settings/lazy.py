"""What a LazyConfig says about the model and its data."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from detcheck.core.errors import Unknown
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.augmentations import WRAPPERS, Augmentation
from detcheck.frameworks.detectron2.config.lazy.tree import TARGET, LazyTree, own_targets
from detcheck.frameworks.detectron2.knowledge.classes import REGISTERED
from detcheck.frameworks.detectron2.settings.base import (
    AnchorGenerator,
    ClassCount,
    Remedies,
    Settings,
    Types,
    require_builtin,
)
from detcheck.frameworks.detectron2.settings.keys import NO_DEFAULT, Branch, Key
from detcheck.utils.records import replace

LOADERS = {Role.TRAIN: "dataloader.train", Role.EVAL: "dataloader.test"}
TRAIN_MAPPER = "dataloader.train.mapper"
_MAPPER_FLAGS = {Branch.MASK: "use_instance_mask", Branch.KEYPOINT: "use_keypoint"}
_ARCHITECTURES = (*REGISTERED["MODEL.META_ARCHITECTURE"], "FCOS")
# Where the project's own classes get their class count. In a two-stage model, the second stage decides.
_OWN_CLASS_COUNTS = (
    Key.ROI_CLASSES.lazy,
    "model.num_classes",
    "model.head.num_classes",
    Key.SEMANTIC_CLASSES.lazy,
    "model.criterion.num_classes",
)


class LazySettings(Settings):
    """The values of a LazyConfig, with the layout that `lazyconfig_train_net.py` expects."""

    config: LazyTree
    remedies = Remedies(
        {
            Branch.MASK: "remove the mask head, and set use_instance_mask = False",
            Branch.KEYPOINT: "remove the keypoint head",
        },
        use_bitmasks=f'set {Key.MASK_FORMAT.lazy} = "bitmask"',
        keep_empty_images=f"set {Key.FILTER_EMPTY.lazy} = False",
        drop_empty_images=f"set {Key.FILTER_EMPTY.lazy} = True",
    )

    def __init__(self, config: LazyTree, *, step: str = steps.CHECK_LIVE) -> None:
        super().__init__(config, step)

    def argument(self, key: str, default: object, types: Types = object) -> Setting[Any]:
        """Like `setting`, for an argument that has a default in its class."""
        call_key, _, name = key.rpartition(".")
        call = self.node(call_key)
        if default is not NO_DEFAULT and call and call.is_plain_mapping and name not in call.value:
            return Setting(key, default, call.place, is_default=True)
        return self.setting(key, types)

    def get(self, key: Key, types: Types = object) -> Setting[Any]:
        return self.argument(key.lazy, key.lazy_default, types)

    def target(self, key: str) -> str:
        """Return the name of the class or function that is called at a key."""
        return str(self[f"{key}.{TARGET}"])

    def require_whole_model(self) -> None:
        """Do nothing, because a LazyConfig imports all its parts."""

    @cached_property
    def additions(self) -> Sequence[str]:
        model = self.node("model")
        return [str(node.value) for node in own_targets(model)] if model else []

    @cached_property
    def architecture(self) -> str:
        return require_builtin(self.get(Key.ARCHITECTURE), _ARCHITECTURES)

    @cached_property
    def class_count(self) -> ClassCount | None:
        try:
            return super().class_count
        except Unknown:
            keys = [key for key in _OWN_CLASS_COUNTS if self.node(key)]
            if not keys or not self.additions:
                raise
            return ClassCount(self.setting(keys[0], int), is_own=True)

    def branch(self, branch: Branch) -> Setting[Any]:
        model = self.get(Key.ARCHITECTURE)
        if not self.has_roi_heads:
            return replace(model, value=False)
        argument = "head" if self.builtin_class(Key.ROI_HEADS) == "Res5ROIHeads" else "in_features"
        key = f"model.roi_heads.{branch.value}_{argument}"
        node = self.node(key)
        if node is None:
            return Setting(key, value=False, place=model.place)
        if node.tag:
            raise Unknown(f"{key} is not known: {node.value}", step=self._step)
        return Setting(key, node.value is not None, node.place)

    @property
    def resnet_depth(self) -> Setting[int]:
        resnet = "model.backbone" if self.target("model.backbone") == "ResNet" else "model.backbone.bottom_up"
        if self.target(f"{resnet}.stages") != "ResNet.make_default_stages":
            raise Unknown("the backbone is not a standard ResNet", step=steps.TRY_TRAINING)
        return self.setting(f"{resnet}.stages.depth", int)

    @property
    def _anchor_generator_key(self) -> str:
        return "model.anchor_generator" if self.has_dense_head else "model.proposal_generator.anchor_generator"

    @property
    def anchor_generator_name(self) -> Setting[str]:
        return self.setting(f"{self._anchor_generator_key}.{TARGET}", str)

    @property
    def anchor_generator(self) -> AnchorGenerator:
        key = self._anchor_generator_key
        return AnchorGenerator(
            sizes=self.setting(f"{key}.sizes", list),
            aspect_ratios=self.setting(f"{key}.aspect_ratios", list),
        )

    @property
    def anchor_strides(self) -> Sequence[float]:
        strides: list[float] = self.setting(f"{self._anchor_generator_key}.strides").of_type(list[float]).value
        return strides

    @cached_property
    def has_default_mapper(self) -> bool:
        # The targets that the user's own model needs are not known.
        target = self.node(Key.ARCHITECTURE.lazy)
        return target is not None and not target.tag and target.value in _ARCHITECTURES

    def mapper_flag(self, branch: Branch) -> Setting[Any]:
        """Return the argument of `DatasetMapper` that makes it load masks, or keypoints, for training."""
        return self.argument(f"{TRAIN_MAPPER}.{_MAPPER_FLAGS[branch]}", default=False)

    def loads(self, branch: Branch) -> bool:
        try:
            if self.target(TRAIN_MAPPER) == "DatasetMapper":
                return bool(self.mapper_flag(branch).value)
        except Unknown:
            pass  # like any other mapper, it is assumed to load what the model needs
        return bool(self.branch(branch).value)

    @property
    def recomputes_boxes(self) -> bool:
        flag = self.node(f"{TRAIN_MAPPER}.recompute_boxes")
        return flag is not None and flag.value is True and self.loads(Branch.MASK)

    def augmentations(self, role: Role) -> Sequence[Augmentation]:
        return self._augmentations_at(
            f"{LOADERS[Role.TRAIN if role is Role.TRAIN else Role.EVAL]}.mapper.augmentations"
        )

    def _augmentations_at(self, key: str) -> list[Augmentation]:
        """Return the calls at a key, which has one of them or a list."""
        node = self.node(key)
        if node and isinstance(node.value, list) and not node.tag:
            return [call for index in range(len(node.items)) for call in self._augmentations_at(f"{key}.{index}")]
        target = self.setting(f"{key}.{TARGET}", str)
        arguments: dict[str, Setting[Any] | None] = {}
        for name in node.entries if node else ():
            try:
                arguments[name] = self.setting(f"{key}.{name}")
            except Unknown:
                arguments[name] = None
        inner = self._augmentations_at(f"{key}.{WRAPPERS[target.value]}") if target.value in WRAPPERS else []
        return [Augmentation(target.value, target.place, arguments, inner)]

    @property
    def keypoint_sigmas(self) -> Setting[list[Any]]:
        raise Unknown("the sigmas of the evaluator are not known", step=steps.TRY_EVALUATION)
