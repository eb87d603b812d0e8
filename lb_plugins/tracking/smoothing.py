"""Smooths each animal's boxes and bridges the frames in which it was missed."""

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d, median_filter

from lb_plugins.boxes import EDGES, iou

LONGEST_BRIDGE_S = 60.0
SURE_SCORE = SAME_PLACE_IOU = 0.5
MEDIAN_S = 1.0  # Removes boxes that took in a neighbor for a moment,
BLUR_S = 0.3  # and this the jitter.


def smooth_and_bridge(frames: pl.DataFrame, tracks: pl.DataFrame) -> pl.DataFrame:
    """Add `interpolated` rows, which have no confidence and no class. Nothing crosses a recording gap."""
    if tracks.is_empty():
        return tracks
    numbers, times, ends = (frames[name].to_numpy() for name in ("frame", "time_s", "end_s"))
    gaps_before = np.r_[0, np.cumsum(times[1:] > ends[:-1])]
    parts = []
    for (animal,), own in tracks.partition_by("animal", as_dict=True).items():
        seen, boxes = numbers.searchsorted(own["frame"].to_numpy()), own.select(EDGES).to_numpy()
        apart = (times[seen[1:]] - ends[seen[:-1]] > LONGEST_BRIDGE_S) | (np.diff(gaps_before[seen]) > 0)
        for run in np.split(np.arange(len(seen)), np.flatnonzero(apart) + 1):
            span = np.arange(seen[run[0]], seen[run[-1]] + 1)
            path = np.column_stack([np.interp(times[span], times[seen[run]], edge) for edge in boxes[run].T])
            path = _smooth(path, float(np.median(ends[span] - times[span])))
            parts.append(np.column_stack([numbers[span], np.full(len(span), animal), path]))
    return (
        pl.DataFrame(np.concatenate(parts), ["frame", "animal", *EDGES], orient="row")
        .cast({"frame": pl.Int64, "animal": pl.Int32})
        .join(tracks.drop(EDGES), on=["frame", "animal"], how="left")
        .with_columns(pl.col("interpolated").fill_null(True))
        .sort("frame", "animal")
    )


def adopt(tracks: pl.DataFrame, spare: pl.DataFrame) -> pl.DataFrame:
    """Count a box that was given to nobody as a sighting of the animal that was bridged in its place.

    To the tracker, a brief and sudden change of posture can look like a miss beside a false box.
    """
    pairs = (
        tracks.with_row_index().filter("interpolated").join(spare.with_row_index(), on="frame", suffix="_")
    )
    if pairs.is_empty():
        return tracks
    bridged, found = (pairs.select(edge + end for edge in EDGES).to_numpy() for end in ("", "_"))
    taken = (
        pairs.with_columns(
            overlap=pl.Series(
                iou(one[None], other[None]).item() for one, other in zip(bridged, found, strict=True)
            )
        )
        .filter(pl.col("overlap") >= SAME_PLACE_IOU)
        .sort("overlap", "index", "index_", descending=True)
        .unique("index", keep="first", maintain_order=True)
        .unique("index_", keep="first")
        .select("index", pl.col("confidence_", "class_").name.map(lambda name: name[:-1]), interpolated=False)
    )
    before = pl.col("identity_confidence").forward_fill().over("animal")
    adopted = tracks.with_row_index().update(taken, on="index").drop("index")
    return adopted.with_columns(pl.when(~pl.col("interpolated")).then(before))


def _smooth(path: np.ndarray, frame_s: float) -> np.ndarray:
    width = 2 * int(MEDIAN_S / 2 / frame_s + 1e-6) + 1
    path = median_filter(path, (width, 1), mode="nearest")
    return gaussian_filter1d(path, BLUR_S / frame_s, axis=0, mode="nearest")
