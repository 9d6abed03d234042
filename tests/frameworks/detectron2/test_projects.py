"""What a project adds to Detectron2: its keys, its classes and its datasets."""

from pathlib import Path

import pytest

import detcheck
from tests.frameworks.detectron2.test_scripts import PLAIN, REGISTER, script

KEYS = """from detectron2.config import CfgNode as CN

def add_query_config(cfg):
    cfg.MODEL.QUERY = CN()
    query = cfg.MODEL.QUERY
    query.NUM_CLASSES = 80
    query.NUM_QUERIES = 10 * 10
    query.DROPOUT = 0.0
    query.REFINE = False
    query.POINTS = CN({"NUM_CLASSES": 17})
    query.EXTRA = CN(new_allowed=True)
    cfg.SOLVER.OPTIMIZER = "ADAMW"
"""
MODEL = """from torch import nn
from detectron2.modeling import META_ARCH_REGISTRY, build_backbone
from .heads import PointHead, build_head

@META_ARCH_REGISTRY.register()
class QueryNet(nn.Module):
    def __init__(self, cfg):
        self.backbone = build_backbone(cfg)
        self.points = PointHead(cfg)
        self.head = build_head(cfg.MODEL.QUERY)
"""
HEADS = """class PointHead:
    def __init__(self, cfg):
        self.count = cfg.MODEL.QUERY.POINTS.NUM_CLASSES
        self.refines = cfg.MODEL.QUERY.REFINE
        if not self.refines:
            return
        assert cfg.MODEL.QUERY.NUM_CLASSES == cfg.MODEL.QUERY.POINTS.NUM_CLASSES

def build_head(options):
    return options.NUM_CLASSES
"""
DATASETS = """import os
from detectron2.data.datasets import register_coco_instances
from .paths import ROOT

def register_all(root):
    for part in ("train", "val"):
        register_coco_instances(f"query_{part}", {}, os.path.join(root, f"coco/{part}.json"), f"{root}/images")

if __name__.endswith(".builtin"):
    register_all(ROOT)
"""
BASE = """MODEL:
  META_ARCHITECTURE: QueryNet
  QUERY: {NUM_QUERIES: 300}
DATASETS: {TRAIN: [query_train], TEST: [query_val]}
VERSION: 2
"""
FOUR = "MODEL: {QUERY: {NUM_CLASSES: 4}}"
OWN_HEADS = """from detectron2.modeling import ROI_HEADS_REGISTRY, StandardROIHeads

@ROI_HEADS_REGISTRY.register()
class LoggingHeads(StandardROIHeads):
"""
POINT_REND = """MODEL:
  MASK_ON: True
  ROI_MASK_HEAD: {NAME: PointRendMaskHead, POINT_HEAD_ON: %s}
  POINT_HEAD: {%s}
"""


def write_package(project, folder="lab"):
    files = {"__init__": "from . import builtin, model", "config": KEYS, "model": MODEL, "heads": HEADS}
    files |= {"builtin": DATASETS, "paths": "ROOT = 'sample_configs/data'"}
    for name, text in files.items():
        project.write(f"{folder}/query/{name}.py", text)


def config(project, text=""):
    project.write("lab/configs/base.yaml", BASE)
    return project.write("lab/configs/mine.yaml", f"_BASE_: base.yaml\n{text}\n")


def reasons(report):
    return " ".join(item.reason for item in report.skipped)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (FOUR, ""),
        ("", "error too-many-classes"),
        ("MODEL: {QUERY: {NUM_CLASSES: 3}}", "error too-few-classes"),
        ("MODEL: {QUERY: {NUM_CLASSES: 5}}", "warning too-many-classes"),
        ("MODEL: {ROI_HEADS: {NUM_CLASSES: 4}}", "error too-many-classes, warning unused-class-count"),
        ("MODEL: {QUERY: {NUM_CLASSES: 4, NUM_QUERYS: 9}}", "error unknown-key"),
        ("MODEL: {QUERY: {NUM_CLASSES: 4, DROPOUT: 0}}", "error type-mismatch"),
        ("MODEL: {QUERY: {NUM_CLASSES: 4, EXTRA: {ANYTHING: 1}}}", ""),
        ("MODEL: {QUERY: {NUM_CLASSES: 4, REFINE: True}}", "error conflicting-class-counts"),
        ("MODEL: {META_ARCHITECTURE: QeuryNet}", "error unknown-name"),
        (f"{FOUR}\nSOLVER: {{OPTIMISER: SGD}}", "error unknown-key"),
    ],
)
def test_a_config_of_a_project(project, text, expected):
    write_package(project)
    assert project.expect(expected, path=config(project, text)).datasets == 2


