"""Checkpoints that `torch.load` rejects unless it is told to trust them."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.finding import Finding
from detcheck.frameworks.common.torch_load import rejected_content
from detcheck.frameworks.detectron2.checkpoints import Checkpoint
from detcheck.frameworks.detectron2.config.resolver import YacsConfig
from detcheck.frameworks.detectron2.plan.base import ModelPlan
from detcheck.frameworks.detectron2.rules.subjects import checkpoints
from detcheck.rules.checks import check
from detcheck.rules.run import Run
from detcheck.rules.weights.checkpoints import UnreadableWeights

_LOADER_FILES = ("detectron2/checkpoint/detection_checkpoint.py", "fvcore/common/checkpoint.py")


@check(UnreadableWeights, plan=ModelPlan, each=checkpoints)
def check_torch_accepts_content(run: Run[ModelPlan], checkpoint: Checkpoint) -> Iterator[Finding]:
    if finding := rejected_content(run, checkpoint, _LOADER_FILES, _own_files(run.plan)):
        yield finding


def _own_files(plan: ModelPlan) -> Iterator[str]:
    config = plan.settings.config
    yield from config.documents
    if isinstance(config, YacsConfig) and config.project:
        for folder in config.project.searched_folders:
            yield from folder.texts
