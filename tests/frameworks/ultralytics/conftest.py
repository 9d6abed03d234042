import shutil
from pathlib import Path

import pytest


@pytest.fixture
def yolo(project):
    """A project whose working directory has the sample as data.yaml, images/ and labels/."""
    for folder in ("images", "labels"):
        shutil.copytree(f"sample_configs/ultralytics/{folder}", folder)
    project.write("data.yaml", "train: images/train\nval: images/val\nnames: [square, triangle, diamond, house]\n")
    shutil.rmtree("sample_configs")
    return project


@pytest.fixture
def rewrite_rows(yolo):
    """Return a function that replaces each row of the labels by what `change` makes of its five numbers."""

    def rewrite(change):
        for file in Path("labels").glob("*/*.txt"):
            rows = [change(*map(float, line.split())) for line in file.read_text().splitlines()]
            file.write_text("".join(" ".join(f"{value:g}" for value in row) + "\n" for row in rows))

    return rewrite
