"""A small matrix product for kernels, on blocks that are already in the cache."""

import numpy as np

from lb_plugins.ops.jit import helper
from lb_plugins.ops.simd import LANES, add_to, load, load_one, zeros

Array = np.ndarray


@helper
def add_product(a: Array, row_stride: int, column_stride: int, b: Array, out: Array) -> None:
    """`out += a @ b`, four rows at a time; the strides let `a` be read transposed.

    `out` has a multiple of 4 rows and of 16 columns.
    """
    inner, width = b.shape
    for row in range(0, len(out), 4):
        for column in range(0, width, LANES):
            s0, s1, s2, s3 = zeros(), zeros(), zeros(), zeros()
            for j in range(inner):
                at, right = row * row_stride + j * column_stride, load(b, j * width + column)
                s0 = s0 + load_one(a, at) * right
                s1 = s1 + load_one(a, at + row_stride) * right
                s2 = s2 + load_one(a, at + 2 * row_stride) * right
                s3 = s3 + load_one(a, at + 3 * row_stride) * right
            add_to(out, row * width + column, s0)
            add_to(out, (row + 1) * width + column, s1)
            add_to(out, (row + 2) * width + column, s2)
            add_to(out, (row + 3) * width + column, s3)
