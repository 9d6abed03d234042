"""Reads the opcodes of a pickle without importing or calling anything, and skips its large values."""

from __future__ import annotations

import os
import pickletools
from pickle import UnpicklingError
from typing import Any, BinaryIO, NamedTuple

from msgspec import Struct

from detcheck.core.errors import Unknown

MAX_OPCODES = 1_000_000  # in one file; a tensor needs about 25

MAX_STRING_BYTES = 4096  # a longer string is skipped
_LENGTH_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
# Opcodes that have one of these in their names differ only in how they are written.
_KINDS = ("GET", "PUT", "TUPLE", "DICT", "SETITEM", "APPEND", "ADDITEM", "GLOBAL", "PERSID")


class Global(Struct, frozen=True):
    """A class or function that the pickle would have imported."""

    module: str
    name: str


class PickledObject(Struct, eq=False):
    """An object that the pickle would have built, stored as the call that would build it."""

    callee: object
    arguments: object = ()
    state: object = None
    entries: dict[str, Any] | None = None  # its items, if the pickle fills it like a dict; an integer key is text
    items: list[Any] | None = None  # its items, if the pickle fills it like a list


def value_at(saved: object, *keys: str) -> object:
    """Return the value in nested pickled dicts, or None if there is none."""
    for key in keys:
        saved = saved.entries.get(key) if isinstance(saved, PickledObject) and saved.entries else None
    return saved


def items_at(saved: object, *keys: str) -> list[object]:
    """Return the items of the list in nested pickled dicts. The result is empty if there is none."""
    value = value_at(saved, *keys)
    return value.items if isinstance(value, PickledObject) and value.items else []


class _Opcode(NamedTuple):
    kind: str
    argument: pickletools.ArgumentDescriptor | None
    pops: int  # the number of values that it takes from the stack, not counting those above a mark
    uses_mark: bool
    pushes: bool


class InertUnpickler:
    """Reads the pickles of one file, one after another."""

    def __init__(self, file: BinaryIO) -> None:
        self.globals: dict[Global, None] = {}  # in the order of the file
        self.persistent_ids: list[object] = []
        self.protocol = 0
        self._file = file
        self._opcodes_left = MAX_OPCODES
        self._memo: dict[int, Any] = {}
        start = file.tell()
        self.size = file.seek(0, os.SEEK_END)
        file.seek(start)

    def load(self) -> Any:
        """Read the next pickle, without building its objects. Raises `UnpicklingError`, or `EOFError` if truncated."""
        stack: list[Any] = []
        outer_stacks: list[list[Any]] = []
        self._memo = {}
        while self._opcodes_left:
            self._opcodes_left -= 1
            code = self._file.read(1)
            if not code:
                raise EOFError
            if code not in _OPCODES:
                raise UnpicklingError(f"invalid load key, {code.decode('latin-1')!r}.")
            kind, descriptor, pops, uses_mark, pushes = _OPCODES[code]
            try:
                argument = self._argument(descriptor) if descriptor else None
                if kind == "STOP":
                    return stack.pop()
                if kind == "MARK":
                    outer_stacks.append(stack)
                    stack = []
                elif kind in ("PUT", "MEMOIZE"):
                    index = len(self._memo) if argument is None else argument
                    self._memo[index] = stack[-1]
                elif kind == "PROTO":
                    self.protocol = argument or 0
                elif kind == "DUP":
                    stack.append(stack[-1])
                else:
                    operands = []
                    if uses_mark:
                        operands = stack
                        stack = outer_stacks.pop()
                    for _ in range(pops):
                        operands.insert(0, stack.pop())
                    if pushes:
                        stack.append(self._result(kind, argument, operands))
            except (ValueError, LookupError, TypeError, AttributeError):
                if self._file.tell() >= self.size:
                    raise EOFError from None
                raise UnpicklingError(f"bad {kind} opcode") from None
        raise Unknown(f"the weights file exceeds the limit of {MAX_OPCODES:,} pickle opcodes")

    def _argument(self, descriptor: pickletools.ArgumentDescriptor) -> Any:
        """Read the argument of an opcode. A long string is skipped, and gives None."""
        file = self._file
        if descriptor.n in _LENGTH_BYTES:
            written = file.read(_LENGTH_BYTES[descriptor.n])
            length = int.from_bytes(written, "little")
            if length > MAX_STRING_BYTES:
                if file.tell() + length > self.size:
                    raise EOFError
                file.seek(length, os.SEEK_CUR)
                return None
            file.seek(-len(written), os.SEEK_CUR)
        elif descriptor.n == pickletools.UP_TO_NEWLINE:
            line_count = 2 if descriptor.name.endswith("pair") else 1
            lines = [file.readline(MAX_STRING_BYTES) for _ in range(line_count)]
            if not all(line.endswith(b"\n") for line in lines):
                return self._skip_long_text(descriptor)
            file.seek(-sum(map(len, lines)), os.SEEK_CUR)
        return descriptor.reader(file)

    def _skip_long_text(self, descriptor: pickletools.ArgumentDescriptor) -> None:
        """Skip the rest of a line. Protocol 0 writes all the bytes of an array as one line."""
        if descriptor.name not in ("stringnl", "unicodestringnl"):
            raise ValueError
        while True:
            piece = self._file.readline(1 << 20)
            if not piece:
                raise EOFError
            if piece.endswith(b"\n"):
                return

    def _result(self, kind: str, argument: Any, operands: list[Any]) -> Any:
        """Return the value that an opcode pushes onto the stack."""
        if kind in _CONSTANTS:
            return _CONSTANTS[kind]
        match kind:
            case "VALUE":
                return argument
            case "GET":
                return self._memo[argument]
            case "TUPLE":
                return tuple(operands)
            case "DICT" | "SETITEM":
                mapping = operands.pop(0) if kind == "SETITEM" else PickledObject("dict")
                mapping.entries = mapping.entries or {}
                for position in range(0, len(operands), 2):
                    if isinstance(operands[position], (str, int)):
                        mapping.entries[str(operands[position])] = operands[position + 1]
                return mapping
            case "BUILD":
                operands[0].state = operands[1]
                return operands[0]
            case "APPEND" | "ADDITEM":
                collection, *items = operands
                collection.items = collection.items or []
                collection.items += items
                return collection
            case "GLOBAL":
                module, name = operands or argument.split(" ", 1)
                if not (isinstance(module, str) and isinstance(name, str)):
                    raise TypeError
                found = Global(module, name)
                self.globals[found] = None
                return found
            case "PERSID":
                self.persistent_ids += operands
        return PickledObject(*operands[:2]) if operands else PickledObject(kind)


def _describe(opcode: pickletools.OpcodeInfo) -> _Opcode:
    operands = opcode.stack_before
    uses_mark = pickletools.markobject in operands
    pops = operands.index(pickletools.markobject) if uses_mark else len(operands)
    return _Opcode(_kind_of(opcode), opcode.arg, pops, uses_mark, pushes=bool(opcode.stack_after))


def _kind_of(opcode: pickletools.OpcodeInfo) -> str:
    for kind in _KINDS:
        if kind in opcode.name:
            return kind
    if opcode.arg and opcode.stack_after and not opcode.stack_before:
        return "VALUE"  # a number or a string
    return opcode.name


_OPCODES = {opcode.code.encode("latin-1"): _describe(opcode) for opcode in pickletools.opcodes}
