"""How a run would be started."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, Flag

from msgspec import Struct, field

from detcheck.core.environment import Environment
from detcheck.utils import paths


class Phase(Flag):
    """The parts of a run. A component or a constraint may matter in only some of them."""

    NONE = 0
    TRAIN = 1
    EVAL = 2
    INFER = 4
    PREDICT = EVAL | INFER
    ANY = TRAIN | EVAL | INFER


class Mode(str, Enum):
    TRAIN_AND_EVAL = "train+eval"
    TRAIN = "train"
    EVAL = "eval"
    INFER = "infer"

    @property
    def trains(self) -> bool:
        return self in (Mode.TRAIN_AND_EVAL, Mode.TRAIN)

    @property
    def evaluates(self) -> bool:
        return self in (Mode.TRAIN_AND_EVAL, Mode.EVAL)

    @property
    def phases(self) -> Phase:
        return _PHASES[self]


_PHASES = {
    Mode.TRAIN_AND_EVAL: Phase.TRAIN | Phase.EVAL,
    Mode.TRAIN: Phase.TRAIN,
    Mode.EVAL: Phase.EVAL,
    Mode.INFER: Phase.INFER,
}


class Launch(Struct, frozen=True):
    """What the training command and detcheck's options say about the run."""

    mode: Mode = Mode.TRAIN_AND_EVAL
    overrides: Sequence[str] = ()
    discarded_overrides: Sequence[str] = ()  # given in the command, but never applied by the framework
    root: str = ""  # the working directory of the run; empty for the current one
    path_map: Mapping[str, str] = field(default_factory=dict)
    framework_path: str | None = None
    python: str | None = None  # the interpreter or the environment that the user has named
    command: Sequence[str] = ()  # the words of the training command, if one was given
    interpreter: str | None = None  # the program that the command starts, as it is written
    entry_point: str | None = None  # the path of the script that the command starts
    variables: Mapping[str, str] = field(default_factory=dict)  # the environment variables that the command sets
    environment: Environment = field(default_factory=Environment)  # the framework fills this in for its plans
    resume: str | None = None  # a checkpoint to resume from
    overlay: str | None = None  # a second config that the command merges into the first
    devices: int = 1
    arguments: Sequence[str] | None = None  # for a script that is itself the config; None without a command
    script: str = ""  # the name of the script that the command starts, if that decides how the config is read
    output: str | None = None  # the folder for the run's checkpoints, if the command names it
    datasets: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # the COCO file and image folder of a name

    def locate(self, written: str) -> str:
        """Return where a path that the run would open is on this machine."""
        mapped = paths.mapped(written, self.path_map) if self.path_map else None
        return self.environment.encoding.file_name(mapped or paths.join(self.root, written))
