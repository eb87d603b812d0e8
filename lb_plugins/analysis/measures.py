"""The run folder's CSV tables, from what was gathered."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from lb_plugins.analysis.channels import ZONE
from lb_plugins.ethogram import periods
from lb_plugins.ethogram.bouts import merge_bouts, transitions
from lb_plugins.ethogram.budget import time_budget
from lb_plugins.ethogram.rules import apply_rules
from lb_plugins.formats.pen import BoutRules
from lb_plugins.runs.tables import LEVELS


def ruled(
    intervals: list[pl.DataFrame], channel: str, behaviors: list[str], rules: BoutRules
) -> tuple[pl.DataFrame, float]:
    """One channel's bouts under the pen's rules, and the share of its budget that those moved."""
    names = (
        {"inside": channel.removeprefix(ZONE)}
        if channel.startswith(ZONE)
        else {name: name for name in behaviors}
    )

    def own(seconds: Mapping[str, float]) -> dict[str, float]:
        limits = {behavior: seconds.get(name, seconds.get("all", 0)) for behavior, name in names.items()}
        return {behavior: limit for behavior, limit in limits.items() if limit}

    before = merge_bouts(pl.concat(intervals))
    after = apply_rules(before, own(rules.join_s), own(rules.shortest_s))
    seconds = (pl.col("end_s") - pl.col("start_s")).sum()
    one, other = (
        [table.filter(behavior=name).select(seconds).item() for name in behaviors]
        for table in (before, after)
    )
    return after, round(float(np.abs(np.subtract(one, other)).sum() / 2 / (sum(one) or 1)), 3)


def tables(
    bouts: pl.DataFrame, sums: pl.DataFrame, hours: pl.DataFrame, recorded: np.ndarray, info: dict[str, Any]
) -> Iterator[tuple[str, pl.DataFrame]]:
    """From every channel's completed bouts, the `Gatherer`'s hourly sums, and the content of `run.json`."""
    names = {int(animal): name for animal, name in info["names"].items()}
    name = pl.col("animal").replace_strict(names, default=None, return_dtype=pl.String)
    yield "bouts.csv", bouts.with_columns(name=name, start_time=periods.clock_times(bouts["start_s"], hours))
    for ending, unit in LEVELS.items():
        own, of_hour = periods.grouped(hours, unit)
        animals = _per_animal(sums.with_columns(period=of_hour[sums["hour"].to_numpy()]), own, recorded, info)
        trust = animals.select("period", "animal", "identity_confidence", "identity_holds")
        pieces = periods.split(bouts, own)
        budget = time_budget(pieces, own, info["behaviors"]).with_columns(name=name)
        budget = budget.join(trust, on=["period", "animal"], how="left", maintain_order="left")
        yield f"budget{ending}.csv", budget
        yield f"pen_budget{ending}.csv", time_budget(pieces, own, info["behaviors"], pen=True)
        yield f"distance{ending}.csv", animals.with_columns(name=name)
        if unit is None:
            beside = budget.select("animal", "channel", "name", "coverage", *trust.columns[2:]).unique()
            yield (
                "transitions.csv",
                transitions(bouts).join(beside, on=["animal", "channel"], maintain_order="left"),
            )


def _per_animal(
    sums: pl.DataFrame, own: pl.DataFrame, recorded: np.ndarray, info: dict[str, Any]
) -> pl.DataFrame:
    """Each animal's distance in each period, and how far its figures can be trusted."""
    keys, length_s = ["period", "animal"], pl.col("end_s") - pl.col("start_s")
    holds = pl.DataFrame(
        [
            (int(animal), *stretch)
            for animal, stretches in info["identity_holds_s"].items()
            for stretch in stretches
        ],
        {"animal": pl.Int32, "start_s": pl.Float64, "end_s": pl.Float64},
        orient="row",
    )
    held = periods.split(holds, own)
    held = held.select(*keys, held_s=periods.recorded_s(held, recorded)).group_by(keys).sum()
    own = own.with_columns(recorded_s=periods.recorded_s(own, recorded))
    is_judged = pl.col("animal").is_in([int(animal) for animal in info["identity_holds_s"]])
    return (
        own.join(
            pl.DataFrame({"animal": info["numbers"]}, {"animal": pl.Int32}),
            how="cross",
            maintain_order="left_right",
        )
        .join(sums.drop("hour").group_by(keys).sum(), on=keys, how="left", maintain_order="left")
        .join(held, on=keys, how="left", maintain_order="left")
        .with_columns(
            pl.col("distance_px").round(1),
            pl.when(pl.lit(bool(info["pen"]["floor"]))).then(pl.col("distance_m").round(3)),
            coverage=(pl.col("seen_s").fill_null(0) / length_s).round(6),
            identity_confidence=(pl.col("sure_s") / pl.col("seen_s")).fill_nan(None).round(3),
            identity_holds=pl.when(is_judged)
            .then(pl.col("held_s").fill_null(0) / pl.col("recorded_s"))
            .fill_nan(None)
            .round(3),
        )
    )
