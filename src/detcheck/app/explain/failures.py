"""Finds the errors in the lines of a log, each with its traceback.

Launchers, schedulers and Markdown put their own prefixes before a line, so almost nothing here looks at its start.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec import Struct, field

from detcheck.app.explain.frames import Frame, frame_in
from detcheck.utils.patterns import regex

_MAX_DETAIL_LINES = 8
_TRACEBACK_START = "Traceback (most recent call last)"
_CHAIN = regex(r"During handling of the above exception|The above exception was the direct cause")
_IGNORED = regex(
    r"Exception ignored (?:in|on)|--- Logging error ---|Error in atexit|Error in sys\.exc"
    r"|An exception occurred in telemetry logging"  # from iopath, which Detectron2 opens its files with
)
_NUMBERED_SOURCE = regex(r"[\s>│❱-]*\d+(?:\s|$)")  # as a notebook shows the lines around each frame
_RUNNING_SOURCE = regex(r"(?:->|❱) ?\d+\s(?P<source>.*)")
_CODE = regex(r"\b(?:raise|except|import|assert)\s")
_ROUTINE = regex(
    r"\b(?:INFO|WARNING|WARN|DEBUG)\b|Warning:|\b[IW]\d{4} \d\d:|: [IW] (?:tensorflow|external)"
    r"|\d (?:d2|fvcore|detectron2|adet)[\w.]*\]:|^Cause: |caused by: \[|failed call to cuInit"
    r"|engine[/\\]trainer: |Class +Images +Instances|\b(?:train|val): Scanning "
)
_PROGRESS = regex(
    r"\b(?:iter:|Epoch:|[Ss]tep) ?[\[=]? ?\d.{0,200}(?:loss|per-step)|loss = \S+, step|Inference done \d"
    r"|\b(?:Epoch|Iter)(?:\((?:train|val|test)\))? +\[ *\d+[\]/]"  # mmengine and mmcv
    r"|\b\d{1,6}/\d{1,6} +[\d.]{1,8}G +(?:\d|nan)"  # the epoch, the GPU's memory and a loss, from Ultralytics
)
_EXCEPTION = regex(
    r"(?<![\w.])(?:"
    r"[\w.]{1,100}(?:Error|Exception)(?::|$|'>,| \(see above)"
    r"|Exception:|(?:KeyboardInterrupt|StopIteration|SystemExit)(?::|$)|_?queue\.Empty|EnforceNotMet:"
    r"|(?:cv2\.)?error: OpenCV|\(\d\) [A-Z][A-Za-z_ ]{3,25}: "  # the last one is a root error of TensorFlow
    r")",
    re.ASCII,  # Chinese text may touch the name
)
_OTHER_EXCEPTION = regex(r"(?<![\w./\\])(?:[a-z_]\w{0,40}\.){1,6}(?:[A-Z]\w{2,40}|error|timeout):")
_GRAPH_NODE = regex(r"\[\[(?:\{\{)?[Nn]ode\b")  # TensorFlow prints this below the message of an operation
_LETTER = regex(r"[^\W\d]")


class Traceback(Struct, eq=False):
    """The frames and source lines of one traceback."""

    handles: Traceback | None = None  # the previous traceback, if the two are chained
    is_ignored: bool = False  # it was printed, and the program went on
    lines: list[str] = field(default_factory=list)
    last_frame: Frame | None = None
    last_caller: Frame | None = None  # the last frame outside libraries
    has_ended: bool = False  # its exception has been printed


class Failure(Struct, eq=False):
    """A line that is an exception or, if `is_exception` is false, that may be another error message."""

    text: str
    is_exception: bool
    progress: int  # the number of training steps that were logged before it
    traceback: Traceback | None = None
    frame: Frame | None = None  # where it was raised
    caller: Frame | None = None  # the innermost frame outside libraries
    details: list[str] = field(default_factory=list)  # the next lines of its message


class FailureFinder:
    """Reads a log line by line. The results are `failures`, and `progress`, the number of logged training steps."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.failures: list[Failure] = []
        self.progress = 0
        self._traceback: Traceback | None = None
        self._unfinished: Failure | None = None  # the exception whose message may have more lines
        self._handled: Traceback | None = None  # the traceback that the next one is chained to
        self._ignores_next = False
        self._follows_frame = False
        for line, next_line in zip(lines, [*lines[1:], ""], strict=False):
            self._read(line.strip("`* "), next_line)

    def _read(self, line: str, next_line: str) -> None:
        if not _LETTER.search(line):
            if self._unfinished and not self._unfinished.text.endswith(":"):
                self._unfinished = None
            return
        if _CHAIN.search(line):
            self._handled = self._traceback
            self._unfinished = None
            return
        if _IGNORED.search(line):
            self._ignores_next = True
            self._unfinished = None
            return

        frame = frame_in(line)
        starts_traceback = _TRACEBACK_START in line
        if starts_traceback or (frame and not self._traceback):
            self._start_traceback()
        if frame and self._traceback:
            self._traceback.last_frame = frame
            if not frame.is_in_library:
                self._traceback.last_caller = frame
        is_source = self._traceback is not None and (self._follows_frame or bool(_NUMBERED_SOURCE.match(line)))
        self._follows_frame = bool(frame)

        if exception := self._exception_in(line, next_line):
            self._add_exception(exception)
        elif frame or starts_traceback or is_source:
            self._unfinished = None
            if not frame and not starts_traceback:
                self._read_source(line)
        elif _PROGRESS.search(line) or _ROUTINE.search(line):
            self._read_routine(line)
            return
        else:
            self._read_message(line)
        if self._traceback:
            self._traceback.lines.append(line)

    def _start_traceback(self) -> None:
        is_ignored = self._ignores_next or bool(self._handled and self._handled.is_ignored)
        self._traceback = Traceback(self._handled, is_ignored)
        self._handled = None
        self._ignores_next = False

    def _exception_in(self, line: str, next_line: str) -> str | None:
        """Return the line from the name of its exception on, or None if it does not report one."""
        is_expected = self._traceback is not None and not self._traceback.has_ended
        match = _EXCEPTION.search(line) or (_OTHER_EXCEPTION.search(line) if is_expected else None)
        if match is None:
            is_graph_error = _GRAPH_NODE.search(next_line) and not self._unfinished and not _ROUTINE.search(line)
            return line if is_graph_error else None
        before = line[: match.start()]
        if _NUMBERED_SOURCE.match(before) and is_expected:
            return None
        if _CODE.search(before) and not frame_in(before):
            return None
        if _ROUTINE.search(before) and not is_expected and "Error reported to Coordinator" not in before:
            return None
        return line[match.start() :].replace("'>,", ":", 1)

    def _add_exception(self, text: str) -> None:
        failure = Failure(text, is_exception=True, progress=self.progress, traceback=self._traceback)
        if self._traceback:
            failure.frame = self._traceback.last_frame
            failure.caller = self._traceback.last_caller
            self._traceback.has_ended = True
        self.failures.append(failure)
        self._unfinished = failure

    def _read_source(self, line: str) -> None:
        frame = self._traceback.last_frame if self._traceback else None
        if frame is None:
            return
        if running := _RUNNING_SOURCE.search(line):
            frame.source = running["source"].strip()
        elif not frame.source:
            frame.source = line

    def _read_routine(self, line: str) -> None:
        self._unfinished = None
        if _PROGRESS.search(line):
            self.progress += 1
        if self._traceback and self._traceback.has_ended:
            self._traceback = None

    def _read_message(self, line: str) -> None:
        exception = self._unfinished
        if exception and exception.text.endswith(":") and " " not in exception.text:
            exception.text += f" {line}"  # its message starts on a new line
            return
        if exception and len(exception.details) < _MAX_DETAIL_LINES:
            exception.details.append(line)
        self.failures.append(Failure(line, is_exception=False, progress=self.progress))
