"""Evaluations that give no metrics, or that score against old annotations."""

from __future__ import annotations

import ntpath
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from detcheck.core.errors import Unknown, Unparsable
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Place, Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Format, Source
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2.data.splits import NamedSplit
from detcheck.frameworks.detectron2.outcomes import crashes, degraded, wrong_result
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.plan.lazy import LazyPlan
from detcheck.frameworks.detectron2.plan.yacs import YacsPlan
from detcheck.frameworks.detectron2.rules.subjects import opened_splits
from detcheck.frameworks.detectron2.script.plan import RunPlan, ScriptPlan
from detcheck.frameworks.detectron2.script.trace import Conversion, Stage
from detcheck.frameworks.detectron2.settings.keys import Key
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.records import replace
from detcheck.utils.text import join_names, plural, quote

_ADD_EVALUATOR = "give your trainer class a build_evaluator that returns COCOEvaluator(dataset_name, output_dir=...)"
_OLD_ANNOTATIONS = "scores against the old annotations, or fails with: Results do not correspond to current coco set"
_DELETE_CACHE = "delete that file, so that it is written again"
MIN_AGE_SECONDS = 60  # files that are copied or checked out together get almost the same time


class MissingEvaluator(Rule):
    """A run is set to evaluate, but has no evaluator or no test set.

    ## Why is this bad?
    `DefaultTrainer` has no evaluator of its own. It only logs "No evaluator found", so you get no metrics while it
    trains. With an empty `DATASETS.TEST`, it logs nothing at all.

    ## Example
    ```python script
    cfg.DATASETS.TEST = ("my_val",)
    cfg.TEST.EVAL_PERIOD = 500
    ```

    ## Fix
    Use a subclass of the trainer that builds an evaluator.
    ```python script
    cfg.DATASETS.TEST = ("my_val",)
    cfg.TEST.EVAL_PERIOD = 500


    class DefaultTrainer(DefaultTrainer):
        @classmethod
        def build_evaluator(cls, cfg, dataset_name):
            return COCOEvaluator(dataset_name, output_dir=cfg.OUTPUT_DIR)
    ```
    """

    name = "missing-evaluator"
    topic = Topic.EVALUATOR


def _period_of_evaluation(plan: YacsPlan) -> Setting[int] | None:
    """Return `TEST.EVAL_PERIOD`, if it is on, and nothing but Detectron2's evaluation is known to read it."""
    if not plan.launch.mode.trains or plan.launch.script or plan.settings.config.unknown:
        return None
    if isinstance(plan, RunPlan) and (plan.trace.reads_eval_period or plan.model_run.stage is not Stage.TRAINED):
        return None
    try:
        period = plan.settings.setting("TEST.EVAL_PERIOD", int)
        return period if period.value > 0 and not plan.settings["TEST.PRECISE_BN.ENABLED"] else None
    except Unknown:
        return None  # the constraint on this key reports the reason


@check(MissingEvaluator, plan=YacsPlan)
def check_trainer_can_evaluate(run: Run[YacsPlan]) -> Iterator[Finding]:
    plan = run.plan
    period = _period_of_evaluation(plan)
    skipped = plan.model_run.skipped_tests if isinstance(plan, RunPlan) else []
    for place in dict.fromkeys(test.called_at for test in skipped):
        names = join_names(dict.fromkeys(test.name for test in skipped if test.called_at == place))
        outcome = degraded('gives no metrics; at most, it logs "No evaluator found"')
        if place is not None:
            yield MissingEvaluator.at(place, f"test has no evaluator for {names}", outcome, fix=_ADD_EVALUATOR)
        elif period is not None:
            message = f"{period}, but the trainer has no evaluator for {names}"
            yield MissingEvaluator.at(period, message, outcome, fix=_ADD_EVALUATOR)
    if period is None or plan.tests is None or plan.tests.value:
        return
    # A YAML file that does not mention the test sets may get them from its script.
    if plan.is_assigned or not plan.tests.is_default:
        message = f"{period}, but DATASETS.TEST is empty"
        fix = "name a dataset in DATASETS.TEST, and give the trainer an evaluator for it"
        yield MissingEvaluator.at(period, message, degraded("never evaluates"), fix=fix, related=[plan.tests])


@check(MissingEvaluator, plan=LazyPlan)
def check_lazy_config_can_evaluate(run: Run[LazyPlan]) -> Iterator[Finding]:
    settings = run.plan.settings
    period = settings.node("train.eval_period")
    if period is None or type(period.value) is not int or not run.plan.launch.mode.trains:
        return
    if period.value > 0 and run.plan.is_own_place(period.place) and settings.node("dataloader.evaluator") is None:
        setting = period.setting("train.eval_period")
        message = f"{setting}, but there is no dataloader.evaluator"
        yield MissingEvaluator.at(setting, message, degraded("never evaluates"), fix="add a COCOEvaluator there")


class StaleEvaluatorCache(Rule):
    """`COCOEvaluator` will use its copy of a dataset from an earlier run, and the dataset has changed since then.

    ## Why is this bad?
    For a dataset that is not a COCO file, the evaluator writes `NAME_coco_format.json` into its output folder. If
    that file exists, it is used as it is. The metrics are then for the old annotations, or the evaluation fails on a
    new image, usually after the whole training.

    ## Example
    ```python script end
    image = {"file_name": "new.jpg", "image_id": 1, "width": 64, "height": 48, "annotations": []}
    DatasetCatalog.register("my_dicts", lambda: [image])
    MetadataCatalog.get("my_dicts").thing_classes = ["circle"]
    evaluator = COCOEvaluator("my_dicts", output_dir="output")
    ```
    An earlier run has left `output/my_dicts_coco_format.json`:
    ```json file output/my_dicts_coco_format.json
    {"images": [{"id": 0, "file_name": "old.jpg"}], "categories": [{"id": 0, "name": "circle"}]}
    ```

    ## Fix
    Delete that file whenever the dataset changes, or use a new output folder.
    ```python script end
    image = {"file_name": "new.jpg", "image_id": 1, "width": 64, "height": 48, "annotations": []}
    DatasetCatalog.register("my_dicts", lambda: [image])
    MetadataCatalog.get("my_dicts").thing_classes = ["circle"]
    evaluator = COCOEvaluator("my_dicts", output_dir="output/second_run")
    ```
    """

    name = "stale-evaluator-cache"
    topic = Topic.EVALUATOR


