"""SCSA-CBAM: channel attention, then spatial attention that also sees edges and coarser scales."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lb_plugins.ops.tracing import exporting


class SCSA(nn.Module):
    """Starts as the identity, so that it does no harm to pretrained features.

    With `overwrite` it reuses its input when no gradient is needed, which halves its time on large maps.
    """

    cues: Tensor

    def __init__(self, width: int, *, overwrite: bool = False) -> None:
        super().__init__()
        self.overwrite = overwrite
        hidden = max(1, width // 16)
        last = nn.Linear(hidden, width, bias=False)
        self.channel = nn.Sequential(nn.Linear(width, hidden, bias=False), nn.ReLU(), last)
        self.spatial = nn.Conv2d(5, 1, 7, padding=3, bias=False)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(self.spatial.weight)
        sobel = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]])
        small = F.pad(torch.stack([sobel, sobel.t(), torch.full((3, 3), 1 / 9)]), (2, 2, 2, 2))
        self.register_buffer("cues", torch.cat([small, torch.full((1, 7, 7), 1 / 49)])[:, None])

    def forward(self, x: Tensor) -> Tensor:
        pooled = self.channel(torch.stack([x.mean((2, 3)), x.amax((2, 3))])).sum(0)
        scale = Tensor.mul_ if self.overwrite and not (torch.is_grad_enabled() or exporting()) else Tensor.mul
        x = scale(x, 2 * pooled.sigmoid()[..., None, None])
        mean = x.mean(1, keepdim=True)
        across, down, near, far = F.conv2d(mean, self.cues, padding=3).split(1, 1)
        maps = torch.cat([mean, x.amax(1, keepdim=True), across.abs() + down.abs(), near, far], 1)
        return scale(x, 2 * self.spatial(maps).sigmoid())


class SCSABlock(nn.Module):
    """Ultralytics' `PSABlock`, with SCSA-CBAM in place of its self-attention step."""

    def __init__(self, width: int, ffn: nn.Module) -> None:
        super().__init__()
        self.scsa = SCSA(width)
        self.ffn = ffn

    def forward(self, x: Tensor) -> Tensor:
        x = self.scsa(x)
        return x + self.ffn(x)
