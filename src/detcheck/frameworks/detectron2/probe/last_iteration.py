"""Calls the user's own hooks as at the end of the training, because many of them do nothing in the first iteration."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ...common.probe.driver import Probe
from ...common.probe.later_lines import attributes_set_by, is_mistake_in_code, needs_the_training
from ...common.probe.messages import Stage

_METHODS = ("before_step", "after_step", "after_train")
_MAX_BATCHES = 2  # a hook may pass a whole dataset through the model


class _LeaveHook(BaseException):
    """Ends a method of a hook."""


def try_hooks(probe: Probe, trainer: Any, *, needs_checkpoint: bool) -> None:
    """The final checkpoint is saved only if something may read it, because that takes time."""
    needs_checkpoint = needs_checkpoint or any(_is_own(hook, name) for hook in trainer._hooks for name in _METHODS)
    for hook in trainer._hooks:
        saves = needs_checkpoint and type(hook).__name__ == "PeriodicCheckpointer"
        with probe.stage(Stage.STEP, "the last iteration"):
            for method in _METHODS:
                trainer.iter = trainer.storage.iter = trainer.max_iter - (method != "after_train")
                if saves or _is_own(hook, method):
                    _call(hook, method, trainer)


def _is_own(hook: Any, method: str) -> bool:
    return not getattr(getattr(hook, method), "__module__", "").startswith("detectron2.engine.")


def _call(hook: Any, method: str, trainer: Any) -> None:
    batches = 0

    def count_batch(*_: Any) -> None:
        nonlocal batches
        batches += 1
        if batches > _MAX_BATCHES:
            raise _LeaveHook

    counter = trainer.model.register_forward_pre_hook(count_batch) if hasattr(trainer, "model") else None
    try:
        with suppress(_LeaveHook):
            getattr(hook, method)()
    except (Exception, SystemExit) as error:
        if is_mistake_in_code(error, attributes_set_by(trainer._hooks)):
            raise
        raise needs_the_training(f"{type(hook).__name__}.{method}", error) from None
    finally:
        if counter:
            counter.remove()
