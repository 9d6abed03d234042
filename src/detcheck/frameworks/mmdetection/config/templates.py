"""The `{{...}}` templates, which mmengine replaces in the text of a file before it parses it."""

from __future__ import annotations

import os
import re

from detcheck.config.nodes import ConfigError, Node
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.pyeval.system import SECRET
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

# mmengine writes a random text in place of {{_base_.x}}. This one is as long as the template, so no column moves.
PLACEHOLDER = regex(r"_(\w[\w.]*?)_#{7,}")

_FILE = regex(r"\{\{\s*(fileDirname|fileBasename|fileBasenameNoExtension|fileExtname)\s*\}\}")
_VARIABLE = regex(r"""\{\{['"]?\s*\$(\w+)\s*:\s*(\S*?)\s*['"]?\}\}""")
_BASE_VALUE = regex(r"\{\{\s*_base_\.([\w.]+)\s*\}\}")


def filled_in(text: str, path: str, launch: Launch) -> str:
    """Return the text of a file as mmengine parses it."""
    if "{{" not in text:
        return text
    folder, name = os.path.split(os.path.abspath(path))
    stem, suffix = os.path.splitext(name)
    parts = {"fileDirname": folder, "fileBasename": name, "fileBasenameNoExtension": stem, "fileExtname": suffix}

    def variable(found: re.Match[str]) -> str:
        if SECRET.search(found[1]):
            return found[2] or "secret"  # a report may quote the value, and may be public
        value = launch.variables.get(found[1], os.environ.get(found[1], found[2]))
        if not value:
            raise Unknown(f"{path} needs the environment variable {found[1]}", step="set it")
        return value

    text = _FILE.sub(lambda found: parts[found[1]].replace("\\", "/"), text)
    text = _VARIABLE.sub(variable, text)
    return _BASE_VALUE.sub(lambda found: f'"_{found[1]}_'.ljust(len(found[0]) - 1, "#") + '"', text)


def with_base_values(node: Node, base: Node) -> Node:
    """Return a tree with the value of the base in place of each string that is nothing but a placeholder."""
    if node.entries:
        return replace(node, value={key: with_base_values(child, base) for key, child in node.entries.items()})
    if node.items:
        return replace(node, value=[with_base_values(child, base) for child in node.items])
    found = PLACEHOLDER.fullmatch(node.value) if isinstance(node.value, str) else None
    if found is None or "#" in found[1]:
        return node
    value = base
    for key in found[1].split("."):
        if value.tag:
            break
        if key not in value.entries:
            raise ConfigError(node.place, f"the bases have no {found[1]}", f"KeyError: {key!r}")
        value = value.entries[key]
    return replace(value, key_place=node.key_place, overrode=None)


def advice_on_placeholder(value: object) -> str:
    """Return the fix for a string that still contains a placeholder, and nothing for any other value."""
    found = PLACEHOLDER.search(value) if isinstance(value, str) else None
    if found is None:
        return ""
    return f"write _base_.{found[1]} without braces: {{{{...}}}} works only as a whole value, outside quotes"
