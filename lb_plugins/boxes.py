"""The boxes that pass between stages."""

from dataclasses import dataclass

import numpy as np

EDGES = ["x1", "y1", "x2", "y2"]
SAME_ANIMAL_IOU = 0.7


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
    both = _shared_area(a, b)
    return both / (_area(a)[:, None] + _area(b) - both + 1e-12)


def covered_share(boxes: np.ndarray) -> np.ndarray:
    """The largest share of each box that lies in another."""
    shared = _shared_area(boxes, boxes)
    np.fill_diagonal(shared, 0)
    return shared.max(1, initial=0) / (_area(boxes) + 1e-12)


def one_per_animal(detections: Detections, same_iou: float = SAME_ANIMAL_IOU) -> np.ndarray:
    """The rows that do not repeat a stronger box, whatever its class; strongest first."""
    order = np.argsort(-detections.scores, kind="stable")
    repeats = iou(detections.boxes[order], detections.boxes[order]) > same_iou
    keep = np.ones(len(order), bool)
    for row in np.flatnonzero(repeats.sum(1) > 1):
        keep[row + 1 :] &= ~(repeats[row, row + 1 :] & keep[row])
    return order[keep]


def _area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def _shared_area(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    width = np.minimum(a[:, 2:3], b[:, 2]) - np.maximum(a[:, 0:1], b[:, 0])
    height = np.minimum(a[:, 3:4], b[:, 3]) - np.maximum(a[:, 1:2], b[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)
