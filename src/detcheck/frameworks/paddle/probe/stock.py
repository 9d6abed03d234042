"""Does what `tools/train.py` and `tools/eval.py` do. An installed PaddleDetection does not have these scripts."""

from __future__ import annotations

from ...common.probe.excuses import CannotTry


def main(arguments: list[str], *, trains: bool) -> None:
    from ppdet.core.workspace import load_config, merge_config
    from ppdet.engine import Trainer
    from ppdet.utils.check import check_config
    from ppdet.utils.cli import ArgsParser

    parser = ArgsParser()
    parser.add_argument("--eval", action="store_true")
    flags = parser.parse_args(arguments)
    cfg = load_config(flags.config)
    for device in ("gpu", "npu", "xpu", "mlu"):
        cfg.setdefault(f"use_{device}", False)
    cfg.update(
        amp=False, fleet=False, use_vdl=False, use_wandb=False, save_prediction_only=False
    )  # options that are off
    merge_config(flags.opt)
    check_config(cfg)

    if not trains:
        trainer = Trainer(cfg, mode="eval")
        trainer.load_weights(cfg.weights)
        trainer.evaluate()
        return
    if cfg.get("ssod_method") or cfg.get("use_cot"):
        raise CannotTry("this config needs a special trainer", "give the training command after --")
    trainer = Trainer(cfg, mode="train")
    if cfg.get("pretrain_weights"):
        trainer.load_weights(cfg.pretrain_weights)
    trainer.train(flags.eval)
