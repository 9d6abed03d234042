"""What a yacs config and a LazyConfig both say about the model and its data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from detcheck.config.config import Config
from detcheck.config.nodes import Node
from detcheck.config.unknown import UNKNOWN
from detcheck.core.errors import NotApplicable, Unknown
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.augmentations import Augmentation
from detcheck.frameworks.detectron2.knowledge.classes import RCNNS, REGISTERED
from detcheck.frameworks.detectron2.settings.keys import Branch, Key
from detcheck.utils.text import join_names

Types = type | tuple[type, ...]


class Remedies(Struct, frozen=True):
    """Changes that a fix may suggest, in the syntax of one kind of config."""

    remove_branch: Mapping[Branch, str]
    use_bitmasks: str
    keep_empty_images: str
    drop_empty_images: str


class ClassCount(Struct, frozen=True):
    """The setting that gives a model its number of object classes."""

    setting: Setting[int]
    is_own: bool = False  # the project's own head reads it
    doubt: str = ""  # why it is not certain that it must match the labels

    @property
    def is_shared(self) -> bool:
        """Whether it is the count of a semantic head, which also predicts the objects."""
        return self.setting.name in (Key.SEMANTIC_CLASSES.yacs, Key.SEMANTIC_CLASSES.lazy)


class AnchorGenerator(NamedTuple):
    """The settings of an anchor generator."""

    sizes: Setting[list[Any]]
    aspect_ratios: Setting[list[Any]]

    @property
    def anchors_per_cell(self) -> int:
        return len(per_level(self.sizes.value)[0]) * len(per_level(self.aspect_ratios.value)[0])


def per_level(values: list[Any]) -> list[list[Any]]:
    """Return anchor sizes or aspect ratios as a list of lists. They may be written as one flat list."""
    if values and all(isinstance(level, list) for level in values):
        return values
    return [values]


class Settings(ABC):
    """Answers the questions that the checks for both kinds of config ask. Any answer may raise `Unknown`."""

    remedies: Remedies

    def __init__(self, config: Config, step: str) -> None:
        """`step` is what the user can do about a value that a script computes at run time."""
        self.config = config
        self._step = step

    # Single values.

    def setting(self, key: str, types: Types = object) -> Setting[Any]:
        """Return the value at a dotted key. Raises `NotApplicable` if there is none, or it has another type."""
        node = self.node(key)
        if node is None:
            raise NotApplicable(f"the config has no {key}", step="check a config that sets it")
        for _, inner in node.walk(key):
            if inner.tag == UNKNOWN:
                raise Unknown(f"a value is not known: {inner.value}", step=self._step)
            if inner.tag:
                raise Unknown(f"{key} is built by a YAML tag, which is never run", step=steps.CHECK_LIVE)
        if not isinstance(node.value, types):
            raise unexpected_type(key)
        return node.setting(key)

    def __getitem__(self, key: str) -> Any:
        return self.setting(key).value

    def node(self, key: str) -> Node | None:
        """Return the node at a dotted key, where a number is a list index, or an unknown node that contains it."""
        node = self.config.root
        for name in key.split("."):
            if node.tag == UNKNOWN:
                break
            child = node.at(int(name) if node.items and name.isdecimal() else name)
            if child is None:
                return None
            node = child
        return node

    @abstractmethod
    def get(self, key: Key, types: Types = object) -> Setting[Any]:
        """Return a setting that both kinds of config have."""

    def builtin_class(self, key: Key) -> str:
        """Return the name of the class that a key selects. Raises `Unknown` if it is not one of Detectron2's own."""
        return require_builtin(self.get(key, str), REGISTERED[key.yacs])

    # The model.

    @abstractmethod
    def require_whole_model(self) -> None:
        """Raise `Unknown` if the config may be only a part of the one that is run."""

    @property
    @abstractmethod
    def additions(self) -> Sequence[str]:
        """The sections and classes which show that the config is for code that extends Detectron2."""

    @property
    @abstractmethod
    def architecture(self) -> str:
        """The name of the model's class."""

    @property
    def has_roi_heads(self) -> bool:
        return self.architecture in RCNNS

    @property
    def has_dense_head(self) -> bool:
        """Whether it is a one-stage detector."""
        return self.architecture in ("RetinaNet", "FCOS")

    @property
    def has_semantic_head(self) -> bool:
        return self.architecture in ("PanopticFPN", "SemanticSegmentor")

    @property
    def has_proposal_generator(self) -> bool:
        return self.has_roi_heads or self.architecture == "ProposalNetwork"

    @property
    def has_rpn(self) -> bool:
        return self.has_proposal_generator and self.builtin_class(Key.PROPOSAL_GENERATOR) != "PrecomputedProposals"

    @abstractmethod
    def branch(self, branch: Branch) -> Setting[Any]:
        """Return the setting whose value is true if the mask head, or the keypoint head, is turned on."""

    @property
    def classes(self) -> Setting[int] | None:
        """The number of object classes, from the head that this architecture builds."""
        if self.has_dense_head:
            return self.get(Key.RETINANET_CLASSES, int)
        if not self.has_roi_heads:
            return None
        self.builtin_class(Key.ROI_HEADS)  # other ROI heads may read another key
        return self.get(Key.ROI_CLASSES, int)

    @property
    def class_count(self) -> ClassCount | None:
        """Like `classes`, but also for a model that has a head of the project's."""
        classes = self.classes
        return ClassCount(classes) if classes else None

    @property
    @abstractmethod
    def resnet_depth(self) -> Setting[int]:
        """The depth of the backbone. Raises `Unknown` if it is not Detectron2's own ResNet."""

    # Anchors.

    @property
    def anchored_levels(self) -> Setting[list[Any]] | None:
        """The names of the feature levels that have anchors. It is None for a model without anchors."""
        if self.architecture == "RetinaNet":
            return self.get(Key.RETINANET_LEVELS, list)
        return self.get(Key.RPN_LEVELS, list) if self.has_rpn else None

    @property
    @abstractmethod
    def anchor_generator_name(self) -> Setting[str]:
        """The class of the anchor generator, in a model that has `anchored_levels`."""

    def require_builtin_anchors(self) -> str:
        """Return the class of the anchor generator. Raises `Unknown` if it is not one of Detectron2's own."""
        return require_builtin(self.anchor_generator_name, REGISTERED["MODEL.ANCHOR_GENERATOR.NAME"])

    @property
    def has_default_anchors(self) -> bool:
        """Whether the model has anchors, and they are those of `DefaultAnchorGenerator`."""
        has_anchors = self.architecture == "RetinaNet" or self.has_rpn
        return has_anchors and self.anchor_generator_name.value == "DefaultAnchorGenerator"

    @property
    @abstractmethod
    def anchor_generator(self) -> AnchorGenerator:
        """The anchor settings of a model that has `anchored_levels`."""

    @property
    @abstractmethod
    def anchor_strides(self) -> Sequence[float]:
        """The stride of each of the `anchored_levels`."""

    @property
    def anchors_per_cell(self) -> int:
        return 1 if self.architecture == "FCOS" else self.anchor_generator.anchors_per_cell

    # The data.

    @property
    @abstractmethod
    def has_default_mapper(self) -> bool:
        """Whether nothing in the config suggests another mapper than `DatasetMapper`."""

    @property
    def why_own_mapper(self) -> str:
        """The reason, for a config that does not have the default mapper."""
        return f"the config is for code that adds {join_names(self.additions) or 'more image channels'}"

    @abstractmethod
    def loads(self, branch: Branch) -> bool:
        """Return whether the mapper loads the targets of the mask head, or of the keypoint head."""

    @property
    @abstractmethod
    def recomputes_boxes(self) -> bool:
        """Whether the mapper is known to take the training boxes from the masks, as it does after a crop."""

    @abstractmethod
    def augmentations(self, role: Role) -> Sequence[Augmentation]:
        """Return what `DatasetMapper` applies to the images of a training or a test set."""

    @property
    @abstractmethod
    def keypoint_sigmas(self) -> Setting[list[Any]]:
        """The sigmas that the config offers to an evaluator that is built elsewhere."""


def unexpected_type(key: str) -> NotApplicable:
    return NotApplicable(f"{key} is not of its usual type", step="give it a value of the same type as its default")


def require_builtin(name: Setting[str], builtin: Sequence[str]) -> str:
    """Return the name of a class. Raises `Unknown` if it is not one of the given ones."""
    if name.value not in builtin:
        raise Unknown(f"{name.name} is {name.value}, which is not one of Detectron2's own", step=steps.TRY_TRAINING)
    return name.value
