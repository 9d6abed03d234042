"""The `detcheck` fixture, and a test for each config.

pytest loads this module in every run, so it imports the rest of detcheck only when that is needed. It must also load
in old versions of pytest.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any, cast

import pytest

if TYPE_CHECKING:
    from detcheck.pytest_plugin.fixture import Detcheck

_FIXTURE = "detcheck-fixture"
COVERAGE_ATTRIBUTE = "detcheck_coverage"  # the attribute of a test report that has the coverage


class _OwnModules:
    """An import finder that has Python load detcheck's modules in the usual way, from their installed bytecode.

    pytest takes every module of a plugin's package for test code, and compiles it again to rewrite its asserts. That
    takes longer than a small check, in every run if the environment is read-only, and its own cache is slow to load.
    """

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("detcheck.") else None


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    finder = _OwnModules()
    sys.meta_path.insert(0, finder)

    def remove_finder() -> None:
        if finder in sys.meta_path:  # a test may have replaced the list
            sys.meta_path.remove(finder)

    early_config.add_cleanup(remove_finder)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("detcheck")
    group.addoption("--detcheck", action="store_true", help="Run a test for each training config in the given paths.")
    group.addoption("--detcheck-no-data", action="store_true", help="Do not open datasets or weights.")
    group.addoption("--detcheck-smoke", action="store_true", help="Also start a short real run. This runs your code.")
    group.addoption("--detcheck-strict", action="store_true", default=None, help="Also fail on detcheck's warnings.")
    group.addoption(
        "--detcheck-no-strict",
        action="store_false",
        dest="detcheck_strict",
        default=None,
        help="Do not fail on warnings, even if the settings say strict.",
    )
    parser.addini("detcheck_configs", "Training configs, or folders of them, to run a test for.", type="args")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "detcheck: the test of a training config.")
    if config.getoption("detcheck_smoke") and "--detcheck-smoke" not in config.invocation_params.args:
        raise pytest.UsageError("detcheck: --detcheck-smoke runs your code, so it must be on the command line")
    if config.getoption("detcheck") or config.getini("detcheck_configs"):
        from detcheck.pytest_plugin.collection import Collection

        config.pluginmanager.register(Collection(config, _shared(config)), "detcheck-collection")


def pytest_terminal_summary(terminalreporter: Any) -> None:
    reports = [report for reports in terminalreporter.stats.values() for report in reports]
    records = [record for report in reports for record in getattr(report, COVERAGE_ATTRIBUTE, ())]
    if records:
        from detcheck.pytest_plugin.summary import summary_lines

        terminalreporter.section("detcheck")
        for line in summary_lines(records):
            terminalreporter.write_line(line)


@pytest.fixture(scope="session")
def detcheck(request: pytest.FixtureRequest) -> Detcheck:
    """Check training configs, for example with `detcheck.assert_clean("configs/mine.yml")`."""
    return _shared(request.config)


def _shared(config: pytest.Config) -> Detcheck:
    """Return the one instance that the fixture and the collected tests share, so that datasets are read once."""
    if not config.pluginmanager.has_plugin(_FIXTURE):
        from detcheck.utils.memory import rare_collections

        with rare_collections():
            from detcheck.pytest_plugin.fixture import Detcheck

        config.pluginmanager.register(Detcheck(config), _FIXTURE)
    return cast("Detcheck", config.pluginmanager.get_plugin(_FIXTURE))
