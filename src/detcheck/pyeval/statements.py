"""Evaluates statements."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from detcheck.pyeval import operations
from detcheck.pyeval.attributes import call_method
from detcheck.pyeval.expressions import assign, evaluate, evaluate_test, make_function
from detcheck.pyeval.heap import Fork
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.loops import run_for_loop, run_while_loop
from detcheck.pyeval.objects import Class, Function
from detcheck.pyeval.scopes import Scope
from detcheck.pyeval.signals import CATCH_ALL, Break, Continue, Raised, Return, Signal, is_caught
from detcheck.pyeval.values import AbstractValue, Call, External, UnknownValue, Value
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

_ENDS_THE_RUN = regex(r"raise\b|([\w.]*\.)?(exit|main|launch|train)\w*\(")
MAX_GUARDED_STATEMENTS = 4  # a longer `try` that catches Exception does not expect any particular failure


def run_block(interpreter: Interpreter, block: Sequence[ast.stmt], scope: Scope) -> None:
    """Apply the effects of some statements. Raises a `Signal` if they certainly leave the block early."""
    for statement in block:
        interpreter.spend(1)
        interpreter.node = statement
        handler = _HANDLERS.get(type(statement).__name__)
        if handler is not None:
            handler(interpreter, statement, scope)


def _deferred(interpreter: Interpreter, block: Sequence[ast.stmt], scope: Scope) -> Callable[[], None]:
    return partial(run_block, interpreter, block, scope)


# Simple statements


def _expression(interpreter: Interpreter, node: ast.Expr, scope: Scope) -> None:
    evaluate(interpreter, node.value, scope)


def _assign(interpreter: Interpreter, node: ast.Assign | ast.AnnAssign, scope: Scope) -> None:
    if node.value is None:
        return
    value = evaluate(interpreter, node.value, scope)
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    for target in targets:
        assign(interpreter, target, value, scope, node.value)


def _augmented_assign(interpreter: Interpreter, node: ast.AugAssign, scope: Scope) -> None:
    old = evaluate(interpreter, node.target, scope)
    operand = evaluate(interpreter, node.value, scope)
    if isinstance(old, list) and isinstance(node.op, ast.Add):
        call_method(interpreter, old, "extend", operand)
    elif isinstance(old, (dict, set)) and isinstance(node.op, ast.BitOr):
        call_method(interpreter, old, "update", operand)
    else:
        interpreter.heap.after_change(old)
        assign(interpreter, node.target, operations.operate(interpreter, node.op, old, operand), scope)


def _delete(interpreter: Interpreter, node: ast.Delete, scope: Scope) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            owner = evaluate(interpreter, target.value, scope)
            operations.delete_item(interpreter, owner, evaluate(interpreter, target.slice, scope))
        elif isinstance(target, ast.Attribute):
            owner = evaluate(interpreter, target.value, scope)
            if isinstance(owner, AbstractValue):
                owner.delete(interpreter, target.attr)


def _global(interpreter: Interpreter, node: ast.Global, scope: Scope) -> None:
    for name in node.names:
        scope.declared[name] = scope.top


def _nonlocal(interpreter: Interpreter, node: ast.Nonlocal, scope: Scope) -> None:
    for name in node.names:
        owners = (outer for outer in scope.chain() if outer is not scope and name in outer.names)
        scope.declared[name] = next(owners, scope.top)


def _import(interpreter: Interpreter, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
    if scope.top.importer is not None:
        scope.top.importer(node, scope)


def _return(interpreter: Interpreter, node: ast.Return, scope: Scope) -> None:
    raise Return(evaluate(interpreter, node.value, scope) if node.value else None)


def _break(interpreter: Interpreter, node: ast.Break, scope: Scope) -> None:
    raise Break


def _continue(interpreter: Interpreter, node: ast.Continue, scope: Scope) -> None:
    raise Continue


# Branches and loops


def _if(interpreter: Interpreter, node: ast.If, scope: Scope) -> None:
    test = evaluate_test(interpreter, node, scope)
    interpreter.node = node.test
    match node.test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]) if test is True:
            with interpreter.main_guard(is_inside=True):
                run_block(interpreter, node.body, scope)
        case _:
            interpreter.branch(
                test, _deferred(interpreter, node.body, scope), _deferred(interpreter, node.orelse, scope)
            )


def _for(interpreter: Interpreter, node: ast.For, scope: Scope) -> None:
    def body(item: Value) -> None:
        assign(interpreter, node.target, item, scope)
        run_block(interpreter, node.body, scope)

    iterable = evaluate(interpreter, node.iter, scope)
    run_for_loop(interpreter, iterable, body, _deferred(interpreter, node.orelse, scope))


def _while(interpreter: Interpreter, node: ast.While, scope: Scope) -> None:
    test = partial(evaluate, interpreter, node.test, scope)
    body = _deferred(interpreter, node.body, scope)
    run_while_loop(interpreter, node.test, test, body, _deferred(interpreter, node.orelse, scope))


def _match(interpreter: Interpreter, node: ast.Match, scope: Scope) -> None:
    subject = evaluate(interpreter, node.subject, scope)

    def run_cases(cases: Sequence[ast.match_case]) -> None:
        if not cases:
            return
        case = cases[0]
        test = interpreter.unknown("a guard") if case.guard else _matches(interpreter, subject, case.pattern, scope)
        interpreter.branch(test, _deferred(interpreter, case.body, scope), partial(run_cases, cases[1:]))

    run_cases(node.cases)


def _matches(interpreter: Interpreter, subject: Value, pattern: ast.pattern, scope: Scope) -> Value:
    """Return whether the subject matches. That is known only for a constant and for a pattern that matches all."""
    if isinstance(pattern, ast.MatchValue):
        return operations.compare(interpreter, ast.Eq(), subject, evaluate(interpreter, pattern.value, scope))
    for part in ast.walk(pattern):
        if isinstance(part, (ast.MatchAs, ast.MatchStar)) and part.name:
            scope.write(interpreter, part.name, interpreter.unknown("a pattern"))
    if isinstance(pattern, ast.MatchAs) and pattern.pattern is None:
        return True
    return interpreter.unknown("a pattern")


# Exceptions


def _raise(interpreter: Interpreter, node: ast.Raise, scope: Scope) -> None:
    name = _exception_names(node.exc)[0] if node.exc else "Exception"
    raise Raised(name, interpreter.place)


def _assert(interpreter: Interpreter, node: ast.Assert, scope: Scope) -> None:
    if interpreter.expects("AssertionError"):
        test = evaluate(interpreter, node.test, scope)
        interpreter.branch(test, lambda: None, partial(interpreter.throw, "AssertionError"))


def _exception_names(node: ast.expr | None) -> list[str]:
    """Return the names of the classes after `raise` or `except`."""
    match node:
        case ast.Tuple(elts=elements):
            return [name for element in elements for name in _exception_names(element)]
        case ast.Call(func=called):
            return _exception_names(called)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return [name]
    return ["BaseException"]


def _try(interpreter: Interpreter, node: ast.Try, scope: Scope) -> None:
    try:
        _try_except(interpreter, node.body, node.handlers, node.orelse, scope)
    except Signal:
        run_block(interpreter, node.finalbody, scope)
        raise
    run_block(interpreter, node.finalbody, scope)


def _try_except(
    interpreter: Interpreter,
    body: Sequence[ast.stmt],
    handlers: Sequence[ast.ExceptHandler],
    else_block: Sequence[ast.stmt],
    scope: Scope,
) -> None:
    cause = interpreter.unknown("a try that may fail", is_harmless=False)
    signal, failed_paths = _run_try_body(interpreter, body, handlers, cause, scope)

    def run_any_handler(candidates: Sequence[ast.ExceptHandler]) -> None:
        while failed_paths:
            interpreter.heap.merge(failed_paths.pop())
        handler, *others = candidates
        if handler.name:
            scope.write(interpreter, handler.name, interpreter.unknown("an exception"))
        if others:
            interpreter.branch(cause, _deferred(interpreter, handler.body, scope), partial(run_any_handler, others))
        else:
            run_block(interpreter, handler.body, scope)

    def continue_without_handler() -> None:
        if signal is not None:
            raise signal
        run_block(interpreter, else_block, scope)

    for handler in handlers:
        if signal is not None and _is_caught_by(_exception_names(handler.type), signal):
            run_any_handler([handler])
            return
    if failed_paths:
        interpreter.node = handlers[0]
        interpreter.branch(cause, partial(run_any_handler, handlers), continue_without_handler)
    else:
        continue_without_handler()


def _run_try_body(
    interpreter: Interpreter,
    body: Sequence[ast.stmt],
    handlers: Sequence[ast.ExceptHandler],
    cause: UnknownValue,
    scope: Scope,
) -> tuple[Signal | None, list[Fork]]:
    """Return the signal that ends the body, if any, and the other paths that lead to a handler.

    If the body calls unknown code, it may fail at any point. The state from before the body is then one such path.
    """
    risky_operations = interpreter.risky_operations
    first_exit = len(interpreter.early_exits)
    before_body = interpreter.heap.fork(cause, is_conditional=False)
    names = [name for handler in handlers for name in _exception_names(handler.type)]
    interpreter.handlers.append([*names, CATCH_ALL] if _only_reports_failure(body, handlers, names) else names)
    signal = None
    try:
        run_block(interpreter, body, scope)
    except Signal as raised:
        signal = raised
    finally:
        interpreter.handlers.pop()
    failed_paths = [early.fork for early in interpreter.take_exits(first_exit, partial(_is_caught_by, names))]
    if handlers and interpreter.risky_operations > risky_operations:
        failed_paths.append(before_body)
    else:
        interpreter.heap.drop(before_body)
    return signal, failed_paths


def _only_reports_failure(body: Sequence[ast.stmt], handlers: Sequence[ast.ExceptHandler], names: list[str]) -> bool:
    """Return whether a `try` is around the script's main work, so that the script cannot continue after a failure."""
    for block in (body, *(handler.body for handler in handlers)):
        if block and isinstance(block[-1], (ast.Expr, ast.Raise)) and _ENDS_THE_RUN.match(ast.unparse(block[-1])):
            return True
    return len(body) > MAX_GUARDED_STATEMENTS and ("Exception" in names or "BaseException" in names)


