"""The selective scan through our Triton kernels."""

import logging
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from lb_plugins.errors import describe
from lb_plugins.ops.selective_scan.parallel import selective_scan_parallel
from lb_plugins.ops.selective_scan.reference import in_scan_order, sum_directions

CHUNK, BLOCK = 64, 128


@cache
def triton_scan(device: torch.device) -> Callable[..., Tensor] | None:
    """Triton also needs a C compiler, and a recent GPU."""
    return verified(selective_scan_triton, "Triton", device) if find_spec("triton") else None


def verified(scan: Callable[..., Tensor], name: str, device: torch.device) -> Callable[..., Tensor] | None:
    """The scan, once it has given PyTorch's outputs and gradients on this device."""
    try:
        with torch.inference_mode(False), torch.enable_grad():
            inputs = random_inputs(1, 2 * CHUNK + 3, 16, device=device)
            ours, plain = (with_gradients(own, inputs) for own in (scan, selective_scan_parallel))
            for one, other in zip(ours, plain, strict=True):
                torch.testing.assert_close(one, other, rtol=0, atol=0.01 * float(other.abs().max()))
    except Exception as error:
        logging.getLogger("lb_plugins").warning(
            "lb-plugins: %s does not work here (%s), so scans go without it.", name, describe(error)
        )
        return None
    return scan


def selective_scan_triton(
    u: Tensor, x_weight: Tensor, dt_weight: Tensor, dt_bias: Tensor, A: Tensor, D: Tensor, order: Tensor
) -> Tensor:
    visited, delta, B, C = in_scan_order(u, x_weight, dt_weight, order)
    steps_last = (x.mT.contiguous() for x in (visited, F.softplus(delta + dt_bias[:, None]), B, C))
    with torch.cuda.device_of(u):
        y = _Recurrence.apply(*steps_last, A.mT.contiguous())
    return sum_directions(y.mT, order) + u * D.sum(0)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, u: Tensor, delta: Tensor, B: Tensor, C: Tensor, A: Tensor) -> Tensor:
        entering, y = _carries(delta, u, B, A, backward=False), torch.empty_like(u)
        _launch("forward", u, A, u, delta, A, B, C, entering, y)
        ctx.save_for_backward(u, delta, B, C, A, entering)
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, ...]:
        (u, delta, B, C, A, entering), dy = ctx.saved_tensors, dy.contiguous()
        returning = _carries(delta, dy, C, A, backward=True)
        du, d_delta, dA, dB, dC = map(torch.empty_like, (u, delta, entering, B, C))
        _launch("backward", u, A, u, delta, A, B, C, entering, returning, dy, du, d_delta, dA, dB, dC)
        return du, d_delta, dB, dC, dA.sum((0, 2))


def _carries(delta: Tensor, drive: Tensor, weight: Tensor, A: Tensor, backward: bool) -> Tensor:
    from lb_plugins.ops.selective_scan.triton_kernels import carry

    (batch, directions, _, length), width = delta.shape, A[0].numel()
    chunks = -(-length // CHUNK)
    decays, gains, entering = (A.new_empty(batch, directions, chunks, *A.shape[1:]) for _ in range(3))
    _launch("summarize", delta, A, delta, drive, weight, A, decays, gains, BACKWARD=backward)
    carry[batch * directions, -(-width // BLOCK)](decays, gains, entering, chunks, width, BLOCK, backward)
    return entering


def _launch(name: str, like_u: Tensor, A: Tensor, *tensors: Tensor, **options: bool) -> None:
    from lb_plugins.ops.selective_scan import triton_kernels

    (batch, directions, channels, length), states = like_u.shape, A.shape[2]
    getattr(triton_kernels, name)[(batch * directions * -(-length // CHUNK),)](
        *tensors, directions, channels, states, length, 1 << (states - 1).bit_length(), CHUNK, **options
    )


def random_inputs(
    batch: int, length: int, channels: int, states: int = 16, directions: int = 4, device: Any = "cpu"
) -> list[Tensor]:
    """Arguments for any form of the scan, made without touching the global seed."""
    seeded, rank = torch.Generator().manual_seed(0), -(-channels // 16)
    shapes = (
        (batch, length, channels),
        (directions, channels, rank + 2 * states),
        (directions, rank, channels),
    )
    own = (directions, channels), (directions, states, channels), (directions, channels)
    u, x_weight, dt_weight, dt_bias, A, D = (
        torch.randn(shape, generator=seeded) for shape in (*shapes, *own)
    )
    order = torch.stack([torch.randperm(length, generator=seeded) for _ in range(directions)])
    return [x.to(device) for x in (u, x_weight / channels**0.5, dt_weight, dt_bias - 4, -A.exp(), D, order)]


def with_gradients(scan: Callable[..., Tensor], inputs: list[Tensor]) -> list[Tensor]:
    """The output, and the gradient of its squares by each input."""
    leaves = [x.detach().requires_grad_() for x in inputs[:-1]]
    y = scan(*leaves, inputs[-1])
    return [y.detach(), *torch.autograd.grad(y.square().sum(), leaves)]
