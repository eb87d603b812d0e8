"""Runs the detector over a recording, from where the journal ends. Decoding goes on while it works."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cache, partial
from itertools import chain, islice, pairwise
from typing import Any, TypeVar

import numpy as np

from lb_plugins.analysis.following import Sight
from lb_plugins.analysis.journal import Entry, Journal
from lb_plugins.analysis.models import Models
from lb_plugins.analysis.settings import Settings
from lb_plugins.detection.stillness import LONGEST_REUSE_S, agree, stand_ins
from lb_plugins.errors import InputError
from lb_plugins.tracking.hindsight import PICTURES_AHEAD
from lb_plugins.video.clock import Timed
from lb_plugins.video.reader import Pending
from lb_plugins.video.recording import Recording

BATCH = 5  # The journal saves whole batches, since a frame's result may depend on its company.
Batch = Sequence[tuple[int, Timed[Pending]]]
Found = dict[int, np.ndarray]  # The rows of those frames of a batch that were looked at.
Result = TypeVar("Result")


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
    for batch, found in _detected(recording.frames(settings.fps, reached_s, to_s), models, reuse_s):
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


def _detected(
    frames: Iterator[tuple[int, Timed[Pending]]], models: Models, reuse_s: float
) -> Iterator[tuple[Batch, list[Entry]]]:
    """A still frame takes the detections from before it, but only if those after it agree."""
    detector = models.detector
    takes, workers = (detector.takes, detector.workers) if detector else (None, 1)

    def look(batch: Batch) -> tuple[Batch, Found]:
        if not detector:
            return batch, {index: np.zeros((0, 6)) for index in range(len(batch))}
        times, pictures = zip(*((own.time_s, own.picture(takes)) for _, own in batch), strict=True)
        wanted = sorted(set(stand_ins(times, pictures, reuse_s))) if reuse_s else range(len(batch))
        return batch, dict(zip(wanted, models.detect([pictures[index] for index in wanted]), strict=True))

    def look_between(pair: tuple[tuple[Batch, Found], tuple[Batch, Found]]) -> tuple[Batch, list[Entry]]:
        (batch, found), (_, coming) = pair
        ends = [*found.items(), (len(batch), coming.get(0))]
        wanted = [
            index
            for (first, before), (last, after) in pairwise(ends)
            if last - first > 1 and (before is None or after is None or not agree(before, after))
            for index in range(first + 1, last)
        ]
        rows = models.detect([batch[index][1].picture(takes) for index in wanted]) if wanted else []
        found, entries = found | dict(zip(wanted, rows, strict=True)), list[Entry]()
        for index, (file, frame) in enumerate(batch):
            entries.append(Entry(*frame[:2], file, found[index] if index in found else entries[-1].rows))
        return batch, entries

    with ThreadPoolExecutor(workers, "lb-detect") as pool:
        looked = _ahead(pool, look, iter(lambda: list(islice(frames, BATCH)), []), workers + 1)
        yield from _ahead(pool, look_between, pairwise(chain(looked, [([], {})])), workers + 1)


def _ahead(
    pool: Executor, work: Callable[[Any], Result], items: Iterable[Any], most: int
) -> Iterator[Result]:
    """As `pool.map`, but takes at most that many items ahead of the results."""
    running = deque[Future[Result]]()
    for item in items:
        running.append(pool.submit(work, item))
        if len(running) > most:
            yield running.popleft().result()
    yield from (future.result() for future in running)


def _embed(
    encoder: Callable[..., np.ndarray], picture: Pending, entry: Entry, rows: np.ndarray
) -> np.ndarray:
    return encoder(picture(), entry.detections.boxes[rows])
