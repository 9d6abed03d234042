"""The layers of a model YAML that the installed Ultralytics cannot find."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from detcheck.core.environment import Environment
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.topic import Topic
from detcheck.core.vocabulary import Vocabulary
from detcheck.environment.sources import source_of
from detcheck.frameworks.common.recognition import searchable
from detcheck.frameworks.ultralytics.job import Job
from detcheck.frameworks.ultralytics.outcomes import crashes
from detcheck.frameworks.ultralytics.plan import YoloPlan
from detcheck.frameworks.ultralytics.recognition import is_in_package
from detcheck.rules.checks import check
from detcheck.rules.config.names import UnknownName
from detcheck.rules.run import Run
from detcheck.utils.paths import near
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import PYTHON_SUFFIXES, has_suffix
from detcheck.utils.text import join_names, quote
from detcheck.utils.walk import Walk

_OF_PYTORCH = ("nn.", "torchvision.ops.")
_USES_TASKS = regex(rb"(?s)ultralytics\.nn\b.{0,200}\btasks\b|parse_model")


@check(UnknownName, plan=YoloPlan, topic=Topic.MODEL)
def check_layer_names(run: Run[YoloPlan]) -> Iterator[Finding]:
    plan = run.plan
    needed = plan.model.yaml_input
    if needed is None or not plan.job.exists(needed.path):
        return
    from detcheck.frameworks.ultralytics.knowledge.layers import TRY_BUILDING, installed_layers

    layers = installed_layers(plan.environment)
    if layers is None:
        reason = f"the layers of {needed.path} depend on the installed Ultralytics, which was not found"
        raise Unknown(reason, step="pass --python with the training environment")
    used = plan.model.layer_places
    missing = [name for name in used if name not in layers.names and not name.startswith(_OF_PYTORCH)]
    if missing and (adder := _what_may_add_layers(plan.job) if layers.is_complete else "that file"):
        reason = f"{layers.file} does not name {join_names(missing)}, but {adder} may add layers while it runs"
        raise Unknown(reason, step=TRY_BUILDING)
    classes = Vocabulary({name for name in layers.names if name[0].isupper()}, is_complete=False)
    for name in missing:
        message = f"the layer {quote(name)} is neither imported nor defined in {layers.file}"
        yield UnknownName.at(
            used[name], message, crashes(f"KeyError: '{name}'"), fix=_fix(name, classes, plan.environment)
        )


def _what_may_add_layers(job: Job) -> str:
    """Without a command, any script of the project may be the one that trains. `yolo` itself runs none of them."""
    if job.may_add_layers:
        return "the script"
    if not job.is_assumed:
        return ""
    files = Walk(job.launch.root or os.curdir, wanted=lambda name: has_suffix(name, *PYTHON_SUFFIXES)).files()
    return next((near(file) for file in files if _USES_TASKS.search(searchable(file)) and not is_in_package(file)), "")


def _fix(name: str, classes: Vocabulary, environment: Environment) -> str:
    if name in re.findall(r"\w+", source_of(environment, "ultralytics/nn/modules/__init__.py")):
        return f"add this line to that file: from ultralytics.nn.modules import {name}"
    return classes.suggest(name).fix or "import its class in that file, or install the release or fork that has it"
