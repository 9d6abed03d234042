"""The keys of the settings and their types. `schemas/settings.schema.json` is generated from this table."""

from __future__ import annotations

from typing import Annotated, Any

import msgspec
from msgspec import Struct

from detcheck.core.vocabulary import Vocabulary
from detcheck.utils.text import join_names, quote

_Path = Annotated[str, msgspec.Meta(pattern=r"^[^\u0000]+$")]


class DatasetPaths(msgspec.Struct, forbid_unknown_fields=True):
    annotations: _Path
    images: _Path


class Key(Struct, frozen=True):
    type: Any
    must_be: str  # the type in words, for an error message
    description: str


KEYS = {
    "configs": Key(
        Annotated[list[_Path], msgspec.Meta(min_length=1)],
        "a list of files, folders or glob patterns",
        "The configs that `detcheck` checks when it is run without arguments. The default is the whole folder.",
    ),
    "exclude": Key(
        list[_Path],
        "a list of files, folders or glob patterns",
        "The files and folders that a search for configs skips. A name without a slash matches at any depth.",
    ),
    "root": Key(_Path, "a path", "The working directory of the training run. The default is the folder of this file."),
    "framework-path": Key(_Path, "a path", "The checkout or package of the framework, if it is not found."),
    "python": Key(_Path, "a path", "The interpreter or the folder of the environment that trains. It is never run."),
    "datasets": Key(
        dict[str, DatasetPaths],
        'a table such as { my_train = { annotations = "train.json", images = "images" } }',
        "The COCO datasets that your Detectron2 code registers.",
    ),
    "path-map": Key(
        dict[_Path, _Path],
        'a table such as { "/content/data" = "data" }',
        "Where the folders of another machine are on this one.",
    ),
    "ignore": Key(list[str], "a list of rule names", "Rules that are not reported."),
    "per-file-ignores": Key(
        dict[_Path, list[str]],
        'a table such as { "configs/old/*.yml" = ["unread-key"] }',
        "Rules to ignore for the configs and annotation files that a glob pattern matches.",
    ),
    "per-dataset-ignores": Key(
        dict[str, list[str]],
        'a table such as { my_val = ["left-out"] }',
        "Rules to ignore for the dataset with this name.",
    ),
    "strict": Key(bool, "true or false", "Whether warnings also fail the check."),
}


def first_problem(table: object) -> str | None:
    """Return what is wrong with a table of settings, or None if it is valid."""
    if not isinstance(table, dict):
        return f"tool.detcheck has {quote(table, 50)}, which must be a table of detcheck's settings"
    for name, value in table.items():
        if name not in KEYS:
            advice = Vocabulary(KEYS).suggest(name).fix or f"the valid settings are {join_names(KEYS, len(KEYS))}"
            return f"there is no setting {name}; {advice}"
        for part in _parts(value):
            try:
                msgspec.convert(part, KEYS[name].type)
            except msgspec.ValidationError:
                return f"{name} has {quote(part, 80)}, which must be {KEYS[name].must_be}"
    return None


def _parts(value: object) -> list[object]:
    """Split a table into its entries, so that a message shows only the one that is wrong."""
    if isinstance(value, dict) and value:
        return [{key: item} for key, item in value.items()]
    return [value]
