"""Reads the constructors and the class names of classes from their source. Nothing is imported."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from detcheck.config.literals import literal_value
from detcheck.core.errors import Unknown
from detcheck.frameworks.common.definitions import Definition, Definitions
from detcheck.frameworks.common.fingerprints import fingerprint
from detcheck.frameworks.common.signatures import Signature
from detcheck.utils.patterns import regex

COCO_LABELS = "labels of CocoDataset"  # as a reader: other code reads the file, but each category gets the same label

_READING_METHODS = {"load_data_list", "parse_data_info", "filter_data", "load_annotations", "_parse_ann_info"}
_CATEGORY_IDS = regex(r"self\.cat_ids = self\.coco\.get_cat_ids\(cat_names=self\.(CLASSES|metainfo\['classes'\])\)")
_LABEL_OF_ID = ast.unparse(ast.parse("self.cat2label = {cat_id: i for i, cat_id in enumerate(self.cat_ids)}"))
_MAY_CHANGE_LABELS = regex(r"label|categor|metainfo|classes|\.cats\b|cat_ids\b(?!\))|ann_file =", re.IGNORECASE)
_ADDS_NO_ARGUMENT = regex(r"Module|ABC|object|Dataset|Generic|Sampler|\w+SchedulerMixin")


class ClassSpec(Signature):
    """A class, with all that it inherits."""

    registry: str = ""
    ancestors: list[str] = msgspec.field(default_factory=list)
    has_constructor: bool = True
    reader: str = ""  # for a dataset, the class whose code reads the annotations
    classes: list[str] | None = None  # for a dataset, its built-in names


Lookup = Callable[[str], ClassSpec | None]


class SourceClasses:
    """The classes in some files. `outside` gives those of the packages that they build on."""

    def __init__(self, files: Iterable[Path], outside: Lookup) -> None:
        self.code = Definitions.read("", files)
        self._outside = outside
        self._specs: dict[Definition, ClassSpec | None] = {}

    def get(self, name: str, near: str = "") -> ClassSpec | None:
        """Return the class with this name: that in the file `near`, or else one that is registered."""
        definition = self._find(name, near)
        if definition is None:
            return None
        if definition not in self._specs:
            self._specs[definition] = None  # in case it inherits from itself
            tree = self.code.parse(definition)
            if isinstance(tree, ast.ClassDef):
                self._specs[definition] = self._read(tree, definition)
        return self._specs[definition]

    def fingerprint(self, name: str) -> str | None:
        """Return a hash of the methods of a class, or None if it has none. Its class names are not a part of it."""
        definition = self._find(name, "")
        tree = self.code.parse(definition) if definition else None
        methods = [member for member in getattr(tree, "body", []) if isinstance(member, ast.FunctionDef)]
        methods.sort(key=lambda method: method.name)
        return fingerprint(ast.Module([*methods], [])) if methods else None

    def _find(self, name: str, near: str) -> Definition | None:
        """Of two files with the class, the one with the longer name is usually a backup, such as coco_old.py."""
        found = self.code.classes.get(name, [])
        return max(found, key=lambda one: (one.file == near, bool(self._registry(one)), -len(one.file)), default=None)

    def _registry(self, definition: Definition) -> str:
        found = (name.split(".") for name in self.code.decorators(definition) if name.endswith(".register_module"))
        return next((parts[-2] for parts in found), "")

    def _base(self, name: str, file: str) -> tuple[str, ClassSpec | None]:
        if renamed := re.search(rf"(\w+) as\s+(?:\\\s+)?{re.escape(name)}\b", self.code.texts[file]):
            return renamed[1], self._outside(renamed[1])
        return name, self.get(name, near=file) or self._outside(name)

    def _read(self, tree: ast.ClassDef, definition: Definition) -> ClassSpec:
        names = [ast.unparse(base).partition("[")[0].rpartition(".")[2] for base in tree.bases]
        bases = dict(self._base(name, definition.file) for name in names if not _ADDS_NO_ARGUMENT.fullmatch(name))
        known = [base for base in bases.values() if base]
        with_constructor = [base for base in known if base.has_constructor or base.takes_any]
        parent = next(iter(with_constructor + known), ClassSpec(has_constructor=False))
        ancestors = [*bases, *(name for base in known for name in base.ancestors)]
        spec = msgspec.structs.replace(parent, registry=self._registry(definition), ancestors=ancestors)
        if len(known) < len(bases) or len(with_constructor) > 1:
            spec.takes_any = True
            spec.required = []
        for member in tree.body:
            match member:
                case ast.FunctionDef(name="__init__"):
                    _read_constructor(member, tree.name, spec)
                case ast.FunctionDef(name=name) if name in _READING_METHODS:
                    spec.reader = tree.name
                case ast.Assign(targets=[ast.Name("METAINFO")]) | ast.AnnAssign(target=ast.Name("METAINFO")):
                    spec.classes = _class_names(member.value)
                case ast.Assign(targets=[ast.Name("CLASSES")]):
                    spec.classes = _names(member.value)
        if spec.reader == tree.name and "CocoDataset" not in ancestors and _copies_coco_dataset(tree):
            spec.reader = "CocoDataset"
        elif spec.reader == tree.name and parent.reader in ("CocoDataset", COCO_LABELS) and _keeps_coco_labels(tree):
            spec.reader = COCO_LABELS
        return spec


def _copies_coco_dataset(tree: ast.ClassDef) -> bool:
    code = ast.unparse(tree)
    return bool(_CATEGORY_IDS.search(code)) and "video_id" not in code


def _keeps_coco_labels(tree: ast.ClassDef) -> bool:
    """Return whether a subclass of `CocoDataset` opens its file in the same way, and leaves the labels alone."""
    for method in tree.body:
        if not isinstance(method, ast.FunctionDef):
            continue
        statements = method.body[1:] if ast.get_docstring(method) else method.body
        code = "\n".join(map(ast.unparse, statements))
        opens_file = method.name in ("load_data_list", "load_annotations")
        if opens_file and not (_CATEGORY_IDS.search(code) or f"super().{method.name}(" in code):
            return False
        if _MAY_CHANGE_LABELS.search(_CATEGORY_IDS.sub("", code).replace(_LABEL_OF_ID, "")):
            return False
    return True


def _read_constructor(function: ast.FunctionDef, owner: str, spec: ClassSpec) -> None:
    """Change a spec that describes the parent's constructor into one that describes this constructor."""
    call = _call_that_gets_keywords(function, owner)
    if call and spec.has_constructor:
        given = sum(not isinstance(argument, ast.Starred) for argument in call.args)
        spec.wrap_constructor(function.args, {*spec.parameters[:given], *(keyword.arg for keyword in call.keywords)})
    else:
        spec.set_constructor(function.args)
    spec.has_constructor = True


def _call_that_gets_keywords(function: ast.FunctionDef, owner: str) -> ast.Call | None:
    """Return the call of the parent's constructor, if it is the only use of `**kwargs`."""
    keywords = function.args.kwarg
    if keywords is None:
        return None
    nodes = list(ast.walk(function))
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == keywords.arg]
    for node in nodes if uses else []:
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name("super"), args=args), attr="__init__")):
                skips_parent = bool(args) and ast.unparse(args[0]) != owner
                if not skips_parent and uses == [keyword.value for keyword in node.keywords if keyword.arg is None]:
                    return node
    return None


def _class_names(metainfo: ast.expr | None) -> list[str] | None:
    match metainfo:
        case ast.Dict(keys=keys, values=values):
            entries = {getattr(key, "value", None): value for key, value in zip(keys, values, strict=True)}
        case ast.Call(keywords=keywords):
            entries = {keyword.arg: keyword.value for keyword in keywords}
        case _:
            return None
    return _names(entries["classes"]) if "classes" in entries else None


def _names(expression: ast.expr) -> list[str] | None:
    try:
        return msgspec.convert(literal_value(expression), list[str])
    except (Unknown, msgspec.ValidationError):
        return None
