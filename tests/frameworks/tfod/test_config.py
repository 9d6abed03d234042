import json
from contextlib import suppress
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import detcheck
from tests.support.tfod_setup import RESIZER, VALID, Setup

COSINE = "cosine_decay_learning_rate { learning_rate_base: 0.001 total_steps: 100 warmup_steps: 10 }"
TRAIN = "python model_main_tf2.py --pipeline_config_path=pipeline.config"


@pytest.fixture
def setup(project):
    return Setup(project)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("num_classes: 4", "num_classes: 0x4;"),
        ("num_steps: 100", "num_steps: 0144,"),
        ("batch_size: 2", "batch_size: 2 batch_size: 2"),
        ("alpha: 2.0", "alpha: 2e0f"),
        ("use_moving_average: false", "use_moving_average: f"),
        ('"train.record"', "['tra' \"in\\056re\\x63ord\"]"),
        ('eval_config { metrics_set: "coco_detection_metrics" }', "eval_config: < >\neval_config { }"),
        ("model {", "model\xa0{ # é\r\n"),
    ],
)
def test_other_spellings(setup, old, new):
    setup.edit(old, new).expect("")


@pytest.mark.parametrize(
    ("old", "new", "rule", "words"),
    [
        ("# A", "\ufeff# A", "unreadable-config", "BOM"),
        ("# A", "// A", "unreadable-config", "starts with #"),
        ("batch_size: 2", "batch_size = 2", "unreadable-config", "name: value"),
        ('"train.record"', "\u201ctrain.record\u201d", "unreadable-config", "straight quotes"),
        ('"train.record"', "data/train.record", "unreadable-config", "no quotes"),
        ('"train.record" }', '"train.record }', "unreadable-config", "closing quote"),
        ("}\n\ntrain_config", "train_config", "unreadable-config", "train_config ends up in a DetectionModel"),
        ("batch_size: 2", "batch_size: 2 }", "unreadable-config", "closes its block early"),
        ("batch_size: 2", "batch_size: [2]", "unreadable-config", "one value"),
        ("batch_size: 2", "x {" * 100, "unreadable-config", "limit"),
        ("num_classes", "num_clases", "unknown-field", "did you mean num_classes?"),
        ("adam_optimizer", "adam_optimiser", "unknown-field", "adam_optimizer"),
        ("batch_size: 2", "shuffle: true", "unknown-field", "train_input_reader"),
        ("num_steps: 100", "num_steps: 1e2", "type-mismatch", "write 100"),
        ("num_classes: 4", 'num_classes: "4"', "type-mismatch", "without quotes"),
        ("batch_size: 2", "batch_size: -2", "type-mismatch", "out of range"),
        ("average: false", "average: FALSE", "type-mismatch", "write false"),
        ("batch_size: 2", "fine_tune_checkpoint_version: v2", "type-mismatch", "write V2"),
        ('"train.record"', r'"C:\Users\train.record"', "type-mismatch", "backslash"),
        ('"train.record"', r'"data\train.record"', "escape-in-path", r"\t"),
        ('"val.record"', '"PATH_TO_BE_CONFIGURED/val.record"', "placeholder", "PATH_TO_BE_CONFIGURED"),
        ("num_classes: 4", "", "missing-setting", "num_classes"),
        (RESIZER, "", "missing-setting", "fixed_shape_resizer"),
        ("batch_size: 2", "data_augmentation_options { }", "missing-setting", "preprocessing"),
        ('eval_input_reader {\n  label_map_path: "label_map.pbtxt"', "eval_input_reader {", "missing-setting", "label"),
        (
            "batch_size: 2",
            "data_augmentation_options {random_pad_image {min_image_width: 9}}",
            "missing-setting",
            "both",
        ),
        (RESIZER, "pad_to_multiple_resizer { }", "invalid-value", "exported"),
        ("train_input_reader {", "train_input_reader { sample_from_datasets_weights: [1, 2]", "invalid-value", "each"),
        ("batch_size: 2", "batch_size: 0", "invalid-value", ">= 1"),
        ("batch_size: 2", "load_all_detection_checkpoint_vars: true", "invalid-value", "TensorFlow 1"),
        ("hourglass_10", "hourglas_10", "unknown-name", "hourglass_10"),
        ("hourglass_10", "Hourglass_10", "unknown-name", "did you mean hourglass_10?"),
        ("height: 128", "height: 126", "input-size-mismatch", "multiple of 8"),
        ("height: 128", "height: 100", "input-size-mismatch", "multiple of 8"),
        ("warmup_steps: 10", "warmup_steps: 10 warmup_learning_rate: 0.1", "invalid-schedule", "learning_rate_base"),
        ("total_steps: 100", "total_steps: 10", "invalid-schedule", "NaN"),
        ("num_steps: 100", "", "invalid-schedule", "--num_train_steps"),
        (COSINE, "manual_step_learning_rate { schedule { step: 0 } }", "invalid-schedule", "zero"),
        (COSINE, "manual_step_learning_rate { schedule: [{ step: 9 }, { step: 5 }] }", "invalid-schedule", "after 9"),
        ("coco_detection_metrics", "coco_detection_metric", "invalid-metric", "did you mean"),
        ("coco_detection_metrics", "coco_mask_metrics", "invalid-metric", "no masks"),
        ("eval_config {", "eval_config { include_metrics_per_category: true", "invalid-metric", "Category stats"),
    ],
)
def test_an_error_that_needs_no_data(setup, old, new, rule, words):
    setup.edit(old, new)
    assert words in setup.expect(f"error {rule}").to_text()
    setup.expect(f"error {rule}", data=False)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("batch_size: 2", "batch_size: 4 batch_size: 2", "warning duplicate-field"),
        (
            "batch_size: 2",
            "data_augmentation_options { rgb_to_gray {} random_adjust_hue {} }",
            "warning duplicate-field",
        ),
        ("num_steps: 100", "num_steps: 500", "warning invalid-schedule"),
        ("hourglass_10", "my_own_network", "warning unknown-name"),
        ("num_classes: 4", "num_classes: 90", "note too-many-classes"),
        ("val.record", "train.record", "note evaluates-training-data"),
        ("batch_size: 2", "batch_size: 64", ""),
        ("eval_config {", "eval_config { batch_size: 3", "error no-full-batch"),
        ("train_input_reader {", "train_input_reader { max_number_of_boxes: 1", "warning too-many-boxes"),
    ],
)
def test_settings(setup, old, new, expected):
    setup.edit(old, new).expect(expected)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("height: 128", "height: 160", ""),
        ("height: 128", "height: 300", "error input-size-mismatch"),
        ("height: 128", "height: 32", "error input-size-mismatch"),
        ("aspect_ratios", "max_level: 6 aspect_ratios", "error level-mismatch"),
        ("aspect_ratios", "min_level: 2 max_level: 6 aspect_ratios", "error level-mismatch"),
        ("loss { class", "loss { hard_example_miner { } class", "error invalid-value"),
        ("argmax_matcher {", "argmax_matcher { unmatched_threshold: 0.6", "error invalid-value"),
        ("width: 128", "width: 128 convert_to_grayscale: true", "error invalid-value"),
        ("faster_rcnn_box_coder { }", "", "error missing-setting"),
        ("ssd_mobilenet_v2_fpn_keras", "hourglass_10", "error unknown-name"),
    ],
)
def test_an_ssd(setup, old, new, expected):
    setup.ssd().edit(old, new).expect(expected)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("id: 1", "id: 0", "error invalid-label-map"),
        ("id: 2 ", "", "error invalid-label-map"),
        ("}\nitem {", "", "error invalid-label-map"),
        ("id: 4", "id: 7", "error too-few-classes"),
        ("id: 2", "id: 3", "warning invalid-label-map"),
        ("item", "item { id: 0 name: 'background' } item", ""),
        ("name: 'cat'", "name: '/m/1' display_name: 'cat'", ""),
        ("'dog'", "'Dog'", "error unlisted-category, error unlisted-category"),
        ("'owl'", "'bat'", "warning unlisted-category"),
        ("'dog'", "dog", "error type-mismatch"),
        ("name: 'dog'", "label: 'dog'", "error unknown-field"),
        ("item", "\ufeffitem", "error unreadable-label-map"),
    ],
)
def test_a_label_map(setup, old, new, expected):
    setup.labels = setup.labels.replace(old, new, 1)
    setup.expect(expected)


