"""The state of one evaluation of a script: its position, its step budget, and its open paths."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.pyeval import third_party
from detcheck.pyeval.heap import Fork, Heap
from detcheck.pyeval.origins import ItemOrigins, Origins
from detcheck.pyeval.signals import CATCH_ALL, Raised, Signal, is_caught
from detcheck.pyeval.source import Source
from detcheck.pyeval.system import System
from detcheck.pyeval.values import (
    CONTAINERS,
    AbstractValue,
    Call,
    External,
    OperationFailed,
    Undecided,
    UnknownValue,
    Value,
    collapse,
    truth,
)

MAX_STEPS = 250_000
MAX_CALL_DEPTH = 25
MAX_PASSES = 10  # over the body of a loop of unknown length; the state is usually stable after two or three
MAX_CALLBACKS = 10  # the functions that are evaluated because one call passes them to unknown code
MAX_SEARCHED_ITEMS = 1_000  # a longer container that escapes is data, and is not searched for a config


class OutOfSteps(Exception):
    """The evaluation has used up `MAX_STEPS`."""


class Library:
    """The hooks with which a framework models its own API. The defaults model nothing."""

    packages: Sequence[str] = ()  # their source is never read, even if it is next to the script

    def lookup(self, dotted_name: str) -> Value | None:
        """Return the model of a name such as "package.module.function", or None if there is none."""
        return None

    def has_modeled_members(self, dotted_name: str) -> bool:
        """Return whether a name without a model of its own is a class with methods that have one."""
        return False

    def is_harmless(self, dotted_name: str) -> bool:
        """Return whether a function without a model changes neither its arguments nor the framework's state."""
        return False

    def on_unknown_code(self, cause: UnknownValue) -> None:
        """Called when code runs that could do anything, such as register a dataset."""

    def on_import(self, interpreter: Interpreter, dotted_name: str) -> None:
        """Called before each import by an absolute name."""

    def on_shell_line(self, interpreter: Interpreter, line: str) -> None:
        """Called before a notebook or a script starts a program. A part that is not known is `shell.UNKNOWN_WORD`."""

    def on_call(self, interpreter: Interpreter, callee: AbstractValue, call: Call) -> None:
        """Called before each call that is written in the script."""


class EarlyExit(NamedTuple):
    """A path that has left a block early, and waits to be merged where that block ends."""

    signal: Signal
    fork: Fork


