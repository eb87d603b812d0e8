"""Triton kernels for the selective scan's recurrence, h = exp(Δ A) h + Δ u B and y = C h.

With s = b K scans, everything is contiguous float32:

    u, Δ, y   (s, c, L)         B, C   (s, N, L)         A   (K, c, N)         carries   (s, chunks, c, N)

A program has one chunk of one scan. It keeps B and C in registers and takes the channels in turn, so no two
programs write to one place, and gradients repeat exactly. `summarize` and `carry` first find what enters each
chunk. Steps past the end have Δ = 0, which changes nothing.
"""

# ruff: noqa: ANN001, ANN201, ANN202
# mypy: ignore-errors
# Triton reads annotations as its own types.

import triton
import triton.language as tl


@triton.jit
def _then(decay_1, state_1, decay_2, state_2):
    return decay_1 * decay_2, decay_2 * state_1 + state_2


@triton.jit
def _place(K, c, N, L, STATES: tl.constexpr, CHUNK: tl.constexpr):
    """This program's steps and states, and its offsets into u and B and, at channel 0, into A and carries."""
    chunks = tl.cdiv(L, CHUNK)
    program = tl.program_id(0).to(tl.int64)
    scan = program // chunks
    t, n = program % chunks * CHUNK + tl.arange(0, CHUNK), tl.arange(0, STATES)
    in_B = (scan * N + n[:, None]) * L + t[None, :]
    return t, n, scan * c * L + t, in_B, scan % K * c * N + n, program * c * N + n


@triton.jit
def summarize(
    delta, drive, weight, A, decays, gains, K, c, N, L,
    STATES: tl.constexpr, CHUNK: tl.constexpr, BACKWARD: tl.constexpr,
):  # fmt: skip
    """How each chunk scales a state, and what it adds: forward from u and B, backward from dy and C."""
    t, n, in_u, in_B, in_A, in_carry = _place(K, c, N, L, STATES, CHUNK)
    weights = tl.load(weight + in_B, (n < N)[:, None] & (t < L)[None, :], 0.0)
    last = tl.arange(0, CHUNK) == CHUNK - 1
    for channel in range(c):
        rates = tl.load(A + in_A + channel * N, n < N, 0.0)
        steps = tl.load(delta + in_u + channel * L, t < L, 0.0)
        driven = tl.load(drive + in_u + channel * L, t < L, 0.0)
        if BACKWARD:
            crossed = tl.cumsum(steps, 0)
        else:
            driven *= steps
            crossed = tl.cumsum(
                tl.load(delta + in_u + channel * L + 1, (t + 1 < L) & ~last, 0.0), 0, reverse=True
            )
        gain = tl.sum(tl.exp(rates[:, None] * crossed[None, :]) * driven[None, :] * weights, 1)
        tl.store(gains + in_carry + channel * N, gain, n < N)
        tl.store(decays + in_carry + channel * N, tl.exp(rates * tl.sum(steps, 0)), n < N)


@triton.jit
def carry(decays, gains, entering, chunks, width, BLOCK: tl.constexpr, BACKWARD: tl.constexpr):
    """Pass a scan's `width` = c N states from chunk to chunk."""
    column = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    state = tl.zeros([BLOCK], tl.float32)
    for step in range(chunks):
        chunk = chunks - 1 - step if BACKWARD else step
        at = (tl.program_id(0).to(tl.int64) * chunks + chunk) * width + column
        tl.store(entering + at, state, column < width)
        state = tl.load(decays + at, column < width, 0.0) * state + tl.load(gains + at, column < width, 0.0)


@triton.jit
def forward(u, delta, A, B, C, entering, y, K, c, N, L, STATES: tl.constexpr, CHUNK: tl.constexpr):
    t, n, in_u, in_B, in_A, in_carry = _place(K, c, N, L, STATES, CHUNK)
    real = (n < N)[:, None] & (t < L)[None, :]
    Bs, Cs = tl.load(B + in_B, real, 0.0), tl.load(C + in_B, real, 0.0)
    for channel in range(c):
        at = in_u + channel * L
        rates, steps = tl.load(A + in_A + channel * N, n < N, 0.0), tl.load(delta + at, t < L, 0.0)
        drive = (steps * tl.load(u + at, t < L, 0.0))[None, :] * Bs
        kept, h = tl.associative_scan((tl.exp(rates[:, None] * steps[None, :]), drive), 1, _then)
        h += kept * tl.load(entering + in_carry + channel * N, n < N, 0.0)[:, None]
        tl.store(y + at, tl.sum(h * Cs, 0), t < L)


@triton.jit
def backward(
    u, delta, A, B, C, entering, returning, dy, du, d_delta, dA, dB, dC, K, c, N, L,
    STATES: tl.constexpr, CHUNK: tl.constexpr,
):  # fmt: skip
    """`returning` is the gradient of each chunk's last state from later ones. `dA` is as the carries."""
    t, n, in_u, in_B, in_A, in_carry = _place(K, c, N, L, STATES, CHUNK)
    real, last = (n < N)[:, None] & (t < L)[None, :], tl.arange(0, CHUNK) == CHUNK - 1
    Bs, Cs = tl.load(B + in_B, real, 0.0), tl.load(C + in_B, real, 0.0)
    dBs, dCs = tl.zeros([STATES, CHUNK], tl.float32), tl.zeros([STATES, CHUNK], tl.float32)
    for channel in range(c):
        at, own = in_u + channel * L, in_carry + channel * N
        rates, steps = tl.load(A + in_A + channel * N, n < N, 0.0), tl.load(delta + at, t < L, 0.0)
        inputs, pulls = tl.load(u + at, t < L, 0.0), tl.load(dy + at, t < L, 0.0)
        drive = (steps * inputs)[None, :] * Bs
        kept, h = tl.associative_scan((tl.exp(rates[:, None] * steps[None, :]), drive), 1, _then)
        h += kept * tl.load(entering + own, n < N, 0.0)[:, None]

        coming = tl.load(delta + at + 1, (t + 1 < L) & ~last, 0.0)
        decay = tl.exp(rates[:, None] * coming[None, :])
        kept, dh = tl.associative_scan((decay, pulls[None, :] * Cs), 1, _then, reverse=True)
        dh += kept * tl.load(returning + own, n < N, 0.0)[:, None]

        d_exponent, d_drive = dh * (h - drive), tl.sum(dh * Bs, 0)
        tl.store(du + at, d_drive * steps, t < L)
        tl.store(d_delta + at, tl.sum(d_exponent * rates[:, None], 0) + d_drive * inputs, t < L)
        tl.store(dA + own, tl.sum(d_exponent * steps[None, :], 1), n < N)
        dBs += dh * (steps * inputs)[None, :]
        dCs += h * pulls[None, :]
    tl.store(dB + in_B, dBs, real)
    tl.store(dC + in_B, dCs, real)