class _Content(Struct, frozen=True):
    """What is compared of a dataset and its copy. None is for what is not known."""

    file_names: Sequence[str] | None
    object_count: int | None
    class_names: Sequence[object] | None = None


def _content_of(run: Run[Plan], source: Source) -> _Content:
    dataset = run.facts.store.annotations(source)
    return _Content(dataset.file_names, len(dataset.image), [category.name for category in dataset.categories])


def _difference(cached: _Content, current: _Content) -> str:
    """Return how the copy differs from the dataset, or "" if nothing that is known differs."""
    if current.file_names is not None and cached.file_names is not None:
        if len(cached.file_names) != len(current.file_names):
            return f"has {plural(len(cached.file_names), 'image')}, not {len(current.file_names)}"
        # The evaluator opens no image, so the folder may have moved. Its name may have the separators of Windows.
        new = set(map(ntpath.basename, current.file_names)) - set(map(ntpath.basename, cached.file_names))
        if new:
            return f"does not have the image {min(new)}"
    if cached.object_count is not None and current.object_count not in (None, cached.object_count):
        return f"has {plural(cached.object_count, 'object')}, not {current.object_count}"
    if current.class_names and cached.class_names is not None and list(current.class_names) != cached.class_names:
        return f"has the classes {join_names(map(quote, cached.class_names))}"
    return ""


def _stale_cache(name: str, place: Place, cache: str, difference: str, outcome: Outcome) -> Finding:
    related = [Related(Place(cache), "an earlier run has written this cache")]
    message = f"{name} is scored against {cache}, which {difference}"
    return StaleEvaluatorCache.at(place, message, outcome, fix=_DELETE_CACHE, related=related)


def _cached_conversions(run: Run[ScriptPlan]) -> list[Conversion]:
    return [conversion for conversion in run.plan.script.trace.conversions if conversion.cache is not None]


@check(StaleEvaluatorCache, plan=ScriptPlan, each=_cached_conversions)
def check_cache_of_script(run: Run[ScriptPlan], conversion: Conversion) -> Iterator[Finding]:
    name = conversion.dataset.name
    cache = run.plan.launch.locate(conversion.cache or "")
    try:
        cached = _content_of(run, Source(Format.COCO, conversion.cache or ""))
    except Unparsable as error:
        yield _stale_cache(name, conversion.place, cache, error.message, crashes(error.error))
        return
    current = _current_content(run, conversion)
    if difference := _difference(cached, current):
        yield _stale_cache(name, conversion.place, cache, difference, wrong_result(_OLD_ANNOTATIONS))
        return
    for file in filter(os.path.isfile, conversion.opened_files):
        if os.path.getmtime(file) > os.path.getmtime(cache) + MIN_AGE_SECONDS:
            outcome = Outcome(Severity.WARNING, f"if the labels have changed, Detectron2 {_OLD_ANNOTATIONS}")
            yield _stale_cache(name, conversion.place, cache, f"is older than {file}", outcome)
            return
    if current.file_names is None:
        reason = f"{name} is scored against the cache {cache}, which an earlier run has written"
        raise Unknown(reason, step="delete that file if the dataset has changed since then")


def _current_content(run: Run[ScriptPlan], conversion: Conversion) -> _Content:
    registration = conversion.dataset.catalog.lookup(conversion.dataset.name)
    class_names = None
    with suppress(Unknown, Unparsable):  # the checks of the dataset report the reason
        class_names = (registration.metadata or {}).get("thing_classes")
        if registration.source is not None:
            return replace(_content_of(run, registration.source), class_names=class_names)
    return _Content(conversion.file_names, conversion.object_count, class_names)


def _splits_of_live_cfg(run: Run[ModelPlan]) -> list[NamedSplit]:
    return opened_splits(run) if run.plan.is_live else []


@check(StaleEvaluatorCache, plan=ModelPlan, each=_splits_of_live_cfg)
def check_cache_of_live_cfg(run: Run[ModelPlan], split: NamedSplit) -> Iterator[Finding]:
    """A cfg does not show its evaluator, so the folders that most scripts give it are searched."""
    if not split.is_scored_as_coco or split.source.records is None:
        return
    output = run.plan.settings.get(Key.OUTPUT_DIR, str).value
    for folder in (output, os.path.join(output, "inference")):
        path = os.path.join(folder, f"{split.name}_coco_format.json")
        cache = run.plan.launch.locate(path)
        if not os.path.isfile(cache):
            continue
        dataset = run.dataset(split)
        current = _Content(dataset.file_names, len(dataset.image), split.source.records.class_names())
        try:
            difference = _difference(_content_of(run, Source(Format.COCO, path)), current)
        except Unparsable as error:
            difference = error.message
        if difference:
            outcome = Outcome(Severity.WARNING, f"if its evaluator uses that folder, Detectron2 {_OLD_ANNOTATIONS}")
            yield _stale_cache(split.name, split.place, cache, difference, outcome)
