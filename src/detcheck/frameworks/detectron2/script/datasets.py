"""Loading a registered dataset: records where its files are at that line, for the checks to read later."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.core.place import Place
from detcheck.core.plan.sources import Format, Source
from detcheck.core.plan.splits import Role
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.data.catalog import (
    Catalog,
    Loader,
    Registration,
    Unregistered,
    as_in_copy,
    built_in,
)
from detcheck.frameworks.detectron2.data.edited_copy import EditedCopy, edited_copy
from detcheck.frameworks.detectron2.data.splits import Handling
from detcheck.frameworks.detectron2.script.context import Context, may_arrive
from detcheck.frameworks.detectron2.script.dataset_functions import check_dataset_function
from detcheck.frameworks.detectron2.script.imports import FirstImports
from detcheck.frameworks.detectron2.script.label_files import with_label_files
from detcheck.frameworks.detectron2.script.metadata import (
    READ_BY_EVALUATORS,
    Metadata,
    MetadataRegistry,
    MetadataSnapshot,
)
from detcheck.frameworks.detectron2.script.registry import Entry, Registry
from detcheck.frameworks.detectron2.script.trace import DatasetUse
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.objects import Function, Partial
from detcheck.pyeval.values import Undecided, UnknownValue, Value, compute, is_known, require_known
from detcheck.utils.records import replace

ONLY_LOADED = Handling(maps=False, scored=False)  # no mapper and no evaluator gets the dataset


class LoadedDicts(UnknownValue):
    """What `load_coco_json`, `load_voc_instances` or `load_sem_seg` returns."""

    entry: Entry | None = None  # for a COCO file, only if a dataset name was given, so that the category ids are mapped


class _CatalogSnapshot(Catalog):
    """The catalog at the line where one dataset is loaded. `find` gives that dataset, if the script registers it."""

    def __init__(self, launch: Launch, registry: Registry, find: Callable[[], Registration] | None) -> None:
        super().__init__(launch)
        self.is_left_to_script = registry.is_left_to_script and registry.is_complete
        self._script_names = list(registry.entries)
        self._unknown_names = registry.unknown_names
        self._find = find
        self._removed_at = dict(registry.removed_at)

    @property
    def names(self) -> list[str]:
        return [*super().names, *self._script_names]

    def lookup(self, name: str) -> Registration:
        if name in super().names:  # given with --dataset
            return super().lookup(name)
        if self._find is not None:
            return self._find()
        if edited_copy(self.environment).may_register(name):
            raise Unknown(f"your copy of Detectron2 may register {name}", step=steps.pass_dataset(name))
        if self.is_left_to_script and name:
            raise Unknown(f"the training script may register {name}", step=steps.pass_dataset(name))
        cause = self._unknown_names
        if cause is None:
            raise Unregistered(f"{name} is not registered", self._removed_at.get(name))
        reason = f"{name} may be registered by {cause.name}, at {cause.place.whole_line}"
        raise Unknown(reason, step=steps.pass_dataset(name))


class Datasets:
    """The state of both catalogs, and the loading of datasets from them."""

    def __init__(self, context: Context, copy: EditedCopy) -> None:
        self._context = context
        self.copy = copy
        self._trace = context.trace
        self.first_imports = FirstImports(context.trace)
        self.registry = Registry()
        self.metadata = MetadataRegistry(context, self.registry, copy)

    def load(self, interpreter: Interpreter, name: str, role: Role, place: Place, handling: Handling) -> DatasetUse:
        """Apply the effects of loading a dataset at the current line, and return the record of it."""
        interpreter.risky_operations += 1
        if self.is_lost(name) and self.registry.is_complete and interpreter.path_condition is None:
            self._trace.lost_registrations.setdefault(name, self.registry.entries[name].place)
        find: Callable[[], Registration] | None
        if name in self.registry.entries:
            find = self._find_registered(interpreter, name, self.registry.entries[name])
        else:
            find = self._find_built_in(interpreter, name)
        return DatasetUse(name, role, place, _CatalogSnapshot(interpreter.system.launch, self.registry, find), handling)

    def is_lost(self, name: Value) -> bool:
        """Return whether the current process lacks a dataset, because only its parent has registered it."""
        entry = self.registry.entries.get(name)
        return self._context.has_spawned and isinstance(entry, Entry) and entry.is_from_main_guard

    def load_dicts(self, interpreter: Interpreter, name: Value) -> Value:
        """Model `DatasetCatalog.get`."""
        if isinstance(name, str):
            dataset = self.load(interpreter, name, Role.TEST, interpreter.argument_place("name"), ONLY_LOADED)
            if not interpreter.expects("KeyError") and interpreter.path_condition is None:
                self._trace.loaded_datasets.append(dataset)
        else:
            self.may_load_any(interpreter)
        return interpreter.unknown("the dicts of a dataset")

    def may_load_any(self, interpreter: Interpreter) -> None:
        """Note that the current line may load any dataset, which sets its metadata."""
        interpreter.risky_operations += 1
        self.metadata.allow_unknown_keys()

    def _find_built_in(self, interpreter: Interpreter, name: str) -> Callable[[], Registration] | None:
        is_removed = self.registry.is_removed(name)
        if built_in(name) is None or is_removed:
            return None
        root = self.first_imports.datasets_folder(interpreter)
        folder = root or ""
        found = built_in(name, folder)
        assert found is not None
        found = as_in_copy(found, name, self.copy)
        if root is None or is_removed is None:
            found = found.unread(f"it is not known where the script takes {name} from")
        registration = _with_possible_outputs(interpreter, found, folder, folder)
        return lambda: registration

    def _find_registered(self, interpreter: Interpreter, name: str, entry: Entry) -> Callable[[], Registration]:
        if isinstance(entry.function, (Function, Partial)):
            check_dataset_function(self._context, interpreter, name, self.registry)
            entry = self._run_dataset_function(interpreter, entry)
        metadata: Metadata = self.metadata.get(interpreter, name)
        if entry.loader is Loader.COCO:
            metadata.loaded_from = entry.files[0]
        elif entry.loader is Loader.FUNCTION and not isinstance(entry.function, (Function, Partial)):
            metadata.has_unknown_keys = True
        places = dict(zip(("annotation file", "image folder"), entry.file_places, strict=False))
        why_unread = f"{name} comes from a function, which is never run"
        registration = Registration(entry.loader, None, why_unread=why_unread, places=places)
        try:
            if entry.files:
                classes = entry.class_names
                if classes is None and entry.loader is Loader.VOC:
                    classes = metadata.values.get("thing_classes", self.copy.voc_classes)
                registration = _with_files(interpreter, registration, entry, classes)
            if entry.labels and (registration.source or not entry.files):
                registration = with_label_files(interpreter, registration, entry.labels)
        except Undecided as error:
            cause = interpreter.unknown_from(error.value, "a path that is computed at run time")
            why_unread = f"the files of {name} are not known: {cause.reason}"
            registration = replace(registration, why_unread=why_unread, step=self._trace.step)
        values_now = dict(metadata.values)
        return partial(_with_metadata, registration, metadata, values_now, may_have_more=metadata.may_have_more)

    def _run_dataset_function(self, interpreter: Interpreter, entry: Entry) -> Entry:
        """Evaluate a function for the metadata that it sets. If it only calls a known loader, return that entry."""
        results: list[Value] = []
        with self._only_metadata_effects(interpreter):
            cause = interpreter.unknown("a dataset function")
            interpreter.maybe_run(cause, lambda: results.append(interpreter.call(entry.function)))
        loaded = results[0].entry if results and isinstance(results[0], LoadedDicts) else None
        if loaded is None or not _only_calls_a_loader(entry.function):
            return entry
        return entry if loaded.files and isinstance(loaded.files[0], UnknownValue) else loaded

    @contextmanager
    def _only_metadata_effects(self, interpreter: Interpreter) -> Iterator[None]:
        """Inside the block no file is read, and afterwards its findings and its possible outputs are dropped."""
        system = interpreter.system
        may_read = system.may_read
        possible_outputs = system.possible_outputs
        unknown_names = self.registry.unknown_names
        finding_count = len(self._trace.findings)
        system.may_read = False
        try:
            yield
        finally:
            system.may_read = may_read
            system.possible_outputs = possible_outputs
            del self._trace.findings[finding_count:]
        # Unknown code in a dataset function may set metadata, but is unlikely to register datasets.
        if self.registry.unknown_names is not unknown_names:
            self.registry.unknown_names = unknown_names
            self.may_load_any(interpreter)


def _only_calls_a_loader(function: Function | Partial) -> bool:
    """Return whether a function that gives `LoadedDicts` has no code that could change them."""
    if isinstance(function, Partial):
        return isinstance(function.function, Native)
    match function.node.body:
        case ast.Call(func=callee) | [ast.Return(value=ast.Call(func=callee))]:
            return ast.unparse(callee).endswith(("load_coco_json", "load_voc_instances", "load_sem_seg"))
    return False


def _with_files(interpreter: Interpreter, registration: Registration, entry: Entry, classes: Value) -> Registration:
    """Add the source of an entry. Raises `Undecided` if its paths or its VOC classes are unknown."""
    system = interpreter.system
    annotations, images = (system.from_root(path) for path in entry.files)
    if line := system.writer_of(annotations):
        return replace(registration, why_unread=f"the script writes {annotations}, at {line}")
    if entry.loader is Loader.VOC:
        class_names = classes and compute(tuple, require_known(classes))
        source = Source(Format.VOC_SET, annotations, images, class_names=class_names)
    else:
        source = Source(Format.COCO, annotations, images)
    return _with_possible_outputs(interpreter, replace(registration, source=source), annotations, images)


def _with_possible_outputs(
    interpreter: Interpreter, registration: Registration, annotations: str, images: str
) -> Registration:
    return replace(
        registration,
        may_arrive=may_arrive(interpreter, annotations),
        images_may_arrive=may_arrive(interpreter, images),
        may_get_images=bool(interpreter.system.why_may_exist(images)),
    )


def _with_metadata(
    registration: Registration, metadata: Metadata, values_when_loaded: dict[str, Value], *, may_have_more: bool
) -> Registration:
    """Add the metadata. This is called after the whole script has been evaluated."""
    values = dict(values_when_loaded)
    if registration.loader is Loader.COCO:
        values.pop("thing_classes", None)
    # The loader sets thing_classes, so another value fails whether the script sets it before or after the loading.
    is_certainly_set = "thing_classes" in metadata.places and "thing_classes" in metadata.values
    if is_certainly_set and not metadata.were_classes_deleted:
        values["thing_classes"] = metadata.values["thing_classes"]
    for key in READ_BY_EVALUATORS:
        if key in metadata.values:
            values.setdefault(key, metadata.values[key])
    evaluator_type = values.get("evaluator_type")
    stuff_classes = values.get("stuff_classes")
    return replace(
        registration,
        metadata=MetadataSnapshot(values, may_have_more=may_have_more, may_get_more=metadata.may_have_more),
        evaluator_type=evaluator_type if isinstance(evaluator_type, str) else "",
        places={**registration.places, **metadata.places},
        stuff_count=len(stuff_classes)
        if isinstance(stuff_classes, (list, tuple)) and is_known(stuff_classes)
        else None,
    )
