"""The child of a LazyConfig. It is Python, so it registers its datasets by itself."""

from __future__ import annotations

import re
from collections.abc import Iterator

from detcheck.config.writing import python_literal
from detcheck.core.errors import UsageError
from detcheck.core.plan.splits import Role
from detcheck.frameworks.common.child import Child, ChildRequest
from detcheck.frameworks.detectron2.child.registration import Registration
from detcheck.frameworks.detectron2.plan.lazy import LazyPlan
from detcheck.frameworks.detectron2.settings.keys import Key
from detcheck.frameworks.detectron2.settings.lazy import LOADERS

_EVALUATOR = "dataloader.evaluator"
_TOOL = "tools/lazyconfig_train_net.py"


def write_child(request: ChildRequest, plan: LazyPlan) -> Child:
    if not request.output.endswith(".py"):
        raise UsageError(f"{request.base} is a LazyConfig, so {request.output} must end in .py")
    settings = plan.settings
    if not all(settings.node(f"{loader}.dataset.names") for loader in LOADERS.values()):
        raise request.unsupported("its data loaders do not take their datasets by name")
    registration = Registration(request, plan, may_use_voc=False)
    if settings.node(_EVALUATOR) and settings.target(_EVALUATOR) != "COCOEvaluator":
        reason = f"it is scored by {settings.target(_EVALUATOR)}"
        raise request.unsupported(f"{reason}; choose a config for detection or instance segmentation on COCO")

    if request.is_zoo_name:
        imports = "from detectron2 import model_zoo"
        load = f"model_zoo.get_config({python_literal(request.base)})"
    else:
        imports = "from detectron2.config import LazyConfig"
        load = f"LazyConfig.load_rel({python_literal(request.base_from_output)})"
    sections = [name for name in map(str, settings.config.root.entries) if name.isidentifier()]
    blocks = [
        "# Written by `detcheck new`. The paths of the data are relative to the working directory of the run.\n"
        f"{imports}\n{registration.imports}",
        registration.code,
        "\n".join([f"_base = {load}", *(f"{name} = _base.{name}" for name in sections)]),
        "\n".join(_statements(request, plan, registration)),
    ]
    files = {request.output: "\n\n".join(blocks) + "\n", **registration.files}
    command = ["python", _TOOL, "--config-file", request.from_root(request.output)]
    notes = [*registration.notes, f"{_TOOL} is in the repository of Detectron2, and not in its package"]
    return Child(registration.data, files, command, notes)


def _statements(request: ChildRequest, plan: LazyPlan, registration: Registration) -> Iterator[str]:
    settings = plan.settings
    values: dict[str, object] = {}
    for role, loader in LOADERS.items():
        for name in registration.names(role):
            values[f"{loader}.dataset.names"] = name
    if count := settings.class_count:
        values[count.setting.name] = registration.class_count
        for dependent in plan.dependent_counts:
            if dependent.classes.place not in settings.config.references:
                values[dependent.classes.name] = registration.class_count
    if registration.needs_bitmasks:
        values[Key.MASK_FORMAT.lazy] = "bitmask"
    if settings.node(Key.OUTPUT_DIR.lazy):
        values[Key.OUTPUT_DIR.lazy] = f"output/{request.name}"
    for key, value in values.items():
        target = re.sub(r"\.(\d+)", r"[\1]", key)
        yield f"{target} = {python_literal(value)}"
    if not registration.names(Role.EVAL):
        unused = [key for key in (LOADERS[Role.EVAL], _EVALUATOR) if settings.node(key)]
        yield f"del {', '.join(unused)}  # there is no validation set"
