"""One check: decides which configs are meant, checks each of them, and returns the report."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

from detcheck.app.batch import check_in_workers
from detcheck.app.config_result import ConfigResult
from detcheck.app.discovery import AnyPath, ConfigFinder, existing_path, is_broken_link
from detcheck.app.options import Options
from detcheck.app.project import Project
from detcheck.app.results import ConfigChecker, RunHandler, incomplete_result, make_report
from detcheck.app.session import Session
from detcheck.config.nodes import ConfigError
from detcheck.core.errors import Unknown, UsageError
from detcheck.core.skipped import Skipped, first_reasons
from detcheck.frameworks import has_config_suffix
from detcheck.frameworks.common.recognition import Unrelated
from detcheck.output.report import Report
from detcheck.utils.memory import rare_collections
from detcheck.utils.records import replace
from detcheck.utils.suffixes import YAML_SUFFIXES, has_suffix

Target = AnyPath | Mapping[Any, Any]  # a config file, a folder, or a config object


def as_target(given: Target) -> Target:
    """Return a path or a mapping. The `Config` of mmengine is neither, but has its content as a dict."""
    if isinstance(given, Mapping) or not hasattr(given, "to_dict"):
        return given
    return dict(given.to_dict())


class NothingChecked(UsageError):
    """None of the files is a training config. `report` gives the reason for each."""

    def __init__(self, report: Report) -> None:
        super().__init__(f"no training config to check: {first_reasons(report.skipped) or 'none was found'}")
        self.report = report


class Checker:
    """Runs one check. It caches the config files that it has read, so every check needs a new instance."""

    def __init__(self, options: Options, session: Session, on_runs: RunHandler | None = None) -> None:
        self.options = options
        self.launch = options.launch
        self.finder = ConfigFinder(options.project.excludes)
        self.project = Project(self.finder, self.launch, options.project)
        self.files: set[str] = set()  # the configs and bases that were read
        self.failed_to_load: set[str] = set()  # configs whose bases are therefore not known
        self._session = session
        self._on_runs = on_runs
        self._results: dict[str, ConfigResult] = {}
        self._included: set[str] = set()  # the real paths of the files that the checked configs include
        self._skipped: dict[str, Skipped] = {}  # files that were not checked, with the reason
        self._possible_runs: set[str] = set()  # the skipped files that may still be training configs

    @rare_collections()
    def check(self, targets: Sequence[Target]) -> Report:
        """Check these targets or, if there are none, the training command or the project.

        Raise `UsageError` if nothing can be checked.
        """
        started = time.perf_counter()
        self._session.begin()
        targets = list(map(as_target, targets))
        if self.options.command:
            targets = [self._read_command(targets)]
        self.launch = replace(self.launch, mode=self.options.run_mode or self.launch.mode)

        paths = [self._existing_path(target) for target in targets if not isinstance(target, Mapping)]
        if self.options.smoke and (not targets or any(map(os.path.isdir, paths))):
            raise UsageError("--smoke runs code, so it needs the name of each file to run, or a training command")
        configs = self._configs_in(paths) if paths or not targets else []
        self.options.validate(map(self.finder.framework_of, configs))
        for target in targets:
            if isinstance(target, Mapping):
                framework, config = self.finder.from_object(target, self.launch)
                self._record(self._config_checker.check(framework, config))
        self._check_files(configs)
        if not (self.options.command or self.options.smoke):
            self._check_includers([path for path in paths if os.path.isfile(path) and self.finder.can_read(path)])
            self._drop_bases()

        report = self._report(time.perf_counter() - started)
        if not (self._results or self.options.changed):
            raise NothingChecked(report)
        return report

    @property
    def unanalyzed(self) -> list[str]:
        """The files of the last check that may be training configs, and could not be analyzed."""
        return [path for path in self._skipped if path in self._possible_runs or path in self.failed_to_load]

    def is_training_config(self, path: str) -> bool:
        """Return whether a check of the file's folder would check this file."""
        return self._classify(path) is True

    def why_not_checked(self, path: str) -> Skipped | None:
        """Return why a check of the file's folder would skip this file, if it could be a training config."""
        answer = self._classify(path)
        return answer if isinstance(answer, Skipped) else None

    def _classify(self, path: str) -> Skipped | bool:
        """Return whether a file is a training config or, if it may be one but cannot be checked, the reason."""
        if not (has_config_suffix(path) and self.finder.is_candidate(path)):
            return self.finder.unreadable.get(path, False)
        if reason := self.finder.skipped_candidates([path]).get(path):
            return reason
        framework = self.finder.framework_of(path)
        launch = self.options.launch_of(path, self.launch)
        try:
            config = framework.resolve(path, launch)
            framework.plans(config, launch)
            return framework.is_standalone(config, launch) or not self.project.includers_of(path)
        except ConfigError as error:
            return self.finder.is_meant_as_config(path) or _unparsable(path, error.message)
        except Unrelated:
            return False
        except Unknown as unknown:
            if self.project.includers_of(path):
                return False
            return Skipped.whole_config(path, unknown)
        except Exception:  # the check of this config will report the internal error
            return True

    @property
    def _config_checker(self) -> ConfigChecker:
        return ConfigChecker(self.options, self.launch, self._session, self._on_runs)

    def _existing_path(self, path: AnyPath) -> str:
        if self.options.changed and is_broken_link(path):
            return os.fspath(path)  # it is listed as not checked, and the other changed files are still checked
        return existing_path(path)

    def _read_command(self, targets: Sequence[Target]) -> str:
        if targets:
            raise UsageError("give either configs or a training command, not both")
        words = self.options.command_words
        config, self.launch = self.finder.read_command(words, replace(self.launch, command=words))
        return config

    def _configs_in(self, paths: list[str]) -> list[str]:
        if not paths and self.options.project.file:
            return self.project.configs()
        if not self.options.changed:
            return self.finder.configs_in(paths)
        if os.path.abspath(self.options.lock_path) in map(os.path.abspath, paths):
            return self.project.configs()
        changed = [path for path in paths if self.project.contains(path)]
        files = self.project.declared(path for path in changed if not os.path.isdir(path))
        found = [path for path in files if self.finder.is_candidate(path)]
        for folder in filter(os.path.isdir, changed):
            found += self.finder.search(folder)
        return list(dict.fromkeys(found))

    def _check_files(self, paths: list[str]) -> None:
        skip_reasons = self.finder.skipped_candidates(paths)
        from_workers = check_in_workers([path for path in paths if path not in skip_reasons], self.options, self.launch)
        for done, path in enumerate(paths, 1):
            if path in skip_reasons:
                self._record(ConfigResult(path, files=[], skip_reason=skip_reasons[path]))
            else:
                self._record(from_workers.get(path) or self._check_file(path))
            if self.options.progress:
                self.options.progress("checking configs", done, len(paths))

    def _check_file(self, path: str) -> ConfigResult:
        framework = self.finder.framework_of(path)
        data_only = framework.is_data_file(path) and not self.finder.is_named(path)
        return self._config_checker.check(framework, path, data_only=data_only)

    def _record(self, result: ConfigResult) -> None:
        path = result.path
        self.files.update([path, *result.files])
        if result.files and not result.failed_to_load:
            self.project.remember_files(path, result.files)
        if result.failed_to_load:
            self.failed_to_load.add(path)
            if self.finder.is_meant_as_config(path):
                self._results[path] = result
            else:
                self._skipped[path] = _unparsable(path, result.findings[0].message)
        elif result.skip_reason is not None:
            self._skipped[path] = result.skip_reason
            if result.may_be_run:
                self._possible_runs.add(path)
        else:
            self._included |= set(map(self.project.real_path, result.files)) - {self.project.real_path(path)}
            self._results[path] = result

    def _check_includers(self, named: list[str]) -> None:
        """Check the configs that include a base that the user has named."""
        is_alone = len(named) == 1  # an editor passes one file; in a list, each config stands for itself
        bases = [
            path
            for path in named
            if self.options.changed or path in self._skipped or (is_alone and self.project.looks_like_base(path))
        ]
        if not bases:
            return
        includers = self.project.includers(bases)
        skipped_before = dict(self._skipped)
        seen = set(map(self.project.real_path, [*self._results, *self._skipped]))
        self._check_files(
            [path for path in self.project.declared(includers) if self.project.real_path(path) not in seen]
        )

        checked = set(map(self.project.real_path, self._results))
        covered: set[str] = set()
        for path, included in includers.items():
            if self.project.real_path(path) in checked:
                covered.update(included)
        self._skipped = {path: reason for path, reason in skipped_before.items() if path not in covered}

    def _drop_bases(self) -> None:
        """Remove the separate results of bases and valid label files. Unless named, they count as part of a config."""
        self._skipped = {path: reason for path, reason in self._skipped.items() if not self._was_included(path)}
        # The definitions tell the frameworks apart.
        with_runs = {result.definitions for result in self._results.values() if not result.is_label_file}
        for path, result in list(self._results.items()):
            if result.failed_to_load or self.finder.is_named(path):
                continue
            if result.is_label_file:
                if result.definitions in with_runs and not result.findings:
                    del self._results[path]
            elif self._was_included(path):
                if not self._is_standalone(path):
                    del self._results[path]
            elif result.findings and self._is_base_of_unchecked_configs(path):
                del self._results[path]
                reason = "it is a base of configs that are not part of this check"
                self._skipped[path] = Skipped(path, "config", reason, "check a config that includes it")

    def _was_included(self, path: str) -> bool:
        return self.project.real_path(path) in self._included

    def _is_base_of_unchecked_configs(self, path: str) -> bool:
        if not has_suffix(path, *YAML_SUFFIXES):  # the search for its includers would analyze every script
            return False
        return not self._is_standalone(path) and bool(self.project.includers_of(path))

    def _is_standalone(self, path: str) -> bool:
        result = self._results[path]
        return result.is_standalone or any(item.is_bug for item in result.skipped)  # a bug must stay in the report

    def _report(self, seconds: float) -> Report:
        results = list(self._results.values())
        skipped_files = list(self.finder.unreadable.values())
        for path, reason in self._skipped.items():
            if self._makes_check_incomplete(path):
                results.append(incomplete_result(reason, self.options))
            else:
                skipped_files.append(reason)
        return make_report(results, skipped_files, self.options, self._session, seconds)

    def _makes_check_incomplete(self, path: str) -> bool:
        """Return whether a skipped file was named by the user and may be a training run.

        If no other file was checked, `NothingChecked` reports it instead.
        """
        if not (self._results and self.options.data):
            return False
        if path not in self._possible_runs or not self.finder.is_named(path):
            return False
        return self.finder.framework_of(path).looks_like_config(path)


def _unparsable(path: str, problem: str) -> Skipped:
    reason = f"it does not parse, and does not look like a training config ({problem})"
    return Skipped(path, "config", reason, "if it is a training config, name the file to see the error")
