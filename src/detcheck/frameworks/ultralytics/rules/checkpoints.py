"""Compares the task, the class names and the state of a checkpoint with the job."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.config.unknown import UNKNOWN
from detcheck.core.finding import Finding
from detcheck.core.launch import Mode
from detcheck.core.outcome import Outcome, harmless
from detcheck.core.place import Related
from detcheck.core.plan.splits import Split
from detcheck.core.topic import Topic
from detcheck.frameworks.ultralytics.installation import Change
from detcheck.frameworks.ultralytics.model import Checkpoint, scale_of
from detcheck.frameworks.ultralytics.outcomes import TRAINS_ON_SAMPLE, crashes, degraded, wrong_result
from detcheck.frameworks.ultralytics.plan import YoloPlan
from detcheck.rules.checks import check
from detcheck.rules.classes.categories import CategoryMismatch, name_key
from detcheck.rules.classes.keypoints import KeypointCountMismatch
from detcheck.rules.config.value_rules import InvalidValue
from detcheck.rules.data.files import MissingWeights, not_found
from detcheck.rules.run import Run
from detcheck.rules.weights.checkpoints import ForeignWeights, ModelSizeMismatch, place_in_checkpoint
from detcheck.rules.weights.heads import HeadMismatch
from detcheck.rules.weights.resuming import ResumeIgnoresSetting
from detcheck.utils.patterns import regex
from detcheck.utils.text import join_names, plural, quote

_TRAINED_ON_COCO = regex(r"(yolo[v\d]+[a-z]6?u?|rtdetr-[lx])(-seg)?")
_COCO_START = ("person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light")
_COCO_KEYPOINTS = [17, 3]
# The arguments that a resumed run takes from the call, or that do not describe the training.
_KEPT_ON_RESUME = {
    *("imgsz", "batch", "device", "close_mosaic", "augmentations", "save_period", "workers", "cache", "patience"),
    *("time", "freeze", "val", "plots", "channels_last", "distill_model", "save_dir", "model", "data", "mode", "task"),
    *("resume", "pretrained", "cfg", "name", "project", "exist_ok", "verbose"),
}
_CHOSEN_AUTOMATICALLY = {"optimizer", "lr0", "momentum", "warmup_bias_lr"}  # a checkpoint has the result


def _readable_checkpoints(run: Run[YoloPlan]) -> list[Checkpoint]:
    """The shared checks report the files that are missing, cannot be parsed, or may not be opened."""
    if run.uses_snapshot and run.plan.weights:
        run.require_data()  # a snapshot has neither their class names nor their task
    return [weights for weights in run.plan.weights if weights.published is not None] if run.reads_data else []


def _validated(run: Run[YoloPlan]) -> Iterator[tuple[Checkpoint, Split]]:
    plan = run.plan
    if plan.launch.mode is Mode.EVAL and not (plan.job.has_own_classes or plan.job.loaded_weights):
        yield from zip(_readable_checkpoints(run), plan.splits, strict=False)


@check(MissingWeights, plan=YoloPlan, topic=Topic.MODEL)
def check_model_yaml_exists(run: Run[YoloPlan]) -> Iterator[Finding]:
    needed = run.plan.model.yaml_input
    if needed and not run.exists(needed):
        yield not_found(MissingWeights, run.plan, needed)


@check(MissingWeights, InvalidValue, plan=YoloPlan)
def check_exported_model(run: Run[YoloPlan]) -> Iterator[Finding]:
    needed = run.plan.model.exported_input
    if needed is None:
        return
    run.require_data()
    if not run.plan.job.exists(needed.path):  # some formats are folders
        yield not_found(MissingWeights, run.plan, needed)
    elif run.plan.launch.mode.trains:
        outcome = crashes("TypeError: ... should be a *.pt PyTorch model")
        yield InvalidValue.at(needed.setting, f"{needed.setting}, but only a .pt or YAML file can be trained", outcome)


@check(ForeignWeights, plan=YoloPlan, each=_readable_checkpoints)
def check_origin(run: Run[YoloPlan], weights: Checkpoint) -> Iterator[Finding]:
    if not weights.is_downloaded and weights.model_class.module.startswith("models."):
        yield ForeignWeights.at(
            weights.setting,
            f"{weights.setting.name} names {weights.input.path}, which was saved by YOLOv5 or a fork of it",
            crashes("TypeError: ... appears to be an Ultralytics YOLOv5 model"),
            fix="use it with the code that trained it, or train again from a released model such as yolo11n.pt",
            related=[Related(place_in_checkpoint(run, weights), f"its model is a {weights.model_class.module} class")],
        )


@check(ModelSizeMismatch, plan=YoloPlan, each=_readable_checkpoints)
def check_scale(run: Run[YoloPlan], weights: Checkpoint) -> Iterator[Finding]:
    model = run.plan.model
    if weights is not run.plan.initial_weights or model.setting is None:
        return
    built = model.scale
    saved = scale_of(weights.architecture)
    if built and saved and built != saved:
        yield ModelSizeMismatch.at(
            weights.setting,
            f"{weights.setting.value} is for the size {saved}, but {model.setting.value} has the size {built}",
            degraded("copies only the few tensors whose shapes fit, and starts the others from random values"),
            fix="use the weights for this size of the model",
            related=[model.setting, Related(place_in_checkpoint(run, weights), f"it is a {weights.architecture}")],
        )


@check(CategoryMismatch, HeadMismatch, plan=YoloPlan, each=_validated)
def check_class_names(run: Run[YoloPlan], subject: tuple[Checkpoint, Split]) -> Iterator[Finding]:
    """Validation compares class indices, and prints the names of the weights."""
    weights, split = subject
    data = run.plan.data
    if data is None or run.plan.arguments.assumed("single_cls").value:
        return
    if not weights.is_downloaded and weights.trained_with("single_cls"):  # validation inherits it
        return
    if weights.is_downloaded and not _TRAINED_ON_COCO.fullmatch(weights.architecture):
        return
    trained = list(_COCO_START) if weights.is_downloaded else weights.names
    dataset = run.dataset(split)
    used = dataset.per_category().nonzero()[0].tolist()
    names = [category.name for category in dataset.categories]
    trained_keys = list(map(name_key, trained))
    keys = list(map(name_key, names))
    has_names = bool(data.name_nodes) and trained != ["item"] and trained[0] != "class_0"
    differing = [row for row in used if has_names and row < len(trained) and keys[row] != trained_keys[row]]
    in_checkpoint = Related(place_in_checkpoint(run, weights), f"it has {join_names(map(quote, trained), 8)}")
    if differing:
        moved = [row for row in differing if keys[row] in trained_keys or trained_keys[row] in keys]
        row = (moved or differing)[0]
        # One class alone may have another word for the same thing, such as pedestrian for person.
        is_other_list = len(differing) > 1 and len(trained) != len(names) and set(keys).isdisjoint(trained_keys)
        outcome = degraded("pairs the classes by their index; that is right only if the names mean the same")
        if moved or is_other_list:
            outcome = wrong_result("scores the detections against another class, so the mAP is wrong")
        yield CategoryMismatch.at(
            dataset.category_place(row),
            f"class {row} is {quote(names[row])} in the data, but {quote(trained[row])} in {weights.setting.value}",
            outcome,
            fix="use weights that were trained on these classes, or number the labels as in their training",
            related=[in_checkpoint],
        )
    elif not weights.is_downloaded and (beyond := [row for row in used if row >= len(trained)]):
        yield HeadMismatch.at(
            weights.setting,
            f"{weights.setting.value} has {plural(len(trained), 'class')}, but {split.name} also has objects of "
            f"{join_names(quote(names[row]) for row in beyond)}",
            degraded("cannot find or score these objects"),
            fix=weights.head_fix,
            related=[in_checkpoint, Related(dataset.category_place(beyond[0]), f"this is class {beyond[0]}")],
        )


@check(KeypointCountMismatch, plan=YoloPlan, each=_validated)
def check_keypoint_shape(run: Run[YoloPlan], subject: tuple[Checkpoint, Split]) -> Iterator[Finding]:
    weights, _ = subject
    data = run.plan.data
    if data is None or data.keypoint_shape is None or weights.task != "pose":
        return
    saved = _COCO_KEYPOINTS if weights.is_downloaded else weights.attribute("yaml", "kpt_shape")
    if isinstance(saved, list) and saved and saved[0] != data.keypoint_shape[0]:
        shape = data.setting("kpt_shape")
        yield KeypointCountMismatch.at(
            shape,
            f"{shape}, but {weights.setting.value} predicts {saved[0]} keypoints",
            crashes("RuntimeError, about the shape of a tensor"),
            fix="validate weights that were trained on these keypoints",
            related=[Related(place_in_checkpoint(run, weights), f"its kpt_shape is {saved}")],
        )


@check(ResumeIgnoresSetting, plan=YoloPlan)
def check_resume(run: Run[YoloPlan]) -> Iterator[Finding]:
    plan = run.plan
    resume = plan.arguments.assumed("resume")
    if not (resume.value is True or plan.model.resumed) or not plan.launch.mode.trains or plan.job.has_own_classes:
        return
    weights = plan.model.resumed
    if weights is not None and weights not in _readable_checkpoints(run):
        return
    if weights is None or weights.is_finished:
        model = weights.setting.value if weights else "the model"
        message = f"{resume}, but {model} has no optimizer state: its training has finished, or has not begun"
        fix = "to train for more epochs, remove resume, which starts a new run from these weights"
        yield ResumeIgnoresSetting.at(resume, message, _if_not_resumable(plan, weights), fix=fix)
        return
    ignored = plan.arguments.nodes.keys() - _KEPT_ON_RESUME
    if plan.arguments.assumed("optimizer").value == "auto":
        ignored -= _CHOSEN_AUTOMATICALLY
    for key in sorted(ignored):
        node = plan.arguments.nodes[key]
        saved = weights.trained_with(key)
        if node.tag != UNKNOWN and saved is not None and saved != node.plain():
            yield ResumeIgnoresSetting.at(
                node.place,
                f"{node.setting(key)}, but the run that is resumed had {quote(saved)}",
                degraded("keeps the value of the checkpoint"),
                fix="remove it, or remove resume to start a new run from these weights",
                related=[Related(place_in_checkpoint(run, weights), f"its {key} is {quote(saved)}")],
            )


def _if_not_resumable(plan: YoloPlan, weights: Checkpoint | None) -> Outcome:
    if plan.arguments.value("resume") is not True or not Change.RESUME_STARTS_AGAIN.is_in(plan.environment):
        return crashes("AssertionError: training ... is finished, nothing to resume")
    if plan.arguments.value("data") is None:
        return TRAINS_ON_SAMPLE
    if weights is None or weights.is_downloaded:
        return harmless("a new run is started")
    return degraded("starts a new run at epoch 1")
