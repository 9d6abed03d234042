"""The image files of a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.core.defects import Defect
from detcheck.core.finding import Finding
from detcheck.core.plan.plan import Plan
from detcheck.core.plan.splits import Split
from detcheck.core.topic import Topic
from detcheck.rules.checks import check
from detcheck.rules.data.defects import reports
from detcheck.rules.data.messages import describe
from detcheck.rules.registry import Rule
from detcheck.rules.run import Run, opened_data


@reports(Defect.FILE_MISSING)
class MissingImage(Rule):
    """An image file does not exist at the path that the image folder and its file name give.

    ## Why is this bad?

    Detectron2 stops when it reaches the image, which may be late in an epoch. PaddleDetection skips the image, with
    its annotations.

    ## Example

    In the `images` list of a COCO file, where the real file is `1.png`:

    ```json image
    {"id": 1, "file_name": "1.jpg"}
    ```

    ## Fix

    Correct the name, restore the file, or remove the image and its annotations from the list:

    ```json image
    {"id": 1, "file_name": "1.png"}
    ```
    """

    name = "missing-image"
    topic = Topic.ANNOTATIONS
    frameworks = ("PaddleDetection", "Detectron2", "Ultralytics", "MMDetection")


@reports(
    Defect.NEGATIVE_SIZE,
    Defect.ZERO_SIZE,
    Defect.SIZE_DIFFERS,
    Defect.BOXES_FIT_OLD_SIZE,
    Defect.SIZE_MISSTATED,
    Defect.TURNED_AWAY,
    Defect.TURNED_TO_FIT,
    Defect.TURNED_BY_PILLOW,
    Defect.TURNED_FOR_PILLOW,
    Defect.LATE_EXIF_IGNORED,
    Defect.LATE_EXIF_NEEDED,
    Defect.XMP_IGNORED,
    Defect.XMP_NEEDED,
    Defect.TURN_IN_DOUBT,
)
class ImageSizeMismatch(Rule):
    """An image does not have the size that its annotations state.

    ## Why is this bad?

    The boxes are not scaled to the real size, so they may be in the wrong places. That is an error when they fit the
    stated size and not the file. Detectron2 stops on an image of another size. The EXIF rotation is taken into account,
    because a photo from a phone is often stored with its width and height swapped.

    ## Example

    The file `1.png` has 160 x 96 pixels:

    ```json image on=detectron2
    {"file_name": "1.png", "width": 640, "height": 480}
    ```

    ## Fix

    Write the real size. If the image was resized after it was labeled, scale its boxes too:

    ```json image on=detectron2
    {"file_name": "1.png", "width": 160, "height": 96}
    ```
    """

    name = "image-size-mismatch"
    topic = Topic.ANNOTATIONS
    frameworks = ("PaddleDetection", "Detectron2", "MMDetection")


class UnreadableImage(Rule):
    """An image file is empty, truncated, or in a format that the loader cannot decode.

    ## Why is this bad?

    The run stops when it reaches the image, or uses an image of which a part is missing. By default, detcheck reads the
    first and the last bytes of each file. `--images decode` also finds damage in between.

    ## Example

    This entry of a COCO file names an image whose download was interrupted:

    ```json image
    {"id": 1, "file_name": "truncated.png"}
    ```

    ## Fix

    Copy or download the image again, or remove it and its annotations from the list:

    ```json image
    {"id": 1, "file_name": "1.png"}
    ```
    """

    name = "unreadable-image"
    topic = Topic.IMAGES


_UNREADABLE_IMAGE_DEFECTS = (
    Defect.FILE_UNREADABLE,
    Defect.FILE_CUT,
    Defect.CUT_PROGRESSIVE_JPEG,
    Defect.GIF,
    Defect.AVIF,
    Defect.RARE_FORMAT,
    Defect.DAMAGED_PNG,
    Defect.BROKEN_METADATA,
    Defect.TOO_MANY_PIXELS,
    Defect.PIXELS_MISSING,
    Defect.DAMAGED_PNG_PIXELS,
    Defect.DAMAGED_PIXELS,
    Defect.BROKEN_IMAGE,
    Defect.FOREIGN_IMAGE,
    Defect.RAW_IMAGE,
    Defect.UNKNOWN_SUFFIX,
    Defect.TINY_IMAGE,
)


@check(UnreadableImage, each=opened_data)
def check_image_files(run: Run[Plan], split: Split) -> Iterator[Finding]:
    hits = run.loaded(split).hits
    for defect in _UNREADABLE_IMAGE_DEFECTS:
        if defect in hits:
            yield describe(UnreadableImage, run, split, hits[defect])
    run.require_all_images(split)
