"""The run folder's CSV tables, written so that a spreadsheet takes names as text."""

from pathlib import Path

import polars as pl

_WHAT = {"animal": pl.Int32, "channel": pl.String, "behavior": pl.String}
_NUMBER = pl.Float64
_LAST = {"inferred_s": _NUMBER, "name": pl.String}
SCHEMAS = {
    "bouts.csv": pl.Schema({**_WHAT, "start_s": _NUMBER, "end_s": _NUMBER, "duration_s": _NUMBER, **_LAST}),
    "budget.csv": pl.Schema({**_WHAT, "seconds": _NUMBER, "share": _NUMBER, "bouts": pl.Int64, **_LAST}),
    "doubts.csv": pl.Schema(
        {"time_s": _NUMBER, "animal": pl.Int32, "other": pl.Int32, "probability": _NUMBER}
    ),
}
_FORMULA = r"('*[=+\-@\t\r])"


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Text that would start a formula gets a leading apostrophe."""
    guarded = table.with_columns(pl.col(pl.String).str.replace(f"^{_FORMULA}", "'$1"))
    path.write_text(guarded.write_csv(float_scientific=False), encoding="utf-8", newline="")


def read_table(path: Path, schema: pl.Schema) -> pl.DataFrame:
    """The reverse of `write_table`."""
    table = pl.read_csv(path.read_bytes(), schema_overrides=schema)
    return table.with_columns(pl.col(pl.String).str.replace(f"^'{_FORMULA}", "$1"))
