"""The generated page docs/rules.md."""

import re
import runpy
from pathlib import Path

import pytest

from detcheck.frameworks import all_rules

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def page():
    return runpy.run_path(str(REPOSITORY / "tools/rules_page.py"))["page"]()


def test_the_rules_page_is_current(page):
    assert (REPOSITORY / "docs/rules.md").read_text("utf-8") == page, "run: python tools/rules_page.py"


def test_every_rule_has_one_section_and_one_link_to_it(page):
    assert sorted(re.findall(r"^### (.*)", page, re.MULTILINE)) == sorted(all_rules())
    assert sorted(re.findall(r"^\| \[.*?\]\(#(.*?)\)", page, re.MULTILINE)) == sorted(all_rules())


@pytest.mark.parametrize(
    ("name", "group", "frameworks"),
    [
        ("too-few-classes", "Classes", "Detectron2, MMDetection, PaddleDetection, TF Object Detection and Ultralytics"),
        ("invalid-record", "Datasets", "TF Object Detection"),
        ("idle-step", "PaddleDetection", "PaddleDetection"),
    ],
)
def test_a_rule_is_in_its_group_and_names_its_frameworks(page, name, group, frameworks):
    section = page.split(f"\n## {group}\n")[1].split("\n## ")[0]
    assert f"### {name}\n\n*For {frameworks}.*\n" in section


def test_the_instructions_for_the_tests_are_not_shown(page):
    assert "```yaml\nnum_classes: 3\n```" in page
    assert not re.findall(r"^```\w+ .*", page, re.MULTILINE)
