"""Files that the run needs, and cannot find or cannot parse."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.sources import Input
from detcheck.core.plan.splits import Split
from detcheck.core.plan.weights import Weights
from detcheck.core.topic import Topic
from detcheck.datasets.path_hints.missing import has_backslashes, input_paths, step_to_find, what_was_meant
from detcheck.datasets.path_hints.search_area import SearchArea, entries
from detcheck.rules.checks import check
from detcheck.rules.data.moved_files import with_candidates
from detcheck.rules.registry import Blocked, Rule
from detcheck.rules.run import Run, Unusable, loaded_weights, opened_data, why_missing
from detcheck.utils.sniff import sniff_file
from detcheck.utils.text import join_names, quote


class MissingDataset(Rule):
    """A dataset folder, an annotation file or a label list does not exist at the path in the config.

    ## Why is this bad?

    The run stops when it opens the dataset. If the folder has the name of a public dataset, such as `coco`,
    PaddleDetection downloads that dataset and uses it in place of yours.

    ## Example

    In this PaddleDetection config, `dataset_dir` is repeated in `anno_path`:

    ```yaml paddle
    TrainDataset:
      dataset_dir: data
      anno_path: data/coco/train.json
    ```

    ## Fix

    Correct the path. The finding names the files that may have been meant, and `--fix` takes the only one:

    ```yaml paddle
    TrainDataset:
      dataset_dir: data
      anno_path: coco/train.json
    ```

    Paths are relative to the folder in which the run starts, not to the config. Pass that folder with `--root`. If the
    config is for another machine, map its folders with `--path-map`, or check it with `--no-data`.
    """

    name = "missing-dataset"
    topic = Topic.ANNOTATIONS
    blocks = Blocked.DATASET


class MissingWeights(Rule):
    """A weights file that the run loads does not exist at the path in the config.

    ## Why is this bad?

    The run stops when it loads the weights. For a URL, detcheck looks only for a copy on this machine, and never
    downloads it.

    ## Example

    In a PaddleDetection config:

    ```yaml paddle-rcnn
    pretrain_weights: weights/coco_80_classes.pdparams
    ```

    ## Fix

    Set the path to an existing file. It is relative to the folder in which the run starts:

    ```yaml paddle-rcnn
    pretrain_weights: coco_80_classes.pdparams
    ```
    """

    name = "missing-weights"
    topic = Topic.WEIGHTS
    blocks = Blocked.WEIGHTS


class UnreadableAnnotations(Rule):
    """An annotation file, a list file or a record file cannot be parsed.

    ## Why is this bad?

    The run stops when it reads the file. The file is truncated, is not valid JSON, or is not in UTF-8. A record file
    may also be compressed, or have a wrong checksum. Or it is another kind of file, such as a Git LFS pointer, an
    archive, or the labels of another tool.

    ## Example

    The export of this COCO file was interrupted:

    ```json file data/coco/val.json
    {"images": [{"id": 5, "file_name": "5.png", "width": 128, "hei
    ```

    ## Fix

    Export, download or unpack the file again. A complete COCO file has three lists:

    ```json file data/coco/val.json
    {"images": [{"id": 5, "file_name": "5.png", "width": 128, "height": 96}],
     "annotations": [{"id": 1, "image_id": 5, "category_id": 2, "bbox": [6, 30, 44, 44], "area": 1936, "iscrowd": 0}],
     "categories": [{"id": 1, "name": "square"}, {"id": 2, "name": "triangle"},
                    {"id": 3, "name": "diamond"}, {"id": 4, "name": "house"}]}
    ```
    """

    name = "unreadable-annotations"
    topic = Topic.ANNOTATIONS
    blocks = Blocked.DATASET


@check(MissingDataset, each=opened_data)
def check_dataset_exists(run: Run[Plan], split: Split) -> Iterator[Finding]:
    run.require_data()
    if missing := run.first_missing(split.inputs):
        finding = not_found(MissingDataset, run.plan, missing)
        yield with_candidates(finding, run, missing, split)


@check(MissingWeights, each=loaded_weights)
def check_weights_exist(run: Run[Plan], weights: Weights) -> Iterator[Finding]:
    if weights.published is None and not run.exists(weights.input):
        finding = not_found(MissingWeights, run.plan, weights.input)
        yield with_candidates(finding, run, weights.input)


@check(UnreadableAnnotations, each=opened_data)
def check_annotations_parse(run: Run[Plan], split: Split) -> Iterator[Finding]:
    run.require_data()
    try:
        run.dataset(split)
    except Unusable as unusable:
        cause = unusable.cause
        message = f"{os.path.basename(cause.place.path)} {cause.message}"
        related = [] if split.place.path == cause.place.path else [Related(split.place, f"{split.name} reads it")]
        outcome = run.plan.outcomes.crashes(cause.error)
        yield UnreadableAnnotations.at(cause.place, message, outcome, fix=cause.fix, related=related)
    if shards := split.source.shards:
        from detcheck.datasets.tfrecord.framing import can_verify

        if not can_verify(shards.files):
            raise Unknown(
                "the checksums of the records were skipped, because google-crc32c is installed without its C extension",
                step="run pip install --force-reinstall --only-binary :all: google-crc32c",
            )


def not_found(rule: type[Rule], plan: Plan, missing: Input) -> Finding:
    """Return the finding for a path that does not exist. Raise `Unknown` if the run may still create it."""
    setting = missing.setting
    path = missing.path
    kind = "folder" if missing.is_folder else "file"
    if not path:
        fix = f"set {setting.name} to an existing {kind}"
        return rule.at(setting, f"{setting.name} is not set", missing.if_missing, fix=fix)
    if missing.may_arrive:
        raise Unknown(why_missing(path, missing.may_arrive), step=step_to_find(path, plan))
    located = plan.launch.locate(path)
    # On Windows, a folder name with a trailing space exists, but no file in it does.
    if os.path.exists(located) and not (missing.is_folder and os.path.isdir(located)):
        problem = f"is not a {kind}"
        meant = None
    else:
        problem = "does not exist"
        meant = what_was_meant(path, plan.launch, plan.config, input_paths(plan))
    if setting.value == "None":
        fix = "write null: YAML reads None as text"
    elif meant and has_backslashes(path):
        fix = meant
    else:
        fix = missing.fix or meant or _choose_another(plan, missing, kind)
    subject = "which" if path == setting.value else f"but {path}"
    message = f"{setting.name} is {quote(setting.value, 200)}, {subject} {problem}"
    cause = os.path.normpath(located)
    existing = [earlier for earlier in setting.overridden if os.path.exists(plan.launch.locate(str(earlier.value)))]
    related = [Related(earlier.place, f"{earlier} here, but that is overridden later") for earlier in existing]
    return rule.at(setting, message, missing.if_missing, fix=fix, related=related, cause=cause)


def _choose_another(plan: Plan, missing: Input, kind: str) -> str:
    """Return the fix for a path with no similar file: the files to choose from, or the first missing folder."""
    fix = f"set {missing.setting.name} to an existing {kind}"
    path = Path(plan.launch.locate(missing.path))
    if os.path.exists(path) and missing.is_folder:
        actual = sniff_file(str(path))
        return f"it is {actual.name}: {actual.fix}" if actual else fix
    folder = path if os.path.isdir(path) else path.parent
    if not os.path.isdir(folder):
        absent = next(parent for parent in reversed(path.parents) if not os.path.isdir(parent))
        return f"{fix}; there is no folder {os.path.abspath(absent)}"
    names = [name for name in entries(folder) if not name.startswith(".")]
    if missing.is_folder:
        if not SearchArea(plan.launch.root, plan.config).may_guess(folder, path):
            return fix
        names = [name for name in names if os.path.isdir(folder / name)]
    else:
        suffix = "" if folder == path else path.suffix
        names = [name for name in names if name.endswith(suffix) and os.path.isfile(folder / name)]
    content = f"has {join_names(names)}" if names else f"has no such {kind}"
    return f"{fix}; {os.path.abspath(folder) if folder == Path() else folder} {content}"
