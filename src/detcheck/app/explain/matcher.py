"""Compares the errors and the warnings of one log with the patterns of its framework."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from detcheck.app.explain.failures import Failure
from detcheck.app.explain.frames import Frame
from detcheck.app.explain.log_patterns import (
    ANYWHERE,
    CALLER_FRAME,
    LAST_FRAME,
    NO_TRACEBACK,
    Kind,
    LogPattern,
    log_patterns,
    telltales,
)
from detcheck.app.explain.templates import VALUE, compact, matches, matching_lines, values
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

_MAX_TRACEBACK_LINES = 600
_POSITION = regex(r", line \d+, column \d+")
_IMPORT_WITHOUT_MODULE = regex(r"ImportError: cannot import name '(?P<name>\w+)'`*")
# How old versions of Python, Windows and other locales write an error, and the form that the patterns have.
_SPELLINGS = {
    r"^\w+Error: No module named '?([\w.]+)'?": r"ModuleNotFoundError: No module named '\1'",
    r"^ImportError: cannot import name '?([\w.]+)'?": r"ImportError: cannot import name '\1'",
    r"^\w+Error: \[(?:Errno 2|WinError [23])\] [^:]*:": "FileNotFoundError: [Errno 2] No such file or directory:",
    r"^KeyError: ?u?['\"]([\w./-]+)['\"]": r"KeyError: '\1'",
    r"^NameError: global name": "NameError: name",
}


class Explained(Struct, frozen=True):
    """An error or a warning of a log. It has no patterns if it is not known."""

    text: str
    patterns: Sequence[LogPattern]
    frame: Frame | None = None  # where it was raised, or where the library that raised it was called
    positions: Sequence[str] = ()  # further lines of its message that point into a file, as a YAML parser prints them

    @property
    def kind(self) -> Kind | None:
        return self.patterns[0].kind if self.patterns else None

    @property
    def has_cause(self) -> bool:
        return self.kind not in (None, Kind.HINT, Kind.GENERAL, Kind.WRAPPER)


class Matcher:
    def __init__(self, lines: Sequence[str]) -> None:
        text = "\n".join(lines)
        self._frameworks = _frameworks_in(text) or _frameworks_in(text, "libraries")
        self._compact_log = compact(text)
        self._is_one_line = "\n" not in text.strip()
        patterns = [pattern for pattern in _patterns_for(self._frameworks) if pattern.is_warning]
        # A warning that is repeated for every image is shown once.
        first_lines: dict[tuple[LogPattern, ...], Explained] = {}
        for index, found in self._match_lines(patterns, lines).items():
            first_lines.setdefault(tuple(found), Explained(lines[index], found))
        self.warnings = list(first_lines.values())

    def explain_exception(self, failure: Failure) -> Explained:
        traceback = failure.traceback.lines[-_MAX_TRACEBACK_LINES:] if failure.traceback else [NO_TRACEBACK]
        error = _with_module(_respelled(failure.text), traceback)
        context = [
            f"{CALLER_FRAME}{failure.caller or ''}",
            f"{LAST_FRAME}{failure.frame or ''}",
            error,
            *failure.details,
            *traceback,
            *(warning.text for warning in self.warnings),
        ]
        frameworks = _frameworks_in("\n".join([*traceback, error])) or self._frameworks
        message = " ".join([error, *failure.details])
        compact_error = compact(error)
        compact_message = compact(message)
        compact_context = compact("\n".join(context)).replace("\\", "/")
        found = []
        for pattern in _patterns_for(frameworks):
            # The lines below an exception may also be a shell's note on how the process ended.
            text = compact_message if pattern.kind is Kind.SPECIFIC else compact_error
            if pattern.is_warning or not matches(pattern.error, text):
                continue
            if all(self._has(needed, compact_context) for needed in pattern.context):
                found.append(pattern)
        best = [_with_values(pattern, [error, message, *context]) for pattern in _most_specific(found, frameworks)]
        positions = [line for line in failure.details if _POSITION.search(line)]
        return Explained(failure.text, best, failure.caller or failure.frame, positions)

    def _has(self, needed: str, compact_context: str) -> bool:
        if needed.startswith(ANYWHERE):
            return matches(needed.removeprefix(ANYWHERE), self._compact_log)
        return matches(needed, compact_context)

    def explain_messages(self, failures: Sequence[Failure]) -> dict[Failure, Explained]:
        """Return the lines that are known errors, although they are not exceptions."""
        patterns = [
            pattern
            for pattern in _patterns_for(self._frameworks)
            if pattern.kind >= Kind.WRAPPER and not pattern.is_warning and not pattern.context
        ]
        if self._is_one_line:  # people often quote a message without the name of its exception
            patterns = [pattern.without_exception_name() for pattern in patterns]
        explained = {}
        for index, found in self._match_lines(patterns, [failure.text for failure in failures]).items():
            text = failures[index].text
            explained[failures[index]] = Explained(text, [_with_values(pattern, [text]) for pattern in found])
        return explained

    def _match_lines(self, patterns: Iterable[LogPattern], lines: Sequence[str]) -> dict[int, list[LogPattern]]:
        """Return the best patterns for each line that matches any, by the index of the line."""
        text = compact("\n".join(lines))
        by_line: dict[int, list[LogPattern]] = {}
        for pattern in patterns:
            for index in matching_lines(pattern.error, text):
                by_line.setdefault(index, []).append(pattern)
        return {index: _most_specific(by_line[index], self._frameworks) for index in sorted(by_line)}


def _respelled(error: str) -> str:
    for spelling, usual in _SPELLINGS.items():
        error = re.sub(spelling, usual, error)
    return error


def _with_module(error: str, traceback: Sequence[str]) -> str:
    """Add the module to a failed import. Before Python 3.7, only the source line names it."""
    if failed := _IMPORT_WITHOUT_MODULE.fullmatch(error):
        statement = re.compile(rf"\bfrom (?P<module>[\w.]+) import [\w, ]*\b{failed['name']}\b")
        for line in reversed(traceback):
            if match := statement.search(line):
                return f"ImportError: cannot import name '{failed['name']}' from '{match['module']}'"
    return error


def _with_values(pattern: LogPattern, lines: Sequence[str]) -> LogPattern:
    """Return the pattern with the values of its templates, each from the first line that matches the template."""
    found: dict[str, str] = {}
    for template in filter(VALUE.search, (pattern.error, *pattern.context)):
        found |= next(filter(None, (values(template, line) for line in lines)), {})
    return replace(pattern, values=tuple(found.items()))


def _frameworks_in(text: str, key: str = "telltales") -> set[str]:
    """Return the frameworks whose words are the most frequent: a Detectron2 log may mention TensorFlow once."""
    counts = {framework: sum(map(text.count, words)) for framework, words in telltales(key).items()}
    return {framework for framework, count in counts.items() if count and count == max(counts.values())}


def _patterns_for(frameworks: set[str]) -> list[LogPattern]:
    """Return the common patterns and those of these frameworks or, if the framework is not known, all patterns."""
    if not frameworks:
        return log_patterns()
    return [pattern for pattern in log_patterns() if not pattern.framework or pattern.framework in frameworks]


def _most_specific(patterns: Sequence[LogPattern], frameworks: set[str]) -> list[LogPattern]:
    """Return the patterns with the highest rank, one for each cause."""
    best = max((pattern.rank for pattern in patterns), default=None)
    by_cause: dict[object, list[LogPattern]] = {}
    for pattern in patterns:
        if pattern.rank == best:
            by_cause.setdefault(pattern.cause.name if pattern.cause else pattern.rules, []).append(pattern)
    return [pattern for versions in by_cause.values() for pattern in _best_versions(versions, frameworks)]


def _best_versions(versions: list[LogPattern], frameworks: set[str]) -> list[LogPattern]:
    """Choose the framework's own advice for a common cause, if the log is certainly from that framework."""
    common = [pattern for pattern in versions if not pattern.framework]
    own = list({pattern.framework: pattern for pattern in versions if pattern.framework}.values())
    if not common or (own and len(frameworks) == 1):
        return own
    return common[:1]
