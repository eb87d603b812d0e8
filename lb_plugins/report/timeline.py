"""The geometry of the ethogram timeline."""

from typing import Any

import numpy as np
import polars as pl

COLUMNS = 1500
_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)


def segments(bouts: pl.DataFrame, span_s: float) -> list[dict[str, Any]]:
    """One animal's bouts with their `left` and `width` in percent.

    Each of a fixed number of columns shows the bout at its middle, so a long run makes no larger a page.
    """
    middles = (np.arange(COLUMNS) + 0.5) * span_s / COLUMNS
    first, stop = (pl.Series(middles.searchsorted(bouts[edge].to_numpy())) for edge in ("start_s", "end_s"))
    placed = bouts.with_columns(left=first * 100 / COLUMNS, width=(stop - first) * 100 / COLUMNS)
    return placed.filter(pl.col("width") > 0).to_dicts()


def ticks(span_s: float) -> list[int]:
    """Up to about eight round times."""
    step = next((step for step in _STEPS_S if span_s / step <= 8), 86400 * int(span_s / 86400 / 8 + 1))
    return list(range(0, int(span_s) + 1, step))


def clock(seconds: float) -> str:
    """As m:ss, or h:mm:ss from an hour on."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
