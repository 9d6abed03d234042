"""Checks a large number of configs in worker processes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from detcheck.app.config_result import ConfigResult
from detcheck.app.discovery import ConfigFinder
from detcheck.app.options import Options
from detcheck.app.results import ConfigChecker
from detcheck.app.session import Session
from detcheck.core.launch import Launch
from detcheck.rules.checks import load_shared_checks
from detcheck.utils.records import replace
from detcheck.utils.suffixes import PYTHON_SUFFIXES, YAML_SUFFIXES, has_suffix
from detcheck.utils.workers.pool import Workers

PARALLEL_THRESHOLD = 150  # configs
_COST_OF_PYTHON = 4  # a Python file counts as this many configs
_CONFIGS_PER_JOB = 8


@dataclass(frozen=True)
class _Batch:
    """What all jobs of one check have in common."""

    identity: bytes
    options: Options = field(compare=False)
    launch: Launch = field(compare=False)


def check_in_workers(paths: Sequence[str], options: Options, launch: Launch) -> dict[str, ConfigResult]:
    """Return the results of those configs that are faster to check in workers. The caller checks the others.

    Workers are used only without data, because each worker would read the same datasets again.
    """
    if options.data:
        return {}
    paths = [path for path in paths if has_suffix(path, *YAML_SUFFIXES, *PYTHON_SUFFIXES)]
    if sum(_COST_OF_PYTHON if has_suffix(path, *PYTHON_SUFFIXES) else 1 for path in paths) <= PARALLEL_THRESHOLD:
        return {}
    # The report needs the rules too, and forked workers share what is imported before they start.
    load_shared_checks()
    ConfigFinder().framework_of(paths[0]).load_checks()
    with Workers(large=True) as workers:
        if not workers.count:
            return {}
        batch = _Batch(os.urandom(16), replace(options, progress=None), launch)
        jobs = ((batch, paths[start : start + _CONFIGS_PER_JOB]) for start in range(0, len(paths), _CONFIGS_PER_JOB))
        return {result.path: result for results in workers.map(_run_job, jobs) for result in results}


def _run_job(batch: _Batch, paths: Sequence[str]) -> list[ConfigResult]:
    finder = _finder_for(batch)
    checker = ConfigChecker(batch.options, batch.launch, Session())
    return [checker.check(finder.framework_of(path), path) for path in paths]


@lru_cache(1)
def _finder_for(_batch: _Batch) -> ConfigFinder:
    """A worker keeps its frameworks from job to job, because they cache the base configs that they have read."""
    return ConfigFinder()
