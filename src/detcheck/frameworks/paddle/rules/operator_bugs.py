"""Operators that fail because of a bug, which later releases of PaddleDetection have corrected."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from detcheck.core.finding import Finding
from detcheck.core.outcome import Outcome
from detcheck.core.place import Related
from detcheck.frameworks.paddle.components import PaddleComponent
from detcheck.frameworks.paddle.dynamic import DynamicPlan
from detcheck.frameworks.paddle.knowledge.registry import Registry
from detcheck.frameworks.paddle.outcomes import crashes
from detcheck.frameworks.paddle.pipeline.readers import Reader
from detcheck.frameworks.paddle.rules.subjects import opened_readers
from detcheck.rules.checks import check
from detcheck.rules.config.versions import IncompatibleVersions
from detcheck.rules.run import Run
from detcheck.rules.training.steps import MisplacedStep

_KEEP_THE_PIXEL_TYPE = ("RandomExpand", "RandomCrop", "RandomFlip")  # for some images at least


def _crash_in(registry: Registry, *, code: str, versions: str, error: str) -> Outcome | None:
    """Return the crash if the user's source has the code that fails. Without a source, it depends on the version."""
    has_code = registry.source_has(code, "data/transform/operators.py")
    if has_code is None:
        return crashes(error).only_with(versions)
    return crashes(error) if has_code else None


@check(IncompatibleVersions, plan=DynamicPlan, each=opened_readers)
def check_scaled_crop(run: Run[DynamicPlan], reader: Reader) -> Iterator[Finding]:
    for step in reader.steps_of_kind("RandomScaledCrop"):
        if not all(map(step.takes, step.arguments)):
            continue  # it is written for a later release
        outcome = _crash_in(
            run.plan.cfg.registry,
            code="sample['sacle_factor']",
            versions="ppdet<2.6.1",
            error="cv2.error: Can't parse 'dsize', or KeyError: 'sacle_factor'",
        )
        if outcome:
            fix = "use PaddleDetection 2.7 or later, where target_dim is called target_size"
            yield IncompatibleVersions.at(step.place, f"{step.class_name} fails on every image", outcome, fix=fix)


@check(MisplacedStep, plan=DynamicPlan, each=opened_readers)
def check_hsv_after_distortion(run: Run[DynamicPlan], reader: Reader) -> Iterator[Finding]:
    steps = [step for step in reader.steps if step.kind not in _KEEP_THE_PIXEL_TYPE]
    for earlier, step in pairwise(steps):
        if step.kind != "AugmentHSV" or earlier.kind != "RandomDistort" or not _changes_the_hue(earlier):
            continue
        outcome = _crash_in(
            run.plan.cfg.registry,
            code="img = np.dot(img, t)",
            versions="ppdet<2.7",
            error="cv2.error: Unsupported depth of input image",
        )
        if outcome:
            message = f"{step.class_name} does not work on the output of {earlier.class_name}"
            related = [Related(earlier.place, "this converts some images to float64")]
            fix = f"move {step.class_name} before {earlier.class_name}"
            yield MisplacedStep.at(step.place, message, outcome, fix=fix, related=related)


def _changes_the_hue(distortion: PaddleComponent) -> bool:
    _, _, chance_to_skip = distortion.value("hue", tuple[float, float, float])
    is_off = distortion.value("random_apply") and distortion.value("count") == 0
    return chance_to_skip < 1 and not is_off
