"""Keys that yacs refuses, that nothing reads, or that YAML loses."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice

from detcheck.config.documents import first_bytes
from detcheck.findings import Finding, Outcome, Severity, Unknown
from detcheck.frameworks.detectron2 import keys, refusals
from detcheck.frameworks.detectron2.outcomes import loss
from detcheck.frameworks.detectron2.plan import YacsPlan
from detcheck.frameworks.repeats import repeated_keys
from detcheck.rules.engine import rule
from detcheck.rules.run import Run
from detcheck.words import listed

_MOST_FOLDERS = 300
_MOST_FILES = 2_000
_NOT_THE_PROJECT = ("site-packages", "node_modules", "detectron2", "datasets")


@rule("config")
def unknown_key(run: Run[YacsPlan]) -> Iterator[Finding]:
    """A key is not among Detectron2's defaults.

    In a YAML file or an override it stops the run. Assigned in Python it is accepted, and nothing reads it. Your code
    may add keys, so one that a Python file under the root mentions is not checked, nor are those of a config with
    sections or classes of its own. It is an error if it is a slip of a known key, and otherwise a warning.
    """
    plan = run.plan
    unknown = plan.resolved.unknown
    if unknown and plan.settings.additions:
        raise Unknown(f"code built on Detectron2 may add {listed(unknown)}")
    mentioned = set() if plan.is_live or not unknown else _mentioned(list(unknown), plan.launch.root or ".")
    for name, node in unknown.items():
        meant = keys.meant(name, plan.resolved.defaults)
        if plan.is_live and not meant:
            mentioned.add(name)
        if name in mentioned:
            continue
        outcome = refusals.not_merged(name)
        if plan.is_live:
            outcome = loss("never reads it")
        elif not meant:
            outcome = Outcome(Severity.WARNING, f"unless your code adds it before the merge, {outcome.consequence}")
        yield refusals.no_such_key(name, node.key_place, meant, outcome)
    if mentioned:
        raise Unknown(f"your code may add and read {listed(sorted(mentioned))}")


def _mentioned(names: list[str], root: str) -> set[str]:
    wanted = re.compile(rb"\b(?:%b)\b" % b"|".join(re.escape(name.encode(errors="replace")) for name in names))
    files = islice(_python_files(root), _MOST_FILES)
    return {name.decode() for file in files for name in wanted.findall(first_bytes(file))}


def _python_files(root: str) -> Iterator[str]:
    for parent, folders, names in islice(os.walk(root), _MOST_FOLDERS):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_THE_PROJECT)
        yield from (os.path.join(parent, name) for name in names if name.endswith((".py", ".ipynb")))


@rule("config")
def duplicate_key(run: Run[YacsPlan]) -> Iterator[Finding]:
    """A key is set twice in one mapping. A second `MODEL:` replaces the whole of the first."""
    yield from repeated_keys(run.plan.resolved, loss("keeps only the last"))
