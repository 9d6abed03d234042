"""The options of a check, validated and combined with the project's settings."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeVar

from msgspec import Struct

from detcheck.app.discovery import AnyPath
from detcheck.app.settings import Settings, find_settings, read_settings
from detcheck.core.errors import UsageError
from detcheck.core.launch import Launch, Mode
from detcheck.core.progress import Progress
from detcheck.core.vocabulary import Vocabulary
from detcheck.datasets.store import Images
from detcheck.environment.layout import is_environment
from detcheck.frameworks import rules_including
from detcheck.frameworks.common.framework import Framework
from detcheck.snapshot import LOCK_FILE
from detcheck.utils.paths import display_path, mapped
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace
from detcheck.utils.suffixes import has_suffix
from detcheck.utils.text import join_names, quote

if TYPE_CHECKING:
    from detcheck.snapshot.lookup import Snapshot

E = TypeVar("E", bound=Enum)
Datasets = Mapping[str, tuple[AnyPath, AnyPath]]
SMOKE_TIMEOUT = 300.0  # seconds
MAX_SMOKE_TIMEOUT = 86_400
_NAMES_CODE = regex(r"\.py$|(?:python[\d.]*|torchrun)(?:\.exe)?$|^PYTHONPATH=")


class Options(Struct, frozen=True, dict=True):
    """The keyword arguments of `detcheck.check`. The properties raise `UsageError` if a value is invalid."""

    command: Sequence[AnyPath] = ()
    overrides: Sequence[str] = ()
    mode: str | None = None
    root: AnyPath | None = None
    path_map: Mapping[str, str] | None = None
    framework_path: AnyPath | None = None
    python: AnyPath | None = None
    datasets: Datasets | None = None
    data: bool | Literal["auto"] = True  # "auto" reads the data of each config only if it is on this machine
    images: str = "auto"
    ignore: Sequence[str] = ()
    cache: bool = True
    progress: Progress | None = None
    settings: AnyPath | bool = True
    changed: bool = False
    strict: bool | None = None  # None means that the settings decide
    smoke: bool = False  # it runs the user's code, so no setting may turn it on
    smoke_timeout: float = SMOKE_TIMEOUT
    start: str = os.curdir  # the run's working directory, unless `root` or the settings give one

    def validate(self, in_use: Iterable[Framework] = ()) -> None:
        """Raise `UsageError` now for the values that would otherwise be found invalid in the middle of a check.

        Rule names are first looked for in the frameworks `in_use`, so that the others need not be imported.
        """
        in_use = list(dict.fromkeys(in_use))
        _choice(Images, self.images, "images")
        _validate_rule_names(_as_list(self.ignore), in_use)
        if isinstance(self.data, str) and self.data != "auto":
            raise UsageError(f'data is {quote(self.data)}, but must be True, False or "auto"')
        if self.smoke and (self.changed or not self.data):
            raise UsageError("--smoke cannot be combined with --changed or --no-data")
        if not 0 < self.smoke_timeout <= MAX_SMOKE_TIMEOUT:
            raise UsageError(f"--smoke-timeout must be above 0 and at most {MAX_SMOKE_TIMEOUT:,} seconds")
        project = self.project
        for names in (project.ignore, *project.per_file_ignores.values(), *project.per_dataset_ignores.values()):
            _validate_rule_names(names, in_use, prefix=f"{project.file}: ")

    @cached_property
    def project(self) -> Settings:
        """The settings of the project."""
        if isinstance(self.settings, bool):
            return find_settings() if self.settings else Settings()
        return read_settings(os.fspath(self.settings))

    @property
    def lock_path(self) -> str:
        """The snapshot is beside the settings or, without settings, in the folder where the check starts."""
        return display_path(os.path.join(self.project.folder if self.project.file else self.start, LOCK_FILE))

    @cached_property
    def snapshot(self) -> Snapshot | None:
        """The snapshot of the project, if it has one."""
        if not os.path.lexists(self.lock_path):
            return None
        from detcheck.snapshot.lock import read_lock
        from detcheck.snapshot.lookup import Snapshot

        return Snapshot(self.lock_path, read_lock(self.lock_path))

    def path_sources(self, config_files: Sequence[str]) -> list[str]:
        """Return the files in which the paths of a config's datasets and weights may be written."""
        return [*config_files, *filter(None, [self.project.file])]

    @property
    def is_ordinary_run(self) -> bool:
        """Whether the files and the settings alone decide which data a config uses."""
        return not (self.command or self.overrides or self.datasets or self.mode or self.root)

    @cached_property
    def launch(self) -> Launch:
        """What the options and the settings say about the run."""
        root = self._root()
        if self.smoke:
            self._require_command_as_typed()
        # A smoke test runs the interpreter and the framework, so a settings file may not choose them.
        framework_path = self.framework_path or (None if self.smoke else self.project.framework_path)
        return Launch(
            datasets=self._datasets(root),
            overrides=_as_list(self.overrides),
            root=root,
            path_map=self._path_map(),
            framework_path=framework_path and os.fspath(framework_path),
            python=self._python(),
        )

    def _require_command_as_typed(self) -> None:
        """Raise `UsageError` if the settings would make a smoke test run other code than the command names."""
        project = self.project
        if self.command and project.root and not self.root and not os.path.samefile(project.root, self.start):
            raise UsageError(f"{project.file}: root decides which code --smoke runs, so pass it with --root")
        programs = [word.rpartition("=")[2] for word in self.command_words if _NAMES_CODE.search(word)]
        path_map = {prefix: to for prefix, to in project.path_map.items() if prefix not in (self.path_map or {})}
        if any(mapped(program, path_map) for program in programs):
            raise UsageError(f"{project.file}: path-map decides which code --smoke runs, so pass it with --path-map")

    def launch_of(self, path: str, launch: Launch) -> Launch:
        """Return the launch for one config. A notebook starts in its own folder, unless a root was given."""
        if has_suffix(path, ".ipynb") and not self._has_root:
            return replace(launch, root="")
        return launch

    @property
    def _has_root(self) -> bool:
        return bool(self.root or self.project.root)

    @property
    def run_mode(self) -> Mode | None:
        return _choice(Mode, self.mode, "mode") if self.mode else None

    @property
    def image_depth(self) -> Images:
        return _choice(Images, self.images, "images")

    @property
    def command_words(self) -> list[str]:
        from detcheck.frameworks.common.commands import split_command

        words = [self.command] if isinstance(self.command, str) else [os.fspath(word) for word in self.command]
        return split_command(words[0]) if len(words) == 1 else words

    @property
    def is_strict(self) -> bool:
        return self.project.strict if self.strict is None else self.strict

    @cached_property
    def ignored(self) -> set[str]:
        """The names of the rules that are ignored in all files."""
        return {*_as_list(self.ignore), *self.project.ignore}

    def _root(self) -> str:
        # A training command starts in the folder where it is typed.
        default = self.project.folder if self.project.file and not self.command else self.start
        root = os.fspath(self.root or self.project.root or default)
        if not os.path.isdir(root):
            raise UsageError(f"the root {root} is not a folder")
        return "" if root == os.curdir else root

    def _python(self) -> str | None:
        """The environment in the settings need not exist, because the settings also apply on other machines."""
        if not self.python:
            return None if self.smoke else self.project.python
        given = os.path.expanduser(self.python)
        path = given if os.path.exists(given) else shutil.which(given)
        if path is None:
            raise UsageError(f"--python: {given} does not exist")
        if not is_environment(path):
            problem = f"--python: {given} is not a Python interpreter or the folder of an environment"
            raise UsageError(f'{problem}; this prints the folder: python -c "import sys; print(sys.prefix)"')
        return path

    def _path_map(self) -> dict[str, str]:
        """The targets in the settings need not exist, because the settings also apply in CI, which has no data."""
        given = {os.fspath(prefix): os.path.expanduser(target) for prefix, target in (self.path_map or {}).items()}
        for prefix, target in given.items():
            if not os.path.exists(target):
                raise UsageError(f"{prefix} is mapped to {target}, which does not exist")
        return {**self.project.path_map, **given}

    def _datasets(self, root: str) -> dict[str, tuple[str, str]]:
        def independent_of_root(path: str) -> str:
            return os.path.abspath(path) if root else path

        def locate(path: AnyPath) -> str:
            """A path in the options is relative to a root that the user has given, and otherwise to `start`."""
            if self._has_root or not root:
                return os.fspath(path)
            return os.path.abspath(os.path.join(self.start, path))

        found = {}
        for name, (file, folder) in self.project.datasets.items():
            found[name] = (independent_of_root(file), independent_of_root(folder))
        for name, paths in (self.datasets or {}).items():
            if not isinstance(paths, (tuple, list)) or len(paths) != 2:
                raise UsageError(f"the dataset {name} needs a pair of a COCO file and an image folder")
            found[name] = (locate(paths[0]), locate(paths[1]))
        return found


def _as_list(texts: Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _choice(kind: type[E], value: str, name: str) -> E:
    try:
        return kind(value)
    except ValueError:
        choices = join_names(choice.value for choice in kind)
        raise UsageError(f"{name} is {quote(value)}, but must be one of {choices}") from None


def _validate_rule_names(names: Sequence[str], in_use: Sequence[Framework], prefix: str = "") -> None:
    rules = rules_including(names, first=in_use)
    for name in names:
        if name not in rules:
            problem = f"{prefix}there is no rule {name}"
            advice = Vocabulary(rules).suggest(name).fix
            raise UsageError(f"{problem}; {advice}" if advice else problem)
        if not rules[name].can_be_ignored:
            raise UsageError(f"{prefix}{name} cannot be ignored: nothing is checked in a config that does not load")
