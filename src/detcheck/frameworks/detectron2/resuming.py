"""What a run continues from when it is resumed."""

from __future__ import annotations

import os
from pathlib import Path

from msgspec import Struct

from detcheck.core.launch import Launch
from detcheck.core.setting import Setting
from detcheck.frameworks.detectron2.checkpoints import Checkpoint
from detcheck.frameworks.detectron2.settings.base import Settings

LAST_CHECKPOINT = "last_checkpoint"  # a text file in the output folder, with the name of the newest checkpoint


class Resumption(Struct, frozen=True):
    """A training that continues an earlier one."""

    checkpoint: Checkpoint
    earlier: Settings | None = None  # of the training that writes the checkpoint, if that is in the same script
    restores_iteration: bool = True
    restores_learning_rate: bool = True


def last_checkpoint(folder: Setting[str], launch: Launch) -> Setting[str] | None:
    """Return the newest checkpoint in an output folder. Without one, a run starts from the weights of its config."""
    try:
        name = Path(launch.locate(folder.value), LAST_CHECKPOINT).read_text("utf-8").strip()
    except (OSError, ValueError):
        return None
    return Setting(f"the last checkpoint in {folder.name}", os.path.join(folder.value, name), folder.place)
