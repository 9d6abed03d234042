"""`argparse`. It parses the words of the command or, if there is no command, uses the defaults."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from detcheck.config.command_line import CommandParser
from detcheck.core.errors import UsageError
from detcheck.core.place import Place
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.objects import Instance
from detcheck.pyeval.operations import get_item, require_members
from detcheck.pyeval.system import Choice
from detcheck.pyeval.values import (
    REST,
    AbstractValue,
    Undecided,
    UnknownValue,
    Unset,
    Value,
    compute,
    is_known,
    require_known,
)
from detcheck.utils.patterns import regex

_PARSING_SETTINGS = ("action", "nargs", "const", "dest", "required")  # these are passed on to the real argparse
_MODE_OPTIONS = ("mode", "phase", "stage", "task", "action", "command")
_CONFIG_OPTION = regex("config|cfg")
_BOOLEAN_ACTION = "boolean"  # stands for argparse.BooleanOptionalAction, which is not plain data


class InvalidCommandError(Exception):
    """The script's own parser rejects the command."""


class _Option(Struct):
    """One call of `add_argument`."""

    flags: tuple[str, ...]
    settings: dict[str, Value]
    place: Place

    @property
    def is_positional(self) -> bool:
        return not self.flags[0].startswith("-")

    @property
    def is_required(self) -> bool:
        needs_a_word = self.is_positional and self.settings.get("nargs") in (None, "+")
        return bool(self.settings.get("required")) or needs_a_word

    def default(self) -> Value:
        if "default" in self.settings:
            return self.settings["default"]
        if self.is_positional and self.settings.get("nargs") in ("*", argparse.REMAINDER):
            return []
        return {"store_true": False, "store_false": True}.get(self.settings.get("action", ""))

    def add_to(self, parser: CommandParser, *, has_command: bool) -> argparse.Action:
        """Add it to a real parser, without its default and its type, which may be values of the script."""
        settings = {key: value for key, value in self.settings.items() if key in _PARSING_SETTINGS}
        if not has_command and not self.is_positional:
            settings.pop("required", None)
        if settings.get("action") == _BOOLEAN_ACTION:
            settings["action"] = argparse.BooleanOptionalAction
        return compute(parser.add_argument, *self.flags, **settings, default=argparse.SUPPRESS)


