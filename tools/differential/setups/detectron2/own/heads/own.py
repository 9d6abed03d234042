import json
import os

import torch
from detectron2.config import CfgNode
from detectron2.engine import HookBase
from detectron2.layers import ShapeSpec
from detectron2.modeling import ROI_BOX_HEAD_REGISTRY
from torch import nn


def add_head_config(cfg):
    cfg.MODEL.GATED_HEAD = CfgNode()
    cfg.MODEL.GATED_HEAD.WIDTH = 32
    cfg.MODEL.GATED_HEAD.DROPOUT = 0.1


@ROI_BOX_HEAD_REGISTRY.register()
class GatedHead(nn.Module):
    def __init__(self, cfg, input_shape):
        super().__init__()
        self.width = cfg.MODEL.GATED_HEAD.WIDTH
        self.gate = nn.Conv2d(input_shape.channels, 1, kernel_size=3, padding=1)
        self.linear = nn.Linear(input_shape.channels * input_shape.height * input_shape.width, self.width)
        self.dropout = nn.Dropout(p=cfg.MODEL.GATED_HEAD.DROPOUT)

    def forward(self, features):
        gated = features * torch.sigmoid(self.gate(features))
        flat = torch.flatten(gated, start_dim=1)
        return self.dropout(torch.relu(self.linear(flat)))

    @property
    def output_shape(self):
        return ShapeSpec(channels=self.width)


class LossHistory(HookBase):
    def __init__(self, period):
        self.period = period

    def before_train(self):
        self.losses = []

    def after_step(self):
        if (self.trainer.iter + 1) % self.period == 0:
            loss = self.trainer.storage.latest()["total_loss"][0]
            self.losses.append(round(loss, 3))

    def after_train(self):
        with open(os.path.join(self.trainer.cfg.OUTPUT_DIR, "losses.json"), "w") as file:
            json.dump(self.losses, file, indent=2)