def test_line_ends_and_the_case_of_the_suffix(setup, project):
    setup.write()
    project.expect("", path=project.write("WINDOWS.CONFIG", VALID.replace("\n", "\r\n")))
    report = project.expect("error unreadable-config", path=project.write("mac.config", VALID.replace("\n", "\r")))
    assert "CR alone" in report.findings[0].message


@pytest.mark.parametrize(
    ("layers", "scales", "expected"),
    [(4, 6, ""), (6, 4, ""), (6, 5, "error level-mismatch"), (3, 4, "error level-mismatch")],
)
def test_anchor_scales_beside_four_feature_maps(setup, layers, scales, expected):
    anchors = f"ssd_anchor_generator {{ num_layers: {layers} scales: {[0.5] * scales}"
    setup.ssd().edit('_fpn_keras" fpn { additional_layer_depth: 128 }', '_keras" num_layers: 4')
    setup.edit("multiscale_anchor_generator {", anchors).expect(expected)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ((COSINE, ""), "error missing-setting"),
        (("warmup_steps: 10", ""), "error invalid-schedule"),
        (("batch_size: 2", "batch_size: 0", "num_steps: 100", ""), ""),
    ],
)
def test_an_evaluation_builds_the_optimizer(setup, edit, expected):
    setup.edit(*edit).expect(expected, mode="eval")


def test_a_label_map_on_its_own(project):
    report = project.expect("", path=project.data / "tfrecord/label_map.pbtxt")
    assert [item.step for item in report.skipped] == ["check the pipeline config that uses this file"]
    project.expect("error invalid-label-map", path=project.write("empty.pbtxt", ""))


