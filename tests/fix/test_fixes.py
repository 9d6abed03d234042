import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import detcheck
from detcheck.config.nodes import tree
from detcheck.core.edit import Assign, Rename
from detcheck.core.place import Place
from detcheck.core.setting import Setting
from detcheck.fix.editors import EditError
from detcheck.fix.editors.protobuf import ProtobufEditor
from detcheck.fix.editors.python import PythonEditor
from detcheck.fix.editors.yaml import YamlEditor

SHAPES = "dataset_dir: sample_configs/data, image_dir: images, anno_path: coco/train.json"


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def fixed(project, path, *options):
    """The text of the config after --fix, which may change no other file."""
    before = files()
    _, _, told = project.run(path, "--fix", *options)
    after = files()
    assert {name for name in after if after[name] != before.get(name)} <= {Path(path)}, told
    return after[Path(path)].decode()


def own_lines(text):
    return text.partition("\n")[2].removesuffix("\n")


@pytest.mark.parametrize(
    ("model", "before", "after"),
    [
        ("yolo", "num_classes:   80  # 类别: 80", "num_classes:   4  # 类别: 80"),
        (
            "yolo",
            "num_classes: &n 1\nYOLOv3Head: {num_classes: *n}",
            "num_classes: &n 4\nYOLOv3Head: {num_classes: *n}",
        ),
        ("yolo", "num_classes: '2'", "num_classes: 4"),
        ("yolo", "num_clases: 5", "num_classes: 4"),
        ("yolo", "'epoh': 3  # long", "'epoh': 3  # long".replace("epoh", "epoch")),
        ("yolo", "TrainReader: {batchsize: 2}", "TrainReader: {batch_size: 2}"),
        ("yolo", "TrainDataset:\n  anno_pth: coco/train.json", "TrainDataset:\n  anno_path: coco/train.json"),
        ("yolo", "TrainDataset: {name: COCODatSet}", "TrainDataset: {name: COCODataSet}"),
        (
            "yolo",
            f"TrainDataset: !COCODataSet {{{SHAPES}, dat_fields: [image, is_crowd, gt_class, gt_bbox]}}",
            f"TrainDataset: !COCODataSet {{{SHAPES}, data_fields: [image, is_crowd, gt_class, gt_bbox]}}",
        ),
        ("yolo", 'metric: "coco"', 'metric: "COCO"'),
        ("yolo", "LearningRate: {base_lr: 1e-15}", "LearningRate: {base_lr: 1.0e-15}"),
        ("yolo", "OptimizerBuilder: {optimizer: {type: Momentun}}", "OptimizerBuilder: {optimizer: {type: Momentum}}"),
        (
            "yolo",
            "TrainDataset:\n  data_fields: ['image', 'gt_box',  # boxes\n    ]",
            "TrainDataset:\n  data_fields: ['image', 'gt_bbox', 'gt_class',  # boxes\n    ]",
        ),
        (
            "mask",
            "TrainDataset:\n  data_fields:\n  - image\n  - gt_bbox\n  - gt_class  # z\n\n# a\nepoch: 2",
            "TrainDataset:\n  data_fields:\n  - image\n  - gt_bbox\n  - gt_class  # z\n  - gt_poly\n\n# a\nepoch: 2",
        ),
        (
            "yolo",
            f"TrainDataset: !COCODataSet {{{SHAPES}}}",
            f"TrainDataset: !COCODataSet {{{SHAPES}, data_fields: [image, gt_bbox, gt_class]}}",
        ),
    ],
)
def test_an_edit_changes_only_what_is_wrong(project, model, before, after):
    assert own_lines(fixed(project, project.config(before, model))) == after
    assert not detcheck.check("mine.yml").findings


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", [True, False])
def test_a_shared_base_is_overridden_in_the_files_own_style(project, mark, newline, last):
    project.replace(project.bases / "shapes_coco.yml", "num_classes: 4", "num_classes: 80")
    project.replace(project.bases / "shapes_coco.yml", "gt_class, ", "")
    text = Path(project.config("# 头盔\nTrainDataset:\n    sample_num: -1  # all")).read_text("utf-8").strip()
    project.write("mine.yml", mark + (text + "\n" * last).replace("\n", newline))
    text += "\n    data_fields: [image, gt_bbox, is_crowd, gt_class]\nnum_classes: 4" + "\n" * last
    assert fixed(project, "mine.yml") == mark + text.replace("\n", newline)


def test_a_tagged_section_of_a_base_is_overridden_as_a_whole(project):
    project.write(project.bases / "polygons.yml", f"TrainDataset: !COCODataSet {{{SHAPES}, data_fields: [image]}}")
    assert "TrainDataset: !COCODataSet\n  dataset_dir" in fixed(project, project.config(model="mask"))
    assert not detcheck.check("mine.yml").findings


