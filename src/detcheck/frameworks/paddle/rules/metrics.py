"""Checks that the metric fits the datasets."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.plan.sources import Format
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.paddle.data.splits import PaddleSplit
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.outcomes import crashes, degraded, wrong_result
from detcheck.frameworks.paddle.plan import SingleGenerationPlan
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.rules.training.metrics import MetricMismatch
from detcheck.utils.text import plural

_FORMATS = {"COCO": Format.COCO, "RBOX": Format.COCO, "KeyPointTopDownCOCOEval": Format.COCO, "VOC": Format.VOC}
_CHECKED_METRICS = Vocabulary(_FORMATS, is_complete=False)
_UNCHECKED_METRICS = ("SNIPERCOCO", "WiderFace", "WIDERFACE", "OID", "KeyPointTopDownMPIIEval", "Pose3DEval", "MOTDet")
_METRIC_FOR = {Format.COCO: "COCO", Format.VOC: "VOC"}
# The error if a dataset of this format is given to the metric for the other format.
_ERRORS = {
    Format.COCO: "AttributeError: 'COCODataSet' object has no attribute 'get_label_list'",
    Format.VOC: "KeyError or JSONDecodeError, because it reads the list file as COCO annotations",
}


@check(MetricMismatch, plan=SingleGenerationPlan)
def check_metric(run: Run[SingleGenerationPlan]) -> Iterator[Finding]:
    cfg = run.plan.cfg
    if Role.EVAL not in cfg.roles:
        return
    metric = cfg.top("metric", str)
    if metric.value not in _CHECKED_METRICS:
        yield _misspelled_metric(metric)
    elif cfg.root.get("architecture") == "TopDownHRNet" and metric.value in ("COCO", "VOC"):
        message = f"{metric}, but TopDownHRNet predicts the keypoints of one object at a time"
        fix = "set metric: KeyPointTopDownCOCOEval"
        yield MetricMismatch.at(metric, message, crashes("IndexError, in the metric"), fix=fix)
    elif finding := _compare_with_datasets(run.plan, metric):
        yield finding


def _misspelled_metric(metric: Setting[str]) -> Finding:
    doubt = Unknown(f"detcheck does not know the metric {metric.value}")
    if metric.value in _UNCHECKED_METRICS:
        raise doubt
    suggestion = _CHECKED_METRICS.diagnose(metric.value, doubt=doubt)
    message = f"{metric}, which PaddleDetection does not know"
    outcome = degraded('logs "Metric not support", computes no score and saves no best model')
    return MetricMismatch.at(metric, message, outcome, fix=suggestion.fix, edit=suggestion.assign(metric))


def _compare_with_datasets(plan: SingleGenerationPlan, metric: Setting[str]) -> Finding | None:
    if metric.value != "VOC":
        return _wrong_format(metric, plan.split(Role.EVAL))
    if not isinstance(plan, DynamicPlan):
        return None  # the VOC metric of the static graph reads only the batches, so any dataset works
    with_labels = plan.split(plan.cfg.roles[0])  # the training set, if the run trains
    return (
        _wrong_format(metric, plan.split(Role.EVAL))
        or _wrong_format(metric, with_labels)
        or _missing_label_list(with_labels)
    )


def _wrong_format(metric: Setting[str], split: PaddleSplit) -> Finding | None:
    found = split.traits.format
    if found not in _METRIC_FOR or found is _FORMATS[metric.value]:
        return None
    message = f"{metric}, but {split.name} is in the {found.name} format"
    related = [Related(split.component.place, f"{split.name} is a {split.component.class_name}")]
    fix = f"set metric: {_METRIC_FOR[found]}"
    return MetricMismatch.at(metric, message, crashes(_ERRORS[found]), fix=fix, related=related)


def _missing_label_list(split: PaddleSplit) -> Finding | None:
    if split.traits.format not in _METRIC_FOR or split.has_label_list:
        return None
    message = f"{split.name} has no label_list, which the VOC metric reads"
    error = "TypeError: join() argument must be str, bytes, or os.PathLike object, not 'NoneType'"
    fix = "list the class names in a file, and set label_list to that file"
    return MetricMismatch.at(split.path("label_list"), message, crashes(error), fix=fix)


class PartialEvaluation(Rule):
    """`sample_num` limits the evaluation set, but the COCO metric still counts every object in the annotation file.

    ## Why is this bad?
    The objects of the images that are not loaded count as missed, so the AP is too low.

    ## Example
    ```yaml paddle
    EvalDataset:
      sample_num: 1
    ```

    ## Fix
    Load all images. For a faster evaluation, use a smaller annotation file.
    ```yaml paddle
    EvalDataset:
      sample_num: -1
    ```
    """

    name = "partial-evaluation"
    topic = Topic.EVALUATOR


@check(PartialEvaluation, plan=SingleGenerationPlan)
def check_evaluation_is_complete(run: Run[SingleGenerationPlan]) -> Iterator[Finding]:
    cfg = run.plan.cfg
    if Role.EVAL not in cfg.roles or cfg.metric != "COCO":
        return
    split = run.plan.split(Role.EVAL)
    if split.limit is None:
        return
    loaded = run.loaded(split)
    if split.limit == loaded.images.sum() and split.limit < len(loaded.images):
        limit = split.component.setting("sample_num")
        message = f"{limit}, but {loaded.dataset.path} has {plural(len(loaded.images), 'image')}"
        outcome = wrong_result("counts the objects of the other images as missed, so the AP is too low")
        yield PartialEvaluation.at(limit, message, outcome, fix="set sample_num: -1, or use a smaller annotation file")
