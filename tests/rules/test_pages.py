"""Every rule has a page, whose example gives a finding of the rule, and whose fix removes it."""

import json
import re
from pathlib import Path

import pytest
from syrupy.extensions.amber import AmberSnapshotExtension

from detcheck.core.topic import Topic
from detcheck.frameworks import all_rules
from tests.support.pages.blocks import blocks_in, section, with_fix
from tests.support.pages.project import build
from tests.support.snapshots import Snapshots

HEADINGS = ["Why is this bad?", "Example", "Fix"]


def group_of(rule):
    """Return the name of the folder with the rule's snapshot."""
    packages = rule.__module__.split(".")
    if packages[1] != "frameworks":
        return "shared"
    if any(name.startswith("script") for name in packages):
        return "script"
    return packages[2]


def snapshot_file(group):
    class OneFileForGroup(AmberSnapshotExtension):
        @classmethod
        def dirname(cls, *, test_location):
            return str(Path(__file__).parent / "__snapshots__" / group)

    return OneFileForGroup


@pytest.fixture
def check(project, tmp_path, monkeypatch):
    """Return a function that checks the project of some blocks, and returns the findings and the text report."""

    def run(folder, blocks):
        (tmp_path / folder / "project").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / folder / "project")
        arguments = build(blocks)
        for block in blocks:
            if block.target == "before":
                assert project.run(*block.text.split()[1:], *arguments)[0] == 0
        status, text, errors = project.run("check", *arguments)
        assert status in (0, 1), text + errors
        document = json.loads(project.run("check", "--format=json", *arguments)[1])
        return document["findings"], re.sub(r"\d+\.\d s$", "<time>", text + errors, flags=re.MULTILINE)

    return run


def rules_with_errors(findings):
    return {finding["rule"] for finding in findings if finding["severity"] == "error"}


@pytest.mark.parametrize("rule", all_rules().values(), ids=lambda rule: f"{group_of(rule)}-{rule.name}")
def test_page(rule, check, snapshot, tmp_path):
    page = rule.page()
    assert re.findall(r"^## (.*)", page, re.MULTILINE) == HEADINGS
    assert rule.summary().endswith(".")
    if rule.topic is Topic.SMOKE:
        return  # its example needs a real framework; tests/app/smoke has a test for each of these rules
    example = blocks_in(section(page, "Example"))
    fix = blocks_in(section(page, "Fix"))
    assert example, "the example has no block with a target"
    assert fix, "the fix has no block with a target"

    findings, report = check("example", example)
    assert rule.name in {finding["rule"] for finding in findings}, report
    remaining, fixed_report = check("fix", with_fix(example, fix))
    assert rule.name not in {finding["rule"] for finding in remaining}, fixed_report
    assert rules_with_errors(remaining) <= rules_with_errors(findings), fixed_report

    in_group = snapshot.use_extension(snapshot_file(group_of(rule)))
    Snapshots(in_group, tmp_path, enabled=True).assert_text(report)
