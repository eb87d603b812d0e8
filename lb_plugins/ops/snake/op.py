"""`torch.ops.lb_plugins.snake_conv`, and the choice of implementation for each device."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from lb_plugins.ops.lanes import padded
from lb_plugins.ops.simd import LANES
from lb_plugins.ops.snake import kernels
from lb_plugins.ops.snake.reference import snake_conv_reference
from lb_plugins.ops.threads import run_jobs
from lb_plugins.ops.tracing import exporting


def snake_conv(x: Tensor, offsets: Tensor, weight: Tensor, vertical: bool) -> Tensor:
    """What `snake_conv_reference` defines, with positions in float32."""
    if x.device.type != "cpu" or exporting():
        return snake_conv_reference(x, offsets.float(), weight, vertical)
    return torch.ops.lb_plugins.snake_conv(x.float(), offsets.float(), weight.float(), vertical).to(x.dtype)


_INPUTS = "Tensor x, Tensor offsets, Tensor weight, bool vertical"
_library = torch.library.Library("lb_plugins", "FRAGMENT")
_library.define(f"snake_conv({_INPUTS}) -> Tensor")
_library.define(f"snake_conv_backward(Tensor dy, {_INPUTS}) -> Tensor[]")


def _forward(x: Tensor, offsets: Tensor, weight: Tensor, vertical: bool) -> Tensor:
    arguments = _kernel_arguments(x, offsets, weight, vertical)
    batch, rows, columns, _ = x.shape
    y = x.new_empty(batch, -(-rows * columns // kernels.CHUNK), kernels.CHUNK, arguments[-1].shape[1])
    run_jobs(kernels.forward, batch * y.shape[1], *arguments, y.numpy())
    return y.flatten(1, 2)[:, : rows * columns, : weight.shape[2]].unflatten(1, (rows, columns)).contiguous()


def _backward(dy: Tensor, x: Tensor, offsets: Tensor, weight: Tensor, vertical: bool) -> list[Tensor]:
    arguments = _kernel_arguments(x, offsets, weight, vertical)
    count, source, width = weight.shape
    dy = padded(F.pad(dy.flatten(1, 2), (0, 0, 0, -x.shape[1] * x.shape[2] % kernels.CHUNK)))
    dx, d_offsets = x.new_zeros(arguments[0].shape), x.new_zeros(offsets.shape)
    d_weight = x.new_zeros(len(x), *arguments[-1].shape)
    arrays = dy.unflatten(1, (-1, kernels.CHUNK)), dx, d_offsets, d_weight
    run_jobs(kernels.backward, len(x), *arguments, *(array.numpy() for array in arrays))
    d_weight = d_weight.sum(0).unflatten(0, (count, -1))[:, :source, :width]
    return [dx[..., :source].contiguous(), d_offsets, d_weight.contiguous()]


def _kernel_arguments(x: Tensor, offsets: Tensor, weight: Tensor, vertical: bool) -> tuple[Any, ...]:
    """Check everything that the kernels trust, since they index unchecked."""
    (b, h, w, c), (K, _, o) = x.shape, weight.shape
    expected = [(b, h, w, K), (K, c, o)]
    if (shapes := [tuple(offsets.shape), tuple(weight.shape)]) != expected:
        raise ValueError(f"snake_conv expected the shapes {expected}, and got {shapes}")
    if {x.dtype, offsets.dtype, weight.dtype} != {torch.float32}:
        raise TypeError("snake_conv takes float32 tensors")
    rows = padded(F.pad(weight, (0, 0, 0, -c % LANES)) if c % LANES else weight).flatten(0, 1)
    return padded(x).numpy(), offsets.detach().contiguous().numpy(), vertical, rows.numpy()


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.vertical = inputs[3]


_library.impl("snake_conv", _forward, "CPU")
_library.impl("snake_conv_backward", _backward, "CPU")
torch.library.register_fake(
    "lb_plugins::snake_conv",
    lambda x, _, weight, __: x.new_empty(*x.shape[:3], weight.shape[2]),
    lib=_library,
)
torch.library.register_fake(
    "lb_plugins::snake_conv_backward",
    lambda dy, *inputs: [x.new_empty(x.shape) for x in inputs[:3]],
    lib=_library,
)
torch.library.register_autograd(
    "lb_plugins::snake_conv",
    lambda ctx, dy: (*torch.ops.lb_plugins.snake_conv_backward(dy, *ctx.saved_tensors, ctx.vertical), None),
    setup_context=_save,
    lib=_library,
)
