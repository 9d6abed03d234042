"""One check: which configs are meant, and what the rules find in each."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from detcheck.config.nodes import LOADING_RULES, ConfigError
from detcheck.config.resolved import Config
from detcheck.discovery import AnyPath, Finder, existing
from detcheck.findings import Finding, Outcome, Severity, Skipped, Unknown, UsageError
from detcheck.frameworks.base import Framework
from detcheck.memory import rare_collections
from detcheck.options import Options
from detcheck.output.report import Report
from detcheck.project import TEXT_SUFFIXES, Project, files_of
from detcheck.rules import SHARED_RULES, engine
from detcheck.rules.run import Run
from detcheck.shelf import Shelf
from detcheck.silencing import without_silenced
from detcheck.words import listed

Target = AnyPath | Mapping[Any, Any]  # a config, a folder, or a live cfg


class NothingChecked(UsageError):
    """None of the files is a training config. `report` says why, for each."""

    def __init__(self, report: Report) -> None:
        reasons = listed((f"{item.config}: {item.reason}" for item in report.skipped), 2)
        super().__init__(f"no training config to check: {reasons or 'none was found'}")
        self.report = report


class Checker:
    """It keeps the config files that it has read, so each check takes a new one."""

    def __init__(self, options: Options, shelf: Shelf) -> None:
        self.options, self.launch, self._shelf = options, options.launch, shelf
        self.finder = Finder()
        self.project = Project(self.finder, self.launch, options.project)
        self.files: set[str] = set()  # that were read as configs or bases
        self.unresolved: set[str] = set()  # configs whose chain is not known
        self._in_chains: set[str] = set()  # of the configs that were checked
        self._findings: list[Finding] = []
        self._skipped: list[Skipped] = []
        self._checked: dict[str, str | None] = {}  # with where its names were taken from
        self._docs = dict(LOADING_RULES)
        self._passed_over: dict[str, str] = {}  # files that are no training config, with the reason

    @rare_collections()
    def check(self, targets: Sequence[Target]) -> Report:
        started = time.perf_counter()
        self._shelf.begin()
        _ = self.options.ignored, self.options.image_depth  # a slip in these is refused before any work
        if self.options.command:
            targets = [self._read_command(targets)]
        self.launch = replace(self.launch, mode=self.options.run_mode or self.launch.mode)

        paths = [existing(target) for target in targets if not isinstance(target, Mapping)]
        for cfg in (target for target in targets if isinstance(target, Mapping)):
            self._check_one(*self.finder.adopt(cfg, self.launch))
        if paths or not targets:
            self._check_files(self._configs_in(paths))
        if not targets:
            self._forget_bases()
        if not self.options.command:
            self._check_includers([path for path in paths if os.path.isfile(path) and self.finder.reads(path)])

        report = self._report(time.perf_counter() - started)
        if not (self._checked or self.options.changed):
            raise NothingChecked(report)
        return report

    def is_training_config(self, path: str) -> bool:
        """Whether a check of its folder would give a verdict on it."""
        if not (path.endswith(TEXT_SUFFIXES) and self.project.may_be_config(path)):
            return False
        framework, launch = self.finder.framework_of(path), self.options.launch_of(path, self.launch)
        try:
            return bool(framework.plans(framework.resolve(path, launch), launch))
        except ConfigError:
            return self.finder.is_meant_as_config(path)
        except Unknown:
            return False

    def _read_command(self, targets: Sequence[Target]) -> str:
        if targets:
            raise UsageError("give either configs or a training command, not both")
        config, self.launch = self.finder.read_command(self.options.command_words, self.launch)
        return config

    def _configs_in(self, paths: list[str]) -> list[str]:
        if not paths and self.options.project.file:
            return self.project.configs()
        if not self.options.changed:
            return self.finder.configs_in(paths)
        folders = list(filter(os.path.isdir, paths))
        files = [path for path in self.project.declared(paths) if path not in folders]
        return [*filter(self.project.may_be_config, files), *(self.finder.configs_in(folders) if folders else ())]

    def _check_includers(self, named: list[str]) -> None:
        bases = [
            path
            for path in named
            if self.options.changed or path in self._passed_over or self.project.looks_like_base(path)
        ]
        if not bases:
            return
        includers, skipped = self.project.includers(bases), dict(self._passed_over)
        seen = set(map(os.path.realpath, [*self._checked, *skipped]))
        self._check_files([path for path in self.project.declared(includers) if os.path.realpath(path) not in seen])
        checked = set(map(os.path.realpath, self._checked))
        covered = {base for path, held in includers.items() if os.path.realpath(path) in checked for base in held}
        self._passed_over = {path: reason for path, reason in skipped.items() if path not in covered}

    def _forget_bases(self) -> None:
        """They were checked as a part of their configs."""
        self._passed_over = {path: why for path, why in self._passed_over.items() if path not in self._in_chains}

    def _check_files(self, paths: list[str]) -> None:
        for done, path in enumerate(paths, 1):
            self._check_one(self.finder.framework_of(path), path)
            if self.options.progress:
                self.options.progress("checking configs", done, len(paths))

    def _check_one(self, framework: Framework, given: Config | str) -> None:
        path = given if isinstance(given, str) else given.path
        launch = self.options.launch_of(path, self.launch)
        self.files.add(path)
        try:
            config = framework.resolve(path, launch) if isinstance(given, str) else given
            self.files.update(files_of(config))
            plans = framework.plans(config, launch)
        except ConfigError as error:
            self.files.add(error.place.path)
            self.unresolved.add(path)
            if self.finder.is_meant_as_config(path):
                self._findings.append(as_finding(error, path, framework))
                self._checked[path] = None
            else:
                self._passed_over[path] = "it does not parse, and does not look like a training config"
        except Unknown as unknown:
            self._passed_over[path] = str(unknown)
        else:
            facts = self._shelf.facts(self.options, launch, (plan for plan, _ in plans)) if self.options.data else None
            runs = [(Run(plan, facts), [*own, *SHARED_RULES]) for plan, own in plans]
            found, undecided = engine.apply(runs, self.options.ignored)
            self._in_chains.update(files_of(config))
            self._docs |= {rule.name: rule.doc for _, rules in runs for rule in rules}
            self._findings += found
            self._skipped += undecided
            self._checked[path] = plans[0][0].knowledge

    def _report(self, seconds: float) -> Report:
        findings = without_silenced(self._findings)
        datasets = [dataset for dataset in self._shelf.used.values() if dataset.file_names]
        passed_over = self.finder.unlisted | self._passed_over
        return Report(
            findings=findings,
            skipped=[*(Skipped(path, "config", why) for path, why in passed_over.items()), *self._skipped],
            configs=list(self._checked),
            frameworks={path: origin for path, origin in self._checked.items() if origin},
            datasets=len(datasets),
            images=sum(len(dataset.file_names) for dataset in datasets),
            annotations=sum(len(dataset.image) for dataset in datasets),
            seconds=seconds,
            rule_summaries={finding.rule: self._docs[finding.rule].partition("\n")[0] for finding in findings},
            silenced=len(self._findings) - len(findings),
        )


def as_finding(error: ConfigError, config: str, framework: Framework) -> Finding:
    outcome = framework.crash(error.error) if error.error else Outcome(Severity.ERROR, "nothing in it was checked")
    return Finding(error.place, error.message, outcome, error.fix, rule=error.rule, config=config)
