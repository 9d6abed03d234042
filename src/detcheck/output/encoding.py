"""JSON that any parser takes."""

from __future__ import annotations

import json

JSON_VERSION = 1


def to_json(value: object) -> str:
    """Dates, NaN and infinity, which YAML has and JSON lacks, become text."""
    text = json.dumps(value, default=str)
    return json.dumps(json.loads(text, parse_constant=str)) if "NaN" in text or "Infinity" in text else text
