"""Puts the paper's layers into YOLO11's blocks. What stays keeps its name, so pretrained weights load."""

from typing import Any

from ultralytics.nn.modules import Bottleneck

from lb_plugins.detection.layers import append_to
from lb_plugins.detection.scsa_wfu_wt.scsa import SCSA, SCSABlock
from lb_plugins.detection.scsa_wfu_wt.wavelets import WTConv


def c3k2_scsa(block: Any) -> Any:
    append_to(block.cv2, lambda width: SCSA(width, overwrite=True))
    return block


def c3k2_wt(block: Any) -> Any:
    for inner in [module for module in block.modules() if isinstance(module, Bottleneck)]:
        inner.cv1, inner.cv2 = (
            WTConv(c.conv.in_channels, c.conv.out_channels) for c in (inner.cv1, inner.cv2)
        )
    return block


def c3k2_wt_scsa(block: Any) -> Any:
    return c3k2_scsa(c3k2_wt(block))


def c2psa_scsa(block: Any) -> Any:
    for index, inner in enumerate(block.m):
        block.m[index] = SCSABlock(block.c, inner.ffn)
    return block
