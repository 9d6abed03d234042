"""The object that the `detcheck` fixture returns."""

from __future__ import annotations

import os
import warnings
from collections.abc import Generator, Mapping
from typing import Any

import pytest

from detcheck.app.check import Checker, Target, as_target
from detcheck.app.options import Options
from detcheck.app.session import Session
from detcheck.app.settings import find_settings
from detcheck.core.errors import CheckWarning, UsageError
from detcheck.core.outcome import Severity
from detcheck.core.topic import Topic
from detcheck.output import text
from detcheck.output.groups import by_cause
from detcheck.output.report import Report
from detcheck.output.terminal import safe
from detcheck.pytest_plugin import COVERAGE_ATTRIBUTE


class Detcheck:
    """Its methods take the keyword arguments of `detcheck.check`. Paths are relative to pytest's `rootdir`."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._session = Session(reusable=True)
        self._coverage: list[dict[str, Any]] = []  # of the checks since the last test report
        config.add_cleanup(self._session.clear)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        """Put the coverage on the test's report as plain values, which xdist sends from its workers."""
        outcome = yield
        if self._coverage:
            setattr(outcome.get_result(), COVERAGE_ATTRIBUTE, self._coverage)
            self._coverage = []

    def check(self, *paths: Target, **keywords: Any) -> Report:
        """Return the report, without failing the test or issuing warnings."""
        targets = [path if isinstance(path, Mapping) else self._locate(path) for path in map(as_target, paths)]
        report = self.checker(**keywords).check(targets)
        for config, coverage in report.coverage.items():
            flags = {"incomplete": coverage.is_incomplete, "snapshot": coverage.uses_snapshot}
            self._coverage.append({"config": config, "checks": coverage.names(), **flags})
        return report

    def assert_clean(self, *paths: Target, strict: bool | None = None, **keywords: Any) -> Report:
        """Fail the test on an error or, under `strict`, on a warning. Other warnings go to pytest's summary."""
        __tracebackhide__ = True
        try:
            report = self.check(*paths, **keywords)
        except UsageError as error:
            failure = f"detcheck: {safe(str(error))}"
        else:
            if report.passes(strict=strict):
                _warn(report)
                return report
            failure = report.to_text(show_all=self._config.getoption("verbose") > 1, verbose=True)
        pytest.fail(failure, pytrace=False)

    def checker(self, **keywords: Any) -> Checker:
        """Return a checker with these options, and with defaults from pytest's command line."""
        for key in ("root", "framework_path", "settings"):
            if isinstance(keywords.get(key), (str, os.PathLike)):
                keywords[key] = self._locate(keywords[key])
        if python := keywords.get("python"):
            path = self._locate(python)
            keywords["python"] = path if os.path.exists(path) else python  # it may also be a program on the PATH
        if keywords.get("settings", True) is True:
            keywords["settings"] = find_settings(self._config.rootpath).file or False
        targets = (keywords.get("path_map") or {}).items()
        keywords["path_map"] = {prefix: self._locate(target) for prefix, target in targets}
        if self._config.getoption("detcheck_no_data") and keywords.get("data", "auto") == "auto":
            keywords["data"] = False
        keywords.setdefault("smoke", self._config.getoption("detcheck_smoke") and keywords.get("data") is not False)
        keywords.setdefault("strict", self._config.getoption("detcheck_strict"))
        return Checker(Options(**keywords, start=self._locate(os.curdir)), self._session)

    def _locate(self, path: str | os.PathLike[str]) -> str:
        path = os.path.expanduser(path)
        is_here = os.path.samefile(self._config.rootpath, os.curdir)
        return path if is_here else os.path.normpath(self._config.rootpath / path)


def _warn(report: Report) -> None:
    for item in report.skipped:
        if item.check == Topic.SMOKE.label:
            warnings.warn_explicit(safe(f"smoke test: {item.reason_with_step}"), CheckWarning, safe(item.config), 0)
    for group in by_cause(report.findings, name_configs=False):
        finding = group.finding
        if finding.severity is not Severity.WARNING:
            continue
        place = finding.place
        where = f"{place}: " if place.cell or place.route else ""
        lines = [f"[{finding.rule}] {where}{finding.message}", *text.remarks(group)]
        line = place.line or 0
        if place.cell or place.offset is not None:  # pytest prints the line, which in JSON can be the whole file
            line = 0
        warnings.warn_explicit("\n".join(map(safe, lines)), CheckWarning, safe(place.path), line)
