"""Takes over where the script starts to train, to evaluate or to predict, and ends it when all of that was tried."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NoReturn

from ...common.probe.driver import Probe
from ...common.probe.excuses import CannotTry
from ...common.probe.later_lines import TRY_A_SHORT_RUN, calls_later
from ...common.probe.messages import Stage
from ...common.probe.patching import around, when_imported
from .evaluation import Evaluation, flattened
from .facts import Facts
from .last_iteration import try_hooks
from .seen import Feed, Seen

STEP_BATCH_SIZE = 2  # batch normalization needs more than one image
MAX_PREDICTIONS = 3  # of a script that is expected to train or to evaluate after them
_EVALUATIONS = ("inference_on_dataset", "test", "test_with_TTA")


class _LeaveTraining(BaseException):
    """Ends the loop of the trainer."""


class Takeover:
    def __init__(self, probe: Probe, seen: Seen) -> None:
        self._probe = probe
        self._seen = seen
        self._facts = Facts(seen, probe.overlay)
        details = probe.request.details
        self._will_train: bool = details["trains"]  # as far as the static check knows
        self._evaluates: bool = details["evaluates"]
        self._unevaluated: list[str] = list(details["evaluated"])
        self._built: list[Feed] = []  # the training loaders, which may never be used
        self._used: list[Feed] = []
        self._has_handed_over = False
        self._in_trainer = False
        self._in_test = False
        self._in_evaluation = False
        self._has_stepped = False
        self._is_after_training = False
        self._predictions = 0
        self._batch = ""
        self._losses: dict[str, Any] = {}

    def install(self) -> None:
        when_imported("torch", self._prepare_torch)
        when_imported("detectron2.data.build", self._prepare_loaders)
        when_imported("detectron2.engine.train_loop", self._prepare_loop)
        when_imported("detectron2.engine.defaults", self._prepare_defaults)
        when_imported("detectron2.evaluation.evaluator", self._prepare_evaluation)

    def hand_over_before_failure(self) -> None:
        """A rule explains a problem of the records better than the exception that it has caused."""
        if self._seen.cfg is not None and not self._has_handed_over:
            with suppress(Exception):
                names = [name for name in self._seen.cfg.DATASETS.TRAIN if name in self._seen.records]
                feeds = [Feed([name], self._seen.records[name], None, None, trains=True) for name in names]
                if feeds and self._will_train:
                    self._probe.hand_over(self._facts.describe(feeds, later=()))

    def script_has_ended(self) -> None:
        if not self._is_after_training and (self._will_train or not self._has_handed_over):
            self._probe.not_checked(Stage.SCRIPT, "the script ended before it trained", "check its arguments")
        self._finish()

    def _hand_over(self, feed: Feed | None = None, later: list[str] | None = None) -> None:
        self._used += [feed] if feed else []
        self._has_handed_over = True
        self._probe.hand_over(self._facts.describe(self._used, later or ()))
        if feed:
            self._probe.try_samples(feed.name, feed.files, lambda batch: feed.mapped[batch[0]], also=feed.names)

    # Training.

    def _prepare_loaders(self, module: Any) -> None:
        @around(module, "build_batch_data_loader")
        def _build(original: Callable[..., Any], dataset: Any, sampler: Any, *args: Any, **options: Any) -> Any:
            size = min(args[0] if args else options.pop("total_batch_size"), STEP_BATCH_SIZE)
            if options.get("single_gpu_batch_size"):
                options["single_gpu_batch_size"] = STEP_BATCH_SIZE
            feed = self._seen.feed_of(dataset, trains=True)
            if feed and sampler is not None:
                real = sampler
                methods = {"__init__": lambda _: None, "__iter__": lambda _: self._indices(feed, real, size)}
                sampler = type("ChosenSamples", (module.torch.utils.data.Sampler,), methods)()
            return original(dataset, sampler, size, *args[1:], **options)

    def _indices(self, feed: Feed, real_sampler: Any, batch_size: int) -> Iterator[int]:
        """Stand in for the sampler of a training loader. This starts to run when the loop asks for its first batch."""
        next(iter(real_sampler))
        if not any(used.trains for used in self._used):
            self._hand_over(feed)
            self._probe.enter(Stage.STEP)
        files = feed.files
        first, others = self._probe.order_of_samples(feed.name, files, also=feed.names)
        order = [*first, *others]
        # The loader may group images by their shape, and would then read more of them to fill a batch.
        chosen = [index for index in order if _is_wide(feed.records[index]) == _is_wide(feed.records[order[0]])]
        self._batch = self._batch or " and ".join(files[index] for index in chosen[:batch_size])
        yield from itertools.cycle(chosen)

    def _prepare_torch(self, torch: Any) -> None:
        torch.nn.modules.module.register_module_forward_hook(self._after_forward)
        wrapped = set()

        @around(torch.Tensor, "backward")
        def _backward(original: Callable[..., Any], loss: Any, *args: Any, **options: Any) -> None:
            if not self._has_stepped and loss.numel() == 1:
                self._check_losses({name: value.item() for name, value in (self._losses or {"loss": loss}).items()})
            original(loss, *args, **options)

        def step(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
            result = original(*args, **options)
            if self._has_stepped and not self._in_trainer:  # the script has its own loop
                if calls_later(_EVALUATIONS, "detectron2") and not self._unevaluated:
                    self._probe.not_checked(
                        Stage.EVALUATION, "the script evaluates after its own loop", TRY_A_SHORT_RUN
                    )
                self._finish()
            return result

        @around(torch.optim.Optimizer, "__init__")
        def _optimizer(original: Callable[..., Any], optimizer: Any, *args: Any, **options: Any) -> None:
            original(optimizer, *args, **options)
            if type(optimizer) not in wrapped:
                wrapped.add(type(optimizer))
                around(type(optimizer), "step")(step)

    def _after_forward(self, layer: Any, inputs: Any, output: Any) -> None:
        if isinstance(output, dict) and output and all(getattr(value, "ndim", 1) == 0 for value in output.values()):
            self._losses = output
        elif isinstance(output, list) and output and isinstance(output[0], dict) and not layer.training:
            is_whole_model = bool(inputs) and isinstance(inputs[0], (list, tuple)) and isinstance(inputs[0][0], dict)
            is_on_its_own = self._is_after_training or not (self._in_trainer or self._used)
            if is_whole_model and is_on_its_own and not self._in_evaluation:
                self._after_prediction()

    def _check_losses(self, losses: dict[str, float]) -> None:
        is_finite = all(map(math.isfinite, losses.values()))
        if not is_finite and self._seen.lacks_weights:
            raise _needs_weights()
        self._seen.is_training = True
        if not any(feed.trains for feed in self._used):
            self._probe.not_checked(Stage.SAMPLES, "the script has its own dataset class or data loader")
            self._hand_over()
        self._has_stepped = True
        self._will_train = False
        self._probe.report_losses(losses, self._batch)
        if not is_finite:
            self._probe.finish()

    def _prepare_loop(self, module: Any) -> None:
        @around(module.TrainerBase, "train")
        def _train(original: Callable[..., Any], trainer: Any, *args: Any, **options: Any) -> None:
            if self._is_after_training:
                self._finish()
            trainer.after_train = lambda: None
            with self._probe.stage(Stage.STEP, lambda: self._batch), suppress(_LeaveTraining):
                try:
                    original(trainer, *args, **options)
                except FloatingPointError:
                    if self._seen.lacks_weights:
                        raise _needs_weights() from None
                    raise
                self._probe.not_checked(Stage.STEP, "the run has no iteration left")
            with trainer.storage:
                self._after_training(trainer)

        @around(module.TrainerBase, "before_step")
        def _before_step(original: Callable[..., Any], trainer: Any) -> None:
            self._in_trainer = True
            original(trainer)

        @around(module.TrainerBase, "after_step")
        def _after_step(original: Callable[..., Any], trainer: Any) -> None:
            trainer._hooks = [hook for hook in trainer._hooks if type(hook).__name__ != "PreciseBN"]
            original(trainer)
            raise _LeaveTraining

    def _after_training(self, trainer: Any) -> None:
        """Return only if the script must go on to an evaluation."""
        hooks = sys.modules.get("detectron2.engine.hooks")
        self._in_trainer = True
        for hook in trainer._hooks if hooks and self._evaluates else ():
            if isinstance(hook, hooks.EvalHook):  # type: ignore[union-attr]
                with self._probe.stage(Stage.EVALUATION):
                    getattr(hook, "_do_eval", hook._func)()
        if not (self._has_stepped and trainer.iter < trainer.max_iter):
            self._finish()
        evaluates_later = self._evaluates and calls_later(_EVALUATIONS, "detectron2")
        try_hooks(self._probe, trainer, needs_checkpoint=evaluates_later)
        if not (evaluates_later and self._probe.goes_on_to_evaluate([trainer, *trainer._hooks])):
            self._finish()
        self._in_trainer = False
        self._is_after_training = True

    # Evaluation and prediction.

    def _prepare_defaults(self, module: Any) -> None:
        @around(module.DefaultTrainer, "test")
        def _test(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
            self._in_test = True
            try:
                with self._probe.during(Stage.EVALUATION):
                    results = original(*args, **options)
            finally:
                self._in_test = False
            self._finish_if_done()
            return results

        @around(module.DefaultPredictor, "__call__")
        def _predict(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
            with self._probe.during(Stage.PREDICTION):
                return original(*args, **options)

    def _prepare_evaluation(self, module: Any) -> None:
        @around(module, "inference_on_dataset")
        def _evaluate(original: Callable[..., Any], model: Any, data_loader: Any, evaluator: Any, **_: Any) -> Any:
            if isinstance(evaluator, list) or evaluator is None:
                evaluator = module.DatasetEvaluators(evaluator or [])
            feed = self._seen.feed_of(getattr(data_loader, "dataset", None), trains=False)
            if feed:
                feed.evaluators = flattened(evaluator)
                self._unevaluated = [name for name in self._unevaluated if name not in feed.names]
            self._in_evaluation = True
            self._hand_over(feed)
            results = Evaluation(self._probe, feed, data_loader, evaluator).run(lambda *args: original(model, *args))
            self._in_evaluation = False
            if results is None:  # the script could fail on results that are made up
                self._finish()
            self._finish_if_done()
            return results

    def _after_prediction(self) -> None:
        self._predictions += 1
        if not (self._will_train or self._unevaluated or self._is_after_training):
            self._hand_over()
            self._probe.report_prediction()
            self._finish()
        if self._predictions > MAX_PREDICTIONS:
            self._probe.not_checked(Stage.PREDICTION, "the script predicts many images first, and was stopped there")
            self._finish()

    def _finish_if_done(self) -> None:
        is_done = not (self._in_trainer or self._in_test or self._will_train or self._unevaluated)
        if is_done and not (self._is_after_training and calls_later(_EVALUATIONS, "detectron2")):
            self._finish()

    def _finish(self) -> NoReturn:
        """Load the datasets that only later lines evaluate, so that the rules see their records too."""
        catalogs: Any = sys.modules.get("detectron2.data.catalog")
        later = [name for name in self._unevaluated if catalogs and name in catalogs.DatasetCatalog]
        if later and self._has_handed_over:
            with self._probe.stage(Stage.DATASETS):
                for name in later:
                    catalogs.DatasetCatalog.get(name)
                self._hand_over(later=later)
        if self._probe.request.details["trains_again"]:
            self._probe.not_checked(Stage.STEP, "only the first training of the script was tried")
        for name in self._unevaluated:
            reason = f"{name} is evaluated by lines that a smoke test does not reach"
            self._probe.not_checked(Stage.EVALUATION, reason, "give the trainer a build_evaluator method")
        self._probe.finish()


def _is_wide(record: dict[str, Any]) -> bool:
    with suppress(KeyError, TypeError):
        return bool(record["width"] > record["height"])
    return False


def _needs_weights() -> CannotTry:
    return CannotTry("the loss is not finite without the pretrained weights", "download them")
