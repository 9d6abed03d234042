"""The keys of the static graph that remain in a 2.x config, and what they do to the run."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from detcheck.core.outcome import Outcome
from detcheck.core.place import Place, Related
from detcheck.frameworks.paddle.knowledge.registry import static_parameters
from detcheck.frameworks.paddle.outcomes import crashes, wrong_result
from detcheck.frameworks.paddle.pipeline.readers import BATCH, SAMPLE
from detcheck.frameworks.paddle.run_config import PREFIXES, RunConfig

REPLACED_KEYS = {"_READER_": "an entry of _BASE_", "max_iters": "epoch", "snapshot_iter": "snapshot_epoch"}


class Leftover(Struct, frozen=True):
    """A key of the static graph, and what 2.x has in its place."""

    name: str
    place: Place
    replacement: str

    @property
    def advice(self) -> Related:
        return Related(self.place, f"{self.name} must become {self.replacement}")


def find_leftovers(cfg: RunConfig) -> Iterator[Leftover]:
    """Yield the keys of the static graph. Of the tagged operators, only the first is given."""
    for key, replacement in REPLACED_KEYS.items():
        if node := cfg.root.at(key):
            yield Leftover(key, node.key_place, replacement)
    for prefix in PREFIXES.values():
        if node := cfg.root.at(f"{prefix}Reader", "dataset"):
            yield Leftover(f"{prefix}Reader.dataset", node.key_place, f"{prefix}Dataset, at the top level")
    if operator := _first_static_operator(cfg):
        yield operator


def failure_from_leftovers(cfg: RunConfig) -> Outcome | None:
    """Return how a 2.x run fails if it has static-graph keys in place of those that it needs, or else None."""
    if _first_static_operator(cfg):
        return crashes("ConstructorError: could not determine a constructor for the tag")
    root = cfg.root
    for role in cfg.roles:
        reader = f"{PREFIXES[role]}Reader"
        dataset = f"{PREFIXES[role]}Dataset"
        old = root.at(reader, "dataset")
        if (old or root.at("_READER_")) and not root.at(reader, SAMPLE):
            return crashes(f"KeyError: 'image', because {reader} gets no operators and nothing decodes the image")
        if old and not root.at(dataset):
            return crashes("KeyError: 'name'")
        if old and any(old.get(key) != root.entries[dataset].get(key) for key in ("dataset_dir", "anno_path")):
            return wrong_result(f"ignores {reader}.dataset, and uses the data of {dataset}")
    if cfg.launch.mode.trains and root.at("max_iters") and not root.at("epoch"):
        return crashes("AttributeError: object has no attribute 'epoch'")
    return None


def _first_static_operator(cfg: RunConfig) -> Leftover | None:
    for prefix in PREFIXES.values():
        for stage in (SAMPLE, BATCH):
            steps = cfg.root.at(f"{prefix}Reader", stage)
            if steps is None:
                continue
            for step in steps.items:
                if step.tag and static_parameters(step.tag) is not None and not cfg.registry.knows(step.tag):
                    replacement = "2.x operators, written as `- Decode: {}`"
                    return Leftover(f"steps such as !{step.tag}", step.place, replacement)
    return None
