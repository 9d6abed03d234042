"""Lets a `Runner` build its run, and takes over where its loop would start."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import PurePath
from typing import Any, NoReturn
from unittest import mock

from ...common.probe.driver import Probe
from ...common.probe.excuses import CannotTry
from ...common.probe.later_lines import calls_later
from ...common.probe.messages import Stage
from ...common.probe.patching import around, when_imported
from .evaluation import Evaluation
from .loaders import Loader, describe_dataset, objects_of
from .weights import WeightsWatcher

TUPLE = "!tuple"  # the only key of a dict that stands for a tuple in JSON
OBJECT = "!object"  # the same for a value that JSON cannot hold
_MAX_BATCH_SIZE = 2  # a CPU often has too little memory for the real batch


class Takeover:
    def __init__(self, probe: Probe, weights: WeightsWatcher) -> None:
        self._probe = probe
        self._weights = weights
        when_imported("mmengine.runner.runner", self._prepare_runner)

    def _prepare_runner(self, module: Any) -> None:
        def build(stage: Stage, original: Callable[..., Any], *args: Any, **options: Any) -> Any:
            with self._probe.during(stage):
                return original(*args, **options)

        def build_loop(phase: str, original: Callable[..., Any], *args: Any, **options: Any) -> Any:
            loop = build(Stage.DATASETS, original, *args, **options)
            loop.run = partial(self._run, loop, phase)
            return loop

        around(module.Runner, "build_model")(partial(build, Stage.MODEL))
        for phase in ("train", "val", "test"):
            around(module.Runner, f"build_{phase}_loop")(partial(build_loop, phase))

    def _run(self, loop: Any, phase: str) -> NoReturn:
        runner = loop.runner
        loops = {phase: loop}
        if phase == "train" and runner.val_loop is not None:
            loops["val"] = runner.val_loop
        with self._probe.required_stage(Stage.DATASETS):
            loaders = {name: Loader(self._probe, f"{name}_dataloader", one.dataloader) for name, one in loops.items()}
            known = self._probe.request.details["known_datasets"]
            datasets = {name: one for loader in loaders.values() for name, one in loader.datasets.items()}
            described = {name: describe_dataset(one) for name, one in datasets.items() if name not in known}
            config = _as_data(runner.cfg._cfg_dict.to_dict())
        self._probe.hand_over({"phase": phase, "config": config, "datasets": described})

        if phase == "train":
            with self._probe.required_stage(Stage.STEP):  # a hook may change the pipeline
                runner.call_hook("before_train")
                runner.call_hook("before_train_epoch")
        for loader in loaders.values():
            loader.try_samples()
        if phase == "train":
            self._train(loops.pop("train"), loaders["train"])
        for name, evaluating in loops.items():
            Evaluation(self._probe, evaluating, loaders[name], name).run()
        if calls_later(("val", "test"), self._probe.request.package):
            self._probe.not_checked(Stage.EVALUATION, "a later call of val or test was not run", "use --mode eval")
        self._probe.finish()

    def _train(self, loop: Any, loader: Loader) -> None:
        """Take a step as in the first epoch and, if a hook switches the pipeline or the loss, one as in the last."""
        from mmengine.runner import EpochBasedTrainLoop

        runner = loop.runner
        initial_weights = copy.deepcopy(runner.model.state_dict())
        self._take_step(loop, loader)
        switches = any("Switch" in type(hook).__name__ for hook in runner.hooks)
        if switches and isinstance(loop, EpochBasedTrainLoop) and loop.epoch < loop.max_epochs - 1:
            runner.model.load_state_dict(initial_weights)
            loop._epoch = loop.max_epochs - 1
            with self._probe.required_stage(Stage.STEP):
                runner.call_hook("before_train_epoch")
            loader.try_samples()
            self._take_step(loop, loader)
        runner.model.load_state_dict(initial_weights)  # one step from random weights can make them infinite

    def _take_step(self, loop: Any, loader: Loader) -> None:
        from mmengine.runner import EpochBasedTrainLoop, IterBasedTrainLoop

        model = loop.runner.model
        indices = _batch_for_step(loader)
        sample = loader.describe(indices)
        real_step = model.train_step

        def train_step(*args: Any, **options: Any) -> Any:
            outputs = real_step(*args, **options)
            self._report_losses(outputs, sample)
            return outputs

        with self._probe.stage(Stage.STEP, sample), mock.patch.object(model, "train_step", train_step):
            model.train()
            if isinstance(loop, EpochBasedTrainLoop):
                loop.run_iter(0, loader.load(indices))
            elif isinstance(loop, IterBasedTrainLoop):
                loop.run_iter(loader.load(indices))
            else:
                raise CannotTry(f"detcheck does not know how {type(loop).__name__} takes a step")

    def _report_losses(self, outputs: Any, sample: str) -> None:
        if not (isinstance(outputs, Mapping) and "loss" in outputs):
            raise CannotTry("the model has not returned a loss")
        if math.isfinite(outputs["loss"]):
            self._probe.report_losses({}, sample)  # the other values are only logged
        elif self._weights.are_missing:
            raise CannotTry("the loss is not finite, which may come from the random weights", "download the weights")
        else:
            self._probe.report_losses({name: float(value) for name, value in outputs.items() if "loss" in name}, sample)


def _batch_for_step(loader: Loader) -> list[int]:
    """Return the sample with the highest label. The next one has no objects or else the most."""
    first, others = loader.order()
    ordered = [*first, *others[:_MAX_BATCH_SIZE]]
    rest = sorted(ordered[1:], key=lambda index: len(objects_of(loader.record(index)) or ()) or math.inf, reverse=True)
    return [*ordered[:1], *rest][: min(loader.batch_size, _MAX_BATCH_SIZE)]


def _as_data(value: Any) -> Any:
    """Return a value of a config in a form that JSON keeps."""
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _as_data(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [_as_data(item) for item in value]
        return {TUPLE: items} if isinstance(value, tuple) else items
    if isinstance(value, type):
        return f"{value.__module__}.{value.__name__}"
    return str(value) if isinstance(value, PurePath) else {OBJECT: type(value).__name__}
