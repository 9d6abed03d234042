"""Keeps a run on the CPU, in one process, in full precision, and away from experiment trackers."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from typing import Any, NoReturn
from unittest import mock

from ...common.probe import torch_on_cpu
from ...common.probe.excuses import TRY_ON_THE_GPU, CannotTry, chain, summary
from ...common.probe.patching import around, when_imported

_TRACKERS = {
    "AimVisBackend": "aim",
    "ClearMLVisBackend": "clearml",
    "MLflowVisBackend": "mlflow",
    "NeptuneVisBackend": "neptune",
    "TensorboardVisBackend": "tensorboard",
    "WandbVisBackend": "wandb",
}


def install() -> None:
    torch_on_cpu.install()
    when_imported("mmengine.device.utils", _use_the_cpu)
    when_imported("mmengine.optim.optimizer.amp_optimizer_wrapper", _use_full_precision)
    when_imported("mmengine.runner.runner", _simplify_runner)
    when_imported("mmengine.runner._flexible_runner", _decline_flexible_runner)
    when_imported("mmengine.visualization.visualizer", _disconnect_trackers)
    when_imported("mmdet.evaluation.functional.mean_ap", _score_in_this_process)


def excuse_for(error: BaseException, devices: int) -> CannotTry | None:
    """Return why an exception comes only from this machine, or from running on one CPU."""
    for link in chain(error):
        if isinstance(link, ModuleNotFoundError) and link.name in ("mmengine", "mmcv", "mmdet"):
            return CannotTry(f"this Python has no {link.name}", "pass --python with the environment that trains")
        if isinstance(link, ModuleNotFoundError) and link.name == "mmcv._ext":
            return CannotTry("this mmcv has no compiled operators", "install mmcv in place of mmcv-lite")
    text = summary(error)
    if "implementation for device cpu not found" in text:
        return CannotTry(f"mmcv cannot run an operator on the CPU ({text[:200]})", TRY_ON_THE_GPU)
    if isinstance(error, AttributeError) and "object has no attribute 'module'" in text:
        return CannotTry("it uses model.module, which only a run with a launcher has", TRY_ON_THE_GPU)
    if devices > 1 and "Expected more than 1 value per channel" in text:
        return CannotTry("its batch normalization may need the images of all GPUs", TRY_ON_THE_GPU)
    return None


def _do_nothing(*_: Any, **__: Any) -> None:
    """Stands in for a function that a smoke test does not need."""


def _use_the_cpu(devices: Any) -> None:
    devices.DEVICE = "cpu"  # hiding the GPUs does not hide an NPU, or Apple's GPU


def _use_full_precision(amp: Any) -> None:
    amp.is_cuda_available = lambda: True  # it is only asserted; without a GPU, the loss scaler switches itself off
    amp.AmpOptimWrapper.optim_context = amp.OptimWrapper.optim_context


def _simplify_runner(module: Any) -> None:
    module.collect_env = dict  # it starts compilers, only to log their versions
    module.Runner._maybe_compile = _do_nothing
    module.Runner.save_checkpoint = _do_nothing

    @around(module.Runner, "__init__")
    def _start_alone(original: Callable[..., Any], *args: Any, **options: Any) -> None:
        original(*args, **{**options, "launcher": "none"})  # then it also replaces SyncBN


def _decline_flexible_runner(module: Any) -> None:
    def decline(*_: Any, **__: Any) -> NoReturn:
        raise CannotTry("it uses a FlexibleRunner, and only a Runner is tested", TRY_ON_THE_GPU)

    module.FlexibleRunner.__init__ = decline


def _disconnect_trackers(module: Any) -> None:
    module.Visualizer.show = _do_nothing

    @around(module.Visualizer, "__init__")
    def _build(original: Callable[..., Any], visualizer: Any, *args: Any, **options: Any) -> None:
        original(visualizer, *args, **options)  # a backend connects only when it is first used
        for name, backend in visualizer._vis_backends.items():
            kind = type(backend).__name__
            if kind in _TRACKERS and importlib.util.find_spec(_TRACKERS[kind]) is None:
                importlib.import_module(_TRACKERS[kind])  # fails as the real run does
            if kind != "LocalVisBackend":
                visualizer._vis_backends[name] = mock.MagicMock()


def _score_in_this_process(mean_ap: Any) -> None:
    mean_ap.Pool = ThreadPool
