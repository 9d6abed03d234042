"""The model families in `setups/FRAMEWORK/MEASURE.yml`, each with each kind of dataset."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from random import Random
from typing import Any, NamedTuple

from .. import formats
from ..mutants import SETUPS, Mutant, trees_in
from .datasets import KINDS, coco_files, coco_lists, kinds_for, record_files
from .measures import MEASURES

FRAMEWORKS = ("paddle", "detectron2", "tfod", "mmdetection")
_SPLITS = ("train", "val")
_CONFIG_NAMES = {
    "paddle": "train.yml",
    "detectron2": "config.yaml",
    "tfod": "pipeline.config",
    "mmdetection": "config.py",
}
_REGISTERED = {f"shapes_{split}": (f"data/{split}.json", "data/images") for split in _SPLITS}


class Case(NamedTuple):
    """One share to compare."""

    measure: str
    family: str
    kind: str  # of the dataset
    project: Mutant


def cases(framework: str, seed: int) -> Iterator[Case]:
    datasets = _REGISTERED if framework == "detectron2" else {}
    for measure in MEASURES:
        for family, config_name, text in _configs(framework, measure):
            for kind in kinds_for(measure):
                files = {config_name: text.encode(), **_data(framework, kind, seed)}
                yield Case(measure, family, kind, Mutant(f"{family}, {kind}", config_name, files, datasets))


def _configs(framework: str, measure: str) -> Iterator[tuple[str, str, str]]:
    """Yield each family with the name and the text of its config. A Python config is a file in the folder `MEASURE`."""
    as_text = {"tfod": formats.as_text_proto, "mmdetection": _as_python}.get(framework, formats.as_yaml)
    trees = SETUPS / framework / f"{measure}.yml"
    if trees.exists():
        for family, tree in trees_in(trees).items():
            yield family, _CONFIG_NAMES[framework], as_text(tree)
    for path in sorted((SETUPS / framework / measure).glob("*.py")):
        yield path.stem, "config.py", path.read_text("utf-8")


def _as_python(tree: dict[str, Any]) -> str:
    """A text in parentheses becomes a tuple, which YAML does not have."""
    lines = (f"{name} = {value!r}\n" for name, value in tree.items())
    return re.sub(r"'(\(.*?\))'", r"\1", "".join(lines))


@cache
def _data(framework: str, kind: str, seed: int) -> dict[str, bytes]:
    as_files = record_files if framework == "tfod" else coco_files
    files = {}
    for split in _SPLITS:
        files |= as_files(split, coco_lists(KINDS[kind], Random(f"{seed} {kind} {split}"), prefix=split))
    return files
