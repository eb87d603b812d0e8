"""The two layers that work on Haar sub-bands: WTConv in the backbone, and WFU in the neck."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from lb_plugins.detection.layers import depthwise, require_halving
from lb_plugins.ops.haar import dwt, idwt


class WTConv(nn.Module):
    """Filters each channel, and each of its four sub-bands, then applies BatchNorm and the activation.

    A change of width takes a 1×1 convolution besides. No name here is one of `Conv`'s, whose pretrained
    statistics would not fit.
    """

    NO_WEIGHT_DECAY = ("scale", "band_scale")

    def __init__(self, source: int, width: int) -> None:
        super().__init__()
        self.filter = depthwise(source, bias=False)
        self.band_filter = depthwise(4 * source, bias=False)
        self.scale = nn.Parameter(torch.ones(source, 1, 1))
        self.band_scale = nn.Parameter(torch.full((4 * source, 1, 1), 0.1))
        self.project = nn.Identity() if source == width else nn.Conv2d(source, width, 1, bias=False)
        self.norm = nn.BatchNorm2d(width)
        self.act = Conv.default_act

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = x.shape[2:]
        bands = torch.cat(dwt(F.pad(x, (0, columns % 2, 0, rows % 2))), 1)
        wide = idwt(*(self.band_filter(bands) * self.band_scale).chunk(4, 1))[:, :, :rows, :columns]
        return self.act(self.norm(self.project(self.filter(x) * self.scale + wide)))


class WFU(nn.Module):
    """Weighted Feature Fusion Unit: merges a coarse map into the sub-bands of one twice its size."""

    NO_WEIGHT_DECAY = ("balance",)

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        if isinstance(widths, int) or len(widths) != 2:
            raise ValueError("WFU needs two inputs: a fine one, then one of half its size")
        fine, both = widths[0], sum(widths)
        self.balance = nn.Parameter(torch.zeros(2))
        self.details = nn.Sequential(
            nn.Conv2d(fine, fine, 3, padding=1), nn.ReLU(), nn.Conv2d(fine, fine, 3, padding=1)
        )
        self.merge = nn.Sequential(nn.Conv2d(both, both, 1), nn.ReLU(), nn.Conv2d(both, 3 * fine, 1))

    def forward(self, inputs: list[Tensor]) -> Tensor:
        require_halving("WFU", inputs)
        fine, coarse = inputs
        low, first, second, third = dwt(fine)
        share = self.balance.softmax(0)
        merged = self.merge(torch.cat([coarse * (2 * share[0]), low * share[1]], 1))
        return 2 * idwt(self.details((first + second + third) * 0.5), *merged.chunk(3, 1))
