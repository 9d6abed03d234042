"""What the `detcheck` fixture is."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any

import pytest

from detcheck.checker import Checker, Target
from detcheck.findings import CheckWarning, Severity, UsageError
from detcheck.options import Options
from detcheck.output import text
from detcheck.output.report import Report
from detcheck.output.terminal import safe
from detcheck.pytest_plugin import plain_imports
from detcheck.settings import find_settings
from detcheck.shelf import Shelf


class Detcheck:
    """Takes the keywords of `detcheck.check`. Paths count from pytest's root folder, wherever pytest is started."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._shelf = Shelf(lasting=True)
        config.add_cleanup(self._shelf.__exit__)

    def check(self, *paths: Target, **keywords: Any) -> Report:
        """A report to assert on. It neither fails nor warns."""
        targets = [path if isinstance(path, Mapping) else self._located(path) for path in paths]
        with plain_imports(self._config):
            return self.checker(**keywords).check(targets)

    def assert_clean(self, *paths: Target, strict: bool | None = None, **keywords: Any) -> Report:
        """Fail the test on an error or, under `strict`, on a warning. Other warnings go to pytest's summary."""
        __tracebackhide__ = True
        try:
            report = self.check(*paths, **keywords)
        except UsageError as error:
            failure = f"detcheck: {safe(str(error))}"
        else:
            if report.passes(strict=self._config.getoption("detcheck_strict") if strict is None else strict):
                _warn(report)
                return report
            failure = report.to_text()
        pytest.fail(failure, pytrace=False)

    def checker(self, **keywords: Any) -> Checker:
        for key in ("root", "framework_path", "settings"):
            if isinstance(keywords.get(key), (str, os.PathLike)):
                keywords[key] = self._located(keywords[key])
        if keywords.get("settings", True) is True:
            keywords["settings"] = find_settings(self._config.rootpath).file or False
        targets = (keywords.get("path_map") or {}).items()
        keywords["path_map"] = {prefix: self._located(os.path.expanduser(target)) for prefix, target in targets}
        keywords.setdefault("data", not self._config.getoption("detcheck_no_data"))
        return Checker(Options(**keywords, start=self._located(os.curdir)), self._shelf)

    def _located(self, path: str | os.PathLike[str]) -> str:
        is_here = os.path.samefile(self._config.rootpath, os.curdir)
        return os.fspath(path) if is_here else os.path.normpath(self._config.rootpath / path)


def _warn(report: Report) -> None:
    for finding, _ in text.distinct(report.findings):
        if finding.severity is Severity.WARNING:
            place = finding.place
            where = f"{place}: " * bool(place.cell or place.route)
            lines = [f"[{finding.rule}] {where}{finding.message}", *text.remarks(finding, [])]
            line = 0 if place.cell or place.offset is not None else place.line or 0  # pytest would quote a whole file
            warnings.warn_explicit("\n".join(map(safe, lines)), CheckWarning, safe(place.path), line)
