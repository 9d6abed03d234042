"""Writes projects with many configs, or with many typos in one config."""

import shutil

from inputs import SAMPLES, SMALL_CONFIGS, project

_PADDLE = "_BASE_: [../sample_configs/paddle/valid.yml]\n"
_CATEGORIES = ",\n".join(f'    {{"id": {number}, "name": "class {number}"}}' for number in range(1000))
_DATASETS = f"""from detectron2.data.datasets import register_coco_instances
CATEGORIES = [\n{_CATEGORIES}\n]
register_coco_instances("large", {{"thing_classes": [item["name"] for item in CATEGORIES]}}, "large.json", "images")
"""


def _write(folder, files):
    """Write the project, with the files in `configs/`. `original/` is a copy, for restoring them after --fix."""
    project(folder)
    (folder / "detcheck.toml").write_text('exclude = ["original"]\n')
    (folder / "configs").mkdir()
    for name, text in files.items():
        (folder / "configs" / name).write_text(text)
    shutil.copytree(folder / "configs", folder / "original")


def typo_in_each(folder, count):
    _write(folder, {f"run{number}.yml": f"{_PADDLE}log_itr: {number + 1}\n" for number in range(count)})


def typo_in_base(folder, count):
    files = {f"run{number}.yml": f"_BASE_: [shared.yml]\nlog_iter: {number + 1}\n" for number in range(count)}
    _write(folder, {"shared.yml": f"{_PADDLE}snapshot_epoh: 1\n", **files})


def typos_in_yaml(folder, count):
    steps = "    - RandomFlip: {porb: 0.5}\n" * count
    _write(folder, {"run.yml": f"{_PADDLE}TrainReader:\n  sample_transforms:\n    - Decode: {{}}\n{steps}"})


def typos_in_python(folder, count):
    step = '    dict(type="RandomFlip", prob=0.5),\n'
    text = (SAMPLES.parent / SMALL_CONFIGS["MMDetection"]).read_text()
    _write(folder, {"run.py": text.replace(step, step.replace("prob", "porb") * count)})


def scripts(folder, count):
    _write(folder, {})
    for number in range(count):
        shutil.copy(folder / SMALL_CONFIGS["Detectron2 script"], folder / f"configs/train{number}.py")


def lazy_configs(folder, count):
    """Write LazyConfigs that import a package, which registers a dataset with many categories."""
    _write(folder, {})
    (folder / "package").mkdir()
    (folder / "package/__init__.py").write_text("from . import datasets\n")
    (folder / "package/datasets.py").write_text(_DATASETS)
    text = (folder / SMALL_CONFIGS["Detectron2 LazyConfig"]).read_text()
    for number in range(count):
        (folder / f"configs/run{number}.py").write_text(f"import package\n{text}")
