"""The result of checking one config."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from detcheck.core.coverage import Coverage, SmokeSummary
from detcheck.core.environment import EnvironmentSummary
from detcheck.core.finding import Finding
from detcheck.core.skipped import Skipped


class ConfigResult(Struct, frozen=True):
    """What was found in one config."""

    path: str
    files: Sequence[str]  # the files that were read to resolve it
    findings: Sequence[Finding] = ()
    skipped: Sequence[Skipped] = ()
    definitions: str = ""
    environment: EnvironmentSummary | None = None
    failed_to_load: bool = False  # its only finding says why
    skip_reason: Skipped | None = None  # set if the whole file was skipped
    may_be_run: bool = False  # it was skipped only because it could not be analyzed
    is_standalone: bool = True  # it counts as a config even if other configs include it
    is_label_file: bool = False
    coverage: Coverage = Coverage.of_nothing()
    ignored_count: int = 0  # findings that a comment or the settings have removed
    smoke: SmokeSummary | None = None  # set if a smoke test was asked for
