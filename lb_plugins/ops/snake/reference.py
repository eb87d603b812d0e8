"""The definition of snake convolution, which GPUs and exported models run."""

import torch
from torch import Tensor


def snake_conv_reference(x: Tensor, offsets: Tensor, weight: Tensor, vertical: bool) -> Tensor:
    """Weigh each pixel's `snake_taps` by (K, c, o), which gives (b, h, w, o)."""
    return snake_taps(x, offsets, vertical).flatten(3) @ weight.flatten(0, 1)


def snake_taps(x: Tensor, offsets: Tensor, vertical: bool) -> Tensor:
    """Read K taps per pixel, one pixel apart along an axis and each moved across it by its offset.

        x        (b, h, w, c)
        offsets  (b, h, w, K)
        returns  (b, h, w, K, c)

    Tap j, counted from the middle one, is at (column + j, row + offset), or for a vertical snake at
    (column + offset, row + j). Reading is linear between pixels, and clamped to the border. It is written as
    a look-up because `grid_sample` has no repeatable gradient on a GPU.
    """
    batch, rows, columns, width = x.shape
    count = offsets.shape[3]
    place = torch.ones_like(offsets[:1, :, :, :1], dtype=torch.int64)
    row, column = place.cumsum(1) - 1, place.cumsum(2) - 1
    along, across = (row, column) if vertical else (column, row)
    along_step, across_step = (columns, 1) if vertical else (1, columns)

    taps = torch.arange(count, device=x.device) - count // 2
    first = torch.arange(batch, device=x.device).view(-1, 1, 1, 1) * (rows * columns)
    line = first + (along + taps).clamp(min=0).minimum(along.max()) * along_step
    whole = offsets.detach().floor()  # Apart from the pixel's number, which low precision would round.
    lower = across + whole.long()
    pixels = x.reshape(-1, width)
    before, after = (
        pixels.index_select(0, (line + index.clamp(min=0).minimum(across.max()) * across_step).flatten())
        for index in (lower, lower + 1)
    )
    share = (offsets - whole).reshape(-1, 1).to(x.dtype)
    return (before + share * (after - before)).reshape(batch, rows, columns, count, width)