def _is_caught_by(names: Sequence[str], signal: Signal) -> bool:
    return isinstance(signal, Raised) and is_caught(signal.name, names)


def _with(interpreter: Interpreter, node: ast.With, scope: Scope) -> None:
    suppressed: list[ast.ExceptHandler] = []
    managers: list[AbstractValue] = []
    for item in node.items:
        expression = item.context_expr
        value = evaluate(interpreter, expression, scope)
        if isinstance(expression, ast.Call) and _exception_names(expression) == ["suppress"]:
            suppressed.extend(ast.ExceptHandler(exception, None, []) for exception in expression.args)
        if isinstance(value, AbstractValue) and value.has("__enter__"):
            managers.append(value)
            value = call_method(interpreter, value, "__enter__")
        if item.optional_vars:
            assign(interpreter, item.optional_vars, value, scope)
    if suppressed:
        _try_except(interpreter, node.body, suppressed, [], scope)
    else:
        run_block(interpreter, node.body, scope)
    for manager in reversed(managers):
        call_method(interpreter, manager, "__exit__", None, None, None)


# Definitions


def _function(interpreter: Interpreter, node: ast.FunctionDef, scope: Scope) -> None:
    def body(inner: Scope) -> Value:
        run_body = _deferred(interpreter, node.body, inner)
        if not interpreter.source.is_generator(node):
            return run_body()
        generator = interpreter.unknown(f"the generator {node.name}()")
        interpreter.maybe_run(generator, partial(interpreter.run_until, Return, run_body))
        return generator

    _decorate_and_bind(interpreter, node, make_function(interpreter, node, body, scope), scope)


