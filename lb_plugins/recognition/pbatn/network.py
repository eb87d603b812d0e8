"""ResNet-50 with a temporal shift, contextual self-attention, channel attention and GroupNorm.

What is ResNet's keeps timm's names, so that its ImageNet weights load.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lb_plugins.errors import InputError
from lb_plugins.recognition.imagenet import load_imagenet

SHIFTS = ("both", "causal", None)


class PBATn(nn.Module):
    """From (clips × `clip_length`, 3, h, w) to each frame's feature map.

    `shift` brings channels from "both" neighboring frames, or if "causal" from the one before. PBAn has None.
    """

    width = 2048

    def __init__(
        self, clip_length: int = 8, shift: str | None = "both", pretrained: str | None = None
    ) -> None:
        super().__init__()
        if shift not in SHIFTS:
            raise InputError(f"PBATn's shift is both, causal or None, not {shift!r}.")
        self.clip_length, self.shift, self.pretrained = clip_length, shift, pretrained
        self.frames_are_independent = shift is None
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), _norm(64)
        source = 64
        for stage, (width, depth) in enumerate(zip((64, 128, 256, 512), (3, 4, 6, 3), strict=True), 1):
            blocks = [Bottleneck(source, width, 1 + (stage > 1))]
            blocks += [Bottleneck(source := 4 * width, width, 1) for _ in range(depth - 1)]
            self.add_module(f"layer{stage}", nn.ModuleList(blocks))
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
        for block in self.blocks():
            nn.init.zeros_(block.bn3.weight)

    def blocks(self) -> list[Any]:
        return [module for module in self.modules() if isinstance(module, Bottleneck)]

    def init_weights(self) -> None:
        if self.pretrained:
            load_imagenet(self, self.pretrained)

    def forward(self, x: Tensor) -> Tensor:
        x = self.bn1(self.conv1(x.contiguous(memory_format=torch.channels_last)))
        x = F.max_pool2d(x, 3, 2, 1).relu_()
        for block in self.blocks():
            x = block(x, temporal_shift(x, self.clip_length, self.shift == "both") if self.shift else x)
        return x


def temporal_shift(x: Tensor, clip_length: int, both: bool) -> Tensor:
    """One eighth of the channels comes from the frame before, and with `both` another from the one after."""
    clips, eighth = x.permute(0, 2, 3, 1).unflatten(0, (-1, clip_length)), x.shape[1] // 8
    parts = [F.pad(clips[:, :-1, ..., :eighth], (0, 0, 0, 0, 0, 0, 1, 0))]
    if both:
        parts.append(F.pad(clips[:, 1:, ..., eighth : 2 * eighth], (0, 0, 0, 0, 0, 0, 0, 1)))
    return torch.cat([*parts, clips[..., len(parts) * eighth :]], 4).flatten(0, 1).permute(0, 3, 1, 2)


class Bottleneck(nn.Module):
    def __init__(self, source: int, width: int, stride: int) -> None:
        super().__init__()
        out = 4 * width
        self.conv1, self.bn1 = _pointwise(source, width), _norm(width)
        self.pool = nn.AvgPool2d(3, stride, 1) if stride > 1 else nn.Identity()
        self.cot = CoT(width)
        self.conv3, self.bn3 = _pointwise(width, out), _norm(out)
        self.se = nn.Sequential(
            nn.Linear(out, out // 16, bias=False),
            nn.ReLU(),
            nn.Linear(out // 16, out, bias=False),
            nn.Sigmoid(),
        )
        projected = nn.Sequential(nn.Conv2d(source, out, 1, stride, bias=False), _norm(out))
        self.downsample = nn.Identity() if source == out else projected

    def forward(self, x: Tensor, shifted: Tensor) -> Tensor:
        y = self.bn3(self.conv3(self.cot(self.pool(self.bn1(self.conv1(shifted)).relu_()))))
        return torch.addcmul(self.downsample(x), y, self.se(_pooled(y))[..., None, None]).relu_()


class CoT(nn.Module):
    """CoTNet's contextual self-attention: a static context, and a 3×3 filter that each pixel makes itself."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half, filters = width // 2, width // 8
        hidden = max(half, 32)
        self.key = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1, groups=4, bias=False), _norm(width), nn.ReLU(True)
        )
        self.value = nn.Sequential(_pointwise(width, width), _norm(width))
        self.filters = nn.Sequential(
            *(_pointwise(2 * width, half), _norm(half), nn.ReLU(True)),
            *(nn.Conv2d(half, 9 * filters, 1), nn.GroupNorm(filters, 9 * filters)),
        )
        self.norm = _norm(width)
        # One group, since 32 would erase a vector of 32.
        self.choice = nn.Sequential(
            nn.Linear(width, hidden), nn.GroupNorm(1, hidden), nn.ReLU(True), nn.Linear(hidden, 2 * width)
        )

    def forward(self, x: Tensor) -> Tensor:
        key = self.key(x)
        y = F.silu(self.norm(apply_filters(self.value(x), self.filters(torch.cat([x, key], 1)))))
        share = self.choice(_pooled(y) + _pooled(key)).unflatten(1, (-1, 2)).softmax(2)[..., :1, None]
        return torch.lerp(key.to(y.dtype), y, share.to(y.dtype))


def apply_filters(values: Tensor, filters: Tensor) -> Tensor:
    """Filter (n, c, h, w) by each pixel's own (n, 9 m, h, w); channel i takes filter i mod m."""
    rows, columns = values.shape[2:]
    taps = filters.permute(0, 2, 3, 1).unflatten(3, (-1, 9)).permute(4, 0, 1, 2, 3).contiguous()[..., None, :]
    around = F.pad(values.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1)).unflatten(3, (-1, taps.shape[-1]))
    y = taps[0] * around[:, :rows, :columns]
    for offset, tap in enumerate(taps[1:], 1):
        y.addcmul_(tap, around[:, offset // 3 :][:, :rows, offset % 3 :][:, :, :columns])
    return y.flatten(3).permute(0, 3, 1, 2)


def _pooled(x: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(x, 1).flatten(1)


def _pointwise(source: int, width: int) -> nn.Conv2d:
    return nn.Conv2d(source, width, 1, bias=False)


def _norm(width: int) -> nn.GroupNorm:
    return nn.GroupNorm(32, width)
