"""Numbers a run's boxes by the frames of the video file that they came from."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import polars as pl

from lb_plugins.boxes import EDGES
from lb_plugins.exchange.media import Source, length_s

SAME_TIME_S = 0.002  # Containers round timestamps to as little as a millisecond.
FRAMES_AT_ONCE = 2000


def counted_times(source: Source, frames: pl.DataFrame) -> np.ndarray | None:
    """The run's time of every frame in the file. None if it is gone, or its timestamps are not the run's."""
    with (
        suppress(av.FFmpegError, OSError, IndexError),
        av.open(f"file:{Path(source['path']).resolve()}") as file,
    ):
        packets = (own for own in file.demux(video=0) if own.size and not own.is_discard)
        ticks = (own.dts if file.format.name == "avi" else own.pts for own in packets)
        tick_s = float(file.streams.video[0].time_base or 0)
        stamps = [tick * tick_s for tick in ticks if tick is not None]
        times = np.sort(stamps) - min(stamps, default=0) + source["start_s"]
        analyzed = frames["time_s"].to_numpy()[1:]  # The first may be cut by --from or an overlap.
        if np.allclose(times[times.searchsorted(analyzed - SAME_TIME_S)], analyzed, rtol=0, atol=SAME_TIME_S):
            return times
    return None


def nominal_times(source: Source, frames: pl.DataFrame) -> np.ndarray:
    """The times that the frames would have at the file's frame rate."""
    seconds = max(length_s(source), frames["time_s"][-1] - source["start_s"] + 1 / source["frame_rate"])
    return source["start_s"] + np.arange(round(seconds * source["frame_rate"])) / source["frame_rate"]


def numbered_boxes(
    tracks: pl.LazyFrame, frames: pl.DataFrame, times: np.ndarray, between: bool
) -> Iterator[pl.DataFrame]:
    """Whole frames at a time, numbered from 0 by their place in `times`.

    With `between`, the frames that were skipped get boxes too, on the line to the animal's next box.
    """
    edges = np.append(times, max(frames["end_s"][-1], times[-1] + SAME_TIME_S))
    middles = (edges[:-1] + edges[1:]) / 2
    first, last = (middles.searchsorted(frames[edge].to_numpy()) for edge in ("time_s", "end_s"))
    first[0] = max(0, times.searchsorted(frames["time_s"][0] + SAME_TIME_S) - 1)
    numbers = frames.select("time_s", next_s="end_s", frame=first, last=last).unique(
        "frame", keep="first", maintain_order=True
    )
    for part in numbers.iter_slices(FRAMES_AT_ONCE):
        during = pl.col("time_s").is_between(part["time_s"][0], part["next_s"][-1])
        boxes = tracks.filter(during).select("time_s", "animal", *EDGES, "confidence").collect()
        own = boxes.join(part, on="time_s")
        if between:
            own = _filled(own, boxes, times)
        yield own.select("frame", "animal", *EDGES, "confidence").sort("frame", "animal")


def _filled(own: pl.DataFrame, boxes: pl.DataFrame, times: np.ndarray) -> pl.DataFrame:
    filled = (
        own.join(
            boxes, left_on=["next_s", "animal"], right_on=["time_s", "animal"], how="left", suffix="_next"
        )
        .with_columns(
            analyzed="frame", frame=pl.int_ranges("frame", pl.max_horizontal("last", pl.col("frame") + 1))
        )
        .explode("frame")
    )
    analyzed = pl.col("frame") == pl.col("analyzed")
    since_s = pl.Series(times[filled["frame"].to_numpy()] - times[filled["analyzed"].to_numpy()])
    gone = pl.lit(since_s) / (pl.col("next_s") - pl.col("time_s"))
    return filled.with_columns(
        *(pl.col(edge) + (pl.col(f"{edge}_next") - pl.col(edge)).fill_null(0) * gone for edge in EDGES),
        confidence=pl.when(analyzed).then("confidence"),
    )
