"""The datasets that the loaders of a LazyConfig read."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.config.nodes import Node
from detcheck.core.errors import Unknown
from detcheck.core.place import Place
from detcheck.core.plan.splits import Role
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.config.lazy.tree import TARGET, LazyTree, calls_in, own_targets
from detcheck.frameworks.detectron2.data.catalog import UNMODELED_ARGUMENTS, Scorer
from detcheck.frameworks.detectron2.data.splits import Handling, unscored
from detcheck.frameworks.detectron2.settings.lazy import LOADERS, LazySettings
from detcheck.utils.records import replace


def feeds_of(config: LazyTree, role: Role, gaps: list[Gap]) -> Iterator[tuple[str, Place, Handling]]:
    """Yield the name, the place and the handling of each dataset of one loader. What is not known goes into `gaps`."""
    settings = LazySettings(config)
    loader = LOADERS[role]
    dataloader = config.root.at("dataloader")
    if role is Role.EVAL and dataloader and dataloader.is_plain_mapping and "evaluator" not in dataloader.value:
        return
    try:
        if settings.target(f"{loader}.dataset") != "get_detection_dataset_dicts":
            raise Unknown(f"{loader} has its own dataset class or function", step=steps.TRY_TRAINING)
        names = settings.setting(f"{loader}.dataset.names", (str, list))
    except Unknown as unknown:
        gaps.append(Gap(Topic.ANNOTATIONS, str(unknown), unknown.step))
        return
    mapper = settings.node(f"{loader}.mapper")
    handling = Handling(
        default_mapper=bool(mapper and mapper.get(TARGET) == "DatasetMapper"),
        own_augmentations=bool(mapper and own_targets(mapper)),
        scored=False,
    )
    for name in [names.value] if isinstance(names.value, str) else names.value:
        evaluator = _coco_evaluator(config, name) if role is Role.EVAL else None
        handling = replace(handling, scorers=_scorers(config, name) if role is Role.EVAL else frozenset())
        if role is Role.EVAL and evaluator is None and not handling.scorers:
            gaps.append(unscored(name))
        yield str(name), names.place, _scored_by(evaluator, handling) if evaluator else handling


def _evaluators(config: LazyTree, dataset: object) -> list[Node]:
    evaluators = config.root.at("dataloader", "evaluator")
    if evaluators is None:
        return []
    return [call for _, call in calls_in(evaluators, "") if call.get("dataset_name") == dataset]


def _coco_evaluator(config: LazyTree, dataset: object) -> Node | None:
    return next((call for call in _evaluators(config, dataset) if call.get(TARGET) == "COCOEvaluator"), None)


def _scorers(config: LazyTree, dataset: object) -> frozenset[Scorer]:
    calls = [call for call in _evaluators(config, dataset) if not UNMODELED_ARGUMENTS & call.value.keys()]
    return frozenset(scorer for scorer in Scorer for call in calls if call.get(TARGET) == scorer.value)


def _scored_by(evaluator: Node, handling: Handling) -> Handling:
    tasks = evaluator.get("tasks")
    sigmas = evaluator.at("kpt_oks_sigmas") or Node([], evaluator.place, evaluator.place)
    return replace(
        handling,
        scored=True,
        tasks=tuple(tasks) if isinstance(tasks, list) else None,
        sigmas=sigmas,
        max_detections=evaluator.at("max_dets_per_image") or Node(None, evaluator.place, evaluator.place),
    )
