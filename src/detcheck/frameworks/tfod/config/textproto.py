"""Parses protobuf's text format into nodes, as `text_format.Merge` would parse it into a message.

Protobuf stops at the first error. This parser continues after an unknown field or an invalid value, and records them
in the document, so that all of them can be reported at once.
"""

from __future__ import annotations

import re
from typing import Any, NoReturn

from msgspec import Struct

from detcheck.config import lookalikes
from detcheck.config.nodes import MAX_DEPTH, ConfigError, Node, too_large
from detcheck.core.errors import Unknown
from detcheck.core.place import Place
from detcheck.frameworks.tfod.config.document import JoinedList, RejectedField, ReplacedChoice, TextDocument
from detcheck.frameworks.tfod.config.scalars import unescape
from detcheck.frameworks.tfod.config.schema import PIPELINE, Field, Schema
from detcheck.frameworks.tfod.config.tokens import QUOTES, Tokens
from detcheck.utils.text import quote

_CLOSING_BRACKETS = {"{": "}", "<": ">"}
_END_OF_VALUE = ("", ",", ";", "}", ">")
_FIXES_BY_TOKEN = {
    "/": "a comment starts with #",
    "=": "write name: value",
    **dict.fromkeys("\u2018\u2019\u201c\u201d`", "use straight quotes"),
    **{character: lookalikes.fix_for(character) for character in lookalikes.LOOKALIKES},
}


def parse_text(source: str, origin: Place, message: str, schema: Schema) -> TextDocument:
    """Parse a message of the given type. If `origin` is on the command line, all values are placed there.

    Raises `ConfigError` for a syntax error, and `Unknown` for a pipeline config with a protobuf extension.
    """
    return _Parser(Tokens(source, origin), message, schema).parse()


class _Key(Struct, frozen=True):
    """The name of the field that is being parsed."""

    name: str
    place: Place
    field: Field | None  # None if the name is unknown
    message: str | None  # the type of the block that it is in; None inside an unknown block
    depth: int


