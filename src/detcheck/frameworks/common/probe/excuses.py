"""Recognizes the failures that come only from this machine or from the probe. They are never reported as errors."""

from __future__ import annotations

import errno
import linecache
import re
import traceback
from collections.abc import Iterator

from .frames import is_probe, is_standard

skipped_commands: list[str] = []  # shell lines and programs that might have made a file or installed a package

TRY_ON_THE_GPU = "test this part with a short run on the GPU"
_NEEDS_A_GPU = re.compile(
    r"(?i)\b(?:cuda|cudnn|nccl|gpus?|nvidia|xpu|npu)\b|libcu\w+\.so|CUDAPlace|cuda_?(?:home|visible)"
    r"|not implemented (?:on|for) (?:the )?(?:cpu|'?(?:Half|BFloat16))|not support(?:ed)? (?:on )?cpu"
    r"|process group (?:has not been|is not) initialized"
)
_LOOKS_FOR_GPUS = re.compile(
    r"(?i)cuda\.is_available|device_count|is_compiled_with_|get_device\(|(?:\b|_)n?gpus?(?:\b|_)"
)
_LINES_OF_A_CONDITION = 4  # from an `if` to the line that stops the run
_NEEDS_A_LAUNCHER = re.compile(
    r"KeyError: '(?:(?:LOCAL_)?(?:RANK|WORLD_SIZE)|(?:MASTER|SLURM|OMPI)_\w+)'|env:// rendezvous"
)
_NEEDS_AN_OPERATOR = re.compile(
    r"(?i)undefined symbol|DLL load failed|cannot open shared object|cannot import name '_C'|\._C'|custom C\+\+ ops"
    r"|MultiScaleDeformableAttention|Ninja is required|operator \S+ does not exist|\bext_op\b"
)
_NEEDS_MEMORY = re.compile(r"(?i)out of memory|(?:can't|cannot|unable to) allocate|not enough memory|bad_alloc")
_NEEDS_A_SCREEN = re.compile(r"(?i)connect to X server|no display name|GTK\+ 2\.x or Cocoa|named 'google(?:'|.colab)")


class CannotTry(Exception):
    """Raise this in a stage that cannot be tried here. It is listed as not checked, with this reason."""

    def __init__(self, reason: str, step: str = "") -> None:
        super().__init__(reason)
        self.step = step


def chain(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an exception, and those that led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def summary(error: BaseException) -> str:
    """Return the type and the message of an exception, on one line."""
    message = " ".join(str(error).split())
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def excuse_for(error: BaseException) -> CannotTry | None:
    """Return why an exception says nothing about the real run, or None if that run would raise it too."""
    for link in chain(error):
        if isinstance(link, CannotTry):
            return link
    text = summary(error)
    shown = f"({text[:200]})"
    if isinstance(error, MemoryError) or _NEEDS_MEMORY.search(text):
        return CannotTry(f"this machine has too little memory {shown}", "run it on a larger machine")
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return CannotTry("the temporary folder is full", "set TMPDIR to a folder with more space")
    if isinstance(error, EOFError) and "reading a line" in text:
        return CannotTry("the script waits for input from the keyboard", "give that value as an argument")
    if _NEEDS_AN_OPERATOR.search(text):
        return CannotTry(f"a compiled operator is missing {shown}", "build it in this environment")
    if _NEEDS_A_GPU.search(text) and not isinstance(error, (FileNotFoundError, KeyError, NameError)):
        return CannotTry(f"it needs a GPU, and a smoke test uses only the CPU {shown}", TRY_ON_THE_GPU)
    if _follows_a_look_for_gpus(error):
        return CannotTry(f"it stops if there is no GPU, and a smoke test uses only the CPU {shown}", TRY_ON_THE_GPU)
    if _NEEDS_A_LAUNCHER.search(text):
        return CannotTry(f"it needs its launcher, and a smoke test has one process {shown}", TRY_ON_THE_GPU)
    if _NEEDS_A_SCREEN.search(text):
        return CannotTry(f"it needs a screen or Google Colab {shown}", "skip that line when there is none")
    return None


def _follows_a_look_for_gpus(error: BaseException) -> bool:
    """Return whether a line such as `assert torch.cuda.is_available()` has failed. Its error does not say why."""
    stack = [frame for frame in traceback.extract_tb(error.__traceback__) if not is_standard(frame.filename)]
    if not stack or is_probe(stack[-1].filename):
        return False
    last = stack[-1]
    code = last.line or ""
    if isinstance(error, SystemExit) or code.startswith("raise "):
        code = "".join(linecache.getlines(last.filename)[: last.lineno][-_LINES_OF_A_CONDITION:])
    elif not isinstance(error, (AssertionError, ZeroDivisionError)):
        return False
    return bool(_LOOKS_FOR_GPUS.search(code))
