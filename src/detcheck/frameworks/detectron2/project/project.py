"""The code that one config is run with, and which of its keys and classes that config uses."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from detcheck.frameworks.detectron2.knowledge.keys import default_at
from detcheck.frameworks.detectron2.project.keys import KeySet

if TYPE_CHECKING:
    from detcheck.frameworks.detectron2.project.extensions import CodeFolder, Extension
    from detcheck.frameworks.detectron2.project.parts import Part


class Surroundings(Struct, frozen=True):
    """The places where the code for a config may be. Each list is in the order in which it is searched."""

    root: CodeFolder  # the working directory, which is also in one of the next two
    near: Sequence[CodeFolder]  # around the script and the config
    far: Sequence[CodeFolder]  # the working directory, and what the environment has as editable installs
    built_in: Sequence[Extension]  # Detectron2's own projects
    fork: Sequence[CodeFolder]  # Detectron2 itself, where some people put their classes


class Project:
    """The extensions that a config uses. Those that are not near it count only if they have something that it needs."""

    def __init__(
        self, find: Callable[[], Surroundings], keys: Collection[str], classes: Collection[str], files: Collection[str]
    ) -> None:
        """`keys` and `classes` are those in the config that Detectron2 lacks. `files` are known to be imported."""
        self._find = find
        self._keys = set(keys)
        self._classes = classes
        self._files = files

    @cached_property
    def _around(self) -> Surroundings:
        return self._find()

    @cached_property
    def _extensions(self) -> list[Extension]:
        if not self._keys and not self._classes:
            return []
        from detcheck.frameworks.detectron2.project.extensions import CodeFolder  # most configs use no project

        around = self._around
        found: list[Extension] = [*around.near]
        keys = self._keys.difference(*(key_set.keys for key_set in _key_sets(found)))
        classes = {name for name in self._classes if not any(name in known.registered for known in found)}
        for extension in [*around.built_in, *around.far, *around.fork]:
            if isinstance(extension, CodeFolder) and not (keys or classes):
                break
            if classes & extension.registered.keys() or self._is_needed(extension, keys, found):
                found.append(extension)
                keys = keys.difference(*(key_set.keys for key_set in extension.key_sets))
                classes -= extension.registered.keys()
        # Code that was found later may also call the function of a built-in project.
        return found + [known for known in around.built_in if known not in found and _is_called(known, found)]

    def _is_needed(self, extension: Extension, missing_keys: set[str], found: Sequence[Extension]) -> bool:
        if extension in self._around.built_in:
            return _is_called(extension, found)
        return extension in self._around.far and any(missing_keys & key_set.keys for key_set in extension.key_sets)

    @property
    def folders(self) -> list[CodeFolder]:
        """The folders with the project's own code."""
        return [*self._around.near, *(folder for folder in self._around.far if folder in self._extensions)]

    @property
    def searched_folders(self) -> list[CodeFolder]:
        """The folders that may have a script which adds a key."""
        return list(dict.fromkeys([self._around.root, *self.folders]))

    def added_keys(self, defaults: Mapping[str, Any]) -> KeySet:
        """Return the keys of all its functions together, since it is not known which of them the script calls."""
        key_sets = _key_sets(self._extensions)
        used = [key_set.keys & self._keys for key_set in key_sets]
        if not any(used) and not any(map(self.registers, self._classes)):
            return KeySet("")
        # A function is not needed if another one has all the keys that the config takes from it, and more.
        is_needed = [bool(keys) and not any(keys < other for other in used) for keys in used]
        added = _combined(key_set for key_set, wanted in zip(key_sets, is_needed, strict=True) if wanted)
        optional = _combined(key_set for key_set, wanted in zip(key_sets, is_needed, strict=True) if not wanted)
        declared = added.keys
        added.computed += [key for key in optional.computed if key not in declared]
        added.open_sections += optional.open_sections
        for key, value in optional.values.items():
            if key in declared:
                continue
            if value != {} and default_at(defaults, key, value) != value:
                added.computed.append(key)  # Detectron2's own default may stay
            else:
                added.values[key] = value
        if _undefined_adders(self._extensions):
            added.open_sections.append("")
        return added

    def part(self, name: str, registry: str) -> Part | None:
        """Return one of the project's registered classes or functions, or None if its code is not at hand."""
        for extension in self._extensions:
            if name in extension.registered:
                return extension.part(name, registry, self._files)
        return None

    def registers(self, name: str) -> bool:
        return any(name in extension.registered for extension in self._extensions)

    def replaces(self, name: str, registry: str) -> bool:
        """Return whether the project has its own class with a name of Detectron2's, in a registry of its own."""
        folders = [folder for folder in self._extensions if folder not in self._around.fork]
        return any(registry in folder.registered.get(name, ()) for folder in folders)

    def names_in(self, registry: str) -> list[str]:
        """Return the names that the project adds to one registry."""
        entries = [entry for extension in self._extensions for entry in extension.registered.items()]
        return [name for name, registries in entries if registry in registries]

    @property
    def may_relabel(self) -> bool:
        return any(extension.may_relabel for extension in self._extensions)


def _key_sets(extensions: Iterable[Extension]) -> list[KeySet]:
    return [key_set for extension in extensions for key_set in extension.key_sets]


def _undefined_adders(extensions: Sequence[Extension]) -> set[str]:
    """Return the functions like `add_my_config` that these extensions call, and that none of them has."""
    called = {name for extension in extensions for name in extension.called_adders}
    return called - {key_set.name for key_set in _key_sets(extensions)}


def _is_called(extension: Extension, callers: Sequence[Extension]) -> bool:
    missing = _undefined_adders(callers)
    return bool(missing) and any(key_set.name in missing for key_set in extension.key_sets)


def _combined(key_sets: Iterable[KeySet]) -> KeySet:
    """Return the keys of several functions. A default that they disagree on is not known."""
    combined = KeySet("")
    for key_set in key_sets:
        combined.computed += key_set.computed
        combined.open_sections += key_set.open_sections
        for key, value in key_set.values.items():
            earlier = combined.values.setdefault(key, value)
            if earlier != value or type(earlier) is not type(value):
                combined.computed.append(key)
    for key in combined.computed:
        combined.values.pop(key, None)
    return combined