def test_a_project_that_is_installed_in_editable_mode(project, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    write_package(project, elsewhere)
    project.write("env/pyvenv.cfg", "version = 3.11.0")
    project.write("env/lib/python3.11/site-packages/query.pth", str(elsewhere))
    path = config(project, "MODEL: {QUERY: {NUM_CLASSES: 3}}")
    assert [finding.rule for finding in detcheck.check(path, python="env").errors] == ["too-few-classes"]
    assert not detcheck.check(path).errors
    change = (
        "from query.config import add_query_config\nadd_query_config(cfg)\ncfg.MODEL.META_ARCHITECTURE = 'QueryNet'"
    )
    report = detcheck.check(script(project, change), python="env")
    assert [finding.rule for finding in report.errors] == ["too-many-classes"]


def test_a_project_that_adds_its_keys_to_the_shared_defaults(project):
    write_package(project)
    lines = ["from detectron2.config.defaults import _C", KEYS, "add_query_config(_C)", "_C.MODEL.QUERY.MASK_ON = 1"]
    project.write("lab/query/config.py", "\n".join(lines).replace("add_query_config", "extend"))
    project.expect("error too-many-classes", path=config(project))
    change = "cfg.MODEL.META_ARCHITECTURE = 'QueryNet'\ncfg.MODEL.QUERY.NUM_CLASSES = 3"
    start = f"{REGISTER}import sys\nsys.path.insert(0, 'lab')\nimport query.config"
    project.expect("error too-few-classes", path=script(project, change, register=start, train=PLAIN))


def test_a_command_with_a_script_that_is_not_analyzed(project):
    write_package(project, "other")
    project.write("other/tools/train.py", "import detectron2, engine\nengine.main()")
    command = f"python other/tools/train.py --config-file {config(project)} MODEL.QUERY.NUM_CLASSES 3"
    assert [finding.rule for finding in detcheck.check(command=command).errors] == ["too-few-classes"]


def test_code_that_changes_the_labels_makes_the_finding_a_warning(project):
    write_package(project)
    project.write("lab/query/mapper.py", "def agnostic(box):\n    box['category_id'] = 0")
    report = project.expect("warning too-few-classes", path=config(project, "MODEL: {QUERY: {NUM_CLASSES: 1}}"))
    assert report.findings[0].edit is None


def test_without_the_code_the_only_class_count_is_assumed(project):
    datasets = {"query_train": project.datasets["shapes_train"], "query_val": project.datasets["shapes_val"]}
    path = config(project, "MODEL: {QUERY: {NUM_CLASSES: 1}}")
    project.expect("warning too-few-classes", path=path, datasets=datasets)
    report = project.expect("warning incomplete-check", path=config(project, FOUR), datasets=datasets)
    assert "assumed to read" in report.findings[0].message
    two_counts = "MODEL: {QUERY: {NUM_CLASSES: 1}, POSE: {NUM_CLASSES: 17}}"
    project.expect("warning incomplete-check", path=config(project, two_counts), datasets=datasets)


def test_defaults_that_two_functions_disagree_on_are_not_used(project):
    write_package(project)
    project.write("lab/query/voc.py", KEYS.replace("80", "20").replace("add_query", "add_voc"))
    assert "computes the default" in reasons(project.expect("", path=config(project)))


def test_keys_are_not_judged_if_a_function_that_adds_some_is_missing(project):
    write_package(project)
    project.write("lab/train.py", "from extras import add_extra_config\nadd_extra_config(cfg)")
    assert "SOLVER.OPTIMIZERS" in reasons(project.expect("", path=config(project, FOUR + "\nSOLVER: {OPTIMIZERS: 2}")))


def test_a_dataset_that_two_modules_register_differently_is_not_read(project):
    write_package(project)
    project.write("lab/query/other/builtin.py", DATASETS.replace("from .paths import ROOT", "ROOT = 'absent'"))
    project.write("lab/train.py", "from query.other import (\n    builtin,\n)")
    assert "different files" in reasons(project.expect("", path=config(project)))


def test_a_script_that_nothing_imports_registers_no_dataset(project):
    write_package(project)
    project.write("lab/query/examples/builtin.py", DATASETS.replace("from .paths import ROOT", "ROOT = 'absent'"))
    project.expect("error too-many-classes", path=config(project))


@pytest.mark.parametrize(
    ("in_package", "in_sibling"),
    [
        ("from .data import (  # noqa: F401\n    builtin,\n)", ""),
        ("from .data import \\\n    builtin", ""),
        ("from .data import every", "from . import builtin"),
        ("from .data import every", "from .builtin import register_all"),
    ],
)
def test_an_imported_module_in_a_folder_without_init_registers_its_datasets(project, in_package, in_sibling):
    write_package(project)
    Path("lab/query/builtin.py").unlink()
    project.write("lab/query/__init__.py", f"{in_package}\nfrom . import model")
    project.write("lab/query/data/builtin.py", DATASETS.replace("from .paths", "from ..paths"))
    project.write("lab/query/data/every.py", in_sibling)
    assert [finding.rule for finding in detcheck.check(config(project)).errors] == ["too-many-classes"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_files_as_an_editor_on_windows_saves_them(project, encoding):
    write_package(project)
    for path in Path("lab/query").glob("*.py"):
        text = f"# coding: {encoding.removesuffix('-sig')}\n# 模型\n{path.read_text('utf-8')}"
        project.write(path, text.replace("\n", "\r\n").encode(encoding))
    project.expect("error too-many-classes", path=config(project))


def test_code_that_does_not_parse_or_builds_itself(project):
    write_package(project)
    project.write("lab/query/heads.py", "def build_head(options):\n    return build_head(options)\nclass A(A): pass")
    project.write("lab/query/broken.py", "def add_broken_config(cfg):\n    print 'hello'")
    project.expect("warning too-few-classes", path=config(project, "MODEL: {QUERY: {NUM_CLASSES: 3}}"))


@pytest.mark.parametrize(
    ("body", "is_like_parent"),
    [
        ("pass", True),
        ("def forward(self, *args):\n        print('step')\n        return super().forward(*args)", True),
        ("def __init__(self, cfg, shape):\n        super().__init__(cfg, shape)\n        self.steps = 0", True),
        ("def __init__(self, cfg, shape):\n        super().__init__(cfg, shape)\n        self.box_pooler = 0", False),
        ("def _forward_box(self, features, proposals):\n        return {}", False),
    ],
)
def test_a_subclass_that_changes_nothing_relevant_is_its_parent(project, body, is_like_parent):
    project.write("heads.py", f"{OWN_HEADS}    {body}\n")
    text = "MODEL: {ROI_HEADS: {NAME: LoggingHeads, NUM_CLASSES: 3}, ROI_BOX_HEAD: {POOLER_TYPE: Align}}"
    project.expect_yacs("error too-few-classes" + (", error invalid-value" if is_like_parent else ""), text)


def test_a_class_that_the_script_defines(project):
    heads = f"{OWN_HEADS}    def _forward_box(self, features, proposals):\n        return {{}}\n"
    change = f"{heads}cfg.MODEL.ROI_HEADS.NAME = 'LoggingHeads'\ncfg.MODEL.ROI_HEADS.NUM_CLASSES = 3"
    project.expect("error too-few-classes", path=script(project, change))


@pytest.mark.parametrize(
    ("is_on", "point_head", "expected"),
    [
        (True, "NUM_CLASSES: 4", ""),
        (True, "FC_DIM: 64", "error conflicting-class-counts"),
        (False, "FC_DIM: 64", ""),
        (True, "NUM_CLASSES: 4, FC_DIMM: 64", "error unknown-key"),
    ],
)
def test_point_rend_without_its_source(project, is_on, point_head, expected):
    project.expect_yacs(expected, POINT_REND % (is_on, point_head))


@pytest.mark.parametrize(
    ("line", "expected"), [("", "error conflicting-class-counts"), ("cfg.MODEL.POINT_HEAD.NUM_CLASSES = 4", "")]
)
def test_point_rend_in_a_script(project, line, expected):
    project.write("point_rend.yaml", POINT_REND % (True, "FC_DIM: 64"))
    add = "from detectron2.projects import point_rend\npoint_rend.add_pointrend_config(cfg)"
    project.expect(expected, path=script(project, f"{add}\ncfg.merge_from_file('point_rend.yaml')\n{line}"))


def test_one_class_count_for_objects_and_label_images(project):
    write_package(project)
    project.write("lab/query/heads.py", "def PointHead(cfg):\n    return cfg.MODEL.SEM_SEG_HEAD.NUM_CLASSES")
    project.expect("error too-few-classes", path=config(project, "MODEL: {SEM_SEG_HEAD: {NUM_CLASSES: 3}}"))
    project.expect("", path=config(project, "MODEL: {SEM_SEG_HEAD: {NUM_CLASSES: 4}}"))


@pytest.mark.parametrize(
    ("model", "loss", "expected"),
    [(4, 4, ""), (2, 2, "error too-few-classes"), (4, 80, "error conflicting-class-counts")],
)
def test_the_own_classes_of_a_lazy_config(project, model, loss, expected):
    zoo = "import pkg_resources\nfrom detectron2.config import LazyConfig\ndef get_config(path):\n"
    zoo += "    return LazyConfig.load(pkg_resources.resource_filename('zoo', 'configs/' + path))"
    project.write("zoo/__init__.py", zoo)
    loader = "from detectron2 import model_zoo\ndataloader = model_zoo.get_config('common/data/coco.py').dataloader\n"
    project.write("configs/data.py", loader)
    lines = [
        "from detectron2.config import LazyCall as L\nfrom zoo import get_config\nfrom detr import Detr, Loss",
        f"model = L(Detr)(num_classes={model}, criterion=L(Loss)(num_classes={loss}))",
        "dataloader = get_config('data.py').dataloader",
        "dataloader.train.dataset.names = 'shapes_train'\ndataloader.test.dataset.names = 'shapes_val'",
    ]
    project.expect(expected, path=project.write("detr_r50.py", "\n".join(lines)), datasets=project.datasets)


@pytest.mark.parametrize(("body", "expected"), [("pass", "error invalid-value"), ("def forward(self, x): pass", "")])
def test_a_subclass_in_a_lazy_config(project, body, expected):
    lines = [
        "from detectron2 import model_zoo\nfrom detectron2.modeling import GeneralizedRCNN",
        f"class MyModel(GeneralizedRCNN):\n    {body}",
        "model = model_zoo.get_config('common/models/mask_rcnn_fpn.py').model",
        "dataloader = model_zoo.get_config('common/data/coco.py').dataloader",
        "model._target_ = MyModel\nmodel.pixel_std = [0, 0, 0]",
    ]
    project.expect(expected, path=project.write("mine.py", "\n".join(lines)), data=False)


def test_a_base_without_an_architecture_is_not_taken_for_an_rcnn(project):
    write_package(project)
    base = BASE.replace("META_ARCHITECTURE: QueryNet", "BACKBONE: {NAME: build_resnet_backbone}")
    assert not detcheck.check(project.write("lab/configs/shared.yaml", base)).errors


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return getattr(options, 'NUM_CLASSES', 80)", "error too-few-classes"),
        ("return options.get('NUM_CLASSES')", "error too-few-classes"),
        ("return len(metadata.thing_classes)", "warning incomplete-check"),
        ("count = options.NUM_CLASSES\n    if options.REFINE:\n        count = 1", "error too-few-classes"),
        ("count = options.NUM_CLASSES\n    if not options.REFINE:\n        count = 1", "warning incomplete-check"),
    ],
)
def test_the_count_of_other_labels_is_not_taken_for_the_class_count(project, body, expected):
    write_package(project)
    project.write("lab/query/heads.py", HEADS.replace("return options.NUM_CLASSES", body))
    project.expect(expected, path=config(project, "MODEL: {QUERY: {NUM_CLASSES: 3}}"))


