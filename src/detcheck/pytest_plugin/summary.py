"""How much the tests of a session checked, for pytest's terminal summary."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from detcheck.core.coverage import Coverage
from detcheck.output import text
from detcheck.output.terminal import safe
from detcheck.utils.text import join_names, plural


def summary_lines(records: Sequence[dict[str, Any]]) -> list[str]:
    """Return the lines of the summary. Each record is the coverage of one config in one check."""
    parts = [
        Coverage.from_names(record["checks"], is_incomplete=record["incomplete"], uses_snapshot=record["snapshot"])
        for record in records
    ]
    configs = {record["config"] for record in records}
    missing = text.missing_checks(Coverage.total(parts)) or "all checks ran"
    lines = [text.coverage_line(parts), f"{missing} in {plural(len(configs), 'config')}"]
    if incomplete := sorted({record["config"] for record in records if record["incomplete"]}):
        lines.append(safe(f"incomplete: {join_names(incomplete)}"))
    return lines
