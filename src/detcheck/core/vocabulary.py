"""The names that are valid in one position of a config, and the one policy on typos."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from msgspec import Struct, field

from detcheck.core.edit import Assign, Rename
from detcheck.core.errors import Unknown
from detcheck.core.place import Place
from detcheck.core.setting import Setting
from detcheck.utils.suggest import similar_names
from detcheck.utils.text import join_names


class Suggestion(Struct, frozen=True):
    """What was probably meant by an unknown name."""

    names: tuple[str, ...] = ()  # the closest first
    is_safe: bool = False  # `--fix` may write the first name
    is_renamed: bool = False  # the unknown name is an old name of the first one

    @property
    def fix(self) -> str:
        """The advice for a finding. It is empty if no name is close."""
        if not self.names:
            return ""
        if self.is_renamed:
            return f"it is now called {self.names[0]}"
        return f"did you mean {join_names(self.names[:3], last='or')}?"

    def rename(self, place: Place, key: str) -> Rename | None:
        """Return the edit for a misspelled key, if it is safe."""
        return Rename(place, key, self.names[0]) if self.is_safe else None

    def assign(self, setting: Setting[object]) -> Assign | None:
        """Return the edit for a misspelled value, if it is safe."""
        return Assign(setting, self.names[0]) if self.is_safe else None


class Vocabulary(Struct, frozen=True):
    """A set of valid names, such as the operators of a framework or the arguments of one class.

    An edit is safe only if exactly one name is close, and it has the same digits: ResNet50 is no typo of ResNet101.
    """

    names: Collection[str]
    is_complete: bool = True  # if not, the user's own code or another version may have more names
    renamed: Mapping[str, str] = field(default_factory=dict)  # the current name for each old one
    may_add_number: bool = False  # people add a size to these names, as in ResNet50 for ResNet
    may_abbreviate: bool = False  # people shorten these names or spell them out, as in p for prob

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self.names

    def suggest(self, name: str) -> Suggestion:
        """Return the valid names that an unknown one may be a typo of."""
        if name in self.renamed:
            return Suggestion((self.renamed[name],), is_renamed=True)
        close = similar_names(name, self.names, lenient=self.is_complete)
        if not self.is_complete:
            close = [known for known in close if not _is_variant(name, known)]
        if not close:
            return Suggestion(self._guesses(name))
        is_safe = len(close) == 1 and _digits(close[0]) == _digits(name)
        return Suggestion(tuple(close), is_safe)

    def diagnose(self, name: str, *, doubt: Unknown) -> Suggestion:
        """Like `suggest`, but raise `doubt` if the name may be valid: it is no typo, and the list is not complete."""
        suggestion = self.suggest(name)
        if not (suggestion.names or self.is_complete):
            raise doubt
        return suggestion

    def _guesses(self, name: str) -> tuple[str, ...]:
        """Return what may be meant by a name that is no typo. A guess is never safe enough for an edit."""
        without_number = name.rstrip("0123456789")
        if self.may_add_number and without_number != name and without_number in self.names:
            return (without_number,)
        if self.may_abbreviate:
            found = [known for known in self.names if known.startswith(name) or _spells_out(name, known)]
            if len(found) == 1:
                return (found[0],)
        return ()


def _spells_out(name: str, known: str) -> bool:
    return name.startswith(known) and name.removeprefix(known).isalpha()


def _is_variant(name: str, known: str) -> bool:
    """Return whether a name looks like a new class that is named after a known one, such as RTDETRHead."""
    if _digits(name) != _digits(known):
        return True
    addition = name.replace(known, "", 1)
    return known in name and not addition.islower()


def _digits(name: str) -> list[str]:
    return re.findall(r"\d", name)
