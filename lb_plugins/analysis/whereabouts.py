"""Where the tracked animals are at times that need not be those of analyzed frames."""

import numpy as np
import polars as pl

from lb_plugins.boxes import EDGES


class Whereabouts:
    """Loads the tracks between two times."""

    def __init__(self, tracks: pl.LazyFrame, from_s: float, to_s: float) -> None:
        near = tracks.filter(pl.col("end_s") > from_s, pl.col("time_s") <= to_s + 5)
        table = near.select("animal", "time_s", "end_s", "interpolated", *EDGES).collect()
        self._animals = {
            animal: own.drop("animal").to_numpy().T
            for (animal,), own in sorted(table.partition_by("animal", as_dict=True).items())
        }

    def in_view(self, times: np.ndarray) -> dict[int, np.ndarray]:
        """The (time, 4) boxes of each animal that was detected at half of the times or more."""
        boxes = {}
        for animal, (starts, ends, bridged, *edges) in self._animals.items():
            row = starts.searchsorted(times, "right") - 1
            if ((row >= 0) & (times < ends[row]) & (bridged[row] == 0)).mean() >= 0.5:
                boxes[animal] = np.column_stack([np.interp(times, starts, edge) for edge in edges])
        return boxes
