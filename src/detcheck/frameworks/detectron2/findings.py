"""Findings about keys and types that are the same in a file, in an override and in a script."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from detcheck.config.nodes import Node
from detcheck.core.component import Advice
from detcheck.core.edit import Assign
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome
from detcheck.core.place import Place
from detcheck.core.setting import Setting
from detcheck.core.vocabulary import Suggestion, Vocabulary
from detcheck.frameworks.detectron2.knowledge.keys import is_in_main_branch
from detcheck.frameworks.detectron2.knowledge.version import INSTALL_MAIN
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.rules.config.names import UnknownKey
from detcheck.rules.config.value_rules import TypeMismatch
from detcheck.rules.registry import Rule
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.text import join_names, quote

_NUMBER = regex(r"[-+\d.e]+")
_TYPE_NAMES = {
    bool: "True or False",
    int: "an integer",
    float: "a float",
    str: "a string",
    list: "a list",
    dict: "a section",
}
_REMOVE_KEY = "remove it only if none of your code reads it; your own keys must be added before a merge sets them"


def unknown_key(
    name: str,
    place: Place,
    suggestion: Suggestion,
    outcome: Outcome,
    *,
    owner: str = "Detectron2",
    default_fix: str = _REMOVE_KEY,
) -> Finding:
    """Return the finding for a dotted key that does not exist. The suggestion is from `knowledge.keys`."""
    if is_in_main_branch(name):
        message = f"your copy of Detectron2 has no key {name}, which was added later"
        return UnknownKey.at(place, message, outcome, fix=f"remove it, or {INSTALL_MAIN}")
    leaves = tuple(known.rpartition(".")[2] for known in suggestion.names)
    edit = replace(suggestion, names=leaves).rename(place, name.rpartition(".")[2])
    return UnknownKey.at(place, f"{owner} has no key {name}", outcome, fix=suggestion.fix or default_fix, edit=edit)


def unknown_key_in_merge(name: str) -> Outcome:
    """Return what happens if a merge sets a key that the cfg does not have."""
    return crashes(f"KeyError: 'Non-existent config key: {name}'")


def unexpected_keyword(key: str) -> Outcome:
    return crashes(f"TypeError: got an unexpected keyword argument '{key}'")


def unknown_argument(rule: type[Rule], message: str, key: str, place: Place, accepted: Sequence[str]) -> Finding:
    """Return the finding for a keyword that is not among all those that a class or a function accepts."""
    suggestion = Vocabulary(accepted).suggest(key)
    listing = f"its arguments are {join_names(accepted, 15)}" if accepted else "it takes no arguments"
    edit = suggestion.rename(place, key)
    return rule.at(place, message, unexpected_keyword(key), fix=suggestion.fix or listing, edit=edit)


def type_mismatch_in_merge(name: str, node: Node, default: object) -> Finding:
    """Return the finding for a merged value that does not have the type of the value that it replaces."""
    setting = Setting(name, node.plain(), node.place)
    return type_mismatch(setting, default, crashes(f"ValueError: Type mismatch for config key: {name}"))


def type_mismatch(setting: Setting[Any], default: object, outcome: Outcome) -> Finding:
    """Return the finding for a value that must have the type of `default`."""
    message = f"{setting}, but must be {_TYPE_NAMES.get(type(default), 'of another type')}"
    fix, value = advice_for_type(setting.value, type(default))
    if not fix and default and not isinstance(default, dict):
        fix = f"the default is {quote(default)}"
    edit = None if value is None else Assign(setting, value)
    return TypeMismatch.at(setting, message, outcome, fix=fix, edit=edit)


def advice_for_type(value: object, expected: type) -> Advice:
    """Return how to write a value so that it has the expected type."""
    if expected is list:
        return _advice_for_list(value)
    if isinstance(value, str) and expected in (int, float) and _NUMBER.fullmatch(value):
        return Advice("make it a number; an argparse option needs type=int or type=float")
    if expected is float and type(value) is int:
        return Advice(f"write {value}.0", float(value))
    if expected is int and isinstance(value, float) and math.isfinite(value):
        return Advice(f"write {int(value)}", int(value) if value.is_integer() else None)
    return Advice()


def _advice_for_list(value: object) -> Advice:
    if value is None:
        return Advice("write () for an empty list")
    if isinstance(value, list):
        return Advice("write each item as a number")
    if isinstance(value, str) and value.startswith("("):
        return Advice('put each name in quotes, as in ("name",)')
    is_single_item = isinstance(value, (str, int)) and not isinstance(value, bool) and "," not in str(value)
    return Advice(f"write ({quote(value)},), with the comma", (value,) if is_single_item else None)
