"""A smoke test changes no file, uses no network, leaves no process, and runs only if the caller asks for it."""

import ast
import os
import shutil
import signal
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

import detcheck
from detcheck import UsageError
from detcheck.frameworks.detectron2 import Detectron2
from tests.support.smoke import CONFIG, ToySmokeTest, files_in, needs_write_lock, not_checked, problems

REPOSITORY = Path(__file__).parents[3]
PROBE_FILES = sorted((REPOSITORY / "src").glob("detcheck/frameworks/*/probe/**/*.py"))
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs signals or links")

CHANGES = {
    "write": """
        os.makedirs("output/logs")
        Path("output/config.yaml").write_text("new")
        with open("output/log.txt", "a") as log:
            log.write(" new")
        assert open("output/log.txt").read() == "old new" and Path("output/config.yaml").read_text() == "new"
        assert sorted(os.listdir("output")) == ["config.yaml", "log.txt", "logs", "model.pth"]
        assert len(glob.glob("output/*")) == len(list(Path("output").iterdir())) == 4
    """,
    "start again": """
        shutil.rmtree("output")
        os.makedirs("output")
        assert os.listdir("output") == [] and not os.path.exists("output/model.pth")
    """,
    "remove": """
        os.remove("output/log.txt")
        Path("output/model.pth").unlink()
        assert not list(os.walk("output"))[0][2]
        os.rmdir("output")
    """,
    "back up": """
        shutil.copy2("output/model.pth", "best.pth")
        shutil.copytree("output", "copy")
        shutil.move("output", "old")
        os.mkdir("output")
        open("old/log.txt", "w").close()
        os.replace("best.pth", "old/model.pth")
        assert open("old/model.pth").read() == open("copy/model.pth").read() == "weights"
        shutil.rmtree("old")
    """,
    "back up after a change": """
        Path("output/new.txt").write_text("new")
        os.rename("output", "old")
        os.mkdir("output")
        assert sorted(os.listdir("old")) == ["log.txt", "model.pth", "new.txt"] and not os.listdir("output")
    """,
    "database": """
        import sqlite3
        with sqlite3.connect("output/runs.db") as database:
            database.execute("create table runs (name)")
        assert sqlite3.connect("output/runs.db").execute("select * from runs").fetchall() == []
    """,
    "replace atomically": """
        with tempfile.NamedTemporaryFile("w", dir="output", delete=False) as file:
            file.write("new")
        os.replace(file.name, "output/model.pth")
        os.chmod("output/log.txt", 0o600)
        assert open("output/model.pth").read() == "new"
    """,
    "import": "import helper",
    "append after a move": """
        os.rename("output", "old")
        with open("old/log.txt", "a") as log:
            log.write(" new")
        assert open("old/log.txt").read() == "old new" and not os.path.exists("output")
    """,
    "replace a file that was moved to a temporary folder": """
        folder = shutil.move("output", tempfile.mkdtemp())
        os.replace("helper.py", os.path.join(folder, "model.pth"))
        assert open(os.path.join(folder, "model.pth")).read() == ""
    """,
    "rotate": """
        os.replace("output/log.txt", "output/log.txt")
        os.rename("output/log.txt", "output/log.1")
        Path("output/log.txt").write_text("new")
        os.rename("output/log.1", "output/log.2")
        assert open("output/log.2").read() == "old" and sorted(os.listdir("output"))[:2] == ["log.2", "log.txt"]
    """,
    "remove empty folders": """
        os.makedirs("output/a/b")
        os.removedirs("output/a/b")
        shutil.rmtree("output/missing", onerror=print)
        assert sorted(os.listdir("output")) == ["log.txt", "model.pth"]
    """,
    "remove a file in the error handler of rmtree": """
        shutil.rmtree("output/log.txt", onerror=lambda _, path, __: os.path.isfile(path) and os.remove(path))
        assert os.listdir("output") == ["model.pth"]
    """,
    "arrays": """
        import numpy as np
        np.save("output/model.npy", np.ones(2))
        np.ones(2).tofile("output/log.txt")
        np.memmap("output/model.pth", mode="r+")[0] = 0
        assert np.load("output/model.npy").sum() == np.fromfile("output/log.txt").sum() == 2
    """,
}
THROUGH_LINKS = """
    os.symlink("output", "made")
    os.symlink("output/log.txt", "made.txt")
    assert open("made/model.pth").read() == open("real/model.pth").read() == "weights"
    open("made.txt", "w").write("new")
    open("real/model.pth", "w").write("new")
    assert open("output/log.txt").read() == open("made/model.pth").read() == "new"
    os.remove("made/log.txt")
    shutil.rmtree("made/")
"""


def assert_nothing_changes(smoke, project, code):
    project.write("output/log.txt", "old")
    project.write("output/model.pth", "weights")
    project.write("helper.py", "")
    before = files_in()
    imports = "import glob, os, shutil, tempfile\nfrom pathlib import Path\n"
    report = smoke(f"{imports}{textwrap.dedent(code)}\ntoy.train()")
    assert (problems(report), not_checked(report)) == ([], "")
    after = files_in()
    del after[Path("train.py")]
    assert after == before


