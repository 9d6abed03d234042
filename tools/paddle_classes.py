"""Generates the built-in table of PaddleDetection's classes. `docs/architecture.md` says what to run it on.

usage: python tools/paddle_classes.py RELEASE_NAME RELEASE STATIC_GRAPH OTHER_VERSION ... LATEST
Each path is a `ppdet` folder.
"""

import json
import sys
from pathlib import Path

from msgspec.structs import asdict

from detcheck.frameworks.paddle.knowledge.extract import ClassSpec, SourceTree
from detcheck.frameworks.paddle.knowledge.registry import TABLES


def specs(tree):
    return {name: tree.spec(name) for name in sorted(tree.kinds)}


def rows(classes):
    return {name: {key: value for key, value in asdict(spec).items() if value} for name, spec in classes.items()}


def differences(release, later, others):
    """Return, for each class that is not the same in all versions, its other parameters and the optional ones."""
    found = {}
    for other in others:
        for name, spec in specs(other).items():
            usual = release.get(name) or later.get(name) or ClassSpec()
            added = set(spec.parameters) - set(usual.parameters)
            optional = needed_parameters(usual) - needed_parameters(spec)
            if added or optional or name not in release:
                row = found.setdefault(name, {"parameters": [], "optional": []})
                row["parameters"] = sorted({*row["parameters"], *added})
                row["optional"] = sorted({*row["optional"], *optional})
    return dict(sorted(found.items()))


def plain_subclasses(tree, names):
    """Return the parent of each class that does the same as its parent."""
    found = {name: tree.inheritance(name) for name in names}
    return {name: inheritance.parent for name, inheritance in found.items() if inheritance and not inheritance.change}


def needed_parameters(spec):
    return set(spec.required) - set(spec.provides)


def format_rows(value):
    if not isinstance(value, dict):
        return json.dumps(value)
    return "{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(row)}" for key, row in value.items()) + "\n }"


def main(release_name, *folders):
    release, static, *others = (SourceTree(Path(folder)) for folder in folders)
    classes = specs(release)
    later = {name: spec for name, spec in specs(others[-1]).items() if name not in classes}
    scripts = SourceTree(Path(folders[-1]).with_name("tools"))
    table = {
        "release": release_name,
        "classes": rows(classes),
        "later_classes": rows(later),
        "plain_subclasses": plain_subclasses(others[-1], later),
        "config_keys": sorted(set().union(*(tree.config_keys for tree in (release, scripts, *others)))),
        "other_versions": differences(classes, later, others),
        "static_graph": {name: spec.parameters for name, spec in specs(static).items()},
    }
    body = ",\n".join(f" {json.dumps(key)}: {format_rows(value)}" for key, value in table.items())
    (TABLES / "classes.json").write_text(f"{{\n{body}\n}}\n", "utf-8")


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
