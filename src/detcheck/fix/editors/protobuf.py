"""Replaces values and field names in protobuf's text format."""

from __future__ import annotations

import ast
from functools import cached_property

from detcheck.core.edit import Edit, Rename
from detcheck.fix.editors import EditError
from detcheck.fix.editors.editor import Splice
from detcheck.fix.editors.source import NOT_A_LITERAL, SourceEditor, python_literal, rename_among
from detcheck.utils.patterns import regex

_TOKEN = regex(r""""(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*'|[-+]?[\w.]+(?:(?<=\d[eE])[-+]\d+)?""")
_PIECE = regex(rf"#[^\r\n]*|(?P<opens>[{{<])|(?P<closes>[}}>])|(?P<token>{_TOKEN.pattern})")


class ProtobufEditor(SourceEditor):
    def edit(self, edit: Edit) -> None:
        if isinstance(edit, Rename):
            splice = self._name_splice(edit)
            rename_among(self._messages.get(self._offset_of(edit.place), set()), edit)
            self._replace(splice)
            return
        token = _TOKEN.match(self.text, self._offset_of(edit.setting.place))
        if token is None or not _has_value(token[0], edit.setting.value) or isinstance(edit.value, (list, tuple, dict)):
            raise EditError(NOT_A_LITERAL)
        written = _as_token(edit.value, like=token[0])
        if not _TOKEN.fullmatch(written):
            raise EditError(NOT_A_LITERAL)
        self._replace(Splice(token.start(), token.end(), written))

    @cached_property
    def _messages(self) -> dict[int, set[str]]:
        """For the offset of each token, the field names and values of its message, without nested messages."""
        open_messages: list[set[str]] = [set()]
        messages = {}
        for piece in _PIECE.finditer(self.text):
            if piece["opens"]:
                open_messages.append(set())
            elif piece["closes"] and len(open_messages) > 1:
                open_messages.pop()
            elif piece["token"]:
                open_messages[-1].add(piece["token"])
                messages[piece.start()] = open_messages[-1]
        return messages


def _as_token(value: object, like: str) -> str:
    if like.startswith(('"', "'")):
        return python_literal(value, like)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _has_value(token: str, value: object) -> bool:
    if isinstance(value, bool):
        spellings = ("true", "t", "1") if value else ("false", "f", "0")
        return token.lower() in spellings
    try:
        return bool(ast.literal_eval(token) == value)
    except (ValueError, SyntaxError):  # the name of an enum value
        return token == value
