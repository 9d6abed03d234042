"""Reads the protos of a package, and the names that its builders accept, in the form of `tables/protos.json`."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from detcheck.frameworks.common.source_files import read_source, syntax_nodes
from detcheck.frameworks.tfod.knowledge.proto_files import PACKAGE, ProtoFiles
from detcheck.utils.patterns import regex

Table = dict[str, dict[str, Any]]

# A compiled proto contains its own description as one bytes literal.
_DESCRIPTOR = regex(r"(?:serialized_pb=|AddSerializedFile\()(?:_b\()?b?('[^'\\]*(?:\\.[^'\\]*)*')")
_ARCHITECTURES_BY_PREFIX = {"SSD_": "ssd", "FASTER_RCNN_": "faster_rcnn", "CENTER_NET_": "center_net"}
_METRIC_FILES = {"metrics": ("eval_util.py",), "legacy metrics": ("legacy/evaluator.py", "evaluator.py")}


def extract_protos(package: Path) -> Table:
    """Return the messages and enums. Raises `ValueError` if they cannot be read.

    The run imports the compiled protos. The `.proto` files count only as long as they are not compiled.
    """
    try:
        if (package / "protos/pipeline_pb2.py").is_file():
            return _compiled_protos(package)
        files = ProtoFiles(map(read_source, sorted(package.glob("protos/*.proto"))))
    except (SyntaxError, LookupError, RecursionError) as error:
        raise ValueError(error) from None
    return {"messages": files.messages, "enums": files.enums}


def _compiled_protos(package: Path) -> Table:
    from google.protobuf.descriptor_pb2 import FileDescriptorProto
    from google.protobuf.message import DecodeError

    table: Table = {"messages": {}, "enums": {}}
    for file in sorted(package.glob("protos/*_pb2.py")):
        for literal in _DESCRIPTOR.findall(read_source(file)):
            try:
                descriptor = FileDescriptorProto.FromString(ast.literal_eval(f"b{literal}"))
            except DecodeError as error:
                raise ValueError(error) from None
            _add_types(table, "", descriptor.message_type, descriptor.enum_type)
    return table


def _add_types(table: Table, scope: str, messages: Iterable[Any], enums: Iterable[Any]) -> None:
    for enum in enums:
        table["enums"][scope + enum.name] = {value.name: value.number for value in enum.value}
    for message in messages:
        table["messages"][scope + message.name] = {field.name: _field_row(field, message) for field in message.field}
        _add_types(table, f"{scope}{message.name}.", message.nested_type, message.enum_type)


def _field_row(field: Any, message: Any) -> list[object]:
    """Return the values of a `Field`."""
    scalar_type = field.Type.Name(field.type).removeprefix("TYPE_").lower()
    default = field.default_value if field.HasField("default_value") else None
    oneof = message.oneof_decl[field.oneof_index].name if field.HasField("oneof_index") else None
    field_type = field.type_name.removeprefix(f".{PACKAGE}") or scalar_type
    return [field_type, field.label == field.LABEL_REPEATED, default, oneof]


def extract_extractors(package: Path) -> dict[str, dict[str, str]]:
    """Return the feature extractors of each architecture and TensorFlow version, such as "ssd 2".

    Each comes with the name of the class or function that builds it.
    """
    builder = package / "builders/model_builder.py"
    supports_tf2 = "is_tf2" in read_source(builder)  # before that, TensorFlow 1 had the Keras extractors
    extractors: dict[str, dict[str, str]] = {}
    for variable, key, value in _dict_entries(builder):
        for prefix, architecture in _ARCHITECTURES_BY_PREFIX.items():
            if variable.startswith(prefix) and "EXTRACTOR" in variable:
                is_for_tf2 = supports_tf2 and ("KERAS" in variable or architecture == "center_net")
                built_by = value.attr if isinstance(value, ast.Attribute) else getattr(value, "id", "")
                extractors.setdefault(f"{architecture} {2 if is_for_tf2 else 1}", {})[key] = built_by
    return extractors


def extract_metrics(package: Path) -> dict[str, list[str]]:
    """Return the metrics of the main scripts and of the legacy `eval.py`. An old release has only the latter."""
    metrics: dict[str, list[str]] = {}
    for kind, files in _METRIC_FILES.items():
        for file in files:
            for variable, key, _ in _dict_entries(package / file):
                if variable.startswith("EVAL_METRICS_"):
                    metrics.setdefault(kind, []).append(key)
    return metrics


def _dict_entries(file: Path) -> Iterator[tuple[str, str, ast.expr]]:
    """Yield the variable, the key and the value of each entry that a Python file puts into a dict."""
    for node in syntax_nodes(file):
        match node:
            case ast.Assign(targets=[ast.Subscript(value=ast.Name(id=variable), slice=ast.Constant(value=str(name)))]):
                yield variable, name, node.value
            case (
                ast.Assign(targets=[ast.Name(id=variable)], value=ast.Dict() as entries)
                | ast.Call(func=ast.Attribute(value=ast.Name(id=variable), attr="update"), args=[ast.Dict() as entries])
            ):
                for key, value in zip(entries.keys, entries.values, strict=True):
                    if isinstance(key, ast.Constant):
                        yield variable, str(key.value), value
