"""The `KEY=VALUE` words of `--cfg-options`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from detcheck.config.nodes import MAX_DEPTH, ConfigError, Node, too_large
from detcheck.core.errors import UsageError
from detcheck.core.place import Place
from detcheck.frameworks.mmdetection.config.merging import TupleNode

_WORDS = {"true": True, "false": False}


def parse_overrides(texts: Sequence[str], path: str) -> Node:
    """Return the overrides as one tree, for the config at `path`."""
    options = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not equals:
            raise UsageError(f"the override {text} must have the form KEY=VALUE")
        options[key] = _value(value, Place(path, route=f"--cfg-options {text}", is_on_command_line=True))
    return nested(options, Place(path))


def nested(options: dict[str, Node], place: Place) -> Node:
    """Return the tree for values with dotted keys."""
    root = Node({}, place, place)
    for dotted, value in options.items():
        *sections, key = dotted.split(".")
        if len(sections) > MAX_DEPTH:
            raise too_large(value.place)
        parent = root
        for section in sections:
            parent = parent.value.setdefault(section, Node({}, value.place, value.key_place))
            if not isinstance(parent.value, dict):
                raise ConfigError(value.place, f"an earlier override gives {section} a value", "TypeError")
        parent.value[key] = value
    return root


def _value(text: str, place: Place, depth: int = 0) -> Node:
    text = text.strip("'\"").replace(" ", "")
    brackets = text[:1] + text[-1:]
    if brackets in ("()", "[]"):
        text = text[1:-1]
    elif "," not in text:
        return Node(_scalar(text), place, place)
    # mmengine never ends on a value such as dict(a=1,b=2), whose commas are all inside brackets.
    if depth > MAX_DEPTH or text.count("(") != text.count(")") or text.count("[") != text.count("]"):
        fix = "set each key on its own, and write a list as [a,b]"
        raise ConfigError(place, "the value is not a number, a text or a list", "AssertionError or RecursionError", fix)
    items = [_value(item, place, depth + 1) for item in _items(text)]
    return TupleNode(items, place, place) if brackets == "()" else Node(items, place, place)


def _items(text: str) -> Iterator[str]:
    start = 0
    depth = 0
    for index, character in enumerate(text):
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            yield text[start:index]
            start = index + 1
    if start < len(text):
        yield text[start:]


def _scalar(text: str) -> object:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return None if text == "None" else _WORDS.get(text.lower(), text)
