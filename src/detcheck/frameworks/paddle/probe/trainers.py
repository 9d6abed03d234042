"""Takes over where a `Trainer` would start. The stages run the trainer's own loops, with a few chosen samples."""

from __future__ import annotations

import math
import os
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn
from unittest import mock

from ...common.probe.driver import Probe
from ...common.probe.excuses import CannotTry, summary
from ...common.probe.later_lines import calls_later
from ...common.probe.messages import Stage
from ...common.probe.patching import around, when_imported
from . import isolation, observing
from .evaluation import Evaluation
from .readers import Reader, load_on_demand
from .weights import WeightsWatcher

_MAX_BATCH_SIZE = 2  # a CPU often has too little memory for the real batch
_NOT_TESTED = ("evaluate_slice", "predict", "slice_predict", "export", "post_quant")


class _LeaveLoop(BaseException):
    """Ends a loop of the trainer."""


def _leave_loop(*_: Any) -> NoReturn:
    raise _LeaveLoop


class Takeover:
    def __init__(self, probe: Probe, weights: WeightsWatcher) -> None:
        self._probe = probe
        self._weights = weights
        self._loaded_config: Any = None
        self._changes: list[Any] | None = None  # what the script has set between loading the config and using it
        self._is_testing = False
        self._training: Reader | None = None  # it is set if the script goes on after its training
        when_imported("ppdet.core.workspace", self._watch_config)
        when_imported("ppdet.data.reader", self._prepare_readers)
        when_imported("ppdet.engine.trainer", self._prepare_trainers)

    def _watch_config(self, workspace: Any) -> None:
        @around(workspace, "load_config")
        def _load_config(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
            cfg = original(*args, **options)
            if not self._training:
                self._loaded_config = observing.snapshot(cfg)
            return cfg

    def _prepare_readers(self, reader: Any) -> None:
        load_on_demand(reader)

        @around(reader.BaseDataLoader, "__call__")
        def _open_dataset(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
            with self._probe.required_stage(Stage.DATASETS):
                return original(*args, **options)

    def _prepare_trainers(self, module: Any) -> None:
        def prepare(trainer_class: Any) -> None:
            handlers: dict[str, Any] = {"__init__": self._build, "train": self._train, "evaluate": self._evaluate}
            handlers.update(dict.fromkeys(_NOT_TESTED, self._decline))
            for name in handlers.keys() & vars(trainer_class).keys():
                around(trainer_class, name)(handlers[name])

        prepare(module.Trainer)
        module.Trainer.__init_subclass__ = classmethod(prepare)

    def _build(self, original: Callable[..., Any], *args: Any, **options: Any) -> None:
        for cfg in (*args, *options.values()):
            if isinstance(cfg, dict) and "architecture" in cfg:
                self._note_changes(cfg)
                isolation.adapt_config(cfg)
        with self._probe.required_stage(Stage.MODEL):
            original(*args, **options)

    def _note_changes(self, cfg: Any) -> None:
        """Building a model changes its sections too, so a later trainer adds only what its evaluation reads."""
        if self._loaded_config:
            changes = list(observing.changes(self._loaded_config, observing.snapshot(cfg)))
            if self._changes is None:
                self._changes = changes
            elif self._training:
                self._changes += [change for change in changes if str(change[0][0]).startswith(("Eval", "metric"))]

    def _decline(self, original: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if not self._is_testing:
            raise CannotTry(f"the script calls Trainer.{original.__name__}, and only train and evaluate are tested")
        return original(*args, **options)

    def _train(self, original: Callable[..., Any], trainer: Any, *args: Any, **options: Any) -> Any:
        def train() -> None:
            with suppress(_LeaveLoop):
                original(trainer, *args, **options)

        if self._is_testing:  # a subclass calls the method of its parent
            return original(trainer, *args, **options)
        if self._training:
            raise CannotTry("only the first training of the script was tried")
        self._is_testing = True
        training = self._test_training(trainer, train, validates=bool(args[0] if args else options.get("validate")))
        if not (calls_later(["evaluate"], "ppdet") and self._probe.goes_on_to_evaluate([trainer])):
            self._probe.finish()
        _save_final_weights(trainer)
        self._training = training
        self._is_testing = False
        return None

    def _evaluate(self, original: Callable[..., Any], trainer: Any, *args: Any, **options: Any) -> Any:
        if not self._is_testing:
            self._is_testing = True
            self._test_evaluation(trainer)
        return original(trainer, *args, **options)

    def _test_training(self, trainer: Any, train: Callable[[], None], *, validates: bool) -> Reader:
        training = Reader("TrainDataset", trainer.loader, sorted({trainer.start_epoch, trainer.cfg.epoch - 1}))
        evaluated = self._open_evaluation_set(trainer, training, train)
        if validates and not evaluated:
            self._probe.not_checked(Stage.EVALUATION, "the evaluation of this trainer was not reached")
        self._try_readers([training, evaluated] if evaluated else [training])
        initial_weights = {name: tensor.clone() for name, tensor in trainer.model.state_dict().items()}
        self._take_steps(trainer, training, train)
        trainer.model.set_dict(initial_weights)  # one step from random weights can make them infinite
        if evaluated:
            Evaluation(self._probe, trainer, evaluated, observing.class_labels(training.dataset)).run()
        return training

    def _test_evaluation(self, trainer: Any) -> NoReturn:
        training = self._training
        if training and trainer.loader is training.real:
            evaluated = training  # a trainer evaluates with the reader of its own mode
        else:
            evaluated = Reader("EvalDataset", trainer.loader)
            self._try_readers([evaluated], earlier=[training] if training else [])
        Evaluation(self._probe, trainer, evaluated, observing.class_labels(training.dataset) if training else {}).run()
        if calls_later(["evaluate", "train"], "ppdet"):
            self._probe.not_checked(Stage.EVALUATION, "the lines after the first call of evaluate were not run")
        self._probe.finish()

    def _open_evaluation_set(self, trainer: Any, training: Reader, train: Callable[[], None]) -> Reader | None:
        """Run the last epoch without batches. A trainer that evaluates then builds its reader and metrics."""
        opened = []

        def evaluate(loader: Any, *_: Any, **__: Any) -> None:
            opened.append(Reader("EvalDataset", loader))
            _leave_loop()

        last_epoch = mock.patch.multiple(
            trainer,
            create=True,
            start_epoch=trainer.cfg.epoch - 1,
            use_ema=False,  # it has no average yet
            _eval_with_loader=evaluate,
        )
        with self._probe.stage(Stage.DATASETS), last_epoch, isolation.without_callbacks(trainer):
            training.serve([])
            try:
                train()
            except Exception as error:
                if traceback.extract_tb(error.__traceback__)[-1].name == "train":  # it may expect a batch
                    raise CannotTry(f"the trainer fails after an empty epoch ({summary(error)})") from None
                raise
        return opened[0] if opened else None

    def _try_readers(self, new: Sequence[Reader], earlier: Sequence[Reader] = ()) -> None:
        readers = [*earlier, *new]
        details = self._probe.request.details
        own_readers = [reader for reader in readers if reader.split in details["unknown_datasets"]]
        with self._probe.required_stage(Stage.SAMPLES):
            operators = observing.watch_operators(details["unknown_operators"], readers)
        self._probe.hand_over(
            {
                "splits": [reader.split for reader in readers],
                "changes": self._changes or [],
                "datasets": {reader.split: observing.describe_dataset(reader) for reader in own_readers},
                "operators": operators,
            }
        )
        for reader in new:
            self._probe.try_samples(reader.split, reader.files, reader.load, reader.batch_size)

    def _take_steps(self, trainer: Any, training: Reader, train: Callable[[], None]) -> None:
        batch = self._batch_for_step(training)
        sample = f"{' and '.join(training.files[index] for index in batch)} of {training.split}"
        outputs: list[Any] = []
        hook = trainer.model.register_forward_post_hook(lambda _, __, output: outputs.append(output))
        with self._probe.stage(Stage.STEP, sample):
            training.serve([batch], then=_leave_loop)
            train()
            self._report_losses(outputs, sample)
            if _changes_during_training(trainer.model):
                trainer.start_epoch = trainer.cfg.epoch - 1
                training.serve([batch], then=_leave_loop)
                train()
        hook.remove()

    def _batch_for_step(self, training: Reader) -> list[int]:
        """Return the sample with the highest label. The next one has no objects or else the most.

        A wide and a tall image are padded to a square, which doubles the time. So the second is like the first.
        """
        first, others = self._probe.order_of_samples(training.split, training.files)
        ordered = [*first, *others]

        def field(index: int, name: str) -> Any:
            record = training.records[index] if training.records else None
            return record.get(name) if isinstance(record, Mapping) else None

        def is_wide(index: int) -> bool:
            with suppress(TypeError):
                return bool(field(index, "w") > field(index, "h"))
            return False

        def priority(index: int) -> tuple[bool, bool, int]:
            boxes = field(index, "gt_bbox")
            count = 1 if boxes is None else len(boxes)
            return count == 0, is_wide(index) == is_wide(ordered[0]), count

        batch = [*ordered[:1], *sorted(ordered[1:], key=priority, reverse=True)]
        return batch[: min(training.batch_size, _MAX_BATCH_SIZE)]

    def _report_losses(self, outputs: Sequence[Any], sample: str) -> None:
        import paddle

        if not (outputs and isinstance(outputs[0], Mapping) and "loss" in outputs[0]):
            raise CannotTry("the trainer has not computed a loss")
        losses = {
            name: float(loss.numpy().sum()) for name, loss in outputs[0].items() if isinstance(loss, paddle.Tensor)
        }
        if math.isfinite(losses["loss"]):
            losses = {}  # the other values are only logged
        elif self._weights.are_missing:
            raise CannotTry("the loss is not finite, which may come from the random weights", "download the weights")
        self._probe.report_losses(losses, sample)


def _save_final_weights(trainer: Any) -> None:
    """Write the files that the end of the training leaves, so that later lines can load them."""
    import paddle

    for callback in trainer._callbacks:
        if type(callback).__name__ == "Checkpointer":
            for name in ("model_final", "best_model") if trainer._metrics else ("model_final",):
                paddle.save(trainer.model.state_dict(), os.path.join(callback.save_dir, f"{name}.pdparams"))


def _changes_during_training(model: Any) -> bool:
    """Return whether a layer has a setting such as `static_assigner_epoch`, after which its loss is another one."""
    settings = [item for layer in model.sublayers() for item in vars(layer).items()]
    return any(name.endswith("_epoch") and isinstance(value, int) and value > 0 for name, value in settings)
