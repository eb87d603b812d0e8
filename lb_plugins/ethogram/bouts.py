"""Bouts: unbroken stretches of one behavior."""

import polars as pl

from lb_plugins.ethogram.behavior import UNOBSERVED

_WHO = ["animal", "channel"]


def merge_bouts(intervals: pl.DataFrame) -> pl.DataFrame:
    """Join the intervals of an animal and channel that touch and have the same behavior."""
    changed = pl.any_horizontal(pl.col(name) != pl.col(name).shift() for name in [*_WHO, "behavior"])
    begins = (changed | (pl.col("start_s") > pl.col("end_s").shift())).fill_null(True)
    return (
        intervals.sort(*_WHO, "start_s")
        .group_by(begins.cum_sum().alias("bout"), maintain_order=True)
        .agg(pl.col(*_WHO, "behavior", "start_s").first(), pl.col("end_s").last(), pl.col("inferred_s").sum())
        .select(
            *_WHO,
            "behavior",
            "start_s",
            "end_s",
            (pl.col("end_s") - pl.col("start_s")).round(6).alias("duration_s"),
            pl.col("inferred_s").round(6),
        )
    )


def find_bouts(labelled: pl.DataFrame, channel: str) -> pl.DataFrame:
    """The bouts in the result of `label_frames`, without the unobserved ones."""
    return merge_bouts(
        labelled.filter(pl.col("behavior") != UNOBSERVED).with_columns(
            channel=pl.lit(channel),
            start_s="time_s",
            inferred_s=(pl.col("end_s") - pl.col("time_s")) * pl.col("inferred"),
        )
    )


def add_unobserved(
    bouts: pl.DataFrame, recorded: list[tuple[float, float]], animals: list[int], channel: str
) -> pl.DataFrame:
    """Fill whatever part of the recorded stretches an animal has no bout for."""
    stretches = pl.DataFrame(recorded, {"start_s": pl.Float64, "end_s": pl.Float64}, orient="row")
    stretches = pl.DataFrame({"animal": animals}, {"animal": pl.Int32}).join(stretches, how="cross")
    # Free time opens where a stretch starts or a bout ends, and closes at the next of the reverse.
    opens, closes = (
        pl.concat([stretches.select("animal", at=edge), bouts.select("animal", at=other)]).sort(
            "animal", "at"
        )
        for edge, other in (("start_s", "end_s"), ("end_s", "start_s"))
    )
    free = opens.select(
        "animal",
        channel=pl.lit(channel),
        behavior=pl.lit(UNOBSERVED),
        start_s="at",
        end_s=closes["at"],
        inferred_s=0.0,
    ).filter(pl.col("end_s") > pl.col("start_s"))
    return merge_bouts(pl.concat([bouts.select(free.columns), free]))
