"""Replaces functions of the libraries that the run uses."""

from __future__ import annotations

import functools
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Return a decorator that replaces a function of a module, or a method or class method of a class.

    The decorated function gets the original as its first argument.
    """

    def install(replacement: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        is_class_method = isinstance(vars(owner).get(name), classmethod)
        if is_class_method:
            original = original.__func__

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        if isinstance(owner, ModuleType):
            replace_everywhere({original: wrapper})
        setattr(owner, name, classmethod(wrapper) if is_class_method else wrapper)

    return install


def replace_everywhere(replacements: dict[Any, Any]) -> None:
    """Replace functions in all modules, because `from module import function` makes a second name for each."""
    by_identity = {id(original): replacement for original, replacement in replacements.items()}
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            names = object.__getattribute__(module, "__dict__")  # `vars` would load a lazy module
            for name in [name for name, value in names.items() if id(value) in by_identity]:
                names[name] = by_identity[id(names[name])]


def when_imported(name: str, prepare: Callable[[Any], None]) -> None:
    """Call `prepare` with a module as soon as it is imported. A script may first have to put it on `sys.path`."""
    if name in sys.modules:
        prepare(sys.modules[name])
    else:
        sys.meta_path.insert(0, _ImportWatcher(name, prepare))


class _ImportWatcher:
    def __init__(self, name: str, prepare: Callable[[Any], None]) -> None:
        self._name = name
        self._prepare = prepare
        self._is_searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._name or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None and spec.loader is not None:
            spec.loader = _PreparingLoader(spec.loader, self._imported)  # type: ignore[assignment]
        return spec

    def _imported(self, module: ModuleType) -> None:
        if self in sys.meta_path:  # OpenCV imports itself a second time
            sys.meta_path.remove(self)
            self._prepare(module)


class _PreparingLoader:
    def __init__(self, loader: Any, prepare: Callable[[ModuleType], None]) -> None:
        self._loader = loader
        self._prepare = prepare

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._loader
        if module.__spec__:
            module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._prepare(module)
