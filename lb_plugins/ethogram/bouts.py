"""Bouts: unbroken stretches of one behavior."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from lb_plugins.ethogram.behavior import UNOBSERVED

_WHO = ["animal", "channel"]
NO_BOUTS = pl.DataFrame(
    schema={
        "animal": pl.Int32, "channel": pl.String, "behavior": pl.String, "start_s": pl.Float64,
        "end_s": pl.Float64, "inferred_s": pl.Float64, "identity_confidence": pl.Float64,
    }
)  # fmt: skip


def touches(step: int) -> pl.Expr:
    """Whether the row before (1) or after (-1) is of the same animal and channel, with no time between."""
    own, other = ("start_s", "end_s")[::step]
    same = pl.all_horizontal(pl.col(name) == pl.col(name).shift(step) for name in _WHO)
    return (same & (pl.col(own) == pl.col(other).shift(step))).fill_null(False)


def merge_bouts(intervals: pl.DataFrame) -> pl.DataFrame:
    """Sort, and join the intervals of an animal and channel that touch and have the same behavior."""
    begins = ~touches(1) | pl.col("behavior").ne_missing(pl.col("behavior").shift())
    return (
        intervals.sort(*_WHO, "start_s")
        .group_by(begins.cum_sum().alias("bout"), maintain_order=True)
        .agg(
            pl.col(*_WHO, "behavior", "start_s").first(),
            pl.col("end_s").last(),
            pl.col("inferred_s").sum().round(6),
            pl.col("identity_confidence").min().round(3),
        )
        .drop("bout")
    )


def complete(bouts: pl.DataFrame, recorded: np.ndarray, animals: Sequence[int], channel: str) -> pl.DataFrame:
    """Fill the recorded time that an animal has no bout for, and mark starts and ends that were not seen."""
    stretches = pl.DataFrame(recorded, {"start_s": pl.Float64, "end_s": pl.Float64}, orient="row")
    stretches = pl.DataFrame({"animal": animals}, {"animal": pl.Int32}).join(stretches, how="cross")
    # Free time opens where a stretch starts or a bout ends, and closes at the next of the reverse.
    opens, closes = (
        pl.concat([stretches.select("animal", at=edge), bouts.select("animal", at=other)]).sort(
            "animal", "at"
        )
        for edge, other in (("start_s", "end_s"), ("end_s", "start_s"))
    )
    free = (
        opens.with_columns(end_s=closes["at"])
        .filter(pl.col("end_s") > pl.col("at"))
        .select("animal", "end_s", start_s="at")
        .with_columns(channel=pl.lit(channel), behavior=pl.lit(UNOBSERVED), inferred_s=0.0)
    )
    return merge_bouts(pl.concat([bouts, free], how="diagonal")).with_columns(
        duration_s=(pl.col("end_s") - pl.col("start_s")).round(6),
        cut_start=~touches(1) | (pl.col("behavior").shift() == UNOBSERVED),
        cut_end=~touches(-1) | (pl.col("behavior").shift(-1) == UNOBSERVED),
    )


def transitions(bouts: pl.DataFrame) -> pl.DataFrame:
    """Count the changes that were seen to happen. `share` is of those from that behavior."""
    return (
        bouts.with_columns(to=pl.col("behavior").shift(-1))
        .filter(~pl.col("cut_end") & (pl.col("behavior") != UNOBSERVED))
        .group_by(*_WHO, pl.col("behavior").alias("from"), "to")
        .agg(count=pl.len())
        .with_columns(share=(pl.col("count") / pl.col("count").sum().over(*_WHO, "from")).round(6))
        .sort(*_WHO, "from", "to")
    )


class Lookup:
    """Finds what held for animals at given times, among values that are sorted by animal and start."""

    def __init__(self, animals: pl.Series, starts: pl.Series, values: pl.Series) -> None:
        self._keys, self._values = _keys(animals, starts), values

    @classmethod
    def of_behavior(cls, bouts: pl.DataFrame, channel: str) -> "Lookup":
        """From completed bouts."""
        return cls(*bouts.filter(channel=channel).select("animal", "start_s", "behavior"))

    def __call__(self, animals: pl.Series, times: pl.Series) -> pl.Series:
        return self._values.gather(self._keys.searchsorted(_keys(animals, times), "right") - 1)


def _keys(animals: pl.Series, times: pl.Series) -> np.ndarray:
    return (animals.to_numpy().astype(np.int64) << 39) + np.rint(times.to_numpy() * 1e4).astype(np.int64)
