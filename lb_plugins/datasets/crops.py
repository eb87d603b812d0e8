"""Pictures of single animals, from the three places that a farm may have them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from lb_plugins.boxes import EDGES, covered_share
from lb_plugins.datasets.sampling import spread
from lb_plugins.errors import InputError
from lb_plugins.formats.corrections import Corrections
from lb_plugins.formats.mot import MOT_COLUMNS, read_rows
from lb_plugins.runs.folder import Run
from lb_plugins.tracking.identity import longest_sure_stretches
from lb_plugins.video.pictures import pictures_by_animal, read_picture
from lb_plugins.video.reader import Video
from lb_plugins.video.recording import Recording

Crops = Iterator[tuple[str, np.ndarray]]
"""Each animal's name with a BGR picture of it; an animal's pictures come in order of time."""

MOST_COVER = 0.25
LEAST_SCORE = 0.5


def from_folders(folder: Path, most: int) -> Crops:
    for name, paths in pictures_by_animal(folder).items():
        for index in spread(len(paths), most):
            yield name, read_picture(paths[index])


def from_labels(video: Path, labels: Path, columns: Sequence[str] | None, most: int) -> Crops:
    """MOT ground truth, whose frames count from 1; or with `columns` DarkLabel's, which count from 0."""
    rows = list(read_rows(labels, columns or MOT_COLUMNS))
    first, seen = 0 if columns else 1, dict[tuple[int, int], int]()
    for row in rows:
        if row.frame < first:
            raise InputError(
                f"{labels}, line {row.line}: MOT frames count from 1. For DarkLabel, give --columns."
            )
        if row.id < 0:
            raise InputError(f"{labels}, line {row.line} has no identity. Give labels, not detections.")
        if row.score != 0 and (line := seen.setdefault((row.frame, row.id), row.line)) != row.line:
            raise InputError(
                f"{labels}, lines {line} and {row.line}: frame {row.frame} has the id {row.id} twice. "
                "Give each animal an id of its own."
            )
    table = pl.DataFrame(
        [(row.frame - first, row.id, *row.box, row.score != 0) for row in rows],
        ["at", "animal", *EDGES, "usable"],
        orient="row",
    )
    wanted = _choose(table, most)
    yield from _cut(Video(video).numbered_frames(set(wanted["at"])), wanted, f"{labels} does not fit {video}")


def from_run(run: Run, most: int) -> Crops:
    """From one stretch per animal in which its identity was never in doubt, nor corrected."""
    if not run.info["identity_holds_s"]:
        raise InputError(f"{run.folder} does not say how sure its identities are. Analyze with herdsort.")
    swaps = [
        (float(swap.time), *swap.animals)
        for swap in Corrections.model_validate(run.info["corrections"]).swaps
    ]
    doubts = run.doubts.select("time_s", "animal", "other")
    doubts = pl.concat([doubts, pl.DataFrame(swaps, doubts.schema, orient="row")])
    stretches = longest_sure_stretches(doubts, run.info["animals"], run.info["from_s"], run.info["to_s"])
    table = (
        run.tracks.filter(pl.col("time_s").is_between(stretches["start_s"].min(), stretches["end_s"].max()))
        .drop("end_s")
        .join(stretches.lazy(), left_on="tracked_as", right_on="animal")  # As the doubts number them.
        .with_columns(
            at="time_s",
            usable=pl.col("time_s").is_between("start_s", "end_s") & (pl.col("confidence") >= LEAST_SCORE),
        )
        .collect()
    )
    wanted = _choose(table, most)
    times = wanted["at"].unique().sort()
    frames = zip(times, Recording.of_run(run.info).pictures_at(times), strict=True)
    yield from _cut(frames, wanted, f"The video has changed since {run.folder} was made")


def _choose(table: pl.DataFrame, most: int) -> pl.DataFrame:
    """Each animal's boxes that others do not cover, spread over time."""
    usable = table.filter("usable").sort("at")
    offered = usable.filter(
        pl.int_range(pl.len()).over("animal") % (pl.len().over("animal") // (8 * most) + 1) == 0
    )
    clear = [
        frame.filter(covered_share(frame.select(EDGES).to_numpy()) <= MOST_COVER)
        for frame in table.filter(pl.col("at").is_in(offered["at"].implode())).partition_by("at")
    ]
    animals = pl.concat([table.clear(), *clear]).filter("usable").sort("at").partition_by("animal")
    return pl.concat([table.clear(), *(own[spread(len(own), most)] for own in animals)])


def _cut(frames: Iterator[tuple[float, np.ndarray]], wanted: pl.DataFrame, mismatch: str) -> Crops:
    boxes = wanted.select("at", "animal", *EDGES).rows_by_key("at")
    for at, image in frames:
        for animal, *box in boxes.pop(at, ()):
            x1, y1, x2, y2 = np.clip(box, 0, image.shape[1::-1] * 2).round().astype(int)
            if x2 - x1 < 2 or y2 - y1 < 2:
                raise InputError(
                    f"{mismatch}: a box of animal {animal} is outside the picture, or has no size."
                )
            yield str(animal), image[y1:y2, x1:x2]
        if not boxes:
            return
    if boxes:
        raise InputError(f"{mismatch}: there are boxes for frames that the video does not have.")
