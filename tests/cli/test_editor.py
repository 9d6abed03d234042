import json
import os
import queue
import re
import runpy
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import jsonschema
import pytest
import yaml

from detcheck import Finding, Report, Severity
from detcheck.core.outcome import Outcome
from detcheck.core.place import Place
from detcheck.fix.editors import jsonc

REPOSITORY = Path(__file__).parents[2]
TASKS, HOOKS = Path(".vscode/tasks.json"), Path(".pre-commit-config.yaml")


def tasks(project):
    assert project.run("init")[0] == 0
    return {task["label"]: task for task in jsonc.read(TASKS.read_text("utf-8-sig"))["tasks"]}


def problems(task, output):
    pattern = task["problemMatcher"]["pattern"]
    matches = filter(None, (re.match(pattern["regexp"], line) for line in output.splitlines()))
    return [[found[pattern[name]] for name in ("file", "line", "column", "severity", "code")] for found in matches]


def only_adds(before, after):
    remaining = iter(after)
    return all(character in remaining for character in before)


def test_the_task_puts_findings_in_the_problems_panel(project):
    task, config = tasks(project)["detcheck"], os.path.abspath(project.config("num_classes: 2"))
    _, output, _ = project.run(*(word.replace("${file}", config) for word in task["args"]))
    assert problems(task, output) == [[config, "2", "14", "error", "too-few-classes"]]
    in_cell = Finding(Place(r"C:\a b\nb.ipynb", 5, 1, cell=3), "at 1:2: so", Outcome(Severity.NOTE, ""), rule="a-b")
    assert problems(task, Report([in_cell]).to_text(concise=True)) == [[r"C:\a b\nb.ipynb", "5", "1", "note", "a-b"]]


def test_the_manual_shows_the_task_that_init_writes(project):
    shown = json.loads(re.search(r"```json\n(.+?)```", (REPOSITORY / "docs/editor.md").read_text(), re.DOTALL)[1])
    assert shown == tasks(project)["detcheck"]


def test_absolute_paths(project):
    _, output, _ = project.run(project.config("num_classes: 2"), "--absolute-paths")
    paths = re.findall(r"(\S+):\d+:\d+", output)
    assert len(paths) == 3
    assert all(os.path.isabs(path) and os.path.isfile(path) for path in paths)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "// nothing yet",
        "{}",
        '{"tasks": [] /* ] */}',
        '{"tasks": [/* https://example.com */]}',
        '\ufeff// "tasks": [\r\n{\r\n\t"tasks": [\r\n\t\t{"label": "a // ]", "tasks": [],}, // 最后  \r\n\t],\r\n}',
        '{"inputs": [{"tasks": 1}], "version": "2.0.0" // last\n}',
    ],
)
def test_init_only_adds_to_tasks(project, text):
    project.write(TASKS, text)
    assert {"detcheck", "detcheck: watch"} <= tasks(project).keys()
    after = TASKS.read_bytes().decode()
    assert only_adds(text, after)
    assert "\r" not in text or after.count("\n") == after.count("\r\n")


@pytest.mark.parametrize(
    "text",
    [
        "# none yet",
        "---\n# none yet\n",
        "repos: []",
        "repos:\n",
        "fail_fast: true",
        "repos:\r\n  -   repo: meta  # mine\r\n      hooks: [{id: identity}]\r\n\r\n# end\r\nfail_fast: true",
    ],
)
def test_init_only_adds_to_the_hooks(project, text):
    project.write(HOOKS, text)
    assert project.run("init")[0] == 0
    after = HOOKS.read_bytes().decode()
    assert only_adds(text, after)
    assert yaml.safe_load(after)["repos"][-1]["hooks"][0]["id"] == "detcheck"


