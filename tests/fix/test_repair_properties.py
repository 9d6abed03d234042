"""For random files, `detcheck repair` loses nothing, and a second repair changes nothing."""

import json
import re
import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from detcheck.core.repairs import OptIn
from detcheck.datasets.coco import arrays
from detcheck.fix.repair.run import repair


class Verbatim(str):
    """JSON that is written as it is. Parsing with `exact` gives it for every number."""


class Pairs(list):
    """An object as its keys and values, so that a key can be repeated."""


def exact(data):
    text = data.decode("utf-8-sig")
    return json.loads(text, object_pairs_hook=Pairs, parse_int=Verbatim, parse_float=Verbatim, parse_constant=Verbatim)


def written(value, comma, colon):
    if isinstance(value, Verbatim):
        return value
    if isinstance(value, Pairs | dict):
        pairs = value.items() if isinstance(value, dict) else value
        return "{" + comma.join(f'"{key}"{colon}{written(item, comma, colon)}' for key, item in pairs) + "}"
    if isinstance(value, list):
        return "[" + comma.join(written(item, comma, colon) for item in value) + "]"
    return json.dumps(value)


ODD_VALUES = [
    *["1.50", "1E+2", "-0", "1e-400", "NaN", "-Infinity", "123456789012345678901234567890", "null", "true"],
    *['"猫 é"', r'"\ud83d"', r'"\u00e9\/"', r'"a\\"', r'"}, {\"id\": 0}]"', '"7"', '[[1],"a"]', "[ ]"],
    *['{"id": 0, "image_id": "1", "a": 1, "a": 2}', '[{"id": 0}, {"id": 0}]'],
]
POLYGON = [Verbatim(text) for text in ("10", "10.0", "3e1", "10", "30.50", "30")]
POINTS = [POLYGON[index : index + 2] for index in (0, 2, 4)]
SEGMENTATIONS = [[POLYGON], POLYGON, [[POLYGON]], POINTS, [POINTS], [[str(number) for number in POLYGON]]]
BOX = [10, 10, Verbatim("20.50"), 20]
EDITED = {"id", "image_id", "category_id", "area", "iscrowd", "segmentation", "bbox", "width", "file_name"}

ids = st.sampled_from([0, 1, 2, 3, 7, "1", "2", "07", "cat", "猫", 2.0, 2.5, 2**70, 2**63 - 1, -1])
extras = st.lists(st.tuples(st.sampled_from(["x", "y", "名"]), st.sampled_from(ODD_VALUES).map(Verbatim)), max_size=2)


@st.composite
def rows(draw, optional=None, **fields):
    fields |= draw(st.fixed_dictionaries({}, optional=optional or {}))
    return Pairs(draw(st.permutations([*fields.items(), *draw(extras)])))


@st.composite
def coco_files(draw, *, broken=False):
    image_ids = draw(st.lists(ids, min_size=1, max_size=4, unique=not broken))
    category_ids = draw(st.lists(ids, min_size=1, max_size=4, unique=not broken))
    names = st.sampled_from(["cat", "dog", "猫", "bird", "background"])
    names = draw(st.lists(names, min_size=4, max_size=4, unique=not broken))
    category_id = st.sampled_from([*category_ids, *[99, "1", None] * broken])
    image_id = st.sampled_from([*image_ids, 99, *["1", None] * broken])
    images = [
        draw(
            rows(
                {"neg_category_ids": st.lists(category_id, max_size=2)},
                id=written_id,
                file_name=f"a\\{0 if broken and draw(st.booleans()) else row}.jpg",
                width=draw(st.sampled_from([100, "100"])),
                height=100,
            )
        )
        for row, written_id in enumerate(image_ids)
    ]
    categories = [draw(rows(id=written_id, name=name)) for written_id, name in zip(category_ids, names, strict=False)]
    boxes = [
        BOX,
        ["10", "10", "20.50", "20"],
        *[[], [5, 5, 0, 0], [0.1, 0.1, 0.2, 0.2], [60, 60, 90, 90], [None, 5, 9, 9]] * broken,
    ]
    optional = {
        "id": ids,
        "area": st.sampled_from([Verbatim("200.0"), "200.0", None]),
        "iscrowd": st.sampled_from([0, 1, "0", "1"]),
        "segmentation": st.sampled_from([*SEGMENTATIONS, *[[], None, [[1, 2]], {"counts": "12"}, "x"] * broken]),
    }
    annotations = [
        draw(rows(optional, image_id=draw(image_id), category_id=draw(category_id), bbox=draw(st.sampled_from(boxes))))
        for _ in range(draw(st.integers(0, 8)))
    ]
    if broken:
        for entries in (images, categories, annotations):
            entries += draw(st.lists(st.sampled_from([*entries, 7, None, {}]), max_size=2))
    top = draw(rows({"info": st.just({"year": "2020"})}, images=images, annotations=annotations, categories=categories))
    comma, colon = draw(st.sampled_from([(",", ":"), (", ", ": "), (" ,\r\n\t", " : ")]))
    return written(top, comma, colon).encode(draw(st.sampled_from(["utf-8", "utf-8-sig"])))


