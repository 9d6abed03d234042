"""Files that are missing now, and that a line of the script may create before they are needed."""

from __future__ import annotations

import posixpath
from enum import Enum, auto

from msgspec import Struct

from detcheck.utils import paths
from detcheck.utils.patterns import regex

_PACKAGE_FOLDER = regex(r"(site|dist)-packages/|^/(usr|opt)/(local/)?(lib|share|conda)/")
_NOT_AN_IMAGE = regex(r"(?i)\.(json|ya?ml|py|txt|pth|pkl)$")


class OutputKind(Enum):
    """What a line of the script may create."""

    FILES = auto()
    ONE_FILE = auto()
    IMAGES = auto()
    PACKAGES = auto()
    DRIVE = auto()  # a folder of another machine is mounted


class PossibleOutput(Struct, frozen=True):
    """Files that one line of the script may create."""

    reason: str
    kind: OutputKind
    target: str | None  # a file or a folder; None if it may be any

    def may_create(self, path: str, *, is_mapped: bool) -> bool:
        """Return whether the line may create this file or folder.

        Like the target, the path is absolute or is relative to the folder in which the script starts.
        `is_mapped` means that the user has said where the path is on this machine.
        """
        path = _normalize(path)
        if self.kind is OutputKind.PACKAGES:
            return bool(_PACKAGE_FOLDER.search(path))
        if self.kind is OutputKind.IMAGES and _NOT_AN_IMAGE.search(path):
            return False
        if self.kind is OutputKind.DRIVE and is_mapped:
            return False
        if self.target is None:
            return True
        target = _normalize(self.target)
        if self.kind is OutputKind.ONE_FILE and posixpath.basename(path) != posixpath.basename(target):
            return False
        if paths.is_absolute(path) and paths.is_absolute(target):
            return _is_inside(path, target) or _is_inside(target, path)
        # The folder in which the script really runs is not known, so only the names can be compared.
        if paths.is_absolute(target) and self.kind is not OutputKind.DRIVE:
            return True  # that folder may be the target itself
        if paths.is_absolute(path) or paths.is_absolute(target) or ".." in (*path.split("/"), *target.split("/")):
            return posixpath.basename(target) in (".", "..", *path.split("/")) or _may_lead_to(path, target)
        return _is_inside(path, target) or _is_inside(target, path)


def _normalize(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/")).lower()


def _is_inside(path: str, folder: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _may_lead_to(path: str, target: str) -> bool:
    """Return whether `path` may be one of the folders that lead to `target`."""
    return posixpath.basename(path) in (".", "..", *target.split("/"))
