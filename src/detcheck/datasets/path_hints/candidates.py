"""Finds the files that a missing path may stand for, and decides whether one of them is certain."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from msgspec import Struct

from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Input
from detcheck.core.plan.splits import Role
from detcheck.datasets.path_hints.listing import Listing, has_images
from detcheck.datasets.path_hints.missing import MAX_PATH_LENGTH, exists_for_another_run
from detcheck.datasets.path_hints.path_maps import foreign_prefix
from detcheck.datasets.path_hints.respellings import UNPACK, respellings
from detcheck.datasets.path_hints.search_area import SearchArea, is_there
from detcheck.datasets.split_names import role_of, words
from detcheck.utils import paths
from detcheck.utils.patterns import regex

_SPLIT_WORD = regex(r"(?<![a-z])(?:(train)(?:val|ing)?|(val)(?:id|idation)?|minival|eval|(test)(?:ing)?)(?![a-z])")
_SPLIT_OF_ROLE = {Role.TRAIN: "train", Role.EVAL: "val", Role.TEST: "test"}
# COCO has files with these words beside those with boxes, and they all have the same suffix.
_TASK_WORD = regex(r"caption|keypoint|panoptic|stuff|image_info|result|predict")
_COCO_KEY = regex(rb'"(?:images|annotations|categories)"\s*:')
_SNIFFED_BYTES = 1 << 16
_OTHER_NUMBER = regex(r"(?<!\d)20(?:07|12|14|17)(?!\d)|-[\d?*]+-of-\d+|@\d+$")
_PUBLIC_DATASETS = {"coco", "voc"}  # also the names of formats, and what stock configs have
# These words say where something is or what kind it is, and not which dataset it belongs to.
_GENERAL_WORD = regex(
    r"(?:data|set|dataset|db|input|file|folder|dir|path|to|my|your|custom|sample|example|config|project|home|new|old"
    r"|ann|anno|annotation|label|map|list|instance|det|detection|image|img|picture|photo|export|repaired|configured|be"
    r"|json|xml|txt|pbtxt|tf|record|tfrecord|of|yolo|mscoco|pascal|devkit)s?|\d+"
)
_TRAINING_OUTPUT = regex(r"(?:model|best|last|latest|final|epoch|iter|ckpt|checkpoint|\d+|[_.-])+\.\w+")


class Wanted(Struct, frozen=True):
    """A missing path, with what is known about the file or folder that was meant."""

    missing: Input
    role: Role | None = None  # None for weights
    content: Sequence[str] = ()  # for a folder, paths in it of which at least one must exist
    taken: Sequence[str] = ()  # the annotation files of the other splits


class Candidates(Struct, frozen=True):
    paths: Sequence[str] = ()  # as the run would open them
    value: str | None = None  # the new value of the setting, if there is only one candidate and it is certain


def find_candidates(wanted: Wanted, plan: Plan, list_folder: Callable[[Path], Listing]) -> Candidates:
    """Return the candidates in the user's project. There are none if the path is right for another start or machine."""
    path = wanted.missing.path
    if len(path) > MAX_PATH_LENGTH or exists_for_another_run(path, plan):
        return Candidates()
    has_known_cause = wanted.missing.fix or os.path.exists(plan.launch.locate(path))  # such as an archive for a folder
    if has_known_cause and not wanted.missing.alternatives:
        return Candidates()
    return _Search(wanted, plan, list_folder).candidates()


