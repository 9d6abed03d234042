import re
from pathlib import Path

import pytest

SAMPLES = {
    "valid": "",
    "batch_too_large": "error no-full-batch",
    "duplicate_ids": "error duplicate-id",
    "learning_rate_as_text": "error number-as-text",
    "left_at_80": "error too-many-classes",
    "masks_not_loaded": "error missing-data-field",
    "reader_without_decode": "error missing-step",
    "reordered_categories": "error category-mismatch",
    "static_reader": "error mixed-generations, note head-mismatch",
    "static_too_few_classes": "error too-few-classes",
    "too_few_classes": "error too-few-classes",
    "voc_label_case": "error unlisted-category",
}
REPOSITORY = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "path", sorted((REPOSITORY / "sample_configs/paddle").glob("*.yml")), ids=lambda path: path.stem
)
def test_each_sample_shows_its_mistake(project, path):
    project.expect(SAMPLES[path.stem], path=f"sample_configs/paddle/{path.name}")


def test_the_readme_shows_what_its_first_command_prints(project):
    readme = (REPOSITORY / "README.md").read_text("utf-8")
    arguments = re.search(r"bin/detcheck (.+)", readme)[1].split()
    status, output, _ = project.run(*arguments)
    assert status == 0
    assert re.sub(r"[\d.]+ s\n$", "", output.replace("\\", "/")) in readme


def test_the_static_reader_report_names_each_key_to_move(project):
    report = project.expect(SAMPLES["static_reader"], path="sample_configs/paddle/static_reader.yml")
    mixed, head = report.findings
    assert "_READER_, max_iters and TrainReader.dataset" in mixed.message
    assert "KeyError: 'image'" in mixed.consequence
    assert [message for _, message in head.related] == [
        "[16, 81], where the model has [16, 5]",
        "[16, 320], where the model has [16, 16]",
    ]


DETECTRON2_SAMPLES = {
    "valid": "",
    "count_on_other_head": "error too-many-classes, warning unused-class-count",
    "nested_polygon": "error invalid-mask, note invalid-id",
    "one_class_short": "error too-few-classes",
    "tuple_without_comma": "error type-mismatch",
}


@pytest.mark.parametrize(
    "path", sorted((REPOSITORY / "sample_configs/detectron2").glob("*.yaml")), ids=lambda path: path.stem
)
def test_each_detectron2_sample_shows_its_mistake(project, path):
    expected = DETECTRON2_SAMPLES[path.stem]
    project.expect(expected, path=f"sample_configs/detectron2/{path.name}", datasets=project.datasets)


ULTRALYTICS_SAMPLES = {
    "valid": "",
    "background_in_nc": "error too-many-classes",
    "ignored_lr0": "warning ignored-argument",
    "path_is_dot": "error missing-dataset, error missing-dataset",
    "val_inside_train": "warning evaluates-training-data",
}


@pytest.mark.parametrize(
    "path", sorted((REPOSITORY / "sample_configs/ultralytics").glob("*.*")), ids=lambda path: path.stem
)
def test_each_ultralytics_sample_shows_its_mistake(project, path):
    project.expect(ULTRALYTICS_SAMPLES[path.stem], path=f"sample_configs/ultralytics/{path.name}")


TFOD_SAMPLES = {
    "valid": "",
    "default_warmup": "error invalid-schedule",
    "record_as_label_map": "error binary-read-as-text",
    "too_few_classes": "error too-few-classes",
}


@pytest.mark.parametrize(
    "path", sorted((REPOSITORY / "sample_configs/tfod").glob("*.config")), ids=lambda path: path.stem
)
def test_each_tfod_sample_shows_its_mistake(project, path):
    project.expect(TFOD_SAMPLES[path.stem], path=f"sample_configs/tfod/{path.name}")


@pytest.mark.parametrize(
    ("name", "expected", "route"),
    [
        ("val", "note sound-records", None),
        ("latin1_name", "note sound-records, note undecodable-text", "record 2, byte 779"),
        ("corrupt", "error unreadable-annotations", "record 2, byte 779"),
    ],
)
def test_the_three_suspects_of_the_unicode_report_are_told_apart(project, name, expected, route):
    report = project.expect(expected, path=project.data / f"tfrecord/{name}.record")
    assert report.findings[-1].place.route == route


def test_the_corrupt_sample_quotes_the_offset_that_tensorflow_gives(project):
    report = project.expect("error unreadable-annotations", path=project.data / "tfrecord/corrupt.record")
    assert report.errors[0].consequence.endswith("corrupted record at 791")


def test_explain_points_from_the_unicode_report_at_a_binary_file(project):
    log = """  File "object_detection/inference/detection_inference.py", line 68, in build_inference_graph
  File "tensorflow/python/lib/io/file_io.py", line 126, in read
UnicodeDecodeError: 'utf-8' codec can't decode byte 0xff in position 394: invalid start byte"""
    _, output, _ = project.run("explain", project.write("infer.log", log))
    assert re.findall(r"^  ([a-z-]+) ", output, re.MULTILINE) == ["binary-read-as-text"]
    assert "frozen graph" in output


def test_the_nested_polygon_report_names_the_annotation_and_its_line(project):
    report = project.expect(
        DETECTRON2_SAMPLES["nested_polygon"],
        path="sample_configs/detectron2/nested_polygon.yaml",
        datasets=project.datasets,
    )
    [error] = report.errors
    assert "can't multiply sequence by non-int" in error.consequence
    assert "[32, 128], [4, 128]" in Path(error.place.path).read_text().splitlines()[error.place.line - 1]
