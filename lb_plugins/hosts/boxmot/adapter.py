"""Any plugin tracker as a BoxMOT tracker. This module has one class for each, under the tracker's name."""

from functools import cache
from typing import Any

import numpy as np
from boxmot.structures import GeometryKind
from boxmot.trackers.box.base import BoxTracker

from lb_plugins.hosts.row_tracker import RowTracker
from lb_plugins.plugins.registry import installed

_HOST_OPTIONS = [
    "is_obb",
    "class_ids",
    "class_names",
    "reid_model",
    "reid_weights",
    "device",
    "half",
    "reid_preprocess",
]


class PluginTracker(BoxTracker):
    """Keeps time by the frames' timestamps, or else by `frame_rate`, and embeds only on request."""

    supported_geometry_kinds = frozenset({GeometryKind.AABB})
    accepts_embeddings = True

    def __init__(
        self, animals: int | None = None, frame_rate: float = 30, use_embeddings: bool = False, **options: Any
    ) -> None:
        host_options = {key: options.pop(key) for key in _HOST_OPTIONS if key in options}
        self.use_embeddings = use_embeddings or any(map(host_options.get, ("reid_model", "reid_weights")))
        super().__init__(**host_options)
        self.variable_dt = True  # Has BoxMOT's pipeline pass on each frame, with its timestamp.
        self._rows = RowTracker(type(self).__name__, animals, frame_rate, options)

    def configure_reid(self, spec: Any) -> None:
        self.use_embeddings = True
        super().configure_reid(spec)

    def reset(self) -> None:
        super().reset()
        self._rows.reset()

    def _resolve_timing(self, frame: Any, timestamp_s: float | None) -> Any:
        stamped = timestamp_s is not None or getattr(frame, "timestamp_s", None) is not None
        return super()._resolve_timing(frame, timestamp_s) if stamped else (None, None)

    def _resolve_input_embeddings(
        self, *, geometry: np.ndarray, embeddings: Any, frame: Any, **_: Any
    ) -> Any:
        """BoxMOT would embed every box here. Keep the means to do so, and hand it a placeholder."""
        resolve = super()._resolve_input_embeddings

        def embed(rows: np.ndarray) -> np.ndarray:
            if embeddings is None:
                return resolve(geometry=geometry[rows], embeddings=None, frame=frame)
            return embeddings[rows] / np.linalg.norm(embeddings[rows], axis=1, keepdims=True)

        self._embed = embed if self.use_embeddings or embeddings is not None else None
        return np.zeros((len(geometry), 0))

    def _track_detections(
        self, dets: np.ndarray, img: Any, embs: Any = None, masks: Any = None
    ) -> np.ndarray:
        return self._rows.update(dets, self._prediction_dt, self._embed)


@cache
def __getattr__(name: str) -> type:
    if name not in installed().offers["tracker"]:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return type(name, (PluginTracker,), {"__module__": __name__})
