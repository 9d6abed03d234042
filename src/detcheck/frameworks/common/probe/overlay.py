"""Sends every change of a file to the temporary folder. The run sees its own changes, and the real files stay."""

from __future__ import annotations

import builtins
import errno
import os
import pathlib
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from .excuses import CannotTry
from .frames import is_in
from .patching import around, replace_everywhere, when_imported

_DEVICES = ("/dev", "/proc", "\\\\.\\")
_MAX_LINKS = 40
_MISSING = ("no such file", "not exist", "unable to open", "not found")
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


class Overlay:
    """A changed file has a copy under `files/` in the temporary folder. A removed one is only hidden."""

    def __init__(self, folder: str) -> None:
        self._folder = os.path.realpath(folder)
        self._copies = os.path.join(self._folder, "files")
        self._hidden: set[str] = set()
        self._created: set[str] = set()  # as the run has written them
        self._moved: set[str] = set()  # real files, for which a link stands at their new place
        self._has_links = False
        self._thread = threading.local()

    def install(self) -> None:
        handlers: dict[Any, Callable[..., Any]] = {
            builtins.open: self._open,
            os.open: self._open_descriptor,
            os.mkdir: self._make_folder,
            os.listdir: self._list,
            os.scandir: self._scan,
            os.chdir: self._change_folder,
        }
        readers = [os.stat, os.lstat, os.access, os.readlink, os.path.exists, os.path.isfile, os.path.isdir]
        handlers.update(dict.fromkeys(readers, self._read))
        handlers.update(dict.fromkeys([os.remove, os.unlink, os.rmdir], self._remove))
        handlers.update(dict.fromkeys([os.rename, os.replace], self._rename))
        handlers.update(dict.fromkeys([os.symlink, os.link], self._link))
        changers = [getattr(os, name, None) for name in ("chmod", "chown", "utime", "truncate", "setxattr")]
        handlers.update(dict.fromkeys(filter(None, changers), self._change))
        handlers.update(dict.fromkeys(filter(None, [getattr(os, "listxattr", None)]), self._read))
        if sys.platform == "win32" and sys.version_info >= (3, 12):  # `shutil.copy2` uses this
            handlers[vars(sys.modules["_winapi"])["CopyFile2"]] = self._copy
        # Unlike a function, a partial does not become a method if a class stores it.
        replacements = {original: partial(self._call, handler, original) for original, handler in handlers.items()}
        for original, replacement in replacements.items():
            vars(replacement).update(__name__=original.__name__, __doc__=original.__doc__)
            for supported in (os.supports_follow_symlinks, os.supports_fd, os.supports_dir_fd):
                if original in supported:
                    supported.add(replacement)
        replace_everywhere(replacements)
        accessor = getattr(pathlib, "_NormalAccessor", None)  # up to Python 3.10, it holds the original functions
        for name, value in list(vars(accessor).items()) if accessor else ():
            if callable(value) and value in replacements:
                setattr(accessor, name, replacements[value])
        when_imported("shutil", self._cover_shutil)
        when_imported("sqlite3", self._cover_sqlite)
        when_imported("cv2", self._cover_opencv)
        when_imported("torch", self._cover_torch)
        when_imported("torch.utils.tensorboard.writer", self._cover_tensorboard)

    def locate(self, path: str) -> str:
        """Return the file that the run gets if it reads this path."""
        return str(self._call(self._read, os.fspath, path))

    def unseen_path_in(self, error: BaseException) -> str | None:
        """Return a path that an error calls missing, although the run has created it."""
        message = f" {error} ".replace("'", " ")
        named = []
        if isinstance(error, ModuleNotFoundError) and error.name:
            module = error.name.rpartition(".")[2]
            named = [path for path in self._created if os.path.basename(path) in (module, f"{module}.py")]
        elif any(words in message.lower() for words in _MISSING):
            is_writing = "create" in message  # in a folder that the run has made
            named = [path for path in self._created if f" {path} " in message or (is_writing and f" {path}" in message)]
        return next((path for path in named if os.path.exists(path)), None)

    def _cover_shutil(self, shutil: Any) -> None:
        around(shutil, "rmtree")(partial(self._call, self._remove_tree))

    # These libraries open files in compiled code.

    def _cover_sqlite(self, sqlite3: Any) -> None:
        """MLflow and Optuna keep their runs in such a file."""

        @around(sqlite3, "connect")
        def _connect(original: Callable[..., Any], database: Any, *others: Any, **options: Any) -> Any:
            name = os.fsdecode(database)
            if not name or any(part in name for part in (":memory:", "mode=memory", "mode=ro")):
                return original(database, *others, **options)
            if name.startswith("file:"):
                raise CannotTry(f"it could change the database {name}", "open it by its path, or with mode=ro")
            return self._call(self._change, original, database, *others, **options)

    def _cover_opencv(self, cv2: Any) -> None:
        for name, handler in (("imread", self._read), ("imwrite", self._try_change), ("VideoWriter", self._try_change)):
            if hasattr(cv2, name):
                original = getattr(cv2, name)
                replacement = partial(self._call, handler, original)
                vars(replacement).update(fourcc=getattr(original, "fourcc", None))
                setattr(cv2, name, replacement)

    def _cover_torch(self, torch: Any) -> None:
        @around(torch, "save")
        def _save(original: Callable[..., Any], obj: object, f: Any, *others: Any, **options: Any) -> None:
            target = self._call(self._change, lambda path: path, f)
            original(obj, target, *others, **options)

        @around(torch.jit.RecursiveScriptModule, "save")
        def _save_script(original: Callable[..., Any], model: Any, f: Any, **options: Any) -> None:
            original(model, self._call(self._change, lambda path: path, f), **options)

        @around(torch.jit, "load")
        def _load_script(original: Callable[..., Any], f: Any, *others: Any, **options: Any) -> Any:
            return original(self._call(self._read, lambda path: path, f), *others, **options)

    def _cover_tensorboard(self, module: Any) -> None:
        @around(module.FileWriter, "__init__")
        def _start(original: Callable[..., Any], writer: Any, log_dir: Any, *others: Any, **options: Any) -> None:
            import tempfile

            os.makedirs(log_dir, exist_ok=True)
            original(writer, tempfile.mkdtemp(), *others, **options)  # with TensorFlow installed, that writes the file

    def _call(self, handler: Callable[..., Any], original: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """Call a handler, inside which the functions of `os` work on the real files."""
        if getattr(self._thread, "is_inside", False) or options.get("opener"):  # an opener calls `os.open`
            return original(*args, **options)
        for name in ("file", "path", "filename", "src", "dst"):
            if name in options:
                args = (*args, options.pop(name))
        if args and not isinstance(args[0], (str, bytes, os.PathLike)):
            return original(*args, **options)  # a file that is open already
        self._thread.is_inside = True
        try:
            return handler(original, *args, **options)
        finally:
            self._thread.is_inside = False

    def _resolved(self, path: Any) -> str:
        """Return a path without links in its folders, be they real or made by the run."""
        parent, name = os.path.split(os.path.abspath(os.fsdecode(path)))
        parent = os.path.realpath(parent)
        for _ in range(_MAX_LINKS):  # behind a link that the run has made, it may have made another one
            mirrored = self._mirrored(parent)
            if not self._has_links or is_in(parent, self._folder) or os.path.realpath(mirrored) == mirrored:
                return os.path.join(parent, name)
            parent = os.path.realpath(mirrored)
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), os.fspath(path))

    def _mirrored(self, path: str) -> str:
        drive, rest = os.path.splitdrive(path)
        return os.path.normpath(os.path.join(self._copies, drive.replace(":", "").strip("\\/"), rest.lstrip("\\/")))

    def _copy_of(self, path: Any) -> str | None:
        """Return where the changed version of a path is kept, or None if the path itself may be changed."""
        absolute = os.path.abspath(os.fsdecode(path))
        if any(is_in(absolute, device) for device in _DEVICES) and not is_in(absolute, "/dev/shm"):
            return None
        resolved = self._resolved(path)
        return None if is_in(resolved, self._folder) else self._mirrored(resolved)

    def _is_hidden(self, copy: str) -> bool:
        while self._hidden and len(copy) > len(self._copies):
            if copy in self._hidden:
                return True
            copy = os.path.dirname(copy)
        return False

    def _to_read(self, path: Any) -> Any:
        if not (os.fspath(path) and (self._created or self._hidden)):
            return path
        real = path if os.path.lexists(path) or not self._has_links else self._resolved(path)
        copy = self._copy_of(path)
        if copy is None:
            return real
        if self._is_hidden(copy) or (os.path.lexists(copy) and not (os.path.isdir(copy) and os.path.isdir(real))):
            return copy
        if os.path.islink(real) and os.path.isfile(real):  # the run may have changed the file behind it
            return self._changed_target(real) or real
        return real

    def _changed_target(self, link: Any) -> str | None:
        copy = self._copy_of(os.path.realpath(link))
        return copy if copy and os.path.isfile(copy) else None

    def _to_write(self, path: Any, *, keep_content: bool = True, follow: bool = True) -> Any:
        copy = self._copy_of(path)
        current = self._to_read(path)
        if self._stands_for_moved_file(current):  # a write to it must not reach the file at its old place
            real = os.readlink(current)
            os.remove(current)
            _copy_file(real if keep_content else os.devnull, current)
        if follow and os.path.islink(current) and not is_in(os.path.abspath(os.fsdecode(path)), "/dev"):
            target = os.path.realpath(current)
            if os.path.islink(target):
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), os.fspath(path))
            return self._to_write(target, keep_content=keep_content)
        if copy is None:
            return current
        if not (os.fspath(path) and os.path.isdir(self._to_read(os.path.dirname(self._resolved(path))))):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        if os.path.islink(copy):  # it is about to be replaced
            os.remove(copy)
        elif os.path.isdir(current):
            os.makedirs(copy, exist_ok=True)
        elif keep_content and os.path.isfile(current) and not os.path.lexists(copy):
            _copy_file(current, copy)
        self._created.add(os.fsdecode(path))
        return copy

    def _stands_for_moved_file(self, path: Any) -> bool:
        is_link = os.path.islink(path) and is_in(self._resolved(path), self._folder)
        return is_link and os.readlink(path) in self._moved

    def _read(self, original: Callable[..., Any], path: Any, *args: Any, **options: Any) -> Any:
        return original(path if options.get("dir_fd") else self._to_read(path), *args, **options)

    def _change(self, original: Callable[..., Any], *args: Any, **options: Any) -> Any:
        return original(*map(self._to_write, args[:1]), *args[1:], **options)

    def _copy(self, original: Callable[..., Any], source: Any, target: Any, *args: Any) -> Any:
        return original(self._to_read(source), self._to_write(target, keep_content=False), *args)

    def _try_change(self, original: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """For a function that does not raise if the folder is missing."""
        try:
            return self._change(original, *args, **options)
        except FileNotFoundError:
            return original(os.path.join(self._folder, "missing", os.path.basename(args[0])), *args[1:], **options)

    def _open(self, original: Callable[..., Any], path: Any, mode: str = "r", *args: Any, **options: Any) -> Any:
        if set(mode).isdisjoint("wax+"):
            return original(self._to_read(path), mode, *args, **options)
        return original(self._to_write(path, keep_content="w" not in mode), mode, *args, **options)

    def _open_descriptor(self, original: Callable[..., Any], path: Any, flags: int, *args: Any, **options: Any) -> Any:
        if not flags & _WRITE_FLAGS:
            return self._read(original, path, flags, *args, **options)
        return original(self._to_write(path, keep_content=not flags & os.O_TRUNC), flags, *args, **options)

    def _make_folder(self, original: Callable[..., Any], path: Any, *args: Any, **options: Any) -> None:
        self._require_absent(path)
        original(self._to_write(path), *args, **options)

    def _link(self, original: Callable[..., Any], source: Any, path: Any, *args: Any, **options: Any) -> None:
        self._require_absent(path)
        if original.__name__ == "link":  # a write to a hard link would change the real file
            _copy_file(self._to_read(source), self._to_write(path))
        else:
            target = os.path.join(os.path.dirname(os.path.abspath(path)), source)
            self._has_links = True
            original(self._to_read(target), self._to_write(path), *args, **options)

    def _require_absent(self, path: Any) -> None:
        if os.path.lexists(self._to_read(path)):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(path))

    def _remove(self, original: Callable[..., Any], path: Any, **options: Any) -> None:
        copy = self._copy_of(path)
        if copy is None:
            original(self._resolved(path), **options)
            return
        os.lstat(self._to_read(path))  # raises if there is nothing to remove
        if original.__name__ == "rmdir" and self._list(os.listdir, path):  # `os.removedirs` stops at this error
            raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY), os.fspath(path))
        self._hide(copy)

    def _hide(self, copy: str) -> None:
        import shutil

        self._hidden.add(copy)
        if os.path.lexists(copy):
            (shutil.rmtree if stat.S_ISDIR(os.lstat(copy).st_mode) else os.remove)(copy)

    def _remove_tree(self, original: Callable[..., Any], path: Any, *args: Any, **options: Any) -> None:
        copy = self._copy_of(path)
        current = self._to_read(path)
        if copy is None:
            original(current, *args, **options)
        elif os.path.isdir(current):
            self._hide(copy)
        else:
            self._thread.is_inside = False  # it fails, and the caller's `onerror` may then remove the real file
            original(path, *args, **options)

    def _rename(self, original: Callable[..., Any], source: Any, target: Any, **_: Any) -> None:
        os.lstat(self._to_read(source))
        if self._resolved(source) == self._resolved(target):
            return
        moved = self._to_write(target, keep_content=False, follow=False)
        if os.path.islink(moved) or os.path.isfile(moved):
            os.remove(moved)
        self._move(source, moved)
        copy = self._copy_of(source)
        if copy:
            self._hide(copy)

    def _move(self, source: Any, target: str) -> None:
        """Real results and images can be huge, so they are only linked."""
        current = self._to_read(source)
        if self._copy_of(current) is None:  # the run has written it
            os.replace(current, target)
        elif os.path.isdir(current):
            os.makedirs(target, exist_ok=True)
            for name in self._list(os.listdir, source):
                self._move(os.path.join(source, name), os.path.join(target, name))
        elif os.name == "posix":
            self._moved.add(os.path.abspath(current))
            os.symlink(os.path.abspath(current), target)
        else:
            _copy_file(current, target)

    def _change_folder(self, original: Callable[..., Any], path: Any) -> None:
        current = self._to_read(path)
        if is_in(os.path.realpath(current), self._copies) and os.path.isdir(current):  # `..` would lead astray
            raise CannotTry(f"it changes into {path}, which a smoke test does not really create", "create it")
        original(current)

    def _list(self, original: Callable[..., Any], path: Any = os.curdir) -> list[Any]:
        return [entry.name for entry in self._scan(os.scandir, path)]

    def _scan(self, original: Callable[..., Any], path: Any = os.curdir) -> Any:
        current = self._to_read(path)
        copy = self._copy_of(os.path.realpath(current))
        if copy is None or not (os.path.isdir(copy) or self._hidden):
            return original(current)
        entries = {
            entry.name: entry
            for entry in original(current)
            if not self._is_hidden(os.path.join(copy, os.fsdecode(entry.name)))
        }
        for entry in original(copy) if os.path.isdir(copy) else ():
            entries.setdefault(entry.name, entry)
        return _Entries(iter(entries.values()))


def _copy_file(source: Any, target: Any) -> None:
    import shutil

    shutil.copyfile(source, target)


class _Entries:
    """Has the interface of what `os.scandir` returns."""

    def __init__(self, entries: Iterator[Any]) -> None:
        self._entries = entries

    def __iter__(self) -> _Entries:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def __enter__(self) -> _Entries:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())
