"""What the readers of training commands share. A command is never run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from detcheck.findings import UsageError
from detcheck.words import near_miss


def refuse_slips(options: Iterable[str], flags: Sequence[str]) -> None:
    """A script may have options of its own, but one that is nearly a known flag was meant to be it."""
    for flag in (option.partition("=")[0] for option in options):
        if meant := near_miss(flag, flags):
            raise UsageError(f"the training command has {flag}; did you mean {meant}?")