class _Parser:
    def __init__(self, tokens: Tokens, message: str, schema: Schema) -> None:
        self._tokens = tokens
        self._schema = schema
        self._document = TextDocument(Node({}, tokens.start, tokens.start), message, schema)

    def parse(self) -> TextDocument:
        document = self._document
        if self._tokens.current == "\ufeff":
            fix = "save the file as UTF-8 without a BOM"
            raise self._error("the file starts with a byte order mark (BOM)", "Expected identifier or number", fix)
        while self._tokens.current:
            if self._tokens.current == "[" and document.message == PIPELINE:  # no other message has extensions
                self._reject_extension()
            self._parse_field(document.root, document.message, depth=1)
        return document

    def _parse_field(self, parent: Node, message: str | None, depth: int) -> None:
        key = self._parse_key(message, depth)
        self._clear_alternatives(parent, key)
        may_be_list = key.field is None or key.field.is_repeated
        if self._tokens.current == "[" and may_be_list:
            self._list_node(parent, key).items.extend(self._parse_list(key))
        elif key.field is None:
            parent.value[key.name] = self._parse_value(key)
        elif key.field.is_repeated:
            self._list_node(parent, key).items.append(self._parse_value(key))
        else:
            parent.value[key.name] = self._parse_value(key, earlier=parent.value.get(key.name))
        self._record_if_unknown(key, parent.value[key.name])
        self._tokens.accept(",", ";")

    def _parse_key(self, message: str | None, depth: int) -> _Key:
        """Parse the name of a field, and the colon after it."""
        tokens = self._tokens
        if tokens.current == "}":
            raise self._misplaced_field("remove the } that closes its block early") or self._expected_field()
        if not re.match(r"\w", tokens.current):
            raise self._expected_field()
        place = tokens.place
        name = tokens.take()
        field = self._schema.messages[message].get(name) if message else None
        key = _Key(name, place, field, message, depth)
        if not tokens.accept(":") and not self._is_block(key):
            raise self._expected(f'":" after {name}', 'Expected ":".')
        return key

    def _is_block(self, key: _Key) -> bool:
        if key.field:
            return self._schema.is_message(key.field)
        return self._tokens.current in _CLOSING_BRACKETS

    def _clear_alternatives(self, parent: Node, key: _Key) -> None:
        if not (key.message and key.field):
            return
        for other in self._schema.alternatives(key.message, key.name):
            if replaced := parent.value.pop(other, None):
                self._document.replaced_choices.append(ReplacedChoice(other, replaced.key_place, key.name, key.place))

    def _list_node(self, parent: Node, key: _Key) -> Node:
        """Return the node that collects the values of a repeated field."""
        if key.name not in parent.value:
            parent.value[key.name] = Node([], self._tokens.place, key.place)
        return parent.entries[key.name]

    def _parse_list(self, key: _Key) -> list[Node]:
        self._tokens.take()
        items: list[Node] = []
        while not self._tokens.accept("]"):
            if items and not self._tokens.accept(","):
                raise self._expected('"," or "]"', 'Expected ",".')
            items.append(self._parse_value(key))
        return items

    def _parse_value(self, key: _Key, earlier: Node | None = None) -> Node:
        """Parse a block or a scalar. A block is merged into an earlier one, and a scalar replaces it."""
        if self._is_block(key) and earlier:
            self._merge_block(key, earlier)
            return earlier
        if self._is_block(key):
            block = Node({}, key.place, key.place)
            self._parse_block(key, block)
            return block
        node = Node(None, self._tokens.place, key.place, overrode=earlier)
        node.value, error = self._parse_scalar(key)
        if error and key.message and key.field:
            self._document.invalid_values[node] = RejectedField(key.message, key.name, node, error)
        if earlier:
            self._document.repeats.append((key.name, node))
        return node

    def _merge_block(self, key: _Key, block: Node) -> None:
        """Parse another copy of a block, and record the lists of values that it makes longer."""
        fields = self._schema.messages[key.field.type] if key.field else {}
        lengths = {name: len(block.entries[name].items) for name in fields if name in block.entries}
        self._parse_block(key, block)
        for name, length in lengths.items():
            items = block.entries[name].items if name in block.entries else []
            if 0 < length < len(items) and not isinstance(items[length].value, dict):
                self._document.joined_lists.append(JoinedList(key.name, name, items[0].place, items[length].place))

    def _parse_block(self, key: _Key, block: Node) -> None:
        tokens = self._tokens
        if key.depth >= MAX_DEPTH:
            raise too_large(tokens.place)
        if tokens.current not in _CLOSING_BRACKETS:
            raise self._expected(f'"{{" after {key.name}', 'Expected "{".')
        start = tokens.place
        closing = _CLOSING_BRACKETS[tokens.take()]
        self._record_if_unknown(key, block)  # now, because the block may never be closed
        message = key.field.type if key.field else None
        while not tokens.accept(closing):
            if not tokens.current:
                problem = f"the block {key.name} is never closed"
                unclosed = self._error(problem, f'Expected "{closing}".', f"add {closing}", start)
                raise self._misplaced_field("close the block before it with }") or unclosed
            self._parse_field(block, message, key.depth + 1)

    def _parse_scalar(self, key: _Key) -> tuple[Any, str]:
        """Return the value and an empty error or, for an invalid value, its text and protobuf's error."""
        tokens = self._tokens
        token = tokens.current
        start = tokens.place
        value, error = self._convert(key, token)
        if token.startswith(QUOTES):
            string = self._parse_string()
            takes_string = key.field is None or key.field.is_text
            return string if takes_string else (token, error)
        if not re.match(r"[\w.+-]", token):
            wanted = f"one value for {key.name}" if token == "[" else f"a value for {key.name}"
            raise self._expected(wanted, error or "Invalid field value.")
        tokens.take()
        continues = tokens.place.line == start.line and tokens.current not in _END_OF_VALUE  # as in data/train.record
        if key.field and key.field.is_text and continues:
            raise self._error(f"the value of {key.name} has no quotes", error, "put it in quotes", start)
        return value, error

    def _convert(self, key: _Key, token: str) -> tuple[Any, str]:
        if key.field is None:
            return token, ""
        try:
            return self._schema.parse_scalar(key.field, token), ""
        except ValueError as error:
            return token, f"{error!s:.200}"

    def _parse_string(self) -> tuple[str, str]:
        """Parse a string, and join it with the strings that directly follow it."""
        tokens = self._tokens
        pieces = []
        while tokens.current.startswith(QUOTES):
            if len(tokens.current) < 2 or tokens.current[-1] != tokens.current[0]:
                raise self._error("the string has no closing quote", "String missing ending quote", "add the quote")
            pieces.append(tokens.take()[1:-1])
        try:
            return b"".join(map(unescape, pieces)).decode(), ""
        except ValueError as error:
            return "".join(pieces), str(error)

    def _record_if_unknown(self, key: _Key, node: Node) -> None:
        if key.message and key.field is None:
            error = f'Message type "object_detection.protos.{key.message}" has no field named "{key.name}".'
            self._document.unknown_fields[node] = RejectedField(key.message, key.name, node, error)

    def _reject_extension(self) -> NoReturn:
        """Raise `Unknown` at `[package.name] {`, and `ConfigError` at any other square bracket."""
        tokens = self._tokens
        syntax_error = self._expected_field()
        tokens.take()
        name = ""
        while re.match(r"[\w.]", tokens.current):
            name += tokens.take()
        if name and tokens.accept("]") and tokens.current in (":", *_CLOSING_BRACKETS):
            raise Unknown(
                f"it has the protobuf extension [{name:.100}], so it is for a trainer that detcheck does not know",
                step="if it is for model_main_tf2.py, which accepts no extensions, check a copy without that block",
            )
        raise syntax_error

    def _misplaced_field(self, fix: str) -> ConfigError | None:
        """Return an error at the first field that belongs in another block. A missing or extra brace shows there."""
        for unknown in self._document.unknown_fields.values():
            if any(unknown.name in fields for fields in self._schema.messages.values()):
                problem = f"the braces are not balanced, and {unknown.name} ends up in a {unknown.message}"
                return self._error(problem, unknown.error, fix, unknown.node.key_place)
        return None

    def _expected_field(self) -> ConfigError:
        return self._expected("the name of a field", f"Expected identifier or number, got {self._tokens.current}.")

    def _expected(self, wanted: str, error: str) -> ConfigError:
        token = self._tokens.current
        found = quote(token, 40) if token else "the end of the file"
        return self._error(f"expected {wanted}, but found {found}", error, _FIXES_BY_TOKEN.get(token, ""))

    def _error(self, problem: str, error: str, fix: str, place: Place | None = None) -> ConfigError:
        place = place or self._tokens.place
        return ConfigError(place, problem, self._document.raised_error(place, error), fix)
