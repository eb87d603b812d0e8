"""Where in the footage to look for frames: evenly over cameras and time, or where a run was in doubt."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lb_plugins.boxes import EDGES
from lb_plugins.errors import InputError
from lb_plugins.formats.pen import Pen
from lb_plugins.runs.folder import Run
from lb_plugins.runs.tables import DETECTIONS, FRAMES
from lb_plugins.video.names import read_name
from lb_plugins.video.reader import Video

COUNTED_FROM, UNSURE = 0.5, (0.25, 0.6)  # Scores.


class Moment(NamedTuple):
    """`time_s` counts from the start of the file. `doubt` is 0 unless a run has a reason, `why`."""

    time_s: float
    doubt: float = 0
    why: str | None = None


class Visit(NamedTuple):
    """Rising moments of one file. `camera` is the same for the files of one view."""

    video: Video
    camera: tuple[str, ...]
    moments: list[Moment]


def even_visits(paths: Sequence[Path], count: int, problems: list[str]) -> Iterator[Visit]:
    """About `count` moments. Of more files than that, only some are opened. Adds to `problems`."""
    cameras = defaultdict(list)
    for path in paths:
        name = read_name(path)
        own = name.prefix if name.camera is None else f"camera {name.camera}"
        cameras[*path.absolute().parent.parts, "", own].append(path)
    for camera, share in _shares(list(cameras), count):
        files = cameras[camera]
        picks = (_middles(min(share, len(files))) * len(files)).astype(int)
        videos = [video for index in picks if (video := _open(files[index], problems))]
        ends_s = np.cumsum([0, *(video.length_s for video in videos)])
        times = _middles(share) * ends_s[-1]
        for video, from_s, to_s in zip(videos, ends_s, ends_s[1:], strict=False):
            within = times[(from_s <= times) & (times < to_s)] - from_s
            yield Visit(video, camera, [Moment(time_s) for time_s in within.tolist()])


def doubted_visits(run: Run, count: int, problems: list[str]) -> Iterator[Visit]:
    """The most doubtful frame in each of `count` equal parts of the run. Adds to `problems`."""
    if not run.info["model"]:
        raise InputError(f"{run.folder} was analyzed without a detector. Give its videos instead.")
    animals = run.info["settings"]["animals"] or run.info["animals"]
    for (file,), rows in _doubts(run, animals, count).partition_by("file", as_dict=True).items():
        source = run.info["sources"][file]
        if not (video := _open(Path(source["path"]), problems)):
            continue
        if video.path.stat().st_size != source["bytes"]:
            problems.append(f"{video.path} has changed since it was analyzed.")
            continue
        moments = []
        for time_s, doubt, found, unsure in rows.select("time_s", "doubt", "found", "unsure").rows():
            reasons = [f"found {found} of {animals} animals"] * (found != animals)
            reasons += [f"unsure of {unsure} {'box' if unsure == 1 else 'boxes'}"] * bool(unsure)
            moments.append(Moment(time_s - source["start_s"], doubt, "; ".join(reasons) or None))
        yield Visit(video, (str(run.folder),), moments)


def _doubts(run: Run, animals: int, count: int) -> pl.DataFrame:
    pen, score = Pen.model_validate(run.info["pen"]), pl.col("confidence")
    in_pen = pl.struct(EDGES).map_batches(
        lambda boxes: pl.Series(pen.holds(boxes.struct.unnest().to_numpy())), pl.Boolean, is_elementwise=True
    )
    counts = (
        run.scan(DETECTIONS)
        .filter(in_pen)
        .group_by("time_s")
        .agg(found=(score >= COUNTED_FROM).sum(), unsure=score.is_between(*UNSURE).sum())
        .cast({"found": pl.Int64, "unsure": pl.Int64})
    )
    frames = run.scan(FRAMES)
    total = frames.select(pl.len()).collect().item()
    return (
        frames.with_row_index()
        .join(counts, on="time_s", how="left")
        .fill_null(0)
        .with_columns(doubt=(pl.col("found") - animals).abs() + pl.col("unsure") / 2)
        .sort("doubt", "time_s", descending=[True, False])
        .filter((pl.col("index").cast(pl.Int64) * count // total).is_first_distinct())
        .sort("time_s")
        .collect(engine="streaming")
    )


def _shares(
    cameras: list[tuple[str, ...]], count: int, depth: int = 0
) -> Iterator[tuple[tuple[str, ...], int]]:
    """Alike among the subfolders of each folder, and then among the cameras in one."""
    if len(cameras) <= 1:
        yield from ((camera, count) for camera in cameras)
        return
    branches = defaultdict(list)
    for camera in cameras:
        branches[camera[depth]].append(camera)
    shares = np.bincount((_middles(count) * len(branches)).astype(int), minlength=len(branches))
    for branch, share in zip(branches.values(), shares.tolist(), strict=True):
        if share:
            yield from _shares(branch, share, depth + 1)


def _middles(count: int) -> np.ndarray:
    """Of that many equal parts of 0 to 1."""
    return (np.arange(count) + 0.5) / count


def _open(path: Path, problems: list[str]) -> Video | None:
    try:
        return Video(path)
    except InputError as error:
        problems.append(str(error))
        return None
