"""Skips the modules that only register datasets which a script does not use.

A project such as Mask2Former registers its datasets when it is imported, from tables of a thousand categories.
Evaluating those again for each config would take most of the time of a check.
"""

from __future__ import annotations

import ast

from msgspec import Struct

from detcheck.config.nodes import ConfigError, Node
from detcheck.core.errors import Unknown, UsageError
from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.library import Detectron2Library
from detcheck.frameworks.detectron2.script.metadata import MetadataRegistry
from detcheck.frameworks.detectron2.script.registry import Entry
from detcheck.frameworks.detectron2.script.trace import ScriptConfig, ScriptTrace
from detcheck.pyeval.module_files import ModuleFiles
from detcheck.pyeval.scopes import Module
from detcheck.pyeval.source import Source
from detcheck.utils.records import replace

_REGISTERING_WORDS = ("<DatasetCatalog>", "<MetadataCatalog>", "<register_coco_instances>")  # see `Source.words`


class _Effects(Struct, frozen=True):
    """All that a module does, apart from its imports and its own variables."""

    entries: dict[str, Entry]  # without their functions
    metadata_names: list[str]
    changed_names: set[str]  # the datasets that it registers, or whose metadata it sets
    steps: int

    @property
    def names(self) -> set[str]:
        return {*self.entries, *self.metadata_names}


class _Skip(Struct, frozen=True):
    """A module that one evaluation has skipped."""

    source: Source
    module: Module
    effects: _Effects
    catalog: MetadataRegistry

    @property
    def was_needed(self) -> bool:
        """Whether the script has used the module, or one of its datasets. Loading a dataset requests its metadata."""
        return self.module.is_used or not self.effects.changed_names.isdisjoint(self.catalog.requested)


class ImportedModules:
    """What the scripts of one check know about the modules that they import."""

    def __init__(self) -> None:
        self.files = ModuleFiles()
        self._seen: set[tuple[Source, str]] = set()
        self._effects: dict[tuple[Source, str], _Effects | None] = {}
        self._skips: list[_Skip] = []

    def statements_to_run(
        self, context: Context, library: Detectron2Library, module: Module, source: Source
    ) -> list[ast.stmt]:
        """Return the statements of a module. If it is skipped, add its dataset names and return only its imports."""
        interpreter = library.script.interpreter
        system = interpreter.system
        if interpreter.heap.forks or interpreter.patched or system.has_changed_environment or not system.is_in_root:
            return source.tree.body  # it may do something else than when it is evaluated alone
        effects = self._effects_of(source, module.name, context, system.launch)
        registry = library.datasets.registry
        metadata = library.datasets.metadata
        if effects is None or not effects.names.isdisjoint([*registry.entries, *metadata.entries]):
            return source.tree.body
        interpreter.spend(effects.steps)
        registry.entries.update(effects.entries)
        for name in effects.metadata_names:
            metadata.get(interpreter, name)
        metadata.requested -= effects.names
        self._skips.append(_Skip(source, module, effects, metadata))
        return [statement for statement in source.tree.body if isinstance(statement, (ast.Import, ast.ImportFrom))]

    def confirm_skips(self) -> bool:
        """Return whether no module that was skipped since the last call was needed. Such a one is not skipped again."""
        needed = [skip for skip in self._skips if skip.was_needed]
        self._skips = []
        for skip in needed:
            self._effects[skip.source, skip.module.name] = None
        return not needed

    def _effects_of(self, source: Source, name: str, context: Context, launch: Launch) -> _Effects | None:
        key = (source, name)
        if key not in self._seen:  # a check of one script would gain nothing
            self._seen.add(key)
            return None
        if key not in self._effects:
            may_register = not source.words.isdisjoint(_REGISTERING_WORDS)
            self._effects[key] = _evaluate_alone(source, name, context, launch) if may_register else None
        return self._effects[key]


def _evaluate_alone(source: Source, name: str, importer: Context, launch: Launch) -> _Effects | None:
    """Return the effects of a module, or None if it does anything but register datasets and set metadata."""
    place = Place(source.path)
    config = ScriptConfig(source.path, Node({}, place, place), defaults=importer.package.defaults)
    context = Context(config, importer.package, importer.resolver, importer.module_files)
    try:
        library = Detectron2Library(context, launch)
        library.script.run(name)
    except (ConfigError, Unknown, UsageError):
        return None
    script = library.script
    registry = library.datasets.registry
    if not (script.has_only_modeled_effects and config.trace == ScriptTrace() and library.latest_cfg is None):
        return None
    if not registry.is_complete or registry.has_removals or library.datasets.metadata.has_changed_others:
        return None
    entries = {name: replace(entry, function=None, variables={}) for name, entry in registry.entries.items()}
    catalog = library.datasets.metadata.entries
    changed_names = {*entries, *(name for name, metadata in catalog.items() if not metadata.is_untouched)}
    return _Effects(entries, list(catalog), changed_names, script.steps_taken)
