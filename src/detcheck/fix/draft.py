"""Makes many changes of one file, without parsing it again for each."""

from __future__ import annotations

from collections.abc import Sequence

from detcheck.fix.editors import EditError
from detcheck.fix.editors.editor import Conflict, Editor
from detcheck.fix.editors.files import TextFile
from detcheck.fix.target import FileChange, open_editor


class Draft:
    """Changes of a file. They reach its text in `finish`, where they are verified together."""

    def __init__(self, file: TextFile) -> None:
        self.file = file
        self.failures: dict[FileChange, str] = {}  # changes that `add` has accepted, and that turned out to be unsafe
        self._editor: Editor | None = None
        self._pending: list[FileChange] = []

    def add(self, change: FileChange) -> None:
        """Raise `EditError` if the change is already known to be unsafe."""
        if self._editor is None:
            self._editor = open_editor(change.path, self.file.text)
        try:
            change.apply(self._editor)
        except Conflict:
            self.finish()
            self.add(change)
        else:
            self._pending.append(change)

    def finish(self) -> None:
        editor = self._editor
        changes = self._pending
        self._editor = None
        self._pending = []
        if editor is None or not changes:
            return
        try:
            self.file.text = editor.result()
        except EditError as error:
            if len(changes) == 1:
                self.failures[changes[0]] = str(error)
                return
            middle = len(changes) // 2
            self._try_again(changes[:middle])
            self._try_again(changes[middle:])

    def _try_again(self, changes: Sequence[FileChange]) -> None:
        for change in changes:
            try:
                self.add(change)
            except EditError as error:
                self.failures[change] = str(error)
        self.finish()