def test_a_long_chain_of_conditions(project):
    write_package(project)
    branches = "".join(f"    elif options.KIND == {kind}:\n        pass\n" for kind in range(60))
    body = f"if options.REFINE:\n        pass\n{branches}    else:\n        build_head(options)"
    project.write("lab/query/heads.py", HEADS.replace("return options.NUM_CLASSES", body))
    assert not detcheck.check(config(project, FOUR)).broke_down


def test_a_project_with_its_own_registry_and_the_names_of_detectron2(project):
    lines = [
        "from detectron2.utils.registry import Registry\nROI_HEADS_REGISTRY = Registry('ROI_HEADS')",
        "def add_frozen_config(cfg):\n    cfg.MODEL.ROI_HEADS.FREEZE = False",
        "@ROI_HEADS_REGISTRY.register()\nclass StandardROIHeads:",
        "    def __init__(self, cfg):\n        self.count = cfg.MODEL.ROI_HEADS.NUM_CLASSES",
    ]
    project.write("heads.py", "\n".join(lines))
    text = "MODEL: {ROI_HEADS: {FREEZE: True, NUM_CLASSES: 3}, ROI_BOX_HEAD: {POOLER_TYPE: Align}}"
    project.expect_yacs("error too-few-classes", text)


def test_the_fix_names_the_config_of_the_command(project):
    write_package(project)
    lines = [
        "from detectron2.config import get_cfg\nfrom detectron2.engine import DefaultTrainer, default_argument_parser",
        "from query.config import add_query_config\ncfg = get_cfg()\nadd_query_config(cfg)",
        "cfg.merge_from_file(default_argument_parser().parse_args().config_file)\nDefaultTrainer(cfg).train()",
    ]
    project.write("lab/train.py", "\n".join(lines))
    path = config(project)
    datasets = {"query_train": project.datasets["shapes_train"], "query_val": project.datasets["shapes_val"]}
    report = detcheck.check(command=f"python lab/train.py --config-file {path}", datasets=datasets)
    assert report.findings[0].fix == f"set MODEL.QUERY.NUM_CLASSES: 4 in {path}"


