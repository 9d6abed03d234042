"""The commands that are compared in each row, and their targets."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import config_inputs
import inputs
from measure import Command
from targets import Target, at_most_megabytes, at_most_seconds, at_most_times, faster_than, less_memory_than

_PEERS = Path(__file__).with_name("peers.py").resolve()
_LIVE = _PEERS.with_name("live.py")
_SLOW_DRIVE = _PEERS.with_name("slow_drive.py")
_MAY_HAVE_FINDINGS = (0, 1)  # exit statuses
_VARIANTS = {
    "indented": "indented",
    "sorted": "with its keys sorted",
    "boxes": "with boxes only",
    "rle": "with run-length masks only",
    "defects": "with a defect in every row",
    "quoted": "with ids and areas in quotes, which panlabel does not read",
}
_EDITS = 500
_EDITED_PROJECTS = {
    "configs, each with a typo": config_inputs.typo_in_each,
    "configs over a base with a typo": config_inputs.typo_in_base,
    "typos in one YAML file": config_inputs.typos_in_yaml,
    "typos in one Python file": config_inputs.typos_in_python,
    "scripts": config_inputs.scripts,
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


def _on_slow_drive(command):
    return command._replace(words=(sys.executable, _SLOW_DRIVE, *command.words[1:]))


def _both_splits(folder, *options, name="detcheck"):
    return Command(name, ("detcheck", "train.yml", "--no-cache", *options), folder)


def _live_check(folder, count):
    words = (sys.executable, _LIVE, count)
    only_load = Command("the dicts", (*words, "--only-load"), folder)
    return Command("detcheck, minus the dicts", words, folder, baseline=only_load)


def _on_configs(folder, name, *words):
    return Command(name, ("detcheck", "--no-data", *words), folder, _MAY_HAVE_FINDINGS, edits="--fix" in words)


def _modes(folder):
    """Return the plain check of `configs/`, and the same with each option that reads or edits more."""
    files = sorted(f"configs/{file.name}" for file in (folder / "configs").iterdir())
    return [
        _on_configs(folder, "the plain check", "configs"),
        _on_configs(folder, "--diff", "configs", "--diff"),
        _on_configs(folder, "--fix", "configs", "--fix"),
        _on_configs(folder, "--changed", "--changed", *files),
    ]


def _tenfold_row(title, pairs):
    """Return a row that compares each command with the same on ten times the input, which is run only once."""
    commands = []
    targets = []
    for small, large in pairs:
        single = small._replace(name=f"{small.name}, 1x")
        own = large._replace(name=f"{large.name}, 10x", is_slow=True)
        commands += [single, own]
        targets.append(at_most_times(own, single, required=11, aim=11))
    return Row(f"Ten times the size: {title}", commands, targets)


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
        "latency",
        "overlap",
        "live",
        "configs",
        "detrex",
        "edits",
        "configs_tenfold",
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
        targets = [faster_than(own, peer, required=4, aim=8), less_memory_than(own, peer, required=10, aim=10)]
        yield Row("COCO of the size of train2017", [own, peer], targets)

    def loaders(self):
        folder = self._coco()
        pycocotools = _loop("pycocotools", "pycocotools", folder)._replace(is_slow=True)
        hotcoco = Command("hotcoco", ("coco", "healthcheck", "train.json"), folder, _MAY_HAVE_FINDINGS, is_slow=True)
        yield Row("The same, compared with loaders", [_uncached(folder), pycocotools, hotcoco])

    def variants(self):
        for variant, description in _VARIANTS.items():
            folder = self._coco(variant)
            own = _uncached(folder, statuses=_MAY_HAVE_FINDINGS)
            if variant == "quoted":
                yield Row(f"COCO {description}", [own])
            else:
                peer = _panlabel(folder)
                yield Row(f"COCO {description}", [own, peer], [faster_than(own, peer, required=2, aim=4)])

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
        own = _check(folder, "--images", "off", name="detcheck, cached")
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
        target = faster_than(own, peer, required=1, aim=2)
        yield Row(f"{inputs.XML_FILES:,} VOC files", [own, cached, loop, peer], [target])

    def latency(self):
        count = inputs.SLOW_FILES
        checks = {
            "images": _check(self._input("photos-few", inputs.photos, count)),
            "VOC files": _check(self._input("voc-few", inputs.voc, count), "--images", "off"),
            "images with YOLO labels": Command(
                "", ("detcheck", "data.yaml"), self._input("yolo-few", inputs.yolo, count)
            ),
        }
        for kind, check in checks.items():
            own = _on_slow_drive(check._replace(name="detcheck", words=(*check.words, "--no-cache")))
            cached = _on_slow_drive(check._replace(name="detcheck, cached"))
            serial = Command("serial reads", (sys.executable, _SLOW_DRIVE), check.folder, is_slow=True)
            targets = [faster_than(command, serial, required=10, aim=20) for command in (own, cached)]
            yield Row(f"{count:,} {kind}, on a drive with 2 ms of latency", [own, cached, serial], targets)

    def overlap(self):
        folder = self._input("splits", inputs.splits)
        own = _both_splits(folder)
        without = _both_splits(folder, "--ignore", "evaluates-training-data", name="the check without it")
        target = at_most_times(own, without, required=1.5, aim=1.2)
        yield Row(f"The overlap of two splits, with {inputs.PHOTOS:,} images", [own, without], [target])

    def live(self):
        own = _live_check(self._input("project", inputs.project), inputs.DICTS)
        # These are a half and a quarter of what commit 391b838 takes for these dicts: 5.0 s and 640 MB.
        targets = [at_most_seconds(own, required=2.5, aim=1.25), at_most_megabytes(own, required=320, aim=160)]
        yield Row(f"A live cfg with {inputs.DICTS:,} dicts", [own], targets)

    def configs(self):
        folder = self._options.paddle_configs
        if folder is None:
            yield Row("PaddleDetection's configs: not timed without --paddle-configs")
            return
        own = Command("detcheck", ("detcheck", ".", "--no-data"), folder, _MAY_HAVE_FINDINGS)
        peer = _loop("PyYAML", "pyyaml", folder)
        yield Row("PaddleDetection's configs", [own, peer], [faster_than(own, peer, required=5, aim=10)])

    def detrex(self):
        folder = self._options.detrex
        if folder is None:
            yield Row("detrex's LazyConfigs: not timed without --detrex")
            return
        own = _on_configs(folder, "detcheck", ".")
        # These are 1/10 and 1/30 of the 38 s that commit 391b838 takes.
        yield Row("detrex's LazyConfigs", [own], [at_most_seconds(own, required=3.8, aim=1.27)])

    def _configs(self, write, count):
        return self._input(f"{write.__name__}-{count}", write, count)

    def edits(self):
        for title, write in _EDITED_PROJECTS.items():
            plain, *others = _modes(self._configs(write, _EDITS))
            if write is config_inputs.scripts:
                others = others[-1:]  # they have nothing to fix
            targets = [at_most_times(command, plain, required=3, aim=1.5) for command in others]
            yield Row(f"{_EDITS} {title}", [plain, *others], targets)

    def configs_tenfold(self):
        for title, write in _EDITED_PROJECTS.items():
            small, large = (_modes(self._configs(write, count))[1:] for count in (_EDITS, 10 * _EDITS))
            pairs = list(zip(small, large, strict=True))
            yield _tenfold_row(title, pairs[-1:] if write is config_inputs.scripts else pairs)
        folders = [self._configs(config_inputs.lazy_configs, count) for count in (80, 800)]
        yield _tenfold_row("LazyConfigs", [[_on_configs(folder, "detcheck", "configs") for folder in folders]])

    def tenfold(self):
        for title, checks in self._at_two_sizes():
            single, own = (
                check._replace(name=f"{check.name}, {size}") for check, size in zip(checks, ("1x", "10x"), strict=True)
            )
            yield Row(f"Ten times the size: {title}", [own, single], [at_most_times(own, single, required=11, aim=11)])

    def _at_two_sizes(self):
        """Yield a title, and the commands for an input and for one that is ten times as large."""
        plain = [self._coco(), self._input("coco-tenfold", inputs.coco, "", 10)]
        yield "COCO", map(_uncached, plain)
        yield "COCO, cached", [_check(folder, "--images", "off", name="detcheck, cached") for folder in plain]
        for variant in ("boxes", "rle"):
            folders = [self._coco(variant), self._input(f"coco-{variant}-tenfold", inputs.coco, variant, 10)]
            yield f"COCO {_VARIANTS[variant]}", [_uncached(one, statuses=_MAY_HAVE_FINDINGS) for one in folders]
        folders = [self._input("voc", inputs.voc), self._input("voc-tenfold", inputs.voc, 10 * inputs.XML_FILES)]
        yield "VOC", map(_uncached, folders)
        folders = [
            self._input("photos-few", inputs.photos, inputs.SLOW_FILES),
            self._input("photos-few-tenfold", inputs.photos, 10 * inputs.SLOW_FILES),
        ]
        yield "images on a slow drive", [_on_slow_drive(_check(folder, "--no-cache")) for folder in folders]
        # Ten times the usual size of these two would need 11 GB of disk and 6 GB of memory.
        folders = [
            self._input("splits-tenth", inputs.splits, inputs.PHOTOS // 10),
            self._input("splits", inputs.splits),
        ]
        yield "the overlap of two splits", map(_both_splits, folders)
        project = self._input("project", inputs.project)
        yield "a live cfg", [_live_check(project, count) for count in (inputs.DICTS // 5, 2 * inputs.DICTS)]

    def records(self):
        folder = self._input("records", inputs.records)
        check = ("detcheck", "train.record")
        commands = [Command("detcheck", (*check, "--no-cache"), folder), Command("detcheck, cached", check, folder)]
        if python := self._options.tensorflow:
            import_only = Command("import", (python, "-c", "import tensorflow"), folder)
            loop = _loop("TensorFlow, minus its import", "tensorflow", folder, python)
            commands.append(loop._replace(baseline=import_only))
        yield Row(f"{inputs.RECORDS:,} records", commands)
