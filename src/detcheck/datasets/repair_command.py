"""The `detcheck repair` command that a message suggests."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import count

from detcheck.datasets.path_hints.path_maps import shell_word


def repair_command(files: Sequence[str], options: Sequence[str] = ()) -> str:
    """Return the command that repairs some files, with an output that does not exist yet."""
    folder = os.path.dirname(files[0])
    if len({os.path.dirname(file) for file in files}) > 1:
        folder = os.path.dirname(folder)  # each split has a folder of its own
    if not os.access(folder or os.curdir, os.W_OK):  # as on Kaggle
        folder = ""
    if len(files) == 1:
        stem, _ = os.path.splitext(os.path.basename(files[0]))
        name, suffix = f"{stem.removesuffix('.repaired')}.repaired", ".json"
    else:
        name, suffix = "repaired", ""
    names = (os.path.join(folder, f"{name}{f'-{number}' if number > 1 else ''}{suffix}") for number in count(1))
    output = next(path for path in names if not os.path.lexists(path))
    sources = [os.path.join(os.curdir, file) if file.startswith("-") else file for file in files]
    return " ".join(map(shell_word, ["detcheck", "repair", *sources, *options, "--output", output]))
