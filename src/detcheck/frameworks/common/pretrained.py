"""Looks up the normalization of published weights, in a table that `tools/pretrained_normalizations.py` generates."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from detcheck.core.plan.pixels import Normalization
from detcheck.utils.patterns import regex

_SUFFIX_AND_QUERY = regex(r"(\.(pdparams|pkl|pth))?(\?.*)?$")


def name_parts(path: str) -> list[str]:
    """Return the folders of a path or a URL, and last the name of the file without its suffix."""
    return re.split(r"[\\/]", _SUFFIX_AND_QUERY.sub("", path, count=1))


def listed_normalizations(table: Sequence[Mapping[str, Any]], name: str) -> list[Normalization]:
    """Return every normalization with which a config of the model zoo trains or loads the weights with this name."""
    return [Normalization(row["order"], row["mean"], row["std"]) for row in table if name in row["weights"]]
