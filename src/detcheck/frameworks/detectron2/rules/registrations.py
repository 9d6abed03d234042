"""The names of the datasets, and the proposal files that go with them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome, Severity
from detcheck.core.plan.splits import Role
from detcheck.core.topic import Topic
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.detectron2.data.catalog import Unregistered
from detcheck.frameworks.detectron2.data.splits import NamedSplit
from detcheck.frameworks.detectron2.outcomes import crashes
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.plan.yacs import DATASET_KEYS, YacsPlan
from detcheck.frameworks.detectron2.settings.keys import Key
from detcheck.rules.checks import check
from detcheck.rules.registry import Blocked, Rule
from detcheck.rules.run import Run
from detcheck.utils.text import plural, quote


class UnregisteredDataset(Rule):
    """A run loads a dataset that is not registered, or trains on no dataset.

    ## Why is this bad?
    Detectron2 finds a dataset only by its name in `DatasetCatalog`, and fails when it builds the loader.

    This is known for a script and for a live cfg. A YAML file or a LazyConfig may leave the registration to its
    training script, so there only an empty name is reported, and a typo of a name that the LazyConfig registers.

    ## Example
    The script registers `my_train`.
    ```python script
    cfg.DATASETS.TRAIN = ("my_trian",)
    ```

    ## Fix
    Use the registered name, or register the dataset before it is loaded.
    ```python script
    cfg.DATASETS.TRAIN = ("my_train",)
    ```
    """

    name = "unregistered-dataset"
    topic = Topic.ANNOTATIONS
    blocks = Blocked.CONFIG


@check(UnregisteredDataset, plan=YacsPlan)
def check_dataset_lists(run: Run[YacsPlan]) -> Iterator[Finding]:
    plan = run.plan
    opened = {split.name for split in plan.splits if split.opened}
    for role, key in DATASET_KEYS.items():
        try:
            names = plan.settings.setting(key)
        except Unknown:
            continue  # the constraint on this key reports the reason
        if role is Role.TRAIN and plan.is_assigned and plan.uses(role) and not names.value and _needs_names(plan):
            fix = "name a dataset"
            if plan.is_live:
                fix += ' or, if the cfg is for a predictor, pass mode="infer"'
            yield UnregisteredDataset.at(names, f"{key} is empty", crashes("AssertionError: ()"), fix=fix)
        items = names.value if isinstance(names.value, list) else []
        if any(isinstance(item, list) and str(item) in opened for item in items):
            outcome = crashes("TypeError: unhashable type")
            yield UnregisteredDataset.at(names, f"{names}, which contains a list", outcome, fix="list only the names")


def _needs_names(plan: YacsPlan) -> bool:
    """A script may also give its loader a dataset, or build the loader itself."""
    has_dataset = any(split.role is Role.TRAIN for split in plan.splits)
    return not (has_dataset or any(gap.topic is Topic.ANNOTATIONS for gap in plan.unchecked))


@check(UnregisteredDataset, plan=ModelPlan)
def check_registrations(run: Run[ModelPlan]) -> Iterator[Finding]:
    yield from find_unregistered(run.plan.splits, is_live=run.plan.is_live)


def find_unregistered(splits: Sequence[NamedSplit], *, is_live: bool = False) -> Iterator[Finding]:
    """Yield a finding for each opened split whose name is not registered, or is probably a typo."""
    for split in splits:
        if not split.opened:
            continue
        try:
            split.catalog.lookup(split.name)
        except Unregistered as unregistered:
            register = "register it before the check" if is_live else "register it before it is loaded"
            fix = Vocabulary(split.catalog.names).suggest(split.name).fix or register
            if unregistered.removed_at:
                fix = f"it is removed at {unregistered.removed_at.whole_line}; register it after that line"
            message = f"no dataset is registered as {quote(split.name)}"
            yield UnregisteredDataset.at(split.place, message, _not_registered(split), fix=fix)
        except Unknown:  # the checks of the dataset report the reason
            if split.catalog.is_left_to_script:
                yield from _likely_typo(split, used_names=[other.name for other in splits])


def _likely_typo(split: NamedSplit, used_names: Sequence[str]) -> Iterator[Finding]:
    """A typo is certain only if the similar name is registered and unused, and this is not another version of it."""
    suggestion = Vocabulary(split.catalog.names).suggest(split.name)
    if not suggestion.names:
        return
    strict = Vocabulary(split.catalog.names, is_complete=False).suggest(split.name)
    outcome = _not_registered(split)
    if not strict.is_safe or strict.names[0] in used_names:
        outcome = Outcome(Severity.WARNING, f"unless the training script registers it, {outcome.consequence}")
    message = f"this config registers no dataset as {quote(split.name)}"
    yield UnregisteredDataset.at(split.place, message, outcome, fix=suggestion.fix)


def _not_registered(split: NamedSplit) -> Outcome:
    return crashes(f"KeyError: Dataset '{split.name}' is not registered!")


class MissingProposals(Rule):
    """A model needs precomputed proposals, but a dataset has no file of them, or a `DefaultPredictor` runs it.

    ## Why is this bad?
    With `MODEL.LOAD_PROPOSALS`, the loader needs one such file for each dataset, and fails without it. A predictor
    gets only an image. This often comes from using a `fast_rcnn` config of the model zoo in place of a
    `faster_rcnn` one.

    ## Example
    ```yaml detectron2
    MODEL: {LOAD_PROPOSALS: True}
    ```

    ## Fix
    List the files in `DATASETS.PROPOSAL_FILES_TRAIN` and `DATASETS.PROPOSAL_FILES_TEST`, or use a model with an RPN,
    which computes its own proposals.
    ```yaml detectron2
    MODEL: {LOAD_PROPOSALS: False}
    ```
    """

    name = "missing-proposals"
    topic = Topic.ANNOTATIONS


@check(MissingProposals, plan=YacsPlan)
def check_proposals(run: Run[YacsPlan]) -> Iterator[Finding]:
    plan = run.plan
    for role, key in ((Role.TRAIN, "DATASETS.PROPOSAL_FILES_TRAIN"), (Role.EVAL, "DATASETS.PROPOSAL_FILES_TEST")):
        try:
            if not (plan.uses(role) and plan.settings["MODEL.LOAD_PROPOSALS"]):
                continue
        except Unknown:
            return  # a script computes it; it is off in all but the Fast R-CNN configs
        files = plan.settings.setting(key, list)
        dataset_count = len(run.splits(role))
        if len(files.value) < dataset_count:
            message = f"{key} names {plural(len(files.value), 'file')}, for {plural(dataset_count, 'dataset')}"
            fix = "name a file for each, or start from a Faster R-CNN config, which needs none"
            yield MissingProposals.at(files, message, crashes("AssertionError or IndexError"), fix=fix)


@check(MissingProposals, plan=YacsPlan)
def check_predictor_needs_no_proposals(run: Run[YacsPlan]) -> Iterator[Finding]:
    settings = run.plan.settings
    try:
        if not (run.plan.predicts_from_images and settings.has_roi_heads) or settings.has_rpn:
            return
    except Unknown:
        return  # the constraints on the model report the reason
    generator = settings.get(Key.PROPOSAL_GENERATOR)
    yield MissingProposals.at(
        generator,
        f"{generator}, but DefaultPredictor gives the model only an image",
        crashes('AssertionError, at: assert "proposals" in batched_inputs[0]'),
        fix="use a faster_rcnn config and its weights in place of the fast_rcnn ones",
    )
