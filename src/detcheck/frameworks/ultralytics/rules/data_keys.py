"""The keys of a data YAML."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from detcheck.config.config import Config
from detcheck.core.defects import Defect
from detcheck.core.edit import Assign, Rename
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import harmless
from detcheck.core.place import Place, Related
from detcheck.core.topic import Topic
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.common.recognition import searchable
from detcheck.frameworks.common.yaml_findings import lookalike_spaces, repeated_keys
from detcheck.frameworks.ultralytics import arguments
from detcheck.frameworks.ultralytics.data_file import DataFile, as_integer, read_text
from detcheck.frameworks.ultralytics.outcomes import crashes, degraded, wrong_result
from detcheck.frameworks.ultralytics.plan import YoloPlan
from detcheck.rules.checks import check
from detcheck.rules.classes.count import TooFewClasses, TooManyClasses
from detcheck.rules.config.names import UnreadKey
from detcheck.rules.config.value_rules import InvalidValue, MissingSetting
from detcheck.rules.config.yaml_text import DuplicateKey, LookalikeSpace
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.patterns import regex
from detcheck.utils.suffixes import has_suffix
from detcheck.utils.text import plural, quote
from detcheck.utils.walk import Walk

_KEYS = (
    *("path", "train", "val", "validation", "test", "minival", "names", "nc", "kpt_shape", "flip_idx", "kpt_names"),
    *("kpt_oks_sigmas", "channels", "download", "masks_dir", "label_mapping"),
)
_USUAL_MISTAKES = {"valid": "val", "name": "names", "classes": "names", "num_classes": "nc", "class_names": "names"}
_TRAINING_ARGUMENTS = {
    *(*arguments.SHARES, *arguments.NUMBERS, *arguments.COUNTS),
    *("imgsz", "optimizer", "scale", "patience", "close_mosaic", "single_cls", "rect", "cos_lr", "augment", "freeze"),
}
_AUGMENTATION_SECTION = regex(r"augment(ations?)?|hyp")
_LABEL_FOLDER = regex(r"(?i)label|annot")
_LOADS_YAML = regex(rb"\b(?:yaml|OmegaConf)\.\w*load\(")
_SCALAR = regex(r"\[[^\]]*\]|[^,\]}#]*")


class MisreadClassName(Rule):
    """YAML reads a class name as something other than the text that is written.

    ## Why is this bad?

    The model is saved with the wrong name, and there is no message. Without quotes, `on`, `off`, `yes` and `no` become
    `True` and `False`, `010` becomes `8`, and `- 0: cat` becomes the name `{0: 'cat'}`. `[cat dog]` is one class.

    ## Example

    ```diff ultralytics
    -names: [square, triangle, diamond, house]
    +names: [on, off, diamond, house]
    ```

    ## Fix

    ```diff ultralytics
    -names: [on, off, diamond, house]
    +names: ["on", "off", diamond, house]
    ```
    """

    name = "misread-class-name"
    topic = Topic.CONFIG


def _data_files(run: Run[YoloPlan]) -> list[DataFile]:
    return [run.plan.data] if run.plan.data else []


def _meant_key(key: object, data: DataFile) -> str | None:
    """Return the missing key that an unknown one is probably meant as."""
    if not isinstance(key, str) or key in _KEYS:
        return None
    absent = [known for known in _KEYS if data.setting(known).is_default and known != "validation"]
    suggestion = Vocabulary(absent).suggest(key)
    meant = suggestion.names[0] if suggestion.is_safe else _USUAL_MISTAKES.get(key)
    return meant if meant in absent else None


def _missing_keys(run: Run[YoloPlan], data: DataFile) -> list[str]:
    needed = list(dict.fromkeys(["train", "val", *run.plan.split_keys.values()]))
    if "nc" not in data.nodes:
        needed.append("names")
    if run.reads_data and run.plan.model.assumed_task(data) == "pose":
        needed.append("kpt_shape")
    return [key for key in needed if data.setting(key).is_default]


@check(MissingSetting, plan=YoloPlan, each=_data_files)
def check_required_keys(run: Run[YoloPlan], data: DataFile) -> Iterator[Finding]:
    misspelled = {_meant_key(key, data): key for key in data.nodes}
    for key in _missing_keys(run, data):
        outcome = crashes(f"an error about the missing key '{key}'")
        if key in misspelled:
            place = data.nodes[misspelled[key]].key_place
            message = f"the data YAML has {misspelled[key]}, but no {key}"
            edit = Rename(place, misspelled[key], key)
            yield MissingSetting.at(place, message, outcome, fix=f"call it {key}", edit=edit)
        else:
            yield MissingSetting.at(Place(data.path), f"the data YAML does not set {key}", outcome, fix=f"set {key}")


def _is_read_by_own_code(key: str, data: DataFile) -> bool:
    """Return whether a Python file near the data YAML loads YAML, and reads a key with this name."""
    name = re.escape(key)
    reads_key = re.compile(rf"""\.{name}\b|(?:\[|\.get\()["']{name}["']""".encode())
    walk = Walk(os.path.dirname(data.path) or ".", wanted=lambda file: has_suffix(file, ".py"))
    return any(_LOADS_YAML.search(code) and reads_key.search(code) for code in map(searchable, walk.files()))


@check(UnreadKey, plan=YoloPlan, each=_data_files)
def check_unread_keys(run: Run[YoloPlan], data: DataFile) -> Iterator[Finding]:
    required = _missing_keys(run, data)
    for key, node in data.nodes.items():
        meant = _meant_key(key, data)
        # A script may read the file itself, and pass these on.
        is_passed_on = key in run.plan.arguments.nodes or run.plan.arguments.rest
        is_section = bool(node.entries and _AUGMENTATION_SECTION.fullmatch(str(key)))
        if (key in _TRAINING_ARGUMENTS or is_section) and not (is_passed_on or node.anchored):
            if run.plan.config == data.path and _is_read_by_own_code(key, data):
                continue
            message = f"{key} is in the data YAML, from which no training argument is read"
            fix = "pass it to train, or put it into a file that cfg= names"
            yield UnreadKey.at(node.key_place, message, degraded("ignores it without a message"), fix=fix)
        elif meant in ("path", "names", "kpt_shape", "flip_idx") and meant not in required and key != "name":
            outcome = degraded("ignores it without a message")
            edit = Rename(node.key_place, key, meant)
            yield UnreadKey.at(node.key_place, f"nothing reads {key}", outcome, fix=f"call it {meant}", edit=edit)
        elif key not in _KEYS and _LABEL_FOLDER.search(str(key)) and not _is_read_by_own_code(str(key), data):
            outcome = harmless("the path of a label file always comes from that of its image")
            yield UnreadKey.at(node.key_place, f"nothing reads {key}", outcome, fix="remove it")


@check(InvalidValue, plan=YoloPlan, each=_data_files)
def check_value_types(run: Run[YoloPlan], data: DataFile) -> Iterator[Finding]:
    def invalid(key: str, must: str, fix: str = "") -> Finding:
        setting = data.setting(key)
        outcome = crashes("an error when it reads the data YAML")
        return InvalidValue.at(setting, f"{setting}, but must {must}", outcome, fix=fix)

    path = data.setting("path").value
    if path and not isinstance(path, str):
        yield invalid("path", "be the path of a folder", "put it in quotes")
    needed = run.plan.split_keys.values()
    for key in dict.fromkeys(["train", "val", "test", *needed]):
        setting = data.setting(key)
        items = setting.value if isinstance(setting.value, list) else [setting.value]
        is_empty = key in needed and not (setting.is_default or setting.value)
        if is_empty or (setting.value and not all(isinstance(item, str) for item in items)):
            yield invalid(key, "be a folder, a text file that lists images, or a list of these")
    names = data.setting("names")
    indices = data.name_nodes.keys()
    if not indices and not names.is_default and (names.value is not None or "nc" not in data.nodes):
        yield invalid("names", "be a list or a mapping", "write one class on each line, as in `0: cat`, with the space")
    elif indices != set(range(len(indices))):
        yield invalid("names", f"have the keys 0 to {len(indices) - 1}", "number the classes from 0, without gaps")
    if "nc" in data.nodes and (as_integer(data.setting("nc").value) or 0) < 1:
        yield invalid("nc", "be the number of classes")
    shape = data.setting("kpt_shape")
    is_pair = isinstance(shape.value, list) and len(shape.value) == 2  # the other tasks need no more than that
    if not (shape.is_default or data.keypoint_shape or (is_pair and run.plan.model.assumed_task(data) != "pose")):
        yield invalid("kpt_shape", "be [keypoints, 2] or [keypoints, 3]")


@check(TooFewClasses, TooManyClasses, plan=YoloPlan, each=_data_files)
def check_nc(run: Run[YoloPlan], data: DataFile) -> Iterator[Finding]:
    nc = data.setting("nc")
    count = as_integer(nc.value)
    listed = len(data.name_nodes)
    if not (count and listed) or count == listed:
        return
    is_only_answer = False
    with suppress(Unknown):  # without the labels, the mistake may as well be in the names
        too_high = (Defect.CLASS_TOO_HIGH, Defect.CLASSES_FROM_ONE)
        is_only_answer = not any(run.dataset(split).has(*too_high).any() for split in run.plan.splits)
    rule = TooFewClasses if count < listed else TooManyClasses
    yield rule.at(
        nc,
        f"{nc}, but names has {plural(listed, 'class')}",
        crashes(f"'names' length {listed} and 'nc: {count}' must match"),
        fix=f"set nc: {listed}" if is_only_answer else "list every class in names, and remove nc",
        related=[Related(data.nodes["names"].key_place, "the classes are listed here, without a background")],
        edit=Assign(nc, listed) if is_only_answer else None,
    )


@check(MisreadClassName, plan=YoloPlan, each=_data_files)
def check_names_are_text(run: Run[YoloPlan], data: DataFile) -> Iterator[Finding]:
    odd = {index: node for index, node in data.name_nodes.items() if not isinstance(node.value, str)}
    lines = read_text(data.path).splitlines() if odd else []
    for index, node in odd.items():
        line = lines[(node.place.line or 1) - 1 :][:1]
        written = _SCALAR.findall("".join(line)[(node.place.column or 1) - 1 :])[0].strip()
        if written == str(node.plain()) and not node.items:
            continue
        setting = node.setting(f"names.{index}")
        is_quotable = bool(written) and not (node.entries or node.items)
        yield MisreadClassName.at(
            node.place,
            f"class {index} is written as {quote(written)}, which YAML reads as {node.plain()}",
            degraded("saves the model with that name"),
            fix="put the name in quotes" if is_quotable else "write `0: cat` or `- cat` for each class",
            edit=Assign(setting, written) if is_quotable else None,
        )
        if not is_quotable:
            return  # the other entries have the same form


@check(MisreadClassName, plan=YoloPlan, each=_data_files, topic=Topic.CATEGORIES)
def check_names_are_separated(run: Run[YoloPlan], data: DataFile) -> Iterator[Finding]:
    nodes = list(data.name_nodes.values())
    if len(nodes) != 1 or len(str(nodes[0].value).replace(",", " ").split()) < 2:
        return
    if run.dataset(run.plan.splits[0]).has(Defect.CLASS_TOO_HIGH).any():
        message = f"names has the one class {quote(nodes[0].plain())}, but the labels have more classes"
        outcome = degraded("skips each image that has another class")
        yield MisreadClassName.at(nodes[0].place, message, outcome, fix="write [cat, dog], with commas and no quotes")


@check(InvalidValue, plan=YoloPlan, each=_data_files, topic=Topic.CONFIG)
def check_flip_idx(run: Run[YoloPlan], data: DataFile) -> Iterator[Finding]:
    flip_idx = data.setting("flip_idx")
    shape = data.keypoint_shape
    if flip_idx.is_default or flip_idx.value == [] or not (shape and run.plan.launch.mode.trains):
        return
    count = shape[0]
    order = flip_idx.value
    is_list = isinstance(order, list) and all(isinstance(index, int) for index in order)
    if is_list and sorted(order) == list(range(count)):
        return
    if run.reads_data and run.plan.model.assumed_task(data) != "pose":
        return
    flips = any(run.plan.arguments.value(key, float) for key in ("fliplr", "flipud"))
    if not is_list or len(order) != count:
        outcome = crashes("ValueError: flip_idx ... length must be equal to kpt_shape[0]")
    elif not flips or sorted(index % count for index in order if -count <= index < count) == list(range(count)):
        return
    elif not all(-count <= index < count for index in order):
        outcome = crashes(f"IndexError: index {max(order, key=abs)} is out of bounds")
    else:
        outcome = wrong_result("a flipped object gets one keypoint twice, and loses another")
    counts_from_one = is_list and sorted(order) == list(range(1, count + 1))
    yield InvalidValue.at(
        flip_idx,
        f"{flip_idx}, but must have each index from 0 to {count - 1} once, for {plural(count, 'keypoint')}",
        outcome,
        fix="subtract 1 from each index"
        if counts_from_one
        else "list for each keypoint the one that it becomes in a mirror",
        related=[data.setting("kpt_shape")],
        edit=Assign(flip_idx, [index - 1 for index in order]) if counts_from_one else None,
    )


@check(DuplicateKey, LookalikeSpace, plan=YoloPlan, each=_data_files)
def check_yaml_text(run: Run[YoloPlan], data: DataFile) -> Iterator[Finding]:
    config = Config(data.path, data.document.root, {data.path: data.document})
    yield from repeated_keys(config, degraded("keeps only the last value"))
    yield from lookalike_spaces(config, degraded("reads it as a letter"))
