"""`yolo` commands that a script or a notebook starts."""

import json

import pytest

import detcheck

TYPO = "train data=data.yaml epoch=3"


def script(yolo, code):
    return yolo.write("start.py", f"import os, subprocess, sys\nsize = os.urandom(1)[0]\n{code}\n")


def notebook(yolo, *cells):
    content = {"cells": [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]}
    return yolo.write("start.ipynb", json.dumps(content, indent=1))


def rules_in_folder(path):
    report = detcheck.check(".")
    assert not report.broke_down, report.to_text()
    return [finding.rule for finding in report.findings if finding.place.path == path]


@pytest.mark.parametrize(
    "code",
    [
        f"os.system('yolo {TYPO}')",
        f"get_ipython().system('yolo {TYPO}')",
        f"get_ipython().system(f'yolo {TYPO} imgsz={{size}}')",
        f"command = f'yolo {TYPO} imgsz={{size}}'\nsubprocess.run(command, shell=True)",
        f"subprocess.check_call({['yolo', *TYPO.split()]})",
        "subprocess.Popen([\n    'yolo',\n    'train',\n    'data=data.yaml',\n    f'epoch={size}',\n])",
        f"subprocess.run('yolo {TYPO}'.split())",
        f"os.system('CUDA_VISIBLE_DEVICES=0 nohup yolo {TYPO} > log 2>&1 &')",
        f"os.system('nvidia-smi; yolo {TYPO} | tee log')",
        "os.system('yolo data=data.yaml epoch=3')",
    ],
)
def test_a_command_in_a_script_is_found_and_checked(yolo, code):
    assert rules_in_folder(script(yolo, code)) == ["unknown-argument"]


@pytest.mark.parametrize(
    "cell",
    [
        "!yolo detect train \\\n  data=data.yaml \\\n  epoch=3",
        "!yolo \\\n  task=detect mode=train data=data.yaml epoch=3",
        f"%%bash\n# let's train\nexport SEED=1\nyolo {TYPO} seed=$SEED\n",
        f"!yolo settings wandb=False && yolo {TYPO}",
    ],
)
def test_a_command_in_a_notebook_is_found_and_checked(yolo, cell):
    assert rules_in_folder(notebook(yolo, cell)) == ["unknown-argument"]


def test_the_lines_after_a_continued_one_keep_their_numbers(yolo):
    (error,) = detcheck.check(notebook(yolo, f"!ls \\\n  images\n!yolo {TYPO}")).errors
    assert error.place.line == 3


@pytest.mark.parametrize(
    "code",
    [
        "os.system('cd work && yolo train data=own.yaml')",
        "subprocess.run(['yolo', 'train', 'data=own.yaml'], cwd='work')",
    ],
)
def test_the_command_has_its_own_folder(yolo, code):
    yolo.write("work/own.yaml", "path: ..\ntrain: images/train\nval: images/val\nnc: 4\n")
    report = detcheck.check(script(yolo, code))
    assert (report.findings, report.checks["annotations"]) == ([], "ran")


@pytest.mark.parametrize(
    "code",
    [
        "os.system('yolo train data=data.yaml imgsz=' + str(size))",
        "os.system('conda run -n gpu yolo train data=other.yaml')",
        "os.system(f'yolo {size} data=data.yaml')",
        "os.system('if true; then cd work; fi; yolo train data=own.yaml')",
        "os.system('cat > go.sh <<EOF\\nyolo train data=other.yaml\\nEOF')",
        "os.system(f'cd run{size} && yolo train data=other.yaml')",
        "os.system('yolo train data=data.yaml name=\"open')",
        "from ultralytics import YOLO\nYOLO('yolo11n.pt').tune(data='data.yaml')",
    ],
)
def test_what_cannot_be_read_is_listed_beside_a_valid_command(yolo, code):
    report = detcheck.check(script(yolo, f"os.system('yolo train data=data.yaml')\n{code}"))
    assert not report.errors
    assert any("start.py:" in item.reason for item in report.skipped)


