"""Pictures from before and after the likeliest swaps, for a person to judge."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
import polars as pl

from lb_plugins.analysis.following import Followed
from lb_plugins.boxes import EDGES, covered_share
from lb_plugins.colors import NO_BEHAVIOR, behavior_colors
from lb_plugins.runs.tables import PARQUET_SCHEMAS, PICTURES
from lb_plugins.tracking.identity import SAME_MOMENT_S
from lb_plugins.video.drawing import draw_box
from lb_plugins.video.pictures import as_jpeg
from lb_plugins.video.recording import Recording

MOST_MOMENTS = 200
READERS = 2  # One decodes while the other opens and seeks.
SIZE = np.array([480, 320])
CLEAR_OF_S, SEARCHED_FRAMES = 1.5, 300


def doubt_pictures(followed: Followed, frames: pl.DataFrame, recording: Recording | None) -> pl.DataFrame:
    """The rows of `pictures.parquet`. Without the recording, they have no pictures."""
    moments, shots = _moments(followed.doubts), []
    times = frames["time_s"]
    for moment in moments:
        at = times.search_sorted(moment["time_s"])
        near = times[max(0, at - SEARCHED_FRAMES)], times[min(at + SEARCHED_FRAMES, len(times) - 1)]
        rows = followed.tracks.filter(pl.col("time_s").is_between(*near), ~pl.col("interpolated")).collect()
        shots += _shots(moment, rows)
    shots.sort(key=lambda shot: shot[0])

    def take(own: list[tuple[Any, ...]]) -> None:
        pictures = recording.pictures_at(shot[0] for shot in own) if recording else ()
        for (time_s, side, moment, rows, region), picture in zip(own, pictures, strict=False):
            moment |= {f"{side}_s": time_s, side: as_jpeg(_draw(picture, rows, moment["animals"], region))}

    each = 1 + len(shots) // READERS
    with ThreadPoolExecutor(READERS) as pool:
        list(pool.map(take, (shots[first : first + each] for first in range(0, len(shots), each))))
    return pl.DataFrame(moments, PARQUET_SCHEMAS[PICTURES])


def _moments(doubts: pl.DataFrame) -> list[dict[str, Any]]:
    """Animals that come back together from out of sight, with no one rival, make one moment."""
    moments, crowd = [], None
    for time_s, animal, other, probability in doubts.sort("time_s", maintain_order=True).iter_rows():
        if other is None and crowd and time_s - crowd["time_s"] <= SAME_MOMENT_S:
            crowd.update(
                animals=sorted({*crowd["animals"], animal}),
                probability=max(probability, crowd["probability"]),
            )
            continue
        moment: dict[str, Any] = {
            "time_s": time_s,
            "animals": sorted({animal, other or animal}),
            "probability": probability,
        }
        moments.append(moment)
        crowd = crowd if other else moment
    likeliest = sorted(moments, key=lambda moment: -moment["probability"])[:MOST_MOMENTS]
    return sorted(likeliest, key=lambda moment: moment["time_s"])


def _shots(moment: dict[str, Any], rows: pl.DataFrame) -> list[tuple[Any, ...]]:
    """On each side, the frame that shows the most of the animals, well apart and near the moment."""
    concerned, chosen = rows.filter(pl.col("tracked_as").is_in(moment["animals"])), {}
    by_time = concerned.select("time_s", *EDGES).rows_by_key("time_s")
    for side, sign in ("before", -1), ("after", 1):
        costs = {
            time_s: (-len(own), covered_share(np.array(own)).max() + abs(away_s - CLEAR_OF_S) / 20)
            for time_s, own in by_time.items()
            if (away_s := sign * (time_s - moment["time_s"] + 1e-4)) > 0
        }
        if costs:
            chosen[side] = min(costs, key=costs.__getitem__)
    boxes = concerned.filter(pl.col("time_s").is_in(list(chosen.values()))).select(EDGES).to_numpy()
    return [(time_s, side, moment, rows.filter(time_s=time_s), boxes) for side, time_s in chosen.items()]


def _draw(picture: np.ndarray, rows: pl.DataFrame, animals: list[int], region: np.ndarray) -> np.ndarray:
    """The part of the picture around the boxes of `region`."""
    low, high, whole = region[:, :2].min(0), region[:, 2:].max(0), np.array(picture.shape[1::-1])
    sides = np.minimum(SIZE * (1.6 * (high - low) / SIZE).max(), whole).astype(int).clip(2)
    left, top = corner = ((low + high - sides) / 2).clip(0, whole - sides).astype(int)
    scale = float((SIZE / sides).min())
    part = picture[top : top + sides[1], left : left + sides[0]]
    part = cv2.resize(part, (sides * scale).astype(int).clip(1), interpolation=cv2.INTER_AREA)
    colors = behavior_colors([str(animal) for animal in animals])
    for number, *edges in rows.sort(pl.col("tracked_as").is_in(animals)).select("tracked_as", *EDGES).rows():
        box = (np.array(edges) - np.tile(corner, 2)) * scale
        if (box[2:] > 0).all() and (box[:2] < sides * scale).all():
            draw_box(part, tuple(box), str(number), colors.get(str(number), NO_BEHAVIOR))
    return part
