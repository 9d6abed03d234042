"""Repairs files in steps. After a step has changed a file, the file is read again and checked.

So each step sees what the earlier ones have revealed: a box can be compared with its image only after its image_id is
repaired. The steps are repeated until none of them changes anything, which is why a second repair changes nothing.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain

from detcheck.core.defects import Defect
from detcheck.core.errors import Unparsable, UsageError
from detcheck.core.progress import Progress
from detcheck.core.repairs import OptIn
from detcheck.datasets.coco.reader import PARALLEL_THRESHOLD
from detcheck.datasets.fingerprint import stamp_of
from detcheck.fix.repair import categories, geometry, ids, removals, values
from detcheck.fix.repair.edits import Edit, Patch, Removal, Tally, patches
from detcheck.fix.repair.file import CocoFile, Copy, Job
from detcheck.fix.repair.outputs import Drafts, plan_copies
from detcheck.fix.repair.report import Report, summarize
from detcheck.fix.repair.verify import WrongRepair, verify
from detcheck.utils.workers.pool import Workers

Step = Callable[[CocoFile, Job], Iterator[Edit]]

_STEPS: Sequence[Step] = (
    values.correct_spelling,
    removals.remove_repetitions,
    ids.separate_ids,
    values.strip_folders,
    geometry.take_sizes,
    geometry.scale_boxes,
    geometry.convert_boxes,
    removals.drop_unusable,
    categories.drop_categories,
    categories.merge_names,
    removals.drop_duplicates,
    geometry.compute_areas,
    categories.share_categories,
)
_MAX_ROUNDS = 8
_MAX_WORKERS = 2  # each takes 50 MB, and all processes together stay below the size of a large file


def repair(
    sources: Sequence[str],
    output: str,
    options: Collection[OptIn] = (),
    image_folders: Sequence[str] = (),
    progress: Progress | None = None,
) -> Report:
    """Write a corrected copy of each COCO file. If it raises `UsageError` or anything else, nothing was written."""
    if {OptIn.NORMALIZED, OptIn.CORNERS, OptIn.CENTERS} <= set(options):
        raise UsageError(f"normalized boxes have one form: give {OptIn.CORNERS.value} or {OptIn.CENTERS.value}")
    copies = plan_copies(sources, output, image_folders)
    stamps = [stamp_of(source, os.stat(source)) for source in sources]
    is_large = sum(map(os.path.getsize, sources)) > PARALLEL_THRESHOLD
    with Drafts() as drafts:
        # The workers start early, so that they are not copies of a process that holds a dataset. They end before a
        # draft is renamed, which Windows refuses while a worker has it open.
        with Workers(large=is_large, most=_MAX_WORKERS) as workers:
            repairer = _Repairer(copies, options, drafts, progress or (lambda *_: None), workers)
            files = repairer.files
            original_categories = [file.dataset.categories for file in files]
            repairer.run()
        finished = {file.copy.output: repairer.draft_of(file) for file in files}
        for source, stamp in zip(sources, stamps, strict=True):
            if stamp_of(source, os.stat(source)) != stamp:
                raise UsageError(f"{source} was changed by another program during the repair")
        report = summarize(Job(files, options), repairer.tallies, original_categories)
        drafts.publish(finished)
    return report


class _Repairer:
    def __init__(
        self, copies: Sequence[Copy], options: Collection[OptIn], drafts: Drafts, progress: Progress, workers: Workers
    ) -> None:
        self.files = [_read_input(copy, progress, workers) for copy in copies]
        self.tallies: list[Tally] = [Counter() for _ in copies]
        self._options = options
        self._drafts = drafts
        self._progress = progress
        self._workers = workers

    def run(self) -> None:
        idle_steps = 0
        for step in [*_STEPS] * _MAX_ROUNDS:
            idle_steps = 0 if self._take(step) else idle_steps + 1
            if idle_steps == len(_STEPS):
                return
        raise WrongRepair("the repairs do not come to an end")

    def draft_of(self, file: CocoFile) -> str:
        """Return the temporary file with the present state, which is a plain copy if nothing was changed."""
        if file.rows.path == file.copy.source:
            return self._drafts.write(file.copy.source, (), file.copy.output)
        return file.rows.path

    def _take(self, step: Step) -> bool:
        """Apply one step to all files, and return whether it has changed any."""
        job = Job(self.files, self._options)
        planned = [list(step(file, job)) for file in self.files]  # first for all, because a step may compare them
        changed = [self._apply(index, edits) for index, edits in enumerate(planned) if edits]
        return any(changed)

    def _apply(self, index: int, edits: Sequence[Edit]) -> bool:
        before = self.files[index]
        tally = self.tallies[index]

        def counted(patch: Patch) -> Patch:
            tally.update(patch.tally)
            return patch

        remaining = patches(before, edits, self._progress, self._workers)
        first = next(remaining, None)
        if first is None:
            return False
        draft = self._drafts.write(before.rows.path, map(counted, chain([first], remaining)), before.copy.output)
        for edit in edits:
            if isinstance(edit, Removal) and len(edit.rows):
                tally[edit.list_name, f"{edit.done}, and got removed"] += len(edit.rows)
        self._drafts.discard(before.rows.path)
        self.files[index] = CocoFile(before.copy, draft, self._progress, self._workers)
        verify(before, self.files[index], edits)
        return True


def _read_input(copy: Copy, progress: Progress, workers: Workers) -> CocoFile:
    try:
        file = CocoFile(copy, copy.source, progress, workers)
    except Unparsable as error:
        raise UsageError(f"{error.place} {error.message}" + (f"; {error.fix}" if error.fix else "")) from None
    if file.dataset.has(Defect.NO_IMAGES).any():
        raise UsageError(f"{copy.source} has {Defect.NO_IMAGES.text}, so it is not a COCO annotation file")
    return file