@pytest.mark.parametrize(("default", "text"), [(80, "MODEL: {QUERY: {NUM_CLASSES: 5}}"), (81, "")])
def test_a_count_that_may_include_the_background_is_not_edited(project, default, text):
    write_package(project)
    project.write("lab/query/config.py", KEYS.replace("80", str(default)))
    assert project.expect("warning too-many-classes", path=config(project, text)).findings[0].edit is None


SETUP = """from detectron2.config import get_cfg

def setup(args):
    cfg = get_cfg()
    %s
    cfg.merge_from_file(args.config_file)
    %s
"""
POOLER = "cfg.MODEL.ROI_MASK_HEAD.POOLER_RESOLUTION"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (f"{POOLER} = (7, 7)", "", ""),
        (f"{POOLER} = None", "", ""),
        (f"{POOLER} = 7", "", "error type-mismatch"),
        ("", f"{POOLER} = (7, 7)", "error type-mismatch"),
        ("cfg.MODEL.ROI_BOX_HEAD.POOLER_RESOLUTION = (7, 7)", "", "error type-mismatch"),
    ],
)
def test_a_script_that_changes_a_type_before_the_merge(project, before, after, expected):
    project.write("tools/run.py", SETUP % (before, after))
    report = project.expect_yacs(expected, "MODEL:\n  ROI_MASK_HEAD:\n    POOLER_RESOLUTION: (14, 28)")
    assert ("changes the type" in reasons(report)) == (not expected)


@pytest.mark.parametrize("folder", ["lab", "detectron2"])  # the second is not a copy of the framework
@pytest.mark.parametrize(("text", "expected"), [("MARGIN: 0.5", ""), ("MARGINN: 0.5", "error unknown-key")])
def test_keys_from_a_function_with_any_name(project, folder, text, expected):
    project.write(f"{folder}/options.py", "def extend(cfg):\n    cfg.LOSS = CN()\n    cfg.LOSS.MARGIN = 0.1\n")
    project.write(f"{folder}/run.py", SETUP % ("cfg = options.extend(cfg)", ""))
    assert "may add" not in reasons(project.expect_yacs(expected, f"LOSS: {{{text}}}"))
