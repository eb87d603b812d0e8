"""Writes `report.html`: one page with no script and no outside resource."""

from pathlib import PureWindowsPath

import jinja2
import polars as pl

from lb_plugins.colors import NO_BEHAVIOR, behavior_colors
from lb_plugins.ethogram.behavior import UNOBSERVED
from lb_plugins.report.timeline import clock, segments, ticks
from lb_plugins.runs.folder import REPORT, Run

MOST_DOUBTS = 50


def write_report(run: Run) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # A Windows path splits at either slash.
    templates.filters.update(clock=clock, file_name=lambda path: PureWindowsPath(path).name)
    span_s, behaviors = run.info["span_s"], run.info["behaviors"]["detector"]
    budgets = run.budget.rows_by_key("animal", named=True)
    shown = set(run.budget.filter(pl.col("seconds") > 0)["behavior"])
    page = templates.get_template("report.html.j2").render(
        run=run.info,
        behaviors=[behavior for behavior in behaviors if behavior in shown],
        never=[behavior for behavior in behaviors if behavior not in shown],
        colors=behavior_colors(behaviors) | {UNOBSERVED: NO_BEHAVIOR},
        budgets={animal: {row["behavior"]: row for row in rows} for animal, rows in budgets.items()},
        timelines={
            key[0]: segments(own, span_s)
            for key, own in run.bouts.partition_by("animal", as_dict=True).items()
        },
        ticks=ticks(span_s),
        doubt_count=len(run.doubts),
        doubts=run.doubts.top_k(MOST_DOUBTS, by="probability").sort("time_s").to_dicts(),
    )
    (run.folder / REPORT).write_text(page, encoding="utf-8", errors="replace")
