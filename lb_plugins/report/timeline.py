"""The ethogram timeline: a strip of fixed size for each animal, however long the run."""

from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta

import numpy as np
import polars as pl
from PIL import ImageColor

from lb_plugins.ethogram.periods import recorded_s
from lb_plugins.times import Clock, elapsed, instants

COLUMNS, ROWS = 900, 20
_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)


def strip(
    bouts: pl.DataFrame,
    colors: Mapping[str, str],
    from_s: float,
    to_s: float,
    holds: Sequence[Sequence[float]] | None = None,
) -> np.ndarray:
    """An RGB picture. Each column stacks the shares of its time, so that no short bout stands for a long one.

    Time with no video is white, and the strip is pale outside the stretches in which identity `holds`.
    """
    edges = np.linspace(from_s, to_s, COLUMNS + 1)
    columns = pl.DataFrame({"start_s": edges[:-1], "end_s": edges[1:]})

    def shares(stretches: np.ndarray) -> np.ndarray:
        return recorded_s(columns, stretches) / np.diff(edges) if len(stretches) else np.zeros(COLUMNS)

    own = (bouts.filter(behavior=behavior).select("start_s", "end_s").to_numpy() for behavior in colors)
    tops = np.cumsum([shares(stretches) for stretches in own], 0)
    heights = (np.arange(ROWS)[::-1, None, None] + 0.5) / ROWS
    palette = np.array([ImageColor.getrgb(color) for color in [*colors.values(), "white"]])
    picture = palette[(tops < heights).sum(1)]
    if holds is not None:
        pale = shares(np.array(holds)) < 0.5
        picture[:, pale] = 255 - (255 - picture[:, pale]) * 0.4
    return picture.astype(np.uint8)


def ticks(clock: Clock, from_s: float, to_s: float) -> list[tuple[float, str]]:
    """Up to about eight round times, each as a percentage of the width and a label."""
    span_s = to_s - from_s
    step = next((step for step in _STEPS_S if span_s / step <= 8), 86400 * int(span_s / 86400 / 8 + 1))
    marks: list[tuple[float, str]]
    if not clock.start:
        marks = [
            (time_s, elapsed(time_s)) for time_s in range(int(from_s // step * step), int(to_s) + 1, step)
        ]
    else:
        midnight = datetime.combine(clock.at(from_s).date(), time())
        first = int((clock.at(from_s).replace(tzinfo=None) - midnight).total_seconds() // step)
        marks = [
            (
                clock.seconds(instant),
                f"{local:%b %d}" if local.time() == time() else f"{local:%H:%M:%S}"[: 5 if step >= 60 else 8],
            )
            for local in (midnight + timedelta(seconds=step * count) for count in range(first, first + 12))
            for instant in instants(local, clock.start.tzinfo)[:1]
        ]
    return [(round(100 * (at - from_s) / span_s, 2), label) for at, label in marks if from_s <= at <= to_s]
