"""`lb report`: a run's results again, from what it stored, under another pen file or with corrections."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from lb_plugins.analysis.annotate import write_annotated_video
from lb_plugins.analysis.doubt_pictures import doubt_pictures
from lb_plugins.analysis.following import Followed, Sight, follow_animals
from lb_plugins.analysis.journal import entries
from lb_plugins.analysis.results import Observed, numbers_of, write_results
from lb_plugins.analysis.reviewing import reviewed
from lb_plugins.analysis.trackers import create_tracker
from lb_plugins.errors import InputError
from lb_plugins.formats.corrections import Corrections, read_corrections, require_known
from lb_plugins.formats.pen import Pen, read_pen
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.folder import STILL, VIDEO, Run
from lb_plugins.runs.tables import ACTIONS, DETECTIONS, IDENTITY, PICTURES
from lb_plugins.runs.writer import fresh, publish, recover, store, writing
from lb_plugins.video.recording import Recording

_OUTDATED = ".video-outdated"  # Stays until it has been drawn again.
_log = logging.getLogger("lb_plugins")


def revise(
    folder: str | os.PathLike[str],
    *,
    pen: str | os.PathLike[str] | None = None,
    corrections: str | os.PathLike[str] | None = None,
    video: bool | None = None,
    progress: Progress = silent,
) -> Run:
    """Write the tables and report anew. A pen file or corrections replace the run's, which otherwise stay.

    `video` says whether to draw `annotated.mp4`. By default it is drawn if the run's is now out of date.
    """
    run = Run(Path(folder).expanduser())
    recover(run.folder)
    info = run.info
    before, fixed_before = Pen.model_validate(info["pen"]), Corrections.model_validate(info["corrections"])
    layout = read_pen(Path(pen).expanduser(), info["size"]) if pen else before
    fixes = fixed_before
    if corrections:
        fixes = read_corrections(Path(corrections).expanduser(), run.clock, info["from_s"], info["to_s"])
    models = {
        name: info["behaviors"][name] for name in ("detector", "recognizer") if name in info["behaviors"]
    }
    layout.require_names(str(pen), models, info["settings"]["animals"])
    outlines = [own.outline and (own.outline, own.position) for own in (before, layout)]
    if again := outlines[0] != outlines[1]:
        if info["reid"] or info["settings"]["recognize"] == "animals":
            raise InputError(
                f"{pen}: outline: it is not the run's, and tracking anew needs the video where ReID or a "
                "recognizer of animals was used. Analyze again, into a new folder."
            )
        if fixes != Corrections() or (before.names and layout.names):
            raise InputError(
                f"{pen}: outline: a new one renumbers the animals, which would spoil names and swaps. "
                "Apply it first without `names`, and with an empty corrections file."
            )
    recording = Recording.of_run(info) if video else None
    with writing(run.folder) as work:
        if Run(run.folder).info != info:
            raise InputError(f"Another process has just changed {run.folder}. Give the command again.")
        staged = fresh(work / "results")
        if again:
            followed = _track_again(run, layout, work, staged, progress)
            footage = recording or _recording_if_there(run, "The doubtful moments get no pictures")
            pictures = doubt_pictures(followed, run.frames, footage)
            store(pictures.lazy(), staged / PICTURES)
        else:
            followed = Followed(run.tracks, run.doubts, info["tracking"])
            pictures = run.scan(PICTURES).collect()
            if fixes.settled() or fixed_before.settled():
                followed = reviewed(followed, run.scan(IDENTITY), fixes, info["to_s"])
        require_known(fixes, str(corrections), numbers_of(info, followed))
        actions = run.scan(ACTIONS) if info["recognizer"] else None
        observed = Observed(info, run.frames, followed, actions, (run.folder / STILL).read_bytes(), pictures)
        write_results(staged, observed, layout, fixes, progress)
        if (run.folder / VIDEO).exists() and (layout, fixes) != (before, fixed_before):
            (staged / _OUTDATED).touch()
        run = publish(staged, run.folder)
        if video is None and (run.folder / VIDEO).exists() and (run.folder / _OUTDATED).exists():
            recording = _recording_if_there(run, f"{VIDEO} still shows the run as it was")
        if recording:
            write_annotated_video(run, recording, fresh(staged), progress)
            publish(staged, run.folder)
            (run.folder / _OUTDATED).unlink(missing_ok=True)
    for warning in run.info["warnings"]:
        _log.warning(warning)
    return run


def _track_again(run: Run, pen: Pen, work: Path, staged: Path, progress: Progress) -> Followed:
    info, behaviors = run.info, run.info["behaviors"]["detector"]

    def sights() -> Iterator[Sight]:
        for entry in entries(run.frames, run.scan(DETECTIONS), behaviors):
            progress("Tracking", entry.end_s - info["from_s"], info["span_s"])
            yield entry, None

    tracker = create_tracker(info["settings"]["tracker"], info["settings"]["animals"], {})
    return follow_animals(sights(), tracker, {}, pen, behaviors, work, staged)


def _recording_if_there(run: Run, otherwise: str) -> Recording | None:
    try:
        return Recording.of_run(run.info)
    except InputError as error:
        _log.warning(f"{otherwise}: {error}")
        return None