class _Search:
    def __init__(self, wanted: Wanted, plan: Plan, list_folder: Callable[[Path], Listing]) -> None:
        self._wanted = wanted
        self._missing = wanted.missing
        self._launch = plan.launch
        self._area = SearchArea(plan.launch.root, plan.config)
        self._written = PurePosixPath(wanted.missing.path.replace("\\", "/"))
        # The framework may put a folder before the value of the setting, and a suffix after it.
        self._prefix, self._value, self._suffix = wanted.missing.path.rpartition(wanted.missing.setting.value or "\0")
        if wanted.missing.start is not None:
            self._prefix = wanted.missing.start
        tops = self._area.tops(self._launch.locate(self._prefix))
        self._listings = {top: list_folder(top) for top in tops}

    def candidates(self) -> Candidates:
        similar = list(respellings(self._missing.path, self._launch, self._area))
        if any(difference == UNPACK for _, difference in similar):
            return Candidates()
        respelled = self._suitable([*self._missing.alternatives, *(path for path, _ in similar)])
        found = self._suitable([*respelled, *self._search(self._has_same_name)])
        if self._wanted.role and not (respelled if self._missing.is_folder else found):
            found = self._suitable([*found, *self._search(self._may_be_renamed)])
        if len(found) != 1 or not self._is_certain(found[0], is_respelled=bool(respelled)):
            return Candidates(found)
        return Candidates(found, self._value_for(found[0]))

    # Where to look.

    def _search(self, matches: Callable[[Path], bool]) -> Iterator[str]:
        for top, listing in self._listings.items():
            for path in listing.folders if self._missing.is_folder else listing.files:
                if matches(path) and self._area.may_offer(top, path):
                    yield self._as_written(path)

    def _has_same_name(self, path: Path) -> bool:
        if self._missing.is_folder:
            return path.name == self._written.name
        return fnmatchcase(path.name, self._written.name)

    def _may_be_renamed(self, path: Path) -> bool:
        """A folder is known by its content, and an annotation file by the name of its split."""
        if self._missing.is_folder:
            return self._has_content(str(path))
        return path.suffix == self._written.suffix and _split_in(str(self._written)) is not None

    def _as_written(self, path: Path) -> str:
        if not self._missing.is_folder and self._has_same_name(path):
            path = path.with_name(self._written.name)  # it may be a pattern
        folder = self._prefix or os.curdir
        located = os.path.abspath(self._launch.locate(folder))
        if not path.is_relative_to(located):
            folder = os.curdir
            located = str(self._area.root)
        return paths.with_slashes(paths.normalized(paths.join(folder, os.path.relpath(path, located))))

    # What is never offered.

    def _suitable(self, found: Sequence[str]) -> list[str]:
        taken = {os.path.realpath(self._launch.locate(path)) for path in self._wanted.taken if "\0" not in path}
        distinct: dict[str, str] = {}
        for path in found:
            if self._is_same_split(path) and self._is_same_kind(path):
                distinct.setdefault(os.path.realpath(self._launch.locate(path)), path)
        return [path for real, path in distinct.items() if real not in taken]

    def _is_same_split(self, path: str) -> bool:
        if self._wanted.role is None:
            return True
        written, other = _without_common_start(self._written, PurePosixPath(path))
        expected = _split_in(written)
        actual = _split_in(other)
        if actual is None:
            return expected is None or bool(self._wanted.content)
        return actual == (expected or _SPLIT_OF_ROLE[self._wanted.role])

    def _is_same_kind(self, path: str) -> bool:
        located = self._launch.locate(path)
        if self._missing.is_folder:
            return self._has_content(located) if self._wanted.content else has_images(located)
        other = PurePosixPath(path)
        if os.path.isdir(located) or not is_there(located):
            return False
        if path in self._missing.alternatives:
            return True
        if other.suffix.lower() != self._written.suffix.strip().lower():
            return False
        if set(_TASK_WORD.findall(other.name.lower())) - set(_TASK_WORD.findall(self._written.name.lower())):
            return False
        return other.suffix.lower() != ".json" or _looks_like_coco(located)

    def _has_content(self, folder: str) -> bool:
        return any(os.path.exists(os.path.join(folder, inner)) for inner in self._wanted.content)

    # What is offered, and never chosen.

    def _is_certain(self, path: str, *, is_respelled: bool) -> bool:
        if not all(listing.is_complete for listing in self._listings.values()):
            return False
        replaced = [earlier.value for earlier in self._missing.setting.overridden]
        if not is_respelled and self._value_for(path) in replaced:
            return False  # the user has replaced this path on purpose, and the new data may not be here yet
        if foreign_prefix(self._missing.path, self._launch):
            return False
        if paths.mapped(self._missing.path, self._launch.path_map) and not (is_respelled or self._prefix):
            return False  # the path of this machine would be wrong on the one that the config is for
        written, other = _without_common_start(self._written, PurePosixPath(path))
        if _numbers_in(written) - _numbers_in(other):
            return False
        if self._wanted.role and not is_respelled and _names_other_dataset(written, other):
            return False  # the dataset that is meant may not be here yet
        is_output = self._wanted.role is None and _TRAINING_OUTPUT.fullmatch(self._written.name)
        if is_output and path not in self._missing.alternatives:
            # Every training writes a file with this name, so only its folders say which one is meant.
            return set(self._written.parent.parts) <= set(PurePosixPath(path).parts) or _is_typo(written, other)
        return True

    def _value_for(self, path: str) -> str | None:
        if not (self._missing.is_editable and self._value and path.endswith(self._suffix)):
            return None
        value = path.removesuffix(self._suffix)
        if not self._prefix:
            return f"{value.rstrip('/')}/" if self._value.endswith("/") else value  # a config may add a name to it
        folder = PurePosixPath(paths.with_slashes(paths.normalized(self._prefix)))
        whole = PurePosixPath(paths.with_slashes(paths.normalized(value)))
        return str(whole.relative_to(folder)) if whole.is_relative_to(folder) else None


def _without_common_start(first: PurePosixPath, second: PurePosixPath) -> tuple[str, str]:
    """Return two paths from the first part on in which they differ."""
    common = max(
        length for length in range(len(first.parts) or 1) if first.parts[:length] == second.parent.parts[:length]
    )
    return "/".join(first.parts[common:]), "/".join(second.parts[common:])


def _split_in(path: str) -> str | None:
    """Return "train", "val" or "test", whichever the path mentions last."""
    mentions = _SPLIT_WORD.findall(path.lower())
    return ("".join(mentions[-1]) or "val") if mentions else None


def _numbers_in(path: str) -> set[str]:
    """A number tells versions, folds and epochs apart, unless it counts shards or is the year of a public dataset."""
    return set(re.findall(r"\d+", _OTHER_NUMBER.sub("", path)))


def _names_other_dataset(written: str, other: str) -> bool:
    """Return whether each path has a name that the other lacks, as cats/train.json and dogs/train.json have."""
    written_names, other_names = (
        {word for word in words(path) if not (_GENERAL_WORD.fullmatch(word) or role_of(word))}
        for path in (written, other)
    )
    return bool(written_names - other_names - _PUBLIC_DATASETS) and bool(other_names - written_names)


def _is_typo(written: str, other: str) -> bool:
    return re.sub(r"[\W_]", "", written.lower()) == re.sub(r"[\W_]", "", other.lower())


def _looks_like_coco(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            start = file.read(_SNIFFED_BYTES)
    except OSError:
        return False
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and bool(_COCO_KEY.search(start))
