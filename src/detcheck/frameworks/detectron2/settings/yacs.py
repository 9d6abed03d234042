"""What a yacs config says about the model and its data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from detcheck.config.nodes import Node
from detcheck.core.errors import Unknown
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.core.vocabulary import Suggestion
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.augmentations import Augmentation
from detcheck.frameworks.detectron2.config.resolver import YacsConfig
from detcheck.frameworks.detectron2.knowledge import keys
from detcheck.frameworks.detectron2.knowledge.classes import REGISTERED, REGISTRIES, RESNET_STRIDES, suggest_class
from detcheck.frameworks.detectron2.project.parts import is_class_count
from detcheck.frameworks.detectron2.settings.base import (
    AnchorGenerator,
    ClassCount,
    Remedies,
    Settings,
    Types,
    require_builtin,
    unexpected_type,
)
from detcheck.frameworks.detectron2.settings.keys import Branch, Key
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.text import join_names

if TYPE_CHECKING:
    from detcheck.frameworks.detectron2.project.model import BuiltModel

_AFFECTS_THE_DATA = regex("MODEL|INPUT|DATA|AUG|TRANSFORM|ALBUM")  # in the name of an added section
_COCO_WITH_BACKGROUND = 81
_FPN_STRIDES = {f"p{level}": 2**level for level in range(2, 8)}


def own_class_names(root: Node) -> dict[str, str]:
    """Return the names in a config that Detectron2's registries do not have, by their keys."""
    return {key: name for key, name in _class_names(root).items() if name not in REGISTERED[key]}


def _class_names(root: Node) -> dict[str, str]:
    names = {}
    for key in REGISTERED:
        node = root.at(*key.split("."))
        if node is not None and not node.tag and isinstance(node.value, str):
            names[key] = node.value
    return names


