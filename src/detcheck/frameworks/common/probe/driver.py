"""What the probes of all frameworks share: stages, the choice of samples, and the messages to detcheck."""

from __future__ import annotations

import json
import math
import os
import queue
import random
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from . import frames, guards, later_lines
from .excuses import CannotTry, excuse_for, skipped_commands, summary
from .messages import (
    MESSAGES_FILE,
    Entered,
    Failed,
    Finished,
    Frame,
    NotChecked,
    Predicted,
    Request,
    Sampled,
    Setup,
    Stage,
    Stepped,
)
from .overlay import Overlay
from .processes import end_process_tree

# Samples get a share of the time that the run has needed to start, so that a smoke test stays in proportion to it.
SAMPLE_SHARE = 0.15
MIN_SAMPLE_SECONDS = 0.5
_NUMPY = os.path.join("-packages", "numpy", "")
_REFUSED = re.compile(r"(?i)permission denied|\berr(?:no|or)\W+13\b|readonly database|cannot be opened")
MIN_LOADS = 32  # a small dataset is repeated, because an augmentation may apply only now and then


class Probe:
    """One smoke test. A framework's probe calls these methods when the run reaches the start of training."""

    def __init__(self, request: Request, folder: str, overlay: Overlay) -> None:
        self.request = request
        self.overlay = overlay
        self.excuse_for = excuse_for  # a framework may wrap this, to recognize more failures of this machine
        self.are_files_locked = False  # the system refuses writes that the overlay does not see
        self._set_by_training: Collection[str] | None = None  # attributes; None until the script goes on after it
        self._stage = Stage.SCRIPT
        self._origin: tuple[BaseException | None, Stage, str] = (None, Stage.SCRIPT, "")  # see `during`
        self._pid = os.getpid()
        self._sample_seconds = MIN_SAMPLE_SECONDS
        self._first_samples: dict[str, list[str]] = {}
        self._messages_file = os.path.join(folder, MESSAGES_FILE)
        self._sending = threading.Lock()
        self._answers: queue.Queue[bytes] = queue.Queue()

    def watch(self) -> None:
        """End this process when detcheck has ended, or at the time limit."""
        answers = os.fdopen(os.dup(0), "rb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

        def listen() -> None:
            for line in answers:
                self._answers.put(line)
            import shutil

            shutil.rmtree(os.path.dirname(self._messages_file), ignore_errors=True)  # detcheck was killed
            self._end()

        timer = threading.Timer(self.request.time_limit, self._stop_at_time_limit)
        for thread in (threading.Thread(target=listen), timer):
            thread.daemon = True
            thread.start()

    def send(self, message: object) -> None:
        """Send one of `messages.MESSAGES`."""
        line = json.dumps([type(message).__name__, message], default=_as_json)
        with self._sending, open(self._messages_file, "a", encoding="ascii") as file:
            file.write(line + "\n")

    def finish(self) -> NoReturn:
        """End the process at once. The rest of the user's script does not run, not even its `finally` blocks."""
        self.send(Finished())
        self._end()

    def enter(self, stage: Stage) -> None:
        """Note that the user's own code now reaches this stage."""
        self._stage = stage
        self.send(Entered(stage))

    @contextmanager
    def during(self, stage: Stage, sample: str = "") -> Iterator[None]:
        """Run a call that the user's code makes, and may catch exceptions from. If it does not, they get this stage."""
        outer = self._stage
        self.enter(stage)
        try:
            yield
        except Exception as error:
            if self._origin[0] is not error:
                self._origin = (error, stage, sample)
            raise
        finally:
            self._stage = outer

    @contextmanager
    def stage(self, stage: Stage, sample: str | Callable[[], str] = "") -> Iterator[None]:
        """Run a block as a part of this stage. An exception in it is reported, and ends the probe.

        If the exception comes only from this machine, the stage is not checked, and the code after the block runs.
        """
        outer = self._stage
        self.enter(stage)
        try:
            yield
        except (Exception, SystemExit) as error:
            self._report(error, sample() if callable(sample) else sample)
        finally:
            self._stage = outer

    @contextmanager
    def required_stage(self, stage: Stage) -> Iterator[None]:
        """Like `stage`, for a block without which the run cannot go on. Any exception in it ends the probe."""
        with self.stage(stage):
            yield
            return
        self.finish()

    def not_checked(self, stage: Stage, reason: str, step: str = "") -> None:
        self.send(NotChecked(stage, reason, step))

    @property
    def is_after_training(self) -> bool:
        return self._set_by_training is not None

    def goes_on_to_evaluate(self, trainer_parts: Collection[Any]) -> bool:
        """Return whether the script may go on after its training, to an evaluation in its later lines."""
        if not self.are_files_locked:  # such lines often save the model, and would replace the real one
            reason = "the evaluation after the training was not run, because this system cannot protect your files"
            self.not_checked(Stage.EVALUATION, reason, later_lines.TRY_A_SHORT_RUN)
            return False
        self._set_by_training = later_lines.attributes_set_by(trainer_parts)
        self.enter(Stage.SCRIPT)
        return True

    def hand_over(self, facts: dict[str, Any]) -> None:
        """Let detcheck apply its rules to the real run. If they find an error, this does not return."""
        self._sample_seconds = max(MIN_SAMPLE_SECONDS, SAMPLE_SHARE * time.process_time())
        self.send(Setup(facts))
        self._first_samples = json.loads(self._answers.get())

    def order_of_samples(
        self, split: str, files: Sequence[str], *, also: Sequence[str] = ()
    ) -> tuple[list[int], list[int]]:
        """Return the indices of the samples that the facts single out, and those of the others in a random order.

        `files` has the image file of each sample. The facts may name a file without its folder. `also` has the other
        splits that are in the same list.
        """
        by_name: dict[str, list[int]] = {}
        for index, file in enumerate(files):
            by_name.setdefault(os.path.basename(file), []).append(index)
        first = []
        for wanted in [file for name in (split, *also) for file in self._first_samples.get(name, ())]:
            same_name = by_name.get(os.path.basename(wanted), [])
            first += [index for index in same_name if files[index].endswith(wanted)][:1] or same_name[:1]
        first = list(dict.fromkeys(first))
        others = sorted(set(range(len(files))).difference(first))
        random.Random(0).shuffle(others)
        return first, others

    def try_samples(
        self,
        split: str,
        files: Sequence[str],
        load: Callable[[list[int]], object],
        batch_size: int = 1,
        *,
        also: Sequence[str] = (),
    ) -> None:
        """Call `load` with batches of indices: those that the facts single out, then others while there is time."""
        first, others = self.order_of_samples(split, files, also=also)
        order = [*first, *others]
        if 0 < len(order) < MIN_LOADS:
            order *= math.ceil(MIN_LOADS / len(order))
        deadline = time.process_time() + self._sample_seconds
        count = 0
        with self.stage(Stage.SAMPLES):
            while count < len(order) and (count <= len(first) or time.process_time() < deadline):
                batch = order[count : count + min(batch_size, len(files) - count % len(files))]
                try:
                    load(batch)
                except (Exception, SystemExit) as error:
                    self.send(Sampled(split, min(count, len(files)), len(files)))
                    self._report(error, f"{', '.join(files[index] for index in _to_blame(batch, load))} of {split}")
                    return
                count += len(batch)
            self.send(Sampled(split, min(count, len(files)), len(files)))

    def report_losses(self, losses: Mapping[str, float], sample: str) -> None:
        self.send(Stepped([name for name, value in losses.items() if not math.isfinite(value)], sample))

    def report_prediction(self) -> None:
        self.send(Predicted())

    def _report(self, error: BaseException, sample: str) -> None:
        stage, sample = self._origin[1:] if self._origin[0] is error else (self._stage, sample)
        stack = traceback.walk_stack(error.__traceback__.tb_frame) if error.__traceback__ else ()
        positions = [*reversed(list(stack)[1:]), *traceback.walk_tb(error.__traceback__)]
        found = frames.describe(positions, self.request.package)
        excuse = self.excuse_for(error) or self._own_failure(error, found)
        if self._set_by_training is not None and stage in (Stage.SCRIPT, Stage.WEIGHTS) and not excuse:
            is_certain = later_lines.is_mistake_in_code(error, self._set_by_training)
            excuse = None if is_certain else later_lines.needs_the_training("a line after the training", error)
        found = [frame for frame in found if not frames.is_probe(frame.path) and os.path.isfile(frame.path)]
        if excuse:
            self.send(NotChecked(stage, str(excuse), excuse.step, found))
            return
        text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        self.send(Failed(stage, sample, summary(error), text, found))
        self.finish()

    def _own_failure(self, error: BaseException, found: list[Frame]) -> CannotTry | None:
        """Return the excuse for an exception that the probe has caused."""
        path = self.overlay.unseen_path_in(error)
        if path:
            return CannotTry(
                f"an import or compiled code needs {path}, which a smoke test does not really create", "create it"
            )
        if self.are_files_locked and _is_refused_write(error):
            reason = f"compiled code may not write your files in a smoke test ({summary(error)[:200]})"
            return CannotTry(reason, "open the file only for reading, or skip that line")
        if isinstance(error, ImportError) and error.name == self.request.package:
            return CannotTry(f"this Python has no {error.name}", "pass --python with the environment that trains")
        if skipped_commands and (isinstance(error, (OSError, ImportError)) or "not found" in str(error)):
            reason = f"a skipped command, such as `{skipped_commands[-1][:60]}`, may prevent {summary(error)[:200]}"
            return CannotTry(reason, "run those commands first")
        if _is_raised_by_probe(found) and not (isinstance(error, (OSError, SyntaxError)) or _is_bad_call(error)):
            return CannotTry(f"the probe does not fit this code ({summary(error)[:200]})")
        return None

    def _stop_at_time_limit(self) -> None:
        stack = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident or 0])
        found = frames.describe(reversed(list(stack)), self.request.package)
        reason = f"it was stopped at the time limit of {self.request.time_limit:g} s"
        self.send(NotChecked(self._stage, reason, "raise --smoke-timeout", found))
        self.finish()

    def _end(self) -> NoReturn:
        end_process_tree(self._pid)
        os._exit(0)


