"""The valid setups in `setups/`, and the mutants that are made of them."""

from __future__ import annotations

import ast
import hashlib
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Any

import yaml

from . import data, formats
from .files import Files, TreeFile

SETUPS = Path(__file__).parent / "setups"
# How often each group of files is changed.
SHARES = {"config": 60, "code": 120, "annotations": 25, "images": 7, "weights": 8, "fixed": 0}
WEIGHTS = "weights/start"  # a setup that names this path gets the weights of its own model there


@dataclass(frozen=True)
class Mutant:
    """The content of a setup, with at most one change."""

    change: str
    entry: str  # the config or the script
    files: dict[str, bytes]
    datasets: dict[str, tuple[str, str]]
    command: tuple[str, ...] = ()  # only if a script of the user's reads the config

    @property
    def digest(self) -> str:
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in self.files.items()}
        return hashlib.sha256(json.dumps([self.entry, self.datasets, hashes], sort_keys=True).encode()).hexdigest()[:12]

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


@dataclass(frozen=True)
class Setup:
    """A small project that trains and evaluates correctly."""

    name: str
    groups: dict[str, Files]  # by the keys of SHARES
    datasets: dict[str, tuple[str, str]] = field(default_factory=dict)
    command: tuple[str, ...] = ()

    def original(self) -> Mutant:
        contents = {path: file.original() for files in self.groups.values() for path, file in files.items()}
        return Mutant(self.name, next(iter(self.groups["config"])), contents, self.datasets, self.command)

    def mutant(self, random: Random) -> Mutant:
        original = self.original()
        while True:
            [group] = random.choices(list(self.groups), [SHARES[group] for group in self.groups])
            path, file = random.choice(list(self.groups[group].items()))
            content, change = file.mutated(random)
            if content != original.files[path]:
                break
        contents = dict(original.files)
        if content is None:
            del contents[path]
        else:
            contents[path] = content
        return replace(original, change=f"{self.name}, {path}, {change}", files=contents)


def mutants(setups: list[Setup], seed: int) -> Iterator[Mutant]:
    """Yield mutants of each setup in turn, without end and without duplicates."""
    seen = set()
    for number, setup in enumerate(itertools.cycle(setups)):
        mutant = setup.mutant(Random(f"{seed} {number}"))
        if mutant.digest not in seen:
            seen.add(mutant.digest)
            yield mutant


def paddle() -> Iterator[Setup]:
    trees = trees_in(SETUPS / "paddle" / "models.yml")
    for name, tree in trees.items():
        config = TreeFile(tree, formats.as_yaml, list(trees.values()))
        annotations = data.voc() if tree["metric"] == "VOC" else data.coco()
        yield Setup(name, {"config": {"train.yml": config}, "annotations": annotations, "images": data.images()})


def detectron2() -> Iterator[Setup]:
    trees = trees_in(SETUPS / "detectron2" / "models.yml")
    registered = {f"shapes_{split}": (f"data/{split}.json", "data/images") for split in ("train", "val")}
    for name, tree in trees.items():
        config = {"config.yaml": TreeFile(tree, formats.as_yaml, list(trees.values()))}
        yield Setup(name, {"config": config, "annotations": data.coco(), "images": data.images()}, registered)
    for path in sorted((SETUPS / "detectron2").glob("*.py")):
        module = ast.parse(path.read_text("utf-8"))
        groups = {}
        if path.stem.startswith("notebook"):
            groups["config"] = {"train.ipynb": TreeFile(module, formats.as_notebook)}
        else:
            groups["config"] = {"train.py": TreeFile(module, formats.as_script)}
        if "predictor" not in path.stem:
            groups["annotations"] = data.coco_keypoints() if "keypoints" in path.stem else data.coco()
            groups["images"] = data.images()
        yield Setup(path.stem, groups)


def tfod() -> Iterator[Setup]:
    trees = trees_in(SETUPS / "tfod" / "models.yml")
    for name, tree in trees.items():
        config = TreeFile(tree, formats.as_text_proto, list(trees.values()))
        yield Setup(name, {"config": {"pipeline.config": config}, "annotations": data.records()})


def ultralytics() -> Iterator[Setup]:
    folder = SETUPS / "ultralytics"
    trees = trees_in(folder / "datasets.yml")
    for name, tree in trees.items():
        script = (folder / f"{name}.py").read_text("utf-8")
        config = {
            "train.py": TreeFile(ast.parse(script), formats.as_script),
            "data.yaml": TreeFile(tree, formats.as_yaml, list(trees.values())),
        }
        if "cfg=" in script:
            config["arguments.yaml"] = TreeFile(
                yaml.safe_load((folder / "arguments.yml").read_bytes()), formats.as_yaml
            )
        groups = {"config": config, "annotations": data.yolo_labels(name), "images": data.yolo_images()}
        yield Setup(name, groups | {"fixed": {"model.yaml": TreeFile(_tiny_yolo(name), formats.as_yaml)}})


def _tiny_yolo(task: str) -> dict[str, Any]:
    """Return a model of five convolutions and a head."""
    heads = {"segment": ["Segment", ["nc", 8, 16]], "pose": ["Pose", ["nc", "kpt_shape"]], "obb": ["OBB", ["nc", 1]]}
    head = heads.get(task, ["Detect", ["nc"]])
    backbone = [[-1, 1, "Conv", [16, 3, 2]] for _ in range(5)]
    return {"nc": 4, "kpt_shape": [3, 3], "backbone": backbone, "head": [[[2, 3, 4], 1, *head]]}


def mmdetection() -> Iterator[Setup]:
    trees = trees_in(SETUPS / "mmdetection" / "models.yml")
    for name, tree in trees.items():
        groups = {"config": {"train.py": TreeFile(tree, formats.as_python, list(trees.values()))}}
        if name.endswith("voc"):
            groups |= {"annotations": data.voc_devkit(), "images": data.images("data/VOC2007/JPEGImages/{}.jpg")}
        else:
            groups |= {"annotations": data.coco(), "images": data.images()}
        yield Setup(name, groups)


FRAMEWORKS = {
    "paddle": paddle,
    "detectron2": detectron2,
    "tfod": tfod,
    "ultralytics": ultralytics,
    "mmdet": mmdetection,
}


def trees_in(path: Path) -> dict[str, Any]:
    """Return each model of a file, merged over its shared settings."""
    models = yaml.safe_load(path.read_text("utf-8"))
    shared = models.pop("shared")
    # The round trip through JSON copies the values that YAML aliases share, so that a change affects one place.
    return {name: json.loads(json.dumps(_merged(shared, tree))) for name, tree in models.items()}


def _merged(base: Any, own: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(own, dict)) or "!" in own:
        return own
    return base | {key: _merged(base.get(key), value) for key, value in own.items()}
