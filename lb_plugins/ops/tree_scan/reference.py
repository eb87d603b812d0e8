"""The definition of the tree scan, as a sum over all pairs."""

import torch
from torch import Tensor


def tree_scan_reference(a: Tensor, v: Tensor, parent: Tensor, both_ways: bool = True) -> Tensor:
    """Each node sums every node's value, times the weights of the edges on the way between them.

        a        (b, L, c)   the weight of the edge from each node to its parent
        v        (b, L, c)
        parent   (b, L)      node 0 is the root, and its own parent
        returns  (b, L, c)

    Without `both_ways` a node hears only from its ancestors, which on a chain is Mamba's plain scan.
    """
    sums = []
    for weights, values, parents in zip(a, v, parent.tolist(), strict=True):
        paths = [_edges_to_root(node, parents) for node in range(len(parents))]
        for own in paths:
            heard = [
                (value, path) for value, path in zip(values, paths, strict=True) if both_ways or path <= own
            ]
            sums.append(
                torch.stack([value * weights[list(own ^ path)].prod(0) for value, path in heard]).sum(0)
            )
    return torch.stack(sums).view_as(v)


def _edges_to_root(node: int, parents: list[int]) -> set[int]:
    return {node} | _edges_to_root(parents[node], parents) if node else set()
