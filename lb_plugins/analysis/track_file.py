"""MOT detections in, MOT tracks out."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from lb_plugins.analysis.trackers import create_tracker
from lb_plugins.boxes import Detections
from lb_plugins.errors import InputError, require_number
from lb_plugins.formats.mot import Row, read_rows, write_tracks
from lb_plugins.tracking.hindsight import Moment, follow
from lb_plugins.tracking.identity import Doubt, IdentityLedger

MOST_EMPTY_FRAMES = 3_000_000  # In a row: more than a day at 30 fps.
MOST_PER_FRAME = 2000


class Tracked(NamedTuple):
    """What `track_file` found."""

    frames: int
    identities: int
    doubts: list[Doubt]


def track_file(
    detections: Path,
    out: Path,
    fps: float,
    animals: int | None = None,
    tracker: str = "herdsort",
    online: bool = False,
    options: dict[str, Any] | None = None,
    progress: Callable[[str, float, float], None] = lambda stage, done, total: None,
) -> Tracked:
    """Write `out` in one go at the end. A file that is in order of frame is never held in memory whole."""
    require_number("fps", fps, 0.01, 240)
    if out.is_dir() or (out.exists() and detections.exists() and out.samefile(detections)):
        raise InputError(f"{out} is {'a folder' if out.is_dir() else 'the input'}. Give another file name.")
    first, last, in_order = _survey(detections)
    rows = read_rows(detections) if in_order else sorted(read_rows(detections), key=attrgetter("frame"))
    follower, ledger = create_tracker(tracker, animals, options or {}), IdentityLedger()
    seen: set[int] = set()
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent) as folder:
        with Path(folder, "tracks").open("w", encoding="utf-8", newline="") as file:
            for frames, tracks in follow(_moments(rows, first, fps), follower, ledger, online):
                own = tracks.join(frames.filter("core"), on="frame").sort("frame", "animal")
                write_tracks(own, file)
                seen.update(own["animal"].unique())
                progress("Tracking", frames["frame"][-1] - first + 1, last - first + 1)
        Path(folder, "tracks").replace(out)
    return Tracked(last - first + 1, len(seen), ledger.doubts)


def _survey(path: Path) -> tuple[int, int, bool]:
    """Check every line before any work is done; return the first and last frames, and whether they rise."""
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
        in_order &= row.frame >= last
        first, last = row.frame if first < 0 else min(first, row.frame), max(last, row.frame)
    return first, last, in_order


def _moments(rows: Iterable[Row], first: int, fps: float) -> Iterator[Moment]:
    """Frame 1 starts at 0 s. Boxes go strongest first, so that the order of the lines does not matter."""
    nothing, coming = Detections.from_rows(np.zeros(0)), first
    for frame, own in groupby(rows, attrgetter("frame")):
        for empty in range(coming, frame):
            yield Moment(empty, (empty - 1) / fps, empty / fps, nothing)
        table = sorted(((1.0 if row.score is None else row.score, row.box) for row in own), reverse=True)
        found = Detections.from_rows(np.array([(*box, score, 0) for score, box in table]))
        yield Moment(frame, (frame - 1) / fps, frame / fps, found)
        coming = frame + 1
