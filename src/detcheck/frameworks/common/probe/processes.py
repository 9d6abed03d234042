"""Ends the probe. Both the probe and detcheck use this."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from contextlib import suppress


def end_process_tree(pid: int) -> None:
    """End a process that leads its own group, with all that it has started. None of its cleanup code runs."""
    if sys.platform == "win32":
        taskkill = os.path.join(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        subprocess.run([taskkill, "/T", "/F", "/PID", str(pid)], capture_output=True, stdin=subprocess.DEVNULL)
    else:
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group that has ended
            os.killpg(pid, signal.SIGKILL)
