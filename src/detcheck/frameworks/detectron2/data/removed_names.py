"""The names that NumPy and Pillow have removed, and that the release 0.6 of Detectron2 still uses.

Its main branch has the same version number, and many users edit these lines, so only the source can decide.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from detcheck.core.environment import Environment
from detcheck.core.errors import Unknown
from detcheck.core.versions import Clash
from detcheck.environment.sources import source_of
from detcheck.frameworks.detectron2.data.catalog import Loader, Scorer
from detcheck.frameworks.detectron2.data.splits import NamedSplit


class RemovedName(Struct, frozen=True):
    module: str
    name: str
    versions: str  # that do not have it
    replacement: str

    @property
    def written(self) -> str:
        """The name as the source of Detectron2 has it."""
        return f"np.{self.name}" if self.module == "numpy" else f"Image.{self.name}"


_STR = RemovedName("numpy", "str", "numpy>=1.24", "str")
_INT = RemovedName("numpy", "int", "numpy>=1.24", "int")
_FLOAT = RemovedName("numpy", "float", "numpy>=1.24", "float")
_BOOL = RemovedName("numpy", "bool", "numpy>=1.24,<2", "bool")
_LINEAR = RemovedName("PIL.Image", "LINEAR", "pillow>=10", "Image.BILINEAR")
REMOVED_NAMES = (_STR, _INT, _FLOAT, _BOOL, _LINEAR)
_VOC_LOADER = "data/datasets/pascal_voc.py"


def removed_name_clashes(
    splits: Sequence[NamedSplit], environment: Environment, restored: Collection[RemovedName]
) -> Iterator[Clash]:
    """Yield a clash for each name that the run reaches, unless the user's code has `restored` it."""
    for removed, file in dict.fromkeys(_reached(splits)):
        path = f"detectron2/{file}"
        if removed in restored or not _is_used(removed, path, environment):
            continue
        yield Clash(
            removed.versions,
            f"{path} uses {removed.written}",
            f"AttributeError: module '{removed.module}' has no attribute '{removed.name}'",
            f"install Detectron2 from its main branch, or write {removed.replacement} in that file",
        )


def voc_loader_may_fail(environment: Environment) -> bool:
    """Return whether the user's copy reads VOC files with a name that their NumPy may not have, as release 0.6 does."""
    return _is_used(_STR, f"detectron2/{_VOC_LOADER}", environment) and environment.has(_STR.versions) is not False


def _is_used(removed: RemovedName, path: str, environment: Environment) -> bool:
    return bool(re.search(rf"\b{re.escape(removed.written)}\b", source_of(environment, path)))


def _reached(splits: Sequence[NamedSplit]) -> Iterator[tuple[RemovedName, str]]:
    # The histogram of classes uses np.int too, but its caller ignores an AttributeError.
    yield _LINEAR, "data/transforms/transform.py"
    for split in splits:
        if not split.opened:
            continue
        if Scorer.VOC in split.scorers:
            yield _BOOL, "evaluation/pascal_voc_evaluation.py"
        if Scorer.SEMANTIC in split.scorers:
            yield _INT, "evaluation/sem_seg_evaluation.py"
            yield _FLOAT, "evaluation/sem_seg_evaluation.py"
        with suppress(Unknown):  # the checks of the dataset report the reason
            if split.registration.loader is Loader.VOC:
                yield _STR, _VOC_LOADER
            if split.trains_on_polygons:
                yield _BOOL, "structures/masks.py"
