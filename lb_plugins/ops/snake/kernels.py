"""Numba kernels for snake convolution; `reference.py` gives the shapes.

Taps exist only for one chunk of pixels at a time, and the backward pass reads them again.
All arrays are contiguous float32. c and o are padded to multiples of 16, and `weight` is (K c, o).
"""

import numpy as np

from lb_plugins.ops.jit import helper, kernel
from lb_plugins.ops.matmul import add_product
from lb_plugins.ops.simd import LANES, add_to, add_total, inlined, load, store, zeros

Array = np.ndarray
CHUNK = 32


@kernel
def forward(first: int, stop: int, x: Array, offsets: Array, vertical: bool, weight: Array, y: Array) -> None:
    """Fill `y`, which is (b, chunks, CHUNK, o). A job is one chunk."""
    taps = np.empty((CHUNK, len(weight)), np.float32)
    for job in range(first, stop):
        i, chunk = job // y.shape[1], job % y.shape[1]
        _read_taps(x[i], offsets[i], vertical, chunk * CHUNK, taps)
        y[i, chunk] = 0
        add_product(taps, len(weight), 1, weight, y[i, chunk])


@kernel
def backward(
    first: int,
    stop: int,
    x: Array,
    offsets: Array,
    vertical: bool,
    weight: Array,
    dy: Array,
    dx: Array,
    d_offsets: Array,
    d_weight: Array,
) -> None:
    """Add to the gradients; `d_weight` has b in front. A job is a picture, so that sums have one order."""
    taps = np.empty((CHUNK, len(weight)), np.float32)
    transposed = weight.T.copy()
    for i in range(first, stop):
        for chunk in range(dy.shape[1]):
            _read_taps(x[i], offsets[i], vertical, chunk * CHUNK, taps)
            add_product(taps, 1, len(weight), dy[i, chunk], d_weight[i])
            taps[:] = 0
            add_product(dy[i, chunk], len(transposed), 1, transposed, taps)
            _spread_taps(x[i], offsets[i], vertical, chunk * CHUNK, taps, dx[i], d_offsets[i])


@helper
def _read_taps(x: Array, offsets: Array, vertical: bool, start: int, taps: Array) -> None:
    """For the pixels from `start`. Past the last one come zeros."""
    rows, columns, width = x.shape
    count, pixels = offsets.shape[2], min(CHUNK, rows * columns - start)
    taps[pixels:] = 0
    for t in range(pixels):
        row, column = divmod(start + t, columns)
        for j in range(count):
            before, after, share = _locate(x, row, column, j - count // 2, offsets[row, column, j], vertical)
            for lane in range(0, width, LANES):
                value = load(x, before + lane)
                store(taps, (t * count + j) * width + lane, value + share * (load(x, after + lane) - value))


@helper
def _spread_taps(
    x: Array, offsets: Array, vertical: bool, start: int, d_taps: Array, dx: Array, d_offsets: Array
) -> None:
    """The gradient of `_read_taps`."""
    rows, columns, width = x.shape
    count = offsets.shape[2]
    for t in range(min(CHUNK, rows * columns - start)):
        row, column = divmod(start + t, columns)
        for j in range(count):
            before, after, share = _locate(x, row, column, j - count // 2, offsets[row, column, j], vertical)
            slope = zeros()
            for lane in range(0, width, LANES):
                d = load(d_taps, (t * count + j) * width + lane)
                slope = slope + d * (load(x, after + lane) - load(x, before + lane))
                add_to(dx, before + lane, d - share * d)
                add_to(dx, after + lane, share * d)
            if np.float32(column if vertical else row) + offsets[row, column, j] >= 0:
                add_total(d_offsets, (start + t) * count + j, slope)


@inlined
def _locate(
    x: Array, row: int, column: int, j: int, offset: float, vertical: bool
) -> tuple[int, int, np.float32]:
    """The flat offsets of the two pixels that a tap lies between, and the share of the second."""
    rows, columns, width = x.shape
    if vertical:
        line, across, last, step = min(max(row + j, 0), rows - 1) * columns, column, columns - 1, 1
    else:
        line, across, last, step = min(max(column + j, 0), columns - 1), row, rows - 1, columns
    position = np.float32(across) + offset
    position = np.float32(0) if position < 0 else position
    lower = np.intp(position) if position < last else last  # Also for NaN, which the share passes on.
    before = (line + lower * step) * width
    return before, before + (step * width if lower < last else 0), position - np.float32(lower)
