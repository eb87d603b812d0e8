"""Estimates the number of animals."""

import math

from lb_plugins.boxes import Detections, iou

# A box counts if it has at least this score in three quarters of the frames of this many seconds.
STANDARDS = ((0.5, 3.0), (0.3, 12.0))
STEP_S = 0.15


class Census:
    """`animals` is the most that have stayed in view together."""

    def __init__(self) -> None:
        self.animals = 0
        self._latest_s = -math.inf
        self._since_s = [0.0] * len(STANDARDS)
        self._counts: list[list[int]] = [[] for _ in STANDARDS]

    def update(self, time_s: float, detections: Detections) -> int:
        """Return the estimate so far. A frame that has been counted already changes nothing."""
        if time_s < self._latest_s + STEP_S:
            return self.animals
        self._latest_s, scores = time_s, detections.scores
        doubles = ((iou(detections.boxes, detections.boxes) > 0.5) & (scores[:, None] < scores)).any(1)
        for index, (least, seconds) in enumerate(STANDARDS):
            counts = self._counts[index]
            if not counts:
                self._since_s[index] = time_s
            counts.append(int((scores[~doubles] >= least).sum()))
            if time_s - self._since_s[index] >= seconds or not (self.animals or index):
                self.animals = max(self.animals, sorted(counts)[len(counts) // 4])
                counts.clear()
        return self.animals
