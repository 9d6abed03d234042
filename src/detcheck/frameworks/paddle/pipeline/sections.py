"""Makes a split of each dataset section of a 2.x config."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from detcheck.core.plan.model import Head
from detcheck.core.plan.splits import Role
from detcheck.frameworks.paddle.pipeline.readers import Reader
from detcheck.frameworks.paddle.pipeline.recorded import RecordedSplit
from detcheck.frameworks.paddle.pipeline.splits import TRACKING_DATASETS, DynamicSplit
from detcheck.frameworks.paddle.pipeline.tracking import TrackingSplit
from detcheck.frameworks.paddle.run_config import PREFIXES, RunConfig


def read_splits(
    cfg: RunConfig, readers: Mapping[Role, Reader], get_head: Callable[[], Head | None], *, is_mixed: bool
) -> list[DynamicSplit]:
    """Return a split for each dataset section of the config."""
    splits: list[DynamicSplit] = []
    for role, prefix in PREFIXES.items():
        name = f"{prefix}Dataset"
        if section := cfg.root.at(name):
            component = cfg.builder.named(section, "dataset", name)
            place = section.key_place
            has_tracks = component is not None and component.kind in TRACKING_DATASETS and role is not Role.TEST
            split_class = TrackingSplit if has_tracks else DynamicSplit
            if cfg.observed.datasets.get(name):
                split_class = RecordedSplit
            splits.append(split_class(cfg, name, role, place, component, splits, get_head, readers[role], is_mixed))
    return splits
