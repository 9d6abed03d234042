"""Copies a record with some fields changed.

Most records are `msgspec.Struct` classes. A check imports about 200 of them, which as dataclasses and named tuples
would take a fifth of its time.
"""

import dataclasses
from typing import TYPE_CHECKING

from msgspec import Struct, structs

if TYPE_CHECKING:  # mypy checks the names and the types of the changed fields only for this function
    from dataclasses import replace as replace
else:

    def replace(record: object, /, **changes: object) -> object:
        """Return a copy of a struct or a dataclass, with these fields changed."""
        if isinstance(record, Struct):
            return structs.replace(record, **changes)
        return dataclasses.replace(record, **changes)
