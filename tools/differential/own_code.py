"""The valid setups that have the user's own code. It is in a module `own.py`, which `train.py` imports."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from . import data, formats
from .files import Files, TreeFile
from .mutants import SETUPS, Setup, trees_in
from .script_mutations import mutate_code


def detectron2() -> Iterator[Setup]:
    for name, labels in [("mapper", data.shape_list("train") | data.shape_list("val")), ("heads", data.coco())]:
        folder = SETUPS / "detectron2" / "own" / name
        groups = {"config": _script(folder), "code": _code(folder), "annotations": labels, "images": data.images()}
        yield Setup(f"own {name}", groups)


def paddle() -> Iterator[Setup]:
    """Yield stock models with a dataset class and an operator of the user's."""
    folder = SETUPS / "paddle" / "own"
    trees = trees_in(SETUPS / "paddle" / "models.yml")
    annotations = data.shape_list("train") | {"data/val.json": data.coco()["data/val.json"]}
    for name in ("yolov3", "picodet"):
        tree = trees[name]
        tree["TrainDataset"] = {
            "!": "ShapeList",
            "dataset_dir": "data",
            "image_dir": "images",
            "anno_path": "train.txt",
        }
        tree["TrainReader"]["sample_transforms"].insert(1, {"Blackout": {"prob": 0.5, "side": 12}})
        groups = {
            "config": {"train.yml": TreeFile(tree, formats.as_yaml, list(trees.values()))},
            "code": _code(folder),
            "annotations": annotations,
            "images": data.images(),
            "fixed": _script(folder),  # the oracle does not run it
        }
        yield Setup(f"own {name}", groups, command=("python", "train.py", "-c", "train.yml", "--eval"))


def _script(folder: Path) -> Files:
    return {"train.py": TreeFile(ast.parse((folder / "train.py").read_bytes()), formats.as_script)}


def _code(folder: Path) -> Files:
    module = ast.parse((folder / "own.py").read_bytes())
    return {"own.py": TreeFile(module, formats.as_script, mutate_module=mutate_code)}


WITH_OWN_CODE = {"paddle": paddle, "detectron2": detectron2}