def repaired(contents, options=(), chunk=arrays.CHUNK):
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(arrays, "CHUNK", chunk):
        paths = [Path(folder, f"{number}.json") for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        report = repair(list(map(str, paths)), f"{folder}/out/", options)
        assert [path.read_bytes() for path in paths] == list(contents)
        assert sorted(path.name for path in Path(folder, "out").iterdir()) == [path.name for path in paths]
        return [Path(folder, "out", path.name).read_bytes() for path in paths], report


def without(pairs, keys):
    return written(Pairs(pair for pair in pairs if pair[0] not in keys), ",", ":")


def numbers_in(value):
    return re.findall(r"[\d.e]+", json.dumps(value))


def meanings(data):
    """Return what each reference points to, as pycocotools finds it."""
    coco = json.loads(data.decode("utf-8-sig"))
    files = {image["id"]: image["file_name"].replace("\\", "/") for image in coco["images"]}
    names = {category["id"]: category["name"] for category in coco["categories"]}
    objects = [(files.get(row["image_id"]), names[row["category_id"]]) for row in coco["annotations"]]
    absent = [[names[number] for number in image.get("neg_category_ids", ())] for image in coco["images"]]
    return objects, absent, list(files.values())


chunk_sizes = st.sampled_from([64, 300, arrays.CHUNK])


@settings(max_examples=100)
@given(st.lists(coco_files(), min_size=1, max_size=3), chunk_sizes)
def test_nothing_is_lost(contents, chunk):
    copies, _ = repaired(contents, chunk=chunk)
    for content, copy in zip(contents, copies, strict=True):
        assert meanings(copy) == meanings(content)
        old = exact(content)
        new = exact(copy)
        lists = {"images", "annotations", "categories", *(["info"] if "info" not in dict(old) else [])}
        assert without(new, lists) == without(old, lists)
        for name in ("images", "annotations"):
            for old_row, new_row in zip(dict(old)[name], dict(new)[name], strict=True):
                edited = {*EDITED, "neg_category_ids"}
                assert without(new_row, edited) == without(old_row, edited)
                assert [key for key, _ in new_row][: len(old_row)] == [key for key, _ in old_row]
                for key in ("bbox", "segmentation", "iscrowd", "area", "width"):
                    if dict(old_row).get(key) is not None:
                        assert numbers_in(dict(new_row)[key]) == numbers_in(dict(old_row)[key])
        entries = [without(row, {"id"}) for row in dict(new)["categories"]]
        assert {without(row, {"id"}) for row in dict(old)["categories"]} <= set(entries)

        coco = json.loads(copy)
        for name in ("images", "annotations", "categories"):
            assert len({row["id"] for row in coco[name] if type(row["id"]) is int}) == len(coco[name])
        for row in coco["annotations"]:
            assert row["id"] != 0
            assert row["area"] > 0
            assert row["iscrowd"] in (0, 1)
            assert row.get("segmentation") in (None, [[10, 10, 30, 10, 30.5, 30]])
    assert len({str([(row["id"], row["name"]) for row in json.loads(copy)["categories"]]) for copy in copies}) == 1


@settings(max_examples=100)
@given(
    st.lists(coco_files() | coco_files(broken=True), min_size=1, max_size=2),
    st.sets(st.sampled_from([option for option in OptIn if option is not OptIn.CENTERS])),
    chunk_sizes,
)
def test_a_second_repair_changes_nothing(contents, options, chunk):
    copies, first = repaired(contents, options, chunk)
    second_copies, second = repaired(copies, options)
    assert second_copies == copies
    assert not any(file.changes for file in second.files)
    assert second.open_problems == first.open_problems
    if not options:
        for content, copy in zip(contents, copies, strict=True):
            assert len(dict(exact(copy))["annotations"]) == len(dict(exact(content))["annotations"])
