"""Tells which frames are so like the one last looked at that the detector need not look again."""

from collections.abc import Sequence

import cv2
import numpy as np

from lb_plugins.boxes import iou

LONGEST_REUSE_S = 0.9  # Under the second that is the shortest bout by default.
CELLS = 52  # Across the longer side: at 416 pixels, a detector's finest grid.
CHANGE = 0.4  # Of the picture's own contrast, so that it holds by night as by day.
TWITCH = 2  # So few changed cells are an ear or a tail.
FAINT, SURE = 0.25, 0.5  # Scores. Boxes under the first come and go all the time.


def stand_ins(times: Sequence[float], pictures: Sequence[np.ndarray], longest_s: float) -> list[int]:
    """For each picture, the index of the one to detect in: its own, or an earlier one with no change."""
    chosen, seen, enough = list[int](), np.zeros(0), 0.0
    for index, picture in enumerate(pictures):
        side = max(1, max(picture.shape[:2]) // CELLS)
        whole = picture[: len(picture) // side * side or None, : picture.shape[1] // side * side or None]
        size = max(1, whole.shape[1] // side), max(1, len(whole) // side)
        cells = cv2.resize(whole, size, interpolation=cv2.INTER_AREA)
        if (
            chosen
            and times[index] - times[chosen[-1]] < longest_s
            and np.count_nonzero(cv2.absdiff(cells, seen).max(2) > enough) <= TWITCH
        ):
            chosen.append(chosen[-1])
        else:
            chosen.append(index)
            seen, enough = cells, CHANGE * float(cells.std((0, 1)).mean())
    return chosen


def agree(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two frames' rows of box, score and class show the same animals doing the same.

    They never do where most boxes are unsure, since there the least change can tip the tracker.
    """
    scores = np.r_[before[:, 4], after[:, 4]]
    if 2 * (scores >= SURE).sum() < (scores >= FAINT).sum():
        return False
    alike = (iou(before[:, :4], after[:, :4]) > 0.5) & (before[:, 5:] == after[:, 5])
    return bool(alike.any(1)[before[:, 4] >= FAINT].all() and alike.any(0)[after[:, 4] >= FAINT].all())
