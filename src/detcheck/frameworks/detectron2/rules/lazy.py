"""The names in the calls of a LazyConfig, and the targets that its mapper must load."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.finding import Finding
from detcheck.core.place import Related
from detcheck.core.topic import Topic
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.detectron2 import findings
from detcheck.frameworks.detectron2.components.lazy import LazyCall
from detcheck.frameworks.detectron2.knowledge import keys
from detcheck.frameworks.detectron2.outcomes import crashes, degraded
from detcheck.frameworks.detectron2.plan.lazy import LazyPlan
from detcheck.frameworks.detectron2.reliance import takes_argument
from detcheck.frameworks.detectron2.settings.keys import Branch
from detcheck.frameworks.detectron2.settings.lazy import TRAIN_MAPPER
from detcheck.rules.checks import check
from detcheck.rules.config.names import UnknownArgument, UnknownKey
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run

_READ_UNDER_TRAIN = (
    *("output_dir", "init_checkpoint", "max_iter", "amp", "ddp"),
    *("checkpointer", "eval_period", "log_period", "device", "seed"),
)
_ADAM_ARGUMENTS = Vocabulary(("params", "lr", "betas", "eps", "weight_decay"), is_complete=False)
# These calls pass keywords on, or their arguments change with the version, so only a typo of a common one is known.
_COMMON_ARGUMENTS = {
    "ResNet.make_default_stages": Vocabulary(
        ("depth", "norm", "stride_in_1x1", "num_groups", "block_class"), is_complete=False
    ),
    "torch.optim.SGD": Vocabulary(("params", "lr", "momentum", "weight_decay", "nesterov"), is_complete=False),
    "torch.optim.Adam": _ADAM_ARGUMENTS,
    "torch.optim.AdamW": _ADAM_ARGUMENTS,
}


@check(UnknownKey, plan=LazyPlan, each=lambda run: run.plan.components)
def check_arguments(run: Run[LazyPlan], call: LazyCall) -> Iterator[Finding]:
    if call.accepted is None:
        return
    for name, node in call.arguments.items():
        if name not in call.accepted and not takes_argument(run.plan.environment, call.kind, name):
            message = f"{call.label_for(name)} sets {name}, which {call.kind} does not take"
            yield findings.unknown_argument(UnknownKey, message, name, node.key_place, call.accepted)


@check(UnknownArgument, plan=LazyPlan)
def check_common_arguments(run: Run[LazyPlan]) -> Iterator[Finding]:
    for call in run.plan.components:
        common = _COMMON_ARGUMENTS.get(call.kind)
        if common is None:
            continue
        for name, node in call.arguments.items():
            suggestion = common.suggest(name)
            if name not in common and suggestion.names:
                message = f"{call.label} sets {name}, which {call.kind} does not take"
                outcome = findings.unexpected_keyword(name)
                edit = suggestion.rename(node.key_place, name)
                yield UnknownArgument.at(node.key_place, message, outcome, fix=suggestion.fix, edit=edit)


@check(UnknownKey, plan=LazyPlan)
def check_train_keys(run: Run[LazyPlan]) -> Iterator[Finding]:
    """Only typos are reported, because the user's training script may read any other key under `train`."""
    train = run.plan.settings.node("train")
    if train is None:
        return
    for key, node in train.entries.items():
        suggestion = keys.suggest_sibling(f"train.{key}", _READ_UNDER_TRAIN)
        if key not in _READ_UNDER_TRAIN and suggestion.names:
            yield findings.unknown_key(f"train.{key}", node.key_place, suggestion, degraded("never reads it"))


class TargetsNotLoaded(Rule):
    """The model of a LazyConfig has a mask head or a keypoint head, but the mapper does not load its targets.

    ## Why is this bad?
    Training stops at the first batch. In a LazyConfig, the mapper and the model are independent, so
    `use_instance_mask = False` does not remove the mask head. `recompute_boxes` needs the masks too.

    ## Example
    ```python lazy
    dataloader.train.mapper.use_instance_mask = False
    ```

    ## Fix
    Load the targets, or also remove the head.
    ```python lazy
    dataloader.train.mapper.use_instance_mask = False
    model.roi_heads.mask_in_features = None
    ```
    """

    name = "targets-not-loaded"
    topic = Topic.MAPPER


@check(TargetsNotLoaded, plan=LazyPlan)
def check_targets(run: Run[LazyPlan]) -> Iterator[Finding]:
    settings = run.plan.settings
    if not run.plan.launch.mode.trains:
        return
    if settings.target(TRAIN_MAPPER) == "DatasetMapper":
        recomputes = settings.argument(f"{TRAIN_MAPPER}.recompute_boxes", default=False)
        if recomputes.value and not settings.loads(Branch.MASK):
            outcome = crashes("AssertionError: recompute_boxes requires instance masks")
            message = f"{recomputes}, but the mapper loads no masks"
            yield TargetsNotLoaded.at(recomputes, message, outcome, fix="set it to False")
    for branch in Branch:
        head = settings.branch(branch)
        if head.value and not settings.loads(branch):
            flag = settings.mapper_flag(branch)
            yield TargetsNotLoaded.at(
                flag,
                f"{flag}, but the model has a {branch.value} head",
                crashes(f"AttributeError: Cannot find field 'gt_{branch.value}s' in the given Instances!"),
                fix=f"set it to True, or set {head.name} = None",
                related=[Related(head.place, f"{head.name} adds the head")],
            )
