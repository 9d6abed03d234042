"""`check`, `resolve` and `stats`: the one place that knows the order of the steps."""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any, TypeVar

from detcheck.config.nodes import LOADING_RULES, ConfigError
from detcheck.config.resolved import Config
from detcheck.datasets.parallel import Workers
from detcheck.datasets.store import Images, Store
from detcheck.discovery import AnyPath, Finder, existing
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

E = TypeVar("E", bound=Enum)
Datasets = Mapping[str, tuple[AnyPath, AnyPath]]


def check(
    *paths: AnyPath | Mapping[Any, Any],
    command: Sequence[AnyPath] = (),
    overrides: Sequence[str] = (),
    mode: str | None = None,
    root: AnyPath | None = None,
    path_map: Mapping[str, str] | None = None,
    framework_path: AnyPath | None = None,
    datasets: Datasets | None = None,
    data: bool = True,
    images: str = "auto",
    ignore: Sequence[str] = (),
    cache: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Check configs, folders of them, a live Detectron2 cfg, or the config of a training `command`.

    Raises `UsageError` if nothing could be checked. `docs/python.md` describes the arguments.
    """
    started = time.perf_counter()
    finder = Finder()
    launch = _launch(overrides, root, path_map, framework_path, datasets)
    if command:
        if paths:
            raise UsageError("give either configs or a training command, not both")
        words = [command] if isinstance(command, str) else [os.fspath(word) for word in command]
        words = _split_command(words[0]) if len(words) == 1 else words
        config, launch = finder.read_command(words, launch)
        paths = (config,)
    launch = replace(launch, mode=_choice(Mode, mode, "mode")) if mode else launch
    ignored = _rule_names(ignore)

    findings: list[Finding] = []
    skipped: list[Skipped] = []
    knowledge: dict[str, str] = {}
    checked: list[str] = []
    files = [path for path in paths if not isinstance(path, Mapping)]
    live = [finder.adopt(cfg, launch) for cfg in paths if isinstance(cfg, Mapping)]
    configs: list[tuple[Framework, Config | str]] = [*live]
    if files or not live:
        configs += ((finder.framework_of(path), path) for path in finder.configs_in(files))
    with Workers() as workers:
        store = Store(launch, workers, _choice(Images, images, "images"), cache, progress)
        facts = Facts(store) if data else None
        for framework, given in configs:
            path = given if isinstance(given, str) else given.path
            try:
                resolved = framework.resolve(path, launch) if isinstance(given, str) else given
                plans = framework.plans(resolved, launch)
            except ConfigError as error:
                if not finder.is_meant_as_config(path):
                    skipped.append(
                        Skipped(path, "config", "it does not parse, and does not look like a training config")
                    )
                    continue
                findings.append(_as_finding(error, path, framework))
            except Unknown as unknown:
                skipped.append(Skipped(path, "config", str(unknown)))
                continue
            else:
                found, undecided = engine.apply(
                    [(Run(plan, facts), [*own, *SHARED_RULES]) for plan, own in plans], ignored
                )
                findings += found
                skipped += undecided
                knowledge[path] = plans[0][0].knowledge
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


def resolve(path: AnyPath, *, overrides: Sequence[str] = (), path_map: Mapping[str, str] | None = None) -> Resolution:
    """The effective config of a file, which may be a fragment. Raises `CheckError` if it cannot be resolved."""
    if os.path.isdir(path):
        raise UsageError(f"{os.fspath(path)} is a folder, and resolve takes one file")
    found = next(resolve_all([path], overrides, path_map))
    if isinstance(found, CheckError):
        raise found
    return found


def resolve_all(
    paths: Iterable[AnyPath], overrides: Sequence[str], path_map: Mapping[str, str] | None
) -> Iterator[Resolution | CheckError]:
    finder, launch = Finder(), _launch(overrides, path_map=path_map)
    for path in finder.configs_in(paths):
        framework = finder.framework_of(path)
        try:
            yield Resolution(framework.resolve(path, launch))
        except ConfigError as error:
            yield CheckError(Report([_as_finding(error, path, framework)], configs=[path]))
        except Unknown as unknown:
            raise UsageError(f"{path} cannot be resolved: {unknown}") from None


def stats(
    path: AnyPath,
    *,
    overrides: Sequence[str] = (),
    root: AnyPath | None = None,
    path_map: Mapping[str, str] | None = None,
    datasets: Datasets | None = None,
    images: str = "auto",
    cache: bool = True,
    progress: Progress | None = None,
) -> Statistics:
    """Statistics of a config's datasets, or of bare annotations: a COCO file, a VOC list, an XML file or a folder."""
    from detcheck.datasets.statistics import statistics

    finder, launch, name = Finder(), _launch(overrides, root, path_map, datasets=datasets), existing(path)
    with Workers() as workers:
        store = Store(launch, workers, _choice(Images, images, "images"), cache, progress)
        if not finder.reads(name):
            try:
                return Statistics([statistics(store.bare(name), name)])
            except Unparsable as error:
                raise UsageError(f"{error.place}: the file {error.message}") from None
        framework = finder.framework_of(name)
        try:
            run = Run(framework.datasets(framework.resolve(name, launch), launch), Facts(store))
        except ConfigError as error:
            raise CheckError(Report([_as_finding(error, name, framework)], configs=[name])) from None
        except Unknown as unknown:
            raise UsageError(f"{name} cannot be resolved: {unknown}") from None
        counted, skipped = [], []
        for split in (split for split in run.plan.splits if split.role is not Role.TEST):
            try:
                counted.append(statistics(run.inspected(split), split.name))
                run.require_all_images(split)
            except Unknown as unknown:
                place = f" ({unknown.cause.place})" if isinstance(unknown, Unusable) else ""
                skipped.append(Skipped(name, split.name, f"{unknown}{place}"))
    if not counted:
        reasons = listed(item.reason for item in skipped) or "it names none"
        raise UsageError(f"no dataset of {name} could be read: {reasons}")
    return Statistics(counted, skipped)


def _launch(
    overrides: Sequence[str],
    root: AnyPath | None = None,
    path_map: Mapping[str, str] | None = None,
    framework_path: AnyPath | None = None,
    datasets: Datasets | None = None,
) -> Launch:
    if root is not None and not os.path.isdir(root):
        raise UsageError(f"the root {os.fspath(root)} is not a folder")
    targets = {os.fspath(prefix): os.path.expanduser(target) for prefix, target in (path_map or {}).items()}
    for prefix, target in targets.items():
        if not os.path.exists(target):
            raise UsageError(f"{prefix} is mapped to {target}, which does not exist")
    for name, files in (datasets or {}).items():
        if not isinstance(files, (tuple, list)) or len(files) != 2:
            raise UsageError(f"the dataset {name} needs a pair of a COCO file and an image folder")
    return Launch(
        datasets={name: (os.fspath(file), os.fspath(folder)) for name, (file, folder) in (datasets or {}).items()},
        overrides=_several(overrides),
        root=os.fspath(root or ""),
        path_map=targets,
        framework_path=None if framework_path is None else os.fspath(framework_path),
    )


def _split_command(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise UsageError(f"the training command: {error}") from None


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
