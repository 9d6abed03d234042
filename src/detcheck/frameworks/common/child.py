"""What `detcheck new` asks of a framework, and what the framework answers."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from detcheck.core.errors import UsageError
from detcheck.core.launch import Launch
from detcheck.datasets.layouts.choice import Labels, Named, TrainingData, choose_data
from detcheck.datasets.layouts.folder import DatasetFolder
from detcheck.datasets.layouts.listing import stem
from detcheck.utils.paths import path_from
from detcheck.utils.text import plural


class ChildRequest(Struct, frozen=True):
    """A base config, a dataset, and the file to write. All paths are relative to the current folder, or absolute."""

    base: str
    is_zoo_name: bool  # `base` is not a file, but one of the framework's `zoo_names`
    output: str
    launch: Launch
    folder: DatasetFolder
    train: Named
    val: Named

    def data(self, labels: Labels) -> TrainingData:
        """Return the splits for a model that needs these labels. Raises `UsageError` if a person must decide."""
        return choose_data(self.folder, labels, self.train, self.val)

    @property
    def name(self) -> str:
        """The name of the new config, without its folder and its suffix."""
        return stem(self.output)

    def beside_output(self, ending: str) -> str:
        """Return the path of a further file, whose name starts with that of the config."""
        return os.path.join(os.path.dirname(self.output), self.name + ending)

    def from_root(self, path: str) -> str:
        """Return a path as the run must write it, in its working directory."""
        return path_from(self.launch.root or os.curdir, path)

    @property
    def base_from_output(self) -> str:
        """The path of the base, relative to the folder of the new config."""
        return path_from(os.path.dirname(self.output) or os.curdir, self.base)

    def unsupported(self, reason: str) -> UsageError:
        """Return the error for a base that needs more than the paths and the classes of a dataset."""
        return UsageError(f"{self.base} cannot be the base of a new config: {reason}")

    def require_keypoints(self, data: TrainingData, count: int) -> None:
        """Raise `UsageError` unless the training set has as many keypoints as the model."""
        found = int(data.train.subset.dataset.keypoint_counts.max())
        if found != count:
            problem = f"it has {plural(count, 'keypoint')}, and {data.train.subset.path} has {found}"
            raise self.unsupported(f"{problem}; you must choose the flipped pairs and the OKS sigmas for those")


class Child(Struct):
    """A new config that is not written yet."""

    data: TrainingData
    files: Mapping[str, str]  # the text of the config, and of any further file that it needs, by their paths
    command: Sequence[str]  # starts the training in its working directory; the check of the new config reads it
    notes: Sequence[str] = ()  # what the user should know, or still has to do
    # The COCO file and the image folder of each dataset that the user has to register, because `files` cannot:
    datasets: Mapping[str, tuple[str, str]] = field(default_factory=dict)
