"""Runs the detector over a recording, from where the journal ends."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from lb_plugins.analysis.following import Sight
from lb_plugins.analysis.journal import Entry, Journal
from lb_plugins.analysis.models import Models
from lb_plugins.errors import InputError
from lb_plugins.tracking.hindsight import PICTURES_AHEAD
from lb_plugins.video.recording import Recording

BATCH = 4  # The journal saves whole batches, since a detector's last digits depend on a frame's company.


def watch(
    recording: Recording,
    part: tuple[float, float],
    fps: float,
    models: Models,
    journal: Journal,
    progress: Callable[[float], None],
) -> Iterator[Sight]:
    """Every frame between two times, with the means to embed its detections if there is a ReID network."""
    (reached_s, to_s), encoder = part, models.encoder
    for entry in journal.replay():
        reached_s = entry.end_s
        progress(reached_s)
        yield entry, entry.recall if encoder else None
    in_use = BATCH * (PICTURES_AHEAD // BATCH + 1) if encoder else 0
    frames = recording.frames(fps, reached_s, to_s)
    while batch := list(islice(frames, BATCH)):
        pictures = [frame.picture() if models.detector else np.empty(0) for _, frame in batch]
        found = [
            Entry(frame.time_s, frame.end_s, file, rows)
            for (file, frame), rows in zip(batch, models.detect(pictures), strict=True)
        ]
        for entry, picture in zip(found, pictures, strict=True):
            yield entry, entry.noting(encoder.on(picture, entry.detections.boxes)) if encoder else None
        journal.add(found, in_use)
        reached_s = found[-1].end_s
        progress(reached_s)
    if reached_s == part[0]:
        raise InputError("The recording has no picture between --from and --to.")
