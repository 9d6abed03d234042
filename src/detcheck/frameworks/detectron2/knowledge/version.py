"""Tells from its source which version a copy of Detectron2 is. The main branch still calls itself 0.6."""

from __future__ import annotations

import re

from detcheck.core.environment import Environment
from detcheck.core.versions import MAIN
from detcheck.environment.sources import source_of
from detcheck.utils.patterns import regex

RELEASES = f"detectron2<{MAIN}"
MAIN_BRANCH = f"detectron2=={MAIN}"
INSTALL_MAIN = "install Detectron2 from its main branch"

_VERSION = regex(r"""^__version__ *= *['"](\d+\.\d+(?:\.\d+)?)""", re.MULTILINE)
# Names that were added in the weeks after the last release. A fork may have removed one of them.
_ADDED_AFTER_RELEASE = {
    "detectron2/config/defaults.py": "BASE_LR_END",
    "detectron2/modeling/roi_heads/fast_rcnn.py": "_dense_box_regression_loss",
}


def with_source_version(environment: Environment) -> Environment:
    """Return the environment with the version of the copy that it imports. Without a copy, that is not known."""
    if any(name in source_of(environment, file) for file, name in _ADDED_AFTER_RELEASE.items()):
        return environment.with_version("detectron2", MAIN)
    written = _VERSION.search(source_of(environment, "detectron2/__init__.py"))
    return environment.with_version("detectron2", written[1] if written else None)
