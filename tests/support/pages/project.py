"""Writes the project that the blocks of a page describe into the current folder."""

import json
import runpy
import shlex
import shutil
from pathlib import Path

import yaml

from tests.support.pages import pbtxt
from tests.support.pages.configs import CONFIGS, SAMPLES, base_files
from tests.support.pages.files import write_mentioned_files

tfrecords = runpy.run_path(str(SAMPLES.parent / "tools/tfrecords.py"))

COCO_LISTS = {"annotation": "annotations", "image": "images", "category": "categories"}
CLASS_NAMES = [b"square", b"triangle", b"diamond", b"house"]


def build(blocks):
    """Write the project, and return the arguments of `detcheck check` for it."""
    shutil.copytree(SAMPLES / "data", "data")
    for path, text in base_files().items():
        _write(path, text)
    name = _config_name(blocks)
    if name == "ultralytics":  # its data is next to its YAML file
        shutil.copytree(SAMPLES / "ultralytics", "yolo")
    write_mentioned_files("\n".join(block.text + block.options.get("with", "") for block in blocks))
    config = CONFIGS[name]
    _write_config(name, [block for block in blocks if block.language != "diff"])

    arguments = [config.path]
    for block in blocks:
        if block.target in CONFIGS:
            if block.language == "diff":
                _apply_diff(config.path, block.text)
        elif block.target == "file":
            _write_file(block)
            if "check" in block.arguments:
                arguments = [block.arguments[0]]
        elif block.target == "command":
            arguments = _command_arguments(block.text)
        elif block.target == "before":
            continue  # the test runs it
        elif block.target == "record":
            _write_records(block)
        else:
            _edit_coco(block)
    return [*config.options, *arguments]


def _config_name(blocks):
    """The last block that names a config decides."""
    for block in reversed(blocks):
        if block.target in CONFIGS:
            return block.target
        if "on" in block.options:
            return block.options["on"]
    if any(block.target == "record" for block in blocks):
        return "tfod"
    return "paddle"


def _write_config(name, blocks):
    config = CONFIGS[name]
    text = config.text
    ending = config.ending
    for block in blocks:
        if block.target != name:
            continue
        if name.startswith("tfod"):
            text = pbtxt.merge(text, block.text)
        elif "end" in block.arguments:
            ending += block.text
        else:
            text += block.text
    _write(config.path, text + ending)


def _write_file(block):
    path = block.arguments[0]
    if block.language == "diff":
        _apply_diff(path, block.text)
    else:
        _write(path, block.text, block.options.get("encoding", "utf-8"))


def _apply_diff(path, diff):
    """Replace the first occurrence of the old lines. A single line may be a part of a line of the file."""
    lines = diff.splitlines()
    old = "\n".join(line[1:] for line in lines if not line.startswith("+")).strip()
    new = "\n".join(line[1:] for line in lines if not line.startswith("-")).strip()
    text = Path(path).read_text("utf-8")
    assert old in text, f"{path} does not contain {old!r}:\n{text}"
    _write(path, text.replace(old, new, 1))


def _command_arguments(text):
    words = shlex.split(text.replace("\\\n", " "))
    if words[0] == "detcheck":
        return words[1:]
    return ["--", *words]


def _split_name(block):
    return "val" if "val" in block.arguments else "train"


def _edit_coco(block):
    assert block.target in {*COCO_LISTS, "coco"}, f"{block.target} is not a known target"
    path = Path(f"data/coco/{_split_name(block)}.json")
    coco = json.loads(path.read_text("utf-8"))
    fields = json.loads(block.text)
    if block.target == "coco":
        coco.update(fields)
    else:
        rows = coco[COCO_LISTS[block.target]]
        if "add" in block.arguments:
            rows.append(fields)
        elif "whole" in block.arguments:
            rows[0] = fields
        else:
            rows[0].update(fields)
    lists = []
    for key, rows in coco.items():
        lines = ",\n".join(f"  {json.dumps(row, ensure_ascii=False)}" for row in rows)
        lists.append(f' "{key}": [\n{lines}\n ]')
    _write(path, "{\n" + ",\n".join(lists) + "\n}\n", block.options.get("encoding", "utf-8"))


def _write_records(block):
    """Write one record for each class, with one box in each. The block changes the first record."""
    image = Path("data/images/3.png").read_bytes()
    records = []
    for label, name in enumerate(CLASS_NAMES, 1):
        file_name = f"{_split_name(block)}_{label}.png".encode()
        records.append(tfrecords["example"](file_name, image, (128, 128), [(name, label, 0.1, 0.2, 0.6, 0.8)]))
    for key, values in yaml.safe_load(block.text).items():
        if values is None:
            del records[0][key]
        else:
            records[0][key] = [value.encode() if isinstance(value, str) else value for value in values]
    Path(f"data/tfrecord/{_split_name(block)}.record").write_bytes(b"".join(map(tfrecords["record"], records)))


def _write(path, text, encoding="utf-8"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
