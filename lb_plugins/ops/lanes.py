"""Lays tensors out for the kernels in `simd.py`'s vectors."""

import torch.nn.functional as F
from torch import Tensor

from lb_plugins.ops.simd import LANES


def padded(x: Tensor) -> Tensor:
    """Contiguous, with zeros up to a whole number of vectors in the last dimension."""
    spare = -x.shape[-1] % LANES
    return (F.pad(x, (0, spare)) if spare else x).detach().contiguous()
