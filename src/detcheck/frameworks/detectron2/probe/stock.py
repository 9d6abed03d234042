"""What `train_net.py` and `lazyconfig_train_net.py` do, for a config that is checked without a script."""

from __future__ import annotations

import os
import re
import sys
from typing import Any

from ...common.probe.excuses import CannotTry

_NEEDS_OWN_CODE = re.compile(r"is not registered|No object named|Non-existent (?:config )?key")


def run(details: dict[str, Any]) -> None:
    sys.path.insert(0, os.getcwd())
    from detectron2.data import DatasetCatalog, MetadataCatalog
    from detectron2.data.datasets import register_coco_instances

    for name, (json_file, images) in details["datasets"].items():
        for catalog in (DatasetCatalog, MetadataCatalog):
            catalog.pop(name, None)
        register_coco_instances(name, {}, json_file, images)
    try:
        if details["config"].endswith(".py"):
            _run_lazy(details)
        else:
            _run_yacs(details)
    except (KeyError, AssertionError) as error:
        if not _NEEDS_OWN_CODE.search(str(error)):
            raise
        step = "give the training command, as in: detcheck --smoke -- python train.py ARGUMENTS"
        raise CannotTry(f"the config needs your own code ({str(error)[:100]})", step) from None


def _run_yacs(details: dict[str, Any]) -> None:
    import numpy as np
    from detectron2.checkpoint import DetectionCheckpointer
    from detectron2.config import get_cfg
    from detectron2.engine import DefaultPredictor, DefaultTrainer

    cfg = get_cfg()
    cfg.merge_from_file(details["config"])
    cfg.merge_from_list([part.strip() for override in details["overrides"] for part in override.split("=", 1)])
    cfg.freeze()
    trainer_class: Any = type("Trainer", (DefaultTrainer,), {"build_evaluator": staticmethod(_evaluators)})
    if details["trains"]:
        trainer = trainer_class(cfg)
        trainer.resume_or_load(resume=details["resume"])
        trainer.train()
    elif details["evaluates"]:
        model = trainer_class.build_model(cfg)
        DetectionCheckpointer(model, cfg.OUTPUT_DIR).resume_or_load(cfg.MODEL.WEIGHTS, resume=details["resume"])
        trainer_class.test(cfg, model)
    else:
        DefaultPredictor(cfg)(np.full((480, 640, 3), 128, np.uint8))


def _evaluators(cfg: Any, name: str) -> Any:
    from detectron2 import evaluation
    from detectron2.data import MetadataCatalog

    folder = os.path.join(cfg.OUTPUT_DIR, "inference")
    kind = MetadataCatalog.get(name).get("evaluator_type", "")
    found = []
    if kind in ("sem_seg", "coco_panoptic_seg"):
        found.append(evaluation.SemSegEvaluator(name, output_dir=folder))
    if kind in ("coco", "coco_panoptic_seg"):
        found.append(evaluation.COCOEvaluator(name, output_dir=folder, kpt_oks_sigmas=cfg.TEST.KEYPOINT_OKS_SIGMAS))
    if kind == "coco_panoptic_seg":
        found.append(evaluation.COCOPanopticEvaluator(name, folder))
    if kind == "pascal_voc":
        found.append(evaluation.PascalVOCDetectionEvaluator(name))
    if kind == "lvis":
        found.append(evaluation.LVISEvaluator(name, output_dir=folder))
    if not found:
        raise CannotTry(f"the evaluator of {name} is not known", "give the training command")
    return evaluation.DatasetEvaluators(found)


def _run_lazy(details: dict[str, Any]) -> None:
    import torch
    from detectron2.checkpoint import DetectionCheckpointer
    from detectron2.config import LazyConfig, instantiate
    from detectron2.engine import SimpleTrainer, hooks
    from detectron2.evaluation import inference_on_dataset

    cfg = LazyConfig.apply_overrides(LazyConfig.load(details["config"]), details["overrides"])
    model = instantiate(cfg.model)

    def test() -> None:
        if "evaluator" in cfg.dataloader:
            inference_on_dataset(model, instantiate(cfg.dataloader.test), instantiate(cfg.dataloader.evaluator))

    if not details["trains"]:
        DetectionCheckpointer(model).load(cfg.train.init_checkpoint)
        if details["evaluates"]:
            test()
        else:
            model.eval()([{"image": torch.full((3, 480, 640), 128.0)}])
        return
    cfg.optimizer.params.model = model
    trainer = SimpleTrainer(model, instantiate(cfg.dataloader.train), instantiate(cfg.optimizer))
    checkpointer = DetectionCheckpointer(model, cfg.train.output_dir, trainer=trainer)
    trainer.register_hooks([hooks.LRScheduler(scheduler=instantiate(cfg.lr_multiplier)), hooks.EvalHook(0, test)])
    checkpointer.resume_or_load(cfg.train.init_checkpoint, resume=details["resume"])
    start = trainer.iter + 1 if details["resume"] and checkpointer.has_checkpoint() else 0
    trainer.train(start, cfg.train.max_iter)
