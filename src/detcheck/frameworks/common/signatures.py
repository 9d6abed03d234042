"""The arguments that a class takes, read from the syntax trees of its constructor and those of its base classes."""

from __future__ import annotations

import ast
from collections.abc import Container
from contextlib import suppress
from typing import Any

from msgspec import Struct

from detcheck.config.literals import literal_value
from detcheck.core.errors import Unknown


class Signature(Struct, omit_defaults=True):
    """The parameters of a class. They are read from its oldest constructor to its newest."""

    parameters: list[str] = []
    takes_any: bool = False  # it may accept any argument
    required: list[str] = []
    defaults: dict[str, Any] = {}  # those that are literals

    def set_constructor(self, arguments: ast.arguments) -> None:
        """Replace the parameters by those of a constructor."""
        self.takes_any = True
        self.wrap_constructor(arguments, fixed=self.parameters)

    def wrap_constructor(self, arguments: ast.arguments, fixed: Container[str | None] = ()) -> None:
        """Apply the constructor of a subclass, which sets `fixed` itself and passes any `**kwargs` on to this one."""
        own = parameters_of(arguments)
        inherited = [name for name in self.parameters if arguments.kwarg and name not in own and name not in fixed]
        self.parameters = [*own, *inherited]
        self.takes_any = self.takes_any and arguments.kwarg is not None
        still_required = [name for name in self.required if name in inherited]
        self.required = [name for name, default in own.items() if default is None] + still_required
        self.defaults = {name: value for name, value in self.defaults.items() if name not in own and name not in fixed}
        for name, default in own.items():
            if default is not None:
                with suppress(Unknown):
                    self.defaults[name] = literal_value(default)


def parameters_of(arguments: ast.arguments) -> dict[str, ast.expr | None]:
    """Return the parameters of a method after `self`, each with its default or None."""
    positional = arguments.args[1:]
    defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults, *arguments.kw_defaults]
    return dict(zip((argument.arg for argument in (*positional, *arguments.kwonlyargs)), defaults, strict=False))
