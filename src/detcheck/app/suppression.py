"""Removes the single findings that the user has chosen to ignore.

They are listed in the settings, or marked with the comment `# detcheck: ignore[rule]`, which is valid in YAML, Python
and protobuf text.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from detcheck.app.settings import Settings
from detcheck.config.files import first_bytes
from detcheck.config.nodes import ConfigError
from detcheck.config.notebooks import code_cells
from detcheck.core.finding import Finding
from detcheck.core.place import Place
from detcheck.rules.registry import RULES
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix

_IGNORE_COMMENT = regex(r"#\s*detcheck\s*:\s*ignore\s*\[([\w\s,-]*)\]")
_STRING_OR_COMMENT = regex(r"""(?<!\w)[a-zA-Z]?("[^"]*"|'[^']*')|(?P<comment>#.*)""")


def without_ignored(findings: Sequence[Finding], settings: Settings) -> list[Finding]:
    """Return the findings that neither the settings nor a comment ignores.

    A comment applies on the line of the finding, and on the related lines that the finding shows.
    """
    lines_of = cache(_lines_by_cell)
    ignored_in = cache(settings.ignored_in)

    def is_ignored(finding: Finding) -> bool:
        if not RULES[finding.rule].can_be_ignored:
            return False
        files = [finding.config, finding.place.path]
        for dataset in finding.datasets:
            if finding.rule in settings.per_dataset_ignores.get(dataset.name, ()):
                return True
            files += dataset.files
        if any(finding.rule in ignored_in(file) for file in files):
            return True
        places = [finding.place, *(place for place, _ in finding.related if place.line)]
        return any(finding.rule in _ignored_at(place, lines_of(place.path).get(place.cell, [])) for place in places)

    return [finding for finding in findings if not is_ignored(finding)]


def _lines_by_cell(path: str) -> dict[int | None, list[str]]:
    """Return the lines of each cell. The key is None for a file that is not a notebook."""
    if has_suffix(path, ".ipynb"):
        with suppress(ConfigError):
            return {**code_cells(path)}  # type: ignore[dict-item]
    data = first_bytes(path)
    if b"detcheck" not in data:
        return {}
    return {None: [line.decode("utf-8-sig", "replace") for line in data.splitlines()]}


def _ignored_at(place: Place, lines: list[str]) -> list[str]:
    """Return the rules that a comment on this line, or on the line above it, ignores."""
    index = (place.line or 1) - 1  # a finding without a line is shown on line 1
    if index >= len(lines):
        return []
    code, rules = _split_comment(lines[index])
    if index == 0:
        return rules
    code_above, rules_above = _split_comment(lines[index - 1])
    starts_list = code_above.endswith(":") and code.startswith(("-", "["))
    if starts_list or not code_above:
        return rules + rules_above
    return rules


def _split_comment(line: str) -> tuple[str, list[str]]:
    """Return the code of a line, and the rules that its comment ignores."""
    start = next((match.start() for match in _STRING_OR_COMMENT.finditer(line) if match["comment"]), len(line))
    return line[:start].strip(), re.findall(r"[\w-]+", ",".join(_IGNORE_COMMENT.findall(line, start)))
