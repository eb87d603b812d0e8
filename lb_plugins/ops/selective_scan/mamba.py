"""The selective scan through mamba-ssm's CUDA kernel."""

import logging
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

from torch import Tensor

from lb_plugins.errors import describe
from lb_plugins.ops.selective_scan.reference import in_scan_order, sum_directions


@cache
def mamba_kernel() -> Callable[..., Tensor] | None:
    """mamba-ssm's `selective_scan_fn`, if it is installed and was built for this PyTorch."""
    if find_spec("mamba_ssm") is None:
        return None
    try:
        from mamba_ssm.ops.selective_scan_interface import selective_scan_fn
    except ImportError as error:
        logging.getLogger("lb_plugins").warning(
            "lb-plugins: mamba-ssm does not load (%s), so scans go without it.", describe(error)
        )
        return None
    return selective_scan_fn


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
