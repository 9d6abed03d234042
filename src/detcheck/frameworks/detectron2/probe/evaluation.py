"""Gives the real evaluator perfect predictions, and the model's own for one image."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...common.probe.driver import Probe
from ...common.probe.excuses import CannotTry, summary
from ...common.probe.messages import Scored, Stage
from .seen import Feed

MAX_IMAGES = 200
MAX_MASK_PIXELS = 200_000_000
_FULL_RUN = "test it with an evaluation before the long training run"


def flattened(evaluator: Any) -> list[Any]:
    if type(evaluator).__name__ != "DatasetEvaluators":
        return [evaluator]
    return [inner for listed in evaluator._evaluators for inner in flattened(listed)]


class _Recorder:
    """An evaluator that keeps what the model has predicted."""

    def __init__(self) -> None:
        self.inputs: Any = None
        self.outputs: Any = None

    def reset(self) -> None:
        self.outputs = None

    def process(self, inputs: Any, outputs: Any) -> None:
        self.inputs = inputs
        self.outputs = outputs

    def evaluate(self) -> dict[str, Any]:
        return {}


class Evaluation:
    """One call of `inference_on_dataset`."""

    def __init__(self, probe: Probe, feed: Feed | None, loader: Any, evaluator: Any) -> None:
        self._probe = probe
        self._feed = feed
        self._loader = loader
        self._evaluator = evaluator
        self._own = _Recorder()
        self._sample = ""
        parts = flattened(evaluator)
        coco: Any = sys.modules["detectron2.evaluation.coco_evaluation"]
        self._is_coco = all(isinstance(part, coco.COCOEvaluator) for part in parts)
        self._is_stock = all(type(part).__module__.startswith("detectron2.") for part in parts)

    def run(self, predict: Callable[[Any, Any], Any]) -> Any:
        """Return the results for perfect predictions, or None if there are none."""
        results = None
        with self._probe.stage(Stage.PREDICTION, lambda: self._sample):
            predict([self._first_batch()], self._own)
            self._probe.report_prediction()
        if self._own.outputs is None:
            return None
        with self._probe.stage(Stage.EVALUATION):
            results = self._score_perfect_predictions()
        with self._probe.stage(Stage.EVALUATION, self._sample):
            self._evaluator.reset()
            self._evaluator.process(self._own.inputs, list(map(self._with_known_classes, self._own.outputs)))
            if self._is_coco and self._is_stock:  # others may need a prediction for every image
                with _only_images([item["image_id"] for item in self._own.inputs]):
                    self._evaluator.evaluate()
        return results

    def _order(self, feed: Feed) -> list[int]:
        first, others = self._probe.order_of_samples(feed.name, feed.files, also=feed.names)
        return [*first, *others]

    def _first_batch(self) -> Any:
        if self._feed is None:
            return next(iter(self._loader))
        index = self._order(self._feed)[0]
        self._sample = f"{self._feed.files[index]} of {self._feed.name}"
        return self._loader.collate_fn([self._feed.mapped[index]])

    def _with_known_classes(self, output: Any) -> Any:
        """An untrained head also predicts the classes that it has to spare. A rule reports those."""
        instances = output.get("instances") if isinstance(output, dict) else None
        if instances is None or not instances.has("pred_classes"):
            return output
        records = self._feed.records if self._feed else ()
        labels = [item.get("category_id", 0) for record in records for item in record.get("annotations", ())]
        instances.pred_classes = instances.pred_classes.clamp(max=max(map(int, labels), default=0))
        return output

    def _score_perfect_predictions(self) -> Any:
        feed = self._feed
        model = self._own.outputs[0]
        if feed is None or not _predicts_only_objects(model):
            raise CannotTry("perfect predictions can be made only for boxes, masks and keypoints", _FULL_RUN)
        indices = self._affordable(feed, has_masks=model["instances"].has("pred_masks"))
        records = [feed.records[index] for index in indices]
        is_whole = len(indices) == len(feed.records)

        self._evaluator.reset()
        for index, record in zip(indices, records):
            with self._probe.during(Stage.EVALUATION, f"{record.get('file_name')} of {feed.name}"):
                sample = record if self._is_stock else feed.mapped[index]
                self._evaluator.process([sample], [{"instances": _perfect(record, model["instances"])}])
        try:
            with _only_images(None if is_whole else [record.get("image_id") for record in records]):
                results = self._evaluator.evaluate()
        except Exception as error:
            if is_whole or self._is_coco:
                raise
            raise CannotTry(f"the evaluator fails on a part of {feed.name} ({summary(error)})", _FULL_RUN) from None

        is_judged = (is_whole or self._is_coco) and any(map(_objects, records))
        score = _box_score(results) if is_judged else None
        if score is None:
            self._probe.send(Scored(feed.name, "", None, len(records)))
        else:
            score = 100.0 if score == 1 and not self._is_stock else score  # some metrics are fractions
            self._probe.send(Scored(feed.name, "box AP", None if math.isnan(score) else score, len(records)))
        return {} if results is None else results

    def _affordable(self, feed: Feed, *, has_masks: bool) -> list[int]:
        indices: list[int] = []
        pixels = 0
        for index in self._order(feed)[:MAX_IMAGES]:
            record = feed.records[index]
            pixels += has_masks * len(_objects(record)) * record.get("width", 0) * record.get("height", 0)
            if pixels <= MAX_MASK_PIXELS:
                indices.append(index)
        if not indices:
            raise CannotTry(f"the masks of {feed.name} need too much memory", _FULL_RUN)
        return sorted(indices)


@contextmanager
def _only_images(ids: list[Any] | None) -> Iterator[None]:
    """Make pycocotools score only these images. With None, it scores all."""
    from pycocotools.cocoeval import COCOeval

    original = COCOeval.__init__

    def restricted(scorer: Any, *args: Any, **options: Any) -> None:
        original(scorer, *args, **options)
        scorer.params.imgIds = scorer.params.imgIds if ids is None else ids

    COCOeval.__init__ = restricted
    try:
        yield
    finally:
        COCOeval.__init__ = original


def _predicts_only_objects(output: Any) -> bool:
    if not (isinstance(output, dict) and output.keys() == {"instances"}):
        return False
    instances = output["instances"]
    return bool(instances.has("pred_boxes")) and type(instances.pred_boxes).__name__ == "Boxes"


def _objects(record: dict[str, Any]) -> list[Any]:
    return [item for item in record.get("annotations", ()) if not item.get("iscrowd")]


def _box_score(results: Any) -> float | None:
    boxes = results.get("bbox") if isinstance(results, dict) else None
    return float(boxes["AP"]) if isinstance(boxes, dict) and "AP" in boxes else None


def _perfect(record: dict[str, Any], model: Any) -> Any:
    """Return the objects of a record, with the same fields as the model's own predictions."""
    import torch
    from detectron2.structures import Boxes, BoxMode, Instances

    objects = _objects(record)
    size = (int(record["height"]), int(record["width"]))
    corners = [BoxMode.convert(list(map(float, one["bbox"])), one["bbox_mode"], BoxMode.XYXY_ABS) for one in objects]
    found = Instances(size)
    found.pred_boxes = Boxes(torch.tensor(corners).reshape(-1, 4))
    found.scores = torch.ones(len(objects))
    found.pred_classes = torch.tensor([int(one["category_id"]) for one in objects], dtype=torch.int64)
    for name, value in model.get_fields().items():
        if name == "pred_masks":
            found.pred_masks = torch.zeros((len(objects), *size), dtype=torch.bool)
            for mask, box in zip(found.pred_masks, found.pred_boxes.tensor.clamp(min=0).int().tolist()):
                mask[box[1] : box[3] + 1, box[0] : box[2] + 1] = True  # only the boxes are judged
        elif not found.has(name):
            found.set(name, torch.ones((len(objects), *value.shape[1:]), dtype=value.dtype))
    return found
