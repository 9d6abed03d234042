"""Evaluates expressions, and assigns values to targets."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from detcheck.pyeval import operations
from detcheck.pyeval.attributes import call_method, get_attribute
from detcheck.pyeval.heap import Names
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.loops import run_for_loop
from detcheck.pyeval.objects import Function
from detcheck.pyeval.operations import as_operand, as_result, attempt, members
from detcheck.pyeval.origins import Origin, Origins, shifted
from detcheck.pyeval.scopes import Scope
from detcheck.pyeval.values import (
    REST,
    AbstractValue,
    Call,
    External,
    PartlyKnownText,
    UnknownValue,
    Unset,
    Value,
    collapse,
    truth,
    unknown_rest,
)
from detcheck.utils.patterns import regex

# A statement that ends the script or complains, as opposed to one that provides a fallback.
_COMPLAINT = regex(
    r"(raise|return|assert|pass)\b"
    r"|([\w.]*[._])?(exit|quit|abort|die|fail|fatal|critical|error|usage|help|print\w*|info|warn\w*)\("
)


def evaluate(interpreter: Interpreter, node: ast.expr, scope: Scope) -> Value:
    """Return the value of an expression, and apply its effects."""
    interpreter.spend(1)
    interpreter.node = node
    handler = _HANDLERS.get(type(node))
    if handler is None:
        return interpreter.unknown("an expression that is not analyzed")
    value = handler(interpreter, node, scope)
    interpreter.heap.refresh(value)
    return collapse(value)


# Names, attributes and items


def _constant(interpreter: Interpreter, node: ast.Constant, scope: Scope) -> Value:
    return node.value


def _name(interpreter: Interpreter, node: ast.Name, scope: Scope) -> Value:
    return scope.read(interpreter, node.id)


def _attribute(interpreter: Interpreter, node: ast.Attribute, scope: Scope) -> Value:
    owner = evaluate(interpreter, node.value, scope)
    interpreter.node = _last_name(node)
    return get_attribute(interpreter, owner, node.attr)


def _last_name(node: ast.Attribute) -> ast.AST:
    """Return a node that has the position of `c` in `a.b.c`."""
    column = (node.end_col_offset or 0) - len(node.attr.encode())
    return ast.Pass(lineno=node.end_lineno or node.lineno, col_offset=column)


def _subscript(interpreter: Interpreter, node: ast.Subscript, scope: Scope) -> Value:
    owner = evaluate(interpreter, node.value, scope)
    key = evaluate(interpreter, node.slice, scope)
    return operations.get_item(interpreter, owner, key)


def _slice(interpreter: Interpreter, node: ast.Slice, scope: Scope) -> Value:
    parts = (node.lower, node.upper, node.step)
    return slice(*(None if part is None else evaluate(interpreter, part, scope) for part in parts))


# Containers


class _Elements(NamedTuple):
    """The elements of a list display, or the positional arguments of a call."""

    values: list[Value]  # up to the first starred value that is unknown
    origins: Origins
    unknown_rest: UnknownValue | None


def _elements(interpreter: Interpreter, nodes: Sequence[ast.expr], scope: Scope) -> _Elements:
    values: list[Value] = []
    origins: Origins = {}
    rest = None
    for node in nodes:
        if isinstance(node, ast.Starred):
            value = evaluate(interpreter, node.value, scope)
            new_values = members(interpreter, value)
            new_origins = interpreter.origins.of(value) if isinstance(value, (list, tuple)) else {}
        else:
            value = evaluate(interpreter, node, scope)
            new_values = [value]
            new_origins = {0: Origin(value, interpreter.source, node)}
        if new_values is None:
            rest = interpreter.unknown_from(value, "a starred value")
        elif rest is None:
            origins.update(shifted(new_origins, len(values)))
            values.extend(new_values)
    return _Elements(values, origins, rest)


def _sequence(interpreter: Interpreter, node: ast.List | ast.Tuple | ast.Set, scope: Scope) -> Value:
    values, origins, rest = _elements(interpreter, node.elts, scope)
    if rest is not None:
        return rest
    if isinstance(node, ast.Set):
        return attempt(interpreter, "a set", partial(operations.make_set, interpreter, values))
    sequence = values if isinstance(node, ast.List) else tuple(values)
    interpreter.origins.add(sequence, origins)
    return attempt(interpreter, "a list", partial(as_result, interpreter, sequence))


def _dict(interpreter: Interpreter, node: ast.Dict, scope: Scope) -> Value:
    result: dict[Value, Value] = interpreter.heap.new({})
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        if key_node is None:
            unpacked = _double_starred(interpreter, evaluate(interpreter, value_node, scope))
            call_method(interpreter, result, "update", unpacked)
        else:
            key = evaluate(interpreter, key_node, scope)
            value = evaluate(interpreter, value_node, scope)
            _set_item(interpreter, result, key, Origin(value, interpreter.source, value_node, key_node))
    return result


def _set_item(interpreter: Interpreter, owner: Value, key: Value, origin: Origin) -> None:
    with interpreter.with_arguments({key: origin} if isinstance(key, (str, int)) else {}):
        operations.set_item(interpreter, owner, key, origin.value)


def _double_starred(interpreter: Interpreter, value: Value) -> dict[Value, Value]:
    """Return the items of `**value`."""
    if isinstance(value, dict):
        return value
    keys = members(interpreter, value) if isinstance(value, AbstractValue) else None
    if keys is None or not all(isinstance(key, str) for key in keys):
        return {REST: interpreter.unknown_from(value, "a starred value")}
    return {key: operations.get_item(interpreter, value, key) for key in keys}


def _comprehension(
    interpreter: Interpreter, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp, scope: Scope
) -> Value:
    inner = Scope(interpreter.heap.new(Names()), scope)
    result: Value = interpreter.heap.new(_COMPREHENSION_TYPES[type(node)]())

    def add_element() -> None:
        if isinstance(node, ast.DictComp):
            key = evaluate(interpreter, node.key, inner)
            operations.set_item(interpreter, result, key, evaluate(interpreter, node.value, inner))
        else:
            method = "add" if isinstance(result, set) else "append"
            call_method(interpreter, result, method, evaluate(interpreter, node.elt, inner))

    _run_clauses(interpreter, node.generators, inner, add_element)
    return result


def _run_clauses(
    interpreter: Interpreter, clauses: Sequence[ast.comprehension], scope: Scope, add_element: Callable[[], None]
) -> None:
    """Evaluate the `for` and `if` clauses of a comprehension."""
    if not clauses:
        add_element()
        return
    clause = clauses[0]

    def apply_filters(tests: Sequence[ast.expr]) -> None:
        if tests:
            interpreter.branch(evaluate(interpreter, tests[0], scope), partial(apply_filters, tests[1:]), lambda: None)
        else:
            _run_clauses(interpreter, clauses[1:], scope, add_element)

    def body(item: Value) -> None:
        assign(interpreter, clause.target, item, scope)
        apply_filters(clause.ifs)

    run_for_loop(interpreter, evaluate(interpreter, clause.iter, scope), body, lambda: None)


# Operators and conditions


def _binary(interpreter: Interpreter, node: ast.BinOp, scope: Scope) -> Value:
    left = evaluate(interpreter, node.left, scope)
    right = evaluate(interpreter, node.right, scope)
    return operations.operate(interpreter, node.op, left, right)


def _unary(interpreter: Interpreter, node: ast.UnaryOp, scope: Scope) -> Value:
    operand = evaluate(interpreter, node.operand, scope)
    if isinstance(node.op, ast.Not):
        return _negate(interpreter, operand)
    return operations.operate(interpreter, node.op, operand)


def _negate(interpreter: Interpreter, value: Value) -> Value:
    is_true = truth(value)
    return interpreter.unknown_from(value, "a condition") if is_true is None else not is_true


def evaluate_test(interpreter: Interpreter, node: ast.If | ast.IfExp, scope: Scope) -> Value:
    """Return the value of the test of an `if`. An unset option has its default, if the script has a fallback for it."""
    test = node.test
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _negate(interpreter, _default_if_handled(evaluate(interpreter, test.operand, scope), node.body))
    return _default_if_handled(evaluate(interpreter, test, scope), node.orelse)


def _default_if_handled(value: Value, branch_if_empty: ast.expr | list[ast.stmt]) -> Value:
    if not isinstance(value, Unset) or not branch_if_empty:
        return value
    is_complaint = isinstance(branch_if_empty, list) and _COMPLAINT.match(ast.unparse(branch_if_empty[-1]))
    return value if is_complaint else value.default


def _boolean(interpreter: Interpreter, node: ast.BoolOp, scope: Scope, start: int = 0) -> Value:
    first = evaluate(interpreter, node.values[start], scope)
    if start + 1 == len(node.values):
        return first
    evaluate_rest = partial(_boolean, interpreter, node, scope, start + 1)
    deciding_truth = isinstance(node.op, ast.Or)  # `or` stops at a true operand, and `and` at a false one
    if isinstance(first, Unset) and isinstance(node.op, ast.Or):
        return evaluate_rest()
    is_true = truth(first)
    if is_true is not None:
        return first if is_true == deciding_truth else evaluate_rest()
    rest: list[Value] = []
    interpreter.maybe_run(interpreter.unknown_from(first, "a condition"), lambda: rest.append(evaluate_rest()))
    result = interpreter.unknown_from(first, "a condition")
    if rest and truth(rest[0]) == deciding_truth:
        return _KnownTruth(result, is_true=deciding_truth)
    return result


class _KnownTruth(UnknownValue):
    """An unknown value that is known to be true or false, such as `unknown or True`."""

    def __init__(self, cause: UnknownValue, *, is_true: bool) -> None:
        super().__init__(cause.name, cause.place, is_harmless=cause.is_harmless)
        self._is_true = is_true

    def truth(self) -> bool:
        return self._is_true


def _compare(interpreter: Interpreter, node: ast.Compare, scope: Scope) -> Value:
    result = True
    left = evaluate(interpreter, node.left, scope)
    for comparison, operand in zip(node.ops, node.comparators, strict=True):
        right = evaluate(interpreter, operand, scope)
        outcome = operations.compare(interpreter, comparison, left, right)
        if outcome is False:
            return False
        if outcome is not True:
            result = outcome
        left = right
    return result


def _conditional(interpreter: Interpreter, node: ast.IfExp, scope: Scope) -> Value:
    then = partial(evaluate, interpreter, node.body, scope)
    otherwise = partial(evaluate, interpreter, node.orelse, scope)
    return interpreter.branch(evaluate_test(interpreter, node, scope), then, otherwise)


# Strings


def _f_string(interpreter: Interpreter, node: ast.JoinedStr, scope: Scope) -> Value:
    parts = [evaluate(interpreter, part, scope) for part in node.values]
    text = attempt(interpreter, "an f-string", lambda: as_result(interpreter, "".join(as_operand(interpreter, parts))))
    known = [part if isinstance(part, str) else None for part in parts]
    return PartlyKnownText(text, known) if isinstance(text, UnknownValue) and None in known else text


def _f_string_field(interpreter: Interpreter, node: ast.FormattedValue, scope: Scope) -> Value:
    value = evaluate(interpreter, node.value, scope)
    spec = evaluate(interpreter, node.format_spec, scope) if node.format_spec else ""
    conversion = chr(node.conversion) if node.conversion > 0 else None
    return attempt(interpreter, "an f-string", partial(operations.format_value, interpreter, value, conversion, spec))


# Functions and calls


def _call(interpreter: Interpreter, node: ast.Call, scope: Scope) -> Value:
    match node.func:
        # Many packages make `__all__` from these. Any other use of globals() may define a name or call a function.
        case ast.Attribute(value=ast.Call(func=ast.Name(id="globals" | "locals")), attr="keys"):
            return interpreter.unknown("the names of the variables", is_harmless=True)
    callee = evaluate(interpreter, node.func, scope)
    call = _arguments(interpreter, node, scope)
    interpreter.node = node
    if isinstance(callee, AbstractValue):
        with interpreter.with_arguments(call.origins):
            interpreter.library.on_call(interpreter, callee, call)
    if isinstance(callee, External) and callee.name == "builtins.exec":
        scope.invalidate(interpreter, interpreter.unknown("exec()"))
    return interpreter.apply(callee, call)


def _arguments(interpreter: Interpreter, node: ast.Call, scope: Scope) -> Call:
    args, origins, rest = _elements(interpreter, node.args, scope)
    call = Call(args, is_open=rest is not None, origins=origins)
    for keyword in node.keywords:
        value = evaluate(interpreter, keyword.value, scope)
        if keyword.arg:
            call.kwargs[keyword.arg] = value
            origins[keyword.arg] = Origin(value, interpreter.source, keyword.value, keyword)
            continue
        unpacked = _double_starred(interpreter, value)
        call.kwargs.update({name: item for name, item in unpacked.items() if isinstance(name, str)})
        origins.update(
            {key: origin for key, origin in interpreter.origins.of(unpacked).items() if isinstance(key, str)}
        )
        if unknown_rest(unpacked) is not None:
            call.is_open = True
    return call


def make_function(
    interpreter: Interpreter, node: ast.FunctionDef | ast.Lambda, body: Callable[[Scope], Value], scope: Scope
) -> Function:
    """Evaluate the default arguments of a definition, and return the function."""
    signature = node.args
    positional = [*signature.posonlyargs, *signature.args]
    with_defaults = [
        *zip(reversed(positional), reversed(signature.defaults), strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    defaults = {parameter.arg: evaluate(interpreter, default, scope) for parameter, default in with_defaults if default}
    return Function(node, defaults, body, scope, interpreter.source)


def _lambda(interpreter: Interpreter, node: ast.Lambda, scope: Scope) -> Value:
    return make_function(interpreter, node, partial(evaluate, interpreter, node.body), scope)


def _await(interpreter: Interpreter, node: ast.Await, scope: Scope) -> Value:
    return evaluate(interpreter, node.value, scope)


# Assignment


def _walrus(interpreter: Interpreter, node: ast.NamedExpr, scope: Scope) -> Value:
    value = evaluate(interpreter, node.value, scope)
    assign(interpreter, node.target, value, scope)
    return value


def assign(
    interpreter: Interpreter, target: ast.expr, value: Value, scope: Scope, value_node: ast.expr | None = None
) -> None:
    """Assign a value to a variable, an attribute, an item, or a tuple of them. `value_node` is where it is written."""
    if isinstance(target, ast.Name):
        scope.write(interpreter, target.id, value)
    elif isinstance(target, (ast.Tuple, ast.List)):
        values = _unpack(interpreter, target.elts, value)
        for element, item, item_node in zip(target.elts, values, _value_nodes(value_node, target), strict=True):
            inner_target = element.value if isinstance(element, ast.Starred) else element
            assign(interpreter, inner_target, item, scope, item_node)
    elif isinstance(target, ast.Subscript):
        owner = evaluate(interpreter, target.value, scope)
        key = evaluate(interpreter, target.slice, scope)
        interpreter.node = target.slice
        _set_item(interpreter, owner, key, Origin(value, interpreter.source, value_node or target, target.slice))
    elif isinstance(target, ast.Attribute):
        owner = evaluate(interpreter, target.value, scope)
        interpreter.node = _last_name(target)
        origin = Origin(value, interpreter.source, value_node or target, interpreter.node)
        if isinstance(owner, AbstractValue):
            with interpreter.with_arguments({target.attr: origin}):
                owner.set(interpreter, target.attr, value)


def _value_nodes(value_node: ast.expr | None, target: ast.Tuple | ast.List) -> Sequence[ast.expr | None]:
    """Return the expression for each element of the target, as in `a, b = 1, 2`, or None where there is none."""
    if isinstance(value_node, (ast.Tuple, ast.List)) and len(value_node.elts) == len(target.elts):
        has_star = any(isinstance(element, ast.Starred) for element in (*value_node.elts, *target.elts))
        if not has_star:
            return value_node.elts
    return [None] * len(target.elts)


def _unpack(interpreter: Interpreter, targets: Sequence[ast.expr], value: Value) -> list[Value]:
    """Return one value for each target."""
    items = members(interpreter, value)
    star = next((index for index, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    if items is not None and star is not None and len(items) >= len(targets) - 1:
        end = len(items) - (len(targets) - star - 1)
        items[star:end] = [interpreter.heap.new(items[star:end])]
    has_unknown_order = isinstance(value, (set, frozenset)) and len(targets) > 1
    if items is None or len(items) != len(targets) or has_unknown_order:
        return [interpreter.unknown_from(value, "an unpacking that does not fit")] * len(targets)
    return items


_COMPREHENSION_TYPES: dict[type[ast.AST], type] = {
    ast.ListComp: list,
    ast.GeneratorExp: list,
    ast.SetComp: set,
    ast.DictComp: dict,
}
_HANDLERS: dict[type[ast.AST], Callable[[Interpreter, Any, Scope], Value]] = {
    ast.Constant: _constant,
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.List: _sequence,
    ast.Tuple: _sequence,
    ast.Set: _sequence,
    ast.Dict: _dict,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.JoinedStr: _f_string,
    ast.FormattedValue: _f_string_field,
    ast.Call: _call,
    ast.Lambda: _lambda,
    ast.NamedExpr: _walrus,
    ast.Await: _await,
    **dict.fromkeys(_COMPREHENSION_TYPES, _comprehension),
}
