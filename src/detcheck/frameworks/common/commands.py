"""Splits a training command into words, and checks its flags. The command is never run."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Sequence

from detcheck.core.errors import UsageError
from detcheck.core.vocabulary import Vocabulary
from detcheck.utils.patterns import regex

_POSIX_QUOTED = regex(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\[^\w.]""", re.DOTALL)
# In a POSIX shell, nobody escapes a letter, or continues a line with ^ or a backtick.
_WINDOWS_SIGN = regex(r"\\[\w.]|\s[\^`]\r?\n")
_CONTINUATION = regex(r"\s[\\^`]\r?\n")
# Single quotes are removed only around a whole word or value. cmd keeps the others, as in O'Brien or ('train',).
_WINDOWS_WORD = regex(
    r"""(?P<key>[^\s'"=]+=)?'(?P<literal>(?:[^']|'')*)'(?!\S)|(?:\\[\\"]|"(?:\\[\\"]|[^"])*"?|\S)+""",
)
_WINDOWS_QUOTE = regex(r'(\\*)"')


def split_command(command: str) -> list[str]:
    """Split a command into words, as the shell that it was written for does."""
    if os.name == "nt":
        return _split_for_windows(command)
    if _WINDOWS_SIGN.search(_POSIX_QUOTED.sub("_", command)):
        # The paths are opened on this system, so they need slashes. Only a network share keeps its backslashes.
        return [word if "\\\\" in word else word.replace("\\", "/") for word in _split_for_windows(command)]
    try:
        return shlex.split(_CONTINUATION.sub(" ", command))
    except ValueError as error:
        raise UsageError(f"the training command: {error}") from None


def _split_for_windows(command: str) -> list[str]:
    words = []
    for word in _WINDOWS_WORD.finditer(_CONTINUATION.sub(" ", command)):
        if word["literal"] is not None:
            words.append((word["key"] or "") + word["literal"].replace("''", "'"))
            continue
        quotes = [backslashes for backslashes in _WINDOWS_QUOTE.findall(word[0]) if len(backslashes) % 2 == 0]
        opens_single_quote = word[0].startswith("'") and word[0].count("'") == 1
        if len(quotes) % 2 or opens_single_quote:
            raise UsageError("the training command: No closing quotation")
        words.append(_WINDOWS_QUOTE.sub(_unquoted, word[0]))
    return words


def _unquoted(quote: re.Match[str]) -> str:
    """Unescape a double quote. Two backslashes before it stand for one, and a single one keeps the quote."""
    pairs, is_escaped = divmod(len(quote[1]), 2)
    return "\\" * pairs + ('"' if is_escaped else "")


def reject_misspelled_flags(options: Iterable[str], flags: Sequence[str]) -> None:
    """Raise `UsageError` for an option that looks like a typo of a known flag. A script may have other options."""
    known = Vocabulary(flags, is_complete=False)
    for option in options:
        flag = option.partition("=")[0]
        suggestion = known.suggest(flag)
        if suggestion.names:
            raise UsageError(f"the training command has {flag}; {suggestion.fix}")
