"""Each row of the constraint table, and each comparison of shapes, on the models of the differential test."""

import re
from pathlib import Path

import pytest
import yaml

import detcheck
from detcheck.config.nodes import tree
from detcheck.core.launch import Launch
from detcheck.frameworks.mmdetection import MMDetection
from detcheck.frameworks.mmdetection.components import Part
from detcheck.frameworks.mmdetection.config.merging import TupleNode
from detcheck.frameworks.mmdetection.constraints import CONSTRAINTS
from detcheck.utils.records import replace
from tests.frameworks.mmdetection.test_checks import SETUPS
from tests.support.constraints import ABSENT, assert_row_fires, bad_values, row_id

MODELS = yaml.safe_load(SETUPS.read_bytes())
SHARED = MODELS.pop("shared")
TRAIN = "_base_.train_dataloader.dataset"
# Some rows apply only beside a setting that none of the models has.
VARIANTS = {
    "val_evaluator = dict(format_only=True, outfile_prefix='out')": "retinanet",
    f"{TRAIN}.pipeline[2].keep_ratio = False": "retinanet",
    "model = dict(backbone=dict(depth=50))": "retinanet",
    "custom_hooks = [dict(type='EarlyStoppingHook', monitor='coco/bbox_mAP')]": "retinanet",
    "default_hooks = dict(checkpoint=dict(type='CheckpointHook', save_best='auto'))": "retinanet",
    "train_cfg = dict(_delete_=True, type='IterBasedTrainLoop', max_iters=9)\nparam_scheduler = None": "retinanet",
    "param_scheduler = [dict(type='StepLR', step_size=1), dict(type='ConstantLR')]": "retinanet",
    "param_scheduler = [dict(type='CosineAnnealingLR', eta_min_ratio=0.1)]": "retinanet",
}
OTHER_KINDS = [
    *("MaxIoUAssigner", "HungarianAssigner", "SimOTAAssigner", "AnchorGenerator", "MlvlPointGenerator"),
    *("DistancePointBBoxCoder", "DeltaXYWHBBoxCoder", "QualityFocalLoss", "FocalLoss", "L1Loss"),
]


def as_code(values):
    code = "".join(f"{key} = {value!r}\n" for key, value in values.items())
    return re.sub(r"(['_]scale': )\[(.*?)\]", r"\1(\2)", code)


def write_model(name, text=""):
    """Write a model over the shared settings, and a child of it with this text."""
    Path("shared.py").write_text(as_code(SHARED), "utf-8")
    Path("model.py").write_text(f"_base_ = 'shared.py'\n{as_code(MODELS[name])}", "utf-8")
    Path("mine.py").write_text(f"_base_ = 'model.py'\n{text}\n", "utf-8")
    return "mine.py"


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """Each part of each model, with the setup that has it."""
    found = []
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("models"))
        for setup in [*((name, "") for name in MODELS), *((name, text) for text, name in VARIANTS.items())]:
            framework = MMDetection()
            (plan,) = framework.plans(framework.resolve(write_model(*setup), Launch()), Launch())
            found += [(setup, part) for part in plan.components]
    return found


def violates(row, part, value):
    """Return whether a part with this value violates a row. It is much faster than a whole check."""
    entries = {key: node for key, node in part.node.entries.items() if key != row.key}
    if value is not ABSENT:
        node = tree(value, part.place)
        entries[row.key] = TupleNode(node.value, part.place, part.place) if isinstance(value, tuple) else node
    return row.check(Part(replace(part.node, value=entries), part.key, part.parent))


@pytest.mark.parametrize("row", CONSTRAINTS.rows, ids=row_id)
def test_every_constraint_can_fire(project, row, parts):
    values = [*bad_values(row), (8, 16, 32, 64), [2, 1], [96, 96], {"extra": 1}]
    values += [{"type": kind, "extra": 1} for kind in ("BN", "RoIAlign", *OTHER_KINDS)]
    users = [(setup, part) for setup, part in parts if part.role in row.kinds]

    def check_with(candidate):
        setup, part, value = candidate
        name = re.sub(r"\.(\d+)", r"[\1]", part.label)
        edit = f".pop({row.key!r})" if value is ABSENT else f".{row.key} = {value!r}"
        write_model(*setup)
        return detcheck.check(project.write("row.py", f"_base_ = 'mine.py'\n_base_.{name}{edit}\n"), data=False)

    candidates = ((setup, part, value) for setup, part in users for value in values if violates(row, part, value))
    assert_row_fires(row, check_with, candidates)


@pytest.mark.parametrize("name", MODELS)
def test_the_models_are_valid(project, name):
    assert not detcheck.check(write_model(name), data=False).errors


@pytest.mark.parametrize(
    ("name", "edit", "rule"),
    [
        ("yolox", "backbone.widen_factor = 0.25", "channel-mismatch"),
        ("rtmdet", "neck.out_channels = 32", "channel-mismatch"),
        ("fcos", "bbox_head.strides = [8, 16, 32]", "level-mismatch"),
        ("faster_rcnn_voc", "roi_head.bbox_roi_extractor.roi_layer.output_size = 7", "channel-mismatch"),
        ("cascade_rcnn", "roi_head.bbox_head[1].in_channels = 32", "channel-mismatch"),
        ("mask_rcnn", "train_cfg.rcnn.mask_size = 28", "channel-mismatch"),
        ("detr", "decoder.layer_cfg.ffn_cfg.embed_dims = 32", "channel-mismatch"),
        ("detr", "positional_encoding.num_feats = 16", "channel-mismatch"),
    ],
)
def test_shapes_that_do_not_fit(project, name, edit, rule):
    report = detcheck.check(write_model(name, f"_base_.model.{edit}"), data=False)
    assert [finding.rule for finding in report.errors] == [rule]


def test_what_only_training_reads_is_not_required_for_a_test(project):
    path = write_model("retinanet", "del _base_.model.train_cfg.pos_weight")
    assert detcheck.check(path, data=False).errors
    assert not detcheck.check(path, data=False, mode="eval").errors


@pytest.mark.parametrize("module", ["mmcv.ops", "mmcv.ops.nms", "my_ops"])
def test_the_type_of_nms_may_be_an_imported_function(project, module):
    values = MMDetection().resolve(write_model("retinanet"), Launch()).root.plain()
    code = f"from {module} import nms\n{as_code(values)}model['test_cfg']['nms']['type'] = nms\n"
    path = project.write("lazy.py", code)
    assert not detcheck.check(path, data=False).errors
    project.replace(path, "] = nms", "] = 'NMS'")
    assert [finding.rule for finding in detcheck.check(path, data=False).errors] == ["invalid-value"]


def test_a_config_for_inference_needs_no_loops(project):
    unused = ("train_dataloader", "train_cfg", "optim_wrapper", "param_scheduler", "val_cfg", "test_cfg")
    lines = [f"{key} = None" for key in (*unused, "val_dataloader", "val_evaluator", "test_evaluator")]
    path = write_model("retinanet", "\n".join([*lines, "test_dataloader = _base_.val_dataloader"]))
    report = detcheck.check(path, data=False)
    assert not report.errors
    assert any("enough for inference" in item.reason for item in report.skipped)
    assert [finding.rule for finding in detcheck.check(path, data=False, mode="eval").errors] == ["missing-setting"]