def test_init_leaves_what_it_cannot_add_to_and_adds_nothing_twice(project):
    kept = {TASKS: '{"tasks": [', HOOKS: "repos: {", Path("tests/test_detcheck.py"): "# mine"}
    kept[Path("pyproject.toml")] = "[tool.detcheck]"
    for path, text in kept.items():
        project.write(path, text)
    status, output, _ = project.run("init")
    assert (status, output.count("skipped ")) == (1, 2)
    assert {path: path.read_text() for path in kept} == kept
    assert not Path("detcheck.toml").exists()
    TASKS.unlink(), HOOKS.unlink()
    project.run("init")
    assert {line.split()[0] for line in project.run("init")[1].splitlines()} == {"kept", "next:"}


@pytest.mark.parametrize(
    ("path", "text"),
    [(HOOKS, "- a"), (TASKS, '{"version": "2.0.0", "tasks": 1}'), (".vscode/settings.json", '{"yaml.schemas": 1}')],
)
def test_init_leaves_a_file_of_another_form(project, path, text):
    project.write(path, text)
    status, output, _ = project.run("init")
    assert (status, output.count("skipped "), Path(path).read_text()) == (1, 1, text)


def test_the_first_test_checks_the_project(project):
    project.run("init")
    ran = subprocess.run([sys.executable, "-m", "pytest", "tests"], capture_output=True, text=True)
    assert "error[too-few-classes]" in ran.stdout


def test_init_gives_each_framework_its_schema_and_tags(project):
    project.run("init")
    settings = json.loads(Path(".vscode/settings.json").read_text())
    assert settings["yaml.schemas"]["./.vscode/detcheck-paddle.schema.json"] == ["sample_configs/paddle/**/*.yml"]
    assert all(map(os.path.isfile, settings["yaml.schemas"]))
    assert {"!VOCDataSet mapping", "!DecodeImage mapping"} <= set(settings["yaml.customTags"])


def test_the_editors_schemas_are_current():
    for name, text in runpy.run_path(str(REPOSITORY / "tools/editor_schemas.py"))["files"]().items():
        assert (REPOSITORY / "schemas" / name).read_text("utf-8") == text, "run: python tools/editor_schemas.py"
        jsonschema.Draft7Validator.check_schema(json.loads(text))


def test_watch_follows_the_chain_the_data_and_the_settings(project):
    task = tasks(project)["detcheck: watch"]
    project.write("detcheck.toml", f'configs = ["{project.config()}"]')
    signs, lines = task["problemMatcher"]["background"], queue.Queue()

    def until(*rules):
        while True:
            output = [lines.get(timeout=60)]
            assert re.match(signs["beginsPattern"], output[0])
            while not re.match(signs["endsPattern"], output[-1]):
                output.append(lines.get(timeout=60))
            if [problem[-1] for problem in problems(task, "".join(output))] == list(rules):
                return

    with subprocess.Popen([sys.executable, "-m", "detcheck", *task["args"]], stdout=subprocess.PIPE, text=True) as run:
        reader = threading.Thread(target=lambda: list(map(lines.put, run.stdout)))
        reader.start()
        try:
            until()
            base = project.bases / "shapes_coco.yml"
            valid = base.read_text()
            os.replace(project.write("draft", valid.replace("num_classes: 4", "num_classes: 1")), base)
            until("too-few-classes")
            base.unlink()
            until("invalid-base")
            project.write(base, valid)
            until()
            shutil.copytree(project.bases, "copy")
            shutil.rmtree(project.bases)
            if os.name == "nt":  # a deleted folder stays there until the watcher lets go of it
                until("invalid-base")
            os.rename("copy", project.bases)
            until()
            project.replace(base, "num_classes: 4", "num_classes: 1")
            until("too-few-classes")
            project.write(base, valid)
            until()
            project.write(project.data / "images/1.png", b"")
            until("unreadable-image")
            project.write("detcheck.toml", 'configs = ["mine.yml"]\nignore = ["unreadable-image"]')
            until()
            project.edit_coco("train", lambda coco: coco["annotations"][0].pop("area"))
            until("missing-field", "stale-snapshot")
        finally:
            run.terminate()
            reader.join()
