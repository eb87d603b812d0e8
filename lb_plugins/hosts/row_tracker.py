"""What the adapters for BoxMOT and Ultralytics share: rows in, rows out, and a clock."""

from typing import Any

import numpy as np

from lb_plugins.boxes import Detections, one_per_animal
from lb_plugins.errors import require_number
from lb_plugins.tracking.factory import create_plugin_tracker
from lb_plugins.tracking.protocol import Embed


class RowTracker:
    """A plugin tracker behind the arrays that both hosts use. `frame_rate` is for frames with no time."""

    def __init__(self, name: str, animals: int | None, frame_rate: float, options: dict[str, Any]) -> None:
        self._tracker = create_plugin_tracker(name, animals, options)
        self._assumed_s = 1 / require_number("frame_rate", frame_rate, 0.01, 1000)
        self._time_s: float | None = None

    def update(self, rows: np.ndarray, frame_s: float | None, embed: Embed | None) -> np.ndarray:
        """From x1, y1, x2, y2, score, class to x1, y1, x2, y2, identity, score, class, input row.

        The hosts' NMS is per class by default, which would make two animals of one that is between behaviors.
        """
        self._time_s = 0.0 if self._time_s is None else self._time_s + (frame_s or self._assumed_s)
        detections = Detections.from_rows(rows)
        kept = one_per_animal(detections)
        animals, found, boxes = self._tracker.update(
            self._time_s, detections[kept], embed and (lambda wanted: embed(kept[wanted]))
        )
        source = kept[found]
        return np.column_stack([boxes, animals, rows[source, 4:6], source]).astype(np.float32)

    def reset(self) -> None:
        self._tracker.reset()
        self._time_s = None
