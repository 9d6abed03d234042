"""The texts that `detcheck explain` prints."""

from __future__ import annotations

import re
import shutil
import textwrap

from detcheck.app.explain import catalog
from detcheck.app.explain.diagnosis import Diagnosis
from detcheck.app.explain.log_patterns import Kind, LogPattern, rule_fixes
from detcheck.app.explain.matcher import Explained
from detcheck.app.explain.templates import VALUE
from detcheck.core.errors import UsageError
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks import all_rules
from detcheck.output.terminal import safe
from detcheck.utils.text import join_names

MAX_QUOTE_LENGTH = 300
MAX_VALUE_LENGTH = 200
MAX_PAGE_WIDTH = 100
_NO_BREAK_SPACE = "\xa0"
_INDENT = "    "
_CAUSE_TITLES: dict[Kind | None, str] = {
    Kind.HINT: "detcheck does not know this error, but the place where it was raised gives a hint:",
    Kind.GENERAL: "detcheck does not know the cause. The error means:",
    Kind.PLACE: "Likely cause, judged by the place where it was raised:",
    Kind.WRAPPER: "The cause is not in this log:",
}


def page(name: str) -> str:
    """Return the page of a rule as plain text. Raise `UsageError` if there is no such rule."""
    rules = all_rules()
    if name not in rules:
        advice = Vocabulary(rules).suggest(name).fix or "`detcheck explain` lists all rules"
        raise UsageError(f"there is no rule {name}; {advice}")
    rule = rules[name]
    blocks = [_underlined(name, "="), _wrapped(f"For {join_names(catalog.frameworks_of(rule))}.")]
    for part in catalog.page_parts(rule):
        if isinstance(part, catalog.Heading):
            blocks.append(_underlined(part.text, "-"))
        elif isinstance(part, catalog.Code):
            blocks.append(textwrap.indent(part.text, _INDENT))
        else:
            blocks.append(_wrapped(part.text))
    if errors := catalog.log_errors(rule):
        blocks.append(_underlined("In a log", "-"))
        blocks.append(textwrap.indent("\n".join(errors), _INDENT))
    return "\n\n".join(blocks)


def index() -> str:
    """Return the name and the summary of every rule."""
    width = max(map(len, all_rules()))
    blocks = []
    for title, rules in catalog.groups().items():
        lines = [f"  {rule.name:{width}}  {rule.summary()}" for rule in rules]
        blocks.append("\n".join([title, *lines]))
    return "\n\n".join(blocks)


def diagnosis_text(diagnosis: Diagnosis) -> str:
    """Return the error that ended the run with its causes, and the known problems that did not stop the run."""
    blocks = []
    shown = list(diagnosis.others)
    if crash := diagnosis.crash:
        shown.append(crash)
        blocks.append("\n".join(["The run ended with this error:", *_error_lines(crash)]))
        if crash.patterns:
            causes = _causes(crash)
            title = _CAUSE_TITLES.get(crash.kind, "Likely cause:" if len(causes) == 1 else "Possible causes:")
            blocks.append("\n".join([title, *causes]))
        else:
            step = "`detcheck CONFIG` may still find its cause" if crash.frame else "give it the whole traceback too"
            blocks.append(f"detcheck does not know this error; {step}.")
    elif diagnosis.others:
        blocks.append("No error ended the run.")
    else:
        return "No error was found in this log; `detcheck CONFIG` may still find a problem."
    if diagnosis.consequence:
        blocks.append(f"This later error probably follows from it:\n{_quoted(diagnosis.consequence.text)}")
    for other in diagnosis.others:
        blocks.append("\n".join(["This did not stop the run:", _quoted(other.text), "It means:", *_causes(other)]))
    if any(pattern.rules for explained in shown for pattern in explained.patterns):
        blocks.append(
            "`detcheck CONFIG` finds the line to change, and `detcheck explain RULE` shows the page of a rule."
        )
    return "\n\n".join(blocks)


def _error_lines(error: Explained) -> list[str]:
    lines = [error.text, *error.positions]
    if frame := error.frame:
        lines.append(frame.text)
        if frame.source not in frame.text:
            lines.append(frame.source)
    return [_quoted(line) for line in lines]


def _quoted(line: str) -> str:
    """The bar keeps the user's text from the start of the line, where a CI service would read a command."""
    text = " ".join(line.split())
    if len(text) > MAX_QUOTE_LENGTH:
        text = f"{text[:MAX_QUOTE_LENGTH]}..."
    return f"  | {safe(text)}"


def _causes(explained: Explained) -> list[str]:
    """Return a text for each cause: its own advice, or else that of the rule that finds it."""
    texts = []
    frameworks_by_rule: dict[str, list[str]] = {}
    for pattern in explained.patterns:
        if pattern.cause:
            lines = [_with_values(text, pattern) for text in (pattern.cause.summary, f"fix: {pattern.cause.fix}")]
            if pattern.rules:
                lines.append(f"rules that can find it: {join_names(pattern.rules)}")
            texts.append("\n".join(map(_indented, lines)))
        else:
            frameworks_by_rule.setdefault(pattern.rules[0], []).append(pattern.framework)
    for rule, frameworks in frameworks_by_rule.items():
        lines = [f"{rule} ({', '.join(frameworks)}): {all_rules()[rule].summary()}", f"fix: {rule_fixes()[rule]}"]
        texts.append("\n".join(map(_indented, lines)))
    return list(dict.fromkeys(texts))


def _with_values(advice: str, pattern: LogPattern) -> str:
    """Put the values from the log into the advice. No line starts inside one, where a CI service would read it."""
    values = {}
    for name, value in pattern.values:
        text = safe(value[:MAX_VALUE_LENGTH]).replace(" ", _NO_BREAK_SPACE)
        values[name] = text if text.isdecimal() else f"`{text}`"
    return VALUE.sub(lambda name: values.get(name[1], "..."), advice)


def _indented(text: str) -> str:
    return _filled(text, first_indent="  ", indent=_INDENT).replace(_NO_BREAK_SPACE, " ")


def _underlined(text: str, character: str) -> str:
    return f"{text}\n{character * len(text)}"


def _wrapped(paragraph: str) -> str:
    """Fit a paragraph, or each item of a list, into the width of the terminal."""
    items = []
    for item in re.split(r"\n(?=- )", paragraph):
        items.append(_filled(re.sub(r"\n *", " ", item), indent="  " if item.startswith("- ") else ""))
    return "\n".join(items)


def _filled(text: str, *, first_indent: str = "", indent: str = "") -> str:
    return textwrap.fill(
        text,
        min(shutil.get_terminal_size().columns, MAX_PAGE_WIDTH),
        initial_indent=first_indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
