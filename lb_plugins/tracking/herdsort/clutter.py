"""Learns where the detector keeps seeing an animal that cannot be there, such as a bucket."""

import numpy as np

from lb_plugins.boxes import Detections, iou

SAME_IOU = 0.7
KNOWN_S = 8.0  # A place is clutter once its box has been one too many for this long,
MEMORY_S = 600.0  # and is forgotten over this long.


class Clutter:
    """When there are more boxes than animals, the weakest are surplus. A place remembers for how long."""

    def __init__(self) -> None:
        self._boxes, self._scores, self._seconds = np.zeros((0, 4)), np.zeros(0), np.zeros(0)

    def discount(self, detections: Detections, animals: int, frame_s: float) -> Detections:
        """Set the scores of known clutter to zero."""
        frame_s = min(frame_s, 1.0)
        self._seconds -= frame_s * (KNOWN_S + self._seconds) / MEMORY_S
        if 0 < animals < len(detections):
            self._learn(detections, animals, frame_s)
        known = self._seconds > KNOWN_S
        if not known.any():
            return detections
        clutter = self._matches(detections)[:, known].any(1)
        return Detections(detections.boxes, np.where(clutter, 0.0, detections.scores), detections.classes)

    def _matches(self, detections: Detections) -> np.ndarray:
        """(detection, place). A clearly stronger box in the same place is an animal."""
        alike = detections.scores[:, None] < self._scores + 0.2
        return alike & (iou(detections.boxes, self._boxes) > SAME_IOU)

    def _learn(self, detections: Detections, animals: int, frame_s: float) -> None:
        order = np.argsort(-detections.scores, kind="stable")
        matches, surplus = self._matches(detections), order[animals:]
        taken = matches[order[:animals]].any(0)
        self._seconds += frame_s * np.where(taken, -1, matches[surplus].any(0))
        new, kept = surplus[~matches[surplus].any(1)], self._seconds > 0
        self._boxes = np.concatenate([self._boxes[kept], detections.boxes[new]])
        self._scores = np.concatenate([self._scores[kept], detections.scores[new]])
        self._seconds = np.concatenate([self._seconds[kept], np.full(len(new), frame_s)])