class YacsSettings(Settings):
    """The values of a `CfgNode`."""

    config: YacsConfig
    remedies = Remedies(
        {Branch.MASK: "set MODEL.MASK_ON: False", Branch.KEYPOINT: "set MODEL.KEYPOINT_ON: False"},
        use_bitmasks='set INPUT.MASK_FORMAT: "bitmask"',
        keep_empty_images="set DATALOADER.FILTER_EMPTY_ANNOTATIONS: False",
        drop_empty_images="set DATALOADER.FILTER_EMPTY_ANNOTATIONS: True",
    )

    def __init__(
        self,
        config: YacsConfig,
        unread: Mapping[str, str] | None = None,
        *,
        is_whole: bool = False,
        step: str = steps.CHECK_LIVE,
    ) -> None:
        """`unread` has the prefixes of keys that the user's code may ignore, each with the reason.

        `is_whole` says that the config is known not to be merged over another one.
        """
        super().__init__(config, step)
        self._unread = unread or {}
        self._is_whole = is_whole

    def setting(self, key: str, types: Types = object) -> Setting[Any]:
        for prefix, reason in self._unread.items():
            if key.startswith(prefix):
                raise Unknown(reason, step=steps.TRY_TRAINING)
        setting = super().setting(key, types)
        if key in self.config.mistyped:
            raise unexpected_type(key)
        return replace(setting, is_default=True) if setting.place.is_default else setting

    def get(self, key: Key, types: Types = object) -> Setting[Any]:
        return self.setting(key.yacs, types)

    def is_set(self, key: str) -> bool:
        """Return whether the config sets this key, or one below it."""
        node = self.config.root.at(*key.split("."))
        return node is not None and any(not inner.place.is_default for _, inner in node.walk(key))

    def builtin_class(self, key: Key) -> str:
        return self.registered_class(key.yacs)

    def registered_class(self, key: str) -> str:
        """Like `builtin_class`, for any key that selects a class from a registry. A plain subclass is its parent."""
        if key in self._replaced:
            raise Unknown(f"the project has its own {self._replaced[key]}", step=steps.TRY_TRAINING)
        return self._parents.get(key) or require_builtin(self.setting(key, str), REGISTERED[key])

    @cached_property
    def _replaced(self) -> dict[str, str]:
        """The names of Detectron2's classes for which the project has a class of its own, by their keys."""
        project = self.config.project
        if project is None or not self.config.added:
            return {}
        names = _class_names(self.config.root).items()
        return {key: name for key, name in names if name in REGISTERED[key] and project.replaces(name, REGISTRIES[key])}

    @cached_property
    def _parents(self) -> dict[str, str]:
        """For each key that names a subclass without a relevant change, the class of Detectron2's that it is like."""
        parents = {}
        project = self.config.project
        for key, name in own_class_names(self.config.root).items():
            part = project.part(name, REGISTRIES[key]) if project else None
            if part and part.same_as and part.same_as in REGISTERED[key]:
                parents[key] = part.same_as
        return parents

    def suggest_class(self, key: str, name: str) -> Suggestion:
        """Return the classes, of Detectron2 or of the project, that the value of a key may be a typo of."""
        project = self.config.project
        if project is None or name in REGISTERED[key]:
            return suggest_class(key, name)
        return Suggestion() if project.registers(name) else suggest_class(key, name, project.names_in(REGISTRIES[key]))

    def require_whole_model(self) -> None:
        # Scripts often merge a file without a base over a config of the model zoo.
        if self._is_whole or self.config.inclusions:
            return
        if not (self.is_set("MODEL.META_ARCHITECTURE") or self.is_set("MODEL.BACKBONE.NAME")):
            reason = "it has no _BASE_ and names no model, so it may be merged over another config"
            raise Unknown(reason, step=steps.CHECK_SCRIPT)

    @cached_property
    def additions(self) -> Sequence[str]:
        return [*self._added_sections, *self._added_classes] or self._added_data_keys

    @cached_property
    def unseen_additions(self) -> Sequence[str]:
        """The additions whose code was not found."""
        project = self.config.project
        classes = [name for name in self._added_classes if not (project and project.registers(name))]
        return [*self._unseen_sections, *classes]

    @cached_property
    def _unseen_sections(self) -> list[str]:
        sections = [name for name, node in self.config.unknown.items() if node.is_plain_mapping]
        return [name for name in sections if not keys.suggest(name, self.config.defaults).names]

    @cached_property
    def _added_sections(self) -> list[str]:
        declared = [name for name, node in self.config.added.items() if node.is_plain_mapping]
        return [*declared, *self._unseen_sections]

    @cached_property
    def _added_data_keys(self) -> list[str]:
        return list(filter(_AFFECTS_THE_DATA.search, [*self.config.added, *self._unseen_sections]))

    @cached_property
    def _added_classes(self) -> list[str]:
        own = own_class_names(self.config.root).items()
        added = [name for key, name in own if key not in self._parents and not self.suggest_class(key, name).names]
        return [*added, *self._replaced.values()]

    @cached_property
    def own_model(self) -> BuiltModel | None:
        """What the constructors do, in a model that has a class of the project."""
        if not self._added_classes:
            return None
        from detcheck.frameworks.detectron2.project.model import ModelBuilder

        return ModelBuilder(self.config.root, self.config.project).build()

    @cached_property
    def class_count(self) -> ClassCount | None:
        try:
            return super().class_count
        except Unknown:
            count = self._own_class_count()
            if count is None:
                raise
            return count

    def _own_class_count(self) -> ClassCount | None:
        """Return the class count of the project's own model, or None if nothing says which key that is."""
        model = self.own_model
        if model is None or Key.ROI_CLASSES.yacs in self._unread:
            return None
        self.require_whole_model()
        candidates = model.object_counts or [key for key in model.all_counts if key == Key.SEMANTIC_CLASSES.yacs]
        doubt = f"the code of {join_names(model.unseen_heads)} was not found" if model.unseen_heads else ""
        if model.unseen_heads and not candidates:
            candidates = [key for key, _ in self.config.root.value["MODEL"].walk("MODEL") if is_class_count(key)]
            candidates = list(filter(self.is_set, candidates))
        elif len(candidates) > 1:
            doubt = f"the model reads {join_names(candidates)}"
            candidates = list(filter(self.is_set, candidates))
        if len(candidates) != 1 or candidates[0] in model.replaced:
            return None
        if not doubt and self.config.project and self.config.project.may_relabel:
            doubt = "the project has code that changes the labels"
        if not doubt and keys.default_at(self.config.defaults, candidates[0]) == _COCO_WITH_BACKGROUND:
            doubt = f"its default of {_COCO_WITH_BACKGROUND} seems to count the background"
        return ClassCount(self.setting(candidates[0], int), is_own=True, doubt=doubt)

    @property
    def has_semantic_head(self) -> bool:
        model = self.own_model
        if model is None or Key.ARCHITECTURE.yacs in self._parents:
            return super().has_semantic_head
        if Key.SEMANTIC_CLASSES.yacs in model.all_counts:
            return True
        return super().has_semantic_head if model.unseen else False

    @cached_property
    def architecture(self) -> str:
        if self.is_set("MODEL.RETINANET") or self.is_set("MODEL.SEM_SEG_HEAD"):
            self.require_whole_model()
        names_heads = self.is_set("MODEL.META_ARCHITECTURE") or self.is_set("MODEL.ROI_HEADS")
        if self.config.added and not (names_heads or self.config.inclusions):
            raise Unknown("it names no architecture, so it may be a base", step="check a config that uses it")
        return self.registered_class("MODEL.META_ARCHITECTURE")

    def branch(self, branch: Branch) -> Setting[Any]:
        return self.setting(f"MODEL.{branch.name}_ON")

    @property
    def backbone(self) -> str:
        """The name of the function that builds the backbone. Raises `Unknown` if it is not one of Detectron2's own."""
        return self.registered_class("MODEL.BACKBONE.NAME")

    @property
    def has_fpn(self) -> bool:
        return self.backbone != "build_resnet_backbone"

    @property
    def resnet_depth(self) -> Setting[int]:
        self.registered_class("MODEL.BACKBONE.NAME")  # all of Detectron2's own are ResNets
        return self.setting("MODEL.RESNETS.DEPTH", (int, float))

    @property
    def anchor_generator_name(self) -> Setting[str]:
        return self.setting("MODEL.ANCHOR_GENERATOR.NAME", str)

    def require_builtin_anchors(self) -> str:
        return self.registered_class("MODEL.ANCHOR_GENERATOR.NAME")

    @property
    def anchor_generator(self) -> AnchorGenerator:
        return AnchorGenerator(
            sizes=self.setting("MODEL.ANCHOR_GENERATOR.SIZES", list),
            aspect_ratios=self.setting("MODEL.ANCHOR_GENERATOR.ASPECT_RATIOS", list),
        )

    @property
    def anchor_strides(self) -> Sequence[float]:
        strides = dict(_FPN_STRIDES if self.has_fpn else RESNET_STRIDES)
        if not self.has_fpn and self["MODEL.RESNETS.RES5_DILATION"] == 2:
            strides["res5"] = strides["res4"]
        levels = self.anchored_levels
        if levels is None:
            return []
        if not all(str(name) in strides for name in levels.value):
            raise Unknown(f"{levels}, which are not all levels of the backbone", step=f"correct {levels.name}")
        return [strides[name] for name in levels.value]

    @cached_property
    def has_default_mapper(self) -> bool:
        # An extra image channel needs another mapper, and so may any addition but a section for such things as logging.
        means = self.config.root.at("MODEL", "PIXEL_MEAN")
        image_format = self.config.root.at("INPUT", "FORMAT")
        max_channels = 4 if image_format and image_format.value == "RGBA" else 3
        if means and len(means.items) > max_channels:
            return False
        return not self._added_classes and not self._added_data_keys

    def loads(self, branch: Branch) -> bool:
        return bool(self.branch(branch).value)

    @property
    def recomputes_boxes(self) -> bool:
        try:
            return bool(self["INPUT.CROP.ENABLED"]) and self.loads(Branch.MASK)
        except Unknown:  # the constraints on the crop report the reason
            return False

    def augmentations(self, role: Role) -> Sequence[Augmentation]:
        if role is not Role.TRAIN:
            return [
                self._augmentation("ResizeShortestEdge", short_edge_length="MIN_SIZE_TEST", max_size="MAX_SIZE_TEST")
            ]
        found = []
        if self["INPUT.CROP.ENABLED"]:
            found.append(self._augmentation("RandomCrop", crop_type="CROP.TYPE", crop_size="CROP.SIZE"))
        sizes = {"short_edge_length": "MIN_SIZE_TRAIN", "max_size": "MAX_SIZE_TRAIN"}
        found.append(self._augmentation("ResizeShortestEdge", **sizes, sample_style="MIN_SIZE_TRAIN_SAMPLING"))
        flip = self.setting("INPUT.RANDOM_FLIP")
        if flip.value != "none":
            horizontal = replace(flip, value=flip.value == "horizontal")
            found.append(Augmentation("RandomFlip", flip.place, {"horizontal": horizontal}))
        return found

    def _augmentation(self, name: str, **input_keys: str) -> Augmentation:
        arguments = {argument: self.setting(f"INPUT.{key}") for argument, key in input_keys.items()}
        return Augmentation(name, next(iter(arguments.values())).place, arguments)

    @property
    def keypoint_sigmas(self) -> Setting[list[Any]]:
        return self.setting("TEST.KEYPOINT_OKS_SIGMAS", list)
