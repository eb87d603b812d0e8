"""A tracker."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from lb_plugins.boxes import Detections
from lb_plugins.tracking.protocol import Embed, Sightings


class Nearest:
    """Pairs boxes with the places where animals were last seen. A box that is left over is a new animal."""

    def __init__(self, animals: int | None = None, min_score: float = 0.5) -> None:
        self.animals, self.min_score = animals, min_score
        self.reset()

    def update(self, time_s: float, detections: Detections, embed: Embed | None = None) -> Sightings:
        rows = np.flatnonzero(detections.scores >= self.min_score)
        known, paired = linear_sum_assignment(cdist(self.last, detections.boxes[rows]))
        self.last[known] = detections.boxes[rows[paired]]
        room = None if self.animals is None else self.animals - len(self.last)
        new = np.delete(rows, paired)[:room]
        seen = np.r_[known, len(self.last) + np.arange(len(new))]
        self.last = np.r_[self.last, detections.boxes[new]]
        return Sightings(seen + 1, np.r_[rows[paired], new], self.last[seen])

    def reset(self) -> None:
        self.last = np.zeros((0, 4))
