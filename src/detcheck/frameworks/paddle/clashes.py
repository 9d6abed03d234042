"""Code of PaddleDetection that fails with a later version of Paddle or NumPy, whatever the config and the data are."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from detcheck.core.launch import Phase
from detcheck.core.versions import Clash
from detcheck.frameworks.paddle.run_config import RunConfig

_FLAG = "FLAGS_set_to_1d"  # it makes Paddle 2.6 index as 2.5 did; Paddle 3 does not have it
_UPDATE = "use the develop branch of PaddleDetection"
_NO_AXIS = "ValueError: (InvalidArgument) The axis is expected to be in range of [0, 0), but got 0"
_NO_PROMOTION = "TypeError: (InvalidType) Type promotion only support calculations between floating-point numbers"

_FLUID = Clash(
    "paddle>=2.6",
    "this PaddleDetection imports paddle.fluid",
    "ModuleNotFoundError: No module named 'paddle.fluid'",
    "install the version of Paddle that this release was made for, or use a later PaddleDetection",
)
_IMGAUG = Clash(
    "numpy>=2 and imgaug<0.4.1",
    "this PaddleDetection imports imgaug, which uses np.sctypes",
    "AttributeError: `np.sctypes` was removed in the NumPy 2.0 release.",
    'install "numpy<2"',
    code=("imgaug/imgaug.py", r"np\.sctypes\["),
)


class _Line(Struct, frozen=True):
    """A line that fails when a run uses one module."""

    module: str
    file: str  # in ppdet/modeling
    code: str
    error: str
    phases: Phase = Phase.TRAIN


# From Paddle 2.6 on, one element of a tensor has the shape [], and not [1].
_NEEDS_ONE_DIMENSION = (
    _Line("RPNHead", "proposal_generator/rpn_head.py", "append(paddle.shape(topk_rois)[0])", _NO_AXIS, Phase.ANY),
    _Line("BBoxAssigner", "proposal_generator/target.py", "append(paddle.shape(sampled_inds)[0])", _NO_AXIS),
    _Line("DINOTransformer", "transformers/dino_transformer.py", "append(paddle.concat([h, w]))", _NO_AXIS, Phase.ANY),
    _Line("TOODHead", "heads/tood_head.py", "= get_static_shape(feat)\n feat = paddle.reshape(", _NO_AXIS),
    _Line(
        "SOLOv2Head",
        "heads/solov2_head.py",
        "paddle.cast(im_shape[0], 'int32')[0]",
        "IndexError: (OutOfRange) The starting index 0 of slice is out of bounds",
        Phase.PREDICT,
    ),
)

# Paddle 3 does not convert an integer tensor to the type of the other operand.
_MIXES_TYPES = (
    _Line("ATSSAssigner", "assigners/atss_assigner.py", "+ batch_ind * num_max_boxes", _NO_PROMOTION),
    _Line("TaskAlignedAssigner", "assigners/task_aligned_assigner.py", "+ batch_ind * num_max_boxes", _NO_PROMOTION),
    _Line("SSDLoss", "losses/ssd_loss.py", "(idx_rank < num_negs)", _NO_PROMOTION),
    _Line("TTFHead", "heads/ttf_head.py", "pred_wh[:, 0:2, :, :] + base_loc,", _NO_PROMOTION),
)


# The develop branch of October 2024 has this line, which fails with any Paddle.
_RETURNS_A_LIST = _Line(
    "TTFBox",
    "layers.py",
    "return results, results.shape[0:1]",
    "ValueError or AttributeError, because the number of boxes is not a tensor",
    Phase.PREDICT,
)


def find_clashes(cfg: RunConfig, used_modules: Collection[str]) -> Iterator[Clash]:
    """Yield the clashes that the user's source has, in the modules that the run calls."""
    registry = cfg.registry
    if any(_imports(registry.source_of(file), "paddle.fluid") for file in ("modeling/ops.py", "data/reader.py")):
        yield _FLUID
        return
    if _imports(registry.source_of("data/source/culane.py"), "imgaug") and _imports_lanes(cfg):
        yield _IMGAUG
    if line := _first_reached(cfg, [_RETURNS_A_LIST], used_modules):
        fix = "in ppdet/modeling/layers.py, make TTFBox return paddle.shape(results)[0:1]"
        yield Clash("paddle>=2", "TTFBox of this PaddleDetection returns a list in place of a tensor", line.error, fix)
    environment = cfg.launch.environment
    if environment.has("paddle>=3"):
        if line := _first_reached(cfg, (*_NEEDS_ONE_DIMENSION, *_MIXES_TYPES), used_modules):
            problem = f"{line.module} of this PaddleDetection is written for Paddle 2"
            yield Clash("paddle>=3", problem, line.error, f"{_UPDATE}, or install Paddle 2")
    elif environment.has("paddle>=2.6"):
        line = _first_reached(cfg, _NEEDS_ONE_DIMENSION, used_modules)
        if line and not _sets_flag(cfg):
            problem = f"{line.module} of this PaddleDetection is written for Paddle 2.5 or earlier"
            yield Clash("paddle>=2.6", problem, line.error, f"set the environment variable {_FLAG}=1, or {_UPDATE}")


def _imports(source: str, module: str) -> bool:
    """An import that is indented may be inside `try`."""
    return bool(re.search(rf"\n(from|import) {re.escape(module)}\b", source))


def _imports_lanes(cfg: RunConfig) -> bool:
    return "\nfrom . import culane" in cfg.registry.source_of("data/source/__init__.py")


def _first_reached(cfg: RunConfig, lines: Collection[_Line], used_modules: Collection[str]) -> _Line | None:
    """A user who has changed the module may have corrected it on another line."""
    for line in lines:
        is_called = line.module in used_modules and line.phases & cfg.launch.mode.phases
        has_line = is_called and cfg.registry.source_has(line.code, f"modeling/{line.file}")
        if has_line and not cfg.registry.changed_code([line.module]):
            return line
    return None


def _sets_flag(cfg: RunConfig) -> bool:
    value = cfg.launch.environment.variable(_FLAG) or ""
    return value.lower() in ("1", "true") or _FLAG in cfg.script or bool(cfg.registry.source_has(_FLAG))
