"""Follows a whole recording with a tracker, and hands out finished tracks in bounded windows."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from lb_plugins.boxes import EDGES, Detections
from lb_plugins.tracking.herdsort.hypotheses import Verdict
from lb_plugins.tracking.herdsort.online import HerdSort
from lb_plugins.tracking.identity import IdentityLedger
from lb_plugins.tracking.protocol import Embed, Tracker
from lb_plugins.tracking.smoothing import LONGEST_BRIDGE_S, SURE_SCORE, adopt, smooth_and_bridge

WINDOW_S = 600.0
MARGIN_S = LONGEST_BRIDGE_S + 5
_FRAMES_AHEAD, PICTURES_AHEAD = 3000, 60  # Fewer where each frame holds on to its picture.
_COLUMNS = ["animal", *EDGES, "confidence", "class", "identity_confidence"]


class Moment(NamedTuple):
    """An analyzed frame: its number, the time that it stands for, and what was detected in it."""

    frame: int
    time_s: float
    end_s: float
    detections: Detections
    embed: Embed | None = None


class Window(NamedTuple):
    """Consecutive frames and their tracks. Only `core` frames are this window's own; the rest is context."""

    frames: pl.DataFrame
    tracks: pl.DataFrame


class _Identified(NamedTuple):
    frame: int
    time_s: float
    end_s: float
    rows: np.ndarray


def follow(
    moments: Iterable[Moment], tracker: Tracker, ledger: IdentityLedger, online: bool = False
) -> Iterator[Window]:
    """Track, and unless `online`, revise identities where the tracker can, smooth boxes and bridge misses."""
    if isinstance(tracker, HerdSort) and not online:
        identified = _revised(
            moments if tracker.animals else _counted_ahead(moments, tracker), tracker, ledger
        )
    else:
        identified = _as_given(moments, tracker)
    for frames, tracks in _windows(identified):
        own, spare = tracks.filter(pl.col("animal") > 0), tracks.filter(animal=0)
        yield Window(frames, own if online else adopt(smooth_and_bridge(frames, own), spare))


def _as_given(moments: Iterable[Moment], tracker: Tracker) -> Iterator[_Identified]:
    for frame, time_s, end_s, detections, embed in moments:
        animals, rows, boxes = tracker.update(time_s, detections, embed)
        columns = (
            animals,
            boxes,
            detections.scores[rows],
            detections.classes[rows],
            np.full(len(rows), np.nan),
        )
        yield _Identified(frame, time_s, end_s, np.column_stack(columns))


def _counted_ahead(moments: Iterable[Moment], tracker: HerdSort) -> Iterator[Moment]:
    """Let the tracker count the animals before it meets them, so that none is left out at first."""
    ahead: deque[Moment] = deque()
    for moment in moments:
        tracker.census.update(moment.time_s, moment.detections)
        ahead.append(moment)
        if len(ahead) > (PICTURES_AHEAD if moment.embed else _FRAMES_AHEAD):
            yield ahead.popleft()
    yield from ahead


def _revised(moments: Iterable[Moment], tracker: HerdSort, ledger: IdentityLedger) -> Iterator[_Identified]:
    """Hold each frame back until all of its pieces are decided."""
    waiting: deque[tuple[Moment, list[int]]] = deque()
    verdicts: dict[int, Verdict] = {}
    running: dict[int, tuple[int, float]] = {}
    reached_s = np.inf

    def release(decided: list[Verdict]) -> Iterator[_Identified]:
        nonlocal running, reached_s
        verdicts.update((verdict.piece, verdict) for verdict in decided)
        while waiting and all(piece in running or piece in verdicts for piece in waiting[0][1]):
            (frame, time_s, end_s, found, _), pieces = waiting.popleft()
            if time_s - reached_s > LONGEST_BRIDGE_S:
                ledger.blind_until(time_s)
            reached_s = end_s
            running = {piece: running.get(piece) or ledger.enter(verdicts.pop(piece)) for piece in pieces}
            animals, sureness = np.reshape(list(running.values()), (-1, 2)).T
            rows = np.column_stack([animals, found.boxes, found.scores, found.classes, sureness])
            yield _Identified(frame, time_s, end_s, rows[(animals > 0) | (found.scores >= SURE_SCORE)])

    for moment in moments:
        tracker.update(moment.time_s, moment.detections, moment.embed)
        waiting.append((moment._replace(embed=None), tracker.piece_ids.tolist()))
        yield from release(tracker.verdicts)
    yield from release(tracker.finish())


def _windows(identified: Iterable[_Identified]) -> Iterator[Window]:
    held: list[_Identified] = []
    start_s = None
    for frame in identified:
        held.append(frame)
        start_s = frame.time_s if start_s is None else start_s
        if frame.time_s >= start_s + WINDOW_S + MARGIN_S:
            stop_s = frame.time_s - MARGIN_S
            yield _tables(held, start_s, stop_s)
            start_s = next(kept.time_s for kept in held if kept.time_s >= stop_s)
            held = [kept for kept in held if kept.end_s >= start_s - MARGIN_S]
    if start_s is not None:
        yield _tables(held, start_s, np.inf)


def _tables(held: list[_Identified], start_s: float, stop_s: float) -> Window:
    schema = {"frame": pl.Int64, "time_s": pl.Float64, "end_s": pl.Float64}
    frames = pl.DataFrame([frame[:3] for frame in held], schema, orient="row")
    tracks = pl.DataFrame(np.concatenate([frame.rows for frame in held]), _COLUMNS, orient="row")
    return Window(
        frames.with_columns(core=pl.col("time_s").is_between(start_s, stop_s, "left")),
        tracks.with_columns(
            pl.col("animal", "class").cast(pl.Int32),
            pl.col("identity_confidence").fill_nan(None),
            frame=np.repeat(frames["frame"].to_numpy(), [len(frame.rows) for frame in held]),
            interpolated=False,
        ),
    )
