"""Decides which file an edit goes into, and how that file is changed."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec import Struct

from detcheck.config.literals import literal_value
from detcheck.config.nodes import Node, tree
from detcheck.core.edit import Assign, Edit, Rename
from detcheck.core.errors import Unknown
from detcheck.core.place import Place
from detcheck.fix.editors import EditError
from detcheck.fix.editors.editor import Editor
from detcheck.fix.editors.files import TextFile
from detcheck.fix.editors.protobuf import ProtobufEditor
from detcheck.fix.editors.python import PythonEditor
from detcheck.fix.editors.source import python_literal
from detcheck.fix.editors.yaml import Route, YamlEditor
from detcheck.fix.project import EditableProject
from detcheck.utils.suffixes import YAML_SUFFIXES, has_suffix


class FileChange(Struct, frozen=True):
    """An edit, translated into a change of one file's text."""

    path: str
    target: object  # identifies what it changes in that file
    apply: Callable[[Any], None]  # takes the editor that `open_editor` returns for that file


def open_editor(path: str, text: str) -> Editor:
    """Return an editor for the language of a file. Raise `EditError` if the text does not parse."""
    if has_suffix(path, *YAML_SUFFIXES):
        return YamlEditor(text, path)
    return PythonEditor(text) if has_suffix(path, ".py") else ProtobufEditor(text)


class _YamlFile:
    """The nodes of a YAML file with their routes, by the places of their keys and values."""

    def __init__(self, path: str) -> None:
        document = YamlEditor(TextFile.read(path).text, path)
        self.root = document.root
        self.keys: dict[Place, list[Route]] = defaultdict(list)
        self.values: dict[Place, list[tuple[Route, Node]]] = defaultdict(list)
        for route, node in document.nodes():
            self.keys[node.key_place].append(route)
            self.values[node.place].append((route, node))


def place_of(edit: Edit) -> Place:
    """Return the place of the key or value that an edit is about."""
    return edit.place if isinstance(edit, Rename) else edit.setting.place


class ChangePlanner:
    """Translates edits into changes of the project's own files. It does not write anything."""

    def __init__(self, project: EditableProject) -> None:
        self._project = project
        self._read_yaml = cache(_YamlFile)
        self._why_not_editable = cache(project.why_not_editable)
        self._is_private = cache(project.is_private)

    def plan(self, edit: Edit, config: str) -> FileChange:
        """Return the change that makes this edit for this config. Raise `EditError` if there is no safe one."""
        change = self._choose(edit, config)
        self._require_editable(change.path)
        return change

    def _choose(self, edit: Edit, config: str) -> FileChange:
        place = place_of(edit)
        if place.is_on_command_line:
            raise EditError("it is set on the command line")
        if not (os.path.isfile(place.path) and os.path.isfile(config)):
            raise EditError("it is not set in a file")
        if has_suffix(place.path, ".ipynb", ".pbtxt"):
            raise EditError("notebooks and label maps are not edited")
        if has_suffix(place.path, *YAML_SUFFIXES):
            return (
                self._rename_in_yaml(edit, config) if isinstance(edit, Rename) else self._assign_in_yaml(edit, config)
            )
        if place.route:
            raise EditError("it is not set by a plain assignment in the file")
        if place.path != config and isinstance(edit, Assign) and has_suffix(config, ".py"):
            return FileChange(config, edit.setting.name, lambda editor: editor.override(edit))
        if place.path != config:
            raise EditError(f"it is set in {place.path}, which other configs may use")
        return FileChange(config, place, lambda editor: editor.edit(edit))

    def _rename_in_yaml(self, edit: Rename, config: str) -> FileChange:
        path = edit.place.path
        routes = [route for route in self._read_yaml(path).keys[edit.place] if str(route[-1]) == edit.old]
        if not routes:
            raise EditError(f"{edit.old} is not written literally at that position")
        self._require_private(path, config)
        return FileChange(path, edit.place, lambda editor: editor.rename(routes, edit.new))

    def _assign_in_yaml(self, edit: Assign, config: str) -> FileChange:
        setting = edit.setting
        path = setting.place.path
        source = self._read_yaml(path)
        # YAML has no tuples, so they are written as text, which yacs evaluates.
        value = tree(python_literal(edit.value) if isinstance(edit.value, tuple) else edit.value, setting.place)
        routes = [route for route, node in source.values[setting.place] if _has_value(node, setting.value)]
        by_name = tuple(setting.name.split("."))
        can_override = has_suffix(config, *YAML_SUFFIXES)

        if not routes:
            if not (can_override and self._is_default(by_name, setting.place, source, config)):
                raise EditError("the value is not written literally at that position")
            return _override(config, by_name, value, None if path == config else source.root)

        route = by_name if by_name in routes else routes[0]
        if path != config and can_override and (len(routes) == 1 or by_name in routes):
            return _override(config, route, value, source.root)
        if len(routes) > 1 and (value.items or len({alias[-1] for alias in routes}) > 1):
            raise EditError("other settings use the same value through an alias")
        self._require_private(path, config)
        return FileChange(path, route, lambda editor: editor.replace(routes, value))

    def _is_default(self, route: Route, place: Place, source: _YamlFile, config: str) -> bool:
        """Return whether a value that is in no file is a default or comes from a base URL, so that it can be added."""
        if place.line is None:
            return True
        base_key = self._project.base_key(config)
        bases = source.root.at(base_key) if base_key else None
        if bases is not None and any(node.place == place for _, node in bases.walk("")):
            return True
        return len(route) > 1 and source.root.at(*route[:-1]) is not None

    def _require_editable(self, path: str) -> None:
        if reason := self._why_not_editable(path):
            raise EditError(reason)

    def _require_private(self, path: str, config: str) -> None:
        self._require_editable(path)
        if path != config and not self._is_private(path, config):
            raise EditError(f"it is in {path}, which other configs may share")


def _has_value(node: Node, value: object) -> bool:
    if node.plain() == value:
        return True
    try:
        return isinstance(node.value, str) and bool(literal_value(node.value) == value)
    except Unknown:  # the text is not a Python literal
        return False


def _override(config: str, route: Route, value: Node, base: Node | None) -> FileChange:
    """Return the change that sets a value in the config itself. `base` is the file that sets the value now."""
    section_route, section = _section_to_copy(base, route, value)

    def apply(editor: YamlEditor) -> None:
        if editor.root.at(*section_route):  # an earlier edit may have copied the section already
            editor.assign(route, value)
        else:
            editor.assign(section_route, section)

    return FileChange(config, route, apply)


def _section_to_copy(base: Node | None, route: Route, value: Node) -> tuple[Route, Node]:
    """A list or a tagged section is not merged with its base, so the override must be a changed copy of all of it."""
    if base is not None:
        for depth in range(1, len(route)):
            section = base.at(*route[:depth])
            if section and not section.is_plain_mapping:
                return route[:depth], _copy_with(section, route[depth:], value)
    return route, value


def _copy_with(node: Node, route: Route, value: Node) -> Node:
    if not route:
        return value
    step = route[0]
    children = node.value.copy() if isinstance(node.value, (dict, list)) else {}
    children[step] = _copy_with(node.at(step) or tree({}, node.place), route[1:], value)
    return Node(children, node.place, node.key_place, node.tag)
