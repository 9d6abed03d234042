"""Writes the files of an Ultralytics project: its environment, its checkpoints and its label cache."""

import os
from hashlib import sha256
from pathlib import Path

from tests.support.environments import write_environment
from tests.support.torch_files import call, zipped

NAMES = ["square", "triangle", "diamond", "house"]


def write_release(version, folder="env"):
    package = write_environment(folder, ultralytics=version) / "ultralytics"
    (package / "cfg").mkdir(parents=True)
    keys = (
        "task",
        "mode",
        "model",
        "data",
        "epochs",
        "patience",
        "split",
        "pretrained",
        "resume",
        "cfg",
        "own_argument",
    )
    (package / "cfg/default.yaml").write_text("".join(f"{key}:\n" for key in keys))
    (package / "__init__.py").write_text(f'__version__ = "{version}"\n')
    return folder


def write_checkpoint(path, names=NAMES, kind="ultralytics.nn.tasks.DetectionModel", epoch=-1, yaml=(), **arguments):
    """Write the checkpoint of a finished run or, with an `epoch`, of an interrupted one."""
    state = {"_modules": {}, "names": dict(enumerate(names)), "yaml": {"yaml_file": "yolo11n.yaml", **dict(yaml)}}
    key, optimizer = ("model", None) if epoch < 0 else ("ema", {"state": {}})
    saved = {"epoch": epoch, "optimizer": optimizer, key: call(kind, state=state), "train_args": arguments}
    Path(path).write_bytes(zipped(saved))
    return path


def write_old_cache(root):
    """Write a cache of the training labels that has the key of their files, and is older than they are."""
    files = [
        str(file.resolve()) for kind in ("labels", "images") for file in sorted(Path(root, kind, "train").iterdir())
    ]
    key = sha256(f"{sum(map(os.path.getsize, files))}{''.join(files)}".encode()).hexdigest()
    cache = Path(root, "labels/train.cache")
    cache.write_bytes(b"not a pickle " + key.encode())
    os.utime(cache, (0, 0))
