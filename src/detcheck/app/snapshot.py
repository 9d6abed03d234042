"""`detcheck snapshot`: records the datasets and weights that the configs of a project use."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct, field

from detcheck.app.check import Checker, Target
from detcheck.app.options import Options
from detcheck.app.session import Session
from detcheck.core.errors import NeedsData, Unknown, UsageError
from detcheck.core.launch import Mode
from detcheck.core.plan.plan import Plan
from detcheck.datasets.store import Images
from detcheck.fix.editors import EditError
from detcheck.fix.editors.files import TextFile, line_end
from detcheck.rules.run import Run
from detcheck.snapshot.lock import MAX_BYTES, DatasetEntry, DatasetKey, Lock, WeightsEntry
from detcheck.snapshot.lookup import RunSnapshot, Snapshot
from detcheck.snapshot.tensors import merged
from detcheck.utils.records import replace
from detcheck.utils.text import plural


class Recording(Struct):
    """The entries for the files that some configs name. An entry is None if its file cannot be read here."""

    old: Snapshot
    datasets: dict[DatasetKey, DatasetEntry | None] = field(default_factory=dict)
    weights: dict[str, WeightsEntry | None] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    names_all_files: bool = True  # if so, an old entry that is not named is no longer needed

    @property
    def has_read_files(self) -> bool:
        return any([*self.datasets.values(), *self.weights.values()])

    def add(self, run: Run[Plan], snapshot: RunSnapshot, *, is_main_run: bool) -> None:
        """Record the files of a run. Only the training itself is expected to find them all."""
        with self._naming(run, is_reported=is_main_run):
            for split in (*(split for split in run.plan.splits if split.has_objects), *run.plan.label_splits):
                with self._naming(run, is_reported=is_main_run and split.opened):
                    key = snapshot.key_of(split)
                    self.datasets.setdefault(key, None)
                    with self._reading(is_reported=is_main_run and split.opened and key not in self.old.datasets):
                        self.datasets[key] = snapshot.summarize(split, run.whole_dataset(split))
        with self._naming(run, is_reported=is_main_run):
            for weights in run.plan.weights:
                with self._naming(run, is_reported=is_main_run):
                    file = snapshot.file_of(weights)
                    earlier = self.weights.setdefault(file, None)
                    with self._reading(is_reported=is_main_run and file not in self.old.weights):
                        entry = snapshot.summarize_weights(weights, run.shapes(weights))
                        self.weights[file] = merged(earlier, entry) if earlier else entry

    @contextmanager
    def _naming(self, run: Run[Plan], *, is_reported: bool) -> Iterator[None]:
        try:
            yield
        except NeedsData:
            pass  # a snapshot never records it
        except Unknown as unknown:
            if is_reported:
                self.names_all_files = False
                self.problems.append(f"{run.plan.config}: {unknown.with_step()}")

    @contextmanager
    def _reading(self, *, is_reported: bool) -> Iterator[None]:
        try:
            yield
        except Unknown as unknown:
            if is_reported:
                self.problems.append(unknown.with_step())

    def lock(self) -> Lock:
        """Return the new lock. A file that cannot be read here keeps its old entry."""
        datasets = {key: entry for key, entry in self.old.datasets.items() if self._keeps(key in self.datasets)}
        datasets.update({key: entry for key, entry in self.datasets.items() if entry})
        weights = {file: entry for file, entry in self.old.weights.items() if self._keeps(file in self.weights)}
        for file, entry in self.weights.items():
            if entry is None:
                continue
            old = weights.get(file)
            if old and old.checksum == entry.checksum and not self.names_all_files:
                weights[file] = merged(old, entry)  # other configs may need the tensors that it has
            else:
                weights[file] = entry
        return Lock.of(datasets.values(), weights.values())

    def _keeps(self, is_named: bool) -> bool:
        return is_named or not self.names_all_files

    def messages(self) -> list[str]:
        """Return a line for each entry, and for each file that got none."""
        lock = self.lock()
        lines = []
        for dataset in lock.datasets:
            verb = _verb(self.old.datasets.get(dataset.key), dataset, was_read=bool(self.datasets.get(dataset.key)))
            counts = [(len(dataset.categories), "category"), (dataset.image_count, "image"), (dataset.box_count, "box")]
            lines.append(f"{verb} {', '.join(dataset.files)}: {', '.join(plural(*count) for count in counts)}")
        for weights in lock.weights:
            verb = _verb(self.old.weights.get(weights.key), weights, was_read=bool(self.weights.get(weights.key)))
            lines.append(f"{verb} {weights.file}: the shapes of {plural(len(weights.shapes), 'tensor')}")
        if self.names_all_files:
            unused = [entry.files[0] for key, entry in self.old.datasets.items() if key not in self.datasets]
            unused += [file for file in self.old.weights if file not in self.weights]
            lines += [f"removed {file}: no config uses it" for file in unused]
        return lines + [f"not recorded: {problem}" for problem in dict.fromkeys(self.problems)]


def _verb(old: object, new: object, *, was_read: bool) -> str:
    if not was_read:
        return "kept without reading"
    if old is None:
        return "added"
    return "unchanged" if old == new else "updated"


def record(targets: Sequence[Target], options: Options) -> Recording:
    """Read the files that these configs use, or those of the whole project. Nothing is written."""
    recording = Recording(options.snapshot or Snapshot(options.lock_path, Lock.of()))
    recording.names_all_files = not targets and options.is_ordinary_run
    if not (targets or options.command or options.project.file):
        targets = [os.curdir]
    # The weights that an evaluation loads are often in another setting than those for training.
    modes = [options.mode] if options.command else [None, Mode.EVAL.value]
    with Session() as session:
        for mode in modes:
            _record_runs(
                recording,
                targets,
                replace(options, mode=mode, images=Images.ALL.value),
                session,
                is_main_run=mode is options.mode,
            )
    return recording


def _record_runs(
    recording: Recording, targets: Sequence[Target], options: Options, session: Session, *, is_main_run: bool
) -> None:
    collected: dict[str, tuple[list[str], list[Run[Plan]]]] = {}
    checker = Checker(options, session, on_runs=lambda path, files, runs: collected.update({path: (files, runs)}))
    try:
        report = checker.check(targets)
    except UsageError:
        if is_main_run:
            raise
        return
    for path in report.configs:
        files, runs = collected.get(path, ([], []))
        for run in runs:
            snapshot = RunSnapshot(recording.old, run.plan, options.path_sources(files), should_cover=True)
            recording.add(run, snapshot, is_main_run=is_main_run)
    if is_main_run:
        for path in [*(path for path in report.configs if path not in collected), *checker.unanalyzed]:
            recording.names_all_files = False
            recording.problems.append(f"{path} cannot be read as a config; run `detcheck {path}` to see why")


def write_snapshot(targets: Sequence[Target], options: Options) -> list[str]:
    """Write the lock, and return messages on what was done. Raise `UsageError` if there is nothing to record."""
    recording = record(targets, options)
    path = options.lock_path
    if not (recording.has_read_files or os.path.exists(path)):
        reason = next(iter(recording.problems), "the configs name none")
        raise UsageError(f"no dataset or weights file could be read, so {path} was not written: {reason}")
    try:
        file = TextFile.read(path)
        file.text = lock_text(recording, file.text)
        summary = f"wrote {path}" if file.is_changed else f"{path} has not changed"
        if file.is_changed:
            file.save()
    except EditError as error:
        raise UsageError(str(error)) from None
    return [*recording.messages(), summary]


def lock_text(recording: Recording, old_text: str) -> str:
    """Return the text of the new lock, with the line endings that git has given the old one."""
    text = recording.lock().to_text().replace("\n", line_end(old_text))
    if len(text.encode()) > MAX_BYTES:
        raise EditError(f"the snapshot would be larger than the limit of {MAX_BYTES:,} bytes")
    return text
