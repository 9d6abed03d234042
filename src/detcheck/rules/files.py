"""Files that the run needs, and cannot find or cannot parse."""

from __future__ import annotations

import os
from collections.abc import Iterator

from detcheck.datasets.lost_paths import what_was_meant
from detcheck.findings import Finding, Related, Unknown
from detcheck.plan import Input, Plan, Split, Weights
from detcheck.rules.engine import rule
from detcheck.rules.run import Run, Unusable, loaded_weights, opened_splits
from detcheck.words import shown


@rule("annotations", each=opened_splits)
def missing_dataset(run: Run[Plan], split: Split) -> Iterator[Finding]:
    """A dataset folder, an annotation file or a label list is not where the config says.

    Paths count from the folder in which the run starts, not from the config: name that folder with `--root`. For a
    config written for another machine, map its folders with `--path-map`, or check it with `--no-data`.
    """
    _ = run.facts
    if missing := run.first_missing(split.inputs):
        yield not_found(run.plan, missing)


@rule("pretrained head", each=loaded_weights)
def missing_weights(run: Run[Plan], weights: Weights) -> Iterator[Finding]:
    """A weights file that the run loads is not where the config says. A URL is looked up locally, never fetched."""
    if weights.published is None and not run.exists(weights.input):
        yield not_found(run.plan, weights.input)


def not_found(plan: Plan, missing: Input) -> Finding:
    setting, path = missing.setting, missing.path
    if not path:
        return Finding(setting.place, f"{setting.name} is not set", missing.if_missing, f"set {setting.name}")
    if missing.may_arrive:
        raise Unknown(f"{path} is missing, but {missing.may_arrive}")
    if os.path.exists(plan.launch.locate(path)):
        problem, fix = f"is not a {'folder' if missing.is_folder else 'file'}", f"correct {setting.name}"
    else:
        problem, fix = "does not exist", what_was_meant(path, plan.launch, plan.config) or f"correct {setting.name}"
    subject = "which" if path == setting.value else f"but {path}"
    message = f"{setting.name} is {shown(setting.value, 200)}, {subject} {problem}"
    undone = [earlier for earlier in setting.overridden if os.path.exists(plan.launch.locate(str(earlier.value)))]
    related = [Related(earlier.place, f"{earlier} here, but that is overridden later") for earlier in undone]
    fix = "write null: YAML reads None as text" if setting.value == "None" else fix
    return Finding(setting.place, message, missing.if_missing, missing.fix or fix, related)


@rule("annotations", each=opened_splits)
def unreadable_annotations(run: Run[Plan], split: Split) -> Iterator[Finding]:
    """An annotation, list or record file does not parse.

    It is cut short, not valid JSON, or not in UTF-8; a record file is compressed, or fails a checksum.
    """
    try:
        run.dataset(split)
    except Unusable as unusable:
        cause = unusable.cause
        message = f"{os.path.basename(cause.place.path)} {cause.message}"
        named = [Related(split.place, f"{split.name} reads it")] * (split.place.path != cause.place.path)
        yield Finding(cause.place, message, split.if_unparsable(cause.error), cause.fix, named)
