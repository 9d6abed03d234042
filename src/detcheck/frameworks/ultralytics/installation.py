"""The installed copy of Ultralytics: its version, what that changes, its arguments, and the user's settings."""

from __future__ import annotations

import json
import os
import re
import sys
from contextlib import suppress
from enum import Enum

from detcheck.core.environment import Environment
from detcheck.environment.packages import read_text
from detcheck.environment.sources import source_of
from detcheck.utils import paths
from detcheck.utils.patterns import regex
from detcheck.utils.walk import Walk

PACKAGE = "ultralytics"
NEWEST = "8.4.190"
_GROUP = regex(r"(?ms)^CFG_(FRACTION|FLOAT|INT|BOOL)_KEYS\b(.*?)(?=^\w|\Z)")
_CONFIG_HOMES = {"win32": "~/AppData/Roaming", "darwin": "~/Library/Application Support"}


class Change(Enum):
    """A change of behavior, with the first release that has it and a description."""

    ROOT_FROM_WORKING_FOLDER = "8.3.134", "a relative path is tried before datasets_dir"
    PRETRAINED_IS_LOADED = "8.3.160", "pretrained may name a checkpoint"
    COORDINATE_TOLERANCE = "8.3.163", "a coordinate may be 0.01 outside 0..1"
    SMALL_BOXES_ARE_ASSIGNED = "8.4.0", "a box below the finest stride is enlarged for the assigner"
    MUSGD = "8.4.0", "there is an optimizer MuSGD"
    COMMAND_TAKES_SAVE_DIR = "8.4.2", "the yolo command accepts save_dir, which each args.yaml has"
    AVIF = "8.4.7", "AVIF, HEIF and JPEG 2000 files are loaded, and PFM files are not"
    RESUME_STARTS_AGAIN = "8.4.29", "resume may be a path, and resume=True on a finished run starts a new one"
    TRAINING_NEEDS_DATA = "8.4.29", "a new training does not take the data of its checkpoint"
    POLYGONS_ARE_COUNTED = "8.4.83", "boxes for a task that needs polygons fail in the loader, and not in the loss"
    LABELS_ARE_REQUIRED = "8.4.85", "training without any label file fails"
    STRICT_ARGUMENTS = "8.4.93", "None and a count of 0 are rejected"
    MIXED_ROWS_ARE_REJECTED = "8.4.117", "a box among polygons drops the image"
    FRACTION_MAY_COUNT = "8.4.130", "fraction may be a number of images, or a list"
    MAX_DET_GROWS = "8.4.135", "the default max_det is raised to fit the data"
    NO_NEGATIVE_PATIENCE = "8.4.157", "a negative patience or seed is rejected"
    TRAINING_READS_SPLIT = "8.4.159", "training validates on the split that the argument names"
    CACHE_HAS_TIMES = "8.4.160", "the label cache notices an edit that keeps the size of a file"
    VALIDATION_FALLS_BACK = "8.4.160", "validation takes a sample dataset if that of the checkpoint is gone"
    KEYPOINTS_ARE_CUT_OFF = "8.4.164", "detection accepts the rows of a pose dataset"
    CLASSES_ARE_WHOLE = "8.4.164", "a class such as 0.5 drops the image"
    WHOLE_FLOATS = "8.4.172", "10.0 is accepted as an integer"
    BOM_IS_SKIPPED = "8.4.183", "a label file may start with a byte order mark"

    def is_in(self, environment: Environment) -> bool:
        """Return whether the run has this change. A version that is not known counts as the newest."""
        return not environment.has(f"{PACKAGE}<{self.value[0]}")


def _read(environment: Environment, file: str) -> str:
    texts = (read_text(os.path.join(folder, file)) for folder in environment.package_folders(PACKAGE))
    return next(filter(None, texts), "")


def with_source_version(environment: Environment) -> Environment:
    """Add the version in the source, which a checkout has too."""
    found = re.search(r"""__version__ = ["']([\w.]+)""", _read(environment, "__init__.py"))
    return environment.with_version(PACKAGE, found[1]) if found else environment


def installed_arguments(environment: Environment) -> list[str]:
    """Return the names of the arguments of the installed copy, which may be a fork. It is empty if there is none."""
    return re.findall(r"(?m)^(\w+):", _read(environment, "cfg/default.yaml"))


def installed_groups(environment: Environment) -> dict[str, list[str]]:
    """Return the arguments of the installed copy by the type that it requires. It is empty if there is no copy."""
    groups = _GROUP.findall(source_of(environment, f"{PACKAGE}/cfg/__init__.py"))
    return {group: re.findall(r"""["'](\w+)["']""", names) for group, names in groups}


def file_in_package(environment: Environment, written: str) -> str | None:
    """Return the file that Ultralytics takes for a missing YAML: one in any folder of its package, or beside that."""
    if paths.is_absolute(written):
        return None
    for package in filter(os.path.isdir, map(os.path.abspath, environment.package_folders(PACKAGE))):
        folders = [*(folder for folder, _ in Walk(package)), os.path.dirname(package)]
        return next(filter(os.path.isfile, (os.path.join(folder, written) for folder in folders)), None)
    return None


def folder_setting(environment: Environment, name: str) -> str:
    """Return the folder for "datasets" or "weights". Without a settings file, it is in the working directory."""
    given = environment.variable("YOLO_CONFIG_DIR")
    home = given or _CONFIG_HOMES.get(sys.platform) or environment.variable("XDG_CONFIG_HOME") or "~/.config"
    folders = [os.path.join(home, "Ultralytics"), *([given] if given else [])]  # older releases add no subfolder
    for folder in folders:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            settings = json.loads(read_text(os.path.join(os.path.expanduser(folder), "settings.json")))
            return os.fspath(settings[f"{name}_dir"])  # type: ignore[no-any-return]
    return name
