"""Generates the tables of Detectron2's defaults and of its model zoo, which hold only names and values.

usage: python tools/detectron2_tables.py PACKAGE CLONE
PACKAGE is the folder of an installed Detectron2 0.6, and CLONE a checkout of its main branch. Neither is imported.
"""

import ast
import json
import sys
from pathlib import Path

from detcheck.core.launch import Launch
from detcheck.frameworks.detectron2.config.resolver import Resolver
from detcheck.frameworks.detectron2.knowledge.package import Package, read_defaults
from detcheck.frameworks.detectron2.script.dataset_modules import ImportedModules
from detcheck.frameworks.detectron2.script.lazy import UNKNOWN_IN_TABLE
from detcheck.frameworks.detectron2.script.reader import Reader

TABLES = Path(__file__).parents[1] / "src/detcheck/frameworks/detectron2/knowledge/tables"
# The main branch also calls itself 0.6, and has these too.
LATER_KEYS = {
    "FLOAT32_PRECISION": "",
    "DATALOADER.REPEAT_SQRT": True,
    "SOLVER.BASE_LR_END": 0.0,
    "SOLVER.NUM_DECAYS": 3,
    "SOLVER.RESCALE_INTERVAL": False,
    "MODEL.ROI_BOX_HEAD.USE_FED_LOSS": False,
    "MODEL.ROI_BOX_HEAD.USE_SIGMOID_CE": False,
    "MODEL.ROI_BOX_HEAD.FED_LOSS_FREQ_WEIGHT_POWER": 0.5,
    "MODEL.ROI_BOX_HEAD.FED_LOSS_NUM_CLASSES": 50,
}
# The arguments that the main branch's training loader passes on, finally to PyTorch's DataLoader.
PASSED_ON = ["collate_fn", "drop_last", "single_gpu_batch_size", "seed"]
PASSED_ON += ["prefetch_factor", "persistent_workers", "pin_memory", "timeout"]


def stated(section):
    """Return the values that the files of a config set."""
    values = {
        key: stated(node) if node.is_plain_mapping else node.plain()
        for key, node in section.entries.items()
        if node.is_plain_mapping or node.overrode
    }
    return {key: value for key, value in values.items() if value != {}}


def write(name, table):
    rows = ",\n".join(f"{json.dumps(key)}:{json.dumps(value, separators=',:')}" for key, value in table.items())
    (TABLES / f"{name}.json").write_text(f"{{\n{rows}\n}}\n", "utf-8")


def checkpoints(package):
    for node in ast.walk(ast.parse((package / "model_zoo/model_zoo.py").read_bytes())):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "CONFIG_PATH_TO_URL_SUFFIX":
            return ast.literal_eval(node.value)
    raise LookupError("no table of checkpoints")


def lazy_configs(configs, package):
    """Return the values of each LazyConfig file, with its interpolations as they are written."""
    found = {}
    for path in sorted(configs.rglob("*.py")):
        if "imagenet_R_50" not in path.name:  # a training script, not a config
            found[path.relative_to(configs).as_posix()] = without_reasons(
                Reader(str(path), Launch(), Package(package), Resolver(), ImportedModules()).written()
            )
    return found


def without_reasons(node):
    if node.tag:
        return UNKNOWN_IN_TABLE
    if isinstance(node.value, dict):
        return {key: without_reasons(inner) for key, inner in node.value.items()}
    return [without_reasons(inner) for inner in node.value] if isinstance(node.value, list) else node.value


def arguments(package):
    """Return the arguments of each class and function. They are None if it passes keywords on to unknown code."""
    found = {}
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0] in ("modeling", "data", "evaluation", "solver", "layers"):
            for node in ast.parse(path.read_bytes()).body:
                if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and not node.name.startswith("_"):
                    found[node.name] = None if node.name in found else node

    def arguments_of(node):
        if node is None:
            return None
        function = node
        if isinstance(node, ast.ClassDef):
            function = next((member for member in node.body if getattr(member, "name", "") == "__init__"), None)
        parameters = [*function.args.args, *function.args.kwonlyargs] if function else []
        names = [parameter.arg for parameter in parameters if parameter.arg != "self"]
        if function and not function.args.kwarg:
            return names
        bases = getattr(node, "bases", [])
        inherited = arguments_of(found.get(ast.unparse(bases[0]))) if bases else None
        return None if inherited is None else [*names, *inherited]

    return {
        name: arguments_of(node)
        for name, node in found.items()
        if isinstance(node, ast.ClassDef) or name.startswith(("build_detection", "get_de"))
    }


def main(package, clone):
    clone = Path(clone)
    package = Path(package)
    defaults = read_defaults(package)
    for name, value in LATER_KEYS.items():
        *sections, key = name.split(".")
        parent = defaults
        for section in sections:
            parent = parent[section]
        parent.setdefault(key, value)
    write("defaults", defaults)
    configs = package / "model_zoo/configs"
    zoo = {}
    for path in sorted(configs.rglob("*.yaml")):
        if "quick_schedules" not in path.parts:
            resolved = Resolver().resolve(str(path), Launch(), Package(package))
            zoo[path.relative_to(configs).as_posix()] = stated(resolved.root)
    write("zoo", zoo)
    write("checkpoints", checkpoints(clone / "detectron2") | checkpoints(package))
    # The main branch has all the files of the release, and a few more.
    write("lazy_zoo", lazy_configs(clone / "configs", package))
    released = arguments(package)
    later = arguments(clone / "detectron2")
    later["build_detection_train_loader"] = PASSED_ON
    both = {name: [*names, *later[name]] for name, names in released.items() if None not in (names, later.get(name))}
    write("arguments", {name: list(dict.fromkeys(names)) for name, names in sorted(both.items())})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
