"""Sets what the observer saw beside what the run found, for every stretch of time or every scan."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from lb_plugins.ethogram.behavior import UNOBSERVED
from lb_plugins.exchange.media import Span
from lb_plugins.exchange.names import OTHER

SKIP, AS_OTHER = "skip", "other"
KEYSTROKE_S = 1.0  # Bouts that miss or overlap each other by less than this were meant to touch.
TWO_AT_ONCE = "(two at once)"


class Coded(NamedTuple):
    """A bout or, with no length, a scan. `where` is its place in the observer's file."""

    start_s: float
    stop_s: float
    category: str
    where: str


class Focal(NamedTuple):
    """One animal in one sitting: what was coded, in order of time, and when it was looked at."""

    animal: int
    coded: list[Coded]
    watched: list[Span]


def pair_bouts(focal: Focal, bouts: pl.DataFrame, within: Span, period_s: float | None) -> pl.DataFrame:
    """Cut the watched time wherever either side changes. Null is what a side has no bout for."""
    _check_exclusive(focal.coded)
    spans = np.array([*focal.watched, *(own[:2] for own in focal.coded)])
    first_s, last_s = max(spans.min(), within[0]), min(spans.max(), within[1])
    run_s = bouts["end_s"].to_numpy().max()
    periods = (
        np.arange(max(first_s, 0) // period_s, min(last_s, run_s) / period_s) * period_s
        if period_s
        else np.zeros(0)
    )
    edges = np.concatenate([spans.ravel(), bouts["start_s"], bouts["end_s"], periods])
    edges = np.unique(edges.clip(first_s, last_s).round(6))
    middles = (edges[:-1] + edges[1:]) / 2
    observer = np.full(len(middles), "", object)
    for category in {own.category for own in focal.coded} - {UNOBSERVED}:
        inside = _covered([own[:2] for own in focal.coded if own.category == category], middles)
        observer[inside] = np.where(observer[inside] == "", category, TWO_AT_ONCE).tolist()
    observer[_covered([own[:2] for own in focal.coded if own.category == UNOBSERVED], middles)] = UNOBSERVED
    kept = _covered(focal.watched, middles) | (observer != "")
    return _pairs(focal.animal, middles[kept], np.diff(edges)[kept], observer[kept].tolist(), bouts)


def pair_scans(focal: Focal, bouts: pl.DataFrame, within: Span) -> pl.DataFrame:
    """The run's behavior at each scan. On the edge of two bouts, it is the later one."""
    seen: dict[float, Coded] = {}
    for scan in focal.coded:
        if (first := seen.setdefault(scan.start_s, scan)).category != scan.category:
            raise _both(first, scan)
    times = sorted(at_s for at_s, _ in focal.watched if within[0] <= at_s <= within[1])
    observer = [seen[at_s].category if at_s in seen else "" for at_s in times]
    return _pairs(focal.animal, np.array(times, float), np.ones(len(times)), observer, bouts)


def uncoded_rule(focals: Sequence[Focal], categories: set[str], scans: bool) -> str | None:
    """What the observer meant by coding nothing, or None if the coding does not tell.

    One who uses the whole ethogram was not watching. One who picks out some behaviors saw none of them.
    A short observation can lack a rare behavior, so bouts that follow without a pause count as whole too.
    """
    used = {own.category for focal in focals for own in focal.coded} - {UNOBSERVED}
    if used >= categories or OTHER in used:
        return SKIP
    if len(used) == 1:
        return AS_OTHER
    if scans:
        filled = sum(len(own.coded) for own in focals) / sum(len(own.watched) for own in focals)
        return SKIP if filled >= 0.8 else None
    joined = [b.start_s - a.stop_s < KEYSTROKE_S for focal in focals for a, b in pairwise(focal.coded)]
    share = np.mean(joined) if joined else 0
    return SKIP if share >= 0.8 else AS_OTHER if share <= 0.2 else None


def check_scans(focals: Sequence[Focal]) -> None:
    """A log of changes looks like scans, but would be compared just where the two sides differ most."""
    steps = [(a, b) for focal in focals for a, b in pairwise(focal.coded)]
    pauses = {round(b.start_s - a.start_s) for a, b in steps}
    if len(steps) >= 10 and len(pauses) > 3 and all(a.category != b.category for a, b in steps):
        raise ValueError(
            "its rows: they look like changes of behavior, not scans. Give each a start and a stop"
        )


def _covered(spans: Sequence[Span], times: np.ndarray) -> np.ndarray:
    starts, stops = np.sort(np.reshape(spans, (-1, 2)), axis=0).T
    return starts.searchsorted(times, "right") > stops.searchsorted(times, "right")


def _pairs(
    animal: int, times: np.ndarray, amounts: np.ndarray, observer: list[str], bouts: pl.DataFrame
) -> pl.DataFrame:
    pairs = pl.DataFrame({"at_s": times, "amount": amounts, "observer": pl.Series(observer, dtype=pl.String)})
    return pairs.join_asof(bouts.sort("start_s"), left_on="at_s", right_on="start_s").select(
        pl.lit(animal, pl.Int32).alias("animal"),
        "at_s",
        "amount",
        pl.col("observer").replace("", None),
        run=pl.when(pl.col("at_s") < pl.col("end_s")).then("behavior"),
    )


def _check_exclusive(coded: Sequence[Coded]) -> None:
    running: list[Coded] = []
    for bout in (own for own in coded if own.category != UNOBSERVED):
        running = [own for own in running if own.stop_s > bout.start_s]
        for own in running:
            if own.category != bout.category and min(own.stop_s, bout.stop_s) - bout.start_s > KEYSTROKE_S:
                raise _both(own, bout)
        running.append(bout)


def _both(first: Coded, second: Coded) -> ValueError:
    return ValueError(
        f"{second.where}: the animal is {second.category} and also {first.category} ({first.where}), but the "
        "run has one behavior at a time. Correct the times, or leave one out with --behavior NAME="
    )
