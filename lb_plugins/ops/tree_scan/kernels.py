"""Numba kernels for the spanning tree and the tree scan. A job is one picture.

Edge 2i joins pixel i to the one on its right, and edge 2i + 1 to the one below.
"""

import numpy as np

from lb_plugins.ops.jit import helper, kernel

Array = np.ndarray


@kernel
def span(first: int, stop: int, edges: Array, columns: int, parents: Array) -> None:
    """Kruskal's algorithm on (b, edges), cheapest first, then a walk from pixel 0 that fills `parents`."""
    length = parents.shape[1]
    for i in range(first, stop):
        leader, degree = np.arange(length), np.zeros(length, np.int64)
        neighbors = np.empty((length, 4), np.int64)
        for edge in edges[i]:
            one = edge // 2
            other = one + (columns if edge % 2 else 1)
            one_leader, other_leader = _find(leader, one), _find(leader, other)
            if one_leader != other_leader:
                leader[max(one_leader, other_leader)] = min(one_leader, other_leader)
                neighbors[one, degree[one]], neighbors[other, degree[other]] = other, one
                degree[one] += 1
                degree[other] += 1
        parent, queue, queued = parents[i], leader, 1
        parent[0] = queue[0] = 0
        for position in range(length):
            node = queue[position]
            for k in range(degree[node]):
                child = neighbors[node, k]
                if child != parent[node]:
                    parent[child] = node
                    queue[queued] = child
                    queued += 1


@helper
def _find(leader: Array, node: int) -> int:
    while leader[node] != node:
        leader[node] = leader[leader[node]]
        node = leader[node]
    return node


@kernel
def leaves_first(parents: Array, orders: Array) -> bool:
    """Fill `orders` with all nodes but the root, each before its parent. False if these are not trees."""
    length = parents.shape[1]
    for i in range(len(parents)):
        parent, waiting, done = parents[i], np.zeros(length, np.int64), 0
        for node in range(1, length):
            if not 0 <= parent[node] < length:
                return False
            waiting[parent[node]] += 1
        for start in range(length - 1, 0, -1):
            node = start
            while node and waiting[node] == 0:  # Following a branch keeps its rows in the cache.
                orders[i, done], waiting[node] = node, -1
                done += 1
                node = parent[node]
                waiting[node] -= 1
        if done < length - 1:
            return False
    return True


@kernel
def passes(
    first: int,
    stop: int,
    a: Array,
    v: Array,
    parents: Array,
    orders: Array,
    up: bool,
    down: bool,
    u: Array,
    h: Array,
) -> None:
    """Fill `u` with the pass toward the root and `h` with the pass from it. A pass left out is a copy."""
    length, width = v.shape[1:]
    for i in range(first, stop):
        for node in range(length):
            for c in range(width):
                u[i, node, c] = v[i, node, c]
        for step in range(length - 1 if up else 0):
            node = orders[i, step]
            weight, own, above = a[i, node], u[i, node], u[i, parents[i, node]]
            for c in range(width):
                above[c] += weight[c] * own[c]
        for c in range(width):
            h[i, 0, c] = u[i, 0, c]
        for step in range(length - 2, -1, -1):
            node = orders[i, step]
            weight, own, above, out = a[i, node], u[i, node], h[i, parents[i, node]], h[i, node]
            for c in range(width):
                heard = above[c] - weight[c] * own[c] if up else above[c]
                out[c] = own[c] + weight[c] * heard if down else own[c]
