"""Which defects `detcheck repair` corrects, and which of its options they need."""

from __future__ import annotations

from enum import Enum

from detcheck.core.defects import Defect as D


class OptIn(Enum):
    """A repair that drops or reinterprets data, and is made only if the user asks for it. The value is its option."""

    DROP_UNUSABLE = "--drop-unusable"
    DROP_DUPLICATES = "--drop-duplicate-boxes"
    DROP_SUPERCATEGORY = "--drop-supercategory"
    DROP_BACKGROUND = "--drop-background"
    MERGE_NAMES = "--merge-same-names"
    CORNERS = "--convert-corners"
    CENTERS = "--convert-centers"
    NORMALIZED = "--scale-normalized"
    STRIP_FOLDERS = "--strip-folders"
    SIZES = "--sizes-from-images"


BAD_ANNOTATION_IDS = (D.NO_ID, D.ID_NOT_NUMBER, D.ZERO_ID, D.SHARED_ID, D.FLOAT_ID, D.REPEATED_ANNOTATION)
BAD_AREAS = (D.NO_AREA, D.AREA_NOT_NUMBER, D.ZERO_AREA, D.NEGATIVE_AREA, D.NAN_AREA, D.INFINITE_AREA)
BAD_CROWD_FLAGS = (D.NO_ISCROWD, D.ISCROWD_IN_QUOTES, D.ISCROWD_NOT_NUMBER)
BAD_SIZES = (D.NO_SIZE, D.NEGATIVE_SIZE, D.ZERO_SIZE, D.SIZE_MISSTATED, D.SIZE_DIFFERS)
UNUSABLE_IMAGES = (D.IMAGE_WITHOUT_ID, D.NO_FILE_NAME)
UNUSABLE_BOXES = (D.NO_BOX, D.BLANK_BOX, D.MALFORMED_BOX, D.NAN_BOX, D.ALL_ZERO_BOX, D.EMPTY_BOX)
UNUSABLE_ANNOTATIONS = (
    D.NO_IMAGE_ID,
    D.UNKNOWN_IMAGE,
    D.NO_CATEGORY,
    D.UNKNOWN_CATEGORY,
    *UNUSABLE_BOXES,
    D.BOX_OUTSIDE,
)

REPAIRED_BY_DEFAULT = frozenset(
    {
        *(D.BYTE_ORDER_MARK, D.NO_INFO),
        *(D.CATEGORY_ID_NOT_INTEGER, D.CATEGORY_ID_IN_QUOTES, D.CATEGORY_ID_AMONG_NUMBERS),
        *(D.NAME_NOT_TEXT, D.REPEATED_CATEGORY),
        *(D.IMAGE_ID_NOT_NUMBER, D.IMAGE_ID_AMONG_NUMBERS, D.IMAGE_ID_HUGE, D.IMAGE_ID_FLOAT, D.IMAGE_ID_FRACTION),
        *(D.REPEATED_IMAGE, D.SIZE_IN_QUOTES),
        *(D.IMAGE_ID_TYPE_DIFFERS, D.CATEGORY_ID_TYPE_DIFFERS, *BAD_ANNOTATION_IDS),
        *(D.BOX_IN_QUOTES, *BAD_AREAS, *BAD_CROWD_FLAGS),
        *(D.POLYGON_IN_QUOTES, D.NO_NUM_KEYPOINTS),
    }
)
REPAIRED_ON_REQUEST = {
    **dict.fromkeys((*UNUSABLE_IMAGES, *UNUSABLE_ANNOTATIONS), OptIn.DROP_UNUSABLE),
    **dict.fromkeys(BAD_SIZES, OptIn.SIZES),
    D.DUPLICATE_BOX: OptIn.DROP_DUPLICATES,
    D.BACKGROUND_CATEGORY: OptIn.DROP_BACKGROUND,
    D.SHARED_CATEGORY_NAME: OptIn.MERGE_NAMES,
    D.CORNER_BOX: OptIn.CORNERS,
    D.CENTRE_BOX: OptIn.CENTERS,
    D.NORMALISED_BOX: OptIn.NORMALIZED,
}
