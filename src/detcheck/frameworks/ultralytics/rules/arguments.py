"""Arguments that are unknown, missing, or without effect."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.launch import Mode
from detcheck.core.topic import Topic
from detcheck.core.vocabulary import Vocabulary
from detcheck.frameworks.ultralytics.arguments import DEFAULTS, EARLY_NAMES, EXTRA_NAMES, NAMES, REMOVED_NAMES
from detcheck.frameworks.ultralytics.data_file import NotADataFile
from detcheck.frameworks.ultralytics.installation import Change, installed_arguments
from detcheck.frameworks.ultralytics.job import COMMAND, Job
from detcheck.frameworks.ultralytics.outcomes import OUTCOMES, TRAINS_ON_SAMPLE, crashes, degraded, wrong_result
from detcheck.frameworks.ultralytics.plan import YoloPlan
from detcheck.frameworks.ultralytics.words import MODES, TASKS
from detcheck.rules.checks import check
from detcheck.rules.config.names import UndefinedName, UnknownArgument, undefined_name
from detcheck.rules.config.value_rules import InvalidValue, MissingSetting
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run
from detcheck.utils.text import join_names, plural, quote

# What YOLOv5 and other tools call some arguments.
_OTHER_NAMES = {
    **dict.fromkeys(("batch_size", "batch-size"), "batch"),
    **dict.fromkeys(("img", "img_size", "img-size", "image_size"), "imgsz"),
    **dict.fromkeys(("lr", "learning_rate"), "lr0"),
    "weights": "model",
    "num_workers": "workers",
    "conf_thres": "conf",
    "iou_thres": "iou",
    "hyp": "cfg",
}


class IgnoredArgument(Rule):
    """Ultralytics accepts an argument, and then does not use it.

    ## Why is this bad?

    The run does not do what the call says, and the log has at most one line about it.

    - With `optimizer=auto`, which is the default, Ultralytics chooses `lr0`, `momentum` and `warmup_bias_lr` itself.
    - A checkpoint decides the task, whatever `task` says.
    - Some arguments, such as `label_smoothing`, have been removed.

    ## Example

    ```shell command on=ultralytics
    yolo train data=yolo/valid.yaml model=yolo11n.pt lr0=0.001
    ```

    ## Fix

    Name an optimizer:

    ```shell command on=ultralytics
    yolo train data=yolo/valid.yaml model=yolo11n.pt lr0=0.001 optimizer=AdamW
    ```
    """

    name = "ignored-argument"
    topic = Topic.CONFIG


@check(UnknownArgument, IgnoredArgument, plan=YoloPlan)
def check_argument_names(run: Run[YoloPlan]) -> Iterator[Finding]:
    environment = run.plan.environment
    built_in = (*NAMES, *EARLY_NAMES) if environment.has("ultralytics<8.0.196") else NAMES
    known = Vocabulary(installed_arguments(environment) or built_in, renamed=_OTHER_NAMES)
    job = run.plan.job
    of_fork = []
    for key, node in run.plan.arguments.nodes.items():
        if key in known or (key in EXTRA_NAMES and not (key == "save_dir" and _rejects_save_dir(job))):
            continue
        if job.fork:
            of_fork.append(key)
        elif key not in REMOVED_NAMES:
            suggestion = known.suggest(key)
            yield UnknownArgument.at(
                node.key_place,
                f"there is no argument {key}",
                crashes(f"SyntaxError: '{key}' is not a valid YOLO argument"),
                fix=f"it is called {suggestion.names[0]}" if suggestion.is_renamed else suggestion.fix or "remove it",
                edit=suggestion.rename(node.key_place, key),
            )
        elif node.value and node.key_place.path == run.plan.config:  # a cfg file often has all old defaults
            yield IgnoredArgument.at(node.key_place, f"{key} has been removed", degraded("ignores it"), fix="remove it")
    if of_fork:
        reason = f"the fork that {job.fork} installs may have the arguments {join_names(of_fork)}"
        raise Unknown(reason, step="remove that line, and pass --python with an environment that has the fork")


def _rejects_save_dir(job: Job) -> bool:
    is_command = not job.is_call and (job.system is not None or job.launch.script == COMMAND)
    return is_command and not Change.COMMAND_TAKES_SAVE_DIR.is_in(job.launch.environment)


@check(IgnoredArgument, plan=YoloPlan)
def check_automatic_optimizer(run: Run[YoloPlan]) -> Iterator[Finding]:
    arguments = run.plan.arguments
    keys = [key for key in ("lr0", "momentum", "warmup_bias_lr") if key in arguments.nodes]
    settings = [arguments.assumed(key, float) for key in keys]
    changed = [setting for setting in settings if setting.value != DEFAULTS[setting.name]]
    if not (changed and run.plan.launch.mode.trains) or arguments.assumed("resume").value:
        return
    optimizer = arguments.setting("optimizer")
    if str(optimizer.value).lower() == "auto":
        yield IgnoredArgument.at(
            changed[0],
            f"{join_names(map(str, changed))}, but {optimizer}",
            degraded("chooses the optimizer with its learning rate and momentum by itself"),
            fix="name an optimizer, such as optimizer=AdamW or optimizer=SGD",
        )


@check(IgnoredArgument, InvalidValue, plan=YoloPlan)
def check_task(run: Run[YoloPlan]) -> Iterator[Finding]:
    model = run.plan.model
    task = run.plan.arguments.assumed("task")
    if task.value is None or (model.checkpoint and not run.reads_data):
        return
    if task.value not in (*TASKS, "track") and not (model.checkpoint and run.plan.job.is_call):
        outcome = crashes("an error about the task")
        yield InvalidValue.at(task, f"{task}, but must be {join_names(TASKS, 7, last='or')}", outcome)
    elif model.setting and task.value in TASKS and model.task != task.value:
        message = f"{task}, but {model.setting.value} is for the task {model.task}"
        fix = f"use a model for {task.value}, or remove the task"
        if model.checkpoint:
            yield IgnoredArgument.at(task, message, degraded(f"does the task {model.task}"), fix=fix)
        elif run.plan.launch.mode.trains:
            yield InvalidValue.at(task, message, crashes("an error in the loss, which does not fit the head"), fix=fix)


@check(InvalidValue, plan=YoloPlan)
def check_mode(run: Run[YoloPlan]) -> Iterator[Finding]:
    """The methods of a model set the mode themselves."""
    mode = run.plan.arguments.assumed("mode")
    if not (run.plan.job.is_call or mode.value is None or str(mode.value) in MODES):
        message = f"{mode}, but must be {join_names(MODES, 6, last='or')}"
        fix = "write mode=val split=test" if mode.value == "test" else ""
        yield InvalidValue.at(mode, message, crashes(f"ValueError: Invalid 'mode={mode.value}'"), fix=fix)


@check(InvalidValue, plan=YoloPlan, topic=Topic.MODEL)
def check_freeze(run: Run[YoloPlan]) -> Iterator[Finding]:
    plan = run.plan
    freeze = plan.arguments.assumed("freeze", int | None)
    if not (freeze.value and plan.launch.mode.trains):
        return
    if plan.model.checkpoint:
        run.require_data()
    layers = plan.model.layer_count
    if layers and freeze.value >= layers:
        outcome = crashes("RuntimeError: ... froze the entire model")
        message = f"{freeze}, but the model has only {plural(layers, 'layer')}"
        yield InvalidValue.at(freeze, message, outcome, fix=f"freeze at most {layers - 1}, which leaves the head")


@check(InvalidValue, plan=YoloPlan)
def check_data_is_yaml(run: Run[YoloPlan]) -> Iterator[Finding]:
    """Only classification takes a folder of images as its data."""
    if not (isinstance(run.plan.unknown_data, NotADataFile) and run.reads_data):
        return
    if run.plan.model.task != "classify" and run.plan.arguments.assumed("task").value != "classify":
        data = run.plan.arguments.setting("data")
        outcome = crashes("RuntimeError: Dataset ... error")
        yield InvalidValue.at(data, f"{data}, which is no data YAML", outcome, fix="pass the path of the YAML file")


@check(InvalidValue, plan=YoloPlan)
def check_model_is_given(run: Run[YoloPlan]) -> Iterator[Finding]:
    """Only a command takes None for the default model."""
    model = run.plan.arguments.assumed("model")
    if run.plan.job.is_call and model.value is None and not model.is_default:
        yield InvalidValue.at(model, "the model is None", crashes("FileNotFoundError: 'None' does not exist"))


@check(MissingSetting, plan=YoloPlan)
def check_data_is_given(run: Run[YoloPlan]) -> Iterator[Finding]:
    arguments = run.plan.arguments
    if positional := run.plan.job.positional:
        outcome = crashes("TypeError: 'str' object is not callable")
        message = "the first parameter is the trainer or the validator, and not the data"
        yield MissingSetting.at(positional.place, message, outcome, fix=f"write data={quote(positional.value)}")
    elif not run.plan.model.names_data and arguments.value("data") is None:
        yield MissingSetting.at(
            arguments.place, "the training has no data", TRAINS_ON_SAMPLE, fix="pass data= with a data YAML"
        )


@check(InvalidValue, plan=YoloPlan, topic=Topic.CATEGORIES)
def check_class_filter(run: Run[YoloPlan]) -> Iterator[Finding]:
    """`classes` keeps only the objects, or the detections, with these class indices."""
    plan = run.plan
    if "classes" not in plan.arguments.nodes or plan.job.has_own_classes:
        return
    classes = plan.arguments.setting("classes")
    wanted = classes.value if isinstance(classes.value, list) else [classes.value]
    if plan.launch.mode is Mode.INFER:
        checkpoint = plan.model.checkpoint
        if checkpoint is None or checkpoint.is_downloaded or isinstance(classes.value, str):
            return
        run.require_data()
        count = len(checkpoint.names)
    elif plan.data:
        count = len(plan.data.classes)
    else:
        return
    if classes.value is None or not wanted:
        return
    valid = [index for index in wanted if index in range(count)]
    fix = f"list class indices from 0 to {count - 1}"
    nothing_left = wrong_result("keeps no object at all")
    if len(valid) < len(wanted):
        outcome = degraded("keeps only the other classes") if valid else nothing_left
        yield InvalidValue.at(classes, f"{classes}, but the run has {plural(count, 'class')}", outcome, fix=fix)
    elif plan.splits and not plan.arguments.assumed("single_cls").value:
        split = plan.splits[0]
        boxes = run.dataset(split).per_category()
        if boxes.any() and not any(boxes[int(index)] for index in valid):
            yield InvalidValue.at(classes, f"{classes}, but {split.name} has no such object", nothing_left, fix=fix)


@check(InvalidValue, plan=YoloPlan)
def check_batch_is_integer(run: Run[YoloPlan]) -> Iterator[Finding]:
    """A float from 1 on is passed to PyTorch, unless the number of images is lower and takes its place."""
    batch = run.plan.arguments.assumed("batch")
    if not (isinstance(batch.value, float) and batch.value >= 1 and run.plan.splits):
        return
    if batch.value <= len(run.dataset(run.plan.splits[0]).file_names):
        outcome = crashes("ValueError: batch_size should be a positive integer value")
        message = f"{batch}, but must be an integer, or a share of the GPU's memory below 1"
        yield InvalidValue.at(batch, message, outcome, fix=f"write {int(batch.value)}")


@check(UndefinedName, plan=YoloPlan)
def check_names_are_defined(run: Run[YoloPlan]) -> Iterator[Finding]:
    for name, place in run.plan.job.undefined_names.items():
        yield undefined_name(name, place, OUTCOMES)
