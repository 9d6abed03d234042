"""Compares the device that a config asks for with those that the installed build of Paddle supports."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from detcheck.core.environment import Environment
from detcheck.core.finding import Finding
from detcheck.core.topic import Topic
from detcheck.environment.sources import source_of
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.outcomes import crashes
from detcheck.rules.checks import check
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.patterns import regex

_UNKNOWN_DEVICE = "ValueError: The device must be a string which is like 'cpu', 'gpu', 'gpu:x', ..."
_OTHER_GPU_BUILDS = regex(r"paddlepaddle-(rocm|dcu)|paddle-\w+-gpu")  # they run as "gpu" without CUDA


class UnavailableDevice(Rule):
    """The config asks for a GPU or another device, but the installed build of Paddle does not support it.

    ## Why is this bad?
    The run stops at once. The official configs set `use_gpu: true`, and the package `paddlepaddle` runs only on the
    CPU. `use_gpu` also wins over `use_npu`, `use_xpu` and `use_mlu`. This is reported only if detcheck has found the
    environment. If you train on another machine, ignore this rule.

    ## Example
    ```yaml paddle
    use_gpu: true
    ```
    The environment has the CPU build:
    ```text file env/lib/python3.10/site-packages/paddlepaddle.egg-info/PKG-INFO
    Name: paddlepaddle
    Version: 3.0.0
    ```
    ```shell command
    detcheck config.yml --python env
    ```

    ## Fix
    Install `paddlepaddle-gpu` in its place, or train on the CPU:
    ```yaml paddle
    use_gpu: false
    ```
    """

    name = "unavailable-device"
    topic = Topic.CONFIG
    depends_on_machine = True


def _built_without(environment: Environment, library: str) -> bool | None:
    """Return what Paddle's own record of its build says, or None if it says nothing about this library."""
    record = source_of(environment, "paddle/version/__init__.py") or source_of(environment, "paddle/version.py")
    found = re.search(rf"^{library}_version *= *'(.*)'", record, re.MULTILINE)
    return found[1] == "False" if found else None


def _lacks_gpu(environment: Environment) -> bool:
    installed = environment.distributions
    if "paddlepaddle" not in installed or any(map(_OTHER_GPU_BUILDS.fullmatch, installed)):
        return False
    # If both packages are installed, the later one has overwritten the files of the other.
    without_cuda = _built_without(environment, "cuda")
    return "paddlepaddle-gpu" not in installed if without_cuda is None else without_cuda


def _lacks_xpu(environment: Environment) -> bool:
    is_built_without = _built_without(environment, "(?:xpu|xpu_xre)")
    return bool(is_built_without) and "paddlepaddle-xpu" not in environment.distributions


def _lacks_plugins(environment: Environment) -> bool:
    """Before Paddle 2.5, a build for an NPU or an MLU needed no plugin."""
    has_plugin = any(map(os.path.isdir, environment.package_folders("paddle_custom_device")))
    has_plugin = has_plugin or any(name.startswith("paddle-custom") for name in environment.distributions)
    return bool(environment.has("paddle>=2.5")) and not has_plugin and not environment.variable("CUSTOM_DEVICE_ROOT")


class _Device(Struct, frozen=True):
    name: str
    read_by: str  # the releases of PaddleDetection that read its key
    is_missing: Callable[[Environment], bool]
    package: str
    error: str = _UNKNOWN_DEVICE


# In the order in which the scripts test their keys.
_DEVICES = (
    _Device(
        "GPU",
        "ppdet>=2.0",
        _lacks_gpu,
        "paddlepaddle-gpu",
        "ValueError: The device should not be 'gpu', since PaddlePaddle is not compiled with CUDA",
    ),
    _Device("NPU", "ppdet>=2.3", _lacks_plugins, "paddle-custom-npu"),
    _Device(
        "XPU",
        "ppdet>=2.4",
        _lacks_xpu,
        "paddlepaddle-xpu",
        "ValueError: The device should not be 'xpu', since PaddlePaddle is not compiled with XPU",
    ),
    _Device("MLU", "ppdet>=2.6", _lacks_plugins, "paddle-custom-mlu"),
)


@check(UnavailableDevice, plan=DynamicPlan)
def check_device(run: Run[DynamicPlan]) -> Iterator[Finding]:
    plan = run.plan
    environment = plan.environment
    if not environment.versions_of("paddle"):
        return
    for device in _DEVICES:
        key = f"use_{device.name.lower()}"
        if not plan.cfg.root.get(key) or environment.has(device.read_by) is False:
            continue
        is_read = not plan.cfg.script or key in plan.cfg.script  # the user's own script may choose the device itself
        if is_read and device.is_missing(environment):
            setting = plan.cfg.top(key)
            message = f"{setting}, but the Paddle in {environment.folder} does not support the {device.name}"
            fix = f"install {device.package}, or train with -o {key}=false"
            yield UnavailableDevice.at(setting, message, crashes(device.error), fix=fix, cause=message)
        return
