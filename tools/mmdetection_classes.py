"""Generates the table of the classes that MMDetection's configs can name. The source is read, and not imported.

usage: python tools/mmdetection_classes.py SITE_PACKAGES OLDER...

SITE_PACKAGES has mmdet 3.3.0, mmcv 2.1.0, mmengine 0.10.7 and PyTorch. Each OLDER is the package mmdet of an earlier
release of 3.x, of which only the fingerprints are kept.
"""

import json
import sys
import textwrap
from pathlib import Path

import msgspec

from detcheck.frameworks.mmdetection.knowledge.classes import FINGERPRINTS, PACKAGES, TABLE, package_source
from detcheck.frameworks.mmdetection.knowledge.extract import COCO_LABELS, SourceClasses

READ_DATASETS = ("CocoDataset", COCO_LABELS, "XMLDataset")  # the names of other datasets are never compared


def files_of(package, site):
    if package == "torch":
        return [*sorted((site / "torch/optim").glob("[a-z]*.py")), site / "torch/utils/data/dataloader.py"]
    return [file for file in sorted((site / package).rglob("*.py")) if ".mim" not in file.parts]


def write_fingerprints(packages):
    found = {source.fingerprint(name) for source in map(package_source, packages) for name in source.code.classes}
    FINGERPRINTS.write_bytes(textwrap.fill(" ".join(sorted(found - {None})), 120).encode() + b"\n")


def read_package(package, site, below):
    source = SourceClasses(files_of(package, site), below.get)
    specs = {name: spec for name in sorted(source.code.classes) if (spec := source.get(name))}
    for spec in specs.values():
        if package == "torch" and "Optimizer" in spec.ancestors:
            spec.registry = "OPTIMIZERS"
    return specs


def line_of(name, spec):
    if spec.reader not in READ_DATASETS:
        spec.classes = None
    return f"{json.dumps(name)}:{msgspec.json.encode(spec).decode()}"


def main(site):
    below = {}
    packages = {}
    for package in reversed(PACKAGES):
        packages[package] = read_package(package, site, dict(below))
        below |= packages[package]
    registered = [spec for specs in packages.values() for spec in specs.values() if spec.registry]
    bases = {"DataLoader", *(name for spec in registered for name in spec.ancestors)}
    blocks = []
    for package, specs in packages.items():
        lines = ",\n".join(line_of(name, spec) for name, spec in specs.items() if spec.registry or name in bases)
        blocks.append(f'"{package}":{{\n{lines}\n}}')
    TABLE.write_bytes(("{\n" + ",\n".join(blocks) + "\n}\n").encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    write_fingerprints([Path(sys.argv[1], "mmdet"), *map(Path, sys.argv[2:])])
