"""`torch.ops.lb_plugins.tree_scan`, and the choice of implementation for each device."""

from typing import Any

import torch
from torch import Tensor

from lb_plugins.ops.threads import run_jobs
from lb_plugins.ops.tree_scan import parallel


def spanning_tree(x: Tensor) -> Tensor:
    """The (b, h w) parents in the tree that joins the most alike neighbors of (b, h, w, c), by cosine."""
    edges = cheapest_first(x)
    batch, rows, columns, _ = x.shape
    if x.device.type != "cpu":
        return parallel.span(edges, rows, columns)
    from lb_plugins.ops.tree_scan import kernels  # Here, so that a GPU needs no Numba.

    parents = edges.new_empty(batch, rows * columns)
    run_jobs(kernels.span, batch, edges.numpy(), columns, parents.numpy())
    return parents


def cheapest_first(x: Tensor) -> Tensor:
    """The numbers of the grid's edges, in order of cost and then of number."""
    x = x.detach().float()
    batch, rows, columns, _ = x.shape
    norms = torch.linalg.vector_norm(x, dim=3).clamp(min=1e-12)
    costs = x.new_full((batch, rows, columns, 2), torch.inf)
    costs[:, :, :-1, 0] = -(
        (x[:, :, :-1] * x[:, :, 1:]).sum(3) / norms[:, :, :-1] / norms[:, :, 1:]
    ).nan_to_num()
    costs[:, :-1, :, 1] = -((x[:, :-1] * x[:, 1:]).sum(3) / norms[:, :-1] / norms[:, 1:]).nan_to_num()
    return costs.flatten(1).argsort(stable=True)[:, : 2 * rows * columns - rows - columns].contiguous()


def tree_scan(a: Tensor, v: Tensor, parent: Tensor, both_ways: bool = True) -> Tensor:
    """What `tree_scan_reference` defines, in O(L), and computed in at least float32."""
    kind = torch.promote_types(v.dtype, torch.float32)
    return torch.ops.lb_plugins.tree_scan(a.to(kind), v.to(kind), parent, both_ways, True)[1]


_library = torch.library.Library("lb_plugins", "FRAGMENT")
_library.define("tree_scan(Tensor a, Tensor v, Tensor parent, bool up, bool down) -> (Tensor, Tensor)")


def _passes(a: Tensor, v: Tensor, parent: Tensor, up: bool, down: bool) -> tuple[Tensor, Tensor]:
    from lb_plugins.ops.tree_scan import kernels

    if v.ndim != 3 or a.shape != v.shape or parent.shape != v.shape[:2]:
        raise ValueError(f"tree_scan got shapes that do not fit: {a.shape}, {v.shape} and {parent.shape}")
    inputs = [x.detach().contiguous().numpy() for x in (a, v, parent)]
    orders = torch.empty(parent.shape, dtype=torch.int64).numpy()
    if not kernels.leaves_first(inputs[2], orders):
        raise ValueError("tree_scan's parents must form a tree whose root is node 0")
    u, h = v.new_empty(v.shape), v.new_empty(v.shape)
    run_jobs(kernels.passes, len(v), *inputs, orders, up, down, u.numpy(), h.numpy())
    return u, h


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    a, _, parent, ctx.up, ctx.down = inputs
    ctx.save_for_backward(a, parent, *output)
    ctx.mark_non_differentiable(output[0])
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, _: None, g: Tensor | None) -> tuple[Tensor | None, ...]:
    """The two passes are each other's transposes, so the gradient is a scan too."""
    if g is None:
        return (None,) * 5
    a, parent, u, h = ctx.saved_tensors
    U, G = torch.ops.lb_plugins.tree_scan(a, g, parent, ctx.down, ctx.up)
    above = (parent + torch.arange(len(a), device=a.device)[:, None] * a.shape[1]).flatten()
    h_above, G_above = (x.flatten(0, 1).index_select(0, above).view_as(a) for x in (h, G))
    da = U * h_above if ctx.down else torch.zeros_like(a)
    if ctx.up:
        da += u * (G_above.addcmul_(a, U, value=-2) if ctx.down else G_above)
    da[:, 0] = 0
    return da, G, None, None, None


_library.impl("tree_scan", _passes, "CPU")
_library.impl("tree_scan", parallel.passes, "CompositeExplicitAutograd")
torch.library.register_fake(
    "lb_plugins::tree_scan", lambda a, v, *_: (v.new_empty(v.shape), v.new_empty(v.shape)), lib=_library
)
torch.library.register_autograd("lb_plugins::tree_scan", _backward, setup_context=_save, lib=_library)
