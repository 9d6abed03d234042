"""Builds the model of a config from the summaries of its parts, to find out which class count it reads."""

from __future__ import annotations

from msgspec import Struct, field

from detcheck.config.nodes import Node
from detcheck.frameworks.detectron2.knowledge.classes import REGISTERED, REGISTRIES
from detcheck.frameworks.detectron2.project.extensions import framework_parts
from detcheck.frameworks.detectron2.project.parts import Action, Condition, Part
from detcheck.frameworks.detectron2.project.project import Project
from detcheck.utils.patterns import regex

_SEMANTIC_COUNT = "MODEL.SEM_SEG_HEAD.NUM_CLASSES"
_ARCHITECTURE = "MODEL.META_ARCHITECTURE"
_ROI_HEADS = "MODEL.ROI_HEADS.NAME"
_PROPOSAL_GENERATOR = "MODEL.PROPOSAL_GENERATOR.NAME"
_SEMANTIC_HEAD = "MODEL.SEM_SEG_HEAD.NAME"
_BACKBONE = "MODEL.BACKBONE.NAME"  # its class count is that of ImageNet
# In the name of a section whose classes are not those of the objects.
_OTHER_LABELS = regex(r"(?i)[._](attr\w*|(key)?points?|pose|parts?|re_?id|rel(ation)?s?|verbs?|domains?|basis)[._]")


def may_count_objects(key: str) -> bool:
    """Return whether a class count may be that of the objects, going by the name of its section."""
    return key != _SEMANTIC_COUNT and not _OTHER_LABELS.search(key)


class BuiltModel(Struct):
    """What the constructors of one model do with its config."""

    # The class counts that are read, by the key that names the main part of the model which reads them.
    counts: dict[str, list[str]] = field(default_factory=dict)
    replaced: set[str] = field(default_factory=set)  # the class counts that the code may replace with a constant
    equal_keys: list[tuple[str, str, str]] = field(default_factory=list)  # with the class that asserts it
    unseen: dict[str, str] = field(default_factory=dict)  # the main part for each name whose code is not at hand

    @property
    def all_counts(self) -> set[str]:
        return {key for keys in self.counts.values() for key in keys}

    @property
    def unseen_heads(self) -> list[str]:
        """The classes and functions whose code is not at hand, and which may decide the number of classes."""
        if _ROI_HEADS not in self.counts:
            return list(self.unseen)
        return [name for name, part in self.unseen.items() if part in (_ARCHITECTURE, _ROI_HEADS)]

    @property
    def object_counts(self) -> list[str]:
        """The keys that may be the number of object classes. In a two-stage model, the second stage decides."""
        others = [part for part in self.counts if part != _SEMANTIC_HEAD]
        for parts in ([_ROI_HEADS], [_ARCHITECTURE, _PROPOSAL_GENERATOR], others):
            keys = [key for part in parts for key in self.counts.get(part, ()) if may_count_objects(key)]
            if keys:
                # A count in an inner section, such as MODEL.FCOS.MASK.NUM_CLASSES, is that of an inner layer.
                depth = min(key.count(".") for key in keys)
                return [key for key in dict.fromkeys(keys) if key.count(".") == depth]
        return []


class ModelBuilder:
    def __init__(self, root: Node, project: Project | None) -> None:
        self._root = root
        self._project = project
        self._model = BuiltModel()
        self._built: set[tuple[str, str]] = set()

    def build(self) -> BuiltModel:
        self._build(_ARCHITECTURE, REGISTRIES[_ARCHITECTURE], _ARCHITECTURE, is_certain=True)
        return self._model

    def _node(self, key: str) -> Node | None:
        return self._root.at(*key.split("."))

    def _part(self, name: str, registry: str) -> Part | None:
        project = self._project
        is_built_in = any(name in names for names in REGISTERED.values())
        if is_built_in and not (project and project.replaces(name, registry)):
            return framework_parts().get(name, Part())
        return project.part(name, registry) if project else None

    def _build(self, key: str, registry: str, main_part: str, *, is_certain: bool) -> None:
        node = self._node(key)
        if key == _BACKBONE or (key, main_part) in self._built or node is None:
            return
        self._built.add((key, main_part))
        name = key if node.tag else str(node.value)
        part = self._part(name, registry)
        if part is None:
            self._model.unseen[name] = main_part
            return
        for step in part.steps:
            results = [self._holds(condition) for condition in step.conditions]
            if False in results:
                continue
            is_reached = is_certain and None not in results
            if step.action is Action.BUILD:
                inner = step.key if main_part == _ARCHITECTURE else main_part
                self._build(step.key, step.name, inner, is_certain=is_reached)
            elif step.action is Action.UNSEEN:
                self._model.unseen[step.name] = main_part
            elif step.action is Action.READ and self._node(step.key):
                self._model.counts.setdefault(main_part, []).append(step.key)
            elif step.action is Action.REPLACE:
                self._model.replaced.add(step.key)
            elif step.action is Action.ASSERT_EQUAL and is_reached:
                self._model.equal_keys.append((step.key, step.name, name))

    def _holds(self, condition: Condition) -> bool | None:
        node = self._node(condition.key)
        if node is None or node.tag:
            return None
        is_true = bool(node.value) if condition.choices is None else node.value in condition.choices
        return is_true == condition.holds
