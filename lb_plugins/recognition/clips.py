"""Which frames of a clip a recognizer sees, and how they are cut and scaled; the same in training and use."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from lb_plugins.video.clock import Timed
from lb_plugins.video.reader import Pending

SAMPLINGS = ("uniform", "segments", "random")
MARGIN = 1.25


def sample_times(
    length_s: float, count: int, window_s: float | None, sampling: str = "uniform"
) -> np.ndarray:
    """`count` rising times in `window_s` of a clip, or in all of a shorter one.

    "uniform" takes the middles of equal segments, in the middle of the clip. "segments" takes a random time
    in each segment and "random" any times, both in a random part of the clip.
    """
    window_s = min(window_s or length_s, length_s)
    place, within = (0.5, 0.5) if sampling == "uniform" else (np.random.random(), np.random.random(count))
    shares = np.sort(within) if sampling == "random" else (np.arange(count) + within) / count
    return place * (length_s - window_s) + shares * window_s


def pictures_at(frames: Iterable[Timed[Pending]], times: np.ndarray) -> list[np.ndarray]:
    """What shows at each of the rising times; past the end, the last picture."""
    pictures: list[np.ndarray] = []
    for frame in frames:
        picture = cache(frame.picture)
        while len(pictures) < len(times) and frame.shows_by(times[len(pictures)]):
            pictures.append(picture())
        if len(pictures) == len(times):
            break
    return pictures + [picture() for _ in times[len(pictures) :]]


def square_around(boxes: np.ndarray) -> np.ndarray:
    """One crop that holds all the (n, 4) boxes of an animal in a clip, so that its motion shows."""
    low, high = boxes[:, :2].min(0), boxes[:, 2:].max(0)
    side = max(2, round(MARGIN * float((high - low).max())))
    corner = np.round((low + high - side) / 2).astype(int)
    return np.r_[corner, corner + side]


def cut(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """What of the box is outside the picture is black."""
    x1, y1, x2, y2 = box
    crop = np.zeros((y2 - y1, x2 - x1, 3), np.uint8)
    inside = image[max(y1, 0) : max(y2, 0), max(x1, 0) : max(x2, 0)]
    crop[max(-y1, 0) :, max(-x1, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return crop


def letterbox(image: np.ndarray, size: int) -> np.ndarray:
    """From BGR to a square of RGB, keeping its shape between black bars."""
    scale = size / max(image.shape[:2])
    width, height = (max(1, round(side * scale)) for side in image.shape[1::-1])
    scaled = cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    )
    left, top = (width - size) // 2, (height - size) // 2
    return cut(scaled[..., ::-1], np.array([left, top, left + size, top + size]))
