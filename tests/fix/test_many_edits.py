"""Many edits of one file, which are verified together."""

from pathlib import Path

import pytest

from detcheck.config.nodes import tree
from detcheck.core.place import Place
from detcheck.fix.draft import Draft
from detcheck.fix.editors import EditError
from detcheck.fix.editors.files import TextFile
from detcheck.fix.target import FileChange


def assign(dotted, value):
    route = tuple(dotted.split("."))
    return FileChange("a.yml", route, lambda editor: editor.assign(route, tree(value, Place(""))))


def rename(dotted, new):
    route = tuple(dotted.split("."))
    return FileChange("a.yml", route, lambda editor: editor.rename([route], new))


def edited(text, changes):
    draft = Draft(TextFile("a.yml", None, text))
    for change in changes:
        draft.add(change)
    draft.finish()
    return draft.file.text, [change.target for change in draft.failures]


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        ("a: 1\n", [assign("b.c", 2), assign("b.d", 3)], "a: 1\nb:\n  c: 2\n  d: 3\n"),
        ("a:\n  b: 1\n", [assign("e", 2), assign("a.c", 3), assign("d", 4)], "a:\n  b: 1\n  c: 3\ne: 2\nd: 4\n"),
        ("a: {}\n", [assign("a.b", 1), assign("a.c", 2)], "a: {b: 1, c: 2}\n"),
        ("a:\n  b: 1\n", [rename("a.b", "y"), rename("a", "x"), assign("x.y", 2)], "x:\n  y: 2\n"),
    ],
)
def test_edits_that_depend_on_each_other(before, changes, after):
    assert edited(before, changes) == (after, [])


def test_an_unsafe_edit_does_not_stop_the_others():
    changes = [assign(key, 9) for key in "abde"]
    assert edited("a: 1\nb: &x 2\nc: *x\nd: 3\ne: 4\n", changes) == ("a: 9\nb: &x 2\nc: *x\nd: 9\ne: 9\n", [("b",)])


def test_two_typos_of_one_name_do_not_both_get_it(project):
    steps = 'dict(type="RandomFlip", porb=0.5), dict(type="RandomFlip", rpob=0.5, prbo=0.5),'
    path = "sample_configs/mmdetection/valid.py"
    project.replace(path, 'dict(type="RandomFlip", prob=0.5),', steps)
    _, _, messages = project.run(path, "--no-data", "--fix")
    assert "prob is set there too" in messages
    assert steps.replace("porb", "prob").replace("rpob", "prob") in Path(path).read_text()


def test_a_refused_edit_does_not_count_against_another():
    draft = Draft(TextFile("a.yml", None, "a: &x {b: 1}\nc: *x\nd: 2\n"))
    draft.add(assign("d", 9))
    with pytest.raises(EditError, match="alias"):
        draft.add(assign("c.b", 9))
    draft.finish()
    assert (draft.file.text, draft.failures) == ("a: &x {b: 1}\nc: *x\nd: 9\n", {})
