"""A dataset as one part of the run uses it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum

from msgspec import Struct

from detcheck.core.defects import Defect
from detcheck.core.outcome import Outcome
from detcheck.core.place import Place
from detcheck.core.plan.geometry import Step
from detcheck.core.plan.limits import TopK
from detcheck.core.plan.loading import Batching, Cap, DropLast, LoadedCounts, Resize
from detcheck.core.plan.sources import Category, DatasetFiles, Input, Source


class Role(str, Enum):
    TRAIN = "training"
    EVAL = "evaluation"
    TEST = "test"


class Reaction(Struct, frozen=True):
    """What a loader or an evaluator does when it meets a defect. Without an outcome, nothing is reported."""

    defect: Defect
    outcome: Outcome | None
    drops: bool = False  # the row is removed, so later reactions do not see it
    fix: str = ""  # replaces the defect's own fix
    empties: bool = False  # the image is kept, and its annotations are removed
    # A box without an area is removed from each batch, after all other reactions. One with a negative size is mirrored.
    filters_box: bool = False


class Split(ABC):
    """A training, evaluation or test set."""

    name: str
    role: Role
    place: Place
    opened: bool  # if not, the run never reads it, and it is only used for comparison
    was_trained_on: bool = False  # by an earlier run of the same script, whose weights this run loads

    @property
    @abstractmethod
    def source(self) -> Source:
        """Its files and their format."""

    @property
    @abstractmethod
    def inputs(self) -> Sequence[Input]:
        """What must exist for it to load. A folder comes before the files in it."""

    @property
    @abstractmethod
    def loader(self) -> Sequence[Reaction]:
        """What the data loader does about each defect, in the order in which it meets them."""

    @abstractmethod
    def if_empty(self, *, has_images: bool) -> Outcome:
        """Return what happens if the loader leaves no annotation."""

    @abstractmethod
    def labels(self, categories: Sequence[Category]) -> Sequence[int]:
        """Return the label that the model sees for each category, or -1 for one that has no label."""

    def require_class_list(self) -> None:
        """Raise `Unknown` if its annotations can be read, but the file that gives their classes cannot."""
        return

    @property
    def files(self) -> DatasetFiles | None:
        """What a snapshot knows it by, or None if it cannot be recorded. Override it if `source` looks for files."""
        source = self.source
        return None if source.records else DatasetFiles.of(source)

    @property
    def has_objects(self) -> bool:
        """Whether its labels are boxes. If they are label images, the checks on boxes and categories leave it out."""
        return True

    @property
    def evaluator(self) -> Sequence[Reaction]:
        """Like `loader`, for a metric that reads the annotations by itself."""
        return ()

    @property
    def if_class_is_absent(self) -> Outcome | None:
        """What its metric does about a listed class that has no object. It is None if such a class is left out."""
        return None

    @property
    def limit(self) -> int | None:
        """The highest number of images that are loaded."""
        return None

    @property
    def resize(self) -> Resize | None:
        """How its images are resized. It is None if they keep their size."""
        return None

    @property
    def geometry(self) -> Sequence[Step]:
        """All steps that move or scale its boxes, in their order."""
        resize = self.resize
        return [resize] if resize else []

    @property
    def batching(self) -> Batching | None:
        """How its samples are batched. It is None if the config does not decide that."""
        return None

    @property
    def drop_last(self) -> DropLast | None:
        """What discards a last batch that is not full. It is None if that batch is kept, or if the data never ends."""
        return None

    def count_samples(self, loaded: LoadedCounts) -> int:
        """Return the number of samples in one pass over the data, for all devices together."""
        return loaded.images

    @property
    def caps(self) -> Sequence[Cap]:
        """The limits on the number of true boxes that are loaded for one image."""
        return ()

    @property
    def metric_limit(self) -> TopK | None:
        """How many detections of one image its metric scores. It is None if that is all of them, or is not known."""
        return None
