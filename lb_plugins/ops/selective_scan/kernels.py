"""Numba kernels for the selective scan; `reference.py` gives the shapes.

A job is one sequence, in all directions or in one. It works through chunks of steps that fit the L1 cache,
on blocks of 16 channels, one per SIMD lane. Results do not depend on the number of threads.
All arrays are contiguous; c and the columns of `x_weight` are padded to multiples of 16.
`weights` is (K, c / 16, R + 2 + N, 16): the rows of `dt_weight`, then `dt_bias`, `D` and the rows of `A`.
"""

import numpy as np

from lb_plugins.ops.jit import helper, kernel
from lb_plugins.ops.matmul import add_product
from lb_plugins.ops.simd import (
    LANES,
    LOG2_E,
    add_to,
    add_total,
    exp2,
    load,
    load_one,
    prefetch,
    sigmoid,
    softplus,
    store,
    zeros,
)

Array = np.ndarray
CHUNK = 32  # The backward pass keeps one state per chunk, and recomputes those in between.


@kernel
def forward(
    first: int, stop: int, u: Array, x_weight: Array, weights: Array, order: Array, states: int, y: Array
) -> None:
    """Add to `y`, which is (b, jobs per sequence, L, c)."""
    x = np.empty((CHUNK, u.shape[2]), np.float32)
    out = np.empty_like(x)
    projected = np.empty((CHUNK, x_weight.shape[2]), np.float32)
    steps = np.empty((2, CHUNK, LANES), np.float32)
    together = len(order) // y.shape[1]
    for scan in range(first * together, stop * together):
        i, k = scan // len(order), scan % len(order)
        h = np.zeros((weights.shape[1], 1, states, LANES), np.float32)
        for start in range(0, order.shape[1], CHUNK):
            _project(u[i], order[k], start, x_weight[k], x, projected)
            for block in range(len(h)):
                _scan(x, projected, weights[k, block], block * LANES, h[block], steps, out)
            _scatter_add(out, order[k], start, y[i, k // together])


@kernel
def backward(
    first: int,
    stop: int,
    u: Array,
    x_weight: Array,
    weights: Array,
    order: Array,
    states: int,
    dy: Array,
    du: Array,
    d_x_weight: Array,
    d_weights: Array,
) -> None:
    """Add to `du`, which is shaped as `y` was, and to the weights' gradients, which have b in front."""
    blocks, chunks = weights.shape[1], (order.shape[1] + CHUNK - 1) // CHUNK
    x = np.empty((CHUNK, u.shape[2]), np.float32)
    out, d_out, dx = np.empty_like(x), np.empty_like(x), np.empty_like(x)
    projected = np.empty((CHUNK, x_weight.shape[2]), np.float32)
    d_projected = np.empty_like(projected)
    steps = np.empty((2, CHUNK, LANES), np.float32)
    starts = np.zeros((chunks, blocks, 1, states, LANES), np.float32)
    h = np.empty((CHUNK + 1, states, LANES), np.float32)
    together = len(order) // du.shape[1]
    for scan in range(first * together, stop * together):
        i, k = scan // len(order), scan % len(order)
        for chunk in range(chunks - 1):
            _project(u[i], order[k], chunk * CHUNK, x_weight[k], x, projected)
            _copy(starts[chunk], starts[chunk + 1], blocks * states)
            for block in range(blocks):
                _scan(x, projected, weights[k, block], block * LANES, starts[chunk + 1, block], steps, out)

        dh = np.zeros((blocks, states, LANES), np.float32)
        transposed = x_weight[k].T.copy()
        for chunk in range(chunks - 1, -1, -1):
            _project(u[i], order[k], chunk * CHUNK, x_weight[k], x, projected)
            _gather(dy[i], order[k], chunk * CHUNK, d_out)
            d_projected[:] = 0
            for block in range(blocks):
                w, dw, lane = weights[k, block], d_weights[i, k, block], block * LANES
                _copy(starts[chunk, block], h, states)
                _scan(x, projected, w, lane, h, steps, out)
                _unscan(x, projected, w, lane, h, steps, d_out, dh[block], dx, d_projected, dw)
            add_product(d_projected, d_projected.shape[1], 1, transposed, dx)
            add_product(x, 1, x.shape[1], d_projected, d_x_weight[i, k])
            _scatter_add(dx, order[k], chunk * CHUNK, du[i, k // together])


@helper
def _scan(x: Array, projected: Array, w: Array, lane: int, h: Array, steps: Array, out: Array) -> None:
    """Scan one chunk, for the 16 channels from `lane`.

    `h` is (1, N, 16) and is updated in place, or (CHUNK + 1, N, 16) and gets the state after every step.
    `steps` gets the step sizes, before and after softplus.
    """
    channels, width, states = x.shape[1], projected.shape[1], h.shape[1]
    rank = len(w) - 2 - states
    stride = states * LANES if len(h) > 1 else 0
    for t in range(CHUNK):  # A loop of its own, because softplus is one long chain of dependent operations.
        raw = load(w, rank * LANES)
        for r in range(rank):
            raw = raw + load_one(projected, t * width + r) * load(w, r * LANES)
        store(steps, t * LANES, raw)
        store(steps, (CHUNK + t) * LANES, softplus(raw))
    for t in range(CHUNK):
        B, C = t * width + rank, t * width + rank + states
        u, delta = load(x, t * channels + lane), load(steps, (CHUNK + t) * LANES)
        drive, exponent = delta * u, delta * LOG2_E
        y = load(w, (rank + 1) * LANES) * u
        for n in range(states):
            decay = exp2(exponent * load(w, (rank + 2 + n) * LANES))
            state = decay * load(h, t * stride + n * LANES) + drive * load_one(projected, B + n)
            store(h, (t + 1) * stride + n * LANES, state)
            y = y + state * load_one(projected, C + n)
        store(out, t * channels + lane, y)


@helper
def _unscan(
    x: Array,
    projected: Array,
    w: Array,
    lane: int,
    h: Array,
    steps: Array,
    d_out: Array,
    dh: Array,
    dx: Array,
    d_projected: Array,
    dw: Array,
) -> None:
    """The gradient of `_scan`, given every state. `dh` is carried back from the chunk after."""
    channels, width, states = x.shape[1], projected.shape[1], h.shape[1]
    rank = len(w) - 2 - states
    for t in range(CHUNK - 1, -1, -1):
        B, C = t * width + rank, t * width + rank + states
        u, dy = load(x, t * channels + lane), load(d_out, t * channels + lane)
        delta = load(steps, (CHUNK + t) * LANES)
        drive, exponent = delta * u, delta * LOG2_E
        d_delta, d_drive = zeros(), zeros()
        for n in range(states):
            A = load(w, (rank + 2 + n) * LANES)
            d_state = load(dh, n * LANES) + dy * load_one(projected, C + n)
            add_total(d_projected, C + n, dy * load(h, ((t + 1) * states + n) * LANES))
            add_total(d_projected, B + n, d_state * drive)
            d_drive = d_drive + d_state * load_one(projected, B + n)
            d_before = d_state * exp2(exponent * A)
            store(dh, n * LANES, d_before)
            d_exponent = d_before * load(h, (t * states + n) * LANES)
            add_to(dw, (rank + 2 + n) * LANES, d_exponent * delta)
            d_delta = d_delta + d_exponent * A
        store(dx, t * channels + lane, d_drive * delta + dy * load(w, (rank + 1) * LANES))
        add_to(dw, (rank + 1) * LANES, dy * u)
        d_raw = (d_delta + d_drive * u) * sigmoid(load(steps, t * LANES))
        add_to(dw, rank * LANES, d_raw)
        for r in range(rank):
            add_to(dw, r * LANES, d_raw * load_one(projected, t * width + r))
            add_total(d_projected, t * width + r, d_raw * load(w, r * LANES))


@helper
def _project(u: Array, visits: Array, start: int, x_weight: Array, x: Array, projected: Array) -> None:
    """Fill `x` with a chunk's inputs, and `projected` with their δ, B and C."""
    _gather(u, visits, start, x)
    projected[:] = 0
    add_product(x, x.shape[1], 1, x_weight, projected)


@helper
def _gather(source: Array, visits: Array, start: int, chunk: Array) -> None:
    """Copy the rows visited from `start` on. Past the end come zeros, which change no result."""
    length, channels = source.shape
    for t in range(CHUNK):
        coming = visits[min(start + t + CHUNK, length - 1)]  # Column-wise visits defeat the CPU's prefetcher.
        for lane in range(0, channels, LANES):
            prefetch(source, coming * channels + lane)
            row = load(source, visits[start + t] * channels + lane) if start + t < length else zeros()
            store(chunk, t * channels + lane, row)


@helper
def _scatter_add(chunk: Array, visits: Array, start: int, target: Array) -> None:
    length, channels = target.shape
    for t in range(min(CHUNK, length - start)):
        coming = visits[min(start + t + CHUNK, length - 1)]
        for lane in range(0, channels, LANES):
            prefetch(target, coming * channels + lane)
            add_to(target, visits[start + t] * channels + lane, load(chunk, t * channels + lane))


@helper
def _copy(source: Array, target: Array, vectors: int) -> None:
    for index in range(vectors):
        store(target, index * LANES, load(source, index * LANES))


@kernel
def are_permutations(order: Array) -> bool:
    """Whether each row holds every index once."""
    for visits in order:
        seen = np.zeros(len(visits), np.bool_)
        for position in visits:
            if not 0 <= position < len(visits) or seen[position]:
                return False
            seen[position] = True
    return True
