"""What detcheck and the probe tell each other. Each message is one line of JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

REQUEST_FILE = "request.json"
MESSAGES_FILE = "messages.jsonl"


class Stage(str, Enum):
    """The parts of a smoke test, in their order. A value completes "while"."""

    SCRIPT = "setting up the run"
    DATASETS = "loading the datasets"
    SAMPLES = "loading samples"
    MODEL = "building the model"
    WEIGHTS = "loading the weights"
    STEP = "taking a training step"
    PREDICTION = "predicting"
    EVALUATION = "evaluating"


@dataclass
class Entry:
    """The code to run. If it has none, the framework's probe does what the stock script would do."""

    script: str = ""  # an absolute path
    module: str = ""  # as in `python -m MODULE`
    arguments: list[str] = field(default_factory=list)
    cells: dict[str, str] | None = None  # if the script is a notebook, the Python code of each cell by its number


@dataclass
class Request:
    probe: str  # the module of the framework's probe, which has a function `run(probe)`
    package: str  # the framework's package, whose files are not the user's own
    entry: Entry
    details: dict[str, Any]  # for the framework's probe
    import_path: list[str]  # folders that are searched before the installed packages
    time_limit: float


@dataclass
class Frame:
    path: str
    line: int
    function: str
    is_own: bool  # it is in the user's files, and not in a library
    cell: int | None = None


@dataclass
class Entered:
    """A stage has begun."""

    stage: Stage


@dataclass
class Setup:
    """The run as it really is. detcheck answers with the image files to try first, by the name of the split."""

    facts: dict[str, Any]  # only the framework's `SmokeTest.plans` reads it


@dataclass
class Sampled:
    """Samples of a split went through the real mapper or reader."""

    split: str
    count: int
    total: int


@dataclass
class Loaded:
    """A checkpoint was loaded into the real model."""

    path: str
    loaded: int  # the number of tensors that were used
    mismatched: list[str]  # tensors that were skipped because their shape differs
    missing: list[str]  # tensors of the model that the file does not have


@dataclass
class Stepped:
    """The model took a training step."""

    not_finite: list[str]  # the names of the losses that are NaN or infinite
    sample: str


@dataclass
class Predicted:
    """The model has predicted for one image."""


@dataclass
class Scored:
    """The real evaluator has scored perfect predictions."""

    split: str
    metric: str  # empty if it is not known which of its results should be 100
    score: float | None  # from 0 to 100; None if it is not a number
    images: int


@dataclass
class Failed:
    """The run raised an exception that it would also raise on the machine that trains."""

    stage: Stage
    sample: str
    error: str
    traceback: str
    frames: list[Frame]  # the innermost is the last


@dataclass
class NotChecked:
    """A stage could not be tried, because of this machine or of the probe."""

    stage: Stage
    reason: str
    step: str = ""  # what the user can do to get it checked
    frames: list[Frame] = field(default_factory=list)


@dataclass
class Finished:
    """The probe has ended by itself."""


MESSAGES = (Entered, Setup, Sampled, Loaded, Stepped, Predicted, Scored, Failed, NotChecked, Finished)
