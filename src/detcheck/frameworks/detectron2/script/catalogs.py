"""`DatasetCatalog`, `MetadataCatalog`, and the functions that register datasets in them."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable, Mapping
from functools import cache

from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.place import Related
from detcheck.frameworks.detectron2.data.catalog import Loader, built_in, is_redefined
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.dataset_functions import check_is_callable, outer_variables, returns_a_list
from detcheck.frameworks.detectron2.script.datasets import Datasets, LoadedDicts
from detcheck.frameworks.detectron2.script.label_files import label_files
from detcheck.frameworks.detectron2.script.metadata import Metadata, MetadataRegistry
from detcheck.frameworks.detectron2.script.registry import Entry, Registry, file_entry
from detcheck.frameworks.detectron2.script.rules import InvalidArgument, RegisteredTwice
from detcheck.pyeval.interpreter import Interpreter
from detcheck.pyeval.native import Native
from detcheck.pyeval.objects import Function
from detcheck.pyeval.values import AbstractValue, Call, External, UnknownValue, Value, compute, is_known, require_key
from detcheck.utils.records import replace
from detcheck.utils.text import quote

_PANOPTIC_METADATA = {"evaluator_type": "coco_panoptic_seg", "ignore_label": 255}


class Catalogs:
    def __init__(self, context: Context, datasets: Datasets) -> None:
        self._context = context
        self._datasets = datasets
        self._registry = datasets.registry
        self._metadata = datasets.metadata
        self._calls_that_give_lists: set[ast.AST] = set()
        self._gives_a_list = cache(returns_a_list)

    def table(self) -> dict[str, Value]:
        dataset_methods = {
            "register": Native(self._register, "DatasetCatalog.register", has_side_effects=True),
            "get": Native(self._datasets.load_dicts, "DatasetCatalog.get"),
        }
        metadata_methods = {"get": Native(self._metadata.get, "MetadataCatalog.get")}
        return {
            "DatasetCatalog": _CatalogObject("DatasetCatalog", self._datasets, self._registry, dataset_methods),
            "MetadataCatalog": _CatalogObject("MetadataCatalog", self._datasets, self._metadata, metadata_methods),
            "register_coco_instances": Native(self._register_coco, has_side_effects=True),
            "register_pascal_voc": Native(self._register_voc, has_side_effects=True),
            "register_lvis_instances": Native(self._register_lvis, has_side_effects=True),
            "register_coco_panoptic": Native(self._register_panoptic, has_side_effects=True),
            "register_coco_panoptic_separated": Native(self._register_separated, has_side_effects=True),
            "load_coco_json": Native(self._load_coco_json),
            "load_voc_instances": Native(_load_voc_instances),
            "load_sem_seg": Native(_load_sem_seg),
        }

    def on_call(self, interpreter: Interpreter, callee: AbstractValue, call: Call) -> None:
        if isinstance(callee, Function) and self._gives_a_list(callee):
            self._calls_that_give_lists.add(interpreter.node)
        # A function of Detectron2 without a model may load a dataset whose name it is given.
        if not (isinstance(callee, External) and callee.name.startswith("detectron2.")):
            return
        for name in call.values:
            if isinstance(name, str) and name in self._metadata.entries:
                self._metadata.entries[name].has_unknown_keys = True

    def _add(self, interpreter: Interpreter, name: Value, entry: Entry) -> Metadata | None:
        """Register a dataset, and return its metadata. Return None if the name is unknown or taken."""
        if not self._add_entry(interpreter, name, entry):
            return None
        metadata: Metadata = self._metadata.get(interpreter, name)
        return metadata

    def _add_entry(self, interpreter: Interpreter, name: Value, entry: Entry) -> bool:
        if not isinstance(name, str):
            self._registry.allow_unknown_names(interpreter.unknown_from(name, "a dataset's name"))
            return False
        is_certain = interpreter.path_condition is None
        is_taken = self._registry.is_taken(name) and not self._datasets.is_lost(name)
        if is_taken and name not in self._registry.entries and is_redefined(name, self._datasets.copy):
            is_taken = False
        if is_taken and (is_certain or interpreter.expects("AssertionError")):
            finding = self._registered_twice(name, entry)
            if finding is not None:
                self._context.report_crash(interpreter, finding, "AssertionError")
            return False
        if name in self._registry.entries:
            interpreter.risky_operations += 1
        interpreter.heap.before_change(self._registry.entries)[name] = replace(
            entry, is_certain=is_certain, is_from_main_guard=interpreter.is_in_main_guard
        )
        return True

    def _registered_twice(self, name: str, entry: Entry) -> Finding | None:
        outcome = crashes(f"AssertionError: Dataset '{name}' is already registered!")
        old = self._registry.entries.get(name)
        if old is None:
            message = f"{quote(name)} is the name of a built-in dataset"
            return RegisteredTwice.at(entry.place, message, outcome, fix="choose another name")
        has_other_files = is_known([old.files, entry.files]) and old.files != entry.files
        is_repeat = entry.loader is Loader.COCO and entry.labels is None and not has_other_files
        allows_repeats = self._context.package.takes_repeats  # None if the installed version is not known
        if is_repeat and allows_repeats:
            return None
        if is_repeat and allows_repeats is None:
            consequence = f"Detectron2's main branch allows this, but in 0.6 {outcome.consequence}"
            outcome = Outcome(Severity.WARNING, consequence)
        return RegisteredTwice.at(
            entry.place,
            f"{quote(name)} is registered twice",
            outcome,
            fix="register it once" if is_repeat else "give each dataset its own name",
            related=[
                Related(old.place, "this line runs twice" if old.place == entry.place else "it is registered here")
            ],
        )

    def _register(self, interpreter: Interpreter, name: Value, func: Value) -> None:
        origin = interpreter.arguments.get("func")
        is_list = isinstance(func, LoadedDicts) or (origin is not None and origin.node in self._calls_that_give_lists)
        check_is_callable(self._context, interpreter, func, is_list=is_list)
        entry = Entry(Loader.FUNCTION, interpreter.place, function=func, variables=outer_variables(func))
        self._add_entry(interpreter, name, entry)

    def _register_coco(
        self, interpreter: Interpreter, name: Value, metadata: Value, json_file: Value, image_root: Value
    ) -> None:
        entry = file_entry(interpreter, Loader.COCO, json_file, image_root)
        own = {"json_file": json_file, "image_root": image_root, "evaluator_type": "coco"}
        self._add_with_metadata(interpreter, name, entry, own, metadata)

    def _register_lvis(
        self, interpreter: Interpreter, name: Value, metadata: Value, json_file: Value, image_root: Value
    ) -> None:
        entry = file_entry(interpreter, Loader.LVIS, json_file, image_root)
        own = {"json_file": json_file, "image_root": image_root, "evaluator_type": "lvis"}
        self._add_with_metadata(interpreter, name, entry, own, metadata)
        self._metadata.allow_unknown_keys()  # the loader adds the classes of LVIS

    def _register_panoptic(
        self,
        interpreter: Interpreter,
        name: Value,
        metadata: Value,
        image_root: Value,
        panoptic_root: Value,
        panoptic_json: Value,
        instances_json: Value = None,
    ) -> None:
        paths = {"image_root": image_root, "panoptic_root": panoptic_root, "panoptic_json": panoptic_json}
        entry = Entry(Loader.PANOPTIC, interpreter.place, labels=label_files(interpreter, **paths))
        own = {**paths, **_PANOPTIC_METADATA, "json_file": instances_json, "label_divisor": 1000}
        self._add_with_metadata(interpreter, name, entry, own, metadata)

    def _register_separated(
        self,
        interpreter: Interpreter,
        name: Value,
        metadata: Value,
        image_root: Value,
        panoptic_root: Value,
        panoptic_json: Value,
        sem_seg_root: Value,
        instances_json: Value,
    ) -> None:
        if not isinstance(name, str):
            self._registry.allow_unknown_names(interpreter.unknown_from(name, "a dataset's name"))
            return
        semantic = {"image_root": image_root, "sem_seg_root": sem_seg_root}
        paths = {**semantic, "panoptic_root": panoptic_root, "panoptic_json": panoptic_json}
        places = (interpreter.argument_place("instances_json"), interpreter.argument_place("image_root"))
        labels = label_files(interpreter, **paths)
        entry = Entry(Loader.COCO, interpreter.place, (instances_json, image_root), places, labels=labels)
        own = {**paths, **_PANOPTIC_METADATA, "json_file": instances_json}
        self._add_with_metadata(interpreter, f"{name}_separated", entry, own, metadata)
        entry = Entry(Loader.SEM_SEG, interpreter.place, labels=label_files(interpreter, **semantic))
        own = {**semantic, **_PANOPTIC_METADATA, "evaluator_type": "sem_seg"}
        self._add_with_metadata(interpreter, f"{name}_stuffonly", entry, own, metadata)

    def _add_with_metadata(
        self, interpreter: Interpreter, name: Value, entry: Entry, own: dict[str, Value], metadata: Value
    ) -> None:
        """Register a dataset with the metadata that the function sets itself, and that which it is given."""
        stored = self._add(interpreter, name, entry)
        if stored is None:
            return
        stored.set_all(interpreter, **own)
        repeated = [key for key in own if key in metadata] if isinstance(metadata, dict) else []
        if repeated:
            finding = InvalidArgument.at(
                interpreter.argument_place("metadata"),
                f"the metadata has {repeated[0]}, which this function sets itself",
                crashes(f"TypeError: got multiple values for keyword argument '{repeated[0]}'"),
                fix=f"remove {repeated[0]} from the metadata",
            )
            self._context.report_crash(interpreter, finding, "TypeError")
        elif metadata is None or isinstance(metadata, str):
            finding = InvalidArgument.at(
                interpreter.argument_place("metadata"),
                f"the metadata is {quote(metadata)}",
                crashes("TypeError: argument after ** must be a mapping"),
                fix="pass {}",
            )
            self._context.report_crash(interpreter, finding, "TypeError")
        elif isinstance(metadata, dict) and all(isinstance(key, str) for key in metadata):
            with interpreter.with_arguments(interpreter.origins.of(metadata)):
                stored.set_all(interpreter, **metadata)
        else:
            stored.has_unknown_keys = True

    def _register_voc(
        self,
        interpreter: Interpreter,
        name: Value,
        dirname: Value,
        split: Value,
        year: Value,
        class_names: Value = None,
    ) -> None:
        stored = self._add(interpreter, name, _voc_entry(interpreter, dirname, split))
        if stored is None:
            return
        stored.set_all(interpreter, dirname=dirname, split=split, year=year)
        stored.has_unknown_keys = True
        if class_names is not None:
            as_list = interpreter.call(interpreter.external("builtins.list"), class_names)
            stored.set(interpreter, "thing_classes", as_list)

    def _load_coco_json(
        self,
        interpreter: Interpreter,
        json_file: Value,
        image_root: Value,
        dataset_name: Value = None,
        *_: Value,
        **__: Value,
    ) -> Value:
        interpreter.risky_operations += 1
        dicts = LoadedDicts("load_coco_json()", interpreter.place, is_harmless=True)
        metadata = None if dataset_name is None else self._metadata.get(interpreter, dataset_name)
        if isinstance(metadata, Metadata):
            metadata.loaded_from = json_file
            dicts.entry = file_entry(interpreter, Loader.COCO, json_file, image_root)
        return dicts


def _voc_entry(interpreter: Interpreter, dirname: Value, split: Value) -> Entry:
    if not is_known([dirname, split]):
        return Entry(Loader.FUNCTION, interpreter.place)
    image_set = compute(os.path.join, dirname, "ImageSets", "Main", f"{split}.txt")
    return file_entry(interpreter, Loader.VOC, image_set, dirname)


def _load_voc_instances(interpreter: Interpreter, dirname: Value, split: Value, class_names: Value) -> Value:
    interpreter.risky_operations += 1
    dicts = LoadedDicts("load_voc_instances()", interpreter.place, is_harmless=True)
    if is_known([dirname, split]):
        dicts.entry = replace(_voc_entry(interpreter, dirname, split), class_names=class_names)
    return dicts


def _load_sem_seg(
    interpreter: Interpreter, gt_root: Value, image_root: Value, gt_ext: Value = "png", image_ext: Value = "jpg"
) -> Value:
    interpreter.risky_operations += 1
    labels = replace(label_files(interpreter, gt_root=gt_root, image_root=image_root), suffixes=(gt_ext, image_ext))
    dicts = LoadedDicts("load_sem_seg()", interpreter.place, is_harmless=True)
    dicts.entry = Entry(Loader.SEM_SEG, interpreter.place, labels=labels)
    return dicts


class _CatalogObject(AbstractValue):
    """One of the two catalogs. It also stands for the list of its names, which is used for `in` tests."""

    def __init__(
        self, name: str, datasets: Datasets, content: Registry | MetadataRegistry, methods: Mapping[str, Native]
    ) -> None:
        self.name = name
        self._datasets = datasets
        self._registry = datasets.registry
        self._content = content
        self._methods = methods

    def get(self, interpreter: Interpreter, name: str) -> Value:
        handlers: dict[str, Callable[..., Value]] = {
            "list": lambda _: self,
            "keys": lambda _: self,
            "remove": self.delete,
            "pop": self._pop,
            "clear": self._clear,
        }
        if name in self._methods:
            return self._methods[name]
        if name in handlers:
            return Native(handlers[name], f"{self.name}.{name}")
        if name in ("data", "_REGISTERED"):
            return self
        cause = interpreter.unknown(f"{self.name}.{name}")
        self.invalidate(interpreter, cause)
        return cause

    def contains(self, key: Value) -> bool | None:
        if self._datasets.is_lost(key):
            return False
        if key in self._content.entries:
            entry = self._content.entries[key]
            return None if isinstance(entry, Entry) and not entry.is_certain else True
        is_built_in = isinstance(key, str) and (built_in(key) is not None or self._datasets.copy.may_register(key))
        return False if self._registry.is_complete and not is_built_in else None

    def set_item(self, interpreter: Interpreter, key: Value, value: Value) -> None:
        self.invalidate(interpreter, interpreter.unknown("a change of a catalog"))

    def _pop(self, interpreter: Interpreter, key: Value, *default: Value) -> None:
        if not default or self.contains(require_key(key)) is not False:
            self.delete(interpreter, key)

    def _clear(self, interpreter: Interpreter) -> None:
        self._remove(interpreter, None, is_certain=interpreter.path_condition is None)

    def delete(self, interpreter: Interpreter, key: Value) -> None:
        if not isinstance(key, str):
            self._remove(interpreter, None, is_certain=False)
            return
        if self.contains(key) is False:
            interpreter.throw("KeyError")
        self._remove(interpreter, key, is_certain=interpreter.path_condition is None)

    def _remove(self, interpreter: Interpreter, name: str | None, *, is_certain: bool) -> None:
        if not self._registry.is_complete:
            interpreter.risky_operations += 1
        self._content.remove(interpreter, name, is_certain=is_certain)

    def invalidate(self, interpreter: Interpreter, cause: UnknownValue) -> list[Value]:
        self._registry.allow_unknown_names(cause)
        self._remove(interpreter, None, is_certain=False)
        return []
