"""The machine that a script would run on: its working folder, its files, its environment and its command line."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from detcheck import paths
from detcheck.pyeval.heap import Names
from detcheck.pyeval.values import Call, Opaque, Thing, Undecided, Unset, Value, known

if TYPE_CHECKING:
    from detcheck.plan import Launch
    from detcheck.pyeval.machine import Machine
    from detcheck.pyeval.source import Source

MAX_FILE_BYTES = 4_000_000
MAX_READ_BYTES = 16_000_000  # of all files together
_COPIES = re.compile(r"shutil\.(copy\w*|move)|os\.(rename|replace)")
_DATA_FILE = re.compile(r"(?i)\.(txt|json|ya?ml|names|labels|csv)$")
# What a script reads may be quoted in a report, and a report may be public.
_SECRET = re.compile(r"(?i)key(?!point)|token|secret|passw|credential|auth")


class System:
    def __init__(self, machine: Machine, launch: Launch, main: Source) -> None:
        self._machine, self.launch = machine, launch
        folder = os.path.dirname(main.path)
        # Jupyter starts a kernel in its notebook's folder.
        self._state = Names(folder=folder if main.cell and not launch.root else "", environment=None)
        self.environment = Names()  # what the script has set
        self.first_path = [os.path.abspath(folder)]
        self.search_path: list[Value] = [*self.first_path]
        self._command: list[Value] = [main.path, *(launch.arguments or ())]
        self.arrival = ""  # why a file that is missing now may be there by this point of the script
        self.delivery = ""  # the same, if by more than a line that brings no data
        self._rewrites_any: str | None = None  # where it writes over files that it has listed
        self._written: dict[str, str] = {}  # the files that the script writes, with where it does
        self.may_read = True
        self._bytes_read = 0

    def lookup(self, name: str) -> Value | None:
        if name == "sys.argv" and self.launch.arguments is None:
            return self._machine.unknown("the command line; give it after --")
        return {"sys.path": self.search_path, "sys.argv": self._command}.get(name)

    def expect_files(self, cause: str, *, brings_data: bool = True) -> None:
        reason = f"{cause} at {self._machine.place.whole_line} may bring it"
        self.delivery = self.delivery or reason * brings_data
        self.arrival = self.delivery or self.arrival or reason

    def from_root(self, path: Value) -> str:
        """A path of the script's, as one would name it from the root. Raises `Undecided`."""
        written = os.fspath(known(path))
        return written if paths.is_absolute(written) or "://" in written else paths.join(self.folder, written)

    def locate(self, path: Value) -> str:
        return self.launch.locate(self.from_root(path))

    def absolute(self, path: Value) -> str:
        named = self.from_root(path)
        return named if paths.is_absolute(named) else os.path.abspath(os.path.join(self.launch.root, named))

    @property
    def folder(self) -> str:
        return known(self._state["folder"])  # type: ignore[no-any-return]

    def enter(self, folder: Value) -> None:
        try:
            folder = os.path.normpath(self.from_root(folder))
        except (Undecided, TypeError):
            folder = self._machine.because(folder, "a change of folder")
        self._machine.heap.touch(self._state)["folder"] = folder

    def variable(self, name: Value, default: Value = None) -> Value:
        if known(name) in self.environment:
            return self.environment[name]
        what = f"the environment variable {name}"
        if _SECRET.search(name) or self._state["environment"] is not None:
            return self._machine.unknown(what)
        if name in os.environ:
            return os.environ[name]
        is_empty = not isinstance(default, Thing) and default in (None, "")
        return Unset(what, self._machine.place, default) if is_empty else default

    def forget_environment(self, why: Opaque) -> None:
        self._machine.heap.touch(self._state)["environment"] = why
        self._machine.heap.touch(self.environment).clear()

    def will_write(self, path: Value) -> None:
        try:
            self._written[os.path.abspath(self.locate(path))] = str(self._machine.place.whole_line)
        except (Undecided, TypeError):
            self.expect_files("the writing of a file")
            if isinstance(path, Opaque) and re.search("glob|listdir|walk", path.name):
                self._rewrites_any = str(self._machine.place.whole_line)

    def note_writes(self, function: str, call: Call) -> None:
        """Of a library's function that opens or copies a file."""
        first, second = [*call.args, None, None][:2]
        if function.endswith(".open") and isinstance(second, str) and set(second) & set("wax"):
            self.will_write(first)
        elif _COPIES.fullmatch(function) and isinstance(second, (str, os.PathLike)):
            self.will_write(second)

    def writer_of(self, path: str) -> str | None:
        """Where the script has written a file, named from the root."""
        file = os.path.abspath(self.launch.locate(path))
        return self._written.get(file) or (self._rewrites_any if file.endswith(".json") else None)

    def text(self, path: Value, encoding: str = "utf-8") -> Value:
        """The content of a small file of data."""
        file = self.locate(path)
        is_open = self.may_read and _DATA_FILE.search(file) and not _SECRET.search(os.path.basename(file))
        if is_open and os.path.isfile(file) and not self.writer_of(self.from_root(path)):
            size = os.path.getsize(file)
            if size <= min(MAX_FILE_BYTES, MAX_READ_BYTES - self._bytes_read):
                self._bytes_read += size
                with suppress(OSError, ValueError, LookupError), open(file, encoding=encoding) as opened:
                    return opened.read(MAX_FILE_BYTES)
        self._machine.risks += 1
        return self._machine.unknown(f"the content of {self.from_root(path)}")
