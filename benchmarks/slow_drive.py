"""Simulates a network drive: `python slow_drive.py ARGUMENTS` is `detcheck ARGUMENTS` on that drive.

Each `open` and `stat` of an image or a label file waits for 2 ms first. The waits of several threads overlap, as
requests to a server do. Reading an open file has no delay. Only forked workers inherit this, so it needs Linux.

Without arguments, it opens each such file below the current folder once, one after the other.
"""

import builtins
import os
import sys
import time

LATENCY = 0.002
SUFFIXES = (".jpg", ".png", ".xml", ".txt")


def delayed(call):
    def wait_and_call(path, *arguments, **keywords):
        if str(path).endswith(SUFFIXES):
            time.sleep(LATENCY)
        return call(path, *arguments, **keywords)

    return wait_and_call


def read_serially():
    for folder, _, names in os.walk("."):
        for name in names:
            with open(os.path.join(folder, name), "rb") as file:
                file.read(4096)


builtins.open = delayed(builtins.open)
os.open = delayed(os.open)
os.stat = delayed(os.stat)
os.lstat = delayed(os.lstat)
if len(sys.argv) > 1:
    from detcheck.cli import main

    main()
else:
    read_serially()