class Interpreter:
    """The state that the evaluation of all expressions and statements shares."""

    def __init__(self, launch: Launch, source: Source, library: Library, standard: Mapping[str, Value]) -> None:
        self.library = library
        self._standard = standard
        self.source = source
        self.node: ast.AST = source.tree  # the node that is being evaluated
        self.arguments: Origins = {}  # of the current call, or the value of the current assignment under its key
        self.origins = ItemOrigins()
        self.call_stack: list[str] = []  # the names of the script's running functions, the innermost last
        self.sources = [source]  # all the files and cells that have been read
        self.steps = 0
        self.depth = 0  # of calls and imports
        self.progress = 0  # a framework raises this when it finds something to check, which gives a loop more steps
        self.risky_operations = 0  # counts the operations that may have raised an exception
        self.heap = Heap(self)
        self.system = System(self, self.heap, launch, source)
        self.patched: dict[str, Value] = {}  # the names in libraries that the script has assigned to
        self.undefined: list[tuple[str, Source, Place]] = []  # names that are certainly read without a value
        self.is_in_main_guard = False  # the current code is run by `if __name__ == "__main__"`, and not by an import
        self.may_define_names = False  # something like exec() has run
        self.handlers: list[Sequence[str]] = []  # the exception names that each open `try` catches
        self.early_exits: list[EarlyExit] = []

    def spend(self, steps: int) -> None:
        """Count work against the budget. Raises `OutOfSteps` when the budget is used up."""
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise OutOfSteps

    # Positions

    @property
    def place(self) -> Place:
        """The position of the node that is being evaluated."""
        return self.source.place(self.node)

    def argument_place(self, key: Hashable) -> Place:
        """Return where an argument of the current call is written or, if that is not known, where the call is.

        `key` is its index, its keyword, or the name of the handler's parameter. In an assignment, it is the
        attribute or the key that is assigned.
        """
        return self.arguments[key].place if key in self.arguments else self.place

    def keyword_place(self, key: Hashable) -> Place:
        """Return where the current call or assignment names this argument."""
        return self.arguments[key].key_place if key in self.arguments else self.place

    @contextmanager
    def with_arguments(self, arguments: Origins) -> Iterator[None]:
        """Make these the current arguments, such as the items of a dict that stands for keywords."""
        earlier = self.arguments
        self.arguments = arguments
        try:
            yield
        finally:
            self.arguments = earlier

    @contextmanager
    def entering(self, source: Source) -> Iterator[None]:
        """Move into a function or an imported module, and come back to the current node afterwards."""
        caller_source = self.source
        caller_node = self.node
        self.source = source
        self.depth += 1
        try:
            yield
        finally:
            self.source = caller_source
            self.node = caller_node
            self.depth -= 1

    @contextmanager
    def main_guard(self, *, is_inside: bool) -> Iterator[None]:
        """Set `is_in_main_guard` for a block."""
        earlier = self.is_in_main_guard
        self.is_in_main_guard = is_inside
        try:
            yield
        finally:
            self.is_in_main_guard = earlier

    # Unknown values

    def unknown(self, what: str, *, is_harmless: bool = True) -> UnknownValue:
        """Return an unknown value that starts at the current node. `what` completes "it depends on"."""
        return UnknownValue(what, self.place, is_harmless=is_harmless)

    def unknown_from(self, value: Value, what: str) -> UnknownValue:
        """Return an unknown value with the same cause as `value` or, if that is not unknown, with the cause `what`."""
        value = collapse(value)
        if isinstance(value, UnknownValue):
            return value.derived()
        return self.unknown(what)

    def external(self, name: str) -> Value:
        """Return the value of a dotted name in a library: its model if there is one, or else an `External`."""
        if name in self.patched:
            return self.patched[name]
        for lookup in (self.library.lookup, self.system.lookup, self._standard.get):
            found = lookup(name)
            if found is not None:
                return found
        is_harmless = third_party.is_harmless(name) or self.library.is_harmless(name)
        return External(name, self.place, is_harmless=is_harmless)

    def escape(self, values: Iterable[Value], cause: UnknownValue | None = None) -> None:
        """Invalidate everything that unknown code can reach through these values."""
        if cause is None:
            cause = self.unknown("code that is not analyzed", is_harmless=False)
        pending = list(values)
        seen = {}  # keeps the values, so that their ids are not reused
        while pending:
            value = pending.pop()
            if id(value) in seen or not isinstance(value, (AbstractValue, *CONTAINERS)):
                continue
            seen[id(value)] = value
            self.spend(1)
            if isinstance(value, AbstractValue):
                pending.extend(value.invalidate(self, cause))
            elif len(value) < MAX_SEARCHED_ITEMS:
                pending.extend(value.values() if isinstance(value, dict) else value)
            if isinstance(value, (list, dict, set)):
                self.heap.invalidate(value, cause)
            self.heap.after_change(value)

    def note_mutation(self, value: Value) -> None:
        """Note that the script changes an unknown value, which may be one of its own containers."""
        self.heap.after_change(value)

    # Exceptions

    def catches(self, name: str) -> bool:
        """Return whether an open `try` catches an exception of this class."""
        return any(is_caught(name, names) for names in self.handlers)

    def expects(self, name: str) -> bool:
        """Return whether the script is prepared for this exception. A `try` around all its work does not count."""
        return any(is_caught(name, names) for names in self.handlers if CATCH_ALL not in names)

    def throw(self, name: str) -> None:
        """Raise an exception if the script catches it. Otherwise continue, so that one mistake hides no other."""
        if self.catches(name):
            raise Raised(name, self.place)

    def failed(self, undecided: Undecided, what: str) -> UnknownValue:
        """Return the unknown result of an operation that could not be computed."""
        error = undecided.error if isinstance(undecided, OperationFailed) else None
        # Only these errors are certain to happen in a real run too.
        if isinstance(error, (KeyError, IndexError, ZeroDivisionError)):
            self.throw(type(error).__name__)
        self.risky_operations += 1
        return self.unknown_from(undecided.value, what)

    # Calls

    def call(self, callee: Value, /, *args: Value, **kwargs: Value) -> Value:
        """Return the result of calling a value of the script."""
        return self.apply(callee, Call(list(args), kwargs))

    def apply(self, callee: Value, call: Call) -> Value:
        """Like `call`, with arguments that know their positions."""
        self.spend(1)
        if not isinstance(callee, AbstractValue):
            return self.unknown("a call of plain data")
        return collapse(callee.call(self, call))

    def call_unknown(self, name: str, call: Call, *, is_harmless: bool) -> UnknownValue:
        """Apply the effects that a call of unknown code may have, and return its unknown result."""
        objects = [value for value in call.values if isinstance(value, AbstractValue)]
        if any(value.has_side_effects for value in objects):
            is_harmless = False
        is_description = " " in name
        result = self.unknown(name if is_description else f"{name}()", is_harmless=is_harmless)
        self.risky_operations += 1
        if third_party.runs_code(name):
            self.may_define_names = True
        if is_harmless:
            self.system.note_writes(name, call)
        else:
            self.library.on_unknown_code(result)
            self.system.expect_files(result.name)
        callbacks = [value for value in objects if value.is_script_function]
        for callback in callbacks[:MAX_CALLBACKS]:
            self.maybe_run(result, partial(callback.call, self, Call(is_open=True)))
        if not is_harmless or third_party.changes_argument(name):
            self.escape(call.values, result)
        return result

    # Branches

    @property
    def path_condition(self) -> UnknownValue | None:
        """The unknown condition that decides whether the current line is reached. It is None if that is certain."""
        for fork in reversed(self.heap.forks):
            if fork.is_conditional:
                return fork.cause
        return None

    def branch(self, test: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """Evaluate the branch that the test selects. If the test is unknown, evaluate both and join the results."""
        is_true = truth(test)
        if is_true is not None:
            return then() if is_true else otherwise()
        cause = self.unknown("a condition that is not known", is_harmless=False)
        result, _ = self._run_both(cause, then, otherwise)
        return result

    def maybe_run(self, cause: UnknownValue, action: Callable[[], Value]) -> bool:
        """Evaluate code that may or may not run. Return whether that has changed the state."""
        _, has_changed = self._run_both(cause, action, lambda: None)
        return has_changed

    def repeat_until_stable(self, cause: UnknownValue, action: Callable[[], Value]) -> None:
        """Evaluate code that may run any number of times."""
        for _ in range(MAX_PASSES):
            if not self.maybe_run(cause, action):
                break

    def _run_both(
        self, cause: UnknownValue, first: Callable[[], Value], second: Callable[[], Value]
    ) -> tuple[Value, bool]:
        """Return the joined result of two paths, and whether merging the first has changed the state of the second."""
        fork = self.heap.fork(cause)
        first_result = _result_or_signal(first)
        self.heap.swap(fork)
        second_result = _result_or_signal(second)
        if isinstance(first_result, Signal):
            self._postpone(first_result, fork)
            if isinstance(second_result, Signal):
                raise second_result
            return second_result, False
        if isinstance(second_result, Signal):
            self.heap.swap(fork)
            self._postpone(second_result, fork)
            return first_result, False
        result = self.heap.join(second_result, first_result, cause)
        return result, self.heap.merge(fork)

    def _postpone(self, signal: Signal, fork: Fork) -> None:
        if isinstance(signal, Raised) and not self.catches(signal.name):
            self.heap.drop(fork)  # the script ends on that path
        else:
            self.early_exits.append(EarlyExit(signal, fork))

    def take_exits(self, start: int, is_wanted: Callable[[Signal], bool]) -> list[EarlyExit]:
        """Remove and return the wanted entries of `early_exits`, from the index `start` on."""
        recent = self.early_exits[start:]
        self.early_exits[start:] = [early for early in recent if not is_wanted(early.signal)]
        return [early for early in recent if is_wanted(early.signal)]

    def run_until(self, kind: type[Signal], action: Callable[[], Value]) -> Value:
        """Evaluate a block, and merge the paths that finish it or leave it by `kind`. Return their joined result."""
        start = len(self.early_exits)
        end = _result_or_signal(action)
        exits = self.take_exits(start, lambda signal: isinstance(signal, kind))
        if isinstance(end, Signal) and not isinstance(end, kind):
            if not exits:
                raise end
            # The current path leaves for an outer block, so continue with a path that ends here.
            signal, fork = exits.pop()
            self.heap.swap(fork)
            self._postpone(end, fork)
            end = signal
        result = end.value if isinstance(end, Signal) else end
        for signal, fork in reversed(exits):
            result = self.heap.join(result, signal.value, fork.cause)
            self.heap.merge(fork)
        return result


def _result_or_signal(action: Callable[[], Value]) -> Value:
    try:
        return action()
    except Signal as signal:
        return signal
