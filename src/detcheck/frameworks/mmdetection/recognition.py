"""Tells MMDetection's Python files from those of other frameworks, by a text search."""

from __future__ import annotations

from enum import Enum

from detcheck.frameworks.common.recognition import searchable
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix

# A line break is several times faster to search for than ^.
CONFIG = regex(
    rb"\n(?:_base_\s*=|with read_base\(|model\s*=\s*dict\(\s*type\s*=|(?:train|test)_pipeline\s*=\s*\[\s*dict\("
    rb"|(?:default_scope|dataset_type)\s*=\s*['\"]\w*(?:mm\w+|Dataset)['\"]"
    rb"|(?:(?:train|val|test)_dataloader|optim_wrapper|default_hooks|tta_model|lr_config|log_config)\s*=\s*dict\()"
)
_LOADS_A_CONFIG = regex(rb"Config\.fromfile\((?!args\.)")  # the scripts in tools/ take any config
_USES_A_CONFIG = regex(rb"Runner\.from_cfg\(|RUNNERS\.build\(|train_detector\(|\.dump\(|\.pretty_text")
_DETECTRON2 = regex(rb"(?:from|import) (?:detectron2|detrex)\b|get_cfg\(|LazyCall")


class Kind(Enum):
    CONFIG = "config"
    SCRIPT = "script"  # it loads a config and edits it


def kind_of(path: str) -> Kind | None:
    """Return what a Python file or a notebook is, or None if it is not for MMDetection."""
    text = b"\n" + searchable(path).replace(b"\r", b"\n")
    if _LOADS_A_CONFIG.search(text) and _USES_A_CONFIG.search(text):
        kind = Kind.SCRIPT
    elif has_suffix(path, ".py") and CONFIG.search(text):
        kind = Kind.CONFIG
    else:
        return None
    return None if _DETECTRON2.search(text) else kind
