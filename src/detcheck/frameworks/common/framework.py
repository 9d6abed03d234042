"""The interface between detcheck and a training framework."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from detcheck.config.config import Config
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.outcome import Outcomes
from detcheck.core.plan.plan import Plan
from detcheck.frameworks.common.recognition import searchable
from detcheck.rules.checks import load_checks
from detcheck.utils.suffixes import has_suffix

if TYPE_CHECKING:
    from detcheck.frameworks.common.child import Child, ChildRequest
    from detcheck.frameworks.common.smoke import SmokeTest


class Framework(ABC):
    """Recognizes the files of one training framework, resolves its configs, and turns them into plans.

    To add a framework, define a subclass in the `__init__.py` of a new folder, and list it in
    `detcheck.frameworks.frameworks`. It must set the first four attributes and implement `resolve` and `plans`.
    Everything else has a default.

    An instance is used for one check, so it may cache the files that it has read. Its answers must not depend on what
    it was asked before.
    """

    name: str
    """The name that reports use."""

    outcomes: Outcomes
    """Describes what happens in this framework when something is wrong."""

    suffixes: tuple[str, ...]
    """The lower-case suffixes of its config files."""

    content_marker: re.Pattern[bytes]
    """Matches text that is typical of its configs."""

    base_key: str | None = None
    """The top-level key with which a YAML config includes other configs."""

    editor_schema: str | None = None
    """If this is "x", `detcheck init` installs schemas/x-editor.json for the framework's YAML files."""

    @classmethod
    def load_checks(cls) -> None:
        """Register the framework's own rules and checks, which are in the modules of its `rules` package."""
        load_checks(f"{cls.__module__}.rules")

    # Finding configs. These methods are called for many files, so they should not parse anything.

    def is_data_file(self, path: str) -> bool:
        """Return whether the name is that of a dataset file that can be checked without a config."""
        return False

    def can_read(self, path: str) -> bool:
        """Return whether the name is that of a config or a data file of this framework. The file is not opened."""
        return has_suffix(path, *self.suffixes) or self.is_data_file(path)

    def recognizes(self, path: str) -> bool:
        """Return whether a file that it can read belongs to this framework, and not to another with the same suffix.

        Frameworks are asked in order, and the first that returns True gets the file. The last one with a given suffix
        must accept every file.
        """
        return True

    def is_candidate(self, path: str) -> bool:
        """Return whether a file that was found in a folder should be checked.

        Other files are left out of the report. A file that the user names is always checked.
        """
        return True

    def skipped_candidates(self, paths: Sequence[str]) -> Mapping[str, Unknown]:
        """Return the candidates that the report should list as not checked, each with the reason.

        `paths` has all files of this framework that one check has found in folders. An example of a file to skip is
        the unedited config that comes with a downloaded model.
        """
        return {}

    def looks_like_config(self, path: str) -> bool:
        """Return whether a file that cannot be parsed or analyzed was meant to be a training config.

        If it was, its problem is reported as a finding. Otherwise it is taken for the file of another tool.
        """
        return bool(self.content_marker.search(searchable(path)))

    # Reading a config.

    @abstractmethod
    def resolve(self, path: str, launch: Launch) -> Config:
        """Return the config as the framework would load it, with its bases and the overrides of `launch`.

        Raise `ConfigError` if the framework would fail to load it, and `Unknown` if detcheck cannot read it.
        """

    def from_object(self, cfg: Mapping[Any, Any], launch: Launch) -> Config | None:
        """Return the config for an object that was passed to the Python API, or None if it is not this framework's."""
        return None

    def read_command(self, words: Sequence[str], launch: Launch) -> tuple[str, Launch] | None:
        """Return the config that a training command uses, and `launch` updated with the command's options.

        Return None if the command is not one of this framework's. The command is never run.
        """
        return None

    # Describing the run.

    @abstractmethod
    def plans(self, config: Config, launch: Launch) -> Sequence[Plan]:
        """Return a plan for each run that the config describes. The class of a plan decides which checks apply to it.

        Raise `NotARun` if the file is not a training config, and `Unknown` if that cannot be determined.
        """

    def dataset_plan(self, config: Config, launch: Launch) -> Plan:
        """Return a plan of which only the datasets are needed. Override this to accept a fragment of a config.

        It is used by `detcheck stats`, and in place of `plans` for a data file that was found in a folder.
        """
        return self.plans(config, launch)[0]

    def is_standalone(self, config: Config, launch: Launch) -> bool:
        """Return whether a config that other configs include can also be trained by itself.

        If it cannot, it is checked only as a part of those configs.
        """
        return True

    def smoke_test(self, config: Config, launch: Launch) -> SmokeTest:
        """Return how `--smoke` runs this config. `launch` is that of its first plan, so it has the environment.

        Raise `Unknown` if it cannot be run.
        """
        raise Unknown(f"--smoke is not available for {self.name}")

    # Writing a config, for `detcheck new`.

    @property
    def zoo_names(self) -> Collection[str]:
        """The names of the configs that come with the framework, which can be a base without being a file here."""
        return ()

    def has_zoo_name(self, name: str) -> bool:
        """Override this if the form of a name shows it, and the names cannot be listed."""
        return name in self.zoo_names

    def write_child(self, request: ChildRequest) -> Child:
        """Return the text of a config that trains a base on another dataset. It must not create any file.

        `request.data` gives the splits, whatever the layout of the dataset. Raise `UsageError` if a person must decide
        something first. `ConfigError` and `Unknown` from reading the base are reported as problems of the base.
        """
        raise request.unsupported(f"`detcheck new` does not write configs for {self.name}")

    def plan_to_run(self, path: str, launch: Launch) -> tuple[Config, Plan] | None:
        """Return an empty config and plan for a file that cannot be analyzed, if `--smoke` can still run it."""
        return None
