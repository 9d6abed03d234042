"""What detcheck does for every framework. To add a framework, add its `Example` here and make these tests pass."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import detcheck
from detcheck.frameworks import frameworks


@dataclass
class Example:
    """A valid config for the four classes of the sample data, and the pieces of it that the tests change."""

    framework: str
    file_name: str
    text: str
    class_count: str  # the text that sets the class count to 4
    class_count_key: str | None  # the same setting as a dotted key, if a command can override it
    typo: tuple[str, str]  # a key, and a misspelling of it
    training_data: str  # the annotation file, record file or image folder of the training set
    command: str  # a training command, with {} for the config
    options: dict = field(default_factory=dict)


def sample(path):
    return (Path(__file__).parents[1] / "sample_configs" / path).read_text("utf-8")


COCO_SPLITS = {
    f"shapes_{split}": (f"sample_configs/data/coco/{split}.json", "sample_configs/data/images")
    for split in ("train", "val")
}
EXAMPLES = [
    Example(
        framework="PaddleDetection",
        file_name="mine.yml",
        text="_BASE_: [sample_configs/paddle/valid.yml]\nnum_classes: 4\nMobileNet:\n  scale: 0.25\n",
        class_count="num_classes: 4",
        class_count_key="num_classes",
        typo=("scale", "scael"),
        training_data="sample_configs/data/coco/train.json",
        command="python tools/train.py -c {} --eval",
    ),
    Example(
        framework="Detectron2",
        file_name="mine.yaml",
        text=sample("detectron2/valid.yaml"),
        class_count="NUM_CLASSES: 4",
        class_count_key="MODEL.ROI_HEADS.NUM_CLASSES",
        typo=("WARMUP_ITERS", "WARMUP_ITRES"),
        training_data="sample_configs/data/coco/train.json",
        command="python train_net.py --config-file {}",
        options={"datasets": COCO_SPLITS},
    ),
    Example(
        framework="TF Object Detection",
        file_name="mine.config",
        text=sample("tfod/valid.config"),
        class_count="num_classes: 4",
        class_count_key="model.center_net.num_classes",
        typo=("use_moving_average", "use_moving_averge"),
        training_data="sample_configs/data/tfrecord/train.record",
        command="python model_main_tf2.py --pipeline_config_path={} --model_dir=output",
    ),
    Example(
        framework="Ultralytics",
        file_name="mine.yaml",
        text="path: sample_configs/ultralytics\n" + sample("ultralytics/valid.yaml"),
        class_count="nc: 4",
        class_count_key=None,
        typo=("train", "trian"),
        training_data="sample_configs/ultralytics/images/train",
        command="yolo detect train data={} model=yolo11n.pt epochs=3",
    ),
    Example(
        framework="MMDetection",
        file_name="mine.py",
        text=sample("mmdetection/valid.py"),
        class_count="num_classes=4,",
        class_count_key="model.bbox_head.num_classes",
        typo=("stacked_convs", "stacked_cnovs"),
        training_data="sample_configs/data/coco/train.json",
        command="python tools/train.py {}",
    ),
]


@pytest.fixture(params=EXAMPLES, ids=lambda example: example.framework)
def example(request, project):
    project.write(request.param.file_name, request.param.text)
    return request.param


def check(example, **options):
    return detcheck.check(example.file_name, **example.options, **options)


def line_of(example, text):
    return example.text[: example.text.index(text)].count("\n") + 1


def run_fix(project, example):
    datasets = [f"--dataset={name}={','.join(files)}" for name, files in example.options.get("datasets", {}).items()]
    status, _, _ = project.run(example.file_name, "--fix", *datasets)
    return status


def test_every_framework_has_an_example():
    assert {example.framework for example in EXAMPLES} == {framework.name for framework in frameworks()}


def test_a_valid_config_is_clean_and_its_data_is_read(example):
    report = check(example)
    assert not report.findings, report.to_text()
    assert [report.checks[name] for name in ("config", "classes", "annotations", "images")] == ["ran"] * 4


def test_a_folder_includes_the_config(project, example):
    project.write(f"configs/{example.file_name}", example.text.replace("[sample_configs", "[../sample_configs"))
    assert [Path(path).name for path in detcheck.check("configs", **example.options).configs] == [example.file_name]


def test_too_few_classes_is_found_at_its_line_and_fixed(project, example):
    project.replace(example.file_name, example.class_count, example.class_count.replace("4", "2"))
    (finding,) = check(example).errors
    assert finding.rule == "too-few-classes"
    assert (finding.place.path, finding.place.line) == (example.file_name, line_of(example, example.class_count))
    assert example.framework in finding.consequence
    assert run_fix(project, example) == 0
    assert Path(example.file_name).read_text("utf-8") == example.text


def test_a_misspelled_key_is_found_at_its_line_and_fixed(project, example):
    key, typo = example.typo
    project.replace(example.file_name, key, typo)
    (finding,) = check(example).errors
    assert finding.place.line == line_of(example, key)
    assert key in finding.fix
    assert run_fix(project, example) == 0
    assert Path(example.file_name).read_text("utf-8") == example.text


def test_an_ignore_comment_removes_a_finding(project, example):
    ignored = example.class_count.replace("4", "2") + "  # detcheck: ignore[too-few-classes]"
    project.replace(example.file_name, example.class_count, ignored)
    assert not check(example).errors


def test_missing_data_is_one_error_and_no_all_clear(example):
    Path(example.training_data).rename("moved")
    report = check(example)
    (finding,) = report.errors
    assert Path(example.training_data).name in finding.message
    assert report.checks["classes"] == "not-checked"


def test_without_data_the_config_is_still_checked(example):
    Path(example.training_data).rename("moved")
    report = check(example, data=False)
    assert report.passes(strict=True), report.to_text()
    assert report.checks["config"] != "not-checked"
    assert report.checks["classes"] == "not-checked"


@pytest.mark.parametrize(
    "example", [one for one in EXAMPLES if one.class_count_key], ids=lambda one: one.framework, indirect=True
)
def test_an_override_is_checked_and_has_an_origin(example):
    overrides = [f"{example.class_count_key}=2"]
    (finding,) = check(example, overrides=overrides).errors
    assert finding.rule == "too-few-classes"
    assert overrides[0] in finding.place.route
    settings = detcheck.resolve(example.file_name, overrides=overrides).why(example.class_count_key)
    assert [(value, wins) for _, value, _, wins in settings][:2] == [(2, True), (4, False)]


def test_a_training_command_leads_to_its_config(example):
    report = detcheck.check(command=example.command.format(example.file_name), **example.options)
    assert report.configs == [example.file_name]
    assert not report.errors, report.to_text()


def test_windows_line_ends_give_the_same_findings(project, example):
    wrong = example.text.replace(example.class_count, example.class_count.replace("4", "2"))
    project.write(example.file_name, wrong)
    expected = json.loads(check(example).to_json())["findings"]
    project.write(example.file_name, wrong.replace("\n", "\r\n"))
    assert json.loads(check(example).to_json())["findings"] == expected


def test_a_config_that_does_not_parse_is_an_error(project, example):
    project.write(example.file_name, example.text + "\n]}[")
    assert [finding.rule for finding in check(example).findings] == ["unreadable-config"]


def test_stats_counts_the_datasets(example):
    datasets = detcheck.stats(example.file_name, **example.options).datasets
    assert len(datasets) == 2
    assert len(datasets[0]["categories"]) == 4
