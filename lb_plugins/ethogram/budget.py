"""Time budgets."""

import polars as pl

from lb_plugins.ethogram.behavior import UNOBSERVED


def time_budget(bouts: pl.DataFrame, behaviors: list[str]) -> pl.DataFrame:
    """Total each animal's time per behavior, zeros included; shares are of the time it was observed."""
    keys = ["animal", "channel", "behavior"]
    totals = bouts.group_by(keys).agg(
        seconds=pl.col("duration_s").sum(),
        bouts=pl.len().cast(pl.Int64),
        inferred_s=pl.col("inferred_s").sum(),
    )
    is_observed = pl.col("behavior") != UNOBSERVED
    observed = pl.col("seconds").filter(is_observed).sum().over("animal", "channel")
    return (
        bouts.select("animal", "channel")
        .unique()
        .sort("animal", "channel")
        .join(pl.DataFrame({"behavior": [*behaviors, UNOBSERVED]}), how="cross", maintain_order="left_right")
        .join(totals, on=keys, how="left", maintain_order="left")
        .fill_null(0)
        .with_columns(share=pl.when(is_observed & (observed > 0)).then(pl.col("seconds") / observed))
        .select(*keys, pl.col("seconds", "share").round(6), "bouts", pl.col("inferred_s").round(6))
    )
