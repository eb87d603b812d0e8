"""The selective scan in plain PyTorch, for devices without a kernel and for exported models.

The loops are scripted when traced, so that an exported graph keeps them as loops and takes any length.
"""

import math
import operator
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from lb_plugins.ops.selective_scan.reference import in_scan_order, sum_directions
from lb_plugins.ops.tracing import exporting

EXPORTED_CHUNK = 64


def selective_scan_parallel(
    u: Tensor, x_weight: Tensor, dt_weight: Tensor, dt_bias: Tensor, A: Tensor, D: Tensor, order: Tensor
) -> Tensor:
    """Cut the sequence into about √L chunks and scan them side by side.

    A first pass finds what each chunk adds to the state, a short scan over the chunks finds the state that
    each one starts from, and a second pass gives the outputs. Nothing is divided by a cumulative decay.
    """
    u, delta, B, C = in_scan_order(u, x_weight, dt_weight, order)
    delta = F.softplus(delta + dt_bias[:, None])
    batch, directions, length, _ = u.shape
    size = EXPORTED_CHUNK if exporting() else math.isqrt(length - 1) + 1

    def by_step(x: Tensor) -> Tensor:
        """(step, b, K, chunk, ·)"""
        x = F.pad(x, (0, 0, 0, (size - length % size) % size))
        return x.reshape(batch, directions, -1, size, x.shape[3]).permute(3, 0, 1, 2, 4)

    delta, drive = by_step(delta).unsqueeze(4), by_step(delta * u).unsqueeze(4)
    B, C, A = by_step(B).unsqueeze(5), by_step(C).unsqueeze(5), A[:, None]
    kept = torch.exp(delta.sum(0) * A)
    spans = [slice(None)]
    if torch.is_grad_enabled() and not exporting():  # Keep few states for the backward pass.
        spans = [slice(start, start + math.isqrt(size)) for start in range(0, size, math.isqrt(size))]

    run: Any = partial(checkpoint, use_reentrant=False) if len(spans) > 1 else operator.call

    h = torch.zeros_like(kept)
    for span in spans:
        h = run(_advance, h, A, delta[span], drive[span], B[span])
    h, outputs = _starts(kept, h), []
    for span in spans:
        h, y = run(_read_out, h, A, delta[span], drive[span], B[span], C[span])
        outputs.append(y)
    return sum_directions(torch.cat(outputs, 3).flatten(2, 3)[:, :, :length] + D[:, None] * u, order)


@torch.jit.script_if_tracing
def _advance(h: Tensor, A: Tensor, delta: Tensor, drive: Tensor, B: Tensor) -> Tensor:
    for t in range(delta.size(0)):
        h = torch.exp(delta[t] * A) * h + drive[t] * B[t]
    return h


@torch.jit.script_if_tracing
def _read_out(
    h: Tensor, A: Tensor, delta: Tensor, drive: Tensor, B: Tensor, C: Tensor
) -> tuple[Tensor, Tensor]:
    outputs: list[Tensor] = []
    for t in range(delta.size(0)):
        h = torch.exp(delta[t] * A) * h + drive[t] * B[t]
        outputs.append((h * C[t]).sum(3))
    return h, torch.stack(outputs, 3)


@torch.jit.script_if_tracing
def _starts(kept: Tensor, added: Tensor) -> Tensor:
    """The state before each chunk."""
    h = torch.zeros_like(added[:, :, 0])
    starts: list[Tensor] = []
    for chunk in range(added.size(2)):
        starts.append(h)
        h = kept[:, :, chunk] * h + added[:, :, chunk]
    return torch.stack(starts, 2)
