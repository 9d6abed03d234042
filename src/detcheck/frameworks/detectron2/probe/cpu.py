"""Lets code that is written for several GPUs run on the CPU, in one process."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...common.probe import torch_on_cpu
from ...common.probe.patching import around, when_imported


def install() -> None:
    torch_on_cpu.install()
    when_imported("detectron2.engine.launch", _prepare_launch)
    when_imported("detectron2.engine.train_loop", _prepare_trainers)


def _prepare_launch(module: Any) -> None:
    @around(module, "launch")
    def _launch(_: object, main_func: Callable[..., Any], *others: Any, args: Any = (), **options: Any) -> None:
        main_func(*(others[4] if len(others) > 4 else args))


def _prepare_trainers(module: Any) -> None:
    module.AMPTrainer.run_step = module.SimpleTrainer.run_step
