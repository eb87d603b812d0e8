"""The selective scan's tensors, checked and laid out for the Numba kernels."""

from functools import reduce
from typing import Any

import torch
from torch import Tensor

from lb_plugins.ops.lanes import padded
from lb_plugins.ops.selective_scan import kernels
from lb_plugins.ops.simd import LANES
from lb_plugins.ops.threads import run_jobs


def forward(u: Tensor, *rest: Tensor) -> Tensor:
    arguments = kernel_arguments(u, *rest)
    y = _per_job(arguments[0].shape, len(rest[-1]))
    run_jobs(kernels.forward, y.shape[0] * y.shape[1], *arguments, y.numpy())
    return _total(y, u.shape[2])


def backward(dy: Tensor, u: Tensor, x_weight: Tensor, dt_weight: Tensor, *rest: Tensor) -> list[Tensor]:
    arguments = kernel_arguments(u, x_weight, dt_weight, *rest)
    batch = len(u)
    directions, rank, channels = dt_weight.shape
    du = _per_job(arguments[0].shape, directions)
    d_x_weight = u.new_zeros(batch, *arguments[1].shape)
    d_weights = u.new_zeros(batch, *arguments[2].shape)
    outputs = du.numpy(), d_x_weight.numpy(), d_weights.numpy()
    run_jobs(kernels.backward, batch * du.shape[1], *arguments, padded(dy).numpy(), *outputs)
    rows = d_weights.sum(0).transpose(1, 2).flatten(2)[..., :channels]
    d_x_weight = d_x_weight.sum(0)[:, :channels, : x_weight.shape[2]]
    parts = d_x_weight, rows[:, :rank], rows[:, rank], rows[:, rank + 2 :], rows[:, rank + 1]
    return [_total(du, channels), *(x.clone(memory_format=torch.contiguous_format) for x in parts)]


def _per_job(shape: tuple[int, ...], directions: int) -> Tensor:
    """Zeros for each job to add to. Directions are jobs of their own when sequences would share out badly."""
    threads = torch.get_num_threads()
    apart = shape[0] % threads and shape[0] < 4 * threads
    return torch.zeros(shape[0], directions if apart else 1, *shape[1:], dtype=torch.float32, device="cpu")


def _total(per_job: Tensor, channels: int) -> Tensor:
    return reduce(torch.add, per_job[..., :channels].unbind(1)).contiguous()


def kernel_arguments(*inputs: Tensor) -> tuple[Any, ...]:
    """Check everything that the kernels trust, since they index unchecked, and pack the weights."""
    u, x_weight, dt_weight, dt_bias, A, D, order = inputs
    (b, L, c), (K, R, _), N = u.shape, dt_weight.shape, A.shape[1]
    expected = [(b, L, c), (K, c, R + 2 * N), (K, R, c), (K, c), (K, N, c), (K, c), (K, L)]
    if (shapes := [tuple(x.shape) for x in inputs]) != expected:
        raise ValueError(f"selective_scan expected the shapes {expected}, and got {shapes}")
    if any(x.dtype != torch.float32 for x in inputs[:-1]) or order.dtype != torch.int64:
        raise TypeError("selective_scan takes float32 tensors and an int64 order")
    visits = order.contiguous().numpy()
    if not kernels.are_permutations(visits):
        raise ValueError("each row of selective_scan's order must visit every position once")
    if (A.detach().numpy() > 0).any():
        raise ValueError("selective_scan's A must not be positive")
    rows = padded(torch.cat([dt_weight, dt_bias[:, None], D[:, None], A], 1))
    weights = rows.unflatten(2, (-1, LANES)).transpose(1, 2).contiguous()
    return padded(u).numpy(), padded(padded(x_weight.mT).mT).numpy(), weights.numpy(), visits, N
