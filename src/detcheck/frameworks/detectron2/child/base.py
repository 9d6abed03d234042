"""Decides which kind of child a base gets."""

from __future__ import annotations

from collections.abc import Sequence

from detcheck.config.config import Config
from detcheck.core.plan.plan import Plan
from detcheck.frameworks.common.child import Child, ChildRequest
from detcheck.frameworks.detectron2.child import lazy, yacs
from detcheck.frameworks.detectron2.plan.lazy import LazyPlan
from detcheck.frameworks.detectron2.plan.yacs import YacsPlan
from detcheck.frameworks.detectron2.script.trace import ScriptConfig


def write_child(request: ChildRequest, config: Config, plans: Sequence[Plan]) -> Child:
    if not isinstance(config, ScriptConfig) or config.is_lazy_file:
        for plan in plans:
            if isinstance(plan, LazyPlan):
                return lazy.write_child(request, plan)
            if isinstance(plan, YacsPlan):
                return yacs.write_child(request, plan)
    raise request.unsupported("it is not a whole config; give a YAML file, a LazyConfig or a name in the model zoo")
