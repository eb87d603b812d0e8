"""Writes an agreement to a folder."""

import json
from pathlib import Path

import polars as pl

from lb_plugins.errors import InputError
from lb_plugins.exchange.agreement import Agreement
from lb_plugins.exchange.plots import plot_bland_altman, plot_concordance
from lb_plugins.runs.outputs import filling
from lb_plugins.runs.tables import write_table

SUMMARY = "agreement.json"
_FILES = ("behaviors.csv", "budgets.csv", "confusion.csv", "concordance.png", "bland_altman.png")


def write_agreement(agreement: Agreement, folder: Path) -> None:
    """Replaces an earlier agreement in the folder, and nothing else."""
    for path in (folder / name for name in _FILES):
        if path.exists() and not (folder / SUMMARY).exists():
            raise InputError(f"{path} exists, and `lb agree` did not write it. Give another --out.")
    with filling(folder) as draft:
        _write(agreement, draft)


def _write(agreement: Agreement, folder: Path) -> None:
    behaviors, budgets, confusion, concordance, bland_altman = (folder / name for name in _FILES)
    (folder / SUMMARY).write_text(json.dumps(agreement.summary, indent=2), encoding="utf-8")
    unit, categories = agreement.summary["unit"], agreement.behaviors["behavior"]
    ending = "_s" if unit == "seconds" else "_scans"
    cells = categories.to_frame("observer").join(
        categories.to_frame("run"), how="cross", maintain_order="left_right"
    )
    write_table(cells.with_columns(pl.Series(unit, agreement.confusion.ravel().round(6))), confusion)
    for table, path in ((agreement.behaviors, behaviors), (agreement.budgets, budgets)):
        named = table.rename({own: own + ending for own in ("observer", "run", "compared")}, strict=False)
        write_table(named.with_columns(pl.col(pl.Float64).round(6)), path)
    of = "time" if unit == "seconds" else "scans"
    plot_concordance(agreement.budgets, agreement.behaviors, of, concordance)
    plot_bland_altman(agreement.budgets, agreement.behaviors, of, bland_altman)
