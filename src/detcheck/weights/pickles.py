"""Follows a pickle's opcodes without importing or calling anything, and steps over its large payloads."""

from __future__ import annotations

import os
import pickletools
from dataclasses import dataclass
from pickle import UnpicklingError
from typing import Any, BinaryIO

MAX_OPCODES = 2_000_000  # a tensor takes about 25

_LONGEST_KEPT = 4096  # bytes of one string
_LENGTH_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}


@dataclass(eq=False)
class Call:
    """An object that the pickle would have built, left as its recipe."""

    callee: object
    arguments: object = ()
    state: object = None
    entries: dict[str, Any] | None = None  # if it is filled like a mapping


def load_inert(file: BinaryIO) -> Any:
    """Raises `UnpicklingError`, or `EOFError` if the file is cut short."""
    start, size = file.tell(), file.seek(0, os.SEEK_END)
    file.seek(start)
    machine = _Machine()
    for _ in range(MAX_OPCODES):
        code = file.read(1)
        if code not in _OPCODES:
            raise UnpicklingError(f"invalid load key, {code.decode('latin-1')!r}.") if code else EOFError()
        opcode = _OPCODES[code]
        try:
            if opcode.name == "STOP":
                return machine.stack.pop()
            machine.step(opcode, _argument(opcode, file, size))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise EOFError() if file.tell() >= size else UnpicklingError(f"bad {opcode.name} opcode") from None
    raise UnpicklingError(f"more than {MAX_OPCODES:,} opcodes")


def _argument(opcode: pickletools.OpcodeInfo, file: BinaryIO, size: int) -> Any:
    if opcode.arg is None:
        return None
    start = file.tell()
    if opcode.arg.n in _LENGTH_BYTES:
        length = int.from_bytes(file.read(_LENGTH_BYTES[opcode.arg.n]), "little")
        if file.tell() + length > size:
            raise EOFError
        if length > _LONGEST_KEPT:
            file.seek(length, os.SEEK_CUR)
            return None
    elif opcode.arg.n == pickletools.UP_TO_NEWLINE and not file.readline(_LONGEST_KEPT).endswith(b"\n"):
        raise ValueError
    file.seek(start)
    return opcode.arg.reader(file)


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self.outer_stacks: list[list[Any]] = []
        self.memo: dict[int, Any] = {}

    def step(self, opcode: pickletools.OpcodeInfo, argument: Any) -> None:
        name = opcode.name
        if name == "MARK":
            self.outer_stacks.append(self.stack)
            self.stack = []
        elif name == "MEMOIZE" or name.endswith("PUT"):
            self.memo[len(self.memo) if argument is None else argument] = self.stack[-1]
        elif name == "DUP":
            self.stack.append(self.stack[-1])
        else:
            operands = self._pop(opcode.stack_before)
            if opcode.stack_after:
                self.stack.append(self._result(name, argument, operands))

    def _pop(self, wanted: list[pickletools.StackObject]) -> list[Any]:
        marked: list[Any] = []
        count = len(wanted)
        if pickletools.markobject in wanted:
            marked, self.stack = self.stack, self.outer_stacks.pop()
            count = wanted.index(pickletools.markobject)
        return [self.stack.pop() for _ in range(count)][::-1] + marked

    def _result(self, name: str, argument: Any, operands: list[Any]) -> Any:
        if name.endswith("GET"):
            return self.memo[argument]
        if "TUPLE" in name:
            return tuple(operands)
        if name in ("EMPTY_DICT", "DICT", "SETITEM", "SETITEMS"):
            mapping = operands.pop(0) if name.startswith("SET") else Call("dict")
            mapping.entries = mapping.entries or {}
            pairs = zip(operands[::2], operands[1::2], strict=True)
            mapping.entries.update((key, value) for key, value in pairs if isinstance(key, str))
            return mapping
        if name == "BUILD":
            operands[0].state = operands[1]
            return operands[0]
        if name in ("APPEND", "APPENDS", "ADDITEMS"):
            return operands[0]  # no shape is kept in a list or a set
        if name == "STACK_GLOBAL":
            return " ".join(operands)
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if operands or name.startswith("EMPTY") or name == "INST":
            return Call(*operands[:2]) if operands else Call(name)
        return argument
