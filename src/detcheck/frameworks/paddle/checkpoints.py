"""The weights that a run loads, according to the rules of `ppdet.utils.checkpoint`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from detcheck.core.errors import Unknown
from detcheck.core.outcome import Outcome
from detcheck.core.place import Place
from detcheck.core.plan.sources import Input
from detcheck.core.plan.weights import HeadTensor, ShapeProbe, Weights
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.data import downloads
from detcheck.frameworks.paddle.knowledge.registry import table
from detcheck.frameworks.paddle.modeling.class_counts import read_head
from detcheck.frameworks.paddle.modeling.heads import known_heads
from detcheck.frameworks.paddle.outcomes import crashes, harmless, wrong_result
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.records import replace

SUFFIXES = ("", ".pdparams", ".pdopt", ".pdmodel")
MAX_WIDTH_MULT = 100

# The attributes of the heads that the model does not store under their key in the config.
_HEAD_ATTRIBUTES = {"DIIHead": "roi_head.bbox_heads", "S2ANetHead": "s2anet_head"}
_SKIPS_LAYERS = wrong_result("skips the tensors that have another shape, and leaves those layers untrained")


@dataclass
class Checkpoint(Weights):
    """A `.pdparams` file that the run loads."""

    cfg: RunConfig
    setting: Setting[str]
    fine_tunes: bool
    if_head_differs: Outcome
    if_nothing_fits: Outcome
    needs_exact_names: bool = False  # if not, a saved name also matches a longer name that ends with it
    if_size_differs: Outcome = _SKIPS_LAYERS

    @cached_property
    def input(self) -> Input:
        path = self.setting.value
        if downloads.is_url(path):
            path = downloads.cached_weights(path)
            if not os.path.isfile(os.path.splitext(path)[0] + ".pdparams"):
                reason = f"{self.setting.name} is a URL that is not downloaded yet"
                raise Unknown(reason, step="download the file into ~/.cache/paddle/weights")
        stem, suffix = os.path.splitext(path)
        if suffix not in SUFFIXES:
            reason = f"{self.setting.name} has a suffix that PaddleDetection does not accept"
            raise Unknown(reason, step="name a .pdparams file")
        in_error = f"{stem}.pdparams" if self.needs_exact_names else f"`{stem}`"
        if_missing = crashes(f"ValueError: Model pretrain path {in_error} does not exists.")
        file = self.cfg.from_root(f"{stem}.pdparams")
        may_arrive = self.cfg.edited.may_arrive(file)
        return Input(self.setting, file, is_folder=False, if_missing=if_missing, may_arrive=may_arrive)

    @property
    def outputs(self) -> Setting[int]:
        if head := read_head(self.cfg):
            return head.classes
        return known_heads(self.cfg)[0].module.setting("num_joints", int)

    @cached_property
    def head_tensors(self) -> Sequence[HeadTensor]:
        if self.cfg.launch.overlay:
            reason = "a slim config may prune or rename the layers of the head"
            raise Unknown(reason, step="check once without --slim_config")
        tensors = []
        for module, traits in known_heads(self.cfg):
            attribute = _HEAD_ATTRIBUTES.get(module.kind, module.route)
            prefix = f"{attribute}." if attribute else ""
            tensors += [replace(tensor, name=prefix + tensor.name) for tensor in traits.tensors(module)]
        return tensors

    @property
    def probes(self) -> Sequence[ShapeProbe]:
        if self.cfg.launch.overlay:
            return []
        return [probe for probe in map(_shape_probe, self.cfg.modules) if probe]

    def loads_into(self, saved: str, name: str) -> bool:
        return name == saved or (not self.needs_exact_names and name.endswith(f".{saved}"))

    def fits_model(self, saved: Sequence[str]) -> bool:
        layers = self._known_layers()
        if any(_layer_pattern(name) in layers for name in saved):
            return True
        model = self.cfg.model
        created = model.spec.creates if model.spec else []
        has_extra_prefix = all(any(f".{key}." in name for key in created) for name in saved)
        if has_extra_prefix:
            return False
        # A module that no official config builds is not in the table, and may have any layers.
        modules = [model, *(module for key, module in model.children.items() if key in created or key == "neck")]
        unlisted = [module.description for module in modules if module.kind not in table("layers")]
        if not unlisted:
            return False
        if any(name.partition(".")[0] in model.children for name in saved):
            return True
        raise Unknown(f"detcheck does not know the layers of {unlisted[0]}")

    def _known_layers(self) -> set[str]:
        """Return the patterns of the saved names that the model loads."""
        layers: set[str] = set()
        for module in (self.cfg.model, *self.cfg.model.children.values()):
            layers.update(table("layers").get(module.kind, ()))
        if self.needs_exact_names:
            return layers
        endings = {layer[dot.end() :] for layer in layers for dot in re.finditer(r"\.", layer)}
        return layers | endings


def read_checkpoints(cfg: RunConfig) -> list[Checkpoint]:
    """Return the checkpoint that the run evaluates, resumes or fine-tunes, if there is one."""
    if not cfg.launch.mode.trains:
        return [_for_prediction(cfg)]
    if cfg.launch.resume:
        return [_for_resuming(cfg, cfg.launch.resume)]
    if cfg.root.get("pretrain_weights"):
        return [_for_fine_tuning(cfg)]
    return []


def _for_prediction(cfg: RunConfig) -> Checkpoint:
    return Checkpoint(
        cfg,
        cfg.top("weights", str),
        fine_tunes=False,
        if_head_differs=wrong_result("skips those tensors with an INFO line, and predicts with an untrained head"),
        if_nothing_fits=wrong_result("loads nothing, and predicts with an untrained model"),
    )


def _for_resuming(cfg: RunConfig, path: str) -> Checkpoint:
    place = Place(cfg.path, route=f"-r {path}", is_on_command_line=True)
    return Checkpoint(
        cfg,
        Setting("the checkpoint to resume", path, place),
        fine_tunes=False,
        if_head_differs=wrong_result("leaves the head untrained, or fails because the optimizer's state does not fit"),
        if_nothing_fits=crashes("AssertionError: Load weight incorrectly, keys unmatched, please check again."),
        needs_exact_names=True,
    )


def _for_fine_tuning(cfg: RunConfig) -> Checkpoint:
    return Checkpoint(
        cfg,
        cfg.top("pretrain_weights", str),
        fine_tunes=True,
        if_head_differs=harmless('the head is trained from scratch; the "unmatched" shapes in the log are harmless'),
        if_nothing_fits=wrong_result("loads nothing, and trains from scratch"),
    )


def _layer_pattern(tensor_name: str) -> str:
    """Return a layer as the table of layers writes it: `res2.res2a.conv.weight` becomes `res#.res#a.conv`."""
    return re.sub(r"\d+", "#", tensor_name.rpartition(".")[0] or tensor_name)


def _shape_probe(module: PaddleComponent) -> ShapeProbe | None:
    """Return a tensor of this module whose shape shows the size of the model, if one is known."""

    def probe(layer: str, *, axis: int, size: int, setting: Setting[object]) -> ShapeProbe:
        return ShapeProbe(
            f"{module.route}.{layer}.weight", axis, size, setting, is_pretrained=module.route == "backbone"
        )

    match module.kind:
        case "ResNet":
            depth = module.setting("depth", int)
            kernel_size = 1 if depth.value >= 50 else 3
            return probe("res2.res2a.branch2a.conv", axis=2, size=kernel_size, setting=depth)
        case "CSPResNet" if "channels" not in module.arguments:
            width = module.setting("width_mult", float)
            if 0 < width.value < MAX_WIDTH_MULT:
                return probe("stages.3.conv3.conv", axis=0, size=round(1024 * width.value), setting=width)
        case "BBoxHead" | "CascadeHead" if "head" in module.children and module.child("head").kind == "TwoFCHead":
            features = module.setting("head.out_channel", int)
            layer = "bbox_score" if module.kind == "BBoxHead" else "bbox_score_stage0"
            return probe(layer, axis=0, size=features.value, setting=features)
        case "PicoHead" | "PicoHeadV2":
            features = module.setting("feat_in_chan", int)
            return probe("head_cls0", axis=1, size=features.value, setting=features)
        case "YOLOXHead" if "feat_channels" not in module.arguments:
            width = module.setting("width_mult", float)
            if 0 < width.value < MAX_WIDTH_MULT:
                return probe("conv_cls.0.2", axis=1, size=int(256 * width.value), setting=width)
    return None
