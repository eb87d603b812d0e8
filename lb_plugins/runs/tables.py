"""The run folder's tables. The CSV files are written so that a spreadsheet takes names as text."""

from pathlib import Path
from typing import Any

import polars as pl

from lb_plugins.boxes import EDGES

FRAMES, DETECTIONS, TRACKS, IDENTITY, ACTIONS, PICTURES = (
    f"{name}.parquet" for name in ("frames", "detections", "tracks", "identity", "actions", "pictures")
)
LEVELS = {"": None, "_daily": "day", "_hourly": "hour"}
"""Budgets and distances come for the whole run and for these periods, with these endings to their names."""

_NUMBER, _COUNT, _ANIMAL, _TEXT = pl.Float64, pl.Int64, pl.Int32, pl.String
_BOX = dict.fromkeys(EDGES, pl.Float32)
_PARQUET: dict[str, dict[str, Any]] = {
    FRAMES: {"time_s": _NUMBER, "end_s": _NUMBER, "file": pl.Int32},
    DETECTIONS: {"time_s": _NUMBER, **_BOX, "confidence": pl.Float32, "detected_as": _TEXT},
    TRACKS: {
        "time_s": _NUMBER, "animal": _ANIMAL, **_BOX, "behavior": _TEXT, "confidence": pl.Float32,
        "identity_confidence": pl.Float32, "detected_as": _TEXT, "interpolated": pl.Boolean,
        "end_s": _NUMBER, "tracked_as": _ANIMAL,
    },
    IDENTITY: {"tracked_as": _ANIMAL, **dict.fromkeys(["time_s", "doubt", "swap", "recognized"], _NUMBER)},
    ACTIONS: {
        "time_s": _NUMBER, "end_s": _NUMBER, "tracked_as": _ANIMAL, "action": _TEXT, "confidence": pl.Float32,
    },
    PICTURES: {
        "time_s": _NUMBER, "animals": pl.List(_ANIMAL), "probability": _NUMBER, "before_s": _NUMBER,
        "before": pl.Binary, "after_s": _NUMBER, "after": pl.Binary,
    },
}  # fmt: skip
PARQUET_SCHEMAS = {name: pl.Schema(columns) for name, columns in _PARQUET.items()}

_WHAT = {"channel": _TEXT, "behavior": _TEXT}
_TIME = {"seconds": _NUMBER, "share": _NUMBER, "bouts": _COUNT}
_BOUTS = {"mean_bout_s": _NUMBER, "median_bout_s": _NUMBER, "cut_bouts": _COUNT}
_TRUST = {"coverage": _NUMBER, "identity_confidence": _NUMBER, "identity_holds": _NUMBER}
_PERIOD: dict[str | None, dict[str, Any]] = {
    None: {},
    "day": {"day": _COUNT, "date": _TEXT, "start_s": _NUMBER, "end_s": _NUMBER},
    "hour": {"day": _COUNT, "date": _TEXT, "hour": _COUNT, "start_s": _NUMBER, "end_s": _NUMBER},
}
_COLUMNS: dict[str, dict[str, Any]] = {
    "bouts.csv": {
        "animal": _ANIMAL, **_WHAT, "start_s": _NUMBER, "end_s": _NUMBER, "duration_s": _NUMBER,
        "inferred_s": _NUMBER, "name": _TEXT, "start_time": _TEXT, "cut_start": pl.Boolean,
        "cut_end": pl.Boolean, "identity_confidence": _NUMBER,
    },
    "transitions.csv": {
        "animal": _ANIMAL, "channel": _TEXT, "from": _TEXT, "to": _TEXT, "count": _COUNT, "share": _NUMBER,
        "name": _TEXT, **_TRUST,
    },
    "doubts.csv": {"time_s": _NUMBER, "animal": _ANIMAL, "other": _ANIMAL, "probability": _NUMBER},
}  # fmt: skip
for _ending, _unit in LEVELS.items():
    _when, _inferred = _PERIOD[_unit], {} if _unit else {"inferred_s": _NUMBER}
    _COLUMNS |= {
        f"budget{_ending}.csv": {
            **_when, "animal": _ANIMAL, **_WHAT, **_TIME, **_inferred, "name": _TEXT, **_BOUTS, **_TRUST,
        },
        f"pen_budget{_ending}.csv": {**_when, **_WHAT, **_TIME, **_inferred, **_BOUTS, "coverage": _NUMBER},
        f"distance{_ending}.csv": {
            **_when, "animal": _ANIMAL, "distance_px": _NUMBER, "distance_m": _NUMBER, "name": _TEXT,
            **_TRUST,
        },
    }  # fmt: skip
SCHEMAS = {name: pl.Schema(columns) for name, columns in _COLUMNS.items()}
_FORMULA = r"('*[=+\-@\t\r])"


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Text that would start a formula gets a leading apostrophe."""
    guarded = table.with_columns(pl.col(pl.String).str.replace(f"^{_FORMULA}", "'$1"))
    path.write_text(guarded.write_csv(float_scientific=False), encoding="utf-8", newline="")


def read_table(path: Path, schema: pl.Schema) -> pl.DataFrame:
    """The reverse of `write_table`."""
    table = pl.read_csv(path.read_bytes(), schema_overrides=schema)
    return table.with_columns(pl.col(pl.String).str.replace(f"^'{_FORMULA}", "$1"))
