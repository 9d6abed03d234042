"""Gives the real metrics the model's own predictions, and then those of a perfect detector."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from ...common.probe.driver import Probe
from ...common.probe.excuses import CannotTry
from ...common.probe.messages import Scored, Stage
from .loaders import Loader, objects_of, size_of

_MAX_IMAGES = {"CocoMetric": 200, "VOCMetric": 16}  # the second takes the true boxes from the pipeline
_MAX_DETECTIONS = 100  # the COCO metric scores no more for one image
_SCORES = ("bbox_mAP_50", "AP50")  # at this IoU it does not matter if a dataset rounds or clips its boxes
_TRY_THE_METRIC = "run tools/test.py once with any checkpoint"


class Evaluation:
    def __init__(self, probe: Probe, loop: Any, loader: Loader, phase: str) -> None:
        """`phase` is "val" or "test", as in the names of the hooks."""
        self._probe = probe
        self._loop = loop
        self._loader = loader
        self._phase = phase
        self._order = [index for part in loader.order() for index in part]

    def run(self) -> None:
        has_predicted = False
        with self._probe.stage(Stage.PREDICTION, self._loader.describe(self._order[:1])):
            self._predict()
            has_predicted = True
        metrics = [metric for metric in self._loop.evaluator.metrics if not _kind(metric).startswith("Dump")]
        results = []
        for metric in metrics:
            with self._probe.stage(Stage.EVALUATION):
                results.append(self._score(metric))
        if has_predicted and len(results) == len(metrics):  # a hook may look for any of the scores, as for `save_best`
            with self._probe.stage(Stage.EVALUATION):
                scores = {name: value for result in results for name, value in result.items()}
                self._loop.runner.call_hook(f"after_{self._phase}_epoch", metrics=scores)

    def _predict(self) -> None:
        runner = self._loop.runner
        runner.call_hook(f"before_{self._phase}")
        runner.call_hook(f"before_{self._phase}_epoch")
        runner.model.eval()
        self._loop.fp16 = False
        self._loop.run_iter(0, self._loader.load(self._order[:1]))
        self._probe.report_prediction()

    def _score(self, metric: Any) -> dict[str, Any]:
        kind = _kind(metric)
        if kind not in _MAX_IMAGES or not self._order:
            raise CannotTry(f"detcheck cannot make perfect predictions for {type(metric).__name__}", _TRY_THE_METRIC)
        if metric.results:
            _evaluate(metric)  # the model's own prediction
        samples = list(islice(self._perfect_samples(metric), _MAX_IMAGES[kind]))
        if not samples:
            if getattr(metric, "format_only", False):
                return {}
            raise CannotTry(f"no image of {self._loader.split} has boxes that {kind} can score", _TRY_THE_METRIC)
        metric.process({}, samples)
        results = _evaluate(metric)
        found = [value for name, value in results.items() if name.split("/")[-1] in _SCORES and value >= 0]
        if found and not self._probe.request.details["metric_has_other_labels"]:
            self._probe.send(Scored(self._loader.split, "AP50", 100 * float(found[0]), len(samples)))
        else:
            self._probe.send(Scored(self._loader.split, "", None, len(samples)))
        return results

    def _perfect_samples(self, metric: Any) -> Iterator[dict[str, Any]]:
        """Images with dropped, repeated or too many objects are left out. The rules report those exactly."""
        used_ids = set()
        for index in self._order:
            record = self._loader.record(index)
            objects = objects_of(record)
            if not objects or len(objects) > _MAX_DETECTIONS or len(set(map(str, objects))) < len(objects):
                continue
            if _kind(metric) == "VOCMetric":
                sample = self._loader.load([index])["data_samples"][0].to_dict()
                yield {**sample, "pred_instances": _predictions(objects)}
                continue
            size = size_of(record)
            image_id = record.get("img_id")
            if size and image_id is not None and image_id not in used_ids and _can_match(metric, image_id, objects):
                used_ids.add(image_id)
                predictions = _predictions(objects)
                if "segm" in metric.metrics:
                    predictions["masks"] = _box_masks(objects, *size)
                yield {**record, "ori_shape": size[::-1], "pred_instances": predictions}


def _kind(metric: Any) -> str:
    """Return the class whose code computes the scores, if that is a stock class."""
    owner = next(parent for parent in type(metric).__mro__ if "compute_metrics" in vars(parent))
    is_stock = owner.__module__.startswith(("mmdet.", "mmengine.")) and type(metric).process is owner.process  # type: ignore[attr-defined]
    return owner.__name__ if is_stock else ""


def _evaluate(metric: Any) -> dict[str, Any]:
    """Score what a metric has processed. A copy does it, because a COCO metric keeps its images for the next time."""
    trial = copy.copy(metric)
    if _kind(metric) == "CocoMetric":
        trial.use_mp_eval = False
        trial.img_ids = [truth["img_id"] for truth, _ in metric.results]  # it would count all others as missed
    return dict(trial.evaluate(len(metric.results)))


def _can_match(metric: Any, image_id: object, objects: Sequence[object]) -> bool:
    """Return whether the file of a COCO metric has as many objects. pycocotools never counts the id 0 as matched."""
    file = metric._coco_api
    if file is None or image_id not in file.imgs:
        return True
    scored = set(file.get_cat_ids(cat_names=metric.dataset_meta["classes"]))
    rows = [row for row in file.imgToAnns[image_id] if row["category_id"] in scored and not row.get("iscrowd")]
    return len(rows) == len(objects) and all(row["id"] != 0 for row in rows)


def _predictions(objects: Sequence[tuple[int, list[float]]]) -> dict[str, Any]:
    import torch

    labels, boxes = zip(*objects)
    return {"labels": torch.tensor(labels), "bboxes": torch.tensor(boxes), "scores": torch.ones(len(objects))}


def _box_masks(objects: Sequence[tuple[int, list[float]]], width: int, height: int) -> list[Mapping[str, Any]]:
    """Return masks that fill the boxes. They let the metric run, and their score is not judged."""
    from pycocotools import mask

    polygons = [[x1, y1, x2, y1, x2, y2, x1, y2] for _, (x1, y1, x2, y2) in objects]
    return list(mask.frPyObjects(polygons, height, width))
