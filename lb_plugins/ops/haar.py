"""One level of the orthonormal Haar wavelet transform."""

import torch
from torch import Tensor

Bands = tuple[Tensor, Tensor, Tensor, Tensor]


def dwt(x: Tensor) -> Bands:
    """From (b, c, 2h, 2w) to the average band and three detail bands, each (b, c, h, w)."""
    top, bottom = x[:, :, 0::2], x[:, :, 1::2]
    return _mix(top[..., 0::2], top[..., 1::2], bottom[..., 0::2], bottom[..., 1::2])


def idwt(*bands: Tensor) -> Tensor:
    """The inverse of `dwt`."""
    a, b, c, d = (x.permute(0, 2, 3, 1) for x in _mix(*bands))
    batch, rows, columns, width = a.shape
    pixels = torch.stack([torch.cat([a, b], 3), torch.cat([c, d], 3)], 2)
    return pixels.reshape(batch, 2 * rows, 2 * columns, width).permute(0, 3, 1, 2)


def _mix(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Bands:
    """The Haar matrix, which is its own inverse, on a 2×2 block (a b; c d)."""
    top, bottom, top_step, bottom_step = (a + b) * 0.5, (c + d) * 0.5, (a - b) * 0.5, (c - d) * 0.5
    return top + bottom, top - bottom, top_step + bottom_step, top_step - bottom_step
