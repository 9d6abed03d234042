"""Notes which cfg, datasets and weights the script uses. They run as they are, except for a download."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ...common.probe.driver import Probe
from ...common.probe.excuses import chain
from ...common.probe.guards import Offline
from ...common.probe.messages import Loaded, Stage
from ...common.probe.patching import around, when_imported
from .seen import Seen

_SET_BY_THE_CFG = ("pixel_mean", "pixel_std", "cell_anchors", "num_batches_tracked")
_TAMING_FACTOR = 0.25


def install(probe: Probe, seen: Seen) -> None:
    watchers = {
        "detectron2.config.lazy": _watch_lazy_configs,
        "detectron2.modeling.meta_arch.build": _watch_models,
        "detectron2.engine.defaults": _watch_trainers,
        "detectron2.data.catalog": _watch_catalog,
        "detectron2.data.common": _watch_lists,
        "detectron2.data.build": _watch_datasets,
        "fvcore.common.checkpoint": _watch_tensors,
        "detectron2.checkpoint.detection_checkpoint": _watch_checkpoints,
    }
    for name, watch in watchers.items():
        when_imported(name, partial(watch, probe, seen))


def _watch_lazy_configs(probe: Probe, seen: Seen, module: Any) -> None:
    load = module.LazyConfig.load

    def load_and_note(*args: Any, **options: Any) -> Any:
        cfg = load(*args, **options)
        if type(cfg).__name__ == "DictConfig" and "model" in cfg and "dataloader" in cfg:
            seen.cfg = cfg
        return cfg

    module.LazyConfig.load = staticmethod(load_and_note)


def _watch_models(probe: Probe, seen: Seen, module: Any) -> None:
    @around(module, "build_model")
    def _build(original: Callable[..., Any], cfg: Any) -> Any:
        seen.cfg = cfg.clone()
        seen.builds_from_cfg = True
        seen.weights = ""
        seen.lacks_weights = False
        cfg.MODEL["DEVICE"] = "cpu"  # this also works if the cfg is frozen
        with probe.during(Stage.MODEL):
            return original(cfg)


def _watch_trainers(probe: Probe, seen: Seen, module: Any) -> None:
    @around(module.DefaultTrainer, "__init__")
    def _build(original: Callable[..., Any], trainer: Any, cfg: Any) -> None:
        written = seen.cfg = cfg.clone()
        seen.builds_from_cfg = False
        builders = (trainer.build_optimizer, trainer.build_lr_scheduler)
        seen.has_stock_solver = all(builder.__module__ == module.__name__ for builder in builders)
        cfg.MODEL["DEVICE"] = "cpu"
        original(trainer, cfg)
        seen.cfg = written  # the trainer has scaled its own to one device


def _watch_catalog(probe: Probe, seen: Seen, module: Any) -> None:
    @around(type(module.DatasetCatalog), "get")
    def _get(original: Callable[..., Any], catalog: Any, name: str) -> Any:
        with probe.during(Stage.DATASETS, str(name)):
            records = original(catalog, name)
        seen.records[name] = records
        seen.note_list(records, [name])
        return records


def _watch_lists(probe: Probe, seen: Seen, module: Any) -> None:
    @around(module.DatasetFromList, "__init__")
    def _keep(original: Callable[..., Any], dataset: Any, lst: Any, *args: Any, **options: Any) -> None:
        original(dataset, lst, *args, **options)
        dataset.smoke_test_records = lst


def _watch_datasets(probe: Probe, seen: Seen, module: Any) -> None:
    @around(module, "get_detection_dataset_dicts")
    def _get(original: Callable[..., Any], names: Any, *args: Any, **options: Any) -> Any:
        with probe.during(Stage.DATASETS):
            records = original(names, *args, **options)
        seen.note_list(records, [names] if isinstance(names, str) else list(names))
        return records


def _watch_tensors(probe: Probe, seen: Seen, module: Any) -> None:
    @around(module.Checkpointer, "_load_model")
    def _load(original: Callable[..., Any], checkpointer: Any, checkpoint: Any) -> Any:
        tensors = checkpoint.get("model", {})  # the original renames them in place, and removes those that do not fit
        result = original(checkpointer, checkpoint)
        mismatched = [name for name, _, _ in result.incorrect_shapes]
        wanted = [name for name in checkpointer.model.state_dict() if not any(map(name.__contains__, _SET_BY_THE_CFG))]
        missing = [name for name in wanted if name in result.missing_keys and name not in mismatched]
        probe.send(Loaded(seen.weights, sum(name in tensors for name in wanted), mismatched, missing))
        return result


def _watch_checkpoints(probe: Probe, seen: Seen, module: Any) -> None:
    @around(module.DetectionCheckpointer, "load")
    def _load(original: Callable[..., Any], checkpointer: Any, path: Any, *args: Any, **options: Any) -> Any:
        seen.weights = str(path or "")
        try:
            with probe.during(Stage.WEIGHTS):
                return original(checkpointer, path, *args, **options)
        except Exception as error:
            if not any(isinstance(link, Offline) for link in chain(error)):
                raise
        probe.not_checked(Stage.WEIGHTS, f"{path} is not downloaded yet", "download it, or start the real run once")
        seen.lacks_weights = True
        _tame(checkpointer.model)
        return {}


def _tame(model: Any) -> None:
    """Without pretrained statistics, frozen norm layers let the activations overflow."""
    for layer in model.modules():
        if type(layer).__name__ == "FrozenBatchNorm2d":
            layer.weight.fill_(_TAMING_FACTOR)
