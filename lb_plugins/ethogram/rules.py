"""A user's rules for what counts as one bout. The shortest go first, so no behavior is favored."""

import heapq
from collections.abc import Mapping

import numpy as np
import polars as pl

from lb_plugins.ethogram.bouts import merge_bouts, touches
from lb_plugins.ops.jit import kernel


def apply_rules(
    bouts: pl.DataFrame, join_s: Mapping[str, float], shortest_s: Mapping[str, float]
) -> pl.DataFrame:
    """Rules by behavior, for merged bouts of one channel. Neither reaches over time that was not observed.

    A break of up to `join_s` between two bouts becomes part of them. Then a bout under `shortest_s` goes to
    the one before it, or else the one after.
    """
    names = pl.Enum(bouts["behavior"].unique().sort())
    for rule, limits in (_join, join_s), (_absorb, shortest_s):
        while limits and len(bouts):
            codes = bouts["behavior"].cast(names).to_physical().to_numpy().astype(np.int64)
            edges = (np.rint(bouts[edge].to_numpy() * 1e6).astype(np.int64) for edge in ("start_s", "end_s"))
            limits_us = np.array([round(limits.get(name, 0) * 1e6) for name in names.categories])
            stretches = bouts.select((~touches(1)).cum_sum().cast(pl.Int64)).to_numpy().ravel().copy()
            if not rule(codes, *edges, stretches, limits_us):
                break
            bouts = merge_bouts(bouts.with_columns(behavior=names.categories.gather(codes)))
    return bouts


@kernel
def _join(
    codes: np.ndarray, starts: np.ndarray, ends: np.ndarray, stretches: np.ndarray, limits: np.ndarray
) -> bool:
    """Change `codes`, and say whether any changed."""
    breaks, latest = [(0, 0, 0, 0)], np.full(len(limits), -1)
    breaks.pop()
    for row, code in enumerate(codes):
        before, latest[code] = latest[code], row
        if before >= 0 and stretches[before] == stretches[row] and starts[row] - ends[before] <= limits[code]:
            heapq.heappush(breaks, (starts[row] - ends[before], before, row, code))
    changed = len(breaks) > 0
    while breaks:
        _, before, row, code = heapq.heappop(breaks)
        if codes[before] == codes[row] == code:
            for between in range(before + 1, row):
                codes[between] = code
    return changed


@kernel
def _absorb(
    codes: np.ndarray, starts: np.ndarray, ends: np.ndarray, stretches: np.ndarray, limits: np.ndarray
) -> bool:
    """As `_join`. A bout is a run of rows, whose first has its `last`, and whose last its `first`."""
    first, last, changed = np.arange(len(codes)), np.arange(len(codes)), False
    waiting = [(0, 0)]
    waiting.pop()
    for row in range(len(codes)):
        heapq.heappush(waiting, (ends[row] - starts[row], row))
    while waiting:
        length, row = heapq.heappop(waiting)
        if last[row] < 0 or length != ends[last[row]] - starts[row] or length >= limits[codes[row]]:
            continue
        coming = last[row] + 1
        has_before = row > 0 and stretches[row - 1] == stretches[row]
        has_after = coming < len(codes) and stretches[coming] == stretches[row]
        if not (has_before or has_after):
            continue
        head = first[row - 1] if has_before else row
        codes[head], tail = codes[head if has_before else coming], last[row]
        last[row], changed = -1, True
        if has_after and codes[coming] == codes[head]:
            tail, last[coming] = last[coming], -1
        last[head], first[tail] = tail, head
        heapq.heappush(waiting, (ends[tail] - starts[head], head))
    for row in range(1, len(codes)):
        if last[row] < 0:
            codes[row] = codes[row - 1]
    return changed
