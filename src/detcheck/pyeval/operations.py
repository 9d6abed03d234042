"""Operators and items of any value. For plain data, Python's own operations do the work, within size limits."""

from __future__ import annotations

import ast
import operator
import re
import string
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import PurePath
from typing import Any

from detcheck.pyeval.heap import Mutable
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.origins import shifted
from detcheck.pyeval.values import (
    CONTAINERS,
    MAX_WEIGHT,
    REST,
    AbstractValue,
    Undecided,
    UnknownValue,
    Unset,
    Value,
    collapse,
    compute,
    is_known,
    require_key,
    require_known,
    unknown_rest,
    walk_data,
)
from detcheck.utils.patterns import regex

MAX_ITEMS = 2_000  # that a loop evaluates one by one
MAX_INTEGER_BITS = 256
MAX_TEXT_LENGTH = 50 * MAX_WEIGHT
MAX_PATH_PARTS = 100
MAX_PATH_LENGTH = 4096
_WIDE_FIELD = regex(r"%[-+ #0]*(\*|\d{4}|\d*\.(\*|\d{4}))")  # such as "%99999d", which makes a huge string
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.MatMult: operator.matmul,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def attempt(interpreter: Interpreter, what: str, action: Callable[[], Value]) -> Value:
    """Return the result of an action or, if it raises `Undecided`, an unknown value."""
    try:
        return collapse(action())
    except Undecided as undecided:
        return interpreter.failed(undecided, what)