def test_a_key_is_corrected_in_a_base_only_if_no_other_config_has_it(project):
    base = Path(project.write(project.bases / "polygons.yml", "epoh: 3"))
    other = project.write("other.yml", f"_BASE_: [{base.as_posix()}]")
    assert "which other configs may share" in project.run(project.config(model="mask"), "--fix")[2]
    assert base.read_text() == "epoh: 3"
    os.remove(other)
    project.run("mine.yml", "--fix")
    assert base.read_text() == "epoch: 3"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("MODEL: {ROI_HEADS: {NUM_CLASSES: 3}}", "MODEL: {ROI_HEADS: {NUM_CLASSES: 4}}"),
        (
            "MODEL:\n  META_ARCHITECTURE: RetinaNet\n  RETINANET: {IN_FEATURES: [p3, p4, p5]}\nSEED: 1",
            "MODEL:\n  META_ARCHITECTURE: RetinaNet\n  RETINANET: {IN_FEATURES: [p3, p4, p5], NUM_CLASSES: 4}\nSEED: 1",
        ),
    ],
)
def test_detectron2_yaml(project, before, after):
    datasets = [f"--dataset={name}={file},{folder}" for name, (file, folder) in project.datasets.items()]
    assert own_lines(fixed(project, project.yacs(before), *datasets)) == after


def test_a_config_that_is_a_base_too_is_corrected_once(project):
    project.write("heir.yml", f"_BASE_: [{project.config('num_classes: 1')}]\n")
    assert "also affect 1 file outside this check: heir.yml" in project.run("mine.yml", "--fix")[2]
    project.config("num_classes: 1")
    assert fixed(project, "mine.yml", "heir.yml").endswith("num_classes: 4\n")


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("", ["-o", "num_classes=1"], "set on the command line"),
        ("epoch: 2\nepoh: 3", [], "epoch is set there too"),
        ("weights1: a\nweights2: b", [], ""),
        ("num_classes: &n 2\nworker_num: *n", [], "through an alias"),
        ("num_classes: 1", ["--mode", "eval"], ""),
        ("num_classes: 1  # detcheck: ignore[too-few-classes]", [], ""),
    ],
)
def test_what_has_no_safe_edit_is_left(project, text, options, reason):
    project.config(text)
    before = files()
    assert reason in project.run("mine.yml", "--fix", *options)[2]
    assert files() == before


def test_the_count_is_left_where_the_splits_disagree(project):
    project.edit_coco("train", lambda coco: coco["categories"].append({"id": 9, "name": "star"}))
    assert own_lines(fixed(project, project.config("num_classes: 1"))) == "num_classes: 1"


def test_the_count_is_not_lowered_under_a_head_that_is_resumed(project):
    before = Path(project.config("num_classes: 80", "rcnn")).read_text()
    _, output, _ = project.run("--fix", "--", "train.py", "-c", "mine.yml", "-r", project.data / "coco_head.pdparams")
    assert "too-many-classes" in output
    assert Path("mine.yml").read_text() == before


def test_an_edit_that_does_not_help_is_reverted(project):
    project.write("overlay.yml", "slim: Pruner\nnum_classes: 2")
    before = Path(project.config("epoh: 3")).read_text()
    _, _, told = project.run("--fix", "--", "train.py", "-c", "mine.yml", "--slim_config", "overlay.yml")
    assert "reverted" in told
    assert Path("mine.yml").read_text() == before.replace("epoh", "epoch")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_diff_writes_nothing_and_is_the_patch_that_fix_applies(project):
    text = Path(project.config("num_classes: 1\nepoh: 3")).read_text().strip().replace("\n", "\r\n")
    project.write("mine.yml", text)
    status, patch, _ = project.run("mine.yml", "--diff")
    assert (status, Path("mine.yml").read_bytes().decode()) == (1, text)
    expected = fixed(project, "mine.yml")
    project.write("mine.yml", text)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch.encode(), check=True)
    assert Path("mine.yml").read_bytes().decode() == expected != text


@pytest.mark.skipif(os.name == "nt", reason="needs links, git, patch and names that Windows forbids")
@pytest.mark.parametrize("tool", [["git", "apply"], ["patch", "-p1"]])
@pytest.mark.parametrize("name", ["my 配置.yml", "a\n::error::\tb.yml", 'a"\\b.yml'])
def test_the_patch_names_the_file_behind_a_link_whatever_it_is_called(project, tool, name):
    os.rename(project.config("num_classes: 1"), name)
    Path("link.yml").symlink_to(name)
    subprocess.run(tool, input=project.run("link.yml", "--diff")[1].encode(), check=True)
    assert own_lines(Path(name).read_text()) == "num_classes: 4"


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_link_and_a_mode_are_kept(project):
    Path("link.yml").symlink_to(project.config("num_classes: 1"))
    os.chmod("mine.yml", 0o640)
    assert project.run("link.yml", "--fix")[0] == 0
    assert Path("link.yml").is_symlink()
    assert os.stat("mine.yml").st_mode & 0o777 == 0o640


