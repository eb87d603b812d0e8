"""Days and hours, on the clock if the recording has one and otherwise counted from its start."""

import math
from datetime import datetime

import numpy as np
import polars as pl

from lb_plugins.times import Clock

_STEP_S = 900  # Every time zone is a whole number of these from UTC.


def hours(clock: Clock, from_s: float, to_s: float) -> pl.DataFrame:
    """The hours between two times: day, date, hour, start_s, end_s, and the `local` time and UTC `offset`."""
    ticking = clock if clock.start else Clock(datetime(2000, 1, 1))
    zero = ticking.at(0)
    phase_s = (60 * zero.minute + zero.second + zero.microsecond / 1e6) % _STEP_S
    steps = range(math.floor((from_s + phase_s) / _STEP_S), math.ceil((to_s + phase_s) / _STEP_S))
    rows: list[tuple[int, int, str, float, datetime]] = []
    for start_s in (max(from_s, round(step * _STEP_S - phase_s, 6)) for step in steps):
        moment = ticking.at(start_s)
        day, offset = (moment.date() - zero.date()).days + 1, moment.isoformat(timespec="seconds")[19:]
        if not rows or (day, moment.hour, offset) != rows[-1][:3]:
            rows.append((day, moment.hour, offset, float(start_s), moment.replace(tzinfo=None)))
    return (
        pl.DataFrame(rows, ["day", "hour", "offset", "start_s", "local"], orient="row")
        .with_columns(pl.when(pl.lit(clock.start is not None)).then("local"))
        .with_columns(
            end_s=pl.col("start_s").shift(-1, fill_value=to_s), date=pl.col("local").dt.strftime("%Y-%m-%d")
        )
    )


def grouped(hourly: pl.DataFrame, unit: str | None) -> tuple[pl.DataFrame, np.ndarray]:
    """The numbered `period`s of a unit, "hour", "day" or None for the whole, and the period of each hour."""
    number = {"hour": pl.int_range(pl.len()), "day": pl.col("day").rle_id(), None: pl.lit(0)}[unit]
    numbered = hourly.with_columns(period=number.cast(pl.Int64))
    periods = numbered.group_by("period", maintain_order=True).agg(
        pl.col("day", "date", "hour", "start_s").first(), pl.col("end_s").last()
    )
    return periods, numbered["period"].to_numpy()


def split(intervals: pl.DataFrame, periods: pl.DataFrame) -> pl.DataFrame:
    """Cut intervals to each `period` that they lie in, noting their `seconds` and where each `begins`."""
    starts, ends = intervals["start_s"].to_numpy(), intervals["end_s"].to_numpy()
    opens, closes = periods["start_s"].to_numpy(), periods["end_s"].to_numpy()
    first = opens.searchsorted(starts, "right") - 1
    counts = opens.searchsorted(ends) - first
    rows = np.repeat(np.arange(len(starts)), counts)
    later = np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)
    period = first[rows] + later
    starts, ends = np.maximum(starts[rows], opens[period]), np.minimum(ends[rows], closes[period])
    return intervals[rows].with_columns(
        period=period, start_s=starts, end_s=ends, seconds=ends - starts, begins=later == 0
    )


def recorded_s(intervals: pl.DataFrame, recorded: np.ndarray) -> np.ndarray:
    """How much of each interval lies in the (start, end) stretches."""
    so_far = np.r_[0, np.repeat(np.diff(recorded).cumsum(), 2)[:-1]]
    by_start, by_end = (np.interp(intervals[edge], recorded.ravel(), so_far) for edge in ("start_s", "end_s"))
    return np.asarray(by_end - by_start)


def clock_times(seconds: pl.Series, hourly: pl.DataFrame) -> pl.Series:
    """As ISO 8601 text, or null with no clock."""
    own = hourly[hourly["start_s"].to_numpy().searchsorted(seconds.to_numpy(), "right") - 1]
    local = pl.col("local") + pl.duration(microseconds=((pl.lit(seconds) - pl.col("start_s")) * 1e6).round())
    return own.select(local.dt.strftime("%Y-%m-%d %H:%M:%S%.3f") + pl.col("offset")).to_series()
