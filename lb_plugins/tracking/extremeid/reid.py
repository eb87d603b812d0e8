"""The paper's re-identification network."""

from typing import Any

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

DIMENSIONS = 256


class ResNet18ReID(nn.Module):
    """ResNet-18 with a last stride of 1, giving unit vectors; in training, identity logits too."""

    def __init__(
        self, num_classes: int, loss: str = "triplet", pretrained: bool = True, use_gpu: bool = False
    ) -> None:
        super().__init__()
        self.loss = loss
        self.backbone = timm.create_model("resnet18.a1_in1k", pretrained=pretrained, num_classes=0)
        last: Any = self.backbone.get_submodule("layer4.0")
        last.conv1.stride = last.downsample[0].stride = (1, 1)
        self.neck = nn.Sequential(nn.Linear(512, DIMENSIONS, bias=False), nn.BatchNorm1d(DIMENSIONS))
        self.classifier = nn.Linear(DIMENSIONS, num_classes, bias=False)

    def forward(self, images: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        features = self.neck(self.backbone(images.contiguous(memory_format=torch.channels_last)))
        if not self.training:
            return F.normalize(features)
        logits = self.classifier(features)
        return logits if self.loss == "softmax" else (logits, F.normalize(features))
