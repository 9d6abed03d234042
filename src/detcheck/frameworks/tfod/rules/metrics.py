"""The metrics of the evaluation."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.finding import Finding
from detcheck.core.plan.splits import Role
from detcheck.core.topic import Topic
from detcheck.core.vocabulary import Vocabulary
from detcheck.environment.sources import source_of
from detcheck.frameworks.tfod.data.splits import Reader
from detcheck.frameworks.tfod.installation import TF_VERSIONS_BY_SCRIPT
from detcheck.frameworks.tfod.outcomes import crashes
from detcheck.frameworks.tfod.plan import PipelinePlan
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.text import join_names


class InvalidMetric(Rule):
    """A metric in `eval_config` is unknown, needs masks that the run does not have, or needs a patched pycocotools.

    ## Why is this bad?

    The evaluation stops. That may happen long after training has started.

    ## Example

    The model predicts only boxes.

    ```pbtxt tfod
    eval_config { metrics_set: "coco_mask_metrics" }
    ```

    ## Fix

    Use a metric that suits the model. Leave out `include_metrics_per_category`, unless you have patched pycocotools.

    ```pbtxt tfod
    eval_config { metrics_set: "coco_detection_metrics" }
    ```
    """

    name = "invalid-metric"
    topic = Topic.EVALUATOR


@check(InvalidMetric, plan=PipelinePlan)
def check_metrics(run: Run[PipelinePlan]) -> Iterator[Finding]:
    for reader in run.plan.opened_readers:
        if reader.role is Role.EVAL:
            yield from _unusable_metrics(run.plan, reader)
            yield from _metrics_per_category(run.plan)


def _unusable_metrics(plan: PipelinePlan, reader: Reader) -> Iterator[Finding]:
    vocabulary = _known_metrics(plan)
    has_masks = reader.block.value("load_instance_masks") or plan.model.mask_head
    for metric in plan.pipeline.eval_config.settings("metrics_set"):
        if metric.value not in vocabulary:
            suggestion = vocabulary.suggest(metric.value)
            yield InvalidMetric.at(
                metric,
                f"{metric}, which is not a known metric",
                crashes(f"ValueError: Metric not found: {metric.value}"),
                fix=suggestion.fix or f"use one of {join_names(vocabulary.names, 3)}",
                edit=suggestion.assign(metric),
            )
        elif not has_masks and ("_mask_" in metric.value or "segmentation" in metric.value):
            outcome = crashes("KeyError: 'groundtruth_instance_masks'")
            yield InvalidMetric.at(metric, f"{metric}, but the run has no masks", outcome, fix="remove this metric")


def _known_metrics(plan: PipelinePlan) -> Vocabulary:
    metrics = plan.schema.metrics
    names = metrics.get("metrics", [])
    may_be_legacy_script = plan.launch.script not in TF_VERSIONS_BY_SCRIPT and plan.model.tf_version == 1
    if may_be_legacy_script or not names:
        names = [*names, *metrics.get("legacy metrics", [])]
    return Vocabulary(names)


def _metrics_per_category(plan: PipelinePlan) -> Iterator[Finding]:
    eval_config = plan.pipeline.eval_config
    per_category = eval_config.setting("include_metrics_per_category")
    if not (per_category.value and "coco_detection_metrics" in eval_config.value("metrics_set")):
        return
    if "category_stats" not in source_of(plan.environment, "pycocotools/cocoeval.py"):
        yield InvalidMetric.at(
            per_category,
            f"{per_category}, which the released pycocotools does not support",
            crashes("ValueError: Category stats do not exist"),
            fix="remove it; if you have patched pycocotools for it, pass --python with that environment",
        )
