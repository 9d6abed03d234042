"""The start of the probe's process.

Up to the user's first line, it must not load zlib, as `shutil` and `tempfile` do. That would hide a crash of Paddle.
"""

from __future__ import annotations

import importlib
import json
import os
import sys

from .driver import Probe
from .guards import forbid_network, forbid_programs, keep_switched_off
from .messages import REQUEST_FILE, Entry, Request, Stage
from .overlay import Overlay
from .write_lock import allow_writes_only_in


def main(folder: str) -> None:
    with open(os.path.join(folder, REQUEST_FILE), encoding="utf-8") as file:
        fields = json.load(file)
    request = Request(**{**fields, "entry": Entry(**fields["entry"])})
    probe = Probe(request, folder, Overlay(folder))
    probe.watch()
    probe.are_files_locked = allow_writes_only_in(folder)
    probe.overlay.install()
    forbid_network()
    forbid_programs()
    keep_switched_off()
    sys.path[:0] = request.import_path
    with probe.stage(Stage.SCRIPT):
        importlib.import_module(request.probe).run(probe)
    probe.finish()
