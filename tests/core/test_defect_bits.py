"""The bits that defects take in a row's mask."""

import re
from collections import Counter
from pathlib import Path

import pytest

import detcheck
from detcheck import datasets
from detcheck.core.defects import MASK_BITS, Defect, DefectScope, Table, next_bit

FORMATS = ["coco", "voc", "mot", "tfrecord"]


@pytest.mark.parametrize("table", Table)
@pytest.mark.parametrize("name", FORMATS)
def test_each_defect_of_a_format_has_its_own_bit(name, table):
    bits = [defect.bit for defect in Defect if defect.table is table and defect.occurs_in(name)]
    assert len(set(bits)) == len(bits)
    assert max(bits) < 2**MASK_BITS


@pytest.mark.parametrize("table", Table)
def test_a_new_format_has_room(table):
    scopes = [defect.scope for defect in Defect] + [DefectScope(table, "new")] * 23
    assert next_bit(DefectScope(table, "new"), Counter(scopes)) == 1 << (MASK_BITS - 24)


@pytest.mark.parametrize("name", [None, "coco"])
def test_one_defect_too_many_is_refused_when_it_is_defined(name):
    full = [DefectScope(Table.IMAGE)] * 60 + [DefectScope(Table.IMAGE, "coco")] * 4
    with pytest.raises(OverflowError, match="more than 64"):
        next_bit(DefectScope(Table.IMAGE, name), Counter(full))


@pytest.mark.parametrize("name", FORMATS)
def test_a_reader_marks_no_defect_of_another_format(name):
    source = "".join(path.read_text("utf-8") for path in (Path(datasets.__file__).parent / name).glob("*.py"))
    named = {Defect[member] for member in re.findall(r"\b(?:D|Defect)\.([A-Z][A-Z_0-9]+)", source)}
    assert named
    assert [defect for defect in named if not defect.occurs_in(name)] == []


def test_a_shared_bit_is_reported_only_with_the_meaning_of_the_format(tmp_path):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    size = "<size><width>20</width><height>20</height></size>"
    path = tmp_path / "a.xml"
    path.write_text(f"<annotation>{size}<object><name>cat</name><difficult>no</difficult>{box}</object></annotation>")
    (dataset,) = detcheck.stats(path).datasets
    assert [found["defect"] for found in dataset["defects"]] == ["difficult-not-integer"]
