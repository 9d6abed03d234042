"""The edits for a misspelt key or value, where only one name can be meant."""

from __future__ import annotations

from collections.abc import Iterable

from detcheck.findings import Assign, Place, Rename
from detcheck.plan import Setting
from detcheck.words import sole_near_miss


def respell_key(place: Place, key: object, known: Iterable[str]) -> Rename | None:
    meant = sole_near_miss(str(key), known)
    return Rename(place, str(key), meant) if meant else None


def respell_value(setting: Setting[object], known: Iterable[str]) -> Assign | None:
    meant = sole_near_miss(str(setting.value), known)
    return Assign(setting, meant) if meant else None