def _is_refused_write(error: BaseException) -> bool:
    path = getattr(error, "filename", None)
    is_unreadable = isinstance(path, str) and os.path.exists(path) and not os.access(path, os.R_OK)
    return bool(_REFUSED.search(str(error))) and not is_unreadable


def _is_bad_call(error: BaseException) -> bool:
    """Return whether a wrapper of the probe has only passed on arguments that the real function does not take."""
    line = traceback.extract_tb(error.__traceback__)[-1].line or ""
    return isinstance(error, TypeError) and " argument" in str(error) and "original(*args, **options)" in line


def _is_raised_by_probe(stack: list[Frame]) -> bool:
    """Python's own modules and NumPy only do what their caller asks for, and the guards only pass that on."""
    callers = [frame.path for frame in stack if not (frames.is_standard(frame.path) or _NUMPY in frame.path)]
    return bool(callers) and frames.is_probe(callers[-1]) and callers[-1] != guards.__file__


def _to_blame(batch: list[int], load: Callable[[list[int]], object]) -> list[int]:
    """Return the sample of a failed batch that also fails alone or, if there is none, the start of the batch."""
    for index in batch if len(batch) > 1 else ():
        try:
            load([index])
        except (Exception, SystemExit):
            return [index]
    return batch[:3]


def _as_json(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__") and not isinstance(value, type):
        return vars(value)
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return list(value) if isinstance(value, (set, frozenset, range)) else repr(value)
