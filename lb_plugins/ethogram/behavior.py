"""From the class that a detector gave in each frame to one steady behavior per animal and frame."""

import numpy as np
import polars as pl

from lb_plugins.ops.jit import kernel

UNOBSERVED = "unobserved"
LONGEST_INFERRED_S = 2.0
FULL_CONFIDENCE = 0.5  # A weaker detection counts for that much less time.
_ROUNDING_S = 1e-4


def label_frames(frames: pl.DataFrame, sightings: pl.DataFrame, smooth_s: float) -> pl.DataFrame:
    """Give each sighted animal a `behavior` in every frame, and say whether it was `inferred`.

    `frames` has frame, time_s and end_s, in order; `sightings` has frame, animal, behavior and confidence.
    Behaviors agree with the sightings for as long as possible, less a quarter of `smooth_s` for each change.
    An animal missed for up to 2 s keeps its last behavior; a longer miss is unobserved from its start.
    """
    numbers, times, ends = (frames[name].to_numpy() for name in ("frame", "time_s", "end_s"))
    index, longest_s = np.arange(len(frames)), LONGEST_INFERRED_S + _ROUNDING_S
    after_gap = np.r_[True, times[1:] > ends[:-1]]
    stretch_start = np.maximum.accumulate(np.where(after_gap, index, 0))
    stretch_stop = stretch_start.searchsorted(stretch_start, "right")

    names = sightings["behavior"].unique().sort().append(pl.Series([UNOBSERVED]))
    coded = sightings.with_columns(code=pl.col("behavior").rank("dense") - 1)
    empty = {"animal": pl.Int32, "behavior": pl.String, "inferred": pl.Boolean}
    labelled = [frames.clear().with_columns(**{name: pl.lit(None, kind) for name, kind in empty.items()})]
    for (animal,), own in coded.partition_by("animal", as_dict=True).items():
        rows, codes = numbers.searchsorted(own["frame"].to_numpy()), own["code"].to_numpy().astype(np.int64)
        weights = (ends - times)[rows] * np.minimum(own["confidence"].to_numpy() / FULL_CONFIDENCE, 1)
        apart = (np.diff(stretch_start[rows]) > 0) | (times[rows[1:]] - ends[rows[:-1]] > longest_s)
        steady = np.zeros(len(frames), np.int64)
        steady[rows] = _steadiest(
            codes, weights, np.r_[0, np.where(apart, 0, smooth_s / 4 - _ROUNDING_S / 4).clip(0)]
        )

        seen = np.isin(index, rows)
        last = np.maximum.accumulate(np.where(seen, index, -1))
        back = np.minimum(np.minimum.accumulate(np.where(seen, index, len(index))[::-1])[::-1], stretch_stop)
        known = (last >= stretch_start) & (seen | (ends[back - 1] - ends[last] <= longest_s))
        labelled.append(
            frames.with_columns(
                animal=pl.lit(animal, pl.Int32),
                behavior=names.gather(np.where(known, steady[last], len(names) - 1)),
                inferred=known & ~seen,
            )
        )
    return pl.concat(labelled)


@kernel
def _steadiest(codes: np.ndarray, weights: np.ndarray, change_costs: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm: the codes that earn the most weight, less the cost of changing at each step."""
    earned = np.zeros(codes.max() + 1)
    came_from = np.empty((len(codes), len(earned)), np.int64)
    best = codes[0]
    for step in range(len(codes)):
        changed = earned[best] - change_costs[step]
        for code in range(len(earned)):
            came_from[step, code] = best if changed > earned[code] or not change_costs[step] else code
            earned[code] = max(earned[code], changed)
        earned[codes[step]] += weights[step] + 1e-9
        if earned[codes[step]] > earned[best]:
            best = codes[step]
    path = np.empty_like(codes)
    for step in range(len(codes) - 1, -1, -1):
        path[step], best = best, came_from[step, best]
    return path
