"""Writes values as YAML and as Python.

The text is ASCII, because the frameworks open a config in the encoding of the locale, which differs between machines.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from detcheck.utils.patterns import regex

TAG = "!"  # the key of a mapping's tag, as in `Node.plain`
_MAX_LINE_LENGTH = 100
_SIMPLE = regex(r"[A-Za-z_][\w./-]*", re.ASCII)


def quoted(text: str) -> str:
    """Return a string literal that has the same value in YAML and in Python."""
    return '"' + text.encode("unicode_escape").decode().replace('"', r"\"") + '"'


class Code(str):
    """Python code that is written as it is, such as the name of a variable."""


def python_assignment(name: str, value: object, indent: str = "") -> str:
    """Return `name = value` or, with an indent, a keyword argument. A long dict gets a line for each key."""
    start = f"{indent}{name}=" if indent else f"{name} = "
    line = start + python_literal(value)
    if len(line) < _MAX_LINE_LENGTH or not isinstance(value, dict):
        return line
    arguments = "".join(f"{python_assignment(key, item, indent + '    ')},\n" for key, item in value.items())
    return f"{start}dict(\n{arguments}{indent})"


def python_literal(value: object) -> str:
    """Return the code for a number, a string, a list or tuple of them, or a dict whose keys are names."""
    if isinstance(value, Code):
        return value
    if isinstance(value, dict):
        return f"dict({', '.join(f'{key}={python_literal(item)}' for key, item in value.items())})"
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, list):
        return f"[{', '.join(map(python_literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(python_literal, value))}{',' if len(value) == 1 else ''})"
    return repr(value)


def yaml_block(mapping: Mapping[str, Any]) -> str:
    """Return a mapping with one key on each line, and each list of plain values on the line of its key."""
    return "\n".join(_block_lines(mapping, ""))


def _block_lines(mapping: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in mapping.items():
        if isinstance(value, dict) and value.keys() - {TAG}:
            yield f"{indent}{_flow(key)}: {_tag(value)}".rstrip()
            yield from _block_lines(_untagged(value), indent + "  ")
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield f"{indent}{_flow(key)}:"
            yield from (f"{indent}  - {_flow(item)}" for item in value)
        else:
            yield f"{indent}{_flow(key)}: {_flow(value)}"


def _flow(value: object) -> str:
    if isinstance(value, str):
        return value if _SIMPLE.fullmatch(value) and yaml.safe_load(value) == value else quoted(value)
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        items = ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in _untagged(value).items())
        return f"{_tag(value)}{{{items}}}"
    return yaml.safe_dump(value).partition("\n")[0]


def _tag(mapping: Mapping[str, Any]) -> str:
    return f"!{mapping[TAG]} " if TAG in mapping else ""


def _untagged(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key != TAG}
