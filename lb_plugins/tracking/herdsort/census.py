"""Estimates the number of animals, and how sure of them the detector tends to be."""

import math

from lb_plugins.boxes import Detections, iou

# A box counts if it has at least this score in three quarters of the frames of this many seconds.
STANDARDS = ((0.5, 3.0), (0.3, 12.0))
STEP_S = 0.15
USUAL_TOP_SCORE, MOST_BOOST = 0.8, 3.0


class Census:
    """`animals` is the most that have stayed in view together; in the first seconds, the first count."""

    def __init__(self) -> None:
        self._first = self._sustained = 0
        self._latest_s = -math.inf
        self._since_s = [0.0] * len(STANDARDS)
        self._counts: list[list[int]] = [[] for _ in STANDARDS]
        self._top_score, self._best_top_score, self._herd_seen = 0.0, 0.0, False

    @property
    def animals(self) -> int:
        return self._sustained or self._first

    def rescaled(self, detections: Detections) -> Detections:
        """Raise the scores of a detector that finds a herd, but has never been sure of any of it."""
        if not self._herd_seen or not 0 < self._best_top_score < USUAL_TOP_SCORE:
            return detections
        boost = min(USUAL_TOP_SCORE / self._best_top_score, MOST_BOOST)
        return Detections(detections.boxes, detections.scores * boost, detections.classes)

    def update(self, time_s: float, detections: Detections) -> int:
        """Return the estimate so far. A frame that has been counted already changes nothing."""
        if time_s < self._latest_s + STEP_S:
            return self.animals
        self._latest_s = time_s
        if len(detections):
            self._top_score += (detections.scores.max() - self._top_score) * (0.05 if self._top_score else 1)
            self._best_top_score = max(self._best_top_score, self._top_score)
            self._herd_seen |= len(detections) >= 3
        scores = self.rescaled(detections).scores
        doubles = ((iou(detections.boxes, detections.boxes) > 0.5) & (scores[:, None] < scores)).any(1)
        for index, (least, seconds) in enumerate(STANDARDS):
            counts = self._counts[index]
            if not counts:
                self._since_s[index] = time_s
            counts.append(int((scores[~doubles] >= least).sum()))
            self._first = self._first or counts[-1] * (index == 0)
            if time_s - self._since_s[index] >= seconds:
                self._sustained = max(self._sustained, sorted(counts)[len(counts) // 4])
                counts.clear()
        return self.animals
