"""`check`, `resolve` and `stats`: the one place that knows the order of the steps."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from typing import TypeVar

from detcheck.config.documents import display_path
from detcheck.config.nodes import LOADING_RULES, ConfigError
from detcheck.datasets.parallel import Workers
from detcheck.datasets.store import Images, Store
from detcheck.findings import Finding, Outcome, Progress, Severity, Skipped, Unknown, Unparsable, UsageError
from detcheck.frameworks import FRAMEWORKS
from detcheck.frameworks.base import Framework
from detcheck.output.report import CheckError, Report
from detcheck.output.resolution import Resolution
from detcheck.output.statistics import Statistics
from detcheck.plan import Launch, Mode, Role
from detcheck.rules import SHARED_RULES, engine
from detcheck.rules.run import Facts, Run, Unusable
from detcheck.words import listed, near_miss, shown

Path = str | os.PathLike[str]
E = TypeVar("E", bound=Enum)


def check(
    *paths: Path,
    command: Sequence[str] = (),
    overrides: Sequence[str] = (),
    mode: str | None = None,
    root: Path | None = None,
    path_map: Mapping[str, str] | None = None,
    framework_path: Path | None = None,
    data: bool = True,
    images: str = "auto",
    ignore: Sequence[str] = (),
    cache: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Check configs, folders of them, or the config of a training `command`.

    Raises `UsageError` if nothing could be checked. `docs/python.md` describes the arguments.
    """
    started = time.perf_counter()
    frameworks = _Frameworks()
    launch = _launch(overrides, root, path_map, framework_path)
    if command:
        if paths:
            raise UsageError("give either configs or a training command, not both")
        config, launch = frameworks.read_command(command, launch)
        paths = (config,)
    launch = replace(launch, mode=_choice(Mode, mode, "mode")) if mode else launch
    ignored = _rule_names(ignore)

    findings: list[Finding] = []
    skipped: list[Skipped] = []
    knowledge: dict[str, str] = {}
    checked: list[str] = []
    configs = frameworks.configs_in(paths)
    with Workers() as workers:
        store = Store(launch, workers, _choice(Images, images, "images"), cache, progress)
        facts = Facts(store) if data else None
        for path in configs:
            framework = frameworks.for_file(path)
            try:
                plan, own_rules = framework.plan(framework.resolve(path, launch), launch)
            except ConfigError as error:
                findings.append(_as_finding(error, path, framework))
            except Unknown as unknown:
                skipped.append(Skipped(path, "config", str(unknown)))
                continue
            else:
                found, undecided = engine.apply([*own_rules, *SHARED_RULES], Run(plan, facts), ignored)
                findings += found
                skipped += undecided
                knowledge[path] = plan.knowledge
            checked.append(path)
            if progress:
                progress("checking configs", len(checked), len(configs))

    report = Report(
        findings=findings,
        skipped=skipped,
        configs=checked,
        frameworks=knowledge,
        datasets=len(store.datasets),
        images=sum(len(dataset.file_names) for dataset in store.datasets),
        annotations=sum(len(dataset.image) for dataset in store.datasets),
        seconds=time.perf_counter() - started,
    )
    if not checked:
        raise NothingChecked(report)
    return report


class NothingChecked(UsageError):
    """None of the files is a training config. `report` says why, for each."""

    def __init__(self, report: Report) -> None:
        reasons = listed((f"{item.config}: {item.reason}" for item in report.skipped), 2)
        super().__init__(f"no training config to check: {reasons}")
        self.report = report


def resolve(path: Path, *, overrides: Sequence[str] = ()) -> Resolution:
    """The effective config of a file, which may be a fragment. Raises `CheckError` if it cannot be resolved."""
    found = next(resolve_all([path], overrides))
    if isinstance(found, CheckError):
        raise found
    return found


def resolve_all(paths: Iterable[Path], overrides: Sequence[str]) -> Iterator[Resolution | CheckError]:
    frameworks, launch = _Frameworks(), _launch(overrides)
    for path in frameworks.configs_in(paths):
        framework = frameworks.for_file(path)
        try:
            yield Resolution(framework.resolve(path, launch))
        except ConfigError as error:
            yield CheckError(Report([_as_finding(error, path, framework)], configs=[path]))


