"""Runs setups on a real framework, and caches each verdict by the content of the setup."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from .file_mutations import mutate_file, mutate_weights
from .files import BinaryFile, Files
from .mutants import WEIGHTS, Mutant, Setup
from .outcomes import Verdict


@dataclass
class Oracle:
    framework: str
    python: Path  # an interpreter that has the framework
    scripts: Path  # the folder of FRAMEWORK_oracle.py
    cache: Path

    def verdict(self, mutant: Mutant) -> Verdict:
        cached = self.cache / f"{mutant.digest}.json"
        if not cached.exists():
            verdict = self._run(mutant)
            if (verdict.get("error") or verdict["outcome"]).startswith("hang"):
                verdict = self._run(mutant)  # a busy machine looks like a hang, but rarely twice
            cached.write_text(json.dumps(verdict), "utf-8")
        return json.loads(cached.read_text("utf-8"))

    def with_weights(self, setup: Setup) -> Setup:
        """Return the setup with the weights of its own model, if its config names them."""
        original = setup.original()
        if WEIGHTS.encode() not in original.files[original.entry]:
            return setup
        folder = self.cache / f"{original.digest}.weights"
        if not folder.exists():
            self._run(original, save_weights_to=folder)
        mutate = mutate_weights if self.framework in ("paddle", "detectron2") else mutate_file
        files: Files = {
            f"weights/{path.name}": BinaryFile(path.read_bytes(), mutate) for path in sorted(folder.iterdir())
        }
        return replace(setup, groups=setup.groups | {"weights": files})

    def _run(self, mutant: Mutant, save_weights_to: Path | None = None) -> Verdict:
        with tempfile.TemporaryDirectory() as folder:
            mutant.write(Path(folder))
            job = {
                "folder": folder,
                "entry": mutant.entry,
                "datasets": mutant.datasets,
                "has_own_script": bool(mutant.command),
                "weights": WEIGHTS if save_weights_to else None,
                "log": str(self.cache / f"{mutant.digest}.log"),
            }
            print(json.dumps(job), file=self._worker.stdin, flush=True)
            verdict = json.loads(self._worker.stdout.readline())
            if save_weights_to:
                shutil.copytree(Path(folder, WEIGHTS).parent, save_weights_to)
        return verdict

    @cached_property
    def _worker(self) -> subprocess.Popen[str]:
        return start_worker(self.python, Path(__file__).with_name("worker.py"), self.scripts, self.framework)


def start_worker(python: Path, *arguments: Path | str) -> subprocess.Popen[str]:
    """Start a script that answers jobs. It ends with this process, because its input then closes."""
    command = [python, "-B", *arguments]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=one_thread)
