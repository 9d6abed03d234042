"""The datasets that a script has registered so far."""

from __future__ import annotations

from dataclasses import dataclass, field

from detcheck.core.place import Place
from detcheck.frameworks.detectron2.data.catalog import Loader, built_in
from detcheck.frameworks.detectron2.script.label_files import LabelFiles
from detcheck.pyeval.heap import Names
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.values import AbstractValue, UnknownValue, Value
from detcheck.utils.records import replace

_ALL = "*"


@dataclass(eq=False, repr=False)
class Entry(AbstractValue):
    """One registered dataset."""

    loader: Loader
    place: Place
    files: tuple[Value, ...] = ()  # the annotation file and the image folder, as the script names them
    file_places: tuple[Place, ...] = ()
    function: Value = None  # that was passed to DatasetCatalog.register
    variables: dict[str, Value] = field(default_factory=dict)  # that this function reads, as they were at that line
    labels: LabelFiles | None = None
    class_names: Value = None  # that were passed to load_voc_instances
    is_from_main_guard: bool = False
    is_certain: bool = True  # it is registered on every path

    def join(self, interpreter: Interpreter, other: Value, cause: UnknownValue) -> Value:
        if self.files and self.loader is other.loader and self.labels is other.labels:
            return replace(self, files=interpreter.heap.join(self.files, other.files, cause), is_certain=False)
        return Entry(Loader.FUNCTION, self.place, is_certain=False)


def file_entry(interpreter: Interpreter, loader: Loader, annotations: Value, images: Value) -> Entry:
    """Return the entry for files that the current call names."""
    parameters = ("split", "dirname") if loader is Loader.VOC else ("json_file", "image_root")
    places = tuple(interpreter.argument_place(parameter) for parameter in parameters)
    return Entry(loader, interpreter.place, (annotations, images), places)


class Registry:
    """The content of `DatasetCatalog`."""

    def __init__(self) -> None:
        self.entries = Names()
        self.unknown_names: UnknownValue | None = None  # why more names may be registered
        self.is_left_to_script = False  # the file is a LazyConfig, whose training script may register more
        self.removed_at: dict[str, Place] = {}  # for the datasets of the script
        self._removed = Names()  # built-in names or _ALL, with True if the removal is certain

    @property
    def is_complete(self) -> bool:
        return self.unknown_names is None

    @property
    def has_removals(self) -> bool:
        return bool(self._removed)

    def allow_unknown_names(self, cause: UnknownValue) -> None:
        """Note that unknown code may have registered any name."""
        if self.unknown_names is None:
            self.unknown_names = cause

    def is_removed(self, built_in_name: str) -> bool | None:
        """Return whether the script has removed a built-in dataset, or None if that is unknown."""
        removed = self._removed.get(built_in_name, self._removed.get(_ALL, False))
        return removed if isinstance(removed, bool) else None

    def is_taken(self, name: str) -> bool:
        """Return whether a name is certainly registered."""
        if name in self.entries:
            return bool(self.entries[name].is_certain)
        return built_in(name) is not None and self.is_removed(name) is False

    def remove(self, interpreter: Interpreter, name: str | None, *, is_certain: bool) -> None:
        """Remove one dataset or, without a name, all of them."""
        interpreter.heap.before_change(self._removed)[_ALL if name is None else name] = True if is_certain else None
        entries = interpreter.heap.before_change(self.entries)
        for key in list(entries):
            if name not in (None, key):
                continue
            if is_certain:
                del entries[key]
                self.removed_at[key] = interpreter.place
            elif isinstance(entries[key], Entry):
                entries[key] = replace(entries[key], is_certain=False)
