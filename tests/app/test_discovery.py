import json
import os
import re
from pathlib import Path

import pytest

import detcheck
from detcheck.app.check import Checker
from detcheck.app.options import Options
from detcheck.app.session import Session
from detcheck.app.settings import find_settings
from detcheck.cli.watch import Watched
from detcheck.fix.diff import patch_lines
from detcheck.fix.editors.files import TextFile

PADDLE = Path("sample_configs/paddle/valid.yml")
YACS = Path("sample_configs/detectron2/valid.yaml")
PIPELINE = Path("sample_configs/tfod/valid.config")
SETUP = """\
from detectron2.config import get_cfg
from detectron2.engine import DefaultTrainer
class Trainer(DefaultTrainer):
    pass
def make():
    cfg = get_cfg()
    cfg.merge_from_file("sample_configs/detectron2/valid.yaml")
    return cfg
"""
RUN = "import setup\ndef main():\n    setup.Trainer(setup.make()).train()"


def including(base):
    return f"_BASE_: ['{Path(base).absolute().as_posix()}']\n"


def link(path, target):
    Path(path).symlink_to(target)


def test_a_folder_that_cannot_be_listed_is_not_checked(project, monkeypatch):
    project.write("configs/locked/other.yml", "")
    project.write("configs/mine.yml", "_BASE_: [../sample_configs/paddle/valid.yml]")
    scandir = os.scandir

    def failing(path):  # a mode would not stop root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", failing)
    (skipped,) = detcheck.check("configs").skipped
    assert (skipped.config, "Permission denied" in skipped.reason) == (os.path.join("configs", "locked"), True)


def checked(*paths, **options):
    return sorted(Path(path).as_posix() for path in detcheck.check(*paths, data=False, **options).configs)


def skipped_files(*paths, **options):
    report = detcheck.check(*paths, data=False, **options)
    return {Path(item.config).as_posix(): item for item in report.skipped if item.config not in report.configs}


@pytest.fixture
def mine(project):
    """A folder with one valid config."""
    project.write("mine/good.yml", including(PADDLE))
    return Path("mine")


@pytest.mark.parametrize(
    ("folder", "marker"),
    [
        (".hidden", None),
        ("lib/site-packages/pkg", None),
        ("lib/dist-packages", None),
        ("node_modules/pkg", None),
        ("env/share", "env/pyvenv.cfg"),
        ("conda/share", "conda/conda-meta/history"),
        ("old", None),
    ],
)
def test_every_command_leaves_out_the_same_folders(project, mine, folder, marker):
    project.write("detcheck.toml", 'exclude = ["mine/old", "sample_configs"]')
    other = project.write(mine / folder / "other.yml", including(mine / "good.yml"))
    if marker:
        project.write(mine / marker, "")
    assert checked("mine") == checked() == ["mine/good.yml"]
    assert checked(other, "mine/good.yml", changed=True) == ["mine/good.yml"]
    assert checked(other) == [Path(other).as_posix()]
    assert not [path for path in Watched.of(["mine"], Session(), find_settings().excludes).folders() if folder in path]
    project.write("detcheck.toml", 'configs = ["mine/**/*.yml"]\nexclude = ["mine/old"]')
    assert checked() == ["mine/good.yml"]


def test_a_named_folder_is_searched_though_it_is_excluded_or_an_environment(project, mine):
    project.write("detcheck.toml", 'exclude = ["mine"]')
    project.write("mine/pyvenv.cfg", "")
    assert checked("mine") == ["mine/good.yml"]


def test_links_are_followed_once_and_never_up_or_into_packages(project, mine):
    project.write("outside/linked.yml", including(PADDLE))
    project.write("site-packages/pkg/installed.yml", including(PADDLE))
    project.write("mine/real/own.yml", including(PADDLE))
    links = {"a": "real", "b": "../outside", "c": "../outside", "up": "..", "pkg": "../site-packages/pkg"}
    for name, target in links.items():
        link(mine / name, target)
    link("outside/back", "../mine")
    assert checked("mine") == ["mine/b/linked.yml", "mine/good.yml", "mine/real/own.yml"]


