"""Merges one tree into another, as mmengine does. No node is ever changed, so configs can share their bases."""

from __future__ import annotations

from detcheck.config.nodes import ConfigError, Node
from detcheck.config.unknown import UNKNOWN
from detcheck.core.place import Place
from detcheck.utils.records import replace
from detcheck.utils.text import quote

DELETE = "_delete_"


class TupleNode(Node):
    """A tuple. Some classes accept it where they reject a list, or the reverse."""

    __slots__ = ()


def merged(old: Node, new: Node, name: str = "", *, has_indexes: bool = False) -> Node:
    """Return `old` with the entries of the dict `new`. With `has_indexes`, a key may be an index of a list."""
    children = old.value.copy()
    is_list = isinstance(children, list)
    for key, child in new.value.items():
        inner_name = f"{name}.{key}" if name else str(key)
        if is_list:
            index = _index(old, key, child, name)
            children[index] = merged(children[index], child, inner_name, has_indexes=True)
        elif key in children:
            children[key] = _overriding(children[key], child, inner_name, has_indexes=has_indexes)
        else:
            children[key] = child
    return Node(children, new.place, new.key_place, overrode=old)


def _overriding(old: Node, new: Node, name: str, *, has_indexes: bool) -> Node:
    if not isinstance(new.value, dict):
        return replace(new, overrode=old)
    replaces = new.get(DELETE)
    if DELETE in new.value:
        new = replace(new, value={key: child for key, child in new.value.items() if key != DELETE})
    if replaces:
        return replace(new, overrode=old)
    if old.tag == UNKNOWN:
        return old
    is_list = isinstance(old.value, list) and not isinstance(old, TupleNode)
    if isinstance(old.value, dict) or (has_indexes and is_list):
        return merged(old, new, name, has_indexes=has_indexes)
    inherited = "a list" if isinstance(old.value, list) else quote(old.value)
    raised = f"TypeError: {name} in child config cannot inherit from base"
    fix = "write the whole list, with every argument of each item" if is_list else f"add {DELETE}=True to the dict"
    raise ConfigError(new.key_place, f"{name} is a dict here, but {inherited} at {old.place.whole_line}", raised, fix)


def _index(old: Node, key: str, new: Node, name: str) -> int:
    if not (key.isdecimal() and int(key) < len(old.items)):
        message = f"{name} is a list of {len(old.items)} items, so it has no {key}"
        raise ConfigError(new.place, message, "KeyError or TypeError", f"write an index, as in {name}.0")
    if not (isinstance(new.value, dict) and isinstance(old.items[int(key)].value, (dict, list))):
        raised = "AttributeError: object has no attribute 'items' or 'copy'"
        raise ConfigError(new.place, f"an item of {name} cannot be replaced", raised, f"set the whole list {name}")
    return int(key)


def with_scope(node: Node, scope: str, place: Place) -> Node:
    """Return a tree in which the outermost dicts with a `type` name the package that they come from."""
    if "type" in node.entries:
        return replace(node, value={"_scope_": Node(scope, place, place), **node.value})
    if node.entries:
        return replace(node, value={key: with_scope(child, scope, place) for key, child in node.entries.items()})
    if node.items:
        return replace(node, value=[with_scope(child, scope, place) for child in node.items])
    return node