class Parser(AbstractValue):
    """An `ArgumentParser`."""

    name = "an argument parser"

    def __init__(self, parents: Sequence[Parser] = ()) -> None:
        self._options: list[_Option] = [option for parent in parents for option in parent._options]
        self._defaults: dict[str, Value] = {key: value for parent in parents for key, value in parent._defaults.items()}
        self._is_complete: bool = all(parent._is_complete for parent in parents)  # all its options are known

    def add_argument(self, interpreter: Interpreter, /, *flags: Value, **settings: Value) -> Value:
        has_flags = flags and all(isinstance(flag, str) for flag in flags)
        if has_flags and is_known([settings.get(key) for key in _PARSING_SETTINGS]):
            self._options.append(_Option(flags, settings, interpreter.place))
        else:
            self._is_complete = False
        return interpreter.unknown("an option")

    def get(self, interpreter: Interpreter, name: str) -> Value:
        methods: dict[str, Callable[..., Value]] = {
            "add_argument": self.add_argument,
            "add_argument_group": self._add_group,
            "add_mutually_exclusive_group": self._add_group,
            "set_defaults": self._set_defaults,
            "parse_args": self._parse_args,
            "parse_known_args": self._parse_known_args,
        }
        if name in methods:
            return Native(methods[name], name, has_side_effects=True)
        if name == "add_subparsers":
            self._is_complete = False
        return interpreter.external(f"argparse.ArgumentParser.{name}")  # such as error(), which creates no files

    def invalidate(self, interpreter: Interpreter, cause: UnknownValue) -> list[Value]:
        self._is_complete = False
        return []

    def _add_group(self, interpreter: Interpreter, /, *_: Value, **__: Value) -> Parser:
        return self

    def _set_defaults(self, interpreter: Interpreter, /, **defaults: Value) -> None:
        self._defaults.update(defaults)

    def _parse_args(self, interpreter: Interpreter, args: Value = None) -> Instance:
        namespace, _ = self._parse(interpreter, args, allows_extra=False)
        return namespace

    def _parse_known_args(self, interpreter: Interpreter, args: Value = None) -> tuple[Instance, list[str]]:
        return self._parse(interpreter, args, allows_extra=True)

    def _parse(self, interpreter: Interpreter, words: Value, *, allows_extra: bool) -> tuple[Instance, list[str]]:
        system = interpreter.system
        is_patched = "sys.argv" in interpreter.patched
        has_command = system.launch.arguments is not None or is_patched
        if words is None and has_command:
            words = get_item(interpreter, interpreter.external("sys.argv"), slice(1, None))
        parser = CommandParser(add_help=False, conflict_handler="resolve")
        options: dict[str, _Option] = {}
        for option in self._options:
            action = option.add_to(parser, has_command=has_command)
            options.setdefault(compute(str, action.dest), option)
            if words is None:
                system.choices += _choices(action, option)
        given: dict[str, Any] = {}
        extra: list[str] = []
        if words is not None:
            is_strict = has_command and self._is_complete and not is_patched
            given, extra = _parse_words(parser, words, is_strict=is_strict, allows_extra=allows_extra)
        elif system.assumed_choice:
            given[system.assumed_choice.destination] = system.assumed_choice.value
        namespace = Instance(interpreter, None, self._defaults)
        for name, option in options.items():
            namespace.attributes[name] = self._value(interpreter, name, option, given, has_command=has_command)
        if not self._is_complete:
            namespace.attributes[REST] = interpreter.unknown("options that are not analyzed")
        return namespace, extra

    def _value(
        self, interpreter: Interpreter, name: str, option: _Option, given: dict[str, Any], *, has_command: bool
    ) -> Value:
        what = f"the argument {option.flags[-1]}"
        if name in given:
            value = given[name]
        elif option.is_required:
            return UnknownValue(what, option.place, is_harmless=True)
        else:
            value = self._defaults.get(name, option.default())
        if value is None and option.settings.get("nargs") == argparse.REMAINDER:
            value = []
        is_empty = value is None or (isinstance(value, str) and not value)
        if is_empty and not has_command and name not in given:
            return Unset(what, option.place, value, is_usually_given=bool(_CONFIG_OPTION.search(name)))
        convert = option.settings.get("type")
        if convert is not None and isinstance(value, str):
            return interpreter.call(convert, value)
        if convert is not None and isinstance(value, list) and name in given:
            return [interpreter.call(convert, word) for word in value]
        return value


def _parse_words(
    parser: CommandParser, words: Value, *, is_strict: bool, allows_extra: bool
) -> tuple[dict[str, Any], list[str]]:
    """Return the given values and the extra words. With `is_strict`, an error is certainly in the user's command."""
    try:
        namespace, extra = compute(parser.parse_known_args, compute(list, require_known(words)))
        if extra and is_strict and not allows_extra:
            parser.error(f"unrecognized arguments: {' '.join(map(str, extra))}")
    except UsageError as error:
        if is_strict:
            raise InvalidCommandError(str(error)) from None
        raise Undecided from None
    return vars(namespace), extra


def _choices(action: argparse.Action, option: _Option) -> list[Choice]:
    """Return the values of a switch or a mode that could lead the script to other code than its default does."""
    if not action.option_strings:
        return []
    flag = action.option_strings[0] if isinstance(action, argparse.BooleanOptionalAction) else option.flags[-1]
    if action.nargs == 0:
        return [Choice(action.dest, True if action.const is None else action.const, (flag,))]
    default = option.settings.get("default")
    values = option.settings.get("choices")
    if not isinstance(values, (list, tuple)):
        values = ["train"] if action.dest in _MODE_OPTIONS else []
    if not is_known([default, values]) or action.nargs is not None:
        return []
    others = [value for value in values if isinstance(value, str) and value != default]
    return [Choice(action.dest, value, (flag, value)) for value in others]


def _new_parser(interpreter: Interpreter, /, *_: Value, parents: Value = (), **__: Value) -> Parser:
    parents = require_members(interpreter, parents)
    for parent in parents:
        if not isinstance(parent, Parser):
            raise Undecided(interpreter.unknown_from(parent, "a parent parser"))
    return Parser(parents)


TABLE: dict[str, Value] = {
    "argparse.ArgumentParser": Native(_new_parser, "ArgumentParser"),
    "argparse.REMAINDER": argparse.REMAINDER,
    "argparse.BooleanOptionalAction": _BOOLEAN_ACTION,
}
