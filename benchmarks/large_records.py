"""Times detcheck beside TensorFlow on record files of photo-sized images. Needs `pip install psutil`.

usage: python benchmarks/large_records.py FOLDER PYTHON_WITH_TENSORFLOW [ROUNDS]
The input is written to FOLDER once, and takes 2.7 GB.
"""

import io
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from large_coco import peak_megabytes, seconds
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from tfrecords import example, record

RECORDS, BOXES, SIZE = 13_000, 7, (640, 480)
# It prints the time of its loop, which leaves out the import.
TENSORFLOW = """
import os, time
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
import tensorflow as tf
features = {f"image/object/bbox/{key}": tf.io.VarLenFeature(tf.float32) for key in ("xmin", "ymin", "xmax", "ymax")}
features["image/object/class/text"] = tf.io.VarLenFeature(tf.string)
features["image/encoded"] = tf.io.FixedLenFeature((), tf.string)
started = time.perf_counter()
batches = tf.data.TFRecordDataset("train.record", buffer_size=8_000_000).batch(64)
for _ in batches.map(lambda batch: tf.io.parse_example(batch, features), tf.data.AUTOTUNE).prefetch(2):
    pass
print(time.perf_counter() - started)
"""


def photo(rng):
    """Smoothed noise, which compresses to about 210 KB."""
    file = io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (240, 320, 3), np.uint8)).resize(SIZE).save(file, "JPEG", quality=88)
    return file.getvalue()


def write_input(path):
    rng = np.random.default_rng(0)
    photos = [photo(rng) for _ in range(50)]
    with open(path, "wb") as file:
        for number in range(RECORDS):
            boxes = zip(rng.integers(1, 81, BOXES).tolist(), (rng.random((BOXES, 2)) / 2).tolist(), strict=True)
            objects = [(b"class %d" % label, label, x, y, x + 0.4, y + 0.3) for label, (x, y) in boxes]
            file.write(record(example(b"%012d.jpg" % number, photos[number % 50], SIZE, objects)))


def main(folder, python, rounds="5"):
    path = Path(folder, "train.record")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_input(path)
    megabytes = path.stat().st_size / 1e6
    commands = {"detcheck": ["detcheck", path.name], "tensorflow": [python, "-c", TENSORFLOW]}
    print(f"{megabytes:.0f} MB, median of {rounds}")
    times = [
        [*(seconds(command, folder) for command in commands.values()), float(_output(commands["tensorflow"], folder))]
        for _ in range(int(rounds))
    ]
    for name, taken in zip([*commands, "its loop"], map(statistics.median, zip(*times, strict=True)), strict=True):
        memory = f"{peak_megabytes(commands[name], folder):7.0f} MB" if name in commands else ""
        print(f"{name:12}{taken:6.2f} s{megabytes / taken:7.0f} MB/s{memory}")


def _output(command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
