"""Loads the JSON schemas."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent
# A wheel carries a copy of the project's schemas/ folder inside the package.
_FOLDER = _HERE / "schema_files" if (_HERE / "schema_files").is_dir() else _HERE.parents[1] / "schemas"


def text(name: str) -> str:
    return (_FOLDER / f"{name}.schema.json").read_text("utf-8")


@cache
def validator(name: str) -> Any:
    from jsonschema import Draft7Validator, validators

    # To Python, unlike JSON Schema, 4.0 is not an integer.
    types = Draft7Validator.TYPE_CHECKER.redefine("integer", lambda _, value: isinstance(value, int))
    strict = validators.extend(Draft7Validator, type_checker=types)  # type: ignore[no-untyped-call]
    return strict(json.loads(text(name)))
