"""The options that several commands have, and the parsing of their values."""

import os
from typing import Annotated

import typer

from detcheck.core.errors import UsageError
from detcheck.core.repairs import OptIn
from detcheck.datasets.store import Images

Overrides = Annotated[
    list[str] | None,
    typer.Option("-o", "--opt", metavar="KEY=VALUE...", help="Override config values, as the framework's script does."),
]
Root = Annotated[
    str | None,
    typer.Option(
        metavar="DIR",
        help="The working directory of the run. The default is the root in the settings, or the current folder.",
    ),
]
PathMap = Annotated[
    list[str] | None,
    typer.Option(metavar="FROM=TO", help="Look in the folder TO for paths that start with FROM. Can be repeated."),
]
FrameworkPath = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="The source folder of the framework, if it is not found automatically."),
]
Python = Annotated[
    str | None,
    typer.Option(metavar="PATH", help="The interpreter or the environment that trains. Only --smoke runs it."),
]
Datasets = Annotated[
    list[str] | None,
    typer.Option(
        "--dataset",
        metavar="NAME=JSON,DIR",
        help="The COCO file and image folder of a dataset that your Detectron2 code registers. Can be repeated.",
    ),
]
ImageDepth = Annotated[
    Images,
    typer.Option(
        help="How images are checked. off: not at all. auto: check that all exist, and read headers for up to 20 s. "
        "all: read every header. decode: decode every image."
    ),
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Do not read or write the cache.")]
SettingsFile = Annotated[
    str | None,
    typer.Option(
        "--settings", metavar="FILE", help="Use this file instead of the nearest detcheck.toml or pyproject.toml."
    ),
]
NoSettings = Annotated[bool, typer.Option("--no-settings", help="Do not read a settings file.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show the traceback of an internal error.")]


def opt_in(repair: OptIn, description: str) -> object:
    """Return the flag that asks for a repair."""
    return typer.Option(repair.value, help=description)


def choose_settings(file: str | None, *, disabled: bool) -> str | bool:
    """Return the `settings` argument of the API for --settings and --no-settings."""
    if disabled:
        return False
    return file or True


def parse_path_map(texts: list[str] | None) -> dict[str, str]:
    path_map = {}
    for text in texts or ():
        source, _, target = text.partition("=")
        if not (source and target):
            raise UsageError("--path-map takes FROM=TO")
        path_map[source] = target
    return path_map


def parse_datasets(texts: list[str] | None) -> dict[str, tuple[str, str]]:
    datasets = {}
    for text in texts or ():
        name, _, paths = text.partition("=")
        file, comma, folder = paths.partition(",")
        if not (name and file and comma):
            raise UsageError("--dataset takes NAME=JSON,DIR")
        datasets[name] = (os.path.expanduser(file), os.path.expanduser(folder))
    return datasets
