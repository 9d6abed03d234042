"""Calls the user's own hooks as at the end of the training, because many of them do nothing in the first iteration."""

from __future__ import annotations

import dis
import inspect
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ...common.probe.driver import Probe
from ...common.probe.excuses import CannotTry, summary
from ...common.probe.messages import Stage

_MAX_BATCHES = 2  # a hook may pass a whole dataset through the model


class _LeaveHook(BaseException):
    """Ends a method of a hook."""


def try_hooks(probe: Probe, trainer: Any) -> None:
    for hook in trainer._hooks:
        if any(base.__module__ == "detectron2.engine.hooks" for base in type(hook).__mro__):
            continue
        with probe.stage(Stage.STEP, "the last iteration"):
            trainer.iter = trainer.storage.iter = trainer.max_iter - 1
            _call(hook, "before_step", trainer)
            _call(hook, "after_step", trainer)
            trainer.iter = trainer.storage.iter = trainer.max_iter
            _call(hook, "after_train", trainer)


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
        if _is_mistake_in_code(error, trainer):
            raise
        reason = f"{type(hook).__name__}.{method} may need the iterations that were skipped ({summary(error)[:200]})"
        raise CannotTry(reason, "try it in a short real run") from None
    finally:
        if counter:
            counter.remove()


def _is_mistake_in_code(error: BaseException, trainer: Any) -> bool:
    """Return whether no skipped iteration could have prevented an exception, as by saving a file or setting a value."""
    if isinstance(error, UnboundLocalError) or "NoneType" in str(error):
        return False
    if isinstance(error, AttributeError):
        missing = re.search(r"has no attribute '(\w+)'", str(error))
        return missing is not None and missing[1] not in _assigned_attributes(trainer._hooks)
    return isinstance(error, (NameError, TypeError))


def _assigned_attributes(hooks: Sequence[Any]) -> set[str]:
    """Return the attributes that these hooks may set."""
    return {
        instruction.argval
        for hook in hooks
        for _, function in inspect.getmembers(type(hook), inspect.isfunction)
        for instruction in dis.get_instructions(function)
        if instruction.opname == "STORE_ATTR"
    }
