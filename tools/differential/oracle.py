"""Real runs of one framework, remembered by the content of the set-up."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from . import damage
from .mutants import WEIGHTS, Mutant, Setup
from .parts import Blob

PACKAGES = {"paddle": "ppdet", "detectron2": "detectron2", "tfod": "object_detection"}


@dataclass
class Oracle:
    framework: str
    python: Path
    scripts: Path
    cache: Path

    def verdict(self, mutant: Mutant) -> dict[str, Any]:
        kept = self.cache / f"{mutant.digest}.json"
        if not kept.exists():
            verdict = self._ask(mutant)
            if (verdict.get("error") or verdict["outcome"]).startswith("hang"):
                verdict = self._ask(mutant)  # a busy machine looks like a hang, but seldom twice
            kept.write_text(json.dumps(verdict), "utf-8")
        return json.loads(kept.read_text("utf-8"))

    def with_weights(self, setup: Setup) -> Setup:
        sound = setup.sound()
        if WEIGHTS.encode() not in sound.files[sound.entry]:
            return setup
        folder = self.cache / f"{sound.digest}.weights"
        if not folder.exists():
            self._ask(sound, weights_to=folder)
        spoil = damage.any_file if self.framework == "tfod" else damage.weights
        files = {f"weights/{path.name}": Blob(path.read_bytes(), spoil) for path in sorted(folder.iterdir())}
        return replace(setup, groups=setup.groups | {"weights": files})

    @cached_property
    def package(self) -> str:
        """The framework's folder, which detcheck would find if it were installed beside it."""
        find = (
            f"import importlib.util as u; print(*u.find_spec({PACKAGES[self.framework]!r}).submodule_search_locations)"
        )
        return subprocess.check_output([self.python, "-c", find], text=True).strip()

    def _ask(self, mutant: Mutant, weights_to: Path | None = None) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            mutant.write(Path(folder))
            job = {"folder": folder, "entry": mutant.entry, "datasets": mutant.datasets}
            job |= {"weights": weights_to and WEIGHTS, "log": str(self.cache / f"{mutant.digest}.log")}
            print(json.dumps(job), file=self._worker.stdin, flush=True)
            answer = json.loads(self._worker.stdout.readline())
            if weights_to:
                shutil.copytree(Path(folder, WEIGHTS).parent, weights_to)
        return answer

    @cached_property
    def _worker(self) -> subprocess.Popen[str]:
        """It ends with this process, when its input closes."""
        command = [self.python, "-B", Path(__file__).with_name("worker.py"), self.scripts, self.framework]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=one_thread)
