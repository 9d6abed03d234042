"""Which of PaddleDetection's code an error relies on. If the user's copy has changed that code, it is only a warning.

The tables say what a class does in the releases that they were verified on. Errors about names and arguments rely on
no table, because those are read from the user's source.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from detcheck.core.finding import Finding
from detcheck.core.plan.splits import Role
from detcheck.core.topic import Topic
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.constraints.views import Instance
from detcheck.frameworks.paddle.knowledge.registry import is_class_of_a_release
from detcheck.frameworks.paddle.modeling.heads import described_heads
from detcheck.frameworks.paddle.pipeline.readers import Reader
from detcheck.frameworks.paddle.pipeline.splits import DynamicSplit
from detcheck.frameworks.paddle.run_config import RunConfig

_METRIC_CLASSES = {
    "COCO": "COCOMetric",
    "VOC": "VOCMetric",
    "RBOX": "RBoxMetric",
    "KeyPointTopDownCOCOEval": "KeyPointTopDownCOCOEval",
}
# The part of get_categories that reads a COCO file. Forks such as PaddleYOLO change only the other parts.
_LABELS_BY_POSITION = """
    cats = coco.loadCats(coco.getCatIds())
    clsid2catid = {i: cat['id'] for i, cat in enumerate(cats)}
    catid2name = {cat['id']: cat['name'] for cat in cats}
"""


class Error(Struct):
    """A finding, and the parts of its run. Each method returns the names of some classes or functions."""

    finding: Finding
    subjects: Sequence[object]  # what its check was called with
    cfg: RunConfig
    built: Sequence[PaddleComponent]
    splits: Sequence[DynamicSplit]

    def blamed(self) -> Iterator[str]:
        """The component that was checked, and those that contain a place of the finding."""
        yield from _names(subject.source for subject in _flat(self.subjects) if isinstance(subject, Instance))
        places = {self.finding.place, *(related.place for related in self.finding.related)} - {self.cfg.root.place}
        for component in self.built:
            own_places = {node.place for argument in component.arguments.values() for node in argument.subtree()}
            if places & {component.place, *own_places}:
                yield from _names([component])

    def levels(self) -> Iterator[str]:
        return _names(module for module in self._modules if module.route in ("backbone", "neck"))

    def levels_if_compared(self) -> Iterable[str]:
        return self.levels() if self.finding.related else ()

    def architecture(self) -> Iterator[str]:
        return _names(self._modules[:1])

    def heads(self) -> Iterator[str]:
        return _names(head.module for head in described_heads(self.cfg) if self._modules)

    def consumers(self) -> Iterator[str]:
        """What reads a batch after the reader."""
        yield from self.architecture()
        yield from self.heads()
        if any(split.role is Role.TRAIN for split in self._splits):
            yield from _names(module for module in self._modules if "loss" in module.route)
        yield from self.metric()

    def class_count_users(self) -> Iterator[str]:
        return _names(component for component in self.built if component.takes("num_classes"))

    def datasets(self) -> Iterator[str]:
        return _names(split.known_component for split in self._splits if split.known_component)

    def readers(self) -> Iterator[str]:
        return _names(split.reader.component for split in self._splits)

    def operators(self) -> Iterator[str]:
        return _names(inner for split in self._splits for step in split.reader.steps for inner in step.walk())

    def all_operators(self) -> Iterator[str]:
        return _names(component for component in self.built if component.namespace == "operator")

    def decoders(self) -> Iterator[str]:
        return (name for name in self.operators() if "Decode" in name)

    def mask_targets(self) -> Iterator[str]:
        return _names(module for module in self._modules if module.kind == "MaskAssigner")

    def metric(self) -> Iterator[str]:
        if self.cfg.metric in _METRIC_CLASSES and any(split.role is Role.EVAL for split in self._splits):
            yield _METRIC_CLASSES[self.cfg.metric]

    def label_mapping(self) -> Iterable[str]:
        """What turns a predicted label into a category. Many forks change other parts of the metric."""
        if self.cfg.metric != "COCO":
            return self.metric()
        if self.cfg.registry.source_has(_LABELS_BY_POSITION, "data/source/category.py"):
            return ("get_det_res",)
        return ("get_categories", "get_det_res")

    def dataset_paths(self) -> Iterable[str]:
        return ("DetDataset",)

    def weights_loader(self) -> Iterable[str]:
        return ("load_weight" if self.cfg.launch.resume else "load_pretrain_weight",)

    @property
    def _modules(self) -> Sequence[PaddleComponent]:
        return self.cfg.modules if self.cfg.names_model else ()

    @property
    def _splits(self) -> list[DynamicSplit]:
        """The splits that the check was about, or else all that the run opens."""
        roles = {subject.role for subject in _flat(self.subjects) if isinstance(subject, (DynamicSplit, Reader))}
        return [split for split in self.splits if split.role in (roles or self.cfg.roles)]


_Reliance = tuple[Callable[[Error], Iterable[str]], ...]

_VALUE = (Error.blamed, Error.levels_if_compared)
_SAMPLES = (Error.datasets, Error.readers, Error.operators, Error.consumers)
_LABELS = (Error.datasets, Error.label_mapping)
_DECODED_IMAGES = (Error.datasets, Error.decoders)

_BY_TOPIC: dict[Topic, _Reliance] = {
    Topic.MODEL: (Error.blamed, Error.levels),
    Topic.SCHEDULE: (Error.blamed,),
    Topic.EVALUATOR: (Error.datasets, Error.metric),
    Topic.READER: _SAMPLES,
    Topic.BATCHES: _SAMPLES,
    Topic.CLASS_COUNT: (Error.datasets,),
    Topic.CATEGORIES: _LABELS,
    Topic.ANNOTATIONS: (Error.datasets,),
    Topic.KEYPOINTS: (Error.blamed, Error.datasets, Error.architecture),
    Topic.IMAGES: _DECODED_IMAGES,
}

# The rules that rely on other code than the rest of their topic.
BY_RULE: dict[str, _Reliance] = {
    "invalid-value": _VALUE,
    "number-as-text": _VALUE,
    "input-size-mismatch": (*_SAMPLES, Error.levels),
    "normalisation-mismatch": (Error.all_operators, Error.architecture),
    "no-full-batch": (Error.datasets, Error.readers),
    "too-many-classes": _LABELS,
    "conflicting-class-counts": (Error.class_count_users,),
    "missing-dataset": (Error.dataset_paths,),
    "image-size-mismatch": _DECODED_IMAGES,
    "invalid-mask": (Error.datasets, Error.operators, Error.mask_targets),
    "keypoint-category-id": (Error.datasets, Error.metric),
    "head-mismatch": (Error.heads, Error.weights_loader),
    "model-size-mismatch": (Error.blamed, Error.weights_loader),
    "foreign-weights": (Error.architecture, Error.levels, Error.heads, Error.weights_loader),
}


def relied_on(error: Error, topic: Topic) -> list[str]:
    """Return the names of the classes and functions whose behavior an error of a check with this topic assumes."""
    reliance = BY_RULE.get(error.finding.rule, _BY_TOPIC.get(topic, ()))
    return [name for names_of in reliance for name in names_of(error)]


def _names(components: Iterable[PaddleComponent]) -> Iterator[str]:
    """No table has a row for one of the user's own classes."""
    return (component.kind for component in components if is_class_of_a_release(component.kind))


def _flat(subjects: Iterable[object]) -> Iterator[object]:
    for subject in subjects:
        yield from subject if isinstance(subject, tuple) else [subject]
