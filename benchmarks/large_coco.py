"""Times detcheck beside panlabel on a COCO file of train2017's shape. Needs `pip install panlabel psutil`.

usage: python benchmarks/large_coco.py FOLDER [ROUNDS]
The input is written to FOLDER once, and takes 460 MB.
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

IMAGES, ANNOTATIONS, CLASSES = 118_287, 860_001, 80
BASES = Path(__file__).resolve().parents[1] / "sample_configs/paddle/_base_"


def image(number):
    name = f"{number:012d}.jpg"
    return {
        "license": 3,
        "file_name": name,
        "coco_url": f"http://images.example.org/train2017/{name}",
        "height": 480,
        "width": 640,
        "date_captured": "2013-11-14 11:18:45",
        "id": number,
    }


def annotation(number, image_id, rng):
    x, y, width, height = rng.uniform(0, 300), rng.uniform(0, 200), rng.uniform(5, 300), rng.uniform(5, 250)
    rings = [
        [round(start + rng.random() * side, 2) for _ in range(points) for start, side in ((x, width), (y, height))]
        for points in (3 + int(rng.expovariate(1 / 22.5)) for _ in range(2 if rng.random() < 0.12 else 1))
    ]
    return {
        "segmentation": rings,
        "area": width * height / 2,
        "iscrowd": 0,
        "image_id": image_id,
        "bbox": [round(value, 2) for value in (x, y, width, height)],
        "category_id": rng.randint(1, CLASSES),
        "id": number,
    }


def write_input(folder):
    rng = random.Random(0)
    image_ids = rng.sample(range(1, 600_000), IMAGES)
    numbers = rng.sample(range(1, 2_300_000), ANNOTATIONS)
    lists = {
        "images": map(image, image_ids),
        "annotations": (annotation(number, image_ids[row % IMAGES], rng) for row, number in enumerate(numbers)),
        "categories": ({"id": number, "name": f"class {number}"} for number in range(1, CLASSES + 1)),
    }
    (folder / "images").mkdir(parents=True, exist_ok=True)
    with open(folder / "train.json", "w") as file:
        file.write('{"info": {}, "licenses": []')
        for name, rows in lists.items():
            file.write(f', "{name}": [')
            file.writelines(
                "," * bool(index) + json.dumps(row, separators=(",", ": ")) for index, row in enumerate(rows)
            )
            file.write("]")
        file.write("}")


def write_config(folder):
    """A Mask R-CNN, so that the polygons count too."""
    bases = [str(BASES / f"{name}.yml") for name in ("schedule", "shapes_coco", "rcnn", "rcnn_readers", "mask_head")]
    dataset = {
        "dataset_dir": ".",
        "anno_path": "train.json",
        "data_fields": ["image", "gt_bbox", "gt_class", "gt_poly"],
    }
    (folder / "train.yml").write_text(json.dumps({"_BASE_": bases, "num_classes": CLASSES, "TrainDataset": dataset}))


def start(command, folder):
    program = shutil.which(command[0]) or sys.exit(f"{command[0]} is not on the PATH")
    return psutil.Popen([program, *command[1:]], cwd=folder, stdout=subprocess.DEVNULL)


def seconds(command, folder):
    started = time.perf_counter()
    if status := start(command, folder).wait():
        sys.exit(f"{command[0]} exited with {status}")
    return time.perf_counter() - started


def peak_megabytes(command, folder):
    """Resident memory summed over the processes, in a run of its own since sampling takes time."""
    process, peak = start(command, folder), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(0.005)
    return peak / 1e6


def main(folder, rounds="5"):
    folder = Path(folder)
    if not (folder / "train.json").exists():
        write_input(folder)
    write_config(folder)
    commands = [
        ["detcheck", "train.yml", "--mode", "train", "--images", "off", "--no-cache"],
        ["panlabel", "validate", "train.json", "--format", "coco"],
    ]
    print(f"{(folder / 'train.json').stat().st_size / 1e6:.0f} MB, median of {rounds}")
    times = [[seconds(command, folder) for command in commands] for _ in range(int(rounds))]
    for command, taken in zip(commands, zip(*times, strict=True), strict=True):
        print(f"{command[0]:10}{statistics.median(taken):6.2f} s{peak_megabytes(command, folder):7.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