def _class(interpreter: Interpreter, node: ast.ClassDef, scope: Scope) -> None:
    bases = [evaluate(interpreter, base, scope) for base in node.bases]
    bases = [base for base in bases if not (isinstance(base, External) and base.name == "builtins.object")]
    inner = scope.inner(interpreter, is_class=True)
    run_block(interpreter, node.body, inner)
    cls = Class(node.name, bases, inner.names)
    interpreter.spend(len(cls.mro))
    for statement in node.body:
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
            cls.fields.append(statement.target.id)
    _decorate_and_bind(interpreter, node, cls, scope)


def _decorate_and_bind(
    interpreter: Interpreter, node: ast.FunctionDef | ast.ClassDef, value: Value, scope: Scope
) -> None:
    for expression in reversed(node.decorator_list):
        decorator = evaluate(interpreter, expression, scope)
        if not isinstance(decorator, UnknownValue):
            value = interpreter.call(decorator, value)
        elif isinstance(value, Function) and value.node.args.args:
            value = _Wrapped(value)
    scope.write(interpreter, node.name, value)


class _Wrapped(AbstractValue):
    """A function under a library's decorator. The decorator calls it, and may supply its arguments, as click does."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self.name = function.name

    def call(self, interpreter: Interpreter, call: Call) -> Value:
        return self._function.call(interpreter, replace(call, is_open=call.is_open or not call.values))

    def bound(self, interpreter: Interpreter, instance: AbstractValue | None, owner: AbstractValue) -> Value:
        return self._function.bound(interpreter, instance, owner)


# The keys are names, because Python 3.10 has no ast.TryStar.
_HANDLERS: dict[str, Callable[[Interpreter, Any, Scope], None]] = {
    "Expr": _expression,
    "Assign": _assign,
    "AnnAssign": _assign,
    "AugAssign": _augmented_assign,
    "Delete": _delete,
    "Global": _global,
    "Nonlocal": _nonlocal,
    "Import": _import,
    "ImportFrom": _import,
    "Return": _return,
    "Break": _break,
    "Continue": _continue,
    "If": _if,
    "For": _for,
    "AsyncFor": _for,
    "While": _while,
    "Match": _match,
    "Raise": _raise,
    "Assert": _assert,
    "Try": _try,
    "TryStar": _try,
    "With": _with,
    "AsyncWith": _with,
    "FunctionDef": _function,
    "AsyncFunctionDef": _function,
    "ClassDef": _class,
}
