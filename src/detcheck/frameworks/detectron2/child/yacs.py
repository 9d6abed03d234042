"""The child of a YAML config. A YAML file cannot register a dataset, so there is always a training script."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from detcheck.config.writing import python_literal, yaml_block
from detcheck.core.errors import UsageError
from detcheck.frameworks.common.child import Child, ChildRequest
from detcheck.frameworks.detectron2.child.registration import Registration
from detcheck.frameworks.detectron2.plan.yacs import DATASET_KEYS, YacsPlan
from detcheck.frameworks.detectron2.project.parts import is_class_count
from detcheck.frameworks.detectron2.settings.keys import Key
from detcheck.utils.suffixes import YAML_SUFFIXES
from detcheck.utils.text import join_names

_SCRIPT = """\
# Written by `detcheck new`. Its paths are relative to the working directory of the run.
{imports}
from detectron2.engine import DefaultTrainer, default_argument_parser, default_setup, launch
from detectron2.evaluation import {evaluator}

{registration}


class Trainer(DefaultTrainer):
    @classmethod
    def build_evaluator(cls, cfg, dataset_name):
        return {evaluator}({evaluator_arguments})


def main(args):
    cfg = get_cfg()
{settings}
    cfg.merge_from_list(args.opts)
    cfg.freeze()
    default_setup(cfg, args)

    if args.eval_only:
        model = Trainer.build_model(cfg)
        DetectionCheckpointer(model, save_dir=cfg.OUTPUT_DIR).resume_or_load(cfg.MODEL.WEIGHTS, resume=args.resume)
        return Trainer.test(cfg, model)
    trainer = Trainer(cfg)
    trainer.resume_or_load(resume=args.resume)
    return trainer.train()


if __name__ == "__main__":
    args = default_argument_parser().parse_args()
    launch(main, args.num_gpus, args.num_machines, args.machine_rank, args.dist_url, args=(args,))
"""


def write_child(request: ChildRequest, plan: YacsPlan) -> Child:
    """Return a script that has the settings, or a YAML file and a script that loads it, as the suffix says."""
    if not request.output.endswith((*YAML_SUFFIXES, ".py")):
        raise UsageError(f"{request.output} must end in .yaml for a config, or in .py for a script with its settings")
    if plan.settings["MODEL.LOAD_PROPOSALS"]:
        raise request.unsupported("it needs a file of precomputed proposals; choose a Faster R-CNN")
    is_project = bool(plan.settings.additions or plan.settings.config.added or plan.settings.config.unknown)
    registration = Registration(request, plan, may_use_voc=not is_project)
    settings = dict(_settings(request, plan, registration))
    if is_project:
        return _for_project(request, registration, settings)

    files = {}
    script = request.output
    lines = []
    if request.is_zoo_name:
        lines.append(f"cfg.merge_from_file(model_zoo.get_config_file({python_literal(request.base)}))")
    if request.output.endswith(".py"):
        if not request.is_zoo_name:
            lines.append(f"cfg.merge_from_file({python_literal(request.from_root(request.base))})")
        lines += [f"cfg.{key} = {python_literal(value)}" for key, value in settings.items()]
    else:
        script = request.beside_output("_train.py")
        comment = f"# {python_literal(request.from_root(script))} registers the datasets, and trains with this file"
        comment += f"\n# merged over {request.base} of the model zoo." if request.is_zoo_name else "."
        files[request.output] = _yaml(request, comment, settings)
        lines.append(f"cfg.merge_from_file(args.config_file or {python_literal(request.from_root(request.output))})")
    files[script] = _script(request, registration, lines)
    command = ["python", request.from_root(script)]
    return Child(registration.data, files | registration.files, command, registration.notes)


def _for_project(request: ChildRequest, registration: Registration, settings: dict[str, Any]) -> Child:
    """Only the project's own script knows its keys and its trainer, so the registration has to go into that."""
    if request.output.endswith(".py"):
        raise request.unsupported("it is for a project with its own training script; give --output a .yaml file")
    lines = [registration.imports, *registration.code.splitlines()]
    comment = "# Add these lines to the project's training script, after its imports:\n"
    comment += "\n".join(f"#   {line}" for line in lines)
    files = {request.output: _yaml(request, comment, settings), **registration.files}
    command = ["python", "train_net.py", "--config-file", request.from_root(request.output)]
    step = f"add the lines at the top of {request.output} to the project's train_net.py"
    notes = [*registration.notes, f"{step}, which must register {join_names(registration.coco_datasets)}"]
    return Child(registration.data, files, command, notes, registration.coco_datasets)


def _settings(request: ChildRequest, plan: YacsPlan, registration: Registration) -> Iterator[tuple[str, object]]:
    for role, key in DATASET_KEYS.items():
        yield key, registration.names(role)
    for key in _class_count_keys(plan):
        yield key, registration.class_count
    if registration.needs_bitmasks:
        yield Key.MASK_FORMAT.yacs, "bitmask"
    if plan.settings["TEST.EXPECTED_RESULTS"]:  # the scores on the dataset of the base
        yield "TEST.EXPECTED_RESULTS", []
    yield Key.OUTPUT_DIR.yacs, f"output/{request.name}"


def _class_count_keys(plan: YacsPlan) -> list[str]:
    """Return the key that the head reads, and those of a project's further heads, such as that of PointRend."""
    count = plan.settings.class_count
    if count is None:
        return []
    config = plan.settings.config
    added = (item for name, node in (config.added | config.unknown).items() for item in node.walk(name))
    keys = [key for key, _ in added if is_class_count(key) and plan.settings[key] == count.setting.value]
    model = plan.settings.own_model
    for first, second, _ in model.equal_keys if model else ():
        if count.setting.name in (first, second):
            keys += [first, second]
    return list(dict.fromkeys([count.setting.name, *keys]))


def _yaml(request: ChildRequest, comment: str, settings: dict[str, Any]) -> str:
    tree: dict[str, Any] = {} if request.is_zoo_name else {"_BASE_": request.base_from_output}
    for dotted, value in settings.items():
        *sections, key = dotted.split(".")
        parent = tree
        for section in sections:
            parent = parent.setdefault(section, {})
        parent[key] = value
    return f"# Written by `detcheck new`.\n{comment}\n{yaml_block(tree)}\n"


def _script(request: ChildRequest, registration: Registration, lines: list[str]) -> str:
    imports = [
        *(["from detectron2 import model_zoo"] if request.is_zoo_name else []),
        "from detectron2.checkpoint import DetectionCheckpointer",
        "from detectron2.config import get_cfg",
        registration.imports,
    ]
    return _SCRIPT.format(
        imports="\n".join(imports),
        registration=registration.code,
        evaluator="PascalVOCDetectionEvaluator" if registration.uses_voc else "COCOEvaluator",
        evaluator_arguments="dataset_name" if registration.uses_voc else "dataset_name, output_dir=cfg.OUTPUT_DIR",
        settings="\n".join(f"    {line}" for line in lines),
    )
