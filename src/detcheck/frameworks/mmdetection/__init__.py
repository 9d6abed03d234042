"""MMDetection: config files in Python, scripts that edit a `Config`, and a `Config` in the caller's memory."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from detcheck.config.config import Config
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.plan.plan import Plan
from detcheck.environment.finder import InstallationFinder
from detcheck.frameworks.common.framework import Framework
from detcheck.frameworks.common.recognition import searchable
from detcheck.frameworks.mmdetection.outcomes import OUTCOMES

if TYPE_CHECKING:
    from detcheck.frameworks.mmdetection.config.resolver import Resolver

# A line break is several times faster to search for than ^.
_CONFIG = re.compile(
    rb"\n(?:_base_\s*=|with read_base\(|model\s*=\s*dict\(\s*type\s*=|(?:train|test)_pipeline\s*=\s*\[\s*dict\("
    rb"|(?:default_scope|dataset_type)\s*=\s*['\"]"
    rb"|(?:(?:train|val|test)_dataloader|optim_wrapper|default_hooks|tta_model|lr_config|log_config)\s*=\s*dict\()"
)
_DETECTRON2 = re.compile(rb"(?:from|import) (?:detectron2|detrex)\b|get_cfg\(|LazyCall")


class MMDetection(Framework):
    """Recognizes MMDetection's files. The rest is imported on first use, so that other frameworks do not wait."""

    name = OUTCOMES.framework
    outcomes = OUTCOMES
    suffixes = (".py",)
    content_marker = _CONFIG
    base_key = "_base_"

    def __init__(self) -> None:
        self._installations = InstallationFinder("mmdet", "models/__init__.py", runs_on=("mmcv",))

    @cached_property
    def _resolver(self) -> Resolver:
        from detcheck.frameworks.mmdetection.config.resolver import Resolver

        return Resolver(self._installations.find)

    def recognizes(self, path: str) -> bool:
        text = b"\n" + searchable(path).replace(b"\r", b"\n")
        return bool(_CONFIG.search(text)) and not _DETECTRON2.search(text)

    def looks_like_config(self, path: str) -> bool:
        return True

    def resolve(self, path: str, launch: Launch) -> Config:
        return self._resolver.resolve(path, launch)

    def plans(self, config: Config, launch: Launch) -> Sequence[Plan]:
        raise Unknown("it is an MMDetection config, which detcheck can resolve but not check")
