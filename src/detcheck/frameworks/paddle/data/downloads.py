"""Where PaddleDetection keeps what it downloads, and which dataset folders make it download."""

from __future__ import annotations

import os
import re

from msgspec import Struct


class Download(Struct, frozen=True):
    """A public dataset that PaddleDetection downloads if `dataset_dir` ends in its name."""

    annotations: str  # a pattern for the annotation paths that the download provides
    classes: tuple[int, ...]  # the class counts that go with it, with and without a background


DATASETS = {
    "coco": Download(r"annotations/(instances|person_keypoints)_(train|val)2017\.json", (1, 80, 81)),
    "voc": Download(r"(trainval|test)\.txt", (20, 21)),
    "fruit": Download(r"(train|val)\.txt", (3, 4)),
    "roadsign_voc": Download(r"(train|valid)\.txt", (4, 5)),
    "roadsign_coco": Download(r"annotations/(train|valid)\.json", (4, 5)),
    "wider_face": Download(r"wider_face_split/wider_face_(train|val)_bbx_gt\.txt", (1,)),
    "spine_coco": Download(r"annotations/(train|valid)\.json", (9,)),
}


def dataset_name(dataset_dir: str) -> str | None:
    """Return the name of the public dataset that this folder is taken for, if there is one."""
    name = os.path.basename(dataset_dir.strip().lower())
    return name if name in DATASETS else None


def provides(dataset_dir: str, anno_path: str, classes: object) -> bool:
    """Return whether a download has this annotation file, and fits this class count."""
    download = DATASETS.get(dataset_name(dataset_dir) or "")
    return download is not None and classes in download.classes and bool(re.fullmatch(download.annotations, anno_path))


def cached_dataset(name: str) -> str:
    """Return the folder to which a public dataset is downloaded."""
    return os.path.expanduser(f"~/.cache/paddle/dataset/{name}")


def is_url(path: str) -> bool:
    return path.startswith(("http://", "https://", "ppdet://"))


def cached_weights(url: str) -> str:
    """Return the file to which the weights at this URL are downloaded."""
    return os.path.expanduser("~/.cache/paddle/weights/" + re.sub(r"\.(zip|tar|gz)", "", url.rpartition("/")[2]))
