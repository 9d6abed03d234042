"""Keeps image headers between runs, so that a slow drive is read only once. Any failure here only costs time."""

from __future__ import annotations

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from detcheck import __version__
from detcheck.datasets.headers import Header

_MOST_BYTES = 200 << 20


def _folder() -> Path:
    if chosen := os.environ.get("DETCHECK_CACHE_DIR"):
        return Path(chosen, "headers")
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    return Path(base, "detcheck", "headers")


def _entry(key: object) -> Path:
    return _folder() / f"{hashlib.sha256(ascii((__version__, key)).encode()).hexdigest()[:32]}.headers"


def load(key: object) -> dict[str, Header]:
    try:
        return msgspec.msgpack.decode(_entry(key).read_bytes(), type=dict[str, Header])
    except (OSError, msgspec.DecodeError, UnicodeError):
        return {}


def save(key: object, headers: dict[str, Header]) -> None:
    with suppress(OSError, UnicodeError):
        _folder().mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=_folder(), suffix=".headers", delete=False) as file:
            file.write(msgspec.msgpack.encode(headers))
        os.replace(file.name, _entry(key))
        total = 0
        for entry in sorted(_folder().glob("*.headers"), key=os.path.getmtime, reverse=True):
            total += entry.stat().st_size
            if total > _MOST_BYTES:
                entry.unlink()
