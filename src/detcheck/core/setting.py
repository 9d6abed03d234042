"""One value of a config, with its name and its place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from detcheck.core.errors import NotApplicable
from detcheck.core.place import Place
from detcheck.utils.text import quote

T_co = TypeVar("T_co", covariant=True)


class Setting(Struct, Generic[T_co], frozen=True):
    """A config value under the name that the user knows it by."""

    name: str
    value: T_co
    place: Place
    overridden: Sequence[Setting[object]] = ()  # its earlier values, the latest first
    is_default: bool = False  # no file sets it, and `place` is where it would be set

    def __str__(self) -> str:
        text = f"{self.name} is {quote(self.value)}"
        return f"{text} by default" if self.is_default else text

    def of_type(self, value_type: Any) -> Setting[Any]:
        """Return this setting if its value has the given type, such as `int` or `list[float]`.

        Raises `NotApplicable` if it does not, because reporting a wrong type is the job of another check.
        """
        if value_type is Any or type(self.value) is value_type:
            return self
        if value_type is float and type(self.value) is int:
            return self
        import msgspec

        try:
            value = msgspec.convert(self.value, value_type)
        except (msgspec.ValidationError, UnicodeEncodeError):
            raise NotApplicable(f"{self}, which is not of the expected type", step=f"correct {self.name}") from None
        return Setting(self.name, value, self.place, self.overridden, self.is_default)
