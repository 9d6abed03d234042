"""Writes trees of plain values, which may be invalid, in the formats that the frameworks read."""

from __future__ import annotations

import ast
import json
from typing import Any

import yaml
from tfrecords import record

_TUPLES = ("scale", "img_scale", "size", "crop_size", "img", "classes", "out_indices", "meta_keys")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_tagged(self, data: dict[str, Any]) -> yaml.Node:
        """Write a mapping that has the key "!" as a tagged node."""
        if not isinstance(data.get("!"), str):
            return self.represent_dict(data)
        return self.represent_mapping(f"!{data['!']}", {key: value for key, value in data.items() if key != "!"})


_Dumper.add_representer(dict, _Dumper.represent_tagged)


def as_yaml(tree: Any) -> str:
    return yaml.dump(tree, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=120)


def as_json(tree: Any) -> str:
    return json.dumps(tree, indent=1)


def as_xml(tree: Any) -> str:
    if not isinstance(tree, dict):
        return "" if tree is None else str(tree)
    return "".join(f"<{tag}>{as_xml(item)}</{tag}>\n" for tag, value in tree.items() for item in _repeated(value))


def as_lines(tree: dict[str, Any]) -> str:
    """Write a line for each row. A row is a mapping, whose values are the words of its line."""
    rows = (row for value in tree.values() for row in _repeated(value))
    return "".join(" ".join(map(str, row.values() if isinstance(row, dict) else [row])) + "\n" for row in rows)


def as_text_proto(tree: dict[str, Any], indent: str = "") -> str:
    """Write protobuf's text format. A string in capitals is the value of an enum."""
    lines = []
    for name, value in tree.items():
        for item in _repeated(value):
            if isinstance(item, dict):
                lines.append(f"{indent}{name} {{\n{as_text_proto(item, indent + '  ')}{indent}}}\n")
            else:
                is_bare = item is None or (isinstance(item, str) and item.isupper())
                lines.append(f"{indent}{name}: {item if is_bare else json.dumps(item)}\n")
    return "".join(lines)


def as_python(tree: dict[str, Any]) -> str:
    """Write a config of MMDetection, with one variable for each key."""
    return "".join(f"{name} = {_expression(value, name)}\n" for name, value in tree.items())


def as_records(tree: dict[str, Any]) -> bytes:
    rows = (row for value in tree.values() for row in _repeated(value) if isinstance(row, dict))
    return b"".join(record({key: _feature(value) for key, value in row.items()}) for row in rows)


def as_script(module: ast.Module) -> str:
    return ast.unparse(module) + "\n"


def as_notebook(module: ast.Module) -> str:
    statements = [ast.unparse(statement) + "\n" for statement in module.body]
    sources = [["!nvidia-smi\n"], *(statements[start : start + 5] for start in range(0, len(statements), 5))]
    cells = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": source} for source in sources]
    return as_json({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def _expression(value: Any, key: str) -> str:
    if isinstance(value, dict):
        return f"dict({', '.join(f'{name}={_expression(item, name)}' for name, item in value.items())})"
    if not isinstance(value, list):
        return repr(value)
    items = "".join(f"{_expression(item, 'scale' if key == 'scales' else '')}, " for item in value)
    return f"({items})" if key in _TUPLES else f"[{items}]"


def _repeated(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _feature(value: Any) -> list[Any]:
    """Return the values of a feature. They must have one type, so they get the widest among them."""
    if isinstance(value, list):
        values = [item for part in value for item in _feature(part)]
    else:
        values = [] if value is None or isinstance(value, dict) else [value]
    if any(isinstance(item, str | bytes) for item in values):
        return [item if isinstance(item, bytes) else str(item).encode() for item in values]
    return list(map(float, values)) if any(isinstance(item, float) for item in values) else values
