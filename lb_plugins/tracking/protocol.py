"""What a tracker is."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from lb_plugins.boxes import Detections

Embed = Callable[[np.ndarray], np.ndarray]
"""Given row numbers of the current detections, returns one appearance vector of length 1 for each."""


class Sightings(NamedTuple):
    """Who is in a frame: identities from 1, the row of the detection that each one is, and its box."""

    animals: np.ndarray
    rows: np.ndarray
    boxes: np.ndarray


class Tracker(Protocol):
    """Built as `cls(animals=N, **settings)`, where N is None when the user did not give the number."""

    def update(self, time_s: float, detections: Detections, embed: Embed | None = None) -> Sightings:
        """Take the next frame, which may be empty."""

    def reset(self) -> None:
        """Forget everything, for another recording."""