@pytest.mark.parametrize("name", ["a.yml", "train.py", "a.config", "a.ipynb", "configs"])
def test_a_broken_link_is_listed(project, mine, name):
    link(mine / name, "nowhere")
    assert "broken link to nowhere" in skipped_files("mine")[f"mine/{name}"].reason
    assert "broken link" in project.run(mine / name)[2]
    if "." in name:
        assert "broken link" in skipped_files(mine / name, changed=True)[f"mine/{name}"].reason


def test_the_limit_on_folders_is_reported(project, mine, monkeypatch):
    project.write("mine/deep/other.yml", including(PADDLE))
    monkeypatch.setattr("detcheck.utils.walk.MAX_FOLDERS", 1)
    assert "of its folders were searched" in skipped_files("mine")["mine"].reason


@pytest.mark.parametrize(
    ("script", "modules"),
    [
        ("from setup import Trainer, make\nTrainer(make()).train()", {"setup.py": SETUP}),
        ("import os, setup as s\nif __name__ == '__main__':\n    s.Trainer(s.make()).train()", {"setup.py": SETUP}),
        ("from run import main\nmain()", {"setup.py": SETUP, "run.py": RUN}),
        (
            "from pkg import (\n    Trainer,\n    make,\n)\nTrainer(make()).train()",
            {"pkg/setup.py": SETUP, "pkg/__init__.py": "from .setup import Trainer, make"},
        ),
    ],
)
def test_a_script_that_imports_its_cfg_and_trainer_is_checked(project, script, modules):
    for name, text in {"train.py": script, **modules}.items():
        project.write(f"mine/{name}", text)
    assert checked("mine") == checked("mine/train.py", changed=True) == ["mine/train.py"]
    assert not skipped_files("mine")


def test_unrelated_python_files_get_no_line(project, mine):
    project.write("mine/train.py", SETUP + "Trainer(make()).train()")
    project.write("mine/pkg/__init__.py", "from .setup import make\nfrom .util import size")
    project.write("mine/pkg/setup.py", "from train import make")
    project.write("mine/pkg/util.py", "size = 1")
    project.write("mine/tool.py", "from pkg import size\nprint(size)")
    project.write("mine/layer.py", "class A(B):\n    def get_config(self):\n        return super().get_config()")
    project.write("mine/plot.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": "print(1)"}]}))
    project.write("mine/nuget.config", "<configuration/>".encode("utf-16"))
    assert checked("mine") == ["mine/good.yml", "mine/train.py"]
    assert not skipped_files("mine")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
@pytest.mark.parametrize("sample", [PADDLE, YACS, PIPELINE, None])
def test_a_config_in_utf_16_is_an_error(project, mine, sample, encoding):
    text = sample.read_text() if sample else SETUP
    path = project.write(mine / f"wide{sample.suffix if sample else '.py'}", text.encode(encoding))
    for report in (detcheck.check("mine", data=False), detcheck.check(path, data=False, changed=True)):
        (finding,) = report.errors
        assert (finding.rule, finding.place.path) == ("unreadable-config", path)
        assert "UTF-8" in finding.fix or encoding == "utf-16-be"  # that one has no byte order mark


@pytest.mark.parametrize("name", ["A.YML", "B.Yaml", "C.CONFIG", "D.PY", "E.IPYNB"])
def test_a_suffix_may_be_in_any_case(project, mine, name):
    script = SETUP + "Trainer(make()).train()"
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": script}]})
    texts = {"A": including(PADDLE), "B": YACS.read_text(), "C": PIPELINE.read_text(), "D": script, "E": notebook}
    project.write("detcheck.toml", "")
    path = project.write(mine / name, texts[name[0]])
    for report in (detcheck.check(data=False), detcheck.check(path, data=False, changed=True)):
        assert path in report.frameworks


