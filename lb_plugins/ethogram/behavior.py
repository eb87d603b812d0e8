"""From what each animal seemed to do in each frame to steady bouts."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from lb_plugins.ops.jit import kernel

UNOBSERVED = "unobserved"
LONGEST_INFERRED_S = 2.0
FULL_CONFIDENCE = 0.5  # A weaker detection counts for that much less time.
_ROUNDING_S = 1e-4


def recorded_stretches(frames: pl.DataFrame) -> np.ndarray:
    """The (start, end) of each unbroken run of frames, which have time_s and end_s."""
    times, ends = frames["time_s"].to_numpy(), frames["end_s"].to_numpy()
    gap = times[1:] > ends[:-1]
    return np.c_[times[np.r_[True, gap]], ends[np.r_[gap, True]]]


class Presence:
    """The time that each sighting stands for: its frame, and a miss of up to 2 s after it.

    `sightings` has animal, time_s, end_s, confidence, identity_confidence and core, is sorted by the first
    two, and is not empty. Rows that are not `core` are context, and get no bouts. `follows` says of each row
    whether it carries on from the one before, with no gap and no longer miss.
    """

    def __init__(self, sightings: pl.DataFrame, recorded: np.ndarray) -> None:
        self.animals, self.times, self.ends, self.core = (
            sightings[name].to_numpy() for name in ("animal", "time_s", "end_s", "core")
        )
        self.identity = sightings["identity_confidence"].to_numpy()
        self._sureness = np.minimum(sightings["confidence"].to_numpy() / FULL_CONFIDENCE, 1)
        stretch_ends = recorded[recorded[:, 0].searchsorted(self.times, "right") - 1, 1]
        coming = np.r_[np.where(self.animals[1:] == self.animals[:-1], self.times[1:], np.inf), np.inf]
        back = np.minimum(coming, stretch_ends)
        self.until = np.where(back - self.ends <= LONGEST_INFERRED_S + _ROUNDING_S, back, self.ends)
        self.follows = np.r_[False, (self.until == coming)[:-1]]

    def bouts(
        self, channel: str, behaviors: Sequence[str], codes: np.ndarray, smooth_s: float, weigh: bool = True
    ) -> pl.DataFrame:
        """Agree with each row's index into `behaviors` for the longest, less `smooth_s` / 4 for each change.

        With `weigh`, the codes are as doubtful as the sightings' confidence.
        """
        weights = (self.ends - self.times) * (self._sureness if weigh else 1)
        costs = self.follows * max(0, (smooth_s - _ROUNDING_S) / 4)
        rows = np.flatnonzero(self.core)
        steady = _steadiest(codes.astype(np.int64), weights, costs)[rows]
        firsts = np.flatnonzero(
            ~self.follows[rows] | (np.diff(rows, prepend=-2) > 1) | (np.diff(steady, prepend=-1) != 0)
        )
        return pl.DataFrame(
            {
                "animal": pl.Series(self.animals[rows[firsts]], dtype=pl.Int32),
                "channel": pl.repeat(channel, len(firsts), eager=True),
                "behavior": pl.Series(behaviors, dtype=pl.String).gather(steady[firsts]),
                "start_s": self.times[rows[firsts]],
                "end_s": np.maximum.reduceat(self.until[rows], firsts),
                "inferred_s": np.add.reduceat((self.until - self.ends)[rows], firsts),
                "identity_confidence": pl.Series(
                    np.minimum.reduceat(self.identity[rows], firsts), dtype=pl.Float64, nan_to_null=True
                ).fill_nan(None),
            }
        )


@kernel
def _steadiest(codes: np.ndarray, weights: np.ndarray, change_costs: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm: the codes that earn the most weight, less the cost of changing at each step."""
    earned = np.zeros(codes.max() + 1)
    came_from = np.empty((len(codes), len(earned)), np.int64)
    best = codes[0]
    for step in range(len(codes)):
        changed = earned[best] - change_costs[step]
        for code in range(len(earned)):
            came_from[step, code] = best if changed > earned[code] or not change_costs[step] else code
            earned[code] = max(earned[code], changed)
        earned[codes[step]] += weights[step] + 1e-9
        if earned[codes[step]] > earned[best]:
            best = codes[step]
    path = np.empty_like(codes)
    for step in range(len(codes) - 1, -1, -1):
        path[step], best = best, came_from[step, best]
    return path
