"""Writes `report.html`: one page with no script and no outside resource."""

import base64
import io
import math
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

import jinja2
import numpy as np
import polars as pl
from PIL import Image

from lb_plugins.colors import NO_BEHAVIOR, behavior_colors
from lb_plugins.ethogram.behavior import UNOBSERVED
from lb_plugins.report.occupancy import occupancy_map
from lb_plugins.report.timeline import strip, ticks
from lb_plugins.runs.folder import MOSTLY, REPORT, Run
from lb_plugins.times import elapsed
from lb_plugins.video.pictures import as_jpeg

MOST_ANIMALS = 100  # Shown one by one. Some trackers hand out thousands of numbers.
RHYTHM_FROM_S = 2 * 3600


def write_report(
    run: Run, still: bytes, occupancy: np.ndarray, doubts: pl.DataFrame, settled: list[tuple[int, float]]
) -> None:
    """`still` is a frame as JPEG, `occupancy` the seconds in each part of it, and `doubts` has pictures.

    A doubt is left out once all its animals are `settled` at its time.
    """
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        elapsed=elapsed,
        lasting=_lasting,
        when=run.clock.label,
        tenths=lambda seconds: f"{math.floor(10 * seconds + 1e-6) / 10:.1f}",
        percent=lambda share, digits=1: "–" if share is None else f"{share:.{digits}%}",
        file_name=lambda path: PureWindowsPath(path).name,  # Which splits at either slash.
        base64=lambda content: base64.b64encode(content).decode(),
    )
    info, animals = run.info, run.table("distance.csv")
    shown = animals.sort("coverage", descending=True, maintain_order=True).head(MOST_ANIMALS).sort("animal")
    unsure = set(animals.filter(pl.col("identity_holds") < MOSTLY)["animal"])
    page = templates.get_template("report.html.j2").render(
        run=info,
        channels=list(_channels(run, [0, *shown["animal"]])),
        animals=shown.rows_by_key("animal", named=True, include_key=True, unique=True),
        unsure=unsure,
        unjudged=info["animals"] > 1 and not info["identity_holds_s"],
        ticks=ticks(run.clock, info["from_s"], info["to_s"]),
        map=as_jpeg(occupancy_map(still, occupancy)),
        doubt_count=len(run.doubts),
        doubts=[doubt for doubt in doubts.to_dicts() if not _is_settled(doubt, settled)],
    )
    (run.folder / REPORT).write_text(page, encoding="utf-8", errors="replace")


def _channels(run: Run, animals: list[int]) -> Iterator[dict[str, Any]]:
    info, part = run.info, (run.info["from_s"], run.info["to_s"])
    pens, daily, hourly, changes = map(
        run.table, ["pen_budget.csv", "pen_budget_daily.csv", "pen_budget_hourly.csv", "transitions.csv"]
    )
    for channel, names in info["behaviors"].items():
        pen = _by_behavior(pens.filter(channel=channel))
        if not pen:
            continue
        colors = behavior_colors(names) | ({"outside": "#e9edf2"} if channel.startswith("zone:") else {})
        colors[UNOBSERVED] = NO_BEHAVIOR
        own = pl.col("channel") == channel, pl.col("animal").is_in(animals)
        bouts, budgets = (
            table.filter(*own).partition_by("animal", as_dict=True) for table in (run.bouts, run.budget)
        )
        counts = changes.filter(channel=channel).group_by("from", "to").agg(pl.col("count").sum())
        yield {
            "name": channel,
            "behaviors": [name for name in names if pen[name]["seconds"]],
            "never": [name for name in names if not pen[name]["seconds"]],
            "colors": colors,
            "pen": pen,
            "days": [_by_behavior(day) for day in daily.filter(channel=channel).partition_by("day")],
            "rhythm": _rhythm(hourly.filter(channel=channel)) if info["span_s"] >= RHYTHM_FROM_S else None,
            "budgets": {animal: _by_behavior(budget) for (animal,), budget in budgets.items()},
            "strips": {
                animal: _png(strip(rows, colors, *part, info["identity_holds_s"].get(str(animal))))
                for (animal,), rows in bouts.items()
            },
            "changes": {(before, after): count for before, after, count in counts.rows()},
        }


def _is_settled(doubt: dict[str, Any], settled: list[tuple[int, float]]) -> bool:
    return set(doubt["animals"]) <= {
        animal for animal, time_s in settled if abs(time_s - doubt["time_s"]) <= 1
    }


def _lasting(seconds: float) -> str:
    size, unit = (3600, "h") if seconds >= 5400 else (60, "min") if seconds >= 120 else (1, "s")
    return f"{seconds / size:,.1f}\N{NO-BREAK SPACE}{unit}"


def _by_behavior(budget: pl.DataFrame) -> dict[str, dict[str, Any]]:
    return budget.rows_by_key("behavior", named=True, unique=True)


def _rhythm(hourly: pl.DataFrame) -> dict[int, dict[str, float]]:
    """Each behavior's share of the animal-time observed in each hour of the day."""
    totals = (
        hourly.filter(pl.col("behavior") != UNOBSERVED)
        .group_by("hour", "behavior")
        .agg(pl.col("seconds").sum())
    )
    shares = totals.select("hour", "behavior", pl.col("seconds") / pl.col("seconds").sum().over("hour"))
    return {hour: dict(rows) for hour, rows in shares.drop_nans().rows_by_key("hour").items()}


def _png(picture: np.ndarray) -> bytes:
    content = io.BytesIO()
    Image.fromarray(picture).save(content, "PNG")
    return content.getvalue()
