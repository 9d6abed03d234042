"""The operators of a reader that move or scale the boxes, as the steps of a plan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from detcheck.core.errors import Unknown
from detcheck.core.plan import geometry
from detcheck.core.plan.geometry import RandomSelect, Step
from detcheck.core.plan.loading import Resize
from detcheck.core.plan.splits import Role
from detcheck.core.setting import Setting
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.pipeline.operators import GROUPS, require_known
from detcheck.frameworks.paddle.pipeline.readers import Reader, branches_of
from detcheck.frameworks.paddle.pipeline.resizing import resize_of, warp_resize, yolox_resize
from detcheck.frameworks.paddle.pipeline.samples import as_size
from detcheck.frameworks.paddle.run_config import RunConfig
from detcheck.utils.records import replace

_Factor = Annotated[float, Meta(ge=1e-3, le=1e3)]
_Factors = tuple[_Factor, _Factor]
_Range = tuple[Annotated[float, Meta(ge=-1e3, le=1e3)], Annotated[float, Meta(ge=-1e3, le=1e3)]]
_Share = Annotated[float, Meta(gt=0, le=1)]
_Length = Annotated[int, Meta(ge=-1, le=100_000)]

_MAX_ATTEMPTS = 100  # more hardly change which images are cropped
_MAX_THRESHOLDS = 20
_WINDOW_SCALES = (0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.3)  # of FlipWarpAffine
_WINDOW_MARGIN = 128


def read_geometry(cfg: RunConfig, reader: Reader) -> list[Step]:
    reader.require_readable_steps()
    steps = _steps_of(cfg, reader, reader.steps)
    if reader.role is Role.TRAIN and cfg.model.kind == "YOLOX":
        steps.append(yolox_resize(cfg.model, geometry.last_resize(steps)))
    last = geometry.last_resize(steps)
    return [_with_companions(cfg, reader, last) if last and step is last else step for step in steps]


def _with_companions(cfg: RunConfig, reader: Reader, resize: Resize) -> Resize:
    """Add the other sizes of the config that have to grow with the input."""
    keys = {"Pad": "size", "Mosaic": "input_dim", "PadResize": "target_size"}
    sizes: list[Setting[object]] = [step.setting(keys[step.kind]) for step in reader.steps_of_kind(*keys)]
    if reader.role is not Role.TRAIN:
        sizes += [module.setting("eval_size") for module in cfg.modules if module.takes("eval_size")][:1]
    others = [size for size in sizes if size.value and size.name != resize.setting.name]
    return replace(resize, companions=[*resize.companions, *others])


def _steps_of(cfg: RunConfig, reader: Reader, operators: Sequence[PaddleComponent]) -> list[Step]:
    steps: list[Step] = []
    for operator in operators:
        if operator.observed:
            continue
        require_known(operator)
        if operator.kind == "RandomSelect":
            first, second = (_steps_of(cfg, reader, branch) for branch in branches_of(operator))
            steps.append(RandomSelect(operator.value("p", float), first, second))
        elif operator.kind in ("Mixup", "Cutmix"):
            steps += _sometimes(_share_of_epochs(cfg, reader, operator), geometry.Mixup())
        elif operator.kind == "Mosaic":
            probability = _share_of_epochs(cfg, reader, operator) * operator.value("prob", float)
            steps += _sometimes(probability, _mosaic(operator))
        else:
            steps += _steps_of_operator(operator)
    return steps


def _steps_of_operator(operator: PaddleComponent) -> list[Step]:
    match operator.kind:
        case "RandomFlip":
            return [geometry.Flip(operator.value("prob", float))]
        case "RandomExpand":  # its prob is that of doing nothing
            ratio = operator.value("ratio", Annotated[float, Meta(ge=1, le=100)])
            return _sometimes(1 - operator.value("prob", float), geometry.Expand(ratio))
        case "RandomCrop":
            return _sometimes(operator.value("prob", float) if operator.takes("prob") else 1, _crop(operator))
        case "RandomSizeCrop":
            sides = (operator.value("min_size", _Length), operator.value("max_size", _Length))
            return [geometry.Crop(sides, sides)]
        case "Pad" if operator.value("size"):
            return [geometry.Pad(as_size(operator.setting("size")))]
        case "Pad":
            return [geometry.Pad(multiple=max(operator.value("size_divisor", _Length), 1))]
        case "PadBatch" | "PadMaskBatch":
            return [geometry.Pad(multiple=max(operator.value("pad_to_stride", _Length), 1))]
        case "FlipWarpAffine":
            return _random_warp(operator)
        case "AutoAugment":
            raise Unknown("the size of the objects is not known after AutoAugment")
    resize = resize_of(operator)
    if resize is None:
        return []
    return [resize, geometry.Pad(resize.sizes[0])] if operator.kind == "PadResize" else [resize]


def _sometimes(probability: float, step: Step) -> list[Step]:
    if probability <= 0:
        return []
    return [step if probability >= 1 else RandomSelect(probability, [step])]


def _share_of_epochs(cfg: RunConfig, reader: Reader, operator: PaddleComponent) -> float:
    """Return the share of the epochs in which the dataset gives this operator several images. 0 stands for all."""
    key = next(key for key, group in GROUPS.items() if group.operator == operator.kind)
    is_first = reader.steps_of_kind(*(group.operator for group in GROUPS.values()))[:1] == [operator]
    if key not in reader.component.arguments or not is_first:  # a later one gets a single image
        return 0
    last_epoch: int = reader.component.value(key, int)
    epochs: int = cfg.top("epoch", int).value
    return 1 if last_epoch == 0 or last_epoch >= epochs else max(last_epoch, 0) / max(epochs, 1)


def _crop(operator: PaddleComponent) -> geometry.CropAroundBoxes:
    scales = operator.setting("scaling", tuple[_Share, _Share])
    if scales.value[0] > scales.value[1]:
        raise Unknown(f"{scales}, which is not a range", step="write the lower number first")
    return geometry.CropAroundBoxes(
        min_ious=operator.value("thresholds", Annotated[list[float], Meta(max_length=_MAX_THRESHOLDS)]),
        may_skip=bool(operator.value("allow_no_crop")),
        attempts=min(operator.value("num_attempts", int), _MAX_ATTEMPTS),
        scales=scales.value,
        aspect_ratios=operator.value("aspect_ratio", _Factors | None),
        overlaps_all=bool(operator.value("cover_all_box")),
    )


def _mosaic(operator: PaddleComponent) -> Step:
    input_dim = operator.setting("input_dim")
    size = as_size(input_dim)
    mosaic = geometry.Mosaic(
        size,
        degrees=operator.value("degrees", _Range),
        scales=operator.value("scale", _Factors),
        shears=operator.value("shear", _Range),
        shifts=operator.value("translate", _Range),
    )
    if not operator.value("enable_mixup"):
        return mosaic
    height, width = size
    jitter = geometry.scale_jitter(input_dim, size, operator.value("mixup_scale", _Factors))
    fifth_image: list[Step] = [jitter, geometry.Crop((height, height), (width, width))]
    mixed = geometry.Mixup([mosaic], fifth_image)
    probability = operator.value("mixup_prob", float)
    return mixed if probability >= 1 else RandomSelect(probability, [mixed], [mosaic])


def _random_warp(operator: PaddleComponent) -> list[Step]:
    if operator.value("keep_res") or operator.value("not_rand_crop"):
        raise Unknown("the size of the objects is not known after FlipWarpAffine with keep_res or not_rand_crop")
    resize = warp_resize(operator)
    if not operator.value("use_random"):
        return [resize]
    return [geometry.SquareWindow(_WINDOW_SCALES, _WINDOW_MARGIN), resize]
