"""The notation for the versions in which something holds.

It is that of pip, and several packages are joined with "and": `paddle>=2.6,<3 and ppdet<2.7`. A package is named as in
`core/environment.py`. The version `main` stands for a development branch, and comes after every release.
"""

from __future__ import annotations

from msgspec import Struct

from detcheck.utils.patterns import regex

MAIN = "main"
_MAIN_AS_NUMBER = "9999"
_RANGE = regex(rf"([\w-]+)((?:(?:>=|<|==)(?:\d[\w.]*|{MAIN}),?)+)")
_BOUND = regex(r"(>=|<|==)([^,]+)")
_IN_WORDS = {">=": "{} or later", "<": "before {}", "==": "{}"}


class VersionRange(Struct, frozen=True):
    package: str
    bounds: str  # such as ">=2.6,<3"

    def contains(self, version: str) -> bool | None:
        """Return whether a version is in the range, or None if it is not valid. `2.6.0rc1` counts as `2.6.0`."""
        from packaging.specifiers import SpecifierSet  # slow to import, and most checks compare no version
        from packaging.version import InvalidVersion, Version

        try:
            number = Version(version.replace(MAIN, _MAIN_AS_NUMBER)).base_version
            return number in SpecifierSet(self.bounds.replace(MAIN, _MAIN_AS_NUMBER))
        except InvalidVersion:
            return None

    def __str__(self) -> str:
        if self.bounds == f"<{MAIN}":
            return f"a release of {self.package} (not its main branch)"
        bounds = [_IN_WORDS[operator].format(version) for operator, version in _BOUND.findall(self.bounds)]
        return f"{self.package} {' but '.join(bounds)}"


class Clash(Struct, frozen=True):
    """Versions that crash a run whose files are valid. It is reported only if all of them are known."""

    versions: str
    problem: str  # such as "pycocotools before 2.0.6 uses np.float"
    error: str  # what the framework raises
    fix: str
    code: tuple[str, str] | None = None  # the file and a pattern for the line that fails, which users may have edited


def parse_versions(versions: str) -> list[VersionRange]:
    """Return the range of each package. Only the operators >=, < and == are valid, because they read well in words."""
    ranges = []
    for part in versions.split(" and "):
        match = _RANGE.fullmatch(part)
        if match is None:
            raise ValueError(f"{part!r} is not a range of versions")
        ranges.append(VersionRange(match[1], match[2]))
    return ranges
