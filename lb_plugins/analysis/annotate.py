"""The annotated video: the analyzed frames, with each animal's number and behavior."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from lb_plugins.boxes import EDGES
from lb_plugins.colors import NO_BEHAVIOR, behavior_colors
from lb_plugins.runs.folder import VIDEO, Run
from lb_plugins.video.drawing import draw_box
from lb_plugins.video.reader import Video
from lb_plugins.video.writer import write_video

_LOADED_S = 600


def write_annotated_video(run: Run, recording: Video, progress: Callable[[float], None]) -> None:
    """Decode the recording again, now that the tracks are final."""
    colors = behavior_colors(run.info["behaviors"]["detector"])
    fps = run.info["settings"]["fps"]

    def frames() -> Iterator[tuple[float, np.ndarray]]:
        until_s, rows = 0.0, {}
        for time_s, end_s, image in recording.frames(fps):
            if time_s >= until_s:
                until_s = time_s + _LOADED_S
                tracks = run.tracks.filter(pl.col("time_s").is_between(time_s, until_s))
                rows = tracks.select("time_s", "animal", "behavior", *EDGES).collect().rows_by_key("time_s")
            for animal, behavior, *box in rows.get(time_s, ()):
                draw_box(image, tuple(box), f"{animal} {behavior}", colors.get(behavior, NO_BEHAVIOR))
            yield time_s, image
            progress(end_s)

    write_video(run.folder / VIDEO, frames(), recording.size, fps)
