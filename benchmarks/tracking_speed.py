"""Online herdsort against ByteTrack, per frame: `tracking_speed.py DET.txt`, of 9 animals at 5 fps.

Larger herds are stretches of that file, laid side by side. Both trackers are called through BoxMOT's API.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from boxmot import create_tracker
from boxmot.trackers import TrackerSpec
from timing import side_by_side

from lb_plugins.boxes import Detections
from lb_plugins.offline import quiet
from lb_plugins.tracking.herdsort.online import HerdSort

FPS, PEN, FRAMES = 5, 9, 1000


def herd(detections: np.ndarray, pens: int) -> list[np.ndarray]:
    parts = []
    for pen, first in enumerate(np.linspace(1, detections[:, 0].max() - FRAMES, pens).round()):
        rows = detections[(detections[:, 0] >= first) & (detections[:, 0] < first + FRAMES)]
        corner = rows[:, 2:4] + [pen % 4 * 2560, pen // 4 * 1440]
        parts.append(np.c_[rows[:, 0] - first, corner, corner + rows[:, 4:6], rows[:, 6], 0 * rows[:, 0]])
    table = np.concatenate(parts).astype(np.float32)
    return [table[table[:, 0] == frame, 1:] for frame in range(FRAMES)]


def in_boxmot(name: str, options: dict[str, float], frames: list[np.ndarray]) -> None:
    with quiet("boxmot"):
        tracker = create_tracker(TrackerSpec(name, options=tuple(sorted(options.items()))))
    for rows in frames:
        tracker.update(rows)


def alone(animals: int, frames: list[np.ndarray]) -> None:
    tracker = HerdSort(animals)
    for frame, rows in enumerate(frames):
        tracker.update(frame / FPS, Detections.from_rows(rows))


def main(path: str) -> None:
    for pens in (1, 12):
        frames, animals = herd(np.loadtxt(path, delimiter=","), pens), PEN * pens
        work: dict[str, Callable[[], None]] = {
            "ByteTrack": partial(in_boxmot, "bytetrack", {}, frames),
            "herdsort in BoxMOT": partial(
                in_boxmot, "herdsort", {"animals": animals, "frame_rate": FPS}, frames
            ),
            "herdsort alone": partial(alone, animals, frames),
        }
        times = side_by_side(work, 3)
        for name, seconds in times.items():
            ratio = seconds / times["ByteTrack"]
            print(f"{animals} animals, {name}: {1000 * seconds / FRAMES:.2f} ms, {ratio:.2f}×")


if __name__ == "__main__":
    main(sys.argv[1])
