"""Decides whether a script goes on after its training, and judges an exception in the lines that follow."""

from __future__ import annotations

import dis
import re
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

from . import frames
from .excuses import CannotTry, summary
from .notebook import cells_to_run

TRY_A_SHORT_RUN = "try it in a short real run"
_ENDS_A_PATH = re.compile(r"JUMP_(?:FORWARD|BACKWARD|ABSOLUTE)|RETURN_(?:VALUE|CONST)|RAISE_VARARGS|RERAISE")
_ATTRIBUTE = re.compile(r"has no attribute '(\w+)'")


def calls_later(names: Collection[str], package: str) -> bool:
    """Return whether the user's own code uses one of these names after the lines that are running now."""
    visited: set[CodeType] = set()

    def used(code: CodeType, variables: Mapping[str, Any], start: int = -1) -> Iterator[str]:
        if frames.describe_line(code, 1, package).is_own:
            for instruction in _reachable_after(code, start):
                if not instruction.opname.startswith("LOAD"):
                    continue
                if instruction.opcode in dis.hasname:
                    yield from with_callees(instruction.argval, variables)
                elif isinstance(instruction.argval, CodeType):
                    yield from used(instruction.argval, variables)

    def with_callees(name: str, variables: Mapping[str, Any]) -> Iterator[str]:
        yield name
        function = variables.get(name)
        if isinstance(function, FunctionType) and function.__code__ not in visited:
            visited.add(function.__code__)
            yield from used(function.__code__, function.__globals__)

    later: set[str] = set()
    for frame, _ in traceback.walk_stack(sys._getframe()):
        later.update(used(frame.f_code, frame.f_globals, frame.f_lasti))
    for name in re.findall(r"(\w+)\(", "\n".join(cells_to_run)):
        later.update(with_callees(name, vars(sys.modules["__main__"])))
    return not later.isdisjoint(names)


def _reachable_after(code: CodeType, start: int) -> list[dis.Instruction]:
    """Return the later instructions that can still run. The `else` of the running `if` is not among them."""
    instructions = list(dis.get_instructions(code))
    index_at = {instruction.offset: index for index, instruction in enumerate(instructions)}
    pending = [sum(offset <= start for offset in index_at)]
    reached = set()
    while pending:
        index = pending.pop()
        if index in reached or index == len(instructions):
            continue
        reached.add(index)
        instruction = instructions[index]
        if instruction.opcode in (*dis.hasjrel, *dis.hasjabs):
            pending.append(index_at[instruction.argval])
        if instruction.opname == "BREAK_LOOP":  # in Python 3.7, it does not name its target
            pending += range(index, len(instructions))
        if not _ENDS_A_PATH.match(instruction.opname):
            pending.append(index + 1)
    return [instructions[index] for index in reached if instructions[index].offset > start]


def is_mistake_in_code(error: BaseException, may_be_set: Collection[str] = ()) -> bool:
    """Return whether no skipped iteration could have prevented an exception, as by saving a file or setting a value."""
    if isinstance(error, UnboundLocalError) or "NoneType" in str(error):
        return False
    if isinstance(error, AttributeError):
        missing = _ATTRIBUTE.search(str(error))
        return missing is not None and missing[1] not in may_be_set
    return isinstance(error, (NameError, TypeError, ImportError))


def attributes_set_by(objects: Collection[Any]) -> set[str]:
    """Return the attributes that the methods of these objects may set."""
    return {
        instruction.argval
        for item in objects
        for owner in type(item).__mro__
        for function in vars(owner).values()
        if isinstance(function, FunctionType)
        for instruction in dis.get_instructions(function)
        if instruction.opname == "STORE_ATTR"
    }


def needs_the_training(what: str, error: BaseException) -> CannotTry:
    return CannotTry(f"{what} may need the iterations that were skipped ({summary(error)[:200]})", TRY_A_SHORT_RUN)
