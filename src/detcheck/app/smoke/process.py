"""Starts the probe in the training environment, in a temporary folder, and leaves no process or file behind."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from detcheck.core.environment import PASS_PYTHON, Environment
from detcheck.core.errors import Unknown
from detcheck.core.launch import Launch
from detcheck.frameworks.common import probe as shared_probe
from detcheck.frameworks.common.probe.guards import SWITCHES
from detcheck.frameworks.common.probe.messages import MESSAGES, MESSAGES_FILE, REQUEST_FILE, Request
from detcheck.frameworks.common.probe.processes import end_process_tree
from detcheck.frameworks.common.smoke import SmokeTest

_PACKAGE = "detcheck_probe"
# `python -c` puts the current folder first, where a file of the user's could replace a module that the probe needs.
_START = f"""\
import os, sys
sys.path[:] = [os.path.join(sys.argv[1], "code"), *filter(None, sys.path)]
from {_PACKAGE}.common.probe.main import main
main(sys.argv[1])
"""
_INTERPRETERS = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 3  # for the probe to say where it was at the time limit
_KINDS = {kind.__name__: kind for kind in MESSAGES}
_VARIABLES = {
    **SWITCHES,
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONBREAKPOINT": "0",
    "MPLBACKEND": "Agg",
    "GIT_OPTIONAL_LOCKS": "0",  # otherwise `git status` writes the index
}


class ProbeProcess:
    """A running probe."""

    def __init__(self, process: subprocess.Popen[bytes], messages: BinaryIO, log: Path, time_limit: float) -> None:
        self._process = process
        self._messages = messages
        self._log = log
        self._deadline = time.monotonic() + time_limit + _GRACE_SECONDS
        self._time_limit = time_limit

    def messages(self) -> Iterator[object]:
        """Yield its messages as they arrive, until it has ended or is past the time limit."""
        line = b""
        while True:
            has_ended = self._process.poll() is not None or time.monotonic() > self._deadline
            line += self._messages.readline()
            if line.endswith(b"\n"):
                kind, fields = json.loads(line)
                line = b""
                yield msgspec.convert(fields, _KINDS[kind])
            elif has_ended:
                return
            else:
                time.sleep(_POLL_SECONDS)

    def answer(self, value: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # it has ended, which `messages` will notice
            self._process.stdin.write(json.dumps(value).encode() + b"\n")

    def last_output(self) -> str:
        return self._log.read_bytes()[-2000:].decode(errors="replace").strip()

    def why_it_ended(self) -> str:
        """Return the reason for a probe that did not finish by itself."""
        status = self._process.poll()
        if status is None:
            return f"it was stopped at the time limit of {self._time_limit:g} s"
        how = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
        last_lines = self.last_output().splitlines()[-1:]
        return f"Python {how}" + "".join(f" ({line:.200})" for line in last_lines)


@contextmanager
def started(test: SmokeTest, launch: Launch, time_limit: float) -> Iterator[ProbeProcess]:
    """Run the probe while the block runs. Raise `Unknown` if it cannot be started."""
    python = _interpreter(launch.environment)
    with ExitStack() as stack:
        temporary = tempfile.TemporaryDirectory(prefix="detcheck-smoke-", ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(temporary)).resolve()
        _prepare(folder, test, launch.environment, time_limit)
        log = folder / "output.log"
        messages = stack.enter_context(open(folder / MESSAGES_FILE, "rb"))
        try:
            process = subprocess.Popen(
                [python, "-c", _START, str(folder)],
                bufsize=0,
                cwd=launch.root or None,
                env=_variables(folder, python, {**launch.variables, **test.variables}),
                stdin=subprocess.PIPE,  # the probe ends itself when this is closed, as it is if detcheck is killed
                stdout=stack.enter_context(open(log, "wb")),
                stderr=subprocess.STDOUT,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise Unknown(f"{python} cannot be started: {error.strerror}", step=PASS_PYTHON) from None
        stack.enter_context(process)
        stack.callback(_end, process)
        yield ProbeProcess(process, messages, log, time_limit)


def _end(process: subprocess.Popen[bytes]) -> None:
    if os.name == "posix" or process.poll() is None:  # a group outlives its first process
        end_process_tree(process.pid)
    process.kill()


def _interpreter(environment: Environment) -> str:
    if environment.folder is None:
        raise Unknown("no training environment was found; one in the settings is never run", step=PASS_PYTHON)
    for name in (f"bin/python{environment.distributions.get('python', '')}", *_INTERPRETERS):
        path = Path(environment.folder, name)
        if path.is_file():
            return str(path)
    raise Unknown(f"{environment.folder} has no Python interpreter", step=PASS_PYTHON)


def _prepare(folder: Path, test: SmokeTest, environment: Environment, time_limit: float) -> None:
    """Write the probe's code and its request. The copies have the same relative imports as the originals."""
    package = folder / "code" / _PACKAGE
    for name, source in (("common", Path(shared_probe.__file__).parent), ("framework", test.probe)):
        shutil.copytree(source, package / name / "probe", ignore=shutil.ignore_patterns("__pycache__"))
        (package / name / "__init__.py").touch()
    (package / "__init__.py").touch()
    (folder / MESSAGES_FILE).touch()
    (folder / "tmp").mkdir()
    checkouts = [os.path.dirname(os.path.abspath(checkout)) for checkout in environment.checkouts.values()]
    probe = f"{_PACKAGE}.framework.probe"
    request = Request(probe, test.package, test.entry, dict(test.details), checkouts, time_limit)
    (folder / REQUEST_FILE).write_text(json.dumps(request, default=vars), encoding="utf-8")


def _variables(folder: Path, python: str, of_the_run: Mapping[str, str]) -> dict[str, str]:
    variables = {**os.environ, **of_the_run, **_VARIABLES}
    variables.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder / "tmp")))
    variables["MLFLOW_TRACKING_URI"] = (folder / "mlruns").as_uri()
    # As if the environment were activated. On Windows, conda's libraries are found only through PATH.
    programs = os.path.dirname(python)
    variables["PATH"] = os.pathsep.join([programs, os.path.join(programs, "Library", "bin"), variables.get("PATH", "")])
    return variables