@pytest.mark.parametrize("code", CHANGES.values(), ids=CHANGES)
def test_the_run_sees_its_changes_and_the_files_stay(smoke, project, code):
    assert_nothing_changes(smoke, project, code)


@posix_only
def test_links_lead_to_no_real_change(smoke, project):
    os.symlink("output", "real")
    assert_nothing_changes(smoke, project, THROUGH_LINKS)


@posix_only
def test_a_link_behind_a_link_leads_to_no_real_change(smoke, project):
    code = """
        os.symlink(os.path.abspath("sample_configs"), "datasets")
        os.symlink(os.path.abspath("output"), "datasets/coco")
        Path("datasets/coco/log.txt").write_text("new")
        assert open("output/log.txt").read() == "new"
    """
    assert_nothing_changes(smoke, project, code)


@needs_write_lock
def test_compiled_code_cannot_change_a_file(smoke, project):
    project.write("output/model.pth", "weights")
    report = smoke("import io\nio.FileIO('output/model.pth', 'w')\ntoy.train()")
    assert (problems(report), Path("output/model.pth").read_text("utf-8")) == ([], "weights")
    assert "compiled code may not write your files" in not_checked(report)


def test_the_probe_does_not_load_zlib_before_the_script(smoke):
    started = subprocess.run([sys.executable, "-c", "import sys; sys.exit('zlib' in sys.modules)"])
    if started.returncode:
        pytest.skip("this Python loads it at its start")
    assert smoke("import sys\nassert 'zlib' not in sys.modules\ntoy.train()").smoke[CONFIG].is_complete


def test_a_missing_folder_still_fails(smoke):
    assert problems(smoke("open('nowhere/config.yaml', 'w')")) == ["error smoke-crash"]


def test_later_lines_do_not_run(smoke):
    report = smoke("import atexit\natexit.register(int, 'x')\ntry:\n    toy.train()\nfinally:\n    1 / 0")
    assert (problems(report), not_checked(report)) == ([], "")


def test_a_program_of_the_script_is_not_started(smoke):
    report = smoke("import os\nos.system('echo x > made.txt')\ntoy.train()")
    assert "train.py:3: the script starts another program" in not_checked(report)
    assert not os.path.exists("made.txt")


@pytest.mark.parametrize(
    "code",
    [
        "os.execl(sys.executable, sys.executable, 'writer.py')",
        "import library; library.launch([sys.executable, 'writer.py'])",
        "child = multiprocessing.get_context('spawn').Process(target=os.mkdir, args=['made']); child.start()",
        "os.system('git diff --no-index --output=made train.py writer.py')",
    ],
)
def test_no_code_runs_in_a_process_without_guards(smoke, project, code):
    project.write("writer.py", "open('made', 'w')")
    project.write("site-packages/library.py", "import subprocess\ndef launch(words):\n    subprocess.run(words)")
    report = smoke(f"import multiprocessing, os, sys\nsys.path.append('site-packages')\n{code}\ntoy.train()")
    assert problems(report) == []
    assert "which could change your files" in not_checked(report)
    assert not os.path.exists("made")


def test_a_script_cannot_switch_the_gpu_or_a_tracker_on_again(smoke, project):
    project.write("wandb.py", "def init(mode=None):\n    return mode")
    code = """
        import os, wandb
        os.environ["CUDA_VISIBLE_DEVICES"] = "0"
        os.environ.update(WANDB_MODE="online", OTHER="1")
        assert [os.environ[name] for name in ("CUDA_VISIBLE_DEVICES", "WANDB_MODE", "OTHER")] == ["-1", "disabled", "1"]
        assert wandb.init(mode="online") == "disabled"
        toy.train()
    """
    assert smoke(code).smoke[CONFIG].is_complete


