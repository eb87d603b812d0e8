"""Speed and distance, from the positions of a `Presence`'s sightings."""

import numpy as np

from lb_plugins.ethogram.behavior import Presence
from lb_plugins.ops.jit import kernel

SPEED_OVER_S = 1.0
DEAD_BAND = 0.25  # Body lengths. Boxes jitter, and shift with posture, by less.


def speeds(presence: Presence, points: np.ndarray) -> np.ndarray:
    """Per second, over the second around each sighting, or as much of that as the animal was in view."""
    run = np.cumsum(~presence.follows) - 1
    axis = presence.times + run * (np.ptp(presence.times) + 2 * SPEED_OVER_S)  # Lays the runs end to end.
    firsts = np.flatnonzero(~presence.follows)
    lasts = np.r_[firsts[1:], len(axis)] - 1
    early = np.maximum(axis - SPEED_OVER_S / 2, axis[firsts][run])
    late = np.minimum(axis + SPEED_OVER_S / 2, axis[lasts][run])
    moved = [np.interp(late, axis, side) - np.interp(early, axis, side) for side in points.T]
    return np.hypot(*moved) / np.maximum(late - early, 1e-9)


def strides(presence: Presence, points: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """For each sighting, the row that the animal has just come from: its own, within the dead band."""
    return _strides(presence.follows, np.ascontiguousarray(points), DEAD_BAND * lengths)


@kernel
def _strides(follows: np.ndarray, points: np.ndarray, bands: np.ndarray) -> np.ndarray:
    came_from, anchor = np.arange(len(points)), 0
    for row in range(len(points)):
        if not follows[row]:
            anchor = row
        elif np.hypot(points[row, 0] - points[anchor, 0], points[row, 1] - points[anchor, 1]) > bands[row]:
            came_from[row], anchor = anchor, row
    return came_from
