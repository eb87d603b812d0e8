"""The backbone, whose blocks scan along a spanning tree of the picture. Maps are (n, h, w, c) throughout."""

import math

import torch
import torch.nn.functional as F
from timm.layers import DropPath, Mlp
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from lb_plugins.ops.selective_scan import initial_step_bias
from lb_plugins.ops.tree_scan import spanning_tree, tree_scan

WIDTHS, DEPTHS = (80, 160, 320, 640), (2, 2, 9, 2)
PIXELS_AT_ONCE = 8 * 224 * 224  # Training keeps the activations of this many; more are computed twice.


class TreeMamba(nn.Module):
    """From (n, 3, h, w) to each frame's feature map. Without `tree` it scans row by row, as S_Mamba does."""

    width = 960
    frames_are_independent = True

    def __init__(self, tree: bool = True, drop_path: float = 0.1) -> None:
        super().__init__()
        layers: list[nn.Module] = [Conv(3, 40), nn.LayerNorm(40), nn.GELU(), Conv(40, 80), nn.LayerNorm(80)]
        rates = iter(torch.linspace(0, drop_path, sum(DEPTHS)).tolist())
        for width, depth in zip(WIDTHS, DEPTHS, strict=True):
            layers += [*(Block(width, tree, next(rates)) for _ in range(depth)), nn.LayerNorm(width)]
            if width < WIDTHS[-1]:
                layers += [Conv(width, 2 * width, bias=False), nn.LayerNorm(2 * width)]
        self.layers = nn.Sequential(*layers)
        self.final = nn.Sequential(
            nn.Conv2d(WIDTHS[-1], self.width, 1, bias=False), nn.BatchNorm2d(self.width), nn.GELU()
        )

    def forward(self, x: Tensor) -> Tensor:
        # BatchNorm must see several clips together, and those would not fit in memory whole.
        parts = x.permute(0, 2, 3, 1).split(max(1, PIXELS_AT_ONCE // (x.shape[2] * x.shape[3])))
        again = self.training and len(parts) > 1
        maps = [
            checkpoint(self.layers, part, use_reentrant=False) if again else self.layers(part)
            for part in parts
        ]
        return self.final(torch.cat(maps).permute(0, 3, 1, 2))


class Conv(nn.Conv2d):
    """3×3, and by default halving the map."""

    def __init__(self, source: int, width: int, stride: int = 2, groups: int = 1, bias: bool = True) -> None:
        super().__init__(source, width, 3, stride, 1, groups=groups, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.contiguous().permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Block(nn.Module):
    def __init__(self, width: int, tree: bool, drop_path: float) -> None:
        super().__init__()
        self.norm1, self.ssm = nn.LayerNorm(width), TreeSSM(width, tree)
        self.norm2, self.mlp = nn.LayerNorm(width), Mlp(width, 4 * width)
        self.drop_path = DropPath(drop_path)
        for linear in self.ssm.in_proj, self.ssm.out_proj, self.mlp.fc1, self.mlp.fc2:
            nn.init.trunc_normal_(linear.weight, std=0.02)
            if linear.bias is not None:
                nn.init.zeros_(linear.bias)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.drop_path(self.ssm(self.norm1(x)))
        return x + self.drop_path(self.mlp(self.norm2(x)))


class TreeSSM(nn.Module):
    """Mamba's mixer with one state per channel, passed along the tree that joins the most alike pixels."""

    def __init__(self, width: int, tree: bool) -> None:
        super().__init__()
        inner, self.rank, self.tree = 2 * width, math.ceil(width / 16), tree
        self.in_proj = nn.Linear(width, 2 * inner, bias=False)
        self.mix = Conv(inner, inner, 1, groups=inner, bias=False)
        self.x_proj = nn.Linear(inner, self.rank + 2, bias=False)
        self.dt_proj = nn.Linear(self.rank, inner)
        self.dt_proj.bias = nn.Parameter(initial_step_bias(inner))
        self.A_log, self.D = nn.Parameter(torch.zeros(inner)), nn.Parameter(torch.ones(inner))
        self.state_norm, self.out_norm = nn.LayerNorm(inner), nn.LayerNorm(inner)
        self.out_proj = nn.Linear(inner, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x, z = (F.linear(x, half) for half in self.in_proj.weight.chunk(2))
        x = F.silu(self.mix(x))
        if self.tree:
            parent = spanning_tree(x)
        else:
            parent = (
                (torch.arange(x.shape[1] * x.shape[2], device=x.device) - 1).clamp(min=0).expand(len(x), -1)
            )
        x = x.flatten(1, 2)
        low_rank, B, C = self.x_proj(x).split([self.rank, 1, 1], 2)
        step = _softplus(self.dt_proj(low_rank).float())
        h = tree_scan((step * -self.A_log.float().exp()).exp_(), step * x * B, parent, self.tree)
        h = F.layer_norm(h, h.shape[2:], self.state_norm.weight.float(), self.state_norm.bias.float())
        y = torch.addcmul(self.D * x, h.to(self.D.dtype), C)
        return self.out_proj(self.out_norm(y).view_as(z) * F.silu(z))


def _softplus(x: Tensor) -> Tensor:
    """To within 1e-7, and five times as fast as PyTorch's on a CPU, where `log1p` is slow."""
    return torch.maximum((x.clamp(max=20).exp_() + 1).log(), x)
