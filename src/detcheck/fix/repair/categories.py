"""Drops and merges categories, and gives several files one list of them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from msgspec import Struct

from detcheck.core.defects import Defect, Table
from detcheck.core.repairs import OptIn
from detcheck.datasets.coco.arrays import row_spans
from detcheck.datasets.coco.text import JsonText
from detcheck.fix.repair.edits import Edit, Patch, Removal, new_key
from detcheck.fix.repair.file import CocoFile, Job
from detcheck.fix.repair.ids import follow
from detcheck.fix.repair.links import Id
from detcheck.fix.repair.row import Row
from detcheck.rules.classes.category_lists import similar_names
from detcheck.utils.text import join_names, plural, quote

# What identifies a category in all files: its name, and its super-category if a file has that name twice.
_Key = tuple[str, str]
_MAX_CONTINUED_ID = 2**62  # the ids after a higher one may not fit 64 bits


class CannotMatch(Exception):
    """The files cannot get one list of categories, because a person must decide something first."""


class _Entry(Struct, frozen=True):
    id: int
    text: str  # its JSON in the first file that lists it


def unused_supercategories(file: CocoFile, files: Sequence[CocoFile]) -> list[int]:
    """Return the rows of the categories that only group others, as Roboflow's first one does."""
    parents = [_supercategory(row) for row in file.category_rows]
    groups = set(parents) - {""}
    names = [name for _, name in file.entries(Table.CATEGORY)]
    return _unused(file, files, [row for row, name in enumerate(names) if name in groups and parents[row] != name])


def drop_categories(file: CocoFile, job: Job) -> Iterator[Edit]:
    """Drop the categories that are no classes. The others keep their ids."""
    parents = []
    if OptIn.DROP_SUPERCATEGORY in job.options:
        parents = unused_supercategories(file, job.files)
        yield Removal("categories", np.array(parents, np.intp), "only grouped other categories")
    if OptIn.DROP_BACKGROUND in job.options:
        rows = _unused(file, job.files, file.having(Defect.BACKGROUND_CATEGORY).tolist())
        yield Removal("categories", np.setdiff1d(rows, parents).astype(np.intp), "stood for the background")


def merge_names(file: CocoFile, job: Job) -> Iterator[Edit]:
    """Keep the first of the categories that are one class, and give it the annotations of the others."""
    entries = file.entries(Table.CATEGORY)
    if len({name for _, name in entries}) == len(entries) or file.dataset.has(Defect.SHARED_CATEGORY_ID).any():
        return
    first_ids: dict[str, int] = {}
    new_ids: dict[Id, int] = {}
    rows = []
    for row, identity in _identities(file, job).items():
        old, name = entries[row]
        if name and isinstance(old, int):
            if identity in first_ids:
                rows.append(row)
            new_ids[old] = first_ids.setdefault(identity, old)
    if rows:
        yield Removal("categories", np.array(rows), "had the name of another one")
        yield from follow(file, Table.CATEGORY, new_ids)


def _identities(file: CocoFile, job: Job) -> dict[int, str]:
    """Return a text for each row that may be merged, which is equal for one class. The rows to keep come first."""
    names = [name for _, name in file.entries(Table.CATEGORY)]
    if OptIn.MERGE_NAMES in job.options:
        parents = set(unused_supercategories(file, job.files))
        return {row: names[row] for row in sorted(range(len(names)), key=parents.__contains__)}
    # Unused entries with one name, such as "N/A", fill the gaps between ids, so that the classes keep their numbers.
    placeholders = set(_unused(file, job.files, range(len(names))))
    return {
        row: json.dumps(json.loads(str(entry)) | {"id": None}, sort_keys=True)
        for row, entry in enumerate(file.category_rows)
        if names[row] and row not in placeholders
    }


def share_categories(file: CocoFile, job: Job) -> Iterator[Edit]:
    """Give a file the categories of all files. An entry that it has already keeps its own fields, except the id."""
    try:
        shared = shared_list(job.files)
    except CannotMatch:
        return  # the report says why
    if not shared:
        return
    own = dict(zip(_keys(file, job.files), file.category_rows, strict=True))
    if [(key, row.value("id")) for key, row in own.items()] == [(key, entry.id) for key, entry in shared.items()]:
        return
    texts = []
    for key, entry in shared.items():
        row = Row(str(own.get(key, entry.text)))
        row.set_value("id", entry.id)
        texts.append(str(row))
    done = f"the categories got the ids and the order of {leading_file(job.files).copy.source}"
    if file is leading_file(job.files):
        done = "the categories kept their ids and their order"
    if added := [quote(name) for name, parent in shared if (name, parent) not in own]:
        done += f"; added from other files: {join_names(added)}"
    yield _replace_list(file, texts, done)
    new_ids = {row.value("id"): shared[key].id for key, row in own.items()}
    yield from (change for change in follow(file, Table.CATEGORY, new_ids) if change.list_name != "categories")


