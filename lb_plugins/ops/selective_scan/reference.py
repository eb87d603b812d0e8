"""The definition of the selective scan, one step at a time."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def selective_scan_reference(
    u: Tensor, x_weight: Tensor, dt_weight: Tensor, dt_bias: Tensor, A: Tensor, D: Tensor, order: Tensor
) -> Tensor:
    """Scan `u` in K directions and sum the results.

    With b sequences of L positions, c channels, N states and a step size of rank R:

        u          (b, L, c)
        x_weight   (K, c, R + 2N)
        dt_weight  (K, R, c)
        dt_bias    (K, c)
        A          (K, N, c)          not positive
        D          (K, c)
        order      (K, L)             the positions in the order that each direction visits them
        returns    (b, L, c)

    Along each direction, from h = 0:

        δ, B, C = u @ x_weight
        Δ = softplus(δ @ dt_weight + dt_bias)
        h = exp(Δ A) h + Δ u B
        y = C @ h + D u
    """
    u, delta, B, C = in_scan_order(u, x_weight, dt_weight, order)
    delta = F.softplus(delta + dt_bias[:, None])
    h = u.new_zeros(len(u), *A.shape)
    outputs = []
    for u_t, delta_t, B_t, C_t in zip(u.unbind(2), delta.unbind(2), B.unbind(2), C.unbind(2), strict=True):
        h = torch.exp(delta_t[:, :, None] * A) * h + (delta_t * u_t)[:, :, None] * B_t[..., None]
        outputs.append((h * C_t[..., None]).sum(2) + D * u_t)
    return sum_directions(torch.stack(outputs, 2), order)


def initial_step_bias(*shape: int) -> Tensor:
    """Mamba's start for `dt_bias`: step sizes that are log-uniform from 0.001 to 0.1."""
    return torch.empty(shape).uniform_(math.log(0.001), math.log(0.1)).exp().expm1().log()


def in_scan_order(
    u: Tensor, x_weight: Tensor, dt_weight: Tensor, order: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return u, Δ before its bias, B and C, each as (b, K, L, ·) with L in the order of the visits."""
    rank = dt_weight.shape[1]
    states = (x_weight.shape[2] - rank) // 2
    u = u[:, order]
    low_rank, B, C = (u @ x_weight).split([rank, states, states], -1)
    return u, low_rank @ dt_weight, B, C


def sum_directions(y: Tensor, order: Tensor) -> Tensor:
    """Put (b, K, L, c) back in the order of the positions, and sum over K."""
    directions = torch.arange(len(order), device=order.device)[:, None]
    return y[:, directions, order.argsort(1)].sum(1)
