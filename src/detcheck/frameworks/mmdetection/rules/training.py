"""The schedule, the hooks and the metrics, compared with the rest of the run."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.defects import Defect
from detcheck.core.edit import Assign
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.plan.splits import Role
from detcheck.frameworks.mmdetection.components import TRY_TRAINING, Part
from detcheck.frameworks.mmdetection.data.splits import MetricSplit, scores_masks
from detcheck.frameworks.mmdetection.outcomes import crashes, degraded, wrong_result
from detcheck.frameworks.mmdetection.plan import Plan3
from detcheck.rules.checks import check
from detcheck.rules.config.value_rules import InvalidValue
from detcheck.rules.run import Run
from detcheck.rules.training.metrics import MetricMismatch
from detcheck.rules.training.schedule import InvalidSchedule
from detcheck.utils.patterns import regex

_PREFIXES = {"CocoMetric": "coco/", "VOCMetric": "pascal_voc/"}
_WATCHED_SCORES = {"CheckpointHook": "save_best", "EarlyStoppingHook": "monitor"}
_USUAL_SCORE = regex(r"(?i)(coco/)?(bbox|segm)_mAP(_(50|75|s|m|l))?|(coco/|pascal_voc/)?mAP")


def _schedulers(run: Run[Plan3]) -> list[Part]:
    return run.plan.root.parts("param_scheduler") if run.plan.launch.mode.trains else []


@check(InvalidSchedule, plan=Plan3, each=_schedulers)
def check_scheduler_is_reached(run: Run[Plan3], scheduler: Part) -> Iterator[Finding]:
    """The schedulers do not know the length of the run."""
    unit, key = ("epoch", "max_epochs") if scheduler.get("by_epoch", default=True) else ("iteration", "max_iters")
    if scheduler.spec is None or run.plan.root.get(f"train_cfg.{key}") is None:
        return
    length = run.plan.root.setting(f"train_cfg.{key}", float)
    begin = scheduler.value("begin", float) if scheduler.is_set("begin") else 0
    milestones = scheduler.value("milestones", list[float]) if scheduler.is_set("milestones") else []
    first = begin + min(milestones, default=0)
    if first < length.value or length.value <= 0:  # a constraint reports a run without a step
        return
    outcome = degraded("the learning rate never follows it")
    if begin >= length.value and not scheduler.is_set("end"):
        outcome = crashes("ValueError: end should be larger than begin")
    yield InvalidSchedule.at(
        length,
        f"{length}, but {scheduler.kind} first acts at {unit} {first:.12g}",
        outcome,
        fix="write param_scheduler again for this length; it is a list, so it replaces that of the base",
        related=[Related(scheduler.place, f"{scheduler.label} is defined here")],
    )


@check(InvalidSchedule, plan=Plan3, each=_schedulers)
def check_scheduler_counts_iterations(run: Run[Plan3], scheduler: Part) -> Iterator[Finding]:
    """A loop over iterations is one long epoch, and a scheduler over epochs ends with that epoch by default."""
    loop = run.plan.root.child("train_cfg")
    if loop.kind != "IterBasedTrainLoop" or scheduler.spec is None or not scheduler.get("by_epoch", default=True):
        return
    is_converted = scheduler.get("convert_to_iter_based")
    if is_converted and scheduler.is_set("end"):
        return
    if scheduler.is_set("begin") and scheduler.value("begin", float) >= 1 and not scheduler.is_set("end"):
        outcome = crashes("ValueError: end should be larger than begin")
    elif _is_the_same_in_any_loop(scheduler):
        return
    elif is_converted:
        outcome = degraded("the scheduler has no end, so it stops after one pass over the data")
    else:
        outcome = degraded("the scheduler never steps, so it keeps its first value for the whole run")
    yield InvalidSchedule.at(
        scheduler.place,
        f"{scheduler.kind} counts epochs, but train_cfg counts iterations",
        outcome,
        fix="write it with by_epoch=False and without convert_to_iter_based, and give its numbers in iterations",
        related=[Related((loop.type_node or loop.node).place, "the loop is chosen here")],
    )


def _is_the_same_in_any_loop(scheduler: Part) -> bool:
    """Return whether it changes nothing, or steps after each validation."""
    is_constant = 1 in (scheduler.get("factor"), scheduler.get("gamma")) or scheduler.get("milestones") == []
    return is_constant or scheduler.kind.startswith("ReduceOnPlateau")


@check(InvalidSchedule, plan=Plan3, each=_schedulers)
def check_milestones_are_before_end(run: Run[Plan3], scheduler: Part) -> Iterator[Finding]:
    """People raise the length of the run and the milestones, and leave `end` as it was."""
    key = "max_epochs" if scheduler.get("by_epoch", default=True) else "max_iters"
    if scheduler.kind != "MultiStepLR" or not scheduler.is_set("end") or not run.plan.root.get(f"train_cfg.{key}"):
        return
    length = run.plan.root.setting(f"train_cfg.{key}", float)
    begin = scheduler.value("begin", float) if scheduler.is_set("begin") else 0
    end = scheduler.setting("end", float)
    milestones = scheduler.setting("milestones", list[float])
    if late := [one for one in milestones.value if begin < end.value <= begin + one < length.value]:
        message = f"{end}, so {scheduler.kind} stops before its milestone {late[0]:.12g}"
        outcome = degraded("the learning rate does not fall there")
        yield InvalidSchedule.at(end, message, outcome, fix=f"set end={length.value:.12g}", related=[length])


@check(InvalidValue, plan=Plan3)
def check_mode_switch(run: Run[Plan3]) -> Iterator[Finding]:
    for hook in run.plan.hooks if run.plan.launch.mode.trains else []:
        dataset = run.plan.root.child("train_dataloader").child("dataset")
        if hook.kind == "YOLOXModeSwitchHook" and dataset.spec and dataset.kind != "MultiImageMixDataset":
            yield InvalidValue.at(
                dataset.setting("type"),
                f"the training set is a {dataset.kind}, but {hook.kind} needs a MultiImageMixDataset",
                crashes("AttributeError: object has no attribute 'update_skip_type_keys', in the last epochs"),
                fix="wrap the dataset, or write custom_hooks without that hook",
                related=[Related(hook.place, "the hook is listed here")],
            )


def _metrics(run: Run[Plan3]) -> list[Part]:
    return run.plan.metrics


@check(MetricMismatch, plan=Plan3, each=_metrics)
def check_metric_fits_model(run: Run[Plan3], metric: Part) -> Iterator[Finding]:
    if metric.kind != "CocoMetric" or metric.get("format_only"):
        return
    if scores_masks(metric) and run.plan.model.predicts_masks is False:
        setting = metric.setting("metric")
        outcome = crashes("KeyError: segm is not in results")
        yield MetricMismatch.at(setting, f"{setting}, but the model predicts no masks", outcome, fix="remove 'segm'")
    limits = metric.setting("proposal_nums", list[int])
    if 100 not in limits.value and "bbox" in str(metric.get("metric")) and not metric.get("use_mp_eval"):
        outcome = wrong_result("reports -1 as mAP, which pycocotools computes only for 100 detections")
        yield MetricMismatch.at(limits, f"{limits}, without 100", outcome, fix="keep 100 among the three numbers")


def _watchers(run: Run[Plan3]) -> list[tuple[Part, ...]]:
    """Return each hook that reads a score of the validation, followed by the metrics."""
    plan = run.plan
    if plan.stage != "val" or not plan.metrics:
        return []
    if any(metric.is_set("prefix") or metric.kind not in _PREFIXES for metric in plan.metrics):
        return []
    return [(part, *plan.metrics) for part in plan.components if part.kind in _WATCHED_SCORES and part.spec]


@check(MetricMismatch, plan=Plan3, each=_watchers)
def check_watched_score_exists(run: Run[Plan3], parts: tuple[Part, ...]) -> Iterator[Finding]:
    hook, *metrics = parts
    key = _WATCHED_SCORES[hook.kind]
    written = hook.get(key)
    names = [name for name in (written if isinstance(written, list) else [written]) if isinstance(name, str)]
    name = next((name for name in names if name != "auto" and not _may_be_scored(name, metrics)), None)
    if name is None:
        return
    scorers = run.plan.root.parts("val_cfg")
    if not _USUAL_SCORE.fullmatch(name):
        scorers = [*scorers, *run.plan.hooks, run.plan.model.detector]
    if own := next((part for part in scorers if part.spec is None), None):
        raise Unknown(f"{own.kind or own.label} may add the score {name}", step=TRY_TRAINING)
    outcome = crashes(f"KeyError: {name!r}, after the first validation")
    if hook.kind == "EarlyStoppingHook":
        outcome = crashes("RuntimeError, after a validation") if hook.get("strict") else degraded("never stops early")
    setting = hook.setting(key)
    scores = [score for metric in metrics for score in _usual_scores(metric)]
    meant = next((score for score in scores if name.lower() in (score.lower(), score.lower().partition("/")[2])), None)
    yield MetricMismatch.at(
        setting,
        f"{setting}, but no score has that name",
        outcome,
        fix=f"write {meant!r}" if meant else f"write a name such as {next(iter(scores), 'coco/AR@100')!r}",
        edit=Assign(setting, meant) if meant and written == name else None,
    )


def _usual_scores(metric: Part) -> list[str]:
    if metric.kind == "VOCMetric":
        return ["pascal_voc/mAP"]
    tasks = [task for task in ("bbox", "segm") if task in str(metric.get("metric"))]
    return [f"coco/{task}_mAP{ending}" for task in tasks for ending in ("", "_50", "_75", "_s", "_m", "_l")]


def _may_be_scored(name: str, metrics: list[Part]) -> bool:
    """A metric has further scores, such as one for each class, so only the usual names are compared exactly."""
    if _USUAL_SCORE.fullmatch(name):
        return any(name in _usual_scores(metric) for metric in metrics)
    return name.startswith(tuple(_PREFIXES[metric.kind] for metric in metrics))


@check(InvalidValue, plan=Plan3)
def check_loops_end(run: Run[Plan3]) -> Iterator[Finding]:
    for loop in run.plan.components:
        if loop.kind in ("EpochBasedTrainLoop", "ValLoop", "TestLoop") and loop.registry == "LOOPS":
            for loader in run.plan.root.parts(loop.label.replace("_cfg", "_dataloader")):
                batches = loader.get("batch_sampler.type", "AspectRatioBatchSampler")
                if loader.get("sampler.type") == "InfiniteSampler" and batches == "AspectRatioBatchSampler":
                    setting = loader.setting("sampler.type")
                    message = f"{setting}, but {loop.kind} reads until the data ends"
                    outcome = wrong_result("never finishes its first pass over the data")
                    yield InvalidValue.at(setting, message, outcome, fix="use DefaultSampler")


def _metric_files(run: Run[Plan3]) -> list[MetricSplit]:
    if len([split for split in run.plan.datasets if split.role is Role.EVAL]) > 1:
        return []  # the file of the metric may have the images of all
    return [split for split in run.plan.splits if isinstance(split, MetricSplit)]


@check(MetricMismatch, plan=Plan3, each=_metric_files)
def check_metric_has_images(run: Run[Plan3], split: MetricSplit) -> Iterator[Finding]:
    scored = run.dataset(split.scored)
    truth = run.dataset(split)
    if any(dataset.has(Defect.IMAGE_WITHOUT_ID, Defect.IMAGE_ID_NOT_NUMBER).any() for dataset in (scored, truth)):
        return
    names = dict(zip(truth.image_ids.tolist(), truth.file_names, strict=True))
    found = [names.get(image_id) for image_id in scored.image_ids.tolist()]
    if None in found:
        outcome = crashes("AssertionError: Results do not correspond to current coco set")
    elif set(truth.file_names).intersection(scored.file_names) and found != list(scored.file_names):
        outcome = wrong_result("scores the detections of one image against the objects of another")
    elif found != list(scored.file_names):
        outcome = degraded("that is right only if the images with the same id are the same")
    elif len(found) < len(names):
        outcome = wrong_result("counts the objects of the other images as missed")
    else:
        return
    setting = split.inputs[0].setting
    message = f"{setting}, which has other images than {scored.path}"
    related = [Related(split.scored.place, f"{split.scored.name} is the dataset that it scores")]
    yield MetricMismatch.at(
        setting, message, outcome, fix=f"set it to {split.scored.annotations.path}", related=related
    )
