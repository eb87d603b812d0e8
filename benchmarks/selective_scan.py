"""The selective scan against its sequential PyTorch reference, at MACA-Net's longest sequence and others."""

from collections.abc import Callable
from functools import partial

import torch
from timing import side_by_side

from lb_plugins.detection.maca_net.mgle import SS2D
from lb_plugins.ops.selective_scan import selective_scan, selective_scan_reference

CASES = [(1, 104, 16), (1, 13, 128), (8, 52, 32)]  # Batch, side of the map, channels.


def scan(function: Callable[..., torch.Tensor], inputs: list[torch.Tensor], backward: bool) -> None:
    with torch.set_grad_enabled(backward):
        y = function(*inputs)
    if backward:
        torch.autograd.grad(y, inputs[:-1], torch.ones_like(y))


def main() -> None:
    for threads in (1, 2):
        torch.set_num_threads(threads)
        for batch, side, channels in CASES:
            layer = SS2D(channels)
            u = torch.randn(batch, side * side, channels, requires_grad=True)
            A = (-layer.A_log.exp()).detach().requires_grad_()
            inputs = [u, layer.x_weight, layer.dt_weight, layer.dt_bias, A, layer.D, layer.order(side, side)]
            for backward in (False, True):
                work = {
                    f.__name__: partial(scan, f, inputs, backward)
                    for f in (selective_scan_reference, selective_scan)
                }
                reference, ours = side_by_side(work, 3).values()
                print(
                    f"{threads} thread(s), batch {batch}, {side * side} steps, {channels} channels, "
                    f"forward{' and backward' * backward}: reference {1000 * reference:.0f} ms, "
                    f"ours {1000 * ours:.1f} ms, {reference / ours:.0f}× faster"
                )


if __name__ == "__main__":
    main()
