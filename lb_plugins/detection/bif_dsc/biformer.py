"""The BiFormer block, whose pixels attend only to the regions that are most like their own."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lb_plugins.detection.layers import GELU, ChannelNorm, append_to, depthwise

SIDE = 7  # Regions along each side.
HEADS = 8


class BiFormer(nn.Module):
    def __init__(self, width: int, routes: int = 4) -> None:
        super().__init__()
        self.position = depthwise(width)
        self.attention = nn.Sequential(ChannelNorm(width), BRA(width, routes))
        self.mlp = nn.Sequential(
            ChannelNorm(width), nn.Conv2d(width, 3 * width, 1), GELU(), nn.Conv2d(3 * width, width, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.position(x)
        x = x + self.attention(x)
        return x + self.mlp(x)


class BRA(nn.Module):
    """Bi-level Routing Attention.

    The map is always padded to 7×7 regions, so that an exported model takes any size. Padding counts for
    nothing: not in a region's mean, not as a region to route to, and not as a key.
    """

    def __init__(self, width: int, routes: int) -> None:
        super().__init__()
        if routes not in range(1, SIDE * SIDE + 1):
            raise ValueError(f"BiFormer attends to between 1 and {SIDE * SIDE} regions, not {routes!r}")
        self.routes, self.heads = routes, math.gcd(width, HEADS)
        self.qkv = nn.Conv2d(width, 3 * width, 1)
        self.local = nn.Conv2d(width, width, 5, padding=2, groups=width)
        self.out_proj = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv(x)
        with torch.autocast(x.device.type, enabled=False):
            attended = self.attend(qkv.float()).to(qkv.dtype)
        return self.out_proj(attended + self.local(qkv.chunk(3, 1)[2]))

    def attend(self, qkv: Tensor) -> Tensor:
        batch, _, rows, columns = qkv.shape
        width, regions = self.local.in_channels, SIDE * SIDE
        high, wide = (rows + SIDE - 1) // SIDE, (columns + SIDE - 1) // SIDE

        def by_region(x: Tensor) -> Tensor:
            """(batch, region, pixel, channel)"""
            x = F.pad(x.permute(0, 2, 3, 1), (0, 0, 0, SIDE * wide - columns, 0, SIDE * high - rows))
            x = x.reshape(batch, SIDE, high, SIDE, wide, -1).transpose(2, 3)
            return x.reshape(batch, regions, high * wide, -1)

        q, k, v = by_region(qkv).split(width, 3)
        real = by_region(torch.ones_like(qkv[:, :1]))
        sizes = real.sum(2)
        q_mean, k_mean = (x.detach().sum(2) / sizes.clamp(min=1) for x in (q, k))
        likeness = (q_mean @ k_mean.transpose(1, 2)).masked_fill(sizes.transpose(1, 2) == 0, -1e30)
        first = torch.arange(batch, device=qkv.device).view(-1, 1, 1) * regions
        routes = (first + likeness.topk(self.routes, 2).indices).flatten()

        def by_head(x: Tensor, heads: int) -> Tensor:
            return x.reshape(batch * regions, -1, heads, x.shape[-1] // heads).transpose(1, 2)

        k, v, real = (x.flatten(0, 1).index_select(0, routes) for x in (k, v, real))
        scores = by_head(q * width**-0.5, self.heads) @ by_head(k, self.heads).transpose(2, 3)
        weights = scores.masked_fill(by_head(real, 1).transpose(2, 3) == 0, -1e30).softmax(3)
        y = (weights @ by_head(v, self.heads)).transpose(1, 2).reshape(batch, SIDE, SIDE, high, wide, width)
        y = y.transpose(2, 3).reshape(batch, SIDE * high, SIDE * wide, width)
        return y[:, :rows, :columns].permute(0, 3, 1, 2)


def sppf_biformer(block: Any, routes: int = 4) -> Any:
    append_to(block.cv2, lambda width: BiFormer(width, routes))
    return block
