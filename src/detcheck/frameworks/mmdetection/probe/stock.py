"""Does what `tools/train.py` and `tools/test.py` do, for a config alone and for the commands that only start them."""

from __future__ import annotations

import argparse
import os
import sys
from typing import Any


def main(config: str, overrides: list[str], settings: dict[str, Any], *, trains: bool) -> None:
    """`settings` has the values that the other options of the command set."""
    from mmengine.config import Config, DictAction
    from mmengine.registry import RUNNERS
    from mmengine.runner import Runner

    sys.path.insert(0, os.getcwd())  # for `custom_imports`
    cfg = Config.fromfile(config)
    options = argparse.Namespace()
    DictAction(["--cfg-options"], "values")(None, options, overrides)
    cfg.merge_from_dict(options.values)
    if cfg.get("work_dir") is None:
        cfg.work_dir = os.path.join("work_dirs", os.path.splitext(os.path.basename(config))[0])
    for key, value in settings.items():
        cfg[key] = value

    runner = RUNNERS.build(cfg) if "runner_type" in cfg else Runner.from_cfg(cfg)
    if trains:
        runner.train()
    else:
        runner.test()
