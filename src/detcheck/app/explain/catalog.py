"""What the manual says about the rules. `detcheck explain` and docs/rules.md both show it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from detcheck.app.explain.log_patterns import Kind, log_patterns
from detcheck.app.explain.templates import VALUE
from detcheck.core.coverage import MainCheck
from detcheck.frameworks import all_rules, frameworks
from detcheck.rules.registry import Rule
from detcheck.utils.patterns import regex

_SHARED_GROUPS = {
    MainCheck.CONFIG: "Config",
    MainCheck.READER: "Readers and batches",
    MainCheck.CLASSES: "Classes",
    MainCheck.ANNOTATIONS: "Datasets",
    MainCheck.IMAGES: "Datasets",
    MainCheck.WEIGHTS: "Weights",
}
# After the language, a block's first line has instructions for the test of the page. A reader never sees them.
_CODE_BLOCK = regex(r"^```(\S*).*\n((?:.*\n)*?)```$", re.MULTILINE)


class Heading(Struct, frozen=True):
    text: str


class Paragraph(Struct, frozen=True):
    text: str


class Code(Struct, frozen=True):
    language: str
    text: str


def groups() -> dict[str, list[type[Rule]]]:
    """Return the rules under the title of their group: first the shared ones by subject, then each framework's own."""
    titles = [*_SHARED_GROUPS.values(), *_framework_names()]
    found: dict[str, list[type[Rule]]] = {title: [] for title in titles}
    for _, rule in sorted(all_rules().items()):
        title = _defining_framework(rule) or _SHARED_GROUPS[rule.topic.main_check]
        found[title].append(rule)
    return found


def frameworks_of(rule: type[Rule]) -> list[str]:
    """Return the names of the frameworks for which a rule is reported."""
    if name := _defining_framework(rule):
        return [name]
    return sorted(rule.frameworks) or [name for name in _framework_names() if name not in rule.not_for]


def log_errors(rule: type[Rule]) -> list[str]:
    """Return a line for each error that a framework is known to give for the problem of a rule."""
    patterns = [pattern for pattern in log_patterns() if rule.name in pattern.rules and pattern.kind > Kind.PLACE]
    lines = [f"{pattern.framework}: {VALUE.sub('...', pattern.error)}" for pattern in patterns]
    return list(dict.fromkeys(lines))


def page_parts(rule: type[Rule]) -> Iterator[Heading | Paragraph | Code]:
    """Yield the parts of a rule's page, in order."""
    page = rule.page()
    position = 0
    for block in _CODE_BLOCK.finditer(page):
        yield from _text_parts(page[position : block.start()])
        yield Code(block[1], block[2].rstrip("\n"))
        position = block.end()
    yield from _text_parts(page[position:])


def _text_parts(text: str) -> Iterator[Heading | Paragraph]:
    for paragraph in text.strip().split("\n\n"):
        if paragraph.startswith("## "):
            heading, _, paragraph = paragraph.partition("\n")
            yield Heading(heading.removeprefix("## "))
        if paragraph:
            yield Paragraph(paragraph)


def _framework_names() -> list[str]:
    return sorted(framework.name for framework in frameworks())


def _defining_framework(rule: type[Rule]) -> str | None:
    for framework in frameworks():
        if rule.__module__.startswith(f"{framework.__module__}."):
            return framework.name
    return None
