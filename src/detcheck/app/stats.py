"""`detcheck stats`: measures the datasets of a config or an annotation file, and writes the page that shows them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct

from detcheck.app.check import Checker, NothingChecked
from detcheck.app.discovery import AnyPath, ConfigFinder, existing_path
from detcheck.app.options import Options
from detcheck.app.results import as_check_error
from detcheck.app.session import Session
from detcheck.config.nodes import ConfigError
from detcheck.core.defects import Defect, Table
from detcheck.core.environment import Environment
from detcheck.core.errors import Unknown, UsageError
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Role, Split
from detcheck.core.skipped import Skipped
from detcheck.core.topic import Topic
from detcheck.datasets.dataset import Dataset
from detcheck.datasets.layouts.folder import DatasetFolder
from detcheck.datasets.layouts.subsets import ImagesNotFound, ReadOptions, Subset, reading_errors
from detcheck.datasets.statistics import statistics
from detcheck.datasets.store import Images, Store
from detcheck.environment.locales import locale_encoding
from detcheck.fix.editors import EditError
from detcheck.fix.editors.files import write_atomically
from detcheck.output.fit import fit_fields
from detcheck.output.html.gallery import DefectGroup, Gallery
from detcheck.output.html.page import render_page
from detcheck.output.statistics import Statistics
from detcheck.rules.run import Run, Unusable
from detcheck.rules.split_fit import SplitFit, measure_fit
from detcheck.rules.training.timeline import Timeline, timeline_of
from detcheck.utils.paths import join, near
from detcheck.utils.records import replace
from detcheck.utils.suffixes import has_suffix
from detcheck.utils.text import join_names


class _NamedDataset(Struct, frozen=True):
    name: str
    dataset: Dataset
    locate_image: Callable[[str], str]
    find_defects: Callable[[], Iterator[DefectGroup]]  # only the page needs them
    fit: SplitFit | None = None  # None for an annotation file

    def counts(self) -> dict[str, Any]:
        return {**statistics(self.dataset, self.name), "fit": fit_fields(self.fit) if self.fit else None}


class DatasetStats:
    """Reads the datasets of a config or a folder, or one annotation file. Raises `UsageError` if none can be read."""

    def __init__(self, path: AnyPath, options: Options, session: Session) -> None:
        self._path = existing_path(path)
        self._options = options
        self._session = session
        self._finder = ConfigFinder()
        self._skipped: list[Skipped] = []
        self._runs: list[Run[Plan]] = []
        self._why_no_run: Unknown | None = None
        self._is_config = self._finder.can_read(self._path)
        self._datasets = list(self._read_splits()) if self._is_config else list(self._read_files())
        if not self._datasets:
            reasons = join_names(item.reason_with_step for item in self._skipped) or "it does not name a dataset"
            raise UsageError(f"no dataset of {self._path} could be read: {reasons}")
        self.statistics = Statistics([item.counts() for item in self._datasets], self._skipped)

    def write_page(self, target: str) -> None:
        """Write the HTML page, with the findings of a check if the datasets come from a config."""
        real_target = near(os.path.realpath(target))  # the page is written to where a link leads
        if os.path.exists(real_target) and not has_suffix(real_target, ".html", ".htm"):
            raise UsageError(f"{real_target} exists and is not named .html, so it is not replaced")
        findings_html = None
        if self._is_config:
            with suppress(NothingChecked):  # a fragment has datasets, but no findings
                findings_html = Checker(self._options, self._session).check([self._path]).to_html()
        opens_files = self._options.image_depth is not Images.OFF
        galleries = []
        for item in self._datasets:
            reach = item.fit.reach if item.fit else None
            defects = list(item.find_defects())
            galleries.append(Gallery(item.name, item.dataset, item.locate_image, defects, reach, opens_files))
        fits = [item.fit for item in self._datasets]
        counts = self.statistics.datasets
        page = render_page(self._path, findings_html, counts, self._skipped, galleries, fits, self._timeline())
        try:
            write_atomically(target, page.encode())
        except EditError as error:
            raise UsageError(str(error)) from None

    def _timeline(self) -> Timeline | Unknown | None:
        """Return the timeline of the first run that trains, or the reason why it is not known."""
        try:
            return next(filter(None, map(timeline_of, self._runs)), None)
        except Unknown as unknown:
            return unknown

    def _read_files(self) -> Iterator[_NamedDataset]:
        # Without a config there is no run, so the root in the settings does not apply.
        launch = Options(root=self._options.root, path_map=self._options.path_map, settings=False).launch
        launch = replace(launch, environment=Environment(encoding=locale_encoding(Environment(), launch)))
        store = self._session.facts(self._options, launch).store
        if os.path.isdir(self._path):
            progress = self._options.progress or (lambda *_: None)
            folder = DatasetFolder(self._path, ReadOptions(progress, launch.environment.encoding, self._options.cache))
            if not folder.is_xml_folder:
                yield from self._read_subsets(folder.subsets(), store)
                return
        with reading_errors():
            dataset = store.bare(self._path)
        locate_image = partial(_guess_image_path, self._path, launch.root)
        yield _NamedDataset(self._path, dataset, locate_image, partial(_all_defects, dataset))

    def _read_subsets(self, subsets: Sequence[Subset], store: Store) -> Iterator[_NamedDataset]:
        for subset in sorted(subsets, key=lambda subset: [*Role, None].index(subset.role)):
            try:
                dataset = subset.dataset
            except UsageError as error:
                self._skipped.append(Skipped(self._path, subset.path, str(error)))
                continue
            folder = self._path
            try:
                folder, names = subset.find_images()
                dataset = replace(dataset, file_names=names)
                if store.reads_images:
                    dataset = store.image_reader.inspect(dataset, store.in_folder(os.path.abspath(folder)))
            except ImagesNotFound as error:
                self._skipped.append(Skipped(self._path, Topic.IMAGES.label, str(error)))
            yield _NamedDataset(subset.path, dataset, partial(os.path.join, folder), partial(_all_defects, dataset))

    def _read_splits(self) -> Iterator[_NamedDataset]:
        plan, run_plans = self._plans()
        facts = self._session.facts(self._options, self._options.launch_of(self._path, self._options.launch), [plan])
        run = Run(plan, facts)
        self._runs = [Run(run_plan, facts) for run_plan in run_plans]
        try:
            splits = [split for split in plan.splits if split.role is not Role.TEST]
        except Unknown as unknown:
            raise UsageError(f"no dataset of {self._path} could be read: {unknown.with_step()}") from None
        for split in splits:
            try:
                locate_image = partial(_image_path, plan, split)
                dataset = run.inspected(split)
                find_defects = partial(_run_defects, run, split)
                yield _NamedDataset(split.name, dataset, locate_image, find_defects, self._fit(run, split))
                run.require_all_images(split)
            except Unknown as unknown:
                place = f" ({unknown.cause.place})" if isinstance(unknown, Unusable) else ""
                self._skipped.append(Skipped(self._path, split.name, f"{unknown}{place}", unknown.step))
        reasons = {item.reason for item in self._skipped}
        for gap in plan.unchecked:
            if gap.topic is Topic.ANNOTATIONS and gap.reason not in reasons:  # a dataset that is not among the splits
                self._skipped.append(Skipped(self._path, gap.topic.label, gap.reason, gap.step))

    def _fit(self, run: Run[Plan], split: Split) -> SplitFit | None:
        """Measure a split in the run that reads it. A script may train in one run, and evaluate in another."""
        if self._finder.is_data_file(self._path):
            return None
        if self._why_no_run:
            return SplitFit.not_known(split.role, self._why_no_run)
        if not split.opened:
            for other_run in self._runs:
                for other in other_run.splits(split.role):
                    if other.opened and other.name == split.name:
                        return measure_fit(other_run, other)
        return measure_fit(run, split)

    def _plans(self) -> tuple[Plan, Sequence[Plan]]:
        """Return the plan that has the datasets, and the plans of all runs. A fragment has no run."""
        launch = self._options.launch_of(self._path, self._options.launch)
        framework = self._finder.framework_of(self._path)
        try:
            config = framework.resolve(self._path, launch)
            plan = framework.dataset_plan(config, launch)
            try:
                return plan, framework.plans(config, launch)
            except Unknown as unknown:
                self._why_no_run = unknown
                return plan, []
        except ConfigError as error:
            raise as_check_error(error, self._path, framework) from None
        except Unknown as unknown:
            raise UsageError(f"{self._path} cannot be resolved: {unknown.with_step()}") from None


def _image_path(plan: Plan, split: Split, name: str) -> str:
    return plan.launch.locate(join(split.source.images, name))


def _guess_image_path(annotations: str, root: str, name: str) -> str:
    """An annotation file does not say where its images are, so try the usual layouts."""
    folder, file = os.path.split(annotations)
    stem = os.path.splitext(file)[0].removeprefix("instances_")
    tops = [root] if root else [folder, os.path.join(folder, os.pardir)]
    candidates = [os.path.join(top, inner, name) for top in tops for inner in ("", "images", stem, f"images/{stem}")]
    return next(filter(os.path.isfile, candidates), candidates[0])


def _all_defects(dataset: Dataset) -> Iterator[DefectGroup]:
    for defect in Defect:
        if not defect.fix:
            continue
        rows = np.flatnonzero(dataset.has(defect))
        if len(rows):
            yield DefectGroup(None, defect.table, defect.text, rows)


def _run_defects(run: Run[Plan], split: Split) -> Iterator[DefectGroup]:
    """Yield the defects that affect this run or, if that is not known, all defects."""
    try:
        loaded = run.loaded(split)
    except Unknown:
        yield from _all_defects(run.inspected(split))
        return
    for defect, hit in loaded.hits.items():
        yield DefectGroup(hit.reaction.outcome, defect.table, defect.text, hit.rows)
    with suppress(Unknown):  # the findings on the same page give the reason
        yield from _classes_out_of_range(run, split)


def _classes_out_of_range(run: Run[Plan], split: Split) -> Iterator[DefectGroup]:
    head = run.plan.head
    if head is None:
        return
    loaded = run.loaded(split)
    label_by_category = np.array([*run.labels(split), -1])  # the last entry is for the category index -1
    labels = label_by_category[loaded.dataset.category]
    too_high = loaded.annotations & (labels >= head.classes.value)
    if too_high.any():
        outcome = head.if_too_few(split.role, int(labels[too_high].max()))
        yield DefectGroup(outcome, Table.ANNOTATION, "a class index >= the number of classes", np.flatnonzero(too_high))
