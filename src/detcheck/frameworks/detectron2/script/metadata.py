"""`MetadataCatalog`, and the metadata of one dataset, which rejects a second value for a name."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Place, Related
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.data.catalog import Loader, built_in
from detcheck.frameworks.detectron2.data.edited_copy import EditedCopy
from detcheck.frameworks.detectron2.knowledge.metadata import suggest_metadata_key
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.registry import Registry
from detcheck.frameworks.detectron2.script.rules import InvalidMetadataUse
from detcheck.frameworks.detectron2.script.trace import MisspelledKey
from detcheck.pyeval.heap import Names
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.stdlib.files import load_json
from detcheck.pyeval.values import (
    AbstractValue,
    Undecided,
    UnknownValue,
    Value,
    collapse,
    compute,
    is_known,
    require_key,
    require_known,
)
from detcheck.utils.text import quote

READ_BY_EVALUATORS = (  # so they may be set after the dataset is loaded
    "stuff_classes",
    "ignore_label",
    "stuff_dataset_id_to_contiguous_id",
    "thing_dataset_id_to_contiguous_id",
    "panoptic_json",
    "panoptic_root",
    "dirname",
    "split",
    "year",
)
_OFTEN_MISSING = ("thing_classes", "evaluator_type")


class Metadata(AbstractValue):
    name = "the metadata of a dataset"

    def __init__(self, interpreter: Interpreter, context: Context, registry: Registry, dataset: str) -> None:
        self._context = context
        self._registry = registry
        self._dataset = dataset
        self.values: Names = interpreter.heap.new(Names(name=dataset))
        self.places: dict[str, Place] = {}  # of the values that are certainly set
        self.has_unknown_keys = built_in(dataset) is not None
        self.were_classes_deleted = False
        self.loaded_from: Value = None  # the COCO file whose loader has set thing_classes

    @property
    def may_have_more(self) -> bool:
        """Whether it may have keys that are not in `values`."""
        return self.has_unknown_keys or not self._registry.is_complete

    @property
    def is_untouched(self) -> bool:
        """Whether it is still as it was created."""
        has_new_keys = list(self.values) != ["name"] or (self.has_unknown_keys and built_in(self._dataset) is None)
        return not (has_new_keys or self.were_classes_deleted or self.loaded_from is not None)

    def get(self, interpreter: Interpreter, name: str) -> Value:
        if name == "set":
            return Native(self.set_all, name, has_side_effects=True)
        if name == "get":
            return Native(self._get_method, name)
        if name == "__dict__":
            self.has_unknown_keys = True
        if self.has(name) is False and interpreter.path_condition is None:
            self._context.report_crash(interpreter, self._missing_key(name, interpreter.place), "AttributeError")
        return self._read(interpreter, name)

    def _missing_key(self, name: str, place: Place) -> Finding:
        entry = self._registry.entries.get(self._dataset)
        message = f"{name} of {self._dataset} is read, but is not set"
        fix = f"set MetadataCatalog.get({quote(self._dataset)}).{name} first"
        if entry is None:
            message = f"{name} of {self._dataset} is read, but no dataset has that name yet"
            fix = Vocabulary(self._registry.entries).suggest(self._dataset).fix or fix
        elif entry.loader is Loader.COCO and name == "thing_classes":
            message = f"{name} of {self._dataset} is read before the dataset is loaded"
            fix = f"call DatasetCatalog.get({quote(self._dataset)}) first"
        outcome = crashes(f"AttributeError: Attribute '{name}' does not exist in the metadata of {self._dataset}")
        return InvalidMetadataUse.at(place, message, outcome, fix=fix)

    def has(self, name: str) -> bool | None:
        if name in self.values:
            return True
        entry = self._registry.entries.get(self._dataset)
        if name not in _OFTEN_MISSING or self.may_have_more or not (entry is None or entry.is_certain):
            return None
        return None if name == "thing_classes" and self.loaded_from is not None else False

    def _get_method(self, interpreter: Interpreter, key: Value, default: Value = None) -> Value:
        return self._read(interpreter, require_key(key))

    def _read(self, interpreter: Interpreter, name: str) -> Value:
        if name in self.values:
            return self.values[name]
        if name == "thing_classes" and self.loaded_from is not None:
            with suppress(Undecided):
                coco = load_json(interpreter, interpreter.system.read_text(self.loaded_from))
                return require_known(compute(_category_names, coco))
        interpreter.risky_operations += 1
        return interpreter.unknown(f"{name} of {self._dataset}")

    def set_all(self, interpreter: Interpreter, /, **values: Value) -> Metadata:
        """Model `Metadata.set`."""
        for name, value in values.items():
            self.set(interpreter, name, value)
        return self

    def set(self, interpreter: Interpreter, name: str, value: Value) -> None:
        place = interpreter.argument_place(name)
        suggestion = suggest_metadata_key(name)
        if suggestion.names:
            misspelled = MisspelledKey(interpreter.keyword_place(name), suggestion)
            self._context.trace.misspelled_metadata.setdefault(name, misspelled)
        old = self.values.get(name)
        if name in self.values and name in self.places and is_known([old, value]) and old != value:
            finding = InvalidMetadataUse.at(
                place,
                f"{name} of {self._dataset} is set to {quote(value)}, but is {quote(old)} already",
                crashes(f"AssertionError: Attribute '{name}' in the metadata cannot be set to a different value!"),
                fix="set it once, or use another dataset name",
                related=[Related(self.places[name], "it is set here")],
            )
            self._context.report_crash(interpreter, finding, "AssertionError")
            return
        interpreter.heap.before_change(self.values)[name] = value
        if interpreter.path_condition is None and not interpreter.expects("AssertionError"):
            self.places.setdefault(name, place)

    def delete(self, interpreter: Interpreter, key: Value) -> None:
        interpreter.heap.before_change(self.values).pop(key, None)
        self.places.pop(key, None)
        self.has_unknown_keys = True
        self.loaded_from = None
        if key == "thing_classes":
            self.were_classes_deleted = True

    def join(self, interpreter: Interpreter, other: Value, cause: UnknownValue) -> Value:
        result = Metadata(interpreter, self._context, self._registry, self._dataset)
        result.has_unknown_keys = True
        if isinstance(other, Metadata):
            for name, value in (other.values | self.values).items():
                result.values[name] = interpreter.heap.join(value, other.values.get(name, value), cause)
        return result

    def invalidate(self, interpreter: Interpreter, cause: UnknownValue) -> list[Value]:
        self.has_unknown_keys = True
        return []


def _category_names(coco: Value) -> list[Value]:
    return [category["name"] for category in sorted(coco["categories"], key=lambda category: category["id"])]


class MetadataRegistry:
    """The content of `MetadataCatalog`."""

    def __init__(self, context: Context, registry: Registry, copy: EditedCopy) -> None:
        self._copy = copy
        self._context = context
        self._registry = registry
        self.entries = Names()
        self.requested: set[str] = set()  # the names that were passed to `get`
        self.has_changed_others = False  # the script has changed metadata that it did not get by its name

    def get(self, interpreter: Interpreter, name: Value) -> Value:
        """Return the `Metadata` of a dataset, or an unknown value if the name is not a known string."""
        if not isinstance(name, str):
            self.allow_unknown_keys()
            return interpreter.unknown_from(name, "a dataset's name")
        self.requested.add(name)
        if name not in self.entries:
            metadata = Metadata(interpreter, self._context, self._registry, name)
            metadata.has_unknown_keys |= self._copy.may_register(name)
            interpreter.heap.before_change(self.entries)[name] = metadata
        return self.entries[name]

    def allow_unknown_keys(self) -> None:
        """Note that any metadata of any dataset may have been set."""
        self.has_changed_others = True
        for metadata in self.entries.values():
            metadata.has_unknown_keys = True

    def remove(self, interpreter: Interpreter, name: str | None, *, is_certain: bool) -> None:
        """Remove the metadata of one dataset or, without a name, of all."""
        self.has_changed_others = True
        entries = interpreter.heap.before_change(self.entries)
        for key, metadata in list(entries.items()):
            if name not in (None, key):
                continue
            if is_certain:
                del entries[key]
            else:
                metadata.places.clear()
                metadata.loaded_from = None


class MetadataSnapshot(Mapping[str, Any]):
    """Metadata as the checks see it. Reading an unknown value raises `Unknown`."""

    def __init__(self, values: dict[str, Value], *, may_have_more: bool, may_get_more: bool) -> None:
        """Unknown code may have set more keys before the dataset is loaded, or may set them before the script ends."""
        self._values = values
        self._may_have_more = may_have_more
        self._may_get_more = may_get_more

    def __getitem__(self, key: str) -> Any:
        may_be_set = self._may_have_more and key.startswith(("keypoint", "class_image_count"))
        if key in READ_BY_EVALUATORS:
            may_be_set = self._may_get_more
        if key not in self._values and may_be_set:
            raise Unknown(f"code that is not analyzed may set {key}", step=steps.CHECK_LIVE)
        value = collapse(self._values[key])
        if isinstance(value, UnknownValue):
            raise Unknown(f"{key} is not known: {value.reason}", step=steps.CHECK_LIVE)
        if not is_known(value):
            raise Unknown(f"{key} is not known", step=steps.CHECK_LIVE)
        if key == "thing_classes" and not isinstance(value, Collection | None):
            raise Unknown(f"thing_classes is {quote(value)}", step="make it a list of names")
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
