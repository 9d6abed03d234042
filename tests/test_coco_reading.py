"""The chunked reader against Python's own parser and pycocotools, for any layout and chunk size."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO

import detcheck
from detcheck.datasets.coco import arrays, text

ids = st.integers(0, 4) | st.sampled_from([1.0, "1", "a", 2**70, None])
decoys = st.sampled_from(['},{"id"', '"}, {', "]}", "中文", "\\", float("nan"), [{"id": 1}, {"id": 2}], "\ud800"])
annotations = st.fixed_dictionaries(
    {"id": ids, "image_id": ids, "category_id": ids},
    optional={"area": st.integers(0, 2), "note": decoys, "segmentation": st.sampled_from([[], [[1, 2, 3, 4, 5, 6.5]]])},
)
files = st.fixed_dictionaries(
    {
        "info": decoys,
        "images": st.lists(st.fixed_dictionaries({"id": ids}, optional={"note": decoys}), max_size=8),
        "annotations": st.lists(annotations, max_size=25),
        "categories": st.lists(st.fixed_dictionaries({"id": ids, "name": st.just("n")}), max_size=4),
    }
)
layouts = st.sampled_from([{"separators": (",", ":")}, {}, {"indent": 2}, {"indent": "\t", "sort_keys": True}])
shared_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)


def counts(path):
    (found,) = detcheck.stats(path).datasets
    return found, Counter({defect["defect"]: defect["count"] for defect in found["defects"]})


@shared_folder
@given(coco=files, layout=layouts, chunk=st.sampled_from([1, 40, 200, 1 << 19]))
def test_counts_agree_with_pycocotools(project, monkeypatch, coco, layout, chunk):
    monkeypatch.setattr(arrays, "CHUNK", chunk)
    monkeypatch.setattr(text, "_FIRST_WINDOW", chunk + 40)
    path = project.write("any.json", json.dumps(coco, **layout))
    reference, rows = COCO(path), coco["annotations"]
    found, defects = counts(path)
    assert (found["images"], found["annotations"]) == (len(coco["images"]), len(rows))
    assert found["coverage"]["segmentation"] == sum(bool(row.get("segmentation")) for row in rows)
    assert defects["no-area"] == sum("area" not in row for row in rows)
    assert defects["unknown-image"] == sum(row["image_id"] not in reference.imgs for row in rows)
    assert defects["unknown-category"] == sum(row["category_id"] not in reference.cats for row in rows)
    last_entries = {category["id"]: category["annotations"] for category in found["categories"]}
    assert last_entries == {key: len(reference.catToImgs[key]) for key in reference.cats}


@shared_folder
@given(
    coco=files, layout=layouts, chunk=st.sampled_from([40, 1 << 19]), cut=st.integers(0), junk=st.sampled_from('",]} x')
)
def test_it_refuses_exactly_what_python_refuses(project, monkeypatch, coco, layout, chunk, cut, junk):
    monkeypatch.setattr(arrays, "CHUNK", chunk)
    whole = json.dumps(coco, **layout)
    position = cut % len(whole)
    spoilt = whole[:position] + junk + whole[position + 1 :]
    path = project.write("any.json", spoilt)
    try:
        parsed = json.loads(spoilt)
    except ValueError:
        with pytest.raises(detcheck.UsageError):
            detcheck.stats(path)
    else:
        assert counts(path)[0]["annotations"] == len(parsed.get("annotations", ()))


@pytest.fixture
def large_file(project):
    """Large enough for worker processes, with objects inside the rows that look like rows."""
    row = {"id": 0, "image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5], "area": 25, "iscrowd": 0, "pad": "x" * 4000}
    rows = [row | {"id": n + 1} | ({"parts": [{"id": 1}, {"id": 2}]} if n % 7 == 0 else {}) for n in range(13_000)]
    rows[9_000] = rows[9_000] | {"area": float("nan")}
    coco = {"images": [{"id": 1, "file_name": "1.png", "width": 160, "height": 96}], "annotations": rows}
    return project.write("large.json", json.dumps(coco | {"categories": [{"id": 1, "name": "n"}]}, indent=0))


def test_workers_find_the_same_rows_and_lines(large_file):
    found, defects = counts(large_file)
    assert (found["annotations"], defects) == (13_000, {"zero-area": 1})
    with open(large_file) as file:
        assert found["defects"][0]["first"]["line"] == next(n for n, line in enumerate(file, 1) if "NaN" in line)


def test_workers_do_not_run_a_script_that_has_no_main_guard(project, large_file):
    script = f"import detcheck\nprint('once', detcheck.stats({large_file!r}).datasets[0]['annotations'])"
    result = subprocess.run([sys.executable, project.write("script.py", script)], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("once 13000\n", "")


def test_the_work_goes_on_when_the_workers_are_killed(project, large_file):
    def kill_workers(*_):
        for worker in multiprocessing.active_children():
            os.kill(worker.pid, signal.SIGTERM)

    assert detcheck.stats(large_file, progress=kill_workers).datasets[0]["annotations"] == 13_000
