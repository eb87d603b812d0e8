"""Deep SORT with the paper's secondary IoU matching and extreme-ID rule."""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from lb_plugins.boxes import Detections, iou
from lb_plugins.errors import require_number
from lb_plugins.tracking.extremeid import kalman
from lb_plugins.tracking.protocol import Embed, Sightings

COSINE_GATE = 0.2
MAHALANOBIS_GATE = 9.4877
FIRST_IOU, SECONDARY_IOU = 0.3, 0.1
HITS_TO_CONFIRM = 3
EMBEDDINGS_KEPT = 100
FRAMES_COUNTED = 5


@dataclass
class Track:
    """Tentative while `identity` is 0."""

    last_box: np.ndarray
    row: int
    identity: int = 0
    hits: int = 0
    misses: int = 0
    embeddings: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=EMBEDDINGS_KEPT))


class ExtremeId:
    """The paper's tracker, which counts in frames. With both additions off it is the Deep SORT baseline.

    Args:
        animals: Caps the extreme ID.
        secondary_iou: Match confirmed tracks of any age by IoU, after the usual two stages.
        extreme_id: Confirm a track only while there are fewer than the recent mean of detections,
            and give it the smallest free identity.
        max_age: Frames that a confirmed track outlives its last match.
        min_score: Weaker detections are ignored.
    """

    def __init__(
        self,
        animals: int | None = None,
        secondary_iou: bool = True,
        extreme_id: bool = True,
        max_age: int = 30,
        min_score: float = 0.3,
    ) -> None:
        self.animals, self.secondary_iou, self.extreme_id = animals, secondary_iou, extreme_id
        self.max_age = require_number("max_age", max_age, 0, 1_000_000, whole=True)
        self.min_score = require_number("min_score", min_score, 0, 1)
        self.reset()

    def reset(self) -> None:
        self._tracks: list[Track] = []
        self._states = np.zeros((0, 5, 4))
        self._counts: deque[int] = deque(maxlen=FRAMES_COUNTED)
        self._issued = 0

    def update(self, time_s: float, detections: Detections, embed: Embed | None = None) -> Sightings:
        rows = np.flatnonzero(detections.scores >= self.min_score)
        boxes, measurements = detections.boxes[rows], kalman.to_measurements(detections.boxes[rows])
        embeddings = embed(rows) if embed and len(rows) else None
        self._counts.append(len(rows))
        self._states = kalman.predict(self._states)

        matched = self._match(boxes, measurements, embeddings)
        hit = matched >= 0
        self._states[hit] = kalman.correct(self._states[hit], measurements[matched[hit]])
        fresh = np.setdiff1d(np.arange(len(rows)), matched)
        self._tracks += [Track(boxes[j], j) for j in fresh]
        self._states = np.concatenate([self._states, kalman.start(measurements[fresh])])
        for track, j in zip(self._tracks, [*matched, *fresh], strict=True):
            track.misses = track.misses + 1 if j < 0 else 0
            if j >= 0:
                track.last_box, track.row, track.hits = boxes[j], rows[j], track.hits + 1
                if embeddings is not None:
                    track.embeddings.append(embeddings[j])

        alive = [
            i for i, track in enumerate(self._tracks) if track.misses <= self.max_age * bool(track.identity)
        ]
        self._tracks, self._states = [self._tracks[i] for i in alive], self._states[alive]
        self._confirm()
        shown = [i for i, track in enumerate(self._tracks) if track.identity and not track.misses]
        return Sightings(
            np.array([self._tracks[i].identity for i in shown], int),
            np.array([self._tracks[i].row for i in shown], int),
            kalman.to_boxes(self._states[shown]),
        )

    def _match(
        self, boxes: np.ndarray, measurements: np.ndarray, embeddings: np.ndarray | None
    ) -> np.ndarray:
        """Each track's detection, or -1."""
        matched = np.full(len(self._tracks), -1)
        if not len(matched) or not len(boxes):
            return matched
        confirmed = np.array([track.identity > 0 for track in self._tracks])
        misses = np.array([track.misses for track in self._tracks])

        distances = kalman.squared_mahalanobis(self._states, measurements)
        costs, gate = distances, MAHALANOBIS_GATE  # With no appearance, the cascade goes by motion alone.
        if embeddings is not None:
            cosines = [(np.array(track.embeddings) @ embeddings.T).max(0) for track in self._tracks]
            costs, gate = np.where(distances <= MAHALANOBIS_GATE, 1 - np.array(cosines), np.inf), COSINE_GATE
        for age in np.unique(misses[confirmed]):
            _assign(matched, confirmed & (misses == age), costs, gate)

        overlaps = iou(kalman.to_boxes(self._states), boxes)
        _assign(matched, misses == 0, 1 - overlaps, 1 - FIRST_IOU)
        if self.secondary_iou:
            last_seen = iou(np.array([track.last_box for track in self._tracks]), boxes)
            _assign(matched, confirmed, 1 - np.maximum(overlaps, last_seen), 1 - SECONDARY_IOU)
        return matched

    def _confirm(self) -> None:
        extreme = min(math.ceil(sum(self._counts) / len(self._counts)), self.animals or math.inf)
        taken = {track.identity for track in self._tracks} - {0}
        for track in self._tracks:
            if track.identity or track.hits < HITS_TO_CONFIRM:
                continue
            if not self.extreme_id:
                track.identity = self._issued = self._issued + 1
            elif len(taken) < extreme:
                track.identity = next(identity for identity in count(1) if identity not in taken)
                taken.add(track.identity)


def _assign(matched: np.ndarray, eligible: np.ndarray, costs: np.ndarray, gate: float) -> None:
    """Match the eligible tracks that are still free to the free detections, in place."""
    free = np.ones(costs.shape[1], bool)
    free[matched[matched >= 0]] = False
    tracks, detections = np.flatnonzero(eligible & (matched < 0)), np.flatnonzero(free)
    costs = np.minimum(costs[tracks][:, detections], gate + 1e-5)
    rows, columns = linear_sum_assignment(costs)
    passed = costs[rows, columns] <= gate
    matched[tracks[rows[passed]]] = detections[columns[passed]]
