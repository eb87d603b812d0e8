"""Small layers that several detectors share. Checkpoints pickle these class paths."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from lb_plugins.errors import InputError
from lb_plugins.ops.tracing import compiling, exporting


class ChannelNorm(nn.LayerNorm):
    """LayerNorm over the channels of each pixel, computed in the precision of its input."""

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.weight.to(x.dtype), self.bias.to(x.dtype)
        if compiling():  # There a permutation is a copy. Exports keep the whole operator, for half precision.
            x = x - x.mean(1, keepdim=True)
            x = x * ((x * x).mean(1, keepdim=True) + self.eps).rsqrt()
            return x * weight[:, None, None] + bias[:, None, None]
        return F.layer_norm(x.permute(0, 2, 3, 1), weight.shape, weight, bias, self.eps).permute(0, 3, 1, 2)


class GELU(nn.Module):
    """`gelu` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return gelu(x)


class PyramidLevel(nn.Module):
    """Picks one output of a layer that has several. Unlike Ultralytics' `Index`, it follows the scale."""

    def __init__(self, width: int, index: int) -> None:
        super().__init__()
        self.index = index

    def forward(self, levels: list[Tensor]) -> Tensor:
        return levels[self.index]


def require_halving(layer: str, maps: list[Tensor]) -> None:
    """Refuse inputs of which each is not half the size of the one before."""
    if not exporting() and any(a.shape[2] != 2 * b.shape[2] for a, b in pairwise(maps)):
        sizes = ", ".join(str(x.shape[2]) for x in maps)
        raise InputError(f"{layer} needs each input half as high as the one before, and got {sizes}.")


def gelu(x: Tensor) -> Tensor:
    """For channels-last maps: PyTorch's fast CPU kernel takes only tensors that look contiguous."""
    return F.gelu(x) if exporting() else F.gelu(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def halves(conv: nn.Conv2d, x: Tensor) -> tuple[Tensor, ...]:
    """The two halves of a 1×1 convolution's channels. A graph computes them apart, and so copies neither."""
    if not exporting():
        return conv(x).chunk(2, 1)
    biases = (None, None) if conv.bias is None else conv.bias.chunk(2)
    return tuple(F.conv2d(x, *own) for own in zip(conv.weight.chunk(2), biases, strict=True))


def depthwise(width: int, bias: bool = True) -> nn.Conv2d:
    """A 3×3 convolution of each channel by itself."""
    return nn.Conv2d(width, width, 3, padding=1, groups=width, bias=bias)


def append_to(conv: Any, layer: Callable[[int], nn.Module]) -> None:
    """Make a layer follow one of Ultralytics' `Conv`s.

    As part of the activation it renames no parameter, and survives the host's swaps of `forward` when it
    fuses and exports.
    """
    conv.act = nn.Sequential(conv.act, layer(conv.conv.out_channels))
