"""MOT detections in, MOT tracks out."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lb_plugins.analysis.quality import about_numbers
from lb_plugins.analysis.trackers import create_tracker
from lb_plugins.boxes import Detections, one_per_animal
from lb_plugins.errors import InputError, require_number
from lb_plugins.formats.mot import Row, is_our_result, read_rows, write_tracks
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.outputs import filling, require_writable
from lb_plugins.tracking.herdsort.census import Census
from lb_plugins.tracking.hindsight import Moment, follow
from lb_plugins.tracking.identity import Doubt, IdentityLedger

MOST_EMPTY_FRAMES = 3_000_000  # In a row: more than a day at 30 fps.
MOST_PER_FRAME = 2000
SAME_BOX_IOU = 0.85  # The file's maker has done NMS, but perhaps for each class apart.


class Tracked(NamedTuple):
    """What `track_file` found."""

    frames: int
    identities: int
    doubts: list[Doubt]
    warnings: list[str]


def track_file(
    detections: Path,
    out: Path,
    fps: float,
    animals: int | None = None,
    tracker: str = "herdsort",
    online: bool = False,
    options: dict[str, Any] | None = None,
    progress: Progress = silent,
) -> Tracked:
    """Write `out` in one go at the end. A file that is in order of frame is never held in memory whole."""
    require_number("fps", fps, 0.01, 240)
    if out.is_dir() or (out.exists() and detections.exists() and out.samefile(detections)):
        raise InputError(f"{out} is {'a folder' if out.is_dir() else 'the input'}. Give another file name.")
    if out.is_file() and not is_our_result(out):
        raise InputError(f"{out} exists, and `lb track` did not write it. Give another file name.")
    require_writable(out.parent)
    first, last, stride, in_order = _survey(detections)
    rows = read_rows(detections) if in_order else sorted(read_rows(detections), key=attrgetter("frame"))
    follower, ledger = create_tracker(tracker, animals, options or {}), IdentityLedger()
    census, seen = Census(), Counter[int]()
    with filling(out.parent) as draft, (draft / out.name).open("w", encoding="utf-8", newline="") as file:
        for frames, tracks in follow(_moments(rows, first, stride, fps, census), follower, ledger, online):
            own = tracks.join(frames.filter("core"), on="frame").sort("frame", "animal")
            write_tracks(own, file)
            seen.update(dict(own.filter(~pl.col("interpolated"))["animal"].value_counts().rows()))
            progress("Tracking", frames["frame"][-1] - first + 1, last - first + 1)
    shares = {animal: count * stride / (last - first + stride) for animal, count in seen.items()}
    return Tracked(
        last - first + 1, len(seen), ledger.doubts, list(about_numbers(animals, census.animals, shares))
    )


def _survey(path: Path) -> tuple[int, int, int, bool]:
    """Check every line before any work is done.

    Returns the first and last frames, the step between the frames that were analyzed, and whether they rise.
    """
    stride = 0
    first, last, in_order, count = -1, -1, True, 0
    for row in read_rows(path):
        where = f"{path}, line {row.line}"
        if row.score is not None and not 0 <= row.score <= 1:
            raise InputError(f"{where}: the score is {row.score:g}. Scale the scores to between 0 and 1.")
        count = count + 1 if row.frame == last else 1
        if count > MOST_PER_FRAME:
            raise InputError(f"{where}: frame {row.frame} has more than the limit of {MOST_PER_FRAME} boxes.")
        if first >= 0 and max(row.frame - last, first - row.frame) > MOST_EMPTY_FRAMES:
            raise InputError(f"{where}: frame {row.frame} is over {MOST_EMPTY_FRAMES:,} from all before it.")
        stride = math.gcd(stride, row.frame - last) if first >= 0 else 0
        in_order &= row.frame >= last
        first, last = row.frame if first < 0 else min(first, row.frame), max(last, row.frame)
    return first, last, stride if 0 < 10 * stride <= last - first else 1, in_order


def _moments(rows: Iterable[Row], first: int, stride: int, fps: float, census: Census) -> Iterator[Moment]:
    """Frame 1 starts at 0 s. Boxes go strongest first, so that the order of the lines does not matter."""

    def moment(frame: int, found: Detections) -> Moment:
        census.update((frame - 1) / fps, found)
        return Moment(frame, (frame - 1) / fps, (frame - 1 + stride) / fps, found)

    nothing, coming = Detections.from_rows(np.zeros(0)), first
    for frame, own in groupby(rows, attrgetter("frame")):
        for empty in range(coming, frame, stride):
            yield moment(empty, nothing)
        table = sorted(((1.0 if row.score is None else row.score, row.box) for row in own), reverse=True)
        found = Detections.from_rows(np.array([(*box, score, 0) for score, box in table]))
        yield moment(frame, found[one_per_animal(found, SAME_BOX_IOU)])
        coming = frame + stride