def test_a_notebook_that_does_not_parse(project, mine):
    project.write("mine/empty.ipynb", "")
    project.write("mine/cut.ipynb", '{"cells": [{"cell_type": "code", "source": "cfg = get_cfg()')
    assert list(skipped_files("mine")) == ["mine/empty.ipynb"]
    assert [Path(item.place.path).name for item in detcheck.check("mine", data=False).errors] == ["cut.ipynb"]


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("yolo.yaml", "nc: 1\nbackbone: []\nhead: []", "describes a model"),
        ("prune.yml", "slim: Pruner\nPruner: {criterion: fpgm}", "slim config"),
    ],
)
def test_a_config_of_an_unsupported_kind_is_listed(project, mine, name, text, reason):
    path = project.write(mine / name, text)
    assert reason in skipped_files("mine")[f"mine/{name}"].reason
    assert reason in skipped_files(path, changed=True)[f"mine/{name}"].reason
    assert reason in Checker(Options(), Session()).why_not_checked(path).reason
    assert reason in project.run(path)[2]


@pytest.mark.parametrize(
    ("name", "extra", "is_a_run"),
    [
        ("Base-Net.yaml", "", False),
        ("_base_/net.yaml", "", False),
        ("base.yaml", "OUTPUT_DIR: out", True),
        ("baseline.yaml", "", True),
        ("net_1x.yaml", "", True),
    ],
)
def test_a_base_is_checked_alone_only_if_it_is_standalone(project, name, extra, is_a_run):
    base = project.write(f"mine/{name}", YACS.read_text().replace("IMS_PER_BATCH: 2", "IMS_PER_BATCH: 0") + extra)
    project.write("mine/child.yaml", f"_BASE_: {name}\nSOLVER: {{IMS_PER_BATCH: 2}}")
    assert bool(detcheck.check("mine", data=False).errors) == is_a_run
    assert bool(detcheck.check(base, data=False, changed=True).errors) == is_a_run
    assert Checker(Options(), Session()).is_training_config(base) == is_a_run
    assert not skipped_files("mine")
    assert detcheck.check(base, data=False).errors


def test_a_base_of_configs_in_another_folder_is_listed(project, mine):
    project.write("mine/Base.yaml", YACS.read_text().replace("IMS_PER_BATCH: 2", "IMS_PER_BATCH: 0"))
    assert "mine/Base.yaml" in checked("mine")
    project.write("child.yaml", "_BASE_: mine/Base.yaml")
    assert skipped_files("mine")["mine/Base.yaml"].step == "check a config that includes it"


@pytest.mark.parametrize("beside", ["checkpoint/ckpt-0.index", "model.ckpt.index", "../protos/pipeline.proto"])
def test_an_unedited_download_is_not_the_users_config(project, mine, beside):
    template = re.sub(r'((?:input|label_map)_path: )"[^"]*"', r'\1"PATH_TO_BE_CONFIGURED"', PIPELINE.read_text())
    path = project.write("mine/zoo/model/pipeline.config", template)
    assert "mine/zoo/model/pipeline.config" in checked("mine")
    project.write(f"mine/zoo/model/{beside}", "")
    assert "unedited" in skipped_files("mine")["mine/zoo/model/pipeline.config"].reason
    assert detcheck.check(path).errors
    project.replace(path, "PATH_TO_BE_CONFIGURED", "labels.pbtxt")
    assert "mine/zoo/model/pipeline.config" in checked("mine")


def test_the_odd_samples_of_the_object_detection_api_are_not_the_users_configs(project, mine):
    project.write("mine/api/protos/pipeline.proto", "")
    misspelled = re.sub(r'((?:input|label_map)_path: )"[^"]*"', r'\1"PATH_TO_BEE_CONFIGURED"', PIPELINE.read_text())
    project.write("mine/api/configs/d7.config", misspelled)
    project.write("mine/api/tpu_exporters/testdata/ssd/export.config", "model { ssd { num_classes: 2 } }")
    skipped = skipped_files("mine")
    assert "unedited sample" in skipped["mine/api/configs/d7.config"].reason
    assert "test file" in skipped["mine/api/tpu_exporters/testdata/ssd/export.config"].reason


