"""What the user's copy of Detectron2 has changed in `data/datasets/`. Many tutorials add a dataset by editing it."""

from __future__ import annotations

import os
import re
from functools import cached_property, lru_cache
from pathlib import Path

from detcheck.core.environment import Environment
from detcheck.environment.sources import code_in
from detcheck.utils.patterns import regex

_ROOT = regex(r"(?m)^[ \t]*_root *= *(.*)")
_USUAL_ROOT = regex(r"""DETECTRON2_DATASETS["'], *["']datasets["']""")
_STRING = regex(r"""["']([^"'\n]*)["']""")
_START_OF_A_NAME = regex(r"""["']([\w.-]{3,})(?:\{|%s|["'] *\+)""")
_VOC_CLASSES = regex(r"""(?m)^CLASS_NAMES *= *(?:[(\[]((?:[\s,]|"[^"\n]*"|'[^'\n]*')*)[)\]] *$)?""")
_PASSES_CLASSES = regex(r"register_pascal_voc\((?!name, os\.path\.join\(root, dirname\), split, year\))")
_OTHER_WORDS = ("train", "val", "test", "trainval", "coco")  # the unchanged files have these, but not as datasets


class EditedCopy:
    """It searches the text of the files. Without them, the copy counts as unchanged."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def _text(self, file: str) -> str:
        return code_in(str(self._folder / file)).replace("\r\n", "\n") if self._folder else ""

    @cached_property
    def _builtin(self) -> str:
        return self._text("builtin.py")

    @cached_property
    def _registering_code(self) -> str:
        return self._builtin + self._text("__init__.py") + "".join(map(self._text, self._files_that_register))

    @property
    def _files_that_register(self) -> list[str]:
        """The other modules that call a function such as `register_all` when they are imported."""
        names = sorted(path.name for path in self._folder.glob("*.py")) if self._folder else []
        return [name for name in names if re.search(r"(?m)^(?:[\w.]*register\w*\(|for )", self._text(name))]

    def may_register(self, name: str) -> bool:
        """Return whether it has a name that is not built in, or makes names with the same start."""
        code = self._registering_code
        is_written = name not in _OTHER_WORDS and (f'"{name}"' in code or f"'{name}'" in code)
        return bool(name) and (is_written or any(map(name.startswith, _START_OF_A_NAME.findall(code))))

    def has_other_row(self, name: str, *values: str) -> bool:
        """Return whether the table in `builtin.py` lacks a name, or has other strings than these after it."""
        if not self._builtin:
            return False
        rows = re.findall(rf"""["']{re.escape(name)}["']\s*(?::\s*\(|,)([^)]*)\)""", self._builtin)
        return not rows or tuple(_STRING.findall(rows[-1])) != values

    @cached_property
    def has_other_root(self) -> bool:
        return any(not _USUAL_ROOT.search(value) for value in _ROOT.findall(self._builtin))

    @cached_property
    def has_other_coco_classes(self) -> bool:
        """Whoever changes `COCO_CATEGORIES` must also change the assertion on their number."""
        text = self._text("builtin_meta.py")
        return bool(text) and "len(thing_ids) == 80" not in text

    @cached_property
    def has_unknown_voc_classes(self) -> bool:
        """Whether the default classes are computed, or `builtin.py` may pass other ones."""
        return self._voc_lists[-1:] == [""] or bool(_PASSES_CLASSES.search(self._builtin))

    @cached_property
    def _voc_lists(self) -> list[str]:
        """The text inside each list that is assigned to `CLASS_NAMES`, or "" for any other value."""
        return _VOC_CLASSES.findall(self._text("pascal_voc.py"))

    @cached_property
    def voc_classes(self) -> tuple[str, ...] | None:
        """The default classes of `register_pascal_voc`, if they are a plain list of other names than VOC's."""
        from detcheck.datasets.voc.lists import PASCAL_CLASSES  # slow to import, and few runs read VOC files

        names = tuple(_STRING.findall("".join(self._voc_lists[-1:])))
        return names if names and names != PASCAL_CLASSES else None


@lru_cache(maxsize=1)  # an environment is equal only to itself, and lasts for one check
def edited_copy(environment: Environment) -> EditedCopy:
    package = next(filter(os.path.isdir, environment.package_folders("detectron2")), None)
    return EditedCopy(Path(package, "data", "datasets") if package else None)
