"""Checks one config, and combines the results of several configs into a report."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from detcheck.app.config_result import ConfigResult
from detcheck.app.options import Options
from detcheck.app.project import files_of
from detcheck.app.session import Session
from detcheck.app.suppression import without_ignored
from detcheck.config.config import Config
from detcheck.config.nodes import ConfigError, InvalidBaseError
from detcheck.core.errors import NotARun, Unknown, UsageError
from detcheck.core.finding import Finding
from detcheck.core.launch import Launch
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Source
from detcheck.core.skipped import InternalError, Skipped
from detcheck.core.topic import Topic
from detcheck.frameworks import rules_including
from detcheck.frameworks.common.framework import Framework
from detcheck.output.report import CheckError, Report
from detcheck.rules import completeness, engine
from detcheck.rules.classes.incomplete import IncompleteCheck, describe_unchecked_file
from detcheck.rules.config.loading import InvalidBase, UnreadableConfig
from detcheck.rules.presence import has_data, without_data
from detcheck.rules.run import Run
from detcheck.utils.paths import join
from detcheck.utils.records import replace

if TYPE_CHECKING:
    from detcheck.datasets.dataset import Dataset
    from detcheck.snapshot.lookup import RunSnapshot

RunHandler = Callable[[str, list[str], list[Run[Plan]]], None]  # takes a config, its files and its runs


class ConfigChecker(Struct, frozen=True):
    """Resolves one config at a time, and applies the rules to its runs."""

    options: Options
    launch: Launch
    session: Session
    on_runs: RunHandler | None = None  # if given, it is called in place of the rules

    def check(self, framework: Framework, given: Config | str, *, data_only: bool = False) -> ConfigResult:
        """Check a file, or a config that is in memory already. `data_only` is for a data file from a folder search.

        A bug in detcheck becomes an internal error of this config, so that the other configs are still checked.
        """
        path = given if isinstance(given, str) else given.path
        launch = self.options.launch_of(path, self.launch)
        files: list[str] = []
        try:
            config = framework.resolve(path, launch) if isinstance(given, str) else given
            files = files_of(config)
            plans = [framework.dataset_plan(config, launch)] if data_only else framework.plans(config, launch)
            framework.load_checks()
            result, _ = self._apply_rules(path, files, launch, plans)
            if isinstance(given, str):
                result = replace(result, is_standalone=framework.is_standalone(config, launch))
            return self._with_smoke_test(result, framework, config, plans[0], launch) if self.options.smoke else result
        except ConfigError as error:
            finding = _loading_finding(error, path, framework)
            return ConfigResult(path, [*files, error.place.path], [finding], failed_to_load=True)
        except Unknown as unknown:
            if smoke_tested := self._only_smoke_test(framework, path, launch, unknown):
                return smoke_tested
            reason = Skipped.whole_config(path, unknown)
            return ConfigResult(path, files, skip_reason=reason, may_be_run=not isinstance(unknown, NotARun))
        except UsageError:
            raise
        except Exception as error:
            return ConfigResult(path, files, skipped=[Skipped.by_bug(path, "config", InternalError.of(error))])

    def _only_smoke_test(self, framework: Framework, path: str, launch: Launch, why: Unknown) -> ConfigResult | None:
        """Return the result for a script that cannot be analyzed, if it can be run."""
        found = framework.plan_to_run(path, launch) if self.options.smoke and not isinstance(why, NotARun) else None
        if found is None:
            return None
        config, plan = found
        framework.load_checks()
        static = incomplete_result(Skipped.whole_config(path, why), self.options)
        static = replace(static, skip_reason=None, definitions=plan.definitions, environment=plan.environment.summary())
        return self._with_smoke_test(static, framework, config, plan, launch)

    def _with_smoke_test(
        self, static: ConfigResult, framework: Framework, config: Config, plan: Plan, launch: Launch
    ) -> ConfigResult:
        from detcheck.app.smoke.merge import SmokeCheck

        check_plans = partial(self._apply_rules, static.path, list(static.files), launch)
        try:
            return SmokeCheck(static, self.options, check_plans).run(framework, config, plan)
        except Exception as error:
            bug = Skipped.by_bug(static.path, Topic.SMOKE.label, InternalError.of(error))
            return replace(static, skipped=[*static.skipped, bug])

    def _apply_rules(
        self, path: str, files: list[str], launch: Launch, plans: Sequence[Plan]
    ) -> tuple[ConfigResult, list[Run[Plan]]]:
        facts = self.session.facts(self.options, launch, plans) if self.options.data else None
        runs = [Run(plan, facts, self._snapshot_for(plan, files)) for plan in plans]
        if self.on_runs:
            self.on_runs(path, files, runs)
            return ConfigResult(path, files), runs
        if self.options.data == "auto" and not has_data(runs):
            runs = [without_data(run) for run in runs]
        result = engine.apply(runs, self.options.ignored)
        shown = without_ignored(result.findings, self.options.project)
        findings = completeness.without_needless_warnings(shown)
        checked = ConfigResult(
            path,
            files,
            findings=completeness.with_one_warning(findings),
            skipped=completeness.mark_explained(result.skipped, result.evidence, findings),
            definitions=plans[0].definitions,
            environment=plans[0].environment.summary(),
            coverage=result.coverage,
            is_label_file=plans[0].is_label_file,
            ignored_count=len(result.findings) - len(shown),
        )
        return checked, runs

    def _snapshot_for(self, plan: Plan, files: list[str]) -> RunSnapshot | None:
        options = self.options
        if options.snapshot is None:
            return None
        from detcheck.snapshot.lookup import RunSnapshot

        is_ordinary = bool(options.data) and options.is_ordinary_run
        should_cover = is_ordinary and options.project.has_config(plan.config, options.snapshot.folder)
        return RunSnapshot(options.snapshot, plan, options.path_sources(files), should_cover=should_cover)


def incomplete_result(reason: Skipped, options: Options) -> ConfigResult:
    """Return the result for a file that the user named and that may be a training run, but could not be analyzed."""
    warnings = [] if IncompleteCheck.name in options.ignored else [describe_unchecked_file(reason)]
    shown = without_ignored(warnings, options.project)
    return ConfigResult(
        reason.config,
        files=[],
        findings=shown,
        skipped=[reason._replace(is_explained=bool(shown))],
        skip_reason=reason,
        ignored_count=len(warnings) - len(shown),
    )


def make_report(
    results: Sequence[ConfigResult],
    skipped_files: Sequence[Skipped],
    options: Options,
    session: Session,
    seconds: float,
) -> Report:
    """Combine the results of the configs that were checked with the list of files that were skipped."""
    findings = [finding for result in results for finding in result.findings]
    rules = rules_including({finding.rule for finding in findings})  # only the workers may have loaded them so far
    datasets = _counted_datasets(session.used)
    return Report(
        findings=findings,
        skipped=[*skipped_files, *(item for result in results for item in result.skipped)],
        configs=[result.path for result in results if result.skip_reason is None],
        frameworks={result.path: result.definitions for result in results if result.definitions},
        environments={result.path: result.environment for result in results if result.environment},
        datasets=len(datasets),
        images=sum(len(dataset.file_names) for dataset in datasets),
        annotations=sum(len(dataset.image) for dataset in datasets),
        seconds=seconds,
        rule_summaries={finding.rule: rules[finding.rule].summary() for finding in findings},
        ignored_count=sum(result.ignored_count for result in results),
        coverage={result.path: result.coverage for result in results},
        smoke={result.path: result.smoke for result in results if result.smoke},
        strict=options.is_strict,
    )


def _counted_datasets(used: Mapping[Source, Dataset]) -> list[Dataset]:
    """Return each dataset once. One that has both objects and label images was read as two, with the same images."""

    def images(source: Source) -> set[str]:
        return {join(source.images, name) for name in used[source].file_names}

    counted = [source for source in used if not source.label_maps]
    with_labels = [source for source in used if source.label_maps and not source.label_maps.objects]
    if with_labels:
        with_objects = set().union(*map(images, counted))
        counted += [source for source in with_labels if not images(source) <= with_objects]
    return list({id(used[source]): used[source] for source in counted if used[source].file_names}.values())


def as_check_error(error: ConfigError, path: str, framework: Framework) -> CheckError:
    """Return the public exception for a config that does not load."""
    return CheckError(Report([_loading_finding(error, path, framework)], configs=[path]))


def _loading_finding(error: ConfigError, path: str, framework: Framework) -> Finding:
    if error.error:
        outcome = framework.outcomes.crashes(error.error)
    else:
        outcome = Outcome(Severity.ERROR, "nothing in this config was checked")
    rule = InvalidBase if isinstance(error, InvalidBaseError) else UnreadableConfig
    return replace(rule.at(error.place, error.message, outcome, fix=error.fix), config=path)
