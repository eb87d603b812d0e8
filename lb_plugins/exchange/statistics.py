"""Agreement, from a table of animal, period, observer, run and the amount of time or scans."""

from collections.abc import Sequence

import numpy as np
import polars as pl

FEWEST_BUDGETS = 3


def confusion(pairs: pl.DataFrame, categories: Sequence[str]) -> np.ndarray:
    """The observer in rows, the run in columns."""
    table = np.zeros((len(categories), len(categories)))
    for observer, run, amount in pairs.group_by("observer", "run").agg(pl.sum("amount")).rows():
        table[categories.index(observer), categories.index(run)] = amount
    return table


def kappa(table: np.ndarray) -> float | None:
    """Cohen's. It is undefined where both sides have one and the same category throughout."""
    shares = table / table.sum()
    if np.count_nonzero(shares) == 1 and shares.trace():
        return None
    chance = shares.sum(0) @ shares.sum(1)
    return round(float((shares.trace() - chance) / (1 - chance)), 12)


def concordance(x: np.ndarray, y: np.ndarray) -> float | None:
    """Lin's (1989), with moments divided by n as he has them."""
    spread = x.var() + y.var() + (x.mean() - y.mean()) ** 2
    if len(x) < FEWEST_BUDGETS or spread < 1e-18:
        return None
    return float(2 * np.mean((x - x.mean()) * (y - y.mean())) / spread)


def budgets(pairs: pl.DataFrame, categories: Sequence[str]) -> pl.DataFrame:
    """Both sides' totals over the same time, zeros included, and their shares of it."""
    unit = ["animal", "period_start_s"]
    table = pairs.group_by(unit).agg(compared=pl.sum("amount")).sort(unit)
    table = table.join(pl.DataFrame({"behavior": categories}), how="cross", maintain_order="left_right")
    for side in ("observer", "run"):
        totals = pairs.group_by(*unit, behavior=side).agg(pl.sum("amount").alias(side))
        table = table.join(totals, on=[*unit, "behavior"], how="left", maintain_order="left").fill_null(0)
    return table.select(
        *unit,
        "behavior",
        "observer",
        "run",
        "compared",
        (pl.col("observer", "run") / pl.col("compared")).name.suffix("_share"),
    )


def per_behavior(table: np.ndarray, budget: pl.DataFrame, categories: Sequence[str]) -> pl.DataFrame:
    """Each behavior against the rest, and Bland and Altman's bias and limits of its shares."""
    rows = []
    for index, category in enumerate(categories):
        both, observer, run = table[index, index], table[index].sum(), table[:, index].sum()
        others = np.arange(len(categories)) != index
        neither, rest = table[others][:, others].sum(), table[others].sum()
        missed, false_alarms = table[index, others].sum(), table[others, index].sum()
        x, y = budget.filter(behavior=category).select("observer_share", "run_share").to_numpy().T
        bias = (y - x).mean()
        reach = 1.96 * (y - x).std(ddof=1) if len(x) >= FEWEST_BUDGETS else np.nan
        rows.append({
            "behavior": category, "observer": observer, "run": run,
            "sensitivity": both / observer if observer else None,
            # An observer who saw nothing else gave the run no chance of a false alarm.
            "precision": both / run if run and rest else None,
            "specificity": neither / rest if rest else None,
            "kappa": kappa(np.array([[both, missed], [false_alarms, neither]])),
            "concordance": concordance(x, y),
            "bias": bias, "lower_limit": bias - reach, "upper_limit": bias + reach,
        })  # fmt: skip
    schema = dict.fromkeys(rows[0], pl.Float64) | {"behavior": pl.String}
    return pl.DataFrame(rows, schema).fill_nan(None)
