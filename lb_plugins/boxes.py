"""The boxes that pass between stages."""

from dataclasses import dataclass

import numpy as np

EDGES = ["x1", "y1", "x2", "y2"]


@dataclass(frozen=True)
class Detections:
    """One frame's boxes, (n, 4) as left, top, right and bottom in pixels, with their scores and classes."""

    boxes: np.ndarray
    scores: np.ndarray
    classes: np.ndarray

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> "Detections":
        """From rows of x1, y1, x2, y2, score, class, as Ultralytics and BoxMOT have them."""
        rows = np.asarray(rows, float).reshape(-1, 6)
        boxes = rows[:, :4].copy()
        boxes[:, 2:] = np.maximum(
            boxes[:, 2:], boxes[:, :2] + 1e-3
        )  # Clipping to the frame can flatten a box.
        return cls(boxes, rows[:, 4].copy(), rows[:, 5].astype(int))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray) -> "Detections":
        return Detections(self.boxes[rows], self.scores[rows], self.classes[rows])


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union of every box in `a` with every box in `b`."""
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    both = sides.clip(0).prod(2)
    return both / ((a[:, 2:] - a[:, :2]).prod(1)[:, None] + (b[:, 2:] - b[:, :2]).prod(1) - both + 1e-12)
