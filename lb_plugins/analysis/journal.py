"""Keeps what the detector and ReID have found, so that a tracker can be taken through it again."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from lb_plugins.boxes import EDGES, Detections
from lb_plugins.errors import InputError
from lb_plugins.runs.tables import DETECTIONS, FRAMES, PARQUET_SCHEMAS
from lb_plugins.runs.writer import Parts
from lb_plugins.tracking.protocol import Embed

LONGEST_UNSAVED_S = 60  # Of work, not of video. At first it is less.
_LOOKS = pl.Schema({"time_s": pl.Float64, "vectors": pl.Binary, "count": pl.Int32})
_READ_AT_ONCE = 20_000


class Entry:
    """A frame, its detections in and out of the pen, and each batch of embeddings asked of it."""

    def __init__(self, time_s: float, end_s: float, file: int, rows: np.ndarray) -> None:
        self.time_s, self.end_s, self.file = time_s, end_s, file
        self.rows = rows.astype(np.float32)  # As they are stored.
        self.looks: list[np.ndarray] = []

    @property
    def detections(self) -> Detections:
        return Detections.from_rows(self.rows)

    def noting(self, embed: Embed) -> Embed:
        def note(rows: np.ndarray) -> np.ndarray:
            self.looks.append(np.asarray(embed(rows), np.float32))
            return self.looks[-1].copy()

        return note

    def recall(self, rows: np.ndarray) -> np.ndarray:
        """A tracker that is given the same frames asks the same questions."""
        if not self.looks or len(self.looks[0]) != len(rows):
            raise InputError("The tracker has changed since this run was begun. Give a new folder.")
        return self.looks.pop(0).copy()


class Journal:
    """A part of `frames` is written after its detections and embeddings, and vouches for them."""

    def __init__(self, work: Path, behaviors: Sequence[str]) -> None:
        self._behaviors = behaviors
        self.frames = Parts(work / "frames", PARQUET_SCHEMAS[FRAMES])
        self.detections = Parts(work / "detections", PARQUET_SCHEMAS[DETECTIONS], len(self.frames.paths))
        self._looks = Parts(work / "looks", _LOOKS, len(self.frames.paths))
        self._unsaved: list[Entry] = []
        self._saved_at = time.monotonic()

    def replay(self) -> Iterator[Entry]:
        for paths in zip(self.frames.paths, self.detections.paths, self._looks.paths, strict=True):
            frames, detections, looks = (pl.read_parquet(path.read_bytes()) for path in paths)
            by_time = looks.rows_by_key("time_s")
            for entry in entries(frames, detections.lazy(), self._behaviors):
                for vectors, count in by_time.get(entry.time_s, ()):
                    entry.looks.append(np.frombuffer(vectors, np.float32).reshape(count, -1 if count else 0))
                yield entry

    def add(self, batch: Sequence[Entry], in_use: int) -> None:
        """The last `in_use` entries may still be asked for embeddings, and must wait."""
        self._unsaved += batch
        due_s = min(LONGEST_UNSAVED_S, 1 + len(self.frames.paths) / 4)
        if time.monotonic() - self._saved_at > due_s:
            self.save(len(self._unsaved) - in_use)

    def save(self, count: int | None = None) -> None:
        """By default, all."""
        count = len(self._unsaved) if count is None else max(count, 0)
        done, self._unsaved = self._unsaved[:count], self._unsaved[count:]
        if not done:
            return
        rows = pl.DataFrame(
            np.concatenate([e.rows for e in done]), [*EDGES, "confidence", "class"], orient="row"
        )
        self.detections.add(
            rows.with_columns(
                time_s=np.repeat([e.time_s for e in done], [len(e.rows) for e in done]),
                detected_as=pl.Series(self._behaviors, dtype=pl.String).gather(rows["class"].cast(pl.Int32)),
            )
        )
        looks = [(e.time_s, look.tobytes(), len(look)) for e in done for look in e.looks]
        self._looks.add(pl.DataFrame(looks, _LOOKS, orient="row"))
        self.frames.add(
            pl.DataFrame([(e.time_s, e.end_s, e.file) for e in done], self.frames.schema, orient="row")
        )
        self._saved_at = time.monotonic()


def entries(frames: pl.DataFrame, detections: pl.LazyFrame, behaviors: Sequence[str]) -> Iterator[Entry]:
    """From tables as the run folder has them."""
    code = pl.col("detected_as").cast(pl.Enum(behaviors)).to_physical()
    for own in frames.iter_slices(_READ_AT_ONCE):
        found = detections.filter(pl.col("time_s").is_between(own["time_s"][0], own["time_s"][-1])).collect()
        rows = found.select(*EDGES, "confidence", code).to_numpy().reshape(-1, 6)
        cuts = found["time_s"].to_numpy().searchsorted(own["time_s"].to_numpy()[1:])
        for frame, part in zip(own.iter_rows(), np.split(rows, cuts), strict=True):
            yield Entry(frame[0], frame[1], frame[2], part)
