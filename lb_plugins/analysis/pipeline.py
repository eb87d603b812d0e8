"""recording → detect → track → recognize → results, in a run folder that can be resumed."""

import logging
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from lb_plugins import __version__
from lb_plugins.analysis.annotate import write_annotated_video
from lb_plugins.analysis.doubt_pictures import doubt_pictures
from lb_plugins.analysis.following import follow_animals
from lb_plugins.analysis.journal import Journal
from lb_plugins.analysis.models import Models
from lb_plugins.analysis.provenance import describe_sources, fingerprint, versions
from lb_plugins.analysis.results import Observed, write_results
from lb_plugins.analysis.settings import Settings, When, parsed, part_of
from lb_plugins.analysis.trackers import create_tracker
from lb_plugins.analysis.watch import watch
from lb_plugins.detection.choosing import Weights, find_weights
from lb_plugins.errors import InputError
from lb_plugins.ethogram.behavior import recorded_stretches
from lb_plugins.formats.corrections import Corrections
from lb_plugins.formats.files import sha256
from lb_plugins.formats.pen import Pen, read_pen
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.folder import INFO, RELEASE, STILL, UNFINISHED, VIDEO, Run
from lb_plugins.runs.tables import ACTIONS, DETECTIONS, FRAMES, PICTURES
from lb_plugins.runs.writer import (
    fresh,
    note_request,
    publish,
    recover,
    require_same_run,
    store,
    writing,
)
from lb_plugins.times import Clock, date_time, time_zone
from lb_plugins.tracking.protocol import Tracker
from lb_plugins.video.pictures import as_jpeg
from lb_plugins.video.placing import place
from lb_plugins.video.recording import Recording
from lb_plugins.video.sources import find_videos

AnyPath = str | os.PathLike[str]
_CLIP = ("frame_size", "clip_length", "clip_seconds")
_log = logging.getLogger("lb_plugins")


