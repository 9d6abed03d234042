"""`detcheck init`. It only adds to files, and skips a file that it cannot add to."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from detcheck.app.check import Checker
from detcheck.app.options import Options
from detcheck.app.session import Session
from detcheck.app.settings import OWN_FILE
from detcheck.app.snapshot import write_snapshot
from detcheck.cli import vscode
from detcheck.config.nodes import tree
from detcheck.core.errors import UsageError
from detcheck.core.place import Place
from detcheck.fix.editors import EditError
from detcheck.fix.editors.files import TextFile, line_end
from detcheck.fix.editors.yaml import YamlEditor
from detcheck.frameworks import config_suffixes
from detcheck.output.terminal import safe
from detcheck.output.yaml_text import dump
from detcheck.snapshot import LOCK_FILE, UPDATE
from detcheck.utils.suffixes import has_suffix

_SETTINGS = """\
# Paths are relative to the folder of this file.
# configs = {configs}  # the default is every config in this folder
# root = "."  # the working directory of the training run
# exclude = ["output", "third_party"]
# strict = true  # warnings also fail the check
# ignore = ["left-out"]

# [per-file-ignores]
# "configs/old/*.yml" = ["unread-key"]

# [per-dataset-ignores]
# my_val = ["left-out"]

# [path-map]
# "/content/data" = "data"

# [datasets]  # the COCO datasets that your Detectron2 code registers
# my_train = {{ annotations = "data/train.json", images = "data/images" }}
"""
_TEST = '''\
def test_training_configs(detcheck):
    """On a machine without the data, the configs are compared with detcheck.lock."""
    detcheck.assert_clean(data="auto")
'''


def init_project() -> tuple[list[str], bool]:
    """Set up the project in the current folder. Return a message for each file, and whether all were set up."""
    messages = []
    succeeded = True
    for path, change in _changes():
        try:
            messages.append(_update(path, change))
        except EditError as error:
            messages.append(f"skipped {path}: {error}")
            succeeded = False
    messages.append(_add_snapshot())
    messages.append("next: run `detcheck`, `pytest` or `pre-commit install`")
    return messages, succeeded


def _add_snapshot() -> str:
    options = Options()
    if os.path.lexists(options.lock_path):
        return f"kept {options.lock_path}"
    try:
        write_snapshot([], options)
    except UsageError:
        return f"no snapshot yet, so the hook cannot compare the configs with the data: {UPDATE}"
    return f"created {options.lock_path}, a summary of the data for the hook and for CI; commit it"


def pre_commit_hook() -> dict[str, object]:
    """Return the local pre-commit hook, which runs when a config of any framework or the snapshot has changed."""
    suffixes = "|".join(re.escape(suffix.removeprefix(".")) for suffix in sorted(config_suffixes()))
    return {
        "id": "detcheck",
        "name": "detcheck",
        "entry": "detcheck --changed --no-data",
        "language": "system",
        "files": rf"(?i)\.({suffixes})$|(^|/){re.escape(LOCK_FILE)}$",
        "require_serial": True,
    }


def _update(path: str, change: Callable[[str], str]) -> str:
    file = TextFile.read(path)
    is_new = file.saved is None
    file.text = change(file.text)
    if not file.is_changed:
        return f"kept {path}"
    file.save()
    return f"created {path}" if is_new else f"added to {path}"


def _changes() -> Iterator[tuple[str, Callable[[str], str]]]:
    """Yield each file to set up, with a function that takes its text and returns the new text."""
    checker = Checker(Options(data=False), Session())
    settings = checker.options.project
    if settings.file and not os.path.samefile(settings.folder, os.curdir):
        raise UsageError(f"this folder is part of the project of {settings.file}; run init there")
    configs = [path for path in checker.project.configs() if checker.is_training_config(path)]
    if not settings.file:
        yield OWN_FILE, lambda _: _settings_template(configs)

    yield ".vscode/tasks.json", vscode.with_tasks
    schema_of = {path: checker.finder.framework_of(path).editor_schema for path in checker.project.yaml_files(configs)}
    schema_names = vscode.needed_schemas(schema_of)
    for name in schema_names:
        yield vscode.schema_path(name), partial(vscode.updated_schema, name)
    if schema_names:
        yield ".vscode/settings.json", partial(vscode.with_yaml_settings, schema_of)

    yield ".pre-commit-config.yaml", _with_hook
    tests = "test" if os.path.isdir("test") and not os.path.isdir("tests") else "tests"
    yield f"{tests}/test_detcheck.py", lambda text: text or _TEST


def _settings_template(configs: list[str]) -> str:
    """Every setting is commented out, because a fixed list of configs would leave future configs unchecked."""
    tops = sorted({Path(path).parts[0] for path in configs if not has_suffix(path, ".pbtxt")})
    return _SETTINGS.format(configs=safe(json.dumps(tops or ["configs"], ensure_ascii=False)))


def _with_hook(text: str) -> str:
    entry = {"repo": "local", "hooks": [pre_commit_hook()]}
    nowhere = Place("")
    has_only_comments = all(line.partition("#")[0].strip() in ("", "---") for line in text.splitlines())
    if has_only_comments:
        block = dump(tree({"repos": [entry]}, nowhere)) + "\n"
        if text and not text.endswith(("\r", "\n")):
            block = "\n" + block
        return text + block.replace("\n", line_end(text))

    document = YamlEditor(text, "it")
    if not document.root.is_plain_mapping:
        raise EditError("it does not contain a mapping")
    if any(node.get("id") == "detcheck" for _, node in document.nodes()):
        return text
    repos = document.root.get("repos")
    if repos is not None and not isinstance(repos, list):
        raise EditError("its repos is not a list")
    document.assign(("repos",), tree([*(repos or []), entry], nowhere))
    return document.result()
