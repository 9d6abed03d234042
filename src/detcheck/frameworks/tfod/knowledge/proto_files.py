"""Reads the messages and enums of `.proto` files, for a copy of the API whose protos are not compiled yet."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from detcheck.utils.patterns import regex

PACKAGE = "object_detection.protos."

_TOKEN = regex(r"""//.*|/\*[\s\S]*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|[\w.+-]+|\S""")
_SCALAR_TYPE = regex(r"bool|string|bytes|float|double|(?:[us]?int|s?fixed)(?:32|64)")
_SKIPPED_STATEMENTS = ("syntax", "package", "import", "option", "reserved", "extensions")


class ProtoFiles:
    """The definitions of some files, in the form of `tables/protos.json`. Raises `ValueError` if one is not valid."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.messages: dict[str, dict[str, list[Any]]] = {}
        self.enums: dict[str, dict[str, int]] = {}
        for text in texts:
            tokens = [token for token in _TOKEN.findall(text) if not token.startswith(("//", "/*"))]
            self._tokens = iter([*tokens, "}"])  # a file is read like the body of a message
            self._parse_body("", oneof=None)
        for message, fields in self.messages.items():
            for row in fields.values():
                row[0] = self._full_type(row[0], message)

    def _parse_body(self, message: str, oneof: str | None) -> None:
        while True:
            words, end = self._next_statement()
            if end == "}":
                return
            if end == "{":
                self._parse_block(words, message)
            elif words and words[0] not in _SKIPPED_STATEMENTS:
                self._add_field(words, message, oneof)

    def _next_statement(self) -> tuple[list[str], str]:
        """Return the tokens up to the next semicolon or brace, and that character."""
        words: list[str] = []
        for token in self._tokens:
            if token in (";", "{", "}"):
                return words, token
            words.append(token)
        raise ValueError("a block is never closed")

    def _parse_block(self, words: list[str], message: str) -> None:
        keyword, name = words
        full_name = _join(message, name)
        if keyword == "message":
            self.messages[full_name] = {}
            self._parse_body(full_name, oneof=None)
        elif keyword == "oneof":
            self._parse_body(message, oneof=name)
        elif keyword == "enum":
            self.enums[full_name] = self._parse_enum()
        else:  # an extension or a service, which is no part of a config
            while self._next_statement()[1] != "}":
                pass

    def _parse_enum(self) -> dict[str, int]:
        members: dict[str, int] = {}
        while True:
            words, end = self._next_statement()
            if end == "}":
                return members
            if words and words[0] not in _SKIPPED_STATEMENTS:
                name, _, number, *_ = words
                members[name] = int(number, 0)

    def _add_field(self, words: list[str], message: str, oneof: str | None) -> None:
        """Add a field such as `optional int32 size = 1 [default = 32]`."""
        if message not in self.messages:
            raise ValueError("a field is outside every message")
        *declaration, name = words[: words.index("=")]
        match declaration:
            case ["map", "<", key_type, ",", value_type, ">"]:  # a short form of a repeated message
                entry = _join(message, f"{name.title().replace('_', '')}Entry")
                self.messages[entry] = {"key": [key_type, False, None, None], "value": [value_type, False, None, None]}
                self.messages[message][name] = [entry, True, None, None]
            case [*labels, field_type]:
                self.messages[message][name] = [field_type, "repeated" in labels, _default(words), oneof]
            case _:
                raise ValueError(f"the field {name} has no type")

    def _full_type(self, written: str, scope: str) -> str:
        """Return the type that a name refers to. It is searched from the innermost message outwards."""
        if _SCALAR_TYPE.fullmatch(written):
            return written
        name = written.lstrip(".").removeprefix(PACKAGE).removeprefix("protos.")
        while True:
            candidate = _join(scope, name)
            if candidate in self.messages or candidate in self.enums:
                return candidate
            if not scope:
                raise ValueError(f"the type {written} is not defined")
            scope = scope.rpartition(".")[0]


def _join(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name


def _default(words: list[str]) -> str | None:
    options = words[words.index("[") :] if "[" in words else []
    for name, value in zip(options, options[2:], strict=False):
        if name == "default":
            return value.strip("\"'")
    return None
