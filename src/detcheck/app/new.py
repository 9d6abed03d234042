"""`detcheck new`: writes a config that trains a base config on a dataset folder, and checks it."""

from __future__ import annotations

import os
from collections.abc import Iterator

from detcheck.app.check import Checker
from detcheck.app.discovery import ConfigFinder, existing_path
from detcheck.app.options import Options
from detcheck.app.results import as_check_error
from detcheck.app.session import Session
from detcheck.config.nodes import ConfigError
from detcheck.core.encoding import DEFAULT_ENCODING
from detcheck.core.errors import NotARun, Unknown, UsageError
from detcheck.core.progress import Progress
from detcheck.core.vocabulary import Vocabulary
from detcheck.datasets.layouts.choice import Named
from detcheck.datasets.layouts.folder import DatasetFolder
from detcheck.datasets.layouts.subsets import ReadOptions
from detcheck.datasets.path_hints.path_maps import shell_word
from detcheck.fix.create import create_files, require_absent
from detcheck.frameworks import frameworks
from detcheck.frameworks.common.child import Child, ChildRequest
from detcheck.frameworks.common.framework import Framework
from detcheck.output.report import Report
from detcheck.utils.records import replace
from detcheck.utils.text import join_names, plural, quote

_NO_VALIDATION = (
    "no validation set was found, so this run is not evaluated; to get scores, move some of the images and their "
    "annotations to a split named val, or name one with --val, and run `detcheck new` again"
)


class NewConfig:
    """A config that has been written. The constructor raises `UsageError` or `CheckError` if it writes nothing."""

    def __init__(self, base: str, folder: str, output: str, options: Options, *, train: Named, val: Named) -> None:
        options.validate()
        require_absent([output])
        self._options = options
        self._output = output
        is_zoo_name = not os.path.lexists(base)
        framework = _framework_with_zoo_name(base) if is_zoo_name else _framework_of_file(base)
        progress = options.progress or (lambda *_: None)
        dataset = DatasetFolder(_existing_folder(folder), ReadOptions(progress, DEFAULT_ENCODING, options.cache))
        request = ChildRequest(base, is_zoo_name, output, options.launch, dataset, _existing(train), _existing(val))
        try:
            self._child: Child = framework.write_child(request)
        except ConfigError as error:
            raise as_check_error(error, base, framework) from None
        except NotARun as error:
            raise request.unsupported(f"{error}; choose the whole config of a detector") from None
        except Unknown as unknown:
            raise request.unsupported(unknown.with_step()) from None
        create_files(self._child.files)

    def summary(self) -> Iterator[str]:
        """Yield the lines that say what was found and written, and how to train."""
        data = self._child.data
        for split in data.splits:
            dataset = split.subset.dataset
            counts = f"{plural(len(dataset.file_names), 'image')} in {split.images.folder}"
            yield f"{split.short_name}: {split.subset.path}, with {plural(len(dataset.image), 'object')} and {counts}"
        yield f"{plural(len(data.class_names), 'class')}: {join_names(map(quote, data.class_names))}"
        yield f"wrote {join_names(self._child.files)}"
        yield from (f"note: {note}" for note in (*data.notes, *self._child.notes))
        if data.val is None:
            yield f"decide: {_NO_VALIDATION}"
        root = self._options.launch.root
        yield f"to train, run{f' in {root}' if root else ''}: {' '.join(map(shell_word, self._child.command))}"

    def check(self, progress: Progress | None) -> Report:
        """Check the run that the training command starts."""
        options = replace(self._options, root=self._options.launch.root or None, progress=progress)
        with Session() as session:
            if self._child.datasets:
                return Checker(replace(options, datasets=self._child.datasets), session).check([self._output])
            return Checker(replace(options, command=self._child.command), session).check([])


def _framework_of_file(base: str) -> Framework:
    finder = ConfigFinder()
    if os.path.isdir(existing_path(base)) or not finder.can_read(base):
        raise UsageError(f"{base} is not a config; give the base config first, and then the folder of the dataset")
    return finder.framework_of(base)


def _framework_with_zoo_name(base: str) -> Framework:
    known: list[str] = []
    for kind in frameworks():
        framework = kind()
        if framework.has_zoo_name(base):
            return framework
        known += framework.zoo_names
    problem = f"there is no file {base}, and no config of a model zoo has that name"
    endings = [name for name in known if name.endswith(f"/{base}") or base.endswith(f"/{name}")]
    advice = f"did you mean {join_names(endings, last='or')}?" if endings else Vocabulary(known).suggest(base).fix
    raise UsageError(f"{problem}; {advice}" if advice else problem)


def _existing_folder(path: str) -> str:
    if not os.path.isdir(path):
        advice = "; give the folder with the images, and name this file with --train" if os.path.isfile(path) else ""
        raise UsageError(f"{path} is not a folder{advice}")
    return existing_path(path)


def _existing(named: Named) -> Named:
    annotations, images = named
    return Named(annotations and existing_path(annotations), images and _existing_folder(images))
