"""What the readers of training commands share. A command is never run."""

from __future__ import annotations

import argparse
from typing import NoReturn

from detcheck.findings import UsageError


class CommandParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"the training command: {message}")
