"""The commands that are compared in each row, and their targets."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import inputs
from measure import Command
from targets import Target, at_most_megabytes, at_most_times, faster_than, less_memory_than

_PEERS = Path(__file__).with_name("peers.py").resolve()
_MAY_HAVE_FINDINGS = (0, 1)  # exit statuses
_VARIANTS = {
    "indented": "indented",
    "sorted": "with its keys sorted",
    "boxes": "with boxes only",
    "rle": "with run-length masks only",
    "defects": "with a defect in every row",
    "quoted": "with ids and areas in quotes, which panlabel does not read",
}


class Row(NamedTuple):
    title: str
    commands: Sequence[Command] = ()
    targets: Sequence[Target] = ()


def _check(folder, *options, name="detcheck", statuses=(0,)):
    return Command(name, ("detcheck", "train.yml", "--mode", "train", *options), folder, statuses)


def _uncached(folder, **keywords):
    return _check(folder, "--images", "off", "--no-cache", **keywords)


def _panlabel(folder, path="train.json", file_format="coco"):
    return Command("panlabel", ("panlabel", "validate", path, "--format", file_format), folder, _MAY_HAVE_FINDINGS)


def _loop(name, function, folder, python=sys.executable):
    """Return the command that runs a function of `peers.py`."""
    return Command(name, (python, _PEERS, function), folder)


def _empty_command(folder):
    code = "import numpy, typer, yaml; typer.run(lambda: None)"
    return Command("an empty command", (sys.executable, "-c", code), folder)


class Rows:
    """Each of `NAMES` is a method that writes its inputs, and yields one or more rows."""

    NAMES = (
        "coco",
        "loaders",
        "variants",
        "repair",
        "cached",
        "small",
        "images",
        "yolo",
        "voc",
        "configs",
        "tenfold",
        "records",
    )

    def __init__(self, options):
        self._options = options

    def _input(self, name, write, *arguments):
        return inputs.write_once(self._options.folder.resolve() / name, write, *arguments)

    def _coco(self, variant=""):
        return self._input(f"coco-{variant or 'plain'}", inputs.coco, variant)

    def coco(self):
        folder = self._coco()
        own = _uncached(folder)
        peer = _panlabel(folder)
        targets = [faster_than(own, peer, required=3, aim=5), less_memory_than(own, peer, required=5, aim=6)]
        yield Row("COCO of the size of train2017", [own, peer], targets)

    def loaders(self):
        folder = self._coco()
        pycocotools = _loop("pycocotools", "pycocotools", folder)
        hotcoco = Command("hotcoco", ("coco", "healthcheck", "train.json"), folder, _MAY_HAVE_FINDINGS)
        yield Row("The same, compared with loaders", [_uncached(folder), pycocotools, hotcoco])

    def variants(self):
        for variant, description in _VARIANTS.items():
            folder = self._coco(variant)
            own = _uncached(folder, statuses=_MAY_HAVE_FINDINGS)
            if variant == "quoted":
                yield Row(f"COCO {description}", [own])
            else:
                peer = _panlabel(folder)
                yield Row(f"COCO {description}", [own, peer], [faster_than(own, peer, required=2, aim=3)])

    def repair(self):
        words = ("detcheck", "repair", "train.json", "--output", "repaired.json")
        peer = _loop("json.load and json.dump", "load_and_dump", self._coco())._replace(output="repaired.json")
        commands = [
            Command(f"detcheck, {variant or 'valid'}", words, self._coco(variant), _MAY_HAVE_FINDINGS, output=words[-1])
            for variant in ("", "quoted", "defects")
        ]
        targets = [faster_than(own, peer, required=1, aim=3) for own in commands]
        targets += [at_most_megabytes(own, required=500, aim=400) for own in commands]
        yield Row("Repair of train2017", [*commands, peer], targets)

    def cached(self):
        folder = self._coco()
        own = _check(folder, "--images", "off")
        empty = _empty_command(folder)
        yield Row("COCO, cached", [own, empty], [at_most_times(own, empty, required=1.5, aim=1.2)])

    def small(self):
        folder = self._input("project", inputs.project)
        empty = _empty_command(folder)
        pytest = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")
        empty_test = Command("pytest", (*pytest, "test_nothing.py"), folder)
        for number, (kind, config) in enumerate(inputs.SMALL_CONFIGS.items()):
            call = f"import detcheck; detcheck.check({config!r}, cache=False).raise_on_error()"
            commands = [
                Command("command", ("detcheck", config, "--no-cache"), folder),
                Command("API", (sys.executable, "-c", call), folder),
                Command("fixture, minus an empty test", (*pytest, f"test_{number}.py"), folder, baseline=empty_test),
            ]
            targets = [at_most_times(command, empty, required=2, aim=1.5) for command in commands]
            yield Row(f"A small project: {kind}", [*commands, empty], targets)

    def images(self):
        folder = self._input("photos", inputs.photos)
        own = _check(folder, "--no-cache")
        cached = _check(folder, name="detcheck, cached")
        peer = _loop("Pillow", "pillow", folder)
        yield Row(f"{inputs.PHOTOS:,} image headers", [own, cached, peer], [faster_than(own, peer, required=3, aim=6)])

    def yolo(self):
        folder = self._input("yolo", inputs.yolo)
        check = ("detcheck", "data.yaml")
        own = Command("detcheck", (*check, "--no-cache"), folder)
        commands = [own, Command("detcheck, cached", check, folder)]
        targets = []
        if python := self._options.ultralytics:
            import_only = Command("import", (python, "-c", "import ultralytics.data.dataset"), folder)
            scan = _loop("Ultralytics, minus its import", "ultralytics", folder, python)._replace(baseline=import_only)
            commands.append(scan)
            targets.append(faster_than(own, scan, required=3, aim=6))
        yield Row(f"{inputs.PHOTOS:,} images with YOLO labels", commands, targets)

    def voc(self):
        folder = self._input("voc", inputs.voc)
        own = _uncached(folder)
        cached = _check(folder, "--images", "off", name="detcheck, cached")
        loop = _loop("ElementTree", "element_tree", folder)
        peer = _panlabel(folder, ".", "voc")
        targets = [faster_than(own, loop, required=1, aim=1), faster_than(own, peer, required=None, aim=1)]
        yield Row(f"{inputs.XML_FILES:,} VOC files", [own, cached, loop, peer], targets)

    def configs(self):
        folder = self._options.paddle_configs
        if folder is None:
            yield Row("PaddleDetection's configs: not timed without --paddle-configs")
            return
        own = Command("detcheck", ("detcheck", ".", "--no-data"), folder, _MAY_HAVE_FINDINGS)
        peer = _loop("PyYAML", "pyyaml", folder)
        yield Row("PaddleDetection's configs", [own, peer], [faster_than(own, peer, required=5, aim=10)])

    def tenfold(self):
        own = _uncached(self._input("coco-tenfold", inputs.coco, "", 10), name="ten times")
        single = _uncached(self._coco(), name="one time")
        targets = [at_most_times(own, single, required=11, aim=11), at_most_megabytes(own, required=2000, aim=1000)]
        yield Row("Ten times train2017", [own, single], targets)

    def records(self):
        folder = self._input("records", inputs.records)
        check = ("detcheck", "train.record")
        commands = [Command("detcheck", (*check, "--no-cache"), folder), Command("detcheck, cached", check, folder)]
        if python := self._options.tensorflow:
            import_only = Command("import", (python, "-c", "import tensorflow"), folder)
            loop = _loop("TensorFlow, minus its import", "tensorflow", folder, python)
            commands.append(loop._replace(baseline=import_only))
        yield Row(f"{inputs.RECORDS:,} records", commands)
