"""The exceptions that all layers use."""

from __future__ import annotations

from detcheck.core.place import Place


class Unknown(Exception):
    """Raised on reading something that cannot be known. The engine lists the check as not checked, with this reason.

    `step` is what the user can do to get it checked, such as "pass --framework-path DIR".
    """

    def __init__(self, reason: str, *, step: str = "") -> None:
        super().__init__(reason)
        self.step = step

    def with_step(self) -> str:
        return f"{self}; {self.step}" if self.step else str(self)


class NotARun(Unknown):
    """The file is understood, but is not trained by itself. An example is a fragment of a config."""


class NotApplicable(Unknown):
    """Raised on reading a setting that does not exist or has the wrong type. A constraint on it is then left out."""


class NeedsData(Unknown):
    """Raised on reading a dataset or weights that may not be opened, unless a snapshot has the answer."""

    def __init__(self, *, has_snapshot: bool) -> None:
        reason = "--no-data opens no dataset and no weights"
        if has_snapshot:
            reason = "the data was not opened, and detcheck.lock has only a summary of it"
        super().__init__(reason, step="check where the data is" if has_snapshot else "run without it where the data is")


class Unparsable(Exception):
    """A dataset or weights file that no loader can parse. `error` is what Python's own readers raise for it."""

    def __init__(self, place: Place, message: str, error: str, fix: str = "") -> None:
        super().__init__(place, message, error, fix)
        self.place = place
        self.message = message
        self.error = error
        self.fix = fix

    @classmethod
    def from_os(cls, path: str, error: OSError) -> Unparsable:
        return cls(Place(path), f"cannot be read: {error.strerror}", f"{type(error).__name__}: {error}")

    @classmethod
    def from_encoding(cls, place: Place, error: UnicodeDecodeError) -> Unparsable:
        raised = f"UnicodeDecodeError: 'utf-8' codec can't decode byte {error.object[error.start]:#x}"
        return cls(place, "is not in the UTF-8 encoding", raised, "save the file as UTF-8")


class UsageError(ValueError):
    """Nothing could be checked, because of an invalid option, a missing file, or no training config."""


class CheckWarning(UserWarning):
    """A finding with the severity warning, as it appears in pytest's summary."""