def leading_file(files: Sequence[CocoFile]) -> CocoFile:
    """Return the file whose class order is kept: the one with "train" in its path, or else the first."""
    return max(files, key=lambda file: file.copy.source.lower().count("train"))


def shared_list(files: Sequence[CocoFile]) -> dict[_Key, _Entry]:
    """Return the categories of all files, or nothing if their lists agree already. Raises `CannotMatch`."""
    leader = leading_file(files)
    if all(file.entries(Table.CATEGORY) == leader.entries(Table.CATEGORY) for file in files):
        return {}
    shared: dict[_Key, _Entry] = {}
    dangling = {file: file.links.referenced(Table.CATEGORY) - set(file.links.ids["categories"]) for file in files}
    taken = set().union(*dangling.values())
    highest = 0
    for file in sorted(files, key=lambda file: file is not leader):
        _require_matchable(file, files)
        for key, row in zip(_keys(file, files), file.category_rows, strict=True):
            if key in shared:
                continue
            number = row.value("id")
            # A category of another file comes last, also for a framework that sorts the categories by id.
            if file is not leader and (number <= highest or number in taken):
                number = next(free for free in count(highest + 1) if free not in taken)
            if highest < number < _MAX_CONTINUED_ID:
                highest = number
            taken.add(number)
            shared[key] = _Entry(number, str(row))
    _require_same_spelling([name for name, _ in shared], files)
    for file, ids in dangling.items():
        if captured := ids & {entry.id for entry in shared.values()}:
            raise CannotMatch(
                f"{file.copy.source} uses the category id {min(map(str, captured))} without listing it; "
                f"list its category there, or pass {OptIn.DROP_UNUSABLE.value}"
            )
    return shared


def _require_matchable(file: CocoFile, files: Sequence[CocoFile]) -> None:
    entries = file.entries(Table.CATEGORY)
    source = file.copy.source
    if not all(name and type(written) is int for written, name in entries):
        raise CannotMatch(f"a category in {source} has no name or no id; give it one")
    for (name, _), uses in Counter(_keys(file, files)).items():
        if uses > 1:
            fix = f"rename them, or pass {OptIn.MERGE_NAMES.value}"
            raise CannotMatch(f"{source} has {plural(uses, 'category')} with the name {quote(name)}; {fix}")
    if len(dict(entries)) < len(entries):
        raise CannotMatch(f"two categories in {source} have the same id; give each its own")


def _require_same_spelling(names: Sequence[str], files: Sequence[CocoFile]) -> None:
    """Raise `CannotMatch` for names such as "Car" and "car", unless one file has both."""
    listed = [{name for _, name in file.entries(Table.CATEGORY)} for file in files]
    for rows in similar_names(names):
        group = [names[row] for row in rows]
        if not any(own.issuperset(group) for own in listed):
            spellings = join_names(map(quote, group))
            raise CannotMatch(f"{spellings} differ only in letter case or spacing; use one spelling in all files")


def _keys(file: CocoFile, files: Sequence[CocoFile]) -> list[_Key]:
    repeated: set[str] = set()
    for other in files:
        uses = Counter(category.name for category in other.dataset.categories)
        repeated.update(name for name, times in uses.items() if times > 1)
    return [(name, parent if name in repeated else "") for name, parent in _lineage(file)]


def _lineage(file: CocoFile) -> list[tuple[str, str]]:
    """Return the name and the super-category of each category."""
    pairs = zip(file.dataset.categories, file.category_rows, strict=True)
    return [(category.name, _supercategory(row)) for category, row in pairs]


def _supercategory(row: Row) -> str:
    name = row.value("supercategory")
    return name if isinstance(name, str) else ""


def _unused(file: CocoFile, files: Sequence[CocoFile], rows: Sequence[int]) -> list[int]:
    """Return those of some categories that nothing refers to, in any of the files."""
    if not rows:
        return []
    used: set[_Key] = set()
    for other in files:
        referenced = other.links.referenced(Table.CATEGORY)
        pairs = zip(_keys(other, files), other.links.ids["categories"], strict=True)
        used.update(key for key, written in pairs if written in referenced or written is None)
    keys = _keys(file, files)
    return [row for row in rows if keys[row] not in used]


def _replace_list(file: CocoFile, texts: Sequence[str], done: str) -> Patch:
    chunks = file.rows.chunks.get("categories")
    if chunks is None:
        return new_key(file, "categories", f"[{', '.join(texts)}]", done)
    with JsonText.open(file.rows.path) as text:
        spans = [span for _, start, end in chunks for span in row_spans(text, start, end)]
        comma = text.read(spans[0][1], spans[1][0]).decode() if len(spans) > 1 else ", "
    _, start, _ = chunks[0]
    return Patch.described(start, spans[-1][1] if spans else start, comma.join(texts), done)