def test_the_two_label_maps_disagree(setup, project):
    project.write("other.pbtxt", setup.labels.replace("id: 1", "id: x").replace("id: 2", "id: 1").replace("x n", "2 n"))
    setup.edit('label_map_path: "label_map.pbtxt"', 'label_map_path: "other.pbtxt"')
    assert 'id 1 is "dog"' in setup.expect("error category-mismatch").findings[0].message


def test_a_finding_is_at_the_value_that_wins(setup):
    [finding] = (
        setup.edit("num_classes: 4", "num_classes: 2\n\tnum_classes:  2").expect("error too-few-classes").findings
    )
    assert finding.place[1:3] == (5, 16)


def test_a_folder_with_the_files_of_other_tools(setup, project):
    setup.write()
    project.write("app.config", "<configuration/>")
    project.write("graph.pbtxt", 'node { name: "x" }')
    project.write("audio.tfrecord", b"\x1f\x8b\0\0")
    project.write("calls.record", "who, when")
    Path("sample_configs").rename(".samples")
    assert project.expect("", path=".").configs == ["pipeline.config"]
    for path in [Path("pipeline.config"), *Path().glob("*.record")]:
        path.unlink()
    assert "label_map.pbtxt" in [item.config for item in detcheck.check(".").skipped]


def test_resolve_shows_defaults_and_overrides(setup, project):
    overrides = ["train_config.batch_size=8", "eval_input_reader.tf_record_input_reader.input_path=b.record"]
    values = detcheck.resolve(setup.write(), overrides=overrides).values
    assert (values["train_config"]["batch_size"], values["train_config"]["fine_tune_checkpoint_version"]) == (8, "V1")
    assert values["eval_input_reader"][0]["tf_record_input_reader"] == {"input_path": ["b.record"]}
    for override in ("train_config.batchsize=8", "train_config=1", "train_config.batch_size=x"):
        assert project.run("resolve", "pipeline.config", "-o", override)[0] == 2


@pytest.mark.parametrize(
    ("edit", "command", "rules"),
    [
        (("val.record", "lost"), f"{TRAIN} --model_dir out", []),
        (("val.record", "lost"), f"{TRAIN} --model_dir=out --checkpoint_dir=out", ["missing-dataset"]),
        (("train.record", "lost"), f"{TRAIN} --model_dir=out -checkpoint_dir=out", []),
        (("num_steps: 100", ""), f"{TRAIN} --model_dir=out --num_train_steps=50 --alsologtostderr", []),
        ((), TRAIN, ["missing-model-dir"]),
        (("fpn_keras", "fpn"), f"{TRAIN} --model_dir=out", ["unknown-name"]),
        (("fpn_keras", "fpn"), f"{TRAIN} --model_dir=out".replace("_tf2", ""), []),
    ],
)
def test_a_command(setup, edit, command, rules):
    setup.ssd().edit(*edit).write()
    assert [finding.rule for finding in detcheck.check(command=command).findings] == rules


def test_fix_corrects_fields_values_and_the_class_count(setup, project):
    setup.edit("num_classes: 4", "num_clases: 2", "num_steps: 100", "num_steps: 1e2", "false", "FALSE")
    assert project.run(setup.write(), "--fix")[0] == 0
    assert Path("pipeline.config").read_text("utf-8") == VALID


def test_a_typo_in_a_flag(setup, project):
    status, _, error = project.run("--", "python", "model_main_tf2.py", f"--pipeline_config_pat={setup.write()}")
    assert (status, "--pipeline_config_path" in error) == (2, True)


def test_the_fields_come_from_the_users_own_package(setup, project):
    file = FileDescriptorProto()
    file.message_type.add(name="StringIntLabelMap").field.add(name="version", type=5)
    file.message_type.add(name="TrainEvalPipelineConfig")
    project.write(
        "object_detection/protos/pipeline_pb2.py", f"D = pool.AddSerializedFile({file.SerializeToString()!r})"
    )
    for name in ("builders/model_builder.py", "eval_util.py", "legacy/evaluator.py"):
        project.write(f"object_detection/{name}", "raise SystemExit\nEVAL_METRICS_CLASS_DICT = {}")
    status, output, _ = project.run("resolve", project.write("new.pbtxt", "version: 3"), "--format", "json")
    assert (status, json.loads(output)["resolved"]) == (0, {"version": 3})


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(VALID)), st.integers(0, 30), st.text("{}<>[]:,;'\"\\#\n x1.-\0é", max_size=4))
def test_no_edit_of_a_config_breaks_the_check(setup, start, length, text):
    setup.config = VALID[:start] + text + VALID[start + length :]
    with suppress(detcheck.UsageError):
        report = detcheck.check(setup.write())
        assert not report.broke_down, report.to_text()


def test_fix_does_not_edit_a_value_from_the_command_line(setup, project):
    setup.write()
    status, output, error = project.run("pipeline.config", "-o", "model.center_net.num_classes=2", "--fix")
    assert status == 1
    assert "it is set on the command line" in output + error
    assert Path("pipeline.config").read_text("utf-8") == VALID
