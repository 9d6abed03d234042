"""The changes of a config that give a head with points one more level, with half its finest stride."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from detcheck.core.errors import Unknown
from detcheck.core.plan.assigners import Alternative, Assigner
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.modeling.levels import backbone_levels
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.records import replace

_FINEST_STRIDE = 4  # that a backbone gives
_CHANNELS_OF_STRIDE_4 = 64  # in the zoo's PP-YOLOE models for small objects


def finer_level(cfg: RunConfig, assigner: Assigner, by_level: Sequence[Setting[list[float]]]) -> Iterator[Alternative]:
    """Yield that change, if the backbone and the neck allow it. Each list in `by_level` gets half its lowest number."""
    finest = assigner.levels[0]
    try:
        changes = _more_outputs(cfg.model, finest.stride)
    except Unknown:
        return  # the constraints on the model report the reason
    if not changes:
        return
    for setting in by_level:
        half = min(setting.value) / 2
        changes[setting.name] = sorted([*setting.value, half], reverse=setting.value[0] > setting.value[-1])
    listed = ", ".join(f"{name}: {_written(value)}" for name, value in changes.items())
    finer = replace(finest, stride=finest.stride / 2)
    change = f"add a level with stride {finer.stride:g} ({listed})"
    yield Alternative(change, replace(assigner, levels=[finer, *assigner.levels]))


def _more_outputs(model: PaddleComponent, finest_stride: float) -> dict[str, Sequence[float] | int]:
    """Return the settings of the backbone and the neck that change. There are none if no way is known."""
    levels = backbone_levels(model)
    if levels is None or not levels.are_certain or not levels.strides[0] == finest_stride > _FINEST_STRIDE:
        return {}
    outputs = sorted(levels.chosen.value)
    changes: dict[str, Sequence[float] | int] = {levels.chosen.name: [outputs[0] - 1, *outputs]}
    neck = model.child("neck")
    match model.child("backbone").kind, neck.kind:
        case "ResNet" | "Res2Net" | "CSPResNet", "FPN":
            return changes
        case "CSPResNet", "CustomCSPPAN":
            channels = neck.setting("out_channels", list[int])
            return changes | {channels.name: [*channels.value, _CHANNELS_OF_STRIDE_4]}
        case "LCNet", "LCPAN":
            changes[neck.setting("spatial_scales").name] = [2 / finest_stride, *(1 / each for each in levels.strides)]
            count = model.setting("head.conv_feat.num_fpn_stride", int)
            return changes | {count.name: count.value + 1}
    return {}


def _written(value: Sequence[float] | int) -> str:
    return str(value) if isinstance(value, int) else f"[{', '.join(f'{number:g}' for number in value)}]"
