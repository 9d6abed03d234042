"""The messages of the API's protos, and the names that its builders accept."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from detcheck.environment.sources import code_in
from detcheck.frameworks.tfod.config import scalars

if TYPE_CHECKING:
    from detcheck.frameworks.tfod.knowledge.changes import PackageCode

TABLE = Path(__file__).parents[1] / "knowledge/tables/protos.json"
PIPELINE = "TrainEvalPipelineConfig"
LABEL_MAP = "StringIntLabelMap"


class Field(Struct, frozen=True):
    """The declaration of a field in a proto."""

    type: str  # a scalar type such as "int32", or the name of an enum or a message
    is_repeated: bool
    default: str | None  # as it is written in the proto
    oneof: str | None  # the group of alternatives that it belongs to

    @property
    def is_text(self) -> bool:
        return self.type in ("string", "bytes")


class Schema:
    """The protos and names of the user's `object_detection` package. What cannot be read there is taken from 2.8.0."""

    def __init__(self, package: Path | None) -> None:
        built_in = json.loads(TABLE.read_bytes())
        own = _read_package(package) if package else {}
        table = built_in | own
        self.package = package
        self.has_own_protos = "messages" in own
        self.has_own_extractors = "extractors" in own
        self.messages: dict[str, dict[str, Field]] = {
            message: {name: Field(*row) for name, row in rows.items()} for message, rows in table["messages"].items()
        }
        self.enums: dict[str, dict[str, int]] = table["enums"]
        # By architecture and TensorFlow version, such as "ssd 2". Each has the name of the class that builds it.
        self.extractors: dict[str, dict[str, str]] = table["extractors"]
        self.metrics: dict[str, list[str]] = table["metrics"]

    @property
    def definitions(self) -> str:
        """Where the fields come from, in the words of a report."""
        if self.has_own_protos:
            return f"the Object Detection API in {self.package}"
        built_in = "the built-in definitions of the Object Detection API 2.8.0"
        return f"{built_in}, because the protos in {self.package} cannot be read" if self.package else built_in

    @property
    def supports_tf2(self) -> bool:
        return any(kind.endswith(" 2") for kind in self.extractors)

    def source_has(self, file: str, code: str) -> bool:
        """Return whether the user's package has this code in one of its files. It is False without a package."""
        return self.package is not None and code in code_in(str(self.package / file))

    @cached_property
    def code(self) -> PackageCode | None:
        from detcheck.frameworks.tfod.knowledge.changes import PackageCode

        return PackageCode(self.package) if self.package else None

    def is_message(self, field: Field) -> bool:
        """Return whether the value of a field is a block."""
        return field.type in self.messages

    def alternatives(self, message: str, name: str) -> list[str]:
        """Return the other fields of the same oneof. Setting this field clears them."""
        fields = self.messages[message]
        oneof = fields[name].oneof
        if oneof is None:
            return []
        return [other for other, field in fields.items() if field.oneof == oneof and other != name]

    def parse_scalar(self, field: Field, token: str) -> Any:
        """Return the value of a token without quotes. Raises `ValueError` with the message that protobuf gives."""
        if field.is_text:
            raise ValueError(f"Expected string but found: {token!r}")
        if field.type in self.enums:
            return scalars.parse_enum(token, field.type, self.enums[field.type])
        return _parse_number(token, field.type)

    def default(self, field: Field) -> Any:
        """Return the value that the API reads from a field that is not set."""
        if field.is_repeated:
            return []
        if self.is_message(field):
            return {}
        if field.is_text:
            return field.default or ""
        if field.type in self.enums:
            return field.default or next(iter(self.enums[field.type]))
        return self.parse_scalar(field, field.default or "0")


def _parse_number(token: str, field_type: str) -> bool | int | float:
    if field_type == "bool":
        return scalars.parse_bool(token)
    if field_type in ("float", "double"):
        return scalars.parse_float(token)
    return scalars.parse_integer(token, field_type)


def _require_valid_defaults(protos: dict[str, Any]) -> None:
    """Raise `ValueError` if the default of a number does not parse, as in a `.proto` file that protoc would reject."""
    for rows in protos["messages"].values():
        for row in rows.values():
            field = Field(*row)
            if field.default and not field.is_text and field.type not in protos["enums"]:
                _parse_number(field.default, field.type)


def _read_package(package: Path) -> dict[str, Any]:
    """Return those parts of the table that can be read from a package."""
    from detcheck.frameworks.tfod.knowledge import extract

    table: dict[str, Any] = {
        "extractors": extract.extract_extractors(package),
        "metrics": extract.extract_metrics(package),
    }
    table = {part: content for part, content in table.items() if content}
    with suppress(ValueError):
        protos = extract.extract_protos(package)
        _require_valid_defaults(protos)
        if protos["messages"].keys() >= {PIPELINE, LABEL_MAP}:
            table |= protos
    return table
