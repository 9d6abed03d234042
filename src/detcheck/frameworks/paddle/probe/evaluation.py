"""Gives the real metrics the model's own predictions, and then those of a perfect detector."""

from __future__ import annotations

import json
import random
import tempfile
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ...common.probe.driver import Probe
from ...common.probe.excuses import CannotTry
from ...common.probe.messages import Scored, Stage
from . import isolation, observing
from .readers import Reader

_MAX_COCO_IMAGES = 200
_MAX_VOC_IMAGES = 16  # this metric takes the true boxes from the reader, so each image is decoded
_MAX_DETECTIONS = 100  # the COCO metric scores no more for one image
_TRY_THE_METRIC = "run tools/eval.py once with any checkpoint"


class Evaluation:
    def __init__(self, probe: Probe, trainer: Any, reader: Reader, trained_labels: Mapping[str, int]) -> None:
        """`trained_labels` has the label that the model learns for each class name, as far as that is known."""
        self._probe = probe
        self._trainer = trainer
        self._reader = reader
        self._trained_labels = trained_labels
        self._files = {metric: metric.anno_file for metric in trainer._metrics if _kind(metric) == "COCOMetric"}

    def run(self) -> None:
        first, others = self._probe.order_of_samples(self._reader.split, self._reader.files)
        batch = [*first, *others][:1]
        with self._probe.stage(Stage.PREDICTION, f"{self._reader.files[batch[0]]} of {self._reader.split}"):
            self._predict(batch)
            self._probe.report_prediction()
        for metric in self._trainer._metrics:
            with self._probe.stage(Stage.EVALUATION):
                self._score(metric)

    def _predict(self, batch: Sequence[int]) -> None:
        """Run the trainer's own evaluation, as if the dataset had only these samples."""
        import paddle

        if self._trainer.cfg.metric == "WiderFace":
            raise CannotTry("the WiderFace metric always reads the whole dataset", _TRY_THE_METRIC)
        for metric in self._trainer._metrics:
            if metric in self._files and self._reader.records:
                self._limit_annotations(metric, [_image_id(self._reader.records[index]) for index in batch])
            elif _kind(metric).startswith("KeyPointTopDownCOCO"):
                metric.num_samples = len(batch)
            elif _kind(metric) not in ("COCOMetric", "VOCMetric", "RBoxMetric"):
                metric.accumulate = metric.log = lambda: None  # it may need the results for all samples
            metric.reset()
        with paddle.no_grad(), isolation.without_callbacks(self._trainer):
            self._trainer._eval_with_loader(self._reader.serve([batch]))

    def _score(self, metric: Any) -> None:
        name = type(metric).__name__
        if _kind(metric) not in ("COCOMetric", "VOCMetric"):
            raise CannotTry(f"detcheck cannot make perfect predictions for {name}", _TRY_THE_METRIC)
        if getattr(metric, "save_prediction_only", False):
            return
        metric.reset()
        images = self._feed_coco(metric) if metric in self._files else self._feed_voc(metric)
        if not images:
            raise CannotTry(f"no image of {self._reader.split} has boxes that {name} can score", _TRY_THE_METRIC)
        metric.accumulate()
        results = metric.get_results().get("bbox")
        if results is None:
            raise CannotTry(f"{name} has no score for boxes", _TRY_THE_METRIC)
        # At an IoU of 0.5 it does not matter if a dataset rounds or clips its boxes.
        score = results[1 if metric in self._files else 0]
        self._probe.send(Scored(self._reader.split, "AP50", 100 * float(score), images))

    def _feed_coco(self, metric: Any) -> int:
        """Images with dropped or too many objects are left out. The rules on datasets report those exactly."""
        import paddle

        annotations = _read_json(self._files[metric])
        listed = {image["id"] for image in annotations["images"]}
        counts = Counter(row["image_id"] for row in annotations.get("annotations", ()) if not row.get("iscrowd"))
        perfect = []
        for record in _shuffled(observing.labeled_records(self._reader.dataset)):
            rows = self._perfect_rows(record)
            image_id = _image_id(record)
            if rows and len(rows) <= _MAX_DETECTIONS and (image_id not in listed or len(rows) == counts[image_id]):
                perfect.append((image_id, rows))
            if len(perfect) == _MAX_COCO_IMAGES:
                break
        self._limit_annotations(metric, {image_id for image_id, _ in perfect})
        metric.bias = 0  # a convention for the sizes of boxes, which a model learns
        for image_id, rows in perfect:
            metric.update({"im_id": paddle.to_tensor([[image_id]])}, _outputs(rows))
        return len(perfect)

    def _feed_voc(self, metric: Any) -> int:
        import numpy as np

        if not observing.labeled_records(self._reader.dataset):
            return 0
        perfect = {}
        for index in _shuffled(range(len(self._reader.files))):
            record = self._reader.records[index]
            rows = self._perfect_rows(record)
            has_duplicates = len(set(map(tuple, rows))) < len(rows)
            if rows and not has_duplicates and not np.all(record.get("difficult", False)):
                perfect[index] = rows
            if len(perfect) == _MAX_VOC_IMAGES:
                break
        for index, rows in perfect.items():
            metric.update(next(self._reader.serve([[index]])), _outputs(rows))
        return len(perfect)

    def _perfect_rows(self, record: Any) -> list[list[float]]:
        """Return the label, the score and the corners of each object, or nothing if the model lacks a class."""
        import numpy as np

        names = {label: name for name, label in observing.class_labels(self._reader.dataset).items()}
        is_crowd = np.ravel(record.get("is_crowd", ()))
        rows = []
        for row, (label, corners) in enumerate(observing.objects_of(record)):
            if row < len(is_crowd) and is_crowd[row]:
                continue
            trained = self._trained_labels.get(names.get(label, "")) if names and self._trained_labels else label
            if trained is None or not 0 <= trained < self._trainer.cfg.num_classes:
                return []
            rows.append([trained, 1.0, *corners])
        return rows

    def _limit_annotations(self, metric: Any, image_ids: Collection[int]) -> None:
        """Give a COCO metric a copy of its file with only these images. It would count all others as missed."""
        if getattr(metric, "save_prediction_only", False):
            return
        annotations = dict(_read_json(self._files[metric]))
        annotations["images"] = [image for image in annotations["images"] if image["id"] in image_ids]
        if "annotations" in annotations:
            rows = [row for row in annotations["annotations"] if row["image_id"] in image_ids]
            # pycocotools never counts the id 0 as matched, which would weigh much more among a few images.
            annotations["annotations"] = [{**row, "id": -1} if row.get("id") == 0 else row for row in rows]
        with tempfile.NamedTemporaryFile("w", suffix=".json", delete=False) as file:
            json.dump(annotations, file)
        metric.anno_file = file.name


def _kind(metric: Any) -> str:
    """Return the stock class of a metric, or of its parent."""
    stock = (parent for parent in type(metric).__mro__ if parent.__module__.startswith("ppdet.metrics."))
    return next(stock, type(metric)).__name__


@lru_cache(maxsize=1)
def _read_json(path: str) -> Any:
    with open(path, "rb") as file:
        return json.load(file)


def _image_id(record: Any) -> int:
    import numpy as np

    return int(np.ravel(record["im_id"])[0])


def _shuffled(items: Sequence[Any]) -> list[Any]:
    return random.Random(0).sample(items, len(items))


def _outputs(rows: Sequence[Sequence[float]]) -> dict[str, Any]:
    import paddle

    return {"bbox": paddle.to_tensor(rows, dtype="float32"), "bbox_num": paddle.to_tensor([len(rows)], dtype="int32")}
