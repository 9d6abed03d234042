"""A test for each training config, under `--detcheck` or `detcheck_configs`."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from detcheck.app.check import Checker
from detcheck.core.errors import CheckWarning, UsageError
from detcheck.core.skipped import Skipped, first_reasons
from detcheck.output.terminal import safe
from detcheck.pytest_plugin.fixture import Detcheck
from detcheck.utils.paths import is_within, near
from detcheck.utils.suffixes import has_suffix


class Collection:
    """Collects the configs in the paths on the command line or, if there are no paths, the configured ones."""

    def __init__(self, config: pytest.Config, detcheck: Detcheck) -> None:
        self._config = config
        self._detcheck = detcheck
        folder = config.inipath.parent if config.inipath else config.rootpath
        self._listed = [Path(os.path.normpath(folder / name)) for name in config.getini("detcheck_configs")]
        self._has_paths = bool(config.getoption("file_or_dir"))
        self._collected: list[ConfigFile] = []
        self._listings: dict[Path, set[str]] = {}

    @cached_property
    def _checker(self) -> Checker:
        return self._detcheck.checker()

    def pytest_sessionstart(self) -> None:
        with _as_usage_error():
            self._checker.options.validate()
            if missing := [path for path in self._listed if not path.exists()]:
                raise UsageError(f"detcheck_configs has {missing[0]}, which does not exist")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Generator[None, Any, None]:
        """Replace pytest's own collector, which would run a training script by importing it."""
        outcome = yield
        is_wanted = self._config.getoption("detcheck") or any(is_within(file_path, path) for path in self._listed)
        if not (self._has_paths and is_wanted):
            return
        is_named = parent.session.isinitpath(file_path)
        if self._is_test(file_path) or not (is_named or self._is_in_search(file_path, parent.session)):
            return
        if is_named and has_suffix(file_path.name, ".py"):
            file: ConfigFile | None = self._file(parent, file_path)
        else:
            file = self._file_if_config(parent, file_path)
        if file:
            self._collected.append(file)
            outcome.force_result([file])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        if self._has_paths:
            # If the option comes from addopts, it is normal that the paths have only ordinary tests.
            if "--detcheck" in self._config.invocation_params.args:
                _require_a_config(self._collected, "no training config was found in these paths")
            return
        with _as_usage_error():
            if self._listed:
                found = self._checker.finder.configs_in(self._listed)
            else:
                found = self._checker.project.configs(str(self._config.rootpath))
            paths = [Path(os.path.abspath(name)) for name in found]
            candidates = [self._file_if_config(session, path) for path in paths if not self._is_test(path)]
            files = {file.path: file for file in candidates if file}
        _require_a_config(list(files.values()), "no training config was found")
        for unreadable in self._checker.finder.unreadable.values():
            path = Path(os.path.abspath(unreadable.config))
            files.setdefault(path, self._file(session, path, unreadable))
        items += (item for file in files.values() for item in session.genitems(file))

    def _is_in_search(self, path: Path, session: pytest.Session) -> bool:
        """Return whether detcheck's own search of the folders on the command line would reach this file."""
        if not self._checker.finder.can_read(str(path)):
            return False
        folder = next((folder for folder in path.parents if session.isinitpath(folder)), None)
        if folder is None:
            return self._checker.project.contains(near(path))
        if folder not in self._listings:
            self._listings[folder] = set(map(os.path.abspath, self._checker.finder.listing(near(folder)).files))
        return str(path) in self._listings[folder]

    def _file_if_config(self, parent: pytest.Collector, path: Path) -> ConfigFile | None:
        """Return the collector for a training config. A possible config that cannot be checked gets a skipped test."""
        with _as_usage_error():
            if self._checker.is_training_config(near(path)):
                return self._file(parent, path)
            skipped = self._checker.why_not_checked(near(path))
        return self._file(parent, path, skipped) if skipped else None

    def _is_test(self, path: Path) -> bool:
        names = ["conftest.py", *self._config.getini("python_files")]
        return path.suffix == ".py" and any(path.match(name) for name in names)

    def _file(self, parent: pytest.Collector, path: Path, skipped: Skipped | None = None) -> ConfigFile:
        file = ConfigFile.from_parent(parent, path=path)
        file.detcheck = self._detcheck
        file.skipped = skipped
        return file


class ConfigFile(pytest.File):
    detcheck: Detcheck
    skipped: Skipped | None

    def collect(self) -> Iterator[pytest.Item]:
        item = ConfigTest.from_parent(self, name="detcheck")
        item.detcheck = self.detcheck
        item.add_marker("detcheck")
        if self.skipped:
            reason = "; ".join(filter(None, [self.skipped.reason, self.skipped.step]))
            item.add_marker(pytest.mark.skip(reason=safe(f"not checked: {reason}")))
        yield item


class ConfigTest(pytest.Item):
    detcheck: Detcheck

    def runtest(self) -> None:
        root = self.config.rootpath
        self.detcheck.assert_clean(self.path.relative_to(root) if self.path.is_relative_to(root) else self.path)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, CheckWarning):  # under -W error
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"detcheck {safe(near(self.path))}"


def _require_a_config(files: list[ConfigFile], if_none: str) -> None:
    skipped = [file.skipped for file in files if file.skipped]
    if len(skipped) == len(files):
        problem = f"no training config to check: {first_reasons(skipped)}" if skipped else if_none
        raise pytest.UsageError(f"detcheck: {safe(problem)}")


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise pytest.UsageError(f"detcheck: {error}") from None
