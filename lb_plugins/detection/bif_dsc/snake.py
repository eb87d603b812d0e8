"""Dynamic snake convolution: a line of nine taps that bends to follow thin shapes."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from lb_plugins.ops.snake import snake_conv

TAPS = 9


class SnakeConv(nn.Module):
    """One snake, along rows or along columns. It starts straight."""

    paths: Tensor

    def __init__(self, source: int, width: int, vertical: bool) -> None:
        super().__init__()
        self.vertical = vertical
        self.bends = nn.Conv2d(source, TAPS, 3, padding=1)
        for parameter in self.bends.parameters():
            nn.init.zeros_(parameter)
        self.weight = nn.Parameter(torch.empty(TAPS, source, width).uniform_(-1, 1) / (TAPS * source) ** 0.5)
        self.norm = nn.GroupNorm(width // math.gcd(width, 4), width)
        self.act = Conv.default_act
        # A tap's offset is the sum of the bends on the way to it from the middle.
        taps = torch.arange(TAPS) - TAPS // 2
        self.register_buffer(
            "paths", ((taps[:, None] * taps > 0) & (taps[:, None].abs() <= taps.abs())).float()
        )

    def forward(self, x: Tensor) -> Tensor:
        bends = self.bends(x).permute(0, 2, 3, 1)
        with torch.autocast(x.device.type, enabled=False):
            offsets = bends.float().tanh() @ self.paths.float()
        y = snake_conv(x.permute(0, 2, 3, 1), offsets, self.weight, self.vertical)
        return self.act(self.norm(y.permute(0, 3, 1, 2)))


class DSConv(nn.Module):
    """Merges a plain 3×3 convolution with a snake in each direction.

    The plain one is `cv2`, as in `Bottleneck`, so that its pretrained weights load.
    """

    def __init__(self, source: int, width: int) -> None:
        super().__init__()
        self.cv2 = Conv(source, width, 3)
        self.snakes = nn.ModuleList(SnakeConv(source, width, vertical) for vertical in (False, True))
        self.merge = Conv(3 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        return self.merge(torch.cat([self.cv2(x), *(snake(x) for snake in self.snakes)], 1))


class SnakeBottleneck(DSConv):
    """Ultralytics' `Bottleneck`, with `DSConv` as its second convolution."""

    def __init__(self, stock: Any) -> None:
        super().__init__(stock.cv2.conv.in_channels, stock.cv2.conv.out_channels)
        self.cv1, self.cv2, self.add = stock.cv1, stock.cv2, stock.add

    def forward(self, x: Tensor) -> Tensor:
        y = super().forward(self.cv1(x))
        return x + y if self.add else y


def c2f_dsc(block: Any) -> Any:
    block.m = nn.ModuleList(map(SnakeBottleneck, block.m))
    return block
