"""Finds where the user's copy of the API differs from the release that the checks were verified on.

Releases differ in almost every file, so an error is compared only with the code that it relies on: the `raise` that it
quotes with its condition, or a few classes and functions. `tables/verified.json` has their fingerprints.
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from detcheck.core.finding import Finding
from detcheck.frameworks.common.definitions import Definitions
from detcheck.frameworks.common.fingerprints import fingerprint
from detcheck.frameworks.common.source_files import syntax_nodes
from detcheck.utils.patterns import regex

TABLE = Path(__file__).with_name("tables") / "verified.json"

_FILES_THAT_RAISE = (
    "builders/*_builder.py",
    "core/anchor_generator.py",
    "core/preprocessor.py",
    "matchers/argmax_matcher.py",
    "meta_architectures/*_meta_arch.py",
    "metrics/coco_tools.py",
    "model_lib_v2.py",
    "models/*_feature_extractor.py",
    "utils/config_util.py",
    "utils/label_map_util.py",
    "utils/learning_schedules.py",
    "utils/shape_utils.py",
    "utils/variables_helper.py",
)
_FILES_WITH_DEFINITIONS = ("data_decoders/tf_example_decoder.py", "inputs.py", "models/*_feature_extractor.py")
# What the errors of a rule rely on, if the API does not raise them itself.
_DEFINITIONS_BY_RULE = {
    "unlisted-category": ("_ClassTensorHandler",),
    "invalid-box": ("assert_or_prune_invalid_boxes",),
}
_RULES_ON_THE_EXTRACTOR = ("level-mismatch", "input-size-mismatch", "foreign-weights", "model-size-mismatch")
# No release can read a file that is not there, whatever it raises.
_RULES_ON_MISSING_FILES = ("missing-dataset", "missing-records", "missing-weights")
_MIN_MESSAGE_LENGTH = 12  # a shorter start of a message does not identify it
_QUOTED_MESSAGE = regex(r"fails with: \w+: (.+)")


class PackageCode:
    """The source of one copy of the API. It is read only when an error needs it."""

    def __init__(self, package: Path) -> None:
        self._package = package
        self._raises: dict[str, dict[str, list[str]]] = {}

    def changed(self, finding: Finding, extractor_class: str) -> list[str]:
        """Return the files, classes and functions that an error relies on, and that differ in this copy."""
        if finding.rule in _RULES_ON_MISSING_FILES:
            return []
        names = list(_DEFINITIONS_BY_RULE.get(finding.rule, ()))
        # Later releases add an argument to each BiFPN extractor. Its levels and widths still come from the config.
        if finding.rule in _RULES_ON_THE_EXTRACTOR and extractor_class and "BiFPN" not in extractor_class:
            names.append(extractor_class)
        return [*self._changed_raise(finding.consequence), *self._changed_definitions(names)]

    def verified_table(self, extractor_classes: Iterable[str]) -> dict[str, Any]:
        """Return the content of `tables/verified.json`, if this is the release that the checks were verified on."""
        raises: dict[str, dict[str, list[str]]] = {}
        for file in self._files(_FILES_THAT_RAISE):
            for message, conditions in self._raises_in(file).items():
                raises.setdefault(message, {})[file] = conditions
        names = [*extractor_classes, *(name for names in _DEFINITIONS_BY_RULE.values() for name in names)]
        used = self._definitions.with_used(found for name in names for found in self._definitions.named(name))
        fingerprints = {f"{found.file} {found.name}": self._definitions.fingerprint(found) for found in used}
        return {"raises": dict(sorted(raises.items())), "definitions": dict(sorted(fingerprints.items()))}

    def _changed_raise(self, consequence: str) -> list[str]:
        quoted = _QUOTED_MESSAGE.search(consequence)
        if quoted is None:
            return []
        files = []
        for message, conditions_by_file in self._verified["raises"].items():
            if not (quoted[1].startswith(message) or message.startswith(quoted[1])):
                continue
            for file, conditions in conditions_by_file.items():
                if set(conditions) & set(self._raises_in(file).get(message, ())):
                    return []
                files.append(file)
        return files[:1]

    def _changed_definitions(self, names: Iterable[str]) -> Iterator[str]:
        for name in names:
            definitions = self._definitions.named(name)
            if not definitions:
                yield name
            yield from self._definitions.changed(definitions, self._verified["definitions"].values())

    def _raises_in(self, file: str) -> dict[str, list[str]]:
        """Return the start of each message that a file raises, with the fingerprints of its conditions."""
        if file not in self._raises:
            nodes = syntax_nodes(self._package / file)
            tests = {child: node.test for node in nodes if isinstance(node, ast.If) for child in node.body}
            self._raises[file] = {}
            for node in nodes:
                if isinstance(node, ast.Raise) and (message := _start_of_message(node)):
                    condition = fingerprint(tests[node]) if node in tests else ""
                    self._raises[file].setdefault(message, []).append(condition)
        return self._raises[file]

    @cached_property
    def _definitions(self) -> Definitions:
        files = (self._package / file for file in self._files(_FILES_WITH_DEFINITIONS))
        return Definitions.read("object_detection", files, self._package)

    @cached_property
    def _verified(self) -> Any:
        return json.loads(TABLE.read_bytes())

    def _files(self, patterns: Iterable[str]) -> list[str]:
        paths = [path for pattern in patterns for path in sorted(self._package.glob(pattern))]
        return [path.relative_to(self._package).as_posix() for path in paths]


def _start_of_message(statement: ast.Raise) -> str:
    """Return the text of an exception up to its first placeholder, or nothing if that is too short."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            start = re.split(r"[%{\n]", node.value)[0].strip()
            return start if len(start) >= _MIN_MESSAGE_LENGTH else ""
    return ""
