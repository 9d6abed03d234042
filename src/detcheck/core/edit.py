"""The edits that `--fix` can make. An edit is data, and knows nothing about file formats."""

from __future__ import annotations

from msgspec import Struct

from detcheck.core.place import Place
from detcheck.core.setting import Setting


class Assign(Struct, frozen=True):
    """Give a setting another value. If it is inherited or a default, its dotted name says which key to override."""

    setting: Setting[object]
    value: object


class Rename(Struct, frozen=True):
    """Rename the key that starts at this place."""

    place: Place
    old: str
    new: str


Edit = Assign | Rename
