"""video → detect → track → behavior → run folder."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice, pairwise
from pathlib import Path

import polars as pl

from lb_plugins.analysis.annotate import write_annotated_video
from lb_plugins.analysis.provenance import describe_model, describe_source, versions
from lb_plugins.analysis.settings import Settings
from lb_plugins.boxes import EDGES
from lb_plugins.detection.detector import Detector
from lb_plugins.errors import InputError
from lb_plugins.ethogram.behavior import UNOBSERVED, label_frames
from lb_plugins.ethogram.bouts import add_unobserved, find_bouts
from lb_plugins.ethogram.budget import time_budget
from lb_plugins.plugins.registry import installed
from lb_plugins.report.page import write_report
from lb_plugins.runs.folder import Run
from lb_plugins.runs.tables import SCHEMAS
from lb_plugins.runs.writer import RunWriter, require_empty
from lb_plugins.tracking.hindsight import Moment, Window, follow
from lb_plugins.tracking.identity import IdentityLedger
from lb_plugins.video.reader import Video

AnyPath = str | os.PathLike[str]
Progress = Callable[[str, float, float | None], None]
CHANNEL = "detector"
BATCH = 4


def analyze(
    sources: AnyPath | Sequence[AnyPath],
    *,
    model: AnyPath,
    out: AnyPath,
    animals: int | None = None,
    fps: float = 5,
    tracker: str = "herdsort",
    classes: str | Sequence[str] | None = None,
    smooth: float = 2,
    device: str | None = None,
    imgsz: int | None = None,
    video: bool = False,
    progress: Progress = lambda stage, done_s, total_s: None,
) -> Run:
    """Find who did what, when, and write it to the new folder `out`.

    Args:
        sources: One video file.
        model: Trained Ultralytics weights whose classes are behaviors.
        out: The run folder, which must be new or empty.
        animals: How many the pen holds. Estimated when left out.
        fps: Frames to analyze per second of video.
        tracker: A name from `lb plugins`.
        classes: The model's classes that are animals, as a list or separated by commas. All by default.
        smooth: Seconds over which behavior is put to the vote. Bouts under half of this are absorbed.
        device: As Ultralytics takes it, such as "cpu" or "0".
        imgsz: The detector's image size. By default the one that it was trained at.
        video: Also write `annotated.mp4`.
        progress: Called with the stage, the seconds of video done, and the seconds expected.

    Raises:
        InputError: With the file or option at fault, and the cause.
    """
    paths = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if len(paths) != 1:
        raise InputError(f"Give one video file per run, not {len(paths)}.")
    names = [name.strip() for name in classes.split(",")] if isinstance(classes, str) else classes
    settings = Settings(animals, fps, tracker, list(names) if names else None, smooth, device, imgsz)
    require_empty(Path(out))
    recording = Video(Path(paths[0]))
    follower = installed().find("tracker", tracker).load()(animals=animals)
    with RunWriter(Path(out)) as writer:
        detector = Detector(Path(model), settings.classes, device, imgsz)
        behaviors = list(dict.fromkeys(detector.names.values()))
        if UNOBSERVED in behaviors:
            raise InputError(f"{model} has a class named {UNOBSERVED!r}, which is reserved. Rename it.")
        ledger, parts = IdentityLedger(), []
        recorded: list[tuple[float, float]] = []
        for window in follow(_detect(recording, detector, fps, recorded, progress), follower, ledger):
            tracks, bouts = _label(window, detector.names, smooth)
            writer.add_tracks(tracks)
            parts.append(bouts)

        bouts = pl.concat(parts)
        everyone = sorted({*bouts["animal"], *range(1, (animals or 0) + 1)})
        bouts = add_unobserved(bouts, recorded, everyone, CHANNEL)
        info = {
            "observed_s": round(sum(end - start for start, end in recorded), 6),
            "span_s": recorded[-1][1],
            "gaps_s": [[before[1], after[0]] for before, after in pairwise(recorded)],
            "animals": len(everyone),
            "behaviors": {CHANNEL: behaviors},
            "sources": [describe_source(recording, recorded[-1][1])],
            "model": describe_model(Path(model)),
            "settings": asdict(settings) | {"image_size": detector.image_size},
            "versions": versions(),
        }
        info["warnings"] = _warnings(recording, recorded, bouts)
        doubts = pl.DataFrame(ledger.doubts, SCHEMAS["doubts.csv"], orient="row")
        tables = {"bouts.csv": bouts, "budget.csv": time_budget(bouts, behaviors), "doubts.csv": doubts}
        run = writer.finish(info, tables)
    for warning in run.info["warnings"]:
        logging.getLogger("lb_plugins").warning(warning)
    write_report(run)
    if video:
        write_annotated_video(run, recording, lambda done_s: progress("Drawing", done_s, run.info["span_s"]))
    return run


def _detect(
    recording: Video, detector: Detector, fps: float, recorded: list[tuple[float, float]], progress: Progress
) -> Iterator[Moment]:
    """Also extends `recorded`, the stretches of time that have pictures."""
    frames = enumerate(recording.frames(fps))
    while batch := list(islice(frames, BATCH)):
        for (number, frame), found in zip(
            batch, detector([frame.picture for _, frame in batch]), strict=True
        ):
            start_s = recorded.pop()[0] if recorded and recorded[-1][1] == frame.time_s else frame.time_s
            recorded.append((start_s, frame.end_s))
            yield Moment(number, frame.time_s, frame.end_s, found)
        progress("Analyzing", recorded[-1][1], recording.expected_s)


def _label(window: Window, names: dict[int, str], smooth_s: float) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The window's own rows of `tracks.parquet`, and its bouts."""
    tracks = window.tracks.with_columns(
        detected_as=pl.col("class").replace_strict(names, return_dtype=pl.String)
    )
    sightings = tracks.filter(~pl.col("interpolated")).rename({"detected_as": "behavior"})
    labelled = label_frames(window.frames, sightings, smooth_s).filter("core")
    rows = tracks.join(labelled, on=["frame", "animal"]).sort("frame", "animal")
    return rows.select(
        "time_s",
        "animal",
        pl.col(EDGES).cast(pl.Float32),
        "behavior",
        pl.col("confidence", "identity_confidence").cast(pl.Float32),
        "detected_as",
        "interpolated",
    ), find_bouts(labelled, CHANNEL)


def _warnings(recording: Video, recorded: list[tuple[float, float]], bouts: pl.DataFrame) -> list[str]:
    warnings = []
    span_s = recorded[-1][1]
    if recording.expected_s and recording.expected_s > span_s + 1:
        warnings.append(
            f"{recording.path.name} ends early: {span_s:.1f} s were decoded of the "
            f"{recording.expected_s:.1f} s that its header claims."
        )
    if len(recorded) > 1:
        missing_s = span_s - sum(end - start for start, end in recorded)
        warnings.append(f"{missing_s:.1f} s of the video are missing or damaged, and belong to no behavior.")
    seen = bouts.filter(pl.col("behavior") != UNOBSERVED)["animal"].n_unique()
    if not seen:
        warnings.append("No animal was found. Check that the model was trained for this camera and species.")
    elif seen < bouts["animal"].n_unique():
        warnings.append(f"Only {seen} of the {bouts['animal'].n_unique()} animals were ever seen.")
    return warnings
