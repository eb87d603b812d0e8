"""Estimates the number of animals when it is not given."""

import numpy as np

SURE_SCORE = 0.5
SUSTAINED_S = 3.0


class Census:
    """The most confident detections that were in view together, for most of some three seconds."""

    def __init__(self) -> None:
        self.animals = 0
        self._since_s = 0.0
        self._counts: list[int] = []

    def update(self, time_s: float, scores: np.ndarray) -> int:
        if not self._counts:
            self._since_s = time_s
        self._counts.append(int((scores >= SURE_SCORE).sum()))
        if time_s - self._since_s >= SUSTAINED_S or not self.animals:
            self.animals = max(self.animals, sorted(self._counts)[len(self._counts) // 4])
            self._counts = []
        return self.animals
