"""`detcheck snapshot`, and checks that use `detcheck.lock` in place of the data."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import detcheck
from detcheck.utils import schemas
from tests.support import segmentation

LOCK = Path("detcheck.lock")
VERSION_1 = Path(__file__).with_name("version_1.lock")
SETTINGS = """\
[datasets]
shapes_train = {annotations = "sample_configs/data/coco/train.json", images = "sample_configs/data/images"}
shapes_val = {annotations = "sample_configs/data/coco/val.json", images = "sample_configs/data/images"}
"""
SAMPLES = [
    path.relative_to(Path(__file__).parents[2]).as_posix()
    for path in sorted((Path(__file__).parents[2] / "sample_configs").glob("*/*.*"))
    if path.parent.name != "data"
]
# The rules that must give the same findings as with the data.
SAME_RULES = {
    *("too-few-classes", "too-many-classes", "category-mismatch", "missing-category", "class-without-boxes"),
    *("unlisted-category", "missing-field", "missing-data-field", "duplicate-id", "invalid-mask", "head-mismatch"),
}


def snapshot(project, *arguments):
    status, output, errors = project.run("snapshot", *arguments)
    assert status == 0, errors
    return output


def verdicts(report):
    assert not report.broke_down, report.to_text(verbose=True)
    return {
        (item.rule, item.severity.value, item.message) for item in report.findings if item.rule != "incomplete-check"
    }


def rules(report):
    return sorted({finding.rule for finding in report.findings if finding.severity.value != "note"})


def assert_same_verdicts(with_data, without_data):
    expected = verdicts(with_data)
    found = verdicts(without_data)
    assert {verdict[:2] for verdict in found} <= {verdict[:2] for verdict in expected}, without_data.to_text()
    assert {verdict for verdict in expected if verdict[0] in SAME_RULES} <= found, with_data.to_text()


def move_project(monkeypatch, tmp_path):
    """Continue in a copy of the project that is somewhere else, and has no data."""
    clone = tmp_path / "ci" / "runner" / "clone"
    shutil.copytree(Path.cwd(), clone, ignore=shutil.ignore_patterns("data"))
    monkeypatch.chdir(clone)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "ci"))


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_gets_the_same_verdicts_without_its_data(project, sample, monkeypatch, tmp_path):
    project.write("detcheck.toml", SETTINGS)
    project.write(LOCK, '{"version": 1, "datasets": [], "weights": []}')
    snapshot(project, sample)
    with_data = detcheck.check(sample)
    assert "stale-snapshot" not in rules(with_data)
    move_project(monkeypatch, tmp_path)
    without_data = detcheck.check(sample, data=False)
    if "record_as_label_map" not in sample:
        assert_same_verdicts(with_data, without_data)
    assert without_data.uses_snapshot
    assert without_data.checks["images"] != "ran" != without_data.checks["annotations"]


CHANGES = st.fixed_dictionaries(
    {},
    optional={
        "category_id": st.integers(0, 5),
        "iscrowd": st.sampled_from([1, "0", None]),
        "area": st.sampled_from([0, None]),
        "id": st.integers(0, 3),
        "image_id": st.integers(1, 7),
        "bbox": st.sampled_from([[5, 5, 0, 9], None]),
        "segmentation": st.sampled_from([[], [[1, 2]], None]),
    },
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    changes=st.dictionaries(st.integers(0, 7), CHANGES, max_size=4),
    order=st.permutations(range(4)),
    split=st.sampled_from(["train", "val"]),
    classes=st.integers(2, 5),
)
def test_any_dataset_gets_the_same_verdicts_from_its_snapshot(project, changes, order, split, classes):
    def change(coco):
        coco["categories"] = [coco["categories"][row] for row in order]
        for row, fields in changes.items():
            annotation = coco["annotations"][row % len(coco["annotations"])]
            annotation.update(fields)
            for name in [name for name, value in fields.items() if value is None]:
                del annotation[name]

    path = project.data / f"coco/{split}.json"
    original = path.read_bytes()
    project.write("detcheck.toml", SETTINGS)
    project.edit_coco(split, change)
    configs = [
        project.config(f"num_classes: {classes}", "mask"),
        project.yacs(f"MODEL: {{ROI_HEADS: {{NUM_CLASSES: {classes}}}}}"),
    ]
    try:
        snapshot(project, *configs)
        for config in configs:
            assert_same_verdicts(detcheck.check(config), detcheck.check(config, data=False))
    finally:
        path.write_bytes(original)


def test_version_1_is_still_read_and_written(project, monkeypatch, tmp_path):
    """Never edit this file: it stands for those that users have committed."""
    configs = [f"sample_configs/{name}" for name in ("paddle/left_at_80.yml", "paddle/voc_label_case.yml")]
    configs.append("sample_configs/tfod/too_few_classes.config")
    configs.append(project.config("pretrain_weights: sample_configs/data/coco_head.pdparams", "rcnn"))
    shutil.copy(VERSION_1, LOCK)
    jsonschema.validate(json.loads(LOCK.read_bytes()), json.loads(schemas.text("lock")))
    with_data = detcheck.check(*configs)
    assert "stale-snapshot" not in rules(with_data)
    LOCK.unlink()
    snapshot(project, *configs)
    assert LOCK.read_bytes() == VERSION_1.read_bytes()
    move_project(monkeypatch, tmp_path)
    without_data = detcheck.check(*configs, data=False)
    assert_same_verdicts(with_data, without_data)
    assert {"head-mismatch", "too-few-classes", "too-many-classes"} <= {item.rule for item in without_data.findings}


def test_the_report_says_that_the_snapshot_was_used(project):
    config = project.config()
    snapshot(project, config)
    assert "the snapshot in detcheck.lock was used" in project.run(config, "--no-data")[1]
    document = json.loads(project.run(config, "--no-data", "--format=json")[1])
    jsonschema.validate(document, json.loads(schemas.text("report")))
    assert (document["coverage"]["snapshot"], document["coverage"]["checks"]["classes"]) == (True, "ran")
    assert not detcheck.check(config).uses_snapshot


def test_a_config_that_names_another_dataset_is_not_compared_with_the_old_one(project):
    snapshot(project, project.config())
    config = project.config("num_classes: 1\nTrainDataset: {anno_path: coco/train_nested_polygon.json}")
    report = detcheck.check(config, data=False)
    assert (rules(report), report.checks["classes"]) == (["incomplete-check"], "not-checked")
    assert "detcheck.lock has no entry for" in report.to_text()
    assert "stale-snapshot" in rules(detcheck.check(config))


def test_a_rule_that_needs_single_images_is_not_checked(project):
    config = project.config("num_classes: 3\nTrainDataset: {sample_num: 1}")
    snapshot(project, config)
    report = detcheck.check(config, data=False)
    assert (rules(report), report.is_incomplete) == (["incomplete-check"], True)


def test_a_label_list_that_has_changed_in_the_clone_is_not_replaced_by_the_old_one(project):
    config = project.config(model="voc")
    snapshot(project, config)
    labels = project.data / "voc/labels.txt"
    labels.write_bytes(labels.read_bytes().replace(b"\n", b"\r\n"))
    assert detcheck.check(config, data=False).checks["classes"] == "ran"
    labels.write_bytes(labels.read_bytes() + b"star\r\n")
    report = detcheck.check(project.config("num_classes: 5", "voc"), data=False)
    assert rules(report) == ["incomplete-check"]
    assert "labels.txt has changed" in report.to_text()


def with_folder(project, folder, classes):
    sections = "".join(f"{name}Dataset: {{dataset_dir: '{folder}'}}\n" for name in ("Train", "Eval", "Test"))
    return project.config(f"num_classes: {classes}\n{sections}")


@pytest.mark.parametrize("where", ["inside", "beside", "home", "relative", "mapped", "backslashes"])
def test_an_entry_is_found_from_another_clone(project, where, monkeypatch, tmp_path):
    real = {"inside": Path.cwd() / "data", "home": tmp_path / "home/data"}.get(where, tmp_path / "data")
    shutil.copytree(project.data, real)
    written = {"relative": "../data", "mapped": "/content/shapes", "backslashes": r"Q:\sets\shapes"}.get(where, real)
    options = ["--path-map", f"{written}={real}"] if where in ("mapped", "backslashes") else []
    snapshot(project, with_folder(project, written, 4), *options)
    text = LOCK.read_text("utf-8")
    assert tmp_path.name not in text and "content" not in text and ".png" not in text
    move_project(monkeypatch, tmp_path)
    assert rules(detcheck.check(with_folder(project, written, 3), data=False)) == ["too-few-classes"]
    assert rules(detcheck.check(with_folder(project, f"{written}2", 3), data=False)) == ["incomplete-check"]


@pytest.mark.parametrize("folder", ["os.path.dirname(os.path.abspath(__file__))", "os.path.expanduser('~')"])
def test_a_path_that_a_script_computes_is_found_from_another_clone(project, folder, monkeypatch, tmp_path):
    for parent in (Path.cwd(), tmp_path / "home"):
        shutil.copytree(project.data, parent / "data")
    script = f"""\
