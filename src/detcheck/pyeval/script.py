"""Follows a script or a notebook from its first line to its last."""

from __future__ import annotations

import ast
import os
import re
from contextlib import suppress

from detcheck.config.nodes import ConfigError
from detcheck.findings import INTERNAL_ERROR, Place, UsageError
from detcheck.plan import Launch
from detcheck.pyeval.bindings import may_bind
from detcheck.pyeval.expressions import evaluate
from detcheck.pyeval.machine import MAX_STEPS, Library, Machine, OutOfSteps, Raised, Signal
from detcheck.pyeval.magics import MAGIC
from detcheck.pyeval.modules import Imports, Modules
from detcheck.pyeval.source import Source, read_sources
from detcheck.pyeval.standard import STANDARD
from detcheck.pyeval.standard.arguments import WrongCommand
from detcheck.pyeval.statements import run
from detcheck.pyeval.values import Native, Opaque, Value, is_known

_SHELLS = ("system", "sx", "bash", "sh", "script", "cp", "mv", "writefile", "file", "run", "pip", "conda")
_BRINGS_NO_DATA = re.compile(
    r"\s*(#.*|(sudo |python3? -m )?(pip3?|conda|apt\S*|nvidia-smi|nvcc|gcc|ls|echo|pwd|cat|wc|grep|head|tail)\b[^>]*)?"
)
_OF_THE_SHELL = re.compile(r"_.*|display|get_ipython|In|Out|dbutils|spark")
_WRITTEN = re.compile(r"(?m)^ *(?:(?:cp|mv|sed -i|writefile|file) .*?|.*> *)(\S+\.(?:json|ya?ml|txt)\S?) *$")
_EXPANSION = re.compile(r"\$?\{([^{}]+)\}|\$(\w+)")


class Script:
    def __init__(self, path: str, launch: Launch, library: Library) -> None:
        """Raises `ConfigError`."""
        self.path = path
        self._cells = read_sources(path)
        first = self._cells[0] if self._cells else Source(path, [], ast.Module([], []))
        self.machine = Machine(launch, first, library, STANDARD)
        self.machine.sources = [*self._cells]
        self.modules = Modules(self.machine)
        self.gaps: list[str] = []  # the parts that were not followed

    def follow(self, name: str = "__main__", imports: Imports | None = None) -> dict[str, Value]:
        """Returns its global names."""
        machine = self.machine
        self._scope = scope = self.modules.scope(self.path, name, imports)
        scope.names[MAGIC] = Native(self._magic, "a line of IPython's")
        try:
            for machine.source in self._cells:
                self._follow_cell(machine.source)
        except RecursionError:
            self.gaps.append(f"it was followed up to {machine.place.whole_line}, where it is nested too deep")
        except OutOfSteps:
            self.gaps.append(
                f"it was followed up to {machine.place.whole_line}, within the limit of {MAX_STEPS:,} steps"
            )
        except WrongCommand as error:
            raise UsageError(str(error)) from None
        except (ConfigError, UsageError):
            raise
        except Exception as error:  # a bug of ours must not cost what has been seen so far
            self.gaps.insert(
                0, f"{INTERNAL_ERROR}, please report it: {type(error).__name__} at {machine.place.whole_line}"
            )
        machine.steps = 0  # what is asked afterwards has a budget of its own
        return scope.names

    def _follow_cell(self, source: Source) -> None:
        machine = self.machine
        if source.fault and source.cell:
            machine.node = source.tree
            self.gaps.append(f"{source.fault.place.whole_line} is {source.fault.message}")
            machine.library.on_foreign_code(why := machine.unknown("a cell that does not parse"))
            for name in (
                set(re.findall(r"(?m)^[ \t]*(\w+)[\w.\[\]]* *=", "\n".join(source.lines))) & self._scope.names.keys()
            ):
                machine.hand_over([self._scope.names[name]], why)
        try:
            run(machine, source.tree.body, self._scope)
        except Signal as end:
            if isinstance(end, Raised) and end.name != "SystemExit":
                self.gaps.append(f"it raises {end.name} at {end.place.whole_line}")

    def _magic(self, machine: Machine, name: str, rest: str) -> Opaque | None:
        if name in ("cd", "pushd", "popd"):
            folder = self._expanded(re.sub(r"^-q\s+|\s+#.*", "", rest))
            is_plain = isinstance(folder, str) and folder != "-" and name != "popd"
            machine.system.enter(
                os.path.expanduser(folder.strip("\"'").replace("\\ ", " ") or "~")
                if is_plain
                else machine.unknown("%cd")
            )
        elif name in ("env", "set_env"):
            variable, _, value = rest.replace(" ", "=", "=" not in rest).partition("=")
            machine.heap.touch(machine.system.environment)[variable.strip()] = self._expanded(value.strip())
        elif name in _SHELLS:
            is_idle = name in ("pip", "conda") or all(map(_BRINGS_NO_DATA.fullmatch, re.split(r"[;&|\n]", rest)))
            machine.system.expect_files("the shell line", brings_data=not is_idle)
            for target in _WRITTEN.findall(f"{name} {rest}".removeprefix("system ")):
                if isinstance(path := self._expanded(target), str):
                    machine.system.will_write(path.strip("\"'"))
        if name in ("run", "load", "store", "pylab"):
            machine.may_define_names = True
            self._scope.forget(machine, machine.unknown(f"%{name}"))
            machine.library.on_foreign_code(machine.unknown(f"%{name}"))
        return machine.unknown("the output of a shell line")

    def _expanded(self, text: str) -> Value:
        """With `$name` and `{expression}` filled in."""
        machine, node, parts = self.machine, self.machine.node, []
        for index, part in enumerate(_EXPANSION.split(text)):
            value = part
            if part and index % 3:
                value = machine.unknown(part)
                with suppress(SyntaxError, ValueError):
                    value = evaluate(machine, ast.parse(part, mode="eval").body, self._scope)
                machine.node = node
            if not is_known(value):
                return machine.unknown("a variable in a line of IPython's")
            parts.append("" if part is None else str(value))
        return "".join(parts)

    def undefined_names(self) -> dict[str, Place]:
        """Those that no line could have bound by then, whichever way the script has gone."""
        found: dict[str, Place] = {}
        is_patched = any(name.startswith("builtins.") for name in self.machine.patched)
        for name, source, place in () if is_patched else self.machine.undefined[:50]:
            cells = self._cells if source.cell else [source]
            if (
                name not in found
                and not _OF_THE_SHELL.fullmatch(name)
                and not any(may_bind(one, name, place) for one in cells)
            ):
                found[name] = place
        return found