def stats(
    path: Path,
    *,
    overrides: Sequence[str] = (),
    root: Path | None = None,
    path_map: Mapping[str, str] | None = None,
    images: str = "auto",
    cache: bool = True,
    progress: Progress | None = None,
) -> Statistics:
    """Statistics of a config's datasets, or of bare annotations: a COCO file, a VOC list, an XML file or a folder."""
    from detcheck.datasets.statistics import statistics

    frameworks, launch, name = _Frameworks(), _launch(overrides, root, path_map), _existing(path)
    with Workers() as workers:
        store = Store(launch, workers, _choice(Images, images, "images"), cache, progress)
        if not name.endswith(frameworks.suffixes):
            try:
                return Statistics([statistics(store.bare(name), name)])
            except Unparsable as error:
                raise UsageError(f"{error.place}: the file {error.message}") from None
        framework = frameworks.for_file(name)
        try:
            run = Run(framework.datasets(framework.resolve(name, launch), launch), Facts(store))
        except ConfigError as error:
            raise CheckError(Report([_as_finding(error, name, framework)], configs=[name])) from None
        datasets, skipped = [], []
        for split in (split for split in run.plan.splits if split.role is not Role.TEST):
            try:
                datasets.append(statistics(run.inspected(split), split.name))
            except Unknown as unknown:
                place = f" ({unknown.cause.place})" if isinstance(unknown, Unusable) else ""
                skipped.append(Skipped(name, split.name, f"{unknown}{place}"))
    if not datasets:
        reasons = listed(item.reason for item in skipped) or "it names none"
        raise UsageError(f"no dataset of {name} could be read: {reasons}")
    return Statistics(datasets, skipped)


class _Frameworks:
    def __init__(self) -> None:
        self.all = [framework() for framework in FRAMEWORKS]
        self.suffixes = tuple(suffix for framework in self.all for suffix in framework.suffixes)

    def for_file(self, path: str) -> Framework:
        return next(framework for framework in self.all if path.endswith(framework.suffixes))

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch]:
        for framework in self.all:
            if found := framework.read_command(words, launch):
                return found
        raise UsageError("the command names no script with a config, as in: python tools/train.py -c CONFIG")

    def configs_in(self, paths: Iterable[Path]) -> list[str]:
        found: list[str] = []
        for path in map(_existing, paths):
            if os.path.isdir(path):
                found += (file for file in _files_under(path) if file.endswith(self.suffixes))
            elif path.endswith(self.suffixes):
                found.append(path)
            else:
                kinds = " or ".join(self.suffixes)
                raise UsageError(f"{path} is not a config ({kinds}); for an annotation file, use `detcheck stats`")
        if not found:
            raise UsageError("no config was given, and none was found")
        return list(dict.fromkeys(found))


def _files_under(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (os.path.normpath(os.path.join(parent, name)) for name in sorted(names) if not name.startswith("."))
        yield from filter(os.path.isfile, paths)


def _existing(path: Path) -> str:
    name = os.fspath(path)
    if not (os.path.isfile(name) or os.path.isdir(name)):
        raise UsageError(f"{name} is not a regular file" if os.path.exists(name) else f"there is no file {name}")
    return display_path(name)


def _launch(
    overrides: Sequence[str],
    root: Path | None = None,
    path_map: Mapping[str, str] | None = None,
    framework_path: Path | None = None,
) -> Launch:
    if root is not None and not os.path.isdir(root):
        raise UsageError(f"the root {os.fspath(root)} is not a folder")
    return Launch(
        overrides=_several(overrides),
        root=os.fspath(root or ""),
        path_map={prefix: os.fspath(folder) for prefix, folder in (path_map or {}).items()},
        framework_path=None if framework_path is None else os.fspath(framework_path),
    )


def _several(texts: Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _choice(kind: type[E], value: str, name: str) -> E:
    try:
        return kind(value)
    except ValueError:
        raise UsageError(f"{name} is {shown(value)}, but must be one of {listed(one.value for one in kind)}") from None


def _rule_names(names: Sequence[str]) -> set[str]:
    known = {rule.name for rule in SHARED_RULES}.union(rule.name for kind in FRAMEWORKS for rule in kind.rules)
    for name in _several(names):
        if name in LOADING_RULES:
            raise UsageError(f"{name} cannot be ignored: nothing is checked in a config that does not resolve")
        if name not in known:
            meant = near_miss(name, known)
            raise UsageError(f"there is no rule {name}" + (f"; did you mean {meant}?" if meant else ""))
    return set(_several(names))


def _as_finding(error: ConfigError, config: str, framework: Framework) -> Finding:
    outcome = framework.crash(error.error) if error.error else Outcome(Severity.ERROR, "nothing in it was checked")
    return Finding(error.place, error.message, outcome, error.fix, rule=error.rule, config=config)
