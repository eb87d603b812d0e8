"""The spanning tree and the tree scan in plain PyTorch, for GPUs.

Both take a number of steps that depends only on the shapes, so nothing is read back from the device.
"""

import torch
from torch import Tensor


def span(edges: Tensor, rows: int, columns: int) -> Tensor:
    """Each pixel's parent, from (b, edges) numbered as in `kernels.py`, cheapest first."""
    batch, count = edges.shape
    length, device = rows * columns, edges.device
    nodes = torch.arange(length, device=device).expand(batch, -1)
    if length == 1:
        return nodes.clone()
    ends = edges // 2, edges // 2 + torch.where(edges % 2 == 1, columns, 1)
    ranks = torch.arange(count, device=device).expand(batch, -1)
    chosen, leader = torch.zeros(batch, count + 1, dtype=torch.bool, device=device), nodes
    for remaining in range(length.bit_length() - 1, 0, -1):  # Borůvka: each round halves the parts.
        one, other = (leader.gather(1, end) for end in ends)
        cheapest, leaving = torch.full_like(nodes, count), torch.where(one == other, count, ranks)
        for side in one, other:
            cheapest = cheapest.scatter_reduce(1, side, leaving, "amin")
        chosen.scatter_(1, cheapest, True)
        target = torch.where(
            cheapest < count, (one + other).gather(1, cheapest.clamp(max=count - 1)) - nodes, nodes
        )
        target = torch.where(target.gather(1, target) == nodes, target.minimum(nodes), target)
        for _ in range(remaining + 1):
            target = target.gather(1, target)
        leader = target.gather(1, leader)
    return _root(
        torch.zeros(batch, 2 * length, dtype=torch.bool, device=device).scatter(1, edges, chosen[:, :-1]),
        columns,
    )


def _root(in_tree: Tensor, columns: int) -> Tensor:
    """Walk around the tree from pixel 0. Of an edge's two directions, the one toward the root comes later."""
    right, down = in_tree[:, 0::2], in_tree[:, 1::2]
    is_open = torch.stack([right, down, right.roll(1, 1), down.roll(columns, 1)], 2)
    (batch, length, _), turns = is_open.shape, torch.arange(4, device=in_tree.device)
    is_open, arcs = is_open.flatten(1), torch.arange(4 * length, device=in_tree.device)
    steps = torch.where(turns % 2 == 1, columns, 1) * torch.where(turns < 2, 1, -1)
    target = (arcs // 4 + steps.repeat(length)).clamp(0, length - 1)
    back = 4 * target + (arcs + 2) % 4
    following = back.expand(batch, -1)
    for turn in 3, 2, 1:
        other = 4 * target + (back + turn) % 4
        following = torch.where(is_open[:, other], other, following)
    goes_on = is_open & (following != torch.where(right[:, :1], 0, 1))
    following, left = torch.where(goes_on, following, arcs), goes_on.long()
    for _ in range((2 * length).bit_length()):
        left, following = left + left.gather(1, following), following.gather(1, following)
    return (target * (is_open & (left < left[:, back]))).view(batch, length, 4).sum(2)


def passes(a: Tensor, v: Tensor, parent: Tensor, up: bool, down: bool) -> tuple[Tensor, Tensor]:
    """What `kernels.passes` gives. Each step doubles how far along the tree a value has come."""
    a = torch.cat([torch.zeros_like(a[:, :1]), a[:, 1:]], 1)

    def spread(x: Tensor, toward_root: bool) -> Tensor:
        weight, target = a, parent
        for _ in range((v.shape[1] - 1).bit_length()):
            index = target[..., None].expand_as(x)
            x = (
                x.scatter_add(1, index, weight * x)
                if toward_root
                else torch.addcmul(x, weight, x.gather(1, index))
            )
            weight, target = weight * weight.gather(1, index), target.gather(1, target)
        return x

    u = spread(v, True) if up else v.clone()
    return u, spread((1 - a * a) * u if up else u, False) if down else u.clone()