@pytest.mark.parametrize(
    "line",
    [
        "unzip new.zip && yolo train data=new.yaml",
        "yolo train data=~/new.yaml",
        "yolo train data=$HOME/new.yaml",
        "yolo train $OPTIONS",
        "yolo train --help; yolo train data=data.yaml",
        "yolo train data=data.yaml epochs=%EPOCHS%",
        "test -f last.pt && yolo train resume model=last.pt",
        "yolo train data=data.yaml || yolo train data=other.yaml",
        "COUNT=$(python prepare.py); yolo train data=new.yaml",
        "yolo checks; cd work; yolo train data=../data.yaml; cp a b.yaml; yolo train data=b.yaml",
        "echo yolo train epoch=3; yolo checks; yolo train data=data.yaml # epoch=3",
    ],
)
def test_what_the_shell_does_gives_no_error(yolo, line):
    assert not detcheck.check(script(yolo, f"os.system({line!r})")).errors


@pytest.mark.parametrize(
    "lines",
    [
        "pushd work\npopd\nyolo train data=data.yaml",
        "cd work > /dev/null && cd - && yolo train data=data.yaml",
        "(\ncd work\n)\nyolo train data=data.yaml",
        "(cd work && yolo train data=own.yaml imgsz='(640)' epochs=3) > log",
        "cd work # to the data\nyolo train data=own.yaml",
        "python - <<'EOF'\nyolo = YOLO()\nEOF\nyolo train data=data.yaml",
        "cat > go.sh <<EOF\ncd work\nEOF\nyolo train data=data.yaml",
        "yolo train data=data.yaml name=$(date +%F) project=`ls -t | head -1`",
        "for seed in 1 2; do yolo train data=data.yaml seed=$seed; done",
    ],
)
def test_the_syntax_of_the_shell_is_followed(yolo, lines):
    yolo.write("work/own.yaml", "path: ..\ntrain: images/train\nval: images/val\nnc: 4\n")
    report = detcheck.check(notebook(yolo, f"%%bash\n{lines}"))
    assert (report.findings, report.checks["annotations"]) == ([], "ran")


@pytest.mark.parametrize(
    ("installs", "errors"),
    [
        ("pip install ultralytics==8.0.20\npip install ultralytics", 1),
        ("pip install ultralytics==8.0.20\npip install -U ultralytics", 0),
        ("pip install ultralytics==8.0.20\npip install ultralytics==8.4.9", 0),
        ("# pip install ultralytics==8.0.20", 0),
    ],
)
def test_the_release_that_is_installed_last_counts(yolo, installs, errors):
    path = notebook(yolo, f"%%bash\n{installs}", "!yolo train data=data.yaml optimizer=MuSGD")
    assert len(detcheck.check(path, data=False).errors) == errors


def test_a_mode_that_does_not_exist(yolo):
    (error,) = detcheck.check(notebook(yolo, "!yolo task=detect mode=test data=data.yaml")).errors
    assert (error.rule, error.fix) == ("invalid-value", "write mode=val split=test")


def test_the_step_for_unknown_arguments_gets_them_checked(yolo):
    path = notebook(yolo, "import hub\n!yolo train epochs={hub.epochs} data={hub.location}/data.yaml")
    (finding,) = detcheck.check(path).findings
    assert "data and epochs are not known" in finding.message
    assert finding.fix == "pass -o data=VALUE"
    assert detcheck.check(path, overrides=["data=data.yaml"]).checks["annotations"] == "ran"


def test_a_notebook_follows_the_release_that_it_installs(yolo):
    line = "!yolo train data=data.yaml fl_gamma=1.5"
    assert detcheck.check(notebook(yolo, "!pip install ultralytics", line), data=False).errors
    report = detcheck.check(notebook(yolo, "%pip install -q ultralytics==8.0.20", line), data=False)
    assert not report.errors
    assert "Ultralytics 8.0.20" in report.to_text()


@pytest.mark.parametrize(("source", "errors"), [("someone/yolov12.git", 0), ("ultralytics/ultralytics@main", 2)])
def test_a_fork_that_a_notebook_installs_may_have_other_names(yolo, source, errors):
    install = f"!pip install -q git+https://example.org/{source}"
    report = detcheck.check(notebook(yolo, install, "!yolo train data=data.yaml model=yolov12n.pt gate=2"))
    assert len(report.errors) == errors
    assert ("may have the arguments gate" in report.to_text()) == (not errors)


def test_a_script_that_only_has_the_word_is_not_one_of_ultralytics(yolo):
    script(yolo, "kinds = ['yolo', 'rcnn']\nos.system('mkdir yolo && python tools/run.py --kind yolo train')")
    assert "start.py" not in detcheck.check(".").to_text()
