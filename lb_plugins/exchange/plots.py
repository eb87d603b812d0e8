"""Concordance and Bland–Altman plots: a panel for each behavior, and a point for each budget."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lb_plugins.colors import behavior_colors

_GUIDE: dict[str, Any] = {"color": "#555555", "linewidth": 0.9, "zorder": 1}
Panel = Callable[[Axes, np.ndarray, np.ndarray, dict[str, Any]], str]


def plot_concordance(budgets: pl.DataFrame, behaviors: pl.DataFrame, of: str, path: Path) -> None:
    def panel(axes: Axes, observer: np.ndarray, run: np.ndarray, row: dict[str, Any]) -> str:
        top = 1.08 * max(observer.max(), run.max(), 1)
        axes.scatter(observer, run, **row["style"])
        axes.axline((0, 0), slope=1, **_GUIDE)
        axes.set(xlim=(0, top), ylim=(0, top), aspect="equal")
        return "" if row["concordance"] is None else f"concordance {row['concordance']:.3f}"

    _draw(budgets, behaviors, panel, f"Observer (% of {of})", f"Run (% of {of})", path)


def plot_bland_altman(budgets: pl.DataFrame, behaviors: pl.DataFrame, of: str, path: Path) -> None:
    def panel(axes: Axes, observer: np.ndarray, run: np.ndarray, row: dict[str, Any]) -> str:
        axes.scatter((observer + run) / 2, run - observer, **row["style"])
        axes.axhline(0, color="#dddddd", linewidth=0.9, zorder=0)
        axes.axhline(100 * row["bias"], **_GUIDE)
        limits = [100 * row[key] for key in ("lower_limit", "upper_limit") if row[key] is not None]
        for limit in limits:
            axes.axhline(limit, linestyle="--", **_GUIDE)
        reach = 1.15 * max(1, *np.abs([*limits, *(run - observer)]))
        axes.set_ylim(-reach, reach)
        return f"bias {100 * row['bias']:+.1f}" + (
            ", limits {:+.1f} to {:+.1f}".format(*limits) if limits else ""
        )

    x_label = f"Mean of observer and run (% of {of})"
    _draw(budgets, behaviors, panel, x_label, "Run − observer (percentage points)", path)


def _draw(
    budgets: pl.DataFrame, behaviors: pl.DataFrame, panel: Panel, x_label: str, y_label: str, path: Path
) -> None:
    rows = math.ceil(len(behaviors) / 4)
    columns = math.ceil(len(behaviors) / rows)
    figure = Figure(figsize=(3 * columns + 0.5, 3.1 * rows + 0.4), layout="constrained")
    colors = behavior_colors(behaviors["behavior"].to_list())
    for place, row in enumerate(behaviors.iter_rows(named=True), 1):
        axes = figure.add_subplot(rows, columns, place)
        shares = budgets.filter(behavior=row["behavior"]).select("observer_share", "run_share").to_numpy().T
        style = {"color": colors[row["behavior"]], "edgecolor": "#333333", "linewidth": 0.4, "clip_on": False}
        figures = panel(axes, 100 * shares[0], 100 * shares[1], row | {"style": style})
        axes.set_title(f"{row['behavior']} (n = {shares.shape[1]})\n{figures}", fontsize=10, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(x_label, fontsize=10)
    figure.supylabel(y_label, fontsize=10)
    figure.savefig(path, dpi=200, bbox_inches="tight")
