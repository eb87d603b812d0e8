"""`torch.ops.lb_plugins.selective_scan`, and the choice of implementation for each device."""

from typing import Any

import torch
from torch import Tensor

from lb_plugins.ops.selective_scan.gpu import triton_scan
from lb_plugins.ops.selective_scan.mamba import mamba_scan
from lb_plugins.ops.selective_scan.parallel import selective_scan_parallel
from lb_plugins.ops.tracing import SCAN_STAND_IN, exporting


def selective_scan(
    u: Tensor, x_weight: Tensor, dt_weight: Tensor, dt_bias: Tensor, A: Tensor, D: Tensor, order: Tensor
) -> Tensor:
    """What `selective_scan_reference` defines, computed in float32 and returned in the type of `u`."""
    inputs = [x.float() for x in (u, x_weight, dt_weight, dt_bias, A, D)]
    with torch.autocast(u.device.type, enabled=False):
        if stand_in := SCAN_STAND_IN.get():
            y = stand_in(*inputs, order)
        elif exporting():
            y = selective_scan_parallel(*inputs, order)  # type: ignore[call-arg]
        elif u.device.type == "cpu":
            y = torch.ops.lb_plugins.selective_scan(*inputs, order)
        elif u.is_cuda and (scan := mamba_scan(u.device) or triton_scan(u.device)):
            y = scan(*inputs, order)
        else:
            y = selective_scan_parallel(*inputs, order)  # type: ignore[call-arg]
    return y.to(u.dtype)


# `torch.library.custom_op` would import the whole compiler stack on the first call.
_INPUTS = "Tensor u, Tensor x_weight, Tensor dt_weight, Tensor dt_bias, Tensor A, Tensor D, Tensor order"
_library = torch.library.Library("lb_plugins", "FRAGMENT")
_library.define(f"selective_scan({_INPUTS}) -> Tensor")
_library.define(f"selective_scan_backward(Tensor dy, {_INPUTS}) -> Tensor[]")


def _cpu() -> Any:
    """Imported on first use, so that a GPU needs no Numba."""
    from lb_plugins.ops.selective_scan import cpu

    return cpu


_library.impl("selective_scan", lambda *inputs: _cpu().forward(*inputs), "CPU")
_library.impl("selective_scan_backward", lambda *inputs: _cpu().backward(*inputs), "CPU")
torch.library.register_fake("lb_plugins::selective_scan", lambda u, *rest: u.new_empty(u.shape), lib=_library)
torch.library.register_fake(
    "lb_plugins::selective_scan_backward",
    lambda dy, *inputs: [x.new_empty(x.shape) for x in inputs[:-1]],
    lib=_library,
)
torch.library.register_autograd(
    "lb_plugins::selective_scan",
    lambda ctx, dy: (*torch.ops.lb_plugins.selective_scan_backward(dy, *ctx.saved_tensors), None),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    lib=_library,
)
