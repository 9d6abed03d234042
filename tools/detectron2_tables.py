"""Generates the tables of Detectron2's defaults and of its model zoo, which hold only names and values.

usage: python tools/detectron2_tables.py PACKAGE
PACKAGE is the folder of an installed Detectron2 0.6. It is read, not imported.
"""

import json
import sys
from pathlib import Path

from detcheck.frameworks.detectron2.package import Package, read_defaults
from detcheck.frameworks.detectron2.resolver import Resolver
from detcheck.plan import Launch

TABLES = Path(__file__).parents[1] / "src/detcheck/frameworks/detectron2/tables"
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


def stated(section):
    """The values that a config's files set."""
    values = {
        key: stated(node) if node.is_plain_mapping else node.plain()
        for key, node in section.entries.items()
        if node.is_plain_mapping or node.overrode
    }
    return {key: value for key, value in values.items() if value != {}}


def write(name, table):
    rows = ",\n".join(f"{json.dumps(key)}:{json.dumps(value, separators=',:')}" for key, value in table.items())
    (TABLES / f"{name}.json").write_text(f"{{\n{rows}\n}}\n", "utf-8")


def main(package):
    package, defaults = Path(package), read_defaults(Path(package))
    for name, value in LATER_KEYS.items():
        *sections, key = name.split(".")
        parent = defaults
        for section in sections:
            parent = parent[section]
        parent.setdefault(key, value)
    write("defaults", defaults)
    configs, zoo = package / "model_zoo/configs", {}
    for path in sorted(configs.rglob("*.yaml")):
        if "quick_schedules" not in path.parts:
            resolved = Resolver().resolve(str(path), Launch(), Package(package))
            zoo[path.relative_to(configs).as_posix()] = stated(resolved.root)
    write("zoo", zoo)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit(__doc__)