@pytest.mark.parametrize("obstacle", ["read-only", "full disk"])
def test_a_write_that_fails_loses_nothing(project, monkeypatch, obstacle):
    def full(_):
        raise OSError(28, "No space left on device")

    project.config("num_classes: 1")
    before = files()
    os.chmod("mine.yml", 0o444) if obstacle == "read-only" else monkeypatch.setattr(os, "fsync", full)
    status, _, told = project.run("mine.yml", "--fix")
    assert (status, files()) == (1, before)
    assert told.startswith("not fixed: mine.yml:2:14")


def assign(text, old, new):
    """The place is marked with a ^."""
    before = text[: text.index("^")]
    place = Place("file", before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1)
    return text.replace("^", ""), Rename(place, *old) if isinstance(old, tuple) else Assign(
        Setting("x", old, place), new
    )


@pytest.mark.parametrize(
    ("kind", "text", "old", "new", "expected"),
    [
        (PythonEditor, "a = 1\r\n名 = '名'; cfg.N = ^3  # 3\r\n", 3, 14, "a = 1\r\n名 = '名'; cfg.N = 14  # 3\r\n"),
        (PythonEditor, "cfg.TRAIN = (^'a')", "a", ("a",), "cfg.TRAIN = ('a',)"),
        (PythonEditor, "^cfg.SOLVER.BASE_RL = BASE_RL", ("BASE_RL", "BASE_LR"), None, "cfg.SOLVER.BASE_LR = BASE_RL"),
        (PythonEditor, "cfg.N = cfg.BATCH = ^3", 3, 4, None),
        (PythonEditor, "cfg.A.LR = 1\n^cfg.A.RL = 2", ("RL", "LR"), None, None),
        (PythonEditor, "cfg.B.LR = 1\n^cfg.A.RL = 2", ("RL", "LR"), None, "cfg.B.LR = 1\ncfg.A.LR = 2"),
        (PythonEditor, "f(size=1,\n  ^sise=2)", ("sise", "size"), None, None),
        (PythonEditor, "f(g(size=1), ^sise=2)", ("sise", "size"), None, "f(g(size=1), size=2)"),
        (ProtobufEditor, "a { ^sise: 1 b { } size: 2 }", ("sise", "size"), None, None),
        (
            ProtobufEditor,
            "a <size: 1> ^sise: 'size' # size",
            ("sise", "size"),
            None,
            "a <size: 1> size: 'size' # size",
        ),
        (PythonEditor, "cfg.N = ^3 + 0", 3, 4, None),
        (PythonEditor, "cfg.N = ^len(names)", 3, 4, None),
        (PythonEditor, "cfg.N = ^5", 3, 4, None),
        (ProtobufEditor, "ssd {num_classes:^90} # 90", 90, 3, "ssd {num_classes:3} # 90"),
        (ProtobufEditor, "type: ^'a' x: 'a'", "a", "b", "type: 'b' x: 'a'"),
        (ProtobufEditor, "masks: ^False", False, True, "masks: true"),
        (ProtobufEditor, "^num_clases: 3", ("num_clases", "num_classes"), None, "num_classes: 3"),
        (ProtobufEditor, "^ssd {}", 0, 3, None),
    ],
)
def test_literals(kind, text, old, new, expected):
    def edited(text, edit):
        editor = kind(text)
        editor.edit(edit)
        return editor.result()

    if expected is None:
        with pytest.raises(EditError):
            edited(*assign(text, old, new))
    else:
        assert edited(*assign(text, old, new)) == expected


KEYS = st.sampled_from("abcd")
LEAVES = st.none() | st.integers(0, 9) | st.text("x: #\n名", max_size=4)
MAPPINGS = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=8)


@given(
    st.dictionaries(KEYS, MAPPINGS, min_size=1),
    st.lists(KEYS, max_size=2),
    st.sampled_from([True, False, None]),
    st.sampled_from([None, "|", '"']),
)
def test_a_key_can_be_added_to_any_layout(data, sections, flow, style):
    text = yaml.safe_dump(data, default_flow_style=flow, default_style=style, allow_unicode=True)
    parent, route = data, []
    for key in sections:
        if isinstance(parent.setdefault(key, {}), dict):
            parent, route = parent[key], [*route, key]
    parent["new"] = [1]
    editor = YamlEditor(text, "file")
    editor.assign((*route, "new"), tree([1], Place("")))
    edited = editor.result()
    assert yaml.safe_load(edited) == data
    remaining = iter(edited)
    assert all(character in remaining for character in text)
