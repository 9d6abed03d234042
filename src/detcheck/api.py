"""The public Python functions: `check`, `resolve` and `stats`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from detcheck.app.check import Checker, Target
from detcheck.app.discovery import AnyPath, ConfigFinder
from detcheck.app.options import SMOKE_TIMEOUT, Datasets, Options
from detcheck.app.results import as_check_error
from detcheck.app.session import Session
from detcheck.config.nodes import ConfigError
from detcheck.core.errors import CheckWarning, Unknown, UsageError
from detcheck.core.finding import Finding
from detcheck.core.outcome import Severity
from detcheck.core.progress import Progress
from detcheck.core.skipped import Skipped
from detcheck.output.report import CheckError, Report

if TYPE_CHECKING:
    from detcheck.output.resolution import Resolution
    from detcheck.output.statistics import Statistics

__all__ = [
    "CheckError",
    "CheckWarning",
    "Finding",
    "Report",
    "Severity",
    "UsageError",
    "check",
    "resolve",
    "resolve_all",
    "stats",
]


def check(
    *paths: Target,
    command: Sequence[AnyPath] = (),
    overrides: Sequence[str] = (),
    mode: str | None = None,
    root: AnyPath | None = None,
    path_map: Mapping[str, str] | None = None,
    framework_path: AnyPath | None = None,
    python: AnyPath | None = None,
    datasets: Datasets | None = None,
    data: bool | Literal["auto"] = True,
    images: str = "auto",
    ignore: Sequence[str] = (),
    cache: bool = True,
    progress: Progress | None = None,
    settings: AnyPath | bool = True,
    changed: bool = False,
    smoke: bool = False,
    smoke_timeout: float = SMOKE_TIMEOUT,
) -> Report:
    """Check training configs against their datasets and weights, and return the report.

    Each path is a config, a folder of configs, or a cfg object. Without paths, the config of the training
    `command` is checked, or else the whole project. `docs/python.md` describes the keyword arguments.

    Raise `UsageError` if nothing could be checked.
    """
    options = Options(
        command=command,
        overrides=overrides,
        mode=mode,
        root=root,
        path_map=path_map,
        framework_path=framework_path,
        python=python,
        datasets=datasets,
        data=data,
        images=images,
        ignore=ignore,
        cache=cache,
        progress=progress,
        settings=settings,
        changed=changed,
        smoke=smoke,
        smoke_timeout=smoke_timeout,
    )
    with Session() as session:
        return Checker(options, session).check(paths)


def resolve(
    path: AnyPath,
    *,
    overrides: Sequence[str] = (),
    path_map: Mapping[str, str] | None = None,
    framework_path: AnyPath | None = None,
    python: AnyPath | None = None,
    settings: AnyPath | bool = True,
) -> Resolution:
    """Return a config, or a fragment of one, with its bases and overrides merged.

    Raise `CheckError` if it does not load.
    """
    if os.path.isdir(path):
        raise UsageError(f"{os.fspath(path)} is a folder, and resolve takes one file")
    options = Options(
        overrides=overrides, path_map=path_map, framework_path=framework_path, python=python, settings=settings
    )
    found = next(resolve_all([path], options))
    if isinstance(found, CheckError):
        raise found
    return found


def resolve_all(
    paths: Iterable[AnyPath], options: Options, on_skip: Callable[[Skipped], None] | None = None
) -> Iterator[Resolution | CheckError]:
    """Resolve each file. If a file was found in a folder and cannot be analyzed, pass it to `on_skip` and continue."""
    from detcheck.output.resolution import Resolution

    finder = ConfigFinder(options.project.excludes)
    for path in finder.configs_in(paths):
        framework = finder.framework_of(path)
        try:
            yield Resolution(framework.resolve(path, options.launch_of(path, options.launch)))
        except ConfigError as error:
            yield as_check_error(error, path, framework)
        except Unknown as unknown:
            if finder.is_named(path) or on_skip is None:
                raise UsageError(f"{path} cannot be resolved: {unknown.with_step()}") from None
            on_skip(Skipped.whole_config(path, unknown))


def stats(
    path: AnyPath,
    *,
    overrides: Sequence[str] = (),
    root: AnyPath | None = None,
    path_map: Mapping[str, str] | None = None,
    framework_path: AnyPath | None = None,
    python: AnyPath | None = None,
    datasets: Datasets | None = None,
    images: str = "auto",
    cache: bool = True,
    progress: Progress | None = None,
    settings: AnyPath | bool = True,
    html: AnyPath | None = None,
) -> Statistics:
    """Return statistics for the datasets of a config, or for an annotation file.

    If `html` is given, also write a page with the statistics, the findings and example images to that file.
    """
    from detcheck.app.stats import DatasetStats  # it imports NumPy

    options = Options(
        overrides=overrides,
        root=root,
        path_map=path_map,
        framework_path=framework_path,
        python=python,
        datasets=datasets,
        images=images,
        cache=cache,
        progress=progress,
        settings=settings,
    )
    with Session() as session:
        dataset_stats = DatasetStats(path, options, session)
        if html is not None:
            dataset_stats.write_page(os.fspath(html))
        return dataset_stats.statistics
