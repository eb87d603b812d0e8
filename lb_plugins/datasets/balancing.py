"""Evens out the classes with altered copies of training pictures, as the YOLO11n paper does."""

import re
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from lb_plugins.datasets.samples import Sample
from lb_plugins.formats.labelled import Box

CHANGES = ("flip", "brightness", "blur")
_EVEN = 0.8
_SIDED = re.compile("left|right", re.I)


def balancing_copies(samples: Sequence[Sample]) -> list[Sample]:
    """At most one copy of a training picture for each change, and only where it evens the classes."""
    own = [sample for sample in samples if sample.split == "train" and sample.labels.boxes]
    classes = [sample.classes for sample in own]
    names = sorted({name for counts in classes for name in counts})
    boxes = np.array([[counts[name] for name in names] for counts in classes], float)
    totals, copies = boxes.sum(0), list[Sample]()
    for change in CHANGES if own else ():
        for index in np.argsort(boxes @ totals / boxes.sum(1), kind="stable"):
            if change == "flip" and any(map(_SIDED.search, classes[index])):
                continue  # Lying on the left side would become lying on the right.
            if (
                totals.min() < _EVEN * totals.max()
                and _spread(totals + boxes[index]) < _spread(totals) - 1e-12
            ):
                totals += boxes[index]
                copies.append(_copy(own[index], change))
    return copies


def altered(image: np.ndarray, change: str, random: np.random.Generator) -> np.ndarray:
    if change == "flip":
        return cv2.flip(image, 1)
    if change == "brightness":
        return cv2.convertScaleAbs(image, alpha=1 + random.choice([-1, 1]) * random.uniform(0.15, 0.3))
    reach, turn = max(1, max(image.shape) // 200), random.uniform(0, np.pi)
    step = np.round(reach * np.array([np.cos(turn), np.sin(turn)])).astype(int)
    streak = cv2.line(np.zeros((2 * reach + 1,) * 2), (reach - step).tolist(), (reach + step).tolist(), (1,))
    return cv2.filter2D(image, -1, streak / streak.sum())


def _spread(totals: np.ndarray) -> float:
    return float(totals.std() / totals.mean())


def _copy(sample: Sample, change: str) -> Sample:
    boxes, width = sample.labels.boxes, sample.size[0]
    if change == "flip":
        boxes = [Box(label, width - x2, y1, width - x1, y2) for label, x1, y1, x2, y2 in boxes]
    return replace(sample, labels=replace(sample.labels, boxes=boxes), change=change)
