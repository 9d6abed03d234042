"""Keeps a run on the CPU, in one process, and away from experiment trackers."""

from __future__ import annotations

import importlib
import os
import re
import traceback
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

from ...common.probe.excuses import TRY_ON_THE_GPU, CannotTry, chain, summary
from ...common.probe.patching import around, when_imported

_DEVICES = ("gpu", "npu", "xpu", "mlu", "gcu")
_TRACKERS = {"VisualDLWriter": "visualdl", "WandbCallback": "wandb"}
_COMPILED_OPERATORS = ("ext_op", "deformable_detr_ops")
_NO_CPU_KERNEL = re.compile(r"(?i)kernel\b.{0,200} not registered|no kernels? |does not have (?:the )?kernel")
_DISTRIBUTED = os.path.join("paddle", "distributed", "")


def install() -> None:
    for name in ("PADDLE_TRAINER_ID", "PADDLE_TRAINERS_NUM", "PADDLE_TRAINER_ENDPOINTS"):
        os.environ.pop(name, None)
    when_imported("paddle", _use_the_cpu)
    when_imported("ppdet.utils.check", _accept_any_device)
    when_imported("ppdet.engine.env", _skip_fleet)
    when_imported("ppdet.engine.callbacks", _disconnect_trackers)


def adapt_config(cfg: Any) -> None:
    """Switch off the settings that only make a run faster on its own hardware. A trainer is about to read them."""
    cfg.update(amp=False, fp16=False, fleet=False, to_static=False, profiler_options=None)
    if any(cfg.get(f"use_{device}") for device in _DEVICES):
        _replace_sync_batch_norm()


def without_callbacks(trainer: Any) -> AbstractContextManager[Any]:
    """Keep the callbacks from seeing the end of an epoch. They would save checkpoints, and expect real results."""
    from ppdet.engine.callbacks import ComposeCallback

    return mock.patch.object(trainer, "_compose_callback", ComposeCallback([]), create=True)


def excuse_for(error: BaseException) -> CannotTry | None:
    """Return why an exception of Paddle comes only from this machine, or from running on one CPU."""
    for link in chain(error):  # PaddleDetection turns this one into a `sys.exit`
        if isinstance(link, ImportError) and link.name in _COMPILED_OPERATORS:
            return CannotTry(
                f"a compiled operator is missing ({link.name})", "build it, as ppdet/ext_op/README.md says"
            )
    text = summary(error)
    if _NO_CPU_KERNEL.search(text):
        return CannotTry(f"Paddle cannot run an operator on the CPU ({text[:200]})", TRY_ON_THE_GPU)
    if any(_DISTRIBUTED in frame.filename for frame in traceback.extract_tb(error.__traceback__)[-1:]):
        return CannotTry(f"it needs several processes, and a smoke test has one ({text[:200]})", TRY_ON_THE_GPU)
    return None


def _do_nothing(*_: Any, **__: Any) -> None:
    """Stands in for a function that only a run on other hardware needs."""


def _use_the_cpu(paddle: Any) -> None:
    paddle.set_device("cpu")
    around(paddle, "set_device")(lambda original, *_, **__: original("cpu"))
    paddle.Tensor.cuda = lambda tensor, *_, **__: tensor  # a GPU build moves each batch, whatever the device is


def _accept_any_device(check: Any) -> None:
    for device in _DEVICES:
        setattr(check, f"check_{device}", _do_nothing)


def _skip_fleet(env: Any) -> None:
    env.init_fleet_env = _do_nothing


def _replace_sync_batch_norm() -> None:
    """Early releases build this layer even for one device, and only a GPU can run it."""
    from paddle import nn

    def forward(layer: Any, inputs: Any) -> Any:
        tensors = (layer._mean, layer._variance, layer.weight, layer.bias)
        return nn.functional.batch_norm(inputs, *tensors, training=layer.training, data_format=layer._data_format)

    nn.SyncBatchNorm.forward = forward


def _disconnect_trackers(callbacks: Any) -> None:
    def inactive(package: str) -> type:
        class Tracker(callbacks.Callback):  # type: ignore[misc]
            def __init__(self, trainer: Any) -> None:
                super().__init__(trainer)
                importlib.import_module(package)  # the real run fails if it is not installed

        return Tracker

    for name, package in _TRACKERS.items():
        setattr(callbacks, name, inactive(package))
