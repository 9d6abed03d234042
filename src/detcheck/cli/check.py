"""The modes of `detcheck check`: once, with --diff or --fix, or on every change."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NoReturn

from msgspec import Struct

from detcheck.app.check import Checker, NothingChecked
from detcheck.app.options import Options
from detcheck.app.project import Project
from detcheck.app.session import Session
from detcheck.app.settings import OWN_FILE, SHARED_FILE, Settings
from detcheck.cli.progress import progress_bar
from detcheck.core.errors import UsageError
from detcheck.output.report import Report
from detcheck.output.terminal import safe
from detcheck.output.text import tracebacks
from detcheck.snapshot import LOCK_FILE
from detcheck.utils.records import replace


class ReportFormat(str, Enum):
    TEXT = "text"
    CONCISE = "concise"
    JSON = "json"
    SARIF = "sarif"
    GITHUB = "github"

    @property
    def is_for_programs(self) -> bool:
        return self in (ReportFormat.JSON, ReportFormat.SARIF)


class CheckCommand(Struct, kw_only=True):
    """Each public method runs the check in one mode, and prints the result."""

    paths: Sequence[str]
    options: Options
    report_format: ReportFormat
    absolute_paths: bool
    show_all: bool
    verbose: bool
    _last_checker: Checker | None = None

    def once(self) -> Report:
        with Session() as session:
            report, _ = self._check(session)
        self._print_report(report)
        return report

    def diff(self) -> Report:
        from detcheck.fix.proposal import propose

        with Session() as session:
            report, project = self._check(session)
        proposal = propose(report.findings, project)
        if sys.stdout.isatty():
            print(*(safe(line.rstrip("\r\n").expandtabs()) for line in proposal.diff()), sep="\n")
        else:
            sys.stdout.buffer.write("".join(proposal.diff()).encode(errors="surrogateescape"))
            sys.stdout.flush()
        messages = proposal.messages("would fix") or ["nothing to fix"]
        _print_messages([*messages, report.summary()])
        self._print_tracebacks(report)
        return report

    def fix(self) -> Report:
        from detcheck.fix.apply import apply_fixes
        from detcheck.fix.editors import EditError

        with Session(reusable=True) as session:
            try:
                report, messages = apply_fixes(lambda: self._check(session))
            except EditError as error:
                raise UsageError(f"an edit could not be reverted: {error}") from None
        _print_messages(messages)
        self._print_report(report)
        return report

    def watch(self) -> NoReturn:
        from detcheck.cli.watch import watch

        stream = sys.stderr if self.report_format.is_for_programs else sys.stdout
        settings = self._read_settings()
        with Session(reusable=True) as session:
            watch(lambda: self._watch_round(session), session, stream, settings.excludes if settings else None)

    def _watch_round(self, session: Session) -> list[str]:
        """Check once, and return the config files and folders that the result depends on."""
        try:
            report, _ = self._check(session)
            self._print_report(report)
        except UsageError as error:
            _print_messages([f"detcheck: {error}"])
        sys.stdout.flush()

        paths = list(self.paths)
        settings = self._read_settings()
        if checker := self._last_checker:
            paths += checker.files
            paths.append(os.path.join(settings.folder if settings else os.curdir, LOCK_FILE))
            paths += map(checker.project.folder_of, checker.failed_to_load)
        paths += [os.path.join(folder, name) for folder in (os.curdir, os.pardir) for name in (OWN_FILE, SHARED_FILE)]
        if settings:
            if settings.file:
                paths.append(settings.file)
            if not (self.paths or self.options.command):
                paths += settings.config_folders()
        return paths

    def _read_settings(self) -> Settings | None:
        """Return the current settings, or None if they are invalid. The check itself reports that."""
        try:
            return replace(self.options).project  # a copy has no cached settings
        except UsageError:
            return None

    def _check(self, session: Session) -> tuple[Report, Project]:
        try:
            with progress_bar() as progress:
                checker = Checker(replace(self.options, progress=progress), session)
                self._last_checker = checker
                return checker.check(self.paths), checker.project
        except NothingChecked as error:
            if self.report_format.is_for_programs:
                self._print_report(error.report)
            raise

    def _print_report(self, report: Report) -> None:
        print(self._format(report.with_absolute_paths() if self.absolute_paths else report))
        self._print_tracebacks(report)

    def _format(self, report: Report) -> str:
        if self.report_format is ReportFormat.JSON:
            return report.to_json()
        if self.report_format is ReportFormat.SARIF:
            return report.to_sarif()
        if self.report_format is ReportFormat.GITHUB:
            return report.to_github(show_all=self.show_all)
        concise = self.report_format is ReportFormat.CONCISE
        return report.to_text(concise=concise, colour=wants_color(), show_all=self.show_all)

    def _print_tracebacks(self, report: Report) -> None:
        if self.verbose:
            _print_messages(tracebacks(report.skipped))


def _print_messages(lines: Iterable[str]) -> None:
    for line in lines:
        print(safe(line), file=sys.stderr)


def wants_color() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return sys.stdout.isatty() or bool(os.environ.get("FORCE_COLOR"))
