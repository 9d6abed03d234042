"""What happens to each defect of an image file in a loader that decodes with OpenCV, and ignores the stated size."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.defects import Defect as D
from detcheck.core.environment import Environment
from detcheck.core.plan.splits import Reaction
from detcheck.environment.decoders import opencv_may_have_avif
from detcheck.frameworks.common.reactions import Reactions

NOT_DECODABLE = (D.FILE_UNREADABLE, D.RARE_FORMAT, D.PIXELS_MISSING, D.DAMAGED_PNG, D.DAMAGED_PNG_PIXELS)


def decoding(react: Reactions, error: str, environment: Environment) -> Iterator[Reaction]:
    """Yield the reactions of `cv2.imdecode`. `error` is what the framework raises if that returns no image."""
    degraded = react.outcomes.degraded
    wrong_result = react.outcomes.wrong_result
    for defect in NOT_DECODABLE:
        yield react.crashes(defect, error)
    yield Reaction(D.DAMAGED_PIXELS, degraded(f"uses wrong pixels; if OpenCV cannot read it, it fails with: {error}"))
    yield from newer_formats(react, error, environment)
    yield react.crashes(D.CUT_PROGRESSIVE_JPEG, error)
    yield Reaction(
        D.FILE_CUT,
        react.outcomes.crashes(error).only_with("opencv>=4.11", otherwise=degraded("the missing part is gray")),
    )
    rotates = wrong_result("rotates the image and does not rotate its boxes")
    does_not_rotate = wrong_result("does not rotate the image, so the boxes do not fit it")
    yield Reaction(D.TURNED_AWAY, rotates)
    yield Reaction(D.LATE_EXIF_IGNORED, rotates.only_with("opencv>=4.13"))
    yield Reaction(D.LATE_EXIF_NEEDED, does_not_rotate.only_with("opencv<4.13"))
    yield Reaction(D.XMP_NEEDED, does_not_rotate)
    yield Reaction(D.TURNED_FOR_PILLOW, degraded("the boxes do not fit the image unless OpenCV finds that rotation"))
    yield Reaction(D.TURN_IN_DOUBT, degraded("the boxes are right only if they were drawn on the rotated image"))
    yield Reaction(D.BOXES_FIT_OLD_SIZE, wrong_result("uses the size of the file and does not scale the boxes"))
    yield Reaction(
        D.SIZE_DIFFERS,
        degraded("uses the size of the file, so the boxes are right only if they were drawn at that size"),
    )


def newer_formats(react: Reactions, error: str, environment: Environment) -> Iterator[Reaction]:
    """Yield the reactions to the formats that older versions do not read."""
    crash = react.outcomes.crashes(error).only_with("opencv<4.12")
    yield Reaction(D.GIF, crash)
    if opencv_may_have_avif(environment):
        may_crash = react.outcomes.degraded(f"if your OpenCV was built without AVIF, it fails with: {error}")
        crash = may_crash.only_with("opencv<4.12")
    yield Reaction(D.AVIF, crash)
