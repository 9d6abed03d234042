"""Reads the version of a copy of `ppdet`."""

from __future__ import annotations

from pathlib import Path

from detcheck.frameworks.paddle.knowledge.extract import SourceTree
from detcheck.utils.patterns import regex
from detcheck.utils.sniff import start_of

MAX_SETUP_BYTES = 100_000

_DECLARED = regex(r"""(?:PPDET_VERSION|full_version|\bversion) *= *["'](2\.(\d{1,2})[\w.]*)["']""")
# For each minor version, a class that it was the first to have.
_FIRST_CLASSES = {
    8: "RTDETRTransformerv2",
    7: "RTDETRTransformer",
    6: "PPYOLOEWithAuxHead",
    5: "Poly2RBox",
    4: "PPYOLOEHead",
    3: "PicoDet",
    2: "DETR",
    1: "TopDownHRNet",
    0: "TrainReader",
}


def read_version(package: Path, tree: SourceTree) -> str | None:
    """Return the version that a copy declares, unless its classes show a later one. Return None before 2.0.

    From 2.7 on, every release declares 0.0.0. Installing writes version.py, which a later `git pull` does not update.
    """
    shown = next((minor for minor, name in _FIRST_CLASSES.items() if name in tree.kinds), None)
    if shown is None:
        return None
    setup = start_of(str(package.absolute().parent / "setup.py"), MAX_SETUP_BYTES).decode(errors="replace")
    declared = _DECLARED.search(setup if "paddledet" in setup else tree.texts.get("version.py", ""))
    return declared[1] if declared and int(declared[2]) >= shown else f"2.{shown}"
