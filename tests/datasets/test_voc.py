import pytest

import detcheck


@pytest.mark.parametrize(
    ("expected", "file", "old", "new"),
    [
        ("", "1.xml", "<difficult>0</difficult>", ""),
        ("", "1.xml", "<xmin>8<", "<xmin> 8.25 <"),
        ("", "1.xml", "<xmin>8<", "<xmin>008<"),
        pytest.param("", "1.xml", "<size>", "<size>".rjust(40_000), id="a large file"),
        ("", "1.xml", "</bndbox>", "</bndbox><part><name>door</name><bndbox/></part>"),
        ("", "1.xml", "<annotation>", '\ufeff<?xml version="1.0" encoding="utf-8"?>\r\n<annotation>'),
        ("", "1.xml", "<annotation>", '<?xml version="1.0"?>\r\n<annotation verified="a>b">'),
        ("", "1.xml", "square", "squ<?split here?>are"),
        ("", "1.xml", "square", "squ<!-- <name>a</name> -->&#97;re"),
        ("error invalid-voc-entry", "1.xml", "</annotation>", "</annotation>text"),
        ("error invalid-voc-entry", "1.xml", "<annotation>", '<?xml version="1.0"?>text<annotation>'),
        ("error invalid-voc-entry", "1.xml", "<annotation>", ' <?xml version="1.0"?><annotation>'),
        ("error invalid-voc-entry", "1.xml", "<size>", "<path>R&D</path><size>"),
        ("error invalid-voc-entry", "1.xml", "<size>", "<path>\x01</path><size>"),
        ("error invalid-voc-entry", "1.xml", "<size>", ">size<"),
        ("error not-a-number", "1.xml", "<difficult>0</difficult>", "<difficult/>"),
        ("error not-a-number", "1.xml", "<difficult>0", "<difficult>Unspecified"),
        ("error unlisted-category", "1.xml", "square", " square "),
        ("error missing-field", "1.xml", "<name>square</name>", ""),
        ("error missing-field", "1.xml", "<width>160</width>", ""),
        ("error invalid-box", "1.xml", "<xmin>8<", "<xmin>8,5<"),
        ("warning invalid-box", "1.xml", "<xmin>8<", "<xmin>48<"),
        (
            "warning box-outside-image",
            "1.xml",
            "<xmin>8</xmin><ymin>10</ymin><xmax>48",
            "<xmin>159</xmin><ymin>10</ymin><xmax>160",
        ),
        ("warning image-size-mismatch", "1.xml", "<width>160", "<width>0"),
        ("error image-size-mismatch", "1.xml", "<width>160", "<width>100"),
        ("error invalid-id", "1.xml", "<size>", "<id>one</id><size>"),
        ("error invalid-voc-entry", "1.xml", "</annotation>", ""),
        ("error invalid-voc-entry", "1.xml", "<annotation>", '<?xml version="1.0" encoding="GBK"?><annotation>'),
        ("", "train.txt", " voc/1.xml\n", "\tvoc/1.xml extra\r\n"),
        ("error invalid-voc-entry", "train.txt", "\n", "\n\n"),
        ("error invalid-voc-entry", "train.txt", "images/1.png voc/1.xml", "voc/1.xml images/1.png"),
        ("warning invalid-voc-entry", "train.txt", "voc/1.xml", "voc/9.xml"),
        ("warning missing-image", "train.txt", "images/1", "\ufeffimages/1"),
        ("", "labels.txt", "house\n", "house \r\n\r\n"),
        ("error too-few-classes, note missing-field", "labels.txt", "square\n", "square\n\n"),
        ("error too-few-classes, note redundant-category", "labels.txt", "square", "background\nsquare"),
    ],
)
def test_files_are_read_as_paddle_reads_them(project, expected, file, old, new):
    project.replace(project.data / "voc" / file, old, new)
    project.expect(expected, model="voc", mode="train", ignore=["category-mismatch"])


def test_a_byte_order_mark_in_the_label_list_is_named_as_the_cause(project):
    project.replace(project.data / "voc/labels.txt", "square", "\ufeffsquare")
    (finding,) = project.expect("error unlisted-category", model="voc", mode="train").findings
    assert finding.place[1:3] == (3, 3)
    assert "byte order mark" in finding.related[0].message


def test_without_a_label_list_only_pascals_classes_are_known(project):
    text = "TrainDataset: {label_list: null}\nnum_classes: 20"
    report = project.expect("error unlisted-category", text, "voc", mode="train", ignore=["category-mismatch"])
    assert "20 Pascal VOC classes" in report.findings[0].related[0].message


def test_exponential_xml_entities_are_rejected(project):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    project.write(project.data / "voc/1.xml", f'<!DOCTYPE a [<!ENTITY e0 "xxxxxxxx">{entities}]><a>&e10;</a>')
    project.expect("error invalid-voc-entry", model="voc")


@pytest.mark.parametrize(("path", "images", "boxes"), [("voc", 6, 12), ("voc/2.xml", 1, 3), ("list.txt", 4, 8)])
def test_statistics_of_bare_files(project, path, images, boxes):
    project.write(project.data / "list.txt", (project.data / "voc/train.txt").read_text())
    (found,) = detcheck.stats(project.data / path).datasets
    assert (found["images"], found["annotations"], found["defects"]) == (images, boxes, [])
