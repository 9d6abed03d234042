"""What is known about the Python environment of a run, and what follows from its versions."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from detcheck.core.encoding import DEFAULT_ENCODING, TextEncoding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.versions import VersionRange, parse_versions
from detcheck.utils.records import replace

PASS_PYTHON = "pass --python with the environment that trains"

# Packages that are published under several names. Any other package is known by its name on PyPI, in lower case.
_DISTRIBUTIONS = {
    "opencv": (
        "opencv-python",
        "opencv-python-headless",
        "opencv-contrib-python",
        "opencv-contrib-python-headless",
        "opencv",
    ),
    "paddle": ("paddlepaddle", "paddlepaddle-gpu", "paddlepaddle-xpu", "paddlepaddle-dcu", "paddlepaddle-rocm"),
    "pillow": ("pillow", "pillow-simd"),
    "ppdet": ("paddledet",),
    "tensorflow": ("tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tensorflow-intel", "tensorflow-macos"),
    "torch": ("torch", "pytorch"),
}
_UNNUMBERED = "0.0.0"  # the version of a build from a development branch
_SHOWN_PACKAGES = ("python", "paddle", "torch", "tensorflow", "numpy", "opencv", "pillow", "pycocotools")


class EnvironmentSummary(Struct, frozen=True):
    """What a report says about the environment that it has used."""

    folder: str
    found_by: str
    versions: tuple[tuple[str, str], ...]  # of the packages that findings depend on
    missing: str = ""  # a package that the run needs

    def __str__(self) -> str:
        versions = ", ".join(f"{package} {version}" for package, version in self.versions)
        text = f"{self.folder} (from {self.found_by})" + (f" with {versions}" if versions else "")
        return f"{text}; {self.missing} was not found in it, so it may be the wrong one" if self.missing else text


class Environment(Struct, frozen=True, eq=False):
    """The default describes an environment about which nothing is known."""

    folder: str | None = None  # None if none was found
    found_by: str = ""  # such as "--python"
    distributions: Mapping[str, str] = field(default_factory=dict)  # versions by name, and that of "python"
    import_path: Sequence[str] = ()
    editable: Mapping[str, str] = field(default_factory=dict)  # the folders of packages that are not on that path
    variables: Mapping[str, str] = field(default_factory=dict)  # those that the training command sets
    encoding: TextEncoding = DEFAULT_ENCODING  # in which `open(path)` reads a file
    checkouts: Mapping[str, str] = field(default_factory=dict)  # the folders of packages that come before that path
    from_source: Mapping[str, str | None] = field(default_factory=dict)  # versions that override the metadata
    missing: str = ""  # a package that the run needs, if it was not found

    def summary(self) -> EnvironmentSummary | None:
        if self.folder is None:
            return None
        versions = [(package, " or ".join(self.versions_of(package))) for package in _SHOWN_PACKAGES]
        known = tuple(pair for pair in versions if pair[1])
        return EnvironmentSummary(self.folder, self.found_by, known, self.missing)

    def versions_of(self, package: str) -> list[str]:
        """Return the versions that a package may have. Two distributions, such as of OpenCV, can share one folder."""
        if package in self.from_source:
            found = [self.from_source[package]]
        else:
            found = [self.distributions.get(name) for name in _DISTRIBUTIONS.get(package, (package,))]
        return list(dict.fromkeys(version for version in found if version and version != _UNNUMBERED))

    def with_version(self, package: str, version: str | None) -> Environment:
        """Return a copy in which a package has the version of the checkout that the run imports. None is unknown."""
        return replace(self, from_source={**self.from_source, package: version})

    def package_folders(self, package: str) -> list[str]:
        """Return the folders in which `import package` would look, in order. They need not exist."""
        if package in self.checkouts:
            return [self.checkouts[package]]
        folders = [os.path.join(folder, package) for folder in self.import_path]
        return [*folders, self.editable[package]] if package in self.editable else folders

    def variable(self, name: str) -> str | None:
        """Return an environment variable of the run, which inherits those of detcheck."""
        return self.variables.get(name, os.environ.get(name))

    def has(self, versions: str) -> bool | None:
        """Return whether the packages have these versions, as in "torch>=2.6", or None if that is not known."""
        answers = [self._is_in(wanted) for wanted in parse_versions(versions)]
        if False in answers:
            return False
        return None if None in answers else True

    def decide(self, outcome: Outcome | None) -> Outcome | None:
        """Return what happens in this environment, or None if nothing does.

        If the versions are not known, an error that only some of them have becomes a warning that names them.
        """
        if outcome is None or not outcome.versions:
            return outcome
        holds = self.has(outcome.versions)
        if holds is False:
            return self.decide(outcome.otherwise)
        if holds:
            return Outcome(outcome.severity, f"with {self.describe(outcome.versions)}, {outcome.consequence}")
        undecided = self._undecided(outcome)
        return replace(undecided, consequence=f"{undecided.consequence} ({PASS_PYTHON})")

    def _undecided(self, outcome: Outcome) -> Outcome:
        consequence = f"with {self.describe(outcome.versions)}, {outcome.consequence}"
        other = self.decide(outcome.otherwise)
        severities = {outcome.severity, other.severity if other else Severity.NOTE}
        if other:
            consequence += f"; otherwise, {other.consequence.removesuffix(f' ({PASS_PYTHON})')}"
        return Outcome(outcome.severity if len(severities) == 1 else Severity.WARNING, consequence)

    def _is_in(self, wanted: VersionRange) -> bool | None:
        answers = {wanted.contains(version) for version in self.versions_of(wanted.package)}
        return answers.pop() if len(answers) == 1 else None

    def describe(self, versions: str) -> str:
        """Name each package with its version if that is known, and otherwise with its range."""
        parts = []
        for wanted in parse_versions(versions):
            installed = " or ".join(self.versions_of(wanted.package))
            parts.append(f"{wanted.package} {installed}" if self._is_in(wanted) else str(wanted))
        return " and ".join(parts)