def test_code_in_an_environment_does_not_excuse_an_unknown_key(project):
    project.write("env/pyvenv.cfg", "")
    project.write("env/bin/tool.py", "cfg.SOLVER.MAX_ITERS")
    project.expect_yacs("error unknown-key", "SOLVER: {MAX_ITERS: 5}")


@pytest.mark.parametrize("option", ["--fix", "--diff"])
@pytest.mark.parametrize(
    ("folder", "reason"),
    [("lib/site-packages/pkg", "an installed file"), ("env/share", "an installed file"), ("old", "excludes")],
)
def test_fix_leaves_a_file_that_is_not_the_projects(project, option, folder, reason):
    project.write("detcheck.toml", 'exclude = ["old"]')
    project.write("env/pyvenv.cfg", "")
    text = including(PADDLE) + "save_dirr: out\n"
    path = project.write(f"{folder}/other.yml", text)
    for named in (path, project.write("mine.yml", including(path))):
        _, output, told = project.run(named, option)
        assert reason in told
        assert "+++" not in output
        assert Path(path).read_text() == text


@pytest.mark.parametrize("start", ["work", "elsewhere"])
def test_fix_does_not_follow_a_link_out_of_the_project(project, mine, monkeypatch, start):
    text = including(PADDLE) + "save_dirr: out\n"
    outside = Path(project.write("../other/configs/theirs.yml", text)).resolve()
    Path("../other/.git").mkdir()
    link("mine/linked", outside.parent.parent)
    link("mine/file.yml", outside)
    folder = mine.absolute()
    Path("..", start).mkdir(exist_ok=True)
    monkeypatch.chdir(Path("..", start))
    assert "a link leads out of the project" in project.run(folder, "--no-data", "--fix")[2]
    assert outside.read_text() == text
    project.run(outside, "--no-data", "--fix")
    assert "save_dir:" in outside.read_text()


def test_a_project_inside_an_environment_is_fixed(project):
    project.write("../pyvenv.cfg", "")
    assert project.run(project.config("num_classes: 1"), "--fix")[0] == 0


def test_diff_names_a_file_on_another_drive(project, monkeypatch):
    path = project.config("num_classes: 1")
    file = TextFile.read(path)
    file.text += "epoch: 1\n"

    def on_another_drive(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    with monkeypatch.context() as patched:
        patched.setattr(os.path, "relpath", on_another_drive)
        header = next(patch_lines(file))
    assert header.strip() == "--- a/" + "/".join(Path(path).resolve().parts[1:])


def test_a_label_map_with_no_break_spaces_is_found(project, mine):
    project.write("mine/labels.pbtxt", "item\xa0{\n\xa0\xa0id: 1\n\xa0\xa0name: 'cat'\n}")
    assert "mine/labels.pbtxt" in checked("mine")


def test_a_named_fragment_is_told_the_step(project):
    assert "check a config that includes it" in project.run(project.write("part.yml", "epoch: 3"))[2]


def test_a_no_break_space_in_a_detectron2_value(project):
    report = detcheck.check(project.yacs("OUTPUT_DIR: \xa0out"), data=False)
    assert [finding.rule for finding in report.findings] == ["lookalike-space"]


def test_when_nothing_is_checked_the_most_common_step_is_named(project):
    for name in "ab":
        project.write(f"mine/{name}.yml", "services: {}")
    for name in "xyz":
        project.write(f"mine/{name}.py", "_base_ = 'mmdet::retinanet/retinanet_r50_fpn_1x_coco.py'\nmodel = dict()")
    status, _, message = project.run("mine", "--no-data")
    assert status == 2
    assert "pass --python" in message
