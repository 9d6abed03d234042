"""Collects the edits of some findings, and makes them in memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby

from msgspec import Struct, field

from detcheck.core.edit import Assign, Edit, Rename
from detcheck.core.finding import Finding
from detcheck.fix.diff import patch_lines
from detcheck.fix.draft import Draft
from detcheck.fix.editors import EditError
from detcheck.fix.editors.files import TextFile
from detcheck.fix.project import EditableProject
from detcheck.fix.target import ChangePlanner, FileChange, place_of
from detcheck.utils.suffixes import YAML_SUFFIXES, has_suffix
from detcheck.utils.text import quote


class _PlannedEdit(Struct, frozen=True):
    finding: Finding
    edit: Edit
    change: FileChange


class Proposal(Struct):
    """The edits that were made in memory, and those that were rejected."""

    files: dict[str, TextFile] = field(default_factory=dict)  # the edited files, by their real path
    made: list[tuple[Finding, TextFile]] = field(default_factory=list)
    rejected: dict[object, str] = field(default_factory=dict)  # a message for each edit, by `rejection_key`

    def reject(self, finding: Finding, reason: str) -> None:
        self.rejected[rejection_key(finding)] = f"not fixed: {finding.place}: {finding.rule}: {reason}"

    def diff(self) -> Iterator[str]:
        """Yield the lines of a patch with all edits."""
        for file in self.files.values():
            yield from patch_lines(file)

    def messages(self, verb: str) -> list[str]:
        """Return a line for each edit that was made, which starts with `verb`, and for each that was rejected."""
        made = [f"{verb} {file.path}: {_describe(finding.edit)}" for finding, file in self.made if finding.edit]
        return list(dict.fromkeys([*made, *self.rejected.values()]))


def propose(findings: Sequence[Finding], project: EditableProject) -> Proposal:
    """Make the edits of these findings in memory. No file is written."""
    proposal = Proposal()
    planner = ChangePlanner(project)
    real_path: Callable[[str], str] = cache(os.path.realpath)
    by_target: dict[tuple[str, object], list[_PlannedEdit]] = {}
    for finding, edit in sorted(_needed_edits(findings), key=lambda pair: _edit_order(pair[1])):
        try:
            change = planner.plan(edit, finding.config)
        except EditError as error:
            proposal.reject(finding, str(error))
            continue
        target = (real_path(change.path), change.target)
        by_target.setdefault(target, []).append(_PlannedEdit(finding, edit, change))

    drafts: dict[str, Draft] = {}
    # Keys are added only when it is certain which renames have been made.
    for _, targets in groupby(by_target.items(), key=lambda item: _may_add_key(item[1][0].edit)):
        _make([(path, edits) for (path, _), edits in targets], drafts, proposal)
    return proposal


def edit_identity(finding: Finding) -> object:
    """Return a key for the edit of a finding, by which the same problem is recognized in the next check.

    It stays the same if lines move, and if a count that was too low for one run is now too high for another.
    """
    edit = finding.edit
    if edit is None:
        return None
    if isinstance(edit, Rename):
        return finding.config, edit.old, edit.new
    if isinstance(edit.setting.value, int):
        return finding.config, edit.setting.name
    datasets = tuple(dataset.name for dataset in finding.datasets)  # each may have a setting with this name
    return finding.config, edit.setting.name, repr((edit.setting.value, edit.value)), datasets


def rejection_key(finding: Finding) -> object:
    return edit_identity(finding), finding.place.path


def _make(targets: Sequence[tuple[str, list[_PlannedEdit]]], drafts: dict[str, Draft], proposal: Proposal) -> None:
    """Make one change for each target, which is given by the real path of its file and the edits that it serves."""
    renamed = set(_renamed_keys(finding for finding, _ in proposal.made))
    added = []
    for path, edits in targets:
        first = edits[0]
        if _waits_for_rename(first, renamed):
            continue
        try:
            if len({_new_value(planned.edit) for planned in edits}) > 1:
                raise EditError("the runs that use it need different values")
            if path not in drafts:
                drafts[path] = Draft(TextFile.read(first.change.path))
            drafts[path].add(first.change)
        except EditError as error:
            proposal.reject(first.finding, str(error))
        else:
            added.append((path, edits))
            renamed.update(_renamed_keys(planned.finding for planned in edits))

    for path, edits in added:
        draft = drafts[path]
        draft.finish()
        if failure := draft.failures.get(edits[0].change):
            proposal.reject(edits[0].finding, failure)
        else:
            proposal.files[path] = draft.file
            proposal.made += [(planned.finding, draft.file) for planned in edits]


def _renamed_keys(findings: Iterable[Finding]) -> Iterator[tuple[str, str]]:
    """Yield the config and the new name of each rename."""
    return ((finding.config, finding.edit.new) for finding in findings if isinstance(finding.edit, Rename))


def _waits_for_rename(planned: _PlannedEdit, renamed: set[tuple[str, str]]) -> bool:
    """Return whether the key is being renamed from a typo. Its value has not been checked yet, and must be kept."""
    if not isinstance(planned.edit, Assign):
        return False
    return any((planned.finding.config, key) in renamed for key in planned.edit.setting.name.split("."))


def _needed_edits(findings: Sequence[Finding]) -> Iterator[tuple[Finding, Edit]]:
    """Yield each edit, except where the same edit is being made in the base that the value comes from."""
    edits = [(finding, finding.edit) for finding in findings if finding.edit]
    direct = {(place_of(edit), _new_value(edit)) for finding, edit in edits if place_of(edit).path == finding.config}
    for finding, edit in edits:
        place = place_of(edit)
        if place.path == finding.config or (place, _new_value(edit)) not in direct:
            yield finding, edit


def _edit_order(edit: Edit) -> tuple[bool, int, int]:
    """Edit a file from its end, so that earlier positions stay valid. In YAML, rename keys before adding any."""
    place = place_of(edit)
    return _may_add_key(edit), -(place.line or 0), -(place.column or 0)


def _may_add_key(edit: Edit) -> bool:
    return isinstance(edit, Assign) and has_suffix(place_of(edit).path, *YAML_SUFFIXES)


def _new_value(edit: Edit) -> str:
    return repr(edit.new if isinstance(edit, Rename) else edit.value)


def _describe(edit: Edit) -> str:
    if isinstance(edit, Rename):
        return f"{edit.old} becomes {edit.new}"
    return f"{edit.setting.name} becomes {quote(edit.value)}"
