"""Runs the detector over a recording, from where the journal ends. Decoding goes on while it works."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from itertools import islice

import numpy as np

from lb_plugins.analysis.following import Sight
from lb_plugins.analysis.journal import Entry, Journal
from lb_plugins.analysis.models import Models
from lb_plugins.analysis.settings import Settings
from lb_plugins.detection.stillness import LONGEST_REUSE_S, stand_ins
from lb_plugins.errors import InputError
from lb_plugins.tracking.hindsight import PICTURES_AHEAD
from lb_plugins.video.clock import Timed
from lb_plugins.video.reader import Pending
from lb_plugins.video.recording import Recording

BATCH = 5  # The journal saves whole batches, since a frame's result may depend on its company.
Batch = Sequence[tuple[int, Timed[Pending]]]


def watch(
    recording: Recording,
    part: tuple[float, float],
    settings: Settings,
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
    reuse_s = 0 if settings.plain else min(LONGEST_REUSE_S, settings.smooth_s / 2)
    frames, workers = (
        recording.frames(settings.fps, reached_s, to_s),
        models.detector.workers if models.detector else 1,
    )
    for batch, found in _overlapped(partial(_detect, models, reuse_s), frames, workers):
        for entry, (_, frame) in zip(found, batch, strict=True):
            yield (
                entry,
                entry.noting(partial(_embed, encoder, cache(frame.picture), entry)) if encoder else None,
            )
        journal.add(found, in_use)
        reached_s = found[-1].end_s
        progress(reached_s)
    if reached_s == part[0]:
        raise InputError("The recording has no picture between --from and --to.")


def _overlapped(
    detect: Callable[[Batch], list[Entry]], frames: Iterator[tuple[int, Timed[Pending]]], workers: int
) -> Iterator[tuple[Batch, list[Entry]]]:
    running = deque[tuple[Batch, Future[list[Entry]]]]()
    with ThreadPoolExecutor(workers, "lb-detect") as pool:
        while (batch := list(islice(frames, BATCH))) or running:
            if batch:
                running.append((batch, pool.submit(detect, batch)))
            if not batch or len(running) > workers + 1:
                done, result = running.popleft()
                yield done, result.result()


def _detect(models: Models, reuse_s: float, batch: Batch) -> list[Entry]:
    rows, sources = {0: np.zeros((0, 6))}, [0] * len(batch)
    if models.detector:
        times, pictures = zip(
            *((own.time_s, own.picture(models.detector.takes)) for _, own in batch), strict=True
        )
        sources = stand_ins(times, pictures, reuse_s) if reuse_s else list(range(len(batch)))
        wanted = sorted(set(sources))
        rows = dict(zip(wanted, models.detect([pictures[index] for index in wanted]), strict=True))
    return [
        Entry(*frame[:2], file, rows[source]) for (file, frame), source in zip(batch, sources, strict=True)
    ]


def _embed(
    encoder: Callable[..., np.ndarray], picture: Pending, entry: Entry, rows: np.ndarray
) -> np.ndarray:
    return encoder(picture(), entry.detections.boxes[rows])
