"""The selective scan in plain PyTorch, in about 3√L sequential steps, for devices without a kernel."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from lb_plugins.ops.selective_scan.reference import in_scan_order, sum_directions


def selective_scan_parallel(
    u: Tensor, x_weight: Tensor, dt_weight: Tensor, dt_bias: Tensor, A: Tensor, D: Tensor, order: Tensor
) -> Tensor:
    """Cut the sequence into √L chunks and scan them side by side.

    A first pass finds what each chunk adds to the state, a short scan over the chunks finds the state that
    each one starts from, and a second pass gives the outputs. Nothing is divided by a cumulative decay.
    """
    u, delta, B, C = in_scan_order(u, x_weight, dt_weight, order)
    delta = F.softplus(delta + dt_bias[:, None])
    length = u.shape[2]
    size = math.isqrt(length - 1) + 1
    chunked = [F.pad(x, (0, 0, 0, -length % size)).unflatten(2, (-1, size)) for x in (delta, delta * u, B, C)]
    A = A[:, None]

    added, _ = _scan_chunks(u.new_zeros(()), A, *chunked[:3])
    kept = torch.exp(chunked[0].sum(3)[..., None, :] * A)
    starts = [torch.zeros_like(added[:, :, 0])]
    for kept_i, added_i in zip(kept.unbind(2)[:-1], added.unbind(2)[:-1], strict=True):
        starts.append(torch.addcmul(added_i, kept_i, starts[-1]))
    _, outputs = _scan_chunks(torch.stack(starts, 2), A, *chunked)
    return sum_directions(torch.stack(outputs, 3).flatten(2, 3)[:, :, :length] + D[:, None] * u, order)


def _scan_chunks(h: Tensor, A: Tensor, *sequences: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Step through (b, K, chunks, size, ·), keeping few states for the backward pass."""
    outputs: list[Tensor] = []
    span = math.isqrt(sequences[0].shape[3])
    for parts in zip(*(x.split(span, 3) for x in sequences), strict=True):
        if torch.is_grad_enabled():
            h, more = checkpoint(_steps, h, A, *parts, use_reentrant=False)
        else:
            h, more = _steps(h, A, *parts)
        outputs += more
    return h, outputs


def _steps(h: Tensor, A: Tensor, *sequences: Tensor) -> tuple[Tensor, list[Tensor]]:
    outputs = []
    for delta, drive, B, *C in zip(*(x.unbind(3) for x in sequences), strict=True):
        h = torch.addcmul(drive[..., None, :] * B[..., None], torch.exp(delta[..., None, :] * A), h)
        if C:
            outputs.append((h * C[0][..., None]).sum(3))
    return h, outputs
