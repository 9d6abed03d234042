"""The machine that a script would run on: its working directory, files, environment and command line."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import PurePath

from msgspec import Struct

from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.pyeval import shell, third_party
from detcheck.pyeval.heap import Heap, Names
from detcheck.pyeval.outputs import OutputKind, PossibleOutput
from detcheck.pyeval.source import Source
from detcheck.pyeval.values import Call, Host, Undecided, UnknownValue, Unset, Value, compute, require_known, same
from detcheck.utils import paths
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

MAX_FILE_BYTES = 4_000_000
MAX_READ_BYTES = 16_000_000  # of all files together
MAX_OUTPUTS = 200
_HOSTED_FOLDER = regex(r"/(content|kaggle)/")  # files are uploaded there in the browser, not by code
_COPY_FUNCTION = regex(r"shutil\.(copy\w*|move)|os\.(rename|replace)")
_REMOVING_FUNCTION = regex(r"(.*\.)?(rmtree|unlink)|os\.(remove|rename|replace)|shutil\.move|pathlib\.Path\.rename")
_LISTING_FUNCTION = regex("glob|listdir|walk")
_DATA_FILE = regex(r"(?i)\.(txt|json|ya?ml|names|labels|csv)$")
# What a script reads may be quoted in a report, and a report may be public.
SECRET = regex(r"(?i)key(?!point)|token|secret|passw|credential|auth")


class Choice(Struct, frozen=True):
    """A value of an option of the script, other than its default."""

    destination: str
    value: object
    words: tuple[str, ...]  # how it is written on the command line


class System:
    """Answers the script's questions about the machine, and records which files it may create. Nothing is written.

    A path "from the root" is absolute, or is relative to the working directory of the run (`Launch.root`).
    """

    def __init__(self, host: Host, heap: Heap, launch: Launch, main: Source) -> None:
        self._host = host
        self._heap = heap
        self.launch = launch
        self._locate: Callable[[str], str] = cache(launch.locate)
        self._unmapped_launch = replace(launch, path_map={})
        self._is_notebook = bool(main.cell)
        folder = os.path.dirname(main.path)
        # Jupyter starts a kernel in its notebook's folder.
        working_folder = folder if self._is_notebook and not launch.root else ""
        self._state = Names(folder=working_folder, unknown_environment=None)  # a dict, so that it can be forked
        self._start_folder = self.absolute(".")
        self._environment = Names()  # the variables that the script has set
        self.possible_variables: dict[str, str] = {}  # those with a known value, on any path through the script
        self.initial_search_path = [os.path.abspath(folder)]
        self.search_path: list[Value] = [*self.initial_search_path]
        self._argv: list[Value] = [main.path, *(launch.arguments or ())]
        self.possible_outputs: tuple[PossibleOutput, ...] = ()  # up to this point of the script
        self._written_files: dict[str, str] = {}  # the line at which the script writes each
        self._line_that_rewrites_any: str | None = None  # it writes to files that the script has listed
        self.removals: list[str | None] = []  # files and folders on this machine; None stands for any
        self.choices: list[Choice] = []  # what the script's parser offers, if there is no command
        self.assumed_choice: Choice | None = None  # one of those, to use instead of the default
        self.missing_files: dict[str, Place] = {}  # data files from the root, with the line that tries to read each
        self.opened_files: list[str] = []  # on this machine, whether or not their content is known
        self.may_read = True
        self._bytes_read = 0

    def lookup(self, name: str) -> Value | None:
        """Return the value of `sys.path` or `sys.argv`, and None for any other name."""
        if name == "sys.path":
            return self.search_path
        if name == "sys.argv":
            return self._host.unknown("the command line") if self.launch.arguments is None else self._argv
        return None

    @property
    def is_untouched(self) -> bool:
        """Whether the script has changed nothing about its process, and has neither read nor written a file."""
        has_same_paths = self.is_in_root and same(self.search_path, self.initial_search_path)
        uses_files = self.possible_outputs or self.removals or self.opened_files
        return has_same_paths and not (uses_files or self.choices or self.has_changed_environment)

    # Paths

    @property
    def folder(self) -> str:
        """The script's working directory, from the root. Raises `Undecided` if it is unknown."""
        folder: str = require_known(self._state["folder"])
        return folder

    @property
    def is_in_root(self) -> bool:
        """Whether the script's working directory is certainly that of the run."""
        return same(self._state["folder"], "")

    def change_folder(self, folder: Value) -> None:
        """Model `os.chdir`."""
        try:
            folder = paths.normalized(self.from_root(folder))
        except Undecided:
            folder = self._host.unknown_from(folder, "a change of folder")
        self._heap.before_change(self._state)["folder"] = folder

    def from_root(self, path: Value) -> str:
        """Return a path of the script as a path from the root. Raises `Undecided` if it is unknown."""
        written = compute(os.fspath, require_known(path))
        if not isinstance(written, str) or "\0" in written:
            raise Undecided
        if paths.is_absolute(written) or "://" in written:
            return written
        return paths.join(self.folder, written)

    def locate(self, path: Value) -> str:
        """Return where a path of the script is on this machine. Raises `Undecided` if it is unknown."""
        return self._locate(self.from_root(path))

    def absolute(self, path: Value) -> str:
        """Model `os.path.abspath`."""
        named = self.from_root(path)
        return named if paths.is_absolute(named) else os.path.abspath(os.path.join(self.launch.root, named))

    def _from_start_folder(self, path: str) -> str:
        """Make a path from the root relative to the folder in which the script starts, which may really be any."""
        here = PurePath(os.path.abspath(os.path.join(self.launch.root, path)))
        if here.is_relative_to(self._start_folder):
            return str(here.relative_to(self._start_folder))
        is_on_another_drive = here.drive != PurePath(self._start_folder).drive
        if paths.is_absolute(path) or is_on_another_drive:
            return path
        return os.path.relpath(here, self._start_folder)

    # The environment

    @property
    def has_changed_environment(self) -> bool:
        return bool(self._environment) or self._state["unknown_environment"] is not None

    def getenv(self, name: Value, default: Value = None) -> Value:
        """Model `os.getenv`. A variable that looks like a secret is unknown."""
        if not isinstance(name, str):
            raise Undecided(self._host.unknown_from(name, "the name of an environment variable"))
        if name in self._environment:
            return self._environment[name]
        what = f"the environment variable {name}"
        if SECRET.search(name) or self._state["unknown_environment"] is not None:
            return self._host.unknown(what)
        value = self.launch.variables.get(name, compute(os.getenv, name))
        if value is not None:
            return value
        if default is None or (isinstance(default, str) and not default):
            return Unset(what, self._host.place, default)
        return default

    def setenv(self, name: str, value: Value, *, condition: UnknownValue | None = None) -> None:
        """Set an environment variable. `condition` is why the current line may not be reached."""
        if isinstance(value, str):
            self.possible_variables[name] = value
        # On the other path, the variable has its value from outside.
        self._heap.before_change(self._environment)[name] = value if condition is None else condition

    def invalidate_environment(self, cause: UnknownValue) -> None:
        """Make every environment variable unknown."""
        self._heap.before_change(self._state)["unknown_environment"] = cause
        self._heap.before_change(self._environment).clear()

    # Files that the script creates or removes

    def expect_files(self, action: str, target: Value = None, kind: OutputKind = OutputKind.FILES) -> None:
        """Note that the current line may create the file or folder `target` or, if that is unknown, any file."""
        path = None
        if len(self.possible_outputs) < MAX_OUTPUTS:
            with suppress(Undecided):
                path = self._from_start_folder(self.from_root(target))
        if not any(earlier.kind is kind and earlier.target == path for earlier in self.possible_outputs):
            reason = f"{action} at {self._host.place.whole_line} may create it"
            self.possible_outputs += (PossibleOutput(reason, kind, path),)

    def will_write(self, path: Value) -> None:
        """Note that the current line writes a file, so that its present content says nothing about the run."""
        line = str(self._host.place.whole_line)
        try:
            file = os.path.abspath(self.locate(path))
        except Undecided:
            self.expect_files("writing a file")
            if isinstance(path, UnknownValue) and _LISTING_FUNCTION.search(path.name):
                self._line_that_rewrites_any = line
            return
        self._written_files[file] = line
        self.expect_files("writing a file", path, OutputKind.ONE_FILE)  # another path may lead to the same file

    def note_command(self, action: str, effects: shell.Effects) -> None:
        """Note the files that a shell command may create."""
        for target in effects.targets:
            self.expect_files(action, target)
        if effects.installs:
            self.expect_files(action, kind=OutputKind.PACKAGES)
        for path in effects.written:
            if _DATA_FILE.search(path):
                self.will_write(path)
        for target in effects.removed:
            self._note_removal(target)

    def note_writes(self, function: str, call: Call) -> None:
        """Note the files that a library function may create, by opening, copying or downloading, or may remove."""
        if _REMOVING_FUNCTION.fullmatch(function):
            self._note_removal(call.args[0] if call.args else None)
        if third_party.may_write(function):
            target, kind = third_party.destination(function, call)
            self.expect_files(f"{function}()", target, kind)
        if len(call.args) < 2:
            return
        first, second = call.args[:2]
        if function.endswith(".open") and isinstance(second, str) and set(second) & set("wax"):
            self.will_write(first)
        elif _COPY_FUNCTION.fullmatch(function) and isinstance(second, (str, os.PathLike)):
            self.will_write(second)

    def _note_removal(self, path: Value) -> None:
        try:
            self.removals.append(os.path.abspath(self.locate(path)))
        except Undecided:
            self.removals.append(None)

    def may_have_changed(self, path: str) -> bool:
        """Return whether the script may have removed or replaced a file, given as a path from the root."""
        return self.may_have_removed(path) or self.writer_of(path) is not None

    def may_have_removed(self, path: str, *, since: int = 0) -> bool:
        """Return whether a file, given as a path from the root, may be among the `removals` from this index on."""
        file = PurePath(os.path.abspath(self.launch.locate(path)))
        return any(removed is None or file.is_relative_to(removed) for removed in set(self.removals[since:]))

    def writer_of(self, path: str) -> str | None:
        """Return the line at which the script has written a file, given as a path from the root."""
        file = os.path.abspath(self.launch.locate(path))
        if file in self._written_files:
            return self._written_files[file]
        return self._line_that_rewrites_any if file.endswith(".json") else None

    def why_may_exist(self, path: str) -> str:
        """Return why a path from the root that is missing now may exist by this point of the script, or else ""."""
        is_mapped = self.launch.locate(path) != self._unmapped_launch.locate(path)
        hosted = _HOSTED_FOLDER.match(path)
        if self._is_notebook and hosted and not is_mapped and not os.path.isdir(hosted[0]):
            return "the notebook is written for Colab or Kaggle, where it may be uploaded"
        relative = self._from_start_folder(path)
        for output in self.possible_outputs:
            if output.may_create(relative, is_mapped=is_mapped):
                return output.reason
        return ""

    # Files that the script reads

    def read_text(self, path: Value, encoding: str = "utf-8") -> Value:
        """Return the content of a small data file. For any other file, return an unknown value."""
        named = self.from_root(path)
        file = self.launch.locate(named)
        self.opened_files.append(file)
        is_data = _DATA_FILE.search(file) and not SECRET.search(os.path.basename(file))
        if self.may_read and is_data and not self.writer_of(named):
            if not os.path.exists(file):
                self.missing_files.setdefault(named, self._host.place)
            text = self._read_small_file(file, encoding)
            if text is not None:
                return text
        self._host.risky_operations += 1
        return self._host.unknown(f"the content of {named}")

    def _read_small_file(self, file: str, encoding: str) -> str | None:
        if not os.path.isfile(file):
            return None
        size = os.path.getsize(file)
        if size > min(MAX_FILE_BYTES, MAX_READ_BYTES - self._bytes_read):
            return None
        self._bytes_read += size
        try:
            with open(file, encoding=encoding) as opened:
                return opened.read(MAX_FILE_BYTES)
        except (OSError, ValueError, LookupError):
            return None
