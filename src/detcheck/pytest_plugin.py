"""The `detcheck` fixture."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from detcheck.output.report import Report


Target = str | os.PathLike[str] | Mapping[Any, Any]  # a config, a folder, or a live cfg


class Checker:
    """Takes the options of `detcheck.check`. Paths count from pytest's root folder, wherever pytest is started."""

    def __init__(self, folder: os.PathLike[str]) -> None:
        self._folder = folder

    def check(self, *paths: Target, **options: Any) -> Report:
        from detcheck.api import check

        folder = self._folder if not os.path.samefile(self._folder, os.curdir) else ""
        root = os.path.join(folder, options.pop("root", None) or "")
        if options.get("framework_path"):
            options["framework_path"] = os.path.join(folder, options["framework_path"])
        targets = (options.pop("path_map", None) or {}).items()
        path_map = {prefix: os.path.join(folder, os.path.expanduser(target)) for prefix, target in targets}
        targets_here = (path if isinstance(path, Mapping) else os.path.join(folder, path) for path in paths)
        return check(*targets_here, root=root or None, path_map=path_map, **options)

    def assert_clean(self, *paths: Target, strict: bool = False, **options: Any) -> Report:
        """Fail the test on an error or, under `strict`, on a warning."""
        __tracebackhide__ = True
        from detcheck.findings import UsageError

        try:
            report = self.check(*paths, **options)
        except UsageError as error:
            failure = f"detcheck: {error}"
        else:
            if report.passes(strict=strict):
                return report
            failure = report.to_text()
        pytest.fail(failure, pytrace=False)


@pytest.fixture
def detcheck(request: pytest.FixtureRequest) -> Checker:
    """Checks training configs: `detcheck.assert_clean("configs/mine.yml")`."""
    return Checker(request.config.rootpath)
