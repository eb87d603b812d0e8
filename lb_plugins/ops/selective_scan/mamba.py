"""The selective scan through mamba-ssm's CUDA kernel."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

import torch
from torch import Tensor

from lb_plugins.ops.selective_scan.gpu import verified
from lb_plugins.ops.selective_scan.reference import in_scan_order, sum_directions


@cache
def mamba_scan(device: torch.device) -> Callable[..., Tensor] | None:
    """If mamba-ssm is installed, and was built for this PyTorch and this GPU."""

    def scan(*inputs: Tensor) -> Tensor:
        from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

        return selective_scan_mamba(selective_scan_fn, *inputs)

    return verified(scan, "mamba-ssm", device) if find_spec("mamba_ssm") else None


def selective_scan_mamba(
    kernel: Callable[..., Tensor],
    u: Tensor,
    x_weight: Tensor,
    dt_weight: Tensor,
    dt_bias: Tensor,
    A: Tensor,
    D: Tensor,
    order: Tensor,
) -> Tensor:
    """Call `kernel` with the directions as groups of channels, and the steps last."""
    u, delta, B, C = (x.transpose(2, 3).contiguous() for x in in_scan_order(u, x_weight, dt_weight, order))
    y = kernel(
        u.flatten(1, 2),
        delta.flatten(1, 2),
        A.transpose(1, 2).flatten(0, 1).contiguous(),
        B,
        C,
        D.flatten(),
        delta_bias=dt_bias.flatten(),
        delta_softplus=True,
    )
    return sum_directions(y.unflatten(1, (len(order), -1)).transpose(2, 3), order)
