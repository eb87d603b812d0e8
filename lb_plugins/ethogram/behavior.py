"""From the class that a detector gave in each frame to one steady behavior per animal and frame."""

import numpy as np
import polars as pl

UNOBSERVED = "unobserved"
LONGEST_INFERRED_S = 2.0
_ROUNDING_S = 1e-4


def label_frames(frames: pl.DataFrame, sightings: pl.DataFrame, smooth_s: float) -> pl.DataFrame:
    """Give each sighted animal a `behavior` in every frame, and say whether it was `inferred`.

    `frames` has frame, time_s and end_s, in order; `sightings` has frame, animal, behavior and confidence.
    A sighting takes the behavior with the most confidence-seconds in the `smooth_s` around it. An animal
    missed for up to 2 s keeps its last behavior; a longer miss is unobserved from its start.
    """
    numbers, times, ends = (frames[name].to_numpy() for name in ("frame", "time_s", "end_s"))
    index = np.arange(len(frames))
    after_gap = np.r_[True, times[1:] > ends[:-1]]
    stretch_start = np.maximum.accumulate(np.where(after_gap, index, 0))
    stretch_stop = stretch_start.searchsorted(stretch_start, "right")
    reach_s = smooth_s / 2 + _ROUNDING_S
    first = np.maximum(times.searchsorted(times - reach_s), stretch_start)
    stop = np.minimum(times.searchsorted(times + reach_s, "right"), stretch_stop)

    names = sightings["behavior"].unique().sort().append(pl.Series([UNOBSERVED]))
    coded = sightings.with_columns(code=pl.col("behavior").rank("dense") - 1)
    empty = {"animal": pl.Int32, "behavior": pl.String, "inferred": pl.Boolean}
    labelled = [frames.clear().with_columns(**{name: pl.lit(None, kind) for name, kind in empty.items()})]
    for (animal,), own in coded.partition_by("animal", as_dict=True).items():
        rows, codes = numbers.searchsorted(own["frame"].to_numpy()), own["code"].to_numpy()
        votes = np.zeros((len(frames) + 1, len(names)))
        votes[rows + 1, codes] = own["confidence"].to_numpy() * (ends - times)[rows]
        totals = votes.cumsum(0)
        tally = totals[stop] - totals[first]
        tally[rows, codes] += 1e-6  # A tie goes to what was seen.

        seen = np.isin(index, rows)
        last = np.maximum.accumulate(np.where(seen, index, -1))
        back = np.minimum(np.minimum.accumulate(np.where(seen, index, len(index))[::-1])[::-1], stretch_stop)
        known = (last >= stretch_start) & (
            seen | (ends[back - 1] - ends[last] <= LONGEST_INFERRED_S + _ROUNDING_S)
        )
        labelled.append(
            frames.with_columns(
                animal=pl.lit(animal, pl.Int32),
                behavior=names.gather(np.where(known, tally.argmax(1)[last], len(names) - 1)),
                inferred=known & ~seen,
            )
        )
    return pl.concat(labelled)
