"""video → detect → track → behavior → run folder."""

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import polars as pl

from lb_plugins.analysis.annotate import write_annotated_video
from lb_plugins.analysis.provenance import describe_model, describe_source, versions
from lb_plugins.analysis.quality import warnings
from lb_plugins.analysis.reidentification import load_encoder, name_animals
from lb_plugins.analysis.settings import Settings
from lb_plugins.analysis.trackers import create_tracker
from lb_plugins.analysis.watch import Progress, Watch
from lb_plugins.boxes import EDGES
from lb_plugins.detection.detector import Detector
from lb_plugins.errors import InputError
from lb_plugins.ethogram.behavior import UNOBSERVED, label_frames
from lb_plugins.ethogram.bouts import add_unobserved, find_bouts
from lb_plugins.ethogram.budget import time_budget
from lb_plugins.report.page import write_report
from lb_plugins.runs.folder import Run
from lb_plugins.runs.tables import SCHEMAS
from lb_plugins.runs.writer import RunWriter, require_empty
from lb_plugins.tracking.hindsight import Window, follow
from lb_plugins.tracking.identity import IdentityLedger
from lb_plugins.video.reader import Video

AnyPath = str | os.PathLike[str]
CHANNEL = "detector"


def analyze(
    sources: AnyPath | Sequence[AnyPath],
    *,
    model: AnyPath,
    out: AnyPath,
    animals: int | None = None,
    fps: float = 5,
    tracker: str = "herdsort",
    reid: AnyPath | None = None,
    gallery: AnyPath | None = None,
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
        tracker: A name from `lb plugins`, or one of BoxMOT's.
        reid: ReID weights, to tell animals apart by their looks.
        gallery: A folder of example pictures per named animal. Needs `reid`.
        classes: The model's classes that are animals, as a list or separated by commas. All by default.
        smooth: In seconds. An interruption of a bout that lasts under half of this is absorbed.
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
    source, weights, folder = (Path(path).expanduser() for path in (paths[0], model, out))
    require_empty(folder)
    recording = Video(source)
    follower = create_tracker(tracker, settings.animals, {}, appearance=bool(reid))
    with RunWriter(folder) as writer:
        detector = Detector(weights, settings.classes, settings.device, settings.image_size)
        behaviors = list(dict.fromkeys(detector.names.values()))
        if UNOBSERVED in behaviors:
            raise InputError(f"{model} has a class named {UNOBSERVED!r}, which is reserved. Rename it.")
        encoder = load_encoder(Path(reid).expanduser(), detector.device) if reid else None
        named = name_animals(follower, encoder, Path(gallery).expanduser()) if gallery else {}
        watch, ledger, parts = Watch(recording, detector, encoder), IdentityLedger(named), []
        for window in follow(watch.moments(settings.fps, progress), follower, ledger):
            tracks, bouts = _label(window, detector.names, settings.smooth_s)
            writer.add_tracks(tracks)
            parts.append(bouts)

        bouts = pl.concat(parts)
        everyone = sorted({*bouts["animal"], *named, *range(1, (settings.animals or 0) + 1)})
        bouts = add_unobserved(bouts, watch.recorded, everyone, CHANNEL)
        holds_s = ledger.holds_s(watch.span_s)
        recognized = {animal: name for animal, name in named.items() if holds_s.get(animal)}
        info = {
            **watch.coverage(),
            "animals": len(everyone),
            "most_in_view": watch.census.animals,
            "names": recognized,
            "not_recognized": [name for animal, name in named.items() if animal not in recognized],
            "identity_holds_s": holds_s,
            "behaviors": {CHANNEL: behaviors},
            "sources": [describe_source(recording, watch.span_s)],
            "model": describe_model(weights),
            "reid": describe_model(Path(reid).expanduser()) if reid else None,
            "settings": asdict(settings) | {"image_size": detector.image_size},
            "versions": versions(),
        }
        doubts = pl.DataFrame(ledger.doubts, SCHEMAS["doubts.csv"], orient="row")
        name = pl.col("animal").replace_strict(recognized, default=None, return_dtype=pl.String)
        tables = {
            "bouts.csv": bouts.with_columns(name=name),
            "budget.csv": time_budget(bouts, behaviors).with_columns(name=name),
            "doubts.csv": doubts,
        }
        run = writer.finish(info | {"warnings": list(warnings(info, bouts))}, tables)
    for warning in run.info["warnings"]:
        logging.getLogger("lb_plugins").warning(warning)
    write_report(run)
    if video:
        write_annotated_video(run, recording, lambda done_s: progress("Drawing", done_s, run.info["span_s"]))
    return run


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
