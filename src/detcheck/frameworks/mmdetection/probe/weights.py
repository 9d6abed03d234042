"""Reports what the run loads from its checkpoints, and lets it go on without those that it would download."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ...common.probe.driver import Probe
from ...common.probe.excuses import chain
from ...common.probe.guards import Offline
from ...common.probe.messages import Loaded, Stage
from ...common.probe.patching import around, when_imported


class WeightsWatcher:
    def __init__(self, probe: Probe) -> None:
        self.are_missing = False  # the model has random weights where the real run has trained ones
        self._probe = probe
        self._file = ""  # the checkpoint that was read last
        self._model: Any = None  # if set, what is loaded into it is reported
        when_imported("mmengine.runner.checkpoint", self._watch_checkpoints)
        when_imported("mmengine.runner.runner", self._watch_runner)

    def _watch_checkpoints(self, checkpoint: Any) -> None:
        @around(checkpoint.CheckpointLoader, "load_checkpoint")
        def _read(original: Callable[..., Any], loader: Any, filename: str, *args: Any, **options: Any) -> Any:
            self._file = str(filename)
            return original(loader, filename, *args, **options)

        @around(checkpoint, "load_state_dict")
        def _load(original: Callable[..., Any], module: Any, state_dict: Any, *args: Any, **options: Any) -> None:
            original(module, state_dict, *args, **options)
            if self._model is not None and module in self._model.modules():  # an EMA hook loads a copy of its own
                self._probe.send(_compare(self._file, state_dict, module.state_dict()))

    def _watch_runner(self, module: Any) -> None:
        @around(module.Runner, "_init_model_weights")
        def _initialize(original: Callable[..., Any], runner: Any) -> None:
            is_replaced = bool(runner._load_from)  # a whole model is loaded afterwards
            self._model = None if is_replaced else runner.model
            with self._probe.during(Stage.WEIGHTS):
                for layer in runner.model.modules():
                    if not all(self._is_cached(url, is_needed=not is_replaced) for url in _urls_of(layer)):
                        layer.init_cfg = None
                original(runner)

        @around(module.Runner, "load_or_resume")
        def _load(original: Callable[..., Any], runner: Any) -> None:
            self._model = runner.model
            with self._probe.during(Stage.WEIGHTS), self._going_on_without(runner._load_from):
                original(runner)

    def _is_cached(self, url: str, *, is_needed: bool) -> bool:
        from mmengine.runner import CheckpointLoader

        with self._going_on_without(url, is_needed=is_needed):
            CheckpointLoader.load_checkpoint(url, map_location="cpu")
            return True
        return False

    @contextmanager
    def _going_on_without(self, url: str, *, is_needed: bool = True) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if any(isinstance(link, Offline) for link in chain(error)):
                problem, step = "is not downloaded yet", "start the real run once, so that it is downloaded"
            elif isinstance(error, ImportError) and "://" in str(url):
                problem, step = f"cannot be fetched ({error})", "install that package, or use a local file"
            else:
                raise
            if is_needed:
                self.are_missing = True
                self._probe.not_checked(Stage.WEIGHTS, f"{url} {problem}, so random weights were used", step)


def _urls_of(layer: Any) -> list[str]:
    """Return the checkpoints in the `init_cfg` of a layer that are not local files."""
    init_cfg = getattr(layer, "init_cfg", None)
    entries = init_cfg if isinstance(init_cfg, (list, tuple)) else [init_cfg]
    files = [str(entry.get("checkpoint")) for entry in entries if isinstance(entry, Mapping)]
    return [file for file in files if "://" in file]


def _compare(path: str, in_file: Mapping[str, Any], in_model: Mapping[str, Any]) -> Loaded:
    shapes = {name: getattr(tensor, "shape", None) for name, tensor in in_model.items()}
    shared = [name for name in shapes if name in in_file]
    mismatched = [name for name in shared if getattr(in_file[name], "shape", None) != shapes[name]]
    missing = [name for name in shapes if name not in in_file and not name.endswith("num_batches_tracked")]
    return Loaded(path, len(shared) - len(mismatched), mismatched, missing)
