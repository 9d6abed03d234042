"""Which copy of the API a run imports, and which version of TensorFlow it runs under."""

from __future__ import annotations

import os
from pathlib import Path

from detcheck.core.launch import Launch
from detcheck.environment.finder import Installation, InstallationFinder
from detcheck.environment.sources import code_in
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

PACKAGE = "object_detection"
TF_VERSIONS_BY_SCRIPT = {
    "model_main_tf2": 2,
    "exporter_main_v2": 2,
    "export_tflite_graph_tf2": 2,
    "model_main": 1,
    "model_tpu_main": 1,
    "export_inference_graph": 1,
    "export_tflite_ssd_graph": 1,
}

_MARKER_FILES = ("protos/pipeline_pb2.py", "protos/pipeline.proto", "builders/model_builder.py")
_FOLDERS_OF_A_CLONE = ("research", "models/research")
_FIRST_IMPORT = regex(r"(?m)^[ \t]*(?:from|import) +object_detection\b")
# The modules that only the scripts of one version import. People often copy a script, and give it another name.
_MODULES_BY_TF_VERSION = {
    2: regex(r"\bimport +(?:model_lib_v2|exporter_lib_v2)\b"),
    1: regex(r"\bfrom +object_detection[\w.]* +import +(?:model_lib|trainer|evaluator|exporter)\b"),
}


class ApiFinder:
    """Finds the copy of the API for each run of one check."""

    def __init__(self) -> None:
        self._finder = InstallationFinder(PACKAGE, *_MARKER_FILES, runs_on=["tensorflow"])

    def find(self, launch: Launch, config: str) -> Installation:
        """Return the copy whose definitions apply, and an environment that imports what the run would import.

        The API's scripts do not add their checkout to the path. So if it is also installed, the run imports that copy.
        """
        found = self._finder.find(launch, [config])
        if found.folder is None:
            clone = self._clone_above(config)
            checkouts = {PACKAGE: str(clone)} if clone else {}
            return Installation(clone, replace(found.environment, checkouts=checkouts))
        if launch.framework_path or _is_first_on_path(found.folder, launch):
            return found
        environment = replace(found.environment, checkouts={})
        installed = self._finder.first_package(map(Path, environment.package_folders(PACKAGE)))
        if installed is None:
            return found
        # Without a command, the run may also get the checkout through PYTHONPATH, so its definitions are kept.
        return Installation(installed if launch.entry_point else found.folder, environment)

    def _clone_above(self, config: str) -> Path | None:
        """Return the package in a clone of tensorflow/models, which the tutorials put beside the workspace."""
        parents = Path(os.path.abspath(config)).parents
        clones = [parent / folder for parent in parents for folder in _FOLDERS_OF_A_CLONE]
        return self._finder.first_package(clone / PACKAGE for clone in clones)


def _is_first_on_path(package: Path, launch: Launch) -> bool:
    if launch.entry_point is None:
        return os.path.abspath(package.parent) == os.path.abspath(launch.root)
    is_beside_script = os.path.abspath(package.parent) == os.path.dirname(os.path.abspath(launch.entry_point))
    return is_beside_script or "sys.path.insert" in script_code(launch)


def script_code(launch: Launch) -> str:
    """Return the code of the script in the training command, or nothing if there is none on this machine."""
    return code_in(launch.entry_point) if launch.entry_point else ""


def disables_tf2(launch: Launch) -> bool:
    """Return whether the script turns TensorFlow 2 off before the API is imported, which is when the API looks.

    It has no effect on the API that a script only imports `tensorflow.compat.v1`.
    """
    before_import = _FIRST_IMPORT.split(script_code(launch), maxsplit=1)[0]
    return "disable_v2_behavior(" in before_import


def tf_version_of_environment(launch: Launch) -> int | None:
    is_tf2 = launch.environment.has("tensorflow>=2")
    if is_tf2 is None:
        return None
    return 2 if is_tf2 else 1


def tf_version_of_script(launch: Launch) -> int | None:
    """Return the version of TensorFlow that the script in the training command is written for."""
    code = script_code(launch)
    for tf_version, modules in _MODULES_BY_TF_VERSION.items():
        if modules.search(code):
            return tf_version
    return TF_VERSIONS_BY_SCRIPT.get(launch.script)
