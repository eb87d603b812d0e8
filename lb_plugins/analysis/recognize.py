"""Reads the recording a second time, now that the tracks are final, and has a recognizer name the actions."""

from collections.abc import Callable, Iterator
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import polars as pl

from lb_plugins.analysis.whereabouts import Whereabouts
from lb_plugins.errors import InputError
from lb_plugins.recognition.network import ClipNetwork
from lb_plugins.recognition.windows import Scorer, Window, windows
from lb_plugins.runs.tables import ACTIONS, PARQUET_SCHEMAS
from lb_plugins.runs.writer import Parts
from lb_plugins.video.recording import Recording

PART_S = 60.0  # Of video. Each part starts afresh, so that a resumed run gives the same.


def recognize(
    network: ClipNetwork,
    recording: Recording,
    recorded: np.ndarray,
    tracks: pl.LazyFrame | None,
    work: Path,
    progress: Callable[[float], None],
) -> pl.LazyFrame:
    """The rows of `actions.parquet`: for each animal in `tracks`, or with none for the whole view."""
    spec, parts = network.spec, Parts(work / "actions", PARQUET_SCHEMAS[ACTIONS])
    done = len(parts.paths)

    def remaining() -> Iterator[list[Window]]:
        every = windows(recorded.tolist(), spec.clip_length, spec.clip_seconds or 1)
        return islice((list(own) for _, own in groupby(every, lambda w: w.start_s // PART_S)), done, None)

    def times() -> Iterator[float]:
        latest_s = -1.0
        for window in (window for part in remaining() for window in part):
            yield from window.times[window.times > latest_s].tolist()
            latest_s = window.times[-1]

    coming, held = recording.pictures_at(times()), dict[float, np.ndarray]()
    for part in remaining():
        score, rows = Scorer(network), []
        where = None if tracks is None else Whereabouts(tracks, part[0].times[0], part[-1].times[-1])
        for window in part:
            held = {t: held[t] if t in held else next(coming) for t in window.times.tolist()}
            for animal, scores in score(held, where.in_view(window.times) if where else {0: None}).items():
                if not np.isfinite(scores).all():
                    raise InputError("The recognizer's scores are not numbers: its training diverged.")
                rows.append(
                    (window.start_s, window.end_s, animal, spec.classes[scores.argmax()], scores.max())
                )
            progress(window.end_s)
        parts.add(pl.DataFrame(rows, parts.schema, orient="row"))
    return parts.scan()