def analyze(
    sources: AnyPath | Sequence[AnyPath],
    *,
    out: AnyPath,
    model: AnyPath | None = None,
    animals: int | None = None,
    fps: float = 5,
    pen: AnyPath | None = None,
    start: str | datetime | None = None,
    timezone: str | None = None,
    name_time: str | None = None,
    from_: When | None = None,
    to: When | None = None,
    tracker: str = "herdsort",
    reid: AnyPath | None = None,
    gallery: AnyPath | None = None,
    recognizer: AnyPath | None = None,
    recognize: str | None = None,
    classes: str | Sequence[str] | None = None,
    smooth: float = 2,
    device: str | None = None,
    imgsz: int | None = None,
    plain: bool = False,
    video: bool = False,
    progress: Progress = silent,
) -> Run:
    """Find who did what, when, and write it to the folder `out`. The same call resumes an unfinished run.

    Args:
        sources: One camera's video files, folders or patterns.
        out: The run folder: new, empty, or from the same call.
        model: Trained Ultralytics weights whose classes are behaviors, or a Hugging Face detection model
            by its name on the hub or its folder.
        animals: How many the pen holds. Estimated when left out.
        fps: Frames to analyze per second of video.
        pen: A pen file, with the outline, zones, floor, names and rules.
        start: The date and time of the first frame. By default, what the file's name says.
        timezone: Of the recorder's clock, such as "Europe/Berlin" or "UTC+1".
        name_time: How the files' names have their start, as for `strptime`, or "none" to ignore them.
        from_: Where to begin: time since the first frame, or a date and time.
        to: Where to stop.
        tracker: A name from `lb plugins`, or one of BoxMOT's.
        reid: ReID weights, to tell animals apart by their looks.
        gallery: A folder of example pictures per named animal. Needs `reid`.
        recognizer: A checkpoint of a clip recognizer, whose classes become a channel of their own.
        recognize: "animals" or "view". By default, what the recognizer was trained on.
        classes: The model's classes that are animals, as a list or separated by commas. By default all,
            but a model that also finds people or things needs them.
        smooth: In seconds. An interruption of a bout that lasts under half of this is absorbed.
        device: As Ultralytics takes it, such as "cpu" or "0".
        imgsz: The detector's image size. By default the one that it was trained at.
        plain: Run the detector as `yolo predict` does, in PyTorch and on every analyzed frame.
        video: Also write `annotated.mp4`.
        progress: Called with the stage, the seconds of video done, and the seconds expected.

    Raises:
        InputError: With the file or option at fault, and the cause.
    """
    names = [name.strip() for name in classes.split(",")] if isinstance(classes, str) else classes
    settings = Settings(
        animals, fps, tracker, list(names) if names else None, smooth, device, imgsz, recognize, plain
    )
    given = {"model": model, "reid": reid, "gallery": gallery, "recognizer": recognizer}
    paths = {name: Path(path).expanduser() if path else None for name, path in given.items()}
    if not model and (not recognizer or reid or animals or classes):
        raise InputError(
            "Give a detector's weights with --model. Only a --recognizer of the whole view needs none."
        )
    if gallery and not (reid and tracker == "herdsort"):
        raise InputError("A gallery needs ReID weights, given with --reid, and the tracker herdsort.")
    if recognize and not recognizer:
        raise InputError("--recognize needs a --recognizer.")
    files = find_videos(
        [Path(path) for path in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    )
    zone = parsed("--timezone", time_zone, str(timezone)) if timezone else None
    placed, clock = place(files, parsed("--start", date_time, str(start)) if start else None, zone, name_time)
    recording, folder = Recording(placed), Path(out).expanduser()
    layout = read_pen(Path(pen).expanduser(), recording.size) if pen else Pen()
    weights = find_weights(model) if model else None
    paths["model"] = weights.path if weights else None
    job = _Job(
        recording,
        clock,
        str(zone) if zone else None,
        part_of(clock, recording.length_s, from_, to),
        settings,
        paths,
        weights,
        layout,
    )
    request = job.request()
    recover(folder)
    request[RELEASE] = require_same_run(folder, request)

    if not (folder / INFO).exists():
        follower = create_tracker(tracker, settings.animals, {}, appearance=bool(reid))
        models = Models(weights, paths["reid"], paths["recognizer"], settings, recording.size)
        named = models.name_animals(follower, paths["gallery"]) if paths["gallery"] else {}
        layout.require_names(str(pen), models.behaviors, settings.animals)
        with writing(folder) as work:
            require_same_run(folder, request)  # Another process may have come first.
            if not (folder / INFO).exists():
                note_request(work, request)
                staged = fresh(work / "results")
                observed = job.observe(request, models, follower, named, work, staged, progress)
                write_results(staged, observed, layout, Corrections(), progress)
                publish(staged, folder)
    run, to_draw = Run(folder), video and not (folder / VIDEO).exists()
    for warning in [*run.info["warnings"], *run.kept]:
        _log.warning(warning)
    if to_draw or (folder / UNFINISHED).exists():
        with writing(folder) as work:
            if to_draw:
                write_annotated_video(run, recording, fresh(work / "results"), progress)
                publish(work / "results", folder)
    return run


@dataclass
class _Job:
    """An analysis whose options have been checked."""

    recording: Recording
    clock: Clock
    timezone: str | None
    part: tuple[float, float]
    settings: Settings
    paths: dict[str, Path | None]
    weights: Weights | None
    pen: Pen

    def request(self) -> dict[str, Any]:
        """All that decides the results."""
        return {
            "videos": fingerprint(self.recording),
            **{name: path and sha256(path) for name, path in self.paths.items()},
            **asdict(self.settings),
            "start": self.clock.start and self.clock.start.isoformat(),
            "timezone": self.timezone,
            "from_s": self.part[0],
            "to_s": self.part[1] if math.isfinite(self.part[1]) else None,
            "pen": self.pen.model_dump(),
            RELEASE: __version__,
        }

    def observe(
        self,
        request: dict[str, Any],
        models: Models,
        tracker: Tracker,
        named: dict[int, str],
        work: Path,
        staged: Path,
        progress: Progress,
    ) -> Observed:
        """Do all that needs the video, and write to `staged` the files that only this can give."""
        recording, (from_s, to_s) = self.recording, self.part

        def stage(name: str) -> Callable[[float], None]:
            return lambda time_s: progress(name, time_s - from_s, min(to_s, recording.length_s) - from_s)

        behaviors = models.behaviors.get("detector", [])
        journal = Journal(work, behaviors)
        sights = watch(recording, self.part, self.settings, models, journal, stage("Analyzing"))
        followed = follow_animals(sights, tracker, named, self.pen, behaviors, work, staged)
        journal.save()
        frames, actions = store(journal.frames.scan(), staged / FRAMES).collect(), None
        store(journal.detections.scan(), staged / DETECTIONS)
        if models.network:
            from lb_plugins.analysis.recognize import recognize

            tracks = followed.tracks if models.subject == "animals" else None
            found = recognize(
                models.network, recording, recorded_stretches(frames), tracks, work, stage("Recognizing")
            )
            actions = store(found, staged / ACTIONS)
        still = as_jpeg(next(recording.pictures_at([frames["time_s"][0]])))
        (staged / STILL).write_bytes(still)
        pictures = store(doubt_pictures(followed, frames, recording).lazy(), staged / PICTURES).collect()
        files: dict[str, Any] = {
            name: path and {"path": str(path.absolute()), "sha256": request[name]}
            for name, path in self.paths.items()
        }
        if self.weights:
            files["model"] |= self.weights.origin()
        if models.network:
            files["recognizer"] |= {name: getattr(models.network.spec, name) for name in _CLIP}
        used = {
            "image_size": models.detector and models.detector.image_size,
            "runtime": models.detector and models.detector.runtime,
            "recognize": models.subject,
        }
        info = {
            "from_s": from_s,
            "to_s": frames["end_s"][-1],
            "start": request["start"],
            "timezone": self.timezone,
            "size": recording.size,
            "behaviors": models.behaviors,
            "sources": describe_sources(recording, frames),
            **files,
            "settings": asdict(self.settings) | used,
            "versions": versions(bool(self.weights and self.weights.needs_transformers)),
            "request": request,
        }
        return Observed(info, frames, followed, actions, still, pictures)