def as_operand(interpreter: Interpreter, value: Value) -> Value:
    """Return plain data for use in one of Python's operations, and spend steps for its size. Raises `Undecided`."""
    size = 0
    try:
        for part in walk_data(value):
            size += 1
            if isinstance(part, (str, range)):
                size += len(part) // 200
    finally:
        interpreter.spend(size // 4)
    return require_known(value)


def as_result(interpreter: Interpreter, value: Value) -> Value:
    """Return a value that was just computed, and spend steps for its size. Raises `Undecided` if it is too large."""
    if _is_too_large(value):
        raise Undecided
    if isinstance(value, str):
        interpreter.spend(len(value) // 500)
    elif isinstance(value, (bytes, *CONTAINERS)):
        interpreter.spend(len(value) // 25)
    return interpreter.heap.new(value)


def _is_too_large(value: Value) -> bool:
    if isinstance(value, int):
        return value.bit_length() > MAX_INTEGER_BITS
    if isinstance(value, str):
        return len(value) > MAX_TEXT_LENGTH
    if isinstance(value, (bytes, *CONTAINERS)):
        return len(value) > MAX_WEIGHT
    if isinstance(value, PurePath):
        return len(value.parts) > MAX_PATH_PARTS or len(str(value)) > MAX_PATH_LENGTH
    return isinstance(value, complex)


def require_short(length: int) -> None:
    """Raise `Undecided` if a string of this length would be too large."""
    if length > MAX_TEXT_LENGTH:
        raise Undecided


def pure(function: Callable[..., Any], name: str = "") -> Native:
    """Model a function without side effects by calling the real one, if all the arguments are known."""

    def handler(interpreter: Interpreter, /, *args: Value, **kwargs: Value) -> Value:
        as_operand(interpreter, [args, kwargs])
        return as_result(interpreter, compute(function, *args, **kwargs))

    return Native(handler, name or function.__name__)


# Operators


def operate(interpreter: Interpreter, operation: ast.AST, *operands: Value) -> Value:
    """Return the result of an operator such as `ast.Add()`."""
    return attempt(interpreter, "an operation", partial(_operate, interpreter, operation, operands))


def _operate(interpreter: Interpreter, operation: ast.AST, operands: tuple[Value, ...]) -> Value:
    sequences = [operand for operand in operands if isinstance(operand, (list, tuple))]
    # Joining or repeating a list does not look at its items, so they may be unknown.
    if not (sequences and isinstance(operation, (ast.Add, ast.Mult))):
        as_operand(interpreter, operands)
    compute(_require_small_result, operation, *operands)
    result = as_result(interpreter, compute(_OPERATORS[type(operation)], *operands))
    if isinstance(operation, ast.Add) and len(sequences) == 2:
        left, right = sequences
        origins = interpreter.origins
        origins.add(result, origins.of(left) | shifted(origins.of(right), len(left)))
    return result


def _require_small_result(operation: ast.AST, left: Value, right: Value = None) -> None:
    """Raise `Undecided` before an operation that would take too much time or memory."""
    if isinstance(operation, (ast.Pow, ast.LShift)) and abs(right) > MAX_INTEGER_BITS:
        raise Undecided
    if isinstance(operation, ast.Mult):
        for repeated, times in ((left, right), (right, left)):
            if isinstance(repeated, (str, bytes, list, tuple)) and len(repeated) * operator.index(times) > MAX_WEIGHT:
                raise Undecided
    if isinstance(operation, ast.Mod) and isinstance(left, (str, bytes)):
        if isinstance(left, bytes) or _WIDE_FIELD.search(re.sub(r"\([^()]*\)", "", left)):
            raise Undecided
        require_short(left.count("%") * len(str(right)))


def compare(interpreter: Interpreter, comparison: ast.cmpop, left: Value, right: Value) -> Value:
    """Return the result of a comparison such as `ast.Eq()`. An unset option is compared as its default."""
    if isinstance(left, Unset):
        left = left.default
    if isinstance(right, Unset):
        right = right.default
    if isinstance(comparison, (ast.In, ast.NotIn)):
        result = attempt(interpreter, "a membership test", partial(_contains, interpreter, right, left))
    elif isinstance(comparison, (ast.Is, ast.IsNot)):
        result = _is_identical(interpreter, left, right)
    else:
        return operate(interpreter, comparison, left, right)
    if isinstance(comparison, (ast.NotIn, ast.IsNot)) and isinstance(result, bool):
        return not result
    return result


def _is_identical(interpreter: Interpreter, left: Value, right: Value) -> Value:
    for operand in (left, right):
        if isinstance(operand, UnknownValue):
            return operand.derived()
    return left is right or (type(left) is type(right) and isinstance(left, (str, int)) and left == right)


def _contains(interpreter: Interpreter, container: Value, item: Value) -> bool:
    if isinstance(container, AbstractValue):
        result = container.contains(require_key(item))
        if result is None:
            raise Undecided(container)
        return result
    has_known_keys = isinstance(container, (dict, set)) and unknown_rest(container) is None
    if not has_known_keys:
        as_operand(interpreter, container)
    return compute(operator.contains, container, as_operand(interpreter, item))


def format_value(interpreter: Interpreter, value: Value, conversion: str | None, spec: Value) -> str:
    """Return the text of a field such as `{value!r:>10}`. Raises `Undecided`."""
    if re.search(r"\d{4}", require_known(spec)):
        raise Undecided  # the text would be huge
    converted = compute(string.Formatter().convert_field, as_operand(interpreter, value), conversion)
    return compute(format, converted, spec)


# Containers


def members(interpreter: Interpreter, value: Value) -> list[Value] | None:
    """Return the items that a loop over the value gives, or None if they are unknown. A set is sorted."""
    if isinstance(value, AbstractValue):
        return value.members(interpreter)
    if not isinstance(value, (str, range, *CONTAINERS)) or unknown_rest(value) is not None:
        return None
    if isinstance(value, range):
        value = value[: MAX_WEIGHT + 1]  # len() fails on a huge range
    if len(value) > MAX_WEIGHT:
        return None
    interpreter.spend(len(value) // 25)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr) if is_known(value) else None
    return [collapse(item) for item in value]


def require_members(interpreter: Interpreter, value: Value) -> list[Value]:
    """Return the items of a value in their order, which for a set is unknown. Raises `Undecided`."""
    items = members(interpreter, value)
    if items is None:
        raise Undecided(interpreter.unknown_from(value, "a sequence that is not known"))
    if isinstance(value, (set, frozenset)) and len(items) > 1:
        return [interpreter.unknown("the order of a set")] * len(items)
    return items


def make_set(interpreter: Interpreter, items: Value) -> Value:
    """Return a set of known items. Raises `Undecided`."""
    return as_result(interpreter, compute(set, as_operand(interpreter, items)))


def shallow_copy(interpreter: Interpreter, container: Mutable) -> Value:
    """Model `container.copy()`."""
    copy = as_result(interpreter, container.copy())
    interpreter.origins.add(copy, interpreter.origins.of(container))
    return copy


def deep_copy(interpreter: Interpreter, value: Value) -> Value:
    """Model `copy.deepcopy`."""
    interpreter.spend(1)
    if isinstance(value, UnknownValue) or unknown_rest(value) is not None:
        return value
    if isinstance(value, AbstractValue):
        return value.copy(interpreter)
    copy: Value
    if isinstance(value, dict):
        copy = {key: deep_copy(interpreter, item) for key, item in value.items()}
    elif isinstance(value, CONTAINERS):
        copy = compute(type(value), [deep_copy(interpreter, item) for item in value])
    else:
        return value
    interpreter.origins.add(copy, interpreter.origins.of(value))
    return interpreter.heap.new(copy)


def has_key(mapping: Mapping[Value, Value], key: Value) -> bool:
    """Return whether a dict certainly has a key, which may be any value of the script."""
    return isinstance(key, (str, int)) and key in mapping


def get_item(interpreter: Interpreter, owner: Value, key: Value) -> Value:
    """Return `owner[key]`."""
    if isinstance(owner, AbstractValue):
        return attempt(interpreter, "an item", partial(owner.get_item, interpreter, key))
    if isinstance(key, slice):
        return attempt(interpreter, "a slice", lambda: as_result(interpreter, compute(operator.getitem, owner, key)))
    if isinstance(owner, dict) and REST in owner and not has_key(owner, key):
        return owner[REST]
    return attempt(interpreter, "an item", lambda: compute(operator.getitem, owner, as_operand(interpreter, key)))


def set_item(interpreter: Interpreter, owner: Value, key: Value, value: Value) -> None:
    """Do `owner[key] = value`."""
    if isinstance(owner, AbstractValue) and isinstance(key, (str, int)):
        owner.set_item(interpreter, key, value)
        return
    _change_item(interpreter, owner, key, lambda: compute(operator.setitem, owner, key, value))
    if isinstance(owner, dict) and has_key(interpreter.arguments, key):
        interpreter.origins.add(owner, {key: interpreter.arguments[key]})


def delete_item(interpreter: Interpreter, owner: Value, key: Value) -> None:
    """Do `del owner[key]`."""
    if isinstance(owner, AbstractValue) and isinstance(key, (str, int)):
        owner.delete(interpreter, key)
    else:
        _change_item(interpreter, owner, key, lambda: compute(operator.delitem, owner, key))


def _change_item(interpreter: Interpreter, owner: Value, key: Value, change: Callable[[], None]) -> None:
    """Apply a change to an item of a list or a dict. If the key is unknown, invalidate the owner."""

    def change_known_key() -> None:
        as_operand(interpreter, key)
        change()

    if isinstance(owner, AbstractValue):
        interpreter.escape([owner], interpreter.unknown_from(key, "a key that is not known"))
    elif isinstance(owner, (list, dict)) and isinstance(key, slice):
        interpreter.heap.invalidate(owner, interpreter.unknown("a change of a slice"))
    elif isinstance(owner, list):
        mutate(interpreter, owner, change_known_key)
        interpreter.origins.clear(owner)
    elif isinstance(owner, dict):
        mutate(interpreter, owner, change_known_key)
        if isinstance(key, (str, int)):
            interpreter.origins.remove(owner, key)


def mutate(interpreter: Interpreter, container: Mutable, change: Callable[[], Value]) -> Value:
    """Apply a change to a container, and return its result. If it raises `Undecided`, invalidate the container."""
    interpreter.heap.before_change(container)
    try:
        result = change()
        if len(container) > MAX_WEIGHT:
            raise Undecided
    except Undecided as undecided:
        result = interpreter.failed(undecided, "a change that is not analyzed")
        interpreter.heap.invalidate(container, result)
    interpreter.heap.after_change(container)
    return result
