"""Adds to the finding on a missing path the files that may have been meant, and the edit if there is only one."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from detcheck.core.edit import Assign
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Severity
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Input
from detcheck.core.plan.splits import Role, Split
from detcheck.datasets.path_hints.missing import has_backslashes
from detcheck.rules.run import Run
from detcheck.utils import paths
from detcheck.utils.records import replace
from detcheck.utils.text import join_names, quote

if TYPE_CHECKING:
    from detcheck.datasets.path_hints.listing import Listing

_SAMPLED_IMAGES = 3


def with_candidates(finding: Finding, run: Run[Plan], missing: Input, split: Split | None = None) -> Finding:
    """Return the finding with its candidates. `split` is None for weights."""
    if not missing.path or missing.setting.value == "None" or finding.severity is not Severity.ERROR:
        return finding
    from detcheck.datasets.path_hints.candidates import Wanted, find_candidates
    from detcheck.datasets.path_hints.listing import list_folder

    def list_once(folder: Path) -> Listing:
        if folder not in run.facts.listings:
            run.facts.listings[folder] = list_folder(folder)
        return run.facts.listings[folder]

    wanted = Wanted(missing)
    if split:
        wanted = Wanted(missing, split.role, _content_of(run, split, missing), _files_of_other_roles(run, split))
    found = find_candidates(wanted, run.plan, list_once)
    edit = Assign(missing.setting, found.value) if found.value else None
    shown = [path.removesuffix(".index") for path in found.paths]
    # Backslashes are the cause, which a list of candidates would hide.
    if all(path in finding.fix for path in shown) or (not edit and has_backslashes(missing.path)):
        return replace(finding, edit=edit)
    name = missing.setting.name
    if found.value:
        fix = f"set {name} to {quote(found.value, 200)}"
    elif len(shown) == 1:
        fix = f"{shown[0]} exists; if that is what you meant, correct {name}"
    else:
        fix = f"correct {name}; it may mean {join_names(shown, 5, last='or')}"
    return replace(finding, fix=fix, edit=edit)


def _content_of(run: Run[Plan], split: Split, folder: Input) -> list[str]:
    """Return some paths that the run expects in a missing folder: its other inputs, or else its first images."""
    if not folder.is_folder:
        return []
    inside = [needed for needed in split.inputs if needed.path.startswith(paths.join(folder.path, ""))]
    inside = [needed for needed in inside if not needed.is_folder] or inside
    if names := [os.path.relpath(needed.path, folder.path) for needed in inside if needed.path != folder.path]:
        return names
    with suppress(Unknown):
        if split.source.images == folder.path:
            names = list(run.dataset(split).file_names[:_SAMPLED_IMAGES])
    return [name for name in names if name and not paths.is_absolute(name)]


def _files_of_other_roles(run: Run[Plan], split: Split) -> list[str]:
    """Prediction often takes its class names from the file of another split, so that is not excluded for it."""
    found: list[str] = []
    for other in run.plan.splits:
        if {split.role, other.role} == {Role.TRAIN, Role.EVAL}:
            with suppress(Unknown):
                found += other.files.annotations if other.files else ()
    return found
