"""Regular expressions that are compiled on first use.

A check imports about 100 of them and uses a quarter. Compiling them all would take 5% of the time of a small check.
"""

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from re import compile as regex
else:

    class regex:
        """Takes the arguments of `re.compile`, and has the attributes of its result."""

        def __init__(self, pattern: str | bytes, flags: int = 0) -> None:
            self.pattern = pattern
            self._flags = flags

        def __getattr__(self, name: str) -> Any:
            value = getattr(re.compile(self.pattern, self._flags), name)
            setattr(self, name, value)
            return value


__all__ = ["regex"]
