"""Time budgets."""

from collections.abc import Mapping, Sequence

import polars as pl

from lb_plugins.ethogram.behavior import UNOBSERVED


def time_budget(
    pieces: pl.DataFrame, periods: pl.DataFrame, behaviors: Mapping[str, Sequence[str]], pen: bool = False
) -> pl.DataFrame:
    """Total the bouts that `periods.split` has cut, zeros included, for each animal or for the whole `pen`.

    Shares are of the time observed, and `coverage` is that time's share of the period. A bout is counted,
    with its whole duration, in the period in which it begins.
    """
    who = ["channel"] if pen else ["animal", "channel"]
    keys, duration = ["period", *who, "behavior"], pl.when("begins").then("duration_s")
    totals = pieces.group_by(keys).agg(
        pl.col("seconds", "inferred_s").sum(),
        bouts=pl.col("begins").sum(),
        mean_bout_s=duration.mean(),
        median_bout_s=duration.median(),
        cut_bouts=(pl.col("begins") & (pl.col("cut_start") | pl.col("cut_end"))).sum(),
    )
    ethogram = pl.DataFrame(
        [(channel, name) for channel, names in behaviors.items() for name in [*names, UNOBSERVED]],
        ["channel", "behavior"],
        orient="row",
    )
    rows = (
        pieces.group_by(who)
        .agg(herd=pl.col("animal").n_unique())
        .join(ethogram, on="channel", maintain_order="right")
    )
    rows = rows if pen else rows.sort("animal", maintain_order=True)
    is_observed = pl.col("behavior") != UNOBSERVED
    observed = (pl.col("seconds") * is_observed).sum().over("period", *who)
    return (
        periods.join(rows, how="cross", maintain_order="left_right")
        .join(totals, on=keys, how="left", maintain_order="left")
        .with_columns(pl.col("seconds", "inferred_s", "bouts", "cut_bouts").fill_null(0))
        .with_columns(
            share=pl.when(is_observed & (observed > 0)).then(pl.col("seconds") / observed),
            coverage=observed / (pl.col("end_s") - pl.col("start_s")) / pl.col("herd"),
        )
        .with_columns(pl.col(pl.Float64).round(6))
    )
