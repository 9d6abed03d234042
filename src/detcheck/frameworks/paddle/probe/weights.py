"""Reports what the run loads from its checkpoints, and lets it go on without those that it would download."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Callable, Collection
from typing import Any, NoReturn
from unittest import mock

from ...common.probe.driver import Probe
from ...common.probe.excuses import CannotTry
from ...common.probe.messages import Loaded, Stage
from ...common.probe.patching import around, when_imported

_DOWNLOAD_IT = "start the real run once, so that it is downloaded"


class _NotDownloaded(CannotTry):
    def __init__(self, url: str) -> None:
        super().__init__(f"{url} is not downloaded yet", _DOWNLOAD_IT)


class WeightsWatcher:
    def __init__(self, probe: Probe) -> None:
        self.are_missing = False  # the model has random weights where the real run has trained ones
        self._probe = probe
        when_imported("ppdet.utils.download", _use_only_the_cache)
        when_imported("ppdet.utils.checkpoint", self._watch_checkpoints)
        when_imported("paddle.utils.download", self._watch_backbones)

    def _watch_checkpoints(self, checkpoint: Any) -> None:
        around(checkpoint, "load_pretrain_weight")(self._load)
        around(checkpoint, "load_weight")(self._load)

    def _load(self, original: Callable[..., Any], model: Any, *args: Any, **options: Any) -> Any:
        import paddle

        files: list[tuple[str, list[str]]] = []  # each with the names of its tensors
        loaded: list[str] = []
        read_file = paddle.load
        set_tensors = model.set_dict

        def load(path: str, **configs: Any) -> Any:
            content = read_file(path, **configs)
            files.append((path, list(content) if isinstance(content, dict) else []))
            return content

        def set_dict(tensors: Any, *others: Any, **keywords: Any) -> Any:
            loaded.extend(tensors)
            return set_tensors(tensors, *others, **keywords)

        with self._probe.required_stage(Stage.WEIGHTS), mock.patch.object(paddle, "load", load):
            try:
                with mock.patch.object(model, "set_dict", wraps=set_dict) as setter:
                    result = original(model, *args, **options)
            except _NotDownloaded as missing:
                self._go_on_without(missing)
                return 0  # the epoch to start with
            if files and setter.called:
                self._probe.send(_compare(*files[0], list(model.state_dict()), set(loaded)))
            return result

    def _watch_backbones(self, download: Any) -> None:
        """Some backbones have an argument `pretrained`, and load its file when they are built."""

        def cached_or_empty(url: str, *_: Any, **__: Any) -> str:
            path = os.path.join(download.WEIGHTS_HOME, os.path.basename(url))
            if os.path.exists(path):
                return path
            self._go_on_without(_NotDownloaded(url))
            with tempfile.NamedTemporaryFile(suffix=".pdparams", delete=False) as file:
                pickle.dump({}, file, protocol=2)
            return file.name

        download.get_weights_path_from_url = cached_or_empty

    def _go_on_without(self, missing: _NotDownloaded) -> None:
        self.are_missing = True
        self._probe.not_checked(Stage.WEIGHTS, f"{missing}, so random weights were used", missing.step)


def _use_only_the_cache(download: Any) -> None:
    def refuse(url: str, *_: Any, **__: Any) -> NoReturn:
        raise _NotDownloaded(url)

    download._download = refuse
    download._check_exist_file_md5 = lambda *_: True  # it would ask the server for the checksum


def _compare(path: str, in_file: Collection[str], in_model: Collection[str], loaded: Collection[str]) -> Loaded:
    """A name in a file may be only the end of the name in the model, as in the checkpoints of backbones."""
    saved = set(in_file)
    left_out = [name for name in in_model if name not in loaded]
    mismatched = [
        name for name in left_out if any(name.split(".", cut)[-1] in saved for cut in range(name.count(".") + 1))
    ]
    missing = sorted(set(left_out).difference(mismatched))
    return Loaded(str(path), len(in_model) - len(left_out), mismatched, missing)
