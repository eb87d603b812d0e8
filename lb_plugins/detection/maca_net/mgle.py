"""The Mamba Global–Local Extractor (MACA-Net, sections 2.5 and 2.6), which replaces YOLOv8's C2f."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from lb_plugins.detection.layers import ChannelNorm, depthwise, gelu, halves
from lb_plugins.ops.selective_scan import initial_step_bias, selective_scan
from lb_plugins.ops.tracing import exporting


class MGLE(nn.Module):
    """A residual block: half of the channels go through the global branch, half through the local one.

    The switches are the paper's Table 9. A branch that is alone takes all the channels.
    """

    def __init__(
        self, width: int, *, gcb: bool = True, lrb: bool = True, ampa: bool = True, gate: bool = False
    ) -> None:
        super().__init__()
        if width % 8:
            raise ValueError(f"MGLE needs a width that is a multiple of 8, not {width}")
        if not (gcb or lrb):
            raise ValueError("MGLE needs at least one of its branches, gcb and lrb")
        share = width // 2 if gcb and lrb else width
        self.gcb = GCB(share, ampa, gate) if gcb else None
        self.lrb = nn.Sequential(DGST(share), ConvGLU(share)) if lrb else None

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        branches = [branch for branch in (self.gcb, self.lrb) if branch is not None]
        parts = zip(branches, x.chunk(len(branches), 1), strict=True)
        return x + torch.cat([branch(part) for branch, part in parts], 1)


class GCB(nn.Module):
    """Global Contextualization Branch: a 2D scan and an attention path, added rather than gated."""

    gate = False

    def __init__(self, width: int, ampa: bool, gate: bool) -> None:
        super().__init__()
        self.gate = gate
        self.norm = ChannelNorm(width)
        self.in_proj = nn.Conv2d(width, 2 * width, 1, bias=False)
        self.mix = depthwise(width)
        self.ss2d = SS2D(width)
        self.scan_norm = ChannelNorm(width)
        self.ampa = AMPA(width) if ampa else nn.Identity()
        self.out_proj = nn.Conv2d(width, width, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        u, z = halves(self.in_proj, self.norm(x))
        scanned = self.scan_norm(self.ss2d(F.silu(self.mix(u)))).to(z.dtype)
        guide = F.silu(self.ampa(z))
        return self.out_proj(scanned * guide if self.gate else scanned + guide)


class SS2D(nn.Module):
    """VMamba's selective scan along rows, along columns, and both reversed; each has its own weights."""

    DIRECTIONS = 4
    NEEDS_FLOAT32 = True
    NO_WEIGHT_DECAY = ("A_log", "D", "dt_bias")

    def __init__(self, width: int, states: int = 16) -> None:
        super().__init__()
        k, rank = self.DIRECTIONS, math.ceil(width / 16)
        self.x_weight = nn.Parameter(torch.empty(k, width, rank + 2 * states).uniform_(-1, 1) / width**0.5)
        self.dt_weight = nn.Parameter(torch.empty(k, rank, width).uniform_(-1, 1) / rank**0.5)
        self.dt_bias = nn.Parameter(initial_step_bias(k, width))
        self.A_log = nn.Parameter(torch.arange(1.0, states + 1).log()[:, None].repeat(k, 1, width))
        self.D = nn.Parameter(torch.ones(k, width))

    def forward(self, x: Tensor) -> Tensor:
        """Returns float32, since sums over thousands of steps can pass the largest half."""
        batch, width, rows, columns = x.shape
        order = self.order(rows, columns)
        u = x.permute(0, 2, 3, 1).flatten(1, 2)
        A = -self.A_log.float().exp()
        y = selective_scan(u.float(), self.x_weight, self.dt_weight, self.dt_bias, A, self.D, order)
        return y.view(batch, rows, columns, width).permute(0, 3, 1, 2)

    def order(self, rows: int, columns: int) -> Tensor:
        """The pixels in the order that each direction visits them."""
        by_row = torch.arange(rows * columns, device=self.D.device)
        by_column = by_row.view(rows, columns).t().flatten()
        return torch.stack([by_row, by_column, by_row.flip(0), by_column.flip(0)])


class AMPA(nn.Module):
    """Adaptive Multi-Path Attention: one gate per row, per column and per channel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial = nn.Conv2d(width, width, (3, 1), padding=(1, 0))
        self.gate = nn.Conv2d(width, width, 1)
        self.channel = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        row_means, column_means = _mean_along(x, 3), _mean_along(x, 2)
        profile = self.spatial(torch.cat([row_means, column_means], 1).transpose(1, 2)[..., None])
        gate = self.gate(profile).sigmoid()
        by_channel = (self.channel(row_means.mean(1)[..., None, None]) * gate.mean(2, keepdim=True)).sigmoid()
        by_position = (profile * gate).sigmoid().contiguous(memory_format=torch.channels_last)
        by_row, by_column = by_position.split([x.shape[2], x.shape[3]], 2)
        return x * (by_row * by_channel) * by_column.transpose(2, 3)


def _mean_along(x: Tensor, axis: int) -> Tensor:
    """(batch, other axis, channel), by the way that is quicker in a graph or in PyTorch."""
    if exporting():
        return x.mean(axis, keepdim=True).flatten(2).transpose(1, 2)
    return x.permute(0, 2, 3, 1).mean(axis - 1)


class DGST(nn.Module):
    """Dynamic Group Shuffle Transformer: mixes a quarter of the channels in space, then all per pixel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.in_proj = Conv(width, width)
        self.mix = Conv(width // 4, width // 4, 3, g=width // 4)
        self.feed_forward = nn.Sequential(Conv(width, width), Conv(width, width))

    def forward(self, x: Tensor) -> Tensor:
        x = self.in_proj(x)
        quarter = x.shape[1] // 4
        mixed, rest = x.split([quarter, 3 * quarter], 1)
        x = torch.cat([_shuffle(self.mix(mixed)), rest], 1)
        return x + self.feed_forward(x)


def _shuffle(x: Tensor) -> Tensor:
    """Interleave the two halves of the channels."""
    width = x.shape[1]
    order = torch.arange(width, device=x.device)
    return x.permute(0, 2, 3, 1)[..., order // 2 + order % 2 * ((width + 1) // 2)].permute(0, 3, 1, 2)


class ConvGLU(nn.Module):
    """A residual feed-forward whose gate sees a 3×3 neighborhood."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = 2 * width // 3
        self.in_proj = nn.Conv2d(width, 2 * hidden, 1)
        self.mix = depthwise(hidden)
        self.out_proj = nn.Conv2d(hidden, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        gate, value = halves(self.in_proj, x)
        return x + self.out_proj(gelu(self.mix(gate)) * value)
