"""Chooses where the copies go, and writes them so that all of them appear, or none."""

from __future__ import annotations

import filecmp
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations, cycle
from pathlib import Path

from detcheck.core.errors import UsageError
from detcheck.fix.repair.edits import Patch
from detcheck.fix.repair.file import Copy

_BLOCK = 1 << 20


def plan_copies(sources: Sequence[str], output: str, image_folders: Sequence[str]) -> list[Copy]:
    """Return where the copy of each file goes. Raises `UsageError`."""
    for source in sources:
        if not os.path.isfile(source):
            problem = "is not a file; give the COCO JSON files" if os.path.exists(source) else "does not exist"
            raise UsageError(f"{source} {problem}")
    for first, second in combinations(sources, 2):
        if os.path.samefile(first, second):
            raise UsageError(f"{first} and {second} are the same file; give it once")
    if len(image_folders) not in (0, 1, len(sources)):
        raise UsageError("give one image folder for all files, or one for each file")
    for folder in image_folders:
        if not os.path.isdir(folder):
            raise UsageError(f"the image folder {folder} does not exist")

    outputs = _output_paths(sources, output)
    for path in outputs:
        if os.path.exists(path) and any(os.path.samefile(path, source) for source in sources):
            raise UsageError(f"{path} is an input, and an input is never changed; choose another --output")
        if os.path.lexists(path) and not os.path.isfile(path):
            raise _exists(path)
    return list(map(Copy, sources, outputs, cycle(image_folders or [""])))


def _output_paths(sources: Sequence[str], output: str) -> list[str]:
    if not output:
        raise UsageError("--output is empty")
    if len(sources) == 1 and os.path.basename(output) and not os.path.isdir(output):
        return [output]
    if os.path.isfile(output) or (output.lower().endswith(".json") and not os.path.isdir(output)):
        raise UsageError(f"with several files, --output must be a folder, and not {output}")
    # Files with the same name also keep as many of their folders as it takes to tell them apart.
    parts = [Path(os.path.abspath(source)).parts[1:] for source in sources]
    for depth in range(1, max(map(len, parts)) + 1):
        names = [os.path.join(*path[-depth:]) for path in parts]
        if len({name.casefold() for name in names}) == len(names):
            return [os.path.join(output, name) for name in names]
    raise UsageError("the copies of two files would have the same name; rename one of them")


def _exists(path: str) -> UsageError:
    return UsageError(f"{path} exists already, and is not overwritten; remove it, or choose another --output")


class Drafts:
    """Temporary files beside the outputs. At the end of a `with` block, all that was not published is removed."""

    def __init__(self) -> None:
        self._undo = ExitStack()
        self._paths: set[str] = set()

    def __enter__(self) -> Drafts:
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def write(self, source: str, patches: Iterable[Patch], output: str) -> str:
        """Write a patched copy of a file, and return its temporary path."""
        draft = Path(output).with_name(f".detcheck-{secrets.token_hex(4)}.tmp")
        with _writing(output):
            for folder in reversed(draft.parents):
                if not folder.exists():
                    self._undo.callback(_remove_if_empty, folder)
                    folder.mkdir()
            self._undo.callback(_remove, draft)
            with open(source, "rb") as old, open(draft, "xb") as new:
                for patch in patches:
                    for position in range(old.tell(), patch.start, _BLOCK):
                        new.write(old.read(min(_BLOCK, patch.start - position)))
                    new.write(patch.data)
                    old.seek(patch.end)
                shutil.copyfileobj(old, new, _BLOCK)
        self._paths.add(str(draft))
        return str(draft)

    def discard(self, path: str) -> None:
        """Remove a file early, to free its space, if it is a draft."""
        if path in self._paths:
            _remove(Path(path))

    def publish(self, drafts: Mapping[str, str]) -> None:
        """Give each draft the name of its output. An output that exists is accepted only if it is the same."""
        new = {output: draft for output, draft in drafts.items() if not os.path.lexists(output)}
        for output, draft in drafts.items():
            with _writing(output):
                if output not in new and not filecmp.cmp(draft, output, shallow=False):
                    raise _exists(output)
                with open(draft, "r+b") as file:
                    os.fsync(file.fileno())
        with ExitStack() as undo:
            for output, draft in new.items():
                if os.path.lexists(output):  # another program has created it just now
                    raise _exists(output)
                undo.callback(_remove, Path(output))
                with _writing(output):
                    os.rename(draft, output)
            undo.pop_all()


@contextmanager
def _writing(output: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}") from None


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
