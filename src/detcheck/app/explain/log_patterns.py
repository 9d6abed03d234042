"""The errors that `explain` knows. They are in each framework's `knowledge/` folder, and are written as `templates`.

`errors.yml` lists texts by the rule that finds their cause: under `rules` the errors, and under `warnings` the lines
that do not stop a run. Its `telltales` are words that show that a log is from this framework. Its `libraries` are
words that other frameworks have too, so they count only in a log without any telltale. The advice for each of these
rules is in `frameworks/common/fixes.yml`. Errors that say more than the summary of their rule are listed there as a
cause (see below), which needs no name and no `fix`.

The files in `causes/` have the causes that need their own advice. Each has a `summary`, a `fix` and `errors`, and may
have a `kind`, `warnings`, and the `rules` that can find it. Under `cases`, each error has a text of its own, which
replaces `{case}` in the advice. `frameworks/common/causes/` holds for all frameworks, and a framework can add to one of
those causes by using the same name.

An error may be a list: its text, and then texts that must be in its traceback or in a known warning. There, `<last>`
starts the innermost frame, and `<at>` the innermost one outside libraries such as PyTorch and NumPy. Both have the
form `PATH in FUNCTION: SOURCE LINE`. `<alone>` stands for an error without a traceback. A text after `<log>` may be
anywhere in the log.

If several patterns match an error, the highest `Kind` wins, and then the longest text.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct

from detcheck import frameworks
from detcheck.app.explain import templates
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

NO_TRACEBACK = "<alone>"
LAST_FRAME = "<last>"
CALLER_FRAME = "<at>"
ANYWHERE = "<log>"
_FOLDER = Path(frameworks.__file__).parent
_EXCEPTION_WITH_LONG_MESSAGE = regex(r"\w+Error: (?P<message>.{25,})")


class Kind(IntEnum):
    """How much the text of an error says about its cause. A higher kind wins over a longer text."""

    HINT = 1  # the error is not known, and only the place where it was raised says something
    GENERAL = 2  # the error can be put into plain words, but its cause is not known
    PLACE = 3  # the type of the error and the place where it was raised show the cause
    STATED = 4  # the message states the cause, such as a missing file, wherever it was raised
    WRAPPER = 5  # it passes on the error of another process or thread
    SYMPTOM = 6  # it has several causes, and another line of the log may show which
    SPECIFIC = 7


class Cause(Struct, frozen=True):
    name: str
    summary: str
    fix: str


@dataclass(frozen=True)
class LogPattern:
    """The text of an error or a warning, with its cause or with the rules that find its cause."""

    framework: str  # empty if it holds for all frameworks
    error: str
    context: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    cause: Cause | None = None
    kind: Kind = Kind.SPECIFIC
    is_warning: bool = False
    values: tuple[tuple[str, str], ...] = ()  # what each `{name}` stands for, once the pattern has matched

    @cached_property
    def rank(self) -> tuple[Kind, int]:
        """A key by which a more specific pattern is greater."""
        texts = [text for text in (self.error, *self.context) if text != NO_TRACEBACK]
        return self.kind, sum(map(templates.length, texts))

    def without_exception_name(self) -> LogPattern:
        """Return the pattern for only the message of its exception, unless that is too short to be recognized."""
        match = _EXCEPTION_WITH_LONG_MESSAGE.fullmatch(self.error)
        return replace(self, error=match["message"]) if match else self


@cache
def telltales(key: str = "telltales") -> dict[str, list[str]]:
    """Return, for each framework, the words that show that a log is from it."""
    return {table["framework"]: table.get(key, []) for table in map(_read, _error_files())}


@cache
def log_patterns() -> list[LogPattern]:
    """Return the patterns of all frameworks."""
    common = _read_causes(_FOLDER / "common")
    found = [pattern for name, entry in common.items() for pattern in _cause_patterns("", name, entry)]
    for file in _error_files():
        table = _read(file)
        framework = table["framework"]
        for section in ("rules", "warnings"):
            for rule, texts in table[section].items():
                found += _rule_patterns(
                    LogPattern(framework, "", rules=(rule,), is_warning=section == "warnings"), texts
                )
        for name, entry in _read_causes(file.parent).items():
            found += _cause_patterns(framework, name, _extended(common.get(name, {}), entry))
    return found


def rule_fixes() -> Mapping[str, str]:
    """Return the advice for the errors that have only a rule, by the name of the rule."""
    fixes: Mapping[str, str] = _read(_FOLDER / "common" / "fixes.yml")
    return fixes


def _error_files() -> list[Path]:
    return sorted(_FOLDER.glob("*/knowledge/errors.yml"))


def _read_causes(folder: Path) -> dict[str, Any]:
    return {name: entry for file in sorted(folder.glob("causes/*.yml")) for name, entry in _read(file).items()}


@cache
def _read(file: Path) -> Any:
    return yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _extended(common: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Return a framework's version of a common cause. It has the texts of both, and the framework's advice."""
    texts = {key: [*common.get(key, []), *own.get(key, [])] for key in ("errors", "warnings")}
    return {**common, **own, **texts, "cases": {**common.get("cases", {}), **own.get("cases", {})}}


def _rule_patterns(model: LogPattern, entries: list[Any]) -> Iterator[LogPattern]:
    for entry in entries:
        if isinstance(entry, Mapping):
            (rule,) = model.rules
            fix = entry.get("fix") or rule_fixes()[rule]
            yield from _cause_patterns(model.framework, rule, {**entry, "rules": [rule], "fix": fix})
        else:
            yield from _patterns(model, [entry])


def _cause_patterns(framework: str, name: str, entry: Mapping[str, Any]) -> list[LogPattern]:
    cause = Cause(name, entry["summary"], entry["fix"])
    kind = Kind[entry.get("kind", "specific").upper()]
    model = LogPattern(framework, error="", rules=tuple(entry.get("rules", ())), cause=cause, kind=kind)
    found = list(_patterns(model, entry.get("errors", [])))
    found += _patterns(replace(model, is_warning=True), entry.get("warnings", []))
    for error, case in entry.get("cases", {}).items():
        advice = Cause(name, cause.summary.replace("{case}", case), cause.fix.replace("{case}", case))
        found.append(replace(model, error=error, cause=advice))
    return found


def _patterns(model: LogPattern, texts: list[str | list[str]]) -> Iterator[LogPattern]:
    for text in texts:
        error, *context = [text] if isinstance(text, str) else text
        yield replace(model, error=error, context=tuple(context))
