"""The paths in a pipeline config."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.setting import Setting
from detcheck.core.topic import Topic
from detcheck.datasets.path_hints.missing import what_was_meant
from detcheck.frameworks.tfod.data import locations
from detcheck.frameworks.tfod.data.splits import Reader
from detcheck.frameworks.tfod.outcomes import NO_FILES, crashes, degraded
from detcheck.frameworks.tfod.plan import PipelinePlan
from detcheck.frameworks.tfod.rules.subjects import opened_readers
from detcheck.rules.checks import check
from detcheck.rules.registry import Blocked, Rule
from detcheck.rules.run import Run
from detcheck.utils.patterns import regex
from detcheck.utils.text import plural

MAX_RELATED = 5
_NOT_FOUND = crashes(f"NotFoundError, or {NO_FILES}")
_ESCAPE_LETTERS = dict(zip("\a\b\f\n\r\t\v", "abfnrtv", strict=True))
_ALL_SHARDS = regex(r"\*|-\?+-of-")


def _opened_paths(plan: PipelinePlan) -> list[Setting[str]]:
    """Return the paths that the run opens. A field that does not parse is left out, because it has a finding."""
    paths = plan.label_map_paths
    for reader in plan.opened_readers:
        with suppress(Unknown):
            paths += reader.patterns
    if plan.launch.mode.trains:
        with suppress(Unknown):
            paths.append(plan.pipeline.train_config.setting("fine_tune_checkpoint"))
    return sorted(paths, key=lambda path: path.place.line or 0)


class Placeholder(Rule):
    """A path that the run opens still contains the `PATH_TO_BE_CONFIGURED` of a sample config.

    ## Why is this bad?

    The file is not found, and the run stops.

    ## Example

    ```pbtxt tfod
    train_input_reader { label_map_path: "PATH_TO_BE_CONFIGURED/label_map.txt" }
    ```

    ## Fix

    Write the paths of your own records, label map and checkpoint.

    ```pbtxt tfod
    train_input_reader { label_map_path: "data/tfrecord/label_map.pbtxt" }
    ```
    """

    name = "placeholder"
    topic = Topic.CONFIG
    blocks = Blocked.CONFIG


@check(Placeholder, plan=PipelinePlan)
def check_placeholders(run: Run[PipelinePlan]) -> Iterator[Finding]:
    launch = run.plan.launch
    paths = [path for path in _opened_paths(run.plan) if locations.placeholder_in(path.value, launch)]
    if not paths:
        return
    first, *others = paths
    message = f"{first.name} still has the placeholder {locations.placeholder_in(first.value, launch)}"
    if others:
        message += f", like {plural(len(others), 'other path')}"
    yield Placeholder.at(first, message, _NOT_FOUND, fix="write your own paths", related=others[:MAX_RELATED])


class EscapeInPath(Rule):
    r"""A backslash in a path starts an escape, such as `\t`, so the path contains a control character.

    ## Why is this bad?

    The file is not found, and the run stops. In the example, each `\t` becomes a tab.

    ## Example

    ```pbtxt tfod
    train_input_reader { label_map_path: "data\tfrecord\train_labels.pbtxt" }
    ```

    ## Fix

    Write `/`, which also works on Windows.

    ```pbtxt tfod
    train_input_reader { label_map_path: "data/tfrecord/label_map.pbtxt" }
    ```
    """

    name = "escape-in-path"
    topic = Topic.CONFIG
    blocks = Blocked.CONFIG


@check(EscapeInPath, plan=PipelinePlan)
def check_escapes(run: Run[PipelinePlan]) -> Iterator[Finding]:
    paths = [path for path in _opened_paths(run.plan) if locations.has_control_character(path.value)]
    if not paths:
        return
    first, *others = paths
    character = min(first.value)  # control characters have the lowest codes
    escape = _ESCAPE_LETTERS.get(character, f"{ord(character):o}")
    yield EscapeInPath.at(
        first,
        f"{first.name} has the escape \\{escape}, which becomes a control character",
        _NOT_FOUND,
        fix="write / in place of each backslash",
        related=[Related(path.place, f"this {path.name} has an escape too") for path in others[:MAX_RELATED]],
    )


class MissingRecords(Rule):
    """One of several values of `input_path` matches no file, or some shards of a set are missing.

    ## Why is this bad?

    TensorFlow fails only if it finds no file at all. Otherwise it reads the files that are there without a warning, so
    the run uses only part of the data.

    ## Example

    ```pbtxt tfod
    train_input_reader {
      tf_record_input_reader { input_path: ["data/tfrecord/train.record", "data/tfrecord/night.record"] }
    }
    ```

    ## Fix

    Correct or remove the path, or copy the missing files.

    ```pbtxt tfod
    train_input_reader {
      tf_record_input_reader { input_path: "data/tfrecord/train.record" }
    }
    ```
    """

    name = "missing-records"
    topic = Topic.ANNOTATIONS
    blocks = Blocked.DATASET


@check(MissingRecords, plan=PipelinePlan, each=opened_readers)
def check_patterns_match(run: Run[PipelinePlan], reader: Reader) -> Iterator[Finding]:
    run.require_data()
    launch = run.plan.launch
    reads_the_rest = degraded("reads only the other files, without a warning")
    for pattern, files in reader.files_by_pattern:
        if not files and os.path.isfile(launch.locate(pattern.value)):
            outcome = reads_the_rest if reader.record_files else crashes(NO_FILES)
            fix = "rename the file or folder, or write [[] for ["
            yield MissingRecords.at(pattern, f"{pattern}, in which [...] is a wildcard", outcome, fix=fix)
        elif not files and reader.record_files:
            # With weights, each pattern is opened separately.
            outcome = crashes(NO_FILES) if reader.block.is_set("sample_from_datasets_weights") else reads_the_rest
            hint = locations.fix_for_pattern(pattern.value, launch) or what_was_meant(pattern.value, launch, None)
            yield MissingRecords.at(
                pattern, f"{pattern}, which matches no file", outcome, fix=hint or "correct the path"
            )
        elif _ALL_SHARDS.search(pattern.value):
            for shards in locations.incomplete_shard_sets(files):
                message = f"{pattern.name} finds {shards.present} of the {shards.total} shards of {shards.name}"
                yield MissingRecords.at(pattern, message, reads_the_rest, fix="copy or write the other shards")
