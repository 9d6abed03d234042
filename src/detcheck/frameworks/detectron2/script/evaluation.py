"""The evaluators that a script builds, and `inference_on_dataset`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from msgspec import Struct

from detcheck.config.nodes import Node
from detcheck.core.launch import Mode
from detcheck.core.plan.splits import Role
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.data.catalog import UNMODELED_ARGUMENTS, Scorer
from detcheck.frameworks.detectron2.data.splits import unscored
from detcheck.frameworks.detectron2.outcomes import wrong_result
from detcheck.frameworks.detectron2.script import subclasses
from detcheck.frameworks.detectron2.script.cfg import Section
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.ground_truth import GroundTruth
from detcheck.frameworks.detectron2.script.models import DataLoader, Model, Models
from detcheck.frameworks.detectron2.script.scoring_mistakes import find_scoring_mistake
from detcheck.frameworks.detectron2.script.trace import ModelRun
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.objects import Extensible, base_object
from detcheck.pyeval.tracked import as_node
from detcheck.pyeval.values import AbstractValue, UnknownValue, Value, compute, is_known
from detcheck.utils.records import replace


class _Scoring(Struct, frozen=True):
    """The settings of one `COCOEvaluator`."""

    tasks: tuple[str, ...] | None
    sigmas: Node
    max_detections: Node


@dataclass(repr=False, eq=False)
class Evaluator(AbstractValue):
    """One or more evaluators. Only those that are a `COCOEvaluator` with known arguments have a scoring."""

    scorings: dict[str, _Scoring] = field(default_factory=dict)  # by dataset name
    scorers: frozenset[tuple[str, Scorer]] = frozenset()  # the other known evaluators, each with its dataset name
    name = "an evaluator"

    def join(self, interpreter: Interpreter, other: Value, cause: UnknownValue) -> Value:
        return Evaluator()


def _combine(evaluators: Value) -> Evaluator:
    if not isinstance(evaluators, (list, tuple)):
        evaluators = [evaluators]
    combined = Evaluator()
    for evaluator in map(base_object, evaluators):
        if isinstance(evaluator, Evaluator):
            combined.scorings.update(evaluator.scorings)
            combined.scorers |= evaluator.scorers
    return combined


def _other_evaluator(scorer: Scorer, _: Interpreter, /, dataset_name: Value, *__: Value, **options: Value) -> Value:
    if not isinstance(dataset_name, str) or UNMODELED_ARGUMENTS & options.keys():
        return Evaluator()
    return Evaluator(scorers=frozenset([(dataset_name, scorer)]))


class Evaluation:
    def __init__(self, context: Context, models: Models, ground_truth: GroundTruth) -> None:
        self._context = context
        self._models = models
        self._ground_truth = ground_truth

    def table(self) -> dict[str, Value]:
        return {
            "COCOEvaluator": Extensible(self._coco_evaluator, subclasses.EVALUATOR.is_kept_by),
            **{scorer.value: Native(partial(_other_evaluator, scorer), scorer.value) for scorer in Scorer},
            "DatasetEvaluators": Native(lambda _, evaluators: _combine(evaluators)),
            "inference_on_dataset": Native(self.evaluate),
        }

    def _coco_evaluator(
        self,
        interpreter: Interpreter,
        dataset_name: Value,
        tasks: Value = None,
        distributed: Value = True,
        output_dir: Value = None,
        *,
        max_dets_per_image: Value = None,
        kpt_oks_sigmas: Value = (),
        allow_cached_coco: Value = True,
        **_: Value,
    ) -> Value:
        if not isinstance(dataset_name, str):
            return Evaluator()
        self._ground_truth.prepare(
            interpreter, dataset_name, output_dir, interpreter.place, allows_cache=allow_cached_coco
        )
        sigmas_place = interpreter.argument_place("kpt_oks_sigmas")
        slot = tasks.slot("TEST.KEYPOINT_OKS_SIGMAS") if isinstance(tasks, Section) else None
        if slot is not None:  # the old form, COCOEvaluator(name, cfg)
            kpt_oks_sigmas = slot.value
            sigmas_place = slot.place
            tasks = None
        if not is_known(tasks):
            return Evaluator()
        tasks = None if tasks is None else compute(tuple, tasks)
        sigmas = as_node(interpreter, kpt_oks_sigmas, sigmas_place)
        max_detections = as_node(interpreter, max_dets_per_image, interpreter.argument_place("max_dets_per_image"))
        return Evaluator({dataset_name: _Scoring(tasks, sigmas, max_detections)})

    def evaluate(
        self,
        interpreter: Interpreter,
        model: Value,
        data_loader: Value,
        evaluator: Value = None,
        *_: Value,
        **__: Value,
    ) -> Value:
        """Model `inference_on_dataset`."""
        interpreter.risky_operations += 1
        scored_names = _combine(evaluator).scorings
        if mistake := find_scoring_mistake(
            interpreter, self._ground_truth.datasets.registry, model, data_loader, scored_names
        ):
            self._context.report_crash(interpreter, mistake, "Exception")
        is_certain = interpreter.path_condition is None and not self._context.is_in_hook
        if isinstance(model, Model) and evaluator is not None and is_certain:
            model.note_use(interpreter, "is evaluated", wrong_result("scores a model with random weights"))
        if isinstance(model, Model) and isinstance(data_loader, DataLoader):
            self._models.report_late_settings(interpreter, model)
            _record_evaluation(model.run, data_loader, _combine(evaluator))
        elif isinstance(model, Model):
            reason = f"the evaluation at {interpreter.place.whole_line} has its own data loader"
            model.run.unchecked.append(Gap(Topic.ANNOTATIONS, reason, steps.CHECK_LIVE, interpreter.place))
        return interpreter.unknown("the results of an evaluation")


def _record_evaluation(run: ModelRun, loader: DataLoader, evaluator: Evaluator) -> None:
    run.predicts = True
    run.mode = Mode.TRAIN_AND_EVAL if run.mode.trains else Mode.EVAL
    for dataset in loader.datasets:
        scoring = evaluator.scorings.get(dataset.name)
        scorers = frozenset(scorer for name, scorer in evaluator.scorers if name == dataset.name)
        handling = replace(dataset.handling, scored=scoring is not None, scorers=scorers)
        if scoring is not None:
            handling = replace(
                handling, tasks=scoring.tasks, sigmas=scoring.sigmas, max_detections=scoring.max_detections
            )
        elif not scorers:
            run.unchecked.append(unscored(dataset.name))
        run.datasets.append(dataset._replace(role=Role.EVAL, handling=handling))
