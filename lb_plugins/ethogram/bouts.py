"""Bouts: unbroken stretches of one behavior."""

from collections.abc import Mapping, Sequence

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


def _touches(step: int) -> pl.Expr:
    """Whether the row before (1) or after (-1) is of the same animal and channel, with no time between."""
    own, other = ("start_s", "end_s")[::step]
    same = pl.all_horizontal(pl.col(name) == pl.col(name).shift(step) for name in _WHO)
    return (same & (pl.col(own) == pl.col(other).shift(step))).fill_null(False)


def merge_bouts(intervals: pl.DataFrame) -> pl.DataFrame:
    """Sort, and join the intervals of an animal and channel that touch and have the same behavior."""
    begins = ~_touches(1) | pl.col("behavior").ne_missing(pl.col("behavior").shift())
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


def apply_rules(
    bouts: pl.DataFrame, join_s: Mapping[str, float], shortest_s: Mapping[str, float]
) -> pl.DataFrame:
    """Rules by behavior, for merged bouts of one channel. Neither reaches over time that was not observed.

    A break of up to `join_s` between two bouts becomes part of them. Then a bout under `shortest_s` goes to
    the one before it, or else the one after.
    """
    stretch, behavior = (~_touches(1)).cum_sum(), pl.col("behavior")
    for name, longest_s in join_s.items():
        before = pl.when(behavior == name).then("end_s").forward_fill().over("stretch")
        after = pl.when(behavior == name).then("start_s").backward_fill().over("stretch")
        joined = pl.when((after - before).round(6) <= longest_s).then(pl.lit(name)).otherwise(behavior)
        bouts = merge_bouts(bouts.with_columns(stretch=stretch).with_columns(behavior=joined))
    if shortest_s:
        least_s = behavior.replace_strict(shortest_s, default=0.0, return_dtype=pl.Float64)
        kept = pl.when((pl.col("end_s") - pl.col("start_s")).round(6) >= least_s).then(behavior)
        filled = kept.forward_fill().backward_fill().over("stretch").fill_null(behavior)
        bouts = merge_bouts(bouts.with_columns(stretch=stretch).with_columns(behavior=filled))
    return bouts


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
        cut_start=~_touches(1) | (pl.col("behavior").shift() == UNOBSERVED),
        cut_end=~_touches(-1) | (pl.col("behavior").shift(-1) == UNOBSERVED),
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


class BehaviorAt:
    """Looks up what animals did at given times, in the completed bouts of one channel."""

    def __init__(self, bouts: pl.DataFrame) -> None:
        self._keys, self._behaviors = _keys(bouts["animal"], bouts["start_s"]), bouts["behavior"]

    def __call__(self, animals: pl.Series, times: pl.Series) -> pl.Series:
        return self._behaviors.gather(self._keys.searchsorted(_keys(animals, times), "right") - 1)


def _keys(animals: pl.Series, times: pl.Series) -> np.ndarray:
    return (animals.to_numpy().astype(np.int64) << 39) + np.rint(times.to_numpy() * 1e4).astype(np.int64)