import os
from detectron2.config import get_cfg
from detectron2.data.datasets import register_coco_instances
from detectron2.engine import DefaultTrainer
top = {folder}
register_coco_instances("mine", {{}}, top + "/data/coco/train.json", top + "/data/images")
cfg = get_cfg()
cfg.DATASETS.TRAIN = ("mine",)
cfg.MODEL.ROI_HEADS.NUM_CLASSES = 2
DefaultTrainer(cfg).train()
"""
    snapshot(project, project.write("train.py", script))
    assert "#" not in LOCK.read_text("utf-8")
    move_project(monkeypatch, tmp_path)
    assert "too-few-classes" in rules(detcheck.check("train.py", data=False))


def test_a_built_in_dataset_is_found_without_its_environment_variable(project, monkeypatch, tmp_path):
    project.write(
        tmp_path / "sets/coco/annotations/instances_val2017.json", (project.data / "coco/val.json").read_bytes()
    )
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path / "sets"))
    config = project.yacs("DATASETS: {TRAIN: [coco_2017_val], TEST: []}\nMODEL: {ROI_HEADS: {NUM_CLASSES: 1}}")
    snapshot(project, config)
    monkeypatch.delenv("DETECTRON2_DATASETS")
    assert "too-few-classes" in rules(detcheck.check(config, data=False))


def test_the_lock_is_the_same_from_any_folder_and_after_a_new_save(project, monkeypatch):
    project.write("detcheck.toml", SETTINGS)
    snapshot(project)
    first = LOCK.read_bytes()
    path = project.data / "coco/train.json"
    coco = json.loads(path.read_bytes())
    for rows in (coco["images"], coco["annotations"]):
        random.Random(0).shuffle(rows)
    for annotation in coco["annotations"]:
        annotation["bbox"] = list(map(float, annotation["bbox"]))
    project.write(path, json.dumps({**coco, "info": {"year": 2030}}, indent=4, sort_keys=True).replace("\n", "\r\n"))
    assert "stale-snapshot" not in rules(detcheck.check())
    LOCK.unlink()
    monkeypatch.chdir("sample_configs/paddle")
    snapshot(project)
    assert Path("../../detcheck.lock").read_bytes() == first


@pytest.mark.parametrize("images", ["off", "auto", "decode"])
def test_the_depth_of_the_image_checks_does_not_make_it_stale(project, images):
    snapshot(project, "sample_configs/tfod/valid.config")
    assert rules(detcheck.check("sample_configs/tfod/valid.config", images=images)) == []


def test_line_endings_that_git_has_converted_are_kept(project):
    config = project.config()
    snapshot(project, config)
    converted = b"\xef\xbb\xbf" + LOCK.read_bytes().replace(b"\n", b"\r\n")
    LOCK.write_bytes(converted)
    assert rules(detcheck.check(config)) == []
    assert "has not changed" in snapshot(project, config)
    assert LOCK.read_bytes() == converted


@pytest.mark.parametrize(
    ("edit", "difference"),
    [
        (lambda coco: coco["categories"].append({"id": 9, "name": "星"}), 'it now has 5 categories, not 4 (new: "星")'),
        (lambda coco: coco["categories"][0].update(name="\ud83d"), "it now lists"),
        (lambda coco: coco["categories"].reverse(), "another order"),
        (lambda coco: coco["annotations"].pop(), "it now has 7 boxes, not 8"),
        (lambda coco: [row.pop("area") for row in coco["annotations"]], "the fields id, bbox, iscrowd and"),
        (lambda coco: coco["annotations"][0].update(bbox=[9, 10, 40, 40]), "boxes have moved"),
        (lambda coco: coco["annotations"][0].update(iscrowd=1), "other fields, flags or defects"),
    ],
)
def test_a_changed_dataset_is_a_warning_until_the_next_snapshot(project, edit, difference):
    config = project.config()
    snapshot(project, config)
    project.edit_coco("train", edit)
    [finding] = [finding for finding in detcheck.check(config).warnings if finding.rule == "stale-snapshot"]
    assert difference in finding.message
    assert "updated sample_configs/data/coco/train.json" in snapshot(project, config)
    assert "stale-snapshot" not in rules(detcheck.check(config))


def test_weights_for_evaluation_are_recorded_and_compared(project):
    config = project.config("weights: sample_configs/data/coco_head.pdparams", "rcnn")
    snapshot(project, config)
    assert rules(detcheck.check(config, mode="eval", data=False)) == ["head-mismatch"]
    other_model = project.write("yolo.yml", Path(project.config("weights: sample_configs/data/coco_head")).read_text())
    report = detcheck.check(other_model, mode="eval", data=False)
    assert (rules(report), report.checks["weights"]) == ([], "not-checked")
    project.replace(LOCK, json.loads(LOCK.read_bytes())["weights"][0]["checksum"], "0" * 16)
    assert "stale-snapshot" in rules(detcheck.check(other_model, mode="eval"))


def test_entries_stay_while_their_data_is_absent_and_go_when_no_config_uses_them(project):
    project.write("detcheck.toml", 'configs = ["*.yml"]')
    project.write("voc.yml", Path(project.config(model="voc")).read_text())
    project.config("pretrain_weights: sample_configs/data/coco_head.pdparams", "rcnn")
    snapshot(project)
    first = LOCK.read_bytes()
    for path in [*project.data.rglob("*.xml"), project.data / "coco/val.json", project.data / "coco_head.pdparams"]:
        path.unlink()
    assert "kept without reading sample_configs/data/voc/train.txt" in snapshot(project)
    snapshot(project, "mine.yml")
    project.write("voc.yml", "_BASE_: [unclosed")
    snapshot(project)
    assert LOCK.read_bytes() == first
    Path("voc.yml").unlink()
    assert "removed sample_configs/data/voc/train.txt" in snapshot(project)
    assert "voc" not in LOCK.read_text("utf-8") and "val.json" in LOCK.read_text("utf-8")


def test_without_any_data_no_lock_is_written(project):
    shutil.rmtree(project.data)
    status, _, errors = project.run("snapshot", project.config())
    assert (status, "train.json is missing" in errors, LOCK.exists()) == (2, True, False)


def duplicated(lock):
    return json.dumps({**lock, "datasets": lock["datasets"] * 2})


def with_huge_counts(lock):
    lock["datasets"][0]["images"] = [{"count": 90_000_000}] * 2
    return json.dumps(lock)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda _: "", "is not valid JSON"),
        (lambda _: b"\x80\xff\x00\x01", "is not valid JSON"),
        (lambda _: "[" * 200_000, "is not valid JSON"),
        (lambda _: "[]", "is not a valid snapshot"),
        (lambda _: '{\n<<<<<<< HEAD\n"version": 1\n=======\n>>>>>>> main\n}', "has a merge conflict at line 2"),
        (lambda _: '{"version": 2, "other": []}', "has version 2, and this detcheck reads up to 1; upgrade"),
        (lambda _: " " * 20_000_001, "is larger than the limit"),
        (lambda lock: json.dumps(lock).replace('"count": 4', '"count": -4'), "$.datasets[0].images[0].count"),
        (duplicated, "train.json twice"),
        (with_huge_counts, "more than the limit of 100,000,000"),
    ],
)
def test_a_lock_that_cannot_be_used_is_an_error_and_is_not_replaced(project, damage, message):
    config = project.config()
    snapshot(project, config)
    project.write(LOCK, damage(json.loads(LOCK.read_bytes())))
    damaged = LOCK.read_bytes()
    for arguments in (["--no-data"], ["check"], ["snapshot"]):
        status, _, errors = project.run(*arguments, config)
        assert (status, message in errors) == (2, True), errors
    assert LOCK.read_bytes() == damaged


def test_what_a_later_release_adds_is_ignored(project):
    config = project.config("num_classes: 1")
    snapshot(project, config)
    project.replace(LOCK, '"traits": [', '"more": 1, "traits": ["from-the-future", ')
    assert rules(detcheck.check(config, data=False)) == ["too-few-classes"]


def test_a_changed_lock_has_all_configs_checked(project):
    project.write("detcheck.toml", 'configs = ["*.yml"]')
    project.config("num_classes: 1")
    snapshot(project)
    status, output, _ = project.run("--changed", "--no-data", LOCK)
    assert (status, "too-few-classes" in output) == (1, True)


@pytest.mark.parametrize(
    ("removed", "uses_snapshot"), [("", False), ("coco", True), ("images", True), ("images/*", True)]
)
def test_auto_reads_the_data_only_where_it_is(project, removed, uses_snapshot):
    config = project.config("num_classes: 1")
    snapshot(project, config)
    for path in project.data.glob(removed) if removed else ():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    report = detcheck.check(config, data="auto")
    assert (rules(report), report.uses_snapshot) == (["too-few-classes"], uses_snapshot)


def test_auto_uses_annotations_that_have_changed_although_their_images_are_absent(project):
    config = project.config()
    snapshot(project, config)
    shutil.rmtree(project.data / "images")

    def add_class(coco):
        coco["categories"].append({"id": 5, "name": "star"})
        coco["annotations"][0]["category_id"] = 5

    for split in ("train", "val"):
        project.edit_coco(split, add_class)
    report = detcheck.check(config, data="auto")
    assert not report.broke_down
    assert {"stale-snapshot", "too-few-classes"} <= set(rules(report))
    assert detcheck.check(project.config("num_classes: 5"), data="auto").passes()


@pytest.mark.parametrize("count", [3, 80])
def test_fix_does_not_follow_a_snapshot_which_may_be_old(project, count):
    config = project.config(f"num_classes: {count}")
    snapshot(project, config)
    assert "if the data has changed, run `detcheck snapshot`" in project.run(config, "--no-data", "--fix")[1]
    assert f"num_classes: {count}" in Path(config).read_text("utf-8")


def test_auto_does_not_take_a_wrong_path_for_absent_data(project):
    snapshot(project, project.config())
    assert rules(detcheck.check(with_folder(project, "nowhere", 4), data="auto")) == ["missing-dataset"]
    LOCK.unlink()
    config = project.config("EvalDataset: {anno_path: nothing.json}")
    assert rules(detcheck.check(config, data="auto")) == ["missing-dataset"]


def test_the_test_of_init_works_in_a_clone_without_the_data(project, monkeypatch, tmp_path):
    def run_pytest():
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "tests"]
        return subprocess.run(command, capture_output=True, text=True, env={**os.environ, "PYTHONPATH": paths})

    project.write("detcheck.toml", 'configs = ["mine.yml"]')
    project.config()
    assert "created detcheck.lock" in project.run("init")[1]
    move_project(monkeypatch, tmp_path)
    passed = run_pytest()
    assert (passed.returncode, "the snapshot in detcheck.lock was used" in passed.stdout) == (0, True), passed.stdout
    project.config("num_classes: 1")
    assert "too-few-classes" in run_pytest().stdout
    LOCK.unlink()
    assert detcheck.check(data="auto").passes()


@pytest.mark.parametrize("names", ["[a]", "[a, b, c]", "[a, b, c, d]", "[a, a, c, d]", "[a, b, c, d, e]"])
def test_yolo_names_that_change_after_the_snapshot_are_compared_with_the_labels(project, names):
    def write(listed):
        text = f"train: images/train\nval: images/val\nnames: {listed}\n"
        return project.write("sample_configs/ultralytics/mine.yaml", text)

    snapshot(project, write("[w, x, y, z]"))
    with_data = detcheck.check(write(names))
    for folder in ("images", "labels"):
        shutil.rmtree(f"sample_configs/ultralytics/{folder}")
    without_data = detcheck.check(write(names), data=False)
    assert rules(without_data) == rules(with_data)
    assert without_data.passes() == with_data.passes()
    assert bool({"unlisted-category", "empty-split"} & set(rules(without_data))) == ("d" not in names)


@pytest.mark.parametrize(
    ("values", "expected"),
    [([0, 1, 2, 255], []), ([0, 1, 2, 77], ["invalid-label-value"]), ([255], ["invalid-label-value"])],
)
def test_the_values_of_label_images_are_recorded(project, values, expected):
    segmentation.write_datasets()
    text = segmentation.HEADER + segmentation.SEMANTIC + "cfg.SOLVER.IMS_PER_BATCH = 1\n" + segmentation.TRAIN
    script = project.write("train.py", text)
    snapshot(project, script)
    segmentation.save(segmentation.stripes(values), names=["2"])
    assert ("stale-snapshot" in rules(detcheck.check(script))) == bool(expected)
    snapshot(project, script)
    jsonschema.validate(json.loads(LOCK.read_bytes()), json.loads(schemas.text("lock")))
    with_data = detcheck.check(script)
    shutil.rmtree("stuff")
    without_data = detcheck.check(script, data=False)
    assert rules(without_data) == rules(with_data)
    assert [rule for rule in rules(without_data) if "label" in rule] == expected
    assert without_data.checks["classes"] == "ran"
