"""One call of train, val or predict, from a command or from a script."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import Struct, field

from detcheck.config.nodes import Node
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.core.plan.sources import Input
from detcheck.core.setting import Setting
from detcheck.frameworks.ultralytics.arguments import Arguments
from detcheck.frameworks.ultralytics.installation import file_in_package
from detcheck.frameworks.ultralytics.outcomes import crashes
from detcheck.utils import paths
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

if TYPE_CHECKING:
    from detcheck.pyeval.system import System

COMMAND = "yolo"  # the script of a launch that is a yolo command
_MODEL_NAME = regex(r"(?i)yolo[\w-]*\.pt|[\w-]*(yolo|detr)[\w-]*\.yaml")


class Job(Struct, frozen=True):
    """The arguments include `model`. All paths that the methods take are from the root."""

    arguments: Arguments
    launch: Launch  # with the mode of this call, and its environment
    is_assumed: bool = False  # there is no command, so a data YAML stands for `yolo train data=IT`
    # Only for a script:
    folder: str = ""  # its working directory at the call
    model_folder: str | None = None  # the one at the line that has loaded the model; None for a shell line
    system: System | None = None  # with the files that the lines before the call may create
    is_conditional: bool = False  # the call may never be reached
    follows_training: bool = False  # checkpoints may have been saved before the model was loaded
    has_own_classes: bool = False  # the model was trained by an earlier call, or was given class names
    may_add_layers: bool = False  # the script may patch Ultralytics, or choose another copy of it
    fork: str = ""  # the line that installs a copy of Ultralytics which detcheck cannot read
    loaded_weights: Node | None = None  # the argument of `load`
    positional: Node | None = None  # a path that is passed without `data=`
    undefined_names: Mapping[str, Place] = field(default_factory=dict)  # of the whole script

    @property
    def is_call(self) -> bool:
        """Whether it is a call of a model object, and not a command."""
        return self.model_folder is not None

    @property
    def at_loading(self) -> Job:
        """The job as it is when the model is loaded."""
        return self if self.model_folder is None else replace(self, folder=self.model_folder)

    def with_defaults(self, nodes: Mapping[str, Node], rest: Unknown | None = None) -> Job:
        """Return the job with more arguments, from a file. Its own have priority."""
        own = self.arguments
        return replace(self, arguments=Arguments({**nodes, **own.nodes}, own.place, own.phases, rest or own.rest))

    def needs_file(self, setting: Setting[str], path: str, fix: str = "") -> Input:
        outcome = crashes(f"FileNotFoundError: '{setting.value}' does not exist")
        return Input(setting, path, is_folder=False, if_missing=outcome, may_arrive=self.why_may_exist(path), fix=fix)

    def from_root(self, written: str) -> str:
        """Return a path of the job as a path from the root."""
        return paths.join(self.folder, written)

    def find_yaml(self, written: str) -> str:
        """Return the path of a YAML file, which may be in the package. It need not exist."""
        path = self.from_root(written)
        if self.exists(path) or (self.system and self.system.writer_of(path)):
            return path
        return file_in_package(self.launch.environment, written) or path

    def exists(self, path: str) -> bool:
        return os.path.exists(self.launch.locate(path) or os.curdir)

    def why_may_exist(self, path: str) -> str:
        """Return why a file that is missing now may be no problem, or else ""."""
        reason = self.system.why_may_exist(path) if self.system else ""
        if not reason and self.fork and _MODEL_NAME.fullmatch(os.path.basename(path)):
            return f"the fork that {self.fork} installs may provide it"
        if not reason and self.is_conditional:
            return f"{self.arguments.place.whole_line} may never be reached"
        return reason

    def require_unchanged(self, path: str) -> None:
        """Raise `Unknown` if the script writes a file before the call, so that its content now says nothing."""
        if self.system and (line := self.system.writer_of(path)):
            raise Unknown(f"{line} writes {path}", step=f"run the script up to that line, and check {path} itself")
