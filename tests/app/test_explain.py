import re

import pytest

from detcheck.app.explain.log_patterns import Kind, log_patterns
from detcheck.app.explain.pages import page
from detcheck.app.explain.templates import VALUE
from detcheck.frameworks import all_rules


def test_every_known_error_is_on_the_page_of_its_rule():
    for pattern in log_patterns():
        for rule in pattern.rules:
            text = page(rule)
            assert pattern.framework in " ".join(text.split("\n\n")[1].split()), pattern
            if pattern.kind > Kind.PLACE:
                assert f"{pattern.framework}: {VALUE.sub('...', pattern.error)}" in text


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("unknown-key", ["In a YAML file", "In a script", "In a LazyConfig"]),
        ("type-mismatch", ["in a YAML file", "in a script", "in a LazyConfig", "TF Object Detection:"]),
        ("invalid-value", ["PaddleDetection:", "Detectron2:", "In a LazyConfig", "TF Object Detection:"]),
    ],
)
def test_a_page_covers_every_kind_of_config(project, name, phrases):
    text = " ".join(project.run("explain", name)[1].split())
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_a_page_is_plain_text_that_fits_the_terminal(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    text = project.run("explain", "invalid-schedule")[1].partition("In a log")[0]
    assert "\nExample\n-------\n" in text
    assert "\n    SOLVER:\n      MAX_ITER: 3000\n" in text
    assert "\n- Detectron2: " in text
    assert max(map(len, text.splitlines())) <= 60


def test_no_page_shows_markup():
    for name in all_rules():
        assert not re.findall(r"```.*|^## .*", page(name), re.MULTILINE), name


def test_the_index_lists_every_rule_once(project):
    output = project.run("explain")[1]
    assert sorted(re.findall(r"^  (\S+) ", output, re.MULTILINE)) == sorted(all_rules())


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        (["too-few-classes"], 0, "The model has fewer classes"),
        (["duplicate-key"], 0, "For Detectron2, PaddleDetection and Ultralytics."),
        ([], 0, "  missing-step "),
        (["too-few-class"], 2, "did you mean too-few-classes?"),
        (["lost.log"], 2, "there is no file lost.log"),
        (["log/workerlog.0"], 2, "there is no file log/workerlog.0"),
        (["./sample_configs"], 2, "is a folder"),
        (["CUDA out of memory"], 0, "The GPU ran out of memory"),
        (["all is well"], 1, "No error was found"),
    ],
)
def test_explain(project, arguments, status, text):
    found, output, error = project.run("explain", *arguments)
    assert found == status
    assert text in output + error
