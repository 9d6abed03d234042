"""Reads the frames of a traceback, in the formats of Python, IPython and TensorFlow's AutoGraph."""

from __future__ import annotations

import re

from msgspec import Struct

from detcheck.utils.patterns import regex

_PYTHON_FRAME = regex(r'File "(?P<path>.*?)", line \d+(?:,? in\b ?(?P<function>\S*))?(?P<source>.*)')
_OTHER_FRAME = regex(
    r"\.py(?:\]\(\S{0,200}\))?(?::\d+,?)? in (?P<function>[^\s(]+)"
    r"|\.py:\d+(?: (?P<converted_function>\w+)\W*)?$"
    r"|<ipython-in|\bCell In ?\["
)
# An error in one of these libraries is caused by what they were given, so their caller says more about it.
_LIBRARY = regex(
    r"-packages/(?:[^/]+\.egg/)?"
    r"(?:torch|torchvision|paddle|tensorflow|tf_keras|keras|numpy|scipy|pandas|PIL|cv2|matplotlib|yaml|google|absl|six"
    r"|iopath|yacs|omegaconf|tqdm|lxml|tflite_runtime)(?:_core|_estimator)?[/.]"
)
_STANDARD_LIBRARY = regex(
    r"/lib/python[\d.]+/|(?:python\d*|conda\d*|envs/[^/]+)/lib/|^<(?:frozen|string|__array)", re.IGNORECASE
)


class Frame(Struct):
    text: str  # as the log has it
    path: str  # with forward slashes
    function: str
    source: str = ""  # the line that was running

    @property
    def is_in_library(self) -> bool:
        library = _LIBRARY if "-packages/" in self.path else _STANDARD_LIBRARY
        return bool(library.search(self.path))

    def __str__(self) -> str:
        """The form that patterns are written for. Its first colon starts the source, also after a Windows drive."""
        return f"{self.path.replace(':', '')} in {self.function}: {self.source}"


def frame_in(line: str) -> Frame | None:
    if match := _PYTHON_FRAME.search(line):
        path = match["path"].replace("\\", "/")
        return Frame(match[0], path, match["function"] or "", match["source"].strip())
    if match := _OTHER_FRAME.search(line):
        path = line[: match.start()].replace("\\", "/") + ".py"
        function = match["function"] or match["converted_function"] or ""
        return Frame(line, path, function.rpartition(".")[2])  # IPython puts the class before a method
    return None