def test_nothing_is_downloaded(smoke, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/model.pth"
        report = smoke(f"import urllib.request\nurllib.request.urlopen('{url}', timeout=2)")
        server.setblocking(False)  # noqa: FBT003
        with pytest.raises(BlockingIOError):
            server.accept()
    assert problems(report) == []
    assert "does not use the network" in not_checked(report)


def test_the_gpu_and_the_trackers_are_off(smoke, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    code = (
        "from os import environ\nassert (environ['CUDA_VISIBLE_DEVICES'], environ['WANDB_MODE']) == ('-1', 'disabled')"
    )
    assert smoke(f"{code}\ntoy.train()").smoke[CONFIG].is_complete


def test_the_probe_hides_no_module_of_the_user_and_needs_no_detcheck(smoke, project):
    project.write("driver.py", "MINE = True")
    code = "import driver, sys\nassert driver.MINE and 'detcheck' not in sys.modules\ntoy.train()"
    assert smoke(code).smoke[CONFIG].is_complete


def test_the_time_limit_names_the_line(smoke):
    report = smoke("import time\ndef load(file):\n    time.sleep(600)\ntoy.train(load)", smoke_timeout=3)
    assert problems(report) == []
    assert not_checked(report) == "while loading samples, at train.py:4: it was stopped at the time limit of 3 s"


WITH_TOY = f"""
from detcheck.cli import main
from detcheck.frameworks.detectron2 import Detectron2
from tests.support.smoke import ToySmokeTest
Detectron2.smoke_test = ToySmokeTest
main(["--smoke", "--python", {sys.executable!r}, {CONFIG!r}])
"""


@posix_only
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_no_process_is_left_when_detcheck_is_ended(project, tmp_path, how):
    # The probe and a process that it forks keep a socket open, which has its end only when both are gone.
    code = "import os, socket, time\npipe = socket.socket(socket.AF_UNIX)\npipe.connect('alive')\n"
    project.write("train.py", f"{code}if os.fork():\n    pipe.send(b'!')\ntime.sleep(60)")
    (tmp_path / "tmp").mkdir()
    paths = os.pathsep.join([str(REPOSITORY), str(REPOSITORY / "src")])
    variables = {**os.environ, "PYTHONPATH": paths, "TMPDIR": str(tmp_path / "tmp")}
    with (
        socket.create_server("alive", family=socket.AF_UNIX) as server,
        subprocess.Popen(
            [sys.executable, "-c", WITH_TOY],
            env=variables,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as command,
        server.accept()[0] as connection,
        connection.makefile("rb") as pipe,
    ):
        assert pipe.read(1) == b"!"
        started = time.monotonic()
        command.send_signal(getattr(signal, how))
        assert pipe.read() == b""
        assert time.monotonic() - started < 50, "they have only ended after their sleep"
    assert not os.listdir(tmp_path / "tmp")


def test_nothing_runs_after_a_static_error(smoke):
    report = smoke("1 / 0", config="sample_configs/detectron2/one_class_short.yaml")
    assert problems(report) == ["error too-few-classes"]
    assert "nothing was run" in not_checked(report)


def test_settings_cannot_turn_it_on(project):
    project.write("detcheck.toml", "smoke = true")
    with pytest.raises(UsageError, match="there is no setting smoke"):
        detcheck.check(CONFIG)


def test_settings_cannot_choose_the_interpreter(smoke, project):
    project.write("detcheck.toml", f"python = '{sys.executable}'")
    assert "no training environment was found" in not_checked(smoke("toy.train()", python=None))


@pytest.mark.parametrize("setting", ["root = 'sample_configs'", "path-map = {'/opt' = 'sample_configs'}"])
def test_settings_cannot_choose_what_a_command_runs(project, setting):
    project.write("detcheck.toml", setting)
    with pytest.raises(UsageError, match="decides which code --smoke runs"):
        detcheck.check(command="/opt/env/bin/python train.py", smoke=True)


@pytest.mark.parametrize("arguments", [[], ["sample_configs"], [CONFIG, "--changed"], [CONFIG, "--watch"]])
def test_it_runs_only_files_that_are_named_and_only_once(project, arguments):
    status, _, errors = project.run("check", "--smoke", *arguments)
    assert status == 2
    assert "--smoke" in errors


def test_it_is_not_available_for_tfod_or_a_cfg_in_memory(project):
    cfg = {"MODEL": {"ROI_HEADS": {"NUM_CLASSES": 4}}, "SOLVER": {}, "DATASETS": {}}
    for target in ("sample_configs/tfod/valid.config", cfg):
        assert "--smoke is not available" in not_checked(detcheck.check(target, smoke=True))


@pytest.mark.parametrize("file", PROBE_FILES, ids=lambda file: "/".join(file.parts[-3:]))
def test_a_probe_file_is_python_37_and_does_not_import_detcheck(file):
    tree = ast.parse(file.read_text("utf-8"), feature_version=(3, 7))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            assert "detcheck" not in [name.partition(".")[0] for name in names]


def test_pytest_runs_it_only_if_its_command_line_says_so(project, pytester, monkeypatch):
    monkeypatch.setattr(Detectron2, "smoke_test", ToySmokeTest)
    pytester.makeini("[pytest]")
    pytester.makepyfile(train="1 / 0")
    config = shutil.copy(REPOSITORY / CONFIG, "valid.yaml")  # away from scripts that register its datasets
    detcheck.check(config)  # pytester unloads the modules that its runs import first
    pytester.makepyfile(f"def test_it(detcheck):\n    detcheck.assert_clean({config!r}, python={sys.executable!r})")
    pytester.runpytest("-Wdefault").assert_outcomes(passed=1)
    pytester.runpytest("--detcheck-smoke").stdout.fnmatch_lines(["*smoke-crash*", "*1 failed*"])
    pytester.makeini("[pytest]\naddopts = --detcheck-smoke")
    pytester.runpytest().stderr.fnmatch_lines(["*must be on the command line*"])
