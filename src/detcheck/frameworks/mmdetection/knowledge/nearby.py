"""Finds a class of the user's in the Python files near a config, for when `custom_imports` does not lead to it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from detcheck.config.nodes import ConfigError
from detcheck.config.notebooks import code_cells
from detcheck.environment.sources import code_in
from detcheck.frameworks.mmdetection.knowledge.classes import MAX_OWN_FILES
from detcheck.utils.paths import near

_STARTS_A_RUN = re.compile(r"\bRunner\b|\b__main__\b|\bimport_module\b")


class NearbyClass(Struct, frozen=True):
    file: Path
    folder: Path  # the one that the name of its module starts at
    may_be_imported: bool  # by other code than that of MMDetection, such as a training script

    @property
    def fix(self) -> str:
        module = ".".join(self.file.relative_to(self.folder).with_suffix("").parts).removesuffix(".__init__")
        return (
            f"{near(self.file)} defines it: add custom_imports = dict(imports=['{module}']) to the config, "
            f"and put {self.folder} on PYTHONPATH"
        )


def find_nearby_class(name: str, config: str, root: str) -> NearbyClass | None:
    """Return the file that registers a class with this name. It is at most one folder below the config or the root."""
    config_file = Path(os.path.abspath(config))
    root_folder = Path(os.path.abspath(root))
    folders = (root_folder, config_file.parent)  # else the stock configs can use up the limit before `tools/` is read
    files = (file for pattern in ("*.py", "*/*.py") for folder in folders for file in sorted(folder.glob(pattern)))
    texts = {file: code_in(str(file)) for file in islice(filter(os.path.isfile, files), MAX_OWN_FILES)}
    registers = re.compile(rf"\.register_module\([^()]*\)\s*class {re.escape(name)}\b")
    file = next((file for file, text in texts.items() if registers.search(text)), None)
    if file is None:
        return None
    module = file.parent.name if file.stem == "__init__" else file.stem
    imports = re.compile(rf"(?m)^[ \t]*(from|import) .*\b{re.escape(module)}\b")
    is_run = file == config_file or bool(_STARTS_A_RUN.search(texts[file]))
    folder = root_folder if file.is_relative_to(root_folder) else config_file.parent
    code = chain(texts.values(), _code_of_notebooks(folders))
    return NearbyClass(file, folder, may_be_imported=is_run or any(map(imports.search, code)))


def _code_of_notebooks(folders: Sequence[Path]) -> Iterator[str]:
    files = (file for pattern in ("*.ipynb", "*/*.ipynb") for folder in folders for file in folder.glob(pattern))
    for file in islice(filter(os.path.isfile, files), MAX_OWN_FILES):
        with suppress(ConfigError):
            yield from map("\n".join, code_cells(str(file)).values())
