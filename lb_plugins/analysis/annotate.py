"""The annotated video: the analyzed frames, with each animal's number and behavior."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lb_plugins.analysis.channels import ZONE
from lb_plugins.boxes import EDGES
from lb_plugins.colors import NO_BEHAVIOR, behavior_colors
from lb_plugins.ethogram.behavior import UNOBSERVED
from lb_plugins.ethogram.bouts import Lookup
from lb_plugins.progress import Progress
from lb_plugins.runs.folder import VIDEO, Run
from lb_plugins.video.drawing import draw_box
from lb_plugins.video.recording import Recording
from lb_plugins.video.writer import write_video

_LOADED_S = 600


def write_annotated_video(run: Run, recording: Recording, folder: Path, progress: Progress) -> None:
    """Decode the recording again, now that the tracks are final."""
    info, fps = run.info, run.info["settings"]["fps"]
    channels = [channel for channel in info["behaviors"] if not channel.startswith(ZONE)]
    colors = {channel: behavior_colors(info["behaviors"][channel]) for channel in channels}
    doing = {channel: Lookup.of_behavior(run.bouts, channel) for channel in channels}
    of_view = doing.pop("recognizer") if info["settings"]["recognize"] == "view" else None

    def load(from_s: float) -> dict[float, Any]:
        rows = run.tracks.filter(pl.col("time_s").is_between(from_s, from_s + _LOADED_S)).collect()
        behaviors = (at(rows["animal"], rows["time_s"]).alias(channel) for channel, at in doing.items())
        return rows.select("time_s", "animal", "tracked_as", *EDGES, *behaviors).rows_by_key("time_s")

    def frames() -> Iterator[tuple[float, np.ndarray]]:
        until_s, rows = 0.0, {}
        for _, (time_s, end_s, picture) in recording.frames(fps, info["from_s"], info["to_s"]):
            image = picture()
            if time_s >= until_s:
                until_s, rows = time_s + _LOADED_S, load(time_s)
            if of_view:
                (action,) = of_view(pl.Series([0]), pl.Series([time_s]))
                draw_box(
                    image, (0, 0, *recording.size), action, colors["recognizer"].get(action, NO_BEHAVIOR)
                )
            for animal, tracked_as, *rest in rows.get(time_s, ()):
                who = info["names"].get(str(animal), str(animal)) + f" [{tracked_as}]" * (
                    tracked_as != animal
                )
                what = ", ".join(dict.fromkeys(name for name in rest[4:] if name != UNOBSERVED)) or UNOBSERVED
                draw_box(
                    image, tuple(rest[:4]), f"{who} {what}", colors["detector"].get(rest[4], NO_BEHAVIOR)
                )
            yield time_s - info["from_s"], image
            progress("Drawing", end_s - info["from_s"], info["span_s"])

    write_video(folder / VIDEO, frames(), recording.size, fps)
